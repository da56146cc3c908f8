//! Puts records in time order, in bounded memory.
//!
//! perf empties one processor's buffer after another and then marks the end of the round. A record
//! may be older than some in the round before its own, but not than any in the round before that.
//! Without markers nothing is certain until the end, so what does not fit in memory goes to a
//! temporary file in sorted runs. Records with equal times keep their order.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::fs::File;
use std::io::{self, BufReader, BufWriter, Read, Seek, Write};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::rc::Rc;

use crate::io::{Error, Result};

/// How many bytes are held: until the first marker, and after it, when they will soon be let go.
const HELD: usize = 4 << 20;
const HELD_IN_ROUNDS: usize = 64 << 20;

/// Takes each record in turn.
pub type Visit<'a> = &'a mut dyn FnMut(&[u8]) -> Result<()>;

#[derive(Default)]
pub struct Sorter {
    bytes: Vec<u8>,
    /// The time of each record in `bytes`, and where it is.
    held: Vec<(u64, Range<u32>)>,
    spare: Vec<u8>,
    /// Oldest first. All were spilled before anything in `held` arrived.
    runs: Vec<Run>,
    /// Where this round spills. A file goes when its last run has been read.
    file: Option<Rc<File>>,
    latest: u64,
    /// What `latest` was at the last marker.
    settled: Option<u64>,
}

struct Run {
    reader: BufReader<Stretch>,
    /// The time and length of the next record.
    next: Option<(u64, usize)>,
    left: usize,
}

/// Reads on from an offset without moving the file's own.
struct Stretch(Rc<File>, u64);

impl Sorter {
    #[inline]
    pub fn push(&mut self, time: u64, record: &[u8]) -> Result<()> {
        let start = self.bytes.len() as u32;
        self.bytes.extend_from_slice(record);
        self.held.push((time, start..self.bytes.len() as u32));
        self.latest = self.latest.max(time);
        let room = if self.settled.is_some() { HELD_IN_ROUNDS } else { HELD };
        if self.bytes.len() + size_of_val(&self.held[..]) > room {
            self.spill().map_err(Error::spilling)?;
        }
        Ok(())
    }

    /// Lets go of the records that nothing still to come can precede.
    pub fn end_round(&mut self, visit: Visit<'_>) -> Result<()> {
        self.file = None;
        self.settled.replace(self.latest).map_or(Ok(()), |limit| self.drain(limit, visit))
    }

    pub fn finish(&mut self, visit: Visit<'_>) -> Result<()> {
        self.drain(u64::MAX, visit)
    }

    fn drain(&mut self, limit: u64, visit: Visit<'_>) -> Result<()> {
        self.held.sort_by_key(|(time, _)| *time);
        let due = self.held.partition_point(|(time, _)| *time <= limit);
        let head = |index: usize, run: &Run| {
            run.next.filter(|(time, _)| *time <= limit).map(|(time, _)| Reverse((time, index)))
        };
        let mut heads: BinaryHeap<_> =
            self.runs.iter().enumerate().filter_map(|(index, run)| head(index, run)).collect();
        for held in self.held.drain(..due).map(Some).chain([None]) {
            while let Some(&Reverse((time, index))) = heads.peek()
                && held.as_ref().is_none_or(|held| time <= held.0)
            {
                heads.pop();
                self.runs[index].read(&mut self.spare).map_err(Error::spilling)?;
                heads.extend(head(index, &self.runs[index]));
                visit(&self.spare)?;
            }
            held.map_or(Ok(()), |(_, range)| visit(slice(&self.bytes, &range)))?;
        }
        self.runs.retain(|run| run.next.is_some());
        self.spare.clear();
        for (_, range) in &mut self.held {
            let start = self.spare.len() as u32;
            self.spare.extend_from_slice(slice(&self.bytes, range));
            *range = start..self.spare.len() as u32;
        }
        std::mem::swap(&mut self.bytes, &mut self.spare);
        Ok(())
    }

    #[cold]
    fn spill(&mut self) -> io::Result<()> {
        let file = self.file.take().map_or_else(|| tempfile::tempfile().map(Rc::new), Ok)?;
        let start = (&*file).stream_position()?;
        let mut out = BufWriter::with_capacity(64 << 10, &*file);
        let left = self.held.len();
        self.held.sort_by_key(|(time, _)| *time);
        for (time, range) in self.held.drain(..) {
            out.write_all(&time.to_le_bytes())?;
            out.write_all(&(range.end - range.start).to_le_bytes())?;
            out.write_all(slice(&self.bytes, &range))?;
        }
        out.flush()?;
        self.bytes.clear();
        let reader = BufReader::with_capacity(8 << 10, Stretch(Rc::clone(&file), start));
        let mut run = Run { reader, next: None, left };
        run.advance()?;
        self.runs.push(run);
        self.file = Some(Rc::clone(&file));
        Ok(())
    }
}

#[inline]
fn slice<'a>(bytes: &'a [u8], range: &Range<u32>) -> &'a [u8] {
    &bytes[range.start as usize..range.end as usize]
}

impl Run {
    fn read(&mut self, record: &mut Vec<u8>) -> io::Result<()> {
        record.resize(self.next.map_or(0, |(_, len)| len), 0);
        self.reader.read_exact(record)?;
        self.advance()
    }

    fn advance(&mut self) -> io::Result<()> {
        self.next = None;
        if self.left > 0 {
            let (mut time, mut len) = ([0; 8], [0; 4]);
            self.reader.read_exact(&mut time)?;
            self.reader.read_exact(&mut len)?;
            self.next = Some((u64::from_le_bytes(time), u32::from_le_bytes(len) as usize));
            self.left -= 1;
        }
        Ok(())
    }
}

impl Read for Stretch {
    fn read(&mut self, buf: &mut [u8]) -> io::Result<usize> {
        let got = self.0.read_at(buf, self.1)?;
        self.1 += got as u64;
        Ok(got)
    }
}
