//! `perf_event_attr`: what a counter measures, and which fields its samples have.

use super::fields::Fields;
use super::record::{RawRecord, SAMPLE};
use crate::read::recording::counters::{Counter, Rate};
use crate::read::recording::event::{ChainSettings, Mode, Origin, RawSample, Readings, UserState};
use crate::read::recording::report::Undecoded;

// The bits of `sample_type`.
const IP: u64 = 1 << 0;
const TID: u64 = 1 << 1;
const TIME: u64 = 1 << 2;
const ADDR: u64 = 1 << 3;
const READ: u64 = 1 << 4;
const CALLCHAIN: u64 = 1 << 5;
const ID: u64 = 1 << 6;
const CPU: u64 = 1 << 7;
const PERIOD: u64 = 1 << 8;
const STREAM_ID: u64 = 1 << 9;
const RAW: u64 = 1 << 10;
const BRANCH_STACK: u64 = 1 << 11;
const REGS_USER: u64 = 1 << 12;
const STACK_USER: u64 = 1 << 13;
const IDENTIFIER: u64 = 1 << 16;
const FIXED: u64 = IDENTIFIER | IP | TID | TIME | ADDR | ID | STREAM_ID | CPU | PERIOD;

// The bits of `read_format`.
const READ_TIMES: u64 = 0b11;
const READ_ID: u64 = 1 << 2;
const READ_GROUP: u64 = 1 << 3;
const READ_LOST: u64 = 1 << 4;

// The bits of `branch_sample_type`.
const BRANCH_CALL_STACK: u64 = 1 << 11;
const BRANCH_HW_INDEX: u64 = 1 << 17;
const BRANCH_COUNTERS: u64 = 1 << 19;

// The bits of the word before the registers.
const ABI_64: u64 = 1 << 1;
const ABI_SIMD: u64 = 1 << 2;

// The flags.
const INHERIT: u64 = 1 << 1;
const FREQ: u64 = 1 << 10;
const SAMPLE_ID_ALL: u64 = 1 << 18;
const EXCLUDE_CALLCHAIN_USER: u64 = 1 << 22;
const USE_CLOCKID: u64 = 1 << 25;

/// The size of the first version. Later ones only add to it.
pub const SMALLEST_ATTR: u64 = 64;

#[derive(PartialEq)]
pub struct Layout {
    sample_type: u64,
    read_format: u64,
    branch_type: u64,
    user_registers: u64,
    chain_settings: ChainSettings,
    /// Whether records other than samples end with a time and an id.
    has_trailers: bool,
    /// Whether it is the event of `perf record --off-cpu`.
    pub is_off_cpu: bool,
}

/// Whether `attr` asks for times from `CLOCK_MONOTONIC`, as `perf record -k mono` does.
pub fn has_monotonic_times(attr: &[u8]) -> bool {
    let field = |at: usize| Fields(attr.get(at..).unwrap_or_default());
    field(40).u64().is_some_and(|flags| flags & USE_CLOCKID != 0) && field(92).u32() == Some(1)
}

impl Layout {
    pub fn parse(attr: &[u8]) -> (Layout, Counter) {
        let word = |at: usize| attr.get(at..).and_then(|rest| Fields(rest).u64()).unwrap_or(0);
        let flags = word(40);
        let layout = Layout {
            sample_type: word(24),
            read_format: word(32),
            branch_type: word(72),
            user_registers: word(80),
            chain_settings: ChainSettings {
                max_frames: (word(104) >> 32) as u16,
                excludes_user: flags & EXCLUDE_CALLCHAIN_USER != 0,
            },
            has_trailers: flags & SAMPLE_ID_ALL != 0,
            is_off_cpu: false,
        };
        let rate = if flags & FREQ == 0 { Rate::Period } else { Rate::Frequency };
        let counter = Counter::new(word(0) as u32, word(8), rate(word(16)));
        (layout, Counter { is_per_thread: flags & INHERIT != 0, ..counter })
    }

    /// What its samples hold that is not decoded.
    pub fn undecoded(&self) -> Option<Undecoded> {
        let has_chain = self.has(BRANCH_STACK) && self.branch_type & BRANCH_CALL_STACK != 0;
        has_chain.then_some(Undecoded::BranchChains)
    }

    /// The id in a record. perf keeps it in the same place for all counters.
    #[inline]
    pub fn id(&self, record: RawRecord<'_>) -> Option<u64> {
        let (body, is_sample) = (record.body, record.kind == SAMPLE);
        match (is_sample, self.has(IDENTIFIER)) {
            (true, true) => word_at(body, 0),
            (true, false) if self.has(ID) => word_at(body, self.count(IP | TID | TIME | ADDR)),
            (false, true) => self.trailing(body, 0),
            (false, false) if self.has(ID) => self.trailing(body, self.count(STREAM_ID | CPU)),
            _ => None,
        }
    }

    /// The time by which to order a record. Unless all records have one, none is moved.
    #[inline]
    pub fn time(&self, record: RawRecord<'_>) -> Option<u64> {
        let (body, is_sample) = (record.body, record.kind == SAMPLE);
        let time = match is_sample {
            _ if !self.has(TIME) || !self.has_trailers => None,
            true => word_at(body, self.count(IDENTIFIER | IP | TID)),
            false => self.trailing(body, self.count(ID | STREAM_ID | CPU | IDENTIFIER)),
        };
        time.filter(|time| !matches!(*time, 0 | u64::MAX))
    }

