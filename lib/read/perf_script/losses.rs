//! The losses that have no line with a time of their own.
//!
//! perf may report one loss three times: in a `PERF_RECORD_LOST` line, in a total at the end, and
//! in a message that lands anywhere. So totals and messages wait for the end of the text, and only
//! what the lines have not counted becomes a record.

use bstr::ByteSlice;

use super::side_band::SideBand;
use crate::record::loss::Loss;
use crate::record::{Time, number};

/// What one of perf's messages says about missing samples.
#[derive(Clone, Copy)]
pub(super) enum Told {
    /// A buffer was full, and the message does not say how many samples that cost.
    Uncounted,
    /// `Processed 812 samples and lost 7.50%!`
    Share,
    /// It starts with the number of samples that `perf script` left out.
    LeftOut,
}

#[derive(Default)]
pub(super) struct PendingLosses {
    /// The sum of the `PERF_RECORD_LOST` lines.
    in_lines: u64,
    /// The sum of the totals at the end.
    in_totals: u64,
    /// The same total, from a message.
    in_message: u64,
    has_uncounted: bool,
    /// Samples that perf or this reader had to leave out, and that have no record yet.
    pub left_out: u64,
    /// The last line of the last sample that could not be read.
    unreadable_line: Option<u64>,
    pub is_cut: bool,
}

impl PendingLosses {
    /// Counts a `PERF_RECORD_` line. Returns whether it is to be a record in its own place.
    pub fn add_line(&mut self, line: SideBand, time: Option<Time>) -> bool {
        match line {
            SideBand::Lost(count) => self.in_lines = self.in_lines.saturating_add(count),
            SideBand::LostSamples(count) if time.is_none_or(|time| time.nanos() == 0) => {
                self.in_totals = self.in_totals.saturating_add(count);
                return false;
            }
            SideBand::LostSamples(_) | SideBand::Switch(_) => {}
        }
        true
    }

    pub fn add_message(&mut self, told: Told, message: &[u8]) {
        let words = || message.trim_ascii().split(u8::is_ascii_whitespace);
        let count = || words().find_map(number::parse::<u64>);
        let percent = || {
            let word = words().next_back()?.strip_suffix(b"%!")?;
            word.to_str().ok()?.parse::<f64>().ok()
        };
        match (told, count(), percent()) {
            (Told::LeftOut, Some(count), _) => self.left_out = self.left_out.saturating_add(count),
            (Told::Share, Some(all), Some(percent)) => {
                let lost = (all as f64 * percent / 100.0).round() as u64;
                self.in_message = self.in_message.saturating_add(lost);
            }
            _ => self.has_uncounted = true,
        }
    }

    /// Notes a line that has a frame and belongs to no sample. The frames of one call chain, which
    /// start with a tab, count once.
    pub fn add_stray_frame(&mut self, number: u64, line: &[u8]) {
        let follows = self.unreadable_line.replace(number) == Some(number - 1);
        if !(follows && line.starts_with(b"\t")) {
            self.left_out = self.left_out.saturating_add(1);
        }
    }

    pub fn take_left_out(&mut self) -> Option<Loss> {
        (self.left_out > 0).then(|| Loss::overflow(Some(std::mem::take(&mut self.left_out))))
    }

    /// Takes the next of the losses that are due at the end of the text.
    pub fn take_last(&mut self) -> Option<Loss> {
        let total = self.in_totals.max(self.in_message);
        let is_uncounted = std::mem::take(&mut self.has_uncounted);
        if total > self.in_lines {
            let missed = total - self.in_lines;
            self.in_lines = total;
            return Some(Loss::overflow(Some(missed)));
        }
        if is_uncounted && self.in_lines == 0 {
            return Some(Loss::overflow(None));
        }
        self.take_left_out().or_else(|| std::mem::take(&mut self.is_cut).then_some(Loss::CUT))
    }
}
