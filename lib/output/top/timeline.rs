//! Weight over time.
//!
//! The interval that suits a recording is known only at its end. Until then samples are added up
//! in the largest power of ten that the interval for the span so far allows. The span only grows,
//! so each of those buckets lies inside one of the final ones. A [`span`] is shared among the
//! buckets that it covers.

use std::ops::{Range, RangeInclusive};

use bstr::ByteSlice;

use crate::io::{Diagnostics, Error, Result, plural};
use crate::profile::key::{Groups, Key, Keys};
use crate::profile::{Names, Totals, Weighing};
use crate::record::{Record, Time, Unit, heap, number, span};
use crate::tally::{Budget, Tally};

/// A longer run of empty buckets is handed over as one.
const LONGEST_GAP: u64 = 100;
/// The most buckets that one span may cover.
const LONGEST_SPAN: u64 = 1_000_000;
/// Comes before the name in the key of a bucket's top group.
const TOP: u8 = 0;

pub struct Timeline {
    /// Weight and samples, by time and then the caller's keys.
    groups: Groups<2>,
    /// The weight at each time, if the event is a heap's growth.
    changes: Option<Tally<1>>,
    totals: Totals,
    /// `None` until a record has had a time.
    axis: Option<Axis>,
    interval: Option<u64>,
    most_buckets: u64,
    /// Whether the weights are the values, so that those of spans are their lengths.
    spreads: bool,
    /// The largest power of ten, up to a second, that divides all times.
    step: u64,
    untimed: u64,
    budget: Budget,
}

/// Times in nanoseconds. Buckets start at the multiples of `interval`.
#[derive(Clone, Copy)]
pub struct Axis {
    pub earliest: u64,
    pub latest: u64,
    pub interval: u64,
}

pub struct Bucket<'a> {
    /// The first and the last time that a sample in it can have.
    pub times: RangeInclusive<Time>,
    pub weight: i128,
    pub samples: i128,
    pub heap: Heap,
    /// The weight as a fraction of the heaviest bucket's. For growth, it is the highest size of the
    /// heap as a fraction of the highest in any bucket.
    pub height: f64,
    /// The name and the weight of its heaviest group, if it has samples.
    pub top: Option<(&'a [u8], i128)>,
    /// The sum of its groups' weights without their signs.
    pub magnitude: i128,
}

/// The running sum of growth: at the end of a bucket, and the highest that it was in it.
#[derive(Clone, Copy)]
pub struct Heap {
    pub live: i128,
    pub highest: i128,
}

impl Axis {
    /// The start of the bucket that holds `time`.
    pub fn start(&self, time: u64) -> u64 {
        time - time % self.interval
    }

    #[inline]
    pub fn include(&mut self, time: u64) {
        (self.earliest, self.latest) = (self.earliest.min(time), self.latest.max(time));
    }

    /// The longest interval that is sure to divide all that this one can be widened to.
    pub fn lasting_interval(&self) -> u64 {
        power_of_ten(self.interval)
    }

    /// Widens the interval through 1, 2, 5, 10 and so on, until `most` buckets are enough.
    pub fn fit(&mut self, most: u64) {
        while self.latest / self.interval - self.earliest / self.interval >= most {
            let power = power_of_ten(self.interval);
            self.interval =
                power * if self.interval == 2 * power { 5 } else { self.interval / power * 2 };
        }
    }
}

fn power_of_ten(at_most: u64) -> u64 {
    10u64.pow(at_most.ilog10())
}

impl Timeline {
    /// Without an `interval` in nanoseconds, takes the shortest round one that needs no more than
    /// `most_buckets`.
    pub fn new(
        keys: &Keys,
        weighing: &Weighing,
        interval: Option<u64>,
        most_buckets: u64,
        budget: &Budget,
    ) -> Timeline {
        let keys = Keys::new([Key::Time].into_iter().chain(keys.as_slice().iter().cloned()));
        Timeline {
            groups: Groups::new(&keys, Names::AS_RECORDED, budget),
            changes: None,
            totals: Totals::new(weighing),
            axis: None,
            interval: interval.filter(|interval| *interval > 0),
            most_buckets: most_buckets.max(4),
            spreads: !weighing.samples,
            step: 1_000_000_000,
            untimed: 0,
            budget: budget.clone(),
        }
    }

