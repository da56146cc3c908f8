//! The two outputs of perfprofd's perf_proto_stack.py: its listing and its JSON file.
//!
//! ```text
//!  com.example.app (200) - RenderThread (201):
//!    com.example.Main.draw +0 (/data/app/example/base.odex)
//!
//! {"samples": [[200, 201, [["com.example.Main.draw", 0, "/data/app/..."]]]], "names": {...}}
//! ```
//!
//! Neither has a place for a weight or an event. Memory follows the number of threads.

use std::collections::BTreeMap;

use super::json::{push_number, push_text};
use super::{Exporter, hex};
use crate::io::{Diagnostics, Output, Result, printable};
use crate::record::{Frame, Record, Text, TextBuf, UNKNOWN, number, plain_len};

/// The file of a kernel frame that lies in no map.
const KERNEL: Text<'static> = Text::from_encoded(b"[kernel]");

/// A frame as both outputs show it.
struct ShownFrame<'a> {
    name: Name<'a>,
    offset: u64,
    dso: Text<'a>,
}

enum Name<'a> {
    Text(Text<'a>),
    Unmapped(u64),
}

impl<'a> ShownFrame<'a> {
    /// A function with the offset into it, or else a file with the offset into that.
    fn new(frame: Frame<'a>) -> Result<ShownFrame<'a>> {
        let dso = if frame.dso == UNKNOWN { Text::default() } else { frame.dso };
        let (name, offset) = match frame.symbol {
            symbol if symbol != UNKNOWN => (Name::Text(symbol), hex(frame.offset)?),
            _ if dso == KERNEL => (Name::Text(KERNEL), 0),
            _ if !dso.is_empty() => (Name::Text(dso), hex(frame.address)?),
            _ if frame.address.is_empty() => (Name::Text(UNKNOWN), 0),
            _ => (Name::Unmapped(hex(frame.address)?), 0),
        };
        Ok(ShownFrame { name, offset, dso })
    }

    /// Leaf first. Scripts take the first entry without looking, so there always is one.
    fn all(record: &Record<'a>) -> Result<Vec<ShownFrame<'a>>> {
        let mut entries = record.frames()?.map(ShownFrame::new).collect::<Result<Vec<_>>>()?;
        if entries.is_empty() {
            entries.push(ShownFrame { name: Name::Text(UNKNOWN), offset: 0, dso: Text::default() });
        }
        entries.reverse();
        Ok(entries)
    }
}

fn push_unmapped(address: u64, out: &mut Vec<u8>) {
    number::push(out, address);
    out.extend_from_slice(b" (no mapped segment)");
}

/// What both outputs keep from record to record.
struct Threads {
    /// The latest name of each id. A process has the name of its main thread.
    names: BTreeMap<i64, TextBuf>,
    /// Taken by the warning about merged records.
    diagnostics: Option<Diagnostics>,
}

impl Threads {
    fn new(diagnostics: &Diagnostics) -> Threads {
        Threads { names: BTreeMap::new(), diagnostics: Some(diagnostics.clone()) }
    }

    /// Notes the names in `record`, and returns its pid and tid. Each stands in for the other.
    fn note(&mut self, record: &Record<'_>) -> [i64; 2] {
        if let Some(diagnostics) = self.diagnostics.take_if(|_| record.count() != Some(1)) {
            let message = "this format has no weights, so a merged record counts as one sample; \
                use --format csv or jsonl";
            diagnostics.warn("merged records", message);
        }
        let tid = record.tid().or(record.pid()).unwrap_or(-1);
        let pid = record.pid().unwrap_or(tid);
        for (id, name) in [(pid, record.tag("process").unwrap_or_default()), (tid, record.comm())] {
            if !name.is_empty() {
                self.names.entry(id).or_default().copy_from(name);
            }
        }
        [pid, tid]
    }

    fn name(&self, id: i64) -> Text<'_> {
        let otherwise = Text::from_encoded(if id == 0 { b"kernel" } else { b"unknown" });
        self.names.get(&id).map_or(otherwise, TextBuf::as_text)
    }
}

pub struct Listing {
    out: Output,
    threads: Threads,
}

impl Listing {
    pub fn new(out: &Output, diagnostics: &Diagnostics) -> Listing {
        Listing { out: out.clone(), threads: Threads::new(diagnostics) }
    }
}

impl Exporter for Listing {
    fn add(&mut self, record: &Record<'_>) -> Result<()> {
        let entries = ShownFrame::all(record)?;
        let [pid, tid] = self.threads.note(record);
        self.out.with(|out| {
            for (before, id, after) in [(" ", pid, ")"), (" - ", tid, "):\n")] {
                out.extend_from_slice(before.as_bytes());
                push_printable(self.threads.name(id), out);
                push_number(" (", Some(id), out);
                out.extend_from_slice(after.as_bytes());
            }
        })?;
        entries.into_iter().try_for_each(|ShownFrame { name, offset, dso }| {
            self.out.with(|out| {
                out.extend_from_slice(b"   ");
                match name {
                    Name::Text(name) => push_printable(name, out),
                    Name::Unmapped(address) => push_unmapped(address, out),
                }
                push_number(" +", Some(offset), out);
                out.extend_from_slice(b" (");
                push_printable(if dso.is_empty() { Text::from_encoded(b"None") } else { dso }, out);
                out.extend_from_slice(b")\n");
            })
        })
    }
}

fn push_printable(text: Text<'_>, out: &mut Vec<u8>) {
    match text.as_encoded() {
        plain if plain_len(plain) == plain.len() => out.extend_from_slice(plain),
        _ => out.extend_from_slice(printable(&text.decode()).as_bytes()),
    }
}

pub struct Tuples {
    out: Output,
    threads: Threads,
    has_samples: bool,
}

impl Tuples {
    pub fn new(out: &Output, diagnostics: &Diagnostics) -> Result<Tuples> {
        out.write(b"{\"samples\": [")?;
        Ok(Tuples { out: out.clone(), threads: Threads::new(diagnostics), has_samples: false })
    }
}

impl Exporter for Tuples {
    fn add(&mut self, record: &Record<'_>) -> Result<()> {
        let entries = ShownFrame::all(record)?;
        let [pid, tid] = self.threads.note(record);
        let start = if std::mem::replace(&mut self.has_samples, true) { ",\n[" } else { "\n[" };
        write!(self.out, "{start}{pid}, {tid}, [")?;
        for (index, ShownFrame { name, offset, dso }) in entries.into_iter().enumerate() {
            self.out.with(|out| {
                out.extend_from_slice(if index > 0 { b", [" } else { b"[" });
                match name {
                    Name::Text(name) => push_text("", name, out),
                    Name::Unmapped(address) => {
                        out.push(b'"');
                        push_unmapped(address, out);
                        out.push(b'"');
                    }
                }
                push_number(", ", Some(offset), out);
                push_text(", ", dso, out);
                out.push(b']');
            })?;
        }
        self.out.write(b"]]")
    }

    fn finish(self: Box<Self>) -> Result<()> {
        self.out.write(b"\n], \"names\": {")?;
        for (index, (id, name)) in self.threads.names.iter().enumerate() {
            self.out.with(|out| {
                push_number(if index > 0 { ", \"" } else { "\"" }, Some(*id), out);
                push_text("\": ", name.as_text(), out);
            })?;
        }
        self.out.write(b"}}\n")
    }
}
