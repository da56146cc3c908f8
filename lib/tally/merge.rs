//! Merges sorted runs into one sorted stream.

use std::cmp::Ordering;
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;

use super::runs::{Reader, Visit};
use crate::io::Result;

/// Hands over each key once, with its sums from all `readers` added up.
pub(super) fn merge<const N: usize>(
    readers: Vec<Reader<'_, N>>,
    visit: Visit<'_, N>,
) -> Result<()> {
    let mut heap = BinaryHeap::new();
    for mut reader in readers {
        if reader.advance()? {
            heap.push(Smallest(Box::new(reader)));
        }
    }
    let mut key = Vec::new();
    while let Some(first) = heap.peek() {
        key.clone_from(&first.0.key);
        let mut sums = [0; N];
        while let Some(mut top) = heap.peek_mut().filter(|top| top.0.key == key) {
            super::add(&mut sums, top.0.sums);
            if !top.0.advance()? {
                PeekMut::pop(top);
            }
        }
        visit(&key, sums)?;
    }
    Ok(())
}

/// Puts the reader with the smallest key on top of the heap.
struct Smallest<'a, const N: usize>(Box<Reader<'a, N>>);

impl<const N: usize> Ord for Smallest<'_, N> {
    fn cmp(&self, other: &Self) -> Ordering {
        other.0.key.cmp(&self.0.key)
    }
}

impl<const N: usize> PartialOrd for Smallest<'_, N> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl<const N: usize> PartialEq for Smallest<'_, N> {
    fn eq(&self, other: &Self) -> bool {
        self.0.key == other.0.key
    }
}

impl<const N: usize> Eq for Smallest<'_, N> {}