    #[inline]
    pub fn add(&mut self, record: &Record<'_>, weight: i128) -> Result<()> {
        let samples = record.count().unwrap_or(1);
        let Some(time) = record.time().map(Time::nanos) else {
            self.untimed = self.untimed.saturating_add(samples);
            return Ok(());
        };
        let interval = self.interval.unwrap_or(1);
        let axis = self.axis.get_or_insert(Axis { earliest: time, latest: time, interval });
        let span = span::of(record).filter(|_| self.spreads);
        axis.include(time);
        span.iter().for_each(|span| axis.include(span.end - 1));
        if self.interval.is_none() {
            axis.fit(self.most_buckets);
        }
        let interval = self.interval.unwrap_or(axis.lasting_interval());
        self.totals.add(record, weight);
        if let Some(span) = span {
            return self.spread(record, span, interval);
        }
        if heap::is_growth(&self.totals.event) {
            let changes = self.changes.get_or_insert_with(|| Tally::new(&self.budget));
            changes.add(&time.to_be_bytes(), [weight])?;
        }
        self.step = common_step(self.step, time);
        self.groups.set_time(time - time % interval);
        self.groups.add(record, [weight, samples.into()], None)
    }

    fn spread(&mut self, record: &Record<'_>, mut span: Range<u64>, interval: u64) -> Result<()> {
        if (span.end - span.start) / interval > LONGEST_SPAN {
            return Err(Error::invalid(format!(
                "this wait of {} is over the limit of a million rows; choose a longer interval",
                Unit::Nanoseconds.show(record.value().into())
            )));
        }
        // A bucket's range must reach its last nanosecond, or psfilter would cut the span short.
        self.step = 1;
        let mut samples = record.count().unwrap_or(1);
        while !span.is_empty() {
            let bucket = span.start - span.start % interval;
            let end = span.end.min(bucket.saturating_add(interval));
            self.groups.set_time(bucket);
            self.groups.add(record, [end - span.start, samples].map(i128::from), None)?;
            (span.start, samples) = (end, 0);
        }
        Ok(())
    }

    /// `None` if no record had a time.
    pub fn axis(&self) -> Option<Axis> {
        self.axis
    }

    /// The sums of the records that had a time.
    pub fn totals(&self) -> &Totals {
        &self.totals
    }

    /// Whether the weights are changes in the size of a heap, so that [`Bucket::heap`] is of use.
    pub fn is_of_growth(&self) -> bool {
        self.changes.is_some()
    }

    /// Warns about samples without a time, and about the keys that no record had.
    pub fn warn(&self, diagnostics: &Diagnostics) {
        if self.untimed > 0 {
            let samples = plural(self.untimed, "sample");
            let message = format_args!("left out {samples}: {}", Key::Time.missing());
            diagnostics.warn("missing columns", message);
        }
        self.groups.warn(diagnostics);
    }

    /// Calls `visit` with a bucket's start, a group's name, and its weight and samples there: by
    /// time, and then by name.
    pub fn finish(self, mut visit: impl FnMut(u64, &[u8], [i128; 2]) -> Result<()>) -> Result<()> {
        let Some(axis) = self.axis else { return Ok(()) };
        let (mut buckets, mut key) = (Tally::new(&self.budget), Vec::new());
        self.groups.finish(|name, sums| {
            let (time, name) = name.split_once_str("\t").unwrap_or_default();
            set_key(axis.start(number::parse(time).unwrap_or(0)), name, &mut key);
            buckets.add(&key, sums)
        })?;
        buckets.finish(|key, sums| {
            let (start, name) = split_key(key);
            visit(start, name, sums)
        })
    }

