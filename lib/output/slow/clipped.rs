//! The records of the slow spans.

use std::ops::Range;

use super::{Part, SLOW, Verdict, View};
use crate::filter::wait::stretch::take_number;
use crate::io::{Output, Result};
use crate::record::{Record, Sample, Time, span};
use crate::tally::{Budget, Tally};

/// The kinds of [`Part`].
const MEASURED: u64 = 0;
const CLAIMED: u64 = 1;
const SAMPLED: u64 = 2;

/// Which parts count is known only after the last, so all are held.
pub struct Clipped {
    /// The times, the kind and the bounds of each, and then its record.
    parts: Tally<0>,
}

impl View for Clipped {
    fn pack(&mut self, record: &Record<'_>, out: &mut Vec<u8>) -> Result<()> {
        out.extend_from_slice(record.as_bytes());
        Ok(())
    }

    fn add_part(&mut self, line: &[u8], part: Part) -> Result<()> {
        let (kind, times, within) = match part {
            Part::Measured(times) => (MEASURED, times, 0..0),
            Part::Claimed(times) => (CLAIMED, times, 0..0),
            Part::Sampled { times, within } => (SAMPLED, times, within),
        };
        let numbers =
            [times.start, times.end, kind, within.start, within.end].map(u64::to_be_bytes);
        self.parts.add(&[numbers.as_flattened(), line].concat(), [])
    }
}

impl Clipped {
    pub fn new(budget: &Budget) -> Clipped {
        Clipped { parts: Tally::new(budget) }
    }

    pub fn write(self, verdict: &Verdict, out: &Output) -> Result<()> {
        let (mut sample, scale) = (Sample::default(), verdict.scale(SLOW));
        self.parts.finish(|mut key, []| {
            let [start, end, kind, first, last] = [(); 5].map(|()| take_number(&mut key));
            let record = Record::parse(key)?;
            match (kind, verdict.has_clock) {
                (CLAIMED, true) | (SAMPLED, false) => Ok(()),
                (SAMPLED, true) => {
                    let times =
                        fitted(start, ((end - start) as f64 * scale).round() as u64, first..last);
                    sample.load(&record)?;
                    sample.time = Some(Time::new(times.start, 9));
                    sample.value = (times.end - times.start) as i64;
                    sample.write(out)
                }
                _ => out.with(|out| span::write_part(&record, start..end, out)),
            }
        })?;
        verdict.losses.each().try_for_each(|loss| loss.to_sample().write(out))
    }
}

/// A sample that was taken in a span counts in full, so it is moved back rather than cut.
fn fitted(start: u64, length: u64, within: Range<u64>) -> Range<u64> {
    let end = start.saturating_add(length).min(within.end);
    end.saturating_sub(length).max(within.start)..end
}
