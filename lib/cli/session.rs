//! One run of a tool: its inputs, its output, and what went wrong along the way.

use std::cell::{Cell, OnceCell};
use std::process::ExitCode;
use std::time::Instant;

use super::{Common, Role};
use crate::format::{Importer, Inputs, Need, Reader};
use crate::io::{Diagnostics, Error, ErrorKind, Output, Result, interrupt, plural, refuse};
use crate::profile::key::{Key, Keys};
use crate::profile::{Events, Weighed};
use crate::record::{Record, heap};
use crate::table::csv::Guard;
use crate::table::{Printer, TableFormat};
use crate::tally::Budget;

const FAILED: u8 = 1;
const BAD_USAGE: u8 = 2;
const TRIPPED: u8 = 3;

pub struct Session {
    pub inputs: Inputs,
    pub common: Common,
    budget: OnceCell<Budget>,
    tripped: Cell<bool>,
}

impl Session {
    pub(super) fn new(tool: &'static str, role: Role, mut common: Common, out: Output) -> Session {
        let diagnostics = match common {
            Common { relay: true, .. } => Diagnostics::relayed(),
            Common { quiet: true, .. } => Diagnostics::quiet(tool),
            _ => Diagnostics::stderr(tool),
        };
        let (paths, started) = (std::mem::take(&mut common.paths), role.reads().then(Instant::now));
        let (patience, importer) = (role.patience(), Importer::default());
        if let Some(directory) = &common.symfs {
            importer.ask_for(Need::Symfs(directory.clone()));
        }
        if common.keys.has(&Key::Source) {
            importer.ask_for(Need::Sources);
        }
        if common.weighing.event.as_deref() == Some(heap::GROWTH.as_bytes()) {
            importer.ask_for(Need::Growth);
        }
        let inputs = Inputs { tool, paths, diagnostics, out, patience, started, importer };
        Session { inputs, common, budget: OnceCell::new(), tripped: false.into() }
    }

    pub fn out(&self) -> &Output {
        &self.inputs.out
    }

    pub fn diagnostics(&self) -> &Diagnostics {
        &self.inputs.diagnostics
    }

    /// Says what the tool wants of a profile that it is given in place of records.
    pub fn ask_for(&self, need: Need) {
        self.inputs.importer.ask_for(need);
    }

    /// Says that the tool only adds samples up by their functions and `keys`. A profile is read
    /// much sooner if its samples need not be kept apart.
    pub fn only_adds_up_by(&self, keys: &Keys) {
        if keys.as_slice().iter().all(Key::is_in_sums) {
            self.ask_for(Need::Sums);
        }
    }

    /// The memory that `--memory` allows.
    pub fn budget(&self) -> &Budget {
        self.budget.get_or_init(|| Budget::for_process(self.common.memory.unwrap_or(96 << 20)))
    }

    /// What `--format` and `--no-formula-guard` say of a table.
    pub fn table_format(&self) -> Result<TableFormat> {
        let format = self.common.format.and_then(TableFormat::named).unwrap_or_default();
        self.check_guard(format == TableFormat::Csv)?;
        Ok(if self.common.guard == Guard::Off { TableFormat::UnguardedCsv } else { format })
    }

    /// Refuses `--no-formula-guard` where it would have no effect.
    pub fn check_guard(&self, is_csv: bool) -> Result<()> {
        refuse([(self.common.guard == Guard::Off && !is_csv, "--no-formula-guard is only for CSV")])
    }

    /// Prints groups by `keys` as `--format` and `--limit` say.
    pub fn printer<'a>(&'a self, keys: &'a Keys) -> Result<Printer<'a>> {
        let (format, limit) = (self.table_format()?, self.common.limit.unwrap_or(25));
        Ok(Printer { out: self.out(), format, keys, limit })
    }

    /// Writes the samples of each input as records.
    pub fn convert(&self, reader: &mut dyn Reader) -> Result<()> {
        self.inputs.convert(reader, &self.common.tags, &mut self.out().clone())
    }

    /// See [`Events::summarize`].
    pub fn summarize<S>(
        &self,
        events: &mut Events,
        start: impl Fn(&Budget) -> S,
        add: impl FnMut(&mut S, &Record<'_>, Weighed) -> Result<()>,
    ) -> Result<S> {
        events.summarize(&self.inputs, || start(self.budget()), add)
    }

    /// Makes the exit status 3, unless something fails.
    pub fn trip(&self) {
        self.tripped.set(true);
    }

    pub(super) fn finish(self, result: Result<()>) -> ExitCode {
        let (flushed, diagnostics) = (self.out().flush(), self.diagnostics());
        let warnings = diagnostics.finish();
        let status = match result.and(flushed) {
            Err(err) if err.kind() != ErrorKind::ClosedPipe => {
                Session::report(self.inputs.tool, diagnostics, &err)
            }
            _ if diagnostics.has_failed() => FAILED.into(),
            _ if self.common.strict && warnings > 0 => {
                let warnings = plural(warnings, "warning");
                diagnostics.say(format_args!("failing because of --strict and {warnings}"));
                FAILED.into()
            }
            _ if self.tripped.get() => TRIPPED.into(),
            _ => ExitCode::SUCCESS,
        };
        if interrupt::has_come() {
            diagnostics.say("interrupted; the result covers only the input that had come");
            interrupt::end_process();
        }
        status
    }

    pub(super) fn report(name: &str, diagnostics: &Diagnostics, err: &Error) -> ExitCode {
        if err.kind() == ErrorKind::Usage {
            diagnostics.say(format_args!("{err}; see {name} --help"));
            return BAD_USAGE.into();
        }
        diagnostics.say(err);
        FAILED.into()
    }
}
