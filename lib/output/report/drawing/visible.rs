//! The part of the tree of stacks that is wide enough to see.
//!
//! The bar rises whenever the frames outgrow their allowance of markup. What is pruned stays in
//! the width of its caller, so no total changes.

use crate::output::report::data::frames::FrameEntry;
use crate::output::report::palette::{Hue, Mix};
use crate::profile::tree::{Amount, Portion, Tree};

/// Deeper frames count as part of the one at this depth.
const MOST_DEPTH: usize = 256;
/// Longer names lose their middle in each frame's title, and are written once for the search.
pub(super) const LONGEST_TITLE: usize = 160;
/// Longer ones lose their middle there too.
pub(super) const LONGEST_NAME: usize = 1500;
/// No frame is narrower than one part in this many: a pixel, after zooming in ten times.
const RESOLUTION: i128 = 12_000;
/// The most markup in a drawing, and about what a frame takes besides its name.
const MOST_MARKUP: usize = 4_000_000;
const FRAME_MARKUP: usize = 250;

#[derive(Clone, Copy)]
pub(super) struct Weights {
    pub new: i128,
    /// The weight in the baseline, if there is one.
    pub base: f64,
    pub hue: Hue,
}

impl Amount for Weights {
    type Kind = Hue;

    fn kind(&self) -> Hue {
        self.hue
    }

    fn add(&mut self, more: &Weights) {
        self.new += more.new;
        self.base += more.base;
    }
}

pub(super) struct Visible {
    tree: Tree<Weights>,
    /// The least weight of a frame that is kept.
    least: i128,
}

/// One box of the drawing. Its place and its width are in units of weight.
pub(super) struct Placed {
    /// Its place among [`Visible::names`]; none for the root and for narrow frames.
    pub name: Option<usize>,
    pub depth: usize,
    pub start: i128,
    pub weight: i128,
    /// The weight of its stacks that go on in frames that are not drawn.
    pub cut: i128,
    /// Of the stacks that end in it: their weight now, and in the baseline.
    pub own: (i128, f64),
    pub mix: Mix,
}

impl Visible {
    /// For stacks that weigh about `total`.
    pub fn new(total: i128) -> Visible {
        Visible { tree: Tree::new(MOST_DEPTH), least: (total / RESOLUTION).max(1) }
    }

    /// See [`Tree::add`].
    pub fn add(&mut self, path: &[u8], weights: Weights) {
        self.tree.add(path, weights, weights.new as f64);
        if self.tree.keep_only(self.least as f64) {
            self.fit();
        }
    }

    pub fn close(&mut self) {
        self.tree.close();
        self.tree.prune_below(self.least as f64);
        self.fit();
    }

    fn fit(&mut self) {
        while self.is_too_large() {
            self.least += self.least / 4 + 1;
            self.tree.prune_below(self.least as f64);
        }
    }

    /// One open path is never too large, so pruning always ends this.
    fn is_too_large(&self) -> bool {
        let Tree { nodes, frames, .. } = &self.tree;
        let markup = |frame: u32, most: usize| {
            let (name, len) = (frames.key(frame), frames.key(frame).len().min(most));
            len + 5 * name.iter().filter(|byte| b"<>&%".contains(byte)).take(len).count()
        };
        let boxes = nodes[1..].iter().map(|node| FRAME_MARKUP + markup(node.frame, LONGEST_TITLE));
        let long_names = frames.ids().filter(|&id| frames.key(id).len() > LONGEST_TITLE);
        boxes.chain(long_names.map(|id| markup(id, LONGEST_NAME))).sum::<usize>() > MOST_MARKUP
    }

    /// What the page calls each frame.
    pub fn names(&self) -> Vec<String> {
        let (labels, frames) = (self.tree.labels(), &self.tree.frames);
        frames.ids().map(|id| FrameEntry::new(frames.key(id), &labels).label()).collect()
    }

    /// The boxes, each before those below it. The first is the root. The callees that were pruned
    /// have one box, where they are wide enough together.
    pub fn boxes(&self) -> Vec<Placed> {
        let mut mixes = vec![Mix::default(); self.tree.nodes.len()];
        for hue in Hue::all() {
            let totals =
                self.tree.totals(|weights| if weights.hue == hue { weights.new } else { 0 });
            mixes.iter_mut().zip(totals).for_each(|(mix, total)| mix.add(hue, total));
        }
        let totals = self.tree.totals(|weights| weights.new);
        // Where the next box of each depth starts.
        let mut starts = [0; MOST_DEPTH + 2];
        let mut boxes = Vec::new();
        for (((node, portions), weight), mix) in self.tree.walk().zip(totals).zip(mixes) {
            let (depth, [own, (cut, _)]) = (node.depth as usize, sums(portions));
            let start = starts[depth];
            (starts[depth], starts[depth + 1]) = (start + weight, start);
            let name = (depth > 0).then_some(node.frame as usize);
            boxes.push(Placed { name, depth, start, weight, cut, own, mix });
            if cut >= self.least || (depth == 0 && cut > 0) {
                let (start, own, mix) = (start + weight - own.0 - cut, (0, 0.0), Mix::default());
                boxes.push(Placed {
                    name: None,
                    depth: depth + 1,
                    start,
                    weight: cut,
                    cut: 0,
                    own,
                    mix,
                });
            }
        }
        boxes
    }
}

/// The new weight and the base of the whole stacks among `portions`, and of those that were cut.
fn sums(portions: &[Portion<Weights>]) -> [(i128, f64); 2] {
    let mut sums = [(0, 0.0); 2];
    for Portion { is_cut, amount, .. } in portions {
        let (new, base) = &mut sums[usize::from(*is_cut)];
        *new += amount.new;
        *base += amount.base;
    }
    sums
}
