//! Groups in order of a score, within a memory cap.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::{Key, Keys};
use crate::io::Result;
use crate::profile::{Events, Totals};
use crate::tally::{Budget, Sums, Tally};

/// With a higher limit, all groups are kept.
const MOST_LEADERS: usize = 1000;

/// Sorts by putting the score in front of the name, in a tally that can spill.
pub struct Ranking<const N: usize> {
    tally: Tally<N>,
    key: Vec<u8>,
    limit: usize,
    /// The highest scores in the first section. A group below all of them is only counted.
    leaders: BinaryHeap<Reverse<i128>>,
    left_out: u64,
}

impl<const N: usize> Ranking<N> {
    /// Of the first `limit` groups of each section, or of all if that is 0.
    pub fn new(limit: usize, budget: &Budget) -> Ranking<N> {
        let (key, leaders) = Default::default();
        Ranking { tally: Tally::new(budget), key, limit, leaders, left_out: 0 }
    }

    /// Adds a group. All of a lower `section` come first, whatever their scores.
    pub fn add(&mut self, section: u32, score: i128, name: &[u8], sums: Sums<N>) -> Result<()> {
        if section == 0 && (1..=MOST_LEADERS).contains(&self.limit) {
            self.leaders.push(Reverse(score));
            if self.leaders.len() > self.limit {
                self.leaders.pop();
            }
            // One that ties with the last leader may still win by its name.
            if self.leaders.peek().is_some_and(|Reverse(last)| score < *last) {
                self.left_out += 1;
                return Ok(());
            }
        }
        self.key.clear();
        self.key.extend(section.to_be_bytes());
        self.key.extend((score ^ i128::MAX).to_be_bytes());
        self.key.extend_from_slice(name);
        self.tally.add(&self.key, sums)
    }

    /// A score that orders as `real` does, with not-a-number lowest.
    pub fn score(real: f64) -> i128 {
        let size = i128::from(real.abs().to_bits());
        match real {
            _ if real.is_nan() => i128::MIN,
            ..0.0 => -size,
            _ => size,
        }
    }

    /// Calls `visit` for each group within the limit: highest score first, and ties by name.
    /// Returns how many were left out.
    pub fn finish(self, mut visit: impl FnMut(&[u8], Sums<N>) -> Result<()>) -> Result<u64> {
        let Ranking { tally, limit, mut left_out, .. } = self;
        let (mut current, mut shown) = ([0; 4], 0);
        tally.finish(|key, sums| {
            let (section, name) = (&key[..4], &key[4 + size_of::<i128>()..]);
            if section != current {
                current.copy_from_slice(section);
                shown = 0;
            }
            if limit != 0 && shown == limit {
                left_out += 1;
                return Ok(());
            }
            shown += 1;
            visit(name, sums)
        })?;
        Ok(left_out)
    }
}

/// The parts of a ranking: one for each event if that is among the keys, and otherwise just one.
pub struct Sections<'a> {
    keys: &'a Keys,
    events: &'a Events,
    /// The event of each.
    order: Vec<u32>,
}

impl<'a> Sections<'a> {
    pub fn new(keys: &'a Keys, events: &'a Events) -> Sections<'a> {
        Sections { keys, events, order: events.kept().collect() }
    }

    /// The section of the group `name`.
    pub fn place(&self, name: &[u8]) -> u32 {
        let spelling = self.keys.part(name, &Key::Event);
        let event = spelling.and_then(|spelling| self.events.find(spelling.as_encoded()));
        self.order.iter().position(|id| Some(*id) == event).unwrap_or(0) as u32
    }

    /// All samples of the event of the group `name`.
    pub fn totals(&self, name: &[u8]) -> &'a Totals {
        self.events.totals(self.order[self.place(name) as usize])
    }
}
