//! Groups ranked by their own cost or their total.

use super::Whole;
use crate::cli::Session;
use crate::io::Result;
use crate::record::{Record, Text, event};
use crate::summary::key::{Groups, Key, Keys, Ranking};
use crate::tally::Table;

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
    pub whole: &'a Whole,
}

/// If the event is among the keys, each event is ranked apart. Otherwise it must be given one.
pub struct Top {
    keys: Keys,
    /// Own weight, total weight, samples, and records without a count.
    groups: Groups<4>,
    /// By the base name of the event if events are apart, else just one.
    wholes: Table<Whole>,
    budget: usize,
}

impl Top {
    pub fn new(keys: &Keys, budget: usize) -> Top {
        Top { keys: keys.clone(), groups: Groups::new(keys, budget), wholes: Table::new(), budget }
    }

    #[inline]
    pub fn add(&mut self, record: &Record<'_>, weight: i128) -> Result<()> {
        let event = if self.keys.has(&Key::Event) { record.event() } else { Text::default() };
        let whole = self.wholes.intern(&event::base_name(event.as_encoded()), Whole::default);
        self.wholes[whole].add(record, weight);
        let count = record.count();
        let leaf = [weight, weight, count.unwrap_or(0).into(), count.is_none().into()];
        self.groups.add(record, leaf, Some([0, weight, 0, 0]))
    }

    /// Warns about the keys that no record had.
    pub fn warn(&self, session: &Session) {
        self.groups.warn(session.diagnostics());
    }

    /// The sums of each event, in the order in which they were met.
    pub fn wholes(&self) -> impl Iterator<Item = &Whole> {
        self.wholes.ids().map(|id| &self.wholes[id])
    }

    /// Calls `visit` for the first `limit` rows of each event, or all if that is 0. Returns how
    /// many were left out.
    pub fn finish(
        self,
        sort: Sort,
        limit: usize,
        mut visit: impl FnMut(Row<'_>) -> Result<()>,
    ) -> Result<u64> {
        let Top { keys, groups, wholes, budget } = self;
        let whole_of = |name: &[u8]| {
            let event = keys.part(name, &Key::Event).unwrap_or_default();
            wholes.find(&event::base_name(event.as_encoded())).unwrap_or(0)
        };
        let mut ranking = Ranking::new(budget / 2);
        groups.finish(|name, sums @ [own, total, samples, _]| {
            let score = match sort {
                Sort::Own => own,
                Sort::Total => total,
                Sort::Samples => samples,
                Sort::Name => 0,
            };
            ranking.add(whole_of(name), score, name, sums)
        })?;
        ranking.finish(limit, |name, [own, total, samples, uncounted]| {
            let samples = (uncounted == 0).then_some(samples);
            visit(Row { name, own, total, samples, whole: &wholes[whole_of(name)] })
        })
    }
}
