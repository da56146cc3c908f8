//! What changed between a new run and its baselines, and whether that is more than noise.
//!
//! A [`Diff`] is fed the new run record by record, and then reads the baselines itself. It hands
//! each run to a [`Collector`]: [`Costs`] for the changes by group, [`Pairs`] for a differential
//! flame graph, or a tuple of the two for both from one reading.

mod costs;
mod files;
mod gate;
mod pairs;
pub mod print;
mod runs;

use std::path::{Path, PathBuf};

pub use self::costs::{Change, Costs};
pub use self::files::base_files;
pub use self::gate::Gate;
pub use self::pairs::Pairs;
use self::runs::Meter;
pub use self::runs::{Cost, Run, Runs, Scale};
use super::Weighing;
use super::key::Keys;
use crate::cli::Session;
use crate::io::{Error, Result};
use crate::record::{Record, Records, event};

/// What to compare. The default is the absolute own cost of each function, by normalized name.
#[derive(Clone, Default)]
pub struct Method {
    pub keys: Keys,
    /// Whether a group's cost includes what it calls.
    pub total: bool,
    /// Whether names are left as they are.
    pub verbatim: bool,
    pub scale: Scale,
    pub weighing: Weighing,
}

/// Adds up one run after another, the new one first.
pub trait Collector {
    fn add(&mut self, record: &Record<'_>, cost: Cost) -> Result<()>;

    /// Ends the current run, which is the last of `runs`.
    fn end_run(&mut self, runs: &Runs, session: &Session) -> Result<()>;

    /// Forgets the current run, which could not be read to its end.
    fn drop_run(&mut self);
}

impl<A: Collector, B: Collector> Collector for (A, B) {
    fn add(&mut self, record: &Record<'_>, cost: Cost) -> Result<()> {
        self.0.add(record, cost)?;
        self.1.add(record, cost)
    }

    fn end_run(&mut self, runs: &Runs, session: &Session) -> Result<()> {
        self.0.end_run(runs, session)?;
        self.1.end_run(runs, session)
    }

    fn drop_run(&mut self) {
        self.0.drop_run();
        self.1.drop_run();
    }
}

pub struct Diff<C> {
    method: Method,
    /// Of the current run.
    meter: Meter,
    collector: C,
}

impl<C: Collector> Diff<C> {
    pub fn new(method: &Method, collector: C) -> Diff<C> {
        let meter = Meter::new(method.weighing.clone(), &method.scale);
        Diff { method: method.clone(), meter, collector }
    }

    /// Says what to call a new run that is not [read](Diff::read) from one file.
    pub fn name_new_run(&mut self, name: String) {
        self.meter.name = name;
    }

    /// Adds a record of any event to the new run.
    #[inline]
    pub fn add(&mut self, record: &Record<'_>) -> Result<()> {
        let Some(cost) = self.meter.weigh(record)? else { return Ok(()) };
        self.collector.add(record, cost)
    }

    /// Adds a whole file to the new run.
    pub fn read(&mut self, path: &Path, session: &Session) -> Result<()> {
        let input = session.open(path)?;
        self.meter.name = input.place().to_string();
        Records::new(input)?.for_each(|record| self.add(record))
    }

    /// Warns about the events of the new run that were left out.
    pub fn warn(&self, session: &Session) {
        self.meter.warn(session);
    }

    /// Ends the new run, and reads each of `bases`, from [`base_files`], as a run of the same
    /// event. One that is unreadable is reported and left out; one that is empty is an error.
    pub fn against(mut self, bases: &[PathBuf], session: &Session) -> Result<(Runs, C)> {
        let mut runs = Runs::new(self.meter.finish()?, &self.method.scale);
        self.collector.end_run(&runs, session)?;
        let mut weighing = self.method.weighing.clone();
        weighing.event.get_or_insert_with(|| event::base_name(&runs.new.event).into());
        for path in bases {
            self.meter = Meter::new(weighing.clone(), &self.method.scale);
            match self.read(path, session) {
                Ok(()) => {
                    runs.bases.push(self.meter.finish()?);
                    self.collector.end_run(&runs, session)?;
                }
                failed => {
                    session.carry_on(failed)?;
                    self.collector.drop_run();
                }
            }
        }
        if runs.bases.is_empty() {
            return Err(Error::invalid("there is no baseline run to compare with"));
        }
        Ok((runs, self.collector))
    }
}
