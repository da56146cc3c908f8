//! The frames of a thread's last stack, kept for its next.

use crate::tally::common_len;

/// Neighbouring samples share about half of their frames from the root on, and those need not be
/// looked up again.
#[derive(Default)]
pub(super) struct LastStack {
    /// Its column of symbols, and that of files.
    columns: [Vec<u8>; 2],
    pub frames: Vec<KnownFrame>,
    /// The function of each of those.
    pub functions: Vec<u32>,
}

#[derive(Clone, Copy)]
pub(super) struct KnownFrame {
    pub spelling: u32,
    /// Where its entry ends in each column.
    pub ends: [u32; 2],
}

impl LastStack {
    /// Keeps only the callers that a stack with these columns starts with. A column of files that
    /// is empty has no entries to compare.
    #[inline]
    pub fn rewind(&mut self, columns: [&[u8]; 2]) {
        let same = [0, 1].map(|at| common_len(&self.columns[at], columns[at]));
        let lacks_files = columns[1].is_empty() && self.columns[1].is_empty();
        let shared = self.frames.partition_point(|KnownFrame { ends, .. }| {
            (ends[0] as usize) < same[0] && (lacks_files || (ends[1] as usize) < same[1])
        });
        self.frames.truncate(shared);
        self.functions.truncate(shared);
        for ((kept, column), same) in self.columns.iter_mut().zip(columns).zip(same) {
            kept.truncate(same);
            kept.extend_from_slice(&column[same..]);
        }
    }

    pub fn size(&self) -> usize {
        let per_frame = size_of::<KnownFrame>() + size_of::<u32>();
        self.columns[0].capacity() + self.columns[1].capacity() + self.frames.capacity() * per_frame
    }
}
