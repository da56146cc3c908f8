//! Tells a regression from noise.

use super::{Change, Runs, Shift};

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

impl Gate {
    /// A test of whether a change in `runs` is a regression.
    pub fn judge<'a>(&'a self, runs: &'a Runs) -> impl Fn(&Change) -> bool + use<'a> {
        let overall = Change::overall(runs);
        let total = overall.base.abs();
        // On a busy machine, small functions have bursts that the baselines seldom show. A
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
        let gross_growth = if runs.new_count() == 1 { GROSS_PART * min_growth } else { 0.0 };
        move |change| {
            change.amount(runs) > gross_growth * change.base.abs()
                && change.net.shows_in(change.amount(runs))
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
