//! Reads a stream of records.

use super::Record;
use crate::io::{Error, Format, Input, Lines, Place, Result};

/// Reads records one at a time, holding only the current line.
pub struct Records {
    lines: Lines,
    /// Whether a record has been read, which proves that this is the right kind of file.
    started: bool,
}

impl Records {
    /// Starts reading `input`.
    pub fn new(input: Input) -> Result<Records> {
        Ok(Records { lines: Lines::new(input)?, started: false })
    }

    /// The next record, or `None` at the end. Empty lines and comments are skipped; a malformed
    /// line is an error.
    #[inline]
    pub fn read(&mut self) -> Result<Option<Record<'_>>> {
        while self.lines.advance()? {
            if !is_skipped(self.lines.line()) {
                let first = !std::mem::replace(&mut self.started, true);
                return match Record::parse(trim_spaces(self.lines.line())) {
                    Ok(record) => Ok(Some(record)),
                    Err(err) if first => Err(self.wrong_file(err)),
                    Err(err) => Err(err.at(self.place())),
                };
            }
        }
        Ok(None)
    }

    /// Calls `visit` for each record. Its errors are given the record's file and line.
    #[doc(hidden)]
    #[inline]
    pub fn for_each(mut self, mut visit: impl FnMut(&Record<'_>) -> Result<()>) -> Result<()> {
        while let Some(record) = self.read()? {
            visit(&record).map_err(|err| err.at(self.place()))?;
        }
        Ok(())
    }

    fn place(&self) -> Place {
        self.lines.place()
    }

    /// A file that is wrong from its first line is passed over like one that cannot be opened.
    #[cold]
    fn wrong_file(&self, err: Error) -> Error {
        let line = self.lines.line();
        let is_damaged_record = memchr::memchr_iter(b'\t', line).count() > 4;
        match Format::of_line(line) {
            Some(format) if !is_damaged_record => {
                format.unexpected().at(self.lines.input().place())
            }
            _ => Error::unreadable(err.to_string()).at(self.place()),
        }
    }
}

#[inline]
fn is_skipped(line: &[u8]) -> bool {
    line.starts_with(b"#") || line.iter().all(|&byte| byte == b' ')
}

/// Drops the spaces that editors leave at the end of a line. A space that belongs to the last
/// tag is written as `%20`.
#[inline]
fn trim_spaces(line: &[u8]) -> &[u8] {
    &line[..line.iter().rposition(|&byte| byte != b' ').map_or(0, |last| last + 1)]
}
