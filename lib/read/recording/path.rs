//! The places of a thread's last sample, from the root to the leaf.
//!
//! The next sample mostly starts with the same calls. So the places that they share stay, and
//! with them the text or the numbers that were made of them.

use std::rc::Rc;

use super::dso::AddressRole;
use super::event::{Mode, RawSample};
use super::place::{Address, FrameNames, NamedPlace};
use super::sums::{StackNumber, StackSums};
use crate::record::marker::Limit;
use crate::record::{Cursor, Sample, Stack, Text, TextBuf};
use crate::symbols::{Link, Missing, Position};

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Call {
    pub address: u64,
    pub mode: Mode,
    pub role: AddressRole,
    pub kind: CallKind,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum CallKind {
    /// The call outside it, if any, was found through the frame pointer.
    Chained,
    /// The call outside it is its caller, or nobody has looked for one.
    Exact,
    /// No call, but the root that stands for the calls which were cut off.
    Truncated(Option<Limit>),
}

impl Call {
    pub fn truncated(limit: Option<Limit>) -> Call {
        let kind = CallKind::Truncated(limit);
        Call { address: 0, mode: Mode::Elsewhere, role: AddressRole::Unwound, kind }
    }

    /// Whether what the chain holds after it depends on the rules for its function.
    #[inline]
    pub fn has_link(self) -> bool {
        self.kind == CallKind::Chained && self.mode == Mode::User
    }

    /// Where a call in a chain is in the file whose map has this `bias`.
    pub fn position(self, bias: u64) -> Position {
        match (self.role, self.address.wrapping_add(bias)) {
            (AddressRole::Running, offset) => Position::Running(offset),
            (_, offset) => Position::Calling(offset),
        }
    }
}

impl CallKind {
    /// That of the calls in the chain of `taken`.
    #[inline]
    pub fn in_chain(taken: &RawSample<'_>) -> CallKind {
        if taken.chain_settings.excludes_user { CallKind::Exact } else { CallKind::Chained }
    }
}

#[derive(Clone)]
pub struct PathStep {
    pub call: Call,
    /// In its file, if it has one.
    pub address: u64,
    pub place: NamedPlace,
    pub link: Link,
    /// Whether it is an address in no map, which may be any number.
    pub is_stray: bool,
    /// Why it has no name, if the user could do something about it.
    pub gap: Option<Gap>,
    /// Whether this step and all before it are in a map.
    pub is_mapped: bool,
    /// Whether any of them has a gap that is worth a warning even in a caller.
    pub has_gaps: bool,
}

#[derive(Clone)]
pub struct Gap {
    pub file: Rc<TextBuf>,
    pub why: Missing,
}

pub struct ThreadPath {
    pub steps: Vec<PathStep>,
    /// The marker that goes before a step whose caller the chain passed over.
    skipped: Rc<FrameNames>,
    /// The text of the first steps.
    stack: Stack,
    cursor: Cursor<()>,
    /// The root in the sums, and then the numbers of the first steps.
    nodes: Vec<StackNumber>,
    /// The thread and the event that the root is for, unless some thread may have a new name.
    pub owner: Option<(Option<i32>, TextBuf)>,
}

impl PathStep {
    #[inline]
    fn follows_skip(&self) -> bool {
        matches!(self.link, Link::Skips | Link::Doubtful)
    }
}

impl ThreadPath {
    pub fn new(skipped: Rc<FrameNames>) -> ThreadPath {
        let (steps, stack, cursor, nodes) = Default::default();
        ThreadPath { steps, skipped, stack, cursor, nodes, owner: None }
    }

    /// The limit that the stack outgrew, if it did and that is known.
    #[inline]
    pub fn limit(&self) -> Option<Limit> {
        if let CallKind::Truncated(limit) = self.steps.first()?.call.kind { limit } else { None }
    }

    /// Takes off all but the first `depth` steps.
    #[inline]
    pub fn truncate(&mut self, depth: usize) {
        self.cursor.truncate(depth, &mut self.stack);
        self.steps.truncate(depth);
        self.nodes.truncate(depth + 1);
    }

    /// How many of the first steps are sure to be the outermost calls of `taken`. This is much
    /// quicker than to make those calls and compare them.
    #[inline]
    pub fn known_callers(&self, taken: &RawSample<'_>) -> usize {
        let kind = CallKind::in_chain(taken);
        let is_same = |(step, word): &(&PathStep, &[u8; 8])| {
            let address = u64::from_le_bytes(**word);
            step.call == Call { address, mode: Mode::User, role: AddressRole::Return, kind }
        };
        let same = self.steps.iter().zip(taken.chain.iter().rev()).take_while(is_same).count();
        // The innermost of them may now be where the thread is running.
        let known = same.saturating_sub(1);
        let inner = taken.chain[..taken.chain.len() - same].iter().rev();
        let mode = inner.copied().map(u64::from_le_bytes).find_map(Mode::of_marker);
        if taken.user.is_none() && mode.unwrap_or(taken.mode) == Mode::User { known } else { 0 }
    }

    /// The frames of all steps.
    #[inline]
    pub fn stack(&mut self) -> &Stack {
        let mut room = Address::new();
        for index in self.cursor.steps().len()..self.steps.len() {
            let step @ PathStep { call, address, place, .. } = &self.steps[index];
            let mut caller = self.steps[..index].last().map(|step| &*step.place.names);
            self.cursor.step((), &self.stack);
            if step.follows_skip() {
                self.skipped.push_to(&mut self.stack, Text::default(), caller);
                caller = Some(&self.skipped);
            }
            let address = match call.kind {
                CallKind::Truncated(_) => Text::default(),
                _ => room.format(*address, place.offset),
            };
            place.names.push_to(&mut self.stack, address, caller);
        }
        &self.stack
    }

    /// Gives `sample` those frames for the time of `visit`, which is quicker than to copy them.
    #[inline]
    pub fn lend_stack<T>(&mut self, sample: &mut Sample, visit: impl FnOnce(&Sample) -> T) -> T {
        self.stack();
        std::mem::swap(&mut self.stack, &mut sample.stack);
        let result = visit(sample);
        std::mem::swap(&mut self.stack, &mut sample.stack);
        result
    }

    /// Call it before [`ThreadPath::node`], unless the owner is the same.
    pub fn set_root(&mut self, root: StackNumber) {
        if self.nodes.first() != Some(&root) {
            self.nodes.clear();
            self.nodes.push(root);
        }
    }

    /// The number that `sums` has for the names of all steps.
    #[inline]
    pub fn node(&mut self, sums: &mut StackSums) -> StackNumber {
        let known = self.nodes.len() - 1;
        let mut node = self.nodes[known];
        for step in &self.steps[known..] {
            if step.follows_skip() {
                node = sums.call(node, &self.skipped);
            }
            node = sums.call(node, &step.place.names);
            self.nodes.push(node);
        }
        node
    }
}
