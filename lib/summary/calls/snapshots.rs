//! A graph from snapshots, with their figures as they are stored.

use std::sync::Arc;

use super::Options;
use super::edges::{Edges, Flow};
use super::graph::Graph;
use crate::cli::Session;
use crate::io::{Result, quote};
use crate::read::snapshot::{Snapshot, Times};
use crate::read::timers::figures::{EVENTS, REAL};
use crate::record::{TextBuf, Unit};

/// The clocks of one snapshot.
pub struct Clocks {
    pub file: Arc<str>,
    /// In the order of [`OWNERS`].
    pub times: [Times; 2],
}

pub const OWNERS: [&str; 2] = ["thread", "process"];

/// The clocks that are durations, with the names of the events that measure the same.
const DURATIONS: [(&str, &str); 4] =
    [("wallclock", "wall_ns"), ("user", "user_ns"), ("kernel", "kernel_ns"), ("cpu", "cpu_ns")];

/// Adds up the snapshots that were named, and any operands as further ones.
pub fn read(options: &Options, session: &Session, edges: &mut Edges) -> Result<Graph> {
    let mut graph = Graph::new(options);
    let wanted = options.weighing.event.as_deref();
    for name in EVENTS.map(str::as_bytes) {
        let event = graph.event(name, &options.weighing);
        if wanted.map_or(options.keeps_events_apart() || event == 0, |wanted| wanted == name) {
            graph.shown.push(event);
        }
    }
    if let (Some(wanted), []) = (wanted, &graph.shown[..]) {
        let (wanted, known) = (quote(wanted), EVENTS.join(", "));
        session.warn("events", format_args!("no event {wanted}; a snapshot has {known}"));
    }
    for path in options.snapshots.iter().chain(session.paths()) {
        session.carry_on(session.open(path).and_then(|input| {
            let file = input.place().name;
            add(Snapshot::read(input)?, file, &mut graph, edges)
        }))?;
    }
    if graph.clocks.is_empty() {
        graph.shown.clear();
    }
    Ok(graph)
}

fn add(snapshot: Snapshot, file: Arc<str>, graph: &mut Graph, edges: &mut Edges) -> Result<()> {
    let Snapshot { timers, calls, thread_times, process_times } = snapshot;
    graph.clocks.push(Clocks { file, times: [thread_times, process_times] });
    let Graph { functions, events, .. } = graph;
    let intern = |key| functions.intern(TextBuf::new(key).as_text().as_encoded());
    let ids: Vec<u32> = timers.iter().map(|timer| &timer.key).map(intern).collect();

    for (place, event) in events.iter_mut().enumerate() {
        for (timer, &id) in timers.iter().zip(&ids) {
            let cost = &mut event.costs_mut(functions.len())[id as usize];
            cost.own += i128::from(timer.own[place]);
            cost.total += i128::from(timer.total[place]);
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

/// The durations of the owner numbered `owner` in nanoseconds, summed over the snapshots.
pub fn durations(clocks: &[Clocks], owner: usize) -> impl Iterator<Item = (&'static str, i128)> {
    DURATIONS.into_iter().filter_map(move |(clock, event)| {
        let stored = clocks.iter().filter_map(|clocks| clocks.times[owner].get(clock.as_bytes()));
        Some((event, stored.map(|&ticks| 100 * i128::from(ticks)).reduce(|a, b| a + b)?))
    })
}

/// `thread times: wall 60.0s, user 38.0s`, and the same for the process.
pub fn describe(clocks: &[Clocks]) -> impl Iterator<Item = String> {
    OWNERS.iter().enumerate().filter_map(move |(owner, name)| {
        let show = |(event, nanos): (&str, i128)| {
            format!("{} {}", event.trim_end_matches("_ns"), Unit::Nanoseconds.show(nanos))
        };
        let times: Vec<String> = durations(clocks, owner).map(show).collect();
        (!times.is_empty()).then(|| format!("{name} times: {}", times.join(", ")))
    })
}
