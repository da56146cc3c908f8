//! The call graph: what each function costs, who calls it, and what it calls.
//!
//! [`Graph`] holds the functions and their costs, which is all that the plain table needs. The
//! other outputs also gather [`Edges`] or a [`CallTree`], and those spill to stay within the memory
//! cap. So memory follows only the number of distinct functions, times the number of events.

mod builder;
mod callgrind;
mod clocks;
mod dot;
mod edges;
mod graph;
mod json;
mod nodes;
mod options;
mod snapshots;
mod tables;
mod tree;

pub use self::builder::Builder;
pub use self::edges::Edges;
pub use self::graph::{Graph, GraphSample};
pub use self::options::{GraphFormat, Options, Sort};
pub use self::snapshots::Snapshots;
pub use self::tree::CallTree;
use crate::io::{Output, Result};

/// Prints the functions that `options` choose, in their format.
pub fn write(graph: &Graph, edges: Edges, options: &Options, out: &Output) -> Result<()> {
    let shown = graph.choose(options);
    match options.format {
        GraphFormat::Table(format) => match options.peek {
            None => tables::write_functions(graph, &shown, format, out),
            Some(_) => tables::write_peek(graph, &shown, edges, format, out),
        },
        GraphFormat::Json => json::write(graph, &shown, edges, out),
        GraphFormat::Dot => dot::write(graph, &shown, edges, options, out),
        GraphFormat::Callgrind => callgrind::write(graph, &shown, edges, out),
    }
}
