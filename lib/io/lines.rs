//! Text, a line at a time.

use std::fmt::Display;

use super::{Buffer, Input, Place, Result};

/// Lends out the lines of an input, without their endings.
pub struct Lines {
    buffer: Buffer,
    /// The number of the current line; 0 before the first.
    number: u64,
    /// The length of the current line without its ending, and with it.
    len: usize,
    full_len: usize,
}

impl Lines {
    pub fn new(input: Input) -> Result<Lines> {
        Ok(Lines { buffer: Buffer::new(input)?, number: 0, len: 0, full_len: 0 })
    }

    /// Moves to the next line. Returns false at the end of the input.
    #[inline]
    pub fn advance(&mut self) -> Result<bool> {
        self.buffer.consume(std::mem::take(&mut self.full_len));
        self.len = 0;
        let end = self.buffer.line_end(0, self.number + 1)?;
        let pending = self.buffer.pending();
        self.full_len = pending.len().min(end + 1);
        self.len = end - usize::from(pending[..end].ends_with(b"\r"));
        self.number += u64::from(self.full_len > 0);
        Ok(self.full_len > 0)
    }

    /// The current line. A byte-order mark, which `cat` can leave in mid-stream, is not part of it.
    #[inline]
    pub fn line(&self) -> &[u8] {
        let line = &self.buffer.pending()[..self.len];
        line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line)
    }

    pub fn number(&self) -> u64 {
        self.number
    }

    /// Whether the current line has an ending. Only the last one can lack it.
    pub fn is_terminated(&self) -> bool {
        self.full_len > self.len
    }

    /// The current line, for messages.
    pub fn place(&self) -> Place {
        self.buffer.input().place_at(self.number)
    }

    pub fn input(&self) -> &Input {
        self.buffer.input()
    }

    /// Warns about the current line.
    pub fn warn(&self, kind: &'static str, what: impl Display) {
        self.input().warn_at(self.number, kind, what);
    }
}
