//! Each group's cost in each run, and from those its change and its noise.

use super::{Collector, Cost, Method, Runs, Scale};
use crate::io::{Diagnostics, Result};
use crate::record::Record;
use crate::summary::key::{Groups, Ranking};
use crate::tally::{Sums, Tally};

/// How one group differs. The real numbers are divided as the [`Scale`] says.
#[derive(Clone, Copy)]
pub struct Change {
    /// The mean of the baselines, counting 0 for one that lacks the group.
    pub base: f64,
    pub new: f64,
    /// How far `new` is expected to lie from `base` if nothing has changed: a standard deviation.
    pub noise: f64,
    /// The part of `new - base` that is in the kernel.
    pub kernel: f64,
    /// The sum of all baselines and the new run's own, undivided.
    pub sums: [i128; 2],
}

impl Change {
    /// From each run's cost, in the order of [`Runs::all`].
    fn new(costs: &[Cost], runs: &Runs) -> Change {
        let count = runs.bases.len() as f64;
        let part = |part: usize| {
            runs.all().zip(costs).map(move |(run, cost)| cost[part] as f64 / run.divisor)
        };
        let sides = |of| [part(of).skip(1).sum::<f64>() / count, part(of).next().unwrap_or(0.0)];
        let ([base, new], [base_kernel, new_kernel]) = (sides(0), sides(2));

        // A cost made of k samples is uncertain by a part in the square root of k.
        let mut sampling = part(0).zip(costs).map(|(cost, [_, samples, _])| match samples {
            0 => 0.0,
            _ => cost * cost / *samples as f64,
        });
        let sampling = sampling.next().unwrap_or(0.0) + sampling.sum::<f64>() / (count * count);

        // The next value from the source of n others has the variance of Student's t with n - 1
        // degrees of freedom. That is infinite up to n = 3, where a finite stand-in has to do.
        let squares: f64 = part(0).skip(1).map(|cost| (cost - base).powi(2)).sum();
        let spread = squares * (1.0 + 1.0 / count) / (count - 3.0).max(0.5);

        let sums = [costs[1..].iter().map(|[cost, ..]| cost).sum(), costs[0][0]];
        Change {
            base,
            new,
            noise: spread.max(sampling).sqrt(),
            kernel: new_kernel - base_kernel,
            sums,
        }
    }

    /// The change of the runs as a whole.
    pub fn overall(runs: &Runs) -> Change {
        let costs: Vec<Cost> =
            runs.all().map(|run| [run.totals.weight, run.totals.counted(), run.kernel]).collect();
        Change::new(&costs, runs)
    }

    /// `new - base`, free of the rounding in each.
    pub fn amount(&self, runs: &Runs) -> f64 {
        let ([base, new], count) = (self.sums, runs.bases.len() as i128);
        match (&runs.scale, self.new - self.base) {
            (Scale::Absolute, _) => (new.saturating_mul(count) - base) as f64 / count as f64,
            (_, amount) if amount.abs() < 1e-12 * self.base.abs() => 0.0,
            (_, amount) => amount,
        }
    }

    /// The change as a fraction of the base; infinite for a new group.
    pub fn growth(&self, runs: &Runs) -> f64 {
        self.amount(runs) / self.base.abs()
    }

    /// To pass through a [`Ranking`], in which no two groups are added together.
    fn to_sums(self) -> Sums<6> {
        let Change { base, new, noise, kernel, sums } = self;
        let [base, new, noise, kernel] = [base, new, noise, kernel].map(|x| x.to_bits().into());
        [base, new, noise, kernel, sums[0], sums[1]]
    }

    fn from_sums([reals @ .., base_sum, new_sum]: Sums<6>) -> Change {
        let [base, new, noise, kernel] = reals.map(|bits| f64::from_bits(bits as u64));
        Change { base, new, noise, kernel, sums: [base_sum, new_sum] }
    }
}

pub struct Costs {
    method: Method,
    /// The cost of each group in the current run.
    current: Groups<3>,
    /// The same for the runs that have ended, by the group's name, a zero, and the run's number.
    ended: Tally<3>,
    budget: usize,
}

const RUN_SUFFIX: usize = 1 + size_of::<usize>();

impl Costs {
    pub fn new(method: &Method, budget: usize) -> Costs {
        let current = Costs::groups(method, budget);
        Costs { method: method.clone(), current, ended: Tally::new(budget / 2), budget }
    }

    fn groups(method: &Method, budget: usize) -> Groups<3> {
        let groups = Groups::new(&method.keys, budget / 2);
        if method.verbatim { groups } else { groups.normalizing() }
    }

    fn take_current(&mut self) -> Groups<3> {
        std::mem::replace(&mut self.current, Costs::groups(&self.method, self.budget))
    }

    /// Calls `visit` for the `limit` largest changes, up or down, that are `wanted`; for all if
    /// that is 0. A group that did not change is never wanted. Returns how many were left out.
    pub fn finish(
        self,
        runs: &Runs,
        wanted: impl Fn(&Change) -> bool,
        limit: usize,
        mut visit: impl FnMut(&[u8], Change) -> Result<()>,
    ) -> Result<u64> {
        let mut ranking = Ranking::new(self.budget / 2);
        let mut rank = |name: &[u8], costs: &mut [Cost]| {
            let change = Change::new(costs, runs);
            costs.fill([0; 3]);
            let size = change.amount(runs).abs();
            if size == 0.0 || !wanted(&change) {
                return Ok(());
            }
            ranking.add(0, Ranking::<6>::score(size), name, change.to_sums())
        };
        let (mut current, mut costs) = (Vec::new(), vec![[0; 3]; runs.all().count()]);
        self.ended.finish(|key, sums| {
            let name = &key[..key.len() - RUN_SUFFIX];
            if name != current {
                rank(&current, &mut costs)?;
                name.clone_into(&mut current);
            }
            let run = key.last_chunk().map_or(0, |run| usize::from_be_bytes(*run));
            costs[run] = sums;
            Ok(())
        })?;
        rank(&current, &mut costs)?;
        ranking.finish(limit, |name, sums| visit(name, Change::from_sums(sums)))
    }
}

impl Collector for Costs {
    #[inline]
    fn add(&mut self, record: &Record<'_>, cost: Cost) -> Result<()> {
        self.current.add(record, cost, self.method.total.then_some(cost))
    }

    fn warn(&self, diagnostics: &Diagnostics) {
        self.current.warn(diagnostics);
    }

    fn end_run(&mut self, runs: &Runs) -> Result<()> {
        let (groups, mut key) = (self.take_current(), Vec::new());
        groups.finish(|name, sums| {
            name.clone_into(&mut key);
            key.push(0);
            key.extend(runs.bases.len().to_be_bytes());
            self.ended.add(&key, sums)
        })
    }

    fn drop_run(&mut self) {
        self.take_current();
    }
}
