//! What was made of the texts that keep coming back, such as the frames of a stack.

use std::ops::Range;

use super::table::KeyTable;

const SEEN_LEN: usize = 1 << 13;
/// `Seen` starts afresh when it is this full.
const HASHES_PER_WORD: usize = 4;

const FULL_CREDIT: u32 = 4096;
const PAUSE_LEN: u32 = 32_768;

/// Keeps some bytes and a `V` for each text. A text is kept only when it comes a second time, so
/// one that never does costs only its hash. Where few texts come back, most are spared that too.
pub struct Recent<V> {
    seen: Seen,
    texts: KeyTable<(Range<usize>, V)>,
    made: Vec<u8>,
    budget: usize,
    state: State,
}

#[derive(Clone, Copy)]
enum State {
    /// A text that is found earns 1, and one that is not costs 1.
    Active { credit: u32 },
    /// The credit was used up, and so many more texts are not looked for.
    Paused { left: u32 },
}

pub enum Recall {
    /// The number to give to [`Recent::get`], until the next [`Recent::keep`].
    Kept(u32),
    /// It is not kept, but it seems to have come before.
    Repeated,
    New,
}

impl<V> Recent<V> {
    /// It forgets everything rather than use more than about `budget` bytes.
    pub fn new(budget: usize) -> Recent<V> {
        let (seen, made) = Default::default();
        let state = State::Active { credit: FULL_CREDIT };
        Recent { seen, texts: KeyTable::new(), made, budget, state }
    }

    /// Whether to call [`Recent::recall`] for the next text.
    #[inline]
    pub fn is_worth_asking(&mut self) -> bool {
        self.state = match self.state {
            State::Active { credit: 1.. } => return true,
            State::Active { credit: 0 } => State::Paused { left: PAUSE_LEN },
            State::Paused { left: 0 } => State::Active { credit: FULL_CREDIT },
            State::Paused { left } => State::Paused { left: left - 1 },
        };
        false
    }

    #[inline]
    pub fn recall(&mut self, text: &[u8]) -> Recall {
        let hash = self.texts.hash(text);
        let found = self.texts.find_hashed(text, hash);
        if let State::Active { credit } = &mut self.state {
            *credit = match found {
                Some(_) => FULL_CREDIT.min(*credit + 1),
                None => credit.saturating_sub(1),
            };
        }
        match found {
            Some(id) => Recall::Kept(id),
            None if self.seen.insert(hash) => Recall::New,
            None => Recall::Repeated,
        }
    }

    #[inline]
    pub fn get(&self, id: u32) -> (&[u8], &V) {
        let (place, value) = &self.texts[id];
        (&self.made[place.clone()], value)
    }

    /// Keeps for `text` the bytes that `save` appends, and what it returns.
    pub fn keep(&mut self, text: &[u8], save: impl FnOnce(&mut Vec<u8>) -> V) {
        if text.len() > self.budget / 4 {
            return;
        }
        if self.size() + text.len() > self.budget {
            self.texts.clear();
            self.made.clear();
        }
        let start = self.made.len();
        let value = save(&mut self.made);
        self.texts.intern(text, || (start..self.made.len(), value));
    }

    #[inline]
    pub fn size(&self) -> usize {
        self.texts.size() + self.made.len()
    }
}

/// The latest hashes, as a Bloom filter. Two that share a word do not displace each other, as they
/// would in a plain cache, where texts that take turns could both be new for ever.
#[derive(Default)]
struct Seen {
    words: Vec<u64>,
    count: usize,
}

impl Seen {
    /// Whether `hash` is new. Fewer than one new hash in 200 is taken for an old one.
    #[inline]
    fn insert(&mut self, hash: u32) -> bool {
        if self.count == self.words.len() * HASHES_PER_WORD {
            *self = Seen { words: vec![0; SEEN_LEN], count: 0 };
        }
        let bits = 1 << (hash >> 26) | 1 << (hash >> 20 & 63) | 1 << (hash >> 14 & 63);
        let word = &mut self.words[hash as usize % SEEN_LEN];
        let is_new = *word & bits != bits;
        *word |= bits;
        self.count += usize::from(is_new);
        is_new
    }
}

#[cfg(test)]
mod tests {
    use super::{Recall, Recent, Seen};

    /// Offers `texts`, checks what is recalled, and returns how many were asked for and found.
    fn offer(recent: &mut Recent<u32>, texts: impl Iterator<Item = u32>) -> (usize, usize) {
        let (mut asked, mut found) = (0, 0);
        for number in texts {
            if !recent.is_worth_asking() {
                continue;
            }
            asked += 1;
            let (text, made) = (number.to_le_bytes(), number.to_string());
            match recent.recall(&text) {
                Recall::Kept(id) => {
                    assert_eq!(recent.get(id), (made.as_bytes(), &number));
                    found += 1;
                }
                Recall::Repeated => recent.keep(&text, |out| {
                    out.extend(made.bytes());
                    number
                }),
                Recall::New => {}
            }
        }
        (asked, found)
    }

    #[test]
    fn it_pauses_while_nothing_comes_back_and_then_tries_again() {
        let mut recent = Recent::new(64 << 10);
        let (asked, found) = offer(&mut recent, 1000..201_000);
        assert!(found == 0 && asked < 30_000, "{asked}");
        let (_, found) = offer(&mut recent, (0..100).cycle().take(200_000));
        assert!(found > 160_000, "{found}");
    }

    #[test]
    fn hashes_that_share_a_word_are_all_remembered() {
        let mut seen = Seen::default();
        let hashes = [7, 1 << 31 | 7, 1 << 20 | 7];
        assert_eq!(hashes.map(|hash| seen.insert(hash)), [true; 3]);
        assert_eq!(hashes.map(|hash| seen.insert(hash)), [false; 3]);
    }

    #[test]
    fn few_new_hashes_are_taken_for_old_ones() {
        let mut seen = Seen::default();
        let mut rng = fastrand::Rng::with_seed(1);
        let mistaken = (0..200_000).filter(|_| !seen.insert(rng.u32(..))).count();
        assert!(mistaken < 1000, "{mistaken}");
    }

    #[test]
    fn it_keeps_to_its_budget() {
        let mut recent = Recent::new(4 << 10);
        let (_, found) = offer(&mut recent, (0..50_000).map(|number| number / 5));
        assert!(found > 25_000 && recent.size() < 5 << 10, "{found}");
    }
}
