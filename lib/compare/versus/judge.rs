//! The verdict on some pairs, and whether more would add to it.
//!
//! Slower and faster take two things. Something has to differ for certain: the CPU time, the wall
//! time, the waiting or a function. And the 95% interval of a total has to leave out zero, which it
//! does not if work only moved.

use super::costs::{Function, NOT_SAMPLED};
use super::culprits::{Culprit, Culprits};
use super::{Pair, Timing};
use crate::compare::sequential::{LIKELY, Values};
use crate::compare::stats::mean;
use crate::compare::{Estimate, SAME_WITHIN, Verdict};

/// The evidence that makes a difference certain. There are four tests, so identical programs pass
/// one of them at most once in 100 trials.
const CERTAIN: f64 = 400.0;
/// Two copies of a program can differ by this much, for where they lie in memory.
const LEAST_CHANGE: f64 = 0.005;
/// By default, a trial ends early once any change is known to be below this.
const SURELY_SAME: f64 = 0.01;
/// CPU time that is less than this share of the wall time is not judged by itself.
const LEAST_BUSY: f64 = 0.1;
/// A function is shown if it changed by this much of the largest change.
const LEAST_SHOWN: f64 = 0.15;
/// Times are not known any better than this fraction.
const RESOLUTION: f64 = 1e-4;

#[derive(Clone, Copy)]
pub struct Total {
    /// The geometric means, in nanoseconds.
    pub means: [f64; 2],
    pub estimate: Estimate,
    is_certain: bool,
}

pub struct Judgement {
    pub verdict: Verdict,
    pub cpu: Total,
    /// Absent if the commands ran together.
    pub wall: Option<Total>,
    /// Whether the verdict is of `wall` rather than of `cpu`.
    pub is_of_wall: bool,
    /// Their shares are of the total that the verdict is of.
    pub culprits: Vec<Culprit>,
    /// The names of two functions of which the first lost what the second gained.
    pub moved: Vec<[Vec<u8>; 2]>,
    /// Whether more pairs would add nothing.
    pub is_settled: bool,
}

impl Judgement {
    /// The total that the verdict is of.
    pub fn total(&self) -> &Total {
        self.wall.as_ref().filter(|_| self.is_of_wall).unwrap_or(&self.cpu)
    }
}

pub(super) struct Judge {
    min_change: Option<f64>,
    together: bool,
    /// How many pairs there were at the first verdict of slower or faster.
    sure_at: Option<usize>,
}

impl Judge {
    pub fn new(min_change: Option<f64>, together: bool) -> Judge {
        Judge { min_change, together, sure_at: None }
    }

    pub fn judge(&mut self, pairs: &[Pair], functions: &[Function], is_last: bool) -> Judgement {
        let Total { means: [old, new], is_certain, .. } =
            Total::new(pairs, |run| run.cpu, None, false);
        let expected = is_certain.then(|| (new - old) / f64::midpoint(old, new));
        let culprits = Culprits::among(functions, pairs, expected);
        let are_functions_certain = culprits.log_evidence >= CERTAIN.ln();
        let cpu = Total::new(pairs, |run| run.cpu, culprits.net, are_functions_certain);
        let waiting = (!self.together).then(|| Waiting::new(pairs)).flatten();
        let wall = (!self.together).then(|| {
            let is_certain = waiting.as_ref().is_some_and(|it| it.is_certain);
            let prediction = waiting.as_ref().map(|it| it.culprit.of_total.change);
            Total::new(pairs, Timing::elapsed, prediction, is_certain)
        });
        let has_waited = waiting.is_some();
        let (verdict, is_of_wall) = self.verdict(&cpu, wall.as_ref(), has_waited, is_last);

        let mut found = culprits.found;
        found.retain(|_| verdict.is_change() || are_functions_certain);
        let mut judgement = Judgement {
            verdict,
            cpu,
            wall,
            is_of_wall,
            culprits: found,
            moved: Vec::new(),
            is_settled: false,
        };
        judgement.explain(waiting.map(|it| it.culprit));
        judgement.is_settled = match verdict {
            Verdict::Same { .. } => true,
            Verdict::Undecided => false,
            // A change that is spread thinly has no function to wait for.
            Verdict::Slower | Verdict::Faster => {
                let sure_at = *self.sure_at.get_or_insert(pairs.len());
                functions.is_empty() || judgement.is_explained() || pairs.len() >= 3 * sure_at + 5
            }
        };
        judgement
    }

    /// The verdict, and whether it is of the wall time.
    fn verdict(
        &self,
        cpu: &Total,
        wall: Option<&Total>,
        has_waited: bool,
        is_last: bool,
    ) -> (Verdict, bool) {
        let is_change = |total: &&Total| total.is_certain && self.matters(&total.estimate, is_last);
        let is_busy = wall.is_none_or(|wall| {
            cpu.means.iter().zip(wall.means).any(|(cpu, wall)| *cpu >= LEAST_BUSY * wall)
        });
        // More threads can take more CPU time and still finish sooner.
        let agree = wall.is_none_or(|wall| wall.estimate.change * cpu.estimate.change > 0.0);
        if let Some(wall) = wall.filter(is_change) {
            let is_work = is_busy && agree && !has_waited && self.matters(&cpu.estimate, is_last);
            return (Verdict::of_change(wall.estimate.change), !is_work);
        }
        if is_busy && is_change(&cpu) && (agree || is_last) {
            return (Verdict::of_change(cpu.estimate.change), false);
        }
        let judged = wall.into_iter().chain(is_busy.then_some(cpu));
        if judged.clone().any(|total| self.matters(&total.estimate, true)) {
            return (Verdict::Undecided, !is_busy);
        }
        let reach = judged.map(|total| total.estimate.reach()).fold(0.0, f64::max);
        let tolerance = self.min_change.unwrap_or(if is_last { SAME_WITHIN } else { SURELY_SAME });
        (Verdict::of_reach(reach, tolerance), !is_busy)
    }

