//! pscat-import on a Java recording, against the JDK's own reader.

use std::path::Path;

use crate::inputs::Inputs;
use crate::measure::{compare, has, quoted};

const EVENTS: &str = "ExecutionSample,NativeMethodSample,ObjectAllocationSample,\
    ObjectAllocationInNewTLAB,JavaMonitorEnter,ThreadPark";

pub fn run(inputs: &Inputs) {
    if !has("java") || !has("jfr") {
        return;
    }
    let (short, long) = (record(inputs, 10), record(inputs, 100));
    let top = |file| format!("pscat-import --quiet {file} | pscat-top --quiet --event alloc_tlab");
    let print = format!("jfr print --events {EVENTS}");
    compare(
        "A Java recording",
        &[
            ("jfr print (5 frames of each stack)", format!("{print} {long}")),
            ("jfr print --stack-depth 2048", format!("{print} --stack-depth 2048 {long}")),
            ("pscat-import | pscat-top", top(&long)),
            ("pscat-import", format!("pscat-import --quiet {long}")),
            ("pscat-import, a tenth of the samples", format!("pscat-import --quiet {short}")),
        ],
    );
}

/// Tiny allocation buffers give many samples in a short run.
fn record(inputs: &Inputs, rounds: u32) -> String {
    let source = quoted(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data/java/Work.java"));
    let (classes, file) = (quoted(&inputs.path("classes")), quoted(&inputs.path("work.jfr")));
    let script = format!(
        "javac -d {classes} {source}
        java -XX:TLABSize=4k -XX:-ResizeTLAB -cp {classes} Work {file} {rounds} \
            jdk.ObjectAllocationInNewTLAB >&2
        cat {file}"
    );
    inputs.made_by(&format!("work-{rounds}.jfr"), &script)
}
