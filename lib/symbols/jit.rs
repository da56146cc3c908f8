//! The symbols that a JIT compiler lists in `/tmp/perf-PID.map`.
//!
//! ```text
//! 7f3c5c0043a0 1e4 JS:*parse /srv/app.js:12:15
//! ```
//!
//! Addresses are reused and the lines have no times, so the last line for an address wins.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;
use std::rc::Rc;

use bstr::ByteSlice;

use super::{RangeMap, Symbol};
use crate::io::LIMIT;

pub struct JitMap {
    file: BufReader<File>,
    /// The start of a line whose end has not been written yet.
    line: Vec<u8>,
    symbols: RangeMap<(u64, Rc<[u8]>)>,
}

impl JitMap {
    pub(super) fn open(path: &Path) -> Option<JitMap> {
        let file = BufReader::new(super::library::open_plain_file(path)?);
        Some(JitMap { file, line: Vec::new(), symbols: RangeMap::default() })
    }

    /// Reads what the compiler has added since the last call, since it may still be running.
    pub fn catch_up(&mut self) {
        loop {
            let room = LIMIT.saturating_sub(self.line.len()) as u64;
            let got = self.file.by_ref().take(room).read_until(b'\n', &mut self.line);
            if !matches!(got, Ok(1..)) {
                return;
            }
            if let Some((start, size, name)) = parse(&self.line) {
                self.symbols.insert(start..start.saturating_add(size), (start, name.into()));
            }
            if self.line.ends_with(b"\n") {
                self.line.clear();
            }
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
