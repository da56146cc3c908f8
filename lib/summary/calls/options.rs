//! What to show, and of which functions.

use std::path::PathBuf;

use crate::filter::pattern::Pattern;
use crate::summary::{Weighing, Weighs};

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum GraphFormat {
    #[default]
    Table,
    Markdown,
    Json,
    Dot,
    Callgrind,
}

impl GraphFormat {
    pub fn is_table(self) -> bool {
        matches!(self, GraphFormat::Table | GraphFormat::Markdown)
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
    /// Whether functions of one name in different files are different functions.
    pub dsos: bool,
    pub snapshots: Vec<PathBuf>,
}

impl Weighs for Options {
    fn weighing(&mut self) -> &mut Weighing {
        &mut self.weighing
    }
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
            (None, GraphFormat::Table | GraphFormat::Markdown, None) => 25,
            (None, GraphFormat::Dot, None) => 80,
            _ => usize::MAX,
        }
    }
}

/// Whether `part` is at least `percent` of `whole`, signs aside.
pub(super) fn reaches(part: i128, whole: i128, percent: f64) -> bool {
    100.0 * part.abs() as f64 >= percent * whole.abs() as f64
}
