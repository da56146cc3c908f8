//! Both of perf's readers write a record for the samples that a recording lacks.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Command, Stdio};

use crate::synthetic::{PerfData, Proto, words};
use crate::util::{assert_contains, bin_dir, cut, sh};
use rustix::process::{Pid, Signal, kill_process};

const LOST: u32 = 2;
const THROTTLE: u32 = 5;
const UNTHROTTLE: u32 = 6;
const LOST_SAMPLES: u32 = 13;
const MILLISECOND: u64 = 1_000_000;

/// The time, value, count and tags of each loss among `records`.
fn losses_in(records: &str) -> Vec<String> {
    let is_loss = |line: &&str| line.split('\t').nth(6) == Some("lost");
    records.lines().filter(is_loss).flat_map(|line| cut(line, &[1, 5, 6, 16])).collect()
}

#[track_caller]
fn losses(tool: &str, input: impl AsRef<[u8]>) -> Vec<String> {
    losses_in(&sh(format!("{tool} --quiet")).stdin(input).stdout())
}

/// Throttles the stream of thread 7 at `start` milliseconds, or lets it go.
fn throttle(perf: &mut PerfData, kind: u32, start: u64) {
    perf.time = start * MILLISECOND;
    perf.record(kind, 0, &words(&[perf.time, 1, 2, 7 << 32 | 7, perf.time]));
}

#[test]
fn a_total_at_the_end_adds_only_what_was_not_counted() {
    for (total, rest) in [(5, None), (8, Some("- 0 0 loss=overflow;missed=3"))] {
        let mut perf = PerfData::new();
        perf.sample(7, &[1]).record(LOST, 0, &words(&[0, 5, 7 << 32 | 7, 2]));
        perf.record(LOST_SAMPLES, 0, &words(&[total, 0, 0]));
        let expected: Vec<_> =
            ["0.000000002 0 0 loss=overflow;missed=5"].into_iter().chain(rest).collect();
        for tool in ["pscat-data", "pscat-import"] {
            assert_eq!(losses(tool, perf.file()), expected, "{tool}");
        }
        let text = format!(
            "app 7 0.000000001: 1 cpu-clock: \n\napp 7 0.000000002: PERF_RECORD_LOST lost 5\n\
            swapper 0 0.000000000: PERF_RECORD_LOST_SAMPLES: id:1: lost samples :{total}\n\
            Warning:\nProcessed 9 events and lost 1 chunks!\n\n"
        );
        assert_eq!(losses("pscat", text), expected);
    }
}

#[test]
fn losses_outlive_merges_and_jobs() {
    let mut perf = PerfData::new();
    perf.sample(7, &[1]).timed(LOST, 0, &[0, 5], "").sample(7, &[1]);
    for flags in ["", "--merge", "-j 2", "--merge -j 2"] {
        let out = sh(format!("pscat-data --quiet {flags} a a")).file("a", perf.file()).stdout();
        let missed = |loss: &String| {
            loss.split_once("missed=").unwrap().1.split(';').next().unwrap().parse::<u64>().unwrap()
        };
        let counts = cut(&out, &[6]).into_iter().map(|count| count.parse::<u64>().unwrap());
        assert_eq!(counts.sum::<u64>(), 4, "{flags}");
        assert_eq!(losses_in(&out).iter().map(missed).sum::<u64>(), 10, "{flags}");
    }
}

#[test]
fn a_cut_file_fails_and_ends_in_one_loss_however_it_is_read() {
    let mut perf = PerfData::new();
    perf.sample(7, &[1]).sample(7, &[2]);
    let whole = perf.file();
    for command in ["pscat-data", "pscat-data --merge", "pscat-data -j 2 --merge", "pscat-import"] {
        for files in ["cut", "cut whole", "whole cut"] {
            let run = sh(format!("{command} {files}")).file("whole", &whole);
            let outcome = run.file("cut", &whole[..whole.len() - 1]).run();
            let found = (outcome.status, losses_in(&outcome.text()));
            assert_eq!(found, (1, vec!["- 0 0 loss=cut".into()]), "{command} {files}");
        }
    }
}

#[test]
fn a_throttle_costs_its_length_but_no_more_than_a_tick() {
    let mut perf = PerfData::new().with_period(MILLISECOND / 2);
    // Two that end at a tick, one during which the thread slept, and one that never ends.
    for (start, end) in [(10, Some(14)), (20, Some(22)), (30, Some(900)), (1000, None)] {
        throttle(&mut perf, THROTTLE, start);
        end.into_iter().for_each(|end| throttle(&mut perf, UNTHROTTLE, end));
    }
    let expected = [
        "0.014000000 0 0 loss=throttled;missed=8;length=4000000",
        "0.022000000 0 0 loss=throttled;missed=4;length=2000000",
        "0.900000000 0 0 loss=throttled;missed=6;length=870000000",
        "1.000000000 0 0 loss=throttled;missed=6",
    ];
    assert_eq!(losses("pscat-data", perf.file()), expected);
}

#[test]
fn a_throttle_ends_with_its_thread() {
    let mut perf = PerfData::new().with_period(MILLISECOND / 2);
    throttle(&mut perf, THROTTLE, 10);
    perf.time += MILLISECOND - 1;
    perf.exit(7, 7);
    assert_eq!(losses("pscat-data", perf.file()), ["0.011000000 0 0 loss=throttled;missed=2"]);
}

