//! The numbers and strings that everything in a chunk is made of.

use std::borrow::Cow;

use crate::io::{Error, LIMIT, Result};

const OVERRUN: &str = "a value runs past the end of its event";

/// A place in the bytes of one event.
#[derive(Clone, Copy)]
pub struct Cursor<'a> {
    rest: &'a [u8],
    /// Where `rest` ends in the file.
    end: u64,
}

pub enum JavaString<'a> {
    Null,
    Utf8(Cow<'a, [u8]>),
    /// A key in the pool of strings.
    Pooled(u64),
}

impl<'a> Cursor<'a> {
    /// `bytes` start at `offset` in the file.
    pub fn new(bytes: &'a [u8], offset: u64) -> Cursor<'a> {
        Cursor { rest: bytes, end: offset + bytes.len() as u64 }
    }

    pub fn offset(&self) -> u64 {
        self.end - self.rest.len() as u64
    }

    pub fn rest(&self) -> &'a [u8] {
        self.rest
    }

    #[cold]
    pub fn damaged(&self, what: &str) -> Error {
        Error::damaged(self.offset(), what)
    }

    #[inline]
    pub fn take(&mut self, len: usize) -> Result<&'a [u8]> {
        let taken = self.rest.split_off(..len);
        taken.ok_or_else(|| self.damaged(OVERRUN))
    }

    #[inline(always)]
    pub fn byte(&mut self) -> Result<u8> {
        let &[byte, ref rest @ ..] = self.rest else { return Err(self.damaged(OVERRUN)) };
        self.rest = rest;
        Ok(byte)
    }

    /// Seven bits to a byte, lowest first. Unlike in a protobuf, a ninth byte has eight and is the
    /// last.
    #[inline(always)]
    pub fn varint(&mut self) -> Result<u64> {
        let mut value = 0;
        for index in 0..8 {
            let byte = self.byte()?;
            value |= u64::from(byte & 0x7f) << (7 * index);
            if byte < 0x80 {
                return Ok(value);
            }
        }
        Ok(value | u64::from(self.byte()?) << 56)
    }

    /// The number of things that follow, each of which takes a byte or more.
    pub fn count(&mut self) -> Result<usize> {
        let start = *self;
        let count = usize::try_from(self.varint()?).ok().filter(|&it| it <= self.rest.len());
        count.ok_or_else(|| start.damaged("a count is larger than its event"))
    }

    pub fn string(&mut self) -> Result<JavaString<'a>> {
        let start = *self;
        let text = match self.byte()? {
            0 => return Ok(JavaString::Null),
            1 => Cow::default(),
            2 => return Ok(JavaString::Pooled(self.varint()?)),
            3 => self.counted_bytes()?.into(),
            4 => {
                let units = (0..self.text_len()?).map(|_| Ok(self.varint()? as u16));
                String::from_utf16_lossy(&units.collect::<Result<Vec<_>>>()?).into_bytes().into()
            }
            5 => {
                let latin1 = self.counted_bytes()?.iter().copied();
                latin1.map(char::from).collect::<String>().into_bytes().into()
            }
            _ => return Err(start.damaged("a string has an unknown encoding")),
        };
        Ok(JavaString::Utf8(text))
    }

    fn counted_bytes(&mut self) -> Result<&'a [u8]> {
        let len = self.text_len()?;
        self.take(len)
    }

    fn text_len(&mut self) -> Result<usize> {
        let len = Some(self.count()?).filter(|&len| len <= LIMIT);
        len.ok_or_else(|| self.damaged("a string is over the limit of 16 MiB"))
    }
}
