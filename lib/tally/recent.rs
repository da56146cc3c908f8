//! The frames of stacks that keep coming back, by the text that they were made from.

use std::ops::Range;

use super::stacks::Id;
use super::table::KeyTable;

const SEEN_LEN: usize = 1 << 14;

/// A text is kept only when it comes a second time, so one that never does costs only its hash.
#[derive(Default)]
pub(super) struct Recent {
    /// Some of the hashes so far, each in the place that its low bits give.
    seen: Vec<u32>,
    texts: KeyTable<Made>,
    frames: Vec<Id>,
}

#[derive(Default)]
struct Made {
    variant: u8,
    frames: Range<usize>,
}

pub(super) enum Recall<'a> {
    Frames(&'a [Id]),
    /// It is not kept, but it has come before.
    Repeated,
    New,
}

impl Recent {
    #[inline]
    pub fn recall(&mut self, text: &[u8], variant: u8) -> Recall<'_> {
        let hash = self.texts.hash(text);
        match self.texts.find_hashed(text, hash).map(|id| &self.texts[id]) {
            Some(made) if made.variant == variant => {
                Recall::Frames(&self.frames[made.frames.clone()])
            }
            Some(_) => Recall::New,
            None => {
                self.seen.resize(SEEN_LEN, 0);
                let before = std::mem::replace(&mut self.seen[hash as usize % SEEN_LEN], hash);
                if before == hash { Recall::Repeated } else { Recall::New }
            }
        }
    }

    /// Keeps the frames of `text`, and forgets all others if that is needed to stay in `budget`.
    pub fn keep(&mut self, text: &[u8], variant: u8, frames: &[Id], budget: usize) {
        let size = text.len() + size_of_val(frames);
        if size > budget {
            return;
        }
        if self.size() + size > budget {
            self.texts.clear();
            self.frames.clear();
        }
        let start = self.frames.len();
        self.frames.extend_from_slice(frames);
        self.texts.intern(text, || Made { variant, frames: start..self.frames.len() });
    }

    #[inline]
    pub fn size(&self) -> usize {
        self.texts.size() + size_of_val(&*self.frames)
    }
}
