//! From sums to the time in one span, and how far that can be trusted.

use std::ops::Range;

use super::join::Totals;
use super::spans::{Chosen, Slowest, Spans};
use super::{CLAIMED, MEASURED, Pair, SAMPLED, SLOW, TYPICAL, Times};
use crate::filter::wait::stretch::{Activity, Stretch, Unplaced};
use crate::io::{Diagnostics, Error, Result, Seen, plural};
use crate::record::{Losses, Unit};

/// Fewer slow spans than this may have no cause in common.
const FEWEST_SLOW: u64 = 10;
/// With fewer samples than this, a share of the running time is a rough guess.
const FEWEST_SAMPLES: u64 = 100;

/// What the input has besides spans.
#[derive(Default)]
pub struct Coverage {
    pub losses: Losses,
    pub other_events: Seen,
    /// From the first start to the last end of wall time.
    times: Option<Range<u64>>,
    records: u64,
    shortest_sample: Option<u64>,
    without_time: u64,
    without_thread: u64,
}

impl Coverage {
    #[inline]
    pub fn place(&mut self, stretch: std::result::Result<Stretch, Unplaced>) -> Option<Stretch> {
        let Stretch { times: Range { start, end }, activity, held_up, .. } = match &stretch {
            Ok(stretch) => stretch,
            Err(lack) => {
                self.without_time += u64::from(*lack == Unplaced::NoTime);
                self.without_thread += u64::from(*lack == Unplaced::NoThread);
                return None;
            }
        };
        self.records += 1;
        let all = self.times.get_or_insert(*start..*end);
        *all = all.start.min(*start)..all.end.max(*end);
        if *activity == Activity::Sample && start < end {
            let least = self.shortest_sample.get_or_insert(u64::MAX);
            *least = (end - start - held_up).min(*least);
        }
        stretch.ok()
    }

    pub fn is_empty(&self) -> bool {
        self.records == 0
    }

    /// That of the clock, if there is one.
    pub fn period(&self) -> u64 {
        self.shortest_sample.unwrap_or(0)
    }

    /// Returns the time that was recorded. Fails if there is nothing to join.
    pub fn check(&self, spans: &Spans, diagnostics: &Diagnostics) -> Result<Range<u64>> {
        for (count, lack, remedy) in [
            (self.without_time, "a time", "py-spy gives none, and merging drops them"),
            (self.without_thread, "a thread id", "V8 gives none to workers"),
        ] {
            let message = format!(
                "{} of wall time cannot be put in spans for lack of {lack}; {remedy}, so record \
                with `pscat-run --wall --recorder perf`",
                plural(count, "record")
            );
            match count {
                0 => {}
                _ if self.records == 0 => return Err(Error::invalid(message)),
                _ => diagnostics.warn("missing columns", message),
            }
        }
        let others = &self.other_events;
        let only = if others.is_empty() { String::new() } else { format!(", only {others}") };
        Err(Error::invalid(match (self.times.clone(), spans.is_empty()) {
            (Some(times), false) => {
                let sentences = self.losses.sentences(self.records);
                sentences.iter().for_each(|sentence| diagnostics.warn("lost samples", sentence));
                return Ok(times);
            }
            (Some(_), true) => {
                "there are no spans; record with `pscat-run --span FUNCTION`, or give --spans FILE"
                    .into()
            }
            (None, true) => format!(
                "there are no records of spans or of wall time{only}; record with \
                `pscat-run --span FUNCTION`"
            ),
            (None, false) => format!(
                "there is no wall time to put in the spans{only}; record with `pscat-run --wall`, \
                or add what `pscat-wait` writes without options"
            ),
        }))
    }
}

pub struct Verdict {
    pub(super) chosen: Chosen,
    totals: Totals,
    /// Whether running time is known from a clock's samples rather than measured.
    pub(super) has_clock: bool,
    /// The length of a sample in each group, or 0.
    periods: Pair<f64>,
    pub(super) losses: Losses,
}

impl Verdict {
    pub(super) fn new(chosen: Chosen, totals: Totals, coverage: &Coverage) -> Verdict {
        let has_clock = totals.overlaps.are_of_a_clock();
        let periods = totals.touching.map(|touching| match touching {
            (0, _) if has_clock => coverage.period() as f64,
            (count, lengths) => lengths as f64 / count.max(1) as f64,
        });
        Verdict { chosen, totals, has_clock, periods, losses: coverage.losses }
    }

