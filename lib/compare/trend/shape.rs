//! Finds a step or a drift in one series of costs.
//!
//! ```text
//! step   ▃▃▃▃▃▃▆▆▆▆▆     one level, and from some run on another
//! drift  ▃▃▃▃▃▃▄▅▆▇█     one level, and from some run on a straight line
//! ```
//!
//! Both are fitted by least squares at every run where they could begin. A long series may hold
//! several changes, which neither shape fits, so the same is done for ever shorter stretches that
//! end with the last run.
//!
//! A cost that grows by the same share in each run is a curve, of which a line fits only the end.
//! So a drift, once found, is also measured as such a curve.

use crate::compare::stats::{
    PERSISTENT_VARIANCE, burst_allowance, deviations, dot, mean, median, sum_of_squares,
    variance_inflation,
};
use crate::compare::{RunCost, Shift, each};

/// Fewer runs than this show no trend.
pub const FEWEST_RUNS: usize = 5;
const SHORTEST_STRETCH: usize = 8;
/// On each side of a step. One odd run is no trend.
const SHORTEST_LEVEL: usize = 2;
const SHORTEST_DRIFT: usize = 5;
/// A change is checked against this many runs before it, unless it is `CLEAR_SIGMAS` times its noise.
const LOOKBACK: usize = 14;
const CLEAR_SIGMAS: f64 = 12.5;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    Step,
    Drift,
}

#[derive(Clone, Copy)]
pub struct Finding {
    pub shape: Shape,
    /// The first run that is off the old level.
    pub start: usize,
    /// From the old level to that of the last run. It has no margin.
    pub shift: Shift,
}

/// What a drift adds from one run to the next.
#[derive(Clone, Copy)]
enum Pace {
    SameAmount,
    SameShare,
}

impl Shape {
    pub fn word(self) -> &'static str {
        match self {
            Shape::Step => "step",
            Shape::Drift => "drift",
        }
    }
}

impl Finding {
    pub fn is_rise(&self) -> bool {
        self.shift.amount > 0.0
    }

    /// The costs in the runs shortly before the change, in ascending order, and their level since.
    fn around(&self, costs: &[RunCost]) -> (Vec<f64>, f64) {
        let lookback = if self.sigmas() > CLEAR_SIGMAS { SHORTEST_LEVEL } else { LOOKBACK };
        let values = each(costs, |run| run.cost);
        let mut before = values[self.start.saturating_sub(lookback)..self.start].to_vec();
        before.sort_by(f64::total_cmp);
        let since = match self.shape {
            Shape::Step => &values[self.start..values.len().min(self.start + lookback)],
            Shape::Drift => &values[values.len() - 3..],
        };
        (before, median(since))
    }

    /// Whether `costs` have left their interquartile range by half of this change. A stretch of
    /// runs may happen to begin in a dip, and the return from that is no rise.
    fn is_new_level(&self, costs: &[RunCost]) -> bool {
        let (before, since) = self.around(costs);
        let quartile = (before.len() - 1) / 4;
        let edge = before[if self.is_rise() { before.len() - 1 - quartile } else { quartile }];
        (since - edge) / self.shift.amount > 0.5
    }

    /// Whether a third of this change shows in the costs before any discount.
    fn shows_in(&self, gross: &[RunCost]) -> bool {
        let (before, since) = self.around(gross);
        (since - median(&before)) / self.shift.amount > 1.0 / 3.0
    }

    /// How many times its noise the change is, whether up or down.
    pub fn sigmas(&self) -> f64 {
        self.shift.amount.abs() / self.shift.noise
    }

    /// The change as a fraction of the old level; infinite for a new group.
    pub fn growth(&self) -> f64 {
        self.shift.amount / self.shift.base.abs()
    }
}

