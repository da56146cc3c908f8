//! The part of the call tree that is wide enough to see.
//!
//! Stacks arrive sorted, so only the current path is open. A frame is kept when it closes if it
//! is wide enough, and the bar rises whenever the kept ones outgrow their allowance. What is
//! dropped stays in the width of its caller, so no total changes.

use bstr::ByteSlice;

use crate::io::printable;
use crate::summary::fold::folded;
use crate::summary::report::palette::{Hue, Mix};
use crate::summary::table::Screen;
use crate::tally;

/// Deeper frames count as part of the one at this depth.
const MOST_DEPTH: usize = 256;
/// Longer names lose their middle.
const LONGEST_NAME: usize = 160;
/// No frame is narrower than one part in this many: a pixel, after zooming in ten times.
const RESOLUTION: i128 = 12_000;
/// About what inferno writes for a frame, besides its name.
const FRAME_MARKUP: usize = 250;
/// The most text that inferno is given.
const MOST_LINE_BYTES: usize = 16 << 20;

/// Stands for the callees that were dropped, where they are wide enough together.
pub(super) const NARROW: &str = "[narrow frames]";

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Weights {
    pub new: i128,
    /// The weight in the baseline, if there is one.
    pub base: i128,
}

impl Weights {
    pub fn add(&mut self, more: Weights) {
        self.new += more.new;
        self.base += more.base;
    }

    fn less(self, part: Weights) -> Weights {
        Weights { new: self.new - part.new, base: self.base - part.base }
    }
}

pub(super) struct Tree {
    /// The current path, as `a;b;`, and its frames.
    path: Vec<u8>,
    open: Vec<Open>,
    /// Callees before their caller.
    kept: Vec<DrawnFrame>,
    /// The weight of all stacks that have closed.
    total: Weights,
    /// The least weight of a frame that is kept.
    least: i128,
    /// The bytes of markup that `kept` may take, and the markup and line bytes that it does take.
    allowance: usize,
    cost: [usize; 2],
    /// The weight of the stacks that go on below [`MOST_DEPTH`].
    too_deep: i128,
    /// The baseline's weight in the stacks that have none now.
    pub gone: i128,
    pub has_shortened_names: bool,
}

struct Open {
    /// Where its name lies in `path`.
    name: std::ops::Range<usize>,
    sums: NodeSums,
}

#[derive(Clone, Copy, Default)]
pub(super) struct NodeSums {
    own: Weights,
    total: Weights,
    pub own_hues: Mix,
    pub total_hues: Mix,
}

pub(super) struct DrawnFrame {
    pub name: String,
    pub sums: NodeSums,
    /// 0 for a root.
    depth: usize,
    cost: [usize; 2],
}

impl Tree {
    /// A tree for stacks that weigh about `total`, to be drawn in about `allowance` bytes.
    pub fn new(total: i128, allowance: usize) -> Tree {
        let least = (total / RESOLUTION).max(1);
        Tree {
            path: Vec::new(),
            open: Vec::new(),
            kept: Vec::new(),
            total: Weights::default(),
            least,
            allowance,
            cost: [0; 2],
            too_deep: 0,
            gone: 0,
            has_shortened_names: false,
        }
    }

    /// Adds a folded stack. They must come in byte order.
    pub fn add(&mut self, stack: &[u8], [new, base]: [i128; 2], hue: Hue) {
        let weights = Weights { new, base };
        let shared = self.shared_frames(stack);
        self.close_to(shared);
        let rest = stack.get(self.path.len()..).into_iter().flat_map(|rest| rest.split_str(";"));
        for name in rest.take(MOST_DEPTH - shared) {
            let start = self.path.len();
            self.path.extend_from_slice(name);
            self.open.push(Open { name: start..self.path.len(), sums: NodeSums::default() });
            self.path.push(b';');
        }
        self.too_deep += if self.path.len() <= stack.len() { weights.new } else { 0 };
        self.gone += if weights.new == 0 { weights.base } else { 0 };
        if let Some(Open { sums, .. }) = self.open.last_mut() {
            sums.own.add(weights);
            sums.total.add(weights);
            sums.own_hues.add(hue, weights.new);
            sums.total_hues.add(hue, weights.new);
        }
    }

    /// Closes the last path, and returns the frames that are drawn.
    pub fn finish(&mut self) -> &[DrawnFrame] {
        self.close_to(0);
        &self.kept
    }

