//! Cells of CSV, kept from running as formulas in a spreadsheet.
//!
//! The `csv` crate cannot be told to quote one particular cell, which the guard needs.

use bstr::ByteSlice;

use crate::cli::{self, Flag};
use crate::io::Result;

/// Whether names are kept from running as formulas. `--no-formula-guard` turns that off.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Guard {
    #[default]
    On,
    Off,
}

impl Guard {
    /// The row for `--no-formula-guard` in a table of flags.
    pub const fn flag<O>(turn_off: fn(&mut O)) -> Flag<O> {
        Flag::switch("no-formula-guard", "in CSV, put no ' before a cell such as =A1", turn_off)
    }

    /// Refuses the flag where it would have no effect.
    pub fn check(self, is_csv: bool) -> Result<()> {
        cli::refuse([(self == Guard::Off && !is_csv, "--no-formula-guard is only for CSV")])
    }
}

/// Appends one cell, without a comma.
///
/// The guard puts `'` before a formula. Spreadsheets also split cells at semicolons outside
/// quotes, so it quotes a cell that has a formula after one.
#[inline]
pub fn push_cell(cell: &[u8], guard: Guard, out: &mut Vec<u8>) {
    let is_special = |byte: u8| matches!(byte, b',' | b'"' | b'\n' | b'\r');
    let is_quoted = cell.iter().fold(false, |found, &byte| found | is_special(byte))
        || guard == Guard::On && has_formula_after_semicolon(cell);
    if is_quoted {
        out.push(b'"');
    }
    if guard == Guard::On && is_formula(cell) {
        out.push(b'\'');
    }
    if !is_quoted {
        return out.extend_from_slice(cell);
    }
    let mut copied = 0;
    for quote in memchr::memchr_iter(b'"', cell) {
        out.extend_from_slice(&cell[copied..=quote]);
        // Starting the next piece at the quote doubles it.
        copied = quote;
    }
    out.extend_from_slice(&cell[copied..]);
    out.push(b'"');
}

/// A negative number, or a minus sign alone, is no formula.
#[inline]
fn is_formula(cell: &[u8]) -> bool {
    match cell.trim_ascii_start() {
        _ if matches!(cell.first(), Some(b'\t' | b'\r')) => true,
        [b'-', rest @ ..] => !rest.iter().all(|byte| byte.is_ascii_digit() || *byte == b'.'),
        [b'=' | b'+' | b'@', ..] => true,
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
