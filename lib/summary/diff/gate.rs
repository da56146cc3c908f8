//! Tells a regression from noise, and data that can show one from data that cannot.

use super::{Change, Runs};
use crate::io::{Error, Result, plural};
use crate::summary::table::percent;

/// The thresholds. Shares are fractions.
#[derive(Clone, PartialEq)]
pub struct Gate {
    /// How many times its noise a group must grow by.
    pub sigmas: f64,
    /// The share of the baselines' total that it must grow by.
    pub min_share: f64,
    /// The same if it is the kernel's part that grew.
    pub min_kernel: f64,
    /// The share of its own cost that it must grow by.
    pub min_growth: f64,
    pub min_runs: usize,
    /// In each run that was sampled.
    pub min_samples: u64,
    /// The share of the baselines' median total that each run must reach.
    pub min_size: f64,
}

impl Default for Gate {
    fn default() -> Gate {
        Gate {
            sigmas: 3.0,
            min_share: 0.01,
            min_kernel: 0.1,
            min_growth: 0.1,
            min_runs: 3,
            min_samples: 100,
            min_size: 0.2,
        }
    }
}

impl Gate {
    /// Fails if silence about these runs would mean nothing.
    pub fn check(&self, runs: &Runs) -> Result<()> {
        if runs.bases.len() < self.min_runs {
            return Err(Error::invalid(format!(
                "{}, and it takes {} to learn the noise; record more, or lower --min-runs",
                plural(runs.bases.len(), "baseline run"),
                self.min_runs
            )));
        }
        let mut totals: Vec<f64> =
            runs.bases.iter().map(|run| run.totals.weight as f64 / run.divisor).collect();
        totals.sort_by(f64::total_cmp);
        let usual = totals.get(totals.len() / 2).copied().unwrap_or(0.0);
        for run in runs.all() {
            let size = run.totals.weight as f64 / run.divisor / usual;
            let fault = if (1..self.min_samples.into()).contains(&run.totals.counted()) {
                let samples = plural(run.totals.counted(), "sample");
                format!(
                    "only {samples}; record longer, or lower --min-samples from {}",
                    self.min_samples
                )
            } else if run.totals.weight == 0 {
                "its samples weigh nothing; check how it was recorded".into()
            } else if usual > 0.0 && size < self.min_size && self.min_size > 0.0 {
                let size = percent(size);
                format!("only {size} of the usual total; if it was not cut short, lower --min-size")
            } else {
                continue;
            };
            return Err(Error::invalid(format!("{}: {fault}", run.name)));
        }
        Ok(())
    }

    /// A test of whether a change in `runs` is a regression.
    pub fn judge<'a>(&'a self, runs: &'a Runs) -> impl Fn(&Change) -> bool + 'a {
        let total = Change::overall(runs).base.abs();
        // What the kernel charges for the same work comes in bursts that the baselines seldom
        // foretell: fresh pages, interrupts, contended locks. So it has to grow by more, unless
        // the kernel is what is being profiled.
        let is_about_kernel =
            runs.bases.iter().map(|run| 2 * run.kernel - run.totals.weight).sum::<i128>() > 0;
        let min_kernel = if is_about_kernel { 0.0 } else { self.min_kernel };
        move |change| {
            let (amount, least) = (change.amount(runs), self.min_share * total);
            amount > least
                && amount > self.sigmas * change.noise
                && amount > self.min_growth * change.base.abs()
                && (amount - change.kernel > least || amount > min_kernel * total)
        }
    }
}
