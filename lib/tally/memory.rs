//! How a tool keeps to its memory cap.

/// The part of a tool's memory cap that its tallies may use between them. The rest is for the
/// program itself, its buffers and a decompressor.
///
/// This also sets up the allocator so that what the tallies count is what the process takes.
pub fn budget(cap: usize) -> usize {
    map_large_blocks();
    cap - (cap / 3).min(32 << 20)
}

/// glibc maps a large block by itself, so that it grows in place and is given back when freed. But
/// each one freed raises its idea of large, up to 32 MiB. After a spill the tables would then grow
/// in the heap, where every size that they outgrow stays resident: 40 MiB more with long names.
/// A threshold that was set is not raised.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
fn map_large_blocks() {
    use std::ffi::c_int;

    const M_MMAP_THRESHOLD: c_int = -3;
    // SAFETY: this is the signature in <malloc.h>, and the function checks its arguments.
    unsafe extern "C" {
        safe fn mallopt(parameter: c_int, value: c_int) -> c_int;
    }
    mallopt(M_MMAP_THRESHOLD, 256 << 10);
}

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
fn map_large_blocks() {}
