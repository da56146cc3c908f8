//! Each group's cost in each run.

use foldhash::HashMap;

use super::{Collector, Cost, Method, Run, Runs};
use crate::io::{Diagnostics, Result};
use crate::record::Record;
use crate::summary::key::{Groups, Ranking};
use crate::tally::{Sums, Tally};

/// A [`Cost`], and then the part of its weight in which the group was the leaf.
type Parts = Sums<4>;

/// What a group, or everything, cost in one run. Real numbers are divided as the scale says.
#[derive(Clone, Copy, Default)]
pub struct RunCost {
    pub cost: f64,
    /// The cost before it was divided.
    pub weight: i128,
    /// Zero for a cost that was measured rather than sampled.
    pub samples: f64,
    /// The part of the cost whose leaf is in the kernel.
    pub kernel: f64,
    /// The part of the cost that is not in what the group calls.
    pub own: f64,
}

impl RunCost {
    fn new([weight, samples, kernel, own]: Parts, run: &Run) -> RunCost {
        let [cost, kernel, own] = [weight, kernel, own].map(|part| part as f64 / run.divisor);
        RunCost { cost, weight, samples: samples as f64, kernel, own }
    }

    /// The total of each run.
    pub fn totals<'a>(runs: impl IntoIterator<Item = &'a Run>) -> Vec<RunCost> {
        let total = |run: &Run| {
            let weight = run.totals.weight;
            RunCost::new([weight, run.totals.counted(), run.kernel, weight], run)
        };
        runs.into_iter().map(total).collect()
    }

    /// A cost made of k samples is uncertain by a part in the square root of k.
    pub fn sampling_variance(&self) -> f64 {
        if self.samples == 0.0 { 0.0 } else { self.cost * self.cost / self.samples }
    }

    pub fn times(self, factor: f64) -> RunCost {
        let [cost, kernel, own] = [self.cost, self.kernel, self.own].map(|part| part * factor);
        RunCost { cost, kernel, own, ..self }
    }
}

/// One figure of each run.
pub fn each(costs: &[RunCost], figure: impl Fn(&RunCost) -> f64) -> Vec<f64> {
    costs.iter().map(figure).collect()
}

/// One group's costs in some runs. Most groups of a long history are in few of its runs, so this
/// holds only those, and callers should rule a group out before they ask for [`Series::dense`].
pub struct Series<'a> {
    runs: &'a [&'a Run],
    /// By index in `runs`, in no particular order.
    entries: Vec<(usize, Parts)>,
}

/// An entry of a [`Series`] is packed as its index and its parts.
const PACKED_NUMBERS: usize = 5;

impl<'a> Series<'a> {
    /// The runs that have the group, by index, with its cost.
    pub fn present(&self) -> impl ExactSizeIterator<Item = (usize, RunCost)> {
        self.entries.iter().map(|&(index, parts)| (index, RunCost::new(parts, self.runs[index])))
    }

    /// The cost in every run.
    pub fn dense(&self) -> Vec<RunCost> {
        let mut costs = vec![RunCost::default(); self.runs.len()];
        self.present().for_each(|(index, cost)| costs[index] = cost);
        costs
    }

    fn pack(&self, bytes: &mut Vec<u8>) {
        for &(index, parts) in &self.entries {
            bytes.extend((index as i128).to_be_bytes());
            bytes.extend(parts.iter().flat_map(|part| part.to_be_bytes()));
        }
    }

    fn unpack(bytes: &[u8], runs: &'a [&'a Run]) -> Series<'a> {
        let entry = |numbers: &[[u8; 16]; PACKED_NUMBERS]| {
            let [index, parts @ ..] = numbers.map(i128::from_be_bytes);
            (index as usize, parts)
        };
        Series { runs, entries: bytes.as_chunks().0.as_chunks().0.iter().map(entry).collect() }
    }
}

pub struct Costs {
    method: Method,
    /// The cost of each group in the current run.
    current: Groups<4>,
    /// The same for the runs that have ended, by the group's name, a zero, and [`Run::number`].
    ended: Tally<4>,
    budget: usize,
}

const RUN_SUFFIX: usize = 1 + size_of::<usize>();

