//! A frame that owns its text.

use super::{Frame, TextBuf};

/// A [`Frame`] to keep, for formats whose samples refer to a table of frames. Its text is encoded
/// once, however many stacks it is in.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct FrameBuf {
    pub symbol: TextBuf,
    pub dso: TextBuf,
    /// In hexadecimal, without `0x`.
    pub address: TextBuf,
    pub offset: TextBuf,
    pub source: TextBuf,
    pub inlined: bool,
}

impl FrameBuf {
    #[inline]
    pub fn as_frame(&self) -> Frame<'_> {
        Frame {
            symbol: self.symbol.as_text(),
            dso: self.dso.as_text(),
            address: self.address.as_text(),
            offset: self.offset.as_text(),
            source: self.source.as_text(),
            inlined: self.inlined,
        }
    }
}
