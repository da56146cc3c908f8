//! The numbers of the frames of one stack, kept for the next.

use super::prefix::common_len;

/// Neighbouring samples share about half of their frames from the root on, and those need not be
/// looked up again.
#[derive(Default)]
pub struct LastStack {
    /// Frames joined by `;`.
    text: Vec<u8>,
    /// For its first frames: where each ends, and its number.
    ends: Vec<usize>,
    ids: Vec<u32>,
}

impl LastStack {
    /// Keeps only the callers that `text` starts with, and returns the offset of its next frame.
    #[inline]
    pub fn start(&mut self, text: &[u8]) -> usize {
        let same = common_len(&self.text, text);
        let shared = self.ends.partition_point(|&end| end < same);
        self.ends.truncate(shared);
        self.ids.truncate(shared);
        self.text.truncate(same);
        self.text.extend_from_slice(&text[same..]);
        self.ends.last().map_or(0, |end| end + 1)
    }

    /// Notes the number of the next frame, which ends at the offset `end`.
    #[inline]
    pub fn push(&mut self, end: usize, id: u32) {
        self.ends.push(end);
        self.ids.push(id);
    }

    /// Root first.
    #[inline]
    pub fn ids(&self) -> &[u32] {
        &self.ids
    }
}