    /// Calls `visit` for each bucket in turn, the empty ones included.
    pub fn buckets(mut self, mut visit: impl FnMut(Bucket<'_>) -> Result<()>) -> Result<()> {
        let Some(axis @ Axis { interval, .. }) = self.axis else { return Ok(()) };
        let decimals = 9 - common_step(self.step, interval).ilog10() as u8;
        let times = |start: u64, len: u64| {
            Time::new(start, decimals)..=Time::new(start.saturating_add(len - 1), decimals)
        };
        let mut tops = Tally::new(&self.budget);
        let largest =
            self.changes.take().map(|all| add_highest(all, axis, &mut tops)).transpose()?;
        let heaviest = self.add_tops(&mut tops)?;
        let height = |weight: i128, heap: Heap| match largest {
            Some(largest) => heap.highest as f64 / largest as f64,
            None => weight as f64 / heaviest as f64,
        };
        let (mut next, mut live, mut highest) = (None, 0, 0);
        tops.finish(|key, [weight, samples, top, magnitude]| {
            let (start, name) = split_key(key);
            let Some(name) = name.strip_prefix(&[TOP]) else {
                highest = weight;
                return Ok(());
            };
            let mut empty = next.replace(start.saturating_add(interval)).unwrap_or(start);
            let len =
                if (start - empty) / interval > LONGEST_GAP { start - empty } else { interval };
            while empty < start {
                let (times, heap) = (times(empty, len), Heap { live, highest: live });
                let height = height(0, heap);
                visit(Bucket {
                    times,
                    weight: 0,
                    samples: 0,
                    heap,
                    height,
                    top: None,
                    magnitude: 0,
                })?;
                empty += len;
            }
            live += weight;
            let (times, heap) = (times(start, interval), Heap { live, highest });
            let (height, top) = (height(weight, heap), Some((name, top)));
            visit(Bucket { times, weight, samples, heap, height, top, magnitude })
        })
    }

    /// Adds each bucket's weight, samples, top weight and magnitude, by its start, [`TOP`] and its
    /// top name. Returns the most that any bucket weighs.
    fn add_tops(self, tops: &mut Tally<4>) -> Result<i128> {
        let mut heaviest = 1;
        let mut keep = |key: &[u8], sums: [i128; 4]| {
            heaviest = heaviest.max(sums[0]);
            if key.is_empty() { Ok(()) } else { tops.add(key, sums) }
        };
        let (mut key, mut sums) = (Vec::new(), [0; 4]);
        self.finish(|start, name, [weight, samples]| {
            let is_new = !key.starts_with(&start.to_be_bytes());
            if is_new {
                keep(&key, std::mem::take(&mut sums))?;
            }
            if is_new || weight > sums[2] {
                set_key(start, &[TOP], &mut key);
                key.extend_from_slice(name);
                sums[2] = weight;
            }
            crate::tally::add(&mut sums, [weight, samples, 0, weight.abs()]);
            Ok(())
        })?;
        keep(&key, sums)?;
        Ok(heaviest)
    }
}

/// Adds the highest running sum of `changes` in each bucket to `tops`, by the bucket's start alone.
/// Returns the highest of all.
fn add_highest(changes: Tally<1>, axis: Axis, tops: &mut Tally<4>) -> Result<i128> {
    let (mut live, mut largest, mut bucket) = (0, 1, None);
    let mut keep = |bucket: Option<(u64, i128)>| {
        bucket.map_or(Ok(()), |(start, highest)| tops.add(&start.to_be_bytes(), [highest, 0, 0, 0]))
    };
    changes.finish(|key, [change]| {
        let time = split_key(key).0;
        let start = axis.start(time);
        keep(bucket.take_if(|(own, _)| *own != start))?;
        // The size before holds until the first change.
        let (_, highest) =
            bucket.get_or_insert((start, if time > start { live } else { i128::MIN }));
        live += change;
        (*highest, largest) = (live.max(*highest), live.max(largest));
        Ok(())
    })?;
    keep(bucket).map(|()| largest)
}

/// The largest power of ten, up to `step`, that divides `nanos`.
fn common_step(mut step: u64, nanos: u64) -> u64 {
    while !nanos.is_multiple_of(step) {
        step /= 10;
    }
    step
}

fn set_key(start: u64, name: &[u8], key: &mut Vec<u8>) {
    key.clear();
    key.extend(start.to_be_bytes());
    key.extend_from_slice(name);
}

fn split_key(key: &[u8]) -> (u64, &[u8]) {
    key.split_first_chunk().map_or((0, key), |(start, name)| (u64::from_be_bytes(*start), name))
}
