//! One sorted run as it is stored, and several read as one.
//!
//! An entry is the length that its key shares with the one before, the length of the rest, the
//! length of its value, that rest, and the value. Sorted stacks share most of their bytes, so this
//! is much smaller than the keys.

use std::cmp::Ordering;
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;
use std::fs::File;
use std::io::{self, BufReader, BufWriter, Read, Seek, Write};
use std::sync::Arc;

use super::prefix::common_len;
use super::varint;
use crate::io::FilePart;

const WRITE_BUFFER: usize = 128 << 10;

/// Entries in the order of their keys, in part of a file. The file goes with its last run.
pub(super) struct Run {
    part: FilePart,
    /// The longest key, which a reader must have room for.
    pub longest: usize,
}

/// Appends a run to a file.
pub(super) struct Writer {
    out: BufWriter<Arc<File>>,
    run: Run,
    previous: Vec<u8>,
    lengths: Vec<u8>,
}

impl Writer {
    pub fn new(mut file: Arc<File>) -> io::Result<Writer> {
        let start = file.stream_position()?;
        Ok(Writer {
            out: BufWriter::with_capacity(WRITE_BUFFER, Arc::clone(&file)),
            run: Run { part: FilePart { file, bytes: start..start }, longest: 0 },
            previous: Vec::new(),
            lengths: Vec::new(),
        })
    }

    /// `key` must not be less than the one before.
    #[inline]
    pub fn push(&mut self, key: &[u8], value: &[u8]) -> io::Result<()> {
        let shared = common_len(&self.previous, key);
        let rest = &key[shared..];
        self.previous.truncate(shared);
        self.previous.extend_from_slice(rest);
        self.run.longest = self.run.longest.max(key.len());
        self.lengths.clear();
        for len in [shared, rest.len(), value.len()] {
            varint::push(&mut self.lengths, len as i128);
        }
        [&self.lengths, rest, value].into_iter().try_for_each(|part| self.out.write_all(part))
    }

    pub fn finish(mut self) -> io::Result<Run> {
        self.out.flush()?;
        self.run.part.bytes.end = self.out.stream_position()?;
        Ok(self.run)
    }
}

/// The entries of several runs in the order of their keys, and of their runs where keys are equal.
#[derive(Default)]
pub(super) struct Merge {
    /// The runs that have entries left.
    readers: BinaryHeap<Box<RunCursor>>,
    added: usize,
    value: Vec<u8>,
}

impl Merge {
    /// Adds a run, to be read `buffer` bytes at a time.
    pub fn add(&mut self, run: Run, buffer: usize) -> io::Result<()> {
        let key = Vec::with_capacity(run.longest);
        let source = BufReader::with_capacity(buffer, run.part);
        let mut reader = RunCursor { source, number: self.added, key, value_len: 0 };
        self.added += 1;
        if reader.advance()? {
            self.readers.push(Box::new(reader));
        }
        Ok(())
    }

    /// The key of the next entry, if there is one.
    #[inline]
    pub fn peek(&self) -> Option<&[u8]> {
        self.readers.peek().map(|reader| &reader.key[..])
    }

    /// Moves past the entry that [`Merge::peek`] shows, and returns its value.
    #[inline]
    pub fn pop(&mut self) -> io::Result<&[u8]> {
        let mut first = self.readers.peek_mut().ok_or(io::ErrorKind::UnexpectedEof)?;
        self.value.resize(first.value_len, 0);
        first.source.read_exact(&mut self.value)?;
        if !first.advance()? {
            PeekMut::pop(first);
        }
        Ok(&self.value)
    }
}

/// Stands between the key and the value of an entry.
struct RunCursor {
    source: BufReader<FilePart>,
    number: usize,
    key: Vec<u8>,
    value_len: usize,
}

impl RunCursor {
    /// Reads the next key. Returns false at the end of the run.
    fn advance(&mut self) -> io::Result<bool> {
        if self.source.buffer().is_empty() && self.source.get_ref().bytes.is_empty() {
            return Ok(false);
        }
        let shared = varint::read(&mut self.source)? as usize;
        let rest = varint::read(&mut self.source)? as usize;
        self.value_len = varint::read(&mut self.source)? as usize;
        self.key.resize(shared + rest, 0);
        self.source.read_exact(&mut self.key[shared..])?;
        Ok(true)
    }
}

/// Reversed, since the top of a heap is its greatest.
impl Ord for RunCursor {
    #[inline]
    fn cmp(&self, other: &RunCursor) -> Ordering {
        other.key.cmp(&self.key).then(other.number.cmp(&self.number))
    }
}

impl PartialOrd for RunCursor {
    fn partial_cmp(&self, other: &RunCursor) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for RunCursor {
    fn eq(&self, other: &RunCursor) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for RunCursor {}
