//! The first rows of a ranking, as pscat-top would print them.

use crate::io::Result;
use crate::output::top::{Sort, Top};
use crate::profile::Events;
use crate::profile::key::{Key, Keys};
use crate::record::Text;
use crate::tally::Budget;

pub(super) struct Ranked {
    pub rows: Vec<RankedRow>,
    pub left_out: u64,
}

pub(super) struct RankedRow {
    /// Decoded, and empty if absent.
    pub name: Vec<u8>,
    pub own: i128,
    pub total: i128,
}

pub(super) fn top(key: Key, budget: &Budget) -> Top {
    Top::new(&Keys::new([key]), budget)
}

impl Ranked {
    pub fn new(top: Top, events: &Events, limit: usize) -> Result<Ranked> {
        let mut rows = Vec::new();
        let left_out = top.finish(events, Sort::Own, limit, |row| {
            let name = Text::from_encoded(row.name).decode().into_owned();
            rows.push(RankedRow { name, own: row.cost.own, total: row.cost.total });
            Ok(())
        })?;
        Ok(Ranked { rows, left_out })
    }

    /// How many rows there would be without a limit.
    pub fn count(&self) -> i128 {
        self.rows.len() as i128 + i128::from(self.left_out)
    }
}
