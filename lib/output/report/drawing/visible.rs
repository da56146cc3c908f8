//! The part of the tree of stacks that is wide enough to see.
//!
//! The bar rises whenever the frames outgrow their allowance of markup. What is pruned stays in
//! the width of its caller, so no total changes.

use crate::io::printable;
use crate::output::report::palette::Hue;
use crate::profile::Function;
use crate::profile::folded::text;
use crate::profile::tree::{Amount, Node, Portion, Tree};
use crate::table::Screen;

/// Deeper frames count as part of the one at this depth.
const MOST_DEPTH: usize = 256;
/// Longer names lose their middle.
const LONGEST_NAME: usize = 160;
/// No frame is narrower than one part in this many: a pixel, after zooming in ten times.
const RESOLUTION: i128 = 12_000;
/// The most markup in a drawing, and about what inferno writes for a frame besides its name.
const MOST_MARKUP: usize = 4_000_000;
const FRAME_MARKUP: usize = 250;
/// The most text that inferno is given.
const MOST_LINE_BYTES: usize = 16 << 20;

/// Stands for the callees that were pruned, where they are wide enough together.
pub(super) const NARROW: &str = "[narrow frames]";

#[derive(Clone, Copy)]
pub(super) struct Weights {
    pub new: i128,
    /// The weight in the baseline, if there is one.
    pub base: i128,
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
    pub tree: Tree<Weights>,
    /// The least weight of a frame that is kept.
    least: i128,
    /// The baseline's weight in the stacks that have none now.
    pub gone: i128,
}

impl Visible {
    /// For stacks that weigh about `total`.
    pub fn new(total: i128) -> Visible {
        Visible { tree: Tree::new(MOST_DEPTH), least: (total / RESOLUTION).max(1), gone: 0 }
    }

    /// See [`Tree::add`].
    pub fn add(&mut self, path: &[u8], weights: Weights) {
        self.gone += if weights.new == 0 { weights.base } else { 0 };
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
        let (mut markup, mut line_bytes, mut path_lens) = (0, 0, [0; MOST_DEPTH + 1]);
        for &Node { frame, depth, .. } in &self.tree.nodes[1..] {
            let (name, depth) = (self.name(frame), depth as usize);
            let len = name.len().min(LONGEST_NAME);
            let escapes = name.iter().filter(|byte| b"<>&\"'".contains(byte)).take(len).count();
            markup += FRAME_MARKUP + len + 5 * escapes;
            path_lens[depth] = path_lens[depth - 1] + len + 1;
            line_bytes += path_lens[depth];
        }
        markup > MOST_MARKUP || line_bytes > MOST_LINE_BYTES
    }

    /// The name of each frame as inferno can take it: printable, not too long, and neither blank
    /// nor a comment.
    pub fn names(&self) -> Vec<String> {
        let labels = self.tree.labels();
        let shown = |id| {
            let name = labels.get(self.tree.frames.key(id));
            let name = name.trim_ascii();
            let name = printable(text::protected_leaf(name).as_deref().unwrap_or(name));
            let name = name.replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}");
            match Screen::shorten(name.trim(), LONGEST_NAME) {
                name if name.is_empty() => "[unknown]".into(),
                name if name == "#" || name.starts_with("# ") => name.replacen('#', "#_", 1),
                name => name.into(),
            }
        };
        self.tree.frames.ids().map(shown).collect()
    }

    fn name(&self, frame: u32) -> &[u8] {
        Function::split_key(self.tree.frames.key(frame)).0
    }

    pub fn has_shortened_names(&self) -> bool {
        self.tree.frames.ids().any(|id| self.name(id).len() > LONGEST_NAME)
    }

    /// The new weight and the base of all stacks, and of those with a frame that is not drawn.
    pub fn sums(&self) -> [[i128; 2]; 2] {
        let [whole, cut] = sums(&self.tree.portions);
        [[whole[0] + cut[0], whole[1] + cut[1]], cut]
    }

    /// Calls `visit` from left to right for the folded stacks that draw the tree, with the new
    /// weight and the base.
    pub fn lines(&self, names: &[String], mut visit: impl FnMut(&str, [i128; 2])) {
        let (mut path, mut ends) = (String::new(), vec![0]);
        for (Node { frame, depth, .. }, portions) in self.tree.walk() {
            let [own, cut] = sums(portions);
            if depth == 0 {
                if cut[0] > 0 {
                    visit(NARROW, cut);
                }
                continue;
            }
            ends.truncate(depth as usize);
            path.truncate(ends[depth as usize - 1]);
            path += &names[frame as usize];
            let is_deepest = depth as usize == MOST_DEPTH;
            let is_cut_drawn = !is_deepest && cut[0] >= self.least;
            let more = match is_deepest {
                true => cut,
                false if is_cut_drawn => [0; 2],
                // The same on both sides, or a change in a callee would colour its caller.
                false => [cut[0]; 2],
            };
            let own = [own[0] + more[0], own[1] + more[1]];
            if own != [0; 2] {
                visit(&path, own);
            }
            path.push(';');
            ends.push(path.len());
            if is_cut_drawn {
                visit(&format!("{path}{NARROW}"), cut);
            }
        }
    }
}

/// The new weight and the base of the whole stacks among `portions`, and of those that were cut.
fn sums(portions: &[Portion<Weights>]) -> [[i128; 2]; 2] {
    let mut sums = [[0; 2]; 2];
    for Portion { is_cut, amount, .. } in portions {
        crate::tally::add(&mut sums[usize::from(*is_cut)], [amount.new, amount.base]);
    }
    sums
}