/// Of the changes in `costs` that `matter`: the latest rise that still stands, or else the latest.
/// A change must also show in `gross`, the costs before any discount.
pub fn find(
    costs: &[RunCost],
    gross: &[RunCost],
    matter: impl Fn(&Finding) -> bool,
) -> Option<Finding> {
    let clearest = |from: usize, end: usize| {
        clearest(&costs[..end], from, |finding| {
            matter(finding)
                && finding.is_new_level(&costs[..end])
                && finding.shows_in(&gross[..end])
        })
    };
    let (mut found, mut from) = (Vec::new(), 0);
    while let Some(finding) = clearest(from, costs.len()) {
        found.push(finding);
        from = finding.start;
        if finding.shape == Shape::Drift {
            break;
        }
    }
    let last = *found.last()?;
    let now = last.shift.base + last.shift.amount;
    let still_stands = |Finding { shift, .. }: &Finding| {
        shift.amount > 0.0 && now - shift.base > shift.amount / 2.0
    };
    // A small, sharp change may stand out more than a large one before it.
    let before = |later: &Finding| clearest(0, later.start);
    let earlier = std::iter::successors(Some(found[0]), before).skip(1);
    found.iter().rev().copied().chain(earlier).find(still_stands).or(Some(last))
}

/// The change that stands out most in the runs from the one numbered `from`.
fn clearest(costs: &[RunCost], from: usize, matter: impl Fn(&Finding) -> bool) -> Option<Finding> {
    let whole = Some(costs.len() - from).filter(|length| *length >= FEWEST_RUNS);
    let shorter = |length: &usize| Some(length * 2 / 3).filter(|next| *next >= SHORTEST_STRETCH);
    let findings = |pace: Pace| {
        let fit_last = move |length: usize| {
            let skipped = costs.len() - length;
            let finding = fit(&costs[skipped..], pace)?;
            Some(Finding { start: skipped + finding.start, ..finding })
        };
        std::iter::successors(whole, shorter).filter_map(fit_last).filter(&matter)
    };
    let clearer = |best: Finding, next: Finding| {
        if next.sigmas() > best.sigmas() { next } else { best }
    };
    let best = findings(Pace::SameAmount).reduce(clearer)?;
    if best.shape == Shape::Step {
        return Some(best);
    }
    let is_alike = |curve: &Finding| {
        curve.shape == Shape::Drift && curve.shift.amount * best.shift.amount > 0.0
    };
    Some(findings(Pace::SameShare).filter(is_alike).fold(best, clearer))
}

/// The shape that fits `values` best, its start, and how far along it each run is, from 0 to 1.
fn outline(values: &[f64], pace: Pace) -> Option<(Shape, usize, Vec<f64>)> {
    if let Pace::SameShare = pace {
        let logs = values.iter().map(|value| (*value > 0.0).then(|| value.ln()));
        let logs: Vec<f64> = logs.collect::<Option<_>>()?;
        let (shape, start, line) = outline(&logs, Pace::SameAmount)?;
        let growth = slope(&deviations(&line), &logs);
        let curve = line.iter().map(|along| (growth * along).exp_m1() / growth.exp_m1());
        return Some((shape, start, curve.collect()));
    }
    let (shape, start) = best_shape(&deviations(values))?;
    let progress = |run: usize| match shape {
        _ if run < start => 0.0,
        Shape::Step => 1.0,
        Shape::Drift => (run + 1 - start) as f64 / (values.len() - start) as f64,
    };
    Some((shape, start, (0..values.len()).map(progress).collect()))
}

/// The least-squares slope of `values` against `pattern`, whose mean is zero.
fn slope(pattern: &[f64], values: &[f64]) -> f64 {
    dot(pattern, values) / sum_of_squares(pattern)
}

