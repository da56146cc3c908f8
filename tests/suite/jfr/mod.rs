//! pscat-import on Java Flight Recorder files.

mod oracle;
mod writer;

use std::io::Cursor;

use crate::util::{self, Script, assert_contains, cut, data, sh};
use pscat::format::Reader;
use pscat::read::jfr::Jfr;
use pscat::{Input, Record};
use writer::{ChunkWriter, JAVA, NATIVE, START, TRUNCATED, VIRTUAL};

fn import(bytes: impl AsRef<[u8]>) -> Script {
    sh("pscat-import in").file("in", bytes)
}

/// The value, count, event and tags of each record.
fn weights(bytes: impl AsRef<[u8]>) -> Vec<String> {
    cut(&import(bytes).stdout(), &[5, 6, 7, 16])
}

fn with_settings(settings: &[&str]) -> ChunkWriter {
    settings.iter().fold(ChunkWriter::new(), |chunk, setting| chunk.setting(0, setting))
}

fn every_event() -> ChunkWriter {
    with_settings(&["period=10 ms", "wall=50000000", "event=cpu"])
        .event("profiler.Malloc", &[NATIVE, 48])
        .event("jdk.ThreadPark", &[30, JAVA, 0])
        .event("jdk.JavaMonitorEnter", &[500, JAVA, 1])
        .event("jdk.ObjectAllocationInNewTLAB", &[JAVA, 24, 4096])
        .event("jdk.ObjectAllocationOutsideTLAB", &[JAVA, 9000])
        .event("profiler.WallClockSample", &[JAVA, 1, 3])
        .event("jdk.NativeMethodSample", &[0, 1, JAVA])
        .sample(5, JAVA)
}

#[test]
fn frames_threads_and_times_are_kept() {
    let chunk = with_settings(&["period=10 ms"]).jvm(42, "17");
    let records = import(chunk.sample(5, JAVA).sample(6, NATIVE).sample(7, 0).finish()).stdout();
    assert_eq!(cut(&records, &[1, 3, 4, 8])[0], "1700000000.000000010 42 77 main");
    let get = "java.util.HashMap$Node.get";
    assert_eq!(
        cut(&records, &[12, 13, 14, 15]),
        [
            format!("Äpp.r\u{1d538}n;{get} - -;~ -;java/util/HashMap:556"),
            format!("{get};read;vfs_read -;libc.so.6;[kernel.kallsyms] - java/util/HashMap:7;-;-"),
            "- - - -".into(),
        ]
    );
}

#[test]
fn every_event_has_its_weight_and_the_main_one_is_first() {
    assert_eq!(
        weights(every_event().finish()),
        [
            "10000000 1 cpu unit=ns",
            "48 1 malloc unit=bytes",
            "60 1 lock unit=ns",
            "1000 1 lock unit=ns;class=java.util.HashMap$Node",
            "4096 1 alloc unit=bytes",
            "9000 1 alloc unit=bytes",
            "150000000 3 wall unit=ns;state=sleeping",
            "1 1 native -",
        ]
    );
    let early = ChunkWriter::new().event("profiler.Malloc", &[NATIVE, 48]).finish();
    let late = ChunkWriter::new().sample(0, JAVA).finish();
    assert_eq!(weights([early, late].concat()), ["1 1 cpu -", "48 1 malloc unit=bytes"]);
}

#[test]
fn a_summary_takes_the_main_event_whatever_its_name() {
    let chunk = ChunkWriter::new()
        .event("jdk.ObjectAllocationOutsideTLAB", &[JAVA, 9000])
        .event("jdk.NativeMethodSample", &[0, 1, JAVA]);
    assert_eq!(weights(chunk.finish()), ["1 1 native main=1", "9000 1 alloc unit=bytes"]);
}

#[test]
fn two_samplers_of_one_quantity_are_not_added_up() {
    let chunk = with_settings(&["period=10 ms"])
        .sample(0, JAVA)
        .event("jdk.CPUTimeSample", &[0, JAVA, 2000])
        .event("jdk.ObjectAllocationSample", &[0, 0, JAVA, 5, 700])
        .event("jdk.ObjectAllocationInNewTLAB", &[JAVA, 24, 512]);
    assert_eq!(
        weights(chunk.finish()),
        [
            "4000 1 cpu unit=ns",
            "10000000 1 execution unit=ns",
            "700 1 alloc unit=bytes;class=int[][]",
            "512 1 alloc_tlab unit=bytes",
        ]
    );
}

