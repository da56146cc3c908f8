//! Where a duration began, and the record that it becomes.

use std::ops::Range;

use bstr::ByteSlice;

use super::Elapsed;
use crate::io::{Error, Output, Result};
use crate::record::{Column, Record, Tags, Text, TextBuf, Time, Unit, number};

/// The columns from `symbol` to `sources` of a record without frames.
const NO_FRAMES: &[u8] = b"-\t-\t-\t-\t-\t-";

pub const OPEN_TAG: &str = "open";

/// What a duration's record takes from the record that began it.
#[derive(Default)]
pub struct Start {
    pub cpu: Option<u32>,
    pub pid: Option<i64>,
    pub tid: Option<i64>,
    pub comm: TextBuf,
    /// The columns from `symbol` to `sources` as they stood, or nothing without frames.
    frames: Vec<u8>,
    tags: Tags,
}

/// What was measured.
pub struct Span<'a> {
    pub event: &'static str,
    pub time: Time,
    pub nanos: u64,
    /// Empty for none.
    pub category: &'static str,
    /// These go after the tags of the start.
    pub tags: &'a Tags,
}

impl Start {
    /// A copy of `record`, without the tags in `dropped`. Its unit is always dropped.
    pub fn of(record: &Record<'_>, dropped: &[&str]) -> Start {
        let mut start = Start::default();
        start.set(record, dropped);
        start
    }

    /// [`Start::of`], in the memory that this has.
    #[inline]
    pub fn set(&mut self, record: &Record<'_>, dropped: &[&str]) {
        (self.cpu, self.pid, self.tid) = (record.cpu(), record.pid(), record.tid());
        self.comm.copy_from(record.comm());
        self.frames.clear();
        if !record.text(Column::Stack).is_empty() {
            self.frames.extend_from_slice(record.columns(Column::Symbol, Column::Sources));
        }
        self.tags.clear();
        for (key, value) in record.tags() {
            if !dropped.iter().chain([&Unit::TAG]).any(|name| name.as_bytes() == key.as_encoded()) {
                self.tags.push_encoded(key, value);
            }
        }
    }

    pub fn push_tag(&mut self, key: &str, value: &str) {
        push_plain(&mut self.tags, key, value);
    }

    pub fn has_frames(&self) -> bool {
        !self.frames.is_empty()
    }

    /// Makes this a copy of `other`, but for its stack.
    pub fn set_without_frames(&mut self, other: &Start) {
        (self.cpu, self.pid, self.tid) = (other.cpu, other.pid, other.tid);
        self.comm.copy_from(other.comm.as_text());
        self.frames.clear();
        self.tags.clear();
        self.tags.append(&other.tags);
    }

    /// Appends the record for `span`. The frames are copied as they are, which is several times
    /// as fast as going through a [`Sample`](crate::Sample).
    #[inline]
    pub fn write_to(&self, span: &Span<'_>, out: &mut Vec<u8>) -> Result<()> {
        let Ok(value) = i64::try_from(span.nanos) else {
            return Err(Error::invalid("a duration does not fit in 64 bits; check the times"));
        };
        let start = out.len();
        span.time.write(out);
        for number in [self.cpu.map(i64::from), self.pid, self.tid, Some(value), Some(1)] {
            out.push(b'\t');
            match number {
                Some(number) => number::push(out, number),
                None => out.push(b'-'),
            }
        }
        let category = if span.category.is_empty() { "-" } else { span.category };
        let frames = if self.has_frames() { &self.frames } else { NO_FRAMES };
        for text in
            [span.event.as_bytes(), self.comm.as_text().or_dash(), category.as_bytes(), frames]
        {
            out.push(b'\t');
            out.extend_from_slice(text);
        }
        out.push(b'\t');
        self.tags.end_record(span.tags, start, out)
    }
}

/// The output, and how many durations have gone to it.
pub struct WaitWriter {
    out: Output,
    /// Takes the place of the output, if elapsed time is wanted.
    pub(super) elapsed: Option<Elapsed>,
    line: Vec<u8>,
    durations: u64,
}

impl WaitWriter {
    pub(super) fn new(out: &Output) -> WaitWriter {
        WaitWriter { out: out.clone(), elapsed: None, line: Vec::new(), durations: 0 }
    }

    #[inline]
    pub(super) fn write(&mut self, start: &Start, span: &Span<'_>) -> Result<()> {
        self.durations += 1;
        self.write_uncounted(start, span)
    }

    /// For a record that no pair of events went into.
    #[inline]
    pub(super) fn write_uncounted(&mut self, start: &Start, span: &Span<'_>) -> Result<()> {
        let Some(elapsed) = &mut self.elapsed else {
            return self.out.with(|out| start.write_to(span, out))?;
        };
        self.line.clear();
        start.write_to(span, &mut self.line)?;
        elapsed.add(&Record::parse(self.line.trim_ascii_end())?)
    }

    /// Writes the records that [`Start::write_to`] made earlier.
    pub(super) fn write_lines(&mut self, lines: &[u8]) -> Result<()> {
        self.durations += memchr::memchr_iter(b'\n', lines).count() as u64;
        match &mut self.elapsed {
            Some(elapsed) => lines.lines().try_for_each(|line| elapsed.add(&Record::parse(line)?)),
            None => self.out.write(lines),
        }
    }

    /// Notes that a thread was on a CPU, whatever records are written for that.
    #[inline]
    pub(super) fn note_run(&mut self, tid: Option<i64>, times: Range<u64>) -> Result<()> {
        self.elapsed.as_mut().zip(tid).map_or(Ok(()), |(elapsed, tid)| elapsed.add_run(tid, times))
    }

    pub(super) fn output(&self) -> &Output {
        &self.out
    }

    pub(super) fn durations(&self) -> u64 {
        self.durations
    }
}

/// Adds the tag of a duration that had not ended when the recording did.
pub fn push_open(tags: &mut Tags) {
    push_plain(tags, OPEN_TAG, "1");
}

/// Adds a tag in which nothing needs encoding, such as a number or a word of our own.
#[inline]
pub fn push_plain(tags: &mut Tags, key: &str, value: impl AsRef<[u8]>) {
    tags.push_encoded(Text::from_encoded(key.as_bytes()), Text::from_encoded(value.as_ref()));
}
