//! Turns one stack into the next, keeping the text of the callers that they share.

use super::{Mark, Stack};

/// The steps by which a [`Stack`] was built, root first. A step pushes any number of frames, and
/// has a key by which the user knows it again. Nothing else may change that stack.
#[derive(Default)]
pub struct Cursor<K> {
    /// Each with the stack before it.
    steps: Vec<(K, Mark)>,
    /// The nodes that [`Cursor::descend`] has yet to give, leaf first.
    missing: Vec<K>,
}

impl<K> Cursor<K> {
    #[inline]
    pub fn steps(&self) -> &[(K, Mark)] {
        &self.steps
    }

    /// Call it before pushing the frames of a step.
    #[inline]
    pub fn step(&mut self, key: K, stack: &Stack) {
        self.steps.push((key, stack.mark()));
    }

    /// Takes back all but the first `len` steps.
    #[inline]
    pub fn truncate(&mut self, len: usize, stack: &mut Stack) {
        if let Some((_, before)) = self.steps.get(len) {
            stack.rewind(before);
            self.steps.truncate(len);
        }
    }
}

/// For the nodes of a tree in which a caller has a lower number than its callees.
impl Cursor<u32> {
    /// Takes back the steps that do not lead to `leaf`. [`Cursor::descend`] goes on from there.
    #[inline]
    pub fn aim(&mut self, leaf: u32, caller_of: impl Fn(u32) -> Option<u32>, stack: &mut Stack) {
        self.missing.clear();
        let mut len = self.steps.len();
        for node in std::iter::successors(Some(leaf), |&node| caller_of(node)) {
            while len > 0 && self.steps[len - 1].0 > node {
                len -= 1;
            }
            if len > 0 && self.steps[len - 1].0 == node {
                return self.truncate(len, stack);
            }
            self.missing.push(node);
        }
        self.truncate(0, stack);
    }

    /// Steps to the next node on the way to the leaf. Its frames are for the user to push.
    #[inline]
    pub fn descend(&mut self, stack: &Stack) -> Option<u32> {
        self.missing.pop().inspect(|&node| self.step(node, stack))
    }
}
