//! What the dumps of jemalloc, gperftools and Go share.
//!
//! A dump lists the stacks of a heap at one moment, and then the maps that give their addresses a
//! meaning. So all stacks are held until its end, and memory follows the size of the file.

mod scan;
mod write;

use std::ops::Range;

use bstr::ByteSlice;
use foldhash::{HashMap, HashSet};

use super::maps::Maps;
use super::writer::Amount;
use crate::format::{Format, Reader, Sink};
use crate::io::{ErrorKind, Input, Lines, Result};
use crate::read::room::Room;
use crate::record::{FrameBuf, TextBuf, number};
use crate::symbols::{Library, Search};
use crate::tally::KeyTable;

pub struct HeapDumps(Library);

impl HeapDumps {
    pub fn new(search: Search) -> HeapDumps {
        HeapDumps(Library::new(search))
    }
}

impl Reader for HeapDumps {
    fn formats(&self) -> &[Format] {
        &[Format::JEMALLOC, Format::GPERFTOOLS]
    }

    fn read(&mut self, input: Input, sink: Sink<'_>) -> Result<()> {
        let (place, mut lines, mut dump) = (input.place(), Lines::new(input)?, Dump::default());
        let damage = match dump.read(&mut lines) {
            Err(err) if err.kind() != ErrorKind::Unreadable => return Err(err),
            read => read.err(),
        };
        let written = dump.room.check().and_then(|()| dump.write(&mut self.0, lines.input(), sink));
        written.and(damage.map_or(Ok(()), Err)).map_err(|err| err.at(place))
    }
}

/// The part of a dump between its first line and its maps.
pub(super) trait Body {
    /// Takes a line that is not empty, without the space around it. `Ok(false)` says that it is
    /// malformed.
    fn read_line(&mut self, line: &[u8], dump: &mut Dump) -> Result<bool>;

    /// Whether the end of the stacks has been seen, in a dump without maps. `is_terminated` says
    /// whether the last line has an ending.
    fn is_whole(&self, dump: &Dump, is_terminated: bool) -> bool;

    /// What to warn of in a whole dump.
    fn doubt(&self) -> Option<String> {
        None
    }
}

/// What the amounts of a dump are.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Content {
    #[default]
    InUse,
    InUseAndAllocated,
    /// tcmalloc's profiles of growth and fragmentation, which count neither.
    Other,
}

#[derive(Default)]
pub(super) struct Dump {
    pub content: Content,
    /// The most addresses that the recorder keeps of a stack, if that is known.
    pub depth_limit: Option<usize>,
    /// Whether stacks start deep inside the allocator.
    pub starts_in_allocator: bool,
    pub entries: Vec<Entry>,
    /// Those of all entries.
    addresses: Vec<u64>,
    /// The frames that Go lists below each entry, as keys of `listed`, and the start of the
    /// function that each is a part of.
    listings: Vec<u32>,
    listed: KeyTable<(FrameBuf, u64)>,
    /// The table that jeprof may put first: the functions at an address, innermost first.
    names: HashMap<u64, Vec<TextBuf>>,
    maps: Maps,
    /// Of all its lines.
    checksum: crc32fast::Hasher,
    pub room: Room,
}

pub(super) struct Entry {
    /// In use, and allocated.
    amounts: [Amount; 2],
    /// The number of samples behind each, unless they are exact.
    sampled: [Option<u64>; 2],
    addresses: Range<usize>,
    listings: Range<usize>,
}

/// Reads `N: B [CN: CB]`, which are the objects and bytes in use and allocated, and what follows.
pub(super) fn split_amounts(text: &[u8]) -> Option<([Amount; 2], &[u8])> {
    let amount = |text: &[u8]| {
        let (objects, bytes) = text.split_once_str(":")?;
        let [objects, bytes] = [objects, bytes].map(|it| number::parse(it.trim_ascii()));
        Some(Amount { objects: objects?, bytes: bytes? })
    };
    let (in_use, rest) = text.split_once_str("[")?;
    let (allocated, rest) = rest.split_once_str("]")?;
    Some(([amount(in_use)?, amount(allocated)?], rest.trim_ascii()))
}

/// What a sample of one stack stands for, if one was taken every `period` bytes on average. A block
/// of some size is sampled with the probability 1 - exp(-size / period). Fractions are dropped, as
/// by jeprof and pprof.
fn estimate(sampled: Amount, period: u64) -> Amount {
    if period == 0 || sampled.objects == 0 || sampled.bytes == 0 {
        return sampled;
    }
    let size = (sampled.bytes as f64 / sampled.objects as f64).abs();
    let scale = 1.0 / (1.0 - (-size / period as f64).exp());
    let scaled = |amount: i64| (amount as f64 * scale) as i64;
    Amount { bytes: scaled(sampled.bytes), objects: scaled(sampled.objects) }
}

/// The addresses of `@ 0x401136 0x401200`, after the `@`.
pub(super) fn parse_addresses(text: &[u8]) -> Option<Vec<u64>> {
    text.fields_with(|c| c.is_ascii_whitespace()).map(number::parse_address).collect()
}

impl Dump {
    /// Adds a stack, leaf first. `period` is 0 for amounts that need no correction. Returns false
    /// if they cannot be right.
    pub fn add(&mut self, amounts: [Amount; 2], period: u64, addresses: &[u64]) -> Result<bool> {
        let estimates = amounts.map(|amount| estimate(amount, period));
        let is_sound = |it: &Amount| {
            (it.objects != 0 || it.bytes == 0)
                && [it.bytes, it.objects].iter().all(|it| it.unsigned_abs() < i64::MAX as u64)
        };
        if !estimates.iter().all(is_sound) {
            return Ok(false);
        }
        self.room.add::<Entry>(size_of_val(addresses))?;
        let start = self.addresses.len();
        self.addresses.extend(addresses);
        self.entries.push(Entry {
            amounts: estimates,
            sampled: amounts.map(|amount| (period > 1).then_some(amount.objects.unsigned_abs())),
            addresses: start..self.addresses.len(),
            listings: self.listings.len()..self.listings.len(),
        });
        Ok(true)
    }

    /// Adds the caller of the last frame that was listed for the last stack. `parse` makes the
    /// frame of `text`, and gives the start of its function.
    pub fn list_frame(
        &mut self,
        text: &[u8],
        parse: impl FnOnce() -> (FrameBuf, u64),
    ) -> Result<()> {
        let Some(entry) = self.entries.last_mut() else { return Ok(()) };
        let known = self.listed.len();
        self.listings.push(self.listed.intern(text, parse));
        entry.listings.end = self.listings.len();
        if self.listed.len() > known {
            self.room.add::<FrameBuf>(2 * text.len())?;
        }
        self.room.take(size_of::<u32>())
    }

    /// Whether there is a table of names, and the stacks so far have needed all of it.
    pub fn has_all_names_in_use(&self) -> bool {
        let used: HashSet<u64> = self.addresses.iter().copied().collect();
        let is_used = |name: &u64| used.contains(name) || used.contains(&name.wrapping_add(1));
        !self.names.is_empty() && self.names.keys().all(is_used)
    }

    pub fn has_listings(&self) -> bool {
        !self.listings.is_empty()
    }
}
