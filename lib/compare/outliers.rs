//! Runs whose cost is far from that of the others. One of them can widen a standard deviation
//! enough to hide any regression, so the noise is estimated without them.

use super::RunCost;
use super::costs::each;
use super::stats::{differences, median, robust_deviation};

/// An outlier is this many standard deviations from the usual cost.
const SIGMAS: f64 = 6.0;
/// It is also this part of the usual cost away. Few runs can agree closely by chance, so among N
/// runs it must be 1/N away if that is more.
const LEAST_DISTANCE: f64 = 0.15;
/// If more than one run in this many is far off, those are ordinary variation and not outliers.
const RARITY: usize = 5;
const FEWEST_RUNS: usize = 3;

/// The indices of the outliers among runs that should all cost the same. Each is more than
/// `least` from the usual cost.
pub fn among(costs: &[RunCost], least: f64) -> Vec<usize> {
    if costs.len() < FEWEST_RUNS {
        return Vec::new();
    }
    let values = each(costs, |run| run.cost);
    let (usual, deviation) = (median(&values), robust_deviation(&values));
    let sampling = median(&each(costs, RunCost::sampling_variance));
    let is_outlier = |&run: &usize| {
        let sampling = sampling.max(costs[run].sampling_variance()).sqrt();
        (values[run] - usual).abs() > least
            && is_far(values[run], usual, deviation.max(sampling), costs.len())
    };
    let outliers: Vec<usize> = (0..costs.len()).filter(is_outlier).collect();
    if outliers.len() <= most(costs.len()) { outliers } else { Vec::new() }
}

/// How many outliers there can be among so many runs.
pub fn most(runs: usize) -> usize {
    (runs / RARITY).max(1)
}

/// A history in which each lone spike or dip is replaced by the median of it and its neighbours.
/// Steps and drifts stay as they are.
pub fn without_spikes(costs: &[RunCost]) -> Vec<RunCost> {
    if costs.len() < FEWEST_RUNS {
        return costs.to_vec();
    }
    let deviation = robust_deviation(&differences(&each(costs, |run| run.cost)));
    let smoothed = |(index, run): (usize, &RunCost)| {
        let mut around = costs[index.saturating_sub(1).min(costs.len() - 3)..][..3].to_vec();
        around.sort_by(|a, b| a.cost.total_cmp(&b.cost));
        let usual = around[1];
        let sampling = usual.sampling_variance().max(run.sampling_variance()).sqrt();
        if is_far(run.cost, usual.cost, deviation.max(sampling), costs.len()) {
            usual
        } else {
            *run
        }
    };
    costs.iter().enumerate().map(smoothed).collect()
}

fn is_far(cost: f64, usual: f64, deviation: f64, runs: usize) -> bool {
    let least = LEAST_DISTANCE.max(1.0 / runs as f64) * usual.abs();
    (cost - usual).abs() > least.max(SIGMAS * deviation)
}
