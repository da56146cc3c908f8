//! The graph as one JSON object, with a line for each function.
//!
//! ```text
//! {"events":["wall_ns"],"total":{"wall_ns":9},"functions":[
//! {"name":"main","self":{"wall_ns":2},"total":{"wall_ns":9},"callers":[],"callees":[...]},
//! ```

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde::{Serialize, Serializer};

use super::clocks::{self, OWNERS};
use super::edges::{Edge, Edges};
use super::graph::{Event, Graph};
use crate::io::{Error, Output, Result, valid_unicode};
use crate::profile::Function;

#[derive(Serialize)]
struct JsonFunction<'a> {
    #[serde(flatten)]
    name: Name,
    #[serde(rename = "self")]
    own: Amounts<'a>,
    total: Amounts<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    calls: Option<i128>,
    callers: Vec<Neighbour<'a>>,
    callees: Vec<Neighbour<'a>>,
}

#[derive(Serialize)]
struct Neighbour<'a> {
    #[serde(flatten)]
    name: Name,
    total: Amounts<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    calls: Option<i128>,
}

#[derive(Serialize)]
struct Name {
    name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    dso: Option<String>,
    /// The source file of a function that has no dso.
    #[serde(skip_serializing_if = "Option::is_none")]
    file: Option<String>,
}

#[derive(Serialize)]
struct Stored<'a> {
    file: &'a str,
    thread_times: BTreeMap<Cow<'a, str>, i64>,
    process_times: BTreeMap<Cow<'a, str>, i64>,
}

/// An object that keeps the order of its keys.
struct Amounts<'a>(Vec<(Cow<'a, str>, i128)>);

impl Serialize for Amounts<'_> {
    fn serialize<S: Serializer>(&self, json: S) -> Result<S::Ok, S::Error> {
        json.collect_map(self.0.iter().map(|(name, amount)| (name, amount)))
    }
}

pub fn write(graph: &Graph, shown: &[u32], edges: Edges, out: &Output) -> Result<()> {
    let names: Vec<_> =
        graph.shown_events().map(|event| valid_unicode(&event.totals.event)).collect();
    let amounts = |amount: &dyn Fn(usize) -> i128| {
        Amounts(names.iter().cloned().zip(graph.shown.iter().map(|&event| amount(event))).collect())
    };
    let name = |id| {
        let Function { symbol, file, is_in_source } = graph.nodes.function(id);
        let is_shown = !file.is_empty() && graph.nodes.shows_file(id);
        let file = is_shown.then(|| valid_unicode(&file.decode()).into_owned());
        let (dso, file) = if is_in_source { (None, file) } else { (file, None) };
        Name { name: valid_unicode(&symbol.decode()).into_owned(), dso, file }
    };
    let neighbour = |edge: &Edge| Neighbour {
        name: name(edge.other),
        total: amounts(&|event| edge.flow(event).once),
        calls: edge.calls(graph),
    };

    put(out, "{\"events\":", &names)?;
    write_units(graph, out)?;
    put(out, ",\"total\":", &amounts(&|event| graph.events[event].totals.weight))?;
    if !graph.clocks.is_empty() {
        write_clocks(graph, out)?;
    }
    out.write(b",\"functions\":[")?;
    edges.each_function(graph, shown, |id, neighbours| {
        let function = JsonFunction {
            name: name(id),
            own: amounts(&|event| graph.events[event].cost(id).own),
            total: amounts(&|event| graph.events[event].cost(id).total),
            calls: graph.calls_of(id),
            callers: neighbours.callers.iter().map(neighbour).collect(),
            callees: neighbours.callees.iter().map(neighbour).collect(),
        };
        put(out, if shown.first() == Some(&id) { "\n" } else { ",\n" }, &function)
    })?;
    out.write(b"\n]}\n")
}

/// The units that the events' names do not tell, if there are any.
fn write_units(graph: &Graph, out: &Output) -> Result<()> {
    let unit = |Event { totals, .. }: &Event| {
        let word = totals.tagged_unit()?.word().decode();
        Some((valid_unicode(&totals.event).into_owned(), valid_unicode(&word).into_owned()))
    };
    let units: BTreeMap<String, String> = graph.shown_events().filter_map(unit).collect();
    if units.is_empty() { Ok(()) } else { put(out, ",\"units\":", &units) }
}

fn write_clocks(graph: &Graph, out: &Output) -> Result<()> {
    for (owner, name) in OWNERS.iter().enumerate() {
        let sums = clocks::durations(&graph.clocks, owner);
        let sums = Amounts(sums.map(|(event, nanos)| (event.into(), nanos)).collect());
        put(out, &format!(",\"{name}_times\":"), &sums)?;
    }
    let stored = graph.clocks.iter().map(|clocks| {
        let [thread_times, process_times] = (clocks.times.each_ref())
            .map(|times| times.iter().map(|(name, time)| (valid_unicode(name), *time)).collect());
        Stored { file: &clocks.file, thread_times, process_times }
    });
    put(out, ",\"snapshots\":", &stored.collect::<Vec<_>>())
}

/// Writes `before` as it is, and then `value` as JSON.
fn put(out: &Output, before: &str, value: &impl Serialize) -> Result<()> {
    out.write(before.as_bytes())?;
    serde_json::to_writer(out.writer(), value).map_err(|err| Error::writing(err.into()))
}
