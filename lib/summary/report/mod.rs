//! One HTML page about a profile, which needs no other file and no network; or its flame graph.
//!
//! The page holds the profile itself (`data`), and its script (`script/`) works out every view
//! from that. The tables are also written out (`page`), for readers without scripts.

mod changes;
mod data;
mod drawing;
mod faults;
mod html;
mod page;
mod palette;
mod ranked;
mod script;
mod tables;
mod trends;

pub use self::changes::Changes;
pub use self::data::ComparedStacks;
use self::data::Samples;
pub use self::drawing::Drawing;
use self::faults::StackFaults;
use self::palette::{Hue, Palette};
use self::ranked::{Ranked, top};
use self::tables::StaticTables;
pub use self::trends::Trends;
use super::key::Key;
use super::top::Top;
use super::{Events, Totals, Weighing};
use crate::io::{Diagnostics, Error, Output, Result, plural, quote};
use crate::record::{Record, UNKNOWN};

/// The most text for the data of a page, which leaves room in 5 MB for the tables and the script.
const DATA_BYTES: usize = 4_600_000;

pub struct Report {
    /// Chooses the event that the page opens with, and that its written tables are of.
    first: Events,
    /// Weighs the other events, unless `--event` left them out.
    others: Option<Events>,
    samples: Samples,
    functions: Top,
    threads: Top,
    categories: Top,
    /// The files of the leaves that have no name.
    nameless: Top,
    faults: StackFaults,
}

/// What the user chose about the look of a page.
pub struct PageLayout<'a> {
    pub title: Option<&'a str>,
    /// The length of each table; 0 for no limit.
    pub rows: usize,
}

impl Report {
    pub fn new(weighing: &Weighing, budget: usize) -> Report {
        Report {
            first: Events::one(weighing.clone()).of_stacks(),
            others: weighing.event.is_none().then(|| Events::all(weighing.clone())),
            samples: Samples::new(weighing, budget / 16 * 9),
            functions: top(Key::Symbol, weighing, budget / 3),
            threads: top(Key::Comm, weighing, budget / 32),
            categories: top(Key::Category, weighing, budget / 32),
            nameless: top(Key::Dso, weighing, budget / 32),
            faults: StackFaults::new(),
        }
    }

    /// Adds a record of any event.
    pub fn add(&mut self, record: &Record<'_>) -> Result<()> {
        let Some(weight) = self.first.weigh(record)? else { return self.add_other(record) };
        self.samples.add(record, weight)?;
        self.functions.add(record, weight)?;
        self.threads.add(record, weight)?;
        self.categories.add(record, weight)?;
        if record.leaf_symbol() == UNKNOWN {
            self.nameless.add(record, weight)?;
        }
        self.faults.add(record);
        Ok(())
    }

    /// An event that nobody asked for by name must not cost the page.
    fn add_other(&mut self, record: &Record<'_>) -> Result<()> {
        match self.others.as_mut().map(|others| others.weigh(record)) {
            Some(Ok(Some(weight))) => return self.samples.add(record, weight),
            Some(Err(fault)) => self.samples.leave_out(record, fault),
            _ => {}
        }
        Ok(())
    }

    pub fn is_empty(&self) -> bool {
        let first = self.samples.first_event();
        first.is_none_or(|event| event.totals.samples == 0 && event.totals.weight == 0)
    }

    /// Warns about what the records lack, and about those that the page leaves out.
    pub fn warn(&self, diagnostics: &Diagnostics) {
        if self.others.is_none() {
            self.first.warn(diagnostics);
        } else if let Some(message) = self.first.missing_frames() {
            diagnostics.warn("missing columns", message);
        }
        for message in self.samples.events_left_out() {
            diagnostics.warn("events", message);
        }
        if let Some(event) = self.samples.first_event().filter(|event| event.is_partly_timed()) {
            let message = format!(
                "the timeline and the time span leave out {} without a time; \
                to see them, do not merge or fold them first",
                plural(event.untimed_samples, "sample")
            );
            diagnostics.warn("missing columns", message);
        }
    }

    pub fn write(
        self,
        PageLayout { title, rows }: PageLayout<'_>,
        changes: Option<Changes>,
        out: &Output,
        diagnostics: &Diagnostics,
    ) -> Result<()> {
        let Some(event) = self.samples.first_event().filter(|_| !self.is_empty()) else {
            return Err(no_samples());
        };
        // However short the table, each colour needs its row.
        let categories =
            Ranked::new(self.categories, if rows == 0 { 0 } else { rows.max(Hue::COUNT) })?;
        let heaviest = categories.rows.iter().map(|row| row.name.clone());
        let palette = Palette::new(heaviest.chain(self.samples.categories()).collect());
        let tables = StaticTables {
            event: event.clone(),
            functions: Ranked::new(self.functions, rows)?,
            threads: Ranked::new(self.threads, rows)?,
            nameless: Ranked::new(self.nameless, 3)?,
            categories,
            palette,
            faults: self.faults,
        };
        let left_out = self.samples.events_left_out();
        let allowance = DATA_BYTES - changes.as_ref().map_or(0, |changes| changes.data.len());
        let page = page::Page {
            title: title.map_or_else(|| default_title(&tables.event.totals), str::to_string),
            data: self.samples.pack(&tables.palette, allowance, diagnostics)?,
            rows,
            left_out,
            tables,
            changes,
        };
        page.write(out)
    }
}

pub fn no_samples() -> Error {
    Error::invalid("no samples to report on")
}

fn default_title(totals: &Totals) -> String {
    format!("Profile of {}", totals.event_name())
}

fn warn_of_negative(stack: &[u8], diagnostics: &Diagnostics) {
    let message = format!("not drawing {}, whose sum is negative", quote(stack));
    diagnostics.warn("negative sums", message);
}
