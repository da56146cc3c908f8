//! Numbers the distinct files, functions and locations. Memory follows how many there are.

use bstr::ByteSlice;

use super::proto;
use super::writer::ProfileWriter;
use crate::io::Result;
use crate::output::export::hex;
use crate::profile::{Functions, Names};
use crate::record::{Frame, Record, SourceLine, Text, dso};
use crate::tally::{Budget, KeyTable};

/// pprof's ids start at 1, so each is one more than its number here.
pub struct Places {
    functions: Functions,
    mappings: KeyTable<Mapping>,
    /// pprof has a function for each source file of one of ours. By that one's number and the file.
    sourced: KeyTable<u32>,
    /// By [`Word`]s: the mapping, the two halves of the address, then each function and its line.
    locations: KeyTable<()>,
    location: Vec<Word>,
    key: Vec<u8>,
    stack: Vec<u32>,
    /// All this never spills, so it only leaves less for the samples.
    budget: Budget,
}

pub type Word = [u8; 4];

#[derive(Default)]
struct Mapping {
    highest: u64,
    has_sources: bool,
    has_inlined: bool,
}

impl Places {
    pub fn new(budget: &Budget) -> Places {
        let (functions, budget) = (Functions::new(Names::AS_RECORDED, budget), budget.clone());
        let (mappings, sourced, locations, location, key, stack) = Default::default();
        Places { functions, mappings, sourced, locations, location, key, stack, budget }
    }

    /// Appends the id of each location in `record` to `key`, root first.
    pub fn push(&mut self, record: &Record<'_>, key: &mut Vec<u8>) -> Result<()> {
        let mut stack = std::mem::take(&mut self.stack);
        self.functions.of(record)?.clone_into(&mut stack);
        let mut frames = record.frames()?.zip(&stack).peekable();
        let mut last: Option<(Text<'_>, u32)> = None;
        while let Some((host, &function)) = frames.next() {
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
            self.push_line(&host, function, mapping);
            let is_inside = |(frame, _): &(Frame<'_>, &u32)| {
                frame.inlined && frame.address == host.address && frame.dso == host.dso
            };
            while let Some((frame, &function)) = frames.next_if(is_inside) {
                self.push_line(&frame, function, mapping);
            }
            let id = self.locations.intern(self.location.as_flattened(), || ()) + 1;
            key.extend_from_slice(&id.to_be_bytes());
        }
        self.stack = stack;
        self.budget.hold(self.functions.size() + self.sourced.size() + self.locations.size());
        Ok(())
    }

    #[inline]
    fn push_line(&mut self, frame: &Frame<'_>, function: u32, mapping: u32) {
        self.mappings[mapping].has_inlined |= frame.inlined;
        self.mappings[mapping].has_sources |= !frame.source.is_empty();
        let (file, line) = SourceLine::split_as::<i32>(frame.source);
        self.key.clear();
        self.key.extend(function.to_ne_bytes());
        self.key.extend_from_slice(file.as_encoded());
        let id = self.sourced.intern(&self.key, || function);
        self.location.extend([id.to_be_bytes(), line.unwrap_or(0).to_be_bytes()]);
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
        for id in self.sourced.ids() {
            let name = self.functions.get(self.sourced[id]).symbol.as_encoded();
            let file = &self.sourced.key(id)[size_of::<u32>()..];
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
