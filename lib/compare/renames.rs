//! Pairs the functions of one name when their program or library was renamed between runs.
//!
//! Two files that have the name in the same run hold two functions. Files that never do are taken
//! for one, the most alike first.

use std::collections::BTreeSet;
use std::hash::BuildHasher;

use foldhash::HashSet;
use foldhash::fast::FixedState;

use crate::record::dso;
use crate::tally::{KeyTable, common_end_len};

/// How many of the next files in order each is tried with.
const NEIGHBOURS: usize = 8;
/// How many of its functions stand for a file.
const SKETCH_LEN: usize = 64;

/// One name in one file.
pub(super) struct InFile<T> {
    pub file: Vec<u8>,
    /// By the index of each run that has it.
    pub costs: Vec<(usize, T)>,
}

/// For each file, the lowest hashes of its functions' names (a MinHash sketch).
#[derive(Default)]
pub(super) struct Renames(KeyTable<BTreeSet<u64>>);

impl Renames {
    pub fn note(&mut self, symbol: &[u8], file: &[u8]) {
        let id = self.0.intern(file, BTreeSet::new);
        let (sketch, hash) = (&mut self.0[id], FixedState::default().hash_one(symbol));
        if sketch.len() < SKETCH_LEN || sketch.last() > Some(&hash) {
            sketch.insert(hash);
        }
        if sketch.len() > SKETCH_LEN {
            sketch.pop_last();
        }
    }

    /// Leaves one entry for each function. `weight` tells what a run's `T` amounts to.
    pub fn join<T>(&self, files: &mut Vec<InFile<T>>, weight: impl Fn(&T) -> i128) {
        // First the files that only moved: `1/net/util.py` and `2/net/util.py`.
        files.sort_by(|a, b| a.file.iter().rev().cmp(b.file.iter().rev()));
        join_by(files, |a, b| {
            let has_moved = dso::base_name(&a.file) == dso::base_name(&b.file);
            has_moved.then(|| common_end_len(&a.file, &b.file))
        });
        // Then `libdb.so.1` and `libdb.so.2`, files with the same functions, and similar costs.
        files.sort_by(|a, b| dso::base_name(&a.file).cmp(dso::base_name(&b.file)));
        join_by(files, |a, b| {
            let [first, second] = [a, b].map(|it| weight(&it.costs[0].1).abs());
            let percent = 100 * first.min(second) / first.max(second).max(1);
            Some((stem(&a.file) == stem(&b.file), self.shared(&a.file, &b.file), percent))
        });
    }

    /// How many functions of their sketches two files share.
    fn shared(&self, a: &[u8], b: &[u8]) -> usize {
        let sketches = self.0.find(a).zip(self.0.find(b));
        sketches.map_or(0, |(a, b)| self.0[a].intersection(&self.0[b]).count())
    }
}

/// A file's base name up to any version or extension.
fn stem(file: &[u8]) -> &[u8] {
    let mut parts =
        dso::base_name(file).split(|byte| byte.is_ascii_digit() || b".-".contains(byte));
    parts.next().unwrap_or_default()
}

/// Joins the neighbours that have a `likeness` and share no run. The joined entry keeps the file
/// of the first run, and has that run first.
fn join_by<T, L: Ord>(
    files: &mut Vec<InFile<T>>,
    likeness: impl Fn(&InFile<T>, &InFile<T>) -> Option<L>,
) {
    let next = |a: usize| (a + 1..files.len()).take(NEIGHBOURS).map(move |b| (a, b));
    let scored = |(a, b): (usize, usize)| Some((likeness(&files[a], &files[b])?, [a, b]));
    let mut pairs: Vec<_> = (0..files.len()).flat_map(next).filter_map(scored).collect();
    pairs.sort_by(|a, b| b.0.cmp(&a.0));
    let runs_of = |file: &InFile<T>| file.costs.iter().map(|(run, _)| *run).collect();
    let mut runs: Vec<HashSet<usize>> = files.iter().map(runs_of).collect();
    let mut owners: Vec<usize> = (0..files.len()).collect();
    for (_, pair) in pairs {
        let mut ends = pair.map(|mut place| {
            while owners[place] != place {
                place = owners[place];
            }
            place
        });
        ends.sort_by_key(|&place| runs[place].len());
        let [small, large] = ends;
        if runs[small].is_disjoint(&runs[large])
            && let Ok([from, to]) = files.get_disjoint_mut(ends)
        {
            owners[small] = large;
            let (moved_runs, len) = (std::mem::take(&mut runs[small]), to.costs.len());
            runs[large].extend(moved_runs);
            to.costs.append(&mut from.costs);
            if to.costs[len].0 < to.costs[0].0 {
                to.costs.swap(0, len);
                std::mem::swap(&mut to.file, &mut from.file);
            }
        }
    }
    files.retain(|file| !file.costs.is_empty());
}
