//! What to show, and of which functions.

use std::path::PathBuf;

use crate::filter::pattern::Pattern;
use crate::profile::Weighing;
use crate::table::TableFormat;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum GraphFormat {
    Table(TableFormat),
    Json,
    Dot,
    Callgrind,
}

impl Default for GraphFormat {
    fn default() -> GraphFormat {
        GraphFormat::Table(TableFormat::Table)
    }
}

impl GraphFormat {
    pub fn is_table(self) -> bool {
        matches!(self, GraphFormat::Table(_))
    }

    pub(super) fn has_footer(self) -> bool {
        matches!(
            self,
            GraphFormat::Table(TableFormat::Table | TableFormat::Markdown) | GraphFormat::Dot
        )
    }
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
    pub format: GraphFormat,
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
    /// Whether every function is shown with its file, even if its name is in no other.
    pub dsos: bool,
    pub snapshots: Vec<PathBuf>,
}

impl Options {
    /// Whether the output shows who calls whom, outside a tree.
    pub fn needs_edges(&self) -> bool {
        !self.format.is_table() || self.peek.is_some()
    }

    /// Whether the output has room for more than one event.
    pub(super) fn keeps_events_apart(&self) -> bool {
        matches!(self.format, GraphFormat::Json | GraphFormat::Callgrind)
    }

    /// The percentage of the total below which a function is left out.
    pub(super) fn threshold(&self) -> f64 {
        let is_picture = self.tree || self.format == GraphFormat::Dot && self.peek.is_none();
        self.threshold.unwrap_or(if is_picture { 0.5 } else { 0.0 })
    }

    /// The most functions to show.
    pub(super) fn limit(&self) -> usize {
        match (self.limit, self.format, &self.peek) {
            (Some(limit @ 1..), ..) => limit,
            (None, GraphFormat::Table(_), None) => 25,
            (None, GraphFormat::Dot, None) => 80,
            _ => usize::MAX,
        }
    }
}

/// Whether `part` is at least `percent` of `whole`, signs aside.
pub(super) fn reaches(part: i128, whole: i128, percent: f64) -> bool {
    100.0 * part.abs() as f64 >= percent * whole.abs() as f64
}
