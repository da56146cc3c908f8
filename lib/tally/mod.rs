//! Sums by key, within a memory cap.
//!
//! Keys are added up in a [`Table`] until it outgrows its budget. It is then sorted and written
//! to a temporary file as one run, and in the end the runs are merged. Either way the result is
//! the same: every key once, in byte order, with its exact sums.
//!
//! [`Tally`] takes any bytes as a key. [`Stacks`] is for keys made of frames, and stores each
//! distinct frame once.

mod keys;
mod merge;
mod runs;
mod stacks;
mod table;

pub use keys::Tally;
pub use stacks::Stacks;
pub use table::Table;

/// `N` sums. Each record adds at most 64 bits, so no input is long enough to overflow them.
pub type Sums<const N: usize> = [i128; N];

/// The part of a tool's memory cap that its tallies may use between them. The rest is for the
/// program itself, its buffers and a decompressor.
pub fn budget(cap: usize) -> usize {
    cap - (cap / 3).min(32 << 20)
}

#[inline]
pub fn add<const N: usize>(total: &mut Sums<N>, more: Sums<N>) {
    total.iter_mut().zip(more).for_each(|(total, more)| *total += more);
}

/// How many bytes at the start are the same.
#[inline]
pub fn common_len(a: &[u8], b: &[u8]) -> usize {
    let chunks = a.as_chunks::<16>().0.iter().zip(b.as_chunks::<16>().0);
    let whole = 16 * chunks.take_while(|(a, b)| a == b).count();
    whole + a[whole..].iter().zip(&b[whole..]).take_while(|(a, b)| a == b).count()
}
