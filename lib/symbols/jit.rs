//! The symbols that a JIT compiler lists in `/tmp/perf-PID.map`.
//!
//! ```text
//! 7f3c5c0043a0 1e4 JS:*parse /srv/app.js:12:15
//! ```
//!
//! Addresses are reused and the lines have no times, so the last line for an address wins.

use std::io::{BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use bstr::ByteSlice;

use super::file::open_plain_file;
use super::ranges::RangeMap;
use super::table::Symbol;
use crate::io::LIMIT;

pub struct JitMap {
    /// The file is not kept open, since there may be more processes than descriptors.
    path: PathBuf,
    /// How long it was at the last look, and where its last whole line ended.
    len: u64,
    done: u64,
    symbols: RangeMap<(u64, Rc<[u8]>)>,
}

impl JitMap {
    pub(super) fn open(path: &Path) -> Option<JitMap> {
        open_plain_file(path)?;
        Some(JitMap { path: path.into(), len: 0, done: 0, symbols: RangeMap::default() })
    }

    /// Reads what the compiler has added since the last call, since it may still be running.
    pub fn catch_up(&mut self) -> Option<()> {
        self.len =
            self.path.metadata().ok().map(|meta| meta.len()).filter(|len| *len > self.len)?;
        let mut file = BufReader::new(open_plain_file(&self.path)?);
        file.seek(SeekFrom::Start(self.done)).ok()?;
        let mut line = Vec::new();
        loop {
            line.clear();
            file.by_ref().take(LIMIT as u64).read_until(b'\n', &mut line).ok()?;
            if let Some((start, size, name)) = parse(&line) {
                self.symbols.insert(start..start.saturating_add(size), (start, name.into()));
            }
            if !line.ends_with(b"\n") {
                return Some(());
            }
            self.done += line.len() as u64;
        }
    }

    pub fn find(&self, address: u64) -> Option<Symbol<'_>> {
        self.symbols.get(address).map(|(_, (start, name))| Symbol {
            name,
            start: *start,
            is_sized: true,
        })
    }
}

fn parse(line: &[u8]) -> Option<(u64, u64, &[u8])> {
    let mut words = line.trim_ascii().splitn_str(3, " ");
    let mut number = || super::kallsyms::hex(words.next()?);
    Some((number()?, number()?, words.next()?))
}
