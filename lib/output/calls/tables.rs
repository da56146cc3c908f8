//! The table of functions, plain or with each one's callers and callees.
//!
//! ```text
//!  self  self%  total  total%   edge  edge%  calls  symbol
//!                              14.5s   100%     20    <- Tick
//! 2.00s   5.8%  14.5s   41.7%                   20  Net::Read
//!                              8.00s  55.2%      5    -> DB::Query
//! ```
//!
//! Programs get no arrows, but a column that says what each row is to which function.

use std::iter::repeat_n;

use super::edges::{Edge, Edges};
use super::graph::{Event, Graph};
use crate::io::{Output, Result, plural};
use crate::table::{Cell, Heading, Screen, Table, TableFormat};

/// A table with an amount and a share for each of `amounts`, any call counts, and the name.
/// Programs get the columns `more` after that.
pub fn start(
    graph: &Graph,
    amounts: &[&str],
    more: &[&str],
    format: TableFormat,
    screen: Screen,
    out: &Output,
) -> Result<Table> {
    let pairs = amounts.iter().flat_map(|name| [name.to_string(), format!("{name}_percent")]);
    let numbers = pairs.chain(graph.calls.map(|_| "calls".into())).map(Heading::number);
    let more = more.iter().copied().filter(|_| !format.is_for_people());
    let names = ["symbol"].into_iter().chain(more).map(Heading::text);
    Table::on_screen(out, format, screen, numbers.chain(names).collect())
}

pub fn write_functions(
    graph: &Graph,
    shown: &[u32],
    format: TableFormat,
    out: &Output,
) -> Result<()> {
    let Some(event) = graph.main_event() else { return Ok(()) };
    let mut table = start(graph, &["self", "total"], &[], format, Screen::stdout(), out)?;
    for &function in shown {
        table.row(costs(event, function).chain(name(graph, function)))?;
    }
    table.finish(&footer(graph, event, shown))
}

pub fn write_peek(
    graph: &Graph,
    shown: &[u32],
    edges: Edges,
    format: TableFormat,
    out: &Output,
) -> Result<()> {
    let Some(event) = graph.main_event() else { return Ok(()) };
    let mut table = start(
        graph,
        &["self", "total", "edge"],
        &["relation", "of"],
        format,
        Screen::stdout(),
        out,
    )?;
    let is_for_people = format.is_for_people();
    let blank = || if is_for_people { Cell::text("") } else { Cell::Absent };
    edges.each_function(graph, shown, |function, neighbours| {
        let relation = |word: &'static str| {
            let cells = (!is_for_people)
                .then(|| [Cell::text(word), Cell::Text(graph.nodes.label(function))]);
            cells.into_iter().flatten()
        };
        let edge_row = |edge: &Edge, arrow: &str, word| {
            let weight = edge.weight(graph);
            let amounts =
                [event.totals.amount(weight), Cell::share(weight, event.cost(function).total)];
            let arrow = if is_for_people { arrow.as_bytes() } else { b"" };
            let name = Cell::Text([arrow, &graph.nodes.label(edge.other)].concat().into());
            let figures =
                repeat_n(blank(), 4).chain(amounts).chain(edge.calls(graph).map(Cell::Integer));
            figures.chain([name]).chain(relation(word))
        };
        if is_for_people && shown.first() != Some(&function) {
            table.row([])?;
        }
        neighbours.callers.iter().try_for_each(|it| table.row(edge_row(it, "  <- ", "caller")))?;
        let own = costs(event, function).chain(repeat_n(blank(), 2)).chain(name(graph, function));
        table.row(own.chain(relation("self")))?;
        neighbours.callees.iter().try_for_each(|it| table.row(edge_row(it, "  -> ", "callee")))
    })?;
    table.finish(&footer(graph, event, shown))
}

fn costs(event: &Event, function: u32) -> impl Iterator<Item = Cell<'_>> {
    event.totals.cost_cells(event.cost(function)).into_iter()
}

/// The last cells of a function's row.
fn name(graph: &Graph, function: u32) -> impl Iterator<Item = Cell<'_>> {
    let calls = graph.calls_of(function).map(Cell::Integer);
    calls.into_iter().chain([Cell::Text(graph.nodes.label(function))])
}

fn footer(graph: &Graph, event: &Event, shown: &[u32]) -> Vec<String> {
    let mut first = event.totals.headline();
    if let left_out @ 1.. = graph.wanted().count() - shown.len() {
        first += &format!("; {} not shown", plural(left_out, "more function"));
    }
    [vec![first], graph.notes()].concat()
}
