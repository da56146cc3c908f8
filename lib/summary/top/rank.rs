//! Groups ranked by their own cost or their total.

use crate::io::{Diagnostics, Result};
use crate::record::{Record, Text, event};
use crate::summary::key::{Groups, Key, Keys, Ranking};
use crate::summary::{Totals, Weighing};
use crate::tally::KeyTable;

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
    /// The weight of the samples whose leaf is in this group.
    pub own: i128,
    /// The weight of the samples with any frame in it.
    pub total: i128,
    /// How many samples `own` is made of, if the records say.
    pub samples: Option<i128>,
    /// All samples of this row's event.
    pub totals: &'a Totals,
}

/// If the event is among the keys, each event is ranked apart. Otherwise it must be given one.
pub struct Top {
    keys: Keys,
    weighing: Weighing,
    /// Own weight, total weight, samples, and records without a count.
    groups: Groups<4>,
    /// By the base name of the event if events are apart, else just one.
    totals: KeyTable<Totals>,
    budget: usize,
}

impl Top {
    pub fn new(keys: &Keys, weighing: &Weighing, budget: usize) -> Top {
        Top {
            keys: keys.clone(),
            weighing: weighing.clone(),
            groups: Groups::new(keys, budget),
            totals: KeyTable::new(),
            budget,
        }
    }

    #[inline]
    pub fn add(&mut self, record: &Record<'_>, weight: i128) -> Result<()> {
        let event = if self.keys.has(&Key::Event) { record.event() } else { Text::default() };
        let name = event::base_name(event.as_encoded());
        let id = self.totals.intern(&name, || Totals::new(&self.weighing));
        self.totals[id].add(record, weight);
        let count = record.count();
        let leaf = [weight, weight, count.unwrap_or(0).into(), count.is_none().into()];
        self.groups.add(record, leaf, Some([0, weight, 0, 0]))
    }

    /// Warns about the keys that no record had.
    pub fn warn(&self, diagnostics: &Diagnostics) {
        self.groups.warn(diagnostics);
    }

    /// The sums of each event, in the order in which they were met.
    pub fn totals(&self) -> impl Iterator<Item = &Totals> {
        self.totals.ids().map(|id| &self.totals[id])
    }

    /// Calls `visit` for the first `limit` rows of each event, or all if that is 0. Returns how
    /// many were left out.
    pub fn finish(
        self,
        sort: Sort,
        limit: usize,
        mut visit: impl FnMut(Row<'_>) -> Result<()>,
    ) -> Result<u64> {
        let Top { keys, groups, totals, budget, .. } = self;
        let event_of = |name: &[u8]| {
            let event = keys.part(name, &Key::Event).unwrap_or_default();
            totals.find(&event::base_name(event.as_encoded())).unwrap_or(0)
        };
        let mut ranking = Ranking::new(budget / 2);
        groups.finish(|name, sums @ [own, total, samples, _]| {
            let score = match sort {
                Sort::Own => own,
                Sort::Total => total,
                Sort::Samples => samples,
                Sort::Name => 0,
            };
            ranking.add(event_of(name), score, name, sums)
        })?;
        ranking.finish(limit, |name, [own, total, samples, uncounted]| {
            let samples = (uncounted == 0).then_some(samples);
            visit(Row { name, own, total, samples, totals: &totals[event_of(name)] })
        })
    }
}
