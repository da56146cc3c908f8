//! The table of changes, and the gate's report.

use super::{Change, Costs, Gate, Runs, Scale};
use crate::io::{Result, plural, printable};
use crate::summary::key::Printer;
use crate::summary::table::{Cell, Format, Heading, Screen};

/// The columns of [`cells`].
pub const HEADINGS: [&str; 5] = ["base", "new", "change", "change_percent", "noise"];

/// The figures of one change, in the unit that the runs call for.
pub fn cells<'a>(change: &Change, runs: &'a Runs) -> [Cell<'a>; 5] {
    let Change { base, new, noise, sums, .. } = *change;
    let (amount, unit, count) = (change.amount(runs), runs.unit(), runs.bases.len() as i128);
    let [base, new, amount, noise] = match runs.scale {
        Scale::Shares => {
            [Cell::Share(base), Cell::Share(new), Cell::ShareChange(amount), Cell::Share(noise)]
        }
        // A real number would round what is above 2^53.
        Scale::Absolute if sums[0] % count == 0 => [
            Cell::Amount(sums[0] / count, unit),
            Cell::Amount(sums[1], unit),
            Cell::Difference(sums[1] - sums[0] / count, unit),
            Cell::Real(noise, unit),
        ],
        _ => [
            Cell::Real(base, unit),
            if runs.new.divisor == 1.0 {
                Cell::Amount(sums[1], unit)
            } else {
                Cell::Real(new, unit)
            },
            Cell::Change(amount, unit),
            Cell::Real(noise, unit),
        ],
    };
    [base, new, amount, Cell::ShareChange(change.growth(runs)), noise]
}

/// What was compared, how the total changed, and any caveat.
pub fn footer(runs: &Runs) -> Vec<String> {
    let totals = &runs.new.totals;
    let event = if totals.event.is_empty() { "weight".into() } else { totals.measure() };
    let measure = match &runs.scale {
        Scale::Absolute => event,
        Scale::Shares => format!("shares of {event}"),
        Scale::PerTag(name) => format!("{event} per {}", printable(name)),
    };
    let base = match &runs.bases[..] {
        [only] => only.name.clone(),
        all => format!("the mean of {}", plural(all.len(), "run")),
    };
    let mut lines = vec![format!("{measure}: {} against {base}", runs.new.name)];
    if runs.scale != Scale::Shares {
        let [base, new, _, growth, noise] =
            cells(&Change::overall(runs), runs).map(|cell| cell.readable());
        lines.push(format!("total: {base} to {new} ({growth}), with a noise of {noise}"));
    }
    lines.extend(totals.caveat());
    lines
}

impl Printer<'_> {
    pub fn changes(&self, costs: Costs, runs: &Runs) -> Result<()> {
        let mut rows = self.rows(Screen::stdout(), HEADINGS.map(Heading::number))?;
        let left_out = costs.finish(
            runs,
            |_| true,
            self.limit,
            |name, change| rows.row(name, cells(&change, runs)),
        )?;
        rows.finish(footer(runs), left_out)
    }

    /// Prints the regressions as plain text, or nothing at all. Returns whether there were any.
    pub fn regressions(&self, costs: Costs, runs: &Runs, gate: &Gate) -> Result<bool> {
        let start = || {
            if self.format == Format::Table {
                writeln!(self.out, "regression in {}\n", runs.new.name)?;
            }
            self.rows(Screen::default(), HEADINGS.map(Heading::number))
        };
        let mut rows = None;
        let left_out = costs.finish(runs, gate.judge(runs), self.limit, |name, change| {
            let rows = match &mut rows {
                Some(rows) => rows,
                None => rows.insert(start()?),
            };
            rows.row(name, cells(&change, runs))
        })?;
        // A cost that is spread over many groups can hide in each and still show in the total.
        let overall = Change::overall(runs);
        if rows.is_none() && gate.judge(runs)(&overall) {
            rows.insert(start()?).total(cells(&overall, runs))?;
        }
        let tripped = rows.is_some();
        rows.map_or(Ok(()), |rows| rows.finish(footer(runs), left_out))?;
        Ok(tripped)
    }
}
