//! A frame's place in the source code.

use bstr::ByteSlice;

use super::{Text, number};

/// An entry of the `sources` column, taken apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SourceLine<'a> {
    /// Empty if the frame has no source.
    pub file: Text<'a>,
    pub line: Option<u32>,
}

impl SourceLine<'_> {
    /// Splits `file:line`. Without a number after its last colon, all of `source` is the file.
    #[inline]
    pub fn split(source: Text<'_>) -> SourceLine<'_> {
        if let Some((file, digits)) = source.as_encoded().rsplit_once_str(":")
            && let Some(line) = number::parse(digits)
        {
            return SourceLine { file: Text::from_encoded(file), line: Some(line) };
        }
        SourceLine { file: source, line: None }
    }
}
