//! Follows each thread on and off the CPUs.

use super::ids::Ids;
use super::running::{OnCpu, Running};
use super::thread::{DROPPED_TAGS, Phase, State, Switch, Thread};
use crate::filter::wait::start::WaitWriter;
use crate::filter::wait::unpaired::Unpaired;
use crate::filter::wait::{Map, Moment, payload_of};
use crate::io::Result;
use crate::record::{Record, Tags, payload};

/// No more threads than this are on a CPU at once.
const MOST_CPUS: usize = 2048;

pub struct Threads {
    /// The idle threads, whose key is 0, are not followed.
    pub by_key: Map<i64, Thread>,
    pub ids: Ids,
    pub has_switch_records: bool,
    /// Whether those are of whole CPUs rather than of one program. `None` until one has told.
    is_whole_system: Option<bool>,
    /// How large `by_key` may grow before it is searched for threads that have ended.
    most_threads: usize,
    pub running: Running,
    /// How many waits were written, and how many of those had no stack.
    pub timed: u64,
    pub without_stack: u64,
    pub unpaired: Unpaired,
    tags: Tags,
}

impl Threads {
    pub fn new(on_cpu: OnCpu) -> Threads {
        Threads {
            by_key: Map::default(),
            ids: Ids::default(),
            has_switch_records: false,
            is_whole_system: None,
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
        self.has_switch_records = true;
        if self.timed > 0 {
            return;
        }
        (self.unpaired, self.running.unpaired) = Default::default();
        for thread in self.by_key.values_mut() {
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
        // A thread outside the namespace has no switch records of its own.
        if switch.key <= 0 {
            return Ok(());
        }
        let Some(state) = switch.state else {
            self.leave(switch, now, out)?;
            self.by_key.entry(switch.key).or_default().phase = Phase::Ended(now);
            return Ok(());
        };
        let thread = self.by_key.entry(switch.key).or_default();
        thread.stop_at(switch);
        thread.start_sleep(now, self.is_whole_system == Some(true));
        thread.announced = Some((now, state));
        Ok(())
    }

    /// A `sched_switch` that no switch record will follow.
    #[inline]
    pub fn leave(&mut self, switch: &Switch<'_>, now: Moment, out: &mut WaitWriter) -> Result<()> {
        if switch.key == 0 {
            return Ok(());
        }
        let thread = self.by_key.entry(switch.key).or_default();
        thread.stop_at(switch);
        thread.start_sleep(now, true);
        self.stop(switch.key, switch.state, now, out)
    }

    #[inline]
    pub fn switch_out(
        &mut self,
        key: i64,
        record: &Record<'_>,
        now: Moment,
        out: &mut WaitWriter,
    ) -> Result<()> {
        if key == 0 {
            return Ok(());
        }
        let is_whole_system = *(self.is_whole_system)
            .get_or_insert_with(|| payload::get(&payload_of(record), "next_pid").is_some());
        let thread = self.by_key.entry(key).or_default();
        thread.may_have_ended = false;
        let state = match thread.announced.take() {
            _ if matches!(thread.phase, Phase::Ended(_)) => {
                self.by_key.remove(&key);
                return Ok(());
            }
            Some((then, state)) if now.since(then).is_some() => state,
            _ => {
                thread.start.set(record, DROPPED_TAGS);
                thread.start_sleep(now, is_whole_system);
                let is_preempted = payload::get(&payload_of(record), "preempt").is_some();
                // Only a recording of whole CPUs has the last switch of a thread.
                thread.may_have_ended = is_whole_system && !is_preempted;
                if is_preempted { State::Runnable } else { State::Sleeping }
            }
        };
        self.stop(key, Some(state), now, out)
    }

    /// Ends the thread's run, and starts its wait unless it has ended.
    #[inline]
    fn stop(
        &mut self,
        key: i64,
        state: Option<State>,
        now: Moment,
        out: &mut WaitWriter,
    ) -> Result<()> {
        let thread = self.by_key.entry(key).or_default();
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
            None => drop(self.by_key.remove(&key)),
        }
        Ok(())
    }

    /// Ends the thread's wait. `own` is its switch record, if that is how this is known.
    #[inline]
    pub fn arrive(
        &mut self,
        key: i64,
        own: Option<&Record<'_>>,
        now: Moment,
        out: &mut WaitWriter,
    ) -> Result<()> {
        if key == 0 {
            return Ok(());
        }
        let thread = self.by_key.entry(key).or_default();
        (thread.announced, thread.sampled) = (None, None);
        thread.woken = thread.woken.or(thread.woken_early.take());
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
        if self.by_key.len() > self.most_threads {
            self.forget_ended(now);
        }
        Ok(())
    }

    /// Notes a clock sample, and returns how long the thread had been on its CPU without one.
    #[inline]
    pub fn sample(&mut self, key: i64, now: Moment) -> Option<u64> {
        let thread = self.by_key.get_mut(&key)?;
        let Phase::On(since) = thread.phase else { return None };
        now.since(since).and(now.since(thread.sampled.replace(now).unwrap_or(since)))
    }

    /// Ends the thread's sleep. `waking` is the waker's record, if it is that.
    #[inline]
    pub fn wake(&mut self, key: i64, waking: Option<&Record<'_>>, now: Moment) -> Result<()> {
        self.by_key.get_mut(&key).map_or(Ok(()), |thread| thread.wake(key, waking, now))
    }

    /// Starts a new thread, in place of any that had the id `host`.
    pub fn create(&mut self, host: i64, comm: &[u8], now: Moment) {
        self.ids.forget(host);
        let key = self.ids.key(host);
        let mut thread = Thread { phase: Phase::New(now), ..Thread::default() };
        thread.start.tid = Some(key).filter(|key| *key > 0);
        thread.start.comm.set(comm);
        if let Some(earlier) = self.by_key.insert(key, thread) {
            self.leave_open(key, earlier.phase, now);
        }
    }

    /// A recording of one program does not show its threads' last switch, so they seem to stay on
    /// their CPUs for ever. Those that came on last are the ones that can still be there. In a
    /// namespace, one that ends in its first turn also seems to stay new.
    #[cold]
    fn forget_ended(&mut self, now: Moment) {
        let came_on = |(key, thread): (&i64, &Thread)| match thread.phase {
            _ if thread.first_wait.is_some() => None,
            Phase::On(since) | Phase::Ended(since) => Some((since.time.nanos(), *key)),
            Phase::New(since) if *key < 0 => Some((since.time.nanos(), *key)),
            _ => None,
        };
        let mut on_cpu: Vec<(u64, i64)> = self.by_key.iter().filter_map(came_on).collect();
        on_cpu.sort_unstable();
        for (_, key) in on_cpu.iter().rev().skip(MOST_CPUS) {
            if let Some(thread) = self.by_key.remove(key) {
                self.leave_open(*key, thread.phase, now);
            }
        }
        self.ids.retain(|own| self.by_key.contains_key(&own));
        self.most_threads = 2 * self.by_key.len().max(MOST_CPUS);
    }

    fn leave_open(&mut self, key: i64, phase: Phase, end: Moment) {
        match phase {
            // If its first turn came, that was counted under its own id.
            Phase::New(_) if key < 0 && self.has_switch_records => {}
            Phase::New(since) | Phase::Off(since, _) => self.unpaired.leave_open(since, end),
            // It may have ended long ago, so nothing is known of how long it ran.
            Phase::On(_) => self.running.unpaired.leave_open(end, end),
            Phase::Unknown | Phase::Ended(_) => {}
        }
    }

    /// Writes what is held and the waits that are still going on, and counts what else is open.
    pub fn finish(&mut self, end: Moment, out: &mut WaitWriter) -> Result<()> {
        let mut threads: Vec<(i64, Thread)> = self.by_key.drain().collect();
        threads.sort_unstable_by_key(|(key, _)| *key);
        for (key, mut thread) in threads {
            thread.write_first_wait(out)?;
            if let Phase::Off(since, state) = thread.phase
                && let Some(nanos) = end.since(since).filter(|_| !thread.may_have_ended)
            {
                if nanos > 0 {
                    thread.write_open_wait(state, since.time, nanos, out)?;
                    self.timed += 1;
                    self.without_stack += u64::from(!thread.start.has_frames());
                }
            } else {
                self.leave_open(key, thread.phase, end);
            }
        }
        self.running.release(out)
    }
}
