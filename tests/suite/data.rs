//! pscat-data's two containers, and the replay of what they hold.

use std::io::{BufRead, BufReader, Cursor, Write};
use std::process::{Command, Stdio};

use crate::synthetic::{KERNEL, PerfData, Proto, USER, words};
use crate::util::{assert_contains, bin_dir, cut, data, read, sh};
use pscat::format::Reader;
use pscat::read::recording::{Recordings, Settings};
use pscat::symbols::Search;

const PHONE: &str = "$DATA/perfprofd/perfprofd-synthetic";
const SPIN: &str = "pscat-data --symfs $DATA/recordings";

fn recording(name: &str) -> Vec<u8> {
    std::fs::read(data("recordings").join(name)).unwrap()
}

fn count_samples(records: &str) -> usize {
    cut(records, &[7]).iter().filter(|event| *event != "lost").count()
}

/// Some columns of the records of a recording that comes through a pipe.
#[track_caller]
fn columns(recording: Vec<u8>, columns: &[usize]) -> Vec<String> {
    cut(&sh("pscat-data --quiet").stdin(recording).stdout(), columns)
}

#[test]
fn every_encoding_of_a_perfprofd_record_gives_the_expected_frames() {
    let expected = read(data("perfprofd/perfprofd-synthetic.expected.txt"));
    let expected: Vec<String> = (expected.lines().filter(|line| !line.starts_with('#')))
        .map(|line| {
            let row: Vec<&str> = line.split('\t').collect();
            let (dso, address) = match (row[7], row[9]) {
                ("user", "-") => ("[unknown]", row[8]),
                ("user", dso) => (dso, row[10]),
                (_, "-") => ("[kernel]", row[8]),
                (_, dso) => (dso, row[8]),
            };
            let symbol = if row[11] == "-" { "[unknown]" } else { row[11] };
            format!("{} {dso} {} {symbol}", row[1..6].join(" "), &address[2..])
        })
        .collect();
    for suffix in [".pb", ".pb.gz", "-nested.pb"] {
        for script in ["pscat-data --quiet FILE", "cat FILE | pscat-data --quiet -"] {
            let out = sh(script.replace("FILE", &format!("{PHONE}{suffix}"))).stdout();
            let mut frames = Vec::new();
            for (line, head) in out.lines().zip(cut(&out, &[7, 5, 3, 4, 8])) {
                let record = pscat::Record::parse(line.as_bytes()).unwrap();
                for frame in record.frames().unwrap().collect::<Vec<_>>().iter().rev() {
                    let parts = [frame.dso, frame.address, frame.symbol];
                    let parts = parts.map(|part| str::from_utf8(part.as_encoded()).unwrap());
                    frames.push(format!("{head} {}", parts.join(" ")));
                }
            }
            assert_eq!(frames, expected, "{script} {suffix}");
        }
    }
}

#[test]
fn losses_and_missing_symbols_are_reported_with_their_share() {
    let (_, warnings) = sh(format!("pscat-data {PHONE}.pb")).warns();
    assert_contains(&warnings, "perfprofd-synthetic.pb: perf lost 7 records;");
    assert_contains(
        &warnings,
        "no symbols for /system/lib64/libc.so (not found, 20.0% of samples)",
    );
    assert_eq!(warnings.lines().count(), 2);
    sh(format!("pscat-data --strict {PHONE}.pb")).fails(1);

    let mut perf = PerfData::new();
    perf.timed(2, 0, &[0, 5], "").timed(2, 0, &[0, 6], "").timed(13, 0, &[3], "");
    assert_contains(&sh("pscat-data").stdin(perf.pipe()).warns().1, "11 records and 3 samples");
}

#[test]
fn stats_give_the_counts_and_the_state_of_the_device() {
    let (out, stats) = sh(format!("pscat-data --quiet --stats < {PHONE}-nested.pb")).warns();
    assert_eq!(out.lines().count(), 11);
    assert_contains(&stats, "samples=10 mapped=8 maps=6 forks=3 exits=1 lost_records=7");
    assert_contains(&stats, "event=cpu-cycles samples=9 weight=9000\n");
    assert_contains(&stats, "did_remap=1 display_on=1\n");
}

