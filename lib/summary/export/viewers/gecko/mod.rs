//! The Gecko profile format, version 24, which Firefox Profiler upgrades and Perfetto also reads.
//!
//! ```text
//! {"meta":{...},"threads":[{"name":"app",...,"samples":{"schema":{...},"data":[[7,1500.25,0]]},
//!  "markers":{...},"stackTable":{...},"frameTable":{...},"stringTable":[...]}]}
//! ```
//!
//! A sample has no weight, so a merged record is repeated. Only an allocation has one, its size,
//! so an event in bytes is written as the markers that Firefox makes for allocations.

mod thread;

use self::thread::{DefaultCategories, ThreadWriter, UntimedClock, WrittenAs};
use super::call_tree::CallTree;
use super::timeline::{TrackKind, TrackPart, TrackSorter};
use super::{Items, push_str};
use crate::io::{Diagnostics, Error, Output, Result, plural, quote};
use crate::record::{Record, Text, Unit};
use crate::summary::Totals;
use crate::summary::export::json::push_text;
use crate::summary::export::{Exporter, Options};
use crate::tally::KeyTable;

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

/// Some 400 MB of JSON, which is about what a browser can parse. Without a limit, one short record
/// could fill a disk.
const MOST_REPEATS: u64 = 20_000_000;

/// The time between samples where their weight is not a time, in nanoseconds.
const DEFAULT_INTERVAL: u64 = 1_000_000;

pub struct Gecko {
    out: Output,
    diagnostics: Diagnostics,
    totals: Totals,
    /// The colour of each, by name.
    categories: KeyTable<&'static str>,
    tree: CallTree,
    timeline: TrackSorter,
    /// Decided by the first record.
    written_as: Option<WrittenAs>,
    earliest: Option<u64>,
    untimed_records: u64,
    samples: Samples,
}

/// What the samples stand for.
#[derive(Default)]
struct Samples {
    count: u64,
    /// How many of them only repeat a merged record.
    repeats: u64,
    weight: i128,
    lightest: f64,
    heaviest: f64,
    negative_records: u64,
    negative_weight: i128,
}

impl Samples {
    /// Takes note of a record, and returns how many samples to write for it.
    fn add(&mut self, count: Option<u64>, weight: i128) -> Result<u64> {
        if weight < 0 {
            self.negative_records += 1;
            self.negative_weight += weight;
            return Ok(0);
        }
        let count = match count {
            Some(count @ 1..) => count,
            _ if weight == 0 => return Ok(0),
            _ => 1,
        };
        self.repeats = self.repeats.saturating_add(count - 1);
        if self.repeats > MOST_REPEATS {
            return Err(Error::invalid(format!(
                "a Gecko profile repeats a merged record for each of its samples, and is limited \
                to {MOST_REPEATS} repeats; use --format speedscope"
            )));
        }
        let each = weight as f64 / count as f64;
        self.lightest = if self.count == 0 { each } else { self.lightest.min(each) };
        self.heaviest = self.heaviest.max(each);
        self.count += count;
        self.weight += weight;
        Ok(count)
    }
}

