//! JSON Lines: one object for each record, with every key always there.
//!
//! ```text
//! {"time":1.5,"cpu":3,...,"frames":[{"symbol":"main",...}],"tags":{"host":"web1"}}
//! ```

use std::collections::HashSet;

use super::{Exporter, unicode};
use crate::io::{Output, Result};
use crate::record::{Frame, Record, Text, number, plain_len};

pub struct Objects {
    out: Output,
}

impl Objects {
    pub fn new(out: &Output) -> Objects {
        Objects { out: out.clone() }
    }
}

impl Exporter for Objects {
    fn add(&mut self, record: &Record<'_>) -> Result<()> {
        let frames = record.frames()?;
        let (symbol, dso) = (record.leaf_symbol(), record.leaf_dso()?);
        self.out.with(|out| {
            out.extend_from_slice(b"{\"time\":");
            match record.time() {
                Some(time) => out.extend_from_slice(time.to_string().as_bytes()),
                None => out.extend_from_slice(b"null"),
            }
            push_number(",\"cpu\":", record.cpu(), out);
            push_number(",\"pid\":", record.pid(), out);
            push_number(",\"tid\":", record.tid(), out);
            push_number(",\"value\":", Some(record.value()), out);
            push_number(",\"count\":", record.count(), out);
            push_text(",\"event\":", record.event(), out);
            push_text(",\"comm\":", record.comm(), out);
            push_text(",\"category\":", record.category(), out);
            push_text(",\"symbol\":", symbol, out);
            push_text(",\"dso\":", dso, out);
            out.extend_from_slice(b",\"frames\":[");
        })?;
        // The object of a deep stack is many times its record, so it is not held whole.
        for (index, frame) in frames.enumerate() {
            self.out.with(|out| push_frame(index, &frame, out))?;
        }
        self.out.with(|out| {
            out.extend_from_slice(b"],\"tags\":{");
            let mut keys = HashSet::new();
            for (index, (key, value)) in record.tags().filter(|tag| keys.insert(tag.0)).enumerate()
            {
                out.extend_from_slice(if index > 0 { b"," } else { b"" });
                push_string(key, out);
                out.push(b':');
                push_string(value, out);
            }
            out.extend_from_slice(b"}}\n");
        })
    }
}

#[inline]
fn push_frame(index: usize, frame: &Frame<'_>, out: &mut Vec<u8>) {
    push_text(if index > 0 { ",{\"symbol\":" } else { "{\"symbol\":" }, frame.symbol, out);
    push_text(",\"dso\":", frame.dso, out);
    push_text(",\"address\":", frame.address, out);
    push_text(",\"offset\":", frame.offset, out);
    push_text(",\"source\":", frame.source, out);
    let end = if frame.inlined { ",\"inlined\":true}" } else { ",\"inlined\":false}" };
    out.extend_from_slice(end.as_bytes());
}

/// Appends `before`, then the number or `null`.
pub(super) fn push_number(before: &str, value: Option<impl itoa::Integer>, out: &mut Vec<u8>) {
    out.extend_from_slice(before.as_bytes());
    match value {
        Some(value) => number::push(out, value),
        None => out.extend_from_slice(b"null"),
    }
}

/// Appends `before`, then the string or `null`.
#[inline(always)]
pub(super) fn push_text(before: &str, text: Text<'_>, out: &mut Vec<u8>) {
    out.extend_from_slice(before.as_bytes());
    if text.is_empty() { out.extend_from_slice(b"null") } else { push_string(text, out) }
}

fn push_string(text: Text<'_>, out: &mut Vec<u8>) {
    let bytes = text.as_encoded();
    if plain_len(bytes) == bytes.len() && memchr::memchr(b'\\', bytes).is_none() {
        out.push(b'"');
        out.extend_from_slice(bytes);
        out.push(b'"');
    } else {
        // Neither a string nor a vector can make this fail.
        let _ = serde_json::to_writer(out, &unicode(text));
    }
}
