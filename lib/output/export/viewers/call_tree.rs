//! Numbers the distinct functions, frames and stacks. Memory follows how many there are.

use crate::io::Result;
use crate::profile::{Functions, Names};
use crate::record::{Column, Frame, NO_STACK, Record, SourceLine, Text, TextBuf};
use crate::tally::{Budget, KeyTable};

pub struct CallTree {
    pub functions: Functions,
    /// For each function, the first source file that it was met with and its lowest line there.
    /// Lines are not part of what a function is, or a viewer would show each line as one.
    sources: Vec<(TextBuf, Option<u32>)>,
    pub stacks: KeyTable<StackNode>,
    path: Vec<ViewerFrame>,
}

pub struct ViewerFunction<'a> {
    pub symbol: Text<'a>,
    pub dso: Text<'a>,
    pub file: Text<'a>,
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
    pub fn new(budget: &Budget) -> CallTree {
        let (sources, stacks, path) = Default::default();
        CallTree { functions: Functions::new(Names::AS_RECORDED, budget), sources, stacks, path }
    }

    /// The number of the stack of `record`.
    pub fn add(&mut self, record: &Record<'_>, category: Option<u32>) -> Result<u32> {
        let plain = |function| ViewerFrame { function, line: None, category: None };
        self.path.clear();
        self.path.extend(self.functions.of(record)?.iter().copied().map(plain));
        if self.path.is_empty() {
            self.path
                .push(plain(self.functions.find(&Frame { symbol: NO_STACK, ..Frame::default() })));
        }
        self.sources.resize_with(self.functions.ids().len(), Default::default);
        if !record.text(Column::Sources).is_empty() {
            self.add_lines(record)?;
        }
        self.path.last_mut().into_iter().for_each(|leaf| leaf.category = category);
        let mut caller = None;
        for &place in &self.path {
            let key = [caller, Some(place.function), place.line, place.category]
                .map(|number| number.unwrap_or(u32::MAX).to_ne_bytes());
            caller = Some(self.stacks.intern(key.as_flattened(), || StackNode { caller, place }));
        }
        Ok(caller.unwrap_or(0))
    }

    pub fn function(&self, id: u32) -> ViewerFunction<'_> {
        let (function, (file, line)) = (self.functions.get(id), &self.sources[id as usize]);
        ViewerFunction {
            symbol: function.symbol,
            dso: function.dso(),
            file: file.as_text(),
            line: *line,
        }
    }

    /// The stack numbered `id`, then that of its caller, and so on to the root.
    pub fn ancestors(&self, id: u32) -> impl Iterator<Item = u32> {
        std::iter::successors(Some(id), |&id| self.stacks[id].caller)
    }

    fn add_lines(&mut self, record: &Record<'_>) -> Result<()> {
        for (place, frame) in self.path.iter_mut().zip(record.frames_with(&[Column::Sources])?) {
            let SourceLine { file, line } = SourceLine::split(frame.source);
            let (known_file, lowest) = &mut self.sources[place.function as usize];
            if known_file.as_text().is_empty() {
                known_file.copy_from(file);
            }
            place.line = line.filter(|_| known_file.as_text() == file);
            *lowest = lowest.iter().copied().chain(place.line).min();
        }
        Ok(())
    }
}
