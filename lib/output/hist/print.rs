//! The tables of pscat-hist.

use super::spread::Bin;
use super::{Distribution, Distributions, Order};
use crate::io::{Result, plural};
use crate::profile::{Events, Totals};
use crate::table::{Cell, Heading, Printer, Screen};

impl Printer<'_> {
    /// One row for each group.
    pub fn percentiles(&self, groups: Distributions, events: &Events, order: Order) -> Result<()> {
        let names = ["count", "sum", "mean", "p50", "p90", "p99", "max"];
        let mut rows = self.rows(Screen::stdout(), names.map(Heading::number))?;
        let footer = footer(events);
        let left_out = groups.finish(events, order, self.limit, |group| {
            let Distribution { name, count, sum, percentiles, totals, .. } = group;
            let mean = Cell::Real(sum as f64 / count as f64, totals.unit());
            let sums = [Cell::Integer(count), totals.amount(sum), mean];
            rows.row(name, sums.into_iter().chain(percentiles.map(|value| totals.amount(value))))
        })?;
        rows.finish(footer, left_out)
    }

    /// One row for each power of two, from a group's least value to its greatest.
    pub fn histograms(&self, groups: Distributions, events: &Events, order: Order) -> Result<()> {
        let figures = ["from", "to", "count", "count_percent"].map(Heading::number);
        let mut rows = self.rows(Screen::stdout(), figures.into_iter().chain([Heading::bar()]))?;
        let mut footer = footer(events);
        let left_out = groups.finish(events, order, self.limit, |group| {
            let Distribution { name, count: all, bins, totals, .. } = group;
            let tallest = bins.iter().map(|(_, count)| *count).max().unwrap_or(1);
            let mut row = |bin: Bin, count: u64| {
                let figures = [
                    totals.amount(*bin.values().start()),
                    totals.amount(*bin.values().end()),
                    Cell::Integer(count.into()),
                    Cell::share(count.into(), all),
                    Cell::Bar(count as f64 / tallest as f64),
                ];
                rows.row(name, figures)
            };
            let mut next = None;
            bins.into_iter().try_for_each(|(bin, count)| {
                let first_empty = next.replace(bin.0 + 1).unwrap_or(bin.0);
                (first_empty..bin.0).try_for_each(|empty| row(Bin(empty), 0))?;
                row(bin, count)
            })
        })?;
        if left_out > 0 {
            footer.push(format!("{}; -n 0 shows all", plural(left_out, "more group")));
        }
        rows.finish(footer, 0)
    }
}

fn footer(events: &Events) -> Vec<String> {
    let line = |it: &Totals| format!("{} in {}", it.headline(), plural(it.samples, "record"));
    events.kept().map(|id| line(events.totals(id))).chain(events.loss_sentences()).collect()
}
