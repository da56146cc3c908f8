//! Shares each instant among the threads that are running or runnable.

use super::turns::Change;
use crate::filter::wait::Map;
use crate::filter::wait::start::{Span, Start};
use crate::filter::wait::stretch::{Activity, Stretch, state_of};
use crate::io::{Output, Result};
use crate::record::{Record, Tags, Time, span};

/// A share is in nanoseconds, shifted left by this many bits.
const FRACTION: u32 = 32;

/// A thread that runs alone for a part of each period, and in company for the rest, earns far more
/// in the first part. So what it earns goes to a sample that was taken in like company: alone, as
/// one of up to 3, of up to 7, or of more.
const CROWDS: usize = 4;

/// A record, and what it has earned.
struct Earner {
    start: Start,
    category: &'static str,
    time: u64,
    end: u64,
    share: u128,
}

#[derive(Default)]
struct Thread {
    is_active: bool,
    /// [`Shares::earned`] when this was last brought up to date, and the time of that.
    settled: [u128; CROWDS],
    settled_at: u64,
    /// Its last record that was measured, if it was running or runnable in it.
    measured: Option<Earner>,
    last_wait: Option<Earner>,
    /// For each size of crowd, its last sample, and what it has earned before it had one.
    samples: [Option<Earner>; CROWDS],
    unsampled: [u128; CROWDS],
    /// Its names and ids, for a thread that ends without a sample.
    who: Start,
}

pub struct Shares {
    threads: Map<i64, Thread>,
    /// How many of them are running or runnable.
    active: u64,
    now: u64,
    /// What a thread would have earned by now in each size of crowd, had it never been blocked.
    earned: [u128; CROWDS],
    /// Since when none has been running or runnable.
    paused: Option<u64>,
    /// Of the waits that nothing followed, the one that ended last.
    final_wait: Option<Earner>,
    has_clock: bool,
    writer: Writer,
}

impl Shares {
    /// `has_clock` says whether the records of running time are a clock's samples.
    pub fn new(has_clock: bool, out: &Output) -> Shares {
        let (threads, active, now, earned, paused, final_wait) = Default::default();
        let writer = Writer { out: out.clone(), carried: 1 << (FRACTION - 1) };
        Shares { threads, active, now, earned, paused, final_wait, has_clock, writer }
    }

    fn crowd(&self) -> usize {
        let size = if self.has_clock { self.active.max(1).ilog2() as usize } else { 0 };
        size.min(CROWDS - 1)
    }

    /// Moves on to `time`, and gives the thread what it has earned by then.
    fn settle(&mut self, time: u64, tid: i64) -> &mut Thread {
        let share = (u128::from(time - self.now) << FRACTION).checked_div(self.active.into());
        self.earned[self.crowd()] += share.unwrap_or(0);
        self.now = time;
        let thread = self.threads.entry(tid).or_default();
        let before = std::mem::replace(&mut thread.settled, self.earned);
        let since = std::mem::replace(&mut thread.settled_at, time);
        for crowd in (0..CROWDS).filter(|_| thread.is_active) {
            let measured = thread.measured.as_mut().filter(|record| since < record.end);
            let earner = measured.or(thread.samples[crowd].as_mut());
            *earner.map_or(&mut thread.unsampled[crowd], |it| &mut it.share) +=
                self.earned[crowd] - before[crowd];
        }
        thread
    }

