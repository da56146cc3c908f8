//! How a tool's memory cap is shared out.

/// The part of a tool's memory cap that its tallies may use between them. The rest is for the
/// program itself, its buffers and a decompressor.
pub fn budget(cap: usize) -> usize {
    cap - (cap / 3).min(32 << 20)
}
