//! Follows each thread on and off the CPUs.

use super::running::{OnCpu, Running};
use super::thread::{DROPPED_TAGS, Phase, State, Thread};
use super::waker;
use crate::filter::wait::start::WaitWriter;
use crate::filter::wait::unpaired::Unpaired;
use crate::filter::wait::{Map, Moment, payload_of};
use crate::io::Result;
use crate::record::{Record, Tags, payload};

/// No more threads than this are on a CPU at once.
const MOST_CPUS: usize = 2048;

/// A `sched_switch`, as it concerns the thread that leaves the CPU.
pub struct Switch<'a> {
    pub record: &'a Record<'a>,
    pub tid: i64,
    pub comm: &'a [u8],
    /// `None` if the thread has ended.
    pub state: Option<State>,
}

pub struct Threads {
    /// The idle threads, whose id is 0, are not followed.
    by_tid: Map<i64, Thread>,
    /// How large `by_tid` may grow before it is searched for threads that have ended.
    most_threads: usize,
    pub running: Running,
    /// How many waits were written, and how many of those had no stack.
    pub timed: u64,
    pub without_stack: u64,
    pub unpaired: Unpaired,
    tags: Tags,
}

impl Thread {
    /// Takes the place where it leaves the CPU from `switch`.
    #[inline]
    fn stop_at(&mut self, switch: &Switch<'_>) {
        self.start.set(switch.record, DROPPED_TAGS);
        // A thread that has ended is recorded with the id -1 and no name.
        if self.start.tid.replace(switch.tid) != Some(switch.tid) {
            self.start.comm.set(switch.comm);
        }
    }
}

impl Threads {
    pub fn new(on_cpu: OnCpu) -> Threads {
        Threads {
            by_tid: Map::default(),
            most_threads: 2 * MOST_CPUS,
            running: Running::new(on_cpu),
            timed: 0,
            without_stack: 0,
            unpaired: Unpaired::default(),
            tags: Tags::default(),
        }
    }

    /// The first switch record has come, so the `sched_switch` before it only announced it.
    pub fn expect_switch_records(&mut self) {
        if self.timed > 0 {
            return;
        }
        (self.unpaired, self.running.unpaired) = Default::default();
        for thread in self.by_tid.values_mut() {
            match std::mem::take(&mut thread.phase) {
                Phase::Off(since, state) => thread.announced = Some((since, state)),
                new @ Phase::New(_) => thread.phase = new,
                _ => {}
            }
        }
    }

    /// A `sched_switch` that a switch record will follow.
    #[inline]
    pub fn announce(
        &mut self,
        switch: &Switch<'_>,
        now: Moment,
        out: &mut WaitWriter,
    ) -> Result<()> {
        let Some(state) = switch.state else {
            self.leave(switch, now, out)?;
            self.by_tid.entry(switch.tid).or_default().phase = Phase::Ended(now);
            return Ok(());
        };
        if switch.tid > 0 {
            let thread = self.by_tid.entry(switch.tid).or_default();
            thread.stop_at(switch);
            (thread.announced, thread.woken) = (Some((now, state)), None);
        }
        Ok(())
    }

    /// A `sched_switch` that no switch record will follow.
    #[inline]
    pub fn leave(&mut self, switch: &Switch<'_>, now: Moment, out: &mut WaitWriter) -> Result<()> {
        if switch.tid <= 0 {
            return Ok(());
        }
        let thread = self.by_tid.entry(switch.tid).or_default();
        thread.stop_at(switch);
        thread.woken = None;
        self.stop(switch.tid, switch.state, now, out)
    }

    #[inline]
    pub fn switch_out(
        &mut self,
        tid: i64,
        record: &Record<'_>,
        now: Moment,
        out: &mut WaitWriter,
    ) -> Result<()> {
        if tid <= 0 {
            return Ok(());
        }
        let thread = self.by_tid.entry(tid).or_default();
        let state = match thread.announced.take() {
            _ if matches!(thread.phase, Phase::Ended(_)) => {
                self.by_tid.remove(&tid);
                return Ok(());
            }
            Some((then, state)) if now.since(then).is_some() => state,
            _ => {
                thread.start.set(record, DROPPED_TAGS);
                thread.woken = None;
                match payload::get(&payload_of(record), "preempt") {
                    Some(_) => State::Runnable,
                    None => State::Sleeping,
                }
            }
        };
        self.stop(tid, Some(state), now, out)
    }

    /// Ends the thread's run, and starts its wait unless it has ended.
    #[inline]
    fn stop(
        &mut self,
        tid: i64,
        state: Option<State>,
        now: Moment,
        out: &mut WaitWriter,
    ) -> Result<()> {
        let thread = self.by_tid.entry(tid).or_default();
        thread.write_first_wait(out)?;
        match thread.phase {
            Phase::On(since) => self.running.add_run(&thread.start, since, now, out)?,
            Phase::New(since) | Phase::Off(since, _) => {
                self.unpaired.miss_end(since, now);
                self.running.unpaired.miss_end(since, now);
            }
            Phase::Unknown | Phase::Ended(_) => self.running.unpaired.without_start += 1,
        }
        match state {
            Some(state) => thread.phase = Phase::Off(now, state),
            None => drop(self.by_tid.remove(&tid)),
        }
        Ok(())
    }