    /// Whether the change is likely real, and large enough. While there is time, all of its interval
    /// has to be above the user's limit.
    fn matters(&self, estimate: &Estimate, is_last: bool) -> bool {
        let least = self.min_change.filter(|_| !is_last).unwrap_or(0.0);
        estimate.least() > least && estimate.change.abs() >= self.min_change.unwrap_or(LEAST_CHANGE)
    }
}

impl Judgement {
    /// Leaves the culprits that are worth showing: the largest first, and what has no name last.
    fn explain(&mut self, waiting: Option<Culprit>) {
        let scale = self.cpu.means[0] / self.total().means[0];
        for Culprit { of_total: Estimate { change, low, high }, .. } in &mut self.culprits {
            [*change, *low, *high] = [*change, *low, *high].map(|share| share * scale);
        }
        self.culprits.extend(waiting.filter(|_| self.is_of_wall && self.verdict.is_change()));
        let size = |culprit: &Culprit| culprit.of_total.change.abs();
        self.culprits.sort_by(|a, b| size(b).total_cmp(&size(a)));
        while let Some(pair) = self.trade().filter(|_| self.verdict.is_change()) {
            let names = pair.map(|place| self.culprits[place].name.clone());
            self.culprits.retain(|culprit| !names.contains(&culprit.name));
            self.moved.push(names);
        }
        let largest = self.culprits.first().map_or(0.0, size);
        let least = if self.verdict.is_change() { 0.0 } else { LEAST_CHANGE };
        self.culprits.retain(|culprit| size(culprit) >= least.max(LEAST_SHOWN * largest));
        self.culprits.sort_by_key(|culprit| culprit.name == NOT_SAMPLED);
    }

    /// The places of a culprit that lost and of one that gained as much, so that they explain nothing.
    fn trade(&self) -> Option<[usize; 2]> {
        let change = |place: usize| self.culprits[place].of_total.change;
        let places = 0..self.culprits.len();
        let mut pairs = places.clone().flat_map(|from| places.clone().map(move |to| [from, to]));
        pairs.find(|&[from, to]| {
            let least = (LEAST_SHOWN * change(to)).min(self.total().estimate.change.abs() / 2.0);
            change(from) < 0.0 && (change(from) + change(to)).abs() < least
        })
    }

    /// Whether the culprits account for half of the change.
    fn is_explained(&self) -> bool {
        let named: f64 = self.culprits.iter().map(|culprit| culprit.of_total.change).sum();
        named / self.total().estimate.change >= 0.5
    }
}

impl Total {
    /// `prediction` is the change in those of its parts that changed, and `are_parts_certain` says
    /// whether they did for certain.
    fn new(
        pairs: &[Pair],
        time: impl Fn(&Timing) -> u64,
        prediction: Option<f64>,
        are_parts_certain: bool,
    ) -> Total {
        let logarithms = |side: usize| -> Vec<f64> {
            pairs.iter().map(|pair| (time(&pair.runs[side]).max(1) as f64).ln()).collect()
        };
        let [old, new] = [0, 1].map(logarithms);
        let ratios: Vec<f64> = old.iter().zip(&new).map(|(old, new)| new - old).collect();
        let values = Values::new(&ratios, RESOLUTION);
        let prediction = prediction.filter(|it| it.abs() >= LEAST_CHANGE && *it > -1.0);
        let margin = values.predicting(prediction.map(f64::ln_1p)).margin();
        let [change, low, high] = [0.0, -margin, margin].map(|it| (values.mean + it).exp_m1());
        let is_foreseen = are_parts_certain && prediction.is_some_and(|it| it * change > 0.0);
        Total {
            means: [old, new].map(|side| mean(&side).exp()),
            estimate: Estimate { change, low, high },
            is_certain: is_foreseen || values.differ_from_zero(CERTAIN),
        }
    }
}

/// A change in the time that the command had no use for a CPU.
struct Waiting {
    culprit: Culprit,
    is_certain: bool,
}

impl Waiting {
    /// Absent unless it likely changed, by enough to matter beside the change in CPU time.
    fn new(pairs: &[Pair]) -> Option<Waiting> {
        let each = |figure: fn(&[Timing; 2]) -> f64| -> Vec<f64> {
            pairs.iter().map(|pair| figure(&pair.runs)).collect()
        };
        let total = mean(&each(|[old, _]| old.elapsed() as f64));
        let work = mean(&each(|[old, new]| new.cpu as f64 - old.cpu as f64));
        let gains = each(|[old, new]| new.waiting() as f64 - old.waiting() as f64);
        let values = Values::new(&gains, RESOLUTION * total);
        let least = (LEAST_CHANGE * total).max(LEAST_SHOWN * work.abs());
        if !values.differ_from_zero(LIKELY) || values.mean.abs() < least {
            return None;
        }
        let [change, low, high] =
            [0.0, -1.0, 1.0].map(|side| (values.mean + side * values.margin()) / total);
        let culprit = Culprit {
            name: "[waiting]".into(),
            old: mean(&each(|[old, _]| old.waiting() as f64)),
            amount: values.mean,
            of_total: Estimate { change, low, high },
        };
        Some(Waiting { culprit, is_certain: values.differ_from_zero(CERTAIN) })
    }
}
