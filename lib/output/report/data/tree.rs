//! The page's tree of stacks, which has time too.
//!
//! It gives up detail in two ways that change no total: it joins neighbouring stretches of time,
//! and it prunes frames. The limits do not depend on `--memory`, so neither does the page.

use crate::output::top::Axis;
use crate::profile::tree::{Amount, Tree};

const MOST_NODES: usize = 1_500_000;
const MOST_PORTIONS: usize = 600_000;
const MOST_NAME_BYTES: usize = 12 << 20;
const MOST_DEPTH: usize = 4096;
/// Frames are pruned rather than time be cut into fewer stretches than about this.
const FEWEST_TICKS: u16 = 50;
/// The most by which a share is raised to break ties, as a part of it.
const TIE_BREAK: f64 = 1.0 / 2048.0;
const GOLDEN_RATIO: f64 = 1.618_033_988_749_895;

pub(super) struct PageTree {
    pub stacks: Tree<Alike>,
    pub ticks: Option<Ticks>,
    /// The [`PageTree::fullness`] at which it must shrink.
    limit: f64,
    /// From 0 to 1. Steps of the golden ratio spread it evenly.
    lot: f64,
}

/// Samples that are alike in all that a reader can select by.
#[derive(Clone, Copy, Default)]
pub(super) struct Alike {
    pub event: u8,
    pub category: u8,
    /// From 1; 0 for samples without a time. A comparison has no times, and its threads go here.
    pub tick: u16,
    /// For a wait, the depth of the frame that it is charged to; otherwise 0.
    pub waiter: u16,
    /// The browser counts in doubles too.
    pub weight: f64,
    pub samples: f64,
}

impl Amount for Alike {
    type Kind = (u8, u8, u16, u16);

    fn kind(&self) -> Self::Kind {
        (self.event, self.category, self.tick, self.waiter)
    }

    fn add(&mut self, other: &Alike) {
        self.weight += other.weight;
        self.samples += other.samples;
    }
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
        PageTree { stacks: Tree::new(MOST_DEPTH), ticks, limit: 1.0, lot: 0.0 }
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

    /// See [`Tree::add`]. `share` is of the samples' own event.
    pub fn add(&mut self, stack: &[u8], samples: Alike, share: f64) {
        // Most light stacks have one sample each, and so would tie when some must be pruned.
        self.lot = (self.lot + GOLDEN_RATIO).fract();
        self.stacks.add(stack, samples, share + self.lot * TIE_BREAK * share.max(1e-30));
        if self.fullness() > self.limit {
            self.make_room();
        }
    }

    /// Gives up some detail, time first. If frames must go, about `kept` of them stay. Returns
    /// false if there was nothing left to give up.
    pub fn shrink(&mut self, kept: f64) -> bool {
        self.coarsen(FEWEST_TICKS) || self.stacks.prune_to(kept) || self.coarsen(1)
    }

    /// 1 if the nodes, the names or the portions are at their limit.
    fn fullness(&self) -> f64 {
        let nodes = self.stacks.nodes.len() as f64 / MOST_NODES as f64;
        let names = self.stacks.frames.size() as f64 / MOST_NAME_BYTES as f64;
        nodes.max(names).max(self.stacks.portions.len() as f64 / MOST_PORTIONS as f64)
    }

    #[cold]
    fn make_room(&mut self) {
        const ROOMY: f64 = 0.75;
        self.stacks.merge_portions();
        while self.stacks.portions.len() as f64 > ROOMY * MOST_PORTIONS as f64 && self.shrink(ROOMY)
        {
        }
        while self.fullness() > ROOMY && self.stacks.prune_to(0.9 * ROOMY / self.fullness()) {}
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
        self.stacks.portions.iter_mut().for_each(|it| it.amount.tick = it.amount.tick.div_ceil(2));
        self.stacks.merge_portions();
        true
    }
}
