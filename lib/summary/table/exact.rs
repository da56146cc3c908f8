//! The tables for programs: whole names, and numbers that are not rounded.

use std::borrow::Cow;
use std::io::Write;

use super::{Cell, Format, Heading};
use crate::io::{Error, Output, Result};
use crate::record::number;

pub struct Exact {
    out: Output,
    format: Format,
    headings: Vec<Heading>,
    has_rows: bool,
}

impl Exact {
    pub fn new(out: &Output, format: Format, headings: Vec<Heading>) -> Result<Exact> {
        let table = Exact { out: out.clone(), format, headings, has_rows: false };
        match format {
            Format::Json => out.write(b"[")?,
            _ => table.print(table.headings.iter().map(|heading| Cell::text(&heading.name)))?,
        }
        Ok(table)
    }

    pub fn row<'a>(&mut self, cells: impl Iterator<Item = Cell<'a>>) -> Result<()> {
        self.print(cells)?;
        self.has_rows = true;
        Ok(())
    }

    pub fn finish(self) -> Result<()> {
        match self.format {
            Format::Json => self.out.write(if self.has_rows { b"\n]\n" } else { b"]\n" }),
            _ => Ok(()),
        }
    }

    fn print<'a>(&self, cells: impl Iterator<Item = Cell<'a>>) -> Result<()> {
        let cells = self.headings.iter().zip(cells).filter(|(heading, _)| !heading.is_picture);
        let written = self.out.with(|out| match self.format {
            Format::Json => {
                out.extend_from_slice(if self.has_rows { b",\n{" } else { b"\n{" });
                for (index, (heading, cell)) in cells.enumerate() {
                    out.extend_from_slice(if index > 0 { b"," } else { b"" });
                    serde_json::to_writer(&mut *out, &heading.name)?;
                    out.push(b':');
                    push_json(&cell, out)?;
                }
                out.write_all(b"}")
            }
            Format::Csv | Format::UnguardedCsv => {
                let mut csv = csv::WriterBuilder::new().buffer_capacity(256).from_writer(out);
                csv.write_record(cells.map(|(_, cell)| {
                    let is_name = matches!(cell, Cell::Text(_) | Cell::Names(_));
                    let text = valid_unicode(&plain(&cell)).into_owned().into_bytes();
                    let guards = is_name && self.format == Format::Csv;
                    if guards { guard_formula(&text).into_owned() } else { text }
                }))?;
                csv.flush()
            }
            Format::Tsv | Format::Table => {
                for (index, (_, cell)) in cells.enumerate() {
                    out.extend_from_slice(if index > 0 { b"\t" } else { b"" });
                    push_tsv(&plain(&cell), out);
                }
                out.write_all(b"\n")
            }
        });
        written?.map_err(Error::writing)
    }
}

/// Puts `'` before a CSV cell that a spreadsheet would run as a formula. A negative number, or a
/// sign alone, is none.
pub fn guard_formula(cell: &[u8]) -> Cow<'_, [u8]> {
    let is_formula = match cell.trim_ascii_start() {
        _ if matches!(cell.first(), Some(b'\t' | b'\r')) => true,
        [b'-', rest @ ..] => !rest.iter().all(|byte| byte.is_ascii_digit() || *byte == b'.'),
        [b'=' | b'+' | b'@', ..] => true,
        _ => false,
    };
    if is_formula { [b"'", cell].concat().into() } else { cell.into() }
}

/// `bytes`, with those that are not UTF-8 written as `%FF`. They would make most programs refuse
/// the whole file, and to replace them would make two names one.
#[inline]
pub fn valid_unicode(bytes: &[u8]) -> Cow<'_, str> {
    if let Ok(text) = str::from_utf8(bytes) {
        return text.into();
    }
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        text.push_str(chunk.valid());
        text.extend(chunk.invalid().iter().map(|byte| format!("%{byte:02X}")));
    }
    text.into()
}

/// The cell's exact value, not yet escaped.
fn plain<'a>(cell: &'a Cell<'_>) -> Cow<'a, [u8]> {
    let mut out = Vec::new();
    match *cell {
        Cell::Absent | Cell::Bar(_) => {}
        Cell::Text(ref text) => return Cow::Borrowed(text),
        Cell::Names(ref names) => out = names.join(&b","[..]),
        Cell::Integers(ref numbers) => out = bstr::join(",", numbers.iter().map(i128::to_string)),
        Cell::Integer(integer) | Cell::Amount(integer, _) | Cell::Difference(integer, _) => {
            number::push(&mut out, integer)
        }
        Cell::Real(real, _) | Cell::Change(real, _) => push_real(real, &mut out),
        Cell::Share(share) | Cell::ShareChange(share) => push_real(100.0 * share, &mut out),
    }
    out.into()
}

fn push_real(real: f64, out: &mut Vec<u8>) {
    if !real.is_nan() {
        let mut buffer = ryu::Buffer::new();
        let digits = buffer.format(real + 0.0);
        out.extend_from_slice(digits.strip_suffix(".0").unwrap_or(digits).as_bytes());
    }
}

fn push_json(cell: &Cell<'_>, out: &mut Vec<u8>) -> serde_json::Result<()> {
    match cell {
        Cell::Text(text) => serde_json::to_writer(out, &valid_unicode(text)),
        Cell::Names(names) => {
            let names: Vec<_> = names.iter().map(|name| valid_unicode(name)).collect();
            serde_json::to_writer(out, &names)
        }
        Cell::Integers(numbers) => serde_json::to_writer(out, numbers),
        _ => {
            let digits = plain(cell);
            let is_number = digits.last().is_some_and(u8::is_ascii_digit);
            out.extend_from_slice(if is_number { &digits } else { b"null" });
            Ok(())
        }
    }
}

/// Writes `\t`, `\n`, `\r` and `\\` as Miller and PostgreSQL read them, and other control bytes
/// and bytes that are not UTF-8 as `\x1b`.
fn push_tsv(text: &[u8], out: &mut Vec<u8>) {
    for chunk in <[u8]>::utf8_chunks(text) {
        for byte in chunk.valid().bytes() {
            if byte == b'\\' || byte.is_ascii_control() {
                out.extend(byte.escape_ascii());
            } else {
                out.push(byte);
            }
        }
        out.extend(chunk.invalid().escape_ascii());
    }
}
