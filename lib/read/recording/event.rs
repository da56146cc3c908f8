//! What happened on the recorded machine, in terms common to both containers.

use std::ops::Range;

use super::identity::Inode;
use crate::read::switches::Switch;
use crate::symbols::BuildId;

/// Little-endian 64-bit words, at any alignment.
pub type Words<'a> = &'a [[u8; 8]];

/// Anything but a sample.
pub enum Event<'a> {
    Map(Map<'a>),
    Comm {
        pid: i32,
        tid: i32,
        name: &'a [u8],
        is_exec: bool,
        time: Option<u64>,
    },
    Fork(Fork),
    Exit {
        tid: i32,
        time: Option<u64>,
    },
    /// The kernel compiled a function, such as a BPF program.
    KernelCode {
        range: Range<u64>,
        name: &'a [u8],
    },
    /// The user frames of the samples that have this cookie.
    UserChain {
        cookie: u64,
        chain: Words<'a>,
        origin: Origin,
    },
    Switch(Switch, Origin),
    /// A buffer was full.
    LostRecords(u64, Origin),
    /// The hardware dropped samples. Without a time, this is instead the total of all that a
    /// counter lost, which perf adds at the end.
    LostSamples(u64, Origin),
    /// The kernel stopped a counter that interrupted too often.
    Throttle(Throttle),
    Unthrottle(Throttle),
}

pub struct Throttle {
    pub time: u64,
    /// That of the counter, as in its samples.
    pub id: u64,
    /// That of the thread's own copy of the counter, if it has one.
    pub stream: u64,
    pub origin: Origin,
}

#[derive(Clone, Copy)]
pub struct Fork {
    pub pid: i32,
    pub tid: i32,
    pub parent_pid: i32,
    pub parent_tid: i32,
    /// False if perf made the event up for a task that was already running.
    pub is_new: bool,
    pub time: Option<u64>,
}

/// When and where something happened.
#[derive(Clone, Copy, Default)]
pub struct Origin {
    pub pid: Option<i32>,
    pub tid: Option<i32>,
    pub time: Option<u64>,
    pub cpu: Option<u32>,
}

/// A sample as the kernel took it.
#[derive(Default)]
pub struct RawSample<'a> {
    /// Tells which counter overflowed.
    pub id: Option<u64>,
    pub mode: Mode,
    pub ip: Option<u64>,
    pub pid: Option<i32>,
    pub tid: Option<i32>,
    pub time: Option<u64>,
    pub cpu: Option<u32>,
    pub period: Option<u64>,
    /// Leaf first, with markers.
    pub chain: Words<'a>,
    pub chain_settings: ChainSettings,
    pub readings: Option<Readings<'a>>,
    /// A tracepoint's payload.
    pub raw: &'a [u8],
    pub user: Option<UserState<'a>>,
}

/// What a counter asked of the kernel's call chains.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct ChainSettings {
    /// 0 for the kernel's own limit.
    pub max_frames: u16,
    /// If set, any user frames in a chain come from an unwinder, as in simpleperf's files.
    pub excludes_user: bool,
}

/// The running totals of a group's counters: `stride` words for each, its value first.
pub struct Readings<'a> {
    pub words: Words<'a>,
    pub stride: usize,
    pub id_at: usize,
}

/// What `--call-graph dwarf` copies for unwinding.
pub struct UserState<'a> {
    pub is_64: bool,
    /// Which registers `registers` holds, by perf's numbers.
    pub mask: u64,
    pub registers: Words<'a>,
    /// From the stack pointer up. `None` if only registers were asked for.
    pub stack: Option<&'a [u8]>,
    /// How many bytes of it were asked for.
    pub room: u64,
}

pub struct Map<'a> {
    pub mode: Mode,
    pub pid: i32,
    pub start: u64,
    pub len: u64,
    pub offset: u64,
    pub name: &'a [u8],
    pub build_id: Option<BuildId>,
    pub inode: Option<Inode>,
    pub is_code: bool,
}

/// Whose address space an address is in.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Mode {
    #[default]
    User,
    Kernel,
    GuestKernel,
    /// A hypervisor, or a guest's programs.
    Elsewhere,
}

/// Bits of a record's `misc` field. Their meaning depends on the type of the record.
pub mod misc {
    pub const COMM_EXEC: u32 = 1 << 13;
    pub const FORK_MADE_UP: u32 = 1 << 13;
    pub const MMAP_DATA: u32 = 1 << 13;
    pub const MMAP_BUILD_ID: u32 = 1 << 14;
    pub const SWITCH_OUT: u32 = 1 << 13;
    pub const SWITCH_PREEMPTED: u32 = 1 << 14;
    pub const BUILD_ID_SIZE: u32 = 1 << 15;
    pub const LOST_BY_FILTER: u32 = 1 << 15;
}

impl Mode {
    pub fn of_misc(misc: u32) -> Mode {
        match misc & 7 {
            0 | 2 => Mode::User,
            1 => Mode::Kernel,
            4 => Mode::GuestKernel,
            _ => Mode::Elsewhere,
        }
    }

    /// The mode that an entry of a call chain switches to, if it is a marker and not a frame.
    #[inline]
    pub fn of_marker(entry: u64) -> Option<Mode> {
        if entry < (-4095i64).cast_unsigned() {
            return None;
        }
        match entry.cast_signed() {
            -128 => Some(Mode::Kernel),
            -512 => Some(Mode::User),
            -2176 => Some(Mode::GuestKernel),
            _ => Some(Mode::Elsewhere),
        }
    }
}

impl RawSample<'_> {
    /// If its user frames come later, takes the marker off the chain and returns the cookie.
    #[inline]
    pub fn take_cookie(&mut self) -> Option<u64> {
        const DEFERRED: [u8; 8] = (-640i64).to_le_bytes();
        let [own @ .., DEFERRED, cookie] = self.chain else { return None };
        self.chain = own;
        Some(u64::from_le_bytes(*cookie))
    }

    pub fn origin(&self) -> Origin {
        Origin { pid: self.pid, tid: self.tid, time: self.time, cpu: self.cpu }
    }
}

impl Readings<'_> {
    /// Each counter's id and total.
    pub fn iter(&self) -> impl Iterator<Item = (u64, u64)> {
        let word = |words: Words<'_>, at: usize| u64::from_le_bytes(words[at]);
        self.words.chunks_exact(self.stride).map(move |it| (word(it, self.id_at), word(it, 0)))
    }
}

impl UserState<'_> {
    pub fn register(&self, number: u32) -> Option<u64> {
        let index = (self.mask & ((1 << number) - 1)).count_ones() as usize;
        let word = self.registers.get(index).filter(|_| self.mask >> number & 1 == 1)?;
        Some(u64::from_le_bytes(*word))
    }
}
