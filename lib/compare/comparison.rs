//! The changes of all groups, and what of them is put down to the machine.

use std::cell::Cell;

use super::cause::is_code_slower;
use super::change::{Estimator, plain_amount};
use super::machine::{LEEWAY, PLAUSIBLE_SIGMAS};
use super::stats::{mean, sum_of_squares};
use super::{
    Change, Conditions, Costs, MachineSpeed, Run, RunCost, Runs, SAME_WITHIN, Series, Shift,
    Verdict, score_by_size,
};
use crate::io::Result;

/// How the machine's speed in the new runs compared with the baselines. The numbers say how much
/// more the same work cost, as a fraction.
#[derive(Clone, Copy, PartialEq)]
pub enum Speed {
    /// The costs are not times.
    Irrelevant,
    /// There are too few runs or groups to tell.
    Unknown,
    Discounted(f64),
    /// The same, but one function is most of the evidence, and the others do not bear it out.
    SeenInOne(f64),
    /// The groups together moved by more than the machine's variation can explain.
    PartlyDiscounted {
        seen: f64,
        discounted: f64,
    },
    /// They moved together, but not as the machine moves them. Nothing is discounted.
    SlowerAllOver(f64),
}

impl Speed {
    pub fn is_discounted(self) -> bool {
        matches!(self, Speed::Discounted(_) | Speed::SeenInOne(_) | Speed::PartlyDiscounted { .. })
    }
}

/// A rise of more than this is put down either to the machine or to the code, whole.
const LARGE_RISE: f64 = 0.1;
/// The share of the total by which the groups that stand out must change together, to decide it.
const LEAST_MARKED: f64 = 0.01;
/// The share of the total below which a change that does not stand out is noise.
const LEAST_SHOWN: f64 = 0.005;

pub struct Comparison<'a> {
    pub speed: Speed,
    /// The change of the runs as a whole, for the gate.
    pub total: Change,
    runs: &'a Runs,
    costs: Costs,
    estimator: Estimator,
    discount: Option<Discount>,
}

struct Discount {
    machine: MachineSpeed,
    speed: Speed,
    /// The largest change in speed, up or down, that may be put down to the machine.
    limit: f64,
    is_large_rise: bool,
}

impl<'a> Comparison<'a> {
    pub fn new(mut costs: Costs, runs: &'a Runs) -> Result<Comparison<'a>> {
        let all: Vec<&Run> = runs.all().collect();
        let mut candidates = 0;
        if runs.show_noise() {
            costs.survey(&all, |_, series| {
                candidates += usize::from(Estimator::could_stand_out(series));
            })?;
        }
        let estimator = Estimator::new(runs, candidates);
        let machine = match runs.depend_on_speed() {
            true => MachineSpeed::fit(&mut costs, &all, runs.new_count()..all.len())?,
            false => None,
        };
        let gross = Change::overall(runs);
        let discount = machine.map(|machine| Discount::new(machine, &gross, &estimator, runs));
        let (speed, total) = match &discount {
            Some(discount) => (discount.speed, discount.total(gross, &estimator, runs)),
            None if runs.depend_on_speed() => (Speed::Unknown, gross),
            None => (Speed::Irrelevant, gross),
        };
        let discount = discount.filter(|_| speed.is_discounted());
        Ok(Comparison { speed, total, runs, costs, estimator, discount })
    }

    /// The verdict on the total. Where that is noisy, the groups that stand out can still tell its
    /// direction, unless they only traded costs. Then their share of the total comes with it.
    pub fn verdict(&mut self) -> Result<(Verdict, Option<f64>)> {
        let Comparison { runs, ref mut costs, ref estimator, ref discount, total, .. } = *self;
        let (gross, mut marked) = (Change::overall(runs), 0.0);
        if !costs.overlap() {
            costs.survey(&runs.all().collect::<Vec<_>>(), |name, series| {
                if !is_tiny(series, runs, gross.base) {
                    let change = measure(name, series, runs, estimator, discount.as_ref());
                    marked += if change.stands_out { change.net.amount } else { 0.0 };
                }
            })?;
        }
        let estimate = gross.estimate(runs);
        let (direction, share) = (Verdict::of_change(estimate.change), marked / gross.base.abs());
        Ok(if total.stands_out && gross.stands_out {
            (direction, None)
        } else if share.abs() >= LEAST_MARKED && share * estimate.change > 0.0 {
            (direction, Some(share))
        } else if estimate.has_interval() {
            (Verdict::of_reach(estimate.reach(), SAME_WITHIN), None)
        } else {
            (Verdict::Undecided, None)
        })
    }

    /// Calls `visit` for the `limit` largest changes, up or down, or for all if that is 0. Given a
    /// test for regressions, it visits only those. Returns how many were left out.
    pub fn rank(
        self,
        is_regression: Option<&dyn Fn(&Change) -> bool>,
        limit: usize,
        visit: impl FnMut(&[u8], Change) -> Result<()>,
    ) -> Result<u64> {
        let runs = self.runs;
        let amount = |series: &Series<'_>, measure: &dyn Fn() -> Change| match (
            is_gone(series, runs).then(|| plain_amount(series, runs)),
            is_regression,
        ) {
            (Some(amount), None) => Some(amount),
            (Some(..=0.0), Some(_)) => None,
            (_, None) => Some(measure().amount(runs)),
            (_, Some(test)) => Some(measure()).filter(test).map(|it| it.amount(runs)),
        };
        self.rank_by(amount, limit, visit)
    }

