//! Takes the machine's part out of one group's costs, in proportion to its sensitivity.

use super::RunCost;
use super::costs::each;
use super::stats::{LEAST_SAMPLING_VARIANCE, dot, mean, sum_of_squares};

/// How the machine was in each run. Both are logarithms.
pub struct Conditions {
    /// At 0.1, the same work costs about 10% more than usual.
    pub slowness: Vec<f64>,
    /// How much more of the slowness than usual fell on all functions alike.
    pub evenness: Vec<f64>,
}

/// What costs would have been under the usual [`Conditions`].
pub struct Discounted {
    pub costs: Vec<RunCost>,
    pub to_slowness: Sensitivity,
    pub to_evenness: Sensitivity,
}

/// The slope of the logarithm of a cost against one of the [`Conditions`].
#[derive(Clone, Copy)]
pub struct Sensitivity {
    pub value: f64,
    pub variance: f64,
    /// The weight of the runs against that of the prior, from 0 to 1. It is also the degrees of
    /// freedom that the fit has used up.
    pub data_weight: f64,
}

impl Conditions {
    pub fn without_evenness(slowness: Vec<f64>) -> Conditions {
        Conditions { evenness: vec![0.0; slowness.len()], slowness }
    }

    /// The conditions of the runs with these indices.
    pub fn select(&self, runs: &[usize]) -> Conditions {
        let select = |values: &[f64]| runs.iter().map(|&run| values[run]).collect();
        Conditions { slowness: select(&self.slowness), evenness: select(&self.evenness) }
    }

    /// The discount for a group that is as sensitive as the whole program.
    pub fn discount_fully(&self, costs: &[RunCost]) -> Vec<RunCost> {
        Sensitivity::TO_SLOWNESS.discount(costs, &self.slowness)
    }

    /// `detrend` takes out of a series what a change in the code could explain.
    pub fn discount(&self, costs: &[RunCost], detrend: impl Fn(&[f64]) -> Vec<f64>) -> Discounted {
        let mut to_slowness =
            Sensitivity::TO_SLOWNESS.posterior_for(costs, &self.slowness, &detrend);
        to_slowness.value = to_slowness.value.max(0.0);
        let costs = to_slowness.discount(costs, &self.slowness);
        let to_evenness = Sensitivity::TO_EVENNESS.posterior_for(&costs, &self.evenness, &detrend);
        Discounted { costs: to_evenness.discount(&costs, &self.evenness), to_slowness, to_evenness }
    }
}

impl Sensitivity {
    /// The prior: a group slows as much as the program as a whole, give or take half.
    pub const TO_SLOWNESS: Sensitivity =
        Sensitivity { value: 1.0, variance: 0.25, data_weight: 0.0 };
    /// The prior is zero: evenness raises the costs of insensitive groups, and lowers the others.
    const TO_EVENNESS: Sensitivity = Sensitivity { value: 0.0, variance: 1.0, data_weight: 0.0 };

    /// The posterior of this prior for a group with these `costs`.
    fn posterior_for(
        self,
        costs: &[RunCost],
        condition: &[f64],
        detrend: impl Fn(&[f64]) -> Vec<f64>,
    ) -> Sensitivity {
        if costs.iter().any(|run| run.cost <= 0.0) {
            return self;
        }
        let (logs, condition) = (detrend(&each(costs, |run| run.cost.ln())), detrend(condition));
        if sum_of_squares(&condition) == 0.0 {
            return self;
        }
        let slope = dot(&logs, &condition) / sum_of_squares(&condition);
        let seen = residual_squares(&logs, &condition, slope) / (logs.len() as f64 - 3.0).max(1.0);
        let sampling = mean(&each(costs, |run| run.sampling_variance() / run.cost.powi(2)));
        self.posterior(&logs, &condition, seen.max(LEAST_SAMPLING_VARIANCE * sampling).max(1e-8))
    }

    /// The slope of `logs` against `condition`, shrunk toward this prior. `noise` is the variance
    /// of the residuals.
    pub fn posterior(self, logs: &[f64], condition: &[f64], noise: f64) -> Sensitivity {
        let (prior_precision, data_precision) =
            (1.0 / self.variance, sum_of_squares(condition) / noise);
        let variance = 1.0 / (data_precision + prior_precision);
        let value = (dot(logs, condition) / noise + self.value * prior_precision) * variance;
        Sensitivity { value, variance, data_weight: data_precision * variance }
    }

    /// What `costs` would have been if `condition` were zero.
    fn discount(self, costs: &[RunCost], condition: &[f64]) -> Vec<RunCost> {
        let factors = condition.iter().map(|condition| (-self.value * condition).exp());
        costs.iter().zip(factors).map(|(cost, factor)| cost.times(factor)).collect()
    }
}

/// The sum of the squares of what is left of `logs` after `slope` times `condition`.
pub fn residual_squares(logs: &[f64], condition: &[f64], slope: f64) -> f64 {
    logs.iter().zip(condition).map(|(log, condition)| (log - slope * condition).powi(2)).sum()
}
