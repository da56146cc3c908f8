//! The call graph: what each function costs, who calls it, and what it calls.
//!
//! [`Graph`] holds the functions and their costs, which is all that the plain table needs. The
//! other outputs also gather [`Edges`] or a [`Tree`], and those spill to stay within the memory
//! cap. So memory follows only the number of distinct functions, times the number of events.

mod callgrind;
mod dot;
mod edges;
mod functions;
mod graph;
mod json;
mod options;
mod snapshots;
mod tables;
mod tree;

use self::edges::Edges;
use self::graph::{Builder, Graph};
pub use self::options::{Format, Options, Sort};
use self::tree::Tree;
use crate::cli::Session;
use crate::io::{Result, quote};
use crate::tally;

/// Reads the inputs and prints what `options` ask for.
pub fn run(options: &Options, session: &Session) -> Result<()> {
    options.check()?;
    options.peek.iter().for_each(|peek| peek.warn(session.diagnostics()));
    let budget = tally::budget(session.memory());
    if options.tree {
        let mut tree = Tree::new(options, budget);
        let graph = Builder::new(options).read(session, |sample| tree.add(sample))?;
        return tree.write(&graph, options, session);
    }

    let is_plain = options.format == Format::Table && options.peek.is_none();
    let mut edges = Edges::new(budget);
    let graph = if options.snapshots.is_empty() {
        let add = |sample: &graph::Sample<'_>| if is_plain { Ok(()) } else { edges.add(sample) };
        Builder::new(options).read(session, add)?
    } else {
        snapshots::read(options, session, &mut edges)?
    };
    warn_about_idle_flags(&graph, options, session);
    let (shown, out) = (options.choose(&graph), session.out());
    match options.format {
        Format::Table if is_plain => tables::write_functions(&graph, &shown, out),
        Format::Table => tables::write_peek(&graph, &shown, edges, out),
        Format::Json => json::write(&graph, &shown, edges, out),
        Format::Dot => dot::write(&graph, &shown, edges, options, out),
        Format::Callgrind => callgrind::write(&graph, &shown, edges, out),
    }
}

fn warn_about_idle_flags(graph: &Graph, options: &Options, session: &Session) {
    if graph.main_event().is_none() {
        return;
    }
    if options.sort == Some(Sort::Calls) && graph.calls.is_none() {
        session.warn("options", "the records have no call counts; leave out --sort calls");
    }
    if let Some(peek) = &options.peek
        && graph.functions.wanted().next().is_none()
    {
        session.warn("options", format_args!("no function matches {}", quote(peek.as_str())));
    }
}
