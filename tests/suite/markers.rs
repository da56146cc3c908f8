//! pscat-data marks the callers that a stack lacks, and gives none that was not there.

#![cfg(target_arch = "x86_64")]

use std::collections::BTreeSet;

use crate::synthetic::{KERNEL, PerfData, USER};
use crate::util::{cut, sh};

const BASE: u64 = 0x7f00_0000_0000;

/// Places in `spin`: the first instruction of `descend`, one in its body, and one in `_start`.
const ENTRY: u64 = BASE + 0x1ac;
const BODY: u64 = BASE + 0x1be;
const START: u64 = BASE + 0x25b;

fn in_spin(mut perf: PerfData, chains: &[&[u64]], flags: &str, columns: &[usize]) -> Vec<String> {
    perf.map(7, BASE, 0x1000, 0, "/spin");
    chains.iter().for_each(|chain| _ = perf.sample(7, chain));
    let run = sh(format!("pscat-data --quiet --no-inline --symfs $DATA/recordings {flags}"));
    cut(&run.stdin(perf.pipe()).stdout(), columns)
}

#[test]
fn a_function_that_has_not_made_its_frame_follows_a_marker_without_file_or_address() {
    let chains: [&[u64]; 3] =
        [&[USER, BODY, START], &[USER, ENTRY, START], &[KERNEL, 5, USER, ENTRY]];
    let expected = [
        "_start;descend /spin;",
        "_start;[skipped];descend /spin;-;/spin",
        "[skipped];descend;[unknown] -;/spin;[kernel]",
    ];
    assert_eq!(in_spin(PerfData::new(), &chains, "", &[12, 13]), expected);
    let mut merged = in_spin(PerfData::new(), &chains, "--merge", &[12, 13]);
    merged.sort_by_key(|line| expected.iter().position(|it| it == line));
    assert_eq!(merged, expected);
    assert_eq!(in_spin(PerfData::new(), &chains, "", &[14])[1].split(';').nth(1), Some("-"));
}

#[test]
fn a_chain_that_an_unwinder_made_has_skipped_nothing() {
    let perf = PerfData::new().with_unwound_chains();
    assert_eq!(in_spin(perf, &[&[USER, ENTRY, START]], "", &[12]), ["_start;descend"]);
}

#[test]
fn newer_kernels_add_the_caller_of_a_probed_function() {
    for (release, expected) in [("6.8.0", "_start;[skipped];descend"), ("6.12.1", "_start;descend")]
    {
        let mut perf = PerfData::with(1 << 10, 0).of_event(2, 1);
        perf.feature(4, release).feature(6, "x86_64").map(7, BASE, 0x1000, 0, "/spin");
        perf.sample_with(7, 7, 1, &[USER, ENTRY, START], &[12, 0]);
        let run = sh("pscat-data --quiet --no-inline --symfs $DATA/recordings").stdin(perf.pipe());
        assert_eq!(cut(&run.stdout(), &[12]), [expected]);
    }
}

#[test]
fn a_chain_as_long_as_the_limit_is_cut_off_unless_it_ends_at_the_root() {
    let chain = |frames: usize, root| [&[USER][..], &vec![BODY; frames - 1], &[root]].concat();
    let (short, full, whole) = (chain(126, BODY), chain(127, BODY), chain(127, START));
    let roots = |flags| {
        let lines =
            in_spin(PerfData::new(), &[&short, &full, &full, &short, &whole], flags, &[6, 16, 12]);
        lines.iter().map(|line| line.split(';').next().unwrap().to_string()).collect::<Vec<_>>()
    };
    let cut_off = "1 truncated=max-stack [truncated]";
    assert_eq!(roots(""), ["1 - descend", cut_off, cut_off, "1 - descend", "1 - _start"]);
    assert_eq!(
        roots("--merge"),
        ["2 truncated=max-stack [truncated]", "1 - _start", "2 - descend"]
    );
}

