//! The tally for keys that are frames joined by `;`.
//!
//! A profile has far fewer distinct frames than distinct stacks, and C++ names run to kilobytes.
//! So each frame's name is made and stored once, and a stack is kept as a list of numbers.

use std::cmp::Ordering;
use std::ops::Range;

use super::prefix;
use super::recent::{Recall, Recent};
use super::runs::SpilledRuns;
use super::sums::{self, Sums, Visit};
use super::table::KeyTable;
use crate::io::Result;

/// The number of a frame, as it is stored in a stack's key.
pub(super) type Id = [u8; 4];

/// A stack's first bytes and its number. The bytes settle many comparisons without a cache miss.
type SortKey = ([u64; 3], u32);

/// Keeps `N` sums for each distinct stack. Push the frames of a stack, then add its weight.
pub struct Stacks<const N: usize> {
    memory: InMemory<N>,
    /// The frames pushed since the last `add`.
    current: Vec<Id>,
    runs: SpilledRuns,
    budget: usize,
}

/// What is in memory.
struct InMemory<const N: usize> {
    frames: KeyTable<Known>,
    names: Vec<u8>,
    stacks: KeyTable<Sums<N>>,
    recent: Recent,
}

struct Known {
    /// Where the frame's name is in `names`.
    name: Range<usize>,
    /// The frame that was pushed after this one last time; itself at first.
    callee: u32,
}

impl<const N: usize> Stacks<N> {
    /// A tally that spills rather than use more than `budget` bytes.
    pub fn new(budget: usize) -> Stacks<N> {
        Stacks {
            memory: InMemory::new(),
            current: Vec::new(),
            runs: SpilledRuns::new(budget),
            budget,
        }
    }

    /// Adds a frame to the current stack. If `key` is new, `name` is called to append the frame's
    /// name, so the name must depend on nothing but the key. Different keys may give one name,
    /// and a name may itself be several frames joined by `;`.
    #[inline]
    pub fn push(&mut self, key: &[u8], name: impl FnOnce(&mut Vec<u8>)) {
        let InMemory { frames, names, .. } = &mut self.memory;
        let callee = frames.len() as u32;
        let id = frames.intern(key, || {
            let start = names.len();
            name(names);
            Known { name: start..names.len(), callee }
        });
        if let Some(caller) = self.current.last() {
            frames[u32::from_ne_bytes(*caller)].callee = id;
        }
        self.current.push(id.to_ne_bytes());
    }

    /// Offers `accept` the key that followed the current frame last time, and pushes that frame
    /// if it is accepted. A function mostly calls what it called before, and to check a guess is
    /// much quicker than to make a key and look it up.
    #[inline]
    pub fn push_guess<T>(&mut self, accept: impl FnOnce(&[u8]) -> Option<T>) -> Option<T> {
        let id = self.memory.frames[u32::from_ne_bytes(*self.current.last()?)].callee;
        let accepted = accept(self.memory.frames.key(id))?;
        self.current.push(id.to_ne_bytes());
        Some(accepted)
    }

    /// Adds the frames that `push` pushes, which must depend on nothing but `text` and `variant`.
    /// It is not called if they are remembered from an earlier time.
    #[inline]
    pub fn push_all(
        &mut self,
        text: &[u8],
        variant: u8,
        push: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        match self.memory.recent.recall(text, variant) {
            Recall::Frames(frames) => self.current.extend_from_slice(frames),
            Recall::New => push(self)?,
            Recall::Repeated => {
                let start = self.current.len();
                push(self)?;
                let budget = (self.budget / 16).min(4 << 20);
                self.memory.recent.keep(text, variant, &self.current[start..], budget);
            }
        }
        Ok(())
    }

    /// The number of frames in the current stack.
    pub fn depth(&self) -> usize {
        self.current.len()
    }

    /// Adds `sums` to the current stack, and starts a new one.
    #[inline]
    pub fn add(&mut self, sums: Sums<N>) -> Result<()> {
        let InMemory { frames, names, stacks, recent } = &mut self.memory;
        let id = stacks.intern(self.current.as_flattened(), || [0; N]);
        sums::add(&mut stacks[id], sums);
        self.current.clear();
        let sorting = stacks.len() * size_of::<SortKey>();
        if frames.size() + names.len() + stacks.size() + recent.size() + sorting > self.budget {
            self.spill()
        } else {
            Ok(())
        }
    }

