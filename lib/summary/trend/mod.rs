//! Each group's cost over many runs in order, and the steps and drifts in it.
//!
//! The runs are read as for a comparison, and the machine's speed is discounted in the same way.

mod print;
mod shape;

use std::collections::HashSet;

pub use self::print::cells;
pub use self::shape::{FEWEST_RUNS, Finding, Shape};
use super::diff::stats::{mean, median};
use super::diff::{Conditions, Costs, Gate, LEEWAY, MachineSpeed, Run, RunCost, Runs, Shift, each};
use super::key::Ranking;
use crate::io::{Error, Result, plural};
use crate::tally::Sums;

/// The default thresholds. A trend is looked for in many places, so it has to stand out further
/// than a change between two given sides.
pub fn thresholds() -> Gate {
    Gate { sigmas: 5.0, min_runs: FEWEST_RUNS, ..Gate::default() }
}

/// Runs in the order in which they were made.
pub struct History<'a> {
    pub runs: &'a Runs,
    /// Places in [`Runs::all`].
    order: Vec<usize>,
    /// In that order.
    labels: Vec<String>,
    /// Says so if the runs could not be put in the order of their dates, and are not in it.
    pub warning: Option<String>,
}

/// One group, or the total, over a [`History`].
pub struct Course {
    pub costs: Vec<f64>,
    pub finding: Option<Finding>,
}

pub struct Trend<'a> {
    pub total: Course,
    history: &'a History<'a>,
    costs: Costs,
    machine: Option<MachineSpeed>,
    gate: &'a Gate,
}

