//! The changes of all groups, and what of them is put down to the machine.

use super::cause::is_code_slower;
use super::change::{Estimator, amount_gone};
use super::machine::{LEEWAY, PLAUSIBLE_SIGMAS};
use super::stats::{mean, sum_of_squares};
use super::{
    Change, Conditions, Costs, MachineSpeed, Run, RunCost, Runs, Series, Shift, score_by_size,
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
        matches!(self, Speed::Discounted(_) | Speed::PartlyDiscounted { .. })
    }
}

/// A rise of more than this is put down either to the machine or to the code, whole.
const LARGE_RISE: f64 = 0.1;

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

    /// Calls `visit` for the `limit` largest changes, up or down, or for all if that is 0. Given a
    /// test for regressions, it visits only those. Returns how many were left out.
    pub fn rank(
        self,
        is_regression: Option<&dyn Fn(&Change) -> bool>,
        limit: usize,
        mut visit: impl FnMut(&[u8], Change) -> Result<()>,
    ) -> Result<u64> {
        let Comparison { runs, costs, estimator, discount, .. } = self;
        let is_gone =
            |series: &Series<'_>| series.present().all(|(run, _)| run >= runs.new_count());
        let measure = |name: &[u8], series: &Series<'_>| {
            let conditions = discount.as_ref().map(|discount| discount.conditions_for(name, runs));
            match is_gone(series) {
                true => estimator.measure(&series.dense(), conditions.as_ref()),
                false => estimator.measure_robustly(&series.dense(), conditions.as_ref()),
            }
        };
        let score = |name: &[u8], series: &Series<'_>| {
            let gone = is_gone(series).then(|| amount_gone(series, runs));
            let amount = match (gone, is_regression) {
                (Some(amount), None) => amount,
                (Some(..=0.0), Some(_)) => return None,
                (_, None) => measure(name, series).amount(runs),
                (_, Some(test)) => Some(measure(name, series)).filter(test)?.amount(runs),
            };
            (amount != 0.0).then(|| score_by_size(amount))
        };
        let all: Vec<&Run> = runs.all().collect();
        costs.rank(&all, score, limit, |name, series| visit(name, measure(name, series)))
    }
}

impl Discount {
    fn new(machine: MachineSpeed, total: &Change, estimator: &Estimator, runs: &Runs) -> Discount {
        let squares = sum_of_squares(&estimator.within_sides(machine.slowness()));
        let spread = (squares / (runs.all().count() - 2) as f64).sqrt();
        let shift = shift(machine.slowness(), runs);
        let (seen, usual_limit) = (shift.exp_m1(), PLAUSIBLE_SIGMAS * spread + LEEWAY);
        let is_large_rise = shift > 0.0 && seen.max(total.growth(runs)) > LARGE_RISE;
        let (speed, limit) = if !is_large_rise && shift.abs() > usual_limit {
            let discounted = usual_limit.copysign(shift).exp_m1();
            (Speed::PartlyDiscounted { seen, discounted }, usual_limit)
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
