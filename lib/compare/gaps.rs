//! What a result must say about the samples and the runs that it lacks.

use super::{LeftOut, Run};
use crate::io::{Diagnostics, plural};

/// A line for each loss in `runs`, and for each run that was left out.
pub fn gaps<'a>(runs: impl Iterator<Item = &'a Run>, left_out: &[LeftOut]) -> Vec<String> {
    const MOST_LINES: usize = 8;
    let mut lines: Vec<String> =
        losses(runs).chain(left_out.iter().map(LeftOut::to_string)).collect();
    if lines.len() > MOST_LINES {
        let rest = lines.split_off(MOST_LINES).len();
        lines.push(format!("{} on losses and runs left out", plural(rest, "more line")));
    }
    lines
}

/// Warns of the losses in `runs`, for an output that has no footer to show them in.
pub fn warn_of_losses<'a>(runs: impl IntoIterator<Item = &'a Run>, diagnostics: &Diagnostics) {
    losses(runs.into_iter()).for_each(|line| diagnostics.warn("losses", line));
}

fn losses<'a>(runs: impl Iterator<Item = &'a Run>) -> impl Iterator<Item = String> {
    runs.flat_map(|run| {
        let sentences = run.losses.sentences(run.recorded).into_iter();
        sentences.map(|sentence| format!("{}: {sentence}", run.name))
    })
}
