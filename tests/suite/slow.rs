//! pscat-slow on made-up records. slow_live.rs has real ones.

use std::collections::BTreeMap;

use fastrand::Rng;
use serde_json::Value;

use crate::util::{assert_contains, cut, record, sh};

fn at(tid: u64, start: u64, nanos: u64, more: &str) -> String {
    let time = format!("{}.{:09}", 1 + start / 1_000_000_000, start % 1_000_000_000);
    record(&format!("time={time}|tid={tid}|comm=t{tid}|value={nanos}|{more}"))
}

fn span(tid: u64, start: u64, nanos: u64) -> String {
    at(tid, start, nanos, "event=duration_ns")
}

/// `stack` may go on with more columns.
fn wall(tid: u64, start: u64, nanos: u64, state: &str, stack: &str) -> String {
    at(tid, start, nanos, &format!("event=wall_ns|category={state}|stack={stack}"))
}

/// 1,000 requests in thread 1, which parse for 100 ns. The slow ten go on to do what `slow` gives
/// for their number and the time, for 900 ns.
fn requests(slow: impl Fn(u64, u64) -> Vec<String>) -> String {
    let request = |number: u64| {
        let (start, is_slow) = (number * 2000, number % 100 == 37);
        let more = if is_slow { slow(number / 100, start + 100) } else { Vec::new() };
        let length = if is_slow { 1000 } else { 100 };
        span(1, start, length)
            + &wall(1, start, 100, "running", "main;handle;parse")
            + &more.concat()
    };
    (0..1000).map(request).collect()
}

fn locked(waker: &str) -> String {
    format!(
        "main;handle;append;pthread_mutex_lock;entry_SYSCALL_64;futex_wait;__schedule|\
        tags=waker={waker};waker_function=flush"
    )
}

fn server() -> String {
    requests(|_, now| {
        vec![
            wall(1, now, 200, "running", "main;handle;rebuild"),
            // This one outlasts its span, and 100 ns before it have no record.
            wall(1, now + 300, 1000, "sleeping", &locked("flusher")),
            wall(2, now, 900, "running", "main;elsewhere"),
        ]
    })
}

#[track_caller]
fn rows(flags: &str, input: &str) -> Vec<Value> {
    let json = sh(format!("pscat-slow --format json {flags}")).stdin(input).stdout();
    serde_json::from_str(&json).unwrap()
}

/// Some columns of each row, joined by spaces.
#[track_caller]
fn columns(flags: &str, input: &str, names: &str) -> Vec<String> {
    let cell = |value: &Value| value.as_str().map_or(value.to_string(), String::from);
    let row = |row: &Value| names.split(' ').map(|it| cell(&row[it])).collect::<Vec<_>>().join(" ");
    rows(flags, input).iter().map(row).collect()
}

#[test]
fn the_table_has_what_the_spans_own_thread_did_within_it() {
    let wanted = "\
slow:       10 spans, mean 1.00us (the slowest 1% of 1000 spans of duration_ns)
typical:    200 spans, mean 100ns (around the median)
difference: 900ns

 slow  typical  difference  share%  symbol       state     woken by
600ns        0      +600ns   66.7%  append       sleeping  flusher in flush
200ns        0      +200ns   22.2%  rebuild      running
100ns        0      +100ns   11.1%  [no record]
100ns    100ns           0    0.0%  parse        running
";
    assert_eq!(sh("pscat-slow").stdin(server()).stdout(), wanted);
    let apart = "grep duration_ns in > spans; grep wall_ns in | sort -r | pscat-slow --spans spans";
    assert_eq!(sh(apart).file("in", server()).stdout(), wanted);
    assert_eq!(sh("pscat-slow --spans in in").file("in", server()).stdout(), wanted);
}

