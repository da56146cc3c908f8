//! The sort that ends a tally.

use std::cmp::Ordering;

/// Fewer items are sorted in less time than it takes to start a thread.
const FEWEST_SHARED: usize = 4096;

/// Sorts `items` in place. The tool before this one has ended by now, so its core is free.
pub(super) fn sort_by<T: Send>(items: &mut [T], compare: impl Fn(&T, &T) -> Ordering + Sync) {
    if items.len() < FEWEST_SHARED {
        return items.sort_unstable_by(compare);
    }
    items.select_nth_unstable_by(items.len() / 2, &compare);
    let sort = |half: &mut [T]| half.sort_unstable_by(&compare);
    let (low, high) = items.split_at_mut(items.len() / 2);
    let is_done = std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().spawn_scoped(scope, || sort(low));
        sort(high);
        thread.is_ok()
    });
    if !is_done {
        sort(low);
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn it_sorts_on_one_thread_and_on_two() {
        let mut rng = fastrand::Rng::with_seed(1);
        for len in [0, 100, super::FEWEST_SHARED, 10_001] {
            let mut items: Vec<u16> = (0..len).map(|_| rng.u16(..3000)).collect();
            let mut wanted = items.clone();
            wanted.sort();
            super::sort_by(&mut items, u16::cmp);
            assert_eq!(items, wanted);
        }
    }
}
