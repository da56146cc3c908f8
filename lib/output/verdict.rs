//! The line that a comparison starts with.
//!
//! ```text
//! slower: CPU time +4.1% (+2.9% to +5.3%)
//! ```

use crate::compare::{Estimate, Verdict};
use crate::io::{Output, Result, percent, printable};
use crate::table::{Cell, TableFormat, markdown};

/// `slower`, or `the same within 0.8%`.
pub fn words(verdict: Verdict) -> String {
    match verdict {
        // Rounding down would promise too much.
        Verdict::Same { within } => {
            format!("the same within {}", percent((within * 1e3).ceil() / 1e3))
        }
        _ => verdict.word().into(),
    }
}

/// `+4.1% (+2.9% to +5.3%)`, or the change alone if it has no interval.
pub fn change(estimate: &Estimate) -> String {
    let Estimate { change, low, high } = *estimate;
    let [change, low, high] = [change, low, high].map(|it| Cell::ShareChange(it).readable());
    if estimate.has_interval() { format!("{change} ({low} to {high})") } else { change }
}

/// Prints `words` and what they rest on. Only people get this line.
pub fn print(out: &Output, format: TableFormat, words: &str, grounds: &str) -> Result<()> {
    match format {
        TableFormat::Table => writeln!(out, "{words}: {}\n", printable(grounds.as_bytes())),
        TableFormat::Markdown => writeln!(out, "**{words}**: {}\n", markdown::prose(grounds)),
        _ => Ok(()),
    }
}
