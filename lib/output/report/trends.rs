//! The table of each function's cost over a history of runs.

use super::html::{escaped, name_cell};
use crate::compare::trend::{self, History, Trend};
use crate::compare::{Collector, Costs, Method, RecordCost, Runs};
use crate::io::Result;
use crate::output::trend::cells;
use crate::record::{Record, Text};
use crate::tally::Budget;

/// Collects nothing unless the runs make a history.
pub struct Trends(Option<Costs>);

impl Trends {
    /// Several runs a side are two sets, not a sequence.
    pub fn new(method: &Method, bases: usize, news: usize, budget: &Budget) -> Trends {
        let is_history = news == 1 && bases + news >= trend::FEWEST_RUNS;
        Trends(is_history.then(|| Costs::new(method, budget)))
    }

    /// The markup, which is empty if there is no history.
    pub(super) fn section(self, runs: &Runs, limit: usize) -> Result<String> {
        let Some(costs) = self.0 else { return Ok(String::new()) };
        let thresholds = trend::thresholds();
        let history = History::new(runs, &thresholds);
        let trend = Trend::new(costs, &history, &thresholds)?;
        let mut html = String::from("<section id=\"trend\">\n<h2>Trend</h2>\n");
        for line in trend.footer().into_iter().chain(history.warning.clone()) {
            html += &format!("<p class=\"note\">{}</p>\n", escaped(line));
        }
        html += "<table>\n<tr><th class=\"name\">Function</th><th class=\"wide\">First</th>\
            <th class=\"wide\">Last</th><th class=\"wide\">Change %</th>\
            <th class=\"sparks\">Costs</th><th class=\"finding\">Step or drift (net%)</th></tr>\n";
        trend.rank(false, limit, |name, course| {
            let [first, last, growth, sparks, shape, size, since] =
                cells(&course, &history).map(|cell| cell.readable());
            let (class, finding) = match course.finding {
                None => ("", String::new()),
                Some(_) => (
                    if course.has_risen() { "grew" } else { "shrank" },
                    format!("{shape} of {size} since {}", escaped(since)),
                ),
            };
            html += &format!(
                "<tr class=\"{class}\">{}<td class=\"wide\">{first}</td>\
                    <td class=\"wide\">{last}</td><td class=\"wide\">{growth}</td>\
                    <td class=\"sparks\">{sparks}</td><td class=\"finding\">{finding}</td></tr>\n",
                name_cell(&Text::from_encoded(name).decode(), "[no stack]")
            );
            Ok(())
        })?;
        Ok(html + "</table>\n</section>\n")
    }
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
