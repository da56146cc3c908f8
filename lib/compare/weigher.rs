//! Weighs the records of one run, and sums up what [`Run`] says about it.

use std::hash::BuildHasher;

use bstr::ByteSlice;
use foldhash::fast::FixedState;

use super::{Method, RecordCost, Run, Scale};
use crate::io::{Diagnostics, Error, Result, Seen, printable, quote};
use crate::profile::{Events, Weighed};
use crate::record::{Loss, Record, dso};

pub(super) struct RunWeigher {
    pub name: String,
    wanted: Option<Vec<u8>>,
    events: Events,
    other_events: Seen,
    scale: Scale,
    /// The tag to divide by, as it is written and as a number.
    tag: Option<(Vec<u8>, f64)>,
    kernel: i128,
    fingerprint: u64,
    /// The `date` and `commit` tags of the first sample, once there is one.
    labels: Option<[Option<String>; 2]>,
}

impl RunWeigher {
    pub fn new(Method { keys, scale, weighing, .. }: &Method) -> RunWeigher {
        RunWeigher {
            name: "the new run".into(),
            wanted: weighing.event.clone(),
            events: Events::one(weighing.clone()).grouped_by(keys),
            other_events: Seen::default(),
            scale: scale.clone(),
            tag: None,
            kernel: 0,
            fingerprint: 0,
            labels: None,
        }
    }

    /// The record's cost, unless it is a loss or of another event. First calls `start_over` if its
    /// event takes the place of the one that was weighed so far.
    #[inline]
    pub fn weigh(
        &mut self,
        record: &Record<'_>,
        start_over: impl FnOnce(),
    ) -> Result<Option<RecordCost>> {
        let Some(Weighed { weight, starts_over, .. }) = self.events.weigh(record)? else {
            if !Loss::is_one(record) {
                self.other_events.add(record.event().or_dash());
            }
            return Ok(None);
        };
        if starts_over {
            (self.kernel, self.fingerprint) = (0, 0);
            start_over();
        }
        self.read_tag(record)?;
        let label = |name| {
            record.tag(name).filter(|tag| !tag.is_empty()).map(|tag| printable(&tag.decode()))
        };
        self.labels.get_or_insert_with(|| ["date", "commit"].map(label));
        let kernel = if dso::is_kernel(record.leaf_dso()?.as_encoded()) { weight } else { 0 };
        self.kernel += kernel;
        let leaf = FixedState::default().hash_one(record.leaf_symbol().as_encoded());
        self.fingerprint = self.fingerprint.wrapping_add(leaf.wrapping_mul(weight as u64));
        Ok(Some(RecordCost { weight, samples: record.count().unwrap_or(0).into(), kernel }))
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
        if self.events.main().is_some() {
            self.events.warn_of_choice(diagnostics);
        }
    }

    /// Warns about a later run without frames, against which every function would look new.
    pub fn warn_of_base(&self, diagnostics: &Diagnostics) {
        if let Some(message) = self.events.missing_frames() {
            diagnostics.warn("missing columns", format_args!("{}: {message}", self.name));
        }
    }

    /// Fails if there is nothing to compare.
    pub fn finish(&self, number: usize) -> Result<Run> {
        let RunWeigher { name, events, other_events, .. } = self;
        if events.main().is_none() {
            return Err(match &self.wanted {
                Some(wanted) if !other_events.is_empty() => Error::invalid(format!(
                    "{name}: no samples of {}, only of {other_events}; compare runs of one event",
                    quote(wanted)
                )),
                _ => Error::unreadable(format!("{name}: no samples; check how it was recorded")),
            });
        }
        let totals = events.main_totals();
        let divisor = match (&self.scale, &self.tag, totals.weight) {
            (Scale::Shares, _, weight @ ..=0) => {
                let message = format!("{name}: the total is {weight}; leave out --shares");
                return Err(Error::invalid(message));
            }
            (Scale::Shares, _, weight) => weight as f64,
            (_, tag, _) => tag.as_ref().map_or(1.0, |(_, number)| *number),
        };
        let [date, commit] = self.labels.clone().unwrap_or_default();
        Ok(Run {
            name: name.clone(),
            number,
            totals,
            losses: *events.losses(),
            recorded: events.samples(),
            fingerprint: self.fingerprint,
            kernel: self.kernel,
            divisor,
            date,
            commit,
        })
    }
}
