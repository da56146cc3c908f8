//! psfilter.

mod util;

use serde_json::Value;
use util::{assert_contains, cut, data, read, record, records, sh};

/// The values of the records that pass.
#[track_caller]
fn kept(flags: &str, input: &str) -> String {
    cut(&sh(format!("psfilter {flags}")).stdin(input).stdout(), &[5]).join(" ")
}

/// Runs the flags that `flags` makes from each case, and compares the count.
fn check_cases(file: &str, flags: impl Fn(&Value) -> String) {
    for line in read(data(file)).lines() {
        let case: Value = serde_json::from_str(line).unwrap();
        let flags = flags(&case);
        let script =
            format!("pscat $DATA/pipa/{} > in; psfilter --quiet {flags} in", text(&case["input"]));
        let is_backwards = flags.contains("--start 615.4 --end 615.2") || flags.contains(" -0.1");
        match case["right"].as_u64().filter(|_| !is_backwards) {
            Some(count) => assert_eq!(sh(script).stdout().lines().count() as u64, count, "{line}"),
            None => drop(sh(script).fails(2)),
        }
    }
}

fn text(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Array(items) => items.iter().map(text).collect::<Vec<_>>().join(","),
        other => other.to_string(),
    }
}

#[test]
fn time_windows_give_the_right_counts() {
    check_cases("pipa/windows.jsonl", |case| {
        let flags = [("start", "start"), ("end", "end"), ("deltatime", "duration")].into_iter();
        let given = flags.filter(|(key, _)| !case[key].is_null());
        given.map(|(key, flag)| format!("--{flag} {} ", text(&case[key]))).collect()
    });
}

#[test]
fn ids_and_names_give_the_right_counts() {
    check_cases("pipa/filters.jsonl", |case| {
        let flag = match case["by"].as_str().unwrap() {
            "command" => "comm",
            "commands" => "comms",
            other => other.trim_end_matches('s'),
        };
        format!("--{flag} '{}'", text(&case["value"]))
    });
}

#[test]
fn options_must_all_hold_and_repeats_are_alternatives() {
    let input = records([
        "value=1 cpu=0 pid=7 tid=7 comm=db event=cycles:u category=GC tags=host=a",
        "value=2 cpu=3 pid=7 tid=8 comm=a%3Bb event=cpu_core/cycles/P tags=k=v;host=b",
        "value=3 cpu=8 pid=-1 tid=-1 comm=x,y event=sched:sched_switch",
    ]);
    for (flags, wanted) in [
        ("", "1 2 3"),
        ("--cpu 1-3,8", "2 3"),
        ("--cpu 0 --cpu 8", "1 3"),
        ("--cpu 0-3 --tid 8", "2"),
        ("-v --cpu 0-3 --tid 8", "1 3"),
        ("--pid -1", "3"),
        ("--comm x,y --comms 'db,a;b'", "1 2 3"),
        ("--event cycles", "1 2"),
        ("--event cycles:u --event sched:sched_switch", "1 3"),
        ("--category GC", "1"),
        ("--has-tag host=b --has-tag host=c", "2"),
    ] {
        assert_eq!(kept(flags, &input), wanted, "{flags}");
    }
}

#[test]
fn times_are_exact_to_the_nanosecond() {
    let times = ["1804211.000000000", "1804211.000000001", "1804211.25", "1804212"];
    let input =
        records(times.iter().zip(1..).map(|(time, value)| format!("value={value} time={time}")));
    for (flags, wanted) in [
        ("--start 1804211.000000001 --end 1804211.25", "2 3"),
        ("--duration 1ns", "1 2"),
        ("--end 1804212 --duration 750ms", "3 4"),
        ("--time ,1804211 --time 1804212,", "1 4"),
        ("--relative --time '0,0 .25,250000us'", "1 3"),
        ("--relative --start 0.25s --duration 10", "3 4"),
        ("--relative --start 0 --start 1 --duration 0", "1 4"),
    ] {
        assert_eq!(kept(flags, &input), wanted, "{flags}");
    }
    for flags in
        ["--time 2,1", "--time 5", "--time 10%/1", "--duration 0.5ns", "--start 1h", "--cpu 3-1"]
    {
        sh(format!("psfilter {flags}")).fails(2);
    }
}

#[test]
fn patterns_test_the_leaf_or_any_frame() {
    let input = records([
        "value=1 stack=main;parse;malloc dsos=/bin/db;;/lib/libc.so.6",
        "value=2 stack=main;malloc;a%3Bb dsos=/bin/db;/lib/libc.so.6;[kernel.kallsyms] sources=db.c:1;-;-",
        "value=3 symbol=malloc dso=/lib/libc.so.6 stack=main;scan dsos=/bin/db;",
        "value=4",
    ]);
    for (flags, wanted) in [
        ("--symbol ^malloc$", "1"),
        ("--symbol 'a;b' --symbol scan", "2 3"),
        ("--dso ^libc", "1"),
        ("--dso ^/bin/", "3"),
        ("--focus ^malloc$", "1 2"),
        ("--focus kernel", "2"),
        (r"--focus 'db\.c'", "2"),
        ("--ignore malloc", "3 4"),
        ("--focus main --ignore parse --ignore scan", "2"),
    ] {
        assert_eq!(kept(flags, &input), wanted, "{flags}");
    }
    assert_contains(&sh("psfilter --focus '('").fails(2), "unclosed group");
}

