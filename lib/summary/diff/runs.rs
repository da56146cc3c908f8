//! Each run as a whole: its event, its size, and what it is divided by.

use bstr::ByteSlice;

use super::Method;
use crate::io::{Diagnostics, Error, Result, Seen, printable, quote};
use crate::record::{Record, Unit, dso, event};
use crate::summary::{Events, Totals};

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
pub struct Cost {
    pub weight: i128,
    /// The number of samples in it; 0 if the record does not say.
    pub samples: i128,
    /// The weight, if the leaf is in the kernel; otherwise 0.
    pub kernel: i128,
}

pub struct Run {
    /// Its file, for messages.
    pub name: String,
    pub totals: Totals,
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
}

#[derive(Clone, Copy)]
pub(super) enum Side {
    New,
    Base,
}

impl Runs {
    pub(super) fn new(new: Run, scale: &Scale) -> Runs {
        Runs { new, more_new: Vec::new(), bases: Vec::new(), scale: scale.clone() }
    }

    /// The new runs, and then the baselines.
    pub fn all(&self) -> impl Iterator<Item = &Run> {
        std::iter::once(&self.new).chain(&self.more_new).chain(&self.bases)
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

    /// Adds a run, unless its tags or the first run's say that their units differ.
    pub(super) fn add(&mut self, run: Run, side: Side, diagnostics: &Diagnostics) -> Result<()> {
        if run.totals.unit() != self.unit() {
            let first = match side {
                Side::New => "first",
                Side::Base => "new",
            };
            let message = format!(
                "{}: its unit is {} and the {first} run's is {}; record them alike, or use --samples",
                run.name,
                quote(run.totals.unit().word().decode()),
                quote(self.unit().word().decode()),
            );
            if run.totals.tagged_unit().or(self.new.totals.tagged_unit()).is_some() {
                return Err(Error::invalid(message));
            }
            // One of them seems to lack its periods, which shares can do without.
            if self.scale != Scale::Shares {
                diagnostics.warn("units", message);
            }
        }
        match side {
            Side::New => self.more_new.push(run),
            Side::Base => self.bases.push(run),
        }
        Ok(())
    }
}

/// Weighs the records of one run.
pub(super) struct RunWeigher {
    pub name: String,
    wanted: Option<Vec<u8>>,
    event: Events,
    other_events: Seen,
    scale: Scale,
    /// The tag to divide by, as it is written and as a number.
    tag: Option<(Vec<u8>, f64)>,
    totals: Totals,
    kernel: i128,
    date: Option<String>,
    commit: Option<String>,
}

impl RunWeigher {
    pub fn new(Method { keys, scale, weighing, .. }: &Method) -> RunWeigher {
        RunWeigher {
            name: "the new run".into(),
            wanted: weighing.event.clone(),
            event: Events::one(weighing.clone()).grouped_by(keys),
            other_events: Seen::default(),
            scale: scale.clone(),
            tag: None,
            totals: Totals::new(weighing),
            kernel: 0,
            date: None,
            commit: None,
        }
    }

    /// The record's cost, unless it is of another event.
    #[inline]
    pub fn weigh(&mut self, record: &Record<'_>) -> Result<Option<Cost>> {
        let Some(crate::summary::Weighed { weight, .. }) = self.event.weigh(record)? else {
            self.other_events.add(record.event().or_dash());
            return Ok(None);
        };
        self.read_tag(record)?;
        if self.totals.samples == 0 {
            [self.date, self.commit] = ["date", "commit"].map(|name| {
                record.tag(name).filter(|tag| !tag.is_empty()).map(|tag| printable(&tag.decode()))
            });
        }
        let kernel = if dso::is_kernel(record.leaf_dso()?.as_encoded()) { weight } else { 0 };
        self.totals.add(record, weight);
        self.kernel += kernel;
        Ok(Some(Cost { weight, samples: record.count().unwrap_or(0).into(), kernel }))
    }

    fn read_tag(&mut self, record: &Record<'_>) -> Result<()> {
        let Scale::PerTag(name) = &self.scale else { return Ok(()) };
        let fault = |fault: String| Error::invalid(format!("the tag {} {fault}", quote(name)));
        let text = record.tag(name).map(|text| text.as_encoded());
        let text = text.ok_or_else(|| fault("is missing; add it with `pscat --tag`".into()))?;
        if self.tag.as_ref().is_some_and(|(known, _)| known == text) {
            return Ok(());
        }
        let number = text.to_str().ok().and_then(|text| text.parse::<f64>().ok());
        let number = (number.filter(|number| number.is_normal() && *number > 0.0))
            .ok_or_else(|| fault(format!("is not a number above zero: {}", quote(text))))?;
        match self.tag.replace((text.to_vec(), number)) {
            Some((known, earlier)) if earlier != number => Err(fault(format!(
                "is both {} and {}; give a run one value",
                quote(known),
                quote(text)
            ))),
            _ => Ok(()),
        }
    }

    pub fn warn(&self, diagnostics: &Diagnostics) {
        if self.event.main().is_some() {
            self.event.warn(diagnostics);
        }
    }

    /// Warns about a later run without frames, against which every function would look new.
    pub fn warn_of_base(&self, diagnostics: &Diagnostics) {
        if let Some(message) = self.event.missing_frames() {
            diagnostics.warn("missing columns", format_args!("{}: {message}", self.name));
        }
    }

    /// Fails if there is nothing to compare.
    pub fn finish(&self) -> Result<Run> {
        let RunWeigher { ref name, ref totals, kernel, ref other_events, .. } = *self;
        if self.event.main().is_none() {
            return Err(Error::invalid(match &self.wanted {
                Some(wanted) if !other_events.is_empty() => format!(
                    "{name}: no samples of {}, only of {other_events}; compare runs of one event",
                    quote(wanted)
                ),
                _ => format!("{name}: no samples; check how it was recorded"),
            }));
        }
        let weight = totals.weight;
        let divisor = match (&self.scale, &self.tag) {
            (Scale::Shares, _) if weight <= 0 => {
                let message = format!("{name}: the total is {weight}; leave out --shares");
                return Err(Error::invalid(message));
            }
            (Scale::Shares, _) => weight as f64,
            (_, tag) => tag.as_ref().map_or(1.0, |(_, number)| *number),
        };
        let (date, commit) = (self.date.clone(), self.commit.clone());
        Ok(Run { name: name.clone(), totals: totals.clone(), kernel, divisor, date, commit })
    }
}
