//! Buffered reading of a stretch of binary input.

use super::{Error, Input, Result};

const READ_SIZE: usize = 256 << 10;

pub struct Window {
    input: Input,
    bytes: Vec<u8>,
    /// `bytes[start..end]` has been read and not consumed.
    start: usize,
    end: usize,
    /// Where `start` is in the input.
    offset: u64,
}

impl Window {
    pub fn new(input: Input) -> Window {
        Window { input, bytes: Vec::new(), start: 0, end: 0, offset: 0 }
    }

    pub fn input(&self) -> &Input {
        &self.input
    }

    pub fn offset(&self) -> u64 {
        self.offset
    }

    /// Does [`Input::make_seekable`] for what has not been consumed. Offsets stay as they are.
    pub fn make_seekable(&mut self) -> Result<(u64, Option<Error>)> {
        match (self.offset, self.end) {
            (0, 0) => self.input.make_seekable(),
            _ => self.input.spool(self.offset, &self.bytes[self.start..self.end]),
        }
    }

    /// See [`Input::make_seekable`].
    pub fn seek(&mut self, offset: u64) -> Result<()> {
        (self.start, self.end, self.offset) = (0, 0, offset);
        self.input.seek(offset)
    }

    /// Shows that [`Input::file`] has been read up to `offset` in some other way.
    pub fn show_progress(&mut self, offset: u64) {
        self.input.show_progress(offset);
    }

    /// The next `len` bytes, or fewer at the end of the input. The buffer grows only as bytes
    /// arrive, so a false length costs nothing.
    #[inline]
    pub fn peek(&mut self, len: usize) -> Result<&[u8]> {
        while self.end - self.start < len && self.fill()? {}
        Ok(&self.bytes[self.start..self.end.min(self.start.saturating_add(len))])
    }

    /// Like [`Window::peek`], but moves past the bytes.
    #[inline]
    pub fn take(&mut self, len: usize) -> Result<&[u8]> {
        let len = self.peek(len)?.len();
        Ok(self.consume(len))
    }

    /// The bytes that can be had without reading.
    #[inline]
    pub fn buffered(&self) -> &[u8] {
        &self.bytes[self.start..self.end]
    }

    /// Moves past `len` of the [`Window::buffered`] bytes, and returns them.
    #[inline]
    pub fn consume(&mut self, len: usize) -> &[u8] {
        self.start += len;
        self.offset += len as u64;
        debug_assert!(self.start <= self.end);
        &self.bytes[self.start - len..self.start]
    }

    /// Moves past `len` bytes. Returns false if the input ends first.
    pub fn skip(&mut self, mut len: u64) -> Result<bool> {
        while len > 0 {
            match self.take(len.min(READ_SIZE as u64) as usize)?.len() {
                0 => return Ok(false),
                got => len -= got as u64,
            }
        }
        Ok(true)
    }

    #[inline(never)]
    fn fill(&mut self) -> Result<bool> {
        if self.start > 0 {
            self.bytes.copy_within(self.start..self.end, 0);
            (self.start, self.end) = (0, self.end - self.start);
        }
        self.bytes.resize(self.bytes.len().max(self.end + READ_SIZE), 0);
        let got = self.input.read_some(&mut self.bytes[self.end..self.end + READ_SIZE])?;
        self.end += got;
        Ok(got > 0)
    }
}
