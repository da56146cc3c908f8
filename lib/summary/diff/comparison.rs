//! The changes of all groups, and what of them is put down to the machine.

use super::cause::is_code_slower;
use super::change::Yardstick;
use super::machine::{BELIEVED, LEEWAY};
use super::stats::{mean, sum_of_squares};
use super::{Change, Conditions, Costs, MachineSpeed, RunCost, Runs, Shift};
use crate::io::Result;
use crate::summary::key::Ranking;

/// How the machine's speed in the new runs compared with the baselines. The numbers say how much
/// more the same work cost, as a fraction.
#[derive(Clone, Copy, PartialEq)]
pub enum Speed {
    /// The costs are not times.
    Irrelevant,
    /// There are too few runs or groups to tell.
    Unknown,
    Discounted(f64),
    /// The groups together moved by more than the machine is believed to.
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
    pub(super) total: Change,
    runs: &'a Runs,
    costs: Costs,
    yardstick: Yardstick,
    discount: Option<Discount>,
}

struct Discount {
    machine: MachineSpeed,
    speed: Speed,
    /// The most slowness, up or down, that is believed of the new runs.
    limit: f64,
    is_large_rise: bool,
}

impl<'a> Comparison<'a> {
    pub fn new(mut costs: Costs, runs: &'a Runs) -> Result<Comparison<'a>> {
        let mut candidates = 0;
        if runs.show_noise() {
            costs.survey(runs, |_, costs| {
                candidates += usize::from(Yardstick::could_stand_out(costs));
                Ok(())
            })?;
        }
        let yardstick = Yardstick::new(runs, candidates);
        let machine = MachineSpeed::fit(&mut costs, runs, runs.new_count()..runs.all().count())?;
        let gross = Change::overall(runs);
        let discount = machine.map(|machine| Discount::new(machine, &gross, &yardstick, runs));
        let (speed, total) = match &discount {
            Some(discount) => (discount.speed, discount.total(gross, &yardstick, runs)),
            None if runs.depend_on_speed() => (Speed::Unknown, gross),
            None => (Speed::Irrelevant, gross),
        };
        let discount = discount.filter(|_| speed.is_discounted());
        Ok(Comparison { speed, total, runs, costs, yardstick, discount })
    }

    /// Calls `visit` for the `limit` largest changes, up or down, that are `wanted`; for all if
    /// that is 0. A group that did not change is never wanted. Returns how many were left out.
    pub fn rank(
        self,
        wanted: impl Fn(&Change) -> bool,
        limit: usize,
        mut visit: impl FnMut(&[u8], Change) -> Result<()>,
    ) -> Result<u64> {
        let Comparison { runs, costs, yardstick, discount, .. } = self;
        let mut ranking = Ranking::new(costs.spare_budget());
        costs.each_group(runs, |name, costs| {
            let conditions = discount.as_ref().map(|discount| {
                let Conditions { slowness, evenness } = discount.machine.conditions_without(name);
                Conditions {
                    slowness: discount.believed(slowness, runs),
                    evenness: evenness.clone(),
                }
            });
            let change = yardstick.measure(costs, conditions.as_ref());
            let size = change.amount(runs).abs();
            if size == 0.0 || !wanted(&change) {
                return Ok(());
            }
            ranking.add(0, Ranking::<7>::score(size), name, change.to_sums())
        })?;
        ranking.finish(limit, |name, sums| visit(name, Change::from_sums(sums)))
    }
}

impl Discount {
    fn new(machine: MachineSpeed, total: &Change, yardstick: &Yardstick, runs: &Runs) -> Discount {
        let squares = sum_of_squares(&yardstick.within_sides(machine.slowness()));
        let spread = (squares / (runs.all().count() - 2) as f64).sqrt();
        let shift = shift(machine.slowness(), runs);
        let (seen, usual_limit) = (shift.exp_m1(), BELIEVED * spread + LEEWAY);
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
    fn total(&self, gross: Change, yardstick: &Yardstick, runs: &Runs) -> Change {
        if !self.is_large_rise || runs.new_count() > 1 {
            return gross;
        }
        let slowness = self.believed(self.machine.slowness(), runs);
        // Evenness only moves cost between the functions.
        let conditions = Conditions::without_evenness(slowness);
        let discounted = yardstick.measure(&RunCost::totals(runs), Some(&conditions));
        if self.speed.is_discounted() {
            return discounted;
        }
        // The machine has been ruled out, and so has its part of the noise.
        let noise = gross.net.noise.min(discounted.net.noise);
        Change { net: Shift { noise, ..gross.net }, ..gross }
    }

    /// What to discount in each run, if that is the `slowness` that was seen.
    fn believed(&self, slowness: &[f64], runs: &Runs) -> Vec<f64> {
        let (news, bases) = slowness.split_at(runs.new_count());
        let (usual, shift) = (mean(bases), shift(slowness, runs));
        let unbelieved = shift - shift.max(-self.limit).min(self.limit);
        let news = news.iter().map(|slowness| slowness - usual - unbelieved);
        news.chain(bases.iter().map(|slowness| slowness - usual)).collect()
    }
}

/// The mean of the new runs less that of the baselines.
fn shift(values: &[f64], runs: &Runs) -> f64 {
    let (news, bases) = values.split_at(runs.new_count());
    mean(news) - mean(bases)
}
