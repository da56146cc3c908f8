//! A symbol table, searched by address.
//!
//! Several names often share an address: `malloc`, `__libc_malloc`, `__GI___libc_malloc`. The one
//! chosen here is the one that perf would show.

use std::cell::RefCell;
use std::cmp::Reverse;
use std::ops::Range;

use foldhash::HashMap;

use super::name::demangle;

/// How far back a search looks for a function that has smaller ones inside it.
const NESTED: usize = 64;

const GROUP: usize = 8;

#[derive(Default)]
pub struct SymbolTable {
    /// Sorted by start once finished.
    entries: Vec<TableSymbol>,
    /// Each name ends in a NUL. Those of a file stay in its table, and most are never looked at.
    own_names: Vec<u8>,
    file_names: Vec<&'static [u8]>,
    /// One for each [`GROUP`] of entries. These fit in the processor's cache where those do not.
    groups: Vec<Group>,
    /// To choose among aliases takes demangling, so it is done once: by the index of the last of
    /// them, and how many reach as far as the address.
    chosen: RefCell<HashMap<(usize, usize), Choice>>,
}

#[derive(Clone, Copy)]
struct Group {
    start: u64,
    /// The furthest end of the entries before it.
    reach: u64,
}

#[derive(Clone, Copy)]
struct Choice {
    index: usize,
    name_len: usize,
    unbroken: u64,
}

/// A name, still mangled, and where its code starts.
#[derive(Clone, Copy)]
pub struct Symbol<'a> {
    pub name: &'a [u8],
    pub start: u64,
    /// False for a mere label, which runs on to the next symbol.
    pub is_sized: bool,
    /// So many bytes from `start` on are sure to be found in it. The count may fall short.
    pub unbroken: u64,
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

#[derive(Clone, Copy)]
#[repr(Rust, packed)]
struct NamePlace {
    /// The index in `file_names`, unless it is in `own_names`.
    file: Option<u8>,
    start: u32,
}

struct TableSymbol {
    start: u64,
    end: u64,
    name: NamePlace,
    is_sized: bool,
    binding: Binding,
}

impl SymbolTable {
    /// A table of one symbol.
    pub fn single(name: &[u8], range: Range<u64>) -> SymbolTable {
        let mut table = SymbolTable::default();
        table.push(name, range.start, End::At(range.end), Binding::Global);
        table.finish();
        table
    }

    /// Makes room for so many more symbols, and bytes of their names.
    pub(super) fn reserve(&mut self, symbols: usize, bytes: usize) {
        self.entries.reserve(symbols);
        self.own_names.reserve(bytes);
    }

    pub(super) fn push(&mut self, name: &[u8], start: u64, end: End, binding: Binding) {
        let Ok(name_start) = u32::try_from(self.own_names.len()) else { return };
        self.own_names.extend_from_slice(name);
        self.own_names.push(0);
        self.push_entry(NamePlace { file: None, start: name_start }, start, end, binding);
    }

    /// Takes the table of names for the symbols that [`SymbolTable::push_from_file`] adds next.
    pub(super) fn start_file(&mut self, names: &'static [u8]) {
        self.file_names.push(names);
    }

    pub(super) fn push_from_file(&mut self, name: u32, start: u64, end: End, binding: Binding) {
        let file = Some(self.file_names.len() as u8 - 1);
        self.push_entry(NamePlace { file, start: name }, start, end, binding);
    }

    fn push_entry(&mut self, name: NamePlace, start: u64, end: End, binding: Binding) {
        let (End::At(limit) | End::NoLaterThan(limit)) = end;
        let is_sized = matches!(end, End::At(_));
        self.entries.push(TableSymbol { start, end: limit, name, is_sized, binding });
    }

    /// Makes the table ready for searching. Of aliases without a size, only the last gets one.
    pub(super) fn finish(&mut self) {
        // Aliases keep their order. The first sample in a large program waits for this.
        if !self.entries.is_sorted_by_key(|entry| entry.start) {
            radsort::sort_by_key(&mut self.entries, |entry| entry.start);
        }
        let mut next = u64::MAX;
        for entry in self.entries.iter_mut().rev() {
            if !entry.is_sized {
                entry.end = entry.end.min(next);
            }
            next = entry.start;
        }
        let mut reach = 0;
        let group = |entries: &[TableSymbol]| {
            let group = Group { start: entries[0].start, reach };
            reach = entries.iter().map(|entry| entry.end).fold(reach, u64::max);
            group
        };
        self.groups = self.entries.chunks(GROUP).map(group).collect();
    }