#[test]
fn kernel_frames_are_dropped_from_the_leaf_but_never_the_last_frame() {
    for flag in ["--drop-kernel-top", "--skip-kernel-syms"] {
        let addresses = cut(&sh(format!("pscat-data --quiet {flag} {PHONE}.pb")).stdout(), &[14]);
        assert_eq!([&addresses[4], &addresses[6]], ["3100;20200", "ffffffbffc001000"]);
    }
}

#[test]
fn the_histograms_and_listings_of_perfprofd_come_from_the_records() {
    let through = |stage: &str| {
        let out =
            sh(format!("pscat-data --quiet {PHONE}.pb.gz | {stage} --quiet --event cpu-cycles"));
        out.stdout().split_whitespace().collect::<Vec<_>>().join(" ")
    };
    let processes = through("pscat-top --by process");
    for name in ["zygote64", "com.example.app", "swapper", "dex2oat"] {
        assert_contains(&processes, name);
    }
    assert!(!processes.contains("RenderThread"));
    assert_contains(&through("pscat-top --by symbol"), "java.lang.String.hashCode");
    assert_contains(&through("pscat-top --by dso"), "boot.oat");
    assert_contains(
        &through("pscat-export --format text"),
        "com.example.app (200) - RenderThread (201): com.example.Main.draw +0 (/data/app/example/",
    );
    let json: serde_json::Value =
        serde_json::from_str(&through("pscat-export --format perfprofd-json")).unwrap();
    assert_eq!(json["samples"].as_array().unwrap().len(), 9);
    assert_eq!(json["samples"][0][2][0][0], "java.lang.String.hashCode");
    assert_eq!(json["names"]["201"], "RenderThread");
}

#[test]
fn names_that_were_stripped_are_joined_on_their_digests() {
    let symbol = Proto::of(&[(2, 0xabc), (3, 0x10), (4, 1)]);
    let record = Proto::record()
        .event(1, 4, Proto::of(&[(1, 7), (2, 7), (4, 0xc0)]))
        .event(2, 2, Proto::of(&[(1, 7), (4, 0x1000), (7, 0xf1)]))
        .sample(3, &[0x10])
        .event(4, 4, Proto::of(&[(1, 7), (2, 7)]).bytes(3, b"caf\xc3\xa9\xff"))
        .sample(5, &[0x11])
        .message(33, Proto::of(&[(2, 0xf1)]).bytes(1, "/lib/a.so").message(4, symbol));
    let expected = [
        "10 cycles 00000000000000c0 0000000000000abc 00000000000000f1",
        "10 cycles café%FF [unknown] 00000000000000f1",
    ];
    assert_eq!(columns(record.0, &[5, 7, 8, 10, 11]), expected);
}

#[test]
fn a_sample_of_an_event_that_is_not_described_keeps_its_weight() {
    let record = Proto::default().event(1, 3, Proto::of(&[(1, 5), (8, 42)]));
    let (out, warning) = sh("pscat-data").stdin(record.0).warns();
    assert_eq!(cut(&out, &[5, 7]), ["42 [unknown]"]);
    assert_contains(&warning, "the event of 1 sample is not described");
}

#[test]
fn a_protobuf_that_runs_backwards_is_played_in_time_order() {
    let record = Proto::record().sample(4, &[1]).map(3, "/new").sample(2, &[1]).map(1, "/old");
    assert_eq!(columns(record.0, &[1, 11]), ["0.000000002 /old", "0.000000004 /new"]);
}

#[test]
fn each_kind_of_recording_gives_what_perf_script_gives() {
    for name in ["pointers", "pipe", "zstd", "threads", "group", "two"] {
        let out = sh(format!("{SPIN} --no-inline $DATA/recordings/{name}.data")).stdout();
        let perf = read(data(&format!("recordings/{name}.rec")));
        let heads: Vec<usize> = (1..=11).collect();
        assert_eq!(cut(&out, &heads), cut(&perf, &heads), "{name}");
        for (ours, perfs) in out.lines().zip(perf.lines()) {
            let [ours, perfs] =
                [ours, perfs].map(|it| pscat::Record::parse(it.as_bytes()).unwrap());
            let real = ours.frames().unwrap().filter(|frame| frame.symbol != "[skipped]");
            assert!(real.eq(perfs.frames().unwrap()), "{name}");
        }
    }
}

