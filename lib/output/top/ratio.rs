//! One event divided by another, for each group.

use crate::io::{Diagnostics, Result};
use crate::profile::key::{Groups, Keys, Ranking};
use crate::profile::{Events, Names, Totals, Weighed, Weighing};
use crate::record::Record;
use crate::tally::Budget;

/// In each pair the numerator comes first.
pub struct Ratios {
    /// A name may select two events, as `cycles` does `cycles` and `cycles:k`. Which of them counts
    /// is known only at the end.
    events: [Events; 2],
    /// For each side, the sums of those two.
    groups: Groups<4>,
    budget: Budget,
}

impl Ratios {
    pub fn new(keys: &Keys, events: [Weighing; 2], has_footer: bool, budget: &Budget) -> Ratios {
        let [above, below] = events.map(|weighing| Events::one(weighing).grouped_by(keys));
        // Both see the same losses, and one is enough to warn of them.
        let events = [above.with_footer(has_footer), below.with_footer(true)];
        Ratios {
            events,
            groups: Groups::new(keys, Names::AS_RECORDED, budget),
            budget: budget.clone(),
        }
    }

    /// A record can be of both events, as in `cycles:k` per `cycles`.
    pub fn add(&mut self, record: &Record<'_>) -> Result<()> {
        let mut sums = None;
        for (side, events) in self.events.iter_mut().enumerate() {
            if let Some(Weighed { weight, event, .. }) = events.weigh(record)? {
                sums.get_or_insert([0; 4])[Ratios::place(side, event)] = weight;
            }
        }
        sums.map_or(Ok(()), |sums| self.groups.add(record, sums, None))
    }

    fn place(side: usize, event: u32) -> usize {
        2 * side + usize::from(event > 0)
    }

    /// Warns about the events and keys that no record had.
    pub fn warn(&self, diagnostics: &Diagnostics) {
        self.events.iter().for_each(|event| event.warn(diagnostics));
        self.groups.warn(diagnostics);
    }

    pub fn totals(&self) -> [Totals; 2] {
        self.events.each_ref().map(Events::main_totals)
    }

    pub fn loss_sentences(&self) -> Vec<String> {
        self.events[0].loss_sentences()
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
        let mut ranking = Ranking::new(limit, &self.budget);
        let places = [0, 1].map(|side| Ratios::place(side, self.events[side].main().unwrap_or(0)));
        self.groups.finish(|name, sums| {
            let sums = places.map(|place| sums[place]);
            if least.is_some_and(|least| sums[1] < least) {
                hidden += 1;
                return Ok(());
            }
            ranking.add(0, Ranking::<2>::score(Ratios::quotient(sums)), name, sums)
        })?;
        Ok((ranking.finish(visit)?, hidden))
    }
}
