//! The spans of a trace, as the time that each spends outside those nested in it.
//!
//! ```text
//! {"ph":"B","name":"load","ts":10.5,".file":"src/db.rs",".line":8}  {"ph":"E","ts":12}
//! {"ph":"X","name":"fib (/srv/app.py:8)","cat":"fee","ts":10.5,"dur":1.5}
//! {"ph":"X","name":"ParseClass","ts":10,"dur":2,"args":{"detail":"std::vector"}}
//! ```
//!
//! Asynchronous spans (`b` and `e`), such as clang's `Source`, overlap the others freely, and are
//! passed over. Their time stays with the spans that ran meanwhile.

use bstr::ByteSlice;

use super::event::TraceEvent;
use crate::format::Sink;
use crate::io::{Error, Input, Result, plural};
use crate::read::json::{
    FirstDamage, Mismatch, NEVER, Span, Spans, StackCursor, StackId, StackTree, StrayClosing,
    Stretch, dotnet, frame_at, time_stamp,
};
use crate::read::room::Room;
use crate::read::v8::cpu::nanos;
use crate::read::v8::threads::Threads;
use crate::record::marker::TRUNCATED;
use crate::record::{FrameBuf, Sample, TextBuf, number};
use crate::tally::KeyTable;

pub(super) struct TracedSpans {
    spans: Spans,
    frames: Vec<FrameBuf>,
    /// Numbers the frames, by their lines, files and names.
    frame_keys: KeyTable<()>,
    key: Vec<u8>,
    /// What clang's spans work on: a file, a class or a function.
    details: KeyTable<()>,
    room: Room,
}

impl TracedSpans {
    pub fn new(room: &Room) -> TracedSpans {
        let (frames, frame_keys, key, details) = Default::default();
        TracedSpans {
            spans: Spans::new(room),
            frames,
            frame_keys,
            key,
            details,
            room: room.clone(),
        }
    }

    pub fn add(&mut self, event: &TraceEvent, thread: u32) -> Result<()> {
        // clang ends with the sum for each name, as a span on a thread of its own.
        let is_sum = event.name.starts_with(b"Total ") && event.time == Some(0) && event.has_count;
        let Some(start) = event.time.filter(|_| !is_sum) else { return Ok(()) };
        let (name, file, line) = located(event);
        let (frame, detail) = (self.frame(name, file, line)?, self.detail(&event.detail)?);
        // A span that had not ended when the trace did has no duration, or -1.
        let end = event.duration.filter(|it| *it >= 0).map_or(NEVER, |it| start + it);
        let span = Span { track: thread, start, end, frame, detail, offset: event.offset };
        match &event.phase[..] {
            b"B" => self.spans.open(span),
            b"E" => self.spans.close(span),
            _ => self.spans.add(span),
        }
    }

    fn frame(&mut self, name: &[u8], file: &[u8], line: i64) -> Result<u32> {
        self.key.clear();
        for part in [&line.to_le_bytes()[..], &file.len().to_le_bytes(), file, name] {
            self.key.extend_from_slice(part);
        }
        let id = self.frame_keys.intern(&self.key, || ());
        if id as usize == self.frames.len() {
            self.room.add::<[usize; 2]>(self.key.len())?;
            self.frames.push(frame_at(name, file, line, &self.room)?);
        }
        Ok(id)
    }

    fn detail(&mut self, text: &[u8]) -> Result<u32> {
        if let Some(known) = self.details.find(text) {
            return Ok(known);
        }
        self.room.add::<[usize; 2]>(text.len())?;
        Ok(self.details.intern(text, || ()))
    }

    /// Returns the number of records.
    pub fn write(
        mut self,
        threads: &Threads,
        input: &Input,
        damage: &mut FirstDamage,
        sink: Sink<'_>,
    ) -> Result<u64> {
        let (mut unopened, mut unclosed) = (0, 0);
        damage.note(self.spans.pair(StrayClosing::ClosesInnermost, |mismatch, _| {
            unopened += u64::from(mismatch == Mismatch::NotOpen);
            unclosed += u64::from(mismatch == Mismatch::NeverClosed);
        }))?;
        // What is lost of the file may hold the callers of any span, and the end of any.
        let (mut tree, mut root) = (StackTree::new(&self.room), StackId::EMPTY);
        if damage.is_found() && self.spans.has_callers_last() {
            root = tree.call(root, self.frame(TRUNCATED.as_encoded(), b"", 0)?, 0)?;
        }
        let end = self.spans.latest().filter(|_| !damage.is_found());

        let TracedSpans { spans, frames, details, .. } = self;
        let mut sample = Sample { event: TextBuf::new("time"), count: None, ..Sample::default() };
        let (mut cursor, mut described, mut records) = (StackCursor::new(&frames), None, 0);
        let played = spans.play(&mut tree, root, end, |tree, Stretch { span, stack }| {
            // Rounding both ends, rather than what is between them, lets no error add up.
            let times = nanos(span.start).zip(nanos(span.end));
            let Some((start, Some(value))) =
                times.map(|(start, end)| (start, end.checked_sub(start)))
            else {
                return Err(Error::damaged(span.offset, "a span's time is out of range"));
            };
            if value == 0 {
                return Ok(());
            }
            let (stack, state) = dotnet::split_state(tree, &frames, stack);
            if described.replace((span.track, span.detail, state))
                != Some((span.track, span.detail, state))
            {
                threads.describe(span.track, &mut sample);
                if !details.key(span.detail).is_empty() {
                    sample.tags.push("detail", details.key(span.detail));
                }
                if let Some(state) = state {
                    sample.tags.push(dotnet::STATE_TAG, state);
                }
            }
            (sample.time, sample.value) = (time_stamp(start), value);
            cursor.move_to(tree, stack, &mut sample.stack)?;
            records += 1;
            sink(&sample)
        });
        let mut crossings = 0;
        damage.note(played.map(|count| crossings = count))?;
        for (count, what) in [
            (unopened, "began before the trace, and got no frame"),
            (unclosed, "had not ended, and got the time up to the end of the trace"),
            (
                crossings,
                "overlapped an earlier one without nesting, and counted as its callee meanwhile",
            ),
        ] {
            if count > 0 && !damage.is_found() {
                input.warn("spans", format_args!("{} {what}", plural(count, "span")));
            }
        }
        Ok(records)
    }
}

/// The name, file and line of a span's frame.
fn located(event: &TraceEvent) -> (&[u8], &[u8], i64) {
    let in_name = || {
        let (name, place) = event.name.strip_suffix(b")")?.split_once_str(" (")?;
        let (file, line) = place.rsplit_once_str(":")?;
        Some((name, file, number::parse(line)?))
    };
    // That is viztracer's category for functions.
    let of_viztracer = event.category.eq_ignore_ascii_case(b"fee").then(in_name).flatten();
    let in_fields = number::parse(&event.line).map(|line| (&event.name[..], &event.file[..], line));
    of_viztracer.or(in_fields.filter(|_| !event.file.is_empty())).unwrap_or((&event.name, b"", 0))
}
