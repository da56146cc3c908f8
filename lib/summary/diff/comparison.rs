//! The changes of all groups, and what of them is put down to the machine.

use super::change::Yardstick;
use super::machine::LEEWAY;
use super::stats::{mean, sum_of_squares};
use super::{Change, Costs, MachineSpeed, Runs};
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

/// The machine is believed to stray by this many standard deviations of its speed.
const BELIEVED: f64 = 3.0;
/// Less slowness than this is not called slower all over.
const ALL_OVER: f64 = 0.1;

pub struct Comparison<'a> {
    pub speed: Speed,
    runs: &'a Runs,
    costs: Costs,
    yardstick: Yardstick,
    discount: Option<Discount>,
}

struct Discount {
    machine: MachineSpeed,
    /// The most slowness, up or down, that is believed of the new runs.
    limit: f64,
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
        let discount = machine.map(|machine| {
            let squares = sum_of_squares(&yardstick.within_sides(machine.slowness()));
            let spread = (squares / (runs.all().count() - 2) as f64).sqrt();
            Discount { machine, limit: BELIEVED * spread + LEEWAY }
        });
        let speed = match &discount {
            Some(discount) => discount.speed(runs),
            None if runs.depend_on_speed() => Speed::Unknown,
            None => Speed::Irrelevant,
        };
        let discount = discount.filter(|_| speed.is_discounted());
        Ok(Comparison { speed, runs, costs, yardstick, discount })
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
            let slowness = discount.as_ref().map(|discount| discount.slowness_for(name, runs));
            let change = yardstick.measure(costs, slowness.as_deref());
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
    fn speed(&self, runs: &Runs) -> Speed {
        let shift = shift(self.machine.slowness(), runs);
        let seen = shift.exp_m1();
        if shift > ALL_OVER && self.has_steadiest_grown(runs) {
            Speed::SlowerAllOver(seen)
        } else if shift.abs() > self.limit {
            Speed::PartlyDiscounted { seen, discounted: self.limit.copysign(shift).exp_m1() }
        } else {
            Speed::Discounted(seen)
        }
    }

    /// Some functions hardly feel a busy machine, but slower code slows them too.
    fn has_steadiest_grown(&self, runs: &Runs) -> bool {
        let logs = self.machine.steadiest(runs.new_count()..runs.all().count());
        let count = runs.bases.len() as f64;
        let squares = sum_of_squares(&logs[runs.new_count()..]);
        let noise = (squares * (1.0 + 1.0 / count) / (count - 3.0).max(0.5)).sqrt();
        shift(logs, runs) > ALL_OVER.max(BELIEVED * noise)
    }

    /// The slowness to discount from the group `name` in each run.
    fn slowness_for(&self, name: &[u8], runs: &Runs) -> Vec<f64> {
        let slowness = self.machine.slowness_without(name);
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
