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

#[derive(Default)]
pub(super) struct SpilledRuns {
    /// Created for the first run.
    file: Option<Arc<File>>,
    /// Oldest first.
    runs: Vec<Run>,
}

impl SpilledRuns {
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

    /// Hands all runs over to `merge`; later ones go to a new file. If `budget` bytes are too few
    /// to read them all at once, groups of them are merged first. Returns the bytes that it takes.
    pub fn move_to(&mut self, merge: &mut Merge, budget: usize) -> io::Result<usize> {
        let longest = self.runs.iter().map(|run| run.longest).max().unwrap_or(0);
        let at_once = (budget / (LEAST_BUFFER + longest)).max(2);
        while self.runs.len() > at_once {
            let mut many = self.take().into_iter();
            while many.len() > 0 {
                let mut group = Merge::default();
                open(many.by_ref().take(at_once).collect(), &mut group, budget)?;
                self.write(|writer| copy(group, writer))?;
            }
        }
        open(self.take(), merge, budget)
    }

    fn take(&mut self) -> Vec<Run> {
        self.file = None;
        std::mem::take(&mut self.runs)
    }
}

fn open(runs: Vec<Run>, merge: &mut Merge, budget: usize) -> io::Result<usize> {
    let share = budget / runs.len().max(1);
    runs.into_iter().try_fold(0, |taken, run| {
        let buffer = share.saturating_sub(run.longest).clamp(LEAST_BUFFER, MOST_BUFFER);
        let size = buffer + run.longest;
        merge.add(run, buffer).map(|()| taken + size)
    })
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
            let (mut runs, mut written) = (SpilledRuns::default(), Vec::new());
            for number in 0..21 {
                let len = if number == 5 { 0 } else { rng.usize(..200) };
                let mut key = || "ab".repeat(rng.usize(..90)) + &"c".repeat(rng.usize(..3));
                let mut keys: Vec<Vec<u8>> = (0..len).map(|_| key().into_bytes()).collect();
                keys.sort();
                runs.write(|run| keys.iter().try_for_each(|key| run.push(key, &[number]))).unwrap();
                written.extend(keys.into_iter().map(|key| (key, vec![number])));
            }
            let (mut merge, mut merged) = (Merge::default(), Vec::new());
            runs.move_to(&mut merge, budget).unwrap();
            while let Some(key) = merge.peek().map(<[u8]>::to_vec) {
                merged.push((key, merge.pop().unwrap().to_vec()));
            }
            written.sort();
            assert!(merged == written, "budget {budget}");
        }
    }
}
