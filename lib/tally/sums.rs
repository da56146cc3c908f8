//! Sums, in memory and in sorted runs.

use std::io;

use super::merge::Merge;
use super::runs::SpilledRuns;
use super::{Budget, varint};
use crate::io::{Error, ErrorKind, Result};

/// `N` sums. Each record adds at most 64 bits, so no input is long enough to overflow them.
pub type Sums<const N: usize> = [i128; N];

/// Receives keys in order.
pub(super) type Visit<'a, const N: usize> = &'a mut dyn FnMut(&[u8], Sums<N>) -> Result<()>;

#[inline]
pub fn add<const N: usize>(total: &mut Sums<N>, more: Sums<N>) {
    total.iter_mut().zip(more).for_each(|(total, more)| *total += more);
}

/// Adds a run of the keys that `produce` hands over, in order.
pub(super) fn spill<const N: usize>(
    runs: &mut SpilledRuns,
    produce: impl FnOnce(Visit<'_, N>) -> Result<()>,
) -> Result<()> {
    let mut value = Vec::new();
    let written = runs.write(|writer| {
        Ok(produce(&mut |key, sums| {
            value.clear();
            sums.into_iter().for_each(|sum| varint::push(&mut value, sum));
            writer.push(key, &value).map_err(failed)
        })?)
    });
    written.map_err(|err| err.downcast().unwrap_or_else(failed))
}

/// Hands over each key once, with its sums from all `runs` added up.
pub(super) fn merge<const N: usize>(
    mut runs: SpilledRuns,
    budget: &mut Budget,
    visit: Visit<'_, N>,
) -> Result<()> {
    let (mut merge, mut key) = (Merge::default(), Vec::new());
    let buffers = runs.move_to(&mut merge, budget.limit()).map_err(failed)?;
    budget.hold(buffers);
    while let Some(next) = merge.peek() {
        next.clone_into(&mut key);
        visit(&key, total(&mut merge, &key).map_err(failed)?)?;
    }
    Ok(())
}

/// Takes the next entry, which has `key`, and all others that have it.
#[inline]
fn total<const N: usize>(merge: &mut Merge, key: &[u8]) -> io::Result<Sums<N>> {
    let mut sums = [0; N];
    loop {
        let mut value = merge.pop()?;
        for sum in &mut sums {
            *sum += varint::read(&mut value)?;
        }
        if merge.peek() != Some(key) {
            return Ok(sums);
        }
    }
}

#[cold]
fn failed(err: io::Error) -> Error {
    Error::new(ErrorKind::Write, format!("{}, or raise --memory", Error::spilling(err)))
}
