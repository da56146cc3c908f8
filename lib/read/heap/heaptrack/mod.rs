//! Reads heaptrack's recordings, and what bytehound exports in their format.
//!
//! ```text
//! v 10400 3          the versions of heaptrack and of the format
//! s 4 main           a string
//! i 401136 1 2 3 b   an address: its module, then function, file and line for each frame
//! t 1 0              a trace: an address, and the trace that called it
//! a 40 1             a size and a trace
//! + 0                one allocation of those
//! c a                ten milliseconds have passed
//! - 0                one free
//! ```
//!
//! Numbers are hexadecimal. All is defined before it is used, so one pass does. Memory follows the
//! definitions, and not the allocations.

mod heap;
mod traces;

use bstr::ByteSlice;

use self::heap::Heap;
use self::traces::{TraceCursor, Traces};
use super::writer::{Selection, Writer};
use crate::format::{Format, Reader, Sink};
use crate::io::{Buffer, Error, ErrorKind, Input, Result, quote};
use crate::read::room::Room;
use crate::record::heap::Blocks;
use crate::record::{Time, number};

const NEWEST_FORMAT: u64 = 3;

pub struct Heaptrack(pub Selection);

impl Reader for Heaptrack {
    fn formats(&self) -> &[Format] {
        &[Format::HEAPTRACK]
    }

    fn read(&mut self, input: Input, sink: Sink<'_>) -> Result<()> {
        let place = input.place();
        let mut recording = Recording::new(self.0);
        let damage = match recording.read(&mut Buffer::new(input)?, sink) {
            Err(err) if err.kind() != ErrorKind::Unreadable || !recording.heap.has_sites() => {
                return Err(err.at(place));
            }
            read => read.err(),
        };
        recording.room.check().map_err(|err| err.at(place.clone()))?;
        recording.write(damage.is_none(), sink).map_err(|err| err.at(place.clone()))?;
        damage.map_or(Ok(()), |damage| {
            Err(damage.and("what was live at that point is not counted as leaked").at(place))
        })
    }
}

struct Recording {
    selection: Selection,
    room: Room,
    traces: Traces,
    heap: Heap,
    cursor: TraceCursor,
    growth: Writer,
    /// That of the format; 0 before the first line.
    version: u64,
    /// Of the last tick.
    millis: u64,
    has_command: bool,
    is_in_command: bool,
    describes_machine: bool,
    /// Whether the comment that ends a recording has come, and nothing after it.
    has_ended: bool,
}

impl Recording {
    fn new(selection: Selection) -> Recording {
        let (room, growth) = (Room::default(), Writer::new(&[Blocks::Growth], selection));
        Recording {
            selection,
            traces: Traces::new(&room),
            heap: Heap::new(growth.has_events(), &room),
            room,
            cursor: TraceCursor::default(),
            growth,
            version: 0,
            millis: 0,
            has_command: false,
            is_in_command: false,
            describes_machine: false,
            has_ended: false,
        }
    }

    /// Whether bytehound wrote this. It has no comment at its end, no limit on the depth of a
    /// stack, and each tick before the allocations of that time.
    fn is_export(&self) -> bool {
        self.version == 2 && !self.describes_machine
    }

    fn read(&mut self, buffer: &mut Buffer, sink: Sink<'_>) -> Result<()> {
        let mut number = 0;
        loop {
            let (len, lines) = self.read_plain_events(buffer.pending());
            buffer.consume(len);
            number += lines + 1;
            let end = buffer.line_end(0, number)?;
            let (line, rest) = buffer.pending().split_at(end);
            if rest.is_empty() {
                return self.end(line);
            }
            let line = line.strip_suffix(b"\r").unwrap_or(line);
            self.read_line(line, sink).map_err(|err| err.at(buffer.input().place_at(number)))?;
            buffer.consume(end + 1);
        }
    }

