//! Steps through the top-level fields of a record without holding more than one.

use crate::io::{Error, LIMIT, Result, Window};

/// In the nested layout, the field that holds quipper's message.
const PERF_DATA: u64 = 2;

pub enum Value<'a> {
    Number(u64),
    Bytes(&'a [u8]),
}

/// Calls `visit` with the number, value and offset of each field of a file of `len` bytes. The
/// fields of the nested layout get the numbers that they have in the flat one.
pub fn walk(
    window: &mut Window,
    len: u64,
    visit: &mut dyn FnMut(u64, Value<'_>, u64) -> Result<()>,
) -> Result<()> {
    window.seek(0)?;
    let is_nested = window.peek(1)? == [0x08];
    // Where quipper's message ends, while inside it.
    let mut inner_end = None;
    while window.offset() < len {
        let at = window.offset();
        inner_end = inner_end.filter(|end| at < *end);
        let key = varint(window)?;
        let is_outer = is_nested && inner_end.is_none();
        let number = match (key >> 3, is_outer) {
            (0, _) => return Err(Error::damaged(at, "a field has the number 0")),
            (1, true) => 32,
            (3, true) => 33,
            (number @ 5..=10, true) => number + 29,
            (_, true) => 0,
            (number, false) => number,
        };
        let is_container = is_outer && key >> 3 == PERF_DATA;
        let size = match key & 7 {
            0 if is_container => {
                let message =
                    "this is perfprofd's format from before March 2018, which is not read";
                return Err(Error::unreadable(message));
            }
            0 => {
                visit(number, Value::Number(varint(window)?), at)?;
                continue;
            }
            1 => 8,
            2 => varint(window)?,
            5 => 4,
            _ => return Err(Error::damaged(at, "a field has no valid type")),
        };
        let end = window.offset().saturating_add(size);
        if is_container {
            inner_end = Some(end);
        } else if end > inner_end.unwrap_or(len).min(len) {
            return Err(Error::damaged(
                at,
                format_args!("a field of {size} bytes runs past the end"),
            ));
        } else if size > LIMIT as u64 {
            return Err(Error::damaged(at, "a field is over the limit of 16 MiB"));
        } else if let (bytes, 2) = (window.take(size as usize)?, key & 7) {
            visit(number, Value::Bytes(bytes), at)?;
        }
    }
    match inner_end {
        Some(end) if end > len => Err(Error::damaged(len, "the record stops short of its length")),
        _ => Ok(()),
    }
}

fn varint(window: &mut Window) -> Result<u64> {
    let (at, bytes) = (window.offset(), window.peek(10)?);
    let last = bytes.iter().position(|byte| byte & 0x80 == 0);
    let len = last.ok_or_else(|| Error::damaged(at, "a number has no end"))? + 1;
    Ok(window.take(len)?.iter().rev().fold(0, |sum, byte| sum << 7 | u64::from(byte & 0x7f)))
}
