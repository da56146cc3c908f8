//! Puts records of any bytes in time order.
//!
//! ```
//! let mut sorter = pscat::tally::Sorter::new(4 << 20);
//! sorter.push(20, b"later")?;
//! sorter.push(10, b"sooner")?;
//! let mut sorted = Vec::new();
//! sorter.finish(|time, record| {
//!     sorted.push((time, record.to_vec()));
//!     Ok(())
//! })?;
//! assert_eq!(sorted, [(10, b"sooner".to_vec()), (20, b"later".to_vec())]);
//! # Ok::<(), pscat::Error>(())
//! ```

use std::ops::Range;

use super::merge::Merge;
use super::runs::SpilledRuns;
use crate::io::{Error, Result};

/// Keeps places in `bytes` within 32 bits.
const MOST_HELD: usize = 1 << 30;

/// Records with equal times keep their order.
pub struct Sorter {
    budget: usize,
    bytes: Vec<u8>,
    buffered: Vec<Buffered>,
    /// What was spilled since the last drain, all of it before anything in `buffered` arrived.
    runs: SpilledRuns,
    /// What was spilled before that, and is not yet due.
    older: Merge,
}

struct Buffered {
    time: u64,
    /// Where the record is in `bytes`.
    place: Range<u32>,
}

impl Sorter {
    /// A sorter that spills rather than hold more than `budget` bytes. To read back what was
    /// spilled takes up to half as much again.
    pub fn new(budget: usize) -> Sorter {
        Sorter {
            budget: budget.min(MOST_HELD),
            bytes: Vec::new(),
            buffered: Vec::new(),
            runs: SpilledRuns::default(),
            older: Merge::default(),
        }
    }

    /// Changes how many bytes are held from now on.
    pub fn set_budget(&mut self, budget: usize) {
        self.budget = budget.min(MOST_HELD);
    }

    #[inline]
    pub fn push(&mut self, time: u64, record: &[u8]) -> Result<()> {
        let start = self.bytes.len() as u32;
        self.bytes.extend_from_slice(record);
        self.buffered.push(Buffered { time, place: start..self.bytes.len() as u32 });
        let size = self.bytes.len() + size_of_val(&self.buffered[..]);
        if size > self.budget { self.spill() } else { Ok(()) }
    }

    /// Calls `visit` with each time and record, in order.
    pub fn finish(mut self, visit: impl FnMut(u64, &[u8]) -> Result<()>) -> Result<()> {
        self.drain(u64::MAX, visit)
    }

    /// Does so for the records up to and including the time `limit`, and keeps the others.
    pub fn drain(
        &mut self,
        limit: u64,
        mut visit: impl FnMut(u64, &[u8]) -> Result<()>,
    ) -> Result<()> {
        self.runs.move_to(&mut self.older, self.budget / 2).map_err(Error::spilling)?;
        self.buffered.sort_by_key(|buffered| buffered.time);
        let due = self.buffered.partition_point(|buffered| buffered.time <= limit);
        for buffered in self.buffered.drain(..due) {
            drain_spilled(&mut self.older, buffered.time, &mut visit)?;
            visit(buffered.time, buffered.record(&self.bytes))?;
        }
        drain_spilled(&mut self.older, limit, &mut visit)?;

        // Those that are left mostly came last, so they move in one piece.
        let starts = self.buffered.iter().map(|buffered| buffered.place.start);
        let first = starts.min().unwrap_or(self.bytes.len() as u32);
        self.bytes.drain(..first as usize);
        for Buffered { place, .. } in &mut self.buffered {
            *place = place.start - first..place.end - first;
        }
        Ok(())
    }

    /// After a failure, all records are still held.
    #[cold]
    fn spill(&mut self) -> Result<()> {
        let Sorter { bytes, buffered, runs, .. } = self;
        buffered.sort_by_key(|buffered| buffered.time);
        runs.write(|run| {
            buffered.iter().try_for_each(|it| run.push(&it.time.to_be_bytes(), it.record(bytes)))
        })
        .map_err(Error::spilling)?;
        buffered.clear();
        bytes.clear();
        Ok(())
    }
}

impl Buffered {
    #[inline]
    fn record<'a>(&self, bytes: &'a [u8]) -> &'a [u8] {
        &bytes[self.place.start as usize..self.place.end as usize]
    }
}

#[inline]
fn drain_spilled(
    spilled: &mut Merge,
    limit: u64,
    visit: &mut impl FnMut(u64, &[u8]) -> Result<()>,
) -> Result<()> {
    while let Some(&key) = spilled.peek().and_then(<[u8]>::first_chunk)
        && u64::from_be_bytes(key) <= limit
    {
        visit(u64::from_be_bytes(key), spilled.pop().map_err(Error::spilling)?)?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::Sorter;

    #[test]
    fn any_budget_and_any_drains_give_a_stable_sort() {
        for seed in 0..40 {
            let mut rng = fastrand::Rng::with_seed(seed);
            let mut sorter = Sorter::new(1 << rng.u32(6..18));
            let (mut pushed, mut sorted, mut settled) = (Vec::new(), Vec::new(), 0);
            let mut keep = |time, record: &[u8]| {
                sorted.push((time, record.to_vec()));
                Ok(())
            };
            for number in 0..1000 {
                let time = settled + rng.u64(..300);
                let record = format!("{number} ").repeat(rng.usize(..4)).into_bytes();
                sorter.push(time, &record).unwrap();
                pushed.push((time, record));
                if seed % 2 == 0 && rng.u32(..100) == 0 {
                    settled += rng.u64(..200);
                    sorter.drain(settled, &mut keep).unwrap();
                }
            }
            sorter.finish(keep).unwrap();
            pushed.sort_by_key(|(time, _)| *time);
            assert!(sorted == pushed, "seed {seed}");
        }
    }
}
