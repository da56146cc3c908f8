//! How fast the machine was in each run, estimated from the functions that cost most.
//!
//! A busy machine slows all functions together, though not equally. So these *reference* functions
//! are fitted to a model with one factor:
//!
//! ```text
//! log(cost in a run) = its usual level + its sensitivity * the run's slowness + noise
//! ```
//!
//! Slowness and sensitivities are fitted in turn, by weighted least squares. A reference is weighted
//! by its precision, and hardly at all in a run where its residual is large, as after a regression.
//! A reference's own costs are discounted by a leave-one-out estimate.
//!
//! A machine slows in more than one way. A neighbour on the same core hits some functions much
//! harder than others, and a lower clock hits all alike. The sensitivities are those of the usual
//! mix. A run's *evenness* is a second factor, fitted to the residuals: how much more of its
//! slowness than usual fell on all functions alike.

use std::ops::Range;

use super::cause::Movement;
use super::conditions::{Conditions, Sensitivity, residual_squares};
use super::costs::each;
use super::stats::{PERSISTENT_VARIANCE, deviations, dot, mean, median, sum_of_squares};
use super::{Costs, Run, RunCost};
use crate::io::Result;

const MOST_REFERENCES: usize = 40;
/// If two references disagree, it takes a third to tell which one changed.
const FEWEST_REFERENCES: usize = 3;
const FEWEST_RUNS: usize = 3;
/// With fewer runs, a second slope would leave too few degrees of freedom to estimate noise.
const FEWEST_RUNS_FOR_EVENNESS: usize = 8;
/// In a reference's median run.
const FEWEST_SAMPLES: f64 = 10.0;

/// The prior for a reference's noise beyond sampling, and its weight as a number of runs.
const PRIOR_NOISE: f64 = 0.05;
const PRIOR_RUNS: f64 = 4.0;
/// The standard deviation of the prior for evenness.
const EVENNESS_SPREAD: f64 = 0.1;
/// A reference whose residual is this many standard deviations keeps a quarter of its weight.
const RESIDUAL_SCALE: f64 = 2.0;

/// A change in speed of up to this many standard deviations is put down to the machine.
pub const PLAUSIBLE_SIGMAS: f64 = 3.0;
/// So is this much more, however steady the machine has been.
pub const LEEWAY: f64 = 0.02;

struct Reference {
    name: Vec<u8>,
    /// Its median cost.
    usual: f64,
    /// For each run, the logarithm of its cost less the usual level.
    logs: Vec<f64>,
    /// The variance that sampling gives `logs`.
    sampling: f64,
    /// The variance of `logs` that the machine does not explain.
    variance: f64,
    sensitivity: f64,
    slope_variance: f64,
    /// According to the other references.
    leave_one_out: Conditions,
    /// The variance of that estimate of the slowness.
    leave_one_out_variance: f64,
}

pub struct MachineSpeed {
    references: Vec<Reference>,
    /// According to all of them.
    conditions: Conditions,
}

impl MachineSpeed {
    /// Learns what is usual from those `runs` whose indices are in `usual`. There is no result if
    /// the runs or the functions are too few.
    pub fn fit(
        costs: &mut Costs,
        runs: &[&Run],
        usual: Range<usize>,
    ) -> Result<Option<MachineSpeed>> {
        if usual.len() < FEWEST_RUNS {
            return Ok(None);
        }
        let mut references: Vec<Reference> = Vec::new();
        costs.survey(runs, |name, series| {
            if 2 * series.present().len() >= usual.len()
                && let Some(reference) = Reference::new(name, &series.dense(), usual.clone())
            {
                let place = references.partition_point(|other| other.usual >= reference.usual);
                references.insert(place, reference);
                references.truncate(MOST_REFERENCES);
            }
        })?;
        if references.len() < FEWEST_REFERENCES {
            return Ok(None);
        }
        let slowness = (0..runs.len()).map(|run| median_estimate(&references, run)).collect();
        let conditions = Conditions::without_evenness(slowness);
        let mut machine = MachineSpeed { references, conditions };
        for _ in 0..2 {
            machine.fit_slowness();
            machine.fit_references(usual.clone());
        }
        machine.fit_slowness();
        if usual.len() >= FEWEST_RUNS_FOR_EVENNESS {
            machine.fit_evenness(usual);
        }
        Ok(Some(machine))
    }

