//! Reads a stream of records.

use super::{Column, Loss, Record, respell};
use crate::io::{Error, Input, Lines, Place, Result, quote};

/// Reads records one at a time, holding only the current line.
pub struct Records {
    lines: Lines,
    /// Whether a record has been read, which proves that this is the right kind of file.
    started: bool,
    /// The current line, if another program had changed its spelling.
    respelled: Vec<u8>,
}

impl Records {
    /// Starts reading `input`.
    pub fn new(input: Input) -> Result<Records> {
        Ok(Records { lines: Lines::new(input)?, started: false, respelled: Vec::new() })
    }

    /// The next record, or `None` at the end. Empty lines and comments are skipped; a malformed
    /// line is an error. Numbers such as `1.5e+06`, and quotes around a column, are read as awk or
    /// a spreadsheet meant them.
    #[inline]
    pub fn read(&mut self) -> Result<Option<Record<'_>>> {
        while self.lines.advance()? {
            if is_skipped(self.lines.line()) {
                self.warn_if_spoiled();
                continue;
            }
            let is_first = !std::mem::replace(&mut self.started, true);
            if is_first && respell::is_header(self.lines.line()) {
                continue;
            }
            let line = trim_spaces(self.lines.line());
            let parsed = match Record::parse(line) {
                Ok(record) if !record.has_quoted_column() => return Ok(Some(record)),
                // A spreadsheet may end each row with a tab.
                Err(err)
                    if !has_all_columns(line)
                        && !line.strip_suffix(b"\t").is_some_and(has_all_columns) =>
                {
                    Err(err)
                }
                _ => respell::respell(line, &mut self.respelled)
                    .and_then(|()| Record::parse(&self.respelled)),
            };
            let judge = |err: Error| if is_first { err.into_unrecognised() } else { err };
            return parsed.map(Some).map_err(|err| judge(err).at(self.lines.place()));
        }
        Ok(None)
    }

    /// Calls `visit` for each record. Its errors are given the record's file and line. If reading
    /// fails part of the way, the last record is the loss of the rest.
    #[doc(hidden)]
    #[inline]
    pub fn for_each(mut self, mut visit: impl FnMut(&Record<'_>) -> Result<()>) -> Result<()> {
        let (mut has_records, mut cut) = (false, Vec::new());
        let mut failure = None;
        while failure.is_none() {
            let record = match self.read() {
                Ok(Some(record)) => record,
                Ok(None) => return Ok(()),
                Err(err) if has_records && err.is_of_input() => {
                    failure = Some(err);
                    Loss::CUT.to_sample().write_to(&mut cut)?;
                    Record::parse(cut.trim_ascii_end())?
                }
                Err(err) => return Err(err),
            };
            has_records = true;
            visit(&record).map_err(|err| err.at(self.place()))?;
        }
        failure.map_or(Ok(()), Err)
    }

    /// A spreadsheet's `#DIV/0!` in the first column makes a comment of a record.
    #[cold]
    fn warn_if_spoiled(&self) {
        let line = self.lines.line();
        let time = line.split(|&byte| byte == b'\t').next().unwrap_or_default();
        if matches!(time, [b'#', b'A'..=b'Z', .., b'!' | b'?'] | b"#N/A") && has_all_columns(line) {
            let time = quote(time);
            self.lines
                .warn("spreadsheet errors", format_args!("skipping a record whose time is {time}"));
        }
    }

    fn place(&self) -> Place {
        self.lines.place()
    }
}

fn has_all_columns(line: &[u8]) -> bool {
    memchr::memchr_iter(b'\t', line).count() + 1 == Column::NAMES.len()
}

#[inline]
fn is_skipped(line: &[u8]) -> bool {
    line.starts_with(b"#") || line.iter().all(|byte| matches!(byte, b' ' | b'\t'))
}

/// Drops the spaces that editors leave at the end of a line. A space that belongs to the last
/// tag is written as `%20`.
#[inline]
fn trim_spaces(line: &[u8]) -> &[u8] {
    &line[..line.iter().rposition(|&byte| byte != b' ').map_or(0, |last| last + 1)]
}
