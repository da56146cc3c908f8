//! Selection by time, in whole nanoseconds and with both ends included.

use std::ops::{Range, RangeInclusive};

use crate::io::{Error, Result, refuse};
use crate::record::Argument;

#[derive(Default)]
pub struct TimeWindow {
    pub starts: Vec<u64>,
    pub ends: Vec<u64>,
    pub durations: Vec<u64>,
    /// From `--time`.
    ranges: Vec<RangeInclusive<i128>>,
    /// Whether the times above count from the earliest sample.
    pub relative: bool,
}

impl TimeWindow {
    /// Adds `A,B`, or several with spaces between them as perf takes them.
    pub fn add_ranges(&mut self, ranges: &Argument) -> Result<()> {
        if ranges.as_bytes().contains(&b'%') {
            return Err(Error::usage("percentages are not supported; use times with --relative"));
        }
        let is_blank = ranges.as_bytes().trim_ascii().is_empty();
        for range in ranges.split(b' ').filter(|range| is_blank || !range.as_bytes().is_empty()) {
            let bound = |value: &Argument, open: i128| match value.as_bytes() {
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
        refuse([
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

    pub fn is_given(&self) -> bool {
        !(self.starts.is_empty()
            && self.ends.is_empty()
            && self.durations.is_empty()
            && self.ranges.is_empty())
    }

    /// Whether the window depends on the time of the earliest sample.
    pub fn needs_origin(&self) -> bool {
        self.relative
            || (self.starts.is_empty() && self.ends.is_empty() && !self.durations.is_empty())
    }

    /// The times that are inside, given that of the earliest sample.
    pub(super) fn times(&self, earliest: u64) -> Times {
        // Beyond any time, with room to add to it.
        const NEVER: i128 = 1 << 100;
        let origin = if self.relative { i128::from(earliest) } else { 0 };
        let absolute = |time: &u64| origin + i128::from(*time);
        let duration = self.durations.iter().max().map_or(NEVER, |&duration| duration.into());
        let (starts, ends) = (self.starts.iter().map(absolute), self.ends.iter().map(absolute));
        // A duration runs from the start, else up to the end, else from the earliest sample.
        let bounds: Vec<(i128, i128)> = if !self.starts.is_empty() {
            let end = ends.max().unwrap_or(NEVER);
            starts.map(|start| (start, end.min(start + duration))).collect()
        } else if !self.ends.is_empty() {
            ends.map(|end| (end - duration, end)).collect()
        } else {
            vec![(earliest.into(), i128::from(earliest) + duration)]
        };
        let always = [-NEVER..=NEVER];
        let ranges = if self.ranges.is_empty() { &always[..] } else { &self.ranges };
        let shared = bounds.iter().flat_map(|&(first, last)| {
            ranges.iter().map(move |range| {
                let [from, to] = [range.start(), range.end()].map(|it| it.saturating_add(origin));
                first.max(from)..last.min(to) + 1
            })
        });
        Times::new(shared.collect())
    }
}

/// Stretches of time in rising order, of which no two touch.
pub(super) struct Times(Vec<Range<i128>>);

impl Times {
    fn new(mut ranges: Vec<Range<i128>>) -> Times {
        ranges.retain(|range| !range.is_empty());
        ranges.sort_by_key(|range| range.start);
        ranges.dedup_by(|next, kept| {
            let touches = next.start <= kept.end;
            if touches {
                kept.end = kept.end.max(next.end);
            }
            touches
        });
        Times(ranges)
    }

    /// All other times.
    pub fn inverted(&self) -> Times {
        let starts = [i128::MIN].into_iter().chain(self.0.iter().map(|range| range.end));
        let ends = self.0.iter().map(|range| range.start).chain([i128::MAX]);
        Times::new(starts.zip(ends).map(|(start, end)| start..end).collect())
    }

    #[inline]
    pub fn contains(&self, time: u64) -> bool {
        self.0.iter().any(|range| range.contains(&time.into()))
    }

    /// The parts of `span` that are inside.
    pub fn parts_of(&self, span: Range<u64>) -> impl Iterator<Item = Range<u64>> {
        let clamp = move |time: i128| time.clamp(span.start.into(), span.end.into()) as u64;
        let parts = self.0.iter().map(move |range| clamp(range.start)..clamp(range.end));
        parts.filter(|part| !part.is_empty())
    }
}
