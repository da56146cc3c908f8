//! Numbers the distinct functions, frames and stacks. Memory follows how many there are.

use crate::io::Result;
use crate::record::{Column, Frame, Record, SourceLine, Text, TextBuf};
use crate::tally::KeyTable;

/// The one frame of a sample that has none, whose weight a viewer would otherwise not show.
const NO_STACK: Text<'static> = Text::from_encoded(b"[no stack]");

pub struct CallTree {
    /// By symbol, a tab, and the binary or else the source file.
    pub functions: KeyTable<ViewerFunction>,
    pub stacks: KeyTable<StackNode>,
    key: Vec<u8>,
}

/// Its lines are not part of what it is, or a viewer would show each line as a function.
pub struct ViewerFunction {
    pub symbol: TextBuf,
    pub dso: TextBuf,
    /// The first source file that it was met with.
    pub file: TextBuf,
    /// The lowest of its lines in that file.
    pub line: Option<u32>,
}

/// A stack, as its last frame and the stack before that.
#[derive(Clone, Copy)]
pub struct StackNode {
    pub caller: Option<u32>,
    pub place: ViewerFrame,
}

/// A frame, as far as a viewer tells frames apart.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct ViewerFrame {
    pub function: u32,
    /// In the function's file.
    pub line: Option<u32>,
    /// Only a leaf has one: that of its sample.
    pub category: Option<u32>,
}

impl CallTree {
    pub fn new() -> CallTree {
        CallTree { functions: KeyTable::new(), stacks: KeyTable::new(), key: Vec::new() }
    }

    /// The number of the stack of `record`.
    pub fn add(&mut self, record: &Record<'_>, category: Option<u32>) -> Result<u32> {
        let mut frames = record.frames_with(&[Column::Dsos, Column::Sources])?;
        let root = frames.next().unwrap_or(Frame { symbol: NO_STACK, ..Frame::default() });
        let mut call = StackNode { caller: None, place: self.place(&root) };
        for frame in frames {
            call = StackNode { caller: Some(self.stack(call)), place: self.place(&frame) };
        }
        call.place.category = category;
        Ok(self.stack(call))
    }

    /// The stack numbered `id`, then that of its caller, and so on to the root.
    pub fn ancestors(&self, id: u32) -> impl Iterator<Item = u32> {
        std::iter::successors(Some(id), |&id| self.stacks[id].caller)
    }

    #[inline]
    fn stack(&mut self, call: StackNode) -> u32 {
        let ViewerFrame { function, line, category } = call.place;
        let key = [call.caller, Some(function), line, category]
            .map(|number| number.unwrap_or(u32::MAX).to_ne_bytes());
        self.stacks.intern(key.as_flattened(), || call)
    }

    #[inline]
    fn place(&mut self, frame: &Frame<'_>) -> ViewerFrame {
        let SourceLine { file, line } = SourceLine::split(frame.source);
        let home = if frame.dso.is_empty() { file } else { frame.dso };
        self.key.clear();
        for part in [frame.symbol.as_encoded(), b"\t", home.as_encoded()] {
            self.key.extend_from_slice(part);
        }
        let id = self.functions.intern(&self.key, || ViewerFunction {
            symbol: frame.symbol.into(),
            dso: frame.dso.into(),
            file: TextBuf::default(),
            line: None,
        });
        let function = &mut self.functions[id];
        if function.file.as_text().is_empty() {
            function.file.copy_from(file);
        }
        let line = line.filter(|_| function.file.as_text() == file);
        function.line = function.line.into_iter().chain(line).min();
        ViewerFrame { function: id, line, category: None }
    }
}