    /// What a nanosecond of a clock's sample stands for. The running time in a group is known, as
    /// that in which its threads did not wait, and the samples only say how to divide it.
    pub(super) fn scale(&self, group: usize) -> f64 {
        self.totals.running[group] as f64 / self.totals.times[SAMPLED + group].max(1) as f64
    }

    /// The time that `times` make in one span of each group.
    pub(super) fn means(&self, times: Times) -> Pair<f64> {
        self.per_span(|group| {
            let running = match self.has_clock {
                true => times[SAMPLED + group] as f64 * self.scale(group),
                false => times[CLAIMED + group] as f64,
            };
            times[MEASURED + group] as f64 + running
        })
    }

    pub(super) fn lengths(&self) -> Pair<f64> {
        self.per_span(|group| self.chosen.lengths[group] as f64)
    }

    /// The running time of a group in which no sample was taken.
    pub(super) fn unsampled(&self) -> Pair<f64> {
        let Totals { running, samples, .. } = self.totals;
        let is_unsampled = |group: usize| self.has_clock && samples[group] == 0;
        self.per_span(|group| if is_unsampled(group) { running[group] as f64 } else { 0.0 })
    }

    /// The time that no record covers.
    pub(super) fn unrecorded(&self) -> Pair<f64> {
        let Totals { times, running, .. } = self.totals;
        self.per_span(|group| {
            let running = if self.has_clock { running[group] } else { times[CLAIMED + group] };
            (self.chosen.lengths[group] - times[MEASURED + group] - running) as f64
        })
    }

    fn per_span(&self, sum: impl Fn(usize) -> f64) -> Pair<f64> {
        [SLOW, TYPICAL].map(|group| sum(group) / self.chosen.counts[group].max(1) as f64)
    }

    /// Says that the spans of `group` are shorter than the sampling period, if they are.
    pub(super) fn brevity(&self, group: usize) -> Option<String> {
        let (length, name) = (self.lengths()[group], ["slow", "typical"][group]);
        (self.chosen.counts[group] > 0 && length < self.periods[group]).then(|| {
            let [length, period] =
                [length, self.periods[group]].map(|it| Unit::Nanoseconds.show_real(it));
            let basis = match self.totals.samples[group] {
                0 => "no sample shows where they ran".into(),
                count => format!("where they ran is judged from {}", plural(count, "sample")),
            };
            format!(
                "{name} spans ({length}) are shorter than the sampling period ({period}), so \
                {basis}; for more, record for longer or raise pscat-run's --rate"
            )
        })
    }

    /// Whether short typical spans make up for that by their number.
    pub(super) fn has_enough_typical_samples(&self) -> bool {
        self.totals.samples[TYPICAL] >= FEWEST_SAMPLES
    }

    pub(super) fn check(&self, diagnostics: &Diagnostics) -> Result<()> {
        let Chosen { slowest, all, longest, counts, lengths, .. } = self.chosen;
        if !self.totals.have_thread && lengths != [0; 2] {
            return Err(Error::invalid(
                "no wall time is of the spans' threads; give each span the id that gettid() \
                returns in its thread, and record in the same container",
            ));
        }
        let warn = |message: String| diagnostics.warn("the spans", message);
        let (spans, longest) = (plural(all, "span"), Unit::Nanoseconds.show(longest.into()));
        let remedy = match slowest {
            Slowest::Percent(_) => "a larger share",
            Slowest::AtLeast(_) => "a shorter time",
        };
        match counts {
            [0, _] => warn(format!(
                "none of {spans} is that slow, as the longest took {longest}; give --slowest {remedy}"
            )),
            [slow @ ..FEWEST_SLOW, _] => warn(format!(
                "too few slow spans to tell a cause from chance: {slow} of {spans}; record for \
                longer, or give --slowest {remedy}"
            )),
            [_, 0] => warn(format!(
                "all {spans} are slow, so none is typical; give --slowest a longer time"
            )),
            _ => {}
        }
        let of_typical = || self.brevity(TYPICAL).filter(|_| !self.has_enough_typical_samples());
        self.brevity(SLOW).or_else(of_typical).into_iter().for_each(warn);
        Ok(())
    }
}