    /// Reads the allocations and frees that `text` starts with, which are nearly all of a file, and
    /// returns their bytes and lines. Anything doubtful is left for [`Recording::read_line`].
    fn read_plain_events(&mut self, text: &[u8]) -> (usize, u64) {
        let (mut rest, mut lines) = (text, 0);
        while let Some((sign, index, after)) = split_event(rest)
            && !self.has_ended
            && self.heap.apply(sign, index).is_ok()
        {
            (rest, lines) = (after, lines + 1);
        }
        (text.len() - rest.len(), lines)
    }

    fn read_line(&mut self, line: &[u8], sink: Sink<'_>) -> Result<()> {
        if self.is_in_command && !self.ends_command(line) {
            return Ok(());
        }
        self.is_in_command = line.starts_with(b"X ");
        let (kind, text) = match line {
            [] => return Ok(()),
            [b'#', ..] => {
                self.has_ended |= line.starts_with(b"# strings:");
                return Ok(());
            }
            [kind] => (*kind, &b""[..]),
            [kind, b' ', text @ ..] => (*kind, text),
            _ => return Err(self.damaged("this is no line of a recording", line)),
        };
        self.has_ended = false;
        let read = match kind {
            b'v' if self.version == 0 => return self.read_version(text),
            _ if self.version == 0 => Err("the versions are missing"),
            b'v' => Err("a second recording starts here"),
            b'x' | b'm' => {
                return Err(Error::unreadable(
                    "this is a raw heaptrack recording, which has no names yet; \
                    interpret it with `heaptrack -i FILE`",
                ));
            }
            b'X' if std::mem::replace(&mut self.has_command, true) => {
                Err("this is a second command line")
            }
            b'I' => {
                self.describes_machine = true;
                Ok(())
            }
            b'c' => match numbers(text) {
                Ok([millis]) => return self.tick(millis, sink),
                Err(fault) => Err(fault),
            },
            b'+' | b'-' => numbers(text).and_then(|[index]| self.heap.apply(kind, index)),
            b's' => self.string(text).map(|string| self.traces.add_string(string)),
            b'i' => self.traces.add_address(text.fields_with(|c| c == ' ').map(number::parse_hex)),
            b't' => numbers(text).and_then(|[address, caller]| self.traces.add(address, caller)),
            b'a' => numbers(text)
                .and_then(|[size, trace]| self.heap.define(size, self.traces.find(trace)?)),
            // The resident size, an attachment to a running process, and a leak suppression.
            b'X' | b'R' | b'A' | b'S' => Ok(()),
            _ => Err("this is no line of a recording"),
        };
        read.map_err(|fault| self.damaged(fault, line))?;
        self.room.check()
    }

    /// The command is written with any newlines in its arguments, as from `python3 -c`.
    fn ends_command(&self, line: &[u8]) -> bool {
        match line {
            [b'c', b' ', text @ ..] => numbers::<1>(text).is_ok(),
            [b'I' | b'a' | b't', b' ', text @ ..] => numbers::<2>(text).is_ok(),
            [b'i', b' ', text @ ..] => text.split_str(" ").all(number::is_hex),
            [b's', b' ', text @ ..] => self.string(text).is_ok(),
            [b'X', b' ', ..] => true,
            _ => line.starts_with(b"# strings:"),
        }
    }

    fn damaged(&self, fault: &str, line: &[u8]) -> Error {
        match self.version {
            0 => Error::unrecognised(format!("this is no heaptrack recording: {}", quote(line))),
            _ => Error::unreadable(format!("{fault}: {}; the file is damaged", quote(line))),
        }
    }

    fn read_version(&mut self, text: &[u8]) -> Result<()> {
        let [_, version] = numbers(text).unwrap_or_default();
        if !(1..=NEWEST_FORMAT).contains(&version) {
            return Err(Error::unreadable(format!(
                "this is version {version} of heaptrack's format, and only 1 to {NEWEST_FORMAT} are read"
            )));
        }
        self.version = version;
        Ok(())
    }

