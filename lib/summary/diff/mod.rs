//! What changed between a new run and its baselines, and whether that is more than noise.
//!
//! A [`Diff`] is fed the new run, and then becomes [`Baselines`] to be fed the others. It hands
//! each run to a [`Collector`]: [`Costs`] for the changes by group, [`Pairs`] for a differential
//! flame graph, or a tuple of the two for both from one reading.

mod costs;
mod files;
mod gate;
mod pairs;
pub mod print;
mod runs;

pub use self::costs::{Change, Costs};
pub use self::files::base_files;
pub use self::gate::Gate;
pub use self::pairs::Pairs;
use self::runs::Meter;
pub use self::runs::{Cost, Run, Runs, Scale};
use super::Weighing;
use super::key::Keys;
use crate::io::{Diagnostics, Error, Input, Result};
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

    /// Warns about what the records of the current run lack.
    fn warn(&self, _: &Diagnostics) {}

    /// Ends the current run, which is the last of `runs`.
    fn end_run(&mut self, runs: &Runs) -> Result<()>;

    /// Forgets the current run, which could not be read to its end.
    fn drop_run(&mut self);
}

impl<A: Collector, B: Collector> Collector for (A, B) {
    fn add(&mut self, record: &Record<'_>, cost: Cost) -> Result<()> {
        self.0.add(record, cost)?;
        self.1.add(record, cost)
    }

    fn warn(&self, diagnostics: &Diagnostics) {
        self.0.warn(diagnostics);
        self.1.warn(diagnostics);
    }

    fn end_run(&mut self, runs: &Runs) -> Result<()> {
        self.0.end_run(runs)?;
        self.1.end_run(runs)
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
        let meter = Meter::new(method);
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

    /// Adds a whole input to the new run.
    pub fn read(&mut self, input: Input) -> Result<()> {
        self.meter.name = input.place().to_string();
        Records::new(input)?.for_each(|record| self.add(record))
    }

    /// Warns about the events of the new run that were left out.
    pub fn warn(&self, diagnostics: &Diagnostics) {
        self.meter.warn(diagnostics);
    }

    /// Ends the new run, and warns about the keys that it lacked.
    pub fn end_new_run(mut self, diagnostics: &Diagnostics) -> Result<Baselines<C>> {
        let runs = Runs::new(self.meter.finish()?, &self.method.scale);
        self.collector.warn(diagnostics);
        self.collector.end_run(&runs)?;
        self.method
            .weighing
            .event
            .get_or_insert_with(|| event::base_name(&runs.new.totals.event).into());
        Ok(Baselines { diff: self, runs, diagnostics: diagnostics.clone() })
    }
}

/// A [`Diff`] that has its new run, and takes the runs to compare it with.
pub struct Baselines<C> {
    diff: Diff<C>,
    runs: Runs,
    diagnostics: Diagnostics,
}

impl<C: Collector> Baselines<C> {
    /// Reads one run of the new run's event; it is an error if there is none. An input that cannot
    /// be read to its end counts for nothing, so the caller may go on to the next.
    pub fn read(&mut self, input: Input) -> Result<()> {
        let Baselines { diff, runs, diagnostics } = self;
        diff.meter = Meter::new(&diff.method);
        diff.read(input).inspect_err(|_| diff.collector.drop_run())?;
        runs.add_base(diff.meter.finish()?, diagnostics)?;
        diff.meter.warn_of_base(diagnostics);
        diff.collector.end_run(runs)
    }

    pub fn finish(self) -> Result<(Runs, C)> {
        if self.runs.bases.is_empty() {
            return Err(Error::invalid("there is no baseline run to compare with"));
        }
        Ok((self.runs, self.diff.collector))
    }
}
