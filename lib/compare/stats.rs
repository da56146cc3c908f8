//! The statistics that comparisons and trends share.

use std::f64::consts::{FRAC_PI_2, SQRT_2};

/// Zero if there are no values.
pub fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len().max(1) as f64
}

/// Zero if there are no values.
pub fn median(values: &[f64]) -> f64 {
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    mean(&sorted[sorted.len().saturating_sub(1) / 2..(sorted.len() / 2 + 1).min(sorted.len())])
}

pub fn dot(left: &[f64], right: &[f64]) -> f64 {
    left.iter().zip(right).map(|(left, right)| left * right).sum()
}

pub fn sum_of_squares(values: &[f64]) -> f64 {
    dot(values, values)
}

/// Each value less their mean.
pub fn deviations(values: &[f64]) -> Vec<f64> {
    let mean = mean(values);
    values.iter().map(|value| value - mean).collect()
}

/// From each value to the next, scaled so that independent values keep their variance.
pub fn differences(values: &[f64]) -> Vec<f64> {
    values.windows(2).map(|pair| (pair[1] - pair[0]) / SQRT_2).collect()
}

/// The variance inflation factor for a mean of these runs, from the lag-1 autocorrelation of their
/// `deviations`. A machine's load outlasts a run, so neighbouring runs are not independent.
pub fn variance_inflation(deviations: &[f64]) -> f64 {
    let autocovariance = dot(deviations, deviations.get(1..).unwrap_or_default());
    if autocovariance <= 0.0 {
        return 1.0;
    }
    let correlation = (autocovariance / sum_of_squares(deviations)).min(0.7);
    (1.0 + correlation) / (1.0 - correlation)
}

/// The part of one run's variance that no number of runs averages out. A machine can be slow through
/// all the runs of one side, which then leaves no trace among them.
pub const PERSISTENT_VARIANCE: f64 = 0.125;

/// The floor for the variance between runs, as a fraction of the Poisson variance. It is below 1
/// because a timer samples a function that outlasts one tick more evenly than chance would.
pub const LEAST_SAMPLING_VARIANCE: f64 = 0.5;

/// What to multiply a variance by, to judge a cost that is `ratio` times the usual one. Bursts go
/// further up than down, as if the noise grew with the cost.
pub fn burst_allowance(ratio: f64) -> f64 {
    if ratio > 1.0 { ratio.min(2.0) } else { 1.0 }
}

/// The standard deviation that the median absolute deviation of `values` implies. Outliers hardly
/// move it.
pub fn robust_deviation(values: &[f64]) -> f64 {
    const MAD_TO_DEVIATION: f64 = 1.4826;
    let middle = median(values);
    let distances: Vec<f64> = values.iter().map(|value| (value - middle).abs()).collect();
    MAD_TO_DEVIATION * median(&distances)
}

/// The two-sided critical value of Student's t at the significance level `chance`.
pub fn t_quantile(chance: f64, freedom: usize) -> f64 {
    let (mut low, mut high) = (0.0, FRAC_PI_2);
    for _ in 0..60 {
        let angle = f64::midpoint(low, high);
        if 1.0 - t_within(angle, freedom) > chance { low = angle } else { high = angle }
    }
    high.tan() * (freedom as f64).sqrt()
}

/// The same for the normal distribution, to within half a percent.
pub fn normal_quantile(chance: f64) -> f64 {
    t_quantile(chance, 2000)
}

/// The probability that |t| is below `tan(angle) * sqrt(freedom)`. For whole degrees of
/// freedom that is a finite series in the cosine.
fn t_within(angle: f64, freedom: usize) -> f64 {
    let (sine, cosine) = angle.sin_cos();
    let is_odd = freedom % 2 == 1;
    let (mut term, mut series) = (if is_odd { cosine } else { 1.0 }, 0.0);
    for power in (freedom % 2..freedom.saturating_sub(1)).step_by(2) {
        series += term;
        term *= cosine * cosine * (power + 1) as f64 / (power + 2) as f64;
    }
    if is_odd { (angle + sine * series) / FRAC_PI_2 } else { sine * series }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quantiles_match_the_printed_tables() {
        for (chance, freedom, wanted) in [
            (0.05, 1, 12.706),
            (0.05, 2, 4.303),
            (0.05, 3, 3.182),
            (0.05, 18, 2.101),
            (0.001, 13, 4.221),
            (0.01, 120, 2.617),
        ] {
            assert!((t_quantile(chance, freedom) - wanted).abs() < 0.001, "{chance} {freedom}");
        }
        assert!((normal_quantile(0.05) - 1.96).abs() < 0.002);
    }

    #[test]
    fn the_median_of_an_even_number_is_between_the_middle_two() {
        assert_eq!([median(&[]), median(&[3.0, 1.0, 2.0]), median(&[9.0, 1.0])], [0.0, 2.0, 5.0]);
    }
}
