//! The table of trends, and the gate's report.

use crate::compare::stats::mean;
use crate::compare::trend::{Course, FEWEST_RUNS, History, Trend};
use crate::compare::{Runs, Scale, gaps};
use crate::io::{Result, percent, plural};
use crate::table::{Cell, Heading, Printer, SPARKS, Screen};

fn headings() -> impl Iterator<Item = Heading> {
    let names = ["first", "last", "change_percent", "costs", "trend", "net_percent", "since"];
    names.into_iter().map(Heading::number)
}

/// The cost in the first runs and in the last, the change between those, all the costs, and then
/// the shape, size and start of any finding.
pub fn cells<'a>(course: &Course, history: &'a History<'_>) -> [Cell<'a>; 7] {
    let (Course { costs, finding }, runs) = (course, history.runs);
    let averaged = history.averaged();
    let (first, last) = (mean(&costs[..averaged]), mean(&costs[costs.len() - averaged..]));
    let factor = if runs.scale == Scale::Shares { 100.0 } else { 1.0 };
    [
        cost_cell(first, runs),
        cost_cell(last, runs),
        Cell::ShareChange((last - first) / first.abs()),
        Cell::Series(costs.iter().map(|cost| cost * factor).collect()),
        finding.map_or(Cell::Absent, |finding| Cell::text(finding.shape.word())),
        finding.map_or(Cell::Absent, |finding| Cell::ShareChange(finding.growth())),
        finding.map_or(Cell::Absent, |finding| Cell::text(&history.labels[finding.start])),
    ]
}

pub fn cost_cell(cost: f64, runs: &Runs) -> Cell<'_> {
    if runs.scale == Scale::Shares { Cell::Share(cost) } else { Cell::Real(cost, runs.unit()) }
}

impl History<'_> {
    /// What the costs are, and which runs they are of.
    pub fn headline(&self) -> String {
        format!("{}: {}", self.runs.measure(), self.span())
    }

    /// How many runs at each end make the first and the last cost.
    fn averaged(&self) -> usize {
        (self.order.len() / 6).clamp(1, 3)
    }

    fn span(&self) -> String {
        match &self.labels[..] {
            [first, .., last] => format!("{} runs, from {first} to {last}", self.labels.len()),
            only => format!("1 run, {}", only.concat()),
        }
    }
}

impl Trend<'_> {
    /// What the runs are, how their total went, and how to read the columns.
    pub fn footer(&self) -> Vec<String> {
        let (history, count) = (self.history, self.history.order.len());
        let mut lines = vec![history.headline()];
        if history.runs.scale != Scale::Shares {
            let [first, last, growth, sparks, shape, size, since] =
                cells(&self.total, history).map(|cell| cell.readable());
            let finding =
                self.total.finding.map(|_| format!(", a {shape} of {size} since {since}"));
            let finding = finding.unwrap_or_default();
            lines.push(format!("total: {first} to {last} ({growth}) {sparks}{finding}"));
        }
        lines.extend(self.caveats());
        if history.averaged() > 1 {
            let mut line =
                format!("first and last are means of {}", plural(history.averaged(), "run"));
            if count > SPARKS {
                line += &format!(", and each bar of up to {}", count.div_ceil(SPARKS));
            }
            lines.push(line);
        }
        lines
    }

    /// What the runs lack, and how the machine's speed went.
    pub fn caveats(&self) -> Vec<String> {
        let history = self.history;
        let mut lines = gaps(history.order.iter().rev().copied(), &history.left_out);
        if history.order.len() < FEWEST_RUNS {
            lines.push(format!("it takes {FEWEST_RUNS} runs to see a step or a drift"));
        } else if let Some([fastest, slowest]) = self.speed_range() {
            let [fastest, slowest] = [-fastest, slowest].map(percent);
            lines.push(format!(
                "machine: from {fastest} faster to {slowest} slower than usual; net% allows for that"
            ));
        }
        lines
    }
}

impl Printer<'_> {
    pub fn trends(&self, trend: Trend<'_>) -> Result<()> {
        let (history, footer) = (trend.history, trend.footer());
        let mut rows = self.rows(Screen::stdout(), headings())?;
        let left_out = trend
            .rank(false, self.limit, |name, course| rows.row(name, cells(&course, history)))?;
        rows.finish(footer, left_out)
    }

    /// Prints the groups that have risen, or nothing at all. Returns whether there were any.
    pub fn rises(&self, trend: Trend<'_>) -> Result<bool> {
        let (history, footer) = (trend.history, trend.footer());
        let total = trend.total.has_risen().then(|| cells(&trend.total, history));
        let start = || self.alarm(&format!("rising cost in {}", history.span()), headings());
        let mut rows = None;
        let left_out = trend.rank(true, self.limit, |name, course| {
            let rows = match &mut rows {
                Some(rows) => rows,
                None => rows.insert(start()?),
            };
            rows.row(name, cells(&course, history))
        })?;
        if let (None, Some(total)) = (&rows, total) {
            rows.insert(start()?).total(total)?;
        }
        let tripped = rows.is_some();
        rows.map_or(Ok(()), |rows| rows.finish(footer, left_out))?;
        Ok(tripped)
    }
}
