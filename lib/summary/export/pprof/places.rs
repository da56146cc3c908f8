//! Numbers the distinct files, functions and locations. Memory follows how many there are.

use bstr::ByteSlice;

use super::proto;
use super::writer::ProfileWriter;
use crate::io::Result;
use crate::record::{Frame, Frames, SourceLine, Text, dso};
use crate::summary::export::hex;
use crate::tally::KeyTable;

/// pprof's ids start at 1, so each is one more than its number here.
#[derive(Default)]
pub struct Places {
    mappings: KeyTable<Mapping>,
    /// By symbol, then a tab and the source file if there is one.
    functions: KeyTable<()>,
    /// By [`Word`]s: the mapping, the two halves of the address, then each function and its line.
    locations: KeyTable<()>,
    location: Vec<Word>,
    function: Vec<u8>,
}

pub type Word = [u8; 4];

#[derive(Default)]
struct Mapping {
    highest: u64,
    has_sources: bool,
    has_inlined: bool,
}

impl Places {
    /// Appends the id of each location in `frames` to `key`, root first.
    pub fn push(&mut self, frames: Frames<'_>, key: &mut Vec<u8>) -> Result<()> {
        let mut frames = frames.peekable();
        let mut last: Option<(Text<'_>, u32)> = None;
        while let Some(host) = frames.next() {
            let mapping = match last {
                Some((dso, mapping)) if dso == host.dso => mapping,
                _ => self.mappings.intern(host.dso.as_encoded(), Mapping::default),
            };
            last = Some((host.dso, mapping));
            let address = hex(host.address)?;
            self.mappings[mapping].highest = self.mappings[mapping].highest.max(address);
            self.location.clear();
            self.location.push(mapping.to_be_bytes());
            self.location.extend_from_slice(address.to_be_bytes().as_chunks().0);
            self.push_line(&host, mapping);
            let is_inside = |frame: &Frame<'_>| {
                frame.inlined && frame.address == host.address && frame.dso == host.dso
            };
            while let Some(frame) = frames.next_if(is_inside) {
                self.push_line(&frame, mapping);
            }
            let id = self.locations.intern(self.location.as_flattened(), || ()) + 1;
            key.extend_from_slice(&id.to_be_bytes());
        }
        Ok(())
    }

    #[inline]
    fn push_line(&mut self, frame: &Frame<'_>, mapping: u32) {
        let (mut key, mut line) = (frame.symbol.as_encoded(), 0i32);
        self.mappings[mapping].has_inlined |= frame.inlined;
        if !frame.source.is_empty() {
            self.mappings[mapping].has_sources = true;
            let (file, number) = SourceLine::split_as(frame.source);
            let file = file.as_encoded();
            line = number.unwrap_or(0);
            self.function.clear();
            [key, b"\t", file].iter().for_each(|part| self.function.extend_from_slice(part));
            key = &self.function;
        }
        let function = self.functions.intern(key, || ());
        self.location.extend([function.to_be_bytes(), line.to_be_bytes()]);
    }

    pub fn write(self, out: &mut ProfileWriter) -> Result<()> {
        // pprof names a profile after its first mapping.
        let mut ids: Vec<u32> = self.mappings.ids().collect();
        ids.sort_by_key(|&id| !is_program(self.mappings.key(id)));
        for id in ids {
            let Mapping { highest, has_sources, has_inlined } = self.mappings[id];
            let mapping = proto::Mapping {
                id: id + 1,
                memory_limit: highest.saturating_add(1),
                filename: out.string(self.mappings.key(id))?,
                // Or pprof would look the addresses up again in whatever file has this name.
                has_functions: true,
                has_filenames: has_sources,
                has_line_numbers: has_sources,
                has_inline_frames: has_inlined,
            };
            out.write(proto::Profile { mapping: Some(mapping), ..Default::default() })?;
        }
        for id in self.functions.ids() {
            let key = self.functions.key(id);
            let (name, file) = key.split_once_str("\t").unwrap_or((key, b""));
            let function = proto::Function {
                id: id + 1,
                name: out.string(name)?,
                filename: out.string(file)?,
            };
            out.write(proto::Profile { function: Some(function), ..Default::default() })?;
        }
        for id in self.locations.ids() {
            let location = location(id, self.locations.key(id).as_chunks().0);
            out.write(proto::Profile { location, ..Default::default() })?;
        }
        Ok(())
    }
}

fn location(id: u32, key: &[Word]) -> Option<proto::Location> {
    let (head, lines) = key.split_first_chunk()?;
    let [mapping, high, low] = head.map(u32::from_be_bytes);
    let line = |&[function, line]: &[Word; 2]| proto::Line {
        function: u32::from_be_bytes(function) + 1,
        line: i32::from_be_bytes(line),
    };
    Some(proto::Location {
        id: id + 1,
        mapping: mapping + 1,
        address: u64::from(high) << 32 | u64::from(low),
        lines: lines.as_chunks().0.iter().rev().map(line).collect(),
    })
}

fn is_program(file: &[u8]) -> bool {
    let is_library = dso::base_name(file).split_str(".").skip(1).any(|part| part == b"so");
    !matches!(file, [] | [b'[', ..]) && !is_library && !dso::is_kernel(file) && !dso::is_jit(file)
}
