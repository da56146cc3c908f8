//! The call tree, from the roots down or from the leaves up.
//!
//! The whole tree can be as large as the input. So paths are added up in a tally, which hands
//! them back in the order of a walk through the tree, and only the nodes that reach the
//! threshold are kept.

use std::cmp::Reverse;

use super::graph::{Cost, Graph, GraphSample};
use super::options::{Options, reaches};
use super::tables;
use crate::io::{Diagnostics, Output, Result};
use crate::summary::table::{Cell, Screen};
use crate::tally::{Sums, Tally};

/// Each level is indented further, so the output grows with the square of the depth.
const DEEPEST: usize = 1000;

/// What a node costs in the main event, and in calls.
#[derive(Clone, Copy, Default)]
struct NodeCosts {
    event: Cost,
    calls: Cost,
}

impl NodeCosts {
    fn to_sums(self) -> Sums<4> {
        [self.event.own, self.event.total, self.calls.own, self.calls.total]
    }

    fn from_sums([own, total, own_calls, total_calls]: Sums<4>) -> NodeCosts {
        NodeCosts { event: Cost { own, total }, calls: Cost { own: own_calls, total: total_calls } }
    }
}

pub struct Tree {
    /// By the functions on the way from the top, each as four bytes and one more than its
    /// number; then zeros, and the event.
    paths: Tally<4>,
    key: Vec<[u8; 4]>,
    reverse: bool,
    depth: usize,
    /// Whether a stack was deeper than `depth`.
    was_cut: bool,
}

#[derive(Default)]
struct Node {
    function: u32,
    costs: NodeCosts,
    /// Places in [`Pruned::kept`].
    children: Vec<usize>,
}

/// Builds a tree from its paths in order, dropping each small node as it is completed.
struct Pruned<F> {
    kept: Vec<Node>,
    /// Above all roots.
    top: Node,
    /// The nodes of the last path.
    open: Vec<Node>,
    is_large: F,
}

impl Tree {
    pub fn new(options: &Options, budget: usize) -> Tree {
        let depth = options.depth.filter(|depth| (1..DEEPEST).contains(depth)).unwrap_or(DEEPEST);
        let (paths, reverse) = (Tally::new(budget), options.reverse);
        Tree { paths, key: Vec::new(), reverse, depth, was_cut: false }
    }

    pub fn add(
        &mut self,
        &GraphSample { graph, path, event, weight, .. }: &GraphSample<'_>,
    ) -> Result<()> {
        let frames = path.iter().map(|function| (function + 1).to_be_bytes());
        self.key.clear();
        if self.reverse {
            self.key.extend(frames.rev().take(self.depth));
        } else {
            self.key.extend(frames.take(self.depth));
        }
        let is_cut = path.len() > self.depth;
        self.was_cut |= is_cut;
        let cost = Cost { own: if is_cut { 0 } else { weight }, total: weight };
        let mut costs = NodeCosts::default();
        if graph.calls == Some(event) {
            costs.calls = cost;
        } else {
            costs.event = cost;
        }
        self.key.extend([[0; 4], (event as u32).to_be_bytes()]);
        self.paths.add(self.key.as_flattened(), costs.to_sums())
    }

