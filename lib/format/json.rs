//! Tells the formats that are JSON, by the keys near their start.

use bstr::ByteSlice;

use super::head::{Fit, Head};

/// The text from its first bracket on, if it starts like an object or an array of them.
fn document<'a>(head: &'a Head<'_>) -> Option<&'a [u8]> {
    let mut text = head.text.trim_ascii_start();
    while text.starts_with(b"#") {
        text = text[text.find_byteset("\n\r")?..].trim_ascii_start();
    }
    let object = text.trim_start_with(|c| c == '[' || c.is_ascii_whitespace());
    object.strip_prefix(b"{")?.trim_ascii_start().starts_with(b"\"").then_some(text)
}

pub(super) fn is_json(head: &Head<'_>) -> bool {
    document(head).is_some()
}

/// The keys that can be seen, each with the number of brackets that are open around it.
fn keys(mut text: &[u8]) -> impl Iterator<Item = (isize, &[u8])> {
    let mut depth = 0;
    std::iter::from_fn(move || {
        loop {
            let at = text.find_byteset("\"{}[]")?;
            let byte = text[at];
            text = &text[at + 1..];
            if byte != b'"' {
                depth += if matches!(byte, b'{' | b'[') { 1 } else { -1 };
                continue;
            }
            let mut end = text.find_byteset("\"\\")?;
            while text[end] == b'\\' {
                end += 2 + text.get(end + 2..)?.find_byteset("\"\\")?;
            }
            let string = &text[..end];
            text = &text[end + 1..];
            if text.trim_ascii_start().starts_with(b":") {
                return Some((depth, string));
            }
        }
    })
}

/// Whether one of `names` is a key at a depth that `is_level` accepts, in a document that starts
/// with `bracket`.
fn has_key(head: &Head<'_>, bracket: u8, is_level: fn(isize) -> bool, names: &[&str]) -> bool {
    let text = document(head).filter(|text| text[0] == bracket).unwrap_or_default();
    keys(text).any(|(depth, key)| is_level(depth) && names.iter().any(|it| it.as_bytes() == key))
}

/// Whether this is an object with one of `names` among its own keys.
fn object_has(head: &Head<'_>, names: &[&str]) -> bool {
    has_key(head, b'{', |depth| depth == 1, names)
}

/// Whether this is an object with one of `names` anywhere inside it.
fn object_holds(head: &Head<'_>, names: &[&str]) -> bool {
    has_key(head, b'{', |_| true, names)
}

/// Whether this is an array of objects, with one of `names` among their own keys.
fn items_have(head: &Head<'_>, names: &[&str]) -> bool {
    has_key(head, b'[', |depth| depth == 2, names)
}

pub(super) fn timers(head: &Head<'_>) -> Fit {
    Fit::sure_if(items_have(head, &["Id", "Key", "hTime"]))
}

pub(super) fn cpuprofile(head: &Head<'_>) -> Fit {
    let has_tree = object_has(head, &["nodes", "head"]);
    let has_calls = object_holds(head, &["functionName"]);
    let is_of_time = object_holds(head, &["hitCount"]) || object_has(head, &["nodes"]);
    // The samples may come first, and be longer than what can be seen from here.
    let samples =
        head.text.split_once_str("\"samples\"").filter(|_| object_has(head, &["samples"]));
    let first = samples.and_then(|(_, rest)| rest.iter().find(|it| !b" \t\r\n:[".contains(it)));
    let starts_with_ids = first.is_some_and(u8::is_ascii_digit) && !object_has(head, &["profiles"]);
    let has_times = object_has(head, &["timeDeltas", "timestamps"]);
    Fit::sure_if(has_tree && has_calls && is_of_time || has_times || starts_with_ids)
}

pub(super) fn heapprofile(head: &Head<'_>) -> Fit {
    let has_tree = object_has(head, &["head"]) && object_holds(head, &["selfSize"]);
    Fit::sure_if(has_tree || object_has(head, &["samples"]) && object_holds(head, &["ordinal"]))
}

pub(super) fn chrome_trace(head: &Head<'_>) -> Fit {
    // DevTools may put megabytes of source maps before the events.
    let is_from_devtools = object_has(head, &["metadata"]) && object_holds(head, &["dataOrigin"]);
    let has_samples = object_has(head, &["samples"]) && object_holds(head, &["sf"]);
    let has_parts = object_has(head, &["traceEvents", "stackFrames"]) || has_samples;
    Fit::sure_if(has_parts || items_have(head, &["ph"]) || is_from_devtools)
}

pub(super) fn speedscope(head: &Head<'_>) -> Fit {
    let has_parts = object_has(head, &["profiles", "shared"]) && !object_has(head, &["meta"]);
    let names_schema = object_has(head, &["$schema"]) && head.text.contains_str("speedscope");
    Fit::sure_if(has_parts || names_schema)
}

pub(super) fn dhat(head: &Head<'_>) -> Fit {
    // A program that sorts the keys puts the version before the long lists too.
    Fit::sure_if(object_has(head, &["dhatFileVersion"]))
}

/// Both the format that Firefox records and the one that its profiler and samply save.
pub(super) fn firefox(head: &Head<'_>) -> Fit {
    Fit::sure_if(
        object_has(head, &["meta", "libs"]) && object_holds(head, &["interval", "debugName"]),
    )
}

pub(super) fn other(head: &Head<'_>) -> Fit {
    Fit::sure_if(is_json(head))
}
