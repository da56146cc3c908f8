//! The callers in a thread's last sample, as lines and as the columns of a record.

use crate::record::{Mark, Stack};
use crate::tally::common_end_len;

/// The next sample of the thread mostly ends in the same lines, since the root is printed last.
/// Their frames stay in the stack.
#[derive(Default)]
pub(super) struct LastCallers {
    lines: Vec<u8>,
    stack: Stack,
    /// Root first.
    frames: Vec<KeptLine>,
}

struct KeptLine {
    /// How far its start is from the end of `lines`.
    from_end: usize,
    /// The stack before its frame.
    before: Mark,
}

/// Whole lines at the end of a chain.
#[derive(Clone, Copy, Default)]
pub(super) struct SharedLines {
    pub frames: usize,
    pub len: usize,
}

impl LastCallers {
    #[inline]
    pub fn shared_with(&self, lines: &[u8]) -> SharedLines {
        let same = common_end_len(&self.lines, lines);
        // The newline before a line has to be the same too.
        let frames = self.frames.partition_point(|line| line.from_end < same);
        SharedLines { frames, len: self.frames[..frames].last().map_or(0, |line| line.from_end) }
    }

    /// Starts on `lines`. Returns the stack of the frames that are `shared`, and a function to call
    /// before each further one with the fields of its [`KeptLine`].
    #[inline]
    pub fn start(
        &mut self,
        lines: &[u8],
        shared: SharedLines,
    ) -> (&mut Stack, impl FnMut(usize, Mark)) {
        let LastCallers { lines: own, stack, frames } = self;
        if let Some(first) = frames.get(shared.frames) {
            stack.rewind(&first.before);
            frames.truncate(shared.frames);
        }
        lines.clone_into(own);
        (stack, |from_end, before| frames.push(KeptLine { from_end, before }))
    }
}