    /// For each run, according to all references.
    pub fn slowness(&self) -> &[f64] {
        &self.conditions.slowness
    }

    /// The same according to the others, if one reference outweighs them all together.
    pub fn slowness_without_dominant(&self) -> Option<&[f64]> {
        let precision: f64 = self.references.iter().map(Reference::precision).sum();
        let dominant = self.references.iter().find(|it| it.precision() > precision / 2.0)?;
        Some(&dominant.leave_one_out.slowness)
    }

    /// According to the references other than the group `name`.
    pub fn conditions_without(&self, name: &[u8]) -> &Conditions {
        let reference = self.references.iter().find(|reference| reference.name == name);
        reference.map_or(&self.conditions, |reference| &reference.leave_one_out)
    }

    /// How each reference moved in the first `news` runs, if the others are the usual ones.
    pub(super) fn movements(&self, news: usize) -> Vec<Movement> {
        let bases = self.slowness().len() - news;
        let share_of_noise = (1.0 / news as f64 + 1.0 / bases as f64).max(PERSISTENT_VARIANCE);
        let movement = |reference: &Reference| Movement {
            rise: mean(&reference.logs[..news]),
            noise: reference.variance * share_of_noise,
            sensitivity: reference.sensitivity,
            slope_variance: reference.slope_variance,
        };
        self.references.iter().map(movement).collect()
    }

    fn fit_slowness(&mut self) {
        for (run, slowness) in self.conditions.slowness.iter_mut().enumerate() {
            let estimates: Vec<f64> =
                self.references.iter().map(|reference| reference.estimate(run)).collect();
            let mut weights = Vec::new();
            for _ in 0..3 {
                let weight = |it: &Reference| it.precision() * it.robust_weight(run, *slowness);
                weights = self.references.iter().map(weight).collect();
                *slowness = dot(&weights, &estimates) / weights.iter().sum::<f64>();
            }
            for (index, reference) in self.references.iter_mut().enumerate() {
                let own = std::mem::take(&mut weights[index]);
                reference.leave_one_out.slowness[run] =
                    dot(&weights, &estimates) / weights.iter().sum::<f64>();
                weights[index] = own;
            }
        }
        let precision: f64 = self.references.iter().map(Reference::precision).sum();
        for reference in &mut self.references {
            reference.leave_one_out_variance = 1.0 / (precision - reference.precision());
        }
    }

    fn fit_references(&mut self, usual: Range<usize>) {
        self.references.iter_mut().for_each(|reference| reference.fit(usual.clone()));
        // Only the products are determined. This makes slowness that of the program as a whole.
        let cost: f64 = self.references.iter().map(|reference| reference.usual).sum();
        let typical: f64 = self.references.iter().map(|it| it.sensitivity * it.usual / cost).sum();
        self.references.iter_mut().for_each(|reference| reference.sensitivity /= typical);
        self.conditions.slowness.iter_mut().for_each(|slowness| *slowness *= typical);
    }

    fn fit_evenness(&mut self, usual: Range<usize>) {
        let mut references: Vec<&Reference> = self.references.iter().collect();
        self.conditions.evenness = evenness(&references, &self.conditions.slowness, usual.clone());
        let without = |index: usize| {
            let own = references.remove(index);
            let evenness = evenness(&references, &own.leave_one_out.slowness, usual.clone());
            references.insert(index, own);
            evenness
        };
        let by_others: Vec<Vec<f64>> = (0..self.references.len()).map(without).collect();
        for (reference, evenness) in self.references.iter_mut().zip(by_others) {
            reference.leave_one_out.evenness = evenness;
        }
    }
}

/// Each run's evenness, from `references` and their estimate of `slowness`. It is clamped to its
/// range in the `usual` runs, or code that slowed all functions alike would pass for the machine.
fn evenness(references: &[&Reference], slowness: &[f64], usual: Range<usize>) -> Vec<f64> {
    // What the references would give as the slowness if all of them rose by 1.
    let taken_for_slowness = references.iter().map(|it| it.sensitivity / it.variance).sum::<f64>()
        / references.iter().map(|it| it.precision()).sum::<f64>();
    let of_run = |(run, &slowness): (usize, &f64)| {
        let (mut sum, mut precision) = (0.0, EVENNESS_SPREAD.powi(-2));
        for reference in references {
            let part = 1.0 - reference.sensitivity * taken_for_slowness;
            let weight = reference.robust_weight(run, slowness) / reference.variance;
            sum += weight * part * reference.residual(run, slowness);
            precision += weight * part * part;
        }
        sum / precision
    };
    let seen: Vec<f64> = slowness.iter().enumerate().map(of_run).collect();
    let usual = &seen[usual];
    let spread = (sum_of_squares(&deviations(usual)) / (usual.len() - 1) as f64).sqrt();
    let (level, limit) = (mean(usual), PLAUSIBLE_SIGMAS * spread);
    seen.iter().map(|evenness| (evenness - level).max(-limit).min(limit)).collect()
}

