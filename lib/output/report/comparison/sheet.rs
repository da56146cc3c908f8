//! A table of a comparison, with its figures written out.
//!
//! Its first rows go into the page as markup. The script gets them all, and `script/sheets.js`
//! shows them without judging anything itself.

use serde::Serialize;

use crate::io::{Result, printable};
use crate::output::report::data::packed_len;
use crate::output::report::html::{escaped, grouped};
use crate::record::Text;

/// The most rows that the script gets, unless the user asks for longer tables.
const MOST_ROWS: usize = 20_000;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Sheet {
    /// What goes above the table, and below it.
    pub notes: Vec<String>,
    pub key: String,
    /// The heading and the class of each column after the names.
    pub columns: Vec<(&'static str, &'static str)>,
    pub rows: Vec<Row>,
    /// How many are shown at first; 0 for all.
    pub length: usize,
    /// How many more there are, and the tool that lists them.
    pub left_out: u64,
    pub tool: &'static str,
    /// The names of the runs in a history, oldest first.
    pub runs: Vec<String>,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Row {
    pub name: String,
    /// Its classes, which give it its colour.
    pub look: &'static str,
    pub cells: Vec<String>,
    /// For a change that stands out: that, as a part of the larger of the two costs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shift: Option<f32>,
    /// The cost in each run of a history.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub costs: Vec<f64>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_total: bool,
}

/// The name in the row of a function.
pub fn function_name(encoded: &[u8]) -> String {
    match encoded {
        [] => "[no stack]".into(),
        name => printable(&Text::from_encoded(name).decode()),
    }
}

/// How many rows to make for a table that shows `length` at first, if each has this many figures.
pub fn row_limit(length: usize, figures: usize) -> usize {
    if length == 0 { 0 } else { (MOST_ROWS * 10 / figures.max(10)).max(length) }
}

impl Sheet {
    /// Drops the last rows until it takes at most `allowance` bytes in the page.
    pub fn fit(&mut self, allowance: usize) -> Result<()> {
        while self.rows.len() > 1 {
            let len = packed_len(self)?;
            if len <= allowance {
                break;
            }
            let kept = (self.rows.len() * allowance / len * 9 / 10).max(1);
            self.left_out += (self.rows.len() - kept) as u64;
            self.rows.truncate(kept);
        }
        Ok(())
    }

    pub fn html(&self, id: &str, heading: &str) -> String {
        let note = |text: &str| format!("<p class=\"note\">{}</p>\n", escaped(text));
        let mut html = format!("<section id=\"{id}\">\n<h2>{heading}</h2>\n<div class=\"rows\">\n");
        html.extend(self.notes.iter().map(|text| note(text)));
        if self.rows.is_empty() {
            return html + "<p>No function's own cost changed.</p>\n</div>\n</section>\n";
        }
        let class =
            |class: &str| if class.is_empty() { "".into() } else { format!(" class=\"{class}\"") };
        html += "<table class=\"sheet\">\n<tr><th class=\"name\">Function</th>";
        html.extend(
            self.columns.iter().map(|(text, kind)| format!("<th{}>{text}</th>", class(kind))),
        );
        html += "</tr>\n";
        let shown =
            if self.length == 0 { self.rows.len() } else { self.length.min(self.rows.len()) };
        for Row { name, look, cells, .. } in &self.rows[..shown] {
            html += &format!("<tr class=\"{look}\"><td class=\"name\">{}</td>", escaped(name));
            for (cell, (_, kind)) in cells.iter().zip(&self.columns) {
                html += &format!("<td{}>{}</td>", class(kind), escaped(cell));
            }
            html += "</tr>\n";
        }
        html += "</table>\n";
        if let more @ 1.. = (self.rows.len() - shown) as u64 + self.left_out {
            html += &note(&format!("{} more; {} lists them all.", grouped(more.into()), self.tool));
        }
        html + &note(&self.key) + "</div>\n</section>\n"
    }
}