    /// The same for the changes that a person should see. Returns the others' sum too.
    pub fn rank_above_noise(
        self,
        limit: usize,
        visit: impl FnMut(&[u8], Change) -> Result<()>,
    ) -> Result<(u64, Noise)> {
        let (runs, noise) = (self.runs, Cell::new(Noise::default()));
        let total = Change::overall(runs).base;
        let amount = |series: &Series<'_>, measure: &dyn Fn() -> Change| {
            let change = (!is_tiny(series, runs, total)).then(measure);
            let amount = change.map_or_else(|| plain_amount(series, runs), |it| it.amount(runs));
            if change.is_some_and(|change| !is_noise(&change, runs, total)) {
                return Some(amount);
            }
            let (groups, sum) = (u64::from(amount != 0.0), noise.get());
            noise.set(Noise { groups: sum.groups + groups, amount: sum.amount + amount });
            None
        };
        self.rank_by(amount, limit, visit).map(|left_out| (left_out, noise.get()))
    }

    /// Ranks the groups that `amount` gives a change for. It may ask for a group's full measure.
    fn rank_by(
        self,
        amount: impl Fn(&Series<'_>, &dyn Fn() -> Change) -> Option<f64>,
        limit: usize,
        mut visit: impl FnMut(&[u8], Change) -> Result<()>,
    ) -> Result<u64> {
        let Comparison { runs, costs, estimator, discount, .. } = self;
        let measure = |name: &[u8], series: &Series<'_>| {
            measure(name, series, runs, &estimator, discount.as_ref())
        };
        let score = |name: &[u8], series: &Series<'_>| {
            let amount = amount(series, &|| measure(name, series));
            amount.filter(|amount| *amount != 0.0).map(score_by_size)
        };
        let all: Vec<&Run> = runs.all().collect();
        costs.rank(&all, score, limit, |name, series| visit(name, measure(name, series)))
    }
}

/// The groups whose change may be chance, or is a few samples of many.
#[derive(Clone, Copy, Default)]
pub struct Noise {
    pub groups: u64,
    pub amount: f64,
}

fn is_noise(change: &Change, runs: &Runs, total: f64) -> bool {
    let by_chance = if runs.show_noise() { 2.0 * change.noise } else { 0.0 };
    let least = by_chance.max(LEAST_SHOWN * total.abs());
    !change.stands_out && change.noise > 0.0 && change.amount(runs).abs() < least
}

/// Whether a group is noise for certain. Most are, and this is far quicker than measuring them.
fn is_tiny(series: &Series<'_>, runs: &Runs, total: f64) -> bool {
    !Estimator::could_stand_out(series)
        && plain_amount(series, runs).abs() < LEAST_SHOWN * total.abs()
}

