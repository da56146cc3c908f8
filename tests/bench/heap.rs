//! pscat-import and alloc-fold against heaptrack_print, on recordings that are made here.

use crate::inputs::Inputs;
use crate::measure::{compare, has, quoted};

pub fn run(inputs: &Inputs) {
    if !has("heaptrack") || !has("c++") {
        return;
    }
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/bench/heap.cpp");
    let (dir, source) = (quoted(&inputs.path("")), quoted(source.as_ref()));
    // The same stacks and sizes in both, to show what memory follows.
    for millions in [20, 2] {
        let script = format!(
            "cd {dir}; c++ -std=c++17 -O2 -g -o heap {source}
            ulimit -v 4000000; heaptrack -o recording ./heap {millions}000000 > /dev/null 2>&1; cat recording.zst"
        );
        let file = inputs.made_by(&format!("heap{millions}.zst"), &script);
        let rows = [
            ("heaptrack_print", format!("heaptrack_print -f {file}")),
            ("pscat-import, all eight events", format!("pscat-import {file}")),
            ("pscat-import --growth", format!("pscat-import --growth {file}")),
            ("alloc-fold", format!("alloc-fold {file}")),
        ];
        compare(&format!("A heaptrack recording of {millions} million allocations"), &rows);
    }
}
