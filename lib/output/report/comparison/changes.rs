//! The table of the functions whose own cost changed.

use super::sheet::{Row, Sheet, function_name, row_limit};
use crate::compare::{Change, Comparison, Costs, Gate, Run, Runs};
use crate::io::Result;
use crate::output::diff;

/// Judges as pscat-diff does, which may leave some baselines out of `runs`.
pub fn sheet(runs: &mut Runs, costs: Costs, length: usize) -> Result<Sheet> {
    let gate = Gate::default();
    gate.screen(runs);
    let runs = &*runs;
    let comparison = Comparison::new(costs, runs)?;
    let speed = comparison.speed;
    let (has_net, has_intervals) = (speed.is_discounted(), diff::has_intervals(runs));
    let (can_judge, is_regression) = (gate.check(runs).is_ok(), gate.judge(runs));

    let (mut rows, mut has_outliers) = (Vec::new(), false);
    let left_out = comparison.rank(None, row_limit(length, 7), |name, change| {
        has_outliers |= change.outliers > 0;
        let (has_grown, is_regression) = (change.net.amount > 0.0, is_regression(&change));
        // Colour is kept for what stands out from the noise, so that it means something.
        let (place, look) = match change.stands_out {
            _ if is_regression && can_judge => (0, "grew regression"),
            true if has_grown => (1, "grew"),
            // The runs are too few to be sure of it, but it must not be lost below the gains.
            false if is_regression => (2, ""),
            true => (3, "shrank"),
            false => (4, ""),
        };
        let larger = change.base.abs().max(change.new.abs());
        let shift = (!look.is_empty()).then(|| (change.amount(runs) / larger) as f32);
        let cells = cells(&change, runs, has_net);
        rows.push((place, Row { name: function_name(name), look, cells, shift, ..Row::default() }));
        Ok(())
    })?;
    rows.sort_by_key(|(place, _)| *place);

    let mut notes = diff::footer(runs);
    notes.extend(diff::speed_line(speed, runs));
    notes.extend(has_outliers.then(|| diff::OUTLIERS_NOTE.into()));
    notes.extend(new_runs(runs));
    let mut columns = vec![("Before", "wide"), ("Now", "wide"), ("Change", ""), ("Change %", "")];
    columns.extend(has_net.then_some(("Net %", "")));
    columns.push(if has_intervals { ("95% interval", "finding") } else { ("Noise", "wide") });
    let bold = if can_judge { " Bold: pscat-diff --gate would report it." } else { "" };
    Ok(Sheet {
        notes,
        key: format!("Regressions come first. In colour: {}.{bold}", diff::meaning_of_mark(runs)),
        columns,
        rows: rows.into_iter().map(|(_, row)| row).collect(),
        length,
        left_out,
        tool: "pscat-diff -n 0",
        runs: Vec::new(),
    })
}

fn cells(change: &Change, runs: &Runs, has_net: bool) -> Vec<String> {
    let [base, new, amount, growth, noise] = diff::cells(change, runs).map(|cell| cell.readable());
    let [net, low, high] = diff::net_cells(change).map(|cell| cell.readable());
    let doubt = if diff::has_intervals(runs) { format!("{low} to {high}") } else { noise };
    [base, new, amount, growth].into_iter().chain(has_net.then_some(net)).chain([doubt]).collect()
}

/// What the first note does not say of the new runs.
fn new_runs(runs: &Runs) -> Option<String> {
    let tags = |run: &Run| {
        let tags: Vec<&str> =
            [&run.date, &run.commit].into_iter().flatten().map(|it| &**it).collect();
        (!tags.is_empty()).then(|| tags.join(" "))
    };
    let label = |run: &Run| match tags(run) {
        Some(tags) => format!("{} ({tags})", run.name),
        None => run.name.clone(),
    };
    Some(match runs.more_new.last() {
        None => format!("the new run is of {}", tags(&runs.new)?),
        Some(last) => format!(
            "the new runs are {} to {}; outside the comparison, this page adds them up",
            label(&runs.new),
            label(last)
        ),
    })
}