    fn string<'a>(&self, text: &'a [u8]) -> Result<&'a [u8], Fault> {
        if self.version < 3 {
            return Ok(text);
        }
        let (len, string) = text.split_once_str(" ").unwrap_or((text, b""));
        let is_whole = number::parse_hex(len) == Some(string.len() as u64);
        if is_whole { Ok(string) } else { Err("this string is not as long as it says") }
    }

    /// `last` is what follows the last newline.
    fn end(&self, last: &[u8]) -> Result<()> {
        let is_whole = match last {
            [] => self.has_ended || self.is_export() || self.version == 0,
            _ => self.has_ended && last.starts_with(b"#"),
        };
        if is_whole { Ok(()) } else { Err(Error::unreadable("the recording is cut short")) }
    }

    /// heaptrack's tick follows the allocations of its interval.
    fn tick(&mut self, millis: u64, sink: Sink<'_>) -> Result<()> {
        let earlier = std::mem::replace(&mut self.millis, millis);
        if self.is_export() && earlier == millis {
            return Ok(());
        }
        self.write_growth(if self.is_export() { earlier } else { millis }, sink)
    }

    fn write_growth(&mut self, millis: u64, sink: Sink<'_>) -> Result<()> {
        self.traces.has_limit = !self.is_export();
        for (trace, change) in self.heap.take_changes() {
            if self.growth.has_weight(&[change]) {
                let sample = self.cursor.move_to(&self.traces, trace)?;
                sample.time = Some(time_at(millis));
                self.growth.write(&[change], |_| None, sample, sink)?;
            }
        }
        Ok(())
    }

    fn write(mut self, is_whole: bool, sink: Sink<'_>) -> Result<()> {
        self.write_growth(self.millis.saturating_add(u64::from(!self.is_export())), sink)?;
        let Some((any_trace, _)) = self.heap.rows().next_back() else { return Ok(()) };
        let sample = self.cursor.move_to(&self.traces, any_trace)?;
        sample.time = Some(time_at(self.millis));
        self.growth.finish(sample, sink)?;
        sample.time = None;

        let columns = if is_whole { &Heap::COLUMNS } else { &Heap::COLUMNS[..Heap::IN_USE] };
        let mut writer = Writer::new(columns, self.selection);
        for (trace, row) in self.heap.rows() {
            if writer.has_weight(&row) {
                writer.write(&row, |_| None, self.cursor.move_to(&self.traces, trace)?, sink)?;
            }
        }
        writer.finish(self.cursor.move_to(&self.traces, any_trace)?, sink)
    }
}

fn time_at(millis: u64) -> Time {
    Time::new(millis.saturating_mul(1_000_000), 3)
}

/// What is wrong with a line.
type Fault = &'static str;

const NO_NUMBER: Fault = "a number is missing or malformed";

fn numbers<const N: usize>(text: &[u8]) -> Result<[u64; N], Fault> {
    let (mut words, mut numbers) = (text.trim_ascii_end().split(|&byte| byte == b' '), [0; N]);
    for number in &mut numbers {
        *number = words.next().and_then(number::parse_hex).ok_or(NO_NUMBER)?;
    }
    if words.next().is_none() { Ok(numbers) } else { Err(NO_NUMBER) }
}

/// The sign and the index of the line `+ 1a` or `- 1a` that `text` starts with, and what follows.
#[inline]
fn split_event(text: &[u8]) -> Option<(u8, u64, &[u8])> {
    const MOST_DIGITS: usize = 8;
    /// The value of each digit, and 16 for any other byte. Digits and letters come at random, so a
    /// comparison would be a mispredicted branch.
    const DIGITS: [u8; 256] = {
        let (mut digits, mut value) = ([16; 256], 0);
        while value < 16 {
            digits[b"0123456789abcdef"[value] as usize] = value as u8;
            value += 1;
        }
        digits
    };
    let [sign @ (b'+' | b'-'), b' ', rest @ ..] = text else { return None };
    let mut index = 0;
    for (at, &byte) in rest.first_chunk::<{ MOST_DIGITS + 1 }>()?.iter().enumerate() {
        match DIGITS[usize::from(byte)] {
            16 => return (byte == b'\n' && at > 0).then(|| (*sign, index, &rest[at + 1..])),
            digit => index = index << 4 | u64::from(digit),
        }
    }
    None
}