    pub fn write(
        self,
        graph: &Graph,
        options: &Options,
        out: &Output,
        diagnostics: &Diagnostics,
    ) -> Result<()> {
        let Some(event) = graph.main_event() else { return Ok(()) };
        let Tree { paths, reverse, depth, was_cut, .. } = self;
        if was_cut && depth == DEEPEST {
            let message = format_args!(
                "the tree stops at the limit of {DEEPEST} levels; try pscat-edit --collapse-recursion"
            );
            diagnostics.warn("deep stacks", message);
        }
        let shows_calls = graph.shown.first() == graph.calls.as_ref();
        let shown = |costs: &NodeCosts| if shows_calls { costs.calls } else { costs.event };
        let threshold = options.threshold();
        let is_large =
            |costs: &NodeCosts| reaches(shown(costs).total, event.totals.whole(), threshold);
        let mut tree =
            Pruned { kept: Vec::new(), top: Node::default(), open: Vec::new(), is_large };
        paths.finish(|key, sums| {
            if let [path @ .., _, event] = key.as_chunks().0 {
                let event = u32::from_be_bytes(*event) as usize;
                if graph.shown.contains(&event) || graph.calls == Some(event) {
                    tree.add(path, NodeCosts::from_sums(sums));
                }
            }
            Ok(())
        })?;
        tree.close_to(0);

        // Shortening a line would take out its indentation.
        let screen = Screen { width: None, ..Screen::stdout() };
        let amounts: &[&str] = if reverse { &["total"] } else { &["self", "total"] };
        let mut table = tables::start(graph, amounts, options.format, screen, out)?;
        let order =
            |node: &Node| (Reverse(shown(&node.costs).total), graph.functions.key(node.function));
        tree.walk(order, |Node { function, costs, .. }, level| {
            let Cost { own, total } = shown(costs);
            let amounts = [own, total].into_iter().skip(reverse.into());
            // From below, every level tells how often the leaf was called by that way.
            let calls = if reverse { costs.calls.total } else { costs.calls.own };
            let calls = graph.calls.map(|_| Cell::Integer(calls));
            let name = [&b"  ".repeat(level), &*graph.functions.label(*function)].concat();
            let amounts = amounts.flat_map(|amount| event.totals.with_share(amount));
            table.row(amounts.chain(calls).chain([Cell::Text(name.into())]))
        })?;
        let rule = format!("; branches under {threshold}% are not shown");
        let total = event.totals.headline() + if threshold > 0.0 { &rule } else { "" };
        table.finish(&[vec![total], graph.notes()].concat())
    }
}

impl<F: Fn(&NodeCosts) -> bool> Pruned<F> {
    fn add(&mut self, path: &[[u8; 4]], costs: NodeCosts) {
        let path = path.iter().map(|function| u32::from_be_bytes(*function) - 1);
        let pairs = self.open.iter().zip(path.clone());
        let shared = pairs.take_while(|(node, function)| node.function == *function).count();
        self.close_to(shared);
        self.open.extend(path.skip(shared).map(|function| Node { function, ..Node::default() }));
        if let Some(leaf) = self.open.last_mut() {
            let mut sums = leaf.costs.to_sums();
            crate::tally::add(&mut sums, costs.to_sums());
            leaf.costs = NodeCosts::from_sums(sums);
        }
    }

    /// Completes the open nodes below the first `depth`.
    fn close_to(&mut self, depth: usize) {
        while self.open.len() > depth
            && let Some(node) = self.open.pop()
        {
            let parent = self.open.last_mut().unwrap_or(&mut self.top);
            parent.costs.event.total += node.costs.event.total;
            parent.costs.calls.total += node.costs.calls.total;
            // With negative weights, a small node can have large children.
            if (self.is_large)(&node.costs) || !node.children.is_empty() {
                parent.children.push(self.kept.len());
                self.kept.push(node);
            }
        }
    }

    /// Calls `visit` with each node and its level: a parent, then its children by `order`.
    fn walk<K: Ord>(
        &self,
        order: impl Fn(&Node) -> K,
        mut visit: impl FnMut(&Node, usize) -> Result<()>,
    ) -> Result<()> {
        let (mut waiting, mut next) = (Vec::new(), Some((&self.top, 0)));
        while let Some((node, level)) = next {
            if level > 0 {
                visit(node, level - 1)?;
            }
            let start = waiting.len();
            waiting.extend(node.children.iter().map(|&child| (&self.kept[child], level + 1)));
            waiting[start..].sort_unstable_by_key(|(child, _)| Reverse(order(child)));
            next = waiting.pop();
        }
        Ok(())
    }
}