impl Gecko {
    pub fn new(options: &Options, out: &Output, diagnostics: &Diagnostics) -> Gecko {
        let mut categories = KeyTable::new();
        // The viewer needs a grey category to fall back on.
        categories.intern(b"[no category]", || "grey");
        Gecko {
            out: out.clone(),
            diagnostics: diagnostics.clone(),
            totals: Totals::new(&options.weighing),
            categories,
            tree: CallTree::new(),
            // The rest is for the tree.
            timeline: TrackSorter::new(options.budget / 2),
            written_as: options.weighing.samples.then_some(WrittenAs::Samples),
            earliest: None,
            untimed_records: 0,
            samples: Samples::default(),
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

    /// The mean time that a sample stands for, in nanoseconds.
    fn interval(&self) -> u64 {
        let mean = self.samples.weight.checked_div(self.samples.count.into());
        let mean = mean.filter(|_| *self.totals.unit() == Unit::Nanoseconds);
        mean.and_then(|mean| u64::try_from(mean.max(1)).ok()).unwrap_or(DEFAULT_INTERVAL)
    }

    fn warn(&self) {
        let (samples, unit) = (&self.samples, self.totals.unit());
        if samples.lightest != samples.heaviest {
            let or_count =
                if self.totals.uncounted == 0 { ", or --samples if counts will do" } else { "" };
            let message = format!(
                "samples of {} weigh from {} to {}, but Firefox Profiler and Perfetto count each \
                as one; use --format speedscope to keep the weights{or_count}",
                quote(self.totals.event_name()),
                unit.show_real(samples.lightest),
                unit.show_real(samples.heaviest),
            );
            self.diagnostics.warn("unequal weights", message);
        }
        if samples.negative_records > 0 {
            let message = format!(
                "left out {} with a negative value, {} in all; use --format pprof or speedscope",
                plural(samples.negative_records, "record"),
                unit.show(samples.negative_weight),
            );
            self.diagnostics.warn("negative values", message);
        }
        if self.untimed_records > 0 {
            let message = format!(
                "no time in {}; tracks marked `(untimed)` show them in the order read, so their \
                timeline means nothing",
                plural(self.untimed_records, "record"),
            );
            self.diagnostics.warn("untimed records", message);
        }
    }

    /// What the viewer shows as the profile's name, which must say what its figures are.
    fn title(&self) -> String {
        let mut title = self.totals.measure();
        if self.samples.lightest != self.samples.heaviest {
            title += ", samples counted without their weights";
        }
        if self.samples.negative_records > 0 {
            title += ", without negative values";
        }
        title
    }

    fn write_meta(&self) -> Result<()> {
        self.out.with(|out| {
            out.extend_from_slice(br#"{"meta":{"version":24,"product":"#);
            push_str(&self.title(), out);
            out.extend_from_slice(br#","interval":"#);
            thread::push_milliseconds(self.interval(), out);
            // Without `presymbolicated`, the viewer would ask a symbol server.
            out.extend_from_slice(br#","startTime":0,"shutdownTime":null,"processType":0,"#);
            out.extend_from_slice(br#""stackwalk":1,"presymbolicated":true,"markerSchema":[],"#);
            out.extend_from_slice(br#""categories":["#);
        })?;
        let mut items = Items::new(&self.out);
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

impl Exporter for Gecko {
    fn add(&mut self, record: &Record<'_>, weight: i128) -> Result<()> {
        self.totals.add(record, weight);
        let category = self.category(record.category());
        let stack = self.tree.add(record, category)?;
        let written_as = self.written_as.get_or_insert_with(|| match Unit::of_record(record) {
            Unit::Bytes => WrittenAs::Allocations,
            _ => WrittenAs::Samples,
        });
        let amount = match written_as {
            WrittenAs::Samples => self.samples.add(record.count(), weight)?.into(),
            WrittenAs::Allocations => weight,
        };
        if amount == 0 {
            return Ok(());
        }
        let time = record.time().map(|time| time.nanos());
        self.earliest = self.earliest.into_iter().chain(time).min();
        self.untimed_records += u64::from(time.is_none());
        let kind = TrackKind { is_untimed: time.is_none(), ..TrackKind::default() };
        self.timeline.add(record, kind, stack, amount)
    }

    fn finish(mut self: Box<Self>) -> Result<()> {
        self.warn();
        let categories = self.default_categories();
        self.write_meta()?;
        let clock = UntimedClock { start: self.earliest.unwrap_or(0), interval: self.interval() };
        let written_as = self.written_as.unwrap_or(WrittenAs::Samples);
        let mut writer = ThreadWriter::new(&self.tree, written_as, clock, categories, &self.out);
        self.timeline.finish(|part| match part {
            TrackPart::Start(track) => writer.start(track),
            TrackPart::Sample(entry) => writer.add(entry),
            TrackPart::End => writer.end(),
        })?;
        self.out.write(b"]}\n")
    }
}
