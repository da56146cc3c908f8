//! Selection by time, in whole nanoseconds and with both ends included.

use std::ops::RangeInclusive;

use crate::cli::{self, Value};
use crate::io::{Error, Result};

#[derive(Default)]
pub struct TimeWindow {
    pub starts: Vec<u64>,
    pub ends: Vec<u64>,
    pub durations: Vec<u64>,
    /// From `--time`.
    ranges: Vec<RangeInclusive<i128>>,
    /// Whether the times above count from the first sample.
    pub relative: bool,
}

impl TimeWindow {
    /// Adds `A,B`, or several with spaces between them as perf takes them.
    pub fn add_ranges(&mut self, ranges: &Value) -> Result<()> {
        if ranges.as_bytes().contains(&b'%') {
            return Err(Error::usage("percentages are not supported; use times with --relative"));
        }
        let is_blank = ranges.as_bytes().trim_ascii().is_empty();
        for range in ranges.split(b' ').filter(|range| is_blank || !range.as_bytes().is_empty()) {
            let bound = |value: &Value, open: i128| match value.as_bytes() {
                b"" => Ok(open),
                _ => value.nanos().map(i128::from),
            };
            let (first, last) = match &range.split(b',').collect::<Vec<_>>()[..] {
                [first, last] => (bound(first, i128::MIN)?, bound(last, i128::MAX)?),
                _ => return Err(range.is_not("two times with a comma between them")),
            };
            if first > last {
                return Err(range.is_not("a range that runs forwards"));
            }
            self.ranges.push(first..=last);
        }
        Ok(())
    }

    pub(super) fn check(&self) -> Result<()> {
        let widest = self.starts.iter().min().zip(self.ends.iter().max());
        cli::refuse([
            (widest.is_some_and(|(start, end)| start > end), "--end is before --start"),
            (self.relative && !self.is_given(), "--relative needs --start, --end or --time"),
        ])
    }

    /// Whether the window is over by `earliest`, as one that was meant to count from there is.
    pub(super) fn seems_relative(&self, earliest: u64) -> bool {
        let by_duration = self.starts.iter().max().zip(self.durations.iter().max());
        let ends = [
            self.ends.iter().max().map(|&end| end.into()),
            by_duration.map(|(&start, &duration)| i128::from(start) + i128::from(duration)),
            self.ranges.iter().map(|range| *range.end()).max(),
        ];
        !self.relative && ends.into_iter().flatten().any(|end| end < earliest.into())
    }

    pub(super) fn is_given(&self) -> bool {
        !(self.starts.is_empty()
            && self.ends.is_empty()
            && self.durations.is_empty()
            && self.ranges.is_empty())
    }

    /// Whether `time` is inside, given the time of the first sample.
    #[inline]
    pub(super) fn contains(&self, time: u64, first: u64) -> bool {
        let origin = if self.relative { i128::from(first) } else { 0 };
        let (time, first) = (i128::from(time) - origin, i128::from(first) - origin);
        let duration = self.durations.iter().max().map(|&duration| i128::from(duration));
        let is_within =
            |distance: i128| distance >= 0 && duration.is_none_or(|most| distance <= most);
        let mut since_starts = self.starts.iter().map(|&start| time - i128::from(start));
        let mut until_ends = self.ends.iter().map(|&end| i128::from(end) - time);
        // A duration runs from the start, else up to the end, else from the first sample.
        let is_inside = match (self.starts.is_empty(), self.ends.is_empty()) {
            (false, no_end) => {
                since_starts.any(is_within) && (no_end || until_ends.any(|left| left >= 0))
            }
            (true, false) => until_ends.any(is_within),
            (true, true) => duration.is_none() || is_within(time - first),
        };
        is_inside
            && (self.ranges.is_empty() || self.ranges.iter().any(|range| range.contains(&time)))
    }
}
