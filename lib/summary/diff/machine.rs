//! How fast the machine was in each run, judged by the functions that cost most.
//!
//! A busy machine slows all functions together, though not equally. So for each of these
//! *witnesses*,
//!
//! ```text
//! log(cost in a run) = its usual level + its sensitivity * the run's slowness + noise
//! ```
//!
//! Slowness and sensitivities are fitted in turn. A witness counts for more the steadier it is,
//! and for next to nothing in a run where it disagrees with the rest, as one that regressed does.
//! No function is a witness in its own case.

use std::ops::Range;

use super::cause::Movement;
use super::costs::each;
use super::stats::{LASTING, REGULAR, deviations, dot, mean, median, sum_of_squares};
use super::{Costs, RunCost, Runs};
use crate::io::Result;

const MOST_WITNESSES: usize = 40;
/// Of two that disagree, there is no telling which one changed.
const FEWEST_WITNESSES: usize = 3;
const FEWEST_RUNS: usize = 3;
/// In a witness's median run.
const FEWEST_SAMPLES: f64 = 10.0;

/// What is assumed of a witness before its runs are seen: this noise beyond sampling, with as
/// much conviction as this many runs would give.
const ASSUMED_NOISE: f64 = 0.05;
const ASSUMED_RUNS: f64 = 4.0;
/// How far sensitivities are assumed to lie from 1.
const SENSITIVITY_SPREAD: f64 = 0.5;
/// A witness that is this many times its noise from the rest keeps a quarter of its weight.
const DISSENT: f64 = 2.0;

/// Slowness that is believed of any machine, however steady it has been.
pub const LEEWAY: f64 = 0.02;

struct Witness {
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
    /// The variance of `sensitivity`.
    doubt: f64,
    /// The slowness of each run according to the other witnesses.
    others_say: Vec<f64>,
    /// The variance that their own noise gives `others_say`.
    others_noise: f64,
}

/// Slowness is a logarithm: at 0.1, the same work costs about 10% more than usual.
pub struct MachineSpeed {
    witnesses: Vec<Witness>,
    slowness: Vec<f64>,
}

impl MachineSpeed {
    /// Learns what is usual from the runs in `usual`, which counts as [`Runs::all`] does. There is
    /// no result if the costs do not follow the machine's speed, or too little is known of them.
    pub fn fit(
        costs: &mut Costs,
        runs: &Runs,
        usual: Range<usize>,
    ) -> Result<Option<MachineSpeed>> {
        if !runs.depend_on_speed() || usual.len() < FEWEST_RUNS {
            return Ok(None);
        }
        let mut witnesses: Vec<Witness> = Vec::new();
        costs.survey(runs, |name, costs| {
            if let Some(witness) = Witness::new(name, costs, usual.clone()) {
                let place = witnesses.partition_point(|other| other.usual >= witness.usual);
                witnesses.insert(place, witness);
                witnesses.truncate(MOST_WITNESSES);
            }
            Ok(())
        })?;
        if witnesses.len() < FEWEST_WITNESSES {
            return Ok(None);
        }
        let slowness = (0..runs.all().count()).map(|run| first_guess(&witnesses, run)).collect();
        let mut machine = MachineSpeed { witnesses, slowness };
        for _ in 0..2 {
            machine.fit_slowness();
            machine.fit_witnesses(usual.clone());
        }
        machine.fit_slowness();
        Ok(Some(machine))
    }

    /// For each run, according to all witnesses.
    pub fn slowness(&self) -> &[f64] {
        &self.slowness
    }

    /// For each run, according to the witnesses other than the group `name`.
    pub fn slowness_without(&self, name: &[u8]) -> &[f64] {
        let witness = self.witnesses.iter().find(|witness| witness.name == name);
        witness.map_or(&self.slowness, |witness| &witness.others_say)
    }

    /// How each witness moved in the first `news` runs, if the others are the usual ones.
    pub(super) fn movements(&self, news: usize) -> Vec<Movement> {
        let bases = self.slowness.len() - news;
        let share_of_noise = (1.0 / news as f64 + 1.0 / bases as f64).max(LASTING);
        let movement = |witness: &Witness| Movement {
            rise: mean(&witness.logs[..news]),
            noise: witness.variance * share_of_noise,
            sensitivity: witness.sensitivity,
            doubt: witness.doubt,
        };
        self.witnesses.iter().map(movement).collect()
    }

    fn fit_slowness(&mut self) {
        for (run, slowness) in self.slowness.iter_mut().enumerate() {
            let views: Vec<f64> = self.witnesses.iter().map(|witness| witness.view(run)).collect();
            let mut weights = Vec::new();
            for _ in 0..3 {
                weights = self.witnesses.iter().map(|it| it.weight(run, *slowness)).collect();
                *slowness = dot(&weights, &views) / weights.iter().sum::<f64>();
            }
            for (index, witness) in self.witnesses.iter_mut().enumerate() {
                let own = std::mem::take(&mut weights[index]);
                witness.others_say[run] = dot(&weights, &views) / weights.iter().sum::<f64>();
                weights[index] = own;
            }
        }
        let precision: f64 = self.witnesses.iter().map(Witness::precision).sum();
        for witness in &mut self.witnesses {
            witness.others_noise = 1.0 / (precision - witness.precision());
        }
    }

    fn fit_witnesses(&mut self, usual: Range<usize>) {
        self.witnesses.iter_mut().for_each(|witness| witness.fit(usual.clone()));
        // Only the products are determined. This makes slowness that of the program as a whole.
        let cost: f64 = self.witnesses.iter().map(|witness| witness.usual).sum();
        let typical: f64 = self.witnesses.iter().map(|it| it.sensitivity * it.usual / cost).sum();
        self.witnesses.iter_mut().for_each(|witness| witness.sensitivity /= typical);
        self.slowness.iter_mut().for_each(|slowness| *slowness *= typical);
    }
}

