//! One HTML page about a profile, which needs no other file and no network.
//!
//! [`Report`] is fed the records once and shares its memory among the sums that the page shows.
//! What it hands to `page` is small: the first rows of each table, and a pruned call tree.

mod changes;
mod flame;
mod html;
mod page;
mod palette;
mod tree;
mod trust;

use std::collections::BTreeMap;

use bstr::ByteSlice;

pub use self::changes::Changes;
use self::flame::{ColourBy, Flame};
use self::palette::{Hue, Mix, Palette};
use self::tree::Tree;
use self::trust::Trust;
use super::fold::{Folder, Style};
use super::key::{Key, Keys};
use super::top::{Axis, Sort, Timeline, Top};
use super::{Totals, Weighing};
use crate::io::{Diagnostics, Error, Output, Result, plural, quote};
use crate::record::{Record, Text, UNKNOWN};
use crate::tally::Stacks;

/// The most bars in the timeline.
const BUCKETS: u64 = 120;
/// The most markup for all flame graphs of a page.
const FLAME_BYTES: usize = 4_000_000;
/// Starts the key of the category that follows each stack; no key of a `Folder` does.
const CATEGORY: u8 = 0xff;

pub struct Report {
    whole: Totals,
    folder: Folder,
    /// Each stack with its category as one more frame.
    stacks: Stacks<1>,
    key: Vec<u8>,
    categories: Top,
    /// `None` if only the flame graph is wanted.
    details: Option<Details>,
}

struct Details {
    functions: Top,
    threads: Top,
    /// The files of the leaves that have no name.
    nameless: Top,
    timeline: Timeline,
    untimed: Untimed,
    trust: Trust,
}

/// The records that the timeline has no place for.
#[derive(Default)]
struct Untimed {
    samples: i128,
    weight: i128,
}

impl Untimed {
    fn is_empty(&self) -> bool {
        self.samples == 0 && self.weight == 0
    }
}

/// All that the page shows.
struct Findings {
    whole: Totals,
    palette: Palette,
    categories: Ranked,
    functions: Ranked,
    threads: Ranked,
    nameless: Ranked,
    axis: Option<Axis>,
    /// By the start of each bucket that has samples.
    buckets: BTreeMap<u64, Mix>,
    untimed: Untimed,
    trust: Trust,
}

/// The first rows of a ranking.
struct Ranked {
    rows: Vec<Row>,
    left_out: u64,
}

struct Row {
    /// Decoded, and empty if absent.
    name: Vec<u8>,
    own: i128,
    total: i128,
}

impl Report {
    /// For the whole page.
    pub fn page(weighing: &Weighing, budget: usize) -> Report {
        let details = Details {
            functions: top(Key::Symbol, weighing, budget / 3),
            threads: top(Key::Comm, weighing, budget / 32),
            nameless: top(Key::Dso, weighing, budget / 32),
            timeline: Timeline::new(
                &Keys::new([Key::Category]),
                weighing,
                None,
                BUCKETS,
                budget / 32,
            ),
            untimed: Untimed::default(),
            trust: Trust::new(),
        };
        Report { details: Some(details), ..Report::flame_graph(weighing, budget) }
    }

    /// For the flame graph alone.
    pub fn flame_graph(weighing: &Weighing, budget: usize) -> Report {
        Report {
            whole: Totals::new(weighing),
            folder: Folder::new(Style::default()),
            stacks: Stacks::new(budget / 2),
            key: Vec::new(),
            categories: top(Key::Category, weighing, budget / 32),
            details: None,
        }
    }

    pub fn add(&mut self, record: &Record<'_>, weight: i128) -> Result<()> {
        self.whole.add(record, weight);
        self.categories.add(record, weight)?;
        self.folder.push(record, &mut self.stacks)?;
        self.key.clear();
        self.key.push(CATEGORY);
        self.key.extend_from_slice(record.category().as_encoded());
        self.stacks.push(&self.key, |out| out.extend_from_slice(&self.key[1..]));
        self.stacks.add([weight])?;

        let Some(details) = &mut self.details else { return Ok(()) };
        details.functions.add(record, weight)?;
        details.threads.add(record, weight)?;
        if record.leaf_symbol() == UNKNOWN {
            details.nameless.add(record, weight)?;
        }
        details.trust.add(record);
        if record.time().is_none() {
            details.untimed.samples += i128::from(record.count().unwrap_or(1));
            details.untimed.weight += weight;
        }
        details.timeline.add(record, weight)
    }

