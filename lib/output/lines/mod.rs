//! What each source line or instruction of a function costs.
//!
//! [`Costs`] adds up the frames of the functions that match a pattern. Each function then
//! becomes a listing, beside its source or its instructions.
//! Memory follows the distinct lines and addresses of those functions.

mod costs;
mod files;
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
use crate::table::TableFormat;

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
    costs: &Costs,
    events: &Events,
    layout: &Layout,
    out: &Output,
    warnings: &Diagnostics,
) -> Result<()> {
    let functions = costs.functions();
    let limit = if layout.limit == 0 { usize::MAX } else { layout.limit };
    let files = SourceFiles::new(&layout.source_path, &functions);
    let mut programs = Programs::new(layout.search.clone());
    let totals = events.main_totals();
    let mut printer = Printer::new(out, layout, &totals)?;
    for function in functions.iter().take(limit) {
        let listings = match layout.view {
            View::Source => source::list(function, &files, &mut programs, layout),
            View::Instructions => vec![instructions::list(function, &mut programs, layout)?],
        };
        printer.function(function, &listings, warnings)?;
    }
    programs.warn(warnings);
    printer.finish(events.footer(), functions.len().saturating_sub(limit))
}
