//! The Gecko profile format, version 24, which Firefox Profiler upgrades and Perfetto also reads.
//!
//! ```text
//! {"meta":{...},"threads":[{"name":"app",...,"samples":{"schema":{...},"data":[[7,1500.25,0]]},
//!  "markers":{...},"stackTable":{...},"frameTable":{...},"stringTable":[...]}]}
//! ```
//!
//! A sample has no weight, so a record becomes as many samples as its weight calls for. Only an
//! allocation has one, its size, so an event in bytes is written as the markers that Firefox makes
//! for allocations.

mod thread;

use self::thread::{Clock, DefaultCategories, ThreadWriter, WrittenAs};
use super::call_tree::CallTree;
use super::timeline::{TrackKind, TrackPart, TrackSorter};
use super::{Items, push_str};
use crate::io::{Diagnostics, Error, Output, Result, plural};
use crate::output::export::Profile;
use crate::output::export::json::push_text;
use crate::profile::{Events, Totals, Weighed};
use crate::record::{Record, Text, Unit};
use crate::tally::{Budget, KeyTable};

/// The viewer's colours, for the records' categories in turn.
const COLORS: [&str; 10] = [
    "blue",
    "green",
    "purple",
    "orange",
    "yellow",
    "red",
    "lightblue",
    "brown",
    "magenta",
    "lightred",
];

/// Some 400 MB of JSON, which is about what a browser can parse. Without a limit, one short merged
/// record could fill a disk.
const MOST_REPEATS: u64 = 20_000_000;

/// A small profile of unequal weights is cut into this many samples, so that little is rounded.
const FINEST: u64 = 10_000;

/// The time between samples where their weight is not a time, in nanoseconds.
const DEFAULT_INTERVAL: u64 = 1_000_000;

pub struct Gecko {
    /// The colour of each, by name.
    categories: KeyTable<&'static str>,
    tree: CallTree,
    timeline: TrackSorter,
    /// Whether the weights are bytes, as the first record decides.
    is_of_bytes: Option<bool>,
    earliest: Option<u64>,
    untimed_records: u64,
    weights: Weights,
}

/// The records that are written as samples.
#[derive(Default)]
struct Weights {
    records: u64,
    samples: u64,
    sum: i128,
    /// The least that one sample weighs.
    lightest: Option<f64>,
    negative_records: u64,
    negative_sum: i128,
}

impl Weights {
    fn add(&mut self, count: Option<u64>, weight: i128) -> Result<()> {
        if weight < 0 {
            self.negative_records += 1;
            self.negative_sum += weight;
        } else if weight > 0 {
            let count = count.unwrap_or(1).max(1);
            let each = weight as f64 / count as f64;
            self.lightest = Some(self.lightest.map_or(each, |lightest| lightest.min(each)));
            self.records += 1;
            self.samples = self.samples.saturating_add(count);
            self.sum += weight;
        }
        if self.samples - self.records > MOST_REPEATS {
            return Err(Error::invalid(format!(
                "a Gecko profile repeats a merged record for each of its samples, and is limited \
                to {MOST_REPEATS} repeats; use --format speedscope"
            )));
        }
        Ok(())
    }

    fn mean(&self) -> f64 {
        self.sum as f64 / self.samples as f64
    }

    /// The weight that one sample of the profile stands for. If all samples of the records weigh
    /// the same, each stays one sample.
    fn step(&self) -> f64 {
        let wanted = self.samples.max(FINEST);
        (self.sum as f64 / wanted as f64).max(self.lightest.unwrap_or(1.0))
    }
}

impl Gecko {
    pub fn new(weighs_samples: bool, budget: &Budget) -> Gecko {
        let mut categories = KeyTable::new();
        // The viewer needs a grey category to fall back on.
        categories.intern(b"[no category]", || "grey");
        Gecko {
            categories,
            tree: CallTree::new(budget),
            timeline: TrackSorter::new(budget.clone().set_aside(2)),
            is_of_bytes: weighs_samples.then_some(false),
            earliest: None,
            untimed_records: 0,
            weights: Weights::default(),
        }
    }

    fn category(&mut self, name: Text<'_>) -> Option<u32> {
        let color = COLORS[(self.categories.len() - 1) % COLORS.len()];
        (!name.is_empty()).then(|| self.categories.intern(name.as_encoded(), || color))
    }

