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
//!
//! A machine slows in more than one way. A neighbour on the same core hits some functions much
//! harder than others, and a lower clock hits all alike. The sensitivities are those of the usual
//! mix, and a run's *evenness* is how far what they leave unexplained leans toward the second.

use std::ops::Range;

use super::cause::Movement;
use super::conditions::{Conditions, Sensitivity, unexplained};
use super::costs::each;
use super::stats::{LASTING, deviations, dot, mean, median, sum_of_squares};
use super::{Costs, RunCost, Runs};
use crate::io::Result;

const MOST_WITNESSES: usize = 40;
/// Of two that disagree, there is no telling which one changed.
const FEWEST_WITNESSES: usize = 3;
const FEWEST_RUNS: usize = 3;
/// A second slope would fit fewer runs too well to leave a measure of their noise.
const FEWEST_RUNS_FOR_EVENNESS: usize = 8;
/// In a witness's median run.
const FEWEST_SAMPLES: f64 = 10.0;

/// What is assumed of a witness before its runs are seen: this noise beyond sampling, with as
/// much conviction as this many runs would give.
const ASSUMED_NOISE: f64 = 0.05;
const ASSUMED_RUNS: f64 = 4.0;
/// How far evenness is assumed to lie from 0.
const EVENNESS_SPREAD: f64 = 0.1;
/// A witness that is this many times its noise from the rest keeps a quarter of its weight.
const DISSENT: f64 = 2.0;

/// The machine is readily believed to stray by this many standard deviations.
pub const BELIEVED: f64 = 3.0;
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
    /// According to the other witnesses.
    others_say: Conditions,
    /// The variance that their own noise gives that slowness.
    others_noise: f64,
}

pub struct MachineSpeed {
    witnesses: Vec<Witness>,
    /// According to all of them.
    conditions: Conditions,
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
        let conditions = Conditions::without_evenness(slowness);
        let mut machine = MachineSpeed { witnesses, conditions };
        for _ in 0..2 {
            machine.fit_slowness();
            machine.fit_witnesses(usual.clone());
        }
        machine.fit_slowness();
        if usual.len() >= FEWEST_RUNS_FOR_EVENNESS {
            machine.fit_evenness(usual);
        }
        Ok(Some(machine))
    }

    /// For each run, according to all witnesses.
    pub fn slowness(&self) -> &[f64] {
        &self.conditions.slowness
    }

    /// According to the witnesses other than the group `name`.
    pub fn conditions_without(&self, name: &[u8]) -> &Conditions {
        let witness = self.witnesses.iter().find(|witness| witness.name == name);
        witness.map_or(&self.conditions, |witness| &witness.others_say)
    }

    /// How each witness moved in the first `news` runs, if the others are the usual ones.
    pub(super) fn movements(&self, news: usize) -> Vec<Movement> {
        let bases = self.slowness().len() - news;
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
        for (run, slowness) in self.conditions.slowness.iter_mut().enumerate() {
            let views: Vec<f64> = self.witnesses.iter().map(|witness| witness.view(run)).collect();
            let mut weights = Vec::new();
            for _ in 0..3 {
                let weight = |it: &Witness| it.precision() * it.credit(run, *slowness);
                weights = self.witnesses.iter().map(weight).collect();
                *slowness = dot(&weights, &views) / weights.iter().sum::<f64>();
            }
            for (index, witness) in self.witnesses.iter_mut().enumerate() {
                let own = std::mem::take(&mut weights[index]);
                witness.others_say.slowness[run] =
                    dot(&weights, &views) / weights.iter().sum::<f64>();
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
        self.conditions.slowness.iter_mut().for_each(|slowness| *slowness *= typical);
    }

    fn fit_evenness(&mut self, usual: Range<usize>) {
        let mut witnesses: Vec<&Witness> = self.witnesses.iter().collect();
        self.conditions.evenness = evenness(&witnesses, &self.conditions.slowness, usual.clone());
        let without = |index: usize| {
            let own = witnesses.remove(index);
            let evenness = evenness(&witnesses, &own.others_say.slowness, usual.clone());
            witnesses.insert(index, own);
            evenness
        };
        let by_others: Vec<Vec<f64>> = (0..self.witnesses.len()).map(without).collect();
        for (witness, evenness) in self.witnesses.iter_mut().zip(by_others) {
            witness.others_say.evenness = evenness;
        }
    }
}

/// For each run, according to `witnesses`, which have agreed on `slowness`. It is kept to the range
/// that the `usual` runs make credible, since code that is slower all over is even too.
fn evenness(witnesses: &[&Witness], slowness: &[f64], usual: Range<usize>) -> Vec<f64> {
    // What the witnesses would give as the slowness if all of them rose by 1.
    let taken_for_slowness = witnesses.iter().map(|it| it.sensitivity / it.variance).sum::<f64>()
        / witnesses.iter().map(|it| it.precision()).sum::<f64>();
    let of_run = |(run, &slowness): (usize, &f64)| {
        let (mut sum, mut precision) = (0.0, EVENNESS_SPREAD.powi(-2));
        for witness in witnesses {
            let part = 1.0 - witness.sensitivity * taken_for_slowness;
            let weight = witness.credit(run, slowness) / witness.variance;
            sum += weight * part * witness.miss(run, slowness);
            precision += weight * part * part;
        }
        sum / precision
    };
    let seen: Vec<f64> = slowness.iter().enumerate().map(of_run).collect();
    let usual = &seen[usual];
    let spread = (sum_of_squares(&deviations(usual)) / (usual.len() - 1) as f64).sqrt();
    let (level, limit) = (mean(usual), BELIEVED * spread);
    seen.iter().map(|evenness| (evenness - level).max(-limit).min(limit)).collect()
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
            doubt: Sensitivity::TO_SLOWNESS.variance,
            others_say: Conditions::without_evenness(vec![0.0; costs.len()]),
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

    /// What `slowness` does not explain of its cost in `run`.
    fn miss(&self, run: usize, slowness: f64) -> f64 {
        self.logs[run] - self.sensitivity * slowness
    }

    /// How far it is believed about `run`, from 0 to 1, if the rest have agreed on `slowness`.
    fn credit(&self, run: usize, slowness: f64) -> f64 {
        let dissent = self.miss(run, slowness).powi(2) / self.variance;
        (1.0 + dissent / DISSENT.powi(2)).powi(-2)
    }

    fn fit(&mut self, usual: Range<usize>) {
        let logs = &self.logs[usual.clone()];
        let slowness = deviations(&self.others_say.slowness[usual]);
        // On a steady machine, what the others say is mostly their own noise, which no witness
        // follows. It would seem not to feel the machine, and its least wobble would count large.
        let noise = self.others_noise * (logs.len() - 1) as f64;
        let real_part = (1.0 - noise / sum_of_squares(&slowness)).max(0.0);
        let real: Vec<f64> = slowness.iter().map(|slowness| slowness * real_part).collect();
        let sensitivity = Sensitivity::TO_SLOWNESS.given(logs, &real, self.variance);
        (self.sensitivity, self.doubt) = (sensitivity.value.max(0.1), sensitivity.variance);
        let assumed = ASSUMED_RUNS * (self.sampling + ASSUMED_NOISE.powi(2));
        let squares = unexplained(logs, &slowness, self.sensitivity) + assumed;
        self.variance = (squares / (logs.len() as f64 - 2.0 + ASSUMED_RUNS)).max(self.sampling);
    }
}
