//! The per-frame columns of a record, read entry by entry.

use bstr::ByteSlice;

use super::{Text, UNKNOWN};

/// One frame of a stack. Absent parts are empty.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Frame<'a> {
    /// The function, without its offset.
    pub symbol: Text<'a>,
    /// The file that holds the code.
    pub dso: Text<'a>,
    /// The address in hexadecimal, without `0x`.
    pub address: Text<'a>,
    /// The offset into the function in hexadecimal, without `0x`.
    pub offset: Text<'a>,
    /// Whether the function was inlined into its caller.
    pub inlined: bool,
    /// `file:line`.
    pub source: Text<'a>,
}

/// The entries of one column that is joined by `;`. A column that is just `-` has none.
#[derive(Clone)]
pub struct List<'a> {
    rest: Option<&'a [u8]>,
}

impl<'a> List<'a> {
    #[inline]
    pub(super) fn new(column: &'a [u8]) -> List<'a> {
        List { rest: (!Text::from_encoded(column).is_empty()).then_some(column) }
    }

    /// Moves past `count` entries, and returns them as they are joined.
    #[inline]
    fn pass(&mut self, count: usize) -> &'a [u8] {
        let (Some(rest), 1..) = (self.rest, count) else { return b"" };
        let end = nth_separator(rest, count - 1);
        self.rest = end.map(|end| &rest[end + 1..]);
        &rest[..end.unwrap_or(rest.len())]
    }

    /// Counts the entries that are left, faster than stepping through them.
    #[inline]
    pub fn remaining(&self) -> usize {
        self.rest.map_or(0, |rest| memchr::memchr_iter(b';', rest).count() + 1)
    }
}

/// Counting is much quicker than finding, so whole blocks are counted first.
fn nth_separator(bytes: &[u8], mut index: usize) -> Option<usize> {
    const BLOCK: usize = 128;
    for (number, block) in bytes.chunks(BLOCK).enumerate() {
        match index.checked_sub(memchr::memchr_iter(b';', block).count()) {
            Some(left) => index = left,
            None => {
                return memchr::memchr_iter(b';', block).nth(index).map(|at| number * BLOCK + at);
            }
        }
    }
    None
}

impl<'a> Iterator for List<'a> {
    type Item = &'a [u8];

    #[inline]
    fn next(&mut self) -> Option<&'a [u8]> {
        let rest = self.rest?;
        let end = memchr::memchr(b';', rest);
        self.rest = end.map(|end| &rest[end + 1..]);
        Some(&rest[..end.unwrap_or(rest.len())])
    }
}

impl<'a> DoubleEndedIterator for List<'a> {
    #[inline]
    fn next_back(&mut self) -> Option<&'a [u8]> {
        let rest = self.rest?;
        let start = memchr::memrchr(b';', rest);
        self.rest = start.map(|start| &rest[..start]);
        Some(&rest[start.map_or(0, |start| start + 1)..])
    }
}

/// The frames of a record, root first.
#[derive(Clone)]
pub struct Frames<'a> {
    symbols: List<'a>,
    dsos: List<'a>,
    addrs: List<'a>,
    sources: List<'a>,
    /// The dso of the frame before, which an empty entry repeats.
    dso: Text<'a>,
}

impl<'a> Frames<'a> {
    /// Each list but `symbols` is empty or as long as `symbols`.
    pub(super) fn new([symbols, dsos, addrs, sources]: [List<'a>; 4]) -> Frames<'a> {
        Frames { symbols, dsos, addrs, sources, dso: Text::default() }
    }
}

/// An entry of the stack column as a symbol, which is never absent.
#[inline]
pub(crate) fn symbol(entry: &[u8]) -> Text<'_> {
    Some(Text::from_encoded(entry)).filter(|text| !text.is_empty()).unwrap_or(UNKNOWN)
}

impl<'a> Iterator for Frames<'a> {
    type Item = Frame<'a>;

    #[inline]
    fn next(&mut self) -> Option<Frame<'a>> {
        let mut frame = Frame { symbol: symbol(self.symbols.next()?), ..Frame::default() };
        if let Some(dso) = self.dsos.next().filter(|dso| !dso.is_empty()) {
            self.dso = Text::from_encoded(dso);
        }
        frame.dso = self.dso;
        if let Some(entry) = self.addrs.next() {
            let place = entry.strip_prefix(b"~");
            frame.inlined = place.is_some();
            let place = place.unwrap_or(entry);
            let (address, offset) = place.split_at(place.find_byte(b'+').unwrap_or(place.len()));
            frame.address = Text::from_encoded(address);
            frame.offset = Text::from_encoded(offset.strip_prefix(b"+0x").unwrap_or_default());
        }
        frame.source = self.sources.next().map(Text::from_encoded).unwrap_or_default();
        Some(frame)
    }

    #[inline]
    fn nth(&mut self, skipped: usize) -> Option<Frame<'a>> {
        for list in [&mut self.symbols, &mut self.addrs, &mut self.sources] {
            list.pass(skipped);
        }
        let mut dsos = self.dsos.pass(skipped).rsplit(|&byte| byte == b';');
        self.dso = dsos.find(|dso| !dso.is_empty()).map_or(self.dso, Text::from_encoded);
        self.next()
    }
}
