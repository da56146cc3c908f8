//! The tally for keys of any bytes.

use super::runs::Runs;
use super::sums::{self, Sums, Visit};
use super::table::Table;
use crate::io::Result;

/// Keeps `N` sums for each distinct key.
pub struct Tally<const N: usize> {
    table: Table<Sums<N>>,
    runs: Runs,
    budget: usize,
}

impl<const N: usize> Tally<N> {
    /// A tally that spills rather than use more than `budget` bytes.
    pub fn new(budget: usize) -> Tally<N> {
        Tally { table: Table::new(), runs: Runs::new(budget), budget }
    }

    #[inline]
    pub fn add(&mut self, key: &[u8], sums: Sums<N>) -> Result<()> {
        let id = self.table.intern(key, || [0; N]);
        sums::add(&mut self.table[id], sums);
        if self.table.size() > self.budget { self.spill() } else { Ok(()) }
    }

    /// Calls `visit` once for each key, in byte order.
    pub fn finish(mut self, mut visit: impl FnMut(&[u8], Sums<N>) -> Result<()>) -> Result<()> {
        if self.runs.is_empty() {
            return in_order(&self.table, &mut visit);
        }
        self.spill()?;
        sums::merge(self.runs, &mut visit)
    }

    #[cold]
    fn spill(&mut self) -> Result<()> {
        sums::spill(&mut self.runs, |visit| in_order(&self.table, visit))?;
        self.table.clear();
        Ok(())
    }
}

fn in_order<const N: usize>(table: &Table<Sums<N>>, visit: Visit<'_, N>) -> Result<()> {
    let mut ids: Vec<u32> = table.ids().collect();
    ids.sort_unstable_by(|&a, &b| table.key(a).cmp(table.key(b)));
    ids.into_iter().try_for_each(|id| visit(table.key(id), table[id]))
}
