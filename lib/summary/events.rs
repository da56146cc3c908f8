//! Chooses the records that a summary adds up, and weighs them. Different events must never be
//! added together, and neither must different units.

use super::key::Keys;
use crate::cli::{Flag, Value};
use crate::io::{Diagnostics, Error, Result, plural, quote};
use crate::record::{Column, Record, Text, TextBuf, Unit, event};
use crate::tally::KeyTable;

/// What `--event` and `--samples` say.
#[derive(Clone, Default)]
pub struct Weighing {
    pub event: Option<Vec<u8>>,
    /// Whether to weigh by `count` instead of `value`.
    pub samples: bool,
}

/// The options of a tool that has `--event` and `--samples`.
pub trait Weighs: Sized {
    const SAMPLES_HELP: &'static str = "weigh by the number of samples";

    /// The row for `--samples` in the tool's table of flags.
    const SAMPLES_FLAG: Flag<Self> =
        Flag::switch("samples", Self::SAMPLES_HELP, |options| options.weighing().samples = true);

    fn weighing(&mut self) -> &mut Weighing;
}

impl Weighing {
    /// The row for `--event` in a table of flags. `help` says what the tool does with the event.
    pub const fn event_flag<O: Weighs>(help: &'static str) -> Flag<O> {
        Flag::value("event", "NAME", help, |options, name| options.weighing().set_event(name))
    }

    pub fn set_event(&mut self, name: Value) -> Result<()> {
        match self.event.replace(name.into_bytes()) {
            Some(earlier) if self.event.as_ref() != Some(&earlier) => {
                Err(Error::usage("only one event can be added up"))
            }
            _ => Ok(()),
        }
    }
}

/// Weighs the records of the events that are kept. If `--event` names one, that is the only one.
pub struct Events {
    weighing: Weighing,
    scope: Scope,
    /// The first event that was kept, decoded.
    kept: Option<Vec<u8>>,
    /// By event as written.
    verdicts: KeyTable<Verdict>,
    /// Samples left out whose events did not fit in `verdicts`.
    others: u64,
    /// By the base name of each event that was weighed.
    units: KeyTable<Unit>,
    /// Whether the summary is of stacks, and no record that was kept had a frame.
    lacks_frames: bool,
}

/// What is kept if `--event` does not say.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Scope {
    First,
    All,
}

enum Verdict {
    /// With the unit tag of the last record whose unit was checked, if one was.
    Kept {
        checked: Option<TextBuf>,
    },
    LeftOut {
        samples: u64,
    },
}

/// Far more events than any recording has; a bound in case each record has its own.
const MOST_EVENTS: usize = 4096;

impl Events {
    /// Keeps the first event that it meets.
    pub fn one(weighing: Weighing) -> Events {
        Events {
            weighing,
            scope: Scope::First,
            kept: None,
            verdicts: KeyTable::new(),
            others: 0,
            units: KeyTable::new(),
            lacks_frames: false,
        }
    }

    /// Keeps every event, for an output that tells them apart by itself.
    pub fn all(weighing: Weighing) -> Events {
        Events { scope: Scope::All, ..Events::one(weighing) }
    }

    /// For a summary of stacks, which warns if no sample has a frame.
    pub fn of_stacks(self) -> Events {
        Events { lacks_frames: true, ..self }
    }

    /// For a summary by `keys`, which is of stacks if any of them comes from a frame.
    pub fn grouped_by(self, keys: &Keys) -> Events {
        if keys.is_per_frame() { self.of_stacks() } else { self }
    }

    /// The name of the first event that was kept, once one has been met.
    pub fn kept(&self) -> Option<&[u8]> {
        self.kept.as_deref()
    }

    /// Whether `record` is of an event that is kept. For an output that adds no values up.
    #[inline]
    pub fn keeps(&mut self, record: &Record<'_>) -> bool {
        let left_out = match self.verdict(record.event()) {
            Some(Verdict::Kept { .. }) => None,
            Some(Verdict::LeftOut { samples }) => Some(samples),
            None => match self.decide(record.event()) {
                Verdict::Kept { .. } => None,
                Verdict::LeftOut { .. } => Some(&mut self.others),
            },
        };
        if let Some(samples) = left_out {
            *samples = samples.saturating_add(record.count().unwrap_or(1));
            return false;
        }
        self.lacks_frames &= record.text(Column::Stack).is_empty();
        true
    }

    /// The weight of `record`, or `None` if its event is left out. Fails if an earlier record of
    /// its event was in another unit.
    #[inline]
    pub fn weigh(&mut self, record: &Record<'_>) -> Result<Option<i128>> {
        let tag = Unit::tag_of(record);
        let is_checked = matches!(
            self.verdict(record.event()),
            Some(Verdict::Kept { checked: Some(checked) }) if checked.as_text() == tag
        );
        if !is_checked {
            if !self.keeps(record) {
                return Ok(None);
            }
            self.check_unit(record)?;
        }
        self.lacks_frames &= record.text(Column::Stack).is_empty();
        match (self.weighing.samples, record.count()) {
            (false, _) => Ok(Some(record.value().into())),
            (true, Some(count)) => Ok(Some(count.into())),
            (true, None) => Err(Error::invalid(
                "this record does not say how many samples it stands for; leave out --samples",
            )),
        }
    }

