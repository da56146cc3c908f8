//! The one place where the frames of records become functions.

mod cache;
mod last_stack;
mod table;

use std::borrow::Cow;
use std::ops::Range;

use self::cache::{Cache, Columns};
use self::table::{FileColumn, FunctionTable};
use super::Function;
use crate::io::Result;
use crate::record::{Column, Frame, Record};
use crate::symbols::name::normalize;
use crate::tally::Budget;

/// What functions are called. It holds a function so that a tool that never normalizes names is
/// spared the code for that.
#[derive(Clone, Copy)]
pub struct Names(Option<Rename>);

/// From a name and its file.
type Rename = for<'a> fn(&'a [u8], &[u8]) -> Cow<'a, [u8]>;

impl Names {
    pub const AS_RECORDED: Names = Names(None);
    /// As `pscat-edit --normalize` leaves them, so that they are the same from run to run.
    pub const LASTING: Names = Names(Some(normalize::symbol));

    pub fn are_lasting(self) -> bool {
        self.0.is_some()
    }

    pub(super) fn symbol<'a>(self, name: &'a [u8], dso: &[u8]) -> Cow<'a, [u8]> {
        self.0.map_or(name.into(), |rename| rename(name, dso))
    }

    /// Lasting names are those of pools, as from `pscat-edit --pools`.
    pub fn thread(self, name: &[u8]) -> Cow<'_, [u8]> {
        if self.are_lasting() { normalize::thread(name) } else { name.into() }
    }

    pub(super) fn dso(self, dso: &[u8]) -> Cow<'_, [u8]> {
        if self.are_lasting() { normalize::dso(dso) } else { dso.into() }
    }
}

/// Gives each function a number, from 0. It never spills; its owner counts its size.
pub struct Functions {
    names: Names,
    table: FunctionTable,
    cache: Cache,
    cache_size: usize,
    /// Room for a stack that the cache does not take.
    uncached: Vec<u32>,
}

impl Functions {
    pub fn new(names: Names, budget: &Budget) -> Functions {
        let (table, cache_size) = (FunctionTable::new(names), budget.for_cache());
        Functions { names, table, cache: Cache::new(cache_size), cache_size, uncached: Vec::new() }
    }

    /// The functions on the stack of `record`, root first.
    #[inline]
    pub fn of(&mut self, record: &Record<'_>) -> Result<&[u32]> {
        let [dsos, sources] =
            [Column::Dsos, Column::Sources].map(|it| record.text(it).as_encoded());
        let lacks_a_dso = || dsos.split(|&byte| byte == b';').any(|entry| entry == b"-");
        let (last, files, kind) = match (dsos, sources) {
            ([], [_, ..]) => (Column::Sources, sources, FileColumn::Sources),
            ([_, ..], [_, ..]) if dsos.contains(&b'-') && lacks_a_dso() => {
                return self.frame_by_frame(record);
            }
            _ => (Column::Dsos, dsos, FileColumn::Dsos),
        };
        let symbols = record.text(Column::Stack).as_encoded();
        if symbols.is_empty() {
            return Ok(&[]);
        }
        let columns = Columns { text: record.columns(Column::Stack, last), symbols, files, kind };
        let thread = record.tid().unwrap_or(0) as u32 as usize;
        match self.cache.functions(&columns, thread, &mut self.table) {
            Some(functions) => Ok(functions),
            // This fails, and says which column is too long or too short.
            None => record.frames_with(&[last]).map(|_| &[][..]),
        }
    }

    /// The function of one frame.
    #[inline]
    pub fn find(&mut self, frame: &Frame<'_>) -> u32 {
        let file = match frame.dso.is_empty() {
            true => self.table.file(frame.source, FileColumn::Sources, FunctionTable::NO_FILE),
            false => self.table.file(frame.dso, FileColumn::Dsos, FunctionTable::NO_FILE),
        };
        let spelling = self.table.find(frame.symbol, file);
        self.table.spelling(spelling).function
    }

    pub fn get(&self, id: u32) -> Function<'_> {
        self.table.function(id)
    }

    /// See [`Function::push_key`].
    pub fn key(&self, id: u32) -> Vec<u8> {
        let mut key = Vec::new();
        self.get(id).push_key(&mut key);
        key
    }

    pub fn ids(&self) -> Range<u32> {
        0..self.table.len() as u32
    }

    /// The bytes in use.
    #[inline]
    pub fn size(&self) -> usize {
        self.table.size() + self.cache.size()
    }

    /// Starts the numbers again.
    pub fn clear(&mut self) {
        (self.table, self.cache) = (FunctionTable::new(self.names), Cache::new(self.cache_size));
    }

    /// For a stack in which some files are programs and others sources.
    fn frame_by_frame(&mut self, record: &Record<'_>) -> Result<&[u32]> {
        self.uncached.clear();
        for frame in record.frames_with(&[Column::Dsos, Column::Sources])? {
            let function = self.find(&frame);
            self.uncached.push(function);
        }
        Ok(&self.uncached)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::record::{Sample, Text};

    #[test]
    fn the_cache_gives_what_each_frame_would_by_itself() {
        const SYMBOLS: [&str; 5] = ["a", "ab", "b", "[unknown]", "a_long_name_of_a_function"];
        const DSOS: [&str; 5] = ["", "/x", "/x (deleted)", "/xy", "[unknown]"];
        const SOURCES: [&str; 4] = ["", "p.py:1", "d/../p.py:2", "q.py:1"];
        let mut rng = fastrand::Rng::with_seed(1);
        let mut functions = Functions::new(Names::AS_RECORDED, &Budget::new(1 << 20));
        for _ in 0..20_000 {
            let mut sample = Sample { tid: Some(rng.i64(-1..3)), ..Sample::default() };
            let choices = [rng.usize(1..=SYMBOLS.len()), rng.usize(1..=5), rng.usize(1..=4)];
            for _ in 0..rng.usize(..5) {
                let parts = [&SYMBOLS[..], &DSOS, &SOURCES].into_iter().zip(choices);
                let mut parts = parts.map(|(all, most)| all[rng.usize(..most)].as_bytes());
                let [symbol, dso, source] =
                    [(); 3].map(|()| Text::from_encoded(parts.next().unwrap()));
                sample.stack.push(Frame { symbol, dso, source, ..Frame::default() });
            }
            let mut line = Vec::new();
            sample.write_to(&mut line).unwrap();
            let record = Record::parse(line.trim_ascii_end()).unwrap();
            let wanted: Vec<u32> = sample.stack.frames().map(|it| functions.find(&it)).collect();
            assert_eq!(functions.of(&record).unwrap(), wanted, "{record:?}");
        }
    }
}
