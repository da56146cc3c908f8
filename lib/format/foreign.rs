//! Tells the files of other profilers that are not read, so that they are not taken for any that are.

use bstr::ByteSlice;

use super::head::{Fit, Head};
use super::json;
use crate::record::number;

pub(super) fn callgrind(head: &Head<'_>) -> Fit {
    let has_costs = head.has_line_starting("events: ") && head.has_line_starting("fn=");
    Fit::named_if(head.text.starts_with(b"# callgrind format")).max(Fit::sure_if(has_costs))
}

pub(super) fn massif(head: &Head<'_>) -> Fit {
    Fit::named_if(head.text.starts_with(b"desc: ") && head.has_line_starting("time_unit: "))
}

/// It is usually in an LZ4 frame, whose first bytes are stored as they are.
pub(super) fn memray(head: &Head<'_>) -> Fit {
    let start = &head.bytes[..head.bytes.len().min(48)];
    let is_packed = start.starts_with(b"\x04\x22\x4d\x18") && start.contains_str("memray\0");
    Fit::named_if(is_packed || start.starts_with(b"memray\0"))
}

/// What Go writes with `debug=1` of all but its heap, and gperftools' contention profiles.
pub(super) fn pprof_text(head: &Head<'_>) -> Fit {
    let first = head.lines().next().unwrap_or_default();
    let counts = first.split_once_str(" profile: total ");
    let is_count =
        counts.is_some_and(|(name, sum)| !name.contains(&b' ') && number::is_decimal(sum));
    let starts = ["--- contention:", "--- mutex:", "--- contentionz ", "--- threadz "];
    Fit::named_if(is_count || starts.iter().any(|start| first.starts_with(start.as_bytes())))
}

/// The first three words are 0, 3 and 0, in the size and byte order of the machine.
pub(super) fn gperftools(head: &Head<'_>) -> Fit {
    let starts_so = |size: usize| {
        let Some(start) = head.bytes.get(..3 * size) else { return false };
        let is_three_at =
            |at| start.iter().enumerate().all(|(i, byte)| *byte == if i == at { 3 } else { 0 });
        is_three_at(size) || is_three_at(2 * size - 1)
    };
    Fit::named_if(starts_so(8) || starts_so(4))
}

/// Ruby's stackprof, which like V8 has a number after the key `samples`.
pub(super) fn stackprof(head: &Head<'_>) -> Fit {
    let start = &head.text[..head.text.len().min(512)];
    let keys = [r#""mode""#, r#""interval""#, r#""missed_samples""#];
    Fit::named_if(json::is_json(head) && keys.iter().all(|key| start.contains_str(key)))
}
