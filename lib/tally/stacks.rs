//! The tally for keys that are frames joined by `;`.
//!
//! A profile has far fewer distinct frames than distinct stacks, and C++ names run to kilobytes.
//! So each frame's name is made and stored once, and a stack is kept as a list of numbers.

use std::cmp::Ordering;
use std::io::Write;
use std::ops::Range;

use super::last_stack::LastStack;
use super::prefix;
use super::recent::{Recall, Recent};
use super::runs::SpilledRuns;
use super::sort::sort_by;
use super::sums::{self, Sums, Visit};
use super::table::KeyTable;
use crate::io::Result;

/// Threads whose ids differ by a multiple of this share their last stack.
const LANES: usize = 16;
/// A longer stack is not kept for the next.
const LONGEST_SHARED: usize = 32 << 10;

/// The number of a frame, as it is stored in a stack's key.
type Id = [u8; 4];

/// All that a comparison needs, to spare it cache misses.
struct SortKey<'a> {
    first_bytes: [u64; 2],
    stack: &'a [Id],
    id: u32,
}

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
    /// The frames of a text, and the variant that they were made for.
    recent: Recent<u8>,
    /// See [`Stacks::push_shared`].
    last_stacks: [(LastStack, u8); LANES],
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
            memory: InMemory::new(budget),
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
        let recent = &mut self.memory.recent;
        if !recent.is_worth_asking() {
            return push(self);
        }
        match recent.recall(text) {
            Recall::Kept(id) if *recent.get(id).1 == variant => {
                self.current.extend_from_slice(recent.get(id).0.as_chunks().0);
            }
            Recall::Kept(_) | Recall::New => push(self)?,
            Recall::Repeated => {
                let start = self.current.len();
                push(self)?;
                self.memory.recent.keep(text, |out| {
                    out.extend_from_slice(self.current[start..].as_flattened());
                    variant
                });
            }
        }
        Ok(())
    }

    /// Pushes the callers that `text`, frames joined by `;`, shares with the last text of its thread
    /// and `variant`. Returns their number, and the offset of the next frame.
    #[inline]
    pub fn push_shared(&mut self, thread: usize, text: &[u8], variant: u8) -> (usize, usize) {
        let (last, its_variant) = &mut self.memory.last_stacks[thread % LANES];
        if std::mem::replace(its_variant, variant) != variant {
            last.start(b"");
        }
        let offset = last.start(&text[..text.len().min(LONGEST_SHARED)]);
        self.current.extend(last.ids().iter().map(|id| id.to_ne_bytes()));
        (last.ids().len(), offset)
    }

    /// Lets the thread's next text share the frame that was just pushed, which ends at the offset
    /// `end`. Its name must depend on nothing but its text, and all before it must be shared too.
    #[inline]
    pub fn share(&mut self, thread: usize, end: usize) {
        if let (Some(id), ..LONGEST_SHARED) = (self.current.last(), end) {
            self.memory.last_stacks[thread % LANES].0.push(end, u32::from_ne_bytes(*id));
        }
    }

    /// The number of frames in the current stack.
    pub fn depth(&self) -> usize {
        self.current.len()
    }

    /// Adds `sums` to the current stack, and starts a new one.
    #[inline]
    pub fn add(&mut self, sums: Sums<N>) -> Result<()> {
        let InMemory { frames, names, stacks, recent, .. } = &mut self.memory;
        let id = stacks.intern(self.current.as_flattened(), || [0; N]);
        sums::add(&mut stacks[id], sums);
        self.current.clear();
        let sorting = stacks.len() * size_of::<SortKey<'_>>();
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
        self.memory = InMemory::new(self.budget);
        Ok(())
    }
}

impl<const N: usize> InMemory<N> {
    fn new(budget: usize) -> InMemory<N> {
        InMemory {
            frames: KeyTable::new(),
            names: Vec::new(),
            stacks: KeyTable::new(),
            last_stacks: Default::default(),
            recent: Recent::new((budget / 16).min(4 << 20)),
        }
    }

    #[inline]
    fn name(&self, frame: Id) -> &[u8] {
        &self.names[self.frames[u32::from_ne_bytes(frame)].name.clone()]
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
