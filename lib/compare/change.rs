//! How one group differs between the baselines and the new runs, and how sure that is.

use super::conditions::{Conditions, Discounted};
use super::costs::each;
use super::stats::{
    self, LEAST_SAMPLING_VARIANCE, PERSISTENT_VARIANCE, deviations, mean, median, sum_of_squares,
    variance_inflation,
};
use super::{Estimate, RunCost, Runs, Scale, Series, outliers};

/// The real numbers are divided as the [`Scale`] says.
#[derive(Clone, Copy)]
pub struct Change {
    /// The mean of the baselines, counting 0 for one that lacks the group.
    pub base: f64,
    /// The mean of the new runs.
    pub new: f64,
    /// The standard error of `new - base`.
    pub noise: f64,
    /// The sums of the baselines and of the new runs, undivided.
    pub sums: [i128; 2],
    /// How many baselines were left out of all these figures, as outliers.
    pub outliers: usize,
    /// What is left once the machine's speed is discounted; all of it, if that is not known.
    pub net: Shift,
    /// Whether `net` is significant, with Bonferroni's correction for the number of groups.
    pub stands_out: bool,
}

/// The difference between the means of the two sides.
#[derive(Clone, Copy)]
pub struct Shift {
    pub base: f64,
    pub amount: f64,
    /// The part of `amount` that is in the kernel.
    pub kernel: f64,
    /// The standard error of `amount`.
    pub noise: f64,
    /// Half the width of its 95% confidence interval; not a number if the runs are too few.
    pub margin: f64,
}

impl Shift {
    /// Whether enough of this shift shows in `gross`, the change before any discount. A function
    /// that merely gained less than others from a fast machine has not regressed.
    pub fn shows_in(&self, gross: f64) -> bool {
        const LEAST_PART: f64 = 0.2;
        gross / self.amount > LEAST_PART
    }
}

impl Change {
    /// The change of the runs as a whole, of which nothing is discounted.
    pub fn overall(runs: &Runs) -> Change {
        Estimator::new(runs, 1).measure(&RunCost::totals(runs.all()), None)
    }

    /// How many baselines and new runs the figures are of.
    pub fn counts(&self, runs: &Runs) -> [usize; 2] {
        [runs.bases.len() - self.outliers, runs.new_count()]
    }

    /// `new - base`, free of the rounding in each.
    pub fn amount(&self, runs: &Runs) -> f64 {
        difference([self.base, self.new], self.sums, self.counts(runs), &runs.scale)
    }

    /// The change as a fraction of the base; infinite for a new group.
    pub fn growth(&self, runs: &Runs) -> f64 {
        self.amount(runs) / self.base.abs()
    }

    /// The growth with its interval, of a change of which nothing is discounted.
    pub fn estimate(&self, runs: &Runs) -> Estimate {
        let (change, margin) = (self.growth(runs), self.net.margin / self.base.abs());
        Estimate { change, low: (change - margin).max(change.min(-1.0)), high: change + margin }
    }
}

/// The [`Change::amount`] of a group if no baseline is an outlier, from the runs that have it.
pub(super) fn plain_amount(series: &Series<'_>, runs: &Runs) -> f64 {
    let (counts, mut means, mut sums) = ([runs.bases.len(), runs.new_count()], [0.0; 2], [0; 2]);
    for (index, run) in series.present() {
        let side = usize::from(index < runs.new_count());
        means[side] += run.cost;
        sums[side] += run.weight;
    }
    difference([0, 1].map(|side| means[side] / counts[side] as f64), sums, counts, &runs.scale)
}

/// Each pair is of the baselines and the new runs.
fn difference(means: [f64; 2], sums: [i128; 2], counts: [usize; 2], scale: &Scale) -> f64 {
    let [bases, news] = counts.map(|count| count as i128);
    match (scale, means[1] - means[0]) {
        (Scale::Absolute, _) => {
            let scaled = sums[1].saturating_mul(bases).saturating_sub(sums[0].saturating_mul(news));
            scaled as f64 / (bases * news) as f64
        }
        (_, amount) if amount.abs() < 1e-12 * means[0].abs() => 0.0,
        (_, amount) => amount,
    }
}

/// A change of fewer samples than this may be one interrupt or one page cleared.
const FEWEST_SAMPLES: f64 = 30.0;
/// With too few runs to estimate noise, a group must double or halve, by this share of the total.
const UNDOUBTED_SHARE: f64 = 0.03;
/// Small functions have bursts of up to this share of the total. Those recur, so they are noise.
const BURST_SHARE: f64 = 0.02;
/// The significance level: the family-wise error rate of the marks.
const ALPHA: f64 = 0.05;

