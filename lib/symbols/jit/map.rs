//! The symbols that a JIT compiler lists in `/tmp/perf-PID.map`.
//!
//! ```text
//! 7f3c5c0043a0 1e4 JS:*parse /srv/app.js:12:15
//! ```
//!
//! Addresses are reused and the lines have no times, so the last line for an address wins.

use std::io::{BufRead, BufReader, Read, Seek, SeekFrom};
use std::rc::Rc;

use bstr::ByteSlice;

use crate::io::LIMIT;
use crate::record::number::parse_address;
use crate::symbols::ranges::RangeMap;
use crate::symbols::table::Symbol;

#[derive(Default)]
pub struct JitMap {
    /// Where the last whole line ends.
    done: u64,
    symbols: RangeMap<(u64, Rc<[u8]>)>,
}

impl JitMap {
    /// Reads what the compiler has added to `file` since the last call.
    pub fn read(&mut self, file: impl Read + Seek) -> Option<()> {
        let mut file = BufReader::new(file);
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
            unbroken: 0,
        })
    }
}

fn parse(line: &[u8]) -> Option<(u64, u64, &[u8])> {
    let mut words = line.trim_ascii().splitn_str(3, " ");
    let mut number = || parse_address(words.next()?);
    Some((number()?, number()?, words.next()?))
}