#[test]
fn async_profilers_settings_say_what_an_execution_sample_is() {
    for (settings, wanted) in [
        (&["event=cpu", "interval=0"][..], "1 1 cpu -"),
        (&["event=itimer", "interval=7"], "7 1 cpu unit=ns"),
        (&["event=wall", "interval=7"], "7 1 wall unit=ns;state=default"),
        (&["event=null", "wall=9"], "9 1 wall unit=ns;state=default"),
        (&["event=cache-misses", "interval=1000"], "1000 1 cache-misses -"),
    ] {
        assert_eq!(weights(with_settings(settings).sample(0, JAVA).finish()), [wanted]);
    }
    let both = with_settings(&["event=cpu", "interval=7", "wall=9"])
        .event("jdk.ExecutionSample", &[0, 1, JAVA, 1])
        .sample(0, JAVA);
    assert_eq!(weights(both.finish()), ["7 1 cpu unit=ns", "9 1 wall unit=ns;state=sleeping"]);
}

#[test]
fn a_sample_weighs_the_period_of_its_time() {
    let first = ChunkWriter::new().sample(0, JAVA).sample(60, JAVA).setting(50, "period=5 ms");
    let first = first.setting(1, "period=20 ms").finish();
    let values = |start| {
        let mut next = ChunkWriter::new().sample(0, JAVA);
        next.start = start;
        cut(&import([first.clone(), next.finish()].concat()).stdout(), &[5])
    };
    assert_eq!(values(START + 1_000_000_000), ["20000000", "5000000", "5000000"]);
    // Another recording's period is unknown, and times cannot be added to counts.
    assert_eq!(values(START + 60_000_000_000), ["1", "1", "1"]);
}

#[test]
fn the_jdk_samples_at_whole_milliseconds() {
    for (period, wanted) in [("100 us", "1000000"), ("2500 us", "2000000"), ("1 s", "1000000000")] {
        let chunk = with_settings(&[&format!("period={period}")]).sample(0, JAVA);
        assert_eq!(cut(&import(chunk.finish()).stdout(), &[5]), [wanted]);
    }
}

#[test]
fn jdk_9_has_other_names_for_its_events() {
    let chunk = ChunkWriter::new().event("com.oracle.jdk.ExecutionSample", &[0, 1, JAVA]);
    assert_eq!(weights(chunk.finish()), ["1 1 cpu -"]);
}

/// The events are sampled as async-profiler does it, so the sums of all of them are the oracle.
#[test]
fn sampled_events_weigh_what_they_stand_for() {
    const INTERVAL: u64 = 50_000;
    // A duration is in ticks of 2 ns.
    for (setting, name, scale) in [
        ("nativemem", "profiler.Malloc", 1),
        ("lock", "jdk.ThreadPark", 2),
        ("lock", "jdk.JavaMonitorEnter", 2),
        ("alloc", "jdk.ObjectAllocationOutsideTLAB", 1),
    ] {
        let mut chunk = with_settings(&[&format!("{setting}={INTERVAL}")]);
        let (mut rng, mut counter, mut true_sums) = (fastrand::Rng::with_seed(5), 0, [0, 0]);
        for _ in 0..300_000 {
            let is_large = rng.u32(..500) == 0;
            let (stack, size) =
                if is_large { (NATIVE, rng.u64(5000..100_000)) } else { (JAVA, rng.u64(1..300)) };
            true_sums[usize::from(is_large)] += size * scale;
            counter += size * scale;
            if counter >= INTERVAL {
                counter %= INTERVAL;
                let fields = if scale == 1 { &[stack, size][..] } else { &[size, stack, 0] };
                chunk = chunk.event(name, fields);
            }
        }
        let mut sums = [0, 0];
        for record in cut(&import(chunk.finish()).stdout(), &[5, 10]) {
            let (value, leaf) = record.split_once(' ').unwrap();
            sums[usize::from(leaf == "vfs_read")] += value.parse::<u64>().unwrap();
        }
        for (sum, true_sum) in sums.into_iter().zip(true_sums) {
            assert!(sum.abs_diff(true_sum) < true_sum / 20, "{name}: {sums:?}, {true_sums:?}");
        }
    }
}

#[test]
fn a_rate_limit_is_a_loss_only_if_it_was_reached() {
    let run = |millis_apart: u64| {
        let times = (0..300).map(|n| n * millis_apart * 500_000);
        let chunk = with_settings(&["event=cpu", "interval=1000000", "ratelimit=100"]);
        import(times.fold(chunk, |chunk, ticks| chunk.sample(ticks, JAVA)).finish())
    };
    let (records, warning) = run(10).warns();
    assert_contains(&warning, "cpu reached async-profiler's --ratelimit of 100 a second");
    assert_eq!(cut(&records, &[7, 16])[300..], ["lost loss=overflow"]);
    assert_eq!(cut(&run(12).stdout(), &[7]), ["cpu"; 300]);
}

