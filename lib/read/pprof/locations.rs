//! The frames of each location, encoded once however many samples they are in.

use std::ops::Range;

use bstr::ByteSlice;
use foldhash::HashMap;

use super::Flaw;
use super::tables::{Function, FunctionLine, Location, Tables};
use crate::io::{Error, LIMIT, Result};
use crate::record::{Frame, Stack, Text, TextBuf, number};
use crate::symbols::name::demangle;

#[derive(Default)]
pub struct Locations {
    /// The frames of each id, outermost first. One that refers to something missing is not here.
    /// Most writers count their ids from 1, and those are kept by their place.
    counted: Vec<Range<usize>>,
    by_id: HashMap<u64, Range<usize>>,
    frames: Vec<StoredFrame>,
    /// Each part is followed by a `;`.
    text: Vec<u8>,
}

/// Its parts are in [`Locations::text`].
struct StoredFrame {
    symbol: TextPlace,
    dso: TextPlace,
    address: TextPlace,
    source: TextPlace,
    inlined: bool,
    /// Whether it has a symbol, an address and a source, and is not inlined.
    is_usual: bool,
    /// The most that it adds to a stack.
    size: usize,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct TextPlace {
    start: u32,
    end: u32,
}

impl TextPlace {
    #[inline]
    fn len(self) -> usize {
        (self.end - self.start) as usize
    }
}

struct Builder<'a> {
    tables: &'a Tables,
    built: Locations,
    /// The strings that are in the text already, by their index: as they are, and demangled.
    plain: HashMap<u64, TextPlace>,
    demangled: HashMap<u64, TextPlace>,
    encoded: TextBuf,
    /// The most text that there may be.
    budget: usize,
    /// How much of it has been counted among the tables.
    counted_len: usize,
}

impl Locations {
    /// `file_len` bounds the memory, since each line takes a copy of its file's name.
    pub fn new(tables: &Tables, file_len: u64) -> Result<Locations> {
        let budget = file_len.saturating_mul(64).clamp(LIMIT as u64, 1 << 31) as usize;
        let (built, plain, demangled, encoded) = Default::default();
        let mut builder =
            Builder { tables, built, plain, demangled, encoded, budget, counted_len: 0 };
        // In the order of their ids, which keeps the frames of one stack near each other.
        let mut locations: Vec<_> = tables.locations.iter().collect();
        locations.sort_unstable_by_key(|(id, _)| **id);
        for (&id, location) in locations {
            if let Some(frames) = builder.add(location) {
                let Locations { counted, by_id, .. } = &mut builder.built;
                if id == counted.len() as u64 + 1 {
                    counted.push(frames);
                } else {
                    by_id.insert(id, frames);
                }
            }
            tables.room.check()?;
            if builder.built.text.len() > budget {
                let message = "the names in this profile expand to far more than its size";
                return Err(Error::unreadable(message));
            }
        }
        Ok(builder.built)
    }

    /// Makes `stack` of the locations `ids`, which are leaf first.
    #[inline(never)]
    pub fn fill(&self, ids: &[u64], stack: &mut Stack) -> Result<(), Flaw> {
        stack.clear();
        let (mut last_dso, mut has_every_column, mut size) = (None, false, 0);
        for &id in ids.iter().rev() {
            for stored in self.frames_of(id).ok_or(Flaw::Location(id))? {
                let is_in_same_file = last_dso.replace(stored.dso) == Some(stored.dso);
                if has_every_column && is_in_same_file && stored.is_usual {
                    let StoredFrame { symbol, address, source, .. } = *stored;
                    stack.push_entries(self.entry(symbol), self.entry(address), self.entry(source));
                } else {
                    stack.push(self.frame(stored));
                    has_every_column = stack.has_every_column();
                }
                size += stored.size;
                if size > LIMIT && stack.size() > LIMIT {
                    return Err(Flaw::TooLarge);
                }
            }
        }
        Ok(())
    }

    #[inline]
    fn frames_of(&self, id: u64) -> Option<&[StoredFrame]> {
        let counted = usize::try_from(id.wrapping_sub(1)).ok().and_then(|at| self.counted.get(at));
        Some(&self.frames[counted.or_else(|| self.by_id.get(&id))?.clone()])
    }