/// Works out the changes in one set of runs. Series are in the order of [`Runs::all`].
pub(super) struct Estimator {
    news: usize,
    bases: usize,
    /// The mean total of the baselines.
    total: f64,
    /// By the number of outliers. Empty if the runs are too few to estimate noise.
    quantiles: Vec<Quantiles>,
}

struct Quantiles {
    /// For a confidence interval.
    interval: Quantile,
    /// For significance, with Bonferroni's correction.
    mark: Quantile,
}

/// A two-sided critical value, in standard errors.
#[derive(Clone, Copy)]
struct Quantile {
    /// Of the normal distribution, for a known variance such as that of sampling.
    known: f64,
    /// Of Student's t, for a variance that is estimated from the runs.
    estimated: f64,
}

/// What is known of the variance of a [`Shift`].
struct Variance {
    sampling: f64,
    /// The variance that is estimated within the sides, times its degrees of `freedom`.
    squares: f64,
    freedom: f64,
    /// From the uncertainty of the group's sensitivity to the machine.
    discount: f64,
    /// From a load on the machine that lasted through one side. The runs cannot show it, so it is
    /// not in the confidence interval, but a verdict allows for it.
    persistent: f64,
}

impl Variance {
    /// An error that is estimated from few runs makes a change follow Student's t. The variance of
    /// that is infinite up to 2 degrees of freedom, where a finite stand-in has to do.
    fn noise(&self) -> f64 {
        let seen = self.squares / (self.freedom - 2.0).max(0.5);
        (seen.max(self.sampling) + self.discount).sqrt()
    }

    fn for_verdict(&self) -> Variance {
        Variance {
            squares: self.squares + self.persistent * self.freedom,
            persistent: 0.0,
            ..*self
        }
    }

    /// For a verdict on one run of a time, which costs `ratio` times as much as usual.
    fn for_one_run(&self, ratio: f64) -> Variance {
        let squares = self.squares * stats::burst_allowance(ratio);
        // Enough runs can show that they vary less than random samples would.
        let sampling = self.sampling * (4.0 / self.freedom).clamp(LEAST_SAMPLING_VARIANCE, 1.0);
        Variance { squares, sampling, ..*self }
    }

    fn margin(&self, quantile: Quantile) -> f64 {
        let seen = quantile.estimated * (self.squares / self.freedom + self.discount).sqrt();
        seen.max(quantile.known * (self.sampling + self.discount).sqrt())
    }
}

impl Estimator {
    /// `candidates` is the number of groups that [`Estimator::could_stand_out`].
    pub fn new(runs: &Runs, candidates: usize) -> Estimator {
        let (news, bases) = (runs.new_count(), runs.bases.len());
        let chances = [ALPHA, ALPHA / candidates.max(1) as f64];
        let known = chances.map(stats::normal_quantile);
        let quantiles = |outliers: usize| {
            let [interval, mark] = [0, 1].map(|which| Quantile {
                known: known[which],
                estimated: stats::t_quantile(chances[which], news + bases - outliers - 2),
            });
            Quantiles { interval, mark }
        };
        let quantiles = match runs.show_noise() {
            true => (0..=outliers::most(bases)).map(quantiles).collect(),
            false => Vec::new(),
        };
        let total = mean(&each(&RunCost::totals(&runs.bases), |run| run.cost));
        Estimator { news, bases, total, quantiles }
    }

    /// Whether a group has enough samples. Only such groups count in Bonferroni's correction.
    pub fn could_stand_out(series: &Series<'_>) -> bool {
        let samples: f64 = series.present().map(|(_, run)| run.samples).sum();
        samples == 0.0 || samples >= FEWEST_SAMPLES
    }

    /// Each value less the mean of its side.
    pub fn within_sides(&self, values: &[f64]) -> Vec<f64> {
        let (news, bases) = values.split_at(self.news);
        [deviations(news), deviations(bases)].concat()
    }

    /// [`Estimator::measure`], but a rise is measured without the baselines that are outliers,
    /// unless the machine's speed explains them.
    pub fn measure_robustly(&self, costs: &[RunCost], conditions: Option<&Conditions>) -> Change {
        let (values, least) = (each(costs, |run| run.cost), BURST_SHARE * self.total.abs());
        let mut outliers = outliers::among(&costs[self.news..], least);
        if outliers.is_empty() || mean(&values[..self.news]) <= median(&values[self.news..]) {
            return self.measure(costs, conditions);
        }
        if let Some(conditions) = conditions {
            let unexplained =
                outliers::among(&conditions.discount_fully(costs)[self.news..], least);
            outliers.retain(|base| unexplained.contains(base));
        }
        let is_kept = |&run: &usize| run < self.news || !outliers.contains(&(run - self.news));
        let kept: Vec<usize> = (0..costs.len()).filter(is_kept).collect();
        let costs: Vec<RunCost> = kept.iter().map(|&run| costs[run]).collect();
        self.measure(&costs, conditions.map(|conditions| conditions.select(&kept)).as_ref())
    }

