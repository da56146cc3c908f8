//! Values for ranges of addresses, where the newest range wins.

use std::ops::Range;
use std::sync::Arc;

/// A piece is split when it has more ranges than this.
const PIECE: usize = 96;

/// Disjoint ranges in order, in pieces of which none is empty. Clones share their pieces, and a
/// change copies only the one that it touches, so a forked process pays little for its maps.
#[derive(Clone)]
pub struct RangeMap<T>(Vec<Piece<T>>);

#[derive(Clone)]
struct Piece<T> {
    /// That of the first range, so that a search looks into only one piece.
    start: u64,
    ranges: Arc<Vec<RangeValue<T>>>,
}

#[derive(Clone)]
struct RangeValue<T> {
    range: Range<u64>,
    value: T,
}

impl<T> Default for RangeMap<T> {
    fn default() -> RangeMap<T> {
        RangeMap(Vec::new())
    }
}

impl<T: Clone> RangeMap<T> {
    /// Inserts `ranges` in the order of their starts, which is much the quickest.
    pub fn sorted(mut ranges: Vec<(Range<u64>, T)>) -> RangeMap<T> {
        radsort::sort_by_key(&mut ranges, |(range, _)| range.start);
        let mut map = RangeMap::default();
        ranges.into_iter().for_each(|(range, value)| map.insert(range, value));
        map
    }

    /// Covers `range` with `value`. What sticks out of it on either side stays.
    pub fn insert(&mut self, range: Range<u64>, value: T) {
        if range.is_empty() {
            return;
        }
        let highest = self.0.last().and_then(|piece| piece.ranges.last());
        if highest.is_none_or(|highest| highest.range.end <= range.start) {
            return match self.0.last_mut().filter(|piece| piece.ranges.len() < PIECE) {
                Some(piece) => Arc::make_mut(&mut piece.ranges).push(RangeValue { range, value }),
                None => self.0.push(Piece::new(vec![RangeValue { range, value }])),
            };
        }
        // Of the pieces that it reaches, only the first and the last can stick out.
        let (first, last) = (self.piece_at(range.start), self.piece_at(range.end - 1));
        let last = self.0.drain(first + 1..last + 1).next_back();
        let Piece { start, ranges } = &mut self.0[first];
        *start = range.start.min(*start);
        let piece = Arc::make_mut(ranges);
        piece.extend(last.into_iter().flat_map(|last| Arc::unwrap_or_clone(last.ranges)));

        let from = piece.partition_point(|entry| entry.range.end <= range.start);
        let to = piece.partition_point(|entry| entry.range.start < range.end);
        let part = |entry: &RangeValue<T>, range: Range<u64>| {
            (!range.is_empty()).then(|| RangeValue { range, value: entry.value.clone() })
        };
        let below = piece[from..to].first().and_then(|it| part(it, it.range.start..range.start));
        let above = piece[from..to].last().and_then(|it| part(it, range.end..it.range.end));
        piece.splice(
            from..to,
            [below, Some(RangeValue { range, value }), above].into_iter().flatten(),
        );
        if piece.len() > PIECE {
            let upper = piece.split_off(piece.len() / 2);
            piece.shrink_to_fit();
            self.0.insert(first + 1, Piece::new(upper));
        }
    }

    /// The value at `address`, and the range over which it holds.
    #[inline]
    pub fn get(&self, address: u64) -> Option<(Range<u64>, &T)> {
        let piece = &self.0.get(self.piece_at(address))?.ranges;
        let RangeValue { range, value } =
            piece.get(piece.partition_point(|it| it.range.end <= address))?;
        (range.start <= address).then(|| (range.clone(), value))
    }

    /// The parts of `range` that have a value, highest first.
    pub fn within(&self, range: Range<u64>) -> impl Iterator<Item = (Range<u64>, &T)> {
        let pieces = self.0.iter().take(self.piece_at(range.end) + 1).rev();
        let entries = pieces.flat_map(|piece| piece.ranges.iter().rev());
        let below = entries.skip_while(move |entry| entry.range.start >= range.end);
        let parts = below.map(move |RangeValue { range: own, value }| {
            (own.start.max(range.start)..range.end.min(own.end), value)
        });
        parts.take_while(|(part, _)| !part.is_empty())
    }

    /// The last piece that starts at or below `address`, or else the first.
    #[inline]
    fn piece_at(&self, address: u64) -> usize {
        self.0.partition_point(|piece| piece.start <= address).saturating_sub(1)
    }
}

impl<T> Piece<T> {
    fn new(ranges: Vec<RangeValue<T>>) -> Piece<T> {
        Piece { start: ranges[0].range.start, ranges: Arc::new(ranges) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_agrees_with_an_array_and_leaves_its_clones_alone() {
        let mut rng = fastrand::Rng::with_seed(1);
        let (mut map, mut array) = (RangeMap::default(), vec![None; 3000]);
        let mut states = Vec::new();
        for value in 0..6000 {
            let start = rng.usize(..array.len());
            let longest = if value % 500 == 499 { 1500 } else { 4 };
            let end = array.len().min(start + rng.usize(..longest));
            map.insert(start as u64..end as u64, value);
            array[start..end].fill(Some(value));
            states.extend((value % 100 == 0).then(|| (map.clone(), array.clone())));
        }
        for (map, array) in states {
            for (address, wanted) in (0..).zip(&array) {
                let found = map.get(address);
                assert_eq!(found.as_ref().map(|(_, value)| **value), *wanted);
                assert!(
                    found.into_iter().flat_map(|it| it.0).all(|at| array[at as usize] == *wanted)
                );
            }
        }
    }
}
