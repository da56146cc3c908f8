//! CSV whose cells do not run as formulas in a spreadsheet.

use std::borrow::Cow;

use bstr::ByteSlice;
use csv::{QuoteStyle, WriterBuilder};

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
    /// Spreadsheets also split cells at semicolons outside quotes. So a row that has a formula
    /// after a semicolon goes to the second writer, which quotes all its text.
    writers: [csv::Writer<Box<dyn std::io::Write>>; 2],
}

impl CsvWriter {
    pub fn new(guard: Guard, out: &Output) -> CsvWriter {
        let writers = [QuoteStyle::Necessary, QuoteStyle::NonNumeric].map(|style| {
            let writer: Box<dyn std::io::Write> = Box::new(out.writer());
            WriterBuilder::new().quote_style(style).from_writer(writer)
        });
        CsvWriter { guard, writers }
    }

    /// Writes a row, with `'` before each cell that is a formula.
    pub fn row<'a>(&mut self, cells: impl Iterator<Item = &'a [u8]> + Clone) -> Result<()> {
        let is_guarded = self.guard == Guard::On;
        let needs_quotes = is_guarded && cells.clone().any(has_formula_after_semicolon);
        let guarded = cells.map(|cell| match is_guarded && is_formula(cell) {
            true => Cow::Owned([b"'", cell].concat()),
            false => Cow::Borrowed(cell),
        });
        let writer = &mut self.writers[usize::from(needs_quotes)];
        let written = writer.write_record(guarded).map_err(|err| match err.into_kind() {
            csv::ErrorKind::Io(err) => err,
            other => std::io::Error::other(format!("{other:?}")),
        });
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
