//! The graph in the format of Callgrind, for KCachegrind and callgrind_annotate.
//!
//! ```text
//! fl=(1) Net
//! fn=(1) Net::Read
//! 0 2000000000 20
//! cfl=(2) DB
//! cfn=(2) DB::Query
//! calls=5 0
//! 0 8000000000 5
//! ```
//!
//! A cost line starts with a source line, or 0 if there is none. For this format each line of a
//! function is a node of the graph, and gets a block like the one above; the viewers add up the
//! blocks that have the same names. An edge holds the cost of every call along it, so under
//! recursion it counts nested calls again; the viewers expect that.

use bstr::ByteSlice;
use foldhash::HashMap;

use super::clocks;
use super::edges::{Edge, Edges};
use super::graph::Graph;
use super::nodes::Nodes;
use crate::io::{Output, Result, printable};
use crate::record::{UNKNOWN, number};
use crate::tally::KeyTable;

/// What Callgrind calls a file that it does not know.
const NO_FILE: &[u8] = b"???";

pub fn write(graph: &Graph, shown: &[u32], edges: Edges, out: &Output) -> Result<()> {
    writeln!(out, "# callgrind format\nversion: 1")?;
    writeln!(out, "creator: pscat-calls {}", env!("CARGO_PKG_VERSION"))?;
    clocks::describe(&graph.clocks).try_for_each(|line| writeln!(out, "desc: {line}"))?;
    let columns = column_names(graph);
    // KCachegrind shows an event's long name, and callgrind_annotate the descriptions.
    for (column, event) in columns.iter().zip(graph.shown_events()) {
        if let Some(unit) = event.totals.tagged_unit() {
            let unit = printable(&unit.word().decode());
            writeln!(out, "desc: Unit of {column}: {unit}\nevent: {column} : {column} ({unit})")?;
        }
    }
    writeln!(out, "positions: line\nevents: {}", columns.join(" "))?;
    let costs = |start: &str, cost: &dyn Fn(usize) -> i128, out: &mut Vec<u8>| {
        out.extend_from_slice(start.as_bytes());
        for &event in &graph.shown {
            out.push(b' ');
            number::push(out, cost(event));
        }
        out.extend_from_slice(if graph.shown.is_empty() { b" 0\n" } else { b"\n" });
    };
    out.with(|out| costs("summary:", &|event| graph.events[event].totals.weight, out))?;

    let has_objects =
        shown.iter().any(|&function| !graph.nodes.function(function).dso().is_empty());
    let mut names = NameNumbers { nodes: &graph.nodes, has_objects, written: Default::default() };
    edges.each_function(graph, shown, |function, neighbours| {
        let line = graph.nodes.source(function).line.unwrap_or(0).to_string();
        out.with(|out| {
            out.push(b'\n');
            names.push(function, None, out);
            costs(&line, &|event| graph.events[event].cost(function).own, out);
        })?;
        by_callee(&neighbours.callees, &graph.nodes).iter().try_for_each(|edges| {
            let calls: i128 = edges.iter().filter_map(|edge| edge.calls(graph)).sum();
            out.with(|out| {
                names.push(edges[0].other, Some(function), out);
                // After `calls=0`, callgrind_annotate takes the cost for the caller's own.
                out.extend_from_slice(b"calls=");
                number::push(out, calls.max(1));
                out.extend_from_slice(b" 0\n");
                costs(&line, &|event| edges.iter().map(|edge| edge.flow(event).every).sum(), out);
            })
        })
    })
}

/// Brings together the edges that end in different lines of one function, which are one call.
fn by_callee<'a>(edges: &'a [Edge], nodes: &Nodes) -> Vec<Vec<&'a Edge>> {
    let (mut calls, mut places) = (Vec::new(), HashMap::default());
    for edge in edges {
        let callee = (nodes.function_id(edge.other), nodes.source(edge.other).file.as_encoded());
        let place = *places.entry(callee).or_insert_with(|| {
            calls.push(Vec::new());
            calls.len() - 1
        });
        calls[place].push(edge);
    }
    calls
}

/// One distinct word for each event, and at least one.
fn column_names(graph: &Graph) -> Vec<String> {
    let mut names: Vec<String> = Vec::new();
    for event in graph.shown_events() {
        let safe = |c: char| if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' };
        let mut name: String = event.totals.event.chars().map(safe).collect();
        while name.is_empty() || names.contains(&name) {
            name.push('_');
        }
        names.push(name);
    }
    if names.is_empty() { vec!["samples".into()] } else { names }
}

/// Writes each name once, and after that only its number.
struct NameNumbers<'a> {
    nodes: &'a Nodes,
    has_objects: bool,
    /// Objects, files and functions are numbered apart.
    written: [KeyTable<()>; 3],
}

impl NameNumbers<'_> {
    /// Appends the lines that name a function, or a call to it from `caller`.
    fn push(&mut self, function: u32, caller: Option<u32>, out: &mut Vec<u8>) {
        let (symbol, dso) =
            (self.nodes.symbol(function), self.nodes.function(function).dso().decode());
        let source = self.nodes.source(function).file;
        let path = source.decode();
        // Viewers group by file. A timer has none, but its key says what it belongs to.
        let scope = symbol.rsplit_once_str("::").map(|(scope, _)| scope);
        let scope = scope.filter(|scope| dso.is_empty() && !scope.is_empty());
        let file = if path.is_empty() { scope.unwrap_or(NO_FILE) } else { &path };
        // callgrind_annotate cuts its working directory from `fl` but not from `cfl`, and would
        // then list a function twice. So `cfl` is left out where the format implies it.
        let is_in_callers_file = !source.is_empty()
            && caller.is_some_and(|caller| self.nodes.source(caller).file == source);
        let prefix = if caller.is_some() { "c" } else { "" };
        let symbol = if symbol.is_empty() { UNKNOWN.as_encoded() } else { &symbol };
        let parts = [
            ("ob=(", if dso.is_empty() { NO_FILE } else { &dso }),
            ("fl=(", file),
            ("fn=(", symbol),
        ];
        let parts = parts.into_iter().zip(&mut self.written).skip((!self.has_objects).into());
        for ((kind, name), written) in parts {
            if kind == "fl=(" && is_in_callers_file {
                continue;
            }
            let (known, id) = (written.len(), written.intern(name, || ()));
            out.extend(prefix.bytes().chain(kind.bytes()));
            number::push(out, id + 1);
            out.push(b')');
            if written.len() > known {
                out.push(b' ');
                push_name(name, out);
            }
            out.push(b'\n');
        }
    }
}

/// The format has no escapes, so what it would lose or misread is percent-encoded.
fn push_name(name: &[u8], out: &mut Vec<u8>) {
    for (start, end, c) in name.char_indices() {
        let bytes = &name[start..end];
        if c.is_control() || !bytes.is_utf8() || c == ' ' && (start == 0 || end == name.len()) {
            bytes.iter().for_each(|byte| out.extend(format!("%{byte:02X}").bytes()));
        } else {
            out.extend_from_slice(bytes);
        }
    }
}
