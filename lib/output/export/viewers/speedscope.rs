//! speedscope's own format, with a sampled profile for each thread and event.
//!
//! ```text
//! {"$schema":"...","shared":{"frames":[{"name":"main","file":"app.c","line":3},...]},
//!  "profiles":[{"type":"sampled","unit":"bytes",...,"samples":[[0,1],...],"weights":[64,...]}]}
//! ```
//!
//! Samples have an order but no times. speedscope refuses a file with a negative weight, so those
//! go in profiles of their own, without the sign.

use super::call_tree::{CallTree, ViewerFunction};
use super::timeline::{Track, TrackKind, TrackPart, TrackSorter};
use super::{Items, push_str};
use crate::io::{Diagnostics, Output, Result, plural};
use crate::output::export::Profile;
use crate::output::export::json::{push_number, push_text};
use crate::profile::{Events, Totals, Weighed};
use crate::record::{Record, Unit, number};
use crate::tally::{Budget, Sorter};

const HEAD: &str = concat!(
    r#"{"$schema":"https://www.speedscope.app/file-format-schema.json","#,
    r#""exporter":"pscat-export","shared":{"frames":["#
);

/// speedscope cannot open a file without a profile.
const NO_SAMPLES: &str = concat!(
    r#"{"type":"sampled","name":"no samples","unit":"none","startValue":0,"endValue":0,"#,
    r#""samples":[],"weights":[]}"#
);

pub struct Speedscope {
    tree: CallTree,
    timeline: TrackSorter,
    /// Those of the profile being written, which wait for the end of its samples.
    weights: Sorter,
    negative_records: u64,
}

impl Speedscope {
    pub fn new(budget: &Budget) -> Speedscope {
        let mut budget = budget.clone();
        let (tree, each) = (CallTree::new(&budget), budget.set_aside(3));
        let (timeline, weights) = (TrackSorter::new(each), Sorter::new(each));
        Speedscope { tree, timeline, weights, negative_records: 0 }
    }
}

impl Profile for Speedscope {
    fn add(&mut self, record: &Record<'_>, Weighed { weight, event, .. }: Weighed) -> Result<()> {
        self.negative_records += u64::from(weight < 0);
        let stack = self.tree.add(record, None)?;
        if weight == 0 {
            return Ok(());
        }
        let kind = TrackKind { event, is_negative: weight < 0, ..TrackKind::default() };
        self.timeline.add(record, kind, stack, weight.abs())
    }

    fn write(self, events: &Events, out: &Output, diagnostics: &Diagnostics) -> Result<()> {
        let Speedscope { tree, timeline, mut weights, .. } = self;
        if self.negative_records > 0 {
            let message = format!(
                "speedscope cannot subtract, so negative values ({}) are shown without their sign \
                in profiles of their own; use --format pprof to add them up",
                plural(self.negative_records, "record")
            );
            diagnostics.warn("negative values", message);
        }
        out.write(HEAD.as_bytes())?;
        let mut items = Items::new(out);
        for id in tree.functions.ids() {
            items.push(|out| push_frame(&tree.function(id), out))?;
        }
        items.end(r#"]},"profiles":["#)?;

        let mut profiles = Items::new(out);
        if timeline.is_empty() {
            out.write(NO_SAMPLES.as_bytes())?;
        }
        let (mut functions, mut digits) = (Vec::new(), itoa::Buffer::new());
        timeline.finish(events, |part| match part {
            TrackPart::Start(track) => {
                profiles.push(|out| push_profile_head(track, events.totals(track.kind.event), out))
            }
            TrackPart::Sample(entry) => {
                functions.clear();
                let stacks = tree.ancestors(entry.stack);
                functions.extend(stacks.map(|id| tree.stacks[id].place.function));
                items.push(|out| push_sample(&functions, out))?;
                weights.push(0, digits.format(entry.amount).as_bytes())
            }
            TrackPart::End => {
                items.end(r#"],"weights":["#)?;
                weights.drain(0, |_, weight| items.push(|out| out.extend_from_slice(weight)))?;
                items.end("]}")
            }
        })?;
        profiles.end("]}\n")
    }
}

fn push_frame(function: &ViewerFunction<'_>, out: &mut Vec<u8>) {
    push_text("{\"name\":", function.symbol, out);
    let files = [function.file, function.dso];
    if let Some(file) = files.into_iter().find(|file| !file.is_empty()) {
        push_text(",\"file\":", file, out);
    }
    if function.line.is_some() {
        push_number(",\"line\":", function.line, out);
    }
    out.push(b'}');
}

fn push_profile_head(track: &Track, totals: &Totals, out: &mut Vec<u8>) {
    let ids = match (track.thread.pid, track.thread.tid) {
        (Some(pid), Some(tid)) => format!(" {pid}/{tid}"),
        (Some(id), None) | (None, Some(id)) => format!(" {id}"),
        (None, None) => String::new(),
    };
    let sign = if track.kind.is_negative { ", negative values" } else { "" };
    out.extend_from_slice(br#"{"type":"sampled","name":"#);
    push_str(&format!("{}{ids}: {}{sign}", track.thread.name(), totals.measure()), out);
    out.extend_from_slice(match totals.unit() {
        Unit::Nanoseconds => br#","unit":"nanoseconds""#,
        Unit::Bytes => br#","unit":"bytes""#,
        Unit::Count | Unit::Other(_) => br#","unit":"none""#,
    });
    push_number(r#","startValue":0,"endValue":"#, Some(track.weight), out);
    out.extend_from_slice(br#","samples":["#);
}

/// `functions` is leaf first, and not empty.
fn push_sample(functions: &[u32], out: &mut Vec<u8>) {
    for (index, &function) in functions.iter().rev().enumerate() {
        out.push(if index == 0 { b'[' } else { b',' });
        number::push(out, function);
    }
    out.push(b']');
}
