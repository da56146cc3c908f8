//! The call tree, from the roots down or from the leaves up.
//!
//! The whole tree can be as large as the input. So paths are added up in a tally, which hands
//! them back in order, and only the nodes that reach the threshold are kept.

use std::cmp::Reverse;

use super::graph::{Graph, GraphSample};
use super::options::{Options, reaches};
use super::tables;
use crate::io::{Diagnostics, Output, Result};
use crate::profile::tree::{Amount, Tree};
use crate::table::{Cell, Screen, TableFormat};
use crate::tally::{Budget, Tally};

/// Each level is indented further, so the output grows with the square of the depth.
const DEEPEST: usize = 1000;

pub struct CallTree {
    /// By the [`frame`] of each function on the way from the top, and then that of the event.
    paths: Tally<1>,
    key: Vec<[u8; 5]>,
    reverse: bool,
    depth: usize,
    /// Whether a stack was deeper than `depth`.
    was_cut: bool,
}

#[derive(Clone, Copy)]
struct Weight {
    event: usize,
    sum: i128,
}

impl Amount for Weight {
    type Kind = usize;

    fn kind(&self) -> usize {
        self.event
    }

    fn add(&mut self, other: &Weight) {
        self.sum += other.sum;
    }
}

impl CallTree {
    pub fn new(options: &Options, budget: &Budget) -> CallTree {
        let depth = options.depth.filter(|depth| (1..DEEPEST).contains(depth)).unwrap_or(DEEPEST);
        let (paths, reverse) = (Tally::new(budget), options.reverse);
        CallTree { paths, key: Vec::new(), reverse, depth, was_cut: false }
    }

    pub fn add(
        &mut self,
        &GraphSample { path, event, weight, .. }: &GraphSample<'_>,
    ) -> Result<()> {
        let frames = path.iter().copied().map(frame);
        self.key.clear();
        // One frame too many tells the tree that the stack goes on.
        if self.reverse {
            self.key.extend(frames.rev().take(self.depth + 1));
        } else {
            self.key.extend(frames.take(self.depth + 1));
        }
        self.was_cut |= path.len() > self.depth;
        self.key.push(frame(event as u32));
        self.paths.add(self.key.as_flattened(), [weight])
    }

    pub fn write(
        self,
        graph: &Graph,
        options: &Options,
        format: TableFormat,
        out: &Output,
        diagnostics: &Diagnostics,
    ) -> Result<()> {
        let (Some(&main), Some(event)) = (graph.shown.first(), graph.main_event()) else {
            return Ok(());
        };
        if self.was_cut && self.depth == DEEPEST {
            let message = format_args!(
                "the tree stops at the limit of {DEEPEST} levels; try pscat-edit --collapse-recursion"
            );
            diagnostics.warn("deep stacks", message);
        }
        let (reverse, threshold, whole) = (self.reverse, options.threshold(), event.totals.whole());
        let tree = self.grow(main, graph.calls, whole, threshold)?;
        let totals_of = |event| tree.totals(|it| if Some(it.event) == event { it.sum } else { 0 });
        let (totals, total_calls) = (totals_of(Some(main)), totals_of(graph.calls));
        let nodes: Vec<_> = tree.walk().collect();
        let function = |node: usize| number(tree.frames.key(nodes[node].0.frame));
        let own = |node: usize, event: usize| {
            let mut whole_stacks = nodes[node].1.iter().filter(|portion| !portion.is_cut);
            whole_stacks.find(|it| it.amount.event == event).map_or(0, |it| it.amount.sum)
        };

        // Shortening a line would take out its indentation.
        let screen = Screen { width: None, ..Screen::stdout() };
        let amounts: &[&str] = if reverse { &["total"] } else { &["self", "total"] };
        let mut table = tables::start(graph, amounts, &["depth"], format, screen, out)?;
        let is_large = |node: usize| reaches(totals[node], whole, threshold);
        let order = |node: usize| (Reverse(totals[node]), graph.nodes.order(function(node)));
        for node in tree.sorted(is_large, order) {
            let amounts = [own(node, main), totals[node]].into_iter().skip(reverse.into());
            // From below, every level tells how often the leaf was called by that way.
            let calls =
                graph.calls.map(|it| if reverse { total_calls[node] } else { own(node, it) });
            let level = nodes[node].0.depth as usize - 1;
            let (indent, depth) = match format.is_for_people() {
                true => (b"  ".repeat(level), None),
                false => (Vec::new(), Some(Cell::Integer(level as i128))),
            };
            let name = Cell::Text([&indent, &*graph.nodes.label(function(node))].concat().into());
            let amounts = amounts.flat_map(|amount| event.totals.with_share(amount));
            table.row(amounts.chain(calls.map(Cell::Integer)).chain([name]).chain(depth))?;
        }
        let rule = format!("; branches under {threshold}% are not shown");
        let total = event.totals.headline() + if threshold > 0.0 { &rule } else { "" };
        table.finish(&[vec![total], graph.notes()].concat())
    }

    /// The tree of two events, with at least the nodes that reach `percent` of `whole` in `main`.
    fn grow(
        self,
        main: usize,
        calls: Option<usize>,
        whole: i128,
        percent: f64,
    ) -> Result<Tree<Weight>> {
        // A little less, since the tree rounds its shares.
        let (mut tree, least) = (Tree::new(self.depth), 0.999 * percent / 100.0);
        self.paths.finish(|key, [sum]| {
            let (path, event) = key.split_at(key.len() - 5);
            let event = number(event) as usize;
            if event == main || Some(event) == calls {
                let share =
                    if event == main { sum.abs() as f64 / whole.max(1) as f64 } else { 0.0 };
                tree.add(path, Weight { event, sum }, if whole == 0 { 1.0 } else { share });
                tree.keep_only(least);
            }
            Ok(())
        })?;
        tree.close();
        Ok(tree)
    }
}

/// A number as a frame of a path: seven bits to a byte, so that only the last is a `;`.
#[inline]
fn frame(number: u32) -> [u8; 5] {
    let [a, b, c, d] = [21, 14, 7, 0].map(|shift| (number >> shift) as u8 | 0x80);
    [a, b, c, d, b';']
}

fn number(frame: &[u8]) -> u32 {
    frame[..4].iter().fold(0, |number, byte| number << 7 | u32::from(byte & 0x7f))
}
