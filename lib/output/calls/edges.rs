//! What each caller spent in each callee.
//!
//! There can be as many edges as the square of the number of functions, so they pass through
//! tallies: one to add them up, and one to bring each function's callers and callees together.

use std::cmp::Reverse;

use super::graph::{Graph, GraphSample};
use crate::io::Result;
use crate::profile::Ledger;
use crate::tally::{Budget, KeyTable, Tally};

pub struct Edges {
    /// [`Flow::every`], by caller, callee and event.
    held: KeyTable<i128>,
    /// [`Flow::last`] and [`Flow::once`] of those, which are an edge's own and total cost.
    costs: Ledger<2>,
    /// Takes over when those two are full.
    spilled: Tally<3>,
    budget: Budget,
}

/// What passed through an edge in one event.
#[derive(Clone, Copy, Default)]
pub struct Flow {
    /// Each sample once, however often it holds the edge.
    pub once: i128,
    /// Each sample as often as it holds the edge.
    pub every: i128,
    /// The samples that end in it. For the event `calls`, that is the number of calls.
    pub last: i128,
}

/// An edge, as seen from one end.
pub struct Edge {
    /// The function at the other end.
    pub other: u32,
    /// By event. Those past the end have none.
    flows: Vec<Flow>,
}

/// The edges of one function, heaviest first.
#[derive(Default)]
pub struct Neighbours {
    pub callers: Vec<Edge>,
    pub callees: Vec<Edge>,
}

impl Edges {
    pub fn new(budget: &Budget) -> Edges {
        Edges {
            held: KeyTable::new(),
            costs: Ledger::default(),
            spilled: Tally::new(budget),
            budget: budget.clone(),
        }
    }

    /// Adds the edges of `sample` that touch a wanted function.
    #[inline]
    pub fn add(&mut self, sample: &GraphSample<'_>) -> Result<()> {
        let GraphSample { graph: Graph { nodes, .. }, path, event, weight } = *sample;
        let is_wanted = |ends: &&[u32]| ends.iter().any(|&end| nodes.is_wanted(end));
        let mut calls = path.windows(2).rev().peekable();
        let own = if calls.peek().is_some_and(is_wanted) { weight } else { 0 };
        let ids = calls.filter(is_wanted).map(|ends| {
            let key = pack([ends[0], ends[1], event as u32]);
            let id = self.held.intern(key.as_flattened(), || 0);
            self.held[id] += weight;
            id
        });
        self.costs.add(ids, [own, weight], [0, weight]);
        // To spill is to copy, so there must be room for that too.
        let size = 2 * (self.held.size() + self.costs.size());
        if self.budget.is_exceeded_by(size) { self.spill() } else { Ok(()) }
    }

    /// Adds to one edge.
    pub fn add_flow(&mut self, caller: u32, callee: u32, event: usize, flow: Flow) -> Result<()> {
        let key = pack([caller, callee, event as u32]);
        self.spilled.add(key.as_flattened(), [flow.once, flow.every, flow.last])
    }

    #[cold]
    fn spill(&mut self) -> Result<()> {
        let (held, costs) = (std::mem::take(&mut self.held), std::mem::take(&mut self.costs));
        self.budget.hold(held.size() + costs.size());
        held.ids().try_for_each(|id| {
            let [last, once] = costs.sums(id);
            self.spilled.add(held.key(id), [once, held[id], last])
        })?;
        self.budget.hold(0);
        Ok(())
    }

    /// Calls `visit` for each of the functions `shown`, in that order.
    pub fn each_function(
        self,
        graph: &Graph,
        shown: &[u32],
        mut visit: impl FnMut(u32, &Neighbours) -> Result<()>,
    ) -> Result<()> {
        let (mut neighbours, mut done) = (Neighbours::default(), 0);
        let mut visit_up_to = |end: usize, neighbours: &mut Neighbours| {
            for &function in &shown[std::mem::replace(&mut done, end)..end] {
                visit(function, &std::mem::take(neighbours).sorted(graph))?;
            }
            Ok(())
        };
        self.by_rank(graph, shown)?.finish(|key, [once, every, last]| {
            let [rank, is_callee, other, event] = unpack(key);
            if !graph.shown.iter().chain(&graph.calls).any(|shown| *shown == event as usize) {
                return Ok(());
            }
            visit_up_to(rank as usize, &mut neighbours)?;
            let Neighbours { callers, callees } = &mut neighbours;
            let edges = if is_callee == 1 { callees } else { callers };
            let mut edge = (edges.pop_if(|edge| edge.other == other))
                .unwrap_or(Edge { other, flows: Vec::new() });
            edge.flows.resize(event as usize, Flow::default());
            edge.flows.push(Flow { once, every, last });
            edges.push(edge);
            Ok(())
        })?;
        visit_up_to(shown.len(), &mut neighbours)
    }

    /// Each edge under each of its ends that is shown: by that end's place in `shown`, whether
    /// the other end is the callee, the other end, and the event.
    fn by_rank(mut self, graph: &Graph, shown: &[u32]) -> Result<Tally<3>> {
        self.spill()?;
        let mut ranks = vec![None; graph.nodes.len()];
        shown.iter().zip(0..).for_each(|(&id, rank)| ranks[id as usize] = Some(rank));
        let mut ranked = Tally::new(&self.budget);
        self.spilled.finish(|key, sums| {
            let [caller, callee, event] = unpack(key);
            for (end, is_callee, other) in [(callee, 0, caller), (caller, 1, callee)] {
                if let Some(rank) = ranks[end as usize] {
                    ranked.add(pack([rank, is_callee, other, event]).as_flattened(), sums)?;
                }
            }
            Ok(())
        })?;
        Ok(ranked)
    }
}

impl Edge {
    pub fn flow(&self, event: usize) -> Flow {
        self.flows.get(event).copied().unwrap_or_default()
    }

    /// Its cost in the main event.
    pub fn weight(&self, graph: &Graph) -> i128 {
        graph.shown.first().map_or(0, |&event| self.flow(event).once)
    }

    /// The number of calls, if that is known.
    pub fn calls(&self, graph: &Graph) -> Option<i128> {
        graph.calls.map(|calls| self.flow(calls).last)
    }
}

impl Neighbours {
    fn sorted(mut self, graph: &Graph) -> Neighbours {
        let order = |edge: &Edge| (Reverse(edge.weight(graph)), graph.nodes.order(edge.other));
        self.callers.sort_unstable_by_key(order);
        self.callees.sort_unstable_by_key(order);
        self
    }
}

/// Numbers as a key that sorts as they do.
#[inline]
fn pack<const N: usize>(numbers: [u32; N]) -> [[u8; 4]; N] {
    numbers.map(u32::to_be_bytes)
}

fn unpack<const N: usize>(key: &[u8]) -> [u32; N] {
    std::array::from_fn(|at| u32::from_be_bytes(key.as_chunks().0[at]))
}
