//! A stack taken apart into whole frames, so that its per-frame columns cannot fall out of step.

use std::borrow::Cow;

use crate::record::{self, Frames, Text, UNKNOWN, dso};

/// A stack being edited. Its names are encoded.
pub(super) struct EditedStack<'a> {
    /// Root first.
    pub frames: Vec<EditedFrame<'a>>,
    /// One for each run of frames in the same file, so that it is looked at once for all of them.
    pub files: Vec<Cow<'a, [u8]>>,
    /// Whether more has happened than the removal of frames.
    pub is_rewritten: bool,
}

pub(super) struct EditedFrame<'a> {
    pub symbol: Cow<'a, [u8]>,
    /// An index into `files`.
    pub file: usize,
    pub source: Text<'a>,
    address: Text<'a>,
    offset: Text<'a>,
    inlined: bool,
    /// Whether the stack ended here before any edit.
    pub was_leaf: bool,
}

impl<'a> EditedStack<'a> {
    #[inline]
    pub fn new(frames: Frames<'a>, depth: usize) -> EditedStack<'a> {
        let mut draft = EditedStack {
            frames: Vec::with_capacity(depth),
            files: Vec::new(),
            is_rewritten: false,
        };
        for record::Frame { symbol, dso, address, offset, inlined, source } in frames {
            // A repeated file is lent as the very same slice.
            if !draft.files.last().is_some_and(|last| std::ptr::eq(&**last, dso.as_encoded())) {
                draft.files.push(dso.as_encoded().into());
            }
            let (symbol, file) = (symbol.as_encoded().into(), draft.files.len() - 1);
            let was_leaf = draft.frames.len() + 1 == depth;
            let frame = EditedFrame { symbol, file, source, address, offset, inlined, was_leaf };
            draft.frames.push(frame);
        }
        draft
    }

    /// The frames as they now are.
    #[inline]
    pub fn finished(&self) -> impl DoubleEndedIterator<Item = record::Frame<'_>> {
        self.frames.iter().map(|frame| {
            let EditedFrame { address, offset, source, inlined, .. } = *frame;
            let (symbol, dso) = (frame.symbol(), Text::from_encoded(&self.files[frame.file]));
            record::Frame { symbol, dso, address, offset, inlined, source }
        })
    }

    /// What `judge` says of each of `files`.
    pub fn judge_files<T>(&self, judge: impl FnMut(Text<'_>) -> T) -> Vec<T> {
        self.files.iter().map(|file| Text::from_encoded(file)).map(judge).collect()
    }

    /// A test for the frames of this stack.
    ///
    /// Without the right to read the kernel's symbols perf names no file, and only the address
    /// tells. All ones is no address, but the end of a stack that could not be unwound.
    pub fn is_kernel(&self) -> impl Fn(&EditedFrame<'_>) -> bool + use<> {
        let files = self.judge_files(|file| {
            (!file.is_empty() && file != UNKNOWN).then(|| dso::is_kernel(file.as_encoded()))
        });
        move |frame| {
            files[frame.file].unwrap_or_else(|| {
                let address = frame.address.as_encoded();
                address.len() == 16 && address.starts_with(b"ffff") && address != [b'f'; 16]
            })
        }
    }

    /// perf marks a function as inlined whenever its debug information and its symbol disagree on
    /// the name. Such a frame is the first at its address and has no file; it is a real call, and
    /// stays.
    pub fn remove_inlined(&mut self) {
        let mut previous = Text::default();
        self.frames.retain_mut(|frame| {
            let is_first = std::mem::replace(&mut previous, frame.address) != frame.address;
            let has_no_file = self.files[frame.file] == UNKNOWN.as_encoded();
            if frame.inlined && is_first && has_no_file && !frame.address.is_empty() {
                (frame.inlined, self.is_rewritten) = (false, true);
            }
            !frame.inlined
        });
    }

    /// Keeps the innermost of each run, so that a leaf keeps its address and source line.
    pub fn collapse_recursion(&mut self) {
        self.frames.dedup_by(|callee, caller| {
            let is_same_place = || !callee.address.is_empty() && callee.address == caller.address;
            let is_same = callee.symbol == caller.symbol
                && self.files[callee.file] == self.files[caller.file]
                && (callee.symbol() != UNKNOWN || is_same_place());
            if is_same {
                callee.inlined &= caller.inlined;
                std::mem::swap(callee, caller);
            }
            is_same
        });
    }
}

impl EditedFrame<'_> {
    #[inline]
    pub fn symbol(&self) -> Text<'_> {
        Text::from_encoded(&self.symbol)
    }
}
