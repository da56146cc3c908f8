//! Names the frames of a dump's stacks, and writes their records.

use foldhash::HashMap;

use super::{Content, Dump, Entry};
use crate::format::Sink;
use crate::io::{Input, Result};
use crate::read::heap::frames;
use crate::read::heap::symbolizer::Symbolizer;
use crate::read::heap::writer::{Selection, Writer};
use crate::record::heap::Blocks;
use crate::record::{Frame, FrameBuf, Sample, TextBuf, Unit};
use crate::symbols::Library;

impl Dump {
    pub(super) fn write(
        &mut self,
        library: &mut Library,
        input: &Input,
        sink: Sink<'_>,
    ) -> Result<()> {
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

fn named_frames(names: &[TextBuf], nameless: &FrameBuf) -> Vec<FrameBuf> {
    let frame = |(index, name): (usize, &TextBuf)| FrameBuf {
        symbol: name.clone(),
        inlined: index + 1 < names.len(),
        ..nameless.clone()
    };
    names.iter().enumerate().map(frame).collect()
}
