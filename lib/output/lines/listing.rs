//! Lines of source or of assembly with their costs, ready to print.

use std::ops::Range;

use crate::profile::Cost;

/// How many lines are shown around those with a cost, where `--context` does not say.
pub const MARGIN: usize = 5;
/// A longer run of lines without a cost is probably not all of one function.
const LONGEST_GAP: usize = 100;

/// The part of a function that is in one source file, or all its instructions.
#[derive(Default)]
pub struct Listing {
    /// The source file that was read, or else sought.
    pub title: Vec<u8>,
    /// Why text is missing, or may not be what ran.
    pub doubts: Vec<String>,
    /// Runs of rows. Something is left out between each and the next.
    pub runs: Vec<Vec<ListedRow>>,
}

#[derive(Clone, Default)]
pub struct ListedRow {
    /// `None` if no sample was here.
    pub cost: Option<Cost>,
    pub file: Vec<u8>,
    pub line: Option<u32>,
    pub address: Option<u64>,
    /// `None` if it is not known.
    pub text: Option<Vec<u8>>,
}

/// Which of `len` lines to show, given the places of those with a cost, in order.
pub fn visible(
    costly: impl Iterator<Item = usize>,
    len: usize,
    context: Option<usize>,
) -> Vec<Range<usize>> {
    let (margin, gap) = context.map_or((MARGIN, LONGEST_GAP - 2 * MARGIN), |lines| (lines, 0));
    let mut runs: Vec<Range<usize>> = Vec::new();
    for place in costly {
        let run = place.saturating_sub(margin)..(place + 1).saturating_add(margin).min(len);
        match runs.last_mut() {
            Some(last) if run.start <= last.end + gap => last.end = run.end,
            _ => runs.push(run),
        }
    }
    runs
}