#[test]
fn an_allocation_sample_with_bytes_from_before_the_recording_is_left_out() {
    // The first in time is not the first in the file.
    let recording = |chunk: ChunkWriter, thread, first| {
        let sample = |ticks, weight| [ticks, thread, JAVA, 0, weight];
        let name = "jdk.ObjectAllocationSample";
        chunk.event(name, &sample(9, 500)).event(name, &sample(3, first)).finish()
    };
    let values = |bytes: Vec<u8>| cut(&import(bytes).stdout(), &[5]).join(" ");
    let (new, vm) = (ChunkWriter::new, "OpenJDK 64-Bit Server VM");
    assert_eq!(values(recording(new(), 1, 9000)), "500");
    assert_eq!(values(recording(new().jvm(1, &format!("{vm} (25+36)")), 1, 9000)), "500");
    assert_eq!(values(recording(new().event("jdk.ThreadStart", &[1, 0]), 1, 9000)), "500");
    assert_eq!(values(recording(new(), 1, 400)), "500 400");
    assert_eq!(values(recording(new(), VIRTUAL, 9000)), "500 9000");
    assert_eq!(values(recording(new().jvm(1, &format!("{vm} (21.0.2+13)")), 1, 9000)), "500 9000");
    assert_eq!(values(recording(new().event("jdk.ThreadStart", &[1, 7]), 1, 9000)), "500 9000");
    let two = |start| {
        let mut next = new();
        next.start = start;
        values(
            [
                recording(new(), 1, 9000),
                next.event("jdk.ObjectAllocationSample", &[20, 1, JAVA, 0, 700]).finish(),
            ]
            .concat(),
        )
    };
    assert_eq!(two(START + 1_000_000_000), "500 700");
    assert_eq!(two(START + 60_000_000_000), "500");
}

#[test]
fn a_key_means_something_else_in_the_next_chunk() {
    let chunk =
        |method| ChunkWriter::new().constant("Stack", 9, &[0, 1, method, 0, 0]).sample(0, 9);
    let records = import([chunk(3).finish(), chunk(4).finish()].concat()).stdout();
    assert_eq!(cut(&records, &[12]), ["read", "vfs_read"]);
}

#[test]
fn truncated_stacks_are_marked() {
    let chunk = with_settings(&["jstackdepth=3"]).sample(0, TRUNCATED).sample(0, NATIVE);
    let (records, warning) = import(chunk.sample(0, JAVA).finish()).warns();
    let marked: Vec<bool> =
        cut(&records, &[12]).iter().map(|stack| stack.starts_with("[truncated];")).collect();
    assert_eq!(marked, [true, true, false]);
    assert_eq!(cut(&records, &[16]), ["truncated=java-depth", "truncated=java-depth", "-"]);
    assert_contains(&warning, "in: 2 samples lost the outer frames");
}

#[test]
fn what_is_not_in_the_records_is_reported() {
    let chunk = ChunkWriter::new()
        .sample(0, 99)
        .event("jdk.DataLoss", &[4000])
        .event("jdk.CPUTimeSamplesLost", &[3])
        .event("profiler.LiveObject", &[0])
        .raw(&[2, 120]);
    let (records, warnings) = import(chunk.finish()).warns();
    let wanted = ["1 1 cpu - -", "0 0 lost - loss=overflow", "0 0 lost - loss=overflow;missed=3"];
    assert_eq!(cut(&records, &[5, 6, 7, 12, 16]), wanted);
    for wanted in ["1 sample had a stack", "4000 bytes", "3 samples", "LiveObject", "had a type"] {
        assert_contains(&warnings, wanted);
    }
    assert_contains(&import(ChunkWriter::new().finish()).warns().1, "no samples");
}

#[test]
fn an_unfinished_chunk_gives_what_was_flushed() {
    let whole = ChunkWriter::new().sample(0, JAVA).finish();
    let mut flushed = whole.clone();
    flushed[64] = 3;
    // After the last flush: a sample of a stack that was written, and one of a new stack.
    let sample = |stack| [6, 20, 0, 1, stack, 0];
    flushed.extend([sample(NATIVE as u8), sample(99)].concat());
    let outcome = import([&whole[..], &flushed, &whole].concat()).run();
    assert_eq!((outcome.status, util::before_cut(&outcome.text()).lines().count()), (1, 4));
    assert_contains(&outcome.stderr, &format!("byte {}: the chunk that starts here", whole.len()));
    assert_contains(&outcome.stderr, "left out 1 sample whose");

    // async-profiler writes no constants before the end.
    let constants = u64::from_be_bytes(whole[16..24].try_into().unwrap());
    let mut killed = whole[..constants as usize].to_vec();
    killed[8..32].copy_from_slice(&[1 << 30, 0, 0].map(u64::to_be_bytes).concat());
    let outcome = import([whole, killed].concat()).run();
    assert_eq!((outcome.status, util::before_cut(&outcome.text()).lines().count()), (1, 1));
    assert_contains(&outcome.stderr, "left out 1 sample whose");
}

