//! The one tree of stacks, which can be made smaller without changing any total.
//!
//! It is built from sorted paths, so only the last one is open. Pruning drops the lightest frames,
//! whose samples stay with the nearest caller and are marked as cut short.

use std::cmp::Reverse;

use super::Labels;
use crate::tally::{self, KeyTable};

/// What the samples that end in one node add up to.
pub trait Amount: Copy {
    /// Amounts of different kinds stay apart.
    type Kind: Ord;

    fn kind(&self) -> Self::Kind;

    fn add(&mut self, other: &Self);
}

pub struct Tree<A> {
    /// Each node before its callees. The first is the root, which has no frame.
    pub nodes: Vec<Node>,
    /// In the order of their nodes, once they are merged.
    pub portions: Vec<Portion<A>>,
    pub frames: KeyTable<()>,
    /// Deeper frames are cut off.
    most_depth: usize,
    /// The last path, and its nodes.
    path: Vec<u8>,
    open: Vec<OpenNode>,
    /// The number of nodes and portions at which [`Tree::keep_only`] prunes.
    roomy_len: usize,
    /// The least share of a node that [`Tree::prune_to`] has kept. It holds for later nodes too,
    /// or the paths that sort first would lose more than the others.
    bar: Option<f32>,
}

#[derive(Clone, Copy)]
pub struct Node {
    pub frame: u32,
    /// 0 for the root.
    pub depth: u32,
    /// The share of all weight that is under it; infinite while that can still grow.
    share: f32,
}

struct OpenNode {
    node: u32,
    /// The length of its path.
    end: usize,
    share: f64,
}

/// The samples of one kind that end in a node.
#[derive(Clone, Copy)]
pub struct Portion<A> {
    pub node: u32,
    /// Whether their stacks went on in frames that are not in the tree.
    pub is_cut: bool,
    pub amount: A,
}

impl<A: Amount> Tree<A> {
    pub fn new(most_depth: usize) -> Tree<A> {
        Tree {
            nodes: vec![Node { frame: 0, depth: 0, share: f32::INFINITY }],
            portions: Vec::new(),
            frames: KeyTable::new(),
            most_depth,
            path: Vec::new(),
            open: Vec::new(),
            roomy_len: 0,
            bar: None,
        }
    }

    /// Adds samples that are `share` of all. Paths come in byte order, with a `;` after each frame.
    pub fn add(&mut self, path: &[u8], amount: A, share: f64) {
        let same = tally::common_len(&self.path, path);
        self.close_to(self.open.partition_point(|open| open.end <= same));
        let shared = self.open.last().map_or(0, |open| open.end);
        let mut start = shared;
        let room = self.most_depth - self.open.len();
        for end in memchr::memchr_iter(b';', &path[shared..]).take(room) {
            let frame = self.frames.intern(&path[start..shared + end], || ());
            start = shared + end + 1;
            self.open.push(OpenNode { node: self.nodes.len() as u32, end: start, share: 0.0 });
            self.nodes.push(Node { frame, depth: self.open.len() as u32, share: f32::INFINITY });
        }
        self.path.truncate(shared);
        self.path.extend_from_slice(&path[shared..start]);
        let node = self.open.last_mut().map_or(0, |leaf| {
            leaf.share += share;
            leaf.node
        });
        self.portions.push(Portion { node, is_cut: start < path.len(), amount });
    }

    /// Ends the last path.
    pub fn close(&mut self) {
        self.close_to(0);
        match self.bar {
            Some(bar) => self.prune(bar),
            None => self.merge_portions(),
        }
    }

    /// The labels of its frames, if those are the keys of functions.
    pub fn labels(&self) -> Labels {
        Labels::among(self.frames.ids().map(|id| self.frames.key(id)).collect())
    }

    /// Each node with its portions, callers first. The tree must be closed.
    pub fn walk(&self) -> impl Iterator<Item = (Node, &[Portion<A>])> {
        let mut rest = &self.portions[..];
        self.nodes.iter().zip(0..).map(move |(node, index)| {
            let len = rest.iter().take_while(|portion| portion.node == index).count();
            (*node, rest.split_off(..len).unwrap_or_default())
        })
    }

    /// For each node, the sum of `figure` over its portions and those of all its callees.
    pub fn totals(&self, figure: impl Fn(&A) -> i128) -> Vec<i128> {
        let mut totals = vec![0; self.nodes.len()];
        self.portions.iter().for_each(|it| totals[it.node as usize] += figure(&it.amount));
        // Backwards, all callees of a node come before it. These are their sums so far, by depth.
        let mut below = vec![0; self.most_depth + 2];
        for (node, total) in self.nodes.iter().zip(&mut totals).rev() {
            *total += std::mem::take(&mut below[node.depth as usize + 1]);
            below[node.depth as usize] += *total;
        }
        totals
    }

