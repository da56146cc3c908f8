//! A symbol table, searched by address.
//!
//! Several names often share an address: `malloc`, `__libc_malloc`, `__GI___libc_malloc`. The one
//! chosen here is the one that perf would show.

use std::cmp::Reverse;
use std::ops::Range;

use super::name::demangle;

/// How far back a search looks for a function that has smaller ones inside it.
const NESTED: usize = 64;

#[derive(Default)]
pub struct SymbolTable {
    /// Sorted by start once finished.
    entries: Vec<Entry>,
    names: Vec<u8>,
}

/// A name, still mangled, and where its code starts.
#[derive(Clone, Copy)]
pub struct Symbol<'a> {
    pub name: &'a [u8],
    pub start: u64,
    /// False for a mere label, which runs on to the next symbol.
    pub is_sized: bool,
}

/// From the least to the most wanted among aliases.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Binding {
    Weak,
    Local,
    Global,
}

/// Where a symbol ends.
#[derive(Clone, Copy)]
pub(super) enum End {
    At(u64),
    /// At the next symbol, or else here.
    NoLaterThan(u64),
}

struct Entry {
    start: u64,
    end: u64,
    name: Range<u32>,
    is_sized: bool,
    binding: Binding,
}

impl SymbolTable {
    /// A table of one symbol.
    pub fn single(name: &[u8], range: Range<u64>) -> SymbolTable {
        let mut table = SymbolTable::default();
        table.push(name, range.start, End::At(range.end), Binding::Global);
        table
    }

    /// Makes room for so many more symbols, and bytes of their names.
    pub(super) fn reserve(&mut self, symbols: usize, bytes: usize) {
        self.entries.reserve(symbols);
        self.names.reserve(bytes);
    }

    pub(super) fn push(&mut self, name: &[u8], start: u64, end: End, binding: Binding) {
        let Ok(name_end) = u32::try_from(self.names.len() + name.len()) else { return };
        let (End::At(limit) | End::NoLaterThan(limit)) = end;
        let is_sized = matches!(end, End::At(_));
        let range = self.names.len() as u32..name_end;
        self.entries.push(Entry { start, end: limit, name: range, is_sized, binding });
        self.names.extend_from_slice(name);
    }

    /// Makes the table ready for searching. Of aliases without a size, only the last gets one.
    pub(super) fn finish(&mut self) {
        self.entries.sort_by_key(|entry| entry.start);
        let mut next = u64::MAX;
        for entry in self.entries.iter_mut().rev() {
            if !entry.is_sized {
                entry.end = entry.end.min(next);
            }
            next = entry.start;
        }
    }

    pub fn find(&self, address: u64) -> Option<Symbol<'_>> {
        let below = &self.entries[..self.entries.partition_point(|entry| entry.start <= address)];
        let covering = below.iter().rev().take(NESTED).filter(|entry| address < entry.end);
        // A label inside a function is not a function.
        let nearest = covering.clone().find(|it| it.is_sized).or(covering.clone().next())?;
        let down_to_it = below.iter().rev().take(NESTED).take_while(|it| it.start >= nearest.start);
        let aliases =
            down_to_it.filter(|entry| entry.start == nearest.start && address < entry.end);
        let merit = |entry: &&Entry| {
            let name = demangle(self.name(entry));
            let underscores = name.iter().take_while(|&&byte| byte == b'_').count();
            (entry.binding, Reverse(underscores), name.len())
        };
        let is_alone = aliases.clone().all(|alias| self.name(alias) == self.name(nearest));
        let best = if is_alone { nearest } else { aliases.max_by_key(merit)? };
        Some(Symbol { name: self.name(best), start: best.start, is_sized: best.is_sized })
    }

    pub(super) fn address_of(&self, name: &[u8]) -> Option<u64> {
        self.entries.iter().find(|entry| self.name(entry) == name).map(|entry| entry.start)
    }

    /// The furthest end of the symbols that begin at `start`.
    pub(super) fn end_of(&self, start: u64) -> Option<u64> {
        let rest = &self.entries[self.entries.partition_point(|entry| entry.start < start)..];
        rest.iter().take_while(|entry| entry.start == start).map(|entry| entry.end).max()
    }

    pub(super) fn lowest_address(&self) -> Option<u64> {
        self.entries.first().map(|entry| entry.start)
    }

    fn name(&self, entry: &Entry) -> &[u8] {
        &self.names[entry.name.start as usize..entry.name.end as usize]
    }
}
