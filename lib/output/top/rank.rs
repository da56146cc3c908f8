//! Groups ranked by their own cost or their total.

use crate::io::{Diagnostics, Result};
use crate::profile::key::{Groups, Keys, Ranking, Sections};
use crate::profile::{Cost, Events, Names, Totals, Weighed};
use crate::record::Record;
use crate::tally::Budget;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Sort {
    #[default]
    Own,
    Total,
    Samples,
    Name,
}

pub struct Row<'a> {
    /// See [`Keys::cells`].
    pub name: &'a [u8],
    pub cost: Cost,
    /// How many samples its own cost is made of, if the records say.
    pub samples: Option<i128>,
    /// All samples of this row's event.
    pub totals: &'a Totals,
}

/// If the event is among the keys, each event is ranked apart. Otherwise it must be given one.
pub struct Top {
    keys: Keys,
    /// Own weight, total weight, samples, and records without a count.
    groups: Groups<4>,
    budget: Budget,
}

impl Top {
    pub fn new(keys: &Keys, budget: &Budget) -> Top {
        Top {
            keys: keys.clone(),
            groups: Groups::new(keys, Names::AS_RECORDED, budget),
            budget: budget.clone(),
        }
    }

    #[inline]
    pub fn add(&mut self, record: &Record<'_>, Weighed { weight, .. }: Weighed) -> Result<()> {
        let count = record.count();
        let leaf = [weight, weight, count.unwrap_or(0).into(), count.is_none().into()];
        self.groups.add(record, leaf, Some([0, weight, 0, 0]))
    }

    /// Warns about the keys that no record had.
    pub fn warn(&self, diagnostics: &Diagnostics) {
        self.groups.warn(diagnostics);
    }

    /// Calls `visit` for the first `limit` rows of each event, or all if that is 0. Returns how
    /// many were left out.
    pub fn finish(
        self,
        events: &Events,
        sort: Sort,
        limit: usize,
        mut visit: impl FnMut(Row<'_>) -> Result<()>,
    ) -> Result<u64> {
        let sections = Sections::new(&self.keys, events);
        let mut ranking = Ranking::new(limit, &self.budget);
        self.groups.finish(|name, sums @ [own, total, samples, _]| {
            let score = match sort {
                Sort::Own => own,
                Sort::Total => total,
                Sort::Samples => samples,
                Sort::Name => 0,
            };
            ranking.add(sections.place(name), score, name, sums)
        })?;
        ranking.finish(|name, [own, total, samples, uncounted]| {
            let samples = (uncounted == 0).then_some(samples);
            visit(Row { name, cost: Cost { own, total }, samples, totals: sections.totals(name) })
        })
    }
}
