//! What there is to say about a recording once it has been read.

use std::collections::BTreeSet;

use super::counters::Counter;
use super::gaps::Gaps;
use super::unwind::Endings;
use crate::io::{Diagnostics, plural, printable};
use crate::read::deferred;
use crate::read::weight::Weight;

#[derive(Default)]
pub struct RecordingReport {
    pub(super) name: String,
    pub(super) counters: Vec<Counter>,
    pub(super) samples: u64,
    /// Samples whose every address was in a map.
    pub(super) mapped: u64,
    /// Samples of a counter that the recording does not describe: those that could be read all
    /// the same, and those that could not.
    pub(super) nameless: u64,
    pub(super) strays: u64,
    pub(super) maps: u64,
    pub(super) forks: u64,
    pub(super) exits: u64,
    pub(super) lost_records: u128,
    pub(super) lost_samples: u128,
    /// The counters' own totals, which count `lost_records` again.
    pub(super) lost_in_all: u128,
    pub(super) weight: Option<Weight>,
    /// Samples whose deferred call chains never came.
    pub(super) unjoined: u64,
    /// What a protobuf says about itself and its device.
    pub(super) facts: Vec<(&'static str, u64)>,
    /// How the file ends too soon, if it does.
    pub(super) cut: Option<String>,
    /// The optional parts of its header that could not be read.
    pub(super) damaged: Vec<String>,
    pub(super) undecoded: BTreeSet<Undecoded>,
    pub(super) gaps: Gaps,
    pub(super) endings: Endings,
    /// The paths that stood for several files, which all got the names of one.
    pub(super) doubtful: BTreeSet<String>,
    /// Why debuginfod servers gave no answer.
    pub(super) fetch_failures: BTreeSet<String>,
    /// Messages about the parts of debug information that were not found.
    pub(super) absent_parts: BTreeSet<String>,
    /// Messages about damaged ELF files.
    pub(super) faults: Vec<String>,
}

/// What a recording may hold that only perf can read.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Undecoded {
    Payloads,
    Trace,
    BranchChains,
    Stacks,
}

impl RecordingReport {
    pub(super) fn warn(&self, diagnostics: &Diagnostics) {
        let warn = |kind, text: &str| diagnostics.warn(kind, format_args!("{}: {text}", self.name));
        self.damaged.iter().for_each(|damage| warn("damaged headers", damage));
        let lost = [(self.lost_records, "record"), (self.lost_samples, "sample")];
        let lost: Vec<_> = lost.iter().filter(|it| it.0 > 0).map(|it| plural(it.0, it.1)).collect();
        if !lost.is_empty() {
            let lost = lost.join(" and ");
            warn(
                "lost samples",
                &format!("perf lost {lost}; record with a lower -F or a larger -m"),
            );
        }
        deferred::warn_of_unjoined(self.unjoined, &self.name, diagnostics);
        if self.nameless > 0 {
            let samples = plural(self.nameless, "sample");
            warn("unknown events", &format!("the event of {samples} is not described"));
        }
        if self.strays > 0 {
            let samples = plural(self.strays, "sample");
            warn("unknown events", &format!("left out {samples} whose event is not described"));
        }
        if let Some(text) = self.endings.warning(self.samples) {
            warn("stacks that end early", &text);
        }
        for path in &self.doubtful {
            let text = format!(
                "{path} stood for several files, and nothing tells which of them its names are \
                from; record with --buildid-mmap"
            );
            warn("files that were replaced", &text);
        }
        self.absent_parts.iter().for_each(|text| warn("missing debug files", text));
        self.fetch_failures.iter().for_each(|text| warn("debuginfod", text));
        for undecoded in &self.undecoded {
            let what = match undecoded {
                Undecoded::Payloads => "raw data that no format describes is left out",
                Undecoded::Trace => "a hardware trace, such as Intel PT, is left out",
                Undecoded::BranchChains => "call chains from --call-graph lbr are left out",
                Undecoded::Stacks => "only x86-64 and aarch64 stacks are unwound",
            };
            warn("what is not decoded", &format!("{what}; use `perf script | pscat`"));
        }
    }

    pub(super) fn show_stats(&self, diagnostics: &Diagnostics) {
        let RecordingReport {
            name,
            samples,
            mapped,
            maps,
            forks,
            exits,
            lost_records,
            lost_samples,
            ..
        } = self;
        diagnostics.say(format_args!(
            "{name}: samples={samples} mapped={mapped} maps={maps} forks={forks} exits={exits} \
            lost_records={lost_records} lost_samples={lost_samples}"
        ));
        for Counter { name: event, samples, weight, .. } in &self.counters {
            let event = printable(&event.as_text().decode());
            diagnostics
                .say(format_args!("{name}: event={event} samples={samples} weight={weight}"));
        }
        if let Some(counts) = self.endings.counts() {
            diagnostics.say(format_args!("{name}: {counts}"));
        }
        if !self.facts.is_empty() {
            let facts: Vec<_> = self.facts.iter().map(|(key, it)| format!("{key}={it}")).collect();
            diagnostics.say(format_args!("{name}: {}", facts.join(" ")));
        }
    }
}
