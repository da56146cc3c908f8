//! The table of functions, plain or with each one's callers and callees.
//!
//! ```text
//!  self  self%  total  total%   edge  edge%  calls  symbol
//!                              14.5s   100%     20    <- Tick
//! 2.00s   5.8%  14.5s   41.7%                   20  Net::Read
//!                              8.00s  55.2%      5    -> DB::Query
//! ```

use super::GraphFormat;
use super::edges::{Edge, Edges};
use super::graph::{Event, Graph};
use crate::io::{Output, Result, plural};
use crate::summary::table::{self, Cell, Heading, Screen, Table};

const BLANK: Cell<'static> = Cell::Text(std::borrow::Cow::Borrowed(b""));

/// A table with an amount and a share for each of `amounts`, any call counts, and the name.
pub fn start(
    graph: &Graph,
    amounts: &[&str],
    format: GraphFormat,
    screen: Screen,
    out: &Output,
) -> Result<Table> {
    let pairs = amounts.iter().flat_map(|name| [name.to_string(), format!("{name}_percent")]);
    let numbers = pairs.chain(graph.calls.map(|_| "calls".into())).map(Heading::number);
    let form = if format == GraphFormat::Markdown {
        table::TableFormat::Markdown
    } else {
        table::TableFormat::Table
    };
    Table::on_screen(out, form, screen, numbers.chain([Heading::text("symbol")]).collect())
}

pub fn write_functions(
    graph: &Graph,
    shown: &[u32],
    format: GraphFormat,
    out: &Output,
) -> Result<()> {
    let Some(event) = graph.main_event() else { return Ok(()) };
    let mut table = start(graph, &["self", "total"], format, Screen::stdout(), out)?;
    for &function in shown {
        table.row(costs(event, function).chain(name(graph, function)))?;
    }
    table.finish(&footer(graph, event, shown))
}

pub fn write_peek(
    graph: &Graph,
    shown: &[u32],
    edges: Edges,
    format: GraphFormat,
    out: &Output,
) -> Result<()> {
    let Some(event) = graph.main_event() else { return Ok(()) };
    let mut table = start(graph, &["self", "total", "edge"], format, Screen::stdout(), out)?;
    edges.each_function(graph, shown, |function, neighbours| {
        let edge_row = |edge: &Edge, arrow: &[u8]| {
            let weight = edge.weight(graph);
            let amounts =
                [event.totals.amount(weight), Cell::share(weight, event.cost(function).total)];
            let name = Cell::Text([arrow, &graph.functions.label(edge.other)].concat().into());
            let calls = edge.calls(graph).map(Cell::Integer);
            [BLANK; 4].into_iter().chain(amounts).chain(calls).chain([name])
        };
        if shown.first() != Some(&function) {
            table.row([])?;
        }
        neighbours.callers.iter().try_for_each(|edge| table.row(edge_row(edge, b"  <- ")))?;
        table.row(costs(event, function).chain([BLANK; 2]).chain(name(graph, function)))?;
        neighbours.callees.iter().try_for_each(|edge| table.row(edge_row(edge, b"  -> ")))
    })?;
    table.finish(&footer(graph, event, shown))
}

fn costs(event: &Event, function: u32) -> impl Iterator<Item = Cell<'_>> {
    let cost = event.cost(function);
    event.totals.with_share(cost.own).into_iter().chain(event.totals.with_share(cost.total))
}

/// The last cells of a function's row.
fn name(graph: &Graph, function: u32) -> impl Iterator<Item = Cell<'_>> {
    let calls = graph.calls_of(function).map(Cell::Integer);
    calls.into_iter().chain([Cell::Text(graph.functions.label(function))])
}

fn footer(graph: &Graph, event: &Event, shown: &[u32]) -> Vec<String> {
    let mut first = event.totals.headline();
    if let left_out @ 1.. = graph.wanted().count() - shown.len() {
        first += &format!("; {} not shown", plural(left_out, "more function"));
    }
    [vec![first], graph.notes()].concat()
}