    /// What the trailer of a record other than a sample says.
    pub fn origin(&self, record: RawRecord<'_>) -> Origin {
        let body = record.body;
        let field =
            |field, later| self.trailing(body, self.count(later)).filter(|_| self.has(field));
        let ids = field(TID, TIME | ID | STREAM_ID | CPU | IDENTIFIER);
        Origin {
            pid: ids.map(|ids| ids as i32),
            tid: ids.map(|ids| (ids >> 32) as i32),
            time: self.time(record),
            cpu: field(CPU, IDENTIFIER).and_then(cpu),
        }
    }

    /// Fills in an empty `sample`, which is too large to return quickly. `None` if `record` is no
    /// sample, or too short.
    #[inline]
    pub fn read_sample<'a>(&self, record: RawRecord<'a>, sample: &mut RawSample<'a>) -> Option<()> {
        let mut fields = (record.kind == SAMPLE).then_some(Fields(record.body))?;
        (sample.mode, sample.chain_settings) = (Mode::of_misc(record.misc), self.chain_settings);
        // The fields up to the period are one word each.
        let mut words =
            fields.words(self.count(FIXED) as u64)?.iter().copied().map(u64::from_le_bytes);
        let mut next = |field| if self.has(field) { words.next() } else { None };
        let identifier = next(IDENTIFIER);
        sample.ip = next(IP);
        if let Some(ids) = next(TID) {
            (sample.pid, sample.tid) = (Some(ids as i32), Some((ids >> 32) as i32));
        }
        sample.time = next(TIME);
        let _address = next(ADDR);
        sample.id = identifier.or(next(ID));
        let _stream = next(STREAM_ID);
        sample.cpu = next(CPU).and_then(cpu);
        sample.period = next(PERIOD);
        if self.has(READ) {
            sample.readings =
                Some(self.readings(&mut fields)?).filter(|_| self.reads(READ_ID) == 1);
        }
        if self.has(CALLCHAIN) {
            let len = fields.u64()?;
            sample.chain = fields.words(len)?;
        }
        if self.has(RAW) {
            let len = fields.u32()?;
            sample.raw = fields.bytes(len.into())?;
        }
        if self.is_off_cpu && !sample.raw.is_empty() {
            unpack_off_cpu(sample)?;
        } else if self.has(REGS_USER) {
            self.read_user_state(fields, sample)?;
        }
        Some(())
    }

    fn readings<'a>(&self, fields: &mut Fields<'a>) -> Option<Readings<'a>> {
        let (times, own) = (self.reads(READ_TIMES), 1 + self.reads(READ_ID | READ_LOST));
        if self.reads(READ_GROUP) == 0 {
            let words = fields.words((times + own) as u64)?;
            return Some(Readings { words, stride: times + own, id_at: 1 + times });
        }
        let count = fields.u64()?;
        fields.words(times as u64)?;
        Some(Readings {
            words: fields.words(count.checked_mul(own as u64)?)?,
            stride: own,
            id_at: 1,
        })
    }

    /// Fills in `sample.user`, except for a kernel thread, which has no such state.
    fn read_user_state<'a>(
        &self,
        mut fields: Fields<'a>,
        sample: &mut RawSample<'a>,
    ) -> Option<()> {
        if self.has(BRANCH_STACK) {
            let count = fields.u64()?;
            fields.words(u64::from(self.branch_type & BRANCH_HW_INDEX != 0))?;
            let each = 3 + u64::from(self.branch_type & BRANCH_COUNTERS != 0);
            fields.words(count.checked_mul(each)?)?;
        }
        let (abi @ 1.., mask) = (fields.u64()?, self.user_registers) else { return Some(()) };
        let registers = fields.words(mask.count_ones().into())?;
        if abi & ABI_SIMD != 0 {
            let vectors = fields.u64()?.checked_mul(fields.u64()?)?;
            let predicates = fields.u64()?.checked_mul(fields.u64()?)?;
            fields.words(vectors.checked_add(predicates)?)?;
        }
        let room = if self.has(STACK_USER) { Some(fields.u64()?) } else { None };
        let stack = match room {
            None => None,
            Some(0) => Some(&[][..]),
            Some(room) => Some(fields.bytes(room)?.get(..usize::try_from(fields.u64()?).ok()?)?),
        };
        let room = room.unwrap_or(0);
        sample.user = Some(UserState { is_64: abi & ABI_64 != 0, mask, registers, stack, room });
        Some(())
    }

    /// The word that is `after` words from the end of a trailer.
    fn trailing(&self, body: &[u8], after: usize) -> Option<u64> {
        let at = body.len().checked_sub(8 * (after + 1)).filter(|_| self.has_trailers)?;
        Fields(&body[at..]).u64()
    }

    #[inline]
    fn has(&self, fields: u64) -> bool {
        self.sample_type & fields == fields
    }

    #[inline]
    fn count(&self, fields: u64) -> usize {
        (self.sample_type & fields).count_ones() as usize
    }

    fn reads(&self, fields: u64) -> usize {
        (self.read_format & fields).count_ones() as usize
    }
}

/// From perf 6.16 on, a BPF program writes these samples, and can only fill their raw data.
fn unpack_off_cpu(sample: &mut RawSample<'_>) -> Option<()> {
    let mut fields = Fields(std::mem::take(&mut sample.raw));
    (sample.pid, sample.tid) = (Some(fields.i32()?), Some(fields.i32()?));
    sample.period = Some(fields.u64()?);
    sample.chain = fields.u64().and_then(|len| fields.words(len))?;
    // The sample's own address is where the kernel ran that program.
    (sample.ip, sample.mode) = (None, Mode::User);
    Some(())
}

#[inline]
fn cpu(word: u64) -> Option<u32> {
    Some(word as u32).filter(|cpu| *cpu != u32::MAX)
}

#[inline]
fn word_at(body: &[u8], index: usize) -> Option<u64> {
    body.as_chunks().0.get(index).copied().map(u64::from_le_bytes)
}
