//! The count of what could not be timed, and why.

use super::Moment;
use crate::io::{Diagnostics, plural};
use crate::record::Unit;

#[derive(Default)]
pub struct Unpaired {
    /// Ends whose start is not in the recording.
    pub without_start: u64,
    /// Starts without an end that may not have lasted to the end of the recording, and the time
    /// from them to that.
    still_open: u64,
    open_nanos: i128,
    /// Those during which events were lost.
    pub broken: u64,
    /// Those that a wrong event followed, though no loss was recorded.
    pub mismatched: u64,
    /// Those that were open together under one key.
    pub overlapping: u64,
    /// Calls within a call that was not timed.
    pub inside_untimed: u64,
    /// Those of threads that have no id where perf ran.
    pub outside_namespace: u64,
}

impl Unpaired {
    /// Counts one that began at `start` and has not ended by `end`.
    pub fn leave_open(&mut self, start: Moment, end: Moment) {
        match end.since(start) {
            Some(nanos) => {
                self.still_open += 1;
                self.open_nanos += i128::from(nanos);
            }
            None => self.broken += 1,
        }
    }

    /// Counts one that began at `start`, and whose end should have come before `now`.
    pub fn miss_end(&mut self, start: Moment, now: Moment) {
        match now.since(start) {
            Some(_) => self.mismatched += 1,
            None => self.broken += 1,
        }
    }

    /// `noun` is what was to be timed, such as `wait`.
    pub fn warn(&self, noun: &str, diagnostics: &Diagnostics) {
        let lasted = match self.open_nanos {
            0 => String::new(),
            nanos => format!(" ({} so far)", Unit::Nanoseconds.show(nanos)),
        };
        let reasons = [
            (self.without_start, "with no start in the recording"),
            (self.still_open, &format!("with no end in the recording{lasted}")),
            (self.broken, "broken by lost events"),
            (self.mismatched, "with an event missing"),
            (self.overlapping, "open together under one key"),
            (self.inside_untimed, "within those"),
            (self.outside_namespace, "outside perf's PID namespace"),
        ];
        let all: u64 = reasons.iter().map(|(count, _)| count).sum();
        let given = reasons.iter().filter(|(count, _)| *count > 0);
        let list: Vec<String> = given.map(|(count, reason)| format!("{count} {reason}")).collect();
        if all > 0 {
            let message = format_args!("left out {}: {}", plural(all, noun), list.join(", "));
            diagnostics.warn("what was not timed", message);
        }
    }
}
