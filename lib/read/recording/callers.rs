//! The frames above a leaf, kept from sample to sample.
//!
//! Samples differ mostly in their leaves. So a finished stack of callers is lent to each sample
//! that has them, and the leaf is taken off again afterwards.

use crate::record::{Mark, Stack};
use crate::tally::KeyTable;

const MOST_BYTES: usize = 2 << 20;

#[derive(Default)]
pub struct Callers {
    /// By pid and calls.
    known: KeyTable<(Stack, Mark)>,
    /// The entry whose stack the last sample has.
    lent: Option<u32>,
    /// The bytes in the stacks of `known`.
    size: usize,
    key: Vec<u8>,
}

impl Callers {
    /// Swaps `stack`, which the last sample used, for the frames of `calls`. If they are not
    /// known it is left empty, and the answer is false.
    #[inline]
    pub fn recall(
        &mut self,
        pid: Option<i32>,
        calls: impl Iterator<Item = (u64, u8)>,
        stack: &mut Stack,
    ) -> bool {
        if let Some(id) = self.lent {
            std::mem::swap(stack, &mut self.known[id].0);
        }
        self.key.clear();
        self.key.extend(pid.map_or(i64::MIN, i64::from).to_ne_bytes());
        for (address, kind) in calls {
            self.key.extend(address.to_ne_bytes());
            self.key.push(kind);
        }
        self.lent = self.known.find(&self.key);
        match self.lent {
            Some(id) => {
                let (known, mark) = &mut self.known[id];
                std::mem::swap(stack, known);
                stack.rewind(mark);
            }
            None => stack.clear(),
        }
        self.lent.is_some()
    }

    /// Keeps `stack` for the calls that were just found not to be known.
    pub fn keep(&mut self, stack: &Stack) {
        if self.size + self.known.size() > MOST_BYTES {
            self.clear();
        }
        self.size += stack.size();
        self.known.intern(&self.key, || (stack.clone(), stack.mark()));
    }

    pub fn clear(&mut self) {
        self.known.clear();
        (self.lent, self.size) = (None, 0);
    }
}