    pub fn find(&self, address: u64) -> Option<Symbol<'_>> {
        let below = self.candidates(address).rev().map(|index| (index, &self.entries[index]));
        let mut covering = below.clone().filter(|(_, entry)| address < entry.end);
        // A label inside a function is not a function.
        let (_, nearest) =
            covering.clone().find(|(_, it)| it.is_sized).or_else(|| covering.next())?;
        let down_to_it = below.take_while(|(_, entry)| entry.start >= nearest.start);
        let aliases = down_to_it.filter(|(_, it)| it.start == nearest.start && address < it.end);
        let key = (aliases.clone().next()?.0, aliases.clone().count());
        let choose = || self.choose(aliases.map(|(index, _)| index));
        let Choice { index, name_len, unbroken } =
            *self.chosen.borrow_mut().entry(key).or_insert_with(choose);
        let best = &self.entries[index];
        let name = &self.names_from(best)[..name_len];
        let unbroken = if address - best.start < unbroken { unbroken } else { 0 };
        Some(Symbol { name, start: best.start, is_sized: best.is_sized, unbroken })
    }

    /// How far it is from `start` to the next address at which any symbol starts or ends.
    fn unbroken_from(&self, start: u64) -> u64 {
        let candidates = self.candidates(start);
        let next = self.entries.get(candidates.end).map_or(u64::MAX, |entry| entry.start);
        let ends = self.entries[candidates].iter().map(|entry| entry.end);
        ends.filter(|&end| end > start).fold(next, u64::min) - start
    }

    /// The last entries that start at or below `address`, as far back as any may cover it.
    fn candidates(&self, address: u64) -> Range<usize> {
        let groups = &self.groups[..self.groups.partition_point(|group| group.start <= address)];
        let last = GROUP * groups.len().saturating_sub(1);
        let in_last = self.entries[last..].iter().take(GROUP);
        let end = last + in_last.take_while(|entry| entry.start <= address).count();
        let reached = groups.iter().rev().take(NESTED / GROUP).take_while(|it| address < it.reach);
        (last - GROUP * reached.count()).max(end.saturating_sub(NESTED))..end
    }

    /// There must be at least one alias.
    fn choose(&self, aliases: impl Iterator<Item = usize> + Clone) -> Choice {
        let name = |index: usize| self.name(&self.entries[index]);
        let merit = |&index: &usize| {
            let shown = demangle(name(index));
            let underscores = shown.iter().take_while(|&&byte| byte == b'_').count();
            (self.entries[index].binding, Reverse(underscores), shown.len())
        };
        let sized = aliases.clone().find(|&index| self.entries[index].is_sized);
        let first = sized.or(aliases.clone().next()).unwrap_or(0);
        let is_alone = aliases.clone().all(|alias| name(alias) == name(first));
        let index = if is_alone { first } else { aliases.max_by_key(merit).unwrap_or(first) };
        let unbroken = self.unbroken_from(self.entries[index].start);
        Choice { index, name_len: name(index).len(), unbroken }
    }

    /// Each name, still mangled, with its address.
    pub(super) fn all(&self) -> impl Iterator<Item = (&[u8], u64)> {
        self.entries.iter().map(|entry| (self.name(entry), entry.start))
    }

    pub(super) fn address_of(&self, name: &[u8]) -> Option<u64> {
        let is_it = |entry: &&TableSymbol| {
            self.names_from(entry).starts_with(name) && self.name(entry) == name
        };
        self.entries.iter().find(is_it).map(|entry| entry.start)
    }

    /// The furthest end of the symbols that begin at `start`.
    pub(super) fn end_of(&self, start: u64) -> Option<u64> {
        let rest = &self.entries[self.entries.partition_point(|entry| entry.start < start)..];
        rest.iter().take_while(|entry| entry.start == start).map(|entry| entry.end).max()
    }

    pub(super) fn lowest_address(&self) -> Option<u64> {
        self.entries.first().map(|entry| entry.start)
    }

    fn name(&self, entry: &TableSymbol) -> &[u8] {
        let rest = self.names_from(entry);
        &rest[..memchr::memchr(0, rest).unwrap_or(rest.len())]
    }

    /// The name of `entry`, and all that follows it.
    fn names_from(&self, entry: &TableSymbol) -> &[u8] {
        let NamePlace { file, start } = entry.name;
        let names = file.map_or(&self.own_names[..], |file| self.file_names[usize::from(file)]);
        names.get(start as usize..).unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_innermost_function_is_found_as_a_plain_search_finds_it() {
        let mut rng = fastrand::Rng::with_seed(1);
        let (mut table, mut ranges) = (SymbolTable::default(), Vec::new());
        for start in (100..4000).step_by(10) {
            let longest = if rng.u8(..30) == 0 { 900 } else { 12 };
            ranges.push(start..start + rng.u64(1..longest));
        }
        for range in ranges.iter().rev() {
            table.push(b"f", range.start, End::At(range.end), Binding::Global);
        }
        table.finish();
        for address in 0..5000 {
            let near = ranges.iter().rev().filter(|range| range.start <= address).take(NESTED);
            let wanted = near.into_iter().find(|range| range.contains(&address));
            let found = table.find(address).map(|symbol| symbol.start);
            assert_eq!(found, wanted.map(|range| range.start), "{address}");
        }
    }

    #[test]
    fn a_symbol_is_found_in_all_of_its_unbroken_bytes() {
        let mut rng = fastrand::Rng::with_seed(1);
        let mut table = SymbolTable::default();
        for number in 0..1500 {
            let start = 8 * rng.u64(..2000);
            let longest = if number % 40 == 0 { 600 } else { 30 };
            let end = start + rng.u64(1..longest);
            let end = if rng.bool() { End::At(end) } else { End::NoLaterThan(end) };
            table.push(format!("f{number}").as_bytes(), start, end, Binding::Global);
        }
        table.finish();
        let mut checked = 0;
        for symbol in (0..17_000).filter_map(|address| table.find(address)) {
            for address in symbol.start..symbol.start + symbol.unbroken {
                assert_eq!(table.find(address).map(|it| it.name), Some(symbol.name), "{address}");
                checked += 1;
            }
        }
        assert!(checked > 10_000, "{checked}");
    }
}
