//! Counts words with generics, closures and trait objects.

use std::collections::{BTreeMap, HashMap};

#[inline(never)]
fn count<M: FromIterator<(String, usize)>>(words: &[String]) -> M {
    words.iter().cloned().zip(0..).collect()
}

fn main() {
    for mut state in 0..std::env::args().nth(1).map_or(12u32, |rounds| rounds.parse().unwrap()) {
        let mut next: Box<dyn FnMut() -> String> = Box::new(|| {
            state = state.wrapping_mul(1664525).wrapping_add(1013904223);
            (state >> 16).to_string()
        });
        let mut words: Vec<String> = (0..40000).map(|_| next()).collect();
        assert_eq!(count::<BTreeMap<_, _>>(&words).len(), count::<HashMap<_, _>>(&words).len());
        words.sort_by(|a, b| b.cmp(a));
    }
}
