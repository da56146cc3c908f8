//! Prints listings: a table for each for people, or one table of all costs for programs.
//!
//! ```text
//! work (/usr/bin/app): self 107ms (42.1%), total 127ms (50.0%)
//!   self  self%   total  total%  line  /src/app/work.c
//!                                   6      for (i = 0; i < n; i++) {
//! 8.01ms   3.1%  28.0ms   11.0%     7          sum += mix(sum + i);
//! ```

use std::iter::repeat_n;

use bstr::ByteSlice;
use foldhash::HashSet;

use super::function::FunctionCost;
use super::listing::{ListedRow, Listing};
use super::{Layout, View};
use crate::io::{Diagnostics, Output, Result, plural, printable};
use crate::profile::Totals;
use crate::record::dso;
use crate::table::{Cell, Heading, Screen, Table, TableFormat};

const BLANK: Cell<'static> = Cell::Text(std::borrow::Cow::Borrowed(b""));
const TAB_WIDTH: usize = 8;

pub struct Printer<'a> {
    out: &'a Output,
    view: View,
    totals: &'a Totals,
    /// The one table of any format but the aligned one.
    exact: Option<Table>,
    /// The doubts that were given as warnings.
    warned: HashSet<String>,
}

impl<'a> Printer<'a> {
    pub fn new(out: &'a Output, layout: &Layout, totals: &'a Totals) -> Result<Printer<'a>> {
        let Layout { view, format, .. } = *layout;
        let headings = (["symbol", "dso", "file"].map(Heading::text).into_iter())
            .chain([Heading::number("line")])
            .chain((view == View::Instructions).then(|| Heading::text("address")))
            .chain(Heading::COSTS.map(Heading::number))
            .chain([Heading::text("text")]);
        let exact =
            (format != TableFormat::Table).then(|| Table::new(out, format, headings.collect()));
        Ok(Printer { out, view, totals, exact: exact.transpose()?, warned: HashSet::default() })
    }

    pub fn function(
        &mut self,
        function: &FunctionCost,
        listings: &[Listing],
        diagnostics: &Diagnostics,
    ) -> Result<()> {
        for doubt in listings.iter().flat_map(|listing| &listing.doubts) {
            if self.warned.insert(doubt.clone()) {
                diagnostics.warn("sources and programs", doubt);
            }
        }
        let Some(table) = &mut self.exact else {
            self.heading(function)?;
            return listings.iter().try_for_each(|listing| self.listing(listing));
        };
        for row in listings.iter().flat_map(|listing| &listing.runs).flatten() {
            let Some(cost) = row.cost else { continue };
            let names = [&function.symbol, &function.dso, &row.file]
                .map(|name| if name.is_empty() { Cell::Absent } else { Cell::text(name) });
            let cells = (names.into_iter().chain([line_cell(row)]))
                .chain((self.view == View::Instructions).then(|| address_cell(row)))
                .chain(self.totals.cost_cells(cost))
                .chain([row.text.as_ref().map_or(Cell::Absent, Cell::text)]);
            table.row(cells)?;
        }
        Ok(())
    }

    /// Ends the output, saying how many functions `-n` left out.
    pub fn finish(self, mut footer: Vec<String>, left_out: usize) -> Result<()> {
        if left_out > 0 {
            footer.push(format!("{}; -n 0 shows all", plural(left_out, "more function")));
        }
        match self.exact {
            Some(table) => table.finish(&footer),
            None => footer.iter().try_for_each(|line| writeln!(self.out, "{line}")),
        }
    }

    fn heading(&self, function: &FunctionCost) -> Result<()> {
        let [own, own_share, total, total_share] =
            self.totals.cost_cells(function.cost).map(|cell| cell.readable());
        let mut name = function.name();
        if !function.dso.is_empty() {
            name += &format!(" ({})", printable(&function.dso));
        }
        writeln!(self.out, "{name}: self {own} ({own_share}), total {total} ({total_share})")
    }

    fn listing(&self, listing: &Listing) -> Result<()> {
        listing.doubts.iter().try_for_each(|doubt| writeln!(self.out, "note: {doubt}"))?;
        let mut headings = Heading::COSTS.map(Heading::number).to_vec();
        let title = if listing.title.is_empty() { &b"[no source]"[..] } else { &listing.title };
        headings.extend(match self.view {
            View::Source => [Heading::number("line"), Heading::text(printable(title))],
            View::Instructions => [Heading::number("address"), Heading::text("line")],
        });
        headings.extend((self.view == View::Instructions).then(|| Heading::text("instruction")));
        // Code without its middle would mislead, so long lines are left to wrap.
        let screen = Screen { width: None, ..Screen::stdout() };
        let mut table = Table::aligned(self.out, screen, headings);
        for (index, run) in listing.runs.iter().enumerate() {
            if index > 0 {
                table.row([BLANK; 4].into_iter().chain([Cell::text("...")]))?;
            }
            for (index, row) in run.iter().enumerate() {
                table.row(self.cells(row, run[..index].last()))?;
            }
        }
        table.finish(&[])?;
        self.out.write(b"\n")
    }

    fn cells<'b>(&'b self, row: &'b ListedRow, above: Option<&ListedRow>) -> Vec<Cell<'b>> {
        let mut cells = row.cost.map_or([BLANK; 4], |cost| self.totals.cost_cells(cost)).to_vec();
        if row.cost.is_some_and(|cost| cost.own == 0) {
            cells[..2].fill(BLANK);
        }
        let is_new_line = above.is_none_or(|it| (&it.file, it.line) != (&row.file, row.line));
        match (self.view, row.line) {
            (View::Source, _) => cells.push(line_cell(row)),
            (View::Instructions, Some(line)) if is_new_line => {
                let place = format!("{}:{line}", printable(dso::base_name(&row.file)));
                cells.extend([address_cell(row), Cell::Text(place.into_bytes().into())]);
            }
            (View::Instructions, _) => cells.extend([address_cell(row), BLANK]),
        }
        cells.extend(row.text.as_ref().map(|text| Cell::Text(without_tabs(text).into())));
        cells
    }
}

fn line_cell(row: &ListedRow) -> Cell<'_> {
    row.line.map_or(Cell::Absent, |line| Cell::Integer(line.into()))
}

fn address_cell(row: &ListedRow) -> Cell<'_> {
    row.address.map_or(Cell::Absent, |it| Cell::Text(format!("{it:#x}").into_bytes().into()))
}

fn without_tabs(text: &[u8]) -> Vec<u8> {
    let mut spaced = Vec::new();
    for (index, part) in text.trim_ascii_end().split_str("\t").enumerate() {
        if index > 0 {
            spaced.extend(repeat_n(b' ', TAB_WIDTH - spaced.len() % TAB_WIDTH));
        }
        spaced.extend_from_slice(part);
    }
    spaced
}
