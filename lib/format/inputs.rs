//! The one loop that opens a tool's inputs, checks their format and reads them.

use std::os::fd::{AsFd, BorrowedFd};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use rustix::fs::FileType;

use super::{Format, Importer, guess};
use crate::io::{Diagnostics, Error, ErrorKind, Input, Output, Result};
use crate::record::{Record, Records};

/// The files that a tool was given, and what each is tied to when it is opened.
#[derive(Clone)]
pub struct Inputs {
    /// The tool's name, for advice on what to type.
    pub tool: &'static str,
    /// As given, which may be none.
    pub paths: Vec<PathBuf>,
    pub diagnostics: Diagnostics,
    /// Flushed before each wait for input.
    pub out: Output,
    /// How long a silent pipe is waited for after Ctrl-C.
    pub patience: Duration,
    /// When the tool started, if it shows its progress.
    pub started: Option<Instant>,
    /// Reads the profiles that are named where records are wanted.
    pub importer: Importer,
}

impl Inputs {
    /// The paths, or standard input if there is none.
    pub fn all(&self) -> Vec<PathBuf> {
        if self.paths.is_empty() { vec!["-".into()] } else { self.paths.clone() }
    }

    /// Opens a file, or standard input for `-`.
    pub fn open(&self, path: &Path) -> Result<Input> {
        let input = open(path, &self.diagnostics, self.started)?;
        Ok(input.flushing(self.out.clone()).handling_interrupts(self.patience))
    }

    /// Opens a file and gives it to `read`. Where records are wanted, any profile is turned into
    /// them. For another file that is of none of `formats`, the error says what it is and what to
    /// type.
    pub fn read<T>(
        &self,
        path: &Path,
        formats: &[Format],
        read: impl FnOnce(Input) -> Result<T>,
    ) -> Result<T> {
        let (mut input, wants_records) = (self.open(path)?, formats == [Format::RECORDS]);
        if wants_records && guess::is_named_profile(&mut input)? {
            let records = self.importer.open(path, &self.diagnostics)?.flushing(self.out.clone());
            // Nobody has seen these records, so their line numbers would mislead.
            return read(records).map_err(Error::without_line);
        }
        guess::check(input, formats, wants_records.then_some(self.tool), read)
    }

    /// [`Inputs::read`] for a file of records.
    pub fn read_records<T>(&self, path: &Path, read: impl FnOnce(Input) -> Result<T>) -> Result<T> {
        self.read(path, &[Format::RECORDS], read)
    }

    /// Calls `read` for each input. An unreadable one is reported and fails the run, but the
    /// others are still read.
    pub fn each(
        &self,
        formats: &[Format],
        mut read: impl FnMut(Input) -> Result<()>,
    ) -> Result<()> {
        self.all().iter().try_for_each(|path| self.carry_on(self.read(path, formats, &mut read)))
    }

    /// Calls `visit` for each record of each input. Its errors are given the file and line.
    pub fn each_record(&self, mut visit: impl FnMut(&Record<'_>) -> Result<()>) -> Result<()> {
        self.each(&[Format::RECORDS], |input| Records::new(input)?.for_each(&mut visit))
    }

    /// The same for a `reader` that has something to check at the end of each input.
    pub fn feed<R>(
        &self,
        reader: &mut R,
        mut add: impl FnMut(&mut R, &Record<'_>) -> Result<()>,
        end_input: impl Fn(&mut R) -> Result<()>,
    ) -> Result<()> {
        self.each(&[Format::RECORDS], |input| {
            let place = input.place();
            Records::new(input)?.for_each(|record| add(reader, record))?;
            end_input(reader).map_err(|err| err.at(place))
        })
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
}

/// Opens an input, unless standard output goes to that very file. A tool would read what it wrote
/// until the disk is full.
pub(super) fn open(
    path: &Path,
    diagnostics: &Diagnostics,
    started: Option<Instant>,
) -> Result<Input> {
    let input = guess::open(path)?.with_diagnostics(diagnostics.clone());
    let identity = |fd: BorrowedFd<'_>| {
        let file = rustix::fs::fstat(fd).ok()?;
        FileType::from_raw_mode(file.st_mode).is_file().then_some((file.st_dev, file.st_ino))
    };
    let own = input.file().and_then(|file| identity(file.as_fd()));
    if own.is_some() && own == identity(std::io::stdout().as_fd()) {
        let message = "this input is the output too, so it is not read; write to another file";
        return Err(Error::unreadable(message).at(input.place()));
    }
    Ok(match started {
        Some(started) => input.with_progress(started),
        None => input,
    })
}
