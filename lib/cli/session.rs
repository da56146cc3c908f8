//! One run of a tool: its inputs, its output, and what went wrong along the way.

use std::cell::Cell;
use std::fmt::Display;
use std::os::fd::{AsFd, BorrowedFd};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Instant;

use rustix::fs::FileType;

use super::tool::Shared;
use super::{Role, Value};
use crate::format::{self, Format};
use crate::io::{Diagnostics, Error, ErrorKind, Input, Output, Result, interrupt, plural};
use crate::record::{Record, Records, Tags};
use crate::summary::{Events, Weighed};

const FAILED: u8 = 1;
const BAD_USAGE: u8 = 2;
const TRIPPED: u8 = 3;

pub struct Session {
    name: &'static str,
    role: Role,
    shared: Shared,
    out: Output,
    diagnostics: Diagnostics,
    pub(super) started: Instant,
    tripped: Cell<bool>,
}

impl Session {
    pub(super) fn new(name: &'static str, role: Role, shared: Shared, out: Output) -> Session {
        let diagnostics =
            if shared.quiet { Diagnostics::quiet(name) } else { Diagnostics::stderr(name) };
        Session {
            name,
            role,
            shared,
            out,
            diagnostics,
            started: Instant::now(),
            tripped: false.into(),
        }
    }

    pub fn out(&self) -> &Output {
        &self.out
    }

    pub fn diagnostics(&self) -> &Diagnostics {
        &self.diagnostics
    }

    /// See [`Diagnostics::warn`].
    pub fn warn(&self, kind: &'static str, message: impl Display) {
        self.diagnostics.warn(kind, message);
    }

    /// The first operand of a tool that takes one before its files.
    pub fn subject(&self) -> Option<&Value> {
        self.shared.subject.as_ref()
    }

    /// The files as given, which may be none.
    pub fn paths(&self) -> &[PathBuf] {
        &self.shared.paths
    }

    /// The operands, or standard input if there is none.
    pub fn inputs(&self) -> Vec<PathBuf> {
        if self.paths().is_empty() { vec!["-".into()] } else { self.paths().to_vec() }
    }

    /// The tags from `--tag`.
    pub fn tags(&self) -> &Tags {
        &self.shared.tags
    }

    /// The most memory that the whole process may use.
    pub fn memory(&self) -> usize {
        self.shared.memory.unwrap_or(96 << 20)
    }

    /// Opens a file, or standard input for `-`, tied to this run's output and warnings.
    pub fn open(&self, path: &Path) -> Result<Input> {
        let input = open_apart_from_output(path)?.with_diagnostics(self.diagnostics.clone());
        let input = input.flushing(self.out.clone()).handling_interrupts(self.role.patience());
        Ok(if self.role.reads() { input.with_progress(self.started) } else { input })
    }

    /// Opens a file and gives it to `read`. If it is of none of `formats`, the error says what it
    /// is and what to type.
    pub fn read<T>(
        &self,
        path: &Path,
        formats: &[Format],
        read: impl FnOnce(Input) -> Result<T>,
    ) -> Result<T> {
        let then = (formats == [Format::RECORDS]).then_some(self.name);
        format::check(self.open(path)?, formats, then, read)
    }

    /// [`Session::read`] for a file of records.
    pub fn read_records<T>(&self, path: &Path, read: impl FnOnce(Input) -> Result<T>) -> Result<T> {
        self.read(path, &[Format::RECORDS], read)
    }

    /// Calls `read` for each input. An unreadable one is reported and fails the run, but the
    /// others are still read.
    pub fn each_input(
        &self,
        formats: &[Format],
        mut read: impl FnMut(Input) -> Result<()>,
    ) -> Result<()> {
        self.inputs().iter().try_for_each(|path| self.carry_on(self.read(path, formats, &mut read)))
    }

    /// Calls `visit` for each record of each input. Its errors are given the file and line.
    pub fn each_record(&self, mut visit: impl FnMut(&Record<'_>) -> Result<()>) -> Result<()> {
        self.each_input(&[Format::RECORDS], |input| Records::new(input)?.for_each(&mut visit))
    }

    /// Adds the records that `events` keeps to a summary from `start`, and gives the warnings of
    /// `events`.
    pub fn summarize<S>(
        &self,
        events: &mut Events,
        start: impl Fn() -> S,
        mut add: impl FnMut(&mut S, &Record<'_>, Weighed) -> Result<()>,
    ) -> Result<S> {
        let mut summary = start();
        self.each_input(&[Format::RECORDS], |input| {
            let place = input.place();
            Records::new(input)?.for_each(|record| {
                let Some(weighed) = events.weigh(record)? else { return Ok(()) };
                if weighed.starts_over {
                    summary = start();
                }
                add(&mut summary, record, weighed)
            })?;
            events.end_input().map_err(|err| err.at(place))
        })?;
        events.warn(&self.diagnostics);
        Ok(summary)
    }

    /// Reports an unreadable input and fails the run without ending it. Other errors pass through.
    pub fn carry_on(&self, result: Result<()>) -> Result<()> {
        match result {
            Err(err) if err.kind() == ErrorKind::Unreadable => {
                self.diagnostics.fail(err);
                Ok(())
            }
            other => other,
        }
    }

    /// See [`Diagnostics::has_failed`].
    pub fn has_failed(&self) -> bool {
        self.diagnostics.has_failed()
    }

    /// Makes the exit status 3, unless something fails.
    pub fn trip(&self) {
        self.tripped.set(true);
    }

    pub(super) fn finish(self, result: Result<()>) -> ExitCode {
        let flushed = self.out.flush();
        let warnings = self.diagnostics.finish();
        let status = match result.and(flushed) {
            Err(err) if err.kind() != ErrorKind::ClosedPipe => {
                Session::report(self.name, &self.diagnostics, &err)
            }
            _ if self.has_failed() => FAILED.into(),
            _ if self.shared.strict && warnings > 0 => {
                let warnings = plural(warnings, "warning");
                self.diagnostics.say(format_args!("failing because of --strict and {warnings}"));
                FAILED.into()
            }
            _ if self.tripped.get() => TRIPPED.into(),
            _ => ExitCode::SUCCESS,
        };
        if interrupt::has_come() {
            self.diagnostics.say("interrupted; the result covers only the input that had come");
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

/// Opens an input, unless standard output goes to that very file. A tool would read what it wrote
/// until the disk is full.
pub(super) fn open_apart_from_output(path: &Path) -> Result<Input> {
    let input = format::open(path)?;
    let identity = |fd: BorrowedFd<'_>| {
        let file = rustix::fs::fstat(fd).ok()?;
        FileType::from_raw_mode(file.st_mode).is_file().then_some((file.st_dev, file.st_ino))
    };
    let own = input.file().and_then(|file| identity(file.as_fd()));
    if own.is_some() && own == identity(std::io::stdout().as_fd()) {
        let message = "this input is the output too, so it is not read; write to another file";
        return Err(Error::unreadable(message).at(input.place()));
    }
    Ok(input)
}