#[test]
fn a_missing_column_fails_and_names_the_fix() {
    for (flags, fix) in [
        ("--cpu 3", "`perf record -a` or `perf record --sample-cpu`"),
        ("--pid 3", "-F+pid"),
        ("--tid 3", "-F+tid"),
        ("--start 3", "-F+time"),
        ("--comm db", "-F+comm"),
        ("--category GC", "pscat-cat"),
        ("--has-tag a=b", "--tag"),
        ("--focus main", "-F+ip"),
        ("--dso libc", "+dso"),
    ] {
        assert_contains(&sh(format!("psfilter {flags}")).stdin(record("")).fails(1), fix);
    }
}

#[test]
fn pid_falls_back_to_the_tid_with_one_warning() {
    let (out, warning) = sh("psfilter --pid 7").stdin(records(["tid=7", "tid=8", "tid=7"])).warns();
    assert_eq!((out, warning.lines().count()), (records(["tid=7"; 2]), 1));
    assert_contains(&warning, "perf script -F+pid");
}

#[test]
fn an_empty_result_says_what_was_there() {
    let input =
        records(["time=2.50 cpu=0 comm=db", "time=1.25 cpu=1 comm=db", "time=2.00 cpu=5 comm=sh"]);
    let (out, warning) = sh("psfilter --cpu 3 --comm db").stdin(input).warns();
    let wanted = "nothing matched; the input has 3 records; CPUs 0-1,5; times 1.25 to 2.50; threads \"db\", \"sh\"";
    assert_eq!((out, warning), (String::new(), format!("psfilter: {wanted}\n")));
    assert_contains(&sh("psfilter --cpu 3").warns().1, "no records");
}

#[test]
fn a_malformed_record_is_an_error_with_its_line() {
    for (line, wanted) in [
        (record("cpu=x"), "cpu is not a number: \"x\""),
        (record("value=-"), "value is not a number"),
        (record("value=9223372036854775808"), "value is out of range"),
        (record("time=1.0.1"), "time is not a number"),
        (record("tags=a\tb"), "a record has 16 tab-separated columns, and this line has 17"),
        (record("stack=a;b dsos=x;y;z"), "dsos is 3 long but the stack has 2 frames"),
    ] {
        let input = format!("# a comment\n\n{}{line}", record("stack=a dsos=x"));
        assert_contains(
            &sh("psfilter --dso x").stdin(input).fails(1),
            &format!("psfilter: <stdin>:4: {wanted}"),
        );
    }
}

#[test]
fn a_filter_and_its_inverse_partition_the_input() {
    let mut rng = fastrand::Rng::with_seed(1);
    let tests = [
        "--cpu 1",
        "--comm 'worker 1'",
        "--duration 100ms",
        "--relative --time 0.2,",
        "--symbol merge",
        "--focus count_words",
        "--ignore kernel",
        "--dso indexer",
        "--event cpu-clock",
    ];
    for _ in 0..12 {
        let flags = rng.choose_multiple(tests, 2).join(" ");
        let script = format!(
            "pscat $DATA/demo/perf.txt.gz > all
            {{ psfilter --quiet {flags} all; psfilter --quiet -v {flags} all; }} | sort | cmp - <(sort all)"
        );
        assert_eq!(sh(script).stdout(), "");
    }
}

#[test]
fn a_name_in_brackets_is_not_taken_for_a_class_of_characters() {
    for flags in ["--dso '[kernel.kallsyms]'", "--ignore '^[unknown]$'", "--focus '[vdso]'"] {
        assert_contains(&sh(format!("psfilter {flags}")).fails(2), r"as \[ and \]");
    }
    let input = records(["value=1 stack=f dsos=[vdso]", "value=2 stack=g dsos=/bin/ls"]);
    assert_eq!(kept(r"--dso '\[vdso\]'", &input), "1");
    assert_eq!(kept("--symbol '[g-z]'", &input), "2");
}

#[test]
fn a_window_that_was_meant_otherwise_gets_advice() {
    let input = records(["value=1 time=500.0", "value=2 time=502.0"]);
    for (flags, is_advised) in [
        ("--end 2", true),
        ("--start 1 --duration 1", true),
        ("--time 1,2", true),
        ("--start 600", false),
    ] {
        let (_, warning) = sh(format!("psfilter {flags}")).stdin(&input).warns();
        assert_eq!(warning.contains("--relative"), is_advised, "{flags}");
    }
    assert_contains(&sh("psfilter --relative").fails(2), "--relative needs");
    assert_contains(&sh("psfilter --time 10%/2").fails(2), "percentages");
    assert_eq!(kept("--time ' 1,2  501, '", &input), "2");
}
