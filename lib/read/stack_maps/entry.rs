//! One key of a map with its value, and the sample that they make.

use std::ops::Range;

use super::frame::Printed;
use super::is_integer;
use crate::record::{Frame, Sample, Tags, Text, TextBuf};

/// The event whose values are numbers of samples.
pub const SAMPLES: &[u8] = b"samples";

/// The file of kernel frames for which the tracer names none.
const KERNEL: Text<'static> = Text::from_encoded(b"[kernel]");

#[derive(Clone, Default)]
pub struct MapEntry {
    pub event: TextBuf,
    pub value: i64,
    pub count: Option<u64>,
    pub comm: TextBuf,
    pub pid: Option<i64>,
    pub tid: Option<i64>,
    /// Those that are not empty, in the order of the key.
    pub stacks: Vec<KeyStack>,
    /// How many stacks the key has had so far, empty ones too, and how many other parts.
    slots: usize,
    others: usize,
    /// Whether the next frame belongs to the last of `stacks`.
    is_in_stack: bool,
    tags: Tags,
    frames: Vec<EntryFrame>,
    /// The encoded parts of the frames, and room to encode one.
    text: Vec<u8>,
    encoded: TextBuf,
}

#[derive(Clone)]
pub struct KeyStack {
    /// Which of the key's stacks this is, counting the empty ones.
    pub slot: usize,
    /// Tracers do not say, so this is known only if some frame gives it away.
    pub side: Option<Side>,
    frames: Range<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Side {
    Kernel,
    User,
}

#[derive(Clone)]
struct EntryFrame {
    symbol: Range<usize>,
    dso: Range<usize>,
    address: Range<usize>,
    offset: Range<usize>,
    /// `offset` is empty without an address, and this is not.
    printed_offset: Option<u64>,
    source: Range<usize>,
    inlined: bool,
    /// Whether `dso` has been put in brackets, which it keeps if it is a part of the kernel.
    is_module: bool,
    side: Option<Side>,
}

impl MapEntry {
    /// Forgets the key. The event stays.
    pub fn clear(&mut self) {
        (self.pid, self.tid) = (None, None);
        (self.slots, self.others, self.is_in_stack) = (0, 0, false);
        self.comm.copy_from(Text::default());
        self.stacks.clear();
        self.tags.clear();
        self.frames.clear();
        self.text.clear();
    }

    pub fn is_started(&self) -> bool {
        self.slots > 0 || !self.tags.is_empty() || !self.comm.as_text().is_empty()
    }

    /// Whether the key has a stack, be it an empty one.
    pub fn has_stack(&self) -> bool {
        self.slots > 0
    }

    pub fn size(&self) -> usize {
        self.text.len() + self.tags.size() + size_of_val(&self.frames[..])
    }

    /// Sets the value, which is also the count if the event says so.
    pub fn weigh(&mut self, value: i64) {
        self.value = value;
        let is_count = self.event.as_text().as_encoded() == SAMPLES;
        self.count = u64::try_from(value).ok().filter(|_| is_count);
    }

    /// Adds the caller of the last frame, or the leaf of a new stack.
    pub fn push_frame(&mut self, printed: &Printed<'_>) {
        let index = self.frames.len();
        if !std::mem::replace(&mut self.is_in_stack, true) {
            self.stacks.push(KeyStack { slot: self.slots, side: None, frames: index..index });
            self.slots += 1;
        }
        let offset = printed.offset.filter(|_| !printed.address.is_empty());
        let offset = offset.map(|offset| format!("{offset:x}")).unwrap_or_default();
        let frame = EntryFrame {
            symbol: self.store(printed.symbol),
            dso: match printed.is_module {
                true => self.store(&[b"[", printed.dso, b"]"].concat()),
                false => self.store(printed.dso),
            },
            address: self.store(printed.address),
            offset: self.store(offset.as_bytes()),
            printed_offset: printed.offset,
            source: self.store(printed.source),
            inlined: printed.inlined,
            is_module: printed.is_module,
            side: printed.side(),
        };
        if let Some(stack) = self.stacks.last_mut() {
            stack.frames.end = index + 1;
            // A kernel stack may end in a stray user address, but not the other way round.
            if stack.side != Some(Side::Kernel) {
                stack.side = frame.side.or(stack.side);
            }
        }
        self.frames.push(frame);
    }

    pub fn end_stack(&mut self) {
        self.is_in_stack = false;
    }