#[test]
fn a_file_reads_the_same_by_default_through_a_pipe_and_compressed() {
    let run = |script: &str| {
        let script = sh(script.replace("SPIN", SPIN)).file("perf.data", recording("pointers.data"));
        script.stdout()
    };
    let plain = run("SPIN perf.data");
    assert_contains(&plain, "\tprocess=spin\n");
    for script in [
        "SPIN < /dev/null",
        "mv perf.data a; echo stale > perf.data; cat a | SPIN",
        "gzip perf.data; SPIN perf.data.gz",
        "SPIN <(cat perf.data)",
        "(echo; cat perf.data) > a; (read -r; SPIN -) < a",
    ] {
        assert_eq!(run(script), plain, "{script}");
    }
    assert_contains(&run("SPIN --tag host=a perf.data"), "\tprocess=spin;host=a\n");
    assert_contains(&sh("pscat-data < /dev/null").fails(1), "perf.data: No such file");
}

#[test]
fn a_live_pipe_shows_samples_as_their_rounds_end() {
    let mut perf = PerfData::new();
    perf.sample(7, &[0xabc]).end_round().end_round();
    let mut command = Command::new(bin_dir().join("pscat-data"));
    let mut child = command.arg("-").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    child.stdin.as_mut().unwrap().write_all(&perf.pipe()).unwrap();
    let mut line = String::new();
    BufReader::new(child.stdout.take().unwrap()).read_line(&mut line).unwrap();
    assert_contains(&line, "\tabc\t");
    assert!(child.wait().unwrap().success());
}

#[test]
fn samples_come_in_time_order_with_or_without_round_markers() {
    let mut rng = fastrand::Rng::with_seed(4);
    for round in [100, 20_000, usize::MAX] {
        // Enough to spill. A round may reach back into the one before it.
        let (mut perf, mut expected) = (PerfData::new(), Vec::new());
        for serial in 0..45_000 {
            let span = round.min(1000) as u64;
            perf.time = (serial / round) as u64 * span + rng.u64(0..span * 3 / 2);
            perf.sample_with(7, 7, serial as u64, &[], &[0; 40]);
            expected.push((perf.time, serial));
            if serial % round == round - 1 {
                perf.end_round();
            }
        }
        expected.sort();
        let expected: Vec<String> = expected.iter().map(|(_, serial)| serial.to_string()).collect();
        assert!(columns(perf.file(), &[5]) == expected, "rounds of {round}");
    }
}

#[test]
fn the_newest_map_wins_and_what_sticks_out_keeps_its_place_in_its_file() {
    let mut rng = fastrand::Rng::with_seed(5);
    let (mut perf, mut expected) = (PerfData::new(), Vec::new());
    let mut memory = vec![None; 100];
    for file in 0..300 {
        let (start, len, offset) = (rng.u64(0..80), rng.u64(0..20), rng.u64(0..1000));
        perf.map(7, start, len, offset, &format!("/{file}"));
        (0..len).for_each(|at| memory[(start + at) as usize] = Some((file, offset + at)));
        for address in [rng.u64(0..100), start.saturating_sub(1), start + len] {
            perf.sample(7, &[address]);
            expected.push(match memory[address as usize] {
                Some((file, offset)) => format!("/{file} {offset:x}"),
                None => format!("[unknown] {address:x}"),
            });
        }
    }
    assert_eq!(columns(perf.file(), &[11, 14]), expected);
}

#[test]
fn an_exec_takes_the_old_maps_away_once_it_returns() {
    let mut perf = PerfData::new();
    perf.comm(7, 7, "sh").map(7, 0, 100, 0, "/sh").exec(7, "ls").map(7, 50, 10, 0, "/ls");
    perf.sample(7, &[KERNEL, 1, USER, 5, 55]).sample(7, &[USER, 55, 5]);
    assert_eq!(columns(perf.file(), &[8, 13]), ["ls /ls;/sh;[kernel]", "ls [unknown];/ls"]);
}

#[test]
fn a_reused_pid_keeps_nothing_of_its_last_owner() {
    let mut perf = PerfData::new();
    perf.comm(7, 7, "old").map(7, 0, 100, 0, "/old").exit(7, 7).sample(7, &[5]);
    perf.fork(99, 7, 7).sample(7, &[5]);
    assert_eq!(columns(perf.file(), &[8, 11, 16]), ["old /old process=old", ":7 [unknown] -"]);
}