#[test]
fn keys_limits_and_formats_work_as_in_pscat_top_and_the_rows_still_add_up() {
    let input = server();
    let by_state = columns("--by category,tid", &input, "category tid comm difference");
    assert_eq!(by_state, ["sleeping 1 t1 600", "running 1 t1 200", "[no record] null null 100"]);
    assert_eq!(
        columns("--by symbol -n 1", &input, "symbol difference"),
        ["append 600", "[other] 300"]
    );
    let names = "waker waker_function slow_spans slow_mean typical_spans typical_mean";
    assert_eq!(columns("", &input, names)[0], "flusher flush 10 1000 200 100");
    for (format, row) in
        [("tsv", "append\tsleeping\t"), ("csv", "append,sleeping,"), ("markdown", "| `append` |")]
    {
        assert_contains(&sh(format!("pscat-slow --format {format}")).stdin(&input).stdout(), row);
    }
}

#[test]
fn slowest_takes_a_share_or_a_time() {
    let input: String =
        (1..=200).map(|n| span(1, n * 1000, n) + &wall(1, n * 1000, n, "sleeping", "f")).collect();
    for (flags, wanted) in [
        ("10%", "20 190.5 40 100.5"),
        ("7.5%", "15 193 40 100.5"),
        ("181ns", "20 190.5 40 100.5"),
        // The typical ones are then in the middle of the rest.
        ("50%", "100 150.5 20 50.5"),
    ] {
        let names = "slow_spans slow_mean typical_spans typical_mean";
        assert_eq!(columns(&format!("--slowest {flags}"), &input, names), [wanted]);
    }
    for flags in ["--slowest 5", "--slowest 0%", "--slowest 100%", "--records -n 3", "--spans -"] {
        sh(format!("pscat-slow {flags}")).fails(2);
    }
}

#[test]
fn records_are_clipped_to_the_slow_spans() {
    let out = sh("pscat-slow --records").stdin(server()).stdout();
    let rows = cut(&out, &[1, 4, 5, 10]);
    let first =
        ["1.000074000 1 100 parse", "1.000074100 1 200 rebuild", "1.000074400 1 600 __schedule"];
    assert_eq!((&rows[..3], rows.len()), (&first.map(String::from)[..], 30));
}

#[test]
fn the_function_is_the_innermost_that_the_user_wrote() {
    for (stack, wanted) in [
        ("main;copy;__memmove_avx|dsos=/app;;/lib/libc.so.6", "copy"),
        (
            "main;grow;[unknown];mmap;clear_page|dsos=/app;;/lib/libjemalloc.so.2;/lib/libc.so.6;[kernel.kallsyms]",
            "grow",
        ),
        ("main;app::put;std::mutex::lock;__gthread_mutex_lock;pthread_mutex_lock", "app::put"),
        (
            "app::save;<std::fs::File as std::io::Write>::write;write;do_syscall_64;vfs_write",
            "app::save",
        ),
        (
            "app::sum;<T as Trait>::next|sources=a.rs:1;/rustc/1f/library/core/src/lib.rs:9",
            "app::sum",
        ),
        ("main;core::Engine::step;core::ptr::drop_in_place", "core::Engine::step"),
        ("main.put;sync.(*Mutex).Lock;runtime.futex", "main.put"),
        ("main;pack;deflate|dsos=/app;;/lib/libz.so.1", "deflate"),
        ("[unknown];read;ksys_read|dsos=/app;/lib/libc.so.6;[kernel.kallsyms]", "read"),
        ("[unknown]|dsos=/bin/app", "[app]"),
        ("-", "[no stack]"),
    ] {
        let input = requests(|_, now| vec![wall(1, now, 900, "runnable", stack)]);
        assert_eq!(columns("", &input, "symbol")[0], wanted, "{stack}");
    }
}

#[test]
fn a_shared_helper_does_not_hide_its_callers() {
    let input = |addrs: &str| {
        let causes = [(0, 600, "rebuild"), (600, 300, "compact")];
        let cause = |now: u64, (after, nanos, name): (u64, u64, &str)| {
            wall(
                1,
                now + after,
                nanos,
                "runnable",
                &format!("main;handle;{name};spin|addrs={addrs}"),
            )
        };
        let plain = "main;handle;parse\t-\t-";
        requests(|_, now| causes.map(|it| cause(now, it)).into())
            .replace(plain, &format!("main;handle;parse;spin\t-\t{addrs}"))
    };
    let inlined = columns("", &input("1;2;3;~3"), "symbol under difference");
    assert_eq!(inlined, ["rebuild null 600", "compact null 300", "parse null 0"]);
    let called = columns("", &input("1;2;3;4"), "symbol under difference");
    assert_eq!(called, ["spin rebuild 600", "spin compact 300", "spin null 0"]);
}

