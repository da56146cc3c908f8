//! Clips each thread's records to its spans.

use std::ops::Range;

use super::{CLAIMED, MEASURED, Pair, Part, SAMPLED, SLOW, TYPICAL, Times, View};
use crate::filter::wait::stretch::{
    Activity, Overlaps, Stretch, longest_unsampled, push_place, take_number,
};
use crate::io::Result;
use crate::tally::{self, Budget, Tally};

/// What can happen at one moment, in order. The first two are each followed by that of the typical
/// spans.
const SPAN_ENDS: u8 = 0;
const SPAN_STARTS: u8 = 2;
const MEASUREMENT: u8 = 4;
const SAMPLE: u8 = 5;

/// Counts the entries with each thread, time, kind, end and packed record.
pub struct Timeline {
    entries: Tally<1>,
    key: Vec<u8>,
}

/// What was found in all spans of each group.
#[derive(Default)]
pub struct Totals {
    pub times: Times,
    /// The time that is known to have been on a CPU, if the samples are a clock's.
    pub running: Pair<i128>,
    /// How many samples were taken in them.
    pub samples: Pair<u64>,
    /// How many samples reach into them, and the sum of their lengths.
    pub touching: Pair<(u64, i128)>,
    /// Whether any of their threads has a record, at any time.
    pub have_thread: bool,
    pub overlaps: Overlaps,
}

impl Timeline {
    pub fn new(budget: &Budget) -> Timeline {
        Timeline { entries: Tally::new(budget), key: Vec::new() }
    }

    #[inline]
    pub fn add_record(&mut self, stretch: Stretch, packed: &[u8]) -> Result<()> {
        let Stretch { tid, times: Range { start, end }, activity, held_up } = stretch;
        let sampled = if activity == Activity::Sample { start + held_up } else { end };
        for (kind, times) in [(MEASUREMENT, start..sampled), (SAMPLE, sampled..end)] {
            if !times.is_empty() {
                self.add(tid, times, kind, packed, 1)?;
            }
        }
        Ok(())
    }

    pub fn add_span(
        &mut self,
        group: usize,
        tid: i64,
        times: Range<u64>,
        copies: u64,
    ) -> Result<()> {
        if times.is_empty() {
            return Ok(());
        }
        self.add(tid, times.end..times.end, SPAN_ENDS + group as u8, b"", copies)?;
        self.add(tid, times, SPAN_STARTS + group as u8, b"", copies)
    }

    #[inline]
    fn add(
        &mut self,
        tid: i64,
        times: Range<u64>,
        kind: u8,
        packed: &[u8],
        copies: u64,
    ) -> Result<()> {
        self.key.clear();
        push_place(tid, times.start, &mut self.key);
        self.key.push(kind);
        self.key.extend(times.end.to_be_bytes());
        self.key.extend_from_slice(packed);
        self.entries.add(&self.key, [copies.into()])
    }

    /// `period` is that of the samples.
    pub fn join(self, period: u64, view: &mut impl View) -> Result<Totals> {
        let (thread, current, totals) = Default::default();
        let mut join =
            Join { view, longest_gap: longest_unsampled(period), thread, current, totals };
        self.entries.finish(|mut key, [copies]| {
            let (tid, start) = (take_number(&mut key) as i64, take_number(&mut key));
            let (kind, mut packed) = (key[0], &key[1..]);
            let times = start..take_number(&mut packed);
            if tid != join.thread.tid {
                join.end_thread()?;
                join.thread = Thread { tid, now: start, ..Thread::default() };
            }
            join.advance(start)?;
            match kind {
                ..SPAN_STARTS => join.thread.open[usize::from(kind)] -= copies,
                SPAN_STARTS..MEASUREMENT => {
                    join.thread.open_span(usize::from(kind - SPAN_STARTS), times, copies)
                }
                _ => join.meet(kind == SAMPLE, times, packed)?,
            }
            Ok(())
        })?;
        join.end_thread()?;
        Ok(join.totals)
    }
}

#[derive(Default)]
struct Thread {
    tid: i64,
    now: u64,
    /// How many spans are open.
    open: Pair<i128>,
    /// What the slow ones among them cover.
    slow: Range<u64>,
    /// The time in spans since the last record ended.
    gap: Pair<i128>,
    has_spans: bool,
    /// When its last record ends.
    reach: Option<u64>,
}

