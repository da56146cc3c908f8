//! Numbers the distinct stacks of a profile, and turns a number back into frames.

use foldhash::HashMap;

use crate::io::{Error, LIMIT, Result};
use crate::record::{FrameBuf, Mark, Stack};

/// The most frames in a stack. Node.js overflows its own at about half as many.
pub const DEEPEST: usize = 25_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct StackId(pub u32);

impl StackId {
    /// The stack without frames.
    pub const EMPTY: StackId = StackId(0);
}

/// Frames are indexes into a table, which need not have been read yet.
pub struct StackTree {
    branches: Vec<Branch>,
    by_caller_and_frame: HashMap<(StackId, u32), StackId>,
}

#[derive(Clone, Copy)]
struct Branch {
    caller: StackId,
    frame: u32,
    depth: u32,
}

impl Default for StackTree {
    fn default() -> StackTree {
        let empty = Branch { caller: StackId::EMPTY, frame: 0, depth: 0 };
        StackTree { branches: vec![empty], by_caller_and_frame: HashMap::default() }
    }
}

impl StackTree {
    /// The stack in which `caller` calls `frame`. `offset` is blamed if that is too deep.
    #[inline]
    pub fn call(&mut self, caller: StackId, frame: u32, offset: u64) -> Result<StackId> {
        let depth = self.branch(caller).depth + 1;
        if depth as usize > DEEPEST {
            return Err(too_deep(offset));
        }
        Ok(*self.by_caller_and_frame.entry((caller, frame)).or_insert_with(|| {
            self.branches.push(Branch { caller, frame, depth });
            StackId(self.branches.len() as u32 - 1)
        }))
    }

    #[inline]
    fn branch(&self, id: StackId) -> Branch {
        self.branches[id.0 as usize]
    }
}

#[cold]
pub fn too_deep(offset: u64) -> Error {
    Error::damaged(offset, format_args!("a stack is more than {DEEPEST} frames deep"))
}

/// Takes one [`Stack`] from sample to sample, and changes only the frames that differ.
pub struct StackCursor<'a> {
    tree: &'a StackTree,
    frames: &'a [FrameBuf],
    /// One for each frame that is in the stack now.
    pushed: Vec<Pushed>,
    /// Those still to be pushed, leaf first.
    missing: Vec<StackId>,
}

struct Pushed {
    /// The stack that ends in this frame.
    id: StackId,
    before: Mark,
}

impl<'a> StackCursor<'a> {
    pub fn new(tree: &'a StackTree, frames: &'a [FrameBuf]) -> StackCursor<'a> {
        StackCursor { tree, frames, pushed: Vec::new(), missing: Vec::new() }
    }

    /// Makes `stack`, which nothing else may change, the stack `id`. Returns false if one of its
    /// frames is not in the table.
    pub fn move_to(&mut self, mut id: StackId, stack: &mut Stack) -> Result<bool> {
        self.missing.clear();
        let shared = loop {
            let branch = self.tree.branch(id);
            let depth = branch.depth as usize;
            if depth == 0 || self.pushed.get(depth - 1).is_some_and(|it| it.id == id) {
                break depth;
            }
            self.missing.push(id);
            id = branch.caller;
        };
        if let Some(first) = self.pushed.get(shared) {
            stack.rewind(&first.before);
            self.pushed.truncate(shared);
        }
        for &id in self.missing.iter().rev() {
            let Some(frame) = self.frames.get(self.tree.branch(id).frame as usize) else {
                return Ok(false);
            };
            self.pushed.push(Pushed { id, before: stack.mark() });
            stack.push(frame.as_frame());
            // A long name in a deep recursion would fill the memory before the record is refused.
            if stack.size() > LIMIT {
                return Err(Error::unreadable("a sample is over the limit of 16 MiB as a record"));
            }
        }
        Ok(true)
    }
}
