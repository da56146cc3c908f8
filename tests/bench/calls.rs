//! pscat-calls against inferno and pprof, on deep and all-distinct stacks, and pscat-timers.

use std::io::{self, Write};

use crate::inputs::{Inputs, Recording};
use crate::measure::{self, compare, has};

/// Matches functions of C, C++ and the kernel alike.
const PEEKED: &str = "alloc";

const VIEWS: [&str; 6] =
    ["", "--peek f1", "--tree", "--format json", "--format dot", "--format callgrind"];

pub fn run(inputs: &Inputs) {
    let (has_inferno, has_go) = (has("inferno-collapse-perf"), has("go"));
    for (index, Recording { name, text, records, .. }) in
        inputs.recordings().into_iter().enumerate()
    {
        let mut rows = Vec::new();
        if has_inferno {
            rows.push(("inferno-collapse-perf".into(), format!("inferno-collapse-perf -q {text}")));
        }
        rows.extend(views(&records).filter(|(label, _)| !label.contains("--peek")));
        table(&format!("Call graphs of {name}"), &rows);

        let mut rows = Vec::new();
        if has_go {
            let export = format!("pscat-export --quiet --format pprof {records}");
            let profile = inputs.made_by(&format!("{index}.pb.gz"), &export);
            let peek =
                format!("go tool pprof -symbolize=none -peek {PEEKED} {profile} 2> /dev/null");
            // Go builds pprof when it is first used.
            measure::run(&format!("{peek} > /dev/null"));
            rows.push(("go tool pprof -peek".into(), peek));
        }
        let peek = format!("pscat-calls --quiet --peek {PEEKED} {records}");
        rows.push(("pscat-calls --peek".into(), peek));
        rows.push(("pscat-lines".into(), format!("pscat-lines --quiet {PEEKED} {records}")));
        table(&format!("Callers and callees in {name}"), &rows);
    }

    let distinct = inputs.generated("calls-distinct.rec", |out| {
        let mut rng = fastrand::Rng::with_seed(1);
        (0..100_000).try_for_each(|_| record(out, (0..20).map(|_| rng.usize(..5000))))
    });
    let rows: Vec<_> = views(&distinct).collect();
    table("pscat-calls on 100,000 random stacks, with nearly 2 million edges", &rows);

    let deep = [("10,000", 10_000), ("100,000", 100_000)].map(|(label, depth)| {
        let file = inputs.generated(&format!("calls-{depth}.rec"), |out| {
            (0..100).try_for_each(|_| record(out, (0..depth).map(|level| level % 3)))
        });
        (format!("{label} frames deep"), format!("pscat-calls --peek f1 {file}"))
    });
    table("pscat-calls --peek on 100 recursive stacks", &deep);

    let timers = [("10,000", 10_000), ("100,000", 100_000)].map(|(label, leaves)| {
        let file = inputs.generated(&format!("{leaves}.jsonl"), |out| chains(out, leaves));
        (format!("{label} chains"), format!("pscat-timers {file}"))
    });
    table("pscat-timers on chains of 8 timers", &timers);
}

fn views(records: &str) -> impl Iterator<Item = (String, String)> {
    let row = move |flags| {
        (format!("pscat-calls {flags}"), format!("pscat-calls --quiet {flags} {records}"))
    };
    VIEWS.into_iter().map(row)
}

fn table(title: &str, rows: &[(String, String)]) {
    compare(title, &rows.iter().map(|(label, script)| (&**label, script)).collect::<Vec<_>>());
}

fn record(out: &mut dyn Write, functions: impl Iterator<Item = usize>) -> io::Result<()> {
    let stack: Vec<String> = functions.map(|function| format!("f{function}")).collect();
    writeln!(out, "-\t-\t-\t-\t1\t1\tcycles\t-\t-\t-\t-\t{}\t-\t-\t-\t-", stack.join(";"))
}

/// The paths of a tree in which each timer has four children.
fn chains(out: &mut dyn Write, leaves: u32) -> io::Result<()> {
    const FIGURES: &str = r#""hTime":0.0489144,"rTime":2.2886793,"kTime":0.0038208,"uTime":0.015625,"nCalls":297,"nSwitches":4"#;
    (0..leaves).try_for_each(|leaf| {
        let timers = (0..8).rev().map(|height| {
            let id = (leaf >> (2 * height)) * 8 + height;
            format!(r#"{{"Id":{id},"Key":"Service::Call{}",{FIGURES}}}"#, id % 500)
        });
        writeln!(out, "[{}]", timers.collect::<Vec<_>>().join(","))
    })
}
