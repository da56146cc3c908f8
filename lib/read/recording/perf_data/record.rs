//! The records in which the kernel reports maps, tasks and losses.

use super::fields::Fields;
use super::layout::Layout;
use crate::read::recording::event::{Event, Fork, Map, Mode, Throttle, misc};
use crate::read::recording::identity::Inode;
use crate::read::switches::{Direction, OtherThread, Switch};
use crate::symbols::BuildId;

pub const MMAP: u32 = 1;
pub const LOST: u32 = 2;
pub const COMM: u32 = 3;
pub const EXIT: u32 = 4;
pub const THROTTLE: u32 = 5;
pub const UNTHROTTLE: u32 = 6;
pub const FORK: u32 = 7;
pub const SAMPLE: u32 = 9;
pub const MMAP2: u32 = 10;
pub const LOST_SAMPLES: u32 = 13;
pub const SWITCH: u32 = 14;
pub const SWITCH_CPU_WIDE: u32 = 15;
pub const KSYMBOL: u32 = 17;
pub const CALLCHAIN_DEFERRED: u32 = 22;

// perf adds these of its own.
pub const ATTR: u32 = 64;
pub const EVENT_TYPE: u32 = 65;
pub const TRACING_DATA: u32 = 66;
pub const BUILD_ID: u32 = 67;
pub const FINISHED_ROUND: u32 = 68;
pub const AUXTRACE: u32 = 71;
pub const EVENT_UPDATE: u32 = 78;
pub const FEATURE: u32 = 80;
pub const COMPRESSED: u32 = 81;
pub const COMPRESSED2: u32 = 83;

pub const HEADER: usize = 8;

#[derive(Clone, Copy)]
pub struct RawRecord<'a> {
    pub kind: u32,
    pub misc: u32,
    pub body: &'a [u8],
    /// With the header.
    pub bytes: &'a [u8],
}

pub enum Decoded<'a> {
    Event(Event<'a>),
    /// The record is of no interest.
    Ignored,
}

impl<'a> RawRecord<'a> {
    /// The size that the header at the start of `bytes` claims.
    #[inline]
    pub fn size(bytes: &[u8]) -> Option<usize> {
        Fields(bytes.get(6..)?).u16().map(usize::from)
    }

    /// The record at the start of `bytes`, if it is all there.
    #[inline]
    pub fn first(bytes: &'a [u8]) -> Option<RawRecord<'a>> {
        let bytes = bytes.get(..RawRecord::size(bytes)?)?;
        let mut fields = Fields(bytes);
        let (kind, misc) = (fields.u32()?, fields.u16()?.into());
        Some(RawRecord { kind, misc, body: bytes.get(HEADER..)?, bytes })
    }

    /// The whole records that `bytes` starts with.
    #[inline]
    pub fn each(mut bytes: &'a [u8]) -> impl Iterator<Item = RawRecord<'a>> {
        std::iter::from_fn(move || {
            RawRecord::first(bytes).inspect(|it| bytes = &bytes[it.bytes.len()..])
        })
    }

    /// What a record other than a sample says. `None` if it is too short.
    pub fn event(&self, layout: Option<&Layout>) -> Option<Decoded<'a>> {
        let origin = layout.map(|layout| layout.origin(*self)).unwrap_or_default();
        let mut fields = Fields(self.body);
        let flag = |bit: u32| self.misc & bit != 0;
        Some(Decoded::Event(match self.kind {
            MMAP | MMAP2 => Event::Map(self.map()?),
            COMM => {
                let (pid, tid) = (fields.i32()?, fields.i32()?);
                let (name, is_exec) = (fields.name(), flag(misc::COMM_EXEC));
                Event::Comm { pid, tid, name, is_exec, time: origin.time }
            }
            FORK => Event::Fork(Fork {
                time: origin.time,
                pid: fields.i32()?,
                parent_pid: fields.i32()?,
                tid: fields.i32()?,
                parent_tid: fields.i32()?,
                is_new: !flag(misc::FORK_MADE_UP),
            }),
            EXIT => {
                Event::Exit { tid: fields.u64().and_then(|_pids| fields.i32())?, time: origin.time }
            }
            THROTTLE | UNTHROTTLE => {
                let (time, id, stream) = (fields.u64()?, fields.u64()?, fields.u64()?);
                let event = if self.kind == THROTTLE { Event::Throttle } else { Event::Unthrottle };
                event(Throttle { time, id, stream, origin })
            }
            LOST => Event::LostRecords(fields.u64().and_then(|_id| fields.u64())?, origin),
            LOST_SAMPLES if !flag(misc::LOST_BY_FILTER) => {
                Event::LostSamples(fields.u64()?, origin)
            }
            SWITCH | SWITCH_CPU_WIDE => {
                let direction = match (flag(misc::SWITCH_OUT), flag(misc::SWITCH_PREEMPTED)) {
                    (false, _) => Direction::In,
                    (true, false) => Direction::Out,
                    (true, true) => Direction::Preempted,
                };
                let other = match self.kind {
                    SWITCH => None,
                    _ => Some(OtherThread { pid: fields.i32()?, tid: fields.i32()? }),
                };
                Event::Switch(Switch { direction, other }, origin)
            }
            CALLCHAIN_DEFERRED => {
                let (cookie, len) = (fields.u64()?, fields.u64()?);
                Event::UserChain { cookie, chain: fields.words(len)?, origin }
            }
            KSYMBOL => {
                let (start, len) = (fields.u64()?, fields.u32()?);
                let (_kind, is_gone) = (fields.u16()?, fields.u16()? & 1 == 1);
                if is_gone {
                    return Some(Decoded::Ignored);
                }
                let range = start..start.saturating_add(len.into());
                Event::KernelCode { range, name: fields.name() }
            }
            _ => return Some(Decoded::Ignored),
        }))
    }

    fn map(&self) -> Option<Map<'a>> {
        let mut fields = Fields(self.body);
        let (pid, _tid) = (fields.i32()?, fields.i32()?);
        let (start, len, offset) = (fields.u64()?, fields.u64()?, fields.u64()?);
        let (mut build_id, mut is_code) = (None, self.misc & misc::MMAP_DATA == 0);
        let mut inode = None;
        if self.kind == MMAP2 {
            let (identity, protection, _flags) = (fields.bytes(24)?, fields.u32()?, fields.u32()?);
            if self.misc & misc::MMAP_BUILD_ID != 0 {
                build_id = BuildId::new(identity[4..].get(..identity[0].into())?);
            } else {
                let mut identity = Fields(identity);
                let (major, minor) = (identity.u32()?, identity.u32()?);
                inode = Some(Inode {
                    major,
                    minor,
                    number: identity.u64()?,
                    // `perf inject --jit` writes 1 without asking the file system.
                    generation: Some(identity.u64()?).filter(|it| *it != 1).unwrap_or(0),
                });
            }
            // Kernels before 3.16 leave the protection empty.
            is_code = protection & 4 != 0 || protection == 0 && is_code;
        }
        let mode = Mode::of_misc(self.misc);
        Some(Map { mode, pid, start, len, offset, name: fields.name(), build_id, inode, is_code })
    }
}
