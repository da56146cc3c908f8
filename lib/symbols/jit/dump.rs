//! The `jit-PID.dump` file in which a JIT compiler logs its code, with the time of each change.
//!
//! After a header, each record starts with its kind, its size and its time. The changes are played
//! as the samples' times pass them, so an address that was used twice gets the right name twice.

use std::collections::VecDeque;
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom};
use std::ops::Range;
use std::rc::Rc;

use foldhash::HashMap;

use crate::io::LIMIT;
use crate::symbols::ranges::RangeMap;
use crate::symbols::table::Symbol;

const MAGIC: &[u8] = b"DTiJ";
const HEADER: usize = 40;
/// A flag of the header: times are in the processor's ticks.
const COUNTS_TICKS: u64 = 1;

const LOAD: u32 = 0;
const MOVE: u32 = 1;

#[derive(Default)]
pub struct JitDump {
    /// Whether its times can be compared with the samples'.
    is_timed: bool,
    /// Where the last whole record ends.
    done: u64,
    /// By the compiler's number for each piece of code.
    names: HashMap<u64, Rc<[u8]>>,
    /// By time.
    pending: VecDeque<CodeChange>,
    code: RangeMap<Occupant>,
}

struct CodeChange {
    time: u64,
    addresses: Range<u64>,
    occupant: Occupant,
}

#[derive(Clone, PartialEq, Eq)]
enum Occupant {
    Function {
        start: u64,
        name: Rc<[u8]>,
    },
    /// The code has moved away.
    Nothing,
    /// One of several functions, which only times could tell apart.
    Several,
}

impl JitDump {
    /// For samples whose times are those of `CLOCK_MONOTONIC`.
    pub fn timed() -> JitDump {
        JitDump { is_timed: true, ..JitDump::default() }
    }

    /// Reads the records that have been added to `file`, which is `len` bytes long.
    pub fn read(&mut self, file: impl Read + Seek, len: u64) -> Option<()> {
        let mut file = BufReader::with_capacity(64 << 10, file);
        if self.done == 0 {
            let header: [u8; HEADER] = take(&mut file).filter(|it| it.starts_with(MAGIC))?;
            self.is_timed &= long(&header, 32) & COUNTS_TICKS == 0;
            self.done = u64::from(short(&header, 8)).max(HEADER as u64);
        }
        file.seek(SeekFrom::Start(self.done)).ok()?;
        while self.read_record(&mut file, len).is_some() {}
        // Several threads may write to it.
        self.pending.make_contiguous().sort_by_key(|change| change.time);
        Some(())
    }

    fn read_record(&mut self, file: &mut BufReader<impl Read + Seek>, len: u64) -> Option<()> {
        let head: [u8; 16] = take(file)?;
        let (size, time) = (u64::from(short(&head, 4)), long(&head, 8));
        let rest = size.checked_sub(16).filter(|_| self.done + size <= len)?;
        let mut body = file.by_ref().take(rest);
        let mut note = |start: u64, size: u64, occupant| {
            let addresses = start..start.saturating_add(size);
            self.pending.push_back(CodeChange { time, addresses, occupant });
        };
        // Both start with the pid, the tid and an address that nobody uses.
        match short(&head, 0) {
            LOAD => {
                let (fields, mut name) = (take::<40>(&mut body)?, Vec::new());
                body.by_ref().take(LIMIT as u64).read_until(0, &mut name).ok()?;
                let (start, name) = (long(&fields, 16), Rc::from(name.strip_suffix(b"\0")?));
                self.names.insert(long(&fields, 32), Rc::clone(&name));
                note(start, long(&fields, 24), Occupant::Function { start, name });
            }
            MOVE => {
                let fields: [u8; 48] = take(&mut body)?;
                let (start, size) = (long(&fields, 24), long(&fields, 32));
                let name = self.names.get(&long(&fields, 40)).cloned();
                if self.is_timed {
                    note(long(&fields, 16), size, Occupant::Nothing);
                }
                note(
                    start,
                    size,
                    name.map_or(Occupant::Nothing, |name| Occupant::Function { start, name }),
                );
            }
            _ => {}
        }
        let unread = body.limit();
        file.seek_relative(unread.cast_signed()).ok()?;
        self.done += size;
        Some(())
    }

    /// Plays the changes up to `time`. Returns whether one of them replaced other code.
    pub fn advance(&mut self, time: u64) -> bool {
        let mut has_replaced = false;
        while self.is_due(time)
            && let Some(CodeChange { addresses, occupant, .. }) = self.pending.pop_front()
        {
            let others = self.code.within(addresses.clone()).filter(|(_, old)| **old != occupant);
            let reused: Vec<_> = others.map(|(range, _)| range).collect();
            has_replaced |= !reused.is_empty();
            self.code.insert(addresses, occupant);
            if !self.is_timed {
                reused.into_iter().for_each(|range| self.code.insert(range, Occupant::Several));
            }
        }
        has_replaced
    }

    /// The code that is in place now, without the changes to come.
    pub(super) fn frozen(&self) -> JitDump {
        JitDump { code: self.code.clone(), ..JitDump::default() }
    }

    /// Whether [`JitDump::advance`] would change anything.
    pub fn is_due(&self, time: u64) -> bool {
        self.pending.front().is_some_and(|change| !self.is_timed || change.time <= time)
    }

    pub(super) fn is_played(&self) -> bool {
        self.pending.is_empty()
    }

    pub fn find(&self, address: u64) -> Option<Symbol<'_>> {
        match self.code.get(address)? {
            (_, Occupant::Function { start, name }) => {
                Some(Symbol { name, start: *start, is_sized: true, unbroken: 0 })
            }
            _ => None,
        }
    }

    /// Whether `address` has no name because several functions were there in turn.
    pub(super) fn is_ambiguous(&self, address: u64) -> bool {
        matches!(self.code.get(address), Some((_, Occupant::Several)))
    }
}

fn take<const N: usize>(file: &mut impl Read) -> Option<[u8; N]> {
    let mut bytes = [0; N];
    file.read_exact(&mut bytes).ok().map(|()| bytes)
}

fn short(bytes: &[u8], at: usize) -> u32 {
    u32::from_le_bytes(bytes.as_chunks().0[at / 4])
}

fn long(bytes: &[u8], at: usize) -> u64 {
    u64::from_le_bytes(bytes.as_chunks().0[at / 8])
}
