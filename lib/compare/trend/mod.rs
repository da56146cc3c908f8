//! Each group's cost over many runs in order, and the steps and drifts in it.
//!
//! The runs are read as for a comparison, and the machine's speed is discounted in the same way.

mod history;
mod shape;

pub use self::history::History;
pub use self::shape::{FEWEST_RUNS, Finding, Shape};
use super::outliers::without_spikes;
use super::stats::{differences, median};
use super::{
    Conditions, Costs, Gate, LEEWAY, MachineSpeed, RunCost, Series, Shift, each, score_by_size,
    usual_total,
};
use crate::io::Result;

/// The default thresholds. A trend is looked for in many places, so it has to stand out further
/// than a change between two given sides.
pub fn thresholds() -> Gate {
    Gate { sigmas: 5.0, min_runs: FEWEST_RUNS, ..Gate::default() }
}

/// One group, or the total, over a [`History`].
pub struct Course {
    pub costs: Vec<f64>,
    pub finding: Option<Finding>,
}

pub struct Trend<'a> {
    pub total: Course,
    pub history: &'a History<'a>,
    costs: Costs,
    machine: Option<MachineSpeed>,
    gate: &'a Gate,
}

impl<'a> Trend<'a> {
    pub fn new(mut costs: Costs, history: &'a History<'a>, gate: &'a Gate) -> Result<Trend<'a>> {
        let machine = match history.runs.depend_on_speed() {
            true => MachineSpeed::fit(&mut costs, &history.order, 0..history.order.len())?,
            false => None,
        };
        let totals = RunCost::totals(history.order.iter().copied());
        let matters = matters(gate, history);
        // Nothing can be discounted from the total, and a machine's speed has trends of its own.
        // So a trend in the total must be very significant, or larger than a machine would cause.
        let smoothed = without_spikes(&totals);
        let finding = shape::find(&smoothed, &smoothed, |finding| {
            let is_steep = !(-1.0 / 3.0..0.5).contains(&finding.growth());
            let is_clear = finding.sigmas() > 2.5 * gate.sigmas;
            matters(finding) && (is_steep || is_clear || !history.runs.depend_on_speed())
        });
        let total = Course { costs: each(&totals, |run| run.cost), finding };
        Ok(Trend { total, history, costs, machine, gate })
    }

    /// Calls `visit` for the first `limit` groups, or all if that is 0: those with a finding by its
    /// size, and then the others by their cost. Returns how many were left out.
    pub fn rank(
        self,
        only_rises: bool,
        limit: usize,
        mut visit: impl FnMut(&[u8], Course) -> Result<()>,
    ) -> Result<u64> {
        let Trend { history, costs, machine, gate, .. } = self;
        let (matters, count) = (matters(gate, history), history.order.len());
        let find = |name: &[u8], series: &Series<'_>| {
            let conditions = machine.as_ref().map(|machine| machine.conditions_without(name));
            could_change(series, count, &matters)
                .then(|| find(&series.dense(), conditions, &matters))?
        };
        let score = |name: &[u8], series: &Series<'_>| match find(name, series) {
            Some(finding) if finding.is_rise() || !only_rises => {
                Some(score_by_size(finding.shift.amount) + (1 << 64))
            }
            _ if only_rises => None,
            _ => Some(score_by_size(series.present().map(|(_, run)| run.cost).sum())),
        };
        costs.rank(&history.order, score, limit, |name, series| {
            let costs = each(&series.dense(), |run| run.cost);
            visit(name, Course { costs, finding: find(name, series) })
        })
    }

    /// The least and the greatest slowness of the machine, as fractions of the usual cost.
    pub fn speed_range(&self) -> Option<[f64; 2]> {
        let slowness = self.machine.as_ref()?.slowness();
        let usual = median(slowness);
        let fastest = slowness.iter().copied().fold(usual, f64::min);
        let slowest = slowness.iter().copied().fold(usual, f64::max);
        Some([fastest, slowest].map(|slowness| (slowness - usual).exp_m1()))
    }
}

impl Course {
    pub fn has_risen(&self) -> bool {
        self.finding.is_some_and(|finding| finding.is_rise())
    }
}

/// Whether a group in a history of `count` runs is worth the search, which takes time for each
/// run. Most are too small for any change to matter, or came and went long ago.
fn could_change(series: &Series<'_>, count: usize, matters: impl Fn(&Finding) -> bool) -> bool {
    let is_recent = |run: usize| count - run <= 8 * series.present().len();
    let most = 4.0 * series.present().map(|(_, run)| run.cost.abs()).fold(0.0, f64::max);
    let shift = Shift { base: 0.0, amount: most, kernel: 0.0, noise: 0.0, margin: f64::NAN };
    series.present().any(|(run, _)| run == 0 || is_recent(run))
        && matters(&Finding { shape: Shape::Step, start: 0, shift })
}

/// The step or drift in one group's costs, once the machine's part is taken out of them.
fn find(
    costs: &[RunCost],
    conditions: Option<&Conditions>,
    matters: impl Fn(&Finding) -> bool,
) -> Option<Finding> {
    let gross = without_spikes(costs);
    let Some(Conditions { slowness, evenness }) = conditions else {
        return shape::find(&gross, &gross, matters);
    };
    let conditions = Conditions { slowness: plausible(slowness), evenness: plausible(evenness) };
    // The group's sensitivity to the machine comes from the differences between neighbouring runs,
    // which a drift hardly touches. But a step or a spike is one large difference. If the machine's
    // speed changed then too, that would set the slope, and the discount would erase the step.
    let step = shape::likeliest_step(&gross);
    let is_spike = |run: usize| gross[run].cost != costs[run].cost;
    let is_ordinary = |run: usize| step != Some(run) && !is_spike(run) && !is_spike(run - 1);
    let detrend = |values: &[f64]| {
        (1..)
            .zip(differences(values))
            .filter(|(run, _)| is_ordinary(*run))
            .map(|(_, it)| it)
            .collect()
    };
    shape::find(&without_spikes(&conditions.discount(costs, detrend).costs), &gross, matters)
}

/// A test of whether a rise passes the thresholds, or a fall would if it were run backward.
fn matters(gate: &Gate, history: &History<'_>) -> impl Fn(&Finding) -> bool + use<> {
    let total = usual_total(history.order.iter().copied()).abs();
    let (is_large, sigmas) = (gate.large_rise(history.runs, total), gate.sigmas);
    move |finding| {
        let Shift { base, amount, kernel, .. } = finding.shift;
        let backward =
            Shift { base: base + amount, amount: -amount, kernel: -kernel, ..finding.shift };
        finding.sigmas() > sigmas && (is_large(&finding.shift) || is_large(&backward))
    }
}

/// A condition less its median, clamped to a multiple of its median change between runs.
/// Beyond that, it is more likely that most of the code has changed.
fn plausible(condition: &[f64]) -> Vec<f64> {
    let swings: Vec<f64> = differences(condition).into_iter().map(f64::abs).collect();
    let (usual, limit) = (median(condition), 9.0 * median(&swings) + LEEWAY);
    condition.iter().map(|condition| (condition - usual).max(-limit).min(limit)).collect()
}
