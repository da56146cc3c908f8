//! Finds a function's caller in a copy of the stack.
//!
//! The compiler's tables give a [`UnwindRule`] for each instruction. Finding it is slow and applying it
//! is quick, so each is found once. Where there is none the stack ends, since a guess can put a
//! function in it that was never there.
//!
//! Each file keeps its rules by offset. So processes that map it at different places share them,
//! and a new map costs nothing.

mod link;
mod registers;
mod rule;
mod stubs;
mod tables;

use foldhash::HashMap;

pub use self::link::Link;
pub(super) use self::link::{Instructions, looks_like_entry};
pub use self::registers::{Registers, StackCopy};
pub use self::rule::Caller;
pub(super) use self::rule::UnwindRule;
pub(super) use self::stubs::{signal_return, without_table};
pub(super) use self::tables::{FrameTable, Row};

/// The most positions in the cache of one file. Past that it starts again.
const REMEMBERED: usize = 1 << 16;

/// Where a function was when the stack was copied.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Position {
    /// About to run the instruction at this address.
    Running(u64),
    /// In a call that returns to this address.
    Calling(u64),
}

impl Position {
    pub fn address(self) -> u64 {
        let (Position::Running(address) | Position::Calling(address)) = self;
        address
    }

    /// An address in the function itself. A call may be its last instruction.
    pub fn inside(self) -> u64 {
        match self {
            Position::Running(address) => address,
            Position::Calling(address) => address.saturating_sub(1),
        }
    }

    /// The same position, counted from another start.
    pub fn at(self, address: u64) -> Position {
        match self {
            Position::Running(_) => Position::Running(address),
            Position::Calling(_) => Position::Calling(address),
        }
    }
}

/// What has been found for the positions in one file, by offset.
pub(super) struct PositionCache<T>(HashMap<u64, T>);

impl<T> PositionCache<T> {
    pub fn new() -> PositionCache<T> {
        PositionCache(HashMap::default())
    }

    #[inline]
    pub fn get(&mut self, position: Position, find: impl Fn() -> T) -> &T {
        if self.0.len() >= REMEMBERED {
            self.0.clear();
        }
        // No file is so large that an offset needs the top bit.
        let key = position.address() << 1 | u64::from(matches!(position, Position::Calling(_)));
        self.0.entry(key).or_insert_with(find)
    }
}

/// Steps out of a function that is taken to keep a frame pointer.
pub fn follow_frame_pointer(registers: &mut Registers, stack: StackCopy<'_>) -> Caller {
    match registers.frame_pointer() {
        Some(0) => Caller::None,
        // Any value may be in that register, so one outside the copy says nothing.
        _ => match stubs::frame_pointer(registers.arch()).apply(registers, stack) {
            Caller::PastTheCopy(_) => Caller::Unknown,
            caller => caller,
        },
    }
}
