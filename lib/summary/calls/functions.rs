//! Gives each function a number.

use std::borrow::Cow;

use bstr::ByteSlice;

use crate::filter::pattern::Pattern;
use crate::io::Result;
use crate::record::{Column, Frame, Record, SourceLine, Text, UNKNOWN, dso};
use crate::tally::KeyTable;

/// Stands in for the frames of a sample that has none, so that it keeps its weight.
const NO_STACK: &[u8] = b"[no stack]";

pub struct Functions {
    /// A key is the encoded symbol, followed by a tab and the file if that counts and is known,
    /// and then by another tab and the source line if that does.
    table: KeyTable<Function>,
    /// The per-frame columns that tell functions of one name apart.
    columns: &'static [Column],
    pattern: Option<Pattern>,
    /// Room to put a key together.
    key: Vec<u8>,
}

struct Function {
    /// What followed it in the last stack; itself at first.
    callee: u32,
    is_wanted: bool,
}

impl Functions {
    /// With a `pattern`, only the functions that match it are wanted.
    pub fn new(columns: &'static [Column], pattern: Option<Pattern>) -> Functions {
        Functions { table: KeyTable::new(), columns, pattern, key: Vec::new() }
    }

    pub(super) fn len(&self) -> usize {
        self.table.len()
    }

    /// Makes `path` the functions of `record`, root first. There is at least one.
    #[inline]
    pub fn resolve(&mut self, record: &Record<'_>, path: &mut Vec<u32>) -> Result<()> {
        path.clear();
        match record.text(Column::Stack).as_encoded() {
            [] => path.push(self.intern(NO_STACK)),
            _ if !self.columns.is_empty() => self.resolve_frames(record, path)?,
            stack => self.resolve_symbols(stack, path),
        }
        Ok(())
    }

    /// A function mostly calls what it called last time, and to check that guess is much quicker
    /// than to find the end of a name and look it up.
    fn resolve_symbols(&mut self, mut rest: &[u8], path: &mut Vec<u32>) {
        loop {
            let guess = path.last().map(|&caller| self.table[caller].callee);
            let after = guess.and_then(|guess| rest.strip_prefix(self.table.key(guess)));
            let (id, after) = match (guess, after) {
                (Some(guess), Some(after @ ([] | [b';', ..]))) => (guess, after),
                _ => {
                    let end = memchr::memchr(b';', rest).unwrap_or(rest.len());
                    let symbol = Text::from_encoded(&rest[..end]);
                    let symbol = if symbol.is_empty() { UNKNOWN } else { symbol };
                    let id = self.intern(symbol.as_encoded());
                    if let Some(&caller) = path.last() {
                        self.table[caller].callee = id;
                    }
                    (id, &rest[end..])
                }
            };
            path.push(id);
            let Some(more) = after.get(1..) else { return };
            rest = more;
        }
    }

    fn resolve_frames(&mut self, record: &Record<'_>, path: &mut Vec<u32>) -> Result<()> {
        let mut key = std::mem::take(&mut self.key);
        for frame in record.frames_with(self.columns)? {
            key.clear();
            key.extend_from_slice(frame.symbol.as_encoded());
            // A base name leads no viewer to the source, and may be that of several files.
            let source = Some(frame.source).filter(|source| source.as_encoded().contains(&b'/'));
            for part in [frame.dso, source.unwrap_or_default()] {
                key.push(b'\t');
                key.extend_from_slice(part.as_encoded());
            }
            while key.pop_if(|byte| *byte == b'\t').is_some() {}
            path.push(self.intern(&key));
        }
        self.key = key;
        Ok(())
    }

    #[inline]
    pub fn intern(&mut self, key: &[u8]) -> u32 {
        let Functions { table, pattern, .. } = self;
        let callee = table.len() as u32;
        table.intern(key, || {
            let matches = |pattern: &Pattern| pattern.is_match(&split(key).symbol.decode());
            Function { callee, is_wanted: pattern.as_ref().is_none_or(matches) }
        })
    }

    #[inline]
    pub fn is_wanted(&self, id: u32) -> bool {
        self.table[id].is_wanted
    }

    pub fn wanted(&self) -> impl Iterator<Item = u32> {
        self.table.ids().filter(|&id| self.is_wanted(id))
    }

    /// What ties are broken by.
    pub fn key(&self, id: u32) -> &[u8] {
        self.table.key(id)
    }

    /// Empty only for a timer in a snapshot.
    pub fn symbol(&self, id: u32) -> Cow<'_, [u8]> {
        split(self.key(id)).symbol.decode()
    }

    pub fn dso(&self, id: u32) -> Option<Cow<'_, [u8]>> {
        Some(split(self.key(id)).dso.decode()).filter(|dso| !dso.is_empty())
    }

    pub fn source(&self, id: u32) -> SourceLine<'_> {
        SourceLine::split(split(self.key(id)).source)
    }

    /// `main`, or `main (a.out)` if its file counts.
    pub fn label(&self, id: u32) -> Cow<'_, [u8]> {
        match (self.symbol(id), self.dso(id)) {
            (symbol, _) if symbol.is_empty() => UNKNOWN.decode(),
            (symbol, None) => symbol,
            (symbol, Some(file)) => [&*symbol, b" (", dso::base_name(&file), b")"].concat().into(),
        }
    }
}

fn split(key: &[u8]) -> Frame<'_> {
    let mut parts = key.splitn_str(3, "\t").map(Text::from_encoded);
    let [symbol, dso, source] = std::array::from_fn(|_| parts.next().unwrap_or_default());
    Frame { symbol, dso, source, ..Frame::default() }
}
