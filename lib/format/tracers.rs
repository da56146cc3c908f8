//! Tells the maps of stacks that bpftrace, the bcc tools and DTrace print.

use bstr::ByteSlice;

use super::head::{Fit, Head};
use super::text::words;
use crate::record::number;

/// Whether `line` is what a tool says as it starts, or the echo of the key that stopped it.
pub(crate) fn is_greeting(line: &[u8]) -> bool {
    const STARTS: [&str; 5] = ["Attaching ", "Attached ", "Sampling ", "Tracing ", "^C"];
    STARTS.iter().any(|start| line.starts_with(start.as_bytes()))
}

/// Whether `line` is something that a tracer says beside its stacks.
pub(super) fn is_remark(line: &[u8]) -> bool {
    (is_greeting(line) || line.starts_with(b"WARNING: ")) && !line.contains(&b';')
}

/// Whether `word` is an integer, of whatever size.
pub(crate) fn is_integer(word: &[u8]) -> bool {
    number::is_decimal(word.strip_prefix(b"-").unwrap_or(word))
}

/// Splits `@name[...` or `@name: ...` after the name.
pub(crate) fn map_name(line: &[u8]) -> Option<(&[u8], &[u8])> {
    let line = line.strip_prefix(b"@")?;
    let len = line.iter().position(|&byte| !byte.is_ascii_alphanumeric() && byte != b'_')?;
    matches!(line[len], b'[' | b':').then(|| line.split_at(len))
}

/// Whether `line` is `@[` or `@name[comm, `, with the rest of the key after it or below.
pub(super) fn opens_key(line: &[u8]) -> bool {
    let line = line.strip_prefix(b"^C").unwrap_or(line);
    map_name(line).is_some_and(|(_, rest)| rest.starts_with(b"["))
}

pub(super) fn bpftrace(head: &Head<'_>) -> Fit {
    let closes_key = |line: &[u8]| {
        let value = line.rsplit_once_str("]:").map(|(_, value)| value.trim_ascii());
        value.is_some_and(|value| {
            value.is_empty()
                || is_integer(value)
                || value.starts_with(b"count ")
                || value.starts_with(b"{ .")
        })
    };
    let has_entry = head.lines().skip_while(|line| !opens_key(line)).any(closes_key);
    // A script that caught nothing prints only this.
    let says_probes = |line: &[u8]| is_greeting(line) && line.contains_str(" probe");
    let is_empty = head.is_complete && head.lines().any(says_probes) && head.lines().all(is_remark);
    Fit::sure_if(has_entry).max(Fit::likely_if(is_empty)).max(bpftrace_json(head))
}

/// With `-f json` each line is a message. A map's may be longer than what can be seen from here.
fn bpftrace_json(head: &Head<'_>) -> Fit {
    let is_message = |line: &[u8]| {
        let rest = line.strip_prefix(br#"{"type":"#).unwrap_or_default().trim_ascii_start();
        rest.starts_with(br#""attached_probes""#)
            || rest.split_once_str(",").is_some_and(|(_, it)| it.starts_with(br#" "data": {"@"#))
    };
    Fit::named_if(head.text.lines().any(is_message))
}

pub(super) fn bcc(head: &Head<'_>) -> Fit {
    // `    -                nginx (812)`
    let is_thread = |line: &[u8]| {
        let id = words(line).next_back().and_then(|it| it.strip_prefix(b"(")?.strip_suffix(b")"));
        words(line).next() == Some(b"-") && line.contains_str("-  ") && id.is_some_and(is_integer)
    };
    let is_of_waker = |line: &[u8]| matches!(words(line).next(), Some(b"waker:" | b"target:"));
    let is_heading = |line: &[u8]| {
        let marks = [" Hertz of ", " events of ", " time (us) ", " functions for \""];
        is_greeting(line) && marks.iter().any(|mark| line.contains_str(mark))
    };
    let is_value = |line: &[u8]| line[0].is_ascii_whitespace() && is_integer(line.trim_ascii());
    let mut pairs = head.lines().zip(head.lines().skip(1));
    let has_entry =
        pairs.any(|(line, next)| is_value(next) && (is_thread(line) || is_of_waker(line)));
    let has_heading = head.lines().any(is_heading);
    let is_empty = has_heading && head.is_complete && head.lines().all(is_remark);
    Fit::sure_if(has_entry || has_heading && head.lines().any(is_value))
        .max(Fit::likely_if(is_empty))
}

pub(super) fn memleak(head: &Head<'_>) -> Fit {
    Fit::sure_if(head.lines().any(|line| line.ends_with(b" stacks with outstanding allocations:")))
}

/// DTrace indents each frame and puts a backquote after its module, or else prints a bare address.
/// The value follows, with more padding.
pub(super) fn dtrace(head: &Head<'_>) -> Fit {
    let is_frame = |line: &[u8]| {
        let text = line.trim_ascii();
        let is_module = |name: &[u8]| {
            !name.is_empty()
                && name.iter().all(|it| it.is_ascii_alphanumeric() || b"._-+".contains(it))
        };
        let is_address = text.strip_prefix(b"0x").is_some_and(number::is_hex);
        let is_deep = line.starts_with(b"\t") || line.starts_with(b"        ");
        text.split_once_str("`")
            .is_some_and(|(module, name)| is_module(module) && !name.contains(&b'`'))
            || is_address && is_deep
    };
    let is_value = |line: &[u8]| {
        let padded = line.trim_ascii_end().trim_end_with(|c| c.is_ascii_digit() || c == '-');
        let is_padded =
            padded.ends_with(b"  ") || padded.ends_with(b"\t") || padded.ends_with(b"\t ");
        is_padded && words(line).next_back().is_some_and(is_integer)
            || line.contains_str("- Distribution -")
    };
    let mut has_frame = false;
    Fit::sure_if(head.lines().any(|line| {
        has_frame = line[0].is_ascii_whitespace() && (has_frame || is_frame(line));
        has_frame && is_value(line)
    }))
}