impl Costs {
    pub fn new(method: &Method, budget: usize) -> Costs {
        let current = Costs::groups(method, budget);
        Costs { method: method.clone(), current, ended: Tally::new(budget / 3), budget }
    }

    fn groups(method: &Method, budget: usize) -> Groups<4> {
        let groups = Groups::new(&method.keys, budget / 2);
        if method.verbatim { groups } else { groups.normalizing() }
    }

    fn take_current(&mut self) -> Groups<4> {
        std::mem::replace(&mut self.current, Costs::groups(&self.method, self.budget))
    }

    /// Calls `visit` for each group that is in any of `runs`, by name.
    pub fn survey(
        &mut self,
        runs: &[&Run],
        mut visit: impl FnMut(&[u8], &Series<'_>),
    ) -> Result<()> {
        let ended = std::mem::replace(&mut self.ended, Tally::new(self.budget / 3));
        let keep = |key: &[u8], parts| self.ended.add(key, parts);
        gather(ended, runs, keep, |name, series| {
            visit(name, series);
            Ok(())
        })
    }

    /// Calls `visit` for the `limit` groups with the highest scores, or for all that have a score
    /// if that is 0. Returns how many were left out.
    pub fn rank(
        self,
        runs: &[&Run],
        score: impl Fn(&[u8], &Series<'_>) -> Option<i128>,
        limit: usize,
        mut visit: impl FnMut(&[u8], &Series<'_>) -> Result<()>,
    ) -> Result<u64> {
        let (mut ranking, mut key) = (Ranking::new(self.budget / 3), Vec::new());
        let add = |name: &[u8], series: &Series<'_>| {
            let Some(score) = score(name, series) else { return Ok(()) };
            // The series follows the name in the key, since its size is not fixed.
            name.clone_into(&mut key);
            key.push(0);
            series.pack(&mut key);
            ranking.add(0, score, &key, [name.len() as i128])
        };
        gather(self.ended, runs, |_, _| Ok(()), add)?;
        ranking.finish(limit, |key, [name_length]| {
            let (name, rest) = key.split_at(name_length as usize);
            visit(name, &Series::unpack(&rest[1..], runs))
        })
    }
}

/// A score for [`Costs::rank`] that orders as the magnitude of `amount` does. It is below 2^64.
pub fn score_by_size(amount: f64) -> i128 {
    Ranking::<1>::score(amount.abs())
}

/// Hands each entry of `ended` to `keep`, and the entries of each group together to `visit`.
fn gather(
    ended: Tally<4>,
    runs: &[&Run],
    mut keep: impl FnMut(&[u8], Parts) -> Result<()>,
    mut visit: impl FnMut(&[u8], &Series<'_>) -> Result<()>,
) -> Result<()> {
    let indices: HashMap<usize, usize> = runs.iter().map(|run| run.number).zip(0..).collect();
    let (mut group, mut series) = (Vec::new(), Series { runs, entries: Vec::new() });
    ended.finish(|key, parts| {
        let name = &key[..key.len() - RUN_SUFFIX];
        if name != group && !series.entries.is_empty() {
            visit(&group, &series)?;
            series.entries.clear();
        }
        name.clone_into(&mut group);
        let number = key.last_chunk().map_or(0, |number| usize::from_be_bytes(*number));
        series.entries.extend(indices.get(&number).map(|&index| (index, parts)));
        keep(key, parts)
    })?;
    if series.entries.is_empty() { Ok(()) } else { visit(&group, &series) }
}

impl Collector for Costs {
    #[inline]
    fn add(&mut self, record: &Record<'_>, Cost { weight, samples, kernel }: Cost) -> Result<()> {
        let callers = self.method.total.then_some([weight, samples, kernel, 0]);
        self.current.add(record, [weight, samples, kernel, weight], callers)
    }

    fn warn(&self, diagnostics: &Diagnostics) {
        self.current.warn(diagnostics);
    }

    fn end_run(&mut self, runs: &Runs) -> Result<()> {
        let (groups, mut key) = (self.take_current(), Vec::new());
        groups.finish(|name, sums| {
            name.clone_into(&mut key);
            key.push(0);
            key.extend(runs.latest().number.to_be_bytes());
            self.ended.add(&key, sums)
        })
    }

    fn drop_run(&mut self) {
        self.take_current();
    }
}