#[test]
fn a_process_outlives_its_main_thread_and_is_forgotten_after_its_last() {
    let mut perf = PerfData::new();
    perf.comm(7, 7, "app").map(7, 0, 100, 0, "/app").fork(7, 7, 8).exit(7, 7);
    perf.fork(7, 9, 9).exit(9, 9).fork(7, 9, 9).fork(7, 10, 10).exit(10, 10);
    (100..2100).for_each(|pid| _ = perf.fork(1, pid, pid).exit(pid, pid));
    perf.sample_with(7, 8, 1, &[5], &[]).sample(9, &[5]).sample(10, &[5]);
    assert_eq!(columns(perf.file(), &[4, 11]), ["8 /app", "9 /app", "10 [unknown]"]);
}

#[test]
fn a_file_that_was_cut_short_gives_the_samples_that_it_has_and_fails() {
    let mut perf = PerfData::new();
    (0..3).for_each(|_| _ = perf.sample(7, &[1]));
    let mut unfinished = perf.file();
    unfinished[48..56].fill(0);
    let without_end = |bytes: Vec<u8>, len: usize| bytes[..bytes.len() - len].to_vec();
    for (bytes, samples, message) in [
        (without_end(perf.file(), 1), 2, "cut short"),
        (without_end(perf.file(), 56), 2, "byte 328: the recording is cut short"),
        (without_end(perf.pipe(), 53), 2, "cut short"),
        (unfinished, 3, "perf did not finish this file"),
        (without_end(recording("pointers.data"), 900), 0, "after its samples"),
    ] {
        let outcome = sh(SPIN).stdin(bytes).run();
        let whole = read(data("recordings/pointers.rec")).lines().count();
        let expected = (1, if samples == 0 { whole } else { samples });
        assert_eq!((outcome.status, count_samples(&outcome.text())), expected, "{message}");
        assert_contains(&outcome.stderr, message);
    }
}

#[test]
fn a_false_length_is_an_error_with_its_offset_after_the_samples_before_it() {
    let mut perf = PerfData::new();
    perf.sample(7, &[1]).sample(7, &[1]);
    let with = |at: usize, patch: &[u8]| {
        let mut bytes = perf.file();
        bytes[at..at + patch.len()].copy_from_slice(patch);
        bytes
    };
    let proto = |tail: &[u8]| [&Proto::record().sample(1, &[1]).0, tail].concat();
    let huge = &words(&[u64::MAX / 2]);
    for (bytes, samples, message) in [
        (with(8, huge), 0, "byte 8: "),
        (with(16, &[0]), 0, "byte 16: "),
        (with(24, huge), 0, "byte 24: "),
        (with(40, huge), 0, "byte 40: "),
        (with(208, huge), 0, "byte 200: "),
        (with(278, &[0, 0]), 1, "byte 272: a record cannot be 0 bytes long"),
        (with(278, &[0, 1]), 1, "byte 272: a record cannot be 256 bytes long"),
        (with(312, huge), 1, "byte 272: a record is too short"),
        (proto(b"\x12\xff\xff\xff\xff\x0f"), 1, "byte 26: a field of 4294967295 bytes"),
        (proto(b"\x12\x02\x1a\x7f"), 1, "byte 26: "),
        (proto(&[0xff; 11]), 1, "byte 26: a number has no end"),
    ] {
        let outcome = sh("pscat-data").stdin(bytes).run();
        assert_contains(&outcome.stderr, message);
        assert_eq!((outcome.status, count_samples(&outcome.text())), (1, samples), "{message}");
    }
}

#[test]
fn damage_anywhere_ends_in_records_or_a_message() {
    let search = Search::new(Some(data("recordings")), None).unwrap();
    let mut reader = Recordings::new(
        Settings { search, srcline: true, ..Settings::default() },
        Default::default(),
    );
    let mut rng = fastrand::Rng::with_seed(6);
    let mut originals = ["pointers.data", "pipe.data", "zstd.data", "group.data", "two.data"]
        .map(recording)
        .to_vec();
    originals.push(sh("gzip -dc $DATA/recordings/dwarf.data.gz").bytes());
    originals.extend([".pb", "-nested.pb"].map(|it| sh(format!("cat {PHONE}{it}")).bytes()));
    for original in originals.iter().cycle().take(3000) {
        let mut bytes = original.clone();
        for _ in 0..rng.usize(1..8) {
            let reach = bytes.len().min(if rng.bool() { 1500 } else { usize::MAX });
            let (at, any) = (rng.usize(..reach - 8), rng.u8(..));
            bytes[at..at + rng.usize(1..9)].fill(rng.choice([0, 0xff, any]).unwrap());
        }
        let input = pscat::Input::new("x", Cursor::new(bytes)).on_warning(|_| {});
        let result = reader.read(input, &mut |sample| {
            let mut line = Vec::new();
            sample.write_to(&mut line)?;
            pscat::Record::parse(&line[..line.len() - 1]).unwrap().frames().unwrap();
            Ok(())
        });
        assert!(result.err().is_none_or(|err| err.kind() == pscat::ErrorKind::Unreadable));
    }
}

