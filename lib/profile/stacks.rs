//! Sums for each distinct stack of functions, within a memory cap.

use super::{Function, Functions, Names};
use crate::io::Result;
use crate::record::Record;
use crate::tally::{Budget, PathTally, Sums};

/// Marks a function that has no frame yet.
const NO_FRAME: u32 = u32::MAX;

/// Keeps `N` sums for each stack. Push its frames, then add its weight.
///
/// To name a function costs far more than to look it up, so each is named only once.
pub struct Stacks<const N: usize> {
    paths: PathTally<N>,
    functions: Functions,
    /// For each of the caller's ways to name a function: the frame of each function.
    frames: [Vec<u32>; 2],
    key: Vec<u8>,
}

/// Which of its ways to name a function the caller of [`Stacks::push_functions`] is using.
#[derive(Clone, Copy)]
pub enum Naming {
    First,
    Second,
}

impl<const N: usize> Stacks<N> {
    pub fn new(names: Names, budget: &Budget) -> Stacks<N> {
        let (paths, functions) = (PathTally::new(budget), Functions::new(names, budget));
        Stacks { paths, functions, frames: Default::default(), key: Vec::new() }
    }

    /// Adds a frame that is no function of the record; see [`PathTally::push`].
    #[inline]
    pub fn push(&mut self, key: &[u8], name: impl FnOnce(&mut Vec<u8>)) {
        self.paths.push(key, name);
    }

    /// Adds a frame that is named `mark` and then `name`.
    #[inline]
    pub fn push_marked(&mut self, mark: u8, name: &[u8]) {
        self.key.clear();
        self.key.push(mark);
        self.key.extend_from_slice(name);
        self.paths.push(&self.key, |out| out.extend_from_slice(&self.key));
    }

    /// Adds the functions of `record`. `name` appends the name of one that is new.
    #[inline]
    pub fn push_functions(
        &mut self,
        record: &Record<'_>,
        naming: Naming,
        mut name: impl FnMut(Function<'_>, &mut Vec<u8>),
    ) -> Result<()> {
        let Stacks { paths, functions, frames, .. } = self;
        let frames = &mut frames[naming as usize];
        let ids = functions.of(record)?;
        let start = paths.depth();
        paths.extend(ids.iter().map(|&id| frames.get(id as usize).copied().unwrap_or(NO_FRAME)));
        if paths.frames_from(start).any(|frame| frame == NO_FRAME) {
            let ids = ids.to_vec();
            paths.truncate(start);
            frames.resize(functions.ids().len(), NO_FRAME);
            for id in ids {
                let frame = &mut frames[id as usize];
                if *frame == NO_FRAME {
                    *frame = paths.new_frame(|out| name(functions.get(id), out));
                }
                paths.extend([*frame]);
            }
        }
        Ok(())
    }

    /// See [`PathTally::rename_leaf`].
    #[inline]
    pub fn rename_leaf(&mut self, rename: impl FnOnce(&[u8]) -> Option<Vec<u8>>) {
        self.paths.rename_leaf(rename);
    }

    /// Adds `sums` to the current stack, and starts a new one.
    #[inline]
    pub fn add(&mut self, sums: Sums<N>) -> Result<()> {
        let size = self.functions.size()
            + size_of::<u32>() * (self.frames[0].len() + self.frames[1].len());
        if self.paths.add(sums, size)? {
            self.functions.clear();
            self.frames = Default::default();
        }
        Ok(())
    }

    /// Calls `visit` once for each stack, in the byte order of its names joined by `;`.
    pub fn finish(self, visit: impl FnMut(&[u8], Sums<N>) -> Result<()>) -> Result<()> {
        drop((self.functions, self.frames));
        self.paths.finish(visit)
    }
}
