//! CSV: the record's own columns, and the three tables that the analyser PIPA makes.
//!
//! ```text
//! command,pid,cpu,time,value,event,calls
//! app,100,0,1.000000,1000,cycles,"['1000 work+0x1 (/bin/app)', '1010 main+0x20 (/bin/app)']"
//! ```

use bstr::ByteSlice;

use super::{Exporter, unicode};
use crate::io::{Output, Result};
use crate::record::{Column, Frame, Frames, Record, Text, UNKNOWN, plain_len};
use crate::table::csv::{CsvWriter, Guard};

/// The columns that PIPA's tables start with.
const SAMPLE: [&str; 6] = ["command", "pid", "cpu", "time", "value", "event"];

#[derive(Clone, Copy)]
pub enum Shape {
    Columns,
    /// A row for each sample, with its frames.
    Samples,
    /// A row for each frame.
    Frames,
    /// A row for each sample, with its leaf.
    Leaves,
}

pub struct Sheet {
    shape: Shape,
    csv: CsvWriter,
    has_header: bool,
    /// The cell being put together.
    cell: Vec<u8>,
}

impl Exporter for Sheet {
    fn add(&mut self, record: &Record<'_>) -> Result<()> {
        let frames = record.frames()?;
        self.write_header()?;
        match self.shape {
            Shape::Columns => self.write_columns(record, frames),
            Shape::Samples => self.write_sample(record, frames),
            Shape::Frames => self.write_frames(record, frames),
            Shape::Leaves => self.write_leaf(record, frames),
        }
    }

    fn finish(mut self: Box<Self>) -> Result<()> {
        self.write_header()
    }
}

impl Sheet {
    pub fn new(shape: Shape, guard: Guard, out: &Output) -> Sheet {
        Sheet { shape, csv: CsvWriter::new(guard, out), has_header: false, cell: Vec::new() }
    }

    fn write_header(&mut self) -> Result<()> {
        if std::mem::replace(&mut self.has_header, true) {
            return Ok(());
        }
        let (first, rest): (&[&str], &[&str]) = match self.shape {
            Shape::Columns => (&Column::NAMES, &[]),
            Shape::Samples | Shape::Frames => (&SAMPLE, &["calls"]),
            Shape::Leaves => (&SAMPLE, &["addr", "symbol", "offset"]),
        };
        first.iter().chain(rest).for_each(|name| self.csv.push(name.as_bytes()));
        self.csv.end_row(0)
    }

    fn write_columns(&mut self, record: &Record<'_>, frames: Frames<'_>) -> Result<()> {
        use Column::*;
        for column in [Time, Cpu, Pid, Tid, Value, Count, Event, Comm, Category] {
            self.push(record.text(column));
        }
        self.push(record.leaf_symbol());
        self.push(record.leaf_dso()?);
        self.push_list(record.text(Stack));
        if !record.text(Dsos).is_empty() {
            for frame in frames {
                push_entries(frame.dso.as_encoded(), &mut self.cell);
                self.cell.push(b';');
            }
            self.cell.pop();
        }
        self.end_cell();
        for column in [Addrs, Sources, Tags] {
            self.push_list(record.text(column));
        }
        self.csv.end_row(0)
    }

    fn write_sample(&mut self, record: &Record<'_>, frames: Frames<'_>) -> Result<()> {
        self.push_sample(record);
        let mut call = Vec::new();
        self.cell.push(b'[');
        for (index, frame) in leaf_first(frames).enumerate() {
            self.cell.extend_from_slice(if index > 0 { b", " } else { b"" });
            call.clear();
            push_call(&frame, &mut call);
            push_python_string(&call, &mut self.cell);
        }
        self.cell.push(b']');
        self.end_cell();
        self.csv.end_row(0)
    }

    fn write_frames(&mut self, record: &Record<'_>, frames: Frames<'_>) -> Result<()> {
        self.push_sample(record);
        if record.text(Column::Stack).is_empty() {
            self.end_cell();
            return self.csv.end_row(0);
        }
        let mut frames = leaf_first(frames).peekable();
        while let Some(frame) = frames.next() {
            push_call(&frame, &mut self.cell);
            self.end_cell();
            self.csv.end_row(if frames.peek().is_some() { SAMPLE.len() } else { 0 })?;
        }
        Ok(())
    }