#[test]
fn what_is_not_decoded_is_named_with_the_way_to_read_it() {
    let mut tracepoint = PerfData::with(1 << 10, 0);
    tracepoint.sample_with(7, 7, 1, &[1], &[12, 0]);
    let mut trace = PerfData::new();
    trace.record(71, 0, &words(&[16, 0, 0, 0, 0])).records.extend([0xff; 16]);
    trace.sample(7, &[1]);
    let mut arm = PerfData::with(3 << 12, 1);
    arm.feature(6, "armv7l").sample_with(7, 7, 1, &[], &[1, 0, 0]);
    for (perf, what) in [(tracepoint, "raw data"), (trace, "Intel PT"), (arm, "are unwound")] {
        let (out, warning) = sh("pscat-data").stdin(perf.pipe()).warns();
        assert_eq!(out.lines().count(), 1);
        assert_contains(&warning, what);
        assert_contains(&warning, "`perf script | pscat`");
    }
    let message = sh("pscat-data").stdin(b"2ELIFREP\0\0\0\0\0\0\0\x68").fails(1);
    assert_contains(&message, "big-endian machine; read it with `perf script | pscat`");
}

#[test]
fn the_wrong_kind_of_file_is_sent_to_the_right_tool() {
    for (script, advice) in [
        ("pscat-data $DATA/demo/perf.txt.gz", "read it with `pscat "),
        ("pscat-data $DATA/recordings/two.rec", "already a record stream"),
        ("echo 'a;b 1' | pscat-data", "pscat-unfold"),
        ("pscat-data $DATA/recordings/spin", "a binary file of an unknown kind"),
        ("pscat-data $DATA/recordings/threads.data/data", "give the whole directory"),
        ("pscat-data /dev/null", "empty"),
        (r"printf '\x08\x01\x10\x02' | pscat-data", "before March 2018"),
    ] {
        let message = sh(script).fails(1);
        assert_contains(&message, advice);
        assert_eq!(message.lines().count(), 1);
    }
}

#[test]
fn jobs_change_nothing_and_a_bad_file_does_not_stop_the_rest() {
    let run = |jobs: u32| {
        let files = format!("$DATA/recordings/*.data* absent {PHONE}.pb $DATA/recordings/spin.c");
        let outcome = sh(format!("{SPIN} -j {jobs} --stats --tag a=b {files} {files}")).run();
        (outcome.status, outcome.text(), outcome.stderr)
    };
    let in_turn = run(1);
    assert_eq!(in_turn.0, 1);
    assert_eq!(in_turn.1.matches("process=dex2oat;a=b").count(), 2);
    assert_contains(&in_turn.2, "absent: No such file");
    for jobs in [0, 3, 100] {
        assert_eq!(run(jobs), in_turn);
    }
}

#[test]
fn a_closed_pipe_is_silent_and_a_full_disk_is_not() {
    let mut perf = PerfData::new();
    (0..30_000).for_each(|_| _ = perf.sample(7, &[1]));
    for jobs in [1, 2] {
        let run =
            |end: &str| sh(format!("pscat-data -j {jobs} a a a {end}")).file("a", perf.file());
        assert_eq!(run("| head -n 1").stdout().lines().count(), 1);
        assert_contains(&run("> /dev/full").fails(1), "No space left");
    }
}

#[test]
fn pscat_import_fails_on_a_cut_recording_after_its_samples() {
    let cut = r#"head -c -300 "$DATA"/recordings/pipe.data | "#;
    let (read, imported) =
        (sh(format!("{cut} pscat-data -")).run(), sh(format!("{cut} pscat-import")).run());
    assert_eq!((read.status, imported.status), (1, 1));
    assert!(!read.stdout.is_empty() && read.stdout == imported.stdout);
}