/// The distinct stacks of `pointers.c` that pass through `function`, with the tag of any limit,
/// and with `libc` for each run of the C library's frames.
fn stacks(mode: &str, arguments: &str, function: &str) -> Vec<String> {
    let out = sh(format!(
        "gcc -O1 -fno-omit-frame-pointer -fno-builtin -pthread $DATA/stacks/pointers.c -o app
        perf record -q -N -o perf.data -e cpu-clock:u -F 2999 --call-graph {mode} ./app {arguments}
        pscat-data --quiet --no-inline perf.data"
    ))
    .stdout();
    let mut stacks = BTreeSet::new();
    for line in out.lines() {
        let record = pscat::Record::parse(line.as_bytes()).unwrap();
        let name = |frame: pscat::Frame<'_>| match frame.dso.decode().ends_with(b"/libc.so.6") {
            true => "libc".to_string(),
            false => String::from_utf8(frame.symbol.decode().into()).unwrap(),
        };
        let mut names: Vec<String> = record.frames().unwrap().map(name).collect();
        names.dedup();
        if names.iter().any(|name| name == function) {
            let limit = line.split_once("truncated=").map(|(_, limit)| format!(" {limit}"));
            stacks.insert(names.join(";") + &limit.unwrap_or_default());
        }
    }
    stacks.into_iter().collect()
}

#[test]
#[ignore = "needs gcc and perf"]
fn frame_pointers_give_true_callers_or_a_marker() {
    for (arguments, function, expected) in [
        ("leaf", "bare", "libc;main;[skipped];bare"),
        ("middle", "framed", "libc;main;[skipped];middle;framed"),
        ("reuses", "reuses", "[skipped];reuses"),
        ("thread", "framed", "libc;thread;framed"),
        ("deep 20", "framed", "libc;main;deep;framed"),
        ("deep 200", "framed", "[truncated];deep;framed max-stack"),
    ] {
        // A C library with frame pointers shows `_start` too.
        let found = stacks("fp", arguments, function);
        let found: Vec<_> = found.iter().map(|it| it.trim_start_matches("_start;")).collect();
        assert_eq!(found, [expected], "{arguments}");
    }
}

#[test]
#[ignore = "needs gcc and perf"]
fn no_moment_of_a_call_gives_a_false_caller() {
    let found = stacks("fp", "prologue", "to_brief");
    for stack in &found {
        let inner = stack.split_once("main;to_brief").unwrap().1;
        let true_ones = ["", ";brief", ";[skipped];libc", ";[skipped];strlen@plt"];
        assert!(true_ones.contains(&inner), "{stack}");
    }
    assert!(found.iter().any(|stack| stack.ends_with(";[skipped];libc")), "{found:?}");
    for stack in stacks("fp", "prologue", "brief") {
        assert!(
            stack.ends_with("main;to_brief;brief") || stack.ends_with("main;[skipped];brief"),
            "{stack}"
        );
    }
}

#[test]
#[ignore = "needs gcc and perf"]
fn a_stack_that_outgrows_its_copy_says_so() {
    assert_eq!(stacks("dwarf", "big", "framed"), ["[truncated];big;framed stack-copy"]);
    assert_eq!(stacks("dwarf,32768", "big", "framed"), ["_start;libc;main;big;framed"]);
}

#[test]
#[ignore = "needs go and perf"]
fn go_loses_a_caller_only_to_a_function_without_a_frame() {
    let record = |flags: &str| {
        let out = sh(format!(
            "cp $DATA/stacks/total.go .; go build {flags} -o app total.go
            perf record -q -N -o perf.data -e cpu-clock:u -F 999 -g ./app
            pscat-data --quiet --no-inline perf.data"
        ));
        let stacks = cut(&out.stdout(), &[12]).into_iter().filter(|it| it.ends_with("main.total"));
        stacks
            .map(|it| it.split_once("runtime.main;").unwrap().1.into())
            .collect::<BTreeSet<String>>()
    };
    assert_eq!(record(""), ["[skipped];main.total".to_string()].into());
    assert!(record("-gcflags=-N").contains("main.main;main.total"));
}
