//! The events of heap profiles, and the tags that keep two dumps of one process apart.

use std::collections::hash_map::Entry;

use foldhash::HashMap;

use super::Text;
use crate::io::{Error, Result, quote};

/// Which of a program's blocks of memory an event is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Blocks {
    Allocated,
    /// Live at the end, or at the dump.
    InUse,
    /// Live when the whole heap was largest.
    Peak,
    /// Freed again at once.
    Temporary,
    /// Allocated less freed, since the record before. These records have times and signs.
    Growth,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Quantity {
    Bytes,
    Objects,
}

/// The event whose sum up to a time is the size of the live heap.
pub const GROWTH: &str = Blocks::Growth.event(Quantity::Bytes);

/// Whether the values of `event` are changes in the size of a heap.
pub fn is_growth(event: &[u8]) -> bool {
    event == GROWTH.as_bytes() || event == Blocks::Growth.event(Quantity::Objects).as_bytes()
}

/// Whether `event` is one of [`Blocks::TOTALS`].
pub fn is_total(event: &[u8]) -> bool {
    let names = |it: &Blocks| [Quantity::Bytes, Quantity::Objects].map(|unit| it.event(unit));
    Blocks::TOTALS.iter().flat_map(names).any(|name| name.as_bytes() == event)
}

/// Whether `event` is of leaks or churn, of which a sound run may have little or nothing.
pub fn is_waste(event: &[u8]) -> bool {
    is_total(event) && (event.starts_with(b"inuse") || event.starts_with(b"temporary"))
}

impl Blocks {
    /// Those that are of a whole run, and have no times.
    pub const TOTALS: [Blocks; 4] =
        [Blocks::Allocated, Blocks::InUse, Blocks::Peak, Blocks::Temporary];

    pub const fn event(self, quantity: Quantity) -> &'static str {
        let names = match self {
            Blocks::Allocated => ["alloc_space", "alloc_objects"],
            Blocks::InUse => ["inuse_space", "inuse_objects"],
            Blocks::Peak => ["peak_space", "peak_objects"],
            Blocks::Temporary => ["temporary_space", "temporary_objects"],
            Blocks::Growth => ["growth_space", "growth_objects"],
        };
        names[quantity as usize]
    }
}

/// The tag of the records of a dump. Its value is `PROCESS.STATE`, two checksums.
pub const DUMP_TAG: &str = "dump";

/// The tag of a dump's first record of each event, which tells two equal dumps from one.
pub const DUMP_START_TAG: &str = "dump_start";

/// A value for [`DUMP_TAG`].
pub fn dump_tag(process: u32, state: u32) -> String {
    format!("{process:08x}.{state:08x}")
}

/// The dumps that the records of one event have come from. A dump is the whole state of a heap, so
/// the sum of two of one process counts the same blocks twice.
#[derive(Default)]
pub struct Dumps {
    by_process: HashMap<Vec<u8>, Dump>,
    process: Vec<u8>,
}

struct Dump {
    state: Vec<u8>,
    has_started: bool,
}

impl Dumps {
    /// Whether dumps can hold `event`.
    pub fn can_hold(event: &[u8]) -> bool {
        event.ends_with(b"space") || event.ends_with(b"objects")
    }

    /// Takes a record of `event`, by its tags. Fails if another dump of its process came before.
    pub fn add<'a>(&mut self, event: &[u8], tag: impl Fn(&str) -> Option<Text<'a>>) -> Result<()> {
        let Some(dump) = tag(DUMP_TAG).map(Text::as_encoded) else { return Ok(()) };
        let Some(dot) = memchr::memchr(b'.', dump) else { return Ok(()) };
        let ((process, state), is_start) = (dump.split_at(dot), tag(DUMP_START_TAG).is_some());
        self.process.clear();
        for name in ["host", "process"] {
            self.process.extend_from_slice(tag(name).unwrap_or_default().as_encoded());
            self.process.push(b';');
        }
        self.process.extend_from_slice(process);
        match self.by_process.entry(self.process.clone()) {
            Entry::Vacant(new) => {
                _ = new.insert(Dump { state: state.into(), has_started: is_start })
            }
            Entry::Occupied(known) => {
                let known = known.into_mut();
                if known.state != state || known.has_started && is_start {
                    return Err(two_dumps(event));
                }
                known.has_started |= is_start;
            }
        }
        Ok(())
    }
}

fn two_dumps(event: &[u8]) -> Error {
    Error::invalid(format!(
        "two dumps of one process are states of one heap, so their {} cannot be added; \
        take the later one, or compare them with `pscat-diff --base OLD NEW`; if they are of two \
        processes, read each with its own `pscat-import --tag process=NAME`",
        quote(event)
    ))
}
