//! What the dumps of jemalloc, gperftools and Go share.
//!
//! A dump lists the stacks of a heap at one moment, and then the maps that give their addresses a
//! meaning. So all stacks are held until its end, and memory follows the size of the file.

use std::ops::Range;

use bstr::ByteSlice;
use foldhash::{HashMap, HashSet};

use super::maps::Maps;
use super::symbolizer::Symbolizer;
use super::writer::{Amount, Selection, Writer};
use super::{frames, gperftools, jemalloc};
use crate::format::{Format, Reader, Sink};
use crate::io::{Error, ErrorKind, Input, Lines, Result, quote};
use crate::read::room::Room;
use crate::record::heap::Blocks;
use crate::record::{Frame, FrameBuf, Sample, TextBuf, Unit, number};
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

    /// Reads to the end even past a malformed line, since the maps are needed for all before it.
    fn read(&mut self, lines: &mut Lines) -> Result<()> {
        let Some(mut body) = self.read_header(lines)? else { return Ok(()) };
        let (mut damage, mut has_maps, mut is_terminated) = (None, false, lines.is_terminated());
        while lines.advance()? {
            let line = lines.line().trim_ascii();
            is_terminated = lines.is_terminated();
            self.checksum.update(line);
            if starts_dump(line) {
                let message = "a second dump starts here; keep each in a file of its own";
                return Err(damage.unwrap_or(Error::unreadable(message).at(lines.place())));
            } else if has_maps {
                self.maps.add(line, &self.room)?;
            } else if line == b"MAPPED_LIBRARIES:" || line == b"--- Memory map: ---" {
                has_maps = true;
            } else if !is_terminated && line.contains(&b'@') {
                // Its outer frames may be missing, and its last address a part of one.
                break;
            } else if !line.is_empty() && !body.read_line(line, self)? && damage.is_none() {
                let message = match is_terminated {
                    true => format!("cannot read {}; the file is damaged", quote(line)),
                    false => "the dump is cut short".into(),
                };
                damage = Some(Error::unreadable(message).at(lines.place()));
            }
        }
        damage.map_or(Ok(()), Err)?;
        let is_cut = match has_maps {
            true => self.are_maps_cut(is_terminated),
            false => !body.is_whole(self, is_terminated),
        };
        if is_cut {
            return Err(Error::unreadable("the dump is cut short"));
        }
        if !has_maps && self.names.is_empty() && !self.has_listings() && !self.entries.is_empty() {
            lines.input().warn("symbols", "the dump has no maps, so its frames have no names");
        }
        body.doubt().inspect(|doubt| lines.input().warn("incomplete dumps", doubt));
        Ok(())
    }

    fn are_maps_cut(&self, is_terminated: bool) -> bool {
        let is_unmapped = |&address: &u64| self.maps.ends_below(address);
        let is_empty = self.maps.ends_below(0) && self.names.is_empty();
        (self.maps.lacks_its_end() || is_empty)
            && (!is_terminated || self.addresses.iter().any(is_unmapped))
    }

    /// Reads up to the first line of the dump itself. There is no body in an empty file.
    fn read_header(&mut self, lines: &mut Lines) -> Result<Option<Box<dyn Body>>> {
        let mut has_table = false;
        while lines.advance()? {
            let line = lines.line().trim_ascii();
            if starts_dump(line) {
                self.checksum.update(line);
                let body = jemalloc::body(line, self).or_else(|| gperftools::body(line, self));
                let unknown = || format!("this kind of heap profile is not known: {}", quote(line));
                return body
                    .map(Some)
                    .ok_or_else(|| Error::unreadable(unknown()).at(lines.place()));
            } else if line == b"--- symbol" {
                has_table = true;
            } else if has_table {
                self.add_names(line)?;
            } else if !line.is_empty() && !line.starts_with(b"#") {
                let message = format!("no heap profile starts with {}", quote(line));
                return Err(Error::unrecognised(message).at(lines.place()));
            }
        }
        let message = "no heap profile follows this table of symbols; append the dump to it";
        if has_table { Err(Error::unreadable(message)) } else { Ok(None) }
    }

    fn add_names(&mut self, line: &[u8]) -> Result<()> {
        let Some((address, names)) = jemalloc::parse_symbol(line) else { return Ok(()) };
        self.room.add::<(u64, Vec<TextBuf>)>(line.len() + 48 * names.len())?;
        self.names.insert(address, names);
        Ok(())
    }

    fn write(&mut self, library: &mut Library, input: &Input, sink: Sink<'_>) -> Result<()> {
        self.maps.sort();
        let mut symbolizer = Symbolizer::new(library, &self.maps, input);
        let places = self.name_addresses(&mut symbolizer)?;
        let (mut writer, mut sample) = (self.writer(), Sample::default());
        let mut frames: Vec<Frame<'_>> = Vec::new();
        for entry in &self.entries {
            let addresses = &self.addresses[entry.addresses.clone()];
            if entry.listings.is_empty() {
                let all = addresses.iter().flat_map(|address| &places[address]);
                frames::collect(all.map(FrameBuf::as_frame), &mut frames)?;
            } else {
                frames::collect(self.listed_frames(entry), &mut frames)?;
            }
            let is_at_limit = Some(addresses.len()) == self.depth_limit;
            frames::fill(&mut sample.stack, self.without_insides(&frames), is_at_limit)?;
            writer.write(&entry.amounts, |column| entry.sampled[column], &mut sample, sink)?;
        }
        symbolizer.warn(input);
        if self.entries.is_empty() { Ok(()) } else { writer.finish(&mut sample, sink) }
    }

    fn writer(&self) -> Writer {
        let all = Selection::default();
        let writer = match self.content {
            Content::InUse => Writer::new(&[Blocks::InUse], all),
            Content::InUseAndAllocated => Writer::new(&[Blocks::InUse, Blocks::Allocated], all),
            Content::Other => Writer::with_names(b"space", b"objects", Some(Unit::Bytes)),
        };
        writer.of_dump(self.maps.process(), self.checksum.clone().finalize())
    }

    /// The frames at each address, innermost first.
    fn name_addresses(&self, symbolizer: &mut Symbolizer) -> Result<HashMap<u64, Vec<FrameBuf>>> {
        let mut places = HashMap::default();
        let unlisted = self.entries.iter().filter(|entry| entry.listings.is_empty());
        for &address in unlisted.flat_map(|entry| &self.addresses[entry.addresses.clone()]) {
            if places.contains_key(&address) {
                continue;
            }
            // jeprof lists a caller by the address of its call.
            let names = self.names.get(&address.wrapping_sub(1)).or(self.names.get(&address));
            let frames = match names {
                Some(names) => named_frames(names, &symbolizer.nameless(address)),
                None => symbolizer.frames(address),
            };
            for FrameBuf { symbol, dso, source, .. } in &frames {
                let parts = [symbol, dso, source].map(|part| part.as_text().as_encoded().len());
                self.room.add::<FrameBuf>(parts.iter().sum())?;
            }
            places.insert(address, frames);
        }
        Ok(places)
    }

    /// A frame was inlined if its caller has another name but the same start.
    fn listed_frames(&self, entry: &Entry) -> impl Iterator<Item = Frame<'_>> {
        let ids = &self.listings[entry.listings.clone()];
        ids.iter().enumerate().map(move |(at, &id)| {
            let ((frame, start), caller) = (&self.listed[id], ids.get(at + 1));
            let inlined =
                caller.map(|&id| &self.listed[id]).is_some_and(|(caller, callers_start)| {
                    callers_start == start && caller.symbol != frame.symbol
                });
            Frame { inlined, ..frame.as_frame() }
        })
    }

    /// An allocator that is linked into the program has too many inner functions to list, so all
    /// that its entry calls is dropped.
    fn without_insides<'a, 'b>(&self, frames: &'a [Frame<'b>]) -> &'a [Frame<'b>] {
        let is_linked_in = frames.first().is_some_and(|it| !frames::is_in_allocator_library(it));
        let entry = || frames.iter().position(frames::is_allocator_entry).unwrap_or(0);
        if self.starts_in_allocator && is_linked_in { &frames[entry()..] } else { frames }
    }
}

fn starts_dump(line: &[u8]) -> bool {
    line.starts_with(b"heap_v2/") || line.starts_with(b"heap profile:")
}

fn named_frames(names: &[TextBuf], nameless: &FrameBuf) -> Vec<FrameBuf> {
    let frame = |(index, name): (usize, &TextBuf)| FrameBuf {
        symbol: name.clone(),
        inlined: index + 1 < names.len(),
        ..nameless.clone()
    };
    names.iter().enumerate().map(frame).collect()
}
