//! Frames that stand for what is not known of a stack. They have no file and no address.

use super::Text;

/// The root of a stack whose outer frames were cut off.
pub const TRUNCATED: Text<'static> = Text::from_encoded(b"[truncated]");

/// Stands where a chain of frame pointers passed over one caller or more.
pub const SKIPPED: Text<'static> = Text::from_encoded(b"[skipped]");

/// The limit that a stack outgrew. A record with the root [`TRUNCATED`] names it in a tag, if its
/// reader knew, so that a summary can give the remedy that fits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Limit {
    /// The bytes of the stack that `perf record --call-graph dwarf` copies.
    StackCopy,
    /// The number of frames in a call chain that the kernel walks.
    MaxStack,
    /// The number of frames that Java Flight Recorder or async-profiler keeps.
    JavaDepth,
}

impl Limit {
    pub const TAG: &str = "truncated";
    pub const ALL: [Limit; 3] = [Limit::StackCopy, Limit::MaxStack, Limit::JavaDepth];

    /// The value of its tag.
    pub fn word(self) -> &'static str {
        match self {
            Limit::StackCopy => "stack-copy",
            Limit::MaxStack => "max-stack",
            Limit::JavaDepth => "java-depth",
        }
    }

    pub fn named(word: Text<'_>) -> Option<Limit> {
        Limit::ALL.into_iter().find(|limit| word == limit.word())
    }

    pub fn remedy(self) -> &'static str {
        match self {
            Limit::StackCopy => "copy more of the stack with --call-graph dwarf,65528",
            Limit::MaxStack => "raise the sysctl kernel.perf_event_max_stack",
            Limit::JavaDepth => {
                "raise -XX:FlightRecorderOptions:stackdepth, or async-profiler's --jstackdepth"
            }
        }
    }
}
