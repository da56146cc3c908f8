//! Keeps or drops whole records, and explains itself when it keeps none.

mod advice;
mod criteria;
mod survey;
mod window;

pub use self::advice::{ranges, remedy};
pub use self::criteria::{Criteria, Patterns};
use self::survey::ColumnValues;
use crate::io::{Diagnostics, Error, Result};
use crate::record::{Column, Record, Text, event, payload};

pub struct Selector {
    criteria: Criteria,
    diagnostics: Diagnostics,
    first_time: Option<u64>,
    /// Kept until a record passes. That one had every column asked for, so there is then
    /// nothing left to explain.
    survey: Option<ColumnValues>,
    kept_any: bool,
    warned_of_tid: bool,
}

impl Selector {
    pub fn new(criteria: Criteria, diagnostics: &Diagnostics) -> Result<Selector> {
        criteria.window.check()?;
        for patterns in [&criteria.symbols, &criteria.dsos, &criteria.focus, &criteria.ignore] {
            patterns.warn(diagnostics);
        }
        Ok(Selector {
            criteria,
            diagnostics: diagnostics.clone(),
            first_time: None,
            survey: Some(ColumnValues::default()),
            kept_any: false,
            warned_of_tid: false,
        })
    }

    #[inline]
    pub fn keeps(&mut self, record: &Record<'_>) -> Result<bool> {
        let passes =
            self.numbers_pass(record)? && self.names_pass(record) && self.stack_passes(record)?;
        let keeps = passes != self.criteria.invert;
        self.kept_any |= keeps;
        if passes && keeps {
            self.survey = None;
        } else if let Some(survey) = &mut self.survey {
            survey.add(&self.criteria, record)?;
        }
        Ok(keeps)
    }

    /// Fails if a column that was asked for never came, and warns if nothing was kept.
    pub fn finish(self) -> Result<()> {
        if let Some(survey) = &self.survey {
            survey.check_columns(&self.criteria)?;
            if !self.kept_any {
                self.diagnostics.warn("empty results", survey.describe(&self.criteria));
            }
        }
        Ok(())
    }

    /// A record without a number that is asked for can be neither kept nor dropped honestly, so
    /// all of them are looked at even after one has failed.
    #[inline]
    fn numbers_pass(&mut self, record: &Record<'_>) -> Result<bool> {
        let Criteria { pids, tids, cpus, window, .. } = &self.criteria;
        let lacks = |column: Column| {
            Error::invalid(format!("this record has no {}; {}", column.name(), remedy(column)))
        };
        let mut passes = true;
        if cpus.is_given() {
            passes &= cpus.contains(record.cpu().ok_or_else(|| lacks(Column::Cpu))?.into());
        }
        if pids.is_given() {
            let id = record.pid().or(record.tid());
            passes &= pids.contains(id.ok_or_else(|| lacks(Column::Pid))?);
            if record.pid().is_none() && !std::mem::replace(&mut self.warned_of_tid, true) {
                let message = "the records have no pid, so --pid tests the tid and misses the other \
                    threads; use `perf script -F+pid,+ip,+sym,+dso`";
                self.diagnostics.warn("missing pids", message);
            }
        }
        if tids.is_given() {
            passes &= tids.contains(record.tid().ok_or_else(|| lacks(Column::Tid))?);
        }
        if window.is_given() {
            let time = record.time().ok_or_else(|| lacks(Column::Time))?.nanos();
            passes &= window.contains(time, *self.first_time.get_or_insert(time));
        }
        Ok(passes)
    }

    #[inline]
    fn names_pass(&self, record: &Record<'_>) -> bool {
        let Criteria { comms, events, categories, tags, fields, .. } = &self.criteria;
        let is_wanted = |(key, value): (Text<'_>, Text<'_>)| {
            tags.iter().any(|tag| *tag.0 == *key.decode() && *tag.1 == *value.decode())
        };
        comms.admit(record.comm(), <[u8]>::eq)
            && events.admit(record.event(), event::selects)
            && categories.admit(record.category(), <[u8]>::eq)
            && (tags.is_empty() || record.tags().any(is_wanted))
            && (fields.is_empty() || fields.iter().any(|field| field.is_in(&payload::of(record))))
    }

    #[inline]
    fn stack_passes(&self, record: &Record<'_>) -> Result<bool> {
        let Criteria { symbols, dsos, focus, ignore, .. } = &self.criteria;
        Ok((!symbols.is_given() || symbols.matches(record.leaf_symbol()))
            && (!dsos.is_given() || dsos.matches_dso(record.leaf_dso()?))
            && (!focus.is_given() || any_frame(focus, record)?)
            && (!ignore.is_given() || !any_frame(ignore, record)?))
    }
}

fn any_frame(patterns: &Patterns, record: &Record<'_>) -> Result<bool> {
    let mut tried = Text::default();
    Ok(record.frames_with(&[Column::Dsos, Column::Sources])?.any(|mut frame| {
        // Neighbouring frames are mostly in one file, which need not be tried again.
        if std::mem::replace(&mut tried, frame.dso) == frame.dso {
            frame.dso = Text::default();
        }
        patterns.matches_frame(&frame)
    }))
}
