//! A call tree that can be made smaller without changing any total.
//!
//! It gives up detail in two ways. Coarsening joins neighbouring stretches of time. Pruning drops
//! the lightest frames, whose samples stay with the nearest caller and are marked as cut short.
//! The limits do not depend on `--memory`, so neither does the page.

use crate::summary::top::Axis;
use crate::tally::{self, KeyTable};

const MOST_NODES: usize = 1_500_000;
const MOST_PORTIONS: usize = 600_000;
const MOST_NAME_BYTES: usize = 12 << 20;
const MOST_DEPTH: usize = 4096;
/// Frames are pruned rather than time be cut into fewer stretches than about this.
const FEWEST_TICKS: u16 = 50;

pub(super) struct PageTree {
    /// Each node before its callees. The first is the root, which has no frame.
    pub nodes: Vec<CallNode>,
    /// In the order of their nodes.
    pub portions: Vec<Portion>,
    pub frames: KeyTable<()>,
    pub ticks: Option<Ticks>,
    /// The last stack, and its nodes.
    path: Vec<u8>,
    open: Vec<OpenNode>,
    /// The [`PageTree::fullness`] at which it must shrink.
    limit: f64,
}

#[derive(Clone, Copy)]
pub(super) struct CallNode {
    pub frame: u32,
    pub depth: u32,
    /// Its shares of all events, added up; infinite while it can still grow.
    share: f32,
}

struct OpenNode {
    node: u32,
    /// The length of its path.
    end: usize,
    share: f64,
}

/// The samples that end in one node and are alike in all that a reader can select by.
#[derive(Clone, Copy, Default)]
pub(super) struct Portion {
    pub node: u32,
    /// Whether their stacks went on in frames that were pruned.
    pub is_cut: bool,
    pub event: u8,
    pub category: u8,
    /// From 1; 0 for samples without a time.
    pub tick: u16,
    /// The browser counts in doubles too.
    pub weight: f64,
    pub samples: f64,
}

/// Stretches of time, in nanoseconds.
#[derive(Clone, Copy)]
pub(super) struct Ticks {
    pub start: u64,
    pub interval: u64,
    pub count: u16,
}

impl Ticks {
    pub fn new(axis: Axis) -> Ticks {
        let start = axis.start(axis.earliest);
        let count = ((axis.latest - start) / axis.interval + 1) as u16;
        Ticks { start, interval: axis.interval, count }
    }
}

impl PageTree {
    pub fn new(ticks: Option<Ticks>) -> PageTree {
        PageTree {
            nodes: vec![CallNode { frame: 0, depth: 0, share: f32::INFINITY }],
            portions: Vec::new(),
            frames: KeyTable::new(),
            ticks,
            path: Vec::new(),
            open: Vec::new(),
            limit: 1.0,
        }
    }

    pub fn tick(&self, time: Option<u64>) -> u16 {
        let tick = |(time, ticks): (u64, Ticks)| time.saturating_sub(ticks.start) / ticks.interval;
        time.zip(self.ticks).map_or(0, |timed| tick(timed) as u16 + 1)
    }

    /// The time at which the tick that holds `time` ends.
    pub fn end_of_tick(&self, time: u64) -> u64 {
        self.ticks.map_or(u64::MAX, |Ticks { start, interval, .. }| {
            time.saturating_add(interval - (time - start) % interval)
        })
    }

    /// Adds samples that are `share` of their event. Stacks come in byte order, with a `;` after
    /// each frame.
    pub fn add(&mut self, stack: &[u8], portion: Portion, share: f64) {
        let same = tally::common_len(&self.path, stack);
        self.close_to(self.open.partition_point(|open| open.end <= same));
        let shared = self.open.last().map_or(0, |open| open.end);
        let mut start = shared;
        for end in memchr::memchr_iter(b';', &stack[shared..]).take(MOST_DEPTH - self.open.len()) {
            let frame = self.frames.intern(&stack[start..shared + end], || ());
            start = shared + end + 1;
            self.open.push(OpenNode { node: self.nodes.len() as u32, end: start, share: 0.0 });
            self.nodes.push(CallNode {
                frame,
                depth: self.open.len() as u32,
                share: f32::INFINITY,
            });
        }
        self.path.truncate(shared);
        self.path.extend_from_slice(&stack[shared..start]);
        let node = self.open.last_mut().map_or(0, |leaf| {
            leaf.share += share;
            leaf.node
        });
        self.portions.push(Portion { node, is_cut: start < stack.len(), ..portion });
        if self.fullness() > self.limit {
            self.make_room();
        }
    }

    /// Ends the last stack.
    pub fn close(&mut self) {
        self.close_to(0);
        self.merge_portions();
    }

    /// Gives up some detail, time first. If frames must go, about `kept` of them stay. Returns
    /// false if there was nothing left to give up.
    pub fn shrink(&mut self, kept: f64) -> bool {
        self.coarsen(FEWEST_TICKS) || self.prune(kept) || self.coarsen(1)
    }

    fn close_to(&mut self, depth: usize) {
        while self.open.len() > depth
            && let Some(OpenNode { node, share, .. }) = self.open.pop()
        {
            self.nodes[node as usize].share = share as f32;
            self.open.last_mut().into_iter().for_each(|caller| caller.share += share);
        }
    }

    /// 1 if the nodes, the names or the portions are at their limit.
    fn fullness(&self) -> f64 {
        let nodes = self.nodes.len() as f64 / MOST_NODES as f64;
        let names = self.frames.size() as f64 / MOST_NAME_BYTES as f64;
        nodes.max(names).max(self.portions.len() as f64 / MOST_PORTIONS as f64)
    }

