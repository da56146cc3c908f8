//! bpftrace's maps. This is `@reads[kstack, ustack, comm] = count()`, twice; the second time the
//! kernel's stack is empty, which before 0.25 was printed without its newline:
//!
//! ```text
//! @reads[
//!     ksys_read+11
//!     entry_SYSCALL_64_after_hwframe+118
//! ,
//!     read+16
//!     main+40
//! , cat]: 12
//! @reads[
//! ,
//!     main+52
//! , cat]: 30
//! ```

use bstr::ByteSlice;

use super::entry::{MapEntry, SAMPLES, Side};
use super::frame::Printed;
use super::{Dialect, Outlet, bpftrace_json, is_greeting, is_integer, map_name, too_large};
use crate::io::{Result, quote};
use crate::record::{TextBuf, number};

/// How many bytes of entries may wait to learn which of their stacks is the kernel's.
const MOST_HELD: usize = 2 << 20;

/// No more stacks of a key than this are looked at.
const SLOTS: usize = 4;

#[derive(Default)]
pub struct Maps {
    entry: MapEntry,
    /// Whether a key has been opened and not yet closed.
    is_in_key: bool,
    /// Whether a stack has been opened and has had no frame yet.
    is_stack_empty: bool,
    /// Whether the lines that follow are the rows of a histogram.
    is_in_histogram: bool,
    /// Whether the user has been told that the current map is skipped.
    is_reported: bool,
    /// What is known of each stack in the current map's keys. A stack that was cut off at some
    /// depth says nothing, but another in the same place may.
    sides: [Option<Side>; SLOTS],
    held: Vec<MapEntry>,
    held_size: usize,
}

impl Dialect for Maps {
    const ADVICE: &str = "a map of stacks is made like `@[kstack, ustack] = count()`";

    fn line(&mut self, line: &[u8], out: &mut Outlet<'_, '_>) -> Result<()> {
        let line = line.strip_prefix(b"^C").unwrap_or(line);
        if bpftrace_json::is_message(line) {
            return bpftrace_json::read(line, self, out);
        }
        self.text_line(line, out)
    }

    fn finish(&mut self, out: &mut Outlet<'_, '_>) -> Result<()> {
        if self.is_in_key {
            self.entry.push_empty_stack();
        }
        self.release(out)
    }

    fn entry(&self) -> &MapEntry {
        &self.entry
    }
}

/// What comes before a line's part of the key.
#[derive(PartialEq, Eq)]
enum Before {
    Bracket,
    Stack,
}

impl Maps {
    pub fn text_line(&mut self, line: &[u8], out: &mut Outlet<'_, '_>) -> Result<()> {
        let text = line.trim_ascii_end();
        if let Some((name, rest)) = map_name(text) {
            return self.start(name, rest, out);
        }
        match text {
            [] if self.is_in_key => self.entry.end_stack(),
            [] => {
                self.is_in_histogram = false;
                self.release(out)?;
            }
            [b',' | b']' | b')' | b'}', ..] | [b' ', b'}', ..] if self.is_in_key => {
                if self.is_stack_empty {
                    self.entry.push_empty_stack();
                }
                self.key_line(text, Before::Stack, out)?;
            }
            _ if self.is_in_key => {
                self.is_stack_empty = false;
                self.entry.push_frame(&Printed::of_bpf(text));
            }
            _ if self.is_in_histogram || is_greeting(text) => {}
            _ => out.skip_line(),
        }
        Ok(())
    }

    /// `rest` is what follows the name of the map.
    fn start(&mut self, name: &[u8], rest: &[u8], out: &mut Outlet<'_, '_>) -> Result<()> {
        if self.is_in_key {
            out.skip("skipping an entry without a value, which comes before");
        }
        self.entry.clear();
        let event = TextBuf::new(if name.is_empty() { SAMPLES } else { name });
        if event != self.entry.event {
            self.release(out)?;
            (self.entry.event, self.sides, self.is_reported) = (event, [None; SLOTS], false);
        }
        self.is_in_key = rest.starts_with(b"[");
        if self.is_in_key {
            return self.key_line(&rest[1..], Before::Bracket, out);
        }
        self.is_in_histogram = rest == b":";
        self.skip_map("has no stack in its key", out);
        Ok(())
    }

