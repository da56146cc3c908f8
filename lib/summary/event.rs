//! Keeps a summary to one event, since different events must never be added together.

use crate::cli::{Session, Value};
use crate::io::{Diagnostics, Error, Result, plural, quote};
use crate::record::{Record, Text, event};
use crate::tally::Table;

/// What `--event` and `--samples` say.
#[derive(Clone, Default)]
pub struct Weighing {
    pub event: Option<Vec<u8>>,
    /// Whether to weigh by `count` instead of `value`.
    pub samples: bool,
}

impl Weighing {
    pub fn set_event(&mut self, name: Value) -> Result<()> {
        match self.event.replace(name.into_bytes()) {
            Some(earlier) if self.event.as_ref() != Some(&earlier) => {
                Err(Error::usage("only one event can be added up"))
            }
            _ => Ok(()),
        }
    }
}

/// Weighs the records of the event that was asked for, or else of the first one met.
pub struct OneEvent {
    weighing: Weighing,
    /// Whether to keep all events if none was asked for.
    keeps_all: bool,
    /// The first event that was kept, decoded.
    kept: Option<Vec<u8>>,
    /// By event as written: `None` if it is kept, else how many samples were left out.
    verdicts: Table<Option<u64>>,
    /// Samples left out whose events did not fit in `verdicts`.
    others: u64,
}

/// Far more events than any recording has; a bound in case each record has its own.
const MOST_EVENTS: usize = 4096;

impl OneEvent {
    pub fn new(weighing: Weighing) -> OneEvent {
        OneEvent { weighing, keeps_all: false, kept: None, verdicts: Table::new(), others: 0 }
    }

    /// For an output that keeps events apart by itself: only `--event` leaves any out.
    pub fn unless_apart(weighing: Weighing, apart: bool) -> OneEvent {
        OneEvent { keeps_all: apart, ..OneEvent::new(weighing) }
    }

    /// The name of the event that is being kept, once one has been met.
    pub fn kept(&self) -> Option<&[u8]> {
        self.kept.as_deref()
    }

    /// The weight of `record`, or `None` if it is of another event.
    #[inline]
    pub fn weigh(&mut self, record: &Record<'_>) -> Result<Option<i128>> {
        if !self.keeps(record) {
            return Ok(None);
        }
        match (self.weighing.samples, record.count()) {
            (false, _) => Ok(Some(record.value().into())),
            (true, Some(count)) => Ok(Some(count.into())),
            (true, None) => Err(Error::invalid(
                "this record does not say how many samples it stands for; leave out --samples",
            )),
        }
    }

    /// Calls `visit` with each record that is kept and its weight, and then warns about the rest.
    #[inline]
    pub fn each_record(
        &mut self,
        session: &Session,
        mut visit: impl FnMut(&Record<'_>, i128) -> Result<()>,
    ) -> Result<()> {
        session.each_record(|record| {
            self.weigh(record)?.map_or(Ok(()), |weight| visit(record, weight))
        })?;
        self.finish(session.diagnostics());
        Ok(())
    }

    #[inline]
    pub fn keeps(&mut self, record: &Record<'_>) -> bool {
        let name = record.event();
        let left_out = match self.verdicts.find(name.as_encoded()) {
            Some(id) => self.verdicts[id].as_mut(),
            None => self.judge(name),
        };
        let Some(left_out) = left_out else { return true };
        *left_out = left_out.saturating_add(record.count().unwrap_or(1));
        false
    }

    /// Decides on an event met for the first time. Returns its counter if it is left out.
    #[cold]
    fn judge(&mut self, name: Text<'_>) -> Option<&mut u64> {
        let decoded = name.decode();
        let keeps = match (&self.weighing.event, &self.kept) {
            (Some(wanted), _) => event::selects(wanted, &decoded),
            (None, Some(kept)) => {
                self.keeps_all || event::base_name(kept) == event::base_name(&decoded)
            }
            (None, None) => true,
        };
        if keeps {
            self.kept.get_or_insert_with(|| decoded.to_vec());
        }
        if self.verdicts.len() == MOST_EVENTS {
            return (!keeps).then_some(&mut self.others);
        }
        let id = self.verdicts.intern(name.as_encoded(), || (!keeps).then_some(0));
        self.verdicts[id].as_mut()
    }

    /// Warns about the events that were left out, unless the user chose one that was there.
    pub fn finish(&self, diagnostics: &Diagnostics) {
        const MOST_NAMED: usize = 8;
        let mut left_out: Vec<(&[u8], u64)> = self
            .verdicts
            .ids()
            .filter_map(|id| Some((self.verdicts.key(id), self.verdicts[id]?)))
            .collect();
        left_out.sort_unstable();
        let name = |event: &[u8]| quote(if event.is_empty() { b"-" } else { event });
        let mut list: Vec<String> = (left_out.iter().take(MOST_NAMED))
            .map(|(event, count)| format!("{} ({})", name(event), plural(count, "sample")))
            .collect();
        if left_out.len() > MOST_NAMED {
            let rest = left_out[MOST_NAMED..]
                .iter()
                .fold(self.others, |sum, (_, n)| sum.saturating_add(*n));
            list.push(format!("others ({})", plural(rest, "sample")));
        }
        let list = list.join(", ");
        let message = match (&self.weighing.event, &self.kept) {
            _ if list.is_empty() => return,
            (Some(wanted), None) => format!("no samples of {}; the input has {list}", name(wanted)),
            (None, Some(kept)) => {
                format!("kept the event {} and left out {list}; choose with --event", name(kept))
            }
            _ => return,
        };
        diagnostics.warn("events", message);
    }
}