#[test]
fn damage_gives_the_samples_before_it_and_its_offset() {
    let before = ChunkWriter::new().sample(0, JAVA);
    let offset = u64::from_be_bytes(before.clone().finish()[16..24].try_into().unwrap());
    for (chunk, wanted) in [
        (before.clone().raw(&[0]), format!("byte {offset}: the size of an event")),
        (before.clone().raw(&[0xff; 9]), format!("byte {offset}: the size of an event")),
        (before.clone().event("jdk.ExecutionSample", &[0]), "past the end of its event".into()),
        (before.clone().constant("Stack", 9, &[0, 1 << 40]), "a count is larger".into()),
        (before.clone().constant("Endless", 9, &[0]), "nested too deeply".into()),
    ] {
        let outcome = import(chunk.finish()).run();
        assert_eq!(
            cut(&util::before_cut(&outcome.text()), &[10]),
            ["java.util.HashMap$Node.get"],
            "{wanted}"
        );
        assert_eq!(outcome.status, 1);
        assert_contains(&outcome.stderr, &wanted);
    }
    assert_contains(&import(&b"FLR\0\0\0\0\x09".repeat(9)[..68]).fails(1), "version 0.9");
}

fn read(bytes: &[u8]) -> (Vec<Vec<u8>>, pscat::Result<()>) {
    let mut lines = Vec::new();
    let input = Input::new("in", Cursor::new(bytes.to_vec())).on_warning(|_| {});
    let result = Jfr.read(input, &mut |sample| {
        let mut line = Vec::new();
        sample.write_to(&mut line)?;
        Record::parse(&line[..line.len() - 1]).unwrap().frames().unwrap();
        lines.push(line);
        Ok(())
    });
    (lines, result)
}

#[test]
fn a_cut_file_fails_and_invents_no_stack() {
    let whole = sh(r#"gzip -dc "$1""#).arg(data("formats/jfr/work.jfr.gz")).bytes();
    let stacks = |lines: Vec<Vec<u8>>| cut(&String::from_utf8(lines.concat()).unwrap(), &[1, 12]);
    let all = stacks(read(&whole).0);
    let mut rng = fastrand::Rng::with_seed(3);
    for len in (0..30).map(|_| rng.usize(4..whole.len())).chain([whole.len() - 1]) {
        let (lines, result) = read(&whole[..len]);
        assert!(result.is_err(), "{len}");
        assert!(len < whole.len() - 1 || lines.len() > all.len() / 2);
        assert!(stacks(lines).iter().all(|stack| all.contains(stack)), "{len}");
    }
}

#[test]
fn mutated_files_give_sound_records_or_an_error() {
    let whole = every_event().sample(0, TRUNCATED).finish().repeat(2);
    let mut rng = fastrand::Rng::with_seed(11);
    let mut failures = 0;
    for _ in 0..1000 {
        let mut bytes = whole.clone();
        for _ in 0..rng.usize(1..4) {
            let at = rng.usize(..bytes.len() - 9);
            match rng.u8(..4) {
                0 => bytes[at..at + rng.usize(1..=9)].fill(0xff),
                1 => bytes[at] = rng.u8(..32),
                _ => bytes[at] ^= 1 << rng.u8(..8),
            }
        }
        failures += usize::from(read(&bytes).1.is_err());
    }
    assert!((100..1000).contains(&failures), "{failures}");
}

/// `work.jfr.gz` is from OpenJDK 17: `java Work work.jfr 12`, with `tests/data/java/Work.java`.
#[test]
fn the_jvm_preset_sorts_a_real_recording() {
    let script = "pscat-import --quiet $DATA/formats/jfr/work.jfr.gz | pscat-cat --preset jvm";
    let found = cut(&sh(script).stdout(), &[10, 9]);
    for (leaf, category) in [
        ("Work.descend", "application"),
        ("java.util.regex.", "regexp"),
        ("jdk.internal.misc.Unsafe.park", "locks"),
    ] {
        let mut samples = found.iter().filter(|it| it.starts_with(leaf)).peekable();
        assert!(samples.peek().is_some(), "{leaf}");
        assert!(samples.all(|it| it.ends_with(category)), "{leaf}");
    }
    assert!(found.iter().all(|it| !it.ends_with(" -") || it == "- -"));
    assert_contains(&sh(format!("{script} | pscat-report --quiet")).stdout(), "Work.descend");
}
