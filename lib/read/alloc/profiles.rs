//! Takes the events that alloc-fold was asked for from any allocation profile but CMSSW's.
//!
//! heaptrack's recordings are read here. For the others pscat-import is run, since their readers
//! and the symbolizer would double the size of the tool.

use std::io::{BufWriter, Seek};

use tempfile::SpooledTempFile;

use super::{Choice, FORMATS, Kind};
use crate::format::{self, Format, Importer, Reader, Sink};
use crate::io::{Error, Input, Result, Seen, quote};
use crate::read::heap::{Heaptrack, Selection};
use crate::record::heap::{Blocks, Quantity};
use crate::record::{Loss, Records, Sample};

/// What other profilers call their events in bytes: JFR, async-profiler, V8, tcmalloc and
/// speedscope's writers. A profile's event is the first of these that it has.
const OTHER_NAMES: &[(&str, Blocks)] = &[
    ("alloc", Blocks::Allocated),
    ("malloc", Blocks::Allocated),
    ("alloc_in_new_tlab_bytes", Blocks::Allocated),
    ("heap", Blocks::InUse),
    ("space", Blocks::InUse),
    ("bytes", Blocks::Allocated),
];

pub struct Profiles {
    choice: Choice,
    importer: Importer,
    /// Whether one event is wanted, rather than all that fit the choice.
    takes_one: bool,
    /// The kind of that event, once an input has settled it.
    taken: Option<Blocks>,
}

/// Passes on the samples of the best event of one input. That is known only at its end, so the
/// samples of any but the best of all have to wait.
struct Sieve {
    /// The best first.
    wanted: Vec<(&'static str, Blocks)>,
    takes_one: bool,
    /// The place in `wanted` of the best so far.
    best: Option<usize>,
    waiting: BufWriter<SpooledTempFile>,
    others: Seen,
}

impl Profiles {
    /// Gives every event that fits `choice`.
    pub fn all_events(choice: Choice, importer: Importer) -> Profiles {
        Profiles { choice, importer, takes_one: false, taken: None }
    }

    /// Gives one event. By default that is the bytes that were allocated, or else those in use.
    pub fn one_event(choice: Choice, importer: Importer) -> Profiles {
        Profiles { takes_one: true, ..Profiles::all_events(choice, importer) }
    }

    /// The format of an input that was checked for [`FORMATS`], unless it is left for CMSSW's reader.
    pub fn format_of(input: &Input) -> Option<Format> {
        format::which(input, &FORMATS).filter(|&format| format != Format::ALLOCATIONS)
    }

    pub fn read(&mut self, format: Format, input: Input, sink: Sink<'_>) -> Result<()> {
        let place = input.place();
        let selection = self.selection().map_err(|err| err.at(place.clone()))?;
        if format == Format::HEAPTRACK {
            let default = self.takes_one.then_some(Blocks::Allocated);
            let blocks = selection.blocks.or(default);
            self.taken = blocks;
            return Heaptrack(Selection { blocks, ..selection }).read(input, sink);
        }
        let advice = format::advice(format, &input, None);
        let (mut sieve, mut sample) = (Sieve::new(selection, self.takes_one), Sample::default());
        let mut is_cut = false;
        let read = self.importer.each_record(input, |record| {
            sample.load(record)?;
            // The mark of a cut has to stay last.
            match Loss::of(record) {
                Some(Loss::CUT) => is_cut = true,
                Some(_) => sink(&sample)?,
                None => sieve.add(&sample, sink)?,
            }
            Ok(())
        });
        let Some(best) = sieve.best else {
            read?;
            return sieve.check_nothing_was_missed(&advice).map_err(|err| err.at(place));
        };
        self.taken = Some(sieve.wanted[best].1);
        sieve.finish(sink)?;
        if is_cut && read.is_ok() { sink(&Loss::CUT.to_sample()) } else { read }
    }

    fn selection(&self) -> Result<Selection> {
        let Choice { quantity, kind, measurement, nth } = &self.choice;
        if measurement.is_some() || nth.is_some() {
            return Err(Error::invalid("--measurement and --nth are only for CMSSW's reports"));
        }
        let quantity = match quantity.as_deref() {
            None => self.takes_one.then_some(Quantity::Bytes),
            Some(b"bytes" | b"space" | b"requested" | b"actual") => Some(Quantity::Bytes),
            Some(b"count" | b"objects" | b"blocks") => Some(Quantity::Objects),
            Some(other) => {
                let other = quote(other);
                return Err(Error::invalid(format!(
                    "it has no quantity {other}; use bytes or count"
                )));
            }
        };
        let lacking = || Error::invalid("only CMSSW's reports have the stacks that freed memory");
        let blocks = kind.map(|kind: Kind| kind.blocks().ok_or_else(lacking)).transpose()?;
        let blocks = blocks.or(self.taken.filter(|_| self.takes_one));
        Ok(Selection { blocks, quantity, with_growth: false })
    }
}

impl Sieve {
    fn new(selection: Selection, takes_one: bool) -> Sieve {
        let mut wanted = Vec::new();
        for blocks in Blocks::TOTALS.into_iter().chain([Blocks::Growth]) {
            if selection.includes(blocks, Quantity::Bytes) {
                wanted.push((blocks.event(Quantity::Bytes), blocks));
                wanted.extend(OTHER_NAMES.iter().filter(|(_, own)| *own == blocks));
            }
            if selection.includes(blocks, Quantity::Objects) {
                wanted.push((blocks.event(Quantity::Objects), blocks));
                wanted.extend((blocks == Blocks::InUse).then_some(("objects", blocks)));
            }
        }
        Sieve { wanted, takes_one, best: None, waiting: spool(), others: Seen::default() }
    }

    fn add(&mut self, sample: &Sample, sink: Sink<'_>) -> Result<()> {
        let Some(rank) = self.wanted.iter().position(|(name, _)| sample.event == *name) else {
            self.others.add(sample.event.as_text().or_dash());
            return Ok(());
        };
        if self.best.is_none_or(|best| rank < best) {
            (self.best, self.waiting) = (Some(rank), spool());
        }
        if rank == 0 || !self.takes_one {
            sink(sample)
        } else if self.best == Some(rank) {
            sample.write_into(&mut self.waiting)
        } else {
            Ok(())
        }
    }

    fn finish(self, sink: Sink<'_>) -> Result<()> {
        let mut file =
            self.waiting.into_inner().map_err(|err| Error::spilling(err.into_error()))?;
        file.rewind().map_err(Error::spilling)?;
        let mut sample = Sample::default();
        Records::new(Input::raw(file))?
            .for_each(|record| sample.load(record).and_then(|()| sink(&sample)))
    }

    /// For an input without any event that is wanted. `advice` says what it is, and who reads it.
    fn check_nothing_was_missed(&self, advice: &str) -> Result<()> {
        let (Some(&(name, blocks)), others) = (self.wanted.first(), &self.others) else {
            return Ok(());
        };
        let remedy = if blocks == Blocks::Growth { "; only heaptrack records that" } else { "" };
        match others.is_empty() {
            true => Ok(()),
            false => Err(Error::unreadable(format!(
                "{advice}, for it has no {name}, only {others}{remedy}"
            ))),
        }
    }
}

fn spool() -> BufWriter<SpooledTempFile> {
    BufWriter::new(tempfile::spooled_tempfile(1 << 20))
}
