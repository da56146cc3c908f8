//! The limit on the tables that a reader keeps of one file: its strings, frames, nodes and stacks.
//!
//! Such tables compress a thousandfold, so the size of a file says little about theirs.

use std::cell::Cell;
use std::rc::Rc;

use crate::io::{Error, Result};

/// Enough for about two million nodes of a V8 profile, or as many locations of pprof's.
pub const MOST_BYTES: usize = 512 << 20;

/// What an entry costs beside itself, on average: an index, or the allocator's header.
const OVERHEAD: usize = 32;

/// Counts the bytes in the tables of a file. A clone counts along with the original.
#[derive(Clone, Default)]
pub struct Room(Rc<Cell<usize>>);

impl Room {
    /// Call it before adding a `T` that owns `extra` more bytes to a table. Tables grow by
    /// doubling, so half as much again is counted for the part that is still empty.
    #[inline]
    pub fn add<T>(&self, extra: usize) -> Result<()> {
        self.take(size_of::<T>() * 3 / 2 + OVERHEAD + extra)
    }

    #[inline]
    pub fn take(&self, bytes: usize) -> Result<()> {
        self.count(bytes);
        self.check()
    }

    /// Like [`Room::take`], for a caller that calls [`Room::check`] later.
    #[inline]
    pub fn count(&self, bytes: usize) {
        self.0.set(self.0.get().saturating_add(bytes));
    }

    /// Fails if the limit has been passed.
    #[inline]
    pub fn check(&self) -> Result<()> {
        if self.0.get() > MOST_BYTES { Err(too_large()) } else { Ok(()) }
    }

    /// What is left, for tables that will be dropped before the next are made.
    pub fn remainder(&self) -> Room {
        Room(Rc::new(Cell::new(self.0.get())))
    }
}

#[cold]
pub fn too_large() -> Error {
    Error::unreadable(format!(
        "its tables of names and stacks are over the limit of {} MiB; record a shorter profile",
        MOST_BYTES >> 20
    ))
}