    /// Ends the thread's wait. `own` is its switch record, if that is how this is known.
    #[inline]
    pub fn arrive(
        &mut self,
        tid: i64,
        own: Option<&Record<'_>>,
        now: Moment,
        out: &mut WaitWriter,
    ) -> Result<()> {
        if tid <= 0 {
            return Ok(());
        }
        let thread = self.by_tid.entry(tid).or_default();
        (thread.announced, thread.sampled) = (None, None);
        match std::mem::replace(&mut thread.phase, Phase::On(now)) {
            Phase::Off(since, state) => match now.since(since) {
                Some(nanos) => {
                    thread.write_wait(state, since.time, nanos, &mut self.tags, out)?;
                    self.timed += 1;
                    self.without_stack += u64::from(!thread.start.has_frames());
                }
                None => self.unpaired.broken += 1,
            },
            Phase::New(since) => {
                thread.first_wait = now.since(since).map(|nanos| (since.time, nanos));
                self.unpaired.broken += u64::from(thread.first_wait.is_none());
                if let Some(record) = own {
                    thread.start.set(record, DROPPED_TAGS);
                    thread.write_first_wait(out)?;
                }
            }
            Phase::On(since) => {
                self.unpaired.miss_end(since, now);
                self.running.unpaired.miss_end(since, now);
            }
            Phase::Unknown | Phase::Ended(_) => self.unpaired.without_start += 1,
        }
        if self.by_tid.len() > self.most_threads {
            self.forget_ended(now);
        }
        Ok(())
    }

    /// Notes a clock sample, and returns how long the thread had been on its CPU without one.
    #[inline]
    pub fn sample(&mut self, tid: i64, now: Moment) -> Option<u64> {
        let thread = self.by_tid.get_mut(&tid)?;
        let Phase::On(since) = thread.phase else { return None };
        now.since(since).and(now.since(thread.sampled.replace(now).unwrap_or(since)))
    }

    /// Ends the thread's sleep. `waking` is the waker's record, if it is that.
    #[inline]
    pub fn wake(&mut self, tid: i64, waking: Option<&Record<'_>>, now: Moment) -> Result<()> {
        let Some(thread) = self.by_tid.get_mut(&tid) else { return Ok(()) };
        let ((Some((_, state)), _) | (None, Phase::Off(_, state))) =
            (thread.announced, thread.phase)
        else {
            return Ok(());
        };
        if state == State::Runnable || thread.woken.is_some() {
            return Ok(());
        }
        thread.woken = Some(now.time);
        thread.waker.clear();
        waking.map_or(Ok(()), |record| waker::push_tags(record, &mut thread.waker))
    }

    /// Starts a new thread, in place of any that had its id.
    pub fn create(&mut self, tid: i64, comm: &[u8], now: Moment) {
        let mut thread = Thread { phase: Phase::New(now), ..Thread::default() };
        thread.start.tid = Some(tid);
        thread.start.comm.set(comm);
        if let Some(earlier) = self.by_tid.insert(tid, thread) {
            self.leave_open(earlier.phase, now);
        }
    }

    /// A recording of one program does not show its threads' last switch, so they seem to stay on
    /// their CPUs for ever. Those that came on last are the ones that can still be there.
    #[cold]
    fn forget_ended(&mut self, now: Moment) {
        let came_on = |(tid, thread): (&i64, &Thread)| match thread.phase {
            _ if thread.first_wait.is_some() => None,
            Phase::On(since) | Phase::Ended(since) => Some((since.time.nanos(), *tid)),
            _ => None,
        };
        let mut on_cpu: Vec<(u64, i64)> = self.by_tid.iter().filter_map(came_on).collect();
        on_cpu.sort_unstable();
        for (_, tid) in on_cpu.iter().rev().skip(MOST_CPUS) {
            if let Some(thread) = self.by_tid.remove(tid) {
                self.leave_open(thread.phase, now);
            }
        }
        self.most_threads = 2 * self.by_tid.len().max(MOST_CPUS);
    }

    fn leave_open(&mut self, phase: Phase, end: Moment) {
        match phase {
            Phase::New(since) | Phase::Off(since, _) => self.unpaired.leave_open(since, end),
            // It may have ended long ago, so nothing is known of how long it ran.
            Phase::On(_) => self.running.unpaired.leave_open(end, end),
            Phase::Unknown | Phase::Ended(_) => {}
        }
    }

    /// Writes what is held, and counts what is still open.
    pub fn finish(&mut self, end: Moment, out: &mut WaitWriter) -> Result<()> {
        let mut threads: Vec<(i64, Thread)> = self.by_tid.drain().collect();
        threads.sort_unstable_by_key(|(tid, _)| *tid);
        for (_, mut thread) in threads {
            thread.write_first_wait(out)?;
            self.leave_open(thread.phase, end);
        }
        self.running.release(out)
    }
}
