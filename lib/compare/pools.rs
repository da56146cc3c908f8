//! Runs are compared by pools of threads. A thread that turns out to be alone gets its name back.

use crate::tally::KeyTable;

/// By the name of a pool: that of its threads, while they have only one.
#[derive(Default)]
pub(super) struct LoneThreads(KeyTable<Option<Vec<u8>>>);

impl LoneThreads {
    /// Whether `name` can be in a pool, or be taken for one.
    #[inline]
    pub fn may_concern(name: &[u8]) -> bool {
        name.iter().any(|byte| byte.is_ascii_digit() || *byte == b'N')
    }

    pub fn note(&mut self, pool: &[u8], thread: &[u8]) {
        let id = self.0.intern(pool, || Some(thread.into()));
        self.0[id].take_if(|known| known != thread);
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// What to call `pool`.
    pub fn name<'a>(&'a self, pool: &'a [u8]) -> &'a [u8] {
        self.0.find(pool).and_then(|id| self.0[id].as_deref()).unwrap_or(pool)
    }
}
