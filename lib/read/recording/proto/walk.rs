//! Steps through the top-level fields of a record without holding more than one.

use crate::io::protobuf::{FieldStart, FieldValue, WireValue};
use crate::io::{Error, Result, Window};

/// In the nested layout, the field that holds quipper's message.
const PERF_DATA: u64 = 2;

/// Calls `visit` with the number, value and offset of each field of a file of `len` bytes. The
/// fields of the nested layout get the numbers that they have in the flat one.
pub fn walk(
    window: &mut Window,
    len: u64,
    visit: &mut dyn FnMut(u64, FieldValue<'_>, u64) -> Result<()>,
) -> Result<()> {
    window.seek(0)?;
    let is_nested = window.peek(1)? == [0x08];
    // Where quipper's message ends, while inside it.
    let mut inner_end = None;
    while window.offset() < len {
        let at = window.offset();
        inner_end = inner_end.filter(|end| at < *end);
        let start = FieldStart::read(window)?;
        let is_outer = is_nested && inner_end.is_none();
        let number = match (start.number, is_outer) {
            (PERF_DATA, true) if matches!(start.shape, WireValue::Number(_)) => {
                let message =
                    "this is perfprofd's format from before March 2018, which is not read";
                return Err(Error::unreadable(message));
            }
            (PERF_DATA, true) => {
                inner_end = Some(window.offset().saturating_add(start.shape.remaining()));
                continue;
            }
            (1, true) => 32,
            (3, true) => 33,
            (number @ 5..=10, true) => number + 29,
            (_, true) => 0,
            (number, false) => number,
        };
        visit(number, start.read_value(window, at, inner_end.unwrap_or(len).min(len))?, at)?;
    }
    match inner_end {
        Some(end) if end > len => Err(Error::damaged(len, "the record stops short of its length")),
        _ => Ok(()),
    }
}