impl Thread {
    fn open_span(&mut self, group: usize, times: Range<u64>, copies: i128) {
        if group == SLOW {
            let start = if self.open[SLOW] > 0 { self.slow.start } else { times.start };
            self.slow = start..self.slow.end.max(times.end);
        }
        self.open[group] += copies;
        self.has_spans = true;
    }
}

/// The record that has the thread's time, until it ends or the next one starts.
#[derive(Default)]
struct Current {
    packed: Vec<u8>,
    is_sample: bool,
    length: u64,
    times: Times,
    /// Its part in slow spans that the view has not had yet.
    part: Range<u64>,
}

struct Join<'a, V> {
    view: &'a mut V,
    longest_gap: u64,
    thread: Thread,
    current: Current,
    totals: Totals,
}

impl<V: View> Join<'_, V> {
    /// Moves on to `time`. No span starts or ends before it.
    #[inline]
    fn advance(&mut self, time: u64) -> Result<()> {
        let Thread { now, open, reach, .. } = self.thread;
        let covered = reach.unwrap_or(now).clamp(now, time);
        let place = if self.current.is_sample { CLAIMED } else { MEASURED };
        for group in [SLOW, TYPICAL] {
            self.current.times[place + group] += open[group] * i128::from(covered - now);
            self.thread.gap[group] += open[group] * i128::from(time - covered);
        }
        if open[SLOW] > 0 && covered > now {
            if self.current.part.end != now {
                self.end_part(now)?;
            }
            self.current.part.end = covered;
        }
        self.thread.now = time;
        Ok(())
    }

    #[inline]
    fn meet(&mut self, is_sample: bool, times: Range<u64>, packed: &[u8]) -> Result<()> {
        let Thread { tid, open, reach, .. } = self.thread;
        let (length, mut own) = (times.end - times.start, Times::default());
        let activity = if is_sample { Activity::Sample } else { Activity::Active };
        self.totals.overlaps.add(tid, &times, activity);
        let is_bridged = reach.is_some_and(|it| times.start.saturating_sub(it) <= self.longest_gap);
        for group in [SLOW, TYPICAL] {
            let gap = std::mem::take(&mut self.thread.gap[group]);
            if is_sample {
                own[SAMPLED + group] = open[group] * i128::from(length);
                self.totals.samples[group] += u64::from(open[group] > 0);
            }
            // A sample shows that its thread has run for a period.
            self.totals.running[group] +=
                if is_bridged { gap } else { gap.min(own[SAMPLED + group]) };
        }
        if is_sample && open[SLOW] > 0 {
            let (times, within) = (times.clone(), self.thread.slow.clone());
            self.view.add_part(packed, Part::Sampled { times, within })?;
        }
        if !self.current.is_sample && reach.is_some_and(|end| times.end <= end) {
            tally::add(&mut self.totals.times, own);
            return if own == Times::default() { Ok(()) } else { self.view.add(packed, own) };
        }
        self.end_record()?;
        packed.clone_into(&mut self.current.packed);
        (self.current.is_sample, self.current.length, self.current.times) =
            (is_sample, length, own);
        self.thread.reach = Some(times.end);
        Ok(())
    }

    /// Hands over the part that is held, and starts another at `time`.
    fn end_part(&mut self, time: u64) -> Result<()> {
        match std::mem::replace(&mut self.current.part, time..time) {
            part if part.is_empty() => Ok(()),
            part if self.current.is_sample => {
                self.view.add_part(&self.current.packed, Part::Claimed(part))
            }
            part => self.view.add_part(&self.current.packed, Part::Measured(part)),
        }
    }

    #[inline]
    fn end_record(&mut self) -> Result<()> {
        let times = std::mem::take(&mut self.current.times);
        if times == Times::default() {
            return Ok(());
        }
        self.end_part(0)?;
        let Totals { times: all, running, touching, .. } = &mut self.totals;
        tally::add(all, times);
        tally::add(running, [times[CLAIMED + SLOW], times[CLAIMED + TYPICAL]]);
        for (group, (count, lengths)) in touching.iter_mut().enumerate() {
            if times[CLAIMED + group] > 0 {
                (*count, *lengths) = (*count + 1, *lengths + i128::from(self.current.length));
            }
        }
        self.view.add(&self.current.packed, times)
    }

    fn end_thread(&mut self) -> Result<()> {
        self.totals.have_thread |= self.thread.has_spans && self.thread.reach.is_some();
        self.end_record()
    }
}
