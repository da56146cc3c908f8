//! CSV whose cells do not run as formulas in a spreadsheet.

use std::io::Write;

use bstr::ByteSlice;
use csv::{ByteRecord, QuoteStyle, WriterBuilder};

use crate::io::{Error, Output, Result};

/// Whether names are kept from running as formulas. `--no-formula-guard` turns that off.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Guard {
    #[default]
    On,
    Off,
}

pub struct CsvWriter {
    guard: Guard,
    row: ByteRecord,
    /// Spreadsheets also split cells at semicolons outside quotes. So a row that has a formula
    /// after a semicolon goes to the second writer, which quotes all its text.
    writers: Box<[csv::Writer<Box<dyn Write>>; 2]>,
    /// The place of the first such cell.
    needs_quotes: Option<usize>,
}

impl CsvWriter {
    pub fn new(guard: Guard, out: &Output) -> CsvWriter {
        let writers = [QuoteStyle::Necessary, QuoteStyle::NonNumeric].map(|style| {
            let writer: Box<dyn Write> = Box::new(out.writer());
            WriterBuilder::new().quote_style(style).buffer_capacity(64 << 10).from_writer(writer)
        });
        CsvWriter { guard, row: ByteRecord::new(), writers: writers.into(), needs_quotes: None }
    }

    /// Adds a cell to the row, with `'` before a formula.
    #[inline]
    pub fn push(&mut self, cell: &[u8]) {
        if self.guard == Guard::On && has_formula_after_semicolon(cell) {
            self.needs_quotes.get_or_insert(self.row.len());
        }
        match self.guard == Guard::On && is_formula(cell) {
            true => self.row.push_field(&[b"'", cell].concat()),
            false => self.row.push_field(cell),
        }
    }

    /// Writes the row, and keeps its first `shared` cells for the next.
    pub fn end_row(&mut self, shared: usize) -> Result<()> {
        let writer = &mut self.writers[usize::from(self.needs_quotes.is_some())];
        let written = writer.write_byte_record(&self.row).map_err(|err| match err.into_kind() {
            csv::ErrorKind::Io(err) => err,
            other => std::io::Error::other(format!("{other:?}")),
        });
        self.row.truncate(shared);
        self.needs_quotes.take_if(|place| *place >= shared);
        written.and_then(|()| writer.flush()).map_err(Error::writing)
    }
}

/// A negative number, or a minus sign alone, is no formula.
#[inline]
fn is_formula(cell: &[u8]) -> bool {
    match cell.trim_ascii_start() {
        _ if matches!(cell.first(), Some(b'\t' | b'\r')) => true,
        b"-" | b"-inf" => false,
        [b'-', b'0'..=b'9', ..] => !cell.to_str().is_ok_and(|text| text.parse::<f64>().is_ok()),
        [b'=' | b'+' | b'-' | b'@', ..] => true,
        _ => false,
    }
}

#[inline]
fn has_formula_after_semicolon(cell: &[u8]) -> bool {
    // Stacks have many semicolons and hardly any formulas, so one scan without branches goes first.
    let may_start = |byte: u8| (byte <= b'-') | (byte == b'=') | (byte == b'@');
    let pairs = cell.iter().zip(cell.get(1..).unwrap_or_default());
    pairs.fold(false, |found, (&byte, &next)| found | (byte == b';') & may_start(next))
        && cell.split_str(";").skip(1).any(is_formula)
}
