//! The tally for keys of any bytes.

use super::Budget;
use super::runs::SpilledRuns;
use super::sort::sort_by;
use super::sums::{self, Sums, Visit};
use super::table::KeyTable;
use crate::io::Result;

/// Keeps `N` sums for each distinct key.
pub struct Tally<const N: usize> {
    table: KeyTable<Sums<N>>,
    runs: SpilledRuns,
    budget: Budget,
}

impl<const N: usize> Tally<N> {
    pub fn new(budget: &Budget) -> Tally<N> {
        Tally { table: KeyTable::new(), runs: SpilledRuns::default(), budget: budget.clone() }
    }

    pub fn is_empty(&self) -> bool {
        self.table.is_empty() && self.runs.is_empty()
    }

    #[inline]
    pub fn add(&mut self, key: &[u8], sums: Sums<N>) -> Result<()> {
        let id = self.table.intern(key, || [0; N]);
        sums::add(&mut self.table[id], sums);
        if self.budget.is_exceeded_by(self.table.size()) { self.spill() } else { Ok(()) }
    }

    /// Calls `visit` once for each key, in byte order.
    pub fn finish(mut self, visit: impl FnMut(&[u8], Sums<N>) -> Result<()>) -> Result<()> {
        self.drain(visit)
    }

    /// Like [`Tally::finish`], but it can be filled again.
    pub fn drain(&mut self, mut visit: impl FnMut(&[u8], Sums<N>) -> Result<()>) -> Result<()> {
        if self.runs.is_empty() {
            in_order(&self.table, &mut visit)?;
            self.table.reuse();
            return Ok(());
        }
        self.spill()?;
        sums::merge(std::mem::take(&mut self.runs), &mut self.budget, &mut visit)
    }

    #[cold]
    fn spill(&mut self) -> Result<()> {
        sums::spill(&mut self.runs, |visit| in_order(&self.table, visit))?;
        self.table.clear();
        self.budget.hold(0);
        Ok(())
    }
}

fn in_order<const N: usize>(table: &KeyTable<Sums<N>>, visit: Visit<'_, N>) -> Result<()> {
    let mut ids: Vec<u32> = table.ids().collect();
    sort_by(&mut ids, |&a, &b| table.key(a).cmp(table.key(b)));
    ids.into_iter().try_for_each(|id| visit(table.key(id), table[id]))
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::{Budget, Tally};

    #[test]
    fn spilling_changes_neither_the_sums_nor_their_order() {
        for (budget, spills) in [(0, true), (4 << 10, true), (64 << 20, false)] {
            let mut rng = fastrand::Rng::with_seed(1);
            let (mut tally, mut wanted) = (Tally::new(&Budget::new(budget)), BTreeMap::new());
            for _ in 0..1000 {
                let key: Vec<u8> =
                    (0..rng.usize(..7)).map(|_| [0, b'a', 255][rng.usize(..3)]).collect();
                let weight = i128::from(rng.i64(..));
                tally.add(&key, [weight, 1]).unwrap();
                let [total, count] = wanted.entry(key).or_insert([0, 0]);
                *total += weight;
                *count += 1;
            }
            assert_eq!(!tally.runs.is_empty(), spills, "budget {budget}");
            let mut found = Vec::new();
            let keep = |key: &[u8], sums| {
                found.push((key.to_vec(), sums));
                Ok(())
            };
            tally.finish(keep).unwrap();
            assert!(found == Vec::from_iter(wanted), "budget {budget}");
        }
    }
}