    /// Calls `visit` once for each stack, in the byte order of the joined names.
    pub fn finish(mut self, mut visit: impl FnMut(&[u8], Sums<N>) -> Result<()>) -> Result<()> {
        if self.runs.is_empty() {
            return self.memory.in_order(&mut visit);
        }
        self.spill()?;
        sums::merge(self.runs, &mut visit)
    }

    #[cold]
    fn spill(&mut self) -> Result<()> {
        sums::spill(&mut self.runs, |visit| self.memory.in_order(visit))?;
        self.memory = InMemory::new();
        Ok(())
    }
}

impl<const N: usize> InMemory<N> {
    fn new() -> InMemory<N> {
        InMemory {
            frames: KeyTable::new(),
            names: Vec::new(),
            stacks: KeyTable::new(),
            recent: Recent::default(),
        }
    }

    fn stack(&self, id: u32) -> &[Id] {
        self.stacks.key(id).as_chunks().0
    }

    #[inline]
    fn name(&self, frame: Id) -> &[u8] {
        &self.names[self.frames[u32::from_ne_bytes(frame)].name.clone()]
    }

    fn in_order(&self, visit: Visit<'_, N>) -> Result<()> {
        let mut sorted: Vec<SortKey> =
            self.stacks.ids().map(|id| (self.first_bytes(id), id)).collect();
        let compare = |a: &SortKey, b: &SortKey| {
            a.0.cmp(&b.0).then_with(|| self.compare(self.stack(a.1), self.stack(b.1)))
        };
        sorted.sort_unstable_by(compare);
        let mut text = Vec::new();
        // Neighbours share their first frames, so `text` is cut back to those and not rebuilt.
        let (mut previous, mut ends): (&[Id], Vec<usize>) = (&[], vec![0]);
        for same in sorted.chunk_by(|a, b| compare(a, b).is_eq()) {
            let stack = self.stack(same[0].1);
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
            same.iter().for_each(|&(_, id)| sums::add(&mut sums, self.stacks[id]));
            visit(&text[..text.len().saturating_sub(1)], sums)?;
        }
        Ok(())
    }

    /// The start of a stack's joined names, as numbers that are ordered like the bytes.
    fn first_bytes(&self, id: u32) -> [u64; 3] {
        let (stack, mut bytes) = (self.stack(id), [[0; 8]; 3]);
        if !stack.is_empty() {
            bytes
                .as_flattened_mut()
                .iter_mut()
                .zip(self.bytes(stack, 0))
                .for_each(|(to, from)| *to = *from);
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
            let len = x.len().min(y.len());
            match x[..len].cmp(&y[..len]) {
                Ordering::Equal if x.len() == y.len() => (a, b) = (&a[1..], &b[1..]),
                Ordering::Equal => return self.bytes(a, len).cmp(self.bytes(b, len)),
                unequal => return unequal,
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

    use super::Stacks;

    /// Some start with others, and go on with a byte below or above `;`. One is two frames, one
    /// comes twice, and one is longer than a sort key.
    const NAMES: [&str; 8] =
        ["a", "a", "a.b", "a<", "ab", "a;b", "b", "a_name_of_more_than_24_bytes"];

    #[test]
    fn stacks_come_once_each_in_the_order_of_their_text() {
        for budget in [0, 8 << 10, 64 << 20] {
            let mut rng = fastrand::Rng::with_seed(1);
            let (mut stacks, mut wanted) = (Stacks::new(budget), BTreeMap::new());
            for weight in 0..1000 {
                let frames: Vec<usize> =
                    (0..rng.usize(..5)).map(|_| rng.usize(..NAMES.len())).collect();
                for &frame in &frames {
                    stacks.push(&[frame as u8], |name| name.extend(NAMES[frame].bytes()));
                }
                stacks.add([weight]).unwrap();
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