    /// If no record has a category, the kernel is told from the rest instead.
    fn default_categories(&mut self) -> DefaultCategories {
        if self.categories.len() > 1 {
            return DefaultCategories { user: 0, kernel: 0 };
        }
        DefaultCategories {
            user: self.categories.intern(b"User", || "yellow"),
            kernel: self.categories.intern(b"Kernel", || "orange"),
        }
    }

    fn warn(&self, unit: &Unit, diagnostics: &Diagnostics) {
        if self.weights.negative_records > 0 {
            let message = format!(
                "left out {} with a negative value, {} in all; use --format pprof or speedscope",
                plural(self.weights.negative_records, "record"),
                unit.show(self.weights.negative_sum),
            );
            diagnostics.warn("negative values", message);
        }
        if self.untimed_records > 0 {
            let message = format!(
                "no time in {}; tracks marked `(untimed)` show them in the order read, so their \
                timeline means nothing",
                plural(self.untimed_records, "record"),
            );
            diagnostics.warn("untimed records", message);
        }
    }

    /// What the viewer shows as the profile's name, which must say what its figures are.
    fn title(&self, totals: &Totals) -> String {
        let mut title = totals.measure();
        let step = self.weights.step();
        if self.weights.records > 0 && self.weights.lightest != Some(self.weights.mean()) {
            title += &format!(", {} to a sample", totals.unit().show_real(step));
        }
        if self.weights.negative_records > 0 {
            title += ", without negative values";
        }
        title
    }

    fn write_meta(&self, title: &str, interval: u64, out: &Output) -> Result<()> {
        out.with(|out| {
            out.extend_from_slice(br#"{"meta":{"version":24,"product":"#);
            push_str(title, out);
            out.extend_from_slice(br#","interval":"#);
            thread::push_milliseconds(interval, out);
            // Without `presymbolicated`, the viewer would ask a symbol server.
            out.extend_from_slice(br#","startTime":0,"shutdownTime":null,"processType":0,"#);
            out.extend_from_slice(br#""stackwalk":1,"presymbolicated":true,"markerSchema":[],"#);
            out.extend_from_slice(br#""categories":["#);
        })?;
        let mut items = Items::new(out);
        for id in self.categories.ids() {
            items.push(|out| {
                push_text(r#"{"name":"#, Text::from_encoded(self.categories.key(id)), out);
                out.extend_from_slice(br#","color":"#);
                push_str(self.categories[id], out);
                out.extend_from_slice(br#","subcategories":["Other"]}"#);
            })?;
        }
        items.end(r#"]},"libs":[],"processes":[],"pausedRanges":[],"threads":["#)
    }
}

impl Profile for Gecko {
    fn add(&mut self, record: &Record<'_>, Weighed { weight, .. }: Weighed) -> Result<()> {
        let category = self.category(record.category());
        let stack = self.tree.add(record, category)?;
        if !*self.is_of_bytes.get_or_insert_with(|| Unit::of_record(record) == Unit::Bytes) {
            self.weights.add(record.count(), weight)?;
            if weight < 0 {
                return Ok(());
            }
        }
        if weight == 0 {
            return Ok(());
        }
        let time = record.time().map(|time| time.nanos());
        self.earliest = self.earliest.into_iter().chain(time).min();
        self.untimed_records += u64::from(time.is_none());
        let kind = TrackKind { is_untimed: time.is_none(), ..TrackKind::default() };
        self.timeline.add(record, kind, stack, weight)
    }

    fn write(mut self, events: &Events, out: &Output, diagnostics: &Diagnostics) -> Result<()> {
        let (totals, step) = (events.main_totals(), self.weights.step());
        self.warn(totals.unit(), diagnostics);
        let categories = self.default_categories();
        let is_time = *totals.unit() == Unit::Nanoseconds && self.weights.records > 0;
        let interval = if is_time { (step as u64).max(1) } else { DEFAULT_INTERVAL };
        self.write_meta(&self.title(&totals), interval, out)?;
        let clock = Clock { start: self.earliest.unwrap_or(0), interval };
        let written_as = match self.is_of_bytes {
            Some(true) => WrittenAs::Allocations,
            _ => WrittenAs::Samples { step, is_time },
        };
        let mut writer = ThreadWriter::new(&self.tree, written_as, clock, categories, out);
        self.timeline.finish(events, |part| match part {
            TrackPart::Start(track) => writer.start(track),
            TrackPart::Sample(entry) => writer.add(entry),
            TrackPart::End => writer.end(),
        })?;
        out.write(b"]}\n")
    }
}
