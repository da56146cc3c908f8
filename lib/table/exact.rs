//! The tables for programs: whole names, and numbers that are not rounded.

use std::borrow::Cow;

use super::csv::{CsvWriter, Guard};
use super::{Cell, Heading, TableFormat};
use crate::io::{Error, Output, Result, valid_unicode};
use crate::record::{Unit, number};

pub struct Exact {
    out: Output,
    format: TableFormat,
    headings: Vec<Heading>,
    has_rows: bool,
    csv: CsvWriter,
}

impl Exact {
    pub fn new(out: &Output, format: TableFormat, headings: Vec<Heading>) -> Result<Exact> {
        let guard = if format == TableFormat::Csv { Guard::On } else { Guard::Off };
        let (csv, names) = (CsvWriter::new(guard, out), headings.clone());
        let mut table = Exact { out: out.clone(), format, headings, has_rows: false, csv };
        match format {
            TableFormat::Json => out.write(b"[")?,
            _ => table.print(names.iter().map(|heading| Cell::text(&heading.name)))?,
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
            TableFormat::Json => self.out.write(if self.has_rows { b"\n]\n" } else { b"]\n" }),
            _ => Ok(()),
        }
    }

    fn print<'a>(&mut self, cells: impl Iterator<Item = Cell<'a>>) -> Result<()> {
        let cells = self.headings.iter().zip(cells).filter(|(heading, _)| !heading.is_picture);
        match self.format {
            TableFormat::Json => self
                .out
                .with(|out| {
                    out.extend_from_slice(if self.has_rows { b",\n{" } else { b"\n{" });
                    for (index, (heading, cell)) in cells.enumerate() {
                        out.extend_from_slice(if index > 0 { b"," } else { b"" });
                        serde_json::to_writer(&mut *out, &heading.name)?;
                        out.push(b':');
                        push_json(&cell, out)?;
                    }
                    out.push(b'}');
                    Ok(())
                })?
                .map_err(Error::writing),
            TableFormat::Csv | TableFormat::UnguardedCsv => {
                cells.for_each(|(_, cell)| self.csv.push(valid_unicode(&plain(&cell)).as_bytes()));
                self.csv.end_row(0)
            }
            TableFormat::Tsv | TableFormat::Table | TableFormat::Markdown => self.out.with(|out| {
                for (index, (_, cell)) in cells.enumerate() {
                    out.extend_from_slice(if index > 0 { b"\t" } else { b"" });
                    push_tsv(&plain(&cell), out);
                }
                out.push(b'\n');
            }),
        }
    }
}

/// The cell's exact value, not yet escaped.
fn plain<'a>(cell: &'a Cell<'_>) -> Cow<'a, [u8]> {
    let mut out = Vec::new();
    match *cell {
        Cell::Absent | Cell::Bar(_) => {}
        Cell::Text(ref text) => return Cow::Borrowed(text),
        Cell::Names(ref names) => out = names.join(&b","[..]),
        Cell::Integers(ref numbers) => out = bstr::join(",", numbers.iter().map(i128::to_string)),
        Cell::Mark(is_marked) => out = is_marked.to_string().into(),
        Cell::Series(ref reals) => {
            for real in reals {
                push_real(*real, &mut out);
                out.push(b',');
            }
            out.pop();
        }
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
        Cell::Mark(is_marked) => serde_json::to_writer(out, is_marked),
        Cell::Series(reals) => {
            out.push(b'[');
            for (index, real) in reals.iter().enumerate() {
                out.extend_from_slice(if index > 0 { b"," } else { b"" });
                push_json(&Cell::Real(*real, &Unit::Count), out)?;
            }
            out.push(b']');
            Ok(())
        }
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
