//! Records that went through awk, Miller, pandas or a spreadsheet.
//!
//! These print `1.5015e+06` for a value and `1.0` for a CPU, and put quotes around a cell that
//! holds a semicolon. Such a line is spelled anew as it is read, so no tool meets another spelling.

use bstr::ByteSlice;

use super::{Column, Decimal, Time, number};
use crate::io::{Error, Result, quote};

/// Replaces `out` with `line` as the tools would have written it.
pub(super) fn respell(line: &[u8], out: &mut Vec<u8>) -> Result<()> {
    out.clear();
    for (cell, name) in line.split_str("\t").zip(Column::NAMES) {
        let text = unquoted(cell);
        let digits = text.unwrap_or(cell).trim_ascii();
        match name {
            "time" => push_time(digits, out)?,
            "cpu" | "pid" | "tid" | "value" | "count" => push_integer(digits, name, out)?,
            _ => match text {
                Some(text) => out.extend(text.replace("\"\"", "%22")),
                None => out.extend_from_slice(cell),
            },
        }
        out.push(b'\t');
    }
    out.pop();
    Ok(())
}

/// What is inside a cell that a spreadsheet quoted. Quotes within it are still doubled.
pub fn unquoted(cell: &[u8]) -> Option<&[u8]> {
    let text = cell.strip_prefix(b"\"")?.strip_suffix(b"\"")?;
    text.split_str("\"\"").all(|part| !part.contains(&b'"')).then_some(text)
}

/// Whether `line` is the row of names, or of numbers, that pandas and Miller put first.
pub(super) fn is_header(line: &[u8]) -> bool {
    let cells = || line.split_str("\t").map(|cell| unquoted(cell).unwrap_or(cell));
    let is_numbered_from = |first: usize| {
        cells().map(number::parse::<usize>).eq((first..first + Column::NAMES.len()).map(Some))
    };
    cells().eq(Column::NAMES.map(str::as_bytes)) || is_numbered_from(0) || is_numbered_from(1)
}

fn push_time(text: &[u8], out: &mut Vec<u8>) -> Result<()> {
    let seconds = Decimal::parse(text).filter(|_| Time::parse(text).is_none());
    let Some(seconds) = seconds else {
        out.extend_from_slice(text);
        return Ok(());
    };
    let nanos = seconds.times(Decimal::power_of_ten(9)).round().map(|nanos| nanos.whole);
    if nanos.is_some_and(i128::is_negative) {
        let remedy = "subtract no more than the earliest time, or use psfilter --relative";
        return Err(Error::invalid(format!("time is negative: {}; {remedy}", quote(text))));
    }
    let nanos = nanos.and_then(|nanos| u64::try_from(nanos).ok());
    let nanos = nanos.ok_or_else(|| out_of_range("time", text))?;
    let decimals = (0..9).find(|&decimals| Time::new(nanos, decimals).nanos() == nanos);
    Time::new(nanos, decimals.unwrap_or(9)).write(out);
    Ok(())
}

/// What is no number at all is copied, for the parser to complain of.
fn push_integer(text: &[u8], name: &str, out: &mut Vec<u8>) -> Result<()> {
    let Some(number) = Decimal::parse(text) else {
        out.extend_from_slice(text);
        return Ok(());
    };
    let rounded = number.round().ok_or_else(|| out_of_range(name, text))?;
    if !rounded.was_whole() {
        return Err(Error::invalid(format!(
            "{name} has a fraction: {}; round it, as with awk's int(x + 0.5), or use a smaller unit",
            quote(text)
        )));
    }
    number::push(out, rounded.whole);
    Ok(())
}

fn out_of_range(name: &str, text: &[u8]) -> Error {
    Error::invalid(format!("{name} is out of range: {}", quote(text)))
}
