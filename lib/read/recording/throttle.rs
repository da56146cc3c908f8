//! Estimates how many samples the kernel did not take while it throttled a counter.
//!
//! The kernel stops a counter that interrupts too often, and starts it again at the next timer
//! tick. If its thread leaves the CPU first, that is put off until the thread runs again. So
//! however long a throttle lasts, it costs at most one tick's worth of samples.

use std::collections::BTreeMap;

use super::event::{Origin, RawSample, Throttle};
use crate::record::loss::{Cause, Loss};

/// In nanoseconds, at the lowest `CONFIG_HZ`, with room for a tick that comes late.
const LONGEST_TICK: u64 = 11_000_000;

/// Threads whose ids differ by a multiple of this share a [`Pace`].
const PACES: usize = 64;

pub struct Throttles {
    /// By stream.
    open: BTreeMap<u64, Open>,
    paces: [Pace; PACES],
    /// The time of the last sample.
    now: u64,
    /// The total length and the number of the throttles that were no longer than a tick.
    short_length: u64,
    short_count: u64,
}

#[derive(Clone, Copy)]
struct Open {
    start: u64,
    origin: Origin,
    /// Nanoseconds from one sample to the next.
    interval: Option<u64>,
    /// Whether the counter goes away with its thread.
    is_inherited: bool,
}

/// How quickly the last samples of one thread and counter followed each other.
#[derive(Clone, Copy, Default)]
struct Pace {
    tid: Option<i32>,
    id: Option<u64>,
    times: [u64; 3],
}

impl Throttles {
    pub fn new() -> Throttles {
        let paces = [Pace::default(); PACES];
        Throttles { open: BTreeMap::new(), paces, now: 0, short_length: 0, short_count: 0 }
    }

    #[inline]
    pub fn note_sample(&mut self, &RawSample { tid, id, time, .. }: &RawSample<'_>) {
        self.now = time.unwrap_or(0);
        let pace = &mut self.paces[slot_of(tid, id)];
        let [_, before, last] = if (pace.tid, pace.id) == (tid, id) { pace.times } else { [0; 3] };
        *pace = Pace { tid, id, times: [before, last, self.now] };
    }

    /// `interval` is the time between the counter's samples, if its settings fix that. Returns the
    /// loss of an earlier throttle whose end was not recorded.
    pub fn begin(&mut self, throttle: &Throttle, interval: Option<u64>) -> Option<(Origin, Loss)> {
        let &Throttle { time, id, stream, origin } = throttle;
        let interval = interval.or_else(|| self.recent_interval(origin.tid, id));
        let new = Open { start: time, origin, interval, is_inherited: id != stream };
        let earlier = self.open.insert(stream, new)?;
        self.unended(&earlier, Some(time))
    }

    pub fn end(&mut self, throttle: &Throttle) -> Option<(Origin, Loss)> {
        let open = self.open.remove(&throttle.stream)?;
        let length = throttle.time.saturating_sub(open.start);
        let mut running = self.usual_length();
        if length <= LONGEST_TICK {
            running = length;
            self.short_length += length;
            self.short_count += 1;
        }
        open.loss(throttle.time, running, Some(length))
    }

    /// The losses of the throttles that end with the thread `tid`, at `time`.
    pub fn exit(&mut self, tid: i32, time: Option<u64>) -> Vec<(Origin, Loss)> {
        let mut ended = Vec::new();
        self.open.retain(|_, open| {
            let is_its = open.is_inherited && open.origin.tid == Some(tid);
            ended.extend(is_its.then_some(*open));
            !is_its
        });
        ended.iter().filter_map(|open| self.unended(open, time)).collect()
    }

    /// The losses of the throttles that outlast the recording.
    pub fn finish(&mut self) -> Vec<(Origin, Loss)> {
        let open = std::mem::take(&mut self.open);
        open.values().filter_map(|open| self.unended(open, None)).collect()
    }

    /// For a throttle that was surely over at `limit`, if that is given.
    fn unended(&self, open: &Open, limit: Option<u64>) -> Option<(Origin, Loss)> {
        let longest = limit.map_or(u64::MAX, |limit| limit.saturating_sub(open.start));
        let time = limit.unwrap_or(self.now.max(open.start));
        open.loss(time, self.usual_length().min(longest), None)
    }

    /// How long a thread ran while throttled, where the recording does not say.
    fn usual_length(&self) -> u64 {
        self.short_length.checked_div(self.short_count).unwrap_or(LONGEST_TICK / 2)
    }

    /// The shorter of the last two intervals, since one may span a pause.
    fn recent_interval(&self, tid: Option<i32>, id: u64) -> Option<u64> {
        // Samples have no id if there is only one counter, and old records have no thread.
        let is_it = |pace: &&Pace| {
            pace.id.is_none_or(|it| it == id) && tid.is_none_or(|tid| pace.tid == Some(tid))
        };
        let times = self.paces.iter().filter(is_it).max_by_key(|pace| pace.times[2])?.times;
        let known = times.windows(2).filter(|pair| 0 < pair[0] && pair[0] < pair[1]);
        known.map(|pair| pair[1] - pair[0]).min()
    }
}

impl Open {
    /// `None` if no sample was due in the `running` nanoseconds.
    fn loss(&self, time: u64, running: u64, length: Option<u64>) -> Option<(Origin, Loss)> {
        let missed = self.interval.and_then(|it| (running + it / 2).checked_div(it));
        let loss = Loss { cause: Cause::Throttled, missed, length };
        (missed != Some(0)).then_some((Origin { time: Some(time), ..self.origin }, loss))
    }
}

#[inline]
fn slot_of(tid: Option<i32>, id: Option<u64>) -> usize {
    (tid.unwrap_or(0) as usize ^ id.unwrap_or(0) as usize) % PACES
}
