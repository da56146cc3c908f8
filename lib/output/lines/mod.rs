//! What each source line or instruction of a function costs.
//!
//! [`Costs`] adds up the frames of the functions that match a pattern. Each function then
//! becomes a listing, beside its source or its instructions.

mod costs;
mod files;
mod function;
mod instructions;
mod listing;
mod objdump;
mod print;
mod program;
mod source;

use std::path::PathBuf;
use std::time::SystemTime;

pub use self::costs::Costs;
use self::files::SourceFiles;
use self::print::Printer;
use self::program::Programs;
use crate::io::{Diagnostics, Output, Result};
use crate::profile::Events;
use crate::symbols::Search;
use crate::symbols::sources::SourceTrees;
use crate::table::TableFormat;
use crate::tally::Budget;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum View {
    #[default]
    Source,
    Instructions,
}

/// What to show, and where to find it.
#[derive(Default)]
pub struct Layout {
    pub view: View,
    pub format: TableFormat,
    /// The most functions to show; 0 for all.
    pub limit: usize,
    /// How many lines to show around each that has a cost, if not the whole function.
    pub context: Option<usize>,
    pub source_path: Vec<PathBuf>,
    pub search: Search,
    pub objdump: PathBuf,
    /// When the oldest file of records was written, if any came from a file.
    pub recorded: Option<SystemTime>,
}

/// Prints the costliest functions of `costs`.
pub fn write(
    mut costs: Costs,
    events: &Events,
    layout: &Layout,
    budget: &Budget,
    out: &Output,
    warnings: &Diagnostics,
) -> Result<()> {
    costs.settle()?;
    let limit = if layout.limit == 0 { usize::MAX } else { layout.limit };
    let names = costs.files.ids().map(|id| costs.files.key(id));
    let mut files = SourceFiles::new(SourceTrees::new(&layout.source_path, names), budget);
    let mut programs = Programs::new(layout.search.clone());
    let totals = events.main_totals();
    let mut printer = Printer::new(out, layout, &totals)?;
    let count = costs.show(limit, |function| {
        let listings = match layout.view {
            View::Source => source::list(&function, &mut files, &mut programs, layout),
            View::Instructions => vec![instructions::list(&function, &mut programs, layout)?],
        };
        printer.function(&function, &listings, warnings)
    })?;
    programs.warn(warnings);
    printer.finish(events.footer(), count.saturating_sub(limit))
}
