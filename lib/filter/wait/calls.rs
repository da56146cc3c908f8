//! The outermost calls of a function, from the probes of `pscat-run --span`.
//!
//! Each probe gives the stack pointer, and that tells which end belongs to which start. Counting
//! them would go wrong for good after a call that an exception or `longjmp` has left.

use super::start::{OPEN_TAG, Span, Start, WaitWriter};
use super::{Map, Moment, lacks_field, payload_of, tid_of};
use crate::io::{Diagnostics, Result, plural, quote};
use crate::record::{Record, Tags, payload, span};

const NAME_TAG: &str = "span";

/// What a return takes off the stack.
const RETURN_ADDRESS: u64 =
    if cfg!(target_arch = "x86_64") { size_of::<usize>() as u64 } else { 0 };

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Probe {
    Entry,
    /// An entry that a call may pass again.
    LoopingEntry,
    /// Just before a return.
    Return,
    /// Just after one.
    Returned,
}

impl Probe {
    /// How the name of the events' group starts.
    pub const GROUP: &str = "pscat_span_";
    /// The field with the stack pointer.
    pub const FIELD: &str = "sp";

    pub fn name(self) -> &'static str {
        match self {
            Probe::Entry => "entry",
            Probe::LoopingEntry => "looping_entry",
            Probe::Return => "return",
            Probe::Returned => "returned",
        }
    }

    pub(super) fn of_event(event: &[u8]) -> Option<Probe> {
        let mut parts = event.strip_prefix(Probe::GROUP.as_bytes())?.split(|it| b":/".contains(it));
        let name = parts.nth(1)?;
        let all = [Probe::Entry, Probe::LoopingEntry, Probe::Return, Probe::Returned];
        all.into_iter().find(|probe| probe.name().as_bytes() == name)
    }
}

struct Call {
    since: Moment,
    /// The stack pointer at its start. Calls within it have lower ones.
    top: u64,
    start: Start,
}

pub struct Calls {
    function: Vec<u8>,
    /// By thread.
    open: Map<i64, Call>,
    /// The memory of the last call that ended, for the next.
    spare: Start,
    tags: Tags,
    timed: u64,
    /// Those that were left without a return, and those during which events were lost.
    abandoned: u64,
    broken: u64,
}

impl Calls {
    pub fn new(function: Vec<u8>) -> Calls {
        let (open, spare, mut tags): (_, _, Tags) = Default::default();
        tags.push(NAME_TAG, &function);
        Calls { function, open, spare, tags, timed: 0, abandoned: 0, broken: 0 }
    }

    #[inline]
    pub(super) fn add(
        &mut self,
        probe: Probe,
        record: &Record<'_>,
        now: Moment,
        out: &mut WaitWriter,
    ) -> Result<()> {
        let pointer = payload::get(&payload_of(record), Probe::FIELD).and_then(payload::integer);
        let pointer = pointer.ok_or_else(|| lacks_field(record, Probe::FIELD.as_bytes()))? as u64;
        let top = pointer.wrapping_sub(if probe == Probe::Returned { RETURN_ADDRESS } else { 0 });
        let (tid, is_entry) =
            (tid_of(record)?, matches!(probe, Probe::Entry | Probe::LoopingEntry));
        if let Some(call) = self.open.get(&tid) {
            let is_within = top < call.top || top == call.top && probe == Probe::LoopingEntry;
            match now.since(call.since) {
                None => self.broken += 1,
                Some(_) if is_within => return Ok(()),
                Some(nanos) if top == call.top && !is_entry => {
                    self.timed += 1;
                    self.write(call, nanos, out)?;
                }
                Some(_) => self.abandoned += 1,
            }
            self.spare = self.open.remove(&tid).map(|call| call.start).unwrap_or_default();
        }
        if is_entry {
            let mut start = std::mem::take(&mut self.spare);
            start.set(record, &[payload::TAG, NAME_TAG, OPEN_TAG]);
            self.open.insert(tid, Call { since: now, top, start });
        }
        Ok(())
    }

    fn write(&self, call: &Call, nanos: u64, out: &mut WaitWriter) -> Result<()> {
        let (event, time) = (span::DURATION, call.since.time);
        out.write(&call.start, &Span { event, time, nanos, category: "", tags: &self.tags })
    }

    pub(super) fn finish(self, end: Moment, diagnostics: &Diagnostics) {
        let name = quote(&self.function);
        let broken = self.open.values().filter(|call| end.since(call.since).is_none()).count();
        let reasons = [
            (self.abandoned, "left by an exception or longjmp"),
            (self.broken + broken as u64, "broken by lost events"),
        ];
        for (count, reason) in reasons.into_iter().filter(|(count, _)| *count > 0) {
            let calls = plural(count, "call");
            diagnostics.warn("what was not timed", format_args!("no span for {calls} {reason}"));
        }
        if self.timed == 0 {
            let fault = if self.open.is_empty() { "was not called" } else { "did not return" };
            let message = format_args!("there are no spans, since {name} {fault} in the recording");
            diagnostics.warn("what was not timed", message);
        }
    }
}
