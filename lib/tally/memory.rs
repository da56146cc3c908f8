//! The one place where a tool's memory cap is divided.
//!
//! Every store that can grow has a [`Budget`] from the same pool, and says how much it holds. It
//! must spill when that is too large a part of what the others leave. So a store that works alone
//! gets most of the memory, and one that is being filled from another gets what is free.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// One store's part of a pool. A clone is for another store, and holds nothing yet.
pub struct Budget {
    pool: Arc<Pool>,
    held: usize,
}

struct Pool {
    size: usize,
    /// By all its stores.
    held: AtomicUsize,
}

impl Budget {
    /// The pool of a tool that must stay under `cap` bytes. The rest of those are for the program
    /// itself, its buffers and a decompressor.
    ///
    /// This also sets up the allocator so that what the stores count is what the process takes.
    pub fn for_process(cap: usize) -> Budget {
        map_large_blocks();
        Budget::new(cap - (cap / 3).min(32 << 20))
    }

    pub fn new(size: usize) -> Budget {
        Budget { pool: Arc::new(Pool { size, held: 0.into() }), held: 0 }
    }

    /// Notes that this store holds `bytes`, and returns whether that is too much.
    #[inline]
    pub fn is_exceeded_by(&mut self, bytes: usize) -> bool {
        let has_grown = bytes > self.held;
        self.hold(bytes);
        has_grown && bytes > self.limit()
    }

    /// Notes that this store holds `bytes`, so that the others leave room for them.
    #[inline]
    pub fn hold(&mut self, bytes: usize) {
        if bytes != self.held {
            self.pool.held.fetch_add(bytes.wrapping_sub(self.held), Relaxed);
            self.held = bytes;
        }
    }

    /// The most that this store may hold now: three quarters of what the others leave. However
    /// full they are it gets a little, or it would spill every key by itself.
    pub fn limit(&self) -> usize {
        let others = self.pool.held.load(Relaxed).saturating_sub(self.held);
        (self.pool.size.saturating_sub(others) / 4 * 3).max(self.least())
    }

    /// What a cache may keep, since it only saves time.
    pub fn for_cache(&self) -> usize {
        (self.pool.size / 16).min(4 << 20)
    }

    /// Sets a part aside for good, for a store that cannot say how much it holds. There are
    /// `stores` of that kind, and each takes half as much again to read back what it spilled.
    pub fn set_aside(&mut self, stores: usize) -> usize {
        let each = self.limit() / 3 / stores.max(1);
        self.hold(self.held + each * stores * 3 / 2);
        each
    }

    fn least(&self) -> usize {
        self.pool.size / 32
    }
}

impl Clone for Budget {
    fn clone(&self) -> Budget {
        Budget { pool: Arc::clone(&self.pool), held: 0 }
    }
}

impl Drop for Budget {
    fn drop(&mut self) {
        self.hold(0);
    }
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

#[cfg(test)]
mod tests {
    use super::Budget;

    #[test]
    fn stores_that_spill_when_told_stay_within_their_pool() {
        let (pool, mut rng) = (Budget::new(1 << 20), fastrand::Rng::with_seed(1));
        let mut stores: Vec<(Budget, usize)> = (0..3).map(|_| (pool.clone(), 0)).collect();
        for _ in 0..200 {
            let (budget, held) = &mut stores[rng.usize(..3)];
            for _ in 0..rng.usize(..3000) {
                *held += 100;
                if budget.is_exceeded_by(*held) {
                    *held = 0;
                    budget.hold(0);
                }
            }
            assert!(stores.iter().map(|(_, held)| held).sum::<usize>() <= (1 << 20) + (1 << 15));
        }
        drop(stores);
        assert_eq!(pool.limit(), 3 << 18);
    }
}
