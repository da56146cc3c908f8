//! The numbers of the functions, and of each way that the records spell one.

use std::borrow::Cow;

use super::Names;
use crate::profile::Function;
use crate::record::{SourceLine, Text, UNKNOWN, dso};
use crate::symbols::name::normalize;
use crate::tally::{KeyTable, is_same};

/// The column that a file is named in.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum FileColumn {
    Dsos,
    Sources,
}

pub(super) struct FunctionTable {
    names: Names,
    /// Each with the spelling that it had last. Most are in only one file.
    symbols: KeyTable<Option<u32>>,
    /// By path, and then the [`FileColumn`] as a byte.
    files: KeyTable<()>,
    /// These two are by the numbers of a symbol and a file.
    spellings: KeyTable<Spelling>,
    functions: KeyTable<[u32; 2]>,
    key: Vec<u8>,
}

/// A symbol and a file as the records have them.
#[derive(Clone, Copy)]
pub(super) struct Spelling {
    symbol: u32,
    pub file: u32,
    pub function: u32,
    /// The spelling that followed this one last time; itself at first.
    pub callee: u32,
}

impl FunctionTable {
    pub const NO_FILE: u32 = 0;

    pub fn new(names: Names) -> FunctionTable {
        let mut files = KeyTable::new();
        files.intern(&[FileColumn::Dsos as u8], || ());
        let (symbols, spellings, functions) = (KeyTable::new(), KeyTable::new(), KeyTable::new());
        FunctionTable { names, symbols, files, spellings, functions, key: Vec::new() }
    }

    pub fn len(&self) -> usize {
        self.functions.len()
    }

    #[inline]
    pub fn size(&self) -> usize {
        self.symbols.size() + self.files.size() + self.spellings.size() + self.functions.size()
    }

    pub fn function(&self, id: u32) -> Function<'_> {
        let [symbol, file] = self.functions[id];
        let (path, column) = self.path(file);
        Function {
            symbol: Text::from_encoded(self.symbols.key(symbol)),
            file: Text::from_encoded(path),
            is_in_source: column == FileColumn::Sources,
        }
    }

    #[inline]
    pub fn spelling(&self, id: u32) -> &Spelling {
        &self.spellings[id]
    }

    #[inline]
    pub fn symbol_of(&self, spelling: u32) -> &[u8] {
        self.symbols.key(self.spellings[spelling].symbol)
    }

    #[inline]
    pub fn set_callee(&mut self, caller: u32, callee: u32) {
        self.spellings[caller].callee = callee;
    }

    /// The number of the file that an entry of `column` names. `likely` is tried first.
    #[inline]
    pub fn file(&mut self, entry: Text<'_>, column: FileColumn, likely: u32) -> u32 {
        let path = match column {
            FileColumn::Dsos => entry.as_encoded(),
            FileColumn::Sources => SourceLine::split_as::<i64>(entry).0.as_encoded(),
        };
        let (likely_path, likely_column) = self.path(likely);
        if column == likely_column && is_same(path, likely_path) {
            return likely;
        }
        self.intern_file(path, column)
    }

    /// The number of a spelling.
    #[inline]
    pub fn find(&mut self, symbol: Text<'_>, file: u32) -> u32 {
        let symbol = self.symbols.intern(symbol.as_encoded(), || None);
        match self.symbols[symbol].filter(|&last| self.spellings[last].file == file) {
            Some(last) => last,
            None => self.find_in_other_file(symbol, file),
        }
    }

    #[inline(never)]
    fn find_in_other_file(&mut self, symbol: u32, file: u32) -> u32 {
        let key = [symbol, file].map(u32::to_ne_bytes);
        let id = self.spellings.find(key.as_flattened()).unwrap_or_else(|| {
            let (function, callee) = (self.identify(symbol, file), self.spellings.len() as u32);
            let spelling = Spelling { symbol, file, function, callee };
            self.spellings.intern(key.as_flattened(), || spelling)
        });
        *self.symbols[symbol].insert(id)
    }

    /// The number of the function that a new spelling stands for.
    #[cold]
    fn identify(&mut self, mut symbol: u32, file: u32) -> u32 {
        let (name, (path, column)) = (self.symbols.key(symbol), self.path(file));
        // Each process has a JIT map of its own, though they all run the same functions.
        let is_lasting = self.names.are_lasting() || name != UNKNOWN.as_encoded();
        let home = match column {
            FileColumn::Sources => SourceLine::without_dots(path),
            FileColumn::Dsos if is_lasting => normalize::dso(dso::path(path)),
            FileColumn::Dsos => Cow::Borrowed(dso::path(path)),
        };
        let home = (*home != *path).then(|| home.into_owned());
        if self.names.are_lasting() {
            let dso = if column == FileColumn::Dsos { path } else { b"" };
            let lasting = self.names.symbol(name, dso).into_owned();
            symbol = self.symbols.intern(&lasting, || None);
        }
        let file = home.map_or(file, |home| self.intern_file(&home, column));
        let key = [symbol, file].map(u32::to_ne_bytes);
        self.functions.intern(key.as_flattened(), || [symbol, file])
    }

    fn intern_file(&mut self, path: &[u8], column: FileColumn) -> u32 {
        if path.is_empty() || path == UNKNOWN.as_encoded() {
            return FunctionTable::NO_FILE;
        }
        path.clone_into(&mut self.key);
        self.key.push(column as u8);
        self.files.intern(&self.key, || ())
    }

    #[inline]
    fn path(&self, file: u32) -> (&[u8], FileColumn) {
        match self.files.key(file).split_last() {
            Some((1, path)) => (path, FileColumn::Sources),
            Some((_, path)) => (path, FileColumn::Dsos),
            None => (b"", FileColumn::Dsos),
        }
    }
}
