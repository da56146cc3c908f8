//! Takes a sample's weight from a field of its tracepoint's payload.

use std::collections::BTreeMap;

use super::switches;
use crate::io::{Diagnostics, Error, Result, Seen, quote};
use crate::record::{Sample, TextBuf, payload};

#[derive(Clone, PartialEq)]
pub struct Weight {
    field: Vec<u8>,
    found: bool,
    /// The events that lacked the field, with a payload that each had.
    lacking: BTreeMap<TextBuf, Vec<u8>>,
}

impl Weight {
    pub fn new(field: Vec<u8>) -> Weight {
        Weight { field, found: false, lacking: BTreeMap::new() }
    }

    /// Sets the value of `sample` from its payload. A sample without the field keeps its period.
    pub fn apply(&mut self, sample: &mut Sample) -> Result<()> {
        let text = &*sample.tags.get(payload::TAG).unwrap_or_default().decode();
        if switches::is_added(sample) {
            // Its value is not a weight.
        } else if let Some(value) = payload::get(text, &self.field) {
            self.found = true;
            sample.value = payload::integer(value).ok_or_else(|| {
                let (field, value) = (quote(&self.field), quote(value));
                Error::invalid(format!("{field} is {value}, which is not a signed 64-bit number"))
            })?;
        } else if self.lacking.len() < 64 && !self.lacking.contains_key(&sample.event) {
            self.lacking.insert(sample.event.clone(), text.to_vec());
        }
        Ok(())
    }

    /// Takes in what `other` found in other inputs.
    pub fn merge(&mut self, other: Weight) {
        self.found |= other.found;
        self.lacking.extend(other.lacking);
    }

    /// Fails if no sample had the field, and warns about the events that did not.
    pub fn finish(&self, diagnostics: &Diagnostics) -> Result<()> {
        let field = quote(&self.field);
        if !self.found && !self.lacking.is_empty() {
            let mut others = Seen::default();
            let fields = self.lacking.values().flat_map(|text| payload::fields(text));
            fields.for_each(|field| others.add(field.name));
            let advice = match others {
                others if others.is_empty() => "--weight needs a tracepoint's payload".to_string(),
                others => format!("the fields are {others}"),
            };
            return Err(Error::invalid(format!("no sample has the field {field}; {advice}")));
        }
        for event in self.lacking.keys() {
            let event = quote(event.as_text().decode());
            let message =
                format_args!("samples of {event} without the field {field} keep their period");
            diagnostics.warn("events without the --weight field", message);
        }
        Ok(())
    }
}