    /// Reads the parts of a key that are on one line, and the value if that follows.
    fn key_line(&mut self, text: &[u8], before: Before, out: &mut Outlet<'_, '_>) -> Result<()> {
        let (parts, value) = match text.rsplit_once_str("]:") {
            Some((parts, value)) => (parts, Some(value.trim_ascii())),
            None => (text, None),
        };
        // A stack that is next to this line stands where its first or last part would.
        let mut parts = split_key(parts).skip(usize::from(before == Before::Stack)).peekable();
        self.entry.end_stack();
        self.is_stack_empty = value.is_none();
        while let Some(part) = parts.next() {
            match without_brackets(part) {
                [] if value.is_none() && parts.peek().is_none() => {}
                [] => self.entry.push_empty_stack(),
                part => self.entry.push_other(part),
            }
        }
        let Some(value) = value else { return Ok(()) };
        self.is_in_key = false;
        let result = self.end(value, out);
        self.entry.clear();
        result
    }

    fn end(&mut self, value: &[u8], out: &mut Outlet<'_, '_>) -> Result<()> {
        self.is_in_histogram = value.is_empty();
        let (count, total) = stats(value).map_or((None, value), |(n, total)| (Some(n), total));
        if !self.entry.has_stack() {
            self.skip_map("has no stack in its key", out);
        } else if is_integer(total) {
            self.entry.weigh(number::parse(total).ok_or_else(too_large)?);
            self.entry.count = count.or(self.entry.count);
            self.write(out)?;
        } else if out.lines.is_terminated() {
            self.skip_map("has values that cannot be added up", out);
        } else {
            // The file was cut after the colon.
            out.skip("skipping the last entry, which is cut short");
        }
        Ok(())
    }

    fn write(&mut self, out: &mut Outlet<'_, '_>) -> Result<()> {
        let known = self.sides;
        for stack in &self.entry.stacks {
            if let Some(side) = self.sides.get_mut(stack.slot) {
                *side = stack.side.or(*side);
            }
        }
        if self.entry.stacks.iter().any(|it| self.sides.get(it.slot) == Some(&None)) {
            self.held_size += self.entry.size() + size_of::<MapEntry>();
            self.held.push(self.entry.clone());
            return if self.held_size > MOST_HELD { self.release(out) } else { Ok(()) };
        }
        if self.sides != known {
            self.release(out)?;
        }
        write_with_sides(&mut self.entry, &self.sides, out)
    }

    fn release(&mut self, out: &mut Outlet<'_, '_>) -> Result<()> {
        self.held_size = 0;
        self.held.drain(..).try_for_each(|mut entry| write_with_sides(&mut entry, &self.sides, out))
    }

    fn skip_map(&mut self, why: &str, out: &mut Outlet<'_, '_>) {
        if !std::mem::replace(&mut self.is_reported, true) {
            let name = self.entry.event.as_text().as_encoded();
            let name = quote([&b"@"[..], if name == SAMPLES { b"" } else { name }].concat());
            out.skip(&format!("skipping the map {name}, which {why}"));
        }
    }
}

fn write_with_sides(
    entry: &mut MapEntry,
    sides: &[Option<Side>],
    out: &mut Outlet<'_, '_>,
) -> Result<()> {
    for stack in &mut entry.stacks {
        stack.side = stack.side.or(sides.get(stack.slot).copied().flatten());
    }
    out.write(entry)
}

/// Where a space follows the commas between the parts, one without it is inside a name.
fn split_key(parts: &[u8]) -> impl Iterator<Item = &[u8]> {
    let separator = if parts.contains_str(", ") { ", " } else { "," };
    // A line that ends in a separator has lost its space.
    let (parts, last) = parts.strip_suffix(b",").map_or((parts, None), |it| (it, Some(&b""[..])));
    parts.split_str(separator).chain(last)
}

/// A part of a key without the punctuation of the tuple `(a, b)` or the record `{ .x = a }` that it
/// is in. A thread may be called `(sd-pam)`.
fn without_brackets(part: &[u8]) -> &[u8] {
    let field = part.trim_start_with(|c| matches!(c, '{' | '(' | ' ')).strip_prefix(b".");
    let part = match field.and_then(|field| field.split_once_str("=")) {
        Some((_, value)) => value.trim_start_with(|c| c == ' ').trim_end_with(|c| "} ".contains(c)),
        None => part,
    };
    match (part.contains(&b'('), part.contains(&b')')) {
        (true, false) => part.trim_start_with(|c| c == '('),
        (false, true) => part.trim_end_with(|c| c == ')'),
        _ => part,
    }
}

/// The count and the total in `{ .count = 4, .average = 2, .total = 9 }`, which before 0.24 was
/// `count 4, average 2, total 9`.
fn stats(value: &[u8]) -> Option<(u64, &[u8])> {
    let after = |name: &[u8]| {
        let words = value.split(|byte| b" ,.={}".contains(byte)).filter(|word| !word.is_empty());
        words.skip_while(|word| *word != name).nth(1)
    };
    Some((number::parse(after(b"count")?)?, after(b"total")?))
}
