//! Values for ranges of addresses, where the newest range wins.

use std::collections::BTreeMap;
use std::ops::Range;

/// Disjoint ranges, each stored under its start with its end.
#[derive(Clone)]
pub struct RangeMap<T>(BTreeMap<u64, (u64, T)>);

impl<T> Default for RangeMap<T> {
    fn default() -> RangeMap<T> {
        RangeMap(BTreeMap::new())
    }
}

impl<T: Clone> RangeMap<T> {
    /// Covers `range` with `value`. What sticks out of it on either side stays.
    pub fn insert(&mut self, range: Range<u64>, value: T) {
        if range.is_empty() {
            return;
        }
        while let Some((&start, (end, old))) = self.0.range_mut(..range.end).next_back()
            && *end > range.start
        {
            let above = (*end > range.end).then(|| (*end, old.clone()));
            if start < range.start {
                *end = range.start;
            } else {
                self.0.remove(&start);
            }
            self.0.extend(above.map(|above| (range.end, above)));
        }
        self.0.insert(range.start, (range.end, value));
    }

    /// The parts of `range` that have a value, highest first.
    pub fn within(&self, range: Range<u64>) -> impl Iterator<Item = (Range<u64>, &T)> {
        let below = self.0.range(..range.end).rev();
        let parts = below.map(move |(&start, (end, value))| {
            (start.max(range.start)..range.end.min(*end), value)
        });
        parts.take_while(|(part, _)| !part.is_empty())
    }

    /// The value at `address`, and the range over which it holds.
    #[inline]
    pub fn get(&self, address: u64) -> Option<(Range<u64>, &T)> {
        let (&start, (end, value)) = self.0.range(..=address).next_back()?;
        (address < *end).then_some((start..*end, value))
    }
}
