//! What the readers of profiles in JSON share.
//!
//! An object's keys may come in any order, so a sample can seldom be written when it is met. Each
//! reader makes one pass with [`Json`], in which stacks go into a [`StackTree`] and whatever there
//! is one of for each sample goes into a [`Spool`]. It then writes what it has, even if that pass
//! ended in an error.

mod parser;
mod spool;
mod string;
mod tree;

pub use parser::{BILLION, Json, rounded};
pub use spool::{Spool, Spooled};
pub use tree::{DEEPEST, StackCursor, StackId, StackTree, too_deep};

use crate::io::{Error, Result};
use crate::record::Time;

/// The memory for each sort of samples by time.
pub const SORT_BUDGET: usize = 1 << 20;

/// The first fault that was found in a file. It waits until the samples have been written.
#[derive(Default)]
pub struct FirstDamage(Option<Error>);

impl FirstDamage {
    pub fn note(&mut self, result: Result<()>) {
        if let Err(err) = result {
            self.add(|| err);
        }
    }

    pub fn add(&mut self, fault: impl FnOnce() -> Error) {
        self.0.get_or_insert_with(fault);
    }

    pub fn is_found(&self) -> bool {
        self.0.is_some()
    }

    pub fn into_result(self) -> Result<()> {
        self.0.map_or(Ok(()), Err)
    }
}

/// A time for the first column, which has no room for a negative one.
pub fn time_stamp(nanos: i64) -> Option<Time> {
    let decimals = if nanos % 1000 == 0 { 6 } else { 9 };
    Some(Time::new(nanos.try_into().ok()?, decimals))
}
