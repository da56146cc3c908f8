//! psfilter.

use crate::util::{assert_contains, cut, data, read, record, records, sh};
use serde_json::Value;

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
    let input = records(["value=1 stack=f dsos=[vdso]", "value=2 stack=g dsos=/bin/ls"]);
    assert_eq!(kept(r"--dso '\[vdso\]'", &input), "1");
    assert_eq!(kept("--dso '[vdso]'", &input), "1");
    assert_eq!(kept("--ignore '^[vdso]$'", &input), "2");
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

#[test]
fn a_wait_is_cut_to_the_window_and_a_latency_is_not() {
    let input = records([
        "time=10.0 value=1000000000 event=wall_ns stack=nap",
        "time=10.0 value=1000000000 event=syscall_ns stack=nap",
    ]);
    for (flags, wanted) in [
        ("--time 10.2,10.399999999", "10.200000000 200000000 0"),
        ("--start 10.5", "10.500000000 500000000 0"),
        ("--end 10", "10.000000000 1 1|10.0 1000000000 1"),
        ("--time '9,10.4 10.3,12'", "10.0 1000000000 1|10.0 1000000000 1"),
        ("--time '10.1,10.1 10.9,'", "10.100000000 1 0|10.900000000 100000000 0"),
        (
            "-v --event wall_ns --time 10.2,10.399999999",
            "10.000000000 200000000 1|10.400000000 600000000 0|10.0 1000000000 1",
        ),
        ("--quiet --start 11", ""),
    ] {
        let kept = sh(format!("psfilter {flags}")).stdin(&input).stdout();
        assert_eq!(cut(&kept, &[1, 5, 6]).join("|"), wanted, "{flags}");
    }
    let histogram = sh("psfilter --start 10.5 | pscat-hist --format tsv").stdin(&input).stdout();
    assert_contains(&histogram, "1\t500000000\t");
}

#[test]
fn each_row_of_a_timeline_of_waits_is_what_its_window_selects() {
    let mut rng = fastrand::Rng::with_seed(1);
    let waits: Vec<(u64, u64)> =
        (0..60).map(|n| (rng.u64(..1000), rng.u64(..[900_000_000, 5000][n % 2]))).collect();
    let input = records(waits.iter().map(|(millis, nanos)| {
        format!("time=7.{millis:03} value={nanos} event=wall_ns stack=f{}", millis % 3)
    }));
    for interval in ["", "=170ms"] {
        let timeline = format!("pscat-top --timeline{interval} --format tsv in | tail -n +2");
        let rows = sh(format!("cat > in; {timeline} | cut -f 2,4")).stdin(&input).stdout();
        let windows = format!(
            r#"cat > in; {timeline} | cut -f 1 | while read -r window; do
                psfilter --quiet --time "$window" in |
                    awk -F '\t' '{{ v += $5; n += $6 }} END {{ printf "%.0f\t%d\n", v, n }}'
            done"#
        );
        assert_eq!(sh(windows).stdin(&input).stdout(), rows);
        let sum = |column| cut(&rows, &[column]).iter().map(|n| n.parse::<u64>().unwrap()).sum();
        assert_eq!((waits.iter().map(|(_, nanos)| nanos).sum::<u64>(), 60), (sum(1), sum(2)));
    }
    assert_contains(&sh("pscat-top --timeline=1ns").stdin(&input).fails(1), "a million rows");
}

#[test]
fn relative_times_count_from_the_earliest_sample() {
    let input = |event: &str| {
        records([
            "time=9.0 value=0 count=0 event=lost".into(),
            format!("time=10.5 value=2 event={event}"),
            format!("time=10.0 value=1 event={event}"),
        ])
    };
    for flags in ["--relative --end 100ms", "--duration 100ms"] {
        for (event, script) in [
            ("cycles", format!("cat > in; psfilter {flags} in")),
            ("cycles", format!("cat > in; psfilter {flags} < in")),
            ("cycles", format!("cat > in; psfilter {flags} <(head -n 2 in) <(tail -n 1 in)")),
            ("wall_ns", format!("cat | psfilter {flags}")),
        ] {
            assert_eq!(
                cut(&sh(&script).stdin(input(event)).stdout(), &[5]),
                ["0", "1"],
                "{script}"
            );
        }
        let refusal = sh(format!("cat | psfilter {flags} > out")).stdin(input("cycles")).fails(1);
        assert_contains(&refusal, "<stdin>:3: this record is earlier than the first");
    }
    // The writer ends only when the reader has had the first record.
    let live = "cat > in; mkfifo seen
        { cat in; cat seen; } | timeout 60 psfilter --relative --end 1 | { head -n 1; : > seen; }";
    assert_eq!(sh(live).stdin(record("time=5")).stdout(), record("time=5"));
}

#[test]
fn losses_pass_every_test_but_that_of_time() {
    let input = records([
        "value=1 time=1 cpu=0 comm=db event=cycles stack=f",
        "value=2 time=2 event=lost tags=loss=overflow",
        "value=3 time=3 cpu=1 comm=sh event=cycles stack=g",
        "value=4 event=lost tags=loss=cut",
    ]);
    for (flags, wanted) in [
        ("--cpu 0 --comm db --event cycles --focus f", "1 2 4"),
        ("-v --ignore f", "1 2 4"),
        ("--time 2,3", "2 3 4"),
        ("--start 2.5", "3 4"),
        ("-v --time 2,3", "1 4"),
        ("-v --time 2,3 --comm db", "1 2 3 4"),
        ("--event lost", "2 4"),
        ("-v --event lost", "1 3"),
    ] {
        assert_eq!(kept(flags, &input), wanted, "{flags}");
    }
    let (_, warning) = sh("psfilter --comm none").stdin(&input).warns();
    assert_contains(&warning, "nothing matched; the input has 2 records");
}
