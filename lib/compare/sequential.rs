//! A t-test that stays valid however often it is looked at.
//!
//! The evidence against a mean is an e-value: the Bayes factor of the one-sample t-test, with a
//! mixture of normal priors on the effect size. If that mean is the true one, the chance that the
//! evidence ever reaches `k` is at most `1 / k` (Ville's inequality). The means against which it has
//! not are a confidence sequence.

use super::stats::{deviations, mean, sum_of_squares};

/// The priors' standard deviations, in those of one value. The wide ones let a few pairs settle a
/// gross difference.
const EFFECT_SIZES: [f64; 5] = [0.5, 1.0, 2.0, 8.0, 32.0];
/// The weight of a prediction in the prior.
const TRUST: f64 = 0.8;
/// The evidence that puts a mean outside the 95% interval.
pub const LIKELY: f64 = 20.0;

/// Independent values of one mean.
#[derive(Clone, Copy)]
pub struct Values {
    count: f64,
    pub mean: f64,
    /// The sum of the squared deviations from `mean`.
    squares: f64,
    /// What other figures say the mean is.
    prediction: Option<f64>,
}

impl Values {
    /// Their standard deviation is taken to be at least `resolution`, since coarse values can agree
    /// by chance.
    pub fn new(values: &[f64], resolution: f64) -> Values {
        let count = values.len() as f64;
        let squares = sum_of_squares(&deviations(values)).max(count * resolution.powi(2));
        Values { count, mean: mean(values), squares, prediction: None }
    }

    /// The same values, with most of the prior on this mean. If it is right, half as many values
    /// tell it from another, and if it is wrong, a few more.
    pub fn predicting(self, prediction: Option<f64>) -> Values {
        Values { prediction, ..self }
    }

    pub fn variance(&self) -> f64 {
        self.squares / (self.count - 1.0).max(1.0)
    }

    /// The logarithm of the evidence that the true mean is not `null`.
    pub fn log_evidence(&self, null: f64) -> f64 {
        let Values { count, mean, squares, prediction } = *self;
        if count < 2.0 {
            return 0.0;
        }
        let around = |centre: f64| squares + count * (mean - centre).powi(2);
        let of_prior = |size: &f64| {
            let spread = 1.0 + count * size * size;
            let left = squares + count * (mean - null).powi(2) / spread;
            (count * (around(null) / left).ln() - spread.ln()) / 2.0
        };
        let weight = if prediction.is_some() { 1.0 - TRUST } else { 1.0 };
        let each = (weight / EFFECT_SIZES.len() as f64).ln();
        let predicted = prediction
            .map(|it| TRUST.ln() + (count - 1.0) / 2.0 * (around(null) / around(it)).ln());
        log_of_sum(EFFECT_SIZES.iter().map(|size| each + of_prior(size)).chain(predicted))
    }

    /// Whether the evidence that the mean is not zero has reached `evidence`.
    pub fn differ_from_zero(&self, evidence: f64) -> bool {
        self.log_evidence(0.0) >= evidence.ln()
    }

    /// Half the width of the 95% interval around the mean; infinite if the values are too few.
    pub fn margin(&self) -> f64 {
        let is_outside = |margin: f64| self.log_evidence(self.mean + margin) >= LIKELY.ln();
        let (mut low, mut high) = (0.0, 1e4 * self.squares.sqrt());
        if !is_outside(high) {
            return f64::INFINITY;
        }
        for _ in 0..50 {
            let middle = f64::midpoint(low, high);
            if is_outside(middle) { high = middle } else { low = middle }
        }
        high
    }
}

/// Adds numbers that are given as logarithms, since they may be too large for an `f64`.
fn log_of_sum(logarithms: impl Iterator<Item = f64> + Clone) -> f64 {
    let largest = logarithms.clone().fold(f64::NEG_INFINITY, f64::max);
    largest + logarithms.map(|it| (it - largest).exp()).sum::<f64>().ln()
}

#[cfg(test)]
mod tests {
    use super::Values;

    #[test]
    fn the_interval_holds_the_mean_at_every_look() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut normal = || (0..12).map(|_| random.f64()).sum::<f64>() - 6.0;
        for prediction in [None, Some(0.0), Some(1.0)] {
            let mut misses = 0;
            for _ in 0..1000 {
                let all: Vec<f64> = (0..40).map(|_| normal()).collect();
                let look = |count| Values::new(&all[..count], 0.0).predicting(prediction);
                misses += usize::from((3..=40).any(|count| look(count).differ_from_zero(20.0)));
            }
            assert!(misses <= 50, "{prediction:?}: {misses}");
        }
    }

    #[test]
    fn the_margin_is_where_the_evidence_is_twenty() {
        let values = Values::new(&[1.0, 1.2, 0.9, 1.1, 1.05], 0.0);
        let evidence = values.log_evidence(values.mean - values.margin()).exp();
        assert!((evidence - 20.0).abs() < 1e-3, "{evidence}");
        assert_eq!(Values::new(&[1.0], 0.1).margin(), f64::INFINITY);
    }
}
