//! Reads binary recordings: perf.data files, and the protobufs of perfprofd and quipper.
//!
//! ```text
//! perf_data ─┐                          ┌─ machine: who mapped what, and where
//!            ├─ order ─ Event ─ replay ─┤
//! proto ─────┘                          └─ stack ─ dso: the frames at each address, remembered
//! ```
//!
//! Memory follows the symbol tables, the live processes and the distinct addresses sampled. It
//! does not follow the number of samples.

mod ahead;
mod calls;
mod chain;
mod clock;
mod counters;
mod dso;
mod event;
mod finder;
mod gaps;
mod identity;
mod jit;
mod known;
mod machine;
mod order;
mod path;
mod perf_data;
mod place;
mod proto;
mod replay;
mod report;
mod scout;
mod stack;
mod sums;
mod throttle;
mod tracepoint;
mod unwind;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use self::clock::FileTimes;
use self::gaps::Gaps;
use self::perf_data::PerfData;
use self::replay::Replay;
pub use self::sums::StackSums;
use super::weight::Weight;
use crate::format::{self, Format, Reader, Sink};
use crate::io::{Diagnostics, Error, ErrorKind, Input, Place, Result};
use crate::symbols::{Library, Search};

#[derive(Clone, Default)]
pub struct Settings {
    pub search: Search,
    pub no_inline: bool,
    pub srcline: bool,
    pub drop_kernel_top: bool,
    /// Whether to unwind through code without rules by taking it to keep frame pointers.
    pub guess_frames: bool,
    /// Whether to count what each file holds, on standard error.
    pub stats: bool,
    /// Whether context switches become records, and an overflow has its size as its value.
    pub switches: bool,
    pub weight: Option<Weight>,
    /// If the samples are going to be merged, the memory in which to add them up beforehand. They
    /// may then lack their times, ids, addresses and payloads.
    pub sums_budget: Option<usize>,
    /// Whether to write most of those sums along the way, for another process to work on.
    pub hands_over_early: bool,
}

/// Reads recordings one after another, and keeps the symbols that they share.
pub struct Recordings {
    settings: Settings,
    library: Library,
    findings: SharedFindings,
    sums: Option<StackSums>,
    /// Whether the sums stay here at the end of a recording.
    keeps_sums: bool,
}

/// What is said once, after all recordings. Readers that work side by side share it.
#[derive(Clone, Default)]
pub struct SharedFindings(Arc<Mutex<Findings>>);

#[derive(Default)]
struct Findings {
    samples: u64,
    gaps: Gaps,
    misfits: BTreeMap<Vec<u8>, BTreeSet<String>>,
    weight: Option<Weight>,
    /// Messages about damaged ELF files.
    faults: BTreeSet<String>,
}

impl Recordings {
    pub fn new(settings: Settings, findings: SharedFindings) -> Recordings {
        let library = Library::new(settings.search.clone());
        let sums = settings.sums_budget.map(StackSums::new);
        Recordings { settings, library, findings, sums, keeps_sums: false }
    }

    /// Lets `read` use this reader, and returns the sums that it has not passed on to a sink.
    pub fn keep_sums(mut self, read: impl FnOnce(&mut Self) -> Result<()>) -> Result<StackSums> {
        self.keeps_sums = true;
        read(&mut self)?;
        Ok(self.sums.unwrap_or_else(|| StackSums::new(0)))
    }

