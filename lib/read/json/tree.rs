//! Numbers the distinct stacks of a profile, and turns a number back into frames.

use std::collections::hash_map::Entry;

use foldhash::HashMap;

use crate::io::{Error, LIMIT, Result};
use crate::read::room::Room;
use crate::record::{Cursor, Frame, FrameBuf, Stack, Text, TextBuf, number};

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
    room: Room,
}

#[derive(Clone, Copy)]
struct Branch {
    caller: StackId,
    frame: u32,
    depth: u32,
}

impl StackTree {
    pub fn new(room: &Room) -> StackTree {
        let branches = vec![Branch { caller: StackId::EMPTY, frame: 0, depth: 0 }];
        StackTree { branches, by_caller_and_frame: HashMap::default(), room: room.clone() }
    }

    /// The stack in which `caller` calls `frame`. `offset` is blamed if that is too deep.
    #[inline]
    pub fn call(&mut self, caller: StackId, frame: u32, offset: u64) -> Result<StackId> {
        let depth = self.branch(caller).depth + 1;
        if depth as usize > DEEPEST {
            return Err(too_deep(offset));
        }
        match self.by_caller_and_frame.entry((caller, frame)) {
            Entry::Occupied(known) => Ok(*known.get()),
            Entry::Vacant(new) => {
                self.room.add::<Branch>(0)?;
                self.branches.push(Branch { caller, frame, depth });
                Ok(*new.insert(StackId(self.branches.len() as u32 - 1)))
            }
        }
    }

    /// The callers of a stack, and its last frame.
    #[inline]
    pub fn split_last(&self, id: StackId) -> Option<(StackId, u32)> {
        let Branch { caller, frame, depth } = self.branch(id);
        (depth > 0).then_some((caller, frame))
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

/// A frame for a table that has to fit in `room`. `file` may be empty, and `line` 0.
pub fn frame_at(name: &[u8], file: &[u8], line: i64, room: &Room) -> Result<FrameBuf> {
    let (symbol, dso) = (TextBuf::new(name), TextBuf::new(file));
    let mut frame = FrameBuf { symbol, dso, ..FrameBuf::default() };
    if line > 0 && !file.is_empty() {
        frame.source.set([file, format!(":{line}").as_bytes()].concat());
    }
    let parts = [&frame.symbol, &frame.dso, &frame.source];
    room.add::<FrameBuf>(parts.iter().map(|part| part.as_text().as_encoded().len()).sum())?;
    Ok(frame)
}

/// Takes one [`Stack`] from sample to sample, and changes only the frames that differ.
pub struct StackCursor<'a> {
    frames: &'a [FrameBuf],
    cursor: Cursor<u32>,
    source: Vec<u8>,
}

/// Stands for a leaf whose line has been changed, which no other stack can share.
const CHANGED_LEAF: u32 = u32::MAX;

impl<'a> StackCursor<'a> {
    pub fn new(frames: &'a [FrameBuf]) -> StackCursor<'a> {
        StackCursor { frames, cursor: Cursor::default(), source: Vec::new() }
    }

    /// Makes `stack`, which nothing else may change, the stack `id`. Returns false if one of its
    /// frames is not in the table.
    pub fn move_to(&mut self, tree: &StackTree, id: StackId, stack: &mut Stack) -> Result<bool> {
        let caller_of = |node| tree.split_last(StackId(node)).map(|(caller, _)| caller.0);
        self.cursor.aim(id.0, caller_of, stack);
        while let Some(node) = self.cursor.descend(stack) {
            let Some((_, frame)) = tree.split_last(StackId(node)) else { continue };
            let Some(frame) = self.frames.get(frame as usize) else {
                self.cursor.truncate(0, stack);
                return Ok(false);
            };
            stack.push(frame.as_frame());
            // A long name in a deep recursion would fill the memory before the record is refused.
            if stack.size() > LIMIT {
                return Err(Error::unreadable("a sample is over the limit of 16 MiB as a record"));
            }
        }
        Ok(true)
    }

    /// Once after [`StackCursor::move_to`], puts the leaf at `line` of its file, if it has one.
    pub fn set_line(&mut self, tree: &StackTree, line: u32, stack: &mut Stack) {
        let Some(&(leaf, _)) = self.cursor.steps().last() else { return };
        let frame = tree.split_last(StackId(leaf)).and_then(|(_, it)| self.frames.get(it as usize));
        let Some(frame) = frame.map(FrameBuf::as_frame).filter(|it| !it.dso.is_empty()) else {
            return;
        };
        self.source.clear();
        self.source.extend_from_slice(frame.dso.as_encoded());
        self.source.push(b':');
        number::push(&mut self.source, line);
        self.cursor.truncate(self.cursor.steps().len() - 1, stack);
        self.cursor.step(CHANGED_LEAF, stack);
        stack.push(Frame { source: Text::from_encoded(&self.source), ..frame });
    }
}
