//! A window onto text, which holds on to bytes until they are consumed.
//!
//! Its lines end in LF. A file that mixes line endings may still have a CR before an LF, so readers
//! trim one.

use std::ops::Range;
use std::time::Duration;

use super::text::{JUDGED, is_binary};
use super::{Error, Input, Result};

/// The longest line or sample that any tool accepts.
pub const LIMIT: usize = 16 << 20;

/// Large enough to make system calls rare, small enough to stay in the processor's cache.
const READ_SIZE: usize = 128 << 10;

/// No text has these. A crash leaves zeros where the file system had not yet written the data.
const ZEROS: [u8; 4] = [0; 4];

pub struct Buffer {
    input: Input,
    bytes: Vec<u8>,
    /// The part of `bytes` that has been read and not consumed.
    pending: Range<usize>,
    endings: Endings,
    at_end: bool,
    /// The length of all the text that has been read.
    total: u64,
    /// A failure to read ahead. It waits until more text is needed.
    failure: Option<Error>,
}

/// The first line ending decides, so that a stray CR inside a name in a Unix file is kept.
enum Endings {
    Unknown,
    Lf,
    /// CR or CRLF. `after_cr` says that the last byte read was a CR.
    Cr {
        after_cr: bool,
    },
}

impl Buffer {
    /// Starts reading. Fails if `input` is recognisably not text.
    pub fn new(input: Input) -> Result<Buffer> {
        let (bytes, endings) = (vec![0; 2 * READ_SIZE], Endings::Unknown);
        let mut buffer =
            Buffer { input, bytes, pending: 0..0, endings, at_end: false, total: 0, failure: None };
        buffer.reject_binary()?;
        Ok(buffer)
    }

    fn reject_binary(&mut self) -> Result<()> {
        for len in 1..=JUDGED {
            let start = self.input.peek(len)?;
            if is_binary(start) {
                let error = Error::unrecognised("this is a binary file, not text");
                return Err(error.at(self.input.place()));
            }
            if start.len() < len || start[0] != b'\n' && start[len - 1] == b'\n' {
                break;
            }
        }
        Ok(())
    }

    pub fn input(&self) -> &Input {
        &self.input
    }

    #[inline]
    pub fn pending(&self) -> &[u8] {
        &self.bytes[self.pending.clone()]
    }

    pub fn pending_mut(&mut self) -> &mut [u8] {
        &mut self.bytes[self.pending.clone()]
    }

    /// Lets go of the first `len` pending bytes, and returns them.
    #[inline]
    pub fn consume(&mut self, len: usize) -> &[u8] {
        let start = self.pending.start;
        self.pending.start += len;
        debug_assert!(self.pending.start <= self.pending.end);
        &self.bytes[start..start + len]
    }

    /// Makes `text`, which was consumed last, pending again.
    pub fn put_back(&mut self, text: &[u8]) {
        if !text.is_empty() {
            self.bytes = [text, self.pending()].concat();
            self.pending = 0..self.bytes.len();
        }
    }

    /// How much text comes before what is pending.
    pub fn offset(&self) -> u64 {
        self.total - self.pending.len() as u64
    }

    /// Whether a read has found the end of the input.
    pub fn has_ended(&self) -> bool {
        self.at_end
    }

    /// Reads once more if that takes no waiting. Returns false if it did not.
    pub fn read_ahead(&mut self) -> bool {
        if self.failure.is_some() || !self.input.is_ready() {
            return false;
        }
        self.read_more().map_err(|err| self.failure = Some(err)).unwrap_or(false)
    }

    /// Reads until the line at offset `start` is pending, and returns the offset of its LF, or
    /// of the end of the input if it has none. `line` is the number to blame if it is too long.
    /// A last line that Ctrl-C may have cut short is dropped.
    #[inline]
    pub fn line_end(&mut self, start: usize, line: u64) -> Result<usize> {
        let mut searched = start;
        loop {
            if let Some(at) = memchr::memchr(b'\n', &self.pending()[searched..]) {
                return Ok(searched + at);
            }
            searched = self.pending.len();
            if !self.fill(line)? {
                if self.input.was_interrupted() {
                    self.pending.end = self.pending.start + start;
                }
                return Ok(self.pending.len());
            }
        }
    }

    /// Whether nothing is pending past `offset`, and nothing arrives within `patience`.
    pub fn is_idle(&self, offset: usize, patience: Duration) -> Result<bool> {
        let has_line = memchr::memchr(b'\n', &self.pending()[offset..]).is_some();
        Ok(!has_line && self.input.is_idle(patience)?)
    }

    /// Reads once more, unless `line` is too long. Returns false at the end of the input.
    #[inline(never)]
    fn fill(&mut self, line: u64) -> Result<bool> {
        if self.pending.len() > LIMIT {
            let message = "a line or sample is over the limit of 16 MiB; is this the right file?";
            return Err(Error::unreadable(message).at(self.input.place_at(line)));
        }
        match self.failure.take() {
            Some(failure) => Err(failure.at(self.input.place_at(line))),
            None => self.read_more(),
        }
    }

    fn read_more(&mut self) -> Result<bool> {
        let len = self.pending.len();
        if self.at_end {
            return Ok(false);
        }
        if self.pending.start > 0 {
            self.bytes.copy_within(self.pending.clone(), 0);
            self.pending = 0..len;
        }
        // Stopping one byte past the limit makes it exact, wherever reads happen to end.
        let room = (len + READ_SIZE).min(LIMIT + 1);
        if room > self.bytes.len() {
            self.bytes.reserve_exact(room.next_power_of_two().min(LIMIT + 1) - self.bytes.len());
            self.bytes.resize(room, 0);
        }
        let got = self.input.read_some(&mut self.bytes[len..room])?;
        let added = self.endings.normalize(&mut self.bytes[len..len + got]);
        self.pending.end += added;
        self.total += added as u64;
        self.at_end = got == 0;
        if memchr::memchr(0, &self.bytes[len..len + added]).is_some() {
            self.stop_at_zeros(len);
        }
        Ok(got > 0)
    }

    /// Looks for a block of zeros in the text after the first `old_len` bytes, or across that
    /// point. The lines before one are still read.
    #[cold]
    fn stop_at_zeros(&mut self, old_len: usize) {
        let start = old_len.saturating_sub(ZEROS.len());
        if let Some(at) = memchr::memmem::find(&self.pending()[start..], &ZEROS) {
            // What was pending before stays so. It cannot end a line, which is all that counts.
            let end = (start + at).max(old_len);
            self.total -= (self.pending.len() - end) as u64;
            self.pending.end = end;
            self.failure = Some(Error::unreadable(
                "the file is damaged by a block of zero bytes, as a crash leaves, so the rest is \
                not read; restore it or record again",
            ));
        }
    }
}

impl Endings {
    /// Rewrites the line endings of newly read bytes, and returns their new length.
    fn normalize(&mut self, bytes: &mut [u8]) -> usize {
        if let (Endings::Unknown, Some(at)) = (&self, memchr::memchr2(b'\n', b'\r', bytes)) {
            *self = if bytes[at] == b'\n' { Endings::Lf } else { Endings::Cr { after_cr: false } };
        }
        let Endings::Cr { after_cr } = self else { return bytes.len() };
        let mut len = 0;
        for at in 0..bytes.len() {
            let byte = bytes[at];
            if !(*after_cr && byte == b'\n') {
                bytes[len] = if byte == b'\r' { b'\n' } else { byte };
                len += 1;
            }
            *after_cr = byte == b'\r';
        }
        len
    }
}
