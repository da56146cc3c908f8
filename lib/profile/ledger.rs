//! Self and total costs: the one place where a sample is shared out among its frames.
//!
//! A function counts once in a sample however often it recurs. So each account remembers the last
//! sample that added to it, which keeps the time in step with the depth of the stack.

use crate::tally::{self, Sums};

/// Keeps `N` sums for each of the things that frames stand for: functions, files or calls. The
/// caller numbers those from 0, as a [`KeyTable`](crate::tally::KeyTable) does.
#[derive(Default)]
pub struct Ledger<const N: usize> {
    /// Those past the end are empty.
    accounts: Vec<Account<N>>,
    /// The number of the latest sample, from 1.
    sample: u64,
}

/// What a function, a line or a call costs by itself, and with all that it calls.
#[derive(Clone, Copy, Default)]
pub struct Cost {
    pub own: i128,
    pub total: i128,
}

#[derive(Clone, Copy)]
struct Account<const N: usize> {
    sums: Sums<N>,
    last_sample: u64,
}

impl<const N: usize> Ledger<N> {
    /// Adds one sample, whose frames come leaf first: `leaf` to the account of the first, and
    /// `callers` once to each other account. So a total is a sum that is in both, and a self cost
    /// is one that is only in `leaf`.
    #[inline]
    pub fn add(&mut self, frames: impl IntoIterator<Item = u32>, leaf: Sums<N>, callers: Sums<N>) {
        self.sample += 1;
        let mut frames = frames.into_iter();
        if let Some(id) = frames.next() {
            self.add_once(id, leaf);
        }
        frames.for_each(|id| self.add_once(id, callers));
    }

    /// Adds sums that were worked out elsewhere.
    pub fn add_sums(&mut self, id: u32, sums: Sums<N>) {
        self.add([id], sums, [0; N]);
    }

    pub fn sums(&self, id: u32) -> Sums<N> {
        self.accounts.get(id as usize).map_or([0; N], |account| account.sums)
    }

    /// Whether any sample was added to this account.
    pub fn has(&self, id: u32) -> bool {
        self.accounts.get(id as usize).is_some_and(|account| account.last_sample > 0)
    }

    /// The bytes in use.
    pub fn size(&self) -> usize {
        size_of_val(self.accounts.as_slice())
    }

    #[inline]
    fn add_once(&mut self, id: u32, sums: Sums<N>) {
        if id as usize >= self.accounts.len() {
            self.open_accounts_to(id);
        }
        let account = &mut self.accounts[id as usize];
        if std::mem::replace(&mut account.last_sample, self.sample) != self.sample {
            tally::add(&mut account.sums, sums);
        }
    }

    #[cold]
    fn open_accounts_to(&mut self, id: u32) {
        self.accounts.resize(id as usize + 1, Account { sums: [0; N], last_sample: 0 });
    }
}

impl Ledger<2> {
    /// Adds a sample whose frames come leaf first.
    #[inline]
    pub fn add_sample(&mut self, frames: impl IntoIterator<Item = u32>, weight: i128) {
        self.add(frames, [weight, weight], [0, weight]);
    }

    pub fn cost(&self, id: u32) -> Cost {
        let [own, total] = self.sums(id);
        Cost { own, total }
    }
}

#[cfg(test)]
mod tests {
    use super::Ledger;

    #[test]
    fn recursion_counts_once() {
        let mut rng = fastrand::Rng::with_seed(1);
        let (mut ledger, mut expected) = (Ledger::default(), [[0; 2]; 8]);
        for _ in 0..1000 {
            let frames: Vec<u32> = (0..rng.usize(..10)).map(|_| rng.u32(..7)).collect();
            let weight = rng.i128(-5..100);
            ledger.add_sample(frames.iter().copied(), weight);
            for (id, [own, total]) in (0..).zip(&mut expected) {
                *own += weight * i128::from(frames.first() == Some(&id));
                *total += weight * i128::from(frames.contains(&id));
            }
        }
        assert_eq!((0..8).map(|id| ledger.sums(id)).collect::<Vec<_>>(), expected);
    }
}
