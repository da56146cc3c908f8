//! What changed since the baseline runs: a table, and the data of a differential flame graph.

use super::html::{escaped, name_cell};
use super::{ComparedStacks, DATA_BYTES};
use crate::io::{Output, Result};
use crate::record::Text;
use crate::summary::diff::{Change, Costs, Gate, Runs, print};

pub struct Changes {
    runs: Runs,
    /// By decoded function name, largest first.
    rows: Vec<(Vec<u8>, Change)>,
    pub(super) data: String,
}

impl Changes {
    pub fn new(runs: Runs, costs: Costs, stacks: ComparedStacks, limit: usize) -> Result<Changes> {
        let mut rows = Vec::new();
        costs.finish(
            &runs,
            |_| true,
            limit,
            |name, change| {
                rows.push((Text::from_encoded(name).decode().into_owned(), change));
                Ok(())
            },
        )?;
        let data = stacks.pack(&runs, DATA_BYTES / 2)?;
        Ok(Changes { runs, rows, data })
    }

    pub(super) fn write_table(&self, out: &Output) -> Result<()> {
        let Changes { runs, rows, .. } = self;
        let gate = Gate::default();
        let (can_judge, is_regression) = (gate.check(runs).is_ok(), gate.judge(runs));
        writeln!(out, "<section id=\"changes\">\n<h2>Changes</h2>")?;
        for line in print::footer(runs) {
            writeln!(out, "<p class=\"note\">{}</p>", escaped(line))?;
        }
        if rows.is_empty() {
            return writeln!(out, "<p>No function's own cost changed.</p>\n</section>");
        }
        writeln!(
            out,
            "<table>\n<tr><th class=\"name\">Function</th><th class=\"wide\">Before</th><th class=\"wide\">Now</th>\
            <th>Change</th><th>Change %</th><th class=\"wide\">Noise</th></tr>"
        )?;
        for (name, change) in rows {
            let [base, new, amount, growth, noise] =
                print::cells(change, runs).map(|cell| cell.readable());
            // Colour is kept for what stands out from the noise, so that it means something.
            let class = match change.amount(runs) / change.noise {
                _ if can_judge && is_regression(change) => "grew regression",
                sigmas if sigmas > gate.sigmas => "grew",
                sigmas if sigmas < -gate.sigmas => "shrank",
                _ => "",
            };
            writeln!(
                out,
                "<tr class=\"{class}\">{}<td class=\"wide\">{base}</td><td class=\"wide\">{new}</td><td>{amount}</td>\
                <td>{growth}</td><td class=\"wide\">{noise}</td></tr>",
                name_cell(name, "[no stack]")
            )?;
        }
        let bold = if can_judge {
            ", and bold if <code>pscat-diff --gate</code> would report it"
        } else {
            ""
        };
        let note = format!(
            "A row is coloured if its change is over {} times its noise{bold}.",
            gate.sigmas
        );
        writeln!(out, "</table>\n<p class=\"note\">{note}</p>\n</section>")
    }
}
