//! What is said about the events of a summary: in its footer, in warnings and in errors.

use super::Events;
use crate::io::{Diagnostics, Error, plural, quote};
use crate::record::Unit;

impl Events {
    /// For each event that is kept, its total and the faults of its stacks. The losses follow the
    /// first total.
    pub fn footer(&self) -> Vec<String> {
        let mut lines: Vec<String> = self.kept().flat_map(|id| self.totals(id).footer()).collect();
        let after_total = lines.len().min(1);
        lines.splice(after_total..after_total, self.loss_sentences());
        lines
    }

    pub fn loss_sentences(&self) -> Vec<String> {
        self.losses.sentences(self.samples())
    }

    /// [`Events::warn_of_choice`], and warns about the losses unless a footer shows them.
    pub fn warn(&self, diagnostics: &Diagnostics) {
        self.warn_of_choice(diagnostics);
        // An input that failed has been reported already.
        if !self.has_footer && !diagnostics.has_failed() {
            self.loss_sentences().iter().for_each(|loss| diagnostics.warn("losses", loss));
        }
    }

    /// Warns about the events that were left out, and about stacks without any frame.
    pub fn warn_of_choice(&self, diagnostics: &Diagnostics) {
        if let Some(message) = self.left_out() {
            diagnostics.warn("events", message);
        }
        if let Some(message) = self.missing_frames() {
            diagnostics.warn("missing columns", message);
        }
    }

    /// What to say if this is a summary of stacks and none of its samples had a frame.
    pub fn missing_frames(&self) -> Option<String> {
        let main = &self.totals(self.main?).event;
        let is_one = !self.keeps_all || self.is_forgiving || self.weighing.event.is_some();
        let mut shown = self.kept().take(if is_one { 1 } else { usize::MAX });
        if !self.is_of_stacks || shown.any(|id| self.totals(id).has_frames) {
            return None;
        }
        let of =
            if is_one && !main.is_empty() { format!(" of {}", quote(main)) } else { "".into() };
        Some(format!(
            "no sample{of} has a frame, so there is no stack or symbol to show; \
            use `perf record -g` and `perf script -F+pid,+ip,+sym,+dso`, \
            since -F+pid alone drops a tracepoint's call chains"
        ))
    }

    /// What to say about the events that were left out, unless the user chose against them.
    fn left_out(&self) -> Option<String> {
        const MOST_NAMED: usize = 8;
        let is_left_out = |event: Option<u32>| match event {
            Some(_) => !self.keeps_all && event != self.main,
            None => self.main.is_none(),
        };
        let spellings = self.spellings.ids().map(|id| &self.spellings[id]);
        let mut left_out: Vec<(&[u8], u64)> = spellings
            .filter(|spelling| is_left_out(spelling.event))
            .map(|spelling| (&spelling.name[..], spelling.samples))
            .collect();
        left_out.sort_unstable();
        let (named, rest) = left_out.split_at(left_out.len().min(MOST_NAMED));
        let mut list: Vec<String> = named
            .iter()
            .map(|(event, count)| format!("{} ({})", quote_event(event), plural(count, "sample")))
            .collect();
        if !rest.is_empty() {
            let samples = rest.iter().fold(0u64, |sum, (_, samples)| sum.saturating_add(*samples));
            list.push(format!("others ({})", plural(samples, "sample")));
        }
        let list = Some(list.join(", ")).filter(|list| !list.is_empty())?;
        Some(match self.main {
            Some(main) => format!(
                "kept the event {} and left out {list}; choose with --event",
                quote_event(&self.totals(main).event)
            ),
            None => {
                let wanted = quote_event(self.weighing.event.as_deref()?);
                format!("no samples of {wanted}; the input has {list}")
            }
        })
    }
}

pub(super) fn no_count() -> Error {
    Error::invalid("this record does not say how many samples it stands for; leave out --samples")
}

pub(super) fn too_many(limit: usize) -> Error {
    Error::invalid(format!("over the limit of {limit} events; choose some with `psfilter --event`"))
}

pub(super) fn other_unit(event: &[u8], unit: &Unit, earlier: &Unit) -> Error {
    Error::invalid(format!(
        "{} is in the unit {} here and was in {} before, which cannot be added; \
        keep one with `psfilter --has-tag unit=NAME`, or use --samples",
        quote_event(event),
        quote(unit.word().decode()),
        quote(earlier.word().decode()),
    ))
}

pub(super) fn doubled(first: &[u8], second: &[u8]) -> Error {
    let longer = if first.len() > second.len() { first } else { second };
    Error::invalid(format!(
        "{} and {} measured the same work, so they cannot be added; \
        keep one, as with --event {}",
        quote(first),
        quote(second),
        quote(longer)
    ))
}

fn quote_event(name: &[u8]) -> String {
    quote(if name.is_empty() { b"-" } else { name })
}
