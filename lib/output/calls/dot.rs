//! The graph in the language of Graphviz.
//!
//! A box grows with the function's own cost, and an arrow with what passes through it. Both get
//! redder as their share of the total grows.

use foldhash::HashMap;

use super::edges::{Edge, Edges};
use super::graph::{Event, Graph};
use super::options::{Options, reaches};
use crate::io::{Output, Result, plural, printable};
use crate::table::Screen;

struct Picture<'a> {
    graph: &'a Graph,
    event: &'a Event,
    out: &'a Output,
    /// The number of each function's box. Those that were chosen come first.
    boxes: HashMap<u32, usize>,
}

pub fn write(
    graph: &Graph,
    shown: &[u32],
    edges: Edges,
    options: &Options,
    out: &Output,
) -> Result<()> {
    writeln!(out, "digraph calls {{")?;
    if let Some(event) = graph.main_event() {
        let title = std::iter::once(event.totals.headline()).chain(graph.notes());
        writeln!(out, "  graph [label={} labelloc=t fontname=Helvetica]", label(title))?;
        writeln!(out, "  node [shape=box style=filled fontname=Helvetica]")?;
        writeln!(out, "  edge [fontname=Helvetica fontsize=10]")?;
        let mut picture = Picture { graph, event, out, boxes: HashMap::default() };
        shown.iter().try_for_each(|&function| picture.add_box(function).map(drop))?;
        picture.add_arrows(shown, edges, options)?;
    }
    writeln!(out, "}}")
}

impl Picture<'_> {
    /// Draws the edges between the functions `shown`, and with `--peek` all their other edges.
    fn add_arrows(&mut self, shown: &[u32], edges: Edges, options: &Options) -> Result<()> {
        let Picture { graph, event, .. } = *self;
        let is_large = |edge: &&Edge| {
            // A function that just reaches the threshold may do so through several callers.
            reaches(edge.weight(graph), event.totals.whole(), options.threshold() / 5.0)
        };
        edges.each_function(graph, shown, |function, neighbours| {
            for (edges, is_callee) in [(&neighbours.callers, false), (&neighbours.callees, true)] {
                for edge in edges.iter().filter(is_large) {
                    let is_shown = self.boxes.get(&edge.other).is_some_and(|at| *at < shown.len());
                    // An edge between two that are shown is met from both ends.
                    let is_drawn = if is_shown { is_callee } else { options.peek.is_some() };
                    if is_drawn {
                        let (this, other) = (self.add_box(function)?, self.add_box(edge.other)?);
                        let ends = if is_callee { (this, other) } else { (other, this) };
                        self.add_arrow(ends, edge)?;
                    }
                }
            }
            Ok(())
        })
    }

    /// The number of a function's box, which is drawn if it is new.
    fn add_box(&mut self, function: u32) -> Result<usize> {
        if let Some(&number) = self.boxes.get(&function) {
            return Ok(number);
        }
        let Picture { graph, event, out, .. } = *self;
        let (number, cost) = (self.boxes.len(), event.cost(function));
        self.boxes.insert(function, number);
        let name = printable(&graph.nodes.label(function));
        let figures = [("self", cost.own), ("total", cost.total)].map(|(what, amount)| {
            let [amount, share] = event.totals.with_share(amount).map(|cell| cell.readable());
            format!("{what} {amount} ({share})")
        });
        let calls = graph.calls_of(function).map(|calls| plural(calls, "call"));
        let lines = [Screen::shorten(&name, 50).into_owned()].into_iter().chain(figures);
        writeln!(
            out,
            "  n{number} [label={} tooltip={} fontsize={:.0} fillcolor=\"0.03 {:.2} 1\"]",
            label(lines.chain(calls)),
            label([Screen::shorten(&name, 1000).into_owned()]),
            10.0 + 20.0 * self.size(cost.own),
            0.6 * self.size(cost.total),
        )?;
        Ok(number)
    }

    fn add_arrow(&self, (from, to): (usize, usize), edge: &Edge) -> Result<()> {
        let weight = edge.weight(self.graph);
        let calls = edge.calls(self.graph).map(|calls| plural(calls, "call"));
        let size = self.size(weight);
        writeln!(
            self.out,
            "  n{from} -> n{to} [label={} penwidth={:.1} color=\"0.03 {size:.2} 0.6\"]",
            label([self.event.totals.amount(weight).readable()].into_iter().chain(calls)),
            0.5 + 5.0 * size,
        )
    }

    /// From 0 to 1. The square root keeps small shares apart.
    fn size(&self, amount: i128) -> f64 {
        (amount.abs() as f64 / self.event.totals.whole().max(1) as f64).min(1.0).sqrt()
    }
}

/// A quoted string of several lines. Graphviz reads entities even in those.
fn label(lines: impl IntoIterator<Item = String>) -> String {
    let escape = |line: String| {
        printable(line.as_bytes()).replace('\\', r"\\").replace('"', "\\\"").replace('&', "&amp;")
    };
    format!("\"{}\"", lines.into_iter().map(escape).collect::<Vec<_>>().join(r"\n"))
}
