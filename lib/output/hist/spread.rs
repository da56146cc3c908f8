//! The distribution of one group's values, in bounded memory.
//!
//! Values that agree in their sign and their eight leading bits share a bucket, so they differ by
//! less than one part in 128. A bucket keeps its highest value, which stands for all of them.
//! That makes every percentile a value that occurred, and the maximum exact.

use std::ops::RangeInclusive;

/// How many bits after the leading one tell buckets apart.
const PRECISION: u32 = 7;

#[derive(Default)]
pub struct Spread {
    /// Only those with a value in them, lowest first.
    buckets: Vec<Bucket>,
}

#[derive(Clone, Copy)]
pub struct Bucket {
    pub highest: i64,
    pub count: u64,
    pub sum: i128,
}

/// The values of one sign that have the same number of bits: one bar of a histogram.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Bin(pub i8);

impl Bucket {
    pub fn of(value: i64) -> Bucket {
        Bucket { highest: value, count: 1, sum: value.into() }
    }
}

/// The values that share a bucket with `value`.
#[inline]
fn neighbours(value: i64) -> RangeInclusive<i64> {
    let size = value.unsigned_abs();
    let ignored = (1 << size.max(1).ilog2().saturating_sub(PRECISION)) - 1;
    let (least, most) = (size & !ignored, size | ignored);
    match value {
        0.. => least.cast_signed()..=most.cast_signed(),
        _ => 0i64.saturating_sub_unsigned(most)..=0i64.saturating_sub_unsigned(least),
    }
}

impl Spread {
    #[inline]
    pub fn add(&mut self, more: Bucket) {
        let range = neighbours(more.highest);
        let at = self.buckets.partition_point(|bucket| bucket.highest < *range.start());
        match self.buckets.get_mut(at).filter(|bucket| bucket.highest <= *range.end()) {
            Some(bucket) => {
                bucket.highest = bucket.highest.max(more.highest);
                bucket.count += more.count;
                bucket.sum += more.sum;
            }
            None => self.buckets.insert(at, more),
        }
    }

    pub fn buckets(&self) -> &[Bucket] {
        &self.buckets
    }

    /// The bytes in use.
    #[inline]
    pub fn size(&self) -> usize {
        self.buckets.capacity() * size_of::<Bucket>()
    }

    pub fn count(&self) -> i128 {
        self.buckets.iter().map(|bucket| i128::from(bucket.count)).sum()
    }

    pub fn sum(&self) -> i128 {
        self.buckets.iter().map(|bucket| bucket.sum).sum()
    }

    /// The least value that `percent` of all values do not exceed, or one less than 1% above it.
    pub fn percentile(&self, percent: i128) -> i128 {
        let (wanted, mut seen) = (self.count() * percent, 0);
        let reached = self.buckets.iter().find(|bucket| {
            seen += i128::from(bucket.count);
            seen * 100 >= wanted
        });
        reached.map_or(0, |bucket| bucket.highest.into())
    }

    /// The bins that have values in them and how many, lowest first. No bucket lies in two bins,
    /// so the counts are exact.
    pub fn bins(&self) -> impl Iterator<Item = (Bin, u64)> {
        let runs = self.buckets.chunk_by(|a, b| Bin::of(a.highest) == Bin::of(b.highest));
        runs.map(|run| (Bin::of(run[0].highest), run.iter().map(|bucket| bucket.count).sum()))
    }
}

impl Bin {
    fn of(value: i64) -> Bin {
        let bits = (u64::BITS - value.unsigned_abs().leading_zeros()) as i8;
        Bin(if value < 0 { -bits } else { bits })
    }

    pub fn values(self) -> RangeInclusive<i128> {
        let end = 1i128 << self.0.unsigned_abs();
        if self.0 < 0 { 1 - end..=-end / 2 } else { end / 2..=end - 1 }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bucket_is_narrow_and_lies_in_one_bin() {
        let mut rng = fastrand::Rng::with_seed(1);
        let random = (0..100_000).map(|_| rng.i64(..) >> rng.u32(..64));
        for value in random.chain([i64::MIN, -1, 0, 1, 255, 256, i64::MAX]) {
            let range = neighbours(value);
            assert!(range.contains(&value));
            assert!(range.end().abs_diff(*range.start()) <= value.unsigned_abs() / 128);
            for end in [*range.start(), *range.end()] {
                assert_eq!(neighbours(end), range);
                assert!(Bin::of(value).values().contains(&end.into()));
            }
        }
    }
}
