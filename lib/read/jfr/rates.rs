//! Finds out whether async-profiler's `--ratelimit` was reached.
//!
//! It has a budget of samples for each second, and discards the others without counting them. So
//! some may be missing only if a second has as many samples as the limit.

use std::collections::BTreeMap;

use super::events::Measure;

/// Samples are counted by the tenth of a second, since they are not in the order of time.
const SLOT: u64 = 100_000_000;
/// Any second lies within so many slots.
const WINDOW: u64 = 11;

/// The samples of an event that has a limit.
#[derive(Default)]
pub struct Rate {
    /// The samples in each slot, counted from 1970.
    slots: BTreeMap<u64, u64>,
    /// The limit, once it has been reached.
    pub reached: Option<u64>,
}

pub type Rates = BTreeMap<Measure, Rate>;

impl Rate {
    pub fn add(&mut self, time: u64) {
        if self.reached.is_none() {
            *self.slots.entry(time / SLOT).or_default() += 1;
        }
    }

    /// Call it after each chunk. Only the slots that the next may continue are kept.
    pub fn compare(&mut self, limit: u64) {
        let second = |first| self.slots.range(first..first + WINDOW).map(|(_, count)| count).sum();
        if self.slots.keys().any(|&first| limit <= second(first)) {
            self.reached = Some(limit);
        }
        let last = self.slots.keys().next_back().copied().unwrap_or(0);
        self.slots.retain(|slot, _| slot + WINDOW > last);
    }
}
