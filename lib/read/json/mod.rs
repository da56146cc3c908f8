//! What the readers of profiles in JSON share.
//!
//! An object's keys may come in any order, so a sample can seldom be written when it is met. Each
//! reader makes one pass with [`Json`], in which stacks go into a [`StackTree`] and whatever there
//! is one of for each sample goes into a [`Spool`]. It then writes what it has, even if that pass
//! ended in an error.

pub mod dotnet;
mod parser;
mod spans;
mod spool;
mod string;
mod tree;

pub use parser::{BILLION, Json, rounded};
pub use spans::{Mismatch, NEVER, Span, Spans, StrayClosing, Stretch};
pub use spool::{Spool, Spooled};
pub use tree::{DEEPEST, StackCursor, StackId, StackTree, frame_at, too_deep};

use super::room::Room;
use crate::format::{Format, Reader, Sink};
use crate::io::{Error, ErrorKind, Input, Result};
use crate::record::Time;

/// The memory for each sort of samples by time.
pub const SORT_BUDGET: usize = 1 << 20;

/// The reader of a format in which a file is one JSON value.
pub struct JsonReader {
    pub format: Format,
    pub read: fn(&mut Json, Sink<'_>) -> Result<()>,
}

impl Reader for JsonReader {
    fn formats(&self) -> &[Format] {
        std::slice::from_ref(&self.format)
    }

    fn read(&mut self, input: Input, sink: Sink<'_>) -> Result<()> {
        let place = input.place();
        (self.read)(&mut Json::new(input), sink).map_err(|err| err.at(place))
    }
}

/// The first fault that was found in a file. It waits until the samples have been written.
pub struct FirstDamage {
    first: Option<Error>,
    room: Room,
}

impl FirstDamage {
    pub fn new(room: &Room) -> FirstDamage {
        FirstDamage { first: None, room: room.clone() }
    }

    /// Keeps the error of `result`, unless it is no use going on: the tables have outgrown their
    /// room, or a temporary file or the output cannot be written.
    pub fn note(&mut self, result: Result<()>) -> Result<()> {
        self.room.check()?;
        match result {
            Err(err) if err.kind() == ErrorKind::Unreadable => self.add(|| err),
            other => return other,
        }
        Ok(())
    }

    /// Reads a value. If it is not what `read` expects, that is noted and the rest of it skipped.
    #[inline]
    pub fn read_or_skip<T>(
        &mut self,
        json: &mut Json,
        read: impl FnOnce(&mut Json, &mut FirstDamage) -> Result<T>,
    ) -> Result<Option<T>> {
        let start = json.value_start();
        read(json, self).map(Some).or_else(|err| {
            self.note(Err(err))?;
            json.skip_rest(start).map(|()| None)
        })
    }

    pub fn add(&mut self, fault: impl FnOnce() -> Error) {
        self.first.get_or_insert_with(fault);
    }

    pub fn is_found(&self) -> bool {
        self.first.is_some()
    }

    pub fn into_result(self) -> Result<()> {
        self.first.map_or(Ok(()), Err)
    }
}

/// A time for the first column, which has no room for a negative one.
pub fn time_stamp(nanos: i64) -> Option<Time> {
    let decimals = if nanos % 1000 == 0 { 6 } else { 9 };
    Some(Time::new(nanos.try_into().ok()?, decimals))
}
