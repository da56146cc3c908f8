//! Which runs are fit to be judged, or to judge by.

use std::fmt;

use super::stats::median;
use super::{Gate, Run, RunCost, Runs, each, outliers};
use crate::io::{Diagnostics, Error, Result, percent, plural};
use crate::record::heap;

/// The share of a run's samples that may be lost, unless `--min-share` says. The lost samples may
/// all be one function's, and the gate would see a regression of this size.
const MOST_LOST: f64 = 0.02;
/// Even if they are spread evenly, losses of this share hide the least growth that the gate sees.
const MOST_LOST_EVER: f64 = 0.1;
/// A total that is off by less than this part shows how the machine varies, and is no outlier.
const LEAST_OUTLIER: f64 = 0.25;

/// A run that was read, but plays no part in the result.
#[derive(Clone)]
pub struct LeftOut {
    pub name: String,
    pub reason: String,
    /// Whether something went wrong in recording it.
    pub is_faulty: bool,
}

impl LeftOut {
    pub fn faulty(run: &Run, fault: String) -> LeftOut {
        LeftOut { name: run.name.clone(), reason: fault, is_faulty: true }
    }

    fn sound(run: &Run, reason: String) -> LeftOut {
        LeftOut { name: run.name.clone(), reason, is_faulty: false }
    }

    /// Warns of the faulty ones among `runs`.
    pub fn warn(runs: &[LeftOut], diagnostics: &Diagnostics) {
        for run in runs.iter().filter(|run| run.is_faulty) {
            diagnostics.warn("runs that were left out", run);
        }
    }
}

impl fmt::Display for LeftOut {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}; this run is left out", self.name, self.reason)
    }
}

/// The median total of `runs`.
pub fn usual_total<'a>(runs: impl IntoIterator<Item = &'a Run>) -> f64 {
    median(&each(&RunCost::totals(runs), |run| run.cost))
}

impl Runs {
    /// Moves the baselines for which there is a reason to `left_out`, unless that is all of them.
    fn leave_out(&mut self, reason: impl Fn(usize, &Run) -> Option<LeftOut>) {
        let reasons: Vec<_> = (0..).zip(&self.bases).map(|(at, run)| reason(at, run)).collect();
        if reasons.iter().any(Option::is_none) {
            let mut is_kept = reasons.iter().map(Option::is_none);
            self.bases.retain(|_| is_kept.next() == Some(true));
            self.left_out.extend(reasons.into_iter().flatten());
        }
    }
}

impl Gate {
    /// Leaves out the baselines that could hide or fake a regression: those with large losses,
    /// copies of a new run, and those whose total is an outlier.
    pub fn screen(&self, runs: &mut Runs) {
        runs.leave_out(|_, run| Some(LeftOut::faulty(run, self.large_losses(run)?)));

        let news: Vec<u64> = runs.all().take(runs.new_count()).map(|run| run.fingerprint).collect();
        let is_copy = |run: &Run| news.contains(&run.fingerprint);
        // If most baselines equal a new run, the costs are exact and have not changed.
        if 2 * runs.bases.iter().filter(|run| is_copy(run)).count() <= runs.bases.len() {
            let copy = |run: &Run| LeftOut::sound(run, "it is a copy of a new run".into());
            runs.leave_out(|_, run| is_copy(run).then(|| copy(run)));
        }

        let (totals, usual) = (RunCost::totals(&runs.bases), usual_total(&runs.bases));
        let outliers = outliers::among(&totals, LEAST_OUTLIER * usual.abs());
        runs.leave_out(|index, run| {
            outliers.contains(&index).then(|| match self.fault(run, usual) {
                Some(fault) => LeftOut::faulty(run, fault),
                None => {
                    let size = percent(totals[index].cost / usual);
                    LeftOut::sound(run, format!("its total is {size} of the usual one"))
                }
            })
        });
    }

    /// Fails if these runs are too few or too faulty to show a regression.
    pub fn check(&self, runs: &Runs) -> Result<()> {
        self.check_each(runs.all(), usual_total(&runs.bases))?;
        let count = runs.bases.len() + runs.left_out.iter().filter(|run| !run.is_faulty).count();
        if count >= self.min_runs {
            return Ok(());
        }
        let (count, fewest) = (plural(count, "baseline run"), self.min_runs);
        let remedy = match runs.left_out.iter().find(|run| run.is_faulty) {
            Some(run) => run.to_string(),
            None => "record more, or lower --min-runs".into(),
        };
        Err(Error::invalid(format!("{count}, and it takes {fewest} to learn the noise; {remedy}")))
    }

    /// Fails if one of `runs` has a [`Gate::fault`].
    pub fn check_each<'a>(
        &self,
        mut runs: impl Iterator<Item = &'a Run>,
        usual: f64,
    ) -> Result<()> {
        runs.try_for_each(|run| match self.fault(run, usual) {
            Some(fault) => Err(Error::invalid(format!("{}: {fault}", run.name))),
            None => Ok(()),
        })
    }

    /// Why `run` cannot be judged, among runs whose median total is `usual`.
    pub fn fault(&self, run: &Run, usual: f64) -> Option<String> {
        let size = run.totals.weight as f64 / run.divisor / usual;
        if let Some(losses) = self.large_losses(run) {
            Some(losses)
        } else if (1..self.min_samples.into()).contains(&run.totals.counted()) {
            let (samples, fewest) = (plural(run.totals.counted(), "sample"), self.min_samples);
            Some(format!("only {samples}; record longer, or lower --min-samples from {fewest}"))
        } else if heap::is_waste(&run.totals.event) {
            None
        } else if run.totals.weight == 0 {
            Some("its samples weigh nothing; check how it was recorded".into())
        } else if usual > 0.0 && size < self.min_size && self.min_size > 0.0 {
            let size = percent(size);
            Some(format!(
                "only {size} of the usual total; if it was not cut short, lower --min-size"
            ))
        } else {
            None
        }
    }

    /// What `run` lost, if that is enough to hide or fake a regression.
    pub fn large_losses(&self, run: &Run) -> Option<String> {
        let most = self.min_share.unwrap_or(MOST_LOST).min(MOST_LOST_EVER);
        let is_large = run.losses.share(run.recorded).is_none_or(|share| share > most);
        is_large.then(|| run.losses.sentences(run.recorded).join("; "))
    }
}
