//! What the user asked for.

use std::ops::RangeInclusive;

use super::window::TimeWindow;
use crate::filter::pattern::Pattern;
use crate::io::Result;
use crate::record::{Argument, Frame, Text, dso, number, payload};

/// Each field is one option. One that was not given lets every record pass.
#[derive(Default)]
pub struct Criteria {
    pub pids: Ids,
    pub tids: Ids,
    pub cpus: Ids,
    pub comms: WantedNames,
    pub events: WantedNames,
    pub categories: WantedNames,
    pub(super) tags: Vec<(Vec<u8>, Vec<u8>)>,
    pub(super) fields: Vec<WantedField>,
    pub window: TimeWindow,
    pub symbols: Patterns,
    pub dsos: Patterns,
    pub focus: Patterns,
    pub ignore: Patterns,
    pub invert: bool,
}

impl Criteria {
    pub fn add_tag(&mut self, tag: Argument) -> Result<()> {
        tag.key_value().map(|(key, value)| self.tags.push((key.to_vec(), value.to_vec())))
    }

    pub fn add_field(&mut self, field: Argument) -> Result<()> {
        let (name, value) = field.key_value()?;
        self.fields.push(WantedField { name: name.to_vec(), value: value.to_vec() });
        Ok(())
    }
}

/// A field of a tracepoint's payload, and the value that it must have.
pub(super) struct WantedField {
    pub name: Vec<u8>,
    value: Vec<u8>,
}

impl WantedField {
    pub fn is_in(&self, text: &[u8]) -> bool {
        payload::get(text, &self.name).is_some_and(|value| payload::is_same(value, &self.value))
    }
}

/// Numbers and ranges, as in `0-3,8`. An empty list is given, and holds nothing.
#[derive(Default)]
pub struct Ids(Option<Vec<RangeInclusive<i64>>>);

impl Ids {
    pub fn add(&mut self, list: &Argument) -> Result<()> {
        let ranges = self.0.get_or_insert_default();
        for item in list.list() {
            let text = item.as_bytes().trim_ascii();
            // A leading dash is the sign of -1.
            let (first, last) = match text.iter().skip(1).position(|&byte| byte == b'-') {
                Some(at) => (&text[..at + 1], &text[at + 2..]),
                None => (text, text),
            };
            match (number::parse(first), number::parse(last)) {
                (Some(first), Some(last)) if first <= last => ranges.push(first..=last),
                _ => return Err(item.is_not("a number or a rising range such as 0-3")),
            }
        }
        Ok(())
    }

    pub(super) fn is_given(&self) -> bool {
        self.0.is_some()
    }

    #[inline]
    pub(super) fn contains(&self, id: i64) -> bool {
        self.0.iter().flatten().any(|range| range.contains(&id))
    }
}

/// Exact names.
#[derive(Default)]
pub struct WantedNames(Option<Vec<Vec<u8>>>);

impl WantedNames {
    pub fn add(&mut self, names: impl IntoIterator<Item = Argument>) -> Result<()> {
        self.0.get_or_insert_default().extend(names.into_iter().map(Argument::into_bytes));
        Ok(())
    }

    pub(super) fn is_given(&self) -> bool {
        self.0.is_some()
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.iter().flatten().any(|own| own == name.as_bytes())
    }

    /// Whether `text` passes, where `is_match` compares a wanted name with it.
    #[inline]
    pub(super) fn admit(&self, text: Text<'_>, is_match: fn(&[u8], &[u8]) -> bool) -> bool {
        self.0.as_ref().is_none_or(|names| {
            let text = text.decode();
            names.iter().any(|name| is_match(name, &text))
        })
    }
}

/// Patterns, any of which may match.
#[derive(Default)]
pub struct Patterns(Vec<Pattern>);

impl Patterns {
    pub fn add(&mut self, pattern: &Argument) -> Result<()> {
        Pattern::search(pattern).map(|pattern| self.0.push(pattern))
    }

    pub fn is_given(&self) -> bool {
        !self.0.is_empty()
    }

    /// Absent text matches nothing.
    #[inline]
    pub fn matches(&self, text: Text<'_>) -> bool {
        !text.is_empty() && self.matches_raw(&text.decode())
    }

    /// Tries the path, and the base name so that `^libc` works.
    #[inline]
    pub fn matches_dso(&self, path: Text<'_>) -> bool {
        let path = path.decode();
        !path.is_empty() && (self.matches_raw(&path) || self.matches_raw(dso::base_name(&path)))
    }

    /// Tries the function, its file and its source, as pprof does.
    #[inline]
    pub fn matches_frame(&self, frame: &Frame<'_>) -> bool {
        self.matches(frame.symbol) || self.matches_dso(frame.dso) || self.matches(frame.source)
    }

    #[inline]
    fn matches_raw(&self, text: &[u8]) -> bool {
        self.0.iter().any(|pattern| pattern.is_match(text))
    }
}
