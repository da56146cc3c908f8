//! What pscat-run adds to the time of a program, and how long the answer takes after it.

use std::time::{SystemTime, UNIX_EPOCH};

use crate::inputs::Inputs;
use crate::measure::{self, has, median, quoted, runs, shell};
use crate::recorded::cpp_program;

pub fn run(inputs: &Inputs) {
    if !has("perf") || !has("c++") {
        return;
    }
    let timed = format!("date +%s.%N > times; {} 80; date +%s.%N >> times", cpp_program(inputs));
    let program = format!("sh -c {}", quoted(timed.as_ref()));
    let mut rows = vec![
        ("no recorder", program.clone()),
        ("pscat-run | pscat-top", format!("pscat-run {program} | pscat-top")),
        ("pscat-run | pscat-report --svg", format!("pscat-run {program} | pscat-report --svg")),
    ];
    if has("samply") && can_samply_record() {
        rows.push((
            "samply record, with no names yet",
            format!("samply record -s -o s.json {program}"),
        ));
    }
    if has("flamegraph") {
        rows.push(("cargo-flamegraph", format!("flamegraph -o f.svg -- {program}")));
    }
    let home = quoted(&inputs.path(""));
    let mut times = vec![Vec::new(); rows.len()];
    for _ in 0..runs(7) {
        for ((_, script), times) in rows.iter().zip(&mut times) {
            let before = now();
            measure::run(&format!("cd {home}; export HOME={home}; ({script}) < /dev/null &> log"));
            let (after, text) = (now(), std::fs::read_to_string(inputs.path("times")).unwrap());
            let own: Vec<f64> = text.lines().map(|line| line.parse().unwrap()).collect();
            times.push([own[0] - before, own[1] - own[0], after - own[1]]);
        }
    }
    let medians = |times: &Vec<[f64; 3]>| [0, 1, 2].map(|at| median(times.iter().map(|it| it[at])));
    let alone = medians(&times[0])[1];
    println!("\nRecording a C++ program\n  {:40} before s  program s   added  after s", "");
    for ((label, _), [before, own, after]) in rows.iter().zip(times.iter().map(medians)) {
        let added = 100.0 * (own / alone - 1.0);
        println!("  {label:40} {before:8.2} {own:10.2} {added:+6.1}% {after:8.2}");
    }
}

/// It refuses even root while `kernel.perf_event_paranoid` is above 1.
fn can_samply_record() -> bool {
    let can = shell("samply record -s -o /dev/null true").output().unwrap().status.success();
    if !can {
        println!("(samply cannot record here, so it is left out)");
    }
    can
}

fn now() -> f64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_secs_f64()
}
