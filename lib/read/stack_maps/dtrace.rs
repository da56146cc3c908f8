//! DTrace's aggregations. This is `@[execname, stack(), ustack()] = count()`:
//!
//! ```text
//!   cat
//!               genunix`read+0x2a
//!               unix`sys_syscall+0x17d
//!
//!               libc.so.1`__read+0xa
//!               cat`main+0x91
//!                12
//! ```
//!
//! Each stack starts with a newline, and the other parts of the key and the value are only padded.
//! So a line that ends in a number ends the entry, unless a frame comes straight after it.

use std::borrow::Cow;

use bstr::ByteSlice;

use super::entry::{MapEntry, SAMPLES};
use super::frame::Printed;
use super::{Dialect, Outlet, is_greeting, is_integer, too_large};
use crate::io::Result;
use crate::record::number;

/// How far frames are indented, unless `stackindent` is set, and how far text in a key is.
const FRAME_INDENT: usize = 14;
const TEXT_INDENT: usize = 2;

/// The width of a 32-bit number in a key, such as `pid`. A value is wider.
const KEY_WIDTH: usize = 9;

#[derive(Default)]
pub struct Aggregations {
    entry: MapEntry,
    /// The line before this one, if it ended in a number, and which line it is.
    undecided: Vec<u8>,
    undecided_number: u64,
    /// Whether the last line was blank, and whether the one before `undecided` was.
    is_after_blank: bool,
    was_after_blank: bool,
    /// Whether the lines that follow are the rows of a histogram.
    is_in_histogram: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum DtraceLine {
    Blank,
    Frame,
    /// Parts of the key, or the value, or both.
    Parts,
    /// DTrace's own heading, or what a helper says about the frame above.
    Remark,
    HistogramHeading,
    Stray,
}

impl Dialect for Aggregations {
    const ADVICE: &str = "an aggregation of stacks is made like `@[ustack()] = count()`";

    fn line(&mut self, line: &[u8], out: &mut Outlet<'_, '_>) -> Result<()> {
        let is_tabbed = line.starts_with(b"\t");
        let line = &*without_tabs(line);
        let row = classify(line, is_tabbed);
        self.decide(row, out)?;
        match row {
            DtraceLine::Blank => {
                self.is_in_histogram = false;
                self.entry.end_stack();
            }
            _ if self.is_in_histogram => {}
            DtraceLine::Frame => self.entry.push_frame(&Printed::of_dtrace(line)),
            DtraceLine::Parts if line.len() != KEY_WIDTH && split_value(line).is_some() => {
                self.undecided.extend_from_slice(line);
                self.undecided_number = out.lines.number();
                self.was_after_blank = self.is_after_blank;
            }
            DtraceLine::Parts => push_parts(&mut self.entry, line),
            DtraceLine::Remark => {}
            DtraceLine::HistogramHeading => {
                self.is_in_histogram = true;
                self.entry.clear();
                out.skip("skipping a histogram, whose values cannot be added up");
            }
            DtraceLine::Stray => out.skip_line(),
        }
        self.is_after_blank = row == DtraceLine::Blank;
        Ok(())
    }

    fn finish(&mut self, out: &mut Outlet<'_, '_>) -> Result<()> {
        self.decide(DtraceLine::Blank, out)
    }

    fn entry(&self) -> &MapEntry {
        &self.entry
    }
}

impl Aggregations {
    /// Deals with the line that ended in a number, now that the `next` one is known.
    fn decide(&mut self, next: DtraceLine, out: &mut Outlet<'_, '_>) -> Result<()> {
        let mut result = Ok(());
        if next == DtraceLine::Frame && !self.undecided.is_empty() {
            push_parts(&mut self.entry, &self.undecided);
        } else if let Some((parts, value)) = split_value(&self.undecided) {
            // An empty stack leaves only its newline. Without even that, the key has no stack.
            let stands_alone = self.was_after_blank && next == DtraceLine::Blank;
            if self.entry.is_started() || stands_alone {
                push_parts(&mut self.entry, parts);
                self.entry.event.set(SAMPLES);
                result = number::parse(value).ok_or_else(too_large).and_then(|value| {
                    self.entry.weigh(value);
                    out.write(&self.entry)
                });
            } else {
                let what = "skipping an entry that has no stack in its key";
                out.complaints.add(out.lines.input(), self.undecided_number, what, &self.undecided);
            }
            self.entry.clear();
        }
        self.undecided.clear();
        result
    }
}

/// Puts back the spaces that an editor or a terminal made tabs of.
fn without_tabs(line: &[u8]) -> Cow<'_, [u8]> {
    if !line.contains(&b'\t') {
        return line.into();
    }
    let mut spaced = Vec::new();
    for &byte in line {
        match byte {
            b'\t' => spaced.resize((spaced.len() + 1).next_multiple_of(8), b' '),
            _ => spaced.push(byte),
        }
    }
    spaced.into()
}

fn classify(line: &[u8], is_tabbed: bool) -> DtraceLine {
    let text = line.trim_ascii();
    let indent = line.len() - line.trim_ascii_start().len();
    let first = text.split_str(" ").next().unwrap_or_default();
    let names_code = first.contains(&b'`') || first.starts_with(b"0x");
    if text.is_empty() {
        DtraceLine::Blank
    } else if names_code && indent > 0 && indent != TEXT_INDENT {
        DtraceLine::Frame
    } else if text.contains_str("- Distribution -") {
        DtraceLine::HistogramHeading
    } else if is_heading(line) || indent > FRAME_INDENT && text.starts_with(b"[ ") {
        DtraceLine::Remark
    } else if indent == 0 {
        DtraceLine::Stray
    } else if (indent >= FRAME_INDENT || is_tabbed) && !is_integer(first) {
        DtraceLine::Frame
    } else {
        DtraceLine::Parts
    }
}

/// What DTrace says as it starts, and `  6  29091    :tick-60s` when a probe fires.
fn is_heading(line: &[u8]) -> bool {
    let mut words = line.split_str(" ").filter(|word| !word.is_empty());
    match [words.next(), words.next(), words.next()] {
        [Some(b"CPU"), Some(b"ID"), _]
        | [Some(b"dtrace:"), Some(b"description" | b"script"), _] => true,
        [Some(cpu), Some(id), Some(probe)] if is_integer(cpu) && is_integer(id) => {
            // The numbers of a key are wider than that of the processor.
            probe.contains(&b':') && line.get(3) == Some(&b' ') && line[2].is_ascii_digit()
        }
        _ => is_greeting(line),
    }
}

/// Splits off the number that `line` ends in.
fn split_value(line: &[u8]) -> Option<(&[u8], &[u8])> {
    line.trim_ascii_end().rsplit_once_str(" ").filter(|(_, value)| is_integer(value))
}

/// The padding leaves at least two spaces between parts.
fn push_parts(entry: &mut MapEntry, line: &[u8]) {
    let parts = line.split_str("  ").map(<[u8]>::trim_ascii).filter(|part| !part.is_empty());
    parts.for_each(|part| entry.push_other(part));
}