fn is_gone(series: &Series<'_>, runs: &Runs) -> bool {
    series.present().all(|(run, _)| run >= runs.new_count())
}

fn measure(
    name: &[u8],
    series: &Series<'_>,
    runs: &Runs,
    estimator: &Estimator,
    discount: Option<&Discount>,
) -> Change {
    let conditions = discount.map(|discount| discount.conditions_for(name, runs));
    match is_gone(series, runs) {
        true => estimator.measure(&series.dense(), conditions.as_ref()),
        false => estimator.measure_robustly(&series.dense(), conditions.as_ref()),
    }
}

impl Discount {
    fn new(machine: MachineSpeed, total: &Change, estimator: &Estimator, runs: &Runs) -> Discount {
        let squares = sum_of_squares(&estimator.within_sides(machine.slowness()));
        let spread = (squares / (runs.all().count() - 2) as f64).sqrt();
        let shift = shift(machine.slowness(), runs);
        let (seen, usual_limit) = (shift.exp_m1(), PLAUSIBLE_SIGMAS * spread + LEEWAY);
        let is_large_rise = shift > 0.0 && seen.max(total.growth(runs)) > LARGE_RISE;
        let is_seen_in_one = shift.abs() > LEEWAY
            && machine
                .slowness_without_dominant()
                .is_some_and(|it| self::shift(it, runs) / shift < 0.5);
        let (speed, limit) = if !is_large_rise && shift.abs() > usual_limit {
            let discounted = usual_limit.copysign(shift).exp_m1();
            (Speed::PartlyDiscounted { seen, discounted }, usual_limit)
        } else if !is_large_rise && is_seen_in_one {
            (Speed::SeenInOne(seen), usual_limit)
        } else if !is_large_rise {
            (Speed::Discounted(seen), usual_limit)
        } else if is_code_slower(&machine.movements(runs.new_count()), shift, spread) {
            (Speed::SlowerAllOver(seen), 0.0)
        } else {
            (Speed::Discounted(seen), shift + usual_limit)
        };
        Discount { machine, speed, limit, is_large_rise }
    }

    /// The total shows what a discount would hide, so it stays `gross`. The exception is a large
    /// rise in one run, which is as often a slump of the machine.
    fn total(&self, gross: Change, estimator: &Estimator, runs: &Runs) -> Change {
        if !self.is_large_rise || runs.new_count() > 1 {
            return gross;
        }
        let slowness = self.plausible(self.machine.slowness(), runs);
        // Evenness only moves cost between the functions.
        let conditions = Conditions::without_evenness(slowness);
        let discounted = estimator.measure(&RunCost::totals(runs.all()), Some(&conditions));
        if self.speed.is_discounted() {
            return discounted;
        }
        // The machine has been ruled out, and so has its part of the noise.
        let noise = gross.net.noise.min(discounted.net.noise);
        Change { net: Shift { noise, ..gross.net }, ..gross }
    }

    fn conditions_for(&self, name: &[u8], runs: &Runs) -> Conditions {
        let Conditions { slowness, evenness } = self.machine.conditions_without(name);
        Conditions { slowness: self.plausible(slowness, runs), evenness: evenness.clone() }
    }

    /// What to discount in each run, if that is the `slowness` that was seen.
    fn plausible(&self, slowness: &[f64], runs: &Runs) -> Vec<f64> {
        let (news, bases) = slowness.split_at(runs.new_count());
        let (usual, shift) = (mean(bases), shift(slowness, runs));
        let excess = shift - shift.max(-self.limit).min(self.limit);
        let news = news.iter().map(|slowness| slowness - usual - excess);
        news.chain(bases.iter().map(|slowness| slowness - usual)).collect()
    }
}

/// The mean of the new runs less that of the baselines.
fn shift(values: &[f64], runs: &Runs) -> f64 {
    let (news, bases) = values.split_at(runs.new_count());
    mean(news) - mean(bases)
}