    /// The places of the nodes that are wanted or have a callee that is, without the root: each
    /// caller, and then its callees by `order`.
    pub fn sorted<K: Ord>(
        &self,
        is_wanted: impl Fn(usize) -> bool,
        order: impl Fn(usize) -> K,
    ) -> Vec<usize> {
        let mut callees = vec![Vec::new(); self.nodes.len()];
        let mut waiting = vec![Vec::new(); self.most_depth + 2];
        for (place, node) in self.nodes.iter().enumerate().rev() {
            callees[place] = std::mem::take(&mut waiting[node.depth as usize + 1]);
            callees[place].sort_by_cached_key(|&callee| Reverse(order(callee)));
            if !callees[place].is_empty() || is_wanted(place) {
                waiting[node.depth as usize].push(place);
            }
        }
        let (mut sorted, mut next) = (Vec::new(), std::mem::take(&mut callees[0]));
        while let Some(place) = next.pop() {
            sorted.push(place);
            next.append(&mut callees[place]);
        }
        sorted
    }

    /// Drops the nodes under `share` whenever the tree has doubled, and returns whether it had. To
    /// be called after each path.
    pub fn keep_only(&mut self, share: f64) -> bool {
        let len = |tree: &Self| tree.nodes.len() + tree.portions.len() + tree.frames.size() / 64;
        let has_doubled = len(self) > self.roomy_len;
        if has_doubled {
            self.prune_below(share);
            self.roomy_len = 2 * len(self) + (1 << 16);
        }
        has_doubled
    }

    /// Drops the closed nodes that have less than `share` of all.
    pub fn prune_below(&mut self, share: f64) {
        self.prune(share as f32);
    }

    /// Keeps about `kept` of the closed nodes, the heaviest; those that tie for the last place all
    /// go. Returns false if there were none.
    pub fn prune_to(&mut self, kept: f64) -> bool {
        let closed = self.nodes.iter().map(|node| node.share).filter(|share| share.is_finite());
        let mut shares: Vec<f32> = closed.collect();
        if shares.is_empty() {
            return false;
        }
        let dropped = ((shares.len() - 1) as f64 * (1.0 - kept)) as usize;
        let bar = shares.select_nth_unstable_by(dropped, f32::total_cmp).1.next_up();
        drop(shares);
        let bar = self.bar.map_or(bar, |earlier| earlier.max(bar));
        self.bar = Some(bar);
        self.prune(bar);
        true
    }

    /// Adds up the portions of each node that are of one kind.
    pub fn merge_portions(&mut self) {
        let key = |portion: &Portion<A>| (portion.node, portion.is_cut, portion.amount.kind());
        self.portions.sort_unstable_by_key(key);
        self.portions.dedup_by(|next, kept| {
            let is_same = key(next) == key(kept);
            if is_same {
                kept.amount.add(&next.amount);
            }
            is_same
        });
    }

    fn close_to(&mut self, depth: usize) {
        while self.open.len() > depth
            && let Some(OpenNode { node, share, .. }) = self.open.pop()
        {
            self.nodes[node as usize].share = share as f32;
            self.open.last_mut().into_iter().for_each(|caller| caller.share += share);
        }
    }

    /// Drops the nodes under `bar`.
    fn prune(&mut self, bar: f32) {
        self.merge_portions();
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
            let is_kept = has_caller && node.share >= bar;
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
    }
}

#[cfg(test)]
mod tests {
    use super::{Amount, Tree};

    impl Amount for (u8, i128) {
        type Kind = u8;

        fn kind(&self) -> u8 {
            self.0
        }

        fn add(&mut self, other: &Self) {
            self.1 += other.1;
        }
    }

    #[test]
    fn what_comes_after_a_pruning_is_held_to_the_same_bar() {
        let mut tree = Tree::new(4);
        for thread in ["a", "b"] {
            for n in 10..99 {
                tree.add(format!("{thread};f{n};").as_bytes(), (0, 1), n.into());
            }
            if thread == "a" {
                tree.prune_to(0.5);
            }
        }
        tree.close();
        let cut = tree.portions.iter().filter(|it| it.is_cut).map(|it| it.amount.1);
        assert_eq!(cut.collect::<Vec<_>>(), [44, 44]);
    }

    #[test]
    fn pruning_at_any_moment_changes_no_total_of_a_frame_that_stays() {
        for seed in 0..50 {
            let mut rng = fastrand::Rng::with_seed(seed);
            let mut stacks: Vec<String> = (0..200)
                .map(|_| (0..rng.usize(1..6)).map(|_| format!("f{};", rng.u8(8..12))).collect())
                .collect();
            stacks.sort();
            let mut tree = Tree::new(4);
            for stack in &stacks {
                tree.add(stack.as_bytes(), (rng.u8(..3), 1), 1.0);
                match rng.u8(..50) {
                    0 => _ = tree.prune_to(0.7),
                    1 => tree.prune_below(3.0),
                    _ => {}
                }
            }
            tree.close();
            loop {
                let mut paths = vec![Vec::new()];
                for (node, total) in tree.nodes.iter().zip(tree.totals(|amount| amount.1)).skip(1) {
                    paths.truncate(node.depth as usize);
                    let path =
                        [&paths[paths.len() - 1], tree.frames.key(node.frame), b";"].concat();
                    let under = stacks.iter().filter(|stack| stack.as_bytes().starts_with(&path));
                    assert_eq!(total, under.count() as i128, "seed {seed}");
                    paths.push(path);
                }
                if !tree.prune_to(0.5) {
                    break;
                }
            }
            assert_eq!(tree.totals(|amount| amount.1), [200]);
        }
    }
}
