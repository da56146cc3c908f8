//! Writes the samples of CPU profiles, with the time in which a thread waits as an event of its own.

use crate::format::Sink;
use crate::io::Result;
use crate::read::json::{SORT_BUDGET, StackCursor, StackId, StackTree};
use crate::record::event::MAIN_TAG;
use crate::record::{FrameBuf, Record, Sample, TextBuf, Unit};
use crate::tally::Sorter;

const IDLE: &str = "idle";

/// What a sample is of.
#[derive(Clone, Copy)]
pub(super) struct Sampled {
    pub stack: StackId,
    /// The line that the leaf was at, or 0.
    pub line: u32,
    pub is_idle: bool,
}

pub(super) struct SampleWriter<'a> {
    /// The caller sets all but the event and the stack.
    pub sample: Sample,
    is_counting: bool,
    was_idle: bool,
    tree: &'a StackTree,
    cursor: StackCursor<'a>,
    /// The first record is of the main event, so idle ones wait here until that has come.
    held: Option<Sorter>,
    sink: Sink<'a>,
}

impl<'a> SampleWriter<'a> {
    /// A writer of the event `cpu`.
    pub fn new(tree: &'a StackTree, frames: &'a [FrameBuf], sink: Sink<'a>) -> SampleWriter<'a> {
        let (cursor, held) = (StackCursor::new(frames), Some(Sorter::new(SORT_BUDGET)));
        let mut sample = Sample { event: TextBuf::new("cpu"), ..Sample::default() };
        Unit::Nanoseconds.push_tag(&mut sample.tags);
        SampleWriter { sample, is_counting: false, was_idle: false, tree, cursor, held, sink }
    }

    /// Makes the main event `samples`, for a profile without times. Call it before the first.
    pub fn count_only(&mut self, has_idle: bool) {
        self.is_counting = true;
        self.sample.event.set("samples");
        self.sample.tags.clear();
        if has_idle {
            self.sample.tags.push(MAIN_TAG, "1");
        }
    }

    fn switch_event(&mut self, is_idle: bool) {
        match (is_idle, self.is_counting) {
            (false, false) => self.sample.event.set("cpu"),
            (false, true) => self.count_only(true),
            (true, false) => self.sample.event.set(IDLE),
            (true, true) => {
                self.sample.event.set(IDLE);
                self.sample.tags.clear();
            }
        }
    }

    #[inline]
    pub fn write(&mut self, Sampled { stack, line, is_idle }: Sampled) -> Result<()> {
        if std::mem::replace(&mut self.was_idle, is_idle) != is_idle {
            self.switch_event(is_idle);
        }
        self.cursor.move_to(self.tree, stack, &mut self.sample.stack)?;
        if line > 0 {
            self.cursor.set_line(self.tree, line, &mut self.sample.stack);
        }
        if let Some(held) = self.held.as_mut().filter(|_| is_idle) {
            let mut record = Vec::new();
            self.sample.write_to(&mut record)?;
            return held.push(0, &record[..record.len() - 1]);
        }
        (self.sink)(&self.sample)?;
        self.finish()
    }

    /// Writes the samples that wait.
    #[inline]
    pub fn finish(&mut self) -> Result<()> {
        if self.held.is_none() {
            return Ok(());
        }
        let mut sample = Sample::default();
        self.held.take().into_iter().try_for_each(|held| {
            held.finish(|_, record| {
                sample.load(&Record::parse(record)?)?;
                (self.sink)(&sample)
            })
        })
    }
}
