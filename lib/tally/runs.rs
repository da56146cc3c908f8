//! Sorted runs in a temporary file.
//!
//! All runs share one file, so a merge needs one descriptor however large it is. The file has no
//! name, so nothing is left behind even after a kill.
//!
//! An entry is the length that its key shares with the one before, the length of the rest, the
//! sums, and that rest. Sorted stacks share most of their bytes, so this is much smaller than the
//! keys. Numbers are variable-length, seven bits to a byte.

use std::fs::File;
use std::io::{self, BufReader, BufWriter, Read, Write};
use std::ops::Range;
use std::os::unix::fs::FileExt;

use super::{Sums, common_len, merge};
use crate::io::{Error, ErrorKind, Result};

/// Receives entries in order.
pub(super) type Visit<'a, const N: usize> = &'a mut dyn FnMut(&[u8], Sums<N>) -> Result<()>;

const BUFFER: usize = 32 << 10;

pub(super) struct Runs<const N: usize> {
    /// Created at the first spill.
    file: Option<File>,
    runs: Vec<Run>,
    budget: usize,
}

struct Run {
    bytes: Range<u64>,
    /// The longest key, which a reader of this run must have room for.
    longest: usize,
}

impl<const N: usize> Runs<N> {
    pub fn new(budget: usize) -> Runs<N> {
        Runs { file: None, runs: Vec::new(), budget }
    }

    pub fn is_empty(&self) -> bool {
        self.runs.is_empty()
    }

    /// Adds a run. `produce` hands over its entries, in order.
    pub fn write(&mut self, produce: impl FnOnce(Visit<'_, N>) -> Result<()>) -> Result<()> {
        let file = match &self.file {
            Some(file) => file,
            None => self.file.insert(tempfile::tempfile().map_err(failed)?),
        };
        let start = self.runs.last().map_or(0, |run| run.bytes.end);
        let mut run = Run { bytes: start..start, longest: 0 };
        let mut out = BufWriter::with_capacity(4 * BUFFER, file);
        let (mut previous, mut numbers) = (Vec::new(), Vec::new());
        produce(&mut |key, sums| {
            let shared = common_len(&previous, key);
            let rest = &key[shared..];
            numbers.clear();
            for number in [shared as i128, rest.len() as i128].into_iter().chain(sums) {
                push_number(&mut numbers, number);
            }
            previous.truncate(shared);
            previous.extend_from_slice(rest);
            run.bytes.end += (numbers.len() + rest.len()) as u64;
            run.longest = run.longest.max(key.len());
            out.write_all(&numbers).and_then(|()| out.write_all(rest)).map_err(failed)
        })?;
        out.flush().map_err(failed)?;
        self.runs.push(run);
        Ok(())
    }

    /// Hands over the entries of all runs in order, adding up those with equal keys. If the
    /// budget does not allow reading all runs at once, groups of them are merged first.
    pub fn merge(mut self, visit: Visit<'_, N>) -> Result<()> {
        loop {
            let Some(file) = &self.file else { return Ok(()) };
            let longest = self.runs.iter().map(|run| run.longest).max().unwrap_or(0);
            let at_once = (self.budget / (BUFFER + 2 * longest)).max(2);
            let open = |runs: &[Run]| runs.iter().map(|run| Reader::new(file, run)).collect();
            if self.runs.len() <= at_once {
                return merge::merge(open(&self.runs), visit);
            }
            let mut fewer = Runs::new(self.budget);
            for group in self.runs.chunks(at_once) {
                fewer.write(|visit| merge::merge(open(group), visit))?;
            }
            self = fewer;
        }
    }
}

/// Steps through one run.
pub(super) struct Reader<'a, const N: usize> {
    source: BufReader<Section<'a>>,
    pub key: Vec<u8>,
    pub sums: Sums<N>,
}

/// Part of a file, read without moving the file's own position.
struct Section<'a> {
    file: &'a File,
    left: Range<u64>,
}

impl<'a, const N: usize> Reader<'a, N> {
    fn new(file: &'a File, run: &Run) -> Reader<'a, N> {
        let source = BufReader::with_capacity(BUFFER, Section { file, left: run.bytes.clone() });
        Reader { source, key: Vec::new(), sums: [0; N] }
    }

    /// Moves to the next entry. Returns false at the end of the run.
    pub fn advance(&mut self) -> Result<bool> {
        if self.source.buffer().is_empty() && self.source.get_ref().left.is_empty() {
            return Ok(false);
        }
        self.read_entry().map(|()| true).map_err(failed)
    }

    fn read_entry(&mut self) -> io::Result<()> {
        let shared = read_number(&mut self.source)? as usize;
        let rest = read_number(&mut self.source)? as usize;
        for sum in &mut self.sums {
            *sum = read_number(&mut self.source)?;
        }
        self.key.resize(shared + rest, 0);
        self.source.read_exact(&mut self.key[shared..])
    }
}

impl Read for Section<'_> {
    fn read(&mut self, buf: &mut [u8]) -> io::Result<usize> {
        let room = (self.left.end - self.left.start).min(buf.len() as u64) as usize;
        let len = self.file.read_at(&mut buf[..room], self.left.start)?;
        self.left.start += len as u64;
        Ok(len)
    }
}

/// The sign goes in the lowest bit, so that small negative numbers are short too.
fn push_number(out: &mut Vec<u8>, number: i128) {
    let mut bits = (number << 1 ^ number >> 127).cast_unsigned();
    while bits >= 0x80 {
        out.push(bits as u8 | 0x80);
        bits >>= 7;
    }
    out.push(bits as u8);
}

#[inline]
fn read_number(source: &mut impl Read) -> io::Result<i128> {
    let (mut bits, mut byte) = (0u128, [0]);
    for shift in (0..128).step_by(7) {
        source.read_exact(&mut byte)?;
        bits |= u128::from(byte[0] & 0x7f) << shift;
        if byte[0] < 0x80 {
            break;
        }
    }
    Ok((bits >> 1).cast_signed() ^ -(bits & 1).cast_signed())
}

#[cold]
fn failed(err: io::Error) -> Error {
    Error::new(ErrorKind::Write, format!("{}, or raise --memory", Error::spilling(err)))
}
