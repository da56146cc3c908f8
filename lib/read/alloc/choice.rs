//! Picks one report from each input, since different reports must never be added together: the
//! same bytes are in `alloc`, `dealloc` and `churn`.

use super::Kind;
use crate::io::{Error, Result, Seen, quote};
use crate::record::Argument;
use crate::record::heap::Blocks;

/// What the flags ask for.
#[derive(Clone, Default)]
pub struct Choice {
    pub quantity: Option<Vec<u8>>,
    pub kind: Option<Kind>,
    pub measurement: Option<Vec<u8>>,
    pub nth: Option<Nth>,
}

/// Which of a log's measurements of one name.
#[derive(Clone, Copy)]
pub enum Nth {
    Only(u64),
    All,
}

impl Nth {
    pub fn parse(value: &Argument) -> Result<Nth> {
        match value.integer() {
            Ok(number @ 1..) => Ok(Nth::Only(number)),
            _ if value.as_bytes() == b"all" => Ok(Nth::All),
            _ => Err(value.is_not("a number from 1 up, or all")),
        }
    }
}

/// What is known of a report besides its records.
#[derive(Default)]
pub(super) struct LoggedReport {
    pub kind: Option<Kind>,
    /// Empty if it has no name.
    pub measurement: Vec<u8>,
}

/// Is offered every report, and takes those that were asked for.
pub(super) struct Chooser {
    choice: Choice,
    /// All that was offered.
    offered: Contents,
    took_any: bool,
    /// The kind of the report files taken so far, where their names tell.
    files_kind: Option<Kind>,
    log: Log,
}

/// What the current log has offered.
#[derive(Default)]
struct Log {
    contents: Contents,
    /// The name of the first measurement that fits the choice, and how often it has come.
    fitting: Option<(Vec<u8>, u64)>,
    another_name_fits: bool,
}

#[derive(Default)]
struct Contents {
    kinds: Vec<Kind>,
    measurements: Seen,
    saved_in: Seen,
}

impl Chooser {
    pub fn new(choice: Choice) -> Chooser {
        let (offered, log) = Default::default();
        Chooser { choice, offered, took_any: false, files_kind: None, log }
    }

    pub fn wants_growth(&self) -> bool {
        self.choice.kind.and_then(Kind::blocks) == Some(Blocks::Growth)
    }

    pub fn takes_file(&mut self, report: &LoggedReport) -> Result<bool> {
        self.offered.add(report, None);
        if !self.fits(report) {
            return Ok(false);
        }
        if let Some(Nth::Only(nth @ 2..)) = self.choice.nth {
            return Err(Error::invalid(format!(
                "--nth is {nth}, but a report file holds only one"
            )));
        }
        if let (Some(earlier), Some(kind)) = (self.files_kind, report.kind)
            && earlier != kind
        {
            return Err(Error::invalid(format!(
                "by their names, this report is {} and an earlier one is {}; choose one with --kind",
                kind.name(),
                earlier.name(),
            )));
        }
        self.files_kind = self.files_kind.or(report.kind);
        self.took_any = true;
        Ok(true)
    }

    pub fn takes_from_log(
        &mut self,
        report: &LoggedReport,
        saved_in: Option<&[u8]>,
    ) -> Result<bool> {
        self.offered.add(report, saved_in);
        self.log.contents.add(report, saved_in);
        if self.choice.kind.is_none() || !self.fits(report) {
            return Ok(false);
        }
        let (name, times) = self.log.fitting.get_or_insert_with(|| (report.measurement.clone(), 0));
        if *name != report.measurement {
            self.log.another_name_fits = true;
            return Ok(false);
        }
        *times += 1;
        if matches!(self.choice.nth.unwrap_or(Nth::Only(1)), Nth::Only(nth) if nth != *times) {
            return Ok(false);
        }
        if let Some(file) = saved_in {
            let file = quote(file);
            return Err(Error::invalid(format!("this report was saved in {file}; read that file")));
        }
        self.took_any = true;
        Ok(true)
    }

    /// Fails unless the choice left no doubt about the log that has just ended.
    pub fn end_log(&mut self) -> Result<()> {
        let Log { contents, fitting, another_name_fits } = std::mem::take(&mut self.log);
        if contents.kinds.is_empty() {
            return Err(Error::unreadable("this log holds no allocation report"));
        }
        let holds = contents.describe();
        Err(Error::invalid(match (fitting, self.choice.nth) {
            _ if self.choice.kind.is_none() => {
                format!("this log holds {holds}; choose one with --kind")
            }
            _ if another_name_fits => {
                format!("this log holds {holds}; choose one with --measurement")
            }
            (Some((name, times @ 2..)), None) => format!(
                "{} was measured {times} times; choose one with --nth N, or add them up with --nth all",
                quote(name)
            ),
            (Some((name, times)), Some(Nth::Only(nth))) if nth > times => {
                format!("--nth is {nth}, but {} is measured only up to {times}", quote(name))
            }
            _ => return Ok(()),
        }))
    }

    /// Fails if there were reports, but not the one asked for.
    pub fn finish(&self) -> Result<()> {
        if self.took_any || self.offered.measurements.is_empty() {
            return Ok(());
        }
        let holds = self.offered.describe();
        Err(Error::invalid(format!("there is no such report; the input holds {holds}")))
    }

    fn fits(&self, report: &LoggedReport) -> bool {
        let Choice { kind, measurement, .. } = &self.choice;
        kind.zip(report.kind).is_none_or(|(wanted, kind)| wanted == kind)
            && measurement.as_ref().is_none_or(|wanted| *wanted == report.measurement)
    }
}

impl Contents {
    fn add(&mut self, report: &LoggedReport, saved_in: Option<&[u8]>) {
        let new_kind = report.kind.filter(|kind| !self.kinds.contains(kind));
        self.kinds.extend(new_kind);
        self.measurements.add(&report.measurement);
        saved_in.into_iter().for_each(|file| self.saved_in.add(file));
    }

    /// `alloc, added of "Track building"`.
    fn describe(&self) -> String {
        let kinds: Vec<&str> = self.kinds.iter().map(|kind| kind.name()).collect();
        let kinds = if kinds.is_empty() { "a report".into() } else { kinds.join(", ") };
        let mut text = format!("{kinds} of {}", self.measurements);
        if !self.saved_in.is_empty() {
            text += &format!(", saved in {}", self.saved_in);
        }
        text
    }
}
