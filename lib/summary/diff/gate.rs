//! Tells a regression from noise, and data that can show one from data that cannot.

use super::{Change, Runs, Shift};
use crate::cli::Value;
use crate::io::{Error, Result, plural};
use crate::summary::table::percent;

/// The part of the least growth that must show even before the machine is discounted.
const GROSS_PART: f64 = 2.0 / 3.0;

/// The thresholds. Shares are fractions, and those that are absent depend on the runs.
#[derive(Clone, PartialEq)]
pub struct Gate {
    /// How many times its noise a group must grow by.
    pub sigmas: f64,
    /// The share of the baselines' total that it must grow by.
    pub min_share: Option<f64>,
    /// The same if it is the kernel's part that grew.
    pub min_kernel: f64,
    /// The share of its own cost that it must grow by.
    pub min_growth: Option<f64>,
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
            min_share: None,
            min_kernel: 0.1,
            min_growth: None,
            min_runs: 3,
            min_samples: 100,
            min_size: 0.2,
        }
    }
}

/// From `10` or `10%`.
pub fn fraction(percent: &Value) -> Result<f64> {
    Ok(percent.without_suffix("%").amount()? / 100.0)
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
        self.check_each(runs)
    }

    /// Fails if some run is too small to judge.
    pub fn check_each(&self, runs: &Runs) -> Result<()> {
        let mut totals: Vec<f64> =
            runs.usual().map(|run| run.totals.weight as f64 / run.divisor).collect();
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
    pub fn judge<'a>(&'a self, runs: &'a Runs) -> impl Fn(&Change) -> bool + use<'a> {
        let overall = Change::overall(runs);
        let total = overall.base.abs();
        // On a busy machine, small functions have bursts that the baselines seldom foretell. A
        // mean of several new runs evens those out.
        let (min_share, min_growth) = match runs.new_count() {
            1 => ((overall.noise / total).clamp(0.01, 0.02), 0.1),
            _ => (0.01, 0.05),
        };
        let min_growth = self.min_growth.unwrap_or(min_growth);
        let settled = Gate {
            min_share: self.min_share.or(Some(min_share)),
            min_growth: Some(min_growth),
            ..self.clone()
        };
        let is_large = settled.large_rise(runs, total);
        // To gain less than the others from one fast night is no regression.
        let gross_growth = if runs.new_count() == 1 { GROSS_PART * min_growth } else { 0.0 };
        move |change| {
            change.amount(runs) > gross_growth * change.base.abs()
                && change.net.amount > self.sigmas * change.net.noise
                && is_large(&change.net)
        }
    }

    /// A test of whether a rise is large enough to matter, in runs that usually cost `total`.
    pub fn large_rise(&self, runs: &Runs, total: f64) -> impl Fn(&Shift) -> bool + use<> {
        // What the kernel charges for the same work comes in bursts: fresh pages, interrupts,
        // contended locks. So it has to grow by more, unless the kernel is what is being profiled.
        let is_about_kernel =
            runs.usual().map(|run| 2 * run.kernel - run.totals.weight).sum::<i128>() > 0;
        let least_kernel = if is_about_kernel { 0.0 } else { self.min_kernel * total };
        let least = self.min_share.unwrap_or(0.01) * total;
        let min_growth = self.min_growth.unwrap_or(0.1);
        move |&Shift { base, amount, kernel, .. }| {
            amount > least
                && amount > min_growth * base.abs()
                && (amount - kernel > least || amount > least_kernel)
        }
    }
}
