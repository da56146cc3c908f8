//! Each run as a whole: its event, its size, and what it is divided by.

use foldhash::HashMap;

use super::LeftOut;
use crate::io::{Error, Result, printable, quote};
use crate::profile::Totals;
use crate::record::event::{self, Scope};
use crate::record::{Losses, Unit};

/// What the costs in a run are divided by.
#[derive(Clone, Default, PartialEq, Eq)]
pub enum Scale {
    /// Nothing.
    #[default]
    Absolute,
    /// The run's total.
    Shares,
    /// The number in this tag.
    PerTag(Vec<u8>),
}

/// What one record costs.
#[derive(Clone, Copy)]
pub struct RecordCost {
    pub weight: i128,
    /// The number of samples in it; 0 if the record does not say.
    pub samples: i128,
    /// The weight, if the leaf is in the kernel; otherwise 0.
    pub kernel: i128,
}

pub struct Run {
    /// Its file, for messages.
    pub name: String,
    /// How many runs a [`Collector`](super::Collector) ended or dropped before it.
    pub number: usize,
    pub totals: Totals,
    pub losses: Losses,
    /// The samples of all events, which is what `losses` are a share of.
    pub recorded: u64,
    /// The same for runs with the same cost in each function, however they are stored.
    pub fingerprint: u64,
    /// The weight of the samples whose leaf is in the kernel.
    pub kernel: i128,
    /// Finite and above zero.
    pub divisor: f64,
    /// These tags of its first record, fit to print.
    pub date: Option<String>,
    pub commit: Option<String>,
}

pub struct Runs {
    /// The first of the new runs, which is the first that was read.
    pub new: Run,
    pub more_new: Vec<Run>,
    pub bases: Vec<Run>,
    pub scale: Scale,
    /// Baselines that were read, but are not compared with.
    pub left_out: Vec<LeftOut>,
}

#[derive(Clone, Copy)]
pub(super) enum Side {
    New,
    Base,
}

impl Runs {
    pub(super) fn new(new: Run, scale: &Scale) -> Runs {
        Runs {
            new,
            more_new: Vec::new(),
            bases: Vec::new(),
            scale: scale.clone(),
            left_out: Vec::new(),
        }
    }

    /// The new runs, and then the baselines.
    pub fn all(&self) -> impl Iterator<Item = &Run> {
        std::iter::once(&self.new).chain(&self.more_new).chain(&self.bases)
    }

    /// Calls each run by its file's base name, numbered if an earlier run has that too.
    pub fn drop_directories(&mut self) {
        let mut uses: HashMap<String, usize> = HashMap::default();
        for run in std::iter::once(&mut self.new).chain(&mut self.more_new).chain(&mut self.bases) {
            let name = run.name.rsplit('/').next().unwrap_or_default().to_string();
            let count = uses.entry(name.clone()).or_default();
            *count += 1;
            run.name = if *count > 1 { format!("{name} ({count})") } else { name };
        }
    }

    /// The run that was read last.
    pub fn latest(&self) -> &Run {
        self.bases.last().or(self.more_new.last()).unwrap_or(&self.new)
    }

    /// The runs that show what is usual: the baselines, or all if there are none.
    pub fn usual(&self) -> impl Iterator<Item = &Run> {
        self.all().skip(if self.bases.is_empty() { 0 } else { self.new_count() })
    }

    pub fn new_count(&self) -> usize {
        1 + self.more_new.len()
    }

    /// Whether there are enough runs to see how much those of one side differ.
    pub fn show_noise(&self) -> bool {
        self.new_count() + self.bases.len() >= 4
    }

    /// Whether a slower machine makes the costs greater, as it does times but not bytes or faults.
    pub fn depend_on_speed(&self) -> bool {
        const TIMES: &[&str] = &["clock", "cycles", "cpu", "wall", "samples"];
        let name = event::base_name(&self.new.totals.event);
        let mut words = name.split(|byte| !byte.is_ascii_alphanumeric());
        let is_time = match self.unit() {
            Unit::Nanoseconds => true,
            Unit::Bytes => false,
            _ if event::is_tracepoint(&name) => false,
            _ => name.is_empty() || words.any(|word| TIMES.iter().any(|it| it.as_bytes() == word)),
        };
        is_time && self.scale != Scale::Shares
    }

    /// What the costs are, for a sentence.
    pub fn measure(&self) -> String {
        let totals = &self.new.totals;
        let event = if totals.event.is_empty() { "weight".into() } else { totals.measure() };
        match &self.scale {
            Scale::Absolute => event,
            Scale::Shares => format!("shares of {event}"),
            Scale::PerTag(name) => format!("{event} per {}", printable(name)),
        }
    }

    pub fn unit(&self) -> &Unit {
        self.new.totals.unit()
    }

    /// Adds a run, unless it measures something else than the first.
    pub(super) fn add(&mut self, run: Run, side: Side) -> Result<()> {
        let first = match side {
            Side::New => "the first run",
            Side::Base => "the new run",
        };
        if let Some(mismatch) = self.mismatch(&run.totals, first) {
            return Err(Error::invalid(format!("{}: {mismatch}", run.name)));
        }
        match side {
            Side::New => self.more_new.push(run),
            Side::Base => self.bases.push(run),
        }
        Ok(())
    }

    /// Why a run with these totals cannot be compared with the first, which is called `first`.
    fn mismatch(&self, own: &Totals, first: &str) -> Option<String> {
        let other = &self.new.totals;
        let scoped = |it: &Totals| Scope::of(&it.event).name(&event::base_name(&it.event));
        let has_tag = own.tagged_unit().or(other.tagged_unit()).is_some();
        let periods_differ = own.unit() != other.unit()
            || lacks_periods_beside(own, other)
            || lacks_periods_beside(other, own);
        if Scope::of(&own.event) != Scope::of(&other.event) {
            Some(format!(
                "it has {} and {first} has {}, which cover different parts of the work; \
                record them alike (without privileges, perf samples only user code)",
                quote(scoped(own)),
                quote(scoped(other)),
            ))
        } else if has_tag && own.unit() != other.unit() {
            Some(format!(
                "its unit is {} and {first}'s is {}; record them alike, or use --samples",
                quote(own.unit().word().decode()),
                quote(other.unit().word().decode()),
            ))
        } else if periods_differ && self.scale != Scale::Shares {
            let (has, lacks) = match own.weight == own.samples {
                true => (first, "this run"),
                false => ("this run", first),
            };
            Some(format!(
                "{has} has periods and {lacks} has none; \
                print both with `perf script -F+period`, or use --samples"
            ))
        } else {
            None
        }
    }
}

/// Whether every sample of `own` has the value 1, where those of `other` have long periods.
fn lacks_periods_beside(own: &Totals, other: &Totals) -> bool {
    /// perf starts a counter with a few periods of 1.
    const FEWEST_SAMPLES: i128 = 5;
    const LONG_PERIOD: i128 = 10;
    /// These may really be sampled at every occurrence, as tracepoints are.
    const SOFTWARE_EVENTS: &[&str] = &["faults", "switches", "cs", "migrations"];
    let name = event::base_name(&own.event);
    let is_countable = event::is_tracepoint(&name)
        || SOFTWARE_EVENTS.iter().any(|it| name.ends_with(it.as_bytes()));
    let are_sampled = own.uncounted == 0 && other.uncounted == 0 && own.tagged_unit().is_none();
    are_sampled
        && !is_countable
        && own.samples >= FEWEST_SAMPLES
        && own.weight == own.samples
        && other.weight >= LONG_PERIOD * other.samples
}
