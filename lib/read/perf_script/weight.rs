//! Takes a sample's weight from a field of its tracepoint's payload.

use std::collections::BTreeSet;

use bstr::ByteSlice;

use crate::io::{Diagnostics, Error, Result, Seen, quote};
use crate::record::{Sample, TextBuf, number};

pub struct Weight {
    field: Vec<u8>,
    found: bool,
    /// The events that lacked the field, and the fields that they had.
    lacking: BTreeSet<TextBuf>,
    others: Seen,
}

impl Weight {
    pub fn new(field: Vec<u8>) -> Weight {
        Weight { field, found: false, lacking: BTreeSet::new(), others: Seen::default() }
    }

    /// Sets the value of `sample` from its payload. A sample without the field keeps its period.
    pub fn apply(&mut self, sample: &mut Sample) -> Result<()> {
        let payload = &*sample.tags.get("trace").unwrap_or_default().decode();
        if let Some((_, value)) = fields(payload).find(|(name, _)| *name == self.field) {
            self.found = true;
            sample.value = integer(value).ok_or_else(|| {
                let (field, value) = (quote(&self.field), quote(value));
                Error::invalid(format!("{field} is {value}, which is not a signed 64-bit number"))
            })?;
        } else if self.lacking.len() < 64 && !self.lacking.contains(&sample.event) {
            self.lacking.insert(sample.event.clone());
            fields(payload).for_each(|(name, _)| self.others.add(name));
        }
        Ok(())
    }

    /// Fails if no sample had the field, and warns about the events that did not.
    pub fn finish(&self, diagnostics: &Diagnostics) -> Result<()> {
        let field = quote(&self.field);
        if !self.found && !self.lacking.is_empty() {
            let advice = match &self.others {
                others if others.is_empty() => "--weight needs a tracepoint's payload".to_string(),
                others => format!("the fields are {others}"),
            };
            return Err(Error::invalid(format!("no sample has the field {field}; {advice}")));
        }
        for event in &self.lacking {
            let event = quote(event.as_text().decode());
            let message =
                format_args!("samples of {event} without the field {field} keep their period");
            diagnostics.warn("events without the --weight field", message);
        }
        Ok(())
    }
}

/// The names and values in `a=1 b=2` and in `fd: 0x03, len: 0x10`.
fn fields(payload: &[u8]) -> impl Iterator<Item = (&[u8], &[u8])> {
    let mut words =
        payload.split(|byte| b" ,".contains(byte)).filter(|word| !word.is_empty()).peekable();
    std::iter::from_fn(move || {
        loop {
            let word = words.next()?;
            if let Some(field) = word.split_once_str("=").filter(|(name, _)| !name.is_empty()) {
                return Some(field);
            }
            if let Some(name) = word.strip_suffix(b":") {
                return Some((name, *words.peek()?));
            }
        }
    })
}

fn integer(text: &[u8]) -> Option<i64> {
    match text.strip_prefix(b"0x") {
        Some(hex) if number::is_hex(hex) => i64::from_str_radix(hex.to_str().ok()?, 16).ok(),
        _ => number::parse(text),
    }
}