    /// Plays each recording in `input`.
    fn play(&mut self, mut input: Input, sink: Sink<'_>) -> Result<()> {
        let (place, diagnostics) = (input.place(), input.diagnostics().clone());
        let at = |err: Error| err.at(place.clone());
        let format = format::identify(&mut input).map_err(at)?;
        if format != Some(Format::PERF_DATA) {
            return self
                .replay(&place, &diagnostics, sink, |replay| play_proto(input, format, replay));
        }
        let directory = input.path().filter(|path| path.is_dir());
        let kallsyms = directory.map(|directory| directory.join("kcore_dir/kallsyms"));
        let parts = directory.map(perf_data::parts).transpose().map_err(at)?;
        let file = input.file().and_then(|file| file.metadata().ok()).filter(|it| it.is_file());
        let recorded = file.as_ref().and_then(FileTimes::of);
        let mut data = PerfData::new(input, parts.unwrap_or_default()).map_err(at)?;
        let mut play = |replay: &mut Replay<'_>| {
            replay.host.kernel.kallsyms.clone_from(&kallsyms);
            replay.host.recorded = recorded;
            data.play(replay)
        };
        while self.replay(&place, &diagnostics, sink, &mut play)? {}
        data.take_cut().map_or(Ok(()), |cut| Err(at(cut)))
    }

    /// Plays one recording and reports on it. Samples up to a fault are delivered all the same.
    fn replay<T>(
        &mut self,
        place: &Place,
        diagnostics: &Diagnostics,
        sink: Sink<'_>,
        play: impl FnOnce(&mut Replay<'_>) -> Result<T>,
    ) -> Result<T> {
        // Sums keep the names of an earlier recording in memory.
        self.sums.iter_mut().try_for_each(|sums| sums.flush(sink))?;
        let mut replay = Replay::new(&self.settings, &mut self.library, self.sums.as_mut(), sink);
        let mut result = play(&mut replay);
        let goes_on = |result: &Result<T>| {
            result.as_ref().err().is_none_or(|err| err.kind() == ErrorKind::Unreadable)
        };
        if goes_on(&result) {
            result = replay.flush().and(result);
        }
        let report = replay.finish(place);
        if let Some(sums) = self.sums.as_mut().filter(|_| goes_on(&result) && !self.keeps_sums) {
            result = sums.flush(sink).and(result);
        }
        if goes_on(&result) {
            report.warn(diagnostics);
            if self.settings.stats && (result.is_ok() || report.samples > 0) {
                report.show_stats(diagnostics);
            }
        }
        let misfits = self.library.take_misfits();
        let mut findings = self.findings();
        for (path, misfits) in misfits {
            findings.misfits.entry(path).or_default().extend(misfits);
        }
        findings.samples += report.samples;
        findings.gaps.merge(&report.gaps);
        findings.faults.extend(report.faults);
        if let Some(weight) = report.weight {
            findings.weight.get_or_insert_with(|| weight.clone()).merge(weight);
        }
        result.map_err(|err| err.at(place.clone()))
    }

    fn findings(&self) -> MutexGuard<'_, Findings> {
        self.findings.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Reader for Recordings {
    fn formats(&self) -> &[Format] {
        &[Format::PERF_DATA, Format::PERFPROFD]
    }

    fn read(&mut self, input: Input, sink: Sink<'_>) -> Result<()> {
        let result = self.play(input, sink);
        if result.as_ref().is_err_and(|err| err.kind() == ErrorKind::Unreadable) {
            // Only samples that reach the sink show that the file was cut, and not the wrong one.
            self.sums.iter_mut().try_for_each(|sums| sums.flush(sink))?;
        }
        result
    }

    fn finish(&mut self, diagnostics: &Diagnostics, _: Sink<'_>) -> Result<()> {
        let findings = self.findings();
        findings.faults.iter().for_each(|fault| diagnostics.fail(fault));
        findings.gaps.warn(findings.samples, &self.settings.search, &findings.misfits, diagnostics);
        findings.weight.as_ref().map_or(Ok(()), |weight| weight.finish(diagnostics))
    }
}

/// Plays what is not a perf.data file, and looks like `format`.
fn play_proto(mut input: Input, format: Option<Format>, replay: &mut Replay<'_>) -> Result<()> {
    let is_stdin =
        input.path().is_none_or(|path| path.as_os_str() == "-") && input.file().is_some();
    match input.peek(2)? {
        [] if is_stdin => Err(Error::unreadable(
            "the input is empty; did the command before it fail? To read perf.data, name that file",
        )),
        [] => Err(Error::unreadable("the recording is empty; did perf record fail?")),
        start if proto::could_start(start) => {
            let result = proto::read(input, replay);
            let is_other = format != Some(Format::PERFPROFD) && replay.report.samples == 0;
            result.map_err(|err| if is_other { err.into_unrecognised() } else { err })
        }
        _ => Err(Error::unrecognised("this is neither a perf.data file nor a perfprofd record")),
    }
}