    /// A visitor of records that calls `visit` with each one that is kept, and its weight.
    #[inline]
    pub fn weighed(
        &mut self,
        mut visit: impl FnMut(&Record<'_>, i128) -> Result<()>,
    ) -> impl FnMut(&Record<'_>) -> Result<()> {
        move |record| self.weigh(record)?.map_or(Ok(()), |weight| visit(record, weight))
    }

    /// `None` for an event that there is no room to remember.
    #[inline]
    fn verdict(&mut self, name: Text<'_>) -> Option<&mut Verdict> {
        let id = self.verdicts.find(name.as_encoded()).or_else(|| self.remember(name))?;
        Some(&mut self.verdicts[id])
    }

    #[cold]
    fn remember(&mut self, name: Text<'_>) -> Option<u32> {
        (self.verdicts.len() < MOST_EVENTS).then(|| {
            let verdict = self.decide(name);
            self.verdicts.intern(name.as_encoded(), || verdict)
        })
    }

    #[cold]
    fn decide(&mut self, name: Text<'_>) -> Verdict {
        let decoded = name.decode();
        let keeps = match (&self.weighing.event, &self.kept) {
            (Some(wanted), _) => event::selects(wanted, &decoded),
            (None, Some(kept)) => {
                self.scope == Scope::All || event::base_name(kept) == event::base_name(&decoded)
            }
            (None, None) => true,
        };
        if !keeps {
            return Verdict::LeftOut { samples: 0 };
        }
        self.kept.get_or_insert_with(|| decoded.to_vec());
        Verdict::Kept { checked: None }
    }

    #[cold]
    fn check_unit(&mut self, record: &Record<'_>) -> Result<()> {
        let tag = Unit::tag_of(record);
        if let Some(Verdict::Kept { checked }) = self.verdict(record.event()) {
            *checked = Some(tag.into());
        }
        if self.weighing.samples {
            return Ok(());
        }
        let (decoded, unit) = (record.event().decode(), Unit::of_record(record));
        let name = event::base_name(&decoded);
        let id = match self.units.find(&name) {
            Some(id) => id,
            None if self.units.len() < MOST_EVENTS => self.units.intern(&name, || unit.clone()),
            // Without tags, one name means one unit.
            None if tag.is_empty() => return Ok(()),
            None => {
                return Err(Error::invalid(format!(
                    "units are limited to {MOST_EVENTS} events; choose one with --event"
                )));
            }
        };
        if self.units[id] == unit {
            return Ok(());
        }
        Err(Error::invalid(format!(
            "{} is in the unit {} here and was in {} before, which cannot be added; \
            keep one with `psfilter --has-tag unit=NAME`, or use --samples",
            quote_event(&name),
            quote(unit.word().decode()),
            quote(self.units[id].word().decode()),
        )))
    }

    /// Warns about the events that were left out, and about stacks without any frame.
    pub fn warn(&self, diagnostics: &Diagnostics) {
        if let Some(message) = self.left_out() {
            diagnostics.warn("events", message);
        }
        if let Some(message) = self.missing_frames() {
            diagnostics.warn("missing columns", message);
        }
    }

    /// What to say if this is a summary of stacks and none of its samples had a frame.
    pub fn missing_frames(&self) -> Option<String> {
        let kept = self.kept().filter(|_| self.lacks_frames)?;
        let is_one = self.scope == Scope::First || self.weighing.event.is_some();
        let of =
            if is_one && !kept.is_empty() { format!(" of {}", quote(kept)) } else { "".into() };
        Some(format!(
            "no sample{of} has a frame, so there is no stack or symbol to show; \
            use `perf record -g` and `perf script -F+pid,+ip,+sym,+dso`, \
            since -F+pid alone drops a tracepoint's call chains"
        ))
    }

    /// What to say about the events that were left out, unless the user chose one that was there.
    fn left_out(&self) -> Option<String> {
        const MOST_NAMED: usize = 8;
        let mut left_out: Vec<(&[u8], u64)> = self
            .verdicts
            .ids()
            .filter_map(|id| match self.verdicts[id] {
                Verdict::LeftOut { samples } => Some((self.verdicts.key(id), samples)),
                Verdict::Kept { .. } => None,
            })
            .collect();
        left_out.sort_unstable();
        let mut list: Vec<String> = (left_out.iter().take(MOST_NAMED))
            .map(|(event, count)| format!("{} ({})", quote_event(event), plural(count, "sample")))
            .collect();
        if left_out.len() > MOST_NAMED {
            let rest = left_out[MOST_NAMED..]
                .iter()
                .fold(self.others, |sum, (_, n)| sum.saturating_add(*n));
            list.push(format!("others ({})", plural(rest, "sample")));
        }
        let list = list.join(", ");
        match (&self.weighing.event, &self.kept) {
            _ if list.is_empty() => None,
            (Some(wanted), None) => {
                Some(format!("no samples of {}; the input has {list}", quote_event(wanted)))
            }
            (None, Some(kept)) => Some(format!(
                "kept the event {} and left out {list}; choose with --event",
                quote_event(kept)
            )),
            _ => None,
        }
    }
}

fn quote_event(name: &[u8]) -> String {
    quote(if name.is_empty() { b"-" } else { name })
}