impl<'a> History<'a> {
    pub fn as_read(runs: &'a Runs) -> History<'a> {
        History::new(runs, (0..runs.all().count()).collect())
    }

    /// By their `date` tags if all have one that starts with the year, or else as they were read.
    /// The new runs of a comparison come after its baselines whatever their dates.
    pub fn by_date(runs: &'a Runs) -> History<'a> {
        let dates: Vec<&str> = runs.all().map(|run| run.date.as_deref().unwrap_or("")).collect();
        let mut order: Vec<usize> = (0..dates.len()).collect();
        let (news, bases) = order.split_at_mut(runs.new_count());
        let mut obstacle = None;
        for side in [news, bases] {
            let (dated, undated): (Vec<usize>, Vec<usize>) =
                side.iter().partition(|&&run| sorts_as_text(dates[run]));
            if undated.is_empty() {
                side.sort_by_key(|&run| dates[run]);
            } else if !dated.is_sorted_by_key(|&run| dates[run]) {
                obstacle = runs.all().nth(undated[0]);
            }
        }
        order.rotate_left(runs.new_count());
        let warning = obstacle.map(|Run { name, .. }| {
            format!(
                "{name}: no date tag like 2026-12-25, so the runs are not in the order of their \
                dates; tag that run too, or move it away"
            )
        });
        History { warning, ..History::new(runs, order) }
    }

    fn new(runs: &'a Runs, order: Vec<usize>) -> History<'a> {
        let all: Vec<&Run> = runs.all().collect();
        let file_name = |run: &'a Run| run.name.rsplit('/').next().unwrap_or_default();
        let file = |run: &'a Run| {
            let is_shared = all.iter().filter(|it| file_name(it) == file_name(run)).count() > 1;
            if is_shared { &run.name } else { file_name(run) }
        };
        let mut seen = HashSet::new();
        let mut label = |run: &'a Run| {
            let tags = match (&run.date, &run.commit) {
                (Some(date), Some(commit)) => format!("{date} {commit}"),
                (Some(tag), None) | (None, Some(tag)) => tag.clone(),
                (None, None) => return file(run).into(),
            };
            // Tags alone stand for the first run that has them.
            if seen.insert(tags.clone()) { tags } else { format!("{tags} ({})", file(run)) }
        };
        let labels = order.iter().map(|&run| label(all[run])).collect();
        History { runs, order, labels, warning: None }
    }

    /// Fails if silence about these runs would mean nothing.
    pub fn check(&self, gate: &Gate) -> Result<()> {
        let (count, fewest) = (self.order.len(), gate.min_runs.max(FEWEST_RUNS));
        if count < fewest {
            let runs = plural(count, "run");
            let message = format!("{runs}, and it takes {fewest} to see a trend; record more");
            return Err(Error::invalid(message));
        }
        gate.check_each(self.runs)
    }

    fn arrange<T: Copy>(&self, values: &[T]) -> Vec<T> {
        self.order.iter().map(|&run| values[run]).collect()
    }
}

/// Whether `date` starts as 2026-12-25 or 20261225 does.
fn sorts_as_text(date: &str) -> bool {
    let form: Vec<u8> = date.bytes().map(|c| if c.is_ascii_digit() { b'0' } else { c }).collect();
    form.starts_with(b"0000-00-00") || date.starts_with("20") && form.starts_with(b"00000000")
}

impl<'a> Trend<'a> {
    pub fn new(mut costs: Costs, history: &'a History<'a>, gate: &'a Gate) -> Result<Trend<'a>> {
        let machine = MachineSpeed::fit(&mut costs, history.runs, 0..history.order.len())?;
        let totals = history.arrange(&RunCost::totals(history.runs));
        let matters = matters(gate, history.runs);
        // Nothing can be discounted from the total, and a machine's speed has trends of its own.
        // So one in the total has to be either very clear or more than a machine would do.
        let finding = shape::find(&totals, |finding| {
            let is_steep = !(-1.0 / 3.0..0.5).contains(&finding.growth());
            let is_clear = finding.sigmas() > 2.5 * gate.sigmas;
            matters(finding) && (is_steep || is_clear || !history.runs.depend_on_speed())
        });
        let total = Course { costs: each(&totals, |run| run.cost), finding };
        Ok(Trend { total, history, costs, machine, gate })
    }

    /// Calls `visit` for the first `limit` groups that are `wanted`, or all if that is 0: those
    /// with a finding by its size, and then the others by their cost. Returns how many were left out.
    pub fn rank(
        self,
        wanted: impl Fn(&Course) -> bool,
        limit: usize,
        mut visit: impl FnMut(&[u8], Course) -> Result<()>,
    ) -> Result<u64> {
        let Trend { history, costs, machine, gate, .. } = self;
        let matters = matters(gate, history.runs);
        let (mut ranking, mut key) = (Ranking::new(costs.spare_budget()), Vec::new());
        costs.each_group(history.runs, |name, costs| {
            let costs = history.arrange(costs);
            let finding = match &machine {
                Some(machine) => {
                    let Conditions { slowness, evenness } = machine.conditions_without(name);
                    let conditions = Conditions {
                        slowness: believed(&history.arrange(slowness)),
                        evenness: believed(&history.arrange(evenness)),
                    };
                    shape::find(&conditions.discount(&costs, from_run_to_run).costs, &matters)
                }
                None => shape::find(&costs, &matters),
            };
            let course = Course { costs: each(&costs, |run| run.cost), finding };
            if !wanted(&course) {
                return Ok(());
            }
            let score = match finding {
                Some(finding) => Ranking::<7>::score(finding.shift.amount.abs()) + (1 << 64),
                None => Ranking::<7>::score(mean(&course.costs).abs()),
            };
            // The costs ride behind the name, since their number is not fixed.
            name.clone_into(&mut key);
            key.push(0);
            key.extend(course.costs.iter().flat_map(|cost| cost.to_be_bytes()));
            ranking.add(0, score, &key, to_sums(finding))
        })?;
        ranking.finish(limit, |key, sums| {
            let (name, costs) = key.split_at(key.len() - size_of::<f64>() * history.order.len());
            let costs =
                costs.as_chunks().0.iter().map(|bytes| f64::from_be_bytes(*bytes)).collect();
            visit(&name[..name.len() - 1], Course { costs, finding: from_sums(sums) })
        })
    }

    /// The least and the greatest slowness of the machine, as fractions of the usual cost.
    fn speed_range(&self) -> Option<[f64; 2]> {
        let slowness = self.machine.as_ref()?.slowness();
        let usual = median(slowness);
        let extreme = |pick| slowness.iter().copied().fold(usual, pick);
        Some(
            [extreme(f64::min as fn(f64, f64) -> f64), extreme(f64::max)]
                .map(|it| (it - usual).exp_m1()),
        )
    }
}

impl Course {
    pub fn has_risen(&self) -> bool {
        self.finding.is_some_and(|finding| finding.shift.amount > 0.0)
    }
}

/// A test of whether a rise passes the thresholds, or a fall would if it were run backward.
fn matters(gate: &Gate, runs: &Runs) -> impl Fn(&Finding) -> bool + use<> {
    let total = median(&each(&RunCost::totals(runs), |run| run.cost)).abs();
    let (is_large, sigmas) = (gate.large_rise(runs, total), gate.sigmas);
    move |finding| {
        let Shift { base, amount, kernel, .. } = finding.shift;
        let backward =
            Shift { base: base + amount, amount: -amount, kernel: -kernel, ..finding.shift };
        finding.sigmas() > sigmas && (is_large(&finding.shift) || is_large(&backward))
    }
}

/// A condition from its usual level, as far as its swings from one run to the next make it credible.
/// Beyond that, it is more likely that most of the code has changed.
fn believed(condition: &[f64]) -> Vec<f64> {
    let swings: Vec<f64> = from_run_to_run(condition).into_iter().map(f64::abs).collect();
    let (usual, limit) = (median(condition), 9.0 * median(&swings) + LEEWAY);
    condition.iter().map(|condition| (condition - usual).max(-limit).min(limit)).collect()
}

/// Differences, which steps and drifts hardly touch, scaled to have the variance of the values.
fn from_run_to_run(values: &[f64]) -> Vec<f64> {
    values.windows(2).map(|pair| (pair[1] - pair[0]) / std::f64::consts::SQRT_2).collect()
}

/// To pass through a [`Ranking`], in which no two groups are added together.
fn to_sums(finding: Option<Finding>) -> Sums<7> {
    let Some(Finding { shape, start, shift }) = finding else { return [0; 7] };
    let [base, amount, kernel, noise] =
        [shift.base, shift.amount, shift.kernel, shift.noise].map(|real| real.to_bits().into());
    [1, (shape == Shape::Drift).into(), start as i128, base, amount, kernel, noise]
}

fn from_sums([is_found, is_drift, start, reals @ ..]: Sums<7>) -> Option<Finding> {
    let [base, amount, kernel, noise] = reals.map(|bits| f64::from_bits(bits as u64));
    (is_found == 1).then_some(Finding {
        shape: if is_drift == 1 { Shape::Drift } else { Shape::Step },
        start: start as usize,
        shift: Shift { base, amount, kernel, noise, margin: f64::NAN },
    })
}