#[test]
fn the_pace_of_an_event_that_is_no_clock_comes_from_its_last_samples() {
    for (samples, missed) in [(4, "missed=40;"), (0, "")] {
        let mut perf = PerfData::new().of_event(0, 0).with_period(5000);
        for _ in 0..samples {
            perf.time += MILLISECOND / 10 - 1;
            perf.sample(7, &[1]);
        }
        throttle(&mut perf, THROTTLE, 1);
        throttle(&mut perf, UNTHROTTLE, 5);
        let expected = format!("0.005000000 0 0 loss=throttled;{missed}length=4000000");
        assert_eq!(losses("pscat-data", perf.file()), [expected]);
    }
}

#[test]
fn a_protobuf_has_losses_with_their_threads() {
    let origin = || Proto::of(&[(1, 7), (2, 8), (5, 3)]);
    let throttle = |kind: u64, time: u64| {
        let body = Proto::of(&[(1, time)]).message(4, origin());
        Proto::default().message(1, Proto::of(&[(1, kind)])).message(7, body).number(10, time)
    };
    let attr = Proto::default().message(1, Proto::of(&[(5, 1000), (18, 1)]));
    let record = (Proto::default().message(1, attr).sample(1, &[1]))
        .event(2, 6, Proto::of(&[(2, 9)]).message(3, origin()))
        .message(2, throttle(5, MILLISECOND))
        .message(2, throttle(6, 4 * MILLISECOND));
    let out = sh("pscat-data --quiet").stdin(record.0).stdout();
    let expected = ["3 7 8 loss=overflow;missed=9", "3 7 8 loss=throttled;missed=3;length=3000000"];
    assert_eq!(cut(&out, &[2, 3, 4, 16])[1..], expected);
}

#[test]
fn simpleperf_counts_its_own_losses_in_its_header() {
    let mut perf = PerfData::new();
    perf.sample(7, &[1]);
    let facts = b"record_stat\0kernelspace_lost_records=0,userspace_lost_samples=12,other=1\0";
    let file = perf.file_with(&[(129, facts)]);
    assert_eq!(losses("pscat-data", file), ["- 0 0 loss=overflow;missed=12"]);
}

#[test]
fn a_live_pipe_that_ctrl_c_ends_inside_a_record_is_not_cut() {
    let mut perf = PerfData::new();
    perf.sample(7, &[1]).end_round().end_round().sample(7, &[2]);
    let bytes = perf.pipe();
    let mut command = Command::new(bin_dir().join("pscat-data"));
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    let (mut pipe, mut out) =
        (child.stdin.take().unwrap(), BufReader::new(child.stdout.take().unwrap()));
    pipe.write_all(&bytes[..bytes.len() - 9]).unwrap();
    let mut records = String::new();
    out.read_line(&mut records).unwrap();
    kill_process(Pid::from_child(&child), Signal::INT).unwrap();
    out.read_to_string(&mut records).unwrap();
    let told = String::from_utf8(child.wait_with_output().unwrap().stderr).unwrap();
    assert_eq!(cut(&records, &[7]), ["cpu-clock"]);
    assert!(told.contains("interrupted") && !told.contains("cut short"), "{told}");
}

#[test]
fn an_empty_pipe_is_not_a_reason_to_read_an_old_recording() {
    let mut perf = PerfData::new();
    perf.sample(7, &[1]);
    for script in [": | pscat-data", ": > empty; pscat-data < empty"] {
        let outcome = sh(script).file("perf.data", perf.file()).run();
        assert_eq!((outcome.status, outcome.text().as_str()), (1, ""));
        assert_contains(&outcome.stderr, "name that file");
    }
}

#[test]
fn text_has_a_loss_for_each_thing_that_it_lacks() {
    const HEAD: &str = "app 7 1.000001: 10 cpu-clock: \n";
    const FRAME: &str = "\t            11f8 work+0x1e (/usr/bin/app)\n";
    let whole = format!("{HEAD}{FRAME}\n");
    for (middle, end, expected) in [
        ("Warning:\nProcessed 812 events and lost 3 chunks!\n\n", "", "loss=overflow"),
        ("Warning:\nProcessed 200 samples and lost 7.50%!\n\n", "", "loss=overflow;missed=15"),
        ("Warning:\n4 unprocessable samples recorded.\n", "", "loss=overflow;missed=4"),
        (&format!("?!\n{FRAME}{FRAME}\n"), "", "loss=overflow;missed=1"),
        ("", "app 7 1.00", "loss=cut"),
        ("", &format!("{HEAD}{FRAME}{}", &FRAME[..20]), "loss=cut"),
    ] {
        let text = format!("{}{middle}{}{end}", whole.repeat(3000), whole.repeat(3000));
        for tool in ["pscat -j 1", "pscat -j 3", "pscat-import"] {
            assert_eq!(losses(tool, &text), [format!("- 0 0 {expected}")], "{tool}: {middle}{end}");
        }
    }
    assert!(losses("pscat", format!("{whole}a word from the program\n{whole}")).is_empty());
}

#[test]
#[ignore = "needs perf and cc"]
fn what_a_full_buffer_loses_is_counted_once() {
    let program = "int main() { for (int i = 0; i < 20000; i++) getppid(); }";
    let script = "cc -w app.c -include unistd.h -o app
        perf record -q -N -m 1 -e syscalls:sys_enter_getppid -o perf.data ./app
        pscat-data --quiet perf.data";
    let out = sh(script).file("app.c", program).stdout();
    let weigh = |line: &String| match line.split_once("missed=") {
        Some((_, rest)) => rest.split(';').next().unwrap().parse().unwrap(),
        None => 1,
    };
    // The count includes the few records that are not samples, such as the exit.
    let all: u64 = cut(&out, &[16]).iter().map(weigh).sum();
    assert!((20_000..20_020).contains(&all), "{all}");
}
