//! A graph from snapshots, with their figures as they are stored.

use std::sync::Arc;

use super::clocks::Clocks;
use super::edges::{Edges, Flow};
use super::graph::Graph;
use super::options::Options;
use crate::io::{Diagnostics, Input, Result, quote};
use crate::read::snapshot::Snapshot;
use crate::read::timers::figures::{EVENTS, REAL};
use crate::record::TextBuf;
use crate::tally::Budget;

/// Adds snapshots up into a graph.
pub struct Snapshots {
    graph: Graph,
}

impl Snapshots {
    /// Warns if `--event` names one that no snapshot has.
    pub fn new(options: &Options, budget: &Budget, diagnostics: &Diagnostics) -> Snapshots {
        let mut graph = Graph::new(options, budget);
        let wanted = options.weighing.event.as_deref();
        for name in EVENTS.map(str::as_bytes) {
            let event = graph.event(name, &options.weighing);
            if wanted.map_or(options.keeps_events_apart() || event == 0, |wanted| wanted == name) {
                graph.shown.push(event);
            }
        }
        if let (Some(wanted), []) = (wanted, &graph.shown[..]) {
            let (wanted, known) = (quote(wanted), EVENTS.join(", "));
            diagnostics.warn("events", format_args!("no event {wanted}; a snapshot has {known}"));
        }

        Snapshots { graph }
    }

    pub fn read(&mut self, input: Input, edges: &mut Edges) -> Result<()> {
        let file = input.place().name;
        add(Snapshot::read(input)?, file, &mut self.graph, edges)
    }

    pub fn finish(mut self) -> Graph {
        if self.graph.clocks.is_empty() {
            self.graph.shown.clear();
        }
        self.graph
    }
}

fn add(snapshot: Snapshot, file: Arc<str>, graph: &mut Graph, edges: &mut Edges) -> Result<()> {
    let Snapshot { timers, calls, thread_times, process_times } = snapshot;
    graph.clocks.push(Clocks { file, times: [thread_times, process_times] });
    let Graph { nodes, events, .. } = graph;
    let intern = |key| nodes.named(TextBuf::new(key).as_text());
    let ids: Vec<u32> = timers.iter().map(|timer| &timer.key).map(intern).collect();

    for (place, event) in events.iter_mut().enumerate() {
        for (timer, &id) in timers.iter().zip(&ids) {
            event.costs.add_sums(id, [timer.own[place], timer.total[place]].map(i128::from));
        }
        // A timer's own real time includes its children, so only what the root calls adds up.
        event.totals.weight += if place == REAL {
            let outermost = calls.iter().filter(|call| timers[call.caller].key == b"root");
            outermost.map(|call| i128::from(call.total[place])).sum::<i128>()
        } else {
            timers.iter().map(|timer| i128::from(timer.own[place])).sum()
        };
        for call in &calls {
            let total = call.total[place].into();
            let flow = Flow { once: total, every: total, last: call.count.into() };
            edges.add_flow(ids[call.caller], ids[call.callee], place, flow)?;
        }
    }
    Ok(())
}
