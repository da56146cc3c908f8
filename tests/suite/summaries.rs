//! What all summaries have in common: names, units, totals and warnings.

use crate::util::{Script, assert_contains, record, records, sh};

#[test]
fn names_that_are_not_utf8_stay_apart_in_every_output() {
    let input = records(["stack=main;caf%E8", "stack=main;caf%E9"]);
    for command in [
        "pscat-top",
        "pscat-top --format csv",
        "pscat-top --format json",
        "pscat-calls",
        "pscat-calls --tree",
        "pscat-calls --peek main",
        "pscat-calls --format json",
        "pscat-calls --format dot",
        "pscat-calls --format callgrind",
        "pscat-cat --report",
        "pscat-diff --base base.rec",
        "pscat-report",
        "pscat-report --svg",
        "pscat-export",
        "pscat-export --format jsonl",
        "pscat-export --format text",
        "pscat-export --format perfprofd-json",
        "pscat-export --format pprof | gzip -d",
    ] {
        let script = sh(command).file("base.rec", record("stack=main")).stdin(&input);
        let text = script.run().text();
        assert!(text.contains("caf%E8") && text.contains("caf%E9"), "{command}: {text}");
    }
}

#[test]
fn events_that_are_not_utf8_are_different_keys_in_json() {
    let input = records(["event=%E8 value=2 stack=f", "event=%E9 value=3 stack=f"]);
    let graph = sh("pscat-calls --format json").stdin(&input).stdout();
    assert_contains(&graph, r#""total":{"%E8":2,"%E9":3}"#);
    let ratios = sh(r"pscat-top --format json --ratio $'\xe8' --per $'\xe9'").stdin(input).stdout();
    assert_contains(&ratios, r#""%E8":2,"%E9":3"#);
}

#[test]
fn csv_quotes_a_formula_after_a_semicolon() {
    for (comm, cell) in [
        ("a%3B=1+1", r#""a;=1+1""#),
        ("a%3Bb%3B @SUM(A1)", r#""a;b; @SUM(A1)""#),
        ("a%3B%09b", "\"a;\tb\""),
        ("+a%3B-b", r#""'+a;-b""#),
        ("a%3B+%22b%22", r#""a;+""b""""#),
        ("a%3Bb%3B-1%3B", "a;b;-1;"),
    ] {
        let input = record(&format!("comm={comm}|value=5|stack=f"));
        for command in [
            "pscat-top --by comm --format csv",
            "pscat-diff --by comm --format csv --base base.rec",
            "pscat-export",
            "pscat-export --format samples",
            "pscat-export --format frames",
            "pscat-export --format leaves",
        ] {
            let table = sh(command).file("base.rec", record("stack=f")).stdin(&input).stdout();
            assert_contains(&table.replace('\n', ","), &format!(",{cell},"));
        }
    }
    let stack = |flags: &str| {
        sh(format!("pscat-export {flags}")).stdin(record("stack=main;=cmd()")).stdout()
    };
    assert_contains(&stack(""), r#","main;=cmd()","#);
    assert_contains(&stack("--no-formula-guard"), ",main;=cmd(),");
}

/// Runs `command` on `input`, which is also the file `base.rec`.
fn on(command: &str, input: &str) -> Script {
    sh(command).file("base.rec", input).stdin(input)
}

const SUMMARIES_OF_STACKS: &[&str] = &[
    "pscat-fold",
    "pscat-top",
    "pscat-top --by comm,dso",
    "pscat-top --by event,source",
    "pscat-top --timeline",
    "pscat-calls",
    "pscat-calls --tree",
    "pscat-calls --format json",
    "pscat-calls --format dot",
    "pscat-calls --format callgrind",
    "pscat-cat --report",
    "pscat-report",
    "pscat-report --svg",
    "pscat-export --format pprof",
];

#[test]
fn a_summary_of_stacks_warns_once_if_no_sample_has_a_frame() {
    let bare = record("time=1 comm=app");
    let framed = record("time=1 comm=app stack=f dsos=/a sources=a.c:1");
    for command in SUMMARIES_OF_STACKS {
        let (_, warning) = on(command, &bare.repeat(2)).warns();
        assert_eq!(warning.lines().count(), 1, "{command}: {warning}");
        assert_contains(&warning, "`perf record -g` and `perf script -F+pid,+ip,+sym,+dso`");
        on(command, &format!("{bare}{framed}{bare}")).bytes();
    }
    for command in [
        "pscat-top --by comm",
        "pscat-top --summary",
        "pscat-fold --merge",
        "pscat-diff --by comm --base base.rec",
        "pscat-cat",
        "pscat-export",
    ] {
        on(command, &bare).bytes();
    }
    let other_event = format!("{bare}{}", record("event=faults stack=f"));
    assert_contains(&on("pscat-fold --event cycles", &other_event).warns().1, "has a frame");
}

#[test]
fn a_comparison_warns_of_either_run_without_frames() {
    let (bare, framed) = (record("comm=app"), record("comm=app stack=f"));
    for command in ["pscat-diff", "pscat-diff --folded", "pscat-report"] {
        let warning = |base: &str, new: &str| {
            sh(format!("{command} --base base.rec")).file("base.rec", base).stdin(new).warns().1
        };
        assert_contains(&warning(&bare, &framed), "base.rec: no sample of \"cycles\" has a frame");
        assert_eq!(warning(&framed, &bare).matches("has a frame").count(), 1, "{command}");
    }
}

#[test]
fn all_summaries_agree_on_a_total() {
    for (columns, flags, wanted) in [
        ("event=wall_ns value=1 count=-", "", "1ns"),
        // Printed without its period.
        ("event=cpu-clock value=1", "", "1"),
        ("event=cpu value=1 tags=unit=ns", "", "1ns"),
        ("event=cpu value=2500000 tags=host=a;unit=ns", "", "2.50ms"),
        ("event=alloc_space value=1572864 tags=unit=bytes", "", "1.50MiB"),
        ("event=alloc_space value=1572864 count=3 tags=unit=bytes", "--samples", "3"),
        ("event=bytes_sent value=2048 tags=unit=count", "", "2048"),
        ("event=cpu-clock value=2048 tags=unit=cycles", "", "2048"),
    ] {
        let input = record(&format!("{columns} stack=f"));
        for (command, text) in [
            ("pscat-top", format!("total: {wanted} of ")),
            ("pscat-calls", format!("total: {wanted} of ")),
            ("pscat-calls --format dot", format!("total: {wanted} of ")),
            ("pscat-diff --base base.rec", format!("total: {wanted} to {wanted} ")),
            ("pscat-report", format!(">{wanted}<")),
        ] {
            assert_contains(&on(&format!("{command} {flags}"), &input).stdout(), &text);
        }
    }
}

#[test]
fn a_tagged_unit_is_named_where_amounts_do_not_show_it() {
    let input = records([
        "event=work value=2048 stack=f tags=unit=cycles",
        "event=alloc_space value=2048 stack=f tags=unit=bytes",
        "event=cpu value=2000 stack=f tags=unit=ns",
    ]);
    for (command, wanted) in [
        ("pscat-top --event work", "total: 2048 of work (cycles)"),
        ("pscat-calls --event work", "total: 2048 of work (cycles)"),
        ("pscat-diff --event work --base base.rec", "work (cycles): "),
        ("pscat-report --event work", "work (cycles)"),
        ("pscat-cat --report --event work", "[cycles]\n"),
        ("pscat-cat --report --event alloc_space", " 2.00KiB\n"),
        ("pscat-cat --report --event cpu", " 2.00us\n"),
        ("pscat-calls --format callgrind", "\nevent: cpu : cpu (ns)\n"),
        (
            "pscat-calls --format json",
            r#""units":{"alloc_space":"bytes","cpu":"ns","work":"cycles"}"#,
        ),
    ] {
        assert_contains(&on(command, &input).stdout(), wanted);
    }
}

#[test]
fn different_units_are_never_added() {
    let cpu = |columns: &str| {
        record(&format!("time=1 comm=a value=5 stack=f sources=a:1 dsos=/a {columns}"))
    };
    for second in ["event=cpu tags=unit=cycles", "event=cpu", "event=cpu:p tags=unit=bytes"] {
        let input = cpu("event=cpu tags=unit=ns") + &cpu(second);
        for command in SUMMARIES_OF_STACKS.iter().chain(&["pscat-diff --base base.rec"]) {
            assert_contains(&on(command, &input).fails(1), ":2: \"cpu\" is in the unit");
            on(&format!("{command} --samples"), &input).bytes();
        }
        for command in ["pscat-fold --merge", "pscat-export --format jsonl"] {
            assert_eq!(on(command, &input).stdout().lines().count(), 2, "{command}");
        }
    }
    let alike = cpu("event=cpu-clock") + &cpu("event=cpu-clock tags=unit=ns");
    assert_contains(&on("pscat-top", &alike).stdout(), "total: 10ns");
}

#[test]
fn different_units_are_never_compared() {
    for command in ["pscat-diff", "pscat-diff --folded", "pscat-report"] {
        let compare = |flags: &str, base: &str, new: &str| {
            let run = |columns| record(&format!("event=cpu-clock stack=f {columns}"));
            let script = sh(format!("{command} --base base.rec {flags}"));
            script.file("base.rec", run(base)).stdin(run(new))
        };
        let message = compare("", "value=5 tags=unit=cycles", "value=5").fails(1);
        assert_contains(&message, r#"base.rec: its unit is "cycles" and the new run's is "ns""#);
        compare("--samples", "value=5 tags=unit=cycles", "value=5").bytes();
        assert_contains(&compare("", "value=1", "value=5").fails(1), "this run has none");
    }
}
