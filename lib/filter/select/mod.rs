//! Keeps or drops records, cuts spans to a window, and explains itself when it keeps none.

mod advice;
mod criteria;
mod languages;
mod origin;
mod survey;
mod window;

pub use self::advice::{ranges, remedy};
pub use self::criteria::{Criteria, Patterns};
pub use self::languages::remedy_for_lines;
pub use self::origin::each_record_with_origin;
use self::survey::ColumnValues;
use self::window::Times;
use crate::io::{Diagnostics, Error, Output, Result};
use crate::record::{Column, Loss, Record, Text, event, heap, payload, span};

pub struct Selector {
    criteria: Criteria,
    diagnostics: Diagnostics,
    /// The times at which a record that passes the other tests is kept. Set by the first record.
    kept_times: Option<Times>,
    has_growth: bool,
    /// Kept until a record passes. That one had every column asked for, so there is then
    /// nothing left to explain.
    survey: Option<ColumnValues>,
    kept_any: bool,
    warned_of_tid: bool,
}

impl Selector {
    pub fn new(criteria: Criteria, diagnostics: &Diagnostics) -> Result<Selector> {
        criteria.window.check()?;
        Ok(Selector {
            criteria,
            diagnostics: diagnostics.clone(),
            kept_times: None,
            has_growth: false,
            survey: Some(ColumnValues::default()),
            kept_any: false,
            warned_of_tid: false,
        })
    }

    /// Copies to `out` what is kept of `record`. A line is copied as it is, so the columns that
    /// were not looked at are untouched. `origin` is the earliest time, if the window needs that.
    #[inline]
    pub fn copy(&mut self, record: &Record<'_>, origin: u64, out: &Output) -> Result<()> {
        if Loss::is_one(record) {
            return self.copy_loss(record, origin, out);
        }
        let time = match self.criteria.window.is_given() {
            true if self.is_total_beside_growth(record) => return Ok(()),
            true => Some(record.time().ok_or_else(|| lacks(Column::Time))?.nanos()),
            false => None,
        };
        let invert = self.criteria.invert;
        let span = time.and_then(|_| span::of(record));
        // The other tests cost more, and an instant outside the window needs none of them.
        let is_outside = span.is_none()
            && time.is_some_and(|time| self.kept_times(origin).contains(time) == invert);
        let passes = self.numbers_pass(record)?
            && !is_outside
            && self.names_pass(record)
            && self.stack_passes(record)?;
        let mut is_kept = false;
        if let Some(span) = span.filter(|_| passes) {
            for part in self.kept_times(origin).parts_of(span.clone()) {
                is_kept = true;
                match part == span {
                    true => out.write_line(record.as_bytes())?,
                    false => out.with(|out| span::write_part(record, part, out))?,
                }
            }
        } else if passes != invert {
            is_kept = true;
            out.write_line(record.as_bytes())?;
        }
        self.kept_any |= is_kept;
        if passes && is_kept {
            self.survey = None;
        } else if let Some(survey) = &mut self.survey {
            survey.add(&self.criteria, record)?;
        }
        Ok(())
    }

    /// A heap's totals are of the whole run, so a range of times keeps only its growth.
    #[inline]
    fn is_total_beside_growth(&mut self, record: &Record<'_>) -> bool {
        let event = record.event().as_encoded();
        self.has_growth |= heap::is_growth(event);
        self.has_growth && record.time().is_none() && heap::is_total(event)
    }

    /// The samples that a loss stands for might have passed any test but that of time. Only
    /// naming their event selects the losses themselves.
    #[cold]
    fn copy_loss(&mut self, record: &Record<'_>, origin: u64, out: &Output) -> Result<()> {
        let Criteria { window, invert, events, .. } = &self.criteria;
        if events.is_given() && events.admit(record.event(), event::selects) {
            if *invert {
                return Ok(());
            }
            self.kept_any = true;
            self.survey = None;
        }
        let time_decides = window.is_given() && !(*invert && self.has_other_tests());
        let Some(end) = record.time().filter(|_| time_decides) else {
            return out.write_line(record.as_bytes());
        };
        let (end, length) = (end.nanos().max(origin), Loss::of(record).and_then(|it| it.length));
        let lasted = end.saturating_sub(length.unwrap_or(0))..end.saturating_add(1);
        let is_inside = self.kept_times(origin).parts_of(lasted).next().is_some();
        if is_inside { out.write_line(record.as_bytes()) } else { Ok(()) }
    }

    #[inline]
    fn kept_times(&mut self, origin: u64) -> &Times {
        self.kept_times.get_or_insert_with(|| {
            let inside = self.criteria.window.times(origin);
            if self.criteria.invert { inside.inverted() } else { inside }
        })
    }

    /// Whether anything but the time is tested.
    fn has_other_tests(&self) -> bool {
        let c = &self.criteria;
        [&c.pids, &c.tids, &c.cpus].iter().any(|ids| ids.is_given())
            || [&c.comms, &c.events, &c.categories].iter().any(|names| names.is_given())
            || [&c.symbols, &c.dsos, &c.focus, &c.ignore].iter().any(|it| it.is_given())
            || !(c.tags.is_empty() && c.fields.is_empty())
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
        let Criteria { pids, tids, cpus, .. } = &self.criteria;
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

#[cold]
fn lacks(column: Column) -> Error {
    Error::invalid(format!("this record has no {}; {}", column.name(), remedy(column)))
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