    /// Takes the record that starts at `time`.
    pub fn meet(&mut self, time: u64, record: &Record<'_>) -> Result<()> {
        let Ok(Stretch { tid, times, activity, .. }) = Stretch::of(record)? else { return Ok(()) };
        let states = ["running", "runnable", "sleeping", "uninterruptible"];
        let category = states.into_iter().find(|state| state_of(record) == *state).unwrap_or("");
        let start = Start::of(record, &["periods"]);
        let new = Earner { start, category, time, end: times.end, share: 0 };
        let crowd = self.crowd();
        let thread = self.settle(time, tid);
        thread.who.set_without_frames(&new.start);
        let earlier = match activity {
            Activity::Blocked => thread.last_wait.replace(new).and(None),
            Activity::Active => thread.measured.replace(new),
            Activity::Sample => {
                let share = std::mem::take(&mut thread.unsampled[crowd]);
                thread.samples[crowd].replace(Earner { share, ..new })
            }
        };
        earlier.map_or(Ok(()), |earner| self.writer.write(&earner))
    }

    pub fn change(&mut self, time: u64, tid: i64, change: Change) -> Result<()> {
        let is_active = matches!(change, Change::Starts);
        let thread = self.settle(time, tid);
        let was_active = std::mem::replace(&mut thread.is_active, is_active);
        let wait = if is_active { thread.last_wait.take() } else { None };
        self.active = self.active + u64::from(is_active) - u64::from(was_active);
        if was_active && self.active == 0 {
            self.paused = Some(time);
        }
        match change {
            Change::Starts => self.end_pause(time, wait),
            Change::Stops => Ok(()),
            Change::Ends => self.threads.remove(&tid).map_or(Ok(()), |it| self.end_thread(it)),
        }
    }

    /// Gives a pause to the wait that ends it. What that does not cover, as after lost events, is
    /// written without a stack or a state.
    fn end_pause(&mut self, time: u64, wait: Option<Earner>) -> Result<()> {
        let Some(since) = self.paused.take() else { return Ok(()) };
        let mut left = time - since;
        if let Some(wait) = wait {
            let start = wait.time.max(since);
            let covered = wait.end.min(time).saturating_sub(start);
            left -= covered;
            self.writer.write(&Earner { time: start, share: whole(covered), ..wait })?;
        }
        let start = Start::default();
        self.writer.write(&Earner {
            start,
            category: "",
            time: since,
            end: time,
            share: whole(left),
        })
    }

    fn end_thread(&mut self, mut thread: Thread) -> Result<()> {
        let share = thread.unsampled.iter().sum();
        match thread.samples.iter_mut().flatten().max_by_key(|sample| sample.time) {
            Some(last) => last.share += share,
            None => {
                let (time, mut start) = (self.now, Start::default());
                (start.pid, start.tid, start.comm) =
                    (thread.who.pid, thread.who.tid, thread.who.comm);
                start.push_tag("state", "running");
                self.writer.write(&Earner {
                    start,
                    category: "running",
                    time,
                    end: time,
                    share,
                })?;
            }
        }
        let mut earners = thread.samples.iter().chain([&thread.measured]).flatten();
        earners.try_for_each(|earner| self.writer.write(earner))?;
        let order = |wait: &Earner| (wait.end, wait.time);
        let waits = [self.final_wait.take(), thread.last_wait];
        self.final_wait = waits.into_iter().flatten().max_by_key(order);
        Ok(())
    }

    /// A pause that outlasts the recording goes to the wait that began it.
    pub fn finish(mut self) -> Result<()> {
        let wait = self.final_wait.take();
        self.end_pause(self.now, wait)
    }
}

fn whole(nanos: u64) -> u128 {
    u128::from(nanos) << FRACTION
}

struct Writer {
    out: Output,
    /// The fraction of a nanosecond that is still to be written, so that the sum is exact.
    carried: u128,
}

impl Writer {
    fn write(&mut self, Earner { start, category, time, share, .. }: &Earner) -> Result<()> {
        let nanos = ((self.carried + share) >> FRACTION) as u64;
        self.carried = self.carried + share - whole(nanos);
        if nanos == 0 {
            return Ok(());
        }
        let (event, time, tags) = (span::ELAPSED, Time::new(*time, 9), &Tags::default());
        self.out.with(|out| start.write_to(&Span { event, time, nanos, category, tags }, out))?
    }
}
