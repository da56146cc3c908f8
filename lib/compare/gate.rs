//! Tells a regression from noise.

use super::{Change, Runs, Shift};

/// The part of the least growth that must show even before the machine is discounted.
const GROSS_PART: f64 = 2.0 / 3.0;

/// The total is one test, where the groups are many, so it takes only this part of the sigmas.
const TOTAL_PART: f64 = 2.0 / 3.0;
/// That holds from this many runs, since fewer tell too little about the machine.
const ENOUGH_RUNS: usize = 10;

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
    /// A test of whether a group's change in `runs` is a regression.
    pub fn judge<'a>(&'a self, runs: &'a Runs) -> impl Fn(&Change) -> bool + use<'a> {
        let (overall, settled) = (Change::overall(runs), self.for_groups(runs));
        // A large group that grows by a few percent is a regression if the total surely shows it.
        let Shift { amount, margin, .. } = overall.net;
        let any_growth = Gate { min_growth: self.min_growth.or(Some(0.0)), ..settled.clone() };
        let is_rise = any_growth.test(runs);
        let has_total_risen = can_be_sure(runs)
            && amount > margin
            && any_growth.large_rise(runs, overall.base.abs())(&overall.net);
        let is_regression = settled.test(runs);
        // To name the group that has most of such a rise then raises no alarm of its own.
        let has_total_tripped = runs.new_count() > 1 && self.trips_on_total(runs, &overall);
        move |change| {
            let is_sure = has_total_risen && change.stands_out && is_rise(change)
                || has_total_tripped && change.net.amount > change.net.margin;
            is_regression(change) || is_sure && change.net.amount > amount / 2.0
        }
    }

    /// Whether the change in the `total` is a regression.
    pub fn trips_on_total(&self, runs: &Runs, total: &Change) -> bool {
        self.for_total(runs).test(runs)(total)
    }

    /// The smallest rise in the `total` that would be one, as a fraction of it.
    pub fn sensitivity(&self, runs: &Runs, total: &Change) -> f64 {
        let Gate { sigmas, min_share, min_growth, .. } = self.for_total(runs);
        let least = [min_share, min_growth].into_iter().flatten();
        least.fold(sigmas * total.net.noise / total.base.abs(), f64::max)
    }

    /// With the shares that the runs call for.
    fn for_groups(&self, runs: &Runs) -> Gate {
        let overall = Change::overall(runs);
        // On a busy machine, small functions have bursts that the baselines seldom show. A
        // mean of several new runs evens those out.
        let (min_share, min_growth) = match runs.new_count() {
            1 => ((overall.noise / overall.base.abs()).clamp(0.01, 0.02), 0.1),
            _ => (0.01, 0.05),
        };
        Gate {
            min_share: self.min_share.or(Some(min_share)),
            min_growth: self.min_growth.or(Some(min_growth)),
            ..self.clone()
        }
    }

    /// Any sure rise of the total counts.
    fn for_total(&self, runs: &Runs) -> Gate {
        let (settled, is_one_run) = (self.for_groups(runs), runs.new_count() == 1);
        if !can_be_sure(runs) {
            return settled;
        }
        let part = if is_one_run || runs.all().count() < ENOUGH_RUNS { 1.0 } else { TOTAL_PART };
        Gate { sigmas: part * self.sigmas, min_growth: self.min_growth.or(Some(0.0)), ..settled }
    }

    fn test<'a>(&self, runs: &'a Runs) -> impl Fn(&Change) -> bool + use<'a> {
        let is_large = self.large_rise(runs, Change::overall(runs).base.abs());
        let min_growth = self.min_growth.unwrap_or(0.0);
        let gross_growth = if runs.new_count() == 1 { GROSS_PART * min_growth } else { 0.0 };
        let sigmas = self.sigmas;
        move |change| {
            change.amount(runs) > gross_growth * change.base.abs()
                && change.net.shows_in(change.amount(runs))
                && change.net.amount > sigmas * change.net.noise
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
        // No share is known of a total of 0, as in baselines without any leak.
        let least = if total == 0.0 { 0.0 } else { self.min_share.unwrap_or(0.01) * total };
        let min_growth = self.min_growth.unwrap_or(0.1);
        move |&Shift { base, amount, kernel, .. }| {
            amount > least
                && amount > min_growth * base.abs()
                && (amount - kernel > least || amount > least_kernel)
        }
    }
}

/// Whether a small rise of the total can be sure. In one run of a time, it is as often a slump of the
/// machine.
fn can_be_sure(runs: &Runs) -> bool {
    runs.new_count() > 1 || !runs.depend_on_speed()
}
