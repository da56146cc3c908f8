//! The external sort: sorted runs go to a temporary file, and are merged within a budget.
//!
//! All runs share one file, so a merge needs one descriptor however large it is. The file has no
//! name, so nothing is left behind even after a kill.

use std::fs::File;
use std::io;
use std::sync::Arc;

use super::merge::{Merge, Run, Writer};

/// How much of a run is read at a time: less when there are many, to save a pass over them all.
const MOST_BUFFER: usize = 32 << 10;
const LEAST_BUFFER: usize = 4 << 10;

pub(super) struct SpilledRuns {
    /// Created for the first run.
    file: Option<Arc<File>>,
    /// Oldest first.
    runs: Vec<Run>,
    /// What a merge may use.
    budget: usize,
}

impl SpilledRuns {
    pub fn new(budget: usize) -> SpilledRuns {
        SpilledRuns { file: None, runs: Vec::new(), budget }
    }

    pub fn is_empty(&self) -> bool {
        self.runs.is_empty()
    }

    /// Adds a run. `produce` pushes its entries, in order.
    pub fn write(&mut self, produce: impl FnOnce(&mut Writer) -> io::Result<()>) -> io::Result<()> {
        let file = match &self.file {
            Some(file) => file,
            None => self.file.insert(Arc::new(tempfile::tempfile()?)),
        };
        let mut writer = Writer::new(Arc::clone(file))?;
        produce(&mut writer)?;
        self.runs.push(writer.finish()?);
        Ok(())
    }

    /// Hands all runs over to `merge`; later ones go to a new file. If the budget does not allow
    /// reading them all at once, groups of them are merged first.
    pub fn move_to(&mut self, merge: &mut Merge) -> io::Result<()> {
        let longest = self.runs.iter().map(|run| run.longest).max().unwrap_or(0);
        let at_once = (self.budget / (LEAST_BUFFER + longest)).max(2);
        while self.runs.len() > at_once {
            let mut many = self.take().into_iter();
            while many.len() > 0 {
                let mut group = Merge::default();
                self.open(many.by_ref().take(at_once).collect(), &mut group)?;
                self.write(|writer| copy(group, writer))?;
            }
        }
        let runs = self.take();
        self.open(runs, merge)
    }

    fn take(&mut self) -> Vec<Run> {
        self.file = None;
        std::mem::take(&mut self.runs)
    }

    fn open(&self, runs: Vec<Run>, merge: &mut Merge) -> io::Result<()> {
        let share = self.budget / runs.len().max(1);
        runs.into_iter().try_for_each(|run| {
            let buffer = share.saturating_sub(run.longest).clamp(LEAST_BUFFER, MOST_BUFFER);
            merge.add(run, buffer)
        })
    }
}

fn copy(mut merge: Merge, writer: &mut Writer) -> io::Result<()> {
    let mut key = Vec::new();
    while let Some(next) = merge.peek() {
        next.clone_into(&mut key);
        writer.push(&key, merge.pop()?)?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// With no budget, two runs are merged at a time, in several passes.
    #[test]
    fn a_merge_is_sorted_and_keeps_equal_keys_in_the_order_of_their_runs() {
        for (seed, budget) in [0, 3 * LEAST_BUFFER, 1 << 20].into_iter().enumerate() {
            let mut rng = fastrand::Rng::with_seed(seed as u64);
            let (mut runs, mut written) = (SpilledRuns::new(budget), Vec::new());
            for number in 0..21 {
                let len = if number == 5 { 0 } else { rng.usize(..200) };
                let mut key = || "ab".repeat(rng.usize(..90)) + &"c".repeat(rng.usize(..3));
                let mut keys: Vec<Vec<u8>> = (0..len).map(|_| key().into_bytes()).collect();
                keys.sort();
                runs.write(|run| keys.iter().try_for_each(|key| run.push(key, &[number]))).unwrap();
                written.extend(keys.into_iter().map(|key| (key, vec![number])));
            }
            let (mut merge, mut merged) = (Merge::default(), Vec::new());
            runs.move_to(&mut merge).unwrap();
            while let Some(key) = merge.peek().map(<[u8]>::to_vec) {
                merged.push((key, merge.pop().unwrap().to_vec()));
            }
            written.sort();
            assert!(merged == written, "budget {budget}");
        }
    }
}
