//! The table of each function's cost over a history of runs.

use foldhash::HashMap;

use super::sheet::{Row, Sheet, function_name, row_limit};
use crate::compare::trend::{self, Course, History, Trend};
use crate::compare::{Collector, Costs, Method, RecordCost, Runs, Scale};
use crate::io::Result;
use crate::output::trend::{cells, cost_cell};
use crate::record::Record;
use crate::tally::Budget;

/// Collects nothing unless the runs make a history.
pub struct Trends(Option<Costs>);

impl Trends {
    /// Several runs a side are two sets, not a sequence.
    pub fn new(method: &Method, bases: usize, news: usize, budget: &Budget) -> Trends {
        let is_history = news == 1 && bases + news >= trend::FEWEST_RUNS;
        Trends(is_history.then(|| Costs::new(method, budget)))
    }

    /// Judges as pscat-trend does. The change from the first runs to the last is left out, since
    /// it would be taken for the change of the new run, which is in the other table.
    pub fn sheet(self, runs: &Runs, length: usize) -> Result<Option<Sheet>> {
        let Some(costs) = self.0 else { return Ok(None) };
        let thresholds = trend::thresholds();
        let history = History::new(runs, &thresholds);
        let trend = Trend::new(costs, &history, &thresholds)?;
        let mut notes = vec![history.headline()];
        notes.extend(trend.caveats());
        notes.extend(history.warning.clone());
        let mut rows = Vec::new();
        if runs.scale != Scale::Shares {
            rows.push(Row { is_total: true, ..row("total".into(), &trend.total, &history) });
        }
        let totals = rows.len();
        let left_out =
            trend.rank(false, row_limit(length, history.order.len()), |name, course| {
                rows.push(row(function_name(name), &course, &history));
                Ok(())
            })?;
        Ok(Some(Sheet {
            notes,
            key: "In colour: a step or a drift that has lasted for several runs.".into(),
            columns: vec![
                ("Oldest", "wide"),
                ("Each run", "sparks"),
                ("New run", ""),
                ("Step or drift (net%)", "finding"),
            ],
            rows,
            length: if length == 0 { 0 } else { length + totals },
            left_out,
            tool: "pscat-trend -n 0",
            runs: history.labels.clone(),
        }))
    }
}

/// Says which functions have no trend yet, but a mark among the `changes`.
pub fn note_changes(trend: &mut Sheet, changes: &Sheet) {
    let marked = changes.rows.iter().filter_map(|row| Some((&row.name, row.shift?)));
    let shifts: HashMap<&String, f32> = marked.collect();
    for row in trend.rows.iter_mut().filter(|row| row.look.is_empty() && !row.is_total) {
        if let Some((shift, finding)) = shifts.get(&row.name).zip(row.cells.last_mut()) {
            *finding = format!("{} in the new run", if *shift > 0.0 { "up" } else { "down" });
        }
    }
}

fn row(name: String, course: &Course, history: &History<'_>) -> Row {
    let [.., sparks, shape, size, since] = cells(course, history).map(|cell| cell.readable());
    let (look, finding) = match course.finding {
        None => ("", String::new()),
        Some(_) => (
            if course.has_risen() { "grew" } else { "shrank" },
            format!("{shape} of {size} since {since}"),
        ),
    };
    let [oldest, newest] = [0, course.costs.len() - 1]
        .map(|run| cost_cell(course.costs[run], history.runs).readable());
    let cells = vec![oldest, sparks, newest, finding];
    Row { name, look, cells, costs: course.costs.clone(), ..Row::default() }
}

impl Collector for Trends {
    fn add(&mut self, record: &Record<'_>, cost: RecordCost) -> Result<()> {
        self.0.iter_mut().try_for_each(|costs| costs.add(record, cost))
    }

    fn end_run(&mut self, runs: &Runs) -> Result<()> {
        self.0.iter_mut().try_for_each(|costs| costs.end_run(runs))
    }

    fn drop_run(&mut self) {
        self.0.iter_mut().for_each(Costs::drop_run);
    }
}
