//! What was made of the texts that keep coming back, such as the frames of a stack.

use std::ops::Range;

use super::table::KeyTable;

const SEEN_LEN: usize = 1 << 14;

/// A text that is found earns 1, and one that is not costs 1.
const FULL_CREDIT: i32 = 4096;
/// Once the credit is used up, this many texts are not looked for.
const REST: i32 = 32_768;

/// Keeps some bytes and a `V` for each text. A text is kept only when it comes a second time, so
/// one that never does costs only its hash. Where few texts come back, most are spared that too.
pub struct Recent<V> {
    /// Some of the hashes so far, each in the place that its low bits give.
    seen: Vec<u32>,
    texts: KeyTable<(Range<usize>, V)>,
    made: Vec<u8>,
    budget: usize,
    /// Negative during a rest, and then the number of texts that it has yet to last.
    credit: i32,
}

pub enum Recall {
    /// The number to give to [`Recent::get`], until the next [`Recent::keep`].
    Kept(u32),
    /// It is not kept, but it has come before.
    Repeated,
    New,
}

impl<V> Recent<V> {
    /// It forgets everything rather than use more than about `budget` bytes.
    pub fn new(budget: usize) -> Recent<V> {
        let (seen, made) = Default::default();
        Recent { seen, texts: KeyTable::new(), made, budget, credit: FULL_CREDIT }
    }

    /// Whether to call [`Recent::recall`] for the next text.
    #[inline]
    pub fn is_worth_asking(&mut self) -> bool {
        match self.credit {
            0 => self.credit = -REST,
            -1 => self.credit = FULL_CREDIT,
            ..0 => self.credit += 1,
            1.. => {}
        }
        self.credit > 0
    }

    #[inline]
    pub fn recall(&mut self, text: &[u8]) -> Recall {
        let hash = self.texts.hash(text);
        if let Some(id) = self.texts.find_hashed(text, hash) {
            self.credit = FULL_CREDIT.min(self.credit + 1);
            return Recall::Kept(id);
        }
        self.credit -= 1;
        self.seen.resize(SEEN_LEN, 0);
        let before = std::mem::replace(&mut self.seen[hash as usize % SEEN_LEN], hash);
        if before == hash { Recall::Repeated } else { Recall::New }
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

#[cfg(test)]
mod tests {
    use super::{Recall, Recent};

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
    fn it_rests_while_nothing_comes_back_and_then_tries_again() {
        let mut recent = Recent::new(64 << 10);
        let (asked, found) = offer(&mut recent, 1000..201_000);
        assert!(found == 0 && asked < 30_000, "{asked}");
        let (_, found) = offer(&mut recent, (0..100).cycle().take(200_000));
        assert!(found > 160_000, "{found}");
    }

    #[test]
    fn it_keeps_to_its_budget() {
        let mut recent = Recent::new(4 << 10);
        let (_, found) = offer(&mut recent, (0..50_000).map(|number| number / 5));
        assert!(found > 25_000 && recent.size() < 5 << 10, "{found}");
    }
}
