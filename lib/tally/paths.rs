//! The tally for keys that are frames joined by `;`.
//!
//! A profile has far fewer distinct frames than distinct stacks, and C++ names run to kilobytes.
//! So each frame's name is made and stored once, and a stack is kept as a list of numbers.

use std::cmp::Ordering;
use std::io::Write;
use std::ops::Range;

use super::runs::SpilledRuns;
use super::sort::sort_by;
use super::sums::{self, Sums, Visit};
use super::table::KeyTable;
use super::{Budget, prefix};
use crate::io::Result;

/// The number of a frame, as it is stored in a stack's key.
type Id = [u8; 4];

/// All that a comparison needs, to spare it cache misses.
struct SortKey<'a> {
    first_bytes: [u64; 2],
    stack: &'a [Id],
    id: u32,
}

/// Keeps `N` sums for each distinct stack. Push the frames of a stack, then add its weight.
pub struct PathTally<const N: usize> {
    memory: InMemory<N>,
    /// The frames pushed since the last `add`.
    current: Vec<Id>,
    runs: SpilledRuns,
    budget: Budget,
}

#[derive(Default)]
struct InMemory<const N: usize> {
    /// Where the name of each frame is in `names`.
    frames: Vec<Range<usize>>,
    names: Vec<u8>,
    /// Whether each frame is known to keep its name as a leaf.
    kept_leaves: Vec<bool>,
    /// The frames that were pushed by a key.
    keyed: KeyTable<u32>,
    stacks: KeyTable<Sums<N>>,
}

impl<const N: usize> PathTally<N> {
    pub fn new(budget: &Budget) -> PathTally<N> {
        let (memory, current, runs) = Default::default();
        PathTally { memory, current, runs, budget: budget.clone() }
    }

    /// The number of a new frame, whose name `name` appends. It holds until the tally spills.
    /// Different frames may have one name, and a name may itself be several frames joined by `;`.
    pub fn new_frame(&mut self, name: impl FnOnce(&mut Vec<u8>)) -> u32 {
        let InMemory { frames, names, kept_leaves, .. } = &mut self.memory;
        kept_leaves.push(false);
        let start = names.len();
        name(names);
        frames.push(start..names.len());
        frames.len() as u32 - 1
    }

    /// Adds frames to the current stack.
    #[inline]
    pub fn extend(&mut self, frames: impl IntoIterator<Item = u32>) {
        self.current.extend(frames.into_iter().map(u32::to_ne_bytes));
    }

    /// Adds the frame for `key`. `name` is called only if that is new, so the name must depend on
    /// nothing but the key.
    #[inline]
    pub fn push(&mut self, key: &[u8], name: impl FnOnce(&mut Vec<u8>)) {
        let id = self.memory.keyed.find(key).unwrap_or_else(|| {
            let frame = self.new_frame(name);
            self.memory.keyed.intern(key, || frame)
        });
        self.extend([self.memory.keyed[id]]);
    }

    /// Replaces the last frame if `rename`, which must always be the same, gives it another name.
    #[inline]
    pub fn rename_leaf(&mut self, rename: impl FnOnce(&[u8]) -> Option<Vec<u8>>) {
        let Some(&leaf) = self.current.last() else { return };
        let index = u32::from_ne_bytes(leaf) as usize;
        if self.memory.kept_leaves[index] {
            return;
        }
        let Some(name) = rename(self.memory.name(leaf)) else {
            return self.memory.kept_leaves[index] = true;
        };
        self.current.pop();
        // No key of a caller's starts with this byte, which UTF-8 never has.
        self.push(&[&[0xff], &name[..]].concat(), |out| out.extend_from_slice(&name));
    }

    /// The number of frames in the current stack.
    pub fn depth(&self) -> usize {
        self.current.len()
    }

    /// The frames of the current stack from `depth` on.
    #[inline]
    pub fn frames_from(&self, depth: usize) -> impl Iterator<Item = u32> {
        self.current[depth..].iter().copied().map(u32::from_ne_bytes)
    }

    pub fn truncate(&mut self, depth: usize) {
        self.current.truncate(depth);
    }

    /// Adds `sums` to the current stack, and starts a new one. The caller holds `held` bytes that
    /// go with the numbers of the frames. Returns whether the tally has spilled, and so those
    /// numbers start again.
    #[inline]
    pub fn add(&mut self, sums: Sums<N>, held: usize) -> Result<bool> {
        let InMemory { frames, names, keyed, stacks, .. } = &mut self.memory;
        let id = stacks.intern(self.current.as_flattened(), || [0; N]);
        sums::add(&mut stacks[id], sums);
        self.current.clear();
        let sorting = stacks.len() * size_of::<SortKey<'_>>();
        let size = size_of_val(&frames[..]) + names.len() + keyed.size() + stacks.size() + sorting;
        let is_full = self.budget.is_exceeded_by(size + held);
        if is_full {
            self.spill()?;
        }
        Ok(is_full)
    }

    /// Calls `visit` once for each stack, in the byte order of the joined names.
    pub fn finish(mut self, mut visit: impl FnMut(&[u8], Sums<N>) -> Result<()>) -> Result<()> {
        if self.runs.is_empty() {
            return self.memory.in_order(&mut visit);
        }
        self.spill()?;
        sums::merge(self.runs, &mut self.budget, &mut visit)
    }

