//! Each group's cost in each run.

use super::{Collector, Cost, Method, Run, Runs};
use crate::io::{Diagnostics, Result};
use crate::record::Record;
use crate::summary::key::Groups;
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

    /// The total of each run, in the order of [`Runs::all`].
    pub fn totals(runs: &Runs) -> Vec<RunCost> {
        let total = |run: &Run| {
            let weight = run.totals.weight;
            RunCost::new([weight, run.totals.counted(), run.kernel, weight], run)
        };
        runs.all().map(total).collect()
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

pub struct Costs {
    method: Method,
    /// The cost of each group in the current run.
    current: Groups<4>,
    /// The same for the runs that have ended, by the group's name, a zero, and the run's number.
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

    /// The memory that a visitor of [`Costs::each_group`] may use.
    pub fn spare_budget(&self) -> usize {
        self.budget / 3
    }

    /// Calls `visit` for each group, by name, with its costs in the order of [`Runs::all`].
    pub fn each_group(
        self,
        runs: &Runs,
        visit: impl FnMut(&[u8], &[RunCost]) -> Result<()>,
    ) -> Result<()> {
        gather(self.ended, runs, |_, _| Ok(()), visit)
    }

    /// The same, but the costs stay for another pass.
    pub fn survey(
        &mut self,
        runs: &Runs,
        visit: impl FnMut(&[u8], &[RunCost]) -> Result<()>,
    ) -> Result<()> {
        let ended = std::mem::replace(&mut self.ended, Tally::new(self.budget / 3));
        gather(ended, runs, |key, parts| self.ended.add(key, parts), visit)
    }
}

/// Hands each entry of `ended` to `keep`, and the entries of each group together to `visit`.
fn gather(
    ended: Tally<4>,
    runs: &Runs,
    mut keep: impl FnMut(&[u8], Parts) -> Result<()>,
    mut visit: impl FnMut(&[u8], &[RunCost]) -> Result<()>,
) -> Result<()> {
    let runs: Vec<&Run> = runs.all().collect();
    let mut costs = vec![RunCost::default(); runs.len()];
    let mut group: Option<Vec<u8>> = None;
    ended.finish(|key, parts| {
        let name = &key[..key.len() - RUN_SUFFIX];
        if let Some(complete) = group.take_if(|group| group != name) {
            visit(&complete, &costs)?;
            costs.fill(RunCost::default());
        }
        group.get_or_insert_with(|| name.to_vec());
        let run = key.last_chunk().map_or(0, |run| usize::from_be_bytes(*run));
        costs[run] = RunCost::new(parts, runs[run]);
        keep(key, parts)
    })?;
    group.map_or(Ok(()), |last| visit(&last, &costs))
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
        let run = runs.new_count() + runs.bases.len() - 1;
        groups.finish(|name, sums| {
            name.clone_into(&mut key);
            key.push(0);
            key.extend(run.to_be_bytes());
            self.ended.add(&key, sums)
        })
    }

    fn drop_run(&mut self) {
        self.take_current();
    }
}
