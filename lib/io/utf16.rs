//! UTF-16 to UTF-8, for text that was saved on Windows.

use std::io::{self, Read};

pub(super) struct Utf16<R> {
    source: R,
    unit: fn([u8; 2]) -> u16,
    /// Bytes read and not yet decoded: at most part of one character.
    raw: Vec<u8>,
    decoded: io::Cursor<Vec<u8>>,
}

/// How to read a code unit, if `start` is the start of UTF-16 text: a byte-order mark, or two
/// ASCII characters.
pub(super) fn byte_order(start: &[u8]) -> Option<fn([u8; 2]) -> u16> {
    match start {
        [0xff, 0xfe, ..] | [9..0x7f, 0, 9..0x7f, 0, ..] => Some(u16::from_le_bytes),
        [0xfe, 0xff, ..] | [0, 9..0x7f, 0, 9..0x7f, ..] => Some(u16::from_be_bytes),
        _ => None,
    }
}

impl<R: Read> Utf16<R> {
    pub fn new(source: R, unit: fn([u8; 2]) -> u16) -> Utf16<R> {
        Utf16 { source, unit, raw: Vec::new(), decoded: io::Cursor::default() }
    }

    /// Reads and decodes one more piece. Returns false at the end of the input.
    fn decode_more(&mut self) -> io::Result<bool> {
        let mut piece = [0; 32 << 10];
        let len = self.source.read(&mut piece)?;
        if len == 0 && !self.raw.is_empty() {
            return Err(io::Error::other("the UTF-16 text ends in the middle of a character"));
        }
        self.raw.extend_from_slice(&piece[..len]);
        let mut units = self.raw.as_chunks().0;
        if let [whole @ .., last] = units
            && (0xd800..0xdc00).contains(&(self.unit)(*last))
        {
            units = whole;
        }
        let text: String = char::decode_utf16(units.iter().copied().map(self.unit))
            .map(|c| c.unwrap_or(char::REPLACEMENT_CHARACTER))
            .collect();
        self.raw.drain(..units.len() * 2);
        self.decoded = io::Cursor::new(text.into_bytes());
        Ok(len > 0)
    }
}

impl<R: Read> Read for Utf16<R> {
    fn read(&mut self, buf: &mut [u8]) -> io::Result<usize> {
        loop {
            let len = self.decoded.read(buf)?;
            if len > 0 || buf.is_empty() || !self.decode_more()? {
                return Ok(len);
            }
        }
    }
}
