//! Tells the formats that are lines of text.

use std::cell::LazyCell;

use bstr::ByteSlice;

use super::head::{Fit, Head};
use super::tracers;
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

pub(super) fn words(line: &[u8]) -> impl DoubleEndedIterator<Item = &[u8]> {
    line.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty())
}

fn tabs(line: &[u8]) -> usize {
    memchr::memchr_iter(b'\t', line).count()
}

fn is_record(line: &[u8]) -> bool {
    tabs(line) + 1 == Column::NAMES.len()
}

/// Whether this is a record, or what can be seen of a long one.
pub(super) fn has_columns(line: &[u8]) -> bool {
    tabs(line) > 4
}

pub(super) fn records(head: &Head<'_>) -> Fit {
    match head.lines().next() {
        Some(line) if is_record(line) => Fit::Sure,
        // One that has lost a column, or its tabs.
        Some(line) => {
            let is_number = |word: &[u8]| word == b"-" || Decimal::parse(word).is_some();
            let has_numbers = words(line).take(4).all(is_number);
            let has_all = has_columns(line) || words(line).nth(15) == Some(b"-");
            Fit::likely_if(has_numbers && has_all || tabs(line) + 2 >= Column::NAMES.len())
        }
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

/// `cycles:`, `cpu-clock:u:` or `sched:sched_switch:`, but not any word before a colon.
fn is_event(word: &[u8]) -> bool {
    const COMMON: [&str; 9] = [
        "cycles",
        "instructions",
        "branch",
        "cache",
        "clock",
        "faults",
        "switches",
        "sched:",
        "syscalls:",
    ];
    let is_plain =
        word.iter().all(|byte| byte.is_ascii_alphanumeric() || b"-_:/=,.".contains(byte));
    let is_qualified = |name: &[u8]| name[0].is_ascii_lowercase() && name.contains(&b':');
    let name = word.strip_suffix(b":").filter(|name| is_plain && !name.is_empty());
    name.is_some_and(|name| is_qualified(name) || COMMON.iter().any(|it| name.contains_str(it)))
}

pub(super) fn perf_script(head: &Head<'_>) -> Fit {
    // `ustack(perf)` prints its frames as perf does.
    let is_bpftrace = LazyCell::new(|| head.lines().any(tracers::opens_key));
    best_line(head, |line| {
        let has_address = words(line).next().is_some_and(number::is_hex);
        let has_file = line.contains_str(" (/") || line.contains_str(" ([");
        let is_frame = line.starts_with(b"\t") && has_address && has_file && !*is_bpftrace;
        let names_event =
            words(line).next_back().is_some_and(is_event) && words(line).any(number::is_decimal);
        let has_time = words(line).any(is_perf_time);
        Fit::sure_if(has_time || is_frame).max(Fit::likely_if(names_event))
    })
}

pub(super) fn allocations(head: &Head<'_>) -> Fit {
    // Boost prints any stack in this way, so it needs the quantities above it.
    let is_frame = |line: &[u8]| {
        let index = words(line).next().and_then(|word| word.strip_suffix(b"#"));
        index.is_some_and(number::is_decimal)
    };
    let has_quantity = |line: &[u8]| {
        let is_name = |word: &[u8]| word.iter().all(|it| it.is_ascii_alphabetic() || *it == b'_');
        let mut pairs = words(line).zip(words(line).skip(1));
        !is_frame(line) && pairs.any(|(name, word)| is_name(name) && tracers::is_integer(word))
    };
    let has_entry = head
        .lines()
        .zip(head.lines().skip(1))
        .any(|(line, next)| is_frame(next) && has_quantity(line));
    best_line(head, |line| {
        let line = line.trim_ascii();
        let is_quantities = line.starts_with(b"count ") && line.contains_str(" actual ");
        Fit::sure_if(line.starts_with(b"%MSG") || is_quantities || has_entry)
    })
}

/// Its first line is `v` and two versions.
pub(super) fn heaptrack(head: &Head<'_>) -> Fit {
    let versions = head.lines().next().and_then(|line| line.strip_prefix(b"v "));
    let versions = versions.and_then(|versions| versions.split_once_str(" "));
    let is_version = |own: &[u8]| own.len() == 5 && number::is_hex(own);
    Fit::named_if(versions.is_some_and(|(own, file)| is_version(own) && number::is_hex(file)))
}
