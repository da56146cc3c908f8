//! One record of a report, and the forms in which it is written.

use super::choice::LoggedReport;
use super::entry::{self, TraceEntry};
use super::line;
use crate::io::{Error, LIMIT, Result, quote};
use crate::record::number;

/// A record: its quantities and its stack.
#[derive(Default)]
pub struct Trace {
    pub(super) report: LoggedReport,
    /// The chosen quantity.
    pub(super) value: i128,
    /// The line of quantities, and then each entry, innermost first.
    text: Vec<u8>,
    /// Where each entry starts in `text`.
    starts: Vec<usize>,
}

impl Trace {
    /// The chosen quantity.
    pub fn value(&self) -> i128 {
        self.value
    }

    /// The frames, outermost first.
    #[inline]
    pub fn entries(&self) -> impl ExactSizeIterator<Item = TraceEntry<'_>> {
        self.texts().map(TraceEntry::parse)
    }

    /// Appends the line that edmAllocProfilerFoldStacks.py prints.
    pub fn write_verbatim(&self, out: &mut Vec<u8>) {
        for (index, text) in self.texts().enumerate() {
            out.extend_from_slice(if index > 0 { b"; " } else { b"" });
            out.extend_from_slice(entry::verbatim_name(text));
        }
        out.push(b' ');
        number::push(out, self.value);
        out.push(b'\n');
    }

    pub(super) fn start(&mut self, quantities: &[u8]) {
        self.starts.clear();
        self.text.clear();
        self.text.extend_from_slice(quantities);
    }

    #[inline]
    pub(super) fn push(&mut self, entry: &[u8]) -> Result<()> {
        self.starts.push(self.text.len());
        self.text.extend_from_slice(entry);
        if self.text.len() + size_of_val(&self.starts[..]) > LIMIT {
            return Err(Error::unreadable("a record is over the limit of 16 MiB"));
        }
        Ok(())
    }

    pub(super) fn has_frames(&self) -> bool {
        !self.starts.is_empty()
    }

    /// The names of the quantities, in order.
    pub(super) fn names(&self) -> impl Iterator<Item = &[u8]> {
        self.quantities().map(|(name, _)| name)
    }

    pub(super) fn first_name(&self) -> &[u8] {
        self.names().next().unwrap_or_default()
    }

    /// The last quantity of this name.
    pub(super) fn quantity(&self, wanted: &[u8]) -> Result<Option<i128>> {
        let found = self.quantities().filter(|(name, _)| *name == wanted).last();
        let too_large = |text| Error::invalid(format!("{} does not fit in 64 bits", quote(text)));
        found.map(|(_, text)| line::integer(text).ok_or_else(|| too_large(text))).transpose()
    }

    fn quantities(&self) -> impl Iterator<Item = (&[u8], &[u8])> {
        line::quantities(&self.text[..self.starts.first().copied().unwrap_or(self.text.len())])
    }

    #[inline]
    fn texts(&self) -> impl ExactSizeIterator<Item = &[u8]> {
        let mut end = self.text.len();
        let text = move |&start| &self.text[start..std::mem::replace(&mut end, start)];
        self.starts.iter().rev().map(text)
    }
}