    /// The `conditions` have a mean of zero in the baselines.
    pub fn measure(&self, costs: &[RunCost], conditions: Option<&Conditions>) -> Change {
        let (news, bases) = costs.split_at(self.news);
        let [base, new] = [bases, news].map(|side| mean(&each(side, |run| run.cost)));
        let sums = [bases, news].map(|side| side.iter().map(|run| run.weight).sum());
        let mut variance = self.variance(costs);
        let noise = variance.noise();
        let mut net = self.shift(costs, &variance);
        if let Some(conditions @ Conditions { slowness, evenness }) = conditions {
            let Discounted { costs: discounted, to_slowness, to_evenness } =
                conditions.discount(costs, |series| self.within_sides(series));
            let left = self.variance(&discounted);
            let (shift, has_varied) = (mean(&slowness[..self.news]), variance.squares > 0.0);
            // A group that the discount makes no steadier is not sensitive to the machine, within
            // the range of the baselines.
            let is_beyond_baselines = slowness[self.news..].iter().all(|&base| base < shift);
            if left.squares < variance.squares || is_beyond_baselines {
                let from_slopes = to_slowness.variance * shift.powi(2)
                    + to_evenness.variance * mean(&evenness[..self.news]).powi(2);
                let freedom = left.freedom - to_slowness.data_weight - to_evenness.data_weight;
                variance = Variance { freedom, discount: from_slopes * base.powi(2), ..left };
                net = self.shift(&discounted, &variance);
            }
            if self.news == 1 && has_varied {
                net.noise = variance.for_one_run(1.0 + net.amount / net.base).noise();
            }
        }
        let stands_out = net.shows_in(new - base) && self.stands_out(costs, &net, &variance);
        Change { base, new, noise, sums, outliers: self.bases - bases.len(), net, stands_out }
    }

    fn quantiles(&self, costs: &[RunCost]) -> Option<&Quantiles> {
        self.quantiles.get(self.news + self.bases - costs.len())
    }

    fn shift(&self, costs: &[RunCost], variance: &Variance) -> Shift {
        let (news, bases) = costs.split_at(self.news);
        let [base, new] = [bases, news].map(|side| mean(&each(side, |run| run.cost)));
        let [base_kernel, kernel] = [bases, news].map(|side| mean(&each(side, |run| run.kernel)));
        Shift {
            base,
            amount: new - base,
            kernel: kernel - base_kernel,
            noise: variance.for_verdict().noise(),
            margin: self.quantiles(costs).map_or(f64::NAN, |it| variance.margin(it.interval)),
        }
    }

    fn variance(&self, costs: &[RunCost]) -> Variance {
        let (news, bases) = (self.news as f64, (costs.len() - self.news) as f64);
        let freedom = news + bases - 2.0;
        let of_mean =
            |side: &[RunCost]| mean(&each(side, RunCost::sampling_variance)) / side.len() as f64;
        let sampling = of_mean(&costs[..self.news]) + of_mean(&costs[self.news..]);

        let deviations = self.within_sides(&each(costs, |run| run.cost));
        let mut squares = sum_of_squares(&deviations) * (1.0 / news + 1.0 / bases);
        let mut persistent = 0.0;
        if news > 1.0 && bases > 1.0 {
            // Pooling understates the error if the smaller side is noisier, so try Welch's too.
            let (of_news, of_bases) = deviations.split_at(self.news);
            let apart = sum_of_squares(of_news) / (news * (news - 1.0))
                + sum_of_squares(of_bases) / (bases * (bases - 1.0));
            squares = squares.max(apart * freedom) * variance_inflation(&deviations);
            let by_sampling = mean(&each(costs, RunCost::sampling_variance));
            persistent = PERSISTENT_VARIANCE
                * (sum_of_squares(&deviations) / freedom - by_sampling).max(0.0);
        }
        Variance { sampling, squares, freedom, discount: 0.0, persistent }
    }

    fn stands_out(&self, costs: &[RunCost], net: &Shift, variance: &Variance) -> bool {
        let (size, samples) = (net.amount.abs(), costs.iter().map(|run| run.samples).sum::<f64>());
        let per_sample = costs.iter().map(|run| run.cost.abs()).sum::<f64>() / samples;
        if samples > 0.0 && size * (self.news as f64) < FEWEST_SAMPLES * per_sample {
            return false;
        }
        match self.quantiles(costs) {
            Some(quantiles) => {
                size > variance.for_verdict().margin(quantiles.mark).max(1e-9 * net.base.abs())
            }
            None => {
                let smaller = net.base.abs().min((net.base + net.amount).abs());
                size >= smaller.max(UNDOUBTED_SHARE * self.total.abs()) && size > 4.0 * net.noise
            }
        }
    }
}
