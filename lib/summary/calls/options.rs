//! What to show, and of which functions.

use std::cmp::Reverse;
use std::path::PathBuf;

use super::graph::Graph;
use crate::cli::{self, Pattern};
use crate::io::Result;
use crate::summary::Weighing;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Format {
    #[default]
    Table,
    Json,
    Dot,
    Callgrind,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sort {
    Total,
    Own,
    Calls,
    Name,
}

#[derive(Default)]
pub struct Options {
    pub format: Format,
    pub weighing: Weighing,
    pub peek: Option<Pattern>,
    pub tree: bool,
    pub reverse: bool,
    pub depth: Option<usize>,
    /// In percent of the total.
    pub threshold: Option<f64>,
    /// The most functions to show; 0 for all.
    pub limit: Option<usize>,
    pub sort: Option<Sort>,
    /// Whether functions of one name in different files are different functions.
    pub dsos: bool,
    pub snapshots: Vec<PathBuf>,
}

impl Options {
    /// Refuses the flags that would have no effect.
    pub(super) fn check(&self) -> Result<()> {
        let Options { tree, format, .. } = *self;
        let chooses = self.peek.is_some() || self.limit.is_some();
        let has_snapshots = !self.snapshots.is_empty();
        cli::refuse([
            (!tree && (self.reverse || self.depth.is_some()), "--reverse and --depth need --tree"),
            (tree && format != Format::Table, "--tree is always a table; leave out --format"),
            (tree && self.sort.is_some(), "--tree is always by total; leave out --sort"),
            (tree && chooses, "--peek and -n are not for --tree; use pscat-edit or --threshold"),
            (tree && has_snapshots, "a snapshot holds no stacks, so it has no --tree"),
            (has_snapshots && self.weighing.samples, "a snapshot holds no --samples"),
            (
                format == Format::Callgrind && (chooses || self.threshold.is_some()),
                "callgrind takes the whole graph; leave out --peek, -n and --threshold",
            ),
        ])
    }

    /// Whether the output has room for more than one event.
    pub(super) fn keeps_events_apart(&self) -> bool {
        matches!(self.format, Format::Json | Format::Callgrind)
    }

    /// The percentage of the total below which a function is left out.
    pub(super) fn threshold(&self) -> f64 {
        let is_picture = self.tree || self.format == Format::Dot && self.peek.is_none();
        self.threshold.unwrap_or(if is_picture { 0.5 } else { 0.0 })
    }

    fn limit(&self) -> usize {
        match (self.limit, self.format, &self.peek) {
            (Some(limit @ 1..), ..) => limit,
            (None, Format::Table, None) => 25,
            (None, Format::Dot, None) => 80,
            _ => usize::MAX,
        }
    }

    /// The functions to show, in order.
    pub(super) fn choose(&self, graph: &Graph) -> Vec<u32> {
        let Some(event) = graph.main_event() else { return Vec::new() };
        let is_large =
            |id: &u32| reaches(event.cost(*id).total, event.totals.weight, self.threshold());
        let mut shown: Vec<u32> = graph.functions.wanted().filter(is_large).collect();
        let score = |id| match self.sort.unwrap_or(Sort::Total) {
            Sort::Total => event.cost(id).total,
            Sort::Own => event.cost(id).own,
            Sort::Calls => graph.calls_of(id).unwrap_or(0),
            Sort::Name => 0,
        };
        shown.sort_unstable_by_key(|&id| (Reverse(score(id)), graph.functions.key(id)));
        shown.truncate(self.limit());
        shown
    }
}

/// Whether `part` is at least `percent` of `whole`, signs aside.
pub(super) fn reaches(part: i128, whole: i128, percent: f64) -> bool {
    100.0 * part.abs() as f64 >= percent * whole.abs() as f64
}