    fn write_leaf(&mut self, record: &Record<'_>, mut frames: Frames<'_>) -> Result<()> {
        self.push_sample(record);
        let leaf = frames.nth(record.depth().saturating_sub(1)).unwrap_or_default();
        self.push(leaf.address);
        self.push(leaf.symbol);
        self.cell.extend_from_slice(if leaf.offset.is_empty() { b"" } else { b"0x" });
        self.push(leaf.offset);
        self.csv.end_row(0)
    }

    fn push_sample(&mut self, record: &Record<'_>) {
        use Column::*;
        let id = if record.pid().is_some() { Pid } else { Tid };
        for column in [Comm, id, Cpu, Time, Value, Event] {
            self.push(record.text(column));
        }
    }

    /// Ends the cell with `text`.
    fn push(&mut self, text: Text<'_>) {
        push_decoded(text, &mut self.cell);
        self.end_cell();
    }

    fn push_list(&mut self, list: Text<'_>) {
        push_entries(list.as_encoded(), &mut self.cell);
        self.end_cell();
    }

    fn end_cell(&mut self) {
        self.csv.push(&self.cell);
        self.cell.clear();
    }
}

fn leaf_first(frames: Frames<'_>) -> impl Iterator<Item = Frame<'_>> {
    frames.collect::<Vec<_>>().into_iter().rev()
}

#[inline]
fn push_decoded(text: Text<'_>, out: &mut Vec<u8>) {
    match text.as_encoded() {
        plain if is_plain(plain) => out.extend_from_slice(plain),
        _ => out.extend_from_slice(unicode(text).as_bytes()),
    }
}

/// Whether decoding would change nothing.
#[inline]
fn is_plain(encoded: &[u8]) -> bool {
    encoded.iter().fold(true, |plain, &byte| plain & byte.is_ascii() & (byte != b'%'))
}

/// Decodes a list, leaving absent entries empty. A `;` inside an entry stays `%3B`, so that the
/// list can still be split.
fn push_entries(list: &[u8], out: &mut Vec<u8>) {
    if is_plain(list) && memchr::memchr(b'-', list).is_none() {
        return out.extend_from_slice(list);
    }
    for entry in list.split_str(";") {
        match Text::from_encoded(entry).as_encoded() {
            plain if is_plain(plain) => out.extend_from_slice(plain),
            _ => out.extend(unicode(Text::from_encoded(entry)).replace(';', "%3B").bytes()),
        }
        out.push(b';');
    }
    out.pop();
}

/// A frame as `perf script` prints it. Notebooks take it apart again, so it always has all of
/// `ADDRESS SYMBOL (FILE)`.
fn push_call(frame: &Frame<'_>, out: &mut Vec<u8>) {
    let address = if frame.address.is_empty() { b"0" } else { frame.address.as_encoded() };
    let plus: &[u8] = if frame.offset.is_empty() { b"" } else { b"+0x" };
    let file = match frame.dso {
        _ if frame.inlined => b"inlined",
        dso => if dso.is_empty() { UNKNOWN } else { dso }.as_encoded(),
    };
    let (symbol, offset) = (frame.symbol.as_encoded(), frame.offset.as_encoded());
    let start = out.len();
    for part in [address, b" ", symbol, plus, offset, b" (", file, b")"] {
        out.extend_from_slice(part);
    }
    if !is_plain(&out[start..]) {
        let encoded = out.split_off(start);
        push_decoded(Text::from_encoded(&encoded), out);
    }
}

/// Appends `text` as a string literal, with the quotes that Python's `repr` would choose.
fn push_python_string(text: &[u8], out: &mut Vec<u8>) {
    let has = |byte| memchr::memchr(byte, text).is_some();
    let quote = if has(b'\'') && !has(b'"') { b'"' } else { b'\'' };
    out.push(quote);
    if plain_len(text) == text.len() && !has(b'\\') {
        out.extend_from_slice(text);
    } else {
        for &byte in text {
            if byte == quote || byte == b'\\' || byte.is_ascii_control() {
                out.extend(byte.escape_ascii());
            } else {
                out.push(byte);
            }
        }
    }
    out.push(quote);
}
