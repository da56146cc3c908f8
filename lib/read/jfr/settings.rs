//! What the recorder was told to do, which decides what a sample stands for.
//!
//! Settings are events (`jdk.ActiveSetting`) of an event type, a name and a value. The JDK writes
//! `period` = `20 ms` for each of its samplers. async-profiler writes its command line: `event`,
//! and `interval` and `wall` as bare numbers, which are 0 where it used a default.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::events::SampleType;
use crate::record::number;

const MILLISECOND: i64 = 1_000_000;

#[derive(Clone, Default)]
pub struct RecorderSettings {
    pub execution: Periods,
    pub native: Periods,
    /// The period of async-profiler's `--wall`, which runs beside its `--event`.
    wall: Option<i64>,
    /// async-profiler's `--event`.
    event: Option<Rc<[u8]>>,
    pub depth_limit: Option<usize>,
    pub intervals: Intervals,
    /// async-profiler's `--ratelimit`: how many samples of a type it keeps in a second.
    pub rate_limits: BTreeMap<SampleType, u64>,
}

/// async-profiler adds up bytes or nanoseconds, and keeps the event that takes the sum past its
/// interval, with that event's own size. A larger event is always kept, and a smaller one stands
/// for a whole interval. These are 0 where all events are kept.
#[derive(Clone, Copy, Default)]
pub struct Intervals {
    pub alloc: i64,
    pub lock: i64,
    pub malloc: i64,
}

/// The periods that a sampler had, in the order of time.
#[derive(Clone, Default)]
pub struct Periods(Vec<Change>);

#[derive(Clone, Copy)]
struct Change {
    ticks: i64,
    period: i64,
}

pub struct Setting<'a> {
    pub ticks: i64,
    pub event_type: &'a [u8],
    pub name: &'a [u8],
    pub value: &'a [u8],
}

/// What `jdk.ExecutionSample` measures.
pub enum Sampling<'a> {
    Cpu,
    Wall,
    /// A counter such as `cache-misses`, or the calls of a method.
    Other(&'a [u8]),
}

impl RecorderSettings {
    /// Whether the settings of a type of event matter.
    pub fn covers(event_type: &[u8]) -> bool {
        event_type == b"jdk.ActiveRecording" || SampleType::named(event_type).is_some()
    }

    pub fn add(&mut self, Setting { ticks, event_type, name, value }: Setting<'_>) {
        let interval = || number::parse(value).unwrap_or(0).max(0);
        match (event_type, name) {
            (b"jdk.ExecutionSample", b"period") => self.execution.add(ticks, jdk_period(value)),
            (b"jdk.NativeMethodSample", b"period") => self.native.add(ticks, jdk_period(value)),
            (b"jdk.ExecutionSample", b"interval") => self.execution.add(ticks, parse_period(value)),
            (b"jdk.ObjectAllocationInNewTLAB", b"alloc") => self.intervals.alloc = interval(),
            (b"jdk.JavaMonitorEnter", b"lock") => self.intervals.lock = interval(),
            (b"profiler.Malloc", b"nativemem") => self.intervals.malloc = interval(),
            (_, b"ratelimit") => {
                self.rate_limits.extend(SampleType::named(event_type).zip(number::parse(value)));
            }
            (b"jdk.ExecutionSample", b"wall") => self.wall = number::parse(value),
            (b"jdk.ActiveRecording", b"event") if !matches!(value, b"" | b"null") => {
                self.event = Some(value.into());
            }
            (b"jdk.ActiveRecording", b"jstackdepth") => {
                self.depth_limit = number::parse(value).filter(|&depth| depth > 0);
            }
            _ => {}
        }
    }

    /// Call it after the last `add`: events are not in the order of time.
    pub fn sort(&mut self) {
        for Periods(changes) in [&mut self.execution, &mut self.native] {
            changes.sort_by_key(|change| change.ticks);
            changes.dedup_by_key(|change| change.period);
        }
    }

    /// The settings that a following chunk starts with.
    pub fn at_end(&self) -> RecorderSettings {
        let last = |periods: &Periods| Periods(periods.0.last().copied().into_iter().collect());
        let (execution, native) = (last(&self.execution), last(&self.native));
        let (event, rate_limits) = (self.event.clone(), self.rate_limits.clone());
        RecorderSettings { execution, native, event, rate_limits, ..*self }
    }

    pub fn sampling(&self) -> Sampling<'_> {
        match self.event.as_deref() {
            Some(b"wall") => Sampling::Wall,
            None if self.wall.is_some() => Sampling::Wall,
            None | Some(b"cpu" | b"cpu-clock" | b"itimer" | b"ctimer") => Sampling::Cpu,
            Some(other) => Sampling::Other(other),
        }
    }

    /// Whether a second sampler may have written `jdk.ExecutionSample` by the wall clock.
    pub fn has_wall_sampler(&self) -> bool {
        self.wall.is_some()
    }

    pub fn wall_period(&self) -> Option<i64> {
        let interval =
            || self.execution.at(0).filter(|_| matches!(self.sampling(), Sampling::Wall));
        self.wall.filter(|&period| period > 0).or_else(interval)
    }
}

impl Periods {
    fn add(&mut self, ticks: i64, period: Option<i64>) {
        self.0.extend(period.map(|period| Change { ticks, period }));
    }

    /// The period at the time `ticks`. The first is written a moment after it takes effect.
    pub fn at(&self, ticks: i64) -> Option<i64> {
        let changes = self.0.partition_point(|change| change.ticks <= ticks);
        self.0.get(changes.saturating_sub(1)).map(|change| change.period)
    }
}

/// The JDK records a period as it was given, but its samplers sleep for whole milliseconds. It
/// rounds down, and a period that comes to 0 is either raised to 1 or gives no samples.
fn jdk_period(text: &[u8]) -> Option<i64> {
    parse_period(text).map(|period| (period - period % MILLISECOND).max(MILLISECOND))
}

/// `20 ms` in nanoseconds. `everyChunk`, `off` and 0 are no period.
fn parse_period(text: &[u8]) -> Option<i64> {
    let (digits, unit) = text.split_at(text.iter().take_while(|it| it.is_ascii_digit()).count());
    let scale: i64 = match unit.trim_ascii() {
        b"" | b"ns" => 1,
        b"us" => 1_000,
        b"ms" => 1_000_000,
        b"s" => 1_000_000_000,
        b"m" => 60_000_000_000,
        _ => return None,
    };
    number::parse::<i64>(digits)?.checked_mul(scale).filter(|&period| period > 0)
}