    #[cold]
    fn make_room(&mut self) {
        const ROOMY: f64 = 0.75;
        self.merge_portions();
        while self.portions.len() as f64 > ROOMY * MOST_PORTIONS as f64 && self.shrink(ROOMY) {}
        while self.fullness() > ROOMY && self.prune(0.9 * ROOMY / self.fullness()) {}
        // The last stack cannot be pruned yet, and may be over a limit by itself.
        self.limit = (self.fullness() / ROOMY).max(1.0);
    }

    /// Halves the number of ticks, unless fewer than `fewest` would be left.
    fn coarsen(&mut self, fewest: u16) -> bool {
        let Some(ticks) = self.ticks.as_mut().filter(|ticks| ticks.count >= 2 * fewest) else {
            return false;
        };
        ticks.interval = ticks.interval.saturating_mul(2);
        ticks.count = ticks.count.div_ceil(2);
        self.portions.iter_mut().for_each(|portion| portion.tick = portion.tick.div_ceil(2));
        self.merge_portions();
        true
    }

    /// Keeps about `kept` of the closed nodes, the heaviest. No callee outweighs its caller, so
    /// what is left is a tree. Returns false if there were none.
    fn prune(&mut self, kept: f64) -> bool {
        let closed = self.nodes.iter().map(|node| node.share).filter(|share| share.is_finite());
        let mut shares: Vec<f32> = closed.collect();
        if shares.is_empty() {
            return false;
        }
        let dropped = ((shares.len() - 1) as f64 * (1.0 - kept)) as usize;
        let bar = *shares.select_nth_unstable_by(dropped, f32::total_cmp).1;
        // Of the nodes that are just at the bar, which may be all, only as many go as must.
        let mut ties_to_drop = 1 + shares[..dropped].iter().filter(|share| **share == bar).count();
        drop(shares);

        let old_frames = std::mem::take(&mut self.frames);
        let mut renumbered = vec![None; old_frames.len()];
        let mut portions = self.portions.iter_mut().peekable();
        let mut open = self.open.iter_mut().peekable();
        // The new numbers of the kept nodes on the way to the current one.
        let (mut path, mut len) = (Vec::new(), 0);
        for old in 0..self.nodes.len() as u32 {
            let mut node = self.nodes[old as usize];
            path.truncate(node.depth as usize);
            let has_caller = path.len() == node.depth as usize;
            let is_tie = node.share == bar && ties_to_drop > 0;
            ties_to_drop -= usize::from(is_tie);
            let is_kept = has_caller && node.share >= bar && !is_tie;
            if is_kept {
                if old > 0 {
                    let renumber = || self.frames.intern(old_frames.key(node.frame), || ());
                    node.frame = *renumbered[node.frame as usize].get_or_insert_with(renumber);
                }
                self.nodes[len] = node;
                path.push(len as u32);
                len += 1;
            }
            let heir = path.last().copied().unwrap_or(0);
            while let Some(portion) = portions.next_if(|portion| portion.node == old) {
                portion.node = heir;
                portion.is_cut |= !is_kept;
            }
            if let Some(open) = open.next_if(|open| open.node == old) {
                open.node = heir;
            }
        }
        self.nodes.truncate(len);
        self.merge_portions();
        true
    }

    fn merge_portions(&mut self) {
        let key = |p: &Portion| (p.node, p.is_cut, p.event, p.category, p.tick);
        self.portions.sort_unstable_by_key(key);
        self.portions.dedup_by(|next, kept| {
            let is_same = key(next) == key(kept);
            if is_same {
                kept.weight += next.weight;
                kept.samples += next.samples;
            }
            is_same
        });
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::{PageTree, Portion, Ticks};

    /// The weight under each node, by its path.
    fn totals(tree: &PageTree) -> BTreeMap<Vec<u8>, f64> {
        let (mut totals, mut paths) = (BTreeMap::new(), vec![Vec::new()]);
        for (index, node) in (0..).zip(&tree.nodes) {
            if index > 0 {
                paths.truncate(node.depth as usize);
                paths.push([&paths[paths.len() - 1], tree.frames.key(node.frame), b";"].concat());
            }
            let own = tree.portions.iter().filter(|portion| portion.node == index);
            let own: f64 = own.map(|portion| portion.weight).sum();
            paths.iter().for_each(|path| *totals.entry(path.clone()).or_default() += own);
        }
        totals
    }

    #[test]
    fn shrinking_at_any_moment_changes_no_total_of_a_frame_that_stays() {
        for seed in 0..50 {
            let mut rng = fastrand::Rng::with_seed(seed);
            let mut stacks: Vec<String> = (0..200)
                .map(|_| (0..rng.usize(1..6)).map(|_| format!("f{};", rng.u8(8..12))).collect())
                .collect();
            stacks.sort();
            let mut tree = PageTree::new(Some(Ticks { start: 0, interval: 1, count: 400 }));
            for stack in &stacks {
                let tick = tree.tick(Some(rng.u64(..400)));
                tree.add(
                    stack.as_bytes(),
                    Portion { tick, weight: 1.0, ..Portion::default() },
                    1.0,
                );
                if rng.u8(..25) == 0 {
                    tree.merge_portions();
                    tree.shrink(0.7);
                }
            }
            tree.close();
            loop {
                for (path, total) in totals(&tree) {
                    let under = stacks.iter().filter(|stack| stack.as_bytes().starts_with(&path));
                    assert_eq!(total, under.count() as f64, "seed {seed}");
                }
                if !tree.shrink(0.5) {
                    break;
                }
            }
            assert_eq!((tree.nodes.len(), tree.portions.len()), (1, 1));
        }
    }
}