    #[cold]
    fn spill(&mut self) -> Result<()> {
        sums::spill(&mut self.runs, |visit| self.memory.in_order(visit))?;
        self.memory = InMemory::default();
        self.budget.hold(0);
        Ok(())
    }
}

impl<const N: usize> InMemory<N> {
    #[inline]
    fn name(&self, frame: Id) -> &[u8] {
        &self.names[self.frames[u32::from_ne_bytes(frame) as usize].clone()]
    }

    fn in_order(&self, visit: Visit<'_, N>) -> Result<()> {
        let sort_key = |id| {
            let stack = self.stacks.key(id).as_chunks().0;
            SortKey { first_bytes: self.first_bytes(stack), stack, id }
        };
        let mut sorted: Vec<SortKey<'_>> = self.stacks.ids().map(sort_key).collect();
        let compare = |a: &SortKey<'_>, b: &SortKey<'_>| {
            a.first_bytes.cmp(&b.first_bytes).then_with(|| self.compare(a.stack, b.stack))
        };
        sort_by(&mut sorted, compare);
        let mut text = Vec::new();
        // Neighbours share their first frames, so `text` is cut back to those and not rebuilt.
        let (mut previous, mut ends): (&[Id], Vec<usize>) = (&[], vec![0]);
        for same in sorted.chunk_by(|a, b| compare(a, b).is_eq()) {
            let stack = same[0].stack;
            let shared = common_len(previous, stack);
            ends.truncate(shared + 1);
            text.truncate(ends[shared]);
            for &frame in &stack[shared..] {
                text.extend_from_slice(self.name(frame));
                text.push(b';');
                ends.push(text.len());
            }
            previous = stack;
            let mut sums = [0; N];
            same.iter().for_each(|key| sums::add(&mut sums, self.stacks[key.id]));
            visit(&text[..text.len().saturating_sub(1)], sums)?;
        }
        Ok(())
    }

    /// The start of a stack's joined names, as numbers that are ordered like the bytes.
    fn first_bytes(&self, stack: &[Id]) -> [u64; 2] {
        let mut bytes = [[0; 8]; 2];
        let mut room = bytes.as_flattened_mut();
        for (index, &frame) in stack.iter().enumerate() {
            let separator: &[u8] = if index > 0 { b";" } else { b"" };
            if room.write_all(separator).and_then(|()| room.write_all(self.name(frame))).is_err() {
                break;
            }
        }
        bytes.map(u64::from_be_bytes)
    }

    /// Orders two stacks as their joined names would be.
    #[inline]
    fn compare(&self, mut a: &[Id], mut b: &[Id]) -> Ordering {
        loop {
            let shared = common_len(a, b);
            (a, b) = (&a[shared..], &b[shared..]);
            let (Some(&x), Some(&y)) = (a.first(), b.first()) else { return a.len().cmp(&b.len()) };
            let (x, y) = (self.name(x), self.name(y));
            let len = prefix::common_len(x, y);
            match (x.get(len), y.get(len)) {
                (Some(x), Some(y)) => return x.cmp(y),
                (None, None) => (a, b) = (&a[1..], &b[1..]),
                _ => return self.bytes(a, len).cmp(self.bytes(b, len)),
            }
        }
    }

    /// The joined names of `stack`, which is not empty, from offset `start` in the first.
    fn bytes(&self, stack: &[Id], start: usize) -> impl Iterator<Item = &u8> {
        let rest = stack[1..].iter().flat_map(|&frame| b";".iter().chain(self.name(frame)));
        self.name(stack[0])[start..].iter().chain(rest)
    }
}

#[inline]
fn common_len(a: &[Id], b: &[Id]) -> usize {
    prefix::common_len(a.as_flattened(), b.as_flattened()) / size_of::<Id>()
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::{Budget, PathTally};

    /// Some start with others, and go on with a byte below or above `;`. One is two frames, one
    /// comes twice, and one is longer than a sort key.
    const NAMES: [&str; 8] =
        ["a", "a", "a.b", "a<", "ab", "a;b", "b", "a_name_of_more_than_24_bytes"];

    #[test]
    fn stacks_come_once_each_in_the_order_of_their_text() {
        for budget in [0, 8 << 10, 64 << 20] {
            let mut rng = fastrand::Rng::with_seed(1);
            let (mut stacks, mut wanted) = (PathTally::new(&Budget::new(budget)), BTreeMap::new());
            for weight in 0..1000 {
                let frames: Vec<usize> =
                    (0..rng.usize(..5)).map(|_| rng.usize(..NAMES.len())).collect();
                for &frame in &frames {
                    stacks.push(&[frame as u8], |name| name.extend(NAMES[frame].bytes()));
                }
                stacks.add([weight], 0).unwrap();
                let names: Vec<&str> = frames.iter().map(|&frame| NAMES[frame]).collect();
                *wanted.entry(names.join(";").into_bytes()).or_insert(0) += weight;
            }
            let mut found = Vec::new();
            let keep = |text: &[u8], [weight]: [i128; 1]| {
                found.push((text.to_vec(), weight));
                Ok(())
            };
            stacks.finish(keep).unwrap();
            assert!(found == Vec::from_iter(wanted), "budget {budget}");
        }
    }
}
