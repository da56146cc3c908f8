//! Reads little-endian fields off the front of a slice. `None` means that it ran out.

use bstr::ByteSlice;

use crate::read::recording::event::Words;

#[derive(Clone, Copy)]
pub struct Fields<'a>(pub &'a [u8]);

impl<'a> Fields<'a> {
    #[inline]
    pub fn bytes(&mut self, len: u64) -> Option<&'a [u8]> {
        self.0.split_off(..usize::try_from(len).ok()?)
    }

    #[inline]
    pub fn words(&mut self, count: u64) -> Option<Words<'a>> {
        self.bytes(count.checked_mul(8)?).map(|bytes| bytes.as_chunks().0)
    }

    #[inline]
    pub fn u16(&mut self) -> Option<u16> {
        self.array().map(u16::from_le_bytes)
    }

    #[inline]
    pub fn u32(&mut self) -> Option<u32> {
        self.array().map(u32::from_le_bytes)
    }

    #[inline]
    pub fn i32(&mut self) -> Option<i32> {
        self.array().map(i32::from_le_bytes)
    }

    #[inline]
    pub fn u64(&mut self) -> Option<u64> {
        self.array().map(u64::from_le_bytes)
    }

    /// What is left, up to a NUL.
    pub fn name(self) -> &'a [u8] {
        &self.0[..self.0.find_byte(0).unwrap_or(self.0.len())]
    }

    /// A name and the NUL after it.
    pub fn terminated(&mut self) -> Option<&'a [u8]> {
        let (name, rest) = self.0.split_once_str(b"\0")?;
        self.0 = rest;
        Some(name)
    }

    /// A name with its padded length in front.
    pub fn string(&mut self) -> Option<&'a [u8]> {
        let len = self.u32()?;
        self.bytes(len.into()).map(|bytes| Fields(bytes).name())
    }

    #[inline]
    fn array<const N: usize>(&mut self) -> Option<[u8; N]> {
        let (array, rest) = self.0.split_first_chunk()?;
        self.0 = rest;
        Some(*array)
    }
}
