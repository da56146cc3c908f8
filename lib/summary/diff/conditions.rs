//! Takes the machine's part out of one group's costs, as far as that group feels it.

use super::RunCost;
use super::costs::each;
use super::stats::{REGULAR, dot, mean, sum_of_squares};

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
    /// How far the value comes from the runs rather than from the assumption, from 0 to 1. It is
    /// also the degrees of freedom that it has used up.
    pub learnt: f64,
}

impl Conditions {
    pub fn without_evenness(slowness: Vec<f64>) -> Conditions {
        Conditions { evenness: vec![0.0; slowness.len()], slowness }
    }

    /// `detrend` takes out of a series what a change in the code could explain.
    pub fn discount(&self, costs: &[RunCost], detrend: impl Fn(&[f64]) -> Vec<f64>) -> Discounted {
        let mut to_slowness = Sensitivity::TO_SLOWNESS.given_runs(costs, &self.slowness, &detrend);
        to_slowness.value = to_slowness.value.max(0.0);
        let costs = to_slowness.discount(costs, &self.slowness);
        let to_evenness = Sensitivity::TO_EVENNESS.given_runs(&costs, &self.evenness, &detrend);
        Discounted { costs: to_evenness.discount(&costs, &self.evenness), to_slowness, to_evenness }
    }
}

impl Sensitivity {
    /// A group is assumed to slow as much as the program as a whole, give or take half.
    pub const TO_SLOWNESS: Sensitivity = Sensitivity { value: 1.0, variance: 0.25, learnt: 0.0 };
    /// Evenness costs the groups that are usually spared, and spares the others.
    const TO_EVENNESS: Sensitivity = Sensitivity { value: 0.0, variance: 1.0, learnt: 0.0 };

    /// What this assumption becomes for a group with these `costs`.
    fn given_runs(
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
        let seen = unexplained(&logs, &condition, slope) / (logs.len() as f64 - 3.0).max(1.0);
        let sampling = mean(&each(costs, |run| run.sampling_variance() / run.cost.powi(2)));
        self.given(&logs, &condition, seen.max(REGULAR * sampling).max(1e-8))
    }

    /// The slope of `logs` against `condition`, pulled toward this assumption as far as `noise`, a
    /// variance, leaves it in doubt.
    pub fn given(self, logs: &[f64], condition: &[f64], noise: f64) -> Sensitivity {
        let (assumed, evidence) = (1.0 / self.variance, sum_of_squares(condition) / noise);
        let variance = 1.0 / (evidence + assumed);
        let value = (dot(logs, condition) / noise + self.value * assumed) * variance;
        Sensitivity { value, variance, learnt: evidence * variance }
    }

    /// What `costs` would have been if `condition` were zero.
    fn discount(self, costs: &[RunCost], condition: &[f64]) -> Vec<RunCost> {
        let factors = condition.iter().map(|condition| (-self.value * condition).exp());
        costs.iter().zip(factors).map(|(cost, factor)| cost.times(factor)).collect()
    }
}

/// The sum of the squares of what is left of `logs` after `slope` times `condition`.
pub fn unexplained(logs: &[f64], condition: &[f64], slope: f64) -> f64 {
    logs.iter().zip(condition).map(|(log, condition)| (log - slope * condition).powi(2)).sum()
}