/// The weighted median of the references' estimates, which no minority can move far.
fn median_estimate(references: &[Reference], run: usize) -> f64 {
    let mut sorted: Vec<&Reference> = references.iter().collect();
    sorted.sort_by(|a, b| a.estimate(run).total_cmp(&b.estimate(run)));
    let mut left = sorted.iter().map(|reference| 0.5 / reference.variance).sum::<f64>();
    let middle = sorted.iter().find(|reference| {
        left -= 1.0 / reference.variance;
        left <= 0.0
    });
    middle.map_or(0.0, |reference| reference.estimate(run))
}

impl Reference {
    fn new(name: &[u8], costs: &[RunCost], usual_runs: Range<usize>) -> Option<Reference> {
        // Costs that include what a function calls would count one function many times.
        let usual = median(&each(&costs[usual_runs.clone()], |run| run.own));
        if usual <= 0.0 {
            return None;
        }
        let own_samples =
            |run: &RunCost| if run.cost > 0.0 { run.samples * run.own / run.cost } else { 0.0 };
        let sampling = match median(&each(&costs[usual_runs.clone()], own_samples)) {
            0.0 => 0.0,
            ..FEWEST_SAMPLES => return None,
            samples => 1.0 / samples,
        };
        let logs = each(costs, |run| run.own.max(usual / 20.0).ln());
        let level = mean(&logs[usual_runs]);
        Some(Reference {
            name: name.to_vec(),
            usual,
            logs: logs.iter().map(|log| log - level).collect(),
            sampling,
            variance: sampling + PRIOR_NOISE.powi(2),
            sensitivity: 1.0,
            slope_variance: Sensitivity::TO_SLOWNESS.variance,
            leave_one_out: Conditions::without_evenness(vec![0.0; costs.len()]),
            leave_one_out_variance: 0.0,
        })
    }

    /// The slowness of `run` by this reference alone.
    fn estimate(&self, run: usize) -> f64 {
        self.logs[run] / self.sensitivity
    }

    /// One over the variance of its estimates.
    fn precision(&self) -> f64 {
        self.sensitivity.powi(2) / self.variance
    }

    /// What `slowness` does not explain of its cost in `run`.
    fn residual(&self, run: usize, slowness: f64) -> f64 {
        self.logs[run] - self.sensitivity * slowness
    }

    /// Its Geman-McClure weight in `run`, from 0 to 1, which falls as its residual grows.
    fn robust_weight(&self, run: usize, slowness: f64) -> f64 {
        let squared = self.residual(run, slowness).powi(2) / self.variance;
        (1.0 + squared / RESIDUAL_SCALE.powi(2)).powi(-2)
    }

    fn fit(&mut self, usual: Range<usize>) {
        let logs = &self.logs[usual.clone()];
        let slowness = deviations(&self.leave_one_out.slowness[usual]);
        // On a steady machine, the others' estimate is mostly noise. That would bias the slope
        // toward 0 (regression dilution), so the estimate is first shrunk by its reliability.
        let noise = self.leave_one_out_variance * (logs.len() - 1) as f64;
        let reliability = (1.0 - noise / sum_of_squares(&slowness)).max(0.0);
        let shrunk: Vec<f64> = slowness.iter().map(|slowness| slowness * reliability).collect();
        let sensitivity = Sensitivity::TO_SLOWNESS.posterior(logs, &shrunk, self.variance);
        (self.sensitivity, self.slope_variance) =
            (sensitivity.value.max(0.1), sensitivity.variance);
        let prior = PRIOR_RUNS * (self.sampling + PRIOR_NOISE.powi(2));
        let squares = residual_squares(logs, &slowness, self.sensitivity) + prior;
        self.variance = (squares / (logs.len() as f64 - 2.0 + PRIOR_RUNS)).max(self.sampling);
    }
}
