//! Pairs the functions of one name when their program or library was renamed between runs.
//!
//! Two files that have the name in the same run hold two functions. Files that never do are taken
//! for one, those with the most alike names first: `libdb.so.1` with `libdb.so.2`.

use foldhash::HashSet;

use crate::record::dso;
use crate::tally::common_len;

/// How many of the next files in the order of their names each is tried with.
const NEIGHBOURS: usize = 8;

/// A file, and what one name cost in it in each of some runs.
pub(super) type InFile<T> = (Vec<u8>, Vec<(usize, T)>);

/// Leaves one entry for each function, under the file that has it in the earliest-listed run.
pub(super) fn join_renamed<T>(files: &mut Vec<InFile<T>>) {
    if files.len() < 2 {
        return;
    }
    files.sort_by(|a, b| dso::base_name(&a.0).cmp(dso::base_name(&b.0)));
    let name = |place: usize| dso::base_name(&files[place].0);
    let next = |a: usize| (a + 1..files.len()).take(NEIGHBOURS).map(move |b| (a, b));
    let mut pairs: Vec<(usize, usize)> = (0..files.len()).flat_map(next).collect();
    pairs.sort_by_cached_key(|&(a, b)| usize::MAX - common_len(name(a), name(b)));

    let mut runs: Vec<HashSet<usize>> =
        files.iter().map(|(_, costs)| costs.iter().map(|(run, _)| *run).collect()).collect();
    let mut owners: Vec<usize> = (0..files.len()).collect();
    for (a, b) in pairs {
        let mut ends = [a, b].map(|mut place| {
            while owners[place] != place {
                place = owners[place];
            }
            place
        });
        ends.sort_by_key(|&place| runs[place].len());
        let [small, large] = ends;
        if runs[small].is_disjoint(&runs[large]) {
            owners[small] = large;
            let (moved_runs, (file, costs)) =
                (std::mem::take(&mut runs[small]), std::mem::take(&mut files[small]));
            runs[large].extend(moved_runs);
            let kept = &mut files[large];
            // Only the first entry of each is the earliest, so that one stays in front.
            let (len, is_earlier) = (kept.1.len(), costs[0].0 < kept.1[0].0);
            kept.1.extend(costs);
            if is_earlier {
                kept.0 = file;
                kept.1.swap(0, len);
            }
        }
    }
    files.retain(|(_, costs)| !costs.is_empty());
}
