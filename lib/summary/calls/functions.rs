//! Gives each function a number.

use std::borrow::Cow;

use bstr::ByteSlice;

use crate::cli::Pattern;
use crate::io::Result;
use crate::record::{Column, Record, Text, UNKNOWN, dso};
use crate::tally::Table;

/// Stands in for the frames of a sample that has none, so that it keeps its weight.
const NO_STACK: &[u8] = b"[no stack]";

pub struct Functions {
    /// A key is the encoded symbol, followed by a tab and the file if that counts and is known.
    table: Table<Function>,
    by_dso: bool,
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
    pub fn new(by_dso: bool, pattern: Option<Pattern>) -> Functions {
        Functions { table: Table::new(), by_dso, pattern, key: Vec::new() }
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
            _ if self.by_dso => self.resolve_with_dsos(record, path)?,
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

    fn resolve_with_dsos(&mut self, record: &Record<'_>, path: &mut Vec<u32>) -> Result<()> {
        let mut key = std::mem::take(&mut self.key);
        for frame in record.frames_with(&[Column::Dsos])? {
            key.clear();
            key.extend_from_slice(frame.symbol.as_encoded());
            if !frame.dso.is_empty() {
                key.push(b'\t');
                key.extend_from_slice(frame.dso.as_encoded());
            }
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
            let matches = |pattern: &Pattern| pattern.is_match(&split(key).0.decode());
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
        split(self.key(id)).0.decode()
    }

    pub fn dso(&self, id: u32) -> Option<Cow<'_, [u8]>> {
        Some(split(self.key(id)).1.decode()).filter(|dso| !dso.is_empty())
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

fn split(key: &[u8]) -> (Text<'_>, Text<'_>) {
    let (symbol, dso) = key.split_once_str("\t").unwrap_or((key, b""));
    (Text::from_encoded(symbol), Text::from_encoded(dso))
}
