//! The sum of all samples of an event, and how far their stacks can be trusted.

use crate::io::{plural, printable};
use crate::record::{Record, UNKNOWN};
use crate::summary::table::{Unit, percent};

#[derive(Clone, Default)]
pub struct Whole {
    /// The first event that was added, decoded.
    pub event: Vec<u8>,
    pub weight: i128,
    /// A record that does not say how many samples it stands for counts as one, here and below.
    pub samples: i128,
    pub without_stack: i128,
    pub with_unknown_leaf: i128,
    /// Whether there was such a record.
    pub is_uncounted: bool,
}

impl Whole {
    #[inline]
    pub fn add(&mut self, record: &Record<'_>, weight: i128) {
        if self.event.is_empty() {
            record.event().decode_into(&mut self.event);
        }
        let (samples, leaf) = (i128::from(record.count().unwrap_or(1)), record.leaf_symbol());
        self.weight += weight;
        self.samples += samples;
        self.without_stack += if leaf.is_empty() { samples } else { 0 };
        self.with_unknown_leaf += if leaf == UNKNOWN { samples } else { 0 };
        self.is_uncounted |= record.count().is_none();
    }

    pub fn unit(&self) -> Unit {
        Unit::of_sum(&self.event, self.weight, self.samples)
    }

    /// The event's name for a sentence.
    pub fn event_name(&self) -> String {
        if self.event.is_empty() { "[no event]".into() } else { printable(&self.event) }
    }

    /// Two lines: the total, and the share of samples that name no function.
    pub fn footer(&self) -> [String; 2] {
        let share = |part: i128| percent(part as f64 / self.samples.max(1) as f64);
        let samples = plural(self.samples, if self.is_uncounted { "record" } else { "sample" });
        [
            format!(
                "total: {} of {} in {samples}",
                self.unit().show(self.weight),
                self.event_name()
            ),
            format!(
                "{} have no stack and {} an unknown leaf",
                share(self.without_stack),
                share(self.with_unknown_leaf)
            ),
        ]
    }
}
