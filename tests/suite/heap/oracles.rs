//! Recordings made here, against what the recorders' own tools make of them.

use std::collections::BTreeMap;

use super::sums;
use crate::util::{Outcome, assert_contains, read, sh};

/// `compile` has the C++ compiler proper work on some of the standard library.
const SETUP: &str = r#"
    cc -O2 -g -o known "$DATA/heap/known.c"
    printf '#include <vector>\nstd::vector<int> f() { return {1, 2}; }' | c++ -E -x c++ - > work.ii
    compile=("$(c++ -print-prog-name=cc1plus)" -quiet -O2 -fpreprocessed work.ii -o /dev/null)
"#;

#[track_caller]
fn run(script: &str) -> Outcome {
    let outcome = sh(format!("{SETUP}{script}")).run();
    assert_eq!(outcome.status, 0, "{}", outcome.stderr);
    outcome
}

/// The weights of a file of folded stacks, sorted. Stacks are spelled differently by each tool.
fn weights(outcome: &Outcome, name: &str) -> Vec<i64> {
    let text = read(outcome.dir.path().join(name));
    let weight = |line: &str| line.rsplit(' ').next().unwrap().parse().unwrap();
    let mut weights: Vec<i64> = text.lines().map(weight).filter(|&it| it != 0).collect();
    weights.sort_unstable();
    weights
}

fn total(outcome: &Outcome, name: &str) -> i64 {
    weights(outcome, name).iter().sum()
}

#[test]
#[ignore = "needs heaptrack and c++"]
fn a_compilers_heap_equals_heaptrack_prints() {
    let outcome = run(r#"heaptrack -o out "${compile[@]}"
        for cost in allocations leaked peak temporary; do
            heaptrack_print -f out.* --disable-builtin-suppressions --flamegraph-cost-type $cost -F $cost
        done
        alloc-fold -q count out.* > our-allocations; alloc-fold --kind leaked out.* > our-leaked
        alloc-fold --kind peak out.* > our-peak; alloc-fold --kind growth out.* > our-growth
        alloc-fold --kind temporary -q count out.* > our-temporary"#);
    assert!(total(&outcome, "allocations") > 10_000);
    for cost in ["allocations", "leaked", "peak"] {
        assert_eq!(total(&outcome, &format!("our-{cost}")), total(&outcome, cost), "{cost}");
    }
    assert_eq!(total(&outcome, "our-growth"), total(&outcome, "leaked"));
    // heaptrack_print also counts a free of the very first allocation, after any other free.
    let surplus = total(&outcome, "temporary") - total(&outcome, "our-temporary");
    assert!((0..=1).contains(&surplus), "{surplus}");
}

#[test]
#[ignore = "needs libjemalloc-dev and c++"]
fn jemallocs_estimates_equal_jeprofs() {
    let outcome = run(r#"record() {
            MALLOC_CONF=prof:true,prof_final:true,prof_accum:true,lg_prof_sample:14,prof_prefix:$1 \
                LD_PRELOAD=libjemalloc.so.2 "${@:2}"
            jeprof --show_bytes --collapsed "$2" "$1".*.heap > "$1-inuse"
            jeprof --show_bytes --collapsed --alloc_space "$2" "$1".*.heap > "$1-alloc"
            for kind in inuse alloc; do alloc-fold --kind $kind "$1".*.heap > "our-$1-$kind"; done
        }
        record known ./known; record compiler "${compile[@]}""#);
    for name in ["known-inuse", "known-alloc"] {
        assert_eq!(weights(&outcome, &format!("our-{name}")), weights(&outcome, name), "{name}");
    }
    for name in ["compiler-inuse", "compiler-alloc"] {
        let (ours, theirs) = (total(&outcome, &format!("our-{name}")), total(&outcome, name));
        // jeprof drops fractions after it has added stacks up, and we before.
        assert!((0..theirs / 10_000).contains(&(theirs - ours)), "{name}: {ours}, {theirs}");
    }
    let folded = read(outcome.dir.path().join("our-known-inuse"));
    assert_contains(&folded, ";main;leak_small;outer;inner ");
}

#[test]
#[ignore = "needs google-perftools, valgrind and cc"]
fn gperftools_and_dhat_agree_with_the_program() {
    for record in [
        "HEAPPROFILE=gp LD_PRELOAD=libtcmalloc.so.4 ./known; pscat-import gp.0001.heap",
        "valgrind -q --tool=dhat --dhat-out-file=out ./known; pscat-import out",
    ] {
        let sums = sums(&run(record).text());
        let found =
            ["inuse_space inner", "alloc_space churn", "alloc_space spike"].map(|it| sums[it]);
        assert_eq!(found, [6_400_000, 12_800_000, 16_777_216], "{record}");
    }
}

#[test]
#[ignore = "needs go"]
fn gos_text_equals_its_protobuf() {
    for rate in [1, 4096] {
        let script = format!(r#"go build -o known "$DATA/heap/known.go"; ./known {rate}"#);
        let dir = sh(script).run().dir;
        let [text, protobuf] = ["heap.txt", "heap.pprof"].map(|name| {
            let mut sums: BTreeMap<_, _> =
                sums(&sh(r#"pscat-import "$1""#).arg(dir.path().join(name)).stdout());
            sums.retain(|key, _| key.ends_with(" main.inner") || key.ends_with(" main.churn"));
            sums
        });
        assert_eq!(text, protobuf);
        assert!(rate > 1 || text["inuse_space main.inner"] == 640_000, "{text:?}");
        assert_eq!(text.len(), 6);
    }
}
