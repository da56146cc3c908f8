//! Allocation reports as samples, one for each quantity of a record.

use super::{Choice, Profiles, Reports, Trace};
use crate::format::{Format, Importer, Reader, Sink};
use crate::io::{Diagnostics, Error, Input, Result, quote};
use crate::record::{Frame, Sample, TextBuf, event};

pub struct Allocations {
    reports: Reports,
    quantities: Quantities,
}

/// Reads CMSSW's reports and all other allocation profiles.
pub struct AnyAllocations {
    reports: Allocations,
    profiles: Profiles,
}

/// All that alloc-fold reads.
pub const FORMATS: [Format; 9] = [
    Format::ALLOCATIONS,
    Format::HEAPTRACK,
    Format::JEMALLOC,
    Format::GPERFTOOLS,
    Format::DHAT,
    Format::PPROF,
    Format::JFR,
    Format::HEAPPROFILE,
    Format::SPEEDSCOPE,
];

#[derive(Default)]
struct Quantities {
    /// The one to write, if not all.
    only: Option<Vec<u8>>,
    sample: Sample,
    parts: [TextBuf; 3],
}

impl Allocations {
    pub fn new(choice: Choice) -> Allocations {
        let quantities = Quantities { only: choice.quantity.clone(), ..Quantities::default() };
        Allocations { reports: Reports::new(choice), quantities }
    }
}

impl Reader for Allocations {
    fn formats(&self) -> &[Format] {
        &[Format::ALLOCATIONS]
    }

    fn read(&mut self, input: Input, sink: Sink<'_>) -> Result<()> {
        self.reports.read(input, |trace| self.quantities.write(trace, sink))
    }

    fn finish(&mut self, _: &Diagnostics, _: Sink<'_>) -> Result<()> {
        self.reports.finish()
    }
}

impl AnyAllocations {
    pub fn new(choice: Choice, importer: Importer) -> AnyAllocations {
        let profiles = Profiles::all_events(choice.clone(), importer);
        AnyAllocations { reports: Allocations::new(choice), profiles }
    }
}

impl Reader for AnyAllocations {
    fn formats(&self) -> &[Format] {
        &FORMATS
    }

    fn read(&mut self, input: Input, sink: Sink<'_>) -> Result<()> {
        match Profiles::format_of(&input) {
            Some(format) => self.profiles.read(format, input, sink),
            None => self.reports.read(input, sink),
        }
    }

    fn finish(&mut self, diagnostics: &Diagnostics, sink: Sink<'_>) -> Result<()> {
        self.reports.finish(diagnostics, sink)
    }
}

impl Quantities {
    fn write(&mut self, trace: &Trace, sink: Sink<'_>) -> Result<()> {
        /// Far more than any profiler prints. Each costs a copy of the stack.
        const MOST: usize = 64;
        if trace.names().nth(MOST).is_some() {
            return Err(Error::invalid(format!("a record has more than {MOST} quantities")));
        }
        self.load(trace)?;
        for (index, name) in trace.names().enumerate() {
            let is_repeat = trace.names().take(index).any(|earlier| earlier == name);
            if is_repeat || self.only.as_ref().is_some_and(|only| only != name) {
                continue;
            }
            let value = trace.quantity(name)?.unwrap_or_default();
            self.sample.value = value.try_into().map_err(|_| {
                let name = quote(name);
                Error::invalid(format!("{name} is {value}, too large for a record; omit --records"))
            })?;
            self.sample.event.set(name);
            if index == 0 && self.only.is_none() && event::needs_main_tag(name, trace.names()) {
                let mut main = self.sample.clone();
                main.tags.push(event::MAIN_TAG, "1");
                sink(&main)?;
            } else {
                sink(&self.sample)?;
            }
        }
        Ok(())
    }

    /// Fills in what all quantities share.
    fn load(&mut self, trace: &Trace) -> Result<()> {
        let Quantities { sample, parts: [symbol, source, address], .. } = self;
        sample.count = trace.quantity(b"count")?.and_then(|count| count.try_into().ok());
        sample.stack.clear();
        for entry in trace.entries() {
            symbol.set(entry.name);
            source.set(entry.source);
            address.set(entry.address);
            let [symbol, source, address] = [&*symbol, source, address].map(TextBuf::as_text);
            sample.stack.push(Frame { symbol, source, address, ..Frame::default() });
        }
        sample.tags.clear();
        if let Some(kind) = trace.report.kind {
            sample.tags.push("kind", kind.name());
        }
        if !trace.report.measurement.is_empty() {
            sample.tags.push("measurement", &trace.report.measurement);
        }
        Ok(())
    }
}
