//! One event divided by another, for each group.

use crate::io::{Diagnostics, Result};
use crate::record::Record;
use crate::summary::key::{Groups, Keys, Ranking};
use crate::summary::{Events, Totals, Weighing};

/// In each pair the numerator comes first.
pub struct Ratios {
    events: [Events; 2],
    totals: [Totals; 2],
    groups: Groups<2>,
    budget: usize,
}

impl Ratios {
    pub fn new(keys: &Keys, events: [Weighing; 2], budget: usize) -> Ratios {
        let totals = events.each_ref().map(Totals::new);
        let events = events.map(|weighing| Events::one(weighing).grouped_by(keys));
        Ratios { events, totals, groups: Groups::new(keys, budget), budget }
    }

    /// A record can be of both events, as in `cycles:k` per `cycles`.
    pub fn add(&mut self, record: &Record<'_>) -> Result<()> {
        let weights = [self.events[0].weigh(record)?, self.events[1].weigh(record)?];
        if weights == [None; 2] {
            return Ok(());
        }
        for (totals, weight) in self.totals.iter_mut().zip(weights) {
            weight.into_iter().for_each(|weight| totals.add(record, weight));
        }
        self.groups.add(record, weights.map(Option::unwrap_or_default), None)
    }

    /// Warns about the events and keys that no record had.
    pub fn warn(&self, diagnostics: &Diagnostics) {
        self.events.iter().for_each(|event| event.warn(diagnostics));
        self.groups.warn(diagnostics);
    }

    pub fn totals(&self) -> &[Totals; 2] {
        &self.totals
    }

    /// Infinite for x/0, and not a number for 0/0.
    pub fn quotient([numerator, denominator]: [i128; 2]) -> f64 {
        numerator as f64 / denominator as f64
    }

    /// Calls `visit` with the sums of the `limit` groups with the highest ratios, among those
    /// whose denominator is `least` or more. Returns how many of those were left out, and
    /// how many groups had less.
    pub fn finish(
        self,
        least: Option<i128>,
        limit: usize,
        visit: impl FnMut(&[u8], [i128; 2]) -> Result<()>,
    ) -> Result<(u64, u64)> {
        let mut hidden = 0;
        let mut ranking = Ranking::new(self.budget / 2);
        self.groups.finish(|name, sums| {
            if least.is_some_and(|least| sums[1] < least) {
                hidden += 1;
                return Ok(());
            }
            ranking.add(0, Ranking::<2>::score(Ratios::quotient(sums)), name, sums)
        })?;
        Ok((ranking.finish(limit, visit)?, hidden))
    }
}