/// The shape that fits best, unless the last three runs show less than half of its change.
fn fit(costs: &[RunCost], pace: Pace) -> Option<Finding> {
    let values = each(costs, |run| run.cost);
    let (count, centred) = (values.len(), deviations(&values));
    let (shape, start, progress) = outline(&values, pace)?;
    let pattern = deviations(&progress);
    let amount = slope(&pattern, &centred);
    let base = mean(&values) - amount * mean(&progress);
    if (median(&values[count - 3..]) - base) / amount < 0.5 {
        return None;
    }

    let residuals: Vec<f64> = centred.iter().zip(&pattern).map(|(y, x)| y - amount * x).collect();
    // Two degrees of freedom go on the levels, and two on the tails of Student's t.
    let seen =
        sum_of_squares(&residuals) / (count - 4) as f64 * burst_allowance(1.0 + amount / base);
    let sampling = mean(&each(costs, RunCost::sampling_variance));
    let of_rise = (seen * variance_inflation(&residuals)).max(sampling) / sum_of_squares(&pattern);
    let noise = (of_rise + PERSISTENT_VARIANCE * (seen - sampling).max(0.0)).sqrt();
    let kernel = slope(&pattern, &each(costs, |run| run.kernel));
    // An old level of zero may come out as a rounding error.
    let base = if base.abs() < 1e-9 * amount.abs() { 0.0 } else { base };
    Some(Finding { shape, start, shift: Shift { base, amount, kernel, noise, margin: f64::NAN } })
}

/// The run at which a step begins, if that fits `costs` better than a drift.
pub fn likeliest_step(costs: &[RunCost]) -> Option<usize> {
    let (shape, start) = best_shape(&deviations(&each(costs, |run| run.cost)))?;
    (shape == Shape::Step).then_some(start)
}

/// The shape and start that explain most of `centred`, whose mean is zero. Sums that run from the
/// end make this take one pass.
fn best_shape(centred: &[f64]) -> Option<(Shape, usize)> {
    let count = centred.len() as f64;
    let (mut best, mut most) = (None, 0.0);
    // The products of the values with 1, 1, 1... and with 1, 2, 3..., both from `start` on.
    let (mut step, mut drift) = (0.0, 0.0);
    for start in (1..centred.len()).rev() {
        step += centred[start];
        drift += step;
        let length = centred.len() - start;
        let mut consider = |shape, product: f64, sum: f64, squares: f64| {
            let explained = product * product / (squares - sum * sum / count);
            if explained > most {
                (best, most) = (Some((shape, start)), explained);
            }
        };
        let n = length as f64;
        if start.min(length) >= SHORTEST_LEVEL {
            consider(Shape::Step, step, n, n);
        }
        if length >= SHORTEST_DRIFT {
            consider(
                Shape::Drift,
                drift,
                n * (n + 1.0) / 2.0,
                n * (n + 1.0) * (2.0 * n + 1.0) / 6.0,
            );
        }
    }
    best
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The shape, start and size of what is found in levels of given lengths, with a slight wobble.
    fn found(levels: &[(f64, usize)]) -> Option<(Shape, usize, i64)> {
        let values = levels.iter().flat_map(|&(level, runs)| vec![level; runs]).enumerate();
        let costs: Vec<RunCost> = values
            .map(|(run, level)| RunCost {
                cost: level + (run % 2) as f64 / 9.0,
                ..RunCost::default()
            })
            .collect();
        let finding = find(&costs, &costs, |finding| finding.sigmas() > 5.0)?;
        Some((finding.shape, finding.start, finding.shift.amount.round() as i64))
    }

    #[test]
    fn a_step_is_found_wherever_it_is() {
        for start in 2..=28 {
            let levels = [(100.0, start), (130.0, 30 - start)];
            assert_eq!(found(&levels), Some((Shape::Step, start, 30)));
        }
    }

    #[test]
    fn a_drift_is_found_after_a_long_calm() {
        let mut levels = vec![(100.0, 345)];
        levels.extend((1..=20).map(|night| (100.0 + 4.0 * f64::from(night), 1)));
        assert_eq!(found(&levels), Some((Shape::Drift, 345, 80)));
    }

    #[test]
    fn one_odd_run_is_no_trend() {
        for before in [0, 10, 18, 19] {
            assert_eq!(found(&[(100.0, before), (900.0, 1), (100.0, 19 - before)]), None);
        }
    }

    #[test]
    fn the_latest_change_counts_unless_an_earlier_rise_still_stands() {
        let after = |middle, last| found(&[(100.0, 100), (middle, 100), (last, 20)]).unwrap();
        assert_eq!(after(200.0, 100.0), (Shape::Step, 200, -100));
        assert_eq!(after(20.0, 30.0), (Shape::Step, 200, 10));
        assert_eq!(after(200.0, 190.0).1, 100);
    }
}
