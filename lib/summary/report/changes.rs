//! What changed since the baseline runs: a table, and a differential flame graph.

use super::FLAME_BYTES;
use super::flame::{ColourBy, Flame};
use super::html::escaped;
use super::page::name_cell;
use super::palette::Hue;
use super::tree::Tree;
use crate::io::{Diagnostics, Output, Result};
use crate::record::Text;
use crate::summary::diff::{Change, Costs, Gate, Pairs, Runs, print};

pub struct Changes {
    runs: Runs,
    /// By decoded function name, largest first.
    rows: Vec<(Vec<u8>, Change)>,
    pub(super) flame: Option<Flame>,
}

impl Changes {
    pub fn new(
        runs: Runs,
        (costs, pairs): (Costs, Pairs),
        limit: usize,
        diagnostics: &Diagnostics,
    ) -> Result<Changes> {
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
        let mut tree = Tree::new(runs.new.totals.weight, FLAME_BYTES / 2);
        pairs.finish(&runs, diagnostics, |stack, [base, new]| {
            tree.add(stack, [new, base], Hue::NONE);
            Ok(())
        })?;
        let flame = Flame::new(tree, ColourBy::Change, runs.unit());
        Ok(Changes { runs, rows, flame })
    }

    pub(super) fn write_table(&self, out: &Output) -> Result<()> {
        let Changes { runs, rows, .. } = self;
        let gate = Gate::default();
        let (can_judge, is_regression) = (gate.check(runs).is_ok(), gate.judge(runs));
        writeln!(out, "<section>\n<h2>Changes</h2>")?;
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
