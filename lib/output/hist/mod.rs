//! How the values of each group are distributed.

mod print;
mod spread;

use self::spread::{Bin, Bucket, Spread};
use crate::io::{Diagnostics, Error, Result};
use crate::profile::key::{Groups, Keys, Ranking, Sections};
use crate::profile::{Events, Names, Totals};
use crate::record::{Record, span};
use crate::tally::Budget;

/// What `--sort` says.
#[derive(Clone, Copy, Default)]
pub enum Order {
    Count,
    #[default]
    Sum,
    Mean,
    Percentile(i128),
    Name,
}

/// If the event is among the keys, each event is ranked apart. Otherwise it must be given one.
pub struct Distributions {
    keys: Keys,
    /// Numbers the groups, and takes over the count and sum of each bucket when memory is full.
    groups: Groups<2>,
    /// By the number of the group.
    spreads: Vec<Spread>,
    /// The bytes that the spreads point to.
    size: usize,
    budget: Budget,
}

/// What is known of one group in the end.
struct Distribution<'a> {
    /// See [`Keys::cells`].
    name: &'a [u8],
    count: i128,
    sum: i128,
    /// One for each of [`PERCENTILES`].
    percentiles: [i128; 4],
    bins: Vec<(Bin, u64)>,
    /// All records of this group's event.
    totals: &'a Totals,
}

const PERCENTILES: [i128; 4] = [50, 90, 99, 100];

impl Distributions {
    pub fn new(keys: &Keys, budget: &Budget) -> Distributions {
        Distributions {
            keys: keys.clone(),
            groups: Groups::new(keys, Names::AS_RECORDED, budget),
            spreads: Vec::new(),
            size: 0,
            budget: budget.clone(),
        }
    }

    #[inline]
    pub fn add(&mut self, record: &Record<'_>) -> Result<()> {
        // The later part of a wait that a window has cut counts for nothing, but is one value.
        if record.count() != Some(1) && !(record.count() == Some(0) && span::of(record).is_some()) {
            return Err(merged(record));
        }
        let group = self.groups.number(record)? as usize;
        if group == self.spreads.len() {
            self.spreads.push(Spread::default());
            self.size += 2 * size_of::<Spread>();
        }
        let spread = &mut self.spreads[group];
        self.size -= spread.size();
        spread.add(Bucket::of(record.value()));
        self.size += spread.size();
        if self.groups.is_full(self.size) { self.spill() } else { Ok(()) }
    }

    /// Warns about the keys that no record had.
    pub fn warn(&self, diagnostics: &Diagnostics) {
        self.groups.warn(diagnostics);
    }

    /// A bucket's highest value cannot be added up, so it goes into the name.
    #[cold]
    fn spill(&mut self) -> Result<()> {
        let spreads = std::mem::take(&mut self.spreads);
        self.size = 0;
        self.groups.spill_details(|group| {
            let buckets = spreads[group as usize].buckets().iter();
            buckets.map(|bucket| (bucket.highest.to_be_bytes(), [bucket.count.into(), bucket.sum]))
        })
    }

    /// Calls `visit` for each group, in the order of their names.
    fn each_spread(
        groups: Groups<2>,
        mut visit: impl FnMut(&[u8], Spread) -> Result<()>,
    ) -> Result<()> {
        let (mut current, mut spread) = (Vec::new(), Spread::default());
        groups.finish(|detailed, [count, sum]| {
            let Some(([name @ .., b'\t'], highest)) = detailed.split_last_chunk() else {
                unreachable!("`spill` gives every name a detail")
            };
            if name != current && !spread.buckets().is_empty() {
                visit(&current, std::mem::take(&mut spread))?;
            }
            name.clone_into(&mut current);
            spread.add(Bucket { highest: i64::from_be_bytes(*highest), count: count as u64, sum });
            Ok(())
        })?;
        if spread.buckets().is_empty() { Ok(()) } else { visit(&current, spread) }
    }

    /// Calls `visit` for the first `limit` groups of each event, or all if that is 0. Returns how
    /// many were left out.
    fn finish(
        mut self,
        events: &Events,
        order: Order,
        limit: usize,
        mut visit: impl FnMut(Distribution<'_>) -> Result<()>,
    ) -> Result<u64> {
        self.spill()?;
        let Distributions { keys, groups, budget, .. } = self;
        let sections = Sections::new(&keys, events);
        let mut ranking = Ranking::<6>::new(limit, &budget);
        Distributions::each_spread(groups, |name, spread| {
            let (count, sum) = (spread.count(), spread.sum());
            let score = match order {
                Order::Count => count,
                Order::Sum => sum,
                Order::Mean => Ranking::<6>::score(sum as f64 / count as f64),
                Order::Percentile(percent) => spread.percentile(percent),
                Order::Name => 0,
            };
            let [p50, p90, p99, max] = PERCENTILES.map(|percent| spread.percentile(percent));
            let figures = [count, sum, p50, p90, p99, max];
            ranking.add(sections.place(name), score, &with_bins(name, &spread), figures)
        })?;
        ranking.finish(|packed, [count, sum, percentiles @ ..]| {
            let (name, bins) = split_bins(packed);
            let totals = sections.totals(name);
            visit(Distribution { name, count, sum, percentiles, bins, totals })
        })
    }
}

/// A ranking carries only a few numbers, so the bins travel after the name: a tab, nine bytes for
/// each, and how many there are.
fn with_bins(name: &[u8], spread: &Spread) -> Vec<u8> {
    let mut packed = [name, b"\t"].concat();
    for (bin, count) in spread.bins() {
        packed.push(bin.0.cast_unsigned());
        packed.extend(count.to_be_bytes());
    }
    packed.push(spread.bins().count() as u8);
    packed
}

fn split_bins(packed: &[u8]) -> (&[u8], Vec<(Bin, u64)>) {
    let end = packed.len() - 1;
    let start = end - 9 * usize::from(packed[end]);
    let unpack = |&[bin, count @ ..]: &[u8; 9]| (Bin(bin.cast_signed()), u64::from_be_bytes(count));
    (&packed[..start - 1], packed[start..end].as_chunks().0.iter().map(unpack).collect())
}

#[cold]
fn merged(record: &Record<'_>) -> Error {
    let samples = record.count().map_or("an unknown number of".into(), |count| count.to_string());
    Error::invalid(format!(
        "this record is the sum of {samples} samples, whose single values are gone; \
         use records that were not merged or folded, or rank the sums with pscat-top"
    ))
}
