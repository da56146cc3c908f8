//! One HTML page about a profile, which needs no other file and no network; or its flame graph.
//!
//! The page holds the profile itself (`data`), and its script (`script/`) works out every view
//! from that. The tables are also written out (`page`), for readers without scripts.

mod comparison;
mod data;
mod drawing;
mod faults;
mod html;
mod origin;
mod page;
mod palette;
mod ranked;
mod script;
mod tables;
mod waits;

pub use self::comparison::{Compared, Comparisons};
use self::data::{EventTimes, Samples};
pub use self::drawing::{ChangeDrawing, Drawing};
use self::faults::StackFaults;
use self::origin::Origin;
use self::palette::{Hue, Palette};
use self::ranked::{Ranked, top};
use self::tables::StaticTables;
use self::waits::{Waiter, Waiters};
use super::top::Top;
use crate::io::{Diagnostics, Error, Output, Result, plural, quote};
use crate::profile::key::Key;
use crate::profile::{Events, Weighed, Weighing};
use crate::record::{Record, UNKNOWN};
use crate::tally::Budget;

/// The most text for the data of a page, which leaves room in 5 MB for the tables and the script.
const DATA_BYTES: usize = 4_600_000;

pub struct Report {
    /// The page opens with the main event, and its written tables are of that.
    events: Events,
    samples: Samples,
    rankings: Rankings,
    origin: Origin,
    budget: Budget,
}

/// Of the main event.
struct Rankings {
    functions: Top,
    threads: Top,
    categories: Top,
    /// The files of the leaves that have no name.
    nameless: Top,
    waiters: Waiters,
    faults: StackFaults,
}

impl Rankings {
    fn new(budget: &Budget) -> Rankings {
        Rankings {
            functions: top(Key::Symbol, budget),
            threads: top(Key::Comm, budget),
            categories: top(Key::Category, budget),
            nameless: top(Key::Dso, budget),
            waiters: Waiters::new(budget),
            faults: StackFaults::new(),
        }
    }

    fn add(
        &mut self,
        record: &Record<'_>,
        weighed: Weighed,
        waiter: Option<Waiter<'_>>,
    ) -> Result<()> {
        if let Some(waiter) = waiter {
            self.waiters.add(&waiter, weighed)?;
        }
        self.functions.add(record, weighed)?;
        self.threads.add(record, weighed)?;
        self.categories.add(record, weighed)?;
        if record.leaf_symbol() == UNKNOWN {
            self.nameless.add(record, weighed)?;
        }
        self.faults.add(record);
        Ok(())
    }
}

/// What the user chose about the look of a page.
pub struct PageLayout<'a> {
    pub title: Option<&'a str>,
    /// The length of each table; 0 for no limit.
    pub rows: usize,
}

impl Report {
    pub fn new(weighing: &Weighing, budget: &Budget) -> Report {
        Report {
            events: Events::all(weighing.clone()).of_stacks().with_footer(true).forgiving(),
            samples: Samples::new(weighing, budget),
            rankings: Rankings::new(budget),
            origin: Origin::default(),
            budget: budget.clone(),
        }
    }

    /// Adds a record of any event.
    pub fn add(&mut self, record: &Record<'_>) -> Result<()> {
        self.origin.add(record)?;
        let main_before = self.events.main();
        let Some(weighed) = self.events.weigh(record)? else { return Ok(()) };
        if main_before.is_some() && main_before != self.events.main() {
            self.rankings = Rankings::new(&self.budget);
        }
        let is_main = self.events.main() == Some(weighed.event);
        let waiter = Waiter::of(record)?;
        self.samples.add(record, weighed, is_main, waiter.as_ref().map(|waiter| waiter.depth))?;
        if is_main { self.rankings.add(record, weighed, waiter) } else { Ok(()) }
    }

    pub fn end_input(&mut self) -> Result<()> {
        self.events.end_input()
    }

    pub fn is_empty(&self) -> bool {
        let mut all = self.events.kept().map(|event| self.events.totals(event));
        all.all(|totals| totals.samples == 0 && totals.magnitude == 0)
    }

    fn times(&self) -> EventTimes {
        self.events.main().map(|main| self.samples.times_of(main)).unwrap_or_default()
    }

    /// Warns about what the records lack, and about those that the page leaves out.
    pub fn warn(&self, diagnostics: &Diagnostics) {
        self.events.warn(diagnostics);
        for message in self.samples.events_left_out(&self.events) {
            diagnostics.warn("events", message);
        }
        if self.times().is_partly_timed() {
            let message = format!(
                "the timeline and the time span leave out {} without a time; \
                to see them, do not merge or fold them first",
                plural(self.times().untimed_samples, "sample")
            );
            diagnostics.warn("missing columns", message);
        }
    }

    pub fn write(
        self,
        PageLayout { title, rows }: PageLayout<'_>,
        comparisons: Option<Comparisons>,
        out: &Output,
        diagnostics: &Diagnostics,
    ) -> Result<()> {
        if self.is_empty() {
            return Err(no_samples());
        }
        let times = self.times();
        let Report { events, samples, rankings, origin, .. } = self;
        // However short the table, each colour needs its row.
        let category_rows = if rows == 0 { 0 } else { rows.max(Hue::COUNT) };
        let categories = Ranked::new(rankings.categories, &events, category_rows)?;
        let heaviest = categories.rows.iter().map(|row| row.name.clone());
        let palette = Palette::new(heaviest.chain(samples.categories()).collect());
        let tables = StaticTables {
            totals: events.main_totals(),
            label: origin.label(&events.main_totals()),
            times,
            losses: events.loss_sentences(),
            functions: Ranked::new(rankings.functions, &events, rows)?,
            threads: Ranked::new(rankings.threads, &events, rows)?,
            waiters: rankings.waiters.finish(&events, rows)?,
            nameless: Ranked::new(rankings.nameless, &events, 3)?,
            categories,
            palette,
            faults: rankings.faults,
        };
        let left_out = samples.events_left_out(&events);
        let allowance =
            DATA_BYTES.saturating_sub(comparisons.as_ref().map_or(0, Comparisons::data_len));
        let page = page::Page {
            title: title.map_or_else(|| origin.title(&tables.totals), str::to_string),
            has_own_title: title.is_some(),
            data: samples.pack(&events, &tables.palette, &origin, allowance, diagnostics)?,
            rows,
            left_out,
            tables,
            comparisons,
        };
        page.write(out)
    }
}

pub fn no_samples() -> Error {
    Error::invalid("no samples to report on")
}

fn warn_of_negative(stack: &[u8], diagnostics: &Diagnostics) {
    let message = format!("not drawing {}, whose sum is negative", quote(stack));
    diagnostics.warn("negative sums", message);
}
