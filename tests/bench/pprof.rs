//! pscat-import against go tool pprof: on a large heap profile of real Go, and on exported records.

use crate::inputs::{Inputs, Recording};
use crate::measure::{self, compare, has, quoted};

const STACKS: usize = 200_000;

pub fn run(inputs: &Inputs) {
    if !has("go") {
        return;
    }
    let producer = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data/producers/profiles.go");
    let (dir, producer) = (quoted(&inputs.path("")), quoted(producer.as_ref()));
    let script = format!("cd {dir}; go run {producer} {STACKS}; cat large.pprof");
    let profile = inputs.made_by("heap.pprof", &script);
    // Go builds pprof when it is first used.
    measure::run("go tool -n pprof > /dev/null");
    rank(&format!("a Go heap profile of {STACKS} stacks"), &profile);
    for (index, Recording { name, records, .. }) in inputs.recordings().iter().enumerate() {
        let export = format!("pscat-export --quiet --format pprof {records}");
        rank(&format!("{name} as pprof"), &inputs.made_by(&format!("{index}.pb.gz"), &export));
    }
}

fn rank(title: &str, profile: &str) {
    let rows = [
        ("go tool pprof -top", format!("go tool pprof -symbolize=none -top {profile}")),
        ("pscat-import | pscat-top", format!("pscat-import {profile} | pscat-top --quiet")),
        ("pscat-import alone", format!("pscat-import {profile}")),
    ];
    compare(&format!("Ranking {title}"), &rows);
}
