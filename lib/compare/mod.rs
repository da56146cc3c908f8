//! What changed between new runs and their baselines, and whether that is more than noise.
//!
//! A [`RunReader`] is fed the new runs and then the baselines. It hands each to a [`Collector`]:
//! [`Costs`] for a [`Comparison`] by group, [`Pairs`] for a differential flame graph, or a tuple of
//! two for both from one reading. A first run that comes record by record starts as a [`Diff`].

mod cause;
mod change;
mod comparison;
mod conditions;
mod costs;
mod each_event;
mod files;
mod gaps;
mod gate;
mod machine;
mod outliers;
mod pairs;
mod pools;
mod renames;
mod runs;
mod screening;
mod sequential;
pub(crate) mod stats;
pub mod trend;
mod verdict;
pub mod versus;
mod weigher;

pub use self::change::{Change, Shift};
pub use self::comparison::{Comparison, Noise, Speed};
use self::conditions::Conditions;
pub use self::costs::Costs;
use self::costs::{RunCost, Series, each, score_by_size};
pub use self::each_event::{EventReaders, OfEvent};
pub use self::files::{base_files, run_files};
pub use self::gaps::{gaps, warn_of_losses};
pub use self::gate::Gate;
use self::machine::{LEEWAY, MachineSpeed};
pub use self::pairs::Pairs;
use self::runs::Side;
pub use self::runs::{RecordCost, Run, Runs, Scale};
pub use self::screening::LeftOut;
use self::screening::usual_total;
pub use self::verdict::{Estimate, SAME_WITHIN, Verdict};
use self::weigher::RunWeigher;
use crate::io::{Diagnostics, Error, ErrorKind, Input, Result};
use crate::profile::key::Keys;
use crate::profile::{Names, Weighing};
use crate::record::{Record, Records, event};

/// What to compare.
#[derive(Clone)]
pub struct Method {
    pub keys: Keys,
    /// Whether a group's cost includes what it calls.
    pub total: bool,
    pub names: Names,
    pub scale: Scale,
    pub weighing: Weighing,
}

/// Adds up one run after another, the new ones first.
pub trait Collector {
    fn add(&mut self, record: &Record<'_>, cost: RecordCost) -> Result<()>;

    /// Warns about what the records of the current run lack.
    fn warn(&self, _: &Diagnostics) {}

    /// Ends the current run, which is the last of `runs`.
    fn end_run(&mut self, runs: &Runs) -> Result<()>;

    /// Forgets the current run, which is damaged or starts over with another event.
    fn drop_run(&mut self);
}

impl<A: Collector, B: Collector> Collector for (A, B) {
    fn add(&mut self, record: &Record<'_>, cost: RecordCost) -> Result<()> {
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
    weigher: RunWeigher,
    collector: C,
    /// Of the current run.
    number: usize,
}

impl<C: Collector> Diff<C> {
    pub fn new(method: &Method, collector: C) -> Diff<C> {
        let weigher = RunWeigher::new(method);
        Diff { method: method.clone(), weigher, collector, number: 0 }
    }

    /// Says what to call a new run that does not come from one file.
    pub fn name_new_run(&mut self, name: String) {
        self.weigher.name = name;
    }

    /// Adds a record of any event to the new run.
    #[inline]
    pub fn add(&mut self, record: &Record<'_>) -> Result<()> {
        let start_over = || {
            self.collector.drop_run();
            self.number += 1;
        };
        let Some(cost) = self.weigher.weigh(record, start_over)? else { return Ok(()) };
        self.collector.add(record, cost)
    }

    /// Ends the new run, and warns about the keys that it lacked.
    pub fn end_new_run(self, diagnostics: &Diagnostics) -> Result<RunReader<C>> {
        let mut reader = RunReader { diff: self, runs: None, diagnostics: diagnostics.clone() };
        reader.end_run(Side::New)?;
        Ok(reader)
    }
}

/// Takes one run from each input. All are weighed by the event of the first, and it is an error
/// if one has none of that. An input that cannot be read to its end counts for nothing, so the
/// caller may go on to the next.
pub struct RunReader<C> {
    diff: Diff<C>,
    /// Absent until a run has ended.
    runs: Option<Runs>,
    diagnostics: Diagnostics,
}

impl<C: Collector> RunReader<C> {
    pub fn new(method: &Method, collector: C, diagnostics: &Diagnostics) -> RunReader<C> {
        let diff = Diff::new(method, collector);
        RunReader { diff, runs: None, diagnostics: diagnostics.clone() }
    }

    /// Reads the only new run.
    pub fn read_new(&mut self, input: Input) -> Result<()> {
        self.read_run(Side::New, input)
    }

    /// Reads one of several new runs. All of those come before the baselines.
    pub fn read_one_new(&mut self, input: Input) -> Result<()> {
        self.read_run(Side::New, input).map_err(left_out)
    }

    /// Reads a baseline.
    pub fn read(&mut self, input: Input) -> Result<()> {
        if self.runs.is_none() {
            return Err(no_new_run());
        }
        self.read_run(Side::Base, input).map_err(left_out)
    }

    fn read_run(&mut self, side: Side, input: Input) -> Result<()> {
        // A damaged record spoils only its own run.
        self.read_records(input).map_err(Error::into_unrecognised)?;
        if self.runs.is_none() {
            self.diff.weigher.warn(&self.diagnostics);
        }
        self.end_run(side)
    }

    fn read_records(&mut self, input: Input) -> Result<()> {
        let diff = &mut self.diff;
        diff.weigher = RunWeigher::new(&diff.method);
        diff.weigher.name = input.place().to_string();
        let read = Records::new(input).and_then(|all| all.for_each(|record| diff.add(record)));
        read.inspect_err(|_| self.drop_run())
    }

    fn drop_run(&mut self) {
        self.diff.collector.drop_run();
        self.diff.number += 1;
    }

    fn end_run(&mut self, side: Side) -> Result<()> {
        let run = self.diff.weigher.finish(self.diff.number).inspect_err(|_| self.drop_run())?;
        self.diff.number += 1;
        let RunReader { diff, runs, diagnostics } = self;
        let runs = match runs {
            Some(runs) => {
                runs.add(run, side)?;
                diff.weigher.warn_of_base(diagnostics);
                runs
            }
            None => {
                diff.collector.warn(diagnostics);
                let event = &mut diff.method.weighing.event;
                event.get_or_insert_with(|| event::base_name(&run.totals.event).into());
                runs.insert(Runs::new(run, &diff.method.scale))
            }
        };
        diff.collector.end_run(runs)
    }

    /// The runs that have ended, if there are any, while more may follow.
    fn so_far(&mut self) -> Option<(&Runs, &mut C)> {
        Some((self.runs.as_ref()?, &mut self.diff.collector))
    }

    /// Fails unless both sides have a run.
    pub fn finish(self) -> Result<(Runs, C)> {
        match self.finish_any().ok_or_else(no_new_run)? {
            (runs, _) if runs.bases.is_empty() => {
                Err(Error::invalid("there is no baseline run to compare with"))
            }
            both => Ok(both),
        }
    }

    /// The runs, if there was any.
    pub fn finish_any(self) -> Option<(Runs, C)> {
        Some((self.runs?, self.diff.collector))
    }
}

fn left_out(err: Error) -> Error {
    if err.kind() == ErrorKind::Unreadable { err.and("this run is left out") } else { err }
}

fn no_new_run() -> Error {
    Error::invalid("there is no new run to compare")
}
