//! When most functions have slowed together: was it the machine, or the code?
//!
//! ```text
//! machine   each function rises by its own sensitivity times the slowness
//! code      all rise by one amount, on a machine that is about as fast as usual
//! ```
//!
//! Each hypothesis is scored by its prior times the likelihood of the observed rises. The machine
//! scores higher if its speed has varied much, or if the functions that rose most are those most
//! sensitive to it.

use std::f64::consts::TAU;

/// The code is blamed at these odds to 1.
const ODDS: f64 = 20.0;
/// If the rise is within the machine's usual variation, `ORDINARY` standard deviations, the code
/// is blamed only at these odds. Such runs are so common that `ODDS` would give many false alarms.
const ODDS_IF_ORDINARY: f64 = 1000.0;
const ORDINARY: f64 = 2.0;
/// A time that has more than doubled is always blamed on the code.
const MOST_SLOWNESS: f64 = std::f64::consts::LN_2;
/// Added to the standard deviation of the machine's speed, which few runs may understate.
const LEAST_SPREAD: f64 = 0.005;
/// The coefficient of variation of the functions' rises when the code is slower: zero if there is
/// just more work, and large if it was built in another way.
const UNEVENNESS: [f64; 2] = [0.0, 0.6];
/// The range of the log-uniform prior for how much the code has slowed.
const CODE_RISES: [f64; 2] = [0.05, 1.5];
/// Degrees of freedom for Student's t, whose heavy tails allow for a burst in one function.
const FREEDOM: f64 = 6.0;

/// How one function moved from the baselines to the new runs. Amounts are logarithms.
pub(super) struct Movement {
    pub rise: f64,
    /// The variance of `rise` that the machine does not explain.
    pub noise: f64,
    pub sensitivity: f64,
    pub slope_variance: f64,
}

/// `shift` is the rise of the functions together, and `spread` its usual standard deviation.
pub(super) fn is_code_slower(movements: &[Movement], shift: f64, spread: f64) -> bool {
    if shift > MOST_SLOWNESS {
        return true;
    }
    let needed = if shift > ORDINARY * spread { ODDS } else { ODDS_IF_ORDINARY };
    let spread = spread + LEAST_SPREAD;
    // Machines have rare, deep slumps, so this is Student's t with two degrees of freedom.
    let machine_prior = (2.0 + (shift / spread).powi(2)).powf(-1.5) / spread;
    let by_machine = log_likelihood(movements, shift, 0.0, 0.0) + machine_prior.ln();
    UNEVENNESS.into_iter().any(|unevenness| {
        // Integrates over the machine's part of the rise, within four standard deviations.
        const STEP: f64 = 0.125;
        let odds = (-32..=32).map(|step| STEP * f64::from(step)).map(|sigmas| {
            let (slowness, rise) = (sigmas * spread, shift - sigmas * spread);
            let chance = STEP * (-sigmas * sigmas / 2.0).exp() / TAU.sqrt() * code_prior(rise);
            (log_likelihood(movements, slowness, rise, unevenness) + chance.ln() - by_machine).exp()
        });
        odds.sum::<f64>() > needed
    })
}

/// The prior density of this rise in slower code.
fn code_prior(rise: f64) -> f64 {
    let [least, most] = CODE_RISES;
    if rise < least { 0.0 } else { 1.0 / rise / (most / least).ln() }
}

/// The logarithm of the likelihood of `movements`, up to a constant.
fn log_likelihood(movements: &[Movement], slowness: f64, code: f64, unevenness: f64) -> f64 {
    let of_one = |&Movement { rise, noise, sensitivity, slope_variance }: &Movement| {
        let variance = noise + slope_variance * slowness.powi(2) + (unevenness * code).powi(2);
        let squared = (rise - code - sensitivity * slowness).powi(2) / variance;
        -(variance.ln() + (FREEDOM + 1.0) * (squared / FREEDOM).ln_1p()) / 2.0
    };
    movements.iter().map(of_one).sum()
}