    pub fn is_empty(&self) -> bool {
        self.whole.samples == 0 && self.whole.weight == 0
    }

    /// Writes the page, or the flame graph alone if there are no details. `rows` is the length of
    /// each table.
    pub fn finish(
        self,
        title: Option<&str>,
        rows: usize,
        changes: Option<Changes>,
        out: &Output,
        diagnostics: &Diagnostics,
    ) -> Result<()> {
        if self.is_empty() {
            return Err(Error::invalid("no samples to report on"));
        }
        let Report { whole, stacks, categories, details, .. } = self;
        // However short the table, each colour needs its row, which is also its legend.
        let categories = Ranked::new(categories, if rows == 0 { 0 } else { rows.max(Hue::COUNT) })?;
        let mut palette = Palette::default();
        categories.rows.iter().for_each(|row| palette.add(&row.name));
        let title =
            title.map_or_else(|| format!("Profile of {}", whole.event_name()), str::to_string);
        let allowance = FLAME_BYTES / (1 + usize::from(changes.is_some()));
        let flame = |stacks| draw(stacks, &whole, &palette, allowance, diagnostics);

        let Some(Details { functions, threads, nameless, timeline, untimed, trust }) = details
        else {
            let flame = match changes {
                Some(changes) => changes.flame,
                None => flame(stacks)?,
            };
            let flame =
                flame.ok_or_else(|| Error::invalid("no stack has a positive weight to draw"))?;
            return out.write_line(flame.document(&title)?.as_bytes());
        };
        let (functions, threads) = (Ranked::new(functions, rows)?, Ranked::new(threads, rows)?);
        let (nameless, flame) = (Ranked::new(nameless, 3)?, flame(stacks)?);
        let (axis, mut buckets) = (timeline.axis(), BTreeMap::<u64, Mix>::new());
        if axis.is_some() && !untimed.is_empty() {
            let message = format_args!(
                "the timeline and the time span leave out {} without a time; \
                to see them, do not merge or fold them first",
                plural(untimed.samples, "sample")
            );
            diagnostics.warn("missing columns", message);
        }
        timeline.finish(|start, category, [weight, _]| {
            let hue = palette.hue(&Text::from_encoded(category).decode());
            buckets.entry(start).or_default().add(hue, weight.max(0));
            Ok(())
        })?;
        let findings = Findings {
            whole,
            palette,
            categories,
            functions,
            threads,
            nameless,
            axis,
            buckets,
            untimed,
            trust,
        };
        page::write(out, &title, &findings, flame, changes)
    }
}

fn top(key: Key, weighing: &Weighing, budget: usize) -> Top {
    Top::new(&Keys::new([key]), weighing, budget)
}

fn draw(
    stacks: Stacks<1>,
    whole: &Totals,
    palette: &Palette,
    allowance: usize,
    diagnostics: &Diagnostics,
) -> Result<Option<Flame>> {
    let mut tree = Tree::new(whole.weight, allowance);
    stacks.finish(|key, [weight]| {
        let (stack, category) = key.rsplit_once_str(";").unwrap_or_default();
        match weight {
            1.. => {
                tree.add(stack, [weight, 0], palette.hue(&Text::from_encoded(category).decode()))
            }
            0 => {}
            _ => {
                let message = format_args!("not drawing {}, whose sum is negative", quote(stack));
                diagnostics.warn("negative sums", message);
            }
        }
        Ok(())
    })?;
    let colouring = if palette.is_empty() { ColourBy::Name } else { ColourBy::Category };
    Ok(Flame::new(tree, colouring, whole.unit()))
}

impl Ranked {
    fn new(top: Top, limit: usize) -> Result<Ranked> {
        let mut rows = Vec::new();
        let left_out = top.finish(Sort::Own, limit, |row| {
            let name = Text::from_encoded(row.name).decode().into_owned();
            rows.push(Row { name, own: row.own, total: row.total });
            Ok(())
        })?;
        Ok(Ranked { rows, left_out })
    }
}
