//! What changed since the baseline runs: a table, and the data of a differential flame graph.

use super::html::{escaped, name_cell};
use super::{ComparedStacks, DATA_BYTES, Trends};
use crate::compare::{Change, Comparison, Costs, Gate, Runs, Speed};
use crate::io::{Output, Result};
use crate::output::diff;
use crate::record::Text;

pub struct Changes {
    runs: Runs,
    /// By decoded function name, largest first.
    rows: Vec<(Vec<u8>, Change)>,
    speed: Speed,
    pub(super) data: String,
    /// The section that follows the table, if the baselines are a history.
    pub(super) trend: String,
}

impl Changes {
    pub fn new(
        mut runs: Runs,
        costs: Costs,
        trends: Trends,
        stacks: ComparedStacks,
        limit: usize,
    ) -> Result<Changes> {
        // The page is for mailing.
        runs.drop_directories();
        // A baseline that is an outlier is still part of the history.
        let trend = trends.section(&runs, limit)?;
        Gate::default().screen(&mut runs);
        let mut rows = Vec::new();
        let comparison = Comparison::new(costs, &runs)?;
        let speed = comparison.speed;
        comparison.rank(None, limit, |name, change| {
            rows.push((Text::from_encoded(name).decode().into_owned(), change));
            Ok(())
        })?;
        let data = stacks.pack(&runs, DATA_BYTES / 2)?;
        Ok(Changes { runs, rows, speed, data, trend })
    }

    pub(super) fn write_table(&self, out: &Output) -> Result<()> {
        let Changes { runs, rows, speed, .. } = self;
        let gate = Gate::default();
        let (can_judge, is_regression) = (gate.check(runs).is_ok(), gate.judge(runs));
        writeln!(out, "<section id=\"changes\">\n<h2>Changes</h2>")?;
        let summed = (runs.new_count() > 1)
            .then(|| "Outside the comparison, this page adds up the new runs.".to_string());
        let mut notes = diff::footer(runs);
        notes.extend(diff::speed_line(*speed, runs));
        notes.extend(summed);
        if rows.iter().any(|(_, change)| change.outliers > 0) {
            notes.push(diff::OUTLIERS_NOTE.into());
        }
        for line in notes {
            writeln!(out, "<p class=\"note\">{}</p>", escaped(line))?;
        }
        if rows.is_empty() {
            return writeln!(out, "<p>No function's own cost changed.</p>\n</section>");
        }
        let (has_net, has_intervals) = (speed.is_discounted(), diff::has_intervals(runs));
        let net_heading = if has_net { "<th>Net %</th>" } else { "" };
        let doubt_heading =
            if has_intervals { "<th>95% interval</th>" } else { "<th class=\"wide\">Noise</th>" };
        writeln!(
            out,
            "<table>\n<tr><th class=\"name\">Function</th><th class=\"wide\">Before</th><th class=\"wide\">Now</th>\
            <th>Change</th><th>Change %</th>{net_heading}{doubt_heading}</tr>"
        )?;
        for (name, change) in rows {
            let [base, new, amount, growth, noise] =
                diff::cells(change, runs).map(|cell| cell.readable());
            let [net, low, high] = diff::net_cells(change).map(|cell| cell.readable());
            let net = if has_net { format!("<td>{net}</td>") } else { String::new() };
            let doubt = if has_intervals {
                format!("<td class=\"finding\">{low} to {high}</td>")
            } else {
                format!("<td class=\"wide\">{noise}</td>")
            };
            // Colour is kept for what stands out from the noise, so that it means something.
            let class = match change.stands_out {
                _ if can_judge && is_regression(change) => "grew regression",
                true if change.net.amount > 0.0 => "grew",
                true => "shrank",
                false => "",
            };
            writeln!(
                out,
                "<tr class=\"{class}\">{}<td class=\"wide\">{base}</td><td class=\"wide\">{new}</td>\
                <td>{amount}</td><td>{growth}</td>{net}{doubt}</tr>",
                name_cell(name, "[no stack]")
            )?;
        }
        let bold =
            if can_judge { " Bold: <code>pscat-diff --gate</code> would report it." } else { "" };
        let note = format!("In colour: {}.{bold}", diff::meaning_of_mark(runs));
        writeln!(out, "</table>\n<p class=\"note\">{note}</p>\n</section>")
    }
}
