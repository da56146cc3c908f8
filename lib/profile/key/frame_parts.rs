//! The parts of a group's name that differ from frame to frame.

use super::{Key, Keys};
use crate::io::{Diagnostics, Result};
use crate::profile::{Functions, Names};
use crate::record::{Column, Frame, Record, SourceLine};
use crate::tally::{Budget, KeyTable};

/// Gives a number to each distinct set of those parts.
pub(super) struct FrameParts {
    /// The keys that come from frames, and whether some frame had each.
    keys: Vec<(Key, bool)>,
    columns: Vec<Column>,
    names: Names,
    had_frames: bool,
    /// If the symbol is the only one of those keys, a frame's number is that of its function.
    functions: Functions,
    /// Otherwise it is that of its parts, joined by tabs.
    parts: KeyTable<()>,
    /// The same numbers, by the parts as the records spell them.
    spellings: KeyTable<u32>,
    key: Vec<u8>,
    stack: Vec<u32>,
}

impl FrameParts {
    pub fn new(keys: &Keys, names: Names, budget: &Budget) -> FrameParts {
        let own = || keys.as_slice().iter().filter(|key| key.is_per_frame());
        let mut columns: Vec<Column> = own().filter_map(Key::column).collect();
        if keys.has(&Key::Symbol) {
            columns.extend([Column::Dsos, Column::Sources]);
        }
        FrameParts {
            keys: own().map(|key| (key.clone(), *key == Key::Symbol)).collect(),
            columns,
            names,
            had_frames: false,
            functions: Functions::new(names, budget),
            parts: KeyTable::new(),
            spellings: KeyTable::new(),
            key: Vec::new(),
            stack: Vec::new(),
        }
    }

    /// The number of each frame, root first. A sample without frames has one whose parts are empty.
    #[inline]
    pub fn of_stack(&mut self, record: &Record<'_>) -> Result<&[u32]> {
        let has_frames = !record.text(Column::Stack).is_empty();
        self.had_frames |= has_frames;
        if has_frames && self.is_by_function() {
            return self.functions.of(record);
        }
        self.stack.clear();
        let nothing = (!has_frames).then(Frame::default);
        for frame in record.frames_with(&self.columns)?.chain(nothing) {
            let id = self.number(&frame);
            self.stack.push(id);
        }
        Ok(&self.stack)
    }

    #[inline]
    pub fn of_leaf(&mut self, record: &Record<'_>) -> Result<u32> {
        if self.is_by_function() && record.text(Column::Sources).is_empty() {
            let (symbol, dso) = (record.leaf_symbol(), record.leaf_dso()?);
            self.had_frames |= !symbol.is_empty();
            return Ok(self.functions.find(&Frame { symbol, dso, ..Frame::default() }));
        }
        let leaf = record.frames_with(&self.columns)?.nth(record.depth().saturating_sub(1));
        self.had_frames |= leaf.is_some();
        Ok(self.number(&leaf.unwrap_or_default()))
    }

    pub fn len(&self) -> usize {
        if self.is_by_function() { self.functions.ids().len() } else { self.parts.len() }
    }

    /// The parts that have the number `id`, joined by tabs.
    pub fn parts(&self, id: u32) -> Vec<u8> {
        if self.is_by_function() { self.functions.key(id) } else { self.parts.key(id).into() }
    }

    #[inline]
    pub fn size(&self) -> usize {
        self.functions.size() + self.parts.size() + self.spellings.size()
    }

    pub fn clear(&mut self) {
        self.functions.clear();
        self.parts.clear();
        self.spellings.clear();
    }

    /// Warns about the keys that no frame had. If there was no frame at all, that is left to
    /// [`Events::warn`](crate::profile::Events::warn).
    pub fn warn(&self, diagnostics: &Diagnostics) {
        for (key, _) in self.keys.iter().filter(|(_, had)| self.had_frames && !had) {
            diagnostics.warn("missing columns", key.missing());
        }
    }

    #[inline]
    fn is_by_function(&self) -> bool {
        matches!(self.keys[..], [(Key::Symbol, _)])
    }

    #[inline]
    fn number(&mut self, frame: &Frame<'_>) -> u32 {
        if self.is_by_function() {
            return self.functions.find(frame);
        }
        self.key.clear();
        for (key, had) in &mut self.keys {
            match key {
                Key::Symbol => self.key.extend(self.functions.find(frame).to_ne_bytes()),
                _ => self.key.extend_from_slice(key.of_frame(frame).as_encoded()),
            }
            *had |= !key.of_frame(frame).is_empty();
            self.key.push(b'\t');
        }
        let known = self.spellings.find(&self.key).unwrap_or_else(|| self.add_spelling(frame));
        self.spellings[known]
    }

    #[cold]
    fn add_spelling(&mut self, frame: &Frame<'_>) -> u32 {
        let parts = self.keys.iter().map(|(key, _)| match key {
            Key::Symbol => {
                let function = self.functions.find(frame);
                self.functions.key(function)
            }
            Key::Source => SourceLine::without_dots(frame.source.as_encoded()).into(),
            Key::Dso => self.names.dso(frame.dso.as_encoded()).into(),
            _ => key.of_frame(frame).as_encoded().into(),
        });
        let id = self.parts.intern(&bstr::join("\t", parts), || ());
        self.spellings.intern(&self.key, || id)
    }
}