#[test]
fn a_wait_is_one_row_that_names_its_main_waker() {
    let input = requests(|number, now| {
        let waker = if number < 2 { "timer".into() } else { format!("worker-{number}") };
        vec![wall(1, now, 900, "sleeping", &locked(&waker))]
    });
    assert_eq!(columns("", &input, "symbol waker waker_percent slow")[0], "append worker-N 80 900");
    assert_contains(&sh("pscat-slow").stdin(input).stdout(), "  worker-N in flush (80.0%)\n");
}

#[test]
fn nested_spans_in_any_order_get_what_clipping_each_by_itself_gives() {
    for seed in 0..20 {
        let (mut rng, mut stretches) = (Rng::with_seed(seed), Vec::new());
        for tid in 1..4 {
            let mut now = 0;
            while now < 100_000 {
                let nanos = rng.u64(1..1500);
                stretches.push((tid, now..now + nanos, format!("f{}", rng.u8(..6))));
                now += nanos + rng.u64(..2) * rng.u64(..300);
            }
        }
        // No two have the same length, so their ranks are plain.
        let spans: Vec<_> = (1..=200).map(|n| (rng.u64(1..4), rng.u64(..90_000), 20 * n)).collect();
        let mut wanted = BTreeMap::<&str, [f64; 2]>::new();
        for (group, chosen) in [&spans[180..], &spans[80..120]].into_iter().enumerate() {
            for &(tid, start, nanos) in chosen {
                let mut left = nanos;
                for (_, times, name) in stretches.iter().filter(|it| it.0 == tid) {
                    let part = times.end.min(start + nanos).saturating_sub(times.start.max(start));
                    wanted.entry(name).or_default()[group] += part as f64 / chosen.len() as f64;
                    left -= part;
                }
                wanted.entry("[no record]").or_default()[group] +=
                    left as f64 / chosen.len() as f64;
            }
        }
        let mut lines: Vec<_> = spans.iter().map(|it| span(it.0, it.1, it.2)).collect();
        lines.extend(
            stretches
                .iter()
                .map(|it| wall(it.0, it.1.start, it.1.end - it.1.start, "running", &it.2)),
        );
        rng.shuffle(&mut lines);
        for flags in ["", "--memory 8K", "--by symbol"] {
            let found = rows(&format!("--slowest 10% {flags}"), &lines.concat());
            assert_eq!(found.len(), wanted.len(), "seed {seed}");
            for row in found {
                let means = wanted[row["symbol"].as_str().unwrap()];
                for (column, mean) in ["slow", "typical"].into_iter().zip(means) {
                    assert!(
                        (row[column].as_f64().unwrap() - mean).abs() < 1e-6,
                        "seed {seed}: {row}"
                    );
                }
            }
        }
    }
}

/// 20,000 requests as a clock with this period sees them. All parse for 60 us and render for 120,
/// and between those the slow ones rebuild for 2 ms and wait for 3.
fn sampled(period: u64) -> String {
    let (mut rng, mut text, mut now, mut due) = (Rng::with_seed(1), String::new(), 0, period);
    for number in 0..20_000 {
        let slow = [("running", "rebuild", 2000), ("sleeping", "append", 3000)];
        let steps = [
            &[("running", "parse", 60)][..],
            if number % 100 == 37 { &slow } else { &[] },
            &[("running", "render", 120)],
        ];
        let steps = steps.concat();
        text += &span(1, now, steps.iter().map(|step| step.2 * 1000).sum());
        for (state, name, micros) in
            [&steps[..], &[("running", "send", rng.u64(5..50)), ("sleeping", "recv", 300)]].concat()
        {
            let end = now + micros * 1000;
            if state == "sleeping" {
                text += &wall(1, now, end - now, state, name);
                due += end - now;
            }
            while due < end {
                text += &wall(1, due, period, state, name);
                due += period;
            }
            now = end;
        }
    }
    text
}

