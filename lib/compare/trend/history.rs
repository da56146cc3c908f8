//! Puts runs in the order in which they were made, and names them.

use foldhash::{HashMap, HashSet};

use super::FEWEST_RUNS;
use crate::compare::{Gate, LeftOut, Run, Runs, usual_total};
use crate::io::{Error, Result, plural};

pub struct History<'a> {
    pub runs: &'a Runs,
    /// Oldest first, without those that are left out.
    pub order: Vec<&'a Run>,
    /// In that order.
    pub labels: Vec<String>,
    pub left_out: Vec<LeftOut>,
    /// Says so if the place of a run without a date is a guess.
    pub warning: Option<String>,
}

impl<'a> History<'a> {
    /// Runs that have a `date` tag are sorted by it, and the others keep their places. The new runs
    /// of a comparison come after its baselines whatever their dates. Old runs that lost many
    /// samples are left out.
    pub fn new(runs: &'a Runs, gate: &Gate) -> History<'a> {
        let mut order: Vec<&Run> = runs.all().collect();
        let (news, bases) = order.split_at_mut(runs.new_count());
        let warning = sort_by_date(news).or(sort_by_date(bases));
        order.rotate_left(runs.new_count());
        let mut history =
            History { runs, order, labels: Vec::new(), left_out: Vec::new(), warning };
        history.leave_out(history.order.iter().map(|run| gate.large_losses(run)).collect());
        history
    }

    /// Leaves out each old run that is too small to judge, if its neighbours are not. Several in
    /// a row may be the level before a step.
    pub fn leave_out_small_runs(&mut self, gate: &Gate) {
        let usual = usual_total(self.order.iter().copied());
        let fault = |index: usize| gate.fault(self.order.get(index)?, usual);
        let lone_fault = |index: usize| {
            let neighbour = index.checked_sub(1).and_then(fault).or_else(|| fault(index + 1));
            fault(index).filter(|_| neighbour.is_none())
        };
        self.leave_out((0..self.order.len()).map(lone_fault).collect());
    }

    /// Fails if these runs are too few or too faulty to show a trend.
    pub fn check(&self, gate: &Gate) -> Result<()> {
        gate.check_each(self.order.iter().copied(), usual_total(self.order.iter().copied()))?;
        let (count, fewest) = (self.order.len(), gate.min_runs.max(FEWEST_RUNS));
        if count < fewest {
            let runs = plural(count, "run");
            let message = format!("{runs}, and it takes {fewest} to see a trend; record more");
            return Err(Error::invalid(message));
        }
        Ok(())
    }

    /// Leaves out the runs that have `faults`, unless all have. The last run always stays, since
    /// a verdict without it would be out of date.
    fn leave_out(&mut self, faults: Vec<Option<String>>) {
        let (has_sound_run, last) = (faults.contains(&None), self.order.len() - 1);
        for (index, (run, fault)) in
            std::mem::take(&mut self.order).into_iter().zip(faults).enumerate()
        {
            match fault {
                Some(fault) if has_sound_run && index < last => {
                    self.left_out.push(LeftOut::faulty(run, fault));
                }
                _ => self.order.push(run),
            }
        }
        self.labels = labels(&self.order);
    }
}

/// Returns a warning if runs moved around one that has no date.
fn sort_by_date(runs: &mut [&Run]) -> Option<String> {
    let mut dated: Vec<&Run> = runs.iter().copied().filter(|run| date(run).is_some()).collect();
    if dated.is_sorted_by_key(|run| date(run)) {
        return None;
    }
    dated.sort_by_cached_key(|run| date(run));
    for (place, run) in runs.iter_mut().filter(|run| date(run).is_some()).zip(dated) {
        *place = run;
    }
    let Run { name, .. } = runs.iter().find(|run| date(run).is_none())?;
    Some(format!(
        "{name}: no date tag like 2026-12-25, so its place among the other runs is a guess; \
        tag that run too, or move it away"
    ))
}

/// The digits of a `date` tag that starts as 2026-12-25, 2026/3/9 or 20261225 does, which sort as
/// the dates do.
fn date(run: &Run) -> Option<String> {
    let fields: Vec<&str> = run.date.as_ref()?.split(|c: char| !c.is_ascii_digit()).collect();
    let starts_with_year = match fields[..] {
        [year, _, _, ..] if year.len() == 4 => true,
        [day, ..] => day.len() >= 8 && day.starts_with("20"),
        [] => false,
    };
    let fields = fields.iter().filter(|field| !field.is_empty());
    starts_with_year.then(|| fields.map(|field| format!("{field:0>2}")).collect())
}

/// Each run's tags, with as much of its file's name as it takes to tell it from the others.
fn labels(runs: &[&Run]) -> Vec<String> {
    fn file_name(run: &Run) -> &str {
        run.name.rsplit('/').next().unwrap_or_default()
    }
    let mut uses: HashMap<&str, usize> = HashMap::default();
    runs.iter().for_each(|run| *uses.entry(file_name(run)).or_default() += 1);
    let mut seen = HashSet::default();
    let label = |run: &&Run| {
        let file = if uses[file_name(run)] > 1 { &run.name } else { file_name(run) };
        let tags = match (&run.date, &run.commit) {
            (Some(date), Some(commit)) => format!("{date} {commit}"),
            (Some(tag), None) | (None, Some(tag)) => tag.clone(),
            (None, None) => return file.into(),
        };
        // Tags alone stand for the first run that has them.
        if seen.insert(tags.clone()) { tags } else { format!("{tags} ({file})") }
    };
    runs.iter().map(label).collect()
}