/// The weighted median of the witnesses' views, which no minority can move far.
fn first_guess(witnesses: &[Witness], run: usize) -> f64 {
    let mut sorted: Vec<&Witness> = witnesses.iter().collect();
    sorted.sort_by(|a, b| a.view(run).total_cmp(&b.view(run)));
    let mut left = sorted.iter().map(|witness| 0.5 / witness.variance).sum::<f64>();
    let middle = sorted.iter().find(|witness| {
        left -= 1.0 / witness.variance;
        left <= 0.0
    });
    middle.map_or(0.0, |witness| witness.view(run))
}

impl Witness {
    fn new(name: &[u8], costs: &[RunCost], usual_runs: Range<usize>) -> Option<Witness> {
        // Costs that include what a function calls would let one function testify many times.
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
        Some(Witness {
            name: name.to_vec(),
            usual,
            logs: logs.iter().map(|log| log - level).collect(),
            sampling,
            variance: sampling + ASSUMED_NOISE.powi(2),
            sensitivity: 1.0,
            doubt: Sensitivity::ASSUMED.variance,
            others_say: vec![0.0; costs.len()],
            others_noise: 0.0,
        })
    }

    /// The slowness of `run` by this witness alone.
    fn view(&self, run: usize) -> f64 {
        self.logs[run] / self.sensitivity
    }

    /// One over the variance of its views.
    fn precision(&self) -> f64 {
        self.sensitivity.powi(2) / self.variance
    }

    /// How much its view of `run` counts, if the rest have agreed on `slowness`.
    fn weight(&self, run: usize, slowness: f64) -> f64 {
        let dissent = (self.logs[run] - self.sensitivity * slowness).powi(2) / self.variance;
        self.precision() / (1.0 + dissent / DISSENT.powi(2)).powi(2)
    }

    fn fit(&mut self, usual: Range<usize>) {
        let (logs, slowness) = (&self.logs[usual.clone()], deviations(&self.others_say[usual]));
        // On a steady machine, what the others say is mostly their own noise, which no witness
        // follows. It would seem not to feel the machine, and its least wobble would count large.
        let noise = self.others_noise * (logs.len() - 1) as f64;
        let real_part = (1.0 - noise / sum_of_squares(&slowness)).max(0.0);
        let real: Vec<f64> = slowness.iter().map(|slowness| slowness * real_part).collect();
        let sensitivity = Sensitivity::given(logs, &real, self.variance);
        (self.sensitivity, self.doubt) = (sensitivity.value.max(0.1), sensitivity.variance);
        let assumed = ASSUMED_RUNS * (self.sampling + ASSUMED_NOISE.powi(2));
        let squares = unexplained(logs, &slowness, self.sensitivity) + assumed;
        self.variance = (squares / (logs.len() as f64 - 2.0 + ASSUMED_RUNS)).max(self.sampling);
    }
}

/// How much a group feels the machine: 1 if as much as the program as a whole.
#[derive(Clone, Copy)]
pub struct Sensitivity {
    pub value: f64,
    pub variance: f64,
    /// How far the value comes from the runs rather than from the assumption, from 0 to 1. It is
    /// also the degrees of freedom that it has used up.
    pub learnt: f64,
}

impl Sensitivity {
    const ASSUMED: Sensitivity =
        Sensitivity { value: 1.0, variance: SENSITIVITY_SPREAD * SENSITIVITY_SPREAD, learnt: 0.0 };

    /// That of a group with these `costs`. `detrend` takes out of a series what a change in the
    /// code could explain.
    pub fn of(
        costs: &[RunCost],
        slowness: &[f64],
        detrend: impl Fn(&[f64]) -> Vec<f64>,
    ) -> Sensitivity {
        if costs.iter().any(|run| run.cost <= 0.0) {
            return Sensitivity::ASSUMED;
        }
        let (logs, slowness) = (detrend(&each(costs, |run| run.cost.ln())), detrend(slowness));
        if sum_of_squares(&slowness) == 0.0 {
            return Sensitivity::ASSUMED;
        }
        let slope = dot(&logs, &slowness) / sum_of_squares(&slowness);
        let seen = unexplained(&logs, &slowness, slope) / (logs.len() as f64 - 3.0).max(1.0);
        let sampling = mean(&each(costs, |run| run.sampling_variance() / run.cost.powi(2)));
        Sensitivity::given(&logs, &slowness, seen.max(REGULAR * sampling).max(1e-8))
    }

    /// The slope of `logs` against `slowness`, pulled toward 1 as far as `noise`, a variance,
    /// leaves it in doubt.
    fn given(logs: &[f64], slowness: &[f64], noise: f64) -> Sensitivity {
        let (assumed, evidence) = (SENSITIVITY_SPREAD.powi(-2), sum_of_squares(slowness) / noise);
        let variance = 1.0 / (evidence + assumed);
        let value = (dot(logs, slowness) / noise + assumed) * variance;
        Sensitivity { value: value.max(0.0), variance, learnt: evidence * variance }
    }

    /// What `costs` would have been at a slowness of zero.
    pub fn discount(self, costs: &[RunCost], slowness: &[f64]) -> Vec<RunCost> {
        let factors = slowness.iter().map(|slowness| (-self.value * slowness).exp());
        costs.iter().zip(factors).map(|(cost, factor)| cost.times(factor)).collect()
    }
}

/// The sum of the squares of what is left of `logs` after `slope` times `slowness`.
fn unexplained(logs: &[f64], slowness: &[f64], slope: f64) -> f64 {
    logs.iter().zip(slowness).map(|(log, slowness)| (log - slope * slowness).powi(2)).sum()
}
