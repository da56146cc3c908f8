//! The callers in a thread's last sample, as lines and as the columns of a record.

use crate::record::{Cursor, Stack};
use crate::tally::common_end_len;

/// The next sample of the thread mostly ends in the same lines, since the root is printed last.
/// Their frames stay in the stack.
#[derive(Default)]
pub(super) struct LastCallers {
    lines: Vec<u8>,
    stack: Stack,
    /// A step for each line, known by how far its start is from the end of `lines`.
    cursor: Cursor<usize>,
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
        let steps = self.cursor.steps();
        let frames = steps.partition_point(|(from_end, _)| *from_end < same);
        SharedLines { frames, len: steps[..frames].last().map_or(0, |(from_end, _)| *from_end) }
    }

    /// Starts on `lines`. Returns the stack of the frames that are `shared`, and its cursor.
    #[inline]
    pub fn start(&mut self, lines: &[u8], shared: SharedLines) -> (&mut Stack, &mut Cursor<usize>) {
        self.cursor.truncate(shared.frames, &mut self.stack);
        lines.clone_into(&mut self.lines);
        (&mut self.stack, &mut self.cursor)
    }
}
