//! What the input held, to explain an empty result.

use std::collections::BTreeSet;

use super::advice::{ranges, remedy};
use super::criteria::Criteria;
use crate::io::{Error, Result, Seen, plural, quote};
use crate::record::{Column, Record, Time, payload};

/// Notes the values of the columns that are being tested, a bounded number of each.
#[derive(Default)]
pub(super) struct ColumnValues {
    records: u64,
    span: Option<(Time, Time)>,
    cpus: BTreeSet<i64>,
    pids: BTreeSet<i64>,
    tids: BTreeSet<i64>,
    comms: Seen,
    events: Seen,
    categories: Seen,
    tags: Seen,
    /// The fields that were asked for, with their values, and the names of all.
    fields: Seen,
    field_names: Seen,
    symbols: Seen,
    dsos: Seen,
}

/// Enough for the CPUs of any machine.
const MOST_IDS: usize = 4096;

impl ColumnValues {
    pub fn add(&mut self, criteria: &Criteria, record: &Record<'_>) -> Result<()> {
        self.records += 1;
        if let Some(time) = record.time() {
            let (first, last) = self.span.get_or_insert((time, time));
            *first = std::cmp::min_by_key(*first, time, |time| time.nanos());
            *last = std::cmp::max_by_key(*last, time, |time| time.nanos());
        }
        for (seen, id) in [
            (&mut self.cpus, record.cpu().map(i64::from)),
            (&mut self.pids, record.pid().or(record.tid()).filter(|_| criteria.pids.is_given())),
            (&mut self.tids, record.tid().filter(|_| criteria.tids.is_given())),
        ] {
            if seen.len() < MOST_IDS {
                seen.extend(id);
            }
        }
        let note = |seen: &mut Seen, text: crate::Text<'_>| {
            if !text.is_empty() {
                seen.add(&text.decode());
            }
        };
        if criteria.comms.is_given() {
            note(&mut self.comms, record.comm());
        }
        if criteria.events.is_given() {
            note(&mut self.events, record.event());
        }
        if criteria.categories.is_given() {
            note(&mut self.categories, record.category());
        }
        if !criteria.tags.is_empty() {
            note(&mut self.tags, record.text(Column::Tags));
        }
        if !criteria.fields.is_empty() {
            for field in payload::fields(&payload::of(record)) {
                self.field_names.add(field.name);
                if criteria.fields.iter().any(|wanted| wanted.name == field.name) {
                    self.fields.add(&[field.name, b"=", field.value].concat());
                }
            }
        }
        if criteria.symbols.is_given() || criteria.focus.is_given() || criteria.ignore.is_given() {
            note(&mut self.symbols, record.leaf_symbol());
        }
        if criteria.dsos.is_given() {
            note(&mut self.dsos, record.leaf_dso()?);
        }
        Ok(())
    }

    /// Fails if an option tests a column that no record had.
    pub fn check_columns(&self, criteria: &Criteria) -> Result<()> {
        if let Some(wanted) = criteria.fields.first()
            && self.fields.is_empty()
            && self.records > 0
        {
            return Err(Error::invalid(match &self.field_names {
                names if names.is_empty() => payload::missing(&wanted.name),
                names => format!(
                    "no record has the field {}; the fields are {names}",
                    quote(&wanted.name)
                ),
            }));
        }
        let needs_stack = criteria.symbols.is_given() || criteria.focus.is_given();
        let columns = [
            (criteria.comms.is_given(), &self.comms, "thread name", Column::Comm),
            (criteria.events.is_given(), &self.events, "event", Column::Event),
            (criteria.categories.is_given(), &self.categories, "category", Column::Category),
            (!criteria.tags.is_empty(), &self.tags, "tags", Column::Tags),
            (needs_stack, &self.symbols, "frames", Column::Stack),
            (criteria.dsos.is_given(), &self.dsos, "dso", Column::Dsos),
        ];
        match columns.iter().find(|(asked, seen, ..)| *asked && seen.is_empty()) {
            Some(&(.., name, column)) if self.records > 0 => {
                Err(Error::invalid(format!("the records have no {name}; {}", remedy(column))))
            }
            _ => Ok(()),
        }
    }

    /// Says that nothing matched, and what there was.
    pub fn describe(&self, criteria: &Criteria) -> String {
        if self.records == 0 {
            return "nothing matched: the input has no records".into();
        }
        let mut parts = vec![plural(self.records, "record")];
        for (name, ids) in [("CPUs", &self.cpus), ("pids", &self.pids), ("tids", &self.tids)] {
            parts.extend((!ids.is_empty()).then(|| format!("{name} {}", list(ids))));
        }
        if let Some((first, last)) = self.span {
            let length = Time::new(last.nanos() - first.nanos(), 6);
            let length =
                if criteria.window.relative { format!(" ({length} s)") } else { "".into() };
            parts.push(format!("times {first} to {last}{length}"));
        }
        for (name, seen) in [
            ("threads", &self.comms),
            ("events", &self.events),
            ("categories", &self.categories),
            ("tags", &self.tags),
            ("fields", &self.fields),
            ("leaves", &self.symbols),
            ("leaf files", &self.dsos),
        ] {
            parts.extend((!seen.is_empty()).then(|| format!("{name} {seen}")));
        }
        if self.span.is_some_and(|(first, _)| criteria.window.seems_relative(first.nanos())) {
            parts.push("--relative counts from the earliest sample".into());
        }
        format!("nothing matched; the input has {}", parts.join("; "))
    }
}

/// `0-3,8`, shortened if it is long.
fn list(ids: &BTreeSet<i64>) -> String {
    const MOST: usize = 12;
    let ids: Vec<i128> = ids.iter().map(|&id| id.into()).collect();
    let mut runs = ranges(&ids);
    let shown: Vec<String> = runs.by_ref().take(MOST).collect();
    shown.join(",") + if runs.next().is_some() { " and more" } else { "" }
}