    fn frame(&self, stored: &StoredFrame) -> Frame<'_> {
        Frame {
            symbol: self.text(stored.symbol),
            dso: self.text(stored.dso),
            address: self.text(stored.address),
            offset: Text::default(),
            source: self.text(stored.source),
            inlined: stored.inlined,
        }
    }

    /// A part that is present, with its `;`.
    #[inline]
    fn entry(&self, span: TextPlace) -> &[u8] {
        &self.text[span.start as usize..span.end as usize + 1]
    }

    #[inline]
    fn text(&self, span: TextPlace) -> Text<'_> {
        Text::from_encoded(&self.text[span.start as usize..span.end as usize])
    }

    /// The span of what `write` appends to the text.
    fn append(&mut self, write: impl FnOnce(&mut Vec<u8>)) -> TextPlace {
        let start = self.text.len() as u32;
        write(&mut self.text);
        self.text.push(b';');
        TextPlace { start, end: self.text.len() as u32 - 1 }
    }
}

impl Builder<'_> {
    fn add(&mut self, location: &Location) -> Option<Range<usize>> {
        let tables = self.tables;
        // pprof too takes a mapping that is not there for none.
        let dso = self.string(tables.mappings.get(&location.mapping).copied().unwrap_or(0))?;
        let address = match location.address {
            0 => TextPlace::default(),
            address => self.built.append(|text| text.extend(format!("{address:x}").bytes())),
        };
        let nameless = [FunctionLine::default()];
        let lines = &tables.lines[location.lines.clone()];
        let lines = if lines.is_empty() { &nameless } else { lines };
        let start = self.built.frames.len();
        for (depth, line) in lines.iter().rev().enumerate() {
            let text_len = self.built.text.len();
            let added = text_len - self.counted_len;
            self.counted_len = text_len;
            if text_len > self.budget || tables.room.add::<StoredFrame>(added).is_err() {
                return None;
            }
            let function = match line.function {
                0 => Function::default(),
                id => *tables.functions.get(&id)?,
            };
            let (symbol, source) = (self.symbol(function)?, self.source(function, line.number)?);
            self.built.frames.push(StoredFrame {
                symbol,
                dso,
                address,
                source,
                inlined: depth > 0,
                size: [symbol, dso, address, source].iter().map(|it| it.len() + 4).sum(),
                is_usual: depth == 0 && [symbol, address, source].iter().all(|it| it.len() > 0),
            });
        }
        Some(start..self.built.frames.len())
    }

    /// A name that differs from the system's own has been made readable by the writer.
    fn symbol(&mut self, Function { name, system_name, .. }: Function) -> Option<TextPlace> {
        if name != 0 && name != system_name {
            return self.string(name);
        }
        if let Some(known) = self.demangled.get(&system_name) {
            return Some(*known);
        }
        let span = self.encode(&demangle(self.tables.strings.get(system_name)?));
        self.demangled.insert(system_name, span);
        Some(span)
    }

    fn source(&mut self, function: Function, line: i64) -> Option<TextPlace> {
        let file = self.string(function.file)?;
        let after_colon = self.built.text(file).as_encoded().rsplit_once_str(":");
        let seems_numbered =
            after_colon.is_some_and(|(_, end)| number::parse::<i64>(end).is_some());
        if line == 0 && !seems_numbered {
            return Some(file);
        }
        Some(self.built.append(|text| {
            text.extend_from_within(file.start as usize..file.end as usize);
            text.push(b':');
            number::push(text, line);
        }))
    }

    fn string(&mut self, index: u64) -> Option<TextPlace> {
        if let Some(known) = self.plain.get(&index) {
            return Some(*known);
        }
        let span = self.encode(self.tables.strings.get(index)?);
        self.plain.insert(index, span);
        Some(span)
    }

    fn encode(&mut self, raw: &[u8]) -> TextPlace {
        self.encoded.set(raw);
        self.built.append(|text| text.extend_from_slice(self.encoded.as_text().as_encoded()))
    }
}
