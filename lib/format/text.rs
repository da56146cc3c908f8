//! Tells the formats that are lines of text.

use std::cell::LazyCell;

use bstr::ByteSlice;

use super::head::{Fit, Head};
use super::json;
use crate::record::{Column, Decimal, number};

/// The best that any line makes of `fit`. A record may hold anything, so none is asked.
fn best_line(head: &Head<'_>, fit: impl Fn(&[u8]) -> Fit) -> Fit {
    let mut best = Fit::No;
    for line in head.lines().filter(|line| !has_columns(line)) {
        best = best.max(fit(line));
        if best == Fit::Sure {
            break;
        }
    }
    best
}

fn words(line: &[u8]) -> impl DoubleEndedIterator<Item = &[u8]> {
    line.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty())
}

fn tabs(line: &[u8]) -> usize {
    memchr::memchr_iter(b'\t', line).count()
}

fn is_record(line: &[u8]) -> bool {
    tabs(line) + 1 == Column::NAMES.len()
}

/// Whether this is a record, or what can be seen of a long one.
fn has_columns(line: &[u8]) -> bool {
    tabs(line) > 4
}

pub(super) fn records(head: &Head<'_>) -> Fit {
    match head.lines().next() {
        Some(line) if is_record(line) => Fit::Sure,
        // One that has lost a column, or its tabs.
        Some(line) => Fit::likely_if(has_columns(line) || words(line).nth(15) == Some(b"-")),
        None => Fit::No,
    }
}

/// `5021.000417:`
fn is_perf_time(word: &[u8]) -> bool {
    let parts = word.strip_suffix(b":").and_then(|time| time.split_once_str("."));
    parts.is_some_and(|(seconds, fraction)| {
        number::is_decimal(seconds) && number::is_decimal(fraction) && fraction.len() >= 6
    })
}

pub(super) fn perf_script(head: &Head<'_>) -> Fit {
    // `ustack(perf)` prints its frames as perf does.
    let is_bpftrace = LazyCell::new(|| bpftrace(head) == Fit::Sure);
    best_line(head, |line| {
        let has_address = words(line).next().is_some_and(number::is_hex);
        let has_file = line.contains_str(" (/") || line.contains_str(" ([");
        let is_frame = line.starts_with(b"\t") && has_address && has_file && !*is_bpftrace;
        let names_event = line.trim_ascii().ends_with(b":") && words(line).any(number::is_decimal);
        let has_time = words(line).any(is_perf_time);
        Fit::sure_if(has_time || is_frame).max(Fit::likely_if(names_event))
    })
}

pub(super) fn folded(head: &Head<'_>) -> Fit {
    if json::is_json(head) {
        return Fit::No;
    }
    best_line(head, |line| {
        // The weight of a very deep stack is out of sight.
        if line.len() == head.text.len() && line.len() > 32 << 10 {
            return Fit::likely_if(line.contains(&b';'));
        }
        let Some(space) = line.trim_ascii_end().rfind_byteset(" \t") else { return Fit::No };
        let (stack, weight) = line.trim_ascii_end().split_at(space + 1);
        if Decimal::parse(weight).is_none() || words(stack).any(is_perf_time) {
            return Fit::No;
        }
        // perf script pads its columns, and folded stacks have none.
        let is_padded = line.starts_with(b" ") || stack.ends_with(b"  ") || line.ends_with(b" ");
        if stack.contains(&b';') && !is_padded { Fit::Sure } else { Fit::Likely }
    })
}

pub(super) fn allocations(head: &Head<'_>) -> Fit {
    best_line(head, |line| {
        let line = line.trim_ascii();
        let is_quantities = line.starts_with(b"count ") && line.contains_str(" actual ");
        let index = words(line).next().and_then(|word| word.strip_suffix(b"#"));
        let is_frame = index.is_some_and(number::is_decimal);
        Fit::sure_if(line.starts_with(b"%MSG") || is_quantities || is_frame)
    })
}

/// `@[`, `@name[` or `@name[comm, `, with the key's stack on the lines below or after it.
pub(super) fn bpftrace(head: &Head<'_>) -> Fit {
    best_line(head, |line| {
        let map = line.strip_prefix(b"@").and_then(|rest| rest.split_once_str("["));
        let is_name = |name: &[u8]| name.iter().all(|&it| it.is_ascii_alphanumeric() || it == b'_');
        Fit::sure_if(map.is_some_and(|(name, _)| is_name(name)))
    })
}

/// bcc ends each stack with its thread: `    -                nginx (812)`.
pub(super) fn bcc(head: &Head<'_>) -> Fit {
    best_line(head, |line| {
        let id = words(line).next_back().and_then(|it| it.strip_prefix(b"(")?.strip_suffix(b")"));
        Fit::sure_if(line.starts_with(b"    -   ") && id.is_some_and(number::is_decimal))
    })
}

/// DTrace indents each frame, and puts a backquote after its module.
pub(super) fn dtrace(head: &Head<'_>) -> Fit {
    best_line(head, |line| {
        let has_module = words(line).next().is_some_and(|word| word.contains(&b'`'));
        Fit::sure_if(line.first().is_some_and(u8::is_ascii_whitespace) && has_module)
    })
}

pub(super) fn callgrind(head: &Head<'_>) -> Fit {
    let has_costs = head.has_line_starting("events: ") && head.has_line_starting("fn=");
    Fit::sure_if(head.text.starts_with(b"# callgrind format") || has_costs)
}

pub(super) fn massif(head: &Head<'_>) -> Fit {
    Fit::sure_if(head.text.starts_with(b"desc: ") && head.has_line_starting("time_unit: "))
}

/// Its first line is `v` and two versions.
pub(super) fn heaptrack(head: &Head<'_>) -> Fit {
    let versions = head.lines().next().and_then(|line| line.strip_prefix(b"v "));
    let versions = versions.and_then(|versions| versions.split_once_str(" "));
    Fit::sure_if(versions.is_some_and(|(own, file)| own.len() == 5 && number::is_hex(file)))
}
