//! The records that stand for samples which are missing.
//!
//! A loss has the event `lost` and no frames. Its value and count are 0, so that awk may add up
//! either column without knowing about it, and its tags say what happened:
//!
//! ```text
//! loss=overflow;missed=412
//! loss=throttled;missed=30;length=7500000
//! loss=cut
//! ```
//!
//! Under `--switches` an overflow has the number of lost records as its value, and a count of 1.

use super::{Column, Record, Sample, Tags, Text, number};
use crate::io::plural;

pub const EVENT: &str = "lost";

const CAUSE_TAG: &str = "loss";
const MISSED_TAG: &str = "missed";
const LENGTH_TAG: &str = "length";

/// Why samples are missing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cause {
    /// The recorder could not keep up, and dropped them.
    Overflow,
    /// The kernel stopped sampling for a while.
    Throttled,
    /// The file ends early or is damaged, so nobody knows how many there were.
    Cut,
}

/// Samples that are missing just before the time of a record.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Loss {
    pub cause: Cause,
    /// How many samples, if that is known. For throttling it is an estimate.
    pub missed: Option<u64>,
    /// How many nanoseconds it lasted, if that is known.
    pub length: Option<u64>,
}

/// All that a stream says it lacks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Losses {
    /// Samples that the recorder dropped.
    pub dropped: u64,
    /// Samples that were not taken because of throttling.
    pub throttled: u64,
    /// Whether more were dropped, or throttled, and nobody said how many.
    has_uncounted: bool,
    has_uncounted_throttle: bool,
    pub is_cut: bool,
}

impl Cause {
    fn word(self) -> &'static str {
        match self {
            Cause::Overflow => "overflow",
            Cause::Throttled => "throttled",
            Cause::Cut => "cut",
        }
    }
}

impl Loss {
    /// The end of a file that could not be read to its end.
    pub const CUT: Loss = Loss { cause: Cause::Cut, missed: None, length: None };

    /// Samples that were taken and then dropped.
    pub fn overflow(missed: Option<u64>) -> Loss {
        Loss { cause: Cause::Overflow, missed, length: None }
    }

    /// Whether `record` is a loss rather than a sample.
    #[inline]
    pub fn is_one(record: &Record<'_>) -> bool {
        record.column(Column::Event) == EVENT.as_bytes() && record.text(Column::Stack).is_empty()
    }

    /// The loss that `record` stands for, unless it is a sample.
    #[inline]
    pub fn of(record: &Record<'_>) -> Option<Loss> {
        Loss::is_one(record).then(|| Loss::from_tags(record.value(), |key| record.tag(key)))
    }

    /// The same for a record that is still to be written.
    #[inline]
    pub fn of_sample(sample: &Sample) -> Option<Loss> {
        let is_one = sample.stack.is_empty() && sample.event == EVENT;
        is_one.then(|| Loss::from_tags(sample.value, |key| sample.tags.get(key)))
    }

    /// A record without the tags is an overflow of as many records as its value says.
    #[cold]
    fn from_tags<'a>(value: i64, tag: impl Fn(&str) -> Option<Text<'a>>) -> Loss {
        let amount = |key| tag(key).and_then(|text| number::parse(text.as_encoded()));
        let word = tag(CAUSE_TAG).unwrap_or_default();
        let cause = [Cause::Throttled, Cause::Cut].into_iter().find(|cause| word == cause.word());
        let valued = u64::try_from(value).ok().filter(|value| *value > 0);
        Loss {
            cause: cause.unwrap_or(Cause::Overflow),
            missed: amount(MISSED_TAG).or(valued),
            length: amount(LENGTH_TAG),
        }
    }

    /// Makes `sample`, which has whatever is known of the time, CPU and thread, the record of this.
    pub fn describe(&self, sample: &mut Sample) {
        sample.event.set(EVENT);
        (sample.value, sample.count) = (0, Some(0));
        sample.stack.clear();
        sample.tags.clear();
        self.push_tags(&mut sample.tags);
    }

    /// The record of this loss, at no particular time.
    pub fn to_sample(self) -> Sample {
        let mut sample = Sample::default();
        self.describe(&mut sample);
        sample
    }

    /// Whether `key` is one of the tags that describe a loss.
    pub fn is_own_tag(key: Text<'_>) -> bool {
        [CAUSE_TAG, MISSED_TAG, LENGTH_TAG].iter().any(|own| key == *own)
    }

    fn push_tags(&self, tags: &mut Tags) {
        tags.push(CAUSE_TAG, self.cause.word());
        for (key, amount) in [(MISSED_TAG, self.missed), (LENGTH_TAG, self.length)] {
            if let Some(amount) = amount {
                tags.push(key, amount.to_string());
            }
        }
    }
}

impl Losses {
    pub fn add(&mut self, loss: Loss) {
        match (loss.cause, loss.missed) {
            (Cause::Cut, _) => self.is_cut = true,
            (Cause::Overflow, None) => self.has_uncounted = true,
            (Cause::Throttled, None) => self.has_uncounted_throttle = true,
            (Cause::Overflow, Some(missed)) => self.dropped = self.dropped.saturating_add(missed),
            (Cause::Throttled, Some(missed)) => {
                self.throttled = self.throttled.saturating_add(missed);
            }
        }
    }

    /// The fewest losses that add up to these.
    pub fn each(&self) -> impl Iterator<Item = Loss> + use<> {
        let throttled =
            Loss { cause: Cause::Throttled, missed: Some(self.throttled), length: None };
        let losses = [
            (self.dropped > 0).then_some(Loss::overflow(Some(self.dropped))),
            self.has_uncounted.then_some(Loss::overflow(None)),
            (self.throttled > 0).then_some(throttled),
            self.has_uncounted_throttle.then_some(Loss { missed: None, ..throttled }),
            self.is_cut.then_some(Loss::CUT),
        ];
        losses.into_iter().flatten()
    }

    /// The share of all samples that is missing, where `kept` samples of all events are not.
    /// `None` if nobody knows.
    pub fn share(&self, kept: u64) -> Option<f64> {
        let missed = self.dropped as f64 + self.throttled as f64;
        let is_known = !self.is_cut && !self.has_uncounted && !self.has_uncounted_throttle;
        is_known.then(|| missed / (missed + kept as f64).max(1.0))
    }

    /// A sentence for each kind of loss, with its remedy. `kept` is as for [`Losses::share`].
    pub fn sentences(&self, kept: u64) -> Vec<String> {
        const UNCOUNTED: &str = "an unknown number of samples";
        let all = kept as f64 + self.dropped as f64 + self.throttled as f64;
        let amount = |missed: u64| {
            let percent = 100.0 * missed as f64 / all;
            let share =
                if percent < 0.05 { "under 0.1%".into() } else { format!("up to {percent:.1}%") };
            // A filter may have dropped samples, and nobody knows whether it would have kept these.
            format!("{} ({share} of this profile)", plural(missed, "sample"))
        };
        let sentence = |loss: Loss| match (loss.cause, loss.missed) {
            (Cause::Cut, _) => "the recording is cut short or damaged, and the rest is lost".into(),
            (Cause::Throttled, missed) => format!(
                "the kernel throttled sampling and lost {}; record with a lower -F",
                missed.map_or(UNCOUNTED.into(), |missed| format!("about {}", amount(missed)))
            ),
            (Cause::Overflow, missed) => format!(
                "the recorder lost {}; record at a lower rate or with larger buffers (perf's -m)",
                missed.map_or(UNCOUNTED.into(), amount)
            ),
        };
        self.each().map(sentence).collect()
    }
}