#[test]
fn a_clocks_samples_count_where_they_were_taken_and_not_for_the_period_after() {
    let input = sampled(997_000);
    let found = rows("", &input);
    let figure = |name: &str, column: &str| {
        found.iter().find(|row| row["symbol"] == name).unwrap()[column].as_f64().unwrap()
    };
    for (name, column, micros, tolerance) in [
        ("append", "slow", 3000.0, 0.0),
        ("rebuild", "slow", 2000.0, 0.03),
        ("render", "typical", 120.0, 0.1),
        ("parse", "typical", 60.0, 0.15),
    ] {
        assert!(
            (figure(name, column) / micros / 1e3 - 1.0).abs() <= tolerance,
            "{name}: {found:?}"
        );
    }
    assert!(found.iter().all(|row| row["symbol"] != "send" && row["symbol"] != "recv"));
    let sum: f64 = found.iter().map(|row| row["difference"].as_f64().unwrap()).sum();
    assert!((sum - 5e6).abs() < 1e-3, "{sum}");
    let written =
        sh("pscat-slow --records | awk '{ sum += $5 } END { print sum / 200 }'").stdin(input);
    assert!((written.stdout().trim().parse::<f64>().unwrap() - 5.18e6).abs() < 100.0);
}

#[test]
fn what_makes_the_result_doubtful_is_said_with_its_remedy() {
    let outside: String = (0..500).map(|n| span(1, 5_000_000_000 + n, 7000)).collect();
    let lost = record("value=0 count=0 event=lost tags=loss=overflow;missed=9");
    for (flags, input, wanted) in [
        ("", sampled(10_000_000), ["shorter than the sampling period (10.0ms)", "--rate"]),
        ("--slowest 0.3%", server(), ["too few slow spans", "record for longer"]),
        ("--slowest 1s", server(), ["the longest took 1.00us", "a shorter time"]),
        ("--slowest 1ns", server(), ["none is typical", "a longer time"]),
        ("", server() + &outside, ["left out 500 spans", "after the recording"]),
        ("", server() + &at(1, 0, 5, "event=syscall_ns"), ["left out \"syscall_ns\"", "--event"]),
        ("", server() + &lost, ["lost 9 samples", "lower rate"]),
    ] {
        let (_, warning) = sh(format!("pscat-slow {flags}")).stdin(input).warns();
        assert_eq!(warning.lines().count(), 1, "{warning}");
        wanted.iter().for_each(|part| assert_contains(&warning, part));
    }
}

#[test]
fn what_cannot_be_joined_is_refused_with_its_remedy() {
    let (one_span, one_wall) = (span(1, 0, 10), wall(1, 0, 10, "running", "f"));
    let dated = record("time=1790000000.5 tid=1 value=10 event=duration_ns");
    for (input, wanted) in [
        (one_wall.clone(), ["no spans", "--span FUNCTION"]),
        (one_span.clone() + &record("event=cpu-clock"), ["only \"cpu-clock\"", "--wall"]),
        (dated + &one_wall, ["clocks do not overlap", "look like dates"]),
        (span(1, 9_000_000_000, 10) + &one_wall, ["from 10.000 to 10.000", "CLOCK_MONOTONIC"]),
        (span(2, 0, 10) + &one_wall, ["the spans' threads", "gettid()"]),
        (one_span.clone() + &record("event=wall_ns tid=1"), ["py-spy", "--recorder perf"]),
        (one_span + &record("event=wall_ns time=1"), ["a thread id", "--recorder perf"]),
        (record("time=1 event=duration_ns"), [":1: ", "thread id in column 4"]),
        (record("time=1 tid=1 value=-5 event=duration_ns"), [":1: ", "negative"]),
        (record("time=1 tid=1 event=duration_ns tags=unit=ms"), [":1: ", "in nanoseconds"]),
    ] {
        let message = sh("pscat-slow").stdin(input).fails(1);
        wanted.iter().for_each(|part| assert_contains(&message, part));
    }
}
