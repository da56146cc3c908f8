//! Keeps any number of numbers for later, in constant memory.

use std::fs::File;
use std::io::{self, Read, Seek, Write};

use crate::io::{Error, Result};
use crate::tally::varint;

/// How many bytes stay in memory. The rest go to a temporary file.
const HELD: usize = 64 << 10;

/// The most bytes that an entry takes, at seven bits to each.
const LONGEST_ENTRY: usize = 2 * 128usize.div_ceil(7);

/// A number, and the offset in the input that is to blame if it is wrong.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Spooled {
    pub offset: u64,
    pub value: i128,
}

#[derive(Default)]
pub struct Spool {
    file: Option<File>,
    /// What comes after the bytes in `file`.
    bytes: Vec<u8>,
    len: u64,
    /// That of the last entry. Each is stored as the step from the one before.
    offset: u64,
}

/// Gives back the entries of a [`Spool`], in order.
pub struct Unspool {
    /// `None` once all of it is in `bytes`.
    file: Option<File>,
    bytes: Vec<u8>,
    /// Where the next entry is in `bytes`.
    start: usize,
    offset: u64,
}

impl Spool {
    pub fn len(&self) -> u64 {
        self.len
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Where the last entry came from.
    pub fn last_offset(&self) -> u64 {
        self.offset
    }

    #[inline]
    pub fn push(&mut self, offset: u64, value: i128) -> Result<()> {
        varint::push(&mut self.bytes, i128::from(offset) - i128::from(self.offset));
        varint::push(&mut self.bytes, value);
        (self.offset, self.len) = (offset, self.len + 1);
        if self.bytes.len() >= HELD { self.spill().map_err(Error::spilling) } else { Ok(()) }
    }

    pub fn unspool(mut self) -> Result<Unspool> {
        if let Some(file) = &mut self.file {
            file.write_all(&self.bytes).and_then(|()| file.rewind()).map_err(Error::spilling)?;
            self.bytes.clear();
        }
        Ok(Unspool { file: self.file, bytes: self.bytes, start: 0, offset: 0 })
    }

    #[cold]
    fn spill(&mut self) -> io::Result<()> {
        let file = self.file.take().map_or_else(tempfile::tempfile, Ok)?;
        self.file.insert(file).write_all(&self.bytes)?;
        self.bytes.clear();
        Ok(())
    }
}

impl Unspool {
    #[inline]
    pub fn pop(&mut self) -> Result<Option<Spooled>> {
        if self.bytes.len() - self.start < LONGEST_ENTRY {
            self.refill().map_err(Error::spilling)?;
        }
        let mut rest = &self.bytes[self.start..];
        let (Ok(step), Ok(value)) = (varint::read(&mut rest), varint::read(&mut rest)) else {
            return Ok(None);
        };
        self.start = self.bytes.len() - rest.len();
        self.offset = self.offset.wrapping_add(step as u64);
        Ok(Some(Spooled { offset: self.offset, value }))
    }

    fn refill(&mut self) -> io::Result<()> {
        let Some(file) = &self.file else { return Ok(()) };
        self.bytes.drain(..std::mem::take(&mut self.start));
        if file.take(HELD as u64).read_to_end(&mut self.bytes)? < HELD {
            self.file = None;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::{Spool, Spooled};

    #[test]
    fn what_goes_in_comes_out_whether_or_not_it_spills() {
        let mut rng = fastrand::Rng::with_seed(1);
        for len in [0, 1, 1000, 50_000] {
            let entry = |_| Spooled {
                offset: rng.u64(..) >> rng.u32(..64),
                value: rng.i128(..) >> rng.u32(..128),
            };
            let (entries, mut spool): (Vec<_>, _) =
                ((0..len).map(entry).collect(), Spool::default());
            entries.iter().for_each(|it| spool.push(it.offset, it.value).unwrap());
            let mut unspool = spool.unspool().unwrap();
            assert!(std::iter::from_fn(|| unspool.pop().unwrap()).eq(entries));
        }
    }
}
