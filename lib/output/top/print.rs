//! The tables of pscat-top.

use std::borrow::Cow;

use super::{Bucket, Inventory, Ratios, Row, Sort, Timeline, Top};
use crate::io::{Result, plural};
use crate::profile::{Events, Totals};
use crate::record::Unit;
use crate::table::{Cell, Heading, Printer, Screen, Table, TableFormat};

impl Printer<'_> {
    pub fn top(&self, top: Top, events: &Events, sort: Sort) -> Result<()> {
        // People are spared a total that can only repeat the figures beside it.
        let has_total = self.keys.is_per_frame() || !self.format.is_for_people();
        let shown = [true, true, has_total, has_total, true];
        let names = Heading::COSTS.into_iter().chain(["samples"]);
        let mut rows = self.rows(Screen::stdout(), only(shown, names).map(Heading::number))?;
        let left_out =
            top.finish(events, sort, self.limit, |Row { name, cost, samples, totals }| {
                let samples = samples.map_or(Cell::Absent, Cell::Integer);
                rows.row(name, only(shown, totals.cost_cells(cost).into_iter().chain([samples])))
            })?;
        rows.finish(events.footer(), left_out)
    }

    /// `names` are those of the numerator, the denominator and the ratio. The events are printed
    /// in the order of their names, so that a ratio and its inverse have the same columns.
    pub fn ratios(&self, ratios: Ratios, names: [String; 3], least: Option<i128>) -> Result<()> {
        let order = if names[0] <= names[1] { [0, 1, 2] } else { [1, 0, 2] };
        let mut rows =
            self.rows(Screen::stdout(), order.map(|column| Heading::number(&*names[column])))?;
        let totals = ratios.totals();
        let units = totals.each_ref().map(Totals::unit);
        let unit = if units[1].is_count() { units[0] } else { &Unit::Count };
        let cells = |sums: [i128; 2]| {
            let amount = |side: usize| Cell::Amount(sums[side], units[side]);
            [amount(0), amount(1), Cell::Real(Ratios::quotient(sums), unit)]
        };
        let [above, below, ratio] =
            cells(totals.each_ref().map(|totals| totals.weight)).map(|cell| cell.readable());
        let total =
            format!("total: {above} of {} per {below} of {} is {ratio}", names[0], names[1]);
        let mut footer = [vec![total], ratios.loss_sentences()].concat();
        let (left_out, hidden) = ratios.finish(least, self.limit, |name, sums| {
            let cells = cells(sums);
            rows.row(name, order.map(|column| cells[column].clone()))
        })?;
        footer.extend((hidden > 0).then(|| format!("--min-per hides {}", plural(hidden, "row"))));
        rows.finish(footer, left_out)
    }

    pub fn timeline(&self, timeline: Timeline, events: &Events) -> Result<()> {
        let (totals, is_for_people) = (timeline.totals().clone(), self.format.is_for_people());
        let is_of_growth = timeline.is_of_growth();
        let shown =
            [true, true, !is_for_people, !is_for_people, is_of_growth, is_of_growth, true, true];
        let figures = [
            Heading::number("time"),
            Heading::number("self"),
            Heading::number("self_percent"),
            Heading::number("samples"),
            Heading::number("live"),
            Heading::number("highest"),
            Heading::bar(),
            Heading::number("top_percent"),
        ];
        let headings: Vec<Heading> = only(shown, figures).chain(self.keys.headings()).collect();
        let nothing = vec![Cell::Absent; self.keys.headings().count()];
        let mut table = Table::new(self.out, self.format, headings)?;
        let mut footer = Vec::new();
        if let Some(axis) = timeline.axis() {
            let interval = Unit::Nanoseconds.show(axis.interval.into());
            footer.extend(events.footer());
            footer.push(format!("each row is {interval}; psfilter --time takes its range"));
            footer.extend(is_of_growth.then(|| {
                "self is the growth in a row, live the heap at its end, and the bar the highest in it".into()
            }));
        }
        timeline.buckets(|Bucket { times, weight, samples, heap, height, top, magnitude }| {
            let range = format!("{},{}", times.start(), times.end());
            let figures = [
                Cell::text(&range),
                totals.amount(weight),
                totals.share(weight),
                Cell::Integer(samples),
                totals.amount(heap.live),
                totals.amount(heap.highest),
                Cell::Bar(height),
                top.map_or(Cell::Absent, |(_, top)| Cell::share(top, magnitude)),
            ];
            let names = top.map_or(nothing.clone(), |(name, _)| self.keys.cells(name).collect());
            table.row(only(shown, figures).chain(names))
        })?;
        table.finish(&footer)
    }

    pub fn inventory(&self, inventory: Inventory) -> Result<()> {
        let (number, text) = (Heading::number, Heading::text);
        let headings = vec![text("comm"), number("samples"), text("cpus"), text("dsos")];
        let mut table = Table::new(self.out, self.format, headings)?;
        inventory.finish(|thread| {
            let comm = if thread.comm.is_empty() { b"[no comm]" } else { &thread.comm[..] };
            let cpus = Cell::Integers(thread.cpus.iter().map(|&cpu| cpu.into()).collect());
            // People get one file on each line, so that none is cut off.
            let on_first_line = if self.format == TableFormat::Table { 1 } else { usize::MAX };
            let mut dsos = thread.dsos.iter();
            let first = Cell::Names(dsos.by_ref().take(on_first_line).map(Cow::from).collect());
            table.row([Cell::text(comm), Cell::Integer(thread.samples), cpus, first])?;
            dsos.try_for_each(|dso| table.row([&b""[..], b"", b"", dso].map(Cell::text)))
        })?;
        table.finish(&[])
    }
}

/// Those of `columns` that are `shown`.
fn only<T, const N: usize>(
    shown: [bool; N],
    columns: impl IntoIterator<Item = T>,
) -> impl Iterator<Item = T> {
    columns.into_iter().zip(shown).filter_map(|(column, shown)| shown.then_some(column))
}
