//! Each run as a whole: its event, its size, and what it is divided by.

use bstr::ByteSlice;

use crate::io::{Diagnostics, Error, Result, Seen, quote};
use crate::record::{Record, dso};
use crate::summary::table::Unit;
use crate::summary::{OneEvent, Weighing};
use crate::tally::{self, Sums};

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

/// A weight; the number of samples in it, not counting records that do not say; and the part of
/// the weight whose leaf is in the kernel.
pub type Cost = Sums<3>;

pub struct Run {
    /// Its file, for messages.
    pub name: String,
    pub event: Vec<u8>,
    pub weight: i128,
    /// 0 if the records do not say, as for costs that were measured rather than sampled.
    pub samples: i128,
    /// The weight of the samples whose leaf is in the kernel.
    pub kernel: i128,
    /// Finite and above zero.
    pub divisor: f64,
}

pub struct Runs {
    pub new: Run,
    pub bases: Vec<Run>,
    pub scale: Scale,
}

impl Runs {
    pub(super) fn new(new: Run, scale: &Scale) -> Runs {
        Runs { new, bases: Vec::new(), scale: scale.clone() }
    }

    /// The new run, and then the baselines.
    pub fn all(&self) -> impl Iterator<Item = &Run> {
        std::iter::once(&self.new).chain(&self.bases)
    }

    pub fn unit(&self) -> Unit {
        Unit::of_sum(&self.new.event, self.new.weight, self.new.samples)
    }
}

/// Weighs the records of one run.
pub(super) struct Meter {
    pub name: String,
    wanted: Option<Vec<u8>>,
    event: OneEvent,
    other_events: Seen,
    scale: Scale,
    /// The tag to divide by, as it is written and as a number.
    tag: Option<(Vec<u8>, f64)>,
    cost: Cost,
}

impl Meter {
    pub fn new(weighing: Weighing, scale: &Scale) -> Meter {
        Meter {
            name: "the new run".into(),
            wanted: weighing.event.clone(),
            event: OneEvent::new(weighing),
            other_events: Seen::default(),
            scale: scale.clone(),
            tag: None,
            cost: [0; 3],
        }
    }

    /// The record's cost, unless it is of another event.
    #[inline]
    pub fn weigh(&mut self, record: &Record<'_>) -> Result<Option<Cost>> {
        let Some(weight) = self.event.weigh(record)? else {
            self.other_events.add(record.event().or_dash());
            return Ok(None);
        };
        self.read_tag(record)?;
        let kernel = if dso::is_kernel(record.leaf_dso()?.as_encoded()) { weight } else { 0 };
        let cost = [weight, record.count().unwrap_or(0).into(), kernel];
        tally::add(&mut self.cost, cost);
        Ok(Some(cost))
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
        if self.event.kept().is_some() {
            self.event.finish(diagnostics);
        }
    }

    /// Fails if there is nothing to compare.
    pub fn finish(&self) -> Result<Run> {
        let Meter { ref name, cost: [weight, samples, kernel], ref other_events, .. } = *self;
        let Some(event) = self.event.kept() else {
            return Err(Error::invalid(match &self.wanted {
                Some(wanted) if !other_events.is_empty() => format!(
                    "{name}: no samples of {}, only of {other_events}; compare runs of one event",
                    quote(wanted)
                ),
                _ => format!("{name}: no samples; check how it was recorded"),
            }));
        };
        let divisor = match (&self.scale, &self.tag) {
            (Scale::Shares, _) if weight <= 0 => {
                let message = format!("{name}: the total is {weight}; leave out --shares");
                return Err(Error::invalid(message));
            }
            (Scale::Shares, _) => weight as f64,
            (_, tag) => tag.as_ref().map_or(1.0, |(_, number)| *number),
        };
        Ok(Run { name: name.clone(), event: event.into(), weight, samples, kernel, divisor })
    }
}
