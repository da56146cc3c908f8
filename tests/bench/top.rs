//! pscat-top and pscat-diff, against inferno on the same samples.

use crate::inputs::{Inputs, Recording};
use crate::measure::{compare, has};

pub fn run(inputs: &Inputs) {
    let has_inferno = has("inferno-collapse-perf");
    for Recording { name, text, records, base } in inputs.recordings() {
        let top = |flags: &str| format!("pscat-top --quiet {flags} {records}");
        let diff = |flags: &str| format!("pscat-diff --quiet {flags} --base {base} {records}");
        let peer = format!("inferno-collapse-perf -q {text}");
        let skipped = usize::from(!has_inferno);
        let rows = [
            ("inferno-collapse-perf", peer.clone()),
            ("pscat | pscat-top", format!("pscat --quiet {text} | pscat-top --quiet")),
            ("pscat-top alone", top("")),
            ("pscat-top --by comm,dso,symbol", top("--by comm,dso,symbol")),
            ("pscat-top --timeline", top("--timeline")),
            ("pscat-top --summary", top("--summary")),
        ];
        compare(&format!("Ranking {name}"), &rows[skipped..]);
        let rows = [
            (
                "inferno-collapse-perf twice, inferno-diff-folded",
                format!("inferno-diff-folded <({peer}) <({peer})"),
            ),
            ("pscat-diff --folded", diff("--folded")),
            ("pscat-diff --folded --no-normalize", diff("--folded --no-normalize")),
            ("pscat-diff", diff("")),
            ("pscat-diff --total", diff("--total")),
        ];
        compare(&format!("Comparing two runs of {name}"), &rows[skipped..]);
    }

    let generated = |name: &str, count: usize, stack: &dyn Fn(usize) -> String| {
        let file = inputs.generated(name, |out| {
            (0..count).try_for_each(|number| {
                let stack = stack(number);
                writeln!(out, "-\t-\t-\t-\t1\t1\tcycles\tapp\t-\t-\t-\t{stack}\t-\t-\t-\t-")
            })
        });
        format!("pscat-top -n 0 {file}")
    };
    let deep = |depth: usize| ["even", "odd"].repeat(depth / 2).join(";");
    let rows = [
        ("100,000 stacks of 100", generated("top-shallow.rec", 100_000, &|_| deep(100))),
        ("100 stacks of 100,000", generated("top-deep.rec", 100, &|_| deep(100_000))),
    ];
    compare("pscat-top on ten million recursive frames", &rows);
    let distinct = |number: usize| format!("main;function_{number}");
    let rows = [
        ("half a million", generated("top-few.rec", 500_000, &distinct)),
        ("two million", generated("top-many.rec", 2_000_000, &distinct)),
    ];
    compare("pscat-top -n 0 on distinct functions", &rows);
}