    /// The larger of the two weights of all stacks.
    pub fn heaviest(&self) -> i128 {
        self.total.new.max(self.total.base)
    }

    /// The most that the samples with a frame that is not drawn can be of all.
    pub fn hidden_share(&self) -> f64 {
        let drawn: i128 = self.kept.iter().map(|node| node.sums.own.new).sum();
        ((self.total.new - drawn + self.too_deep) as f64 / self.total.new.max(1) as f64).min(1.0)
    }

    /// Calls `visit` for each line of the folded stacks that draw the kept frames.
    pub fn lines(&self, mut visit: impl FnMut(&str, Weights)) {
        // The nodes whose caller is still to come; in the end, the roots.
        let mut waiting: Vec<&DrawnFrame> = Vec::new();
        let mut dropped = Vec::with_capacity(self.kept.len());
        for node @ DrawnFrame { sums, depth, .. } in &self.kept {
            let callees = waiting.partition_point(|other| other.depth <= *depth);
            let drawn = total_of(&waiting[callees..]);
            dropped.push(sums.total.less(sums.own).less(drawn));
            waiting.truncate(callees);
            waiting.push(node);
        }
        let (mut path, mut ends) = (String::new(), vec![0]);
        for (node, dropped) in self.kept.iter().zip(dropped).rev() {
            ends.truncate(node.depth + 1);
            path.truncate(ends[node.depth]);
            path += &node.name;
            let mut own = node.sums.own;
            if dropped.new >= self.least {
                visit(&format!("{path};{NARROW}"), dropped);
            } else {
                // The same on both sides, or a change in a callee would colour its caller.
                own.add(Weights { new: dropped.new, base: dropped.new });
            }
            if own != Weights::default() {
                visit(&path, own);
            }
            path.push(';');
            ends.push(path.len());
        }
        let drawn = total_of(&waiting);
        let rest = self.total.less(drawn);
        if rest.new > 0 {
            visit(NARROW, rest);
        }
    }

    /// How many of the open frames `stack` starts with.
    fn shared_frames(&self, stack: &[u8]) -> usize {
        let same = tally::common_len(&self.path, stack);
        // The last frame of a stack has no `;` after it.
        let same = same + usize::from(same == stack.len());
        self.open.partition_point(|frame| frame.name.end < same)
    }

    fn close_to(&mut self, depth: usize) {
        while self.open.len() > depth
            && let Some(Open { name, sums }) = self.open.pop()
        {
            match self.open.last_mut() {
                Some(caller) => {
                    caller.sums.total.add(sums.total);
                    caller.sums.total_hues.merge(&sums.total_hues);
                }
                None => self.total.add(sums.total),
            }
            if sums.total.new >= self.least {
                self.has_shortened_names |= name.len() > LONGEST_NAME;
                self.keep(shown(&self.path[name.clone()]), sums, name.end);
            }
            self.path.truncate(name.start);
        }
    }

    fn keep(&mut self, name: String, sums: NodeSums, path_len: usize) {
        let depth = self.open.len();
        let escapes = 5 * name.bytes().filter(|byte| b"<>&\"'".contains(byte)).count();
        let cost = [FRAME_MARKUP + name.len() + escapes, path_len.min((depth + 1) * LONGEST_NAME)];
        self.cost = [0, 1].map(|kind| self.cost[kind] + cost[kind]);
        self.kept.push(DrawnFrame { name, sums, depth, cost });
        while self.cost[0] > self.allowance || self.cost[1] > MOST_LINE_BYTES {
            self.least += self.least / 4 + 1;
            self.kept.retain(|node| node.sums.total.new >= self.least);
            self.cost = [0, 1].map(|kind| self.kept.iter().map(|node| node.cost[kind]).sum());
        }
    }
}

fn total_of(nodes: &[&DrawnFrame]) -> Weights {
    let mut total = Weights::default();
    nodes.iter().for_each(|node| total.add(node.sums.total));
    total
}

/// `name` as inferno can take it: printable, not too long, and neither blank nor a comment.
fn shown(name: &[u8]) -> String {
    let mut name = name.trim_ascii().to_vec();
    folded::protect_leaf(&mut name);
    let name = printable(&name).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}");
    match Screen::shorten(name.trim(), LONGEST_NAME) {
        name if name.is_empty() => "[unknown]".into(),
        name if name == "#" || name.starts_with("# ") => name.replacen('#', "#_", 1),
        name => name.into(),
    }
}
