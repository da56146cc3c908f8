//! What the time between two clock samples of a running thread means.
//!
//! The clock's timer cannot fire while the host of a virtual machine has taken the CPU away, or
//! while interrupts are off. It then fires once, where the thread was held up, and perf gives that
//! sample one period however many have passed. But a clock that runs only in user code or only in
//! the kernel leaves the same gaps, and those are not the next sample's. `--all-user` does not show
//! in the event's name, so it takes samples of both kinds to rule that out.

use bstr::ByteSlice;

use crate::io::{Diagnostics, Result};
use crate::record::{Column, Record, Unit, dso};

#[derive(Default)]
pub struct Coverage {
    /// Where the event's name says that the clock did not run: `in` or `outside` the kernel.
    excluded: Option<&'static str>,
    has_user: bool,
    has_kernel: bool,
    /// The nanoseconds that samples were given, and those of the gaps that none was.
    sampled: u64,
    unsampled: u64,
}

impl Coverage {
    pub fn set_event(&mut self, event: &[u8]) {
        let modifiers = event.rfind_byteset(b":/").map_or(&b""[..], |at| &event[at..]);
        self.excluded = match (modifiers.contains(&b'u'), modifiers.contains(&b'k')) {
            (true, false) => Some("in"),
            (false, true) => Some("outside"),
            _ => None,
        };
    }

    /// How many periods the sample `record` weighs, if its thread had run for `gap` without one.
    #[inline]
    pub fn periods(&mut self, record: &Record<'_>, period: u64, gap: u64) -> Result<u64> {
        if !(self.has_user && self.has_kernel) {
            let is_kernel = is_in_kernel(record)?;
            // Where the samples do not tell, there is only the name to go by.
            self.has_kernel |= is_kernel != Some(false);
            self.has_user |= is_kernel != Some(true);
        }
        let passed = (gap / period).max(1);
        let is_whole = self.excluded.is_none() && self.has_user && self.has_kernel;
        let periods = if is_whole { passed } else { 1 };
        self.sampled = self.sampled.saturating_add(periods * period);
        self.unsampled = self.unsampled.saturating_add((passed - periods) * period);
        Ok(periods)
    }

    pub fn warn(&self, diagnostics: &Diagnostics) {
        let gap = match self.excluded {
            Some(place) => {
                format!("the clock did not run {place} the kernel, so the time there is missing")
            }
            None if self.unsampled > self.sampled / 10 => format!(
                "{} of running time has no samples and is missing, as with --all-user",
                Unit::Nanoseconds.show(self.unsampled.into())
            ),
            None => return,
        };
        let message = format_args!("{gap}; record without the clock to measure all running time");
        diagnostics.warn("the recording", message);
    }
}

/// Whether the sample was taken in the kernel, if its file or its address tells.
fn is_in_kernel(record: &Record<'_>) -> Result<Option<bool>> {
    let file = record.leaf_dso()?.as_encoded();
    let address = record.text(Column::Addrs).as_encoded().rsplit_str(";").next().unwrap_or(b"");
    let digits = address.iter().filter(|byte| **byte != b'~').take_while(|byte| **byte != b'+');
    // The kernel has the top half of the address space.
    let is_kernel = dso::is_kernel(file) || digits.count() == 16;
    Ok((!file.is_empty() || !address.is_empty()).then_some(is_kernel))
}