    pub fn push_empty_stack(&mut self) {
        self.end_stack();
        self.slots += 1;
    }

    /// Adds a part of the key that is not a stack. They have no names, but the first that is text
    /// is nearly always the thread's.
    pub fn push_other(&mut self, part: &[u8]) {
        self.end_stack();
        if self.comm.as_text().is_empty() && !is_integer(part) {
            return self.comm.set(part);
        }
        self.others += 1;
        self.tags.push(format!("key{}", self.others), part);
    }

    pub fn push_tag(&mut self, key: &str, value: &[u8]) {
        self.tags.push(key, value);
    }

    /// For a lone stack that may run from the kernel on into user code: parts it after the last
    /// frame that is surely the kernel's.
    pub fn split_off_kernel(&mut self) {
        let last = self.frames.iter().rposition(|frame| frame.side == Some(Side::Kernel));
        if let (Some(last), [kernel]) = (last, &mut self.stacks[..]) {
            let frames = last + 1..kernel.frames.end;
            kernel.frames.end = frames.start;
            self.stacks.push(KeyStack { slot: 1, side: Some(Side::User), frames });
        }
    }

    /// bcc's profile prints the address at which it interrupted the kernel, and then the kernel's
    /// stack, which starts with that very address.
    pub fn drop_repeated_kernel_leaf(&mut self) {
        if let Some(stack) = self.stacks.first_mut().filter(|it| it.side == Some(Side::Kernel))
            && let [leaf, caller, ..] = &self.frames[stack.frames.clone()]
            && self.text[leaf.symbol.clone()] == self.text[caller.symbol.clone()]
            && leaf.printed_offset.is_some()
            && leaf.printed_offset == caller.printed_offset
        {
            stack.frames.start += 1;
        }
    }

    /// Makes `sample` of this, with the kernel's frames on top of the user's. Returns what the user
    /// has to be told about that.
    pub fn fill(&self, sample: &mut Sample) -> Option<&'static str> {
        (sample.value, sample.count) = (self.value, self.count);
        (sample.pid, sample.tid) = (self.pid, self.tid);
        sample.event.copy_from(self.event.as_text());
        sample.comm.copy_from(self.comm.as_text());
        sample.tags.clone_from(&self.tags);
        sample.stack.clear();
        let mut push = |stack: &KeyStack, side| {
            let mut caller_dso = Text::default();
            for frame in self.frames[stack.frames.clone()].iter().rev() {
                let mut frame = self.frame(frame, side);
                if frame.inlined {
                    frame.dso = caller_dso;
                }
                caller_dso = frame.dso;
                sample.stack.push(frame);
            }
        };
        let (first, second) = match &self.stacks[..] {
            [] => return None,
            [only] => {
                push(only, only.side);
                return None;
            }
            [first, second, ..] => (first, second),
        };
        let (kernel, user) = match (first.side, second.side) {
            (None, None) => {
                push(second, None);
                push(first, None);
                return Some("cannot tell which stack is the kernel's, so the first is put on top");
            }
            (one, other) if one == other => {
                push(first, one);
                return Some("this key has two stacks of one kind, and only the first is kept");
            }
            (Some(Side::User), _) | (_, Some(Side::Kernel)) => (second, first),
            _ => (first, second),
        };
        push(user, Some(Side::User));
        push(kernel, Some(Side::Kernel));
        (self.stacks.len() > 2).then_some("only the first two stacks of this key are kept")
    }

    fn frame(&self, frame: &EntryFrame, side: Option<Side>) -> Frame<'_> {
        let text = |range: &Range<usize>| Text::from_encoded(&self.text[range.clone()]);
        let dso = match side == Some(Side::Kernel) {
            true if frame.dso.is_empty() => KERNEL,
            false if frame.is_module => text(&(frame.dso.start + 1..frame.dso.end - 1)),
            _ => text(&frame.dso),
        };
        Frame {
            symbol: text(&frame.symbol),
            dso,
            address: text(&frame.address),
            offset: text(&frame.offset),
            inlined: frame.inlined,
            source: text(&frame.source),
        }
    }

    fn store(&mut self, raw: &[u8]) -> Range<usize> {
        let start = self.text.len();
        if !raw.is_empty() {
            self.encoded.set(raw);
            self.text.extend_from_slice(self.encoded.as_text().as_encoded());
        }
        start..self.text.len()
    }
}
