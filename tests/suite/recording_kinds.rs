//! Recordings of newer perfs and of simpleperf, joined ones, and ones with a damaged header.

use crate::synthetic::{KERNEL, PerfData, Proto, USER, words};
use crate::util::{assert_contains, cut, data, sh};

const RAW: u64 = 1 << 10;
const DEFERRED: u64 = 640u64.wrapping_neg();

fn columns(bytes: Vec<u8>, columns: &[usize]) -> Vec<String> {
    cut(&sh("pscat-data --quiet").stdin(bytes).stdout(), columns)
}

fn ids(pid: u64) -> u64 {
    pid << 32 | pid
}

#[test]
fn off_cpu_samples_are_read_from_their_raw_data() {
    let mut perf = PerfData::with(RAW, 0).of_event(1, 10);
    perf.record(78, 0, &[&words(&[2, 0])[..], b"offcpu-time\0\0\0\0\0"].concat()).comm(7, 7, "app");
    let raw =
        [&60u32.to_le_bytes()[..], &words(&[ids(7), 5000, 3, USER, 0xb, 0xa, 1]), &[0; 4]].concat();
    perf.record(9, 2, &[words(&[0, 0, 9, 0, 0]), raw].concat());
    assert_eq!(columns(perf.pipe(), &[4, 5, 7, 8, 14]), ["7 5000 offcpu-time app a;b"]);
}

#[test]
fn vector_registers_are_stepped_over() {
    let sample = |abi: u64, vectors: &[u64]| {
        let mut perf = PerfData::with(3 << 12, 7 << 6);
        let tail = [&[abi, 0x1000, 0x1000, 0xb], vectors, &[16, 0, 0xa, 16]].concat();
        perf.map(7, 0, 100, 0, "/missing").sample_with(7, 7, 1, &[], &tail);
        cut(&sh("pscat-data --quiet --guess-frames").stdin(perf.pipe()).stdout(), &[14])
    };
    assert_eq!(sample(2, &[]), ["9;b"]);
    assert_eq!(sample(6, &[2, 2, 1, 1, 99, 99, 99, 99, 99]), ["9;b"]);
}

/// Gives `perf` the user frames for `cookie` in the process `pid`.
fn user_chain(perf: &mut PerfData, pid: u64, cookie: u64, chain: &[u64]) {
    perf.time += 1;
    let fields = [&[cookie, chain.len() as u64], chain, &[ids(pid), perf.time]].concat();
    perf.record(22, 2, &words(&fields));
}

#[test]
fn deferred_chains_are_joined_and_the_samples_keep_their_order() {
    let mut rng = fastrand::Rng::with_seed(3);
    let (mut perf, mut text) = (PerfData::new(), String::new());
    // For each thread: its cookie, and the samples that have it.
    let mut threads: Vec<(u64, Vec<usize>)> = (1..=4).map(|pid| (pid << 32, Vec::new())).collect();
    let mut wanted: Vec<String> = Vec::new();
    for address in 0x100..0x900u64 {
        let pid = rng.u64(1..=4);
        let (cookie, waiting) = &mut threads[pid as usize - 1];
        let (start, frame) =
            (format!("app {pid} 1.{address:06}:"), format!("\t{address:16x} f (/a)\n"));
        match rng.u8(..if pid == 1 { 200 } else { 5 }) {
            0 | 1 => {
                // Now and then the user frames are lost.
                if rng.u8(..8) > 0 {
                    user_chain(&mut perf, pid, *cookie, &[address]);
                    text += &format!("{start} DEFERRED CALLCHAIN [cookie: {cookie:x}]\n{frame}\n");
                    waiting
                        .iter()
                        .for_each(|&at| wanted[at].insert_str(0, &format!("{address:x};")));
                }
                waiting.clear();
                *cookie += 1;
                continue;
            }
            2 => {
                perf.sample(pid as u32, &[USER, address]);
                text += &format!("{start} 1 cpu-clock: \n{frame}\n");
            }
            _ => {
                perf.sample(pid as u32, &[KERNEL, address, DEFERRED, *cookie]);
                text += &format!(
                    "{start} 1 cpu-clock: \n{frame}\t{cookie:16x} (cookie) ([unknown])\n\n"
                );
                waiting.push(wanted.len());
            }
        }
        wanted.push(format!("{address:x}"));
    }
    for (reader, input) in [("pscat-data", perf.pipe()), ("pscat", text.into_bytes())] {
        let (out, warning) = sh(reader).stdin(input).warns();
        assert_eq!(cut(&out, &[14]), wanted, "{reader}");
        assert_contains(&warning, "never came, so their user frames are missing");
    }
}

#[test]
fn a_sample_with_nothing_but_a_cookie_gets_its_frames_once() {
    let mut perf = PerfData::new();
    perf.sample(7, &[DEFERRED, 5]);
    user_chain(&mut perf, 7, 5, &[0xb, 0xa]);
    assert_eq!(columns(perf.pipe(), &[14]), ["a;b"]);
}

#[test]
fn a_damaged_section_of_the_header_is_a_warning() {
    let mut perf = PerfData::new();
    perf.sample(7, &[1]).sample(7, &[2]);
    let file = |section: u64| perf.file_with(&[(section, &[0xff; 12])]);
    let piped = perf.clone().record(80, 0, &words(&[12, u64::MAX])).pipe();
    for (bytes, what) in
        [(file(1), "formats"), (file(2), "build ids"), (file(128), "symbols"), (piped, "names")]
    {
        let (out, warning) = sh("pscat-data").stdin(bytes).warns();
        assert_eq!(cut(&out, &[14]), ["1", "2"]);
        assert_contains(&warning, what);
        assert_contains(&warning, "are damaged; the samples were read without them");
    }
}

#[test]
fn joined_recordings_read_as_they_do_apart() {
    let names = ["pointers.data", "pipe.data", "zstd.data", "two.data"];
    let read = "pscat-data --quiet --symfs .";
    for (a, b) in names.iter().flat_map(|a| names.iter().map(move |b| (a, b))) {
        let run = |script: &str| {
            sh(format!("dir=$PWD; cd $1; {script}")).arg(data("recordings")).stdout()
        };
        let apart = run(&format!("{read} {a} {b} {a}"));
        assert_eq!(run(&format!("cat {a} {b} {a} | {read}")), apart, "{a} {b}");
        assert_eq!(run(&format!("cat {a} {b} {a} > $dir/all; {read} $dir/all")), apart, "{a} {b}");
    }
}

#[test]
fn a_loss_is_counted_once_though_perf_adds_a_total() {
    let mut perf = PerfData::new();
    perf.sample(7, &[1]).timed(2, 0, &[0, 30], "").timed(2, 0, &[0, 6], "").timed(13, 0, &[2], "");
    assert_contains(
        &sh("pscat-data").stdin(perf.pipe()).warns().1,
        "lost 36 records and 2 samples;",
    );
    perf.record(13, 0, &words(&[40, 0, 0]));
    assert_contains(&sh("pscat-data").stdin(perf.pipe()).warns().1, "lost 42 samples;");
}

#[test]
fn simpleperf_brings_its_own_symbols_and_event_names() {
    // A path, its kind, where its code was linked, a symbol's address, and the code's offset.
    let files = [
        ("[kernel.kallsyms]", 0, 0, 0xffff_0000, None),
        ("/m.ko", 1, 0x40, 0x50, Some(0x100)),
        ("/new.so", 2, 0x5000, 0x5010, Some(0x4000)),
        ("/old.so", 2, 0x5000, 0x5010, None),
        ("/base.vdex", 3, 0, 0x2010, None),
    ];
    let (mut plain, mut protobuf) = (Vec::new(), Vec::new());
    for (path, kind, linked, address, offset) in files {
        let name = format!("_Z2f{kind}v");
        let entry = [
            format!("{path}\0").as_bytes(),
            &(kind as u32).to_le_bytes(),
            &words(&[linked]),
            &[1, 0, 0, 0],
            &words(&[address]),
            format!("\x08\0\0\0{name}\0").as_bytes(),
            &words(offset.as_slice()),
        ]
        .concat();
        let mut message = Proto::of(&[(2, kind), (3, linked)]).bytes(1, path);
        message = message.message(4, Proto::of(&[(1, address), (2, 8)]).bytes(3, name));
        if let Some(offset) = offset {
            message = message.message(if kind == 1 { 7 } else { 6 }, Proto::of(&[(1, offset)]));
        }
        for (list, entry) in [(&mut plain, entry), (&mut protobuf, message.0)] {
            list.extend([&(entry.len() as u32).to_le_bytes()[..], &entry].concat());
        }
    }
    let mut perf = PerfData::new();
    perf.map(u32::MAX, 0, u64::MAX, 0, "[kernel.kallsyms]").map(
        u32::MAX,
        0x9000,
        0x1000,
        0,
        "/m.ko",
    );
    perf.map(7, 0x1000, 0x1000, 0x4000, "/new.so").map(7, 0x2000, 0x1000, 0x3000, "/old.so");
    perf.timed(1, 0x2002, &[ids(7), 0x3000, 0x1000, 0x2000], "/base.vdex");
    perf.sample(7, &[KERNEL, 0xffff_0004, 0x9114, USER, 0x1014, 0x2014, 0x3014, 0x1018]);
    let meta: (u64, &[u8]) = (129, b"clockid\0perf\0event_type_info\0other,0,0\nmy-clock,1,0\0");
    for sections in [[(128, &plain[..]), meta], [meta, (132, &protobuf[..])]] {
        let found = columns(perf.file_with(&sections), &[7, 12]);
        assert_eq!(found, ["my-clock [unknown];f3;f2;f2;f1;f0"]);
    }
}

#[test]
fn merging_gives_what_pscat_fold_makes_of_the_records() {
    // Enough distinct stacks to spill, and names that have to be encoded.
    let (mut perf, mut rng) = (PerfData::new(), fastrand::Rng::with_seed(5));
    for file in 0..40 {
        perf.map(7, file * 100, 90, 0, &format!("/{}{file};%", "long".repeat(20)));
    }
    perf.comm(7, 7, "a; b ").fork(7, 7, 8).comm(7, 8, "-").timed(2, 0, &[0, 3], "");
    for _ in 0..20_000 {
        let chain: Vec<u64> = (0..rng.usize(..9)).map(|_| rng.u64(..4100)).collect();
        perf.sample_with(7, rng.u32(7..10), rng.u64(..1000), &chain, &[]);
    }
    let files = "made.data $DATA/recordings/{pointers.data,dwarf.data.gz,group.data,pipe.data}";
    for flags in ["", "--srcline --tag 'host=a '", "--no-inline --switches --tag trace=x -j 2"] {
        let read = format!("pscat-data --quiet --symfs $DATA/recordings {flags} {files}");
        let run = |rest: &str| sh(format!("{read} {rest}")).file("made.data", perf.pipe()).stdout();
        let wanted = run("| pscat-fold --merge");
        for memory in ["96M", "8M", "64K"] {
            assert!(run(&format!("--merge --memory {memory}")) == wanted, "{flags} {memory}");
        }
    }
}

/// A large file is put in order on a second thread, and a pipe never is.
#[test]
fn a_large_file_reads_as_a_pipe_does_whatever_lies_in_its_middle() {
    type Oddity = fn(&mut PerfData) -> &mut PerfData;
    let oddities: [(Oddity, i32, std::ops::Range<usize>); 5] = [
        (|perf| perf, 0, 24_000..24_001),
        (|perf| perf.feature(6, "x86_64"), 0, 24_000..24_001),
        (|perf| perf.record(9, 2, &[0; 8]), 1, 18_000..18_001),
        (|perf| perf.sample_with(7, 7, u64::MAX, &[1], &[]), 1, 17_000..18_500),
        (|perf| perf.record(200, 0, &[0; 8]).record(40, 0, &[0; 8]), 0, 24_000..24_001),
    ];
    for (oddity, status, samples) in oddities {
        let (mut perf, mut rng) = (PerfData::new(), fastrand::Rng::with_seed(8));
        for round in 0..24 {
            if round == 18 {
                oddity(&mut perf);
            }
            for _ in 0..1000 {
                perf.time = 1000 * round + rng.u64(1..1500);
                if rng.u8(..) == 0 {
                    perf.map(7, rng.u64(..90), 10, 0, &format!("/{round}")).comm(7, 7, "app");
                }
                // Large records are not copied, unless as many wait as in the sixth round.
                let padding = if round == 5 { 2500 } else { 400 * usize::from(rng.u8(..10) == 0) };
                perf.sample_with(7, 7, 1, &[rng.u64(..100), rng.u64(..100)], &vec![0; padding]);
            }
            perf.end_round();
        }
        let read = |bytes| sh("pscat-data --quiet in").file("in", bytes).run();
        let (file, pipe) = (read(perf.file()), read(perf.pipe()));
        let count = file.text().lines().filter(|line| !line.ends_with("loss=cut")).count();
        assert!(file.status == status && samples.contains(&count), "{} {count}", file.status);
        assert!(file.stdout == pipe.stdout && file.status == pipe.status);
    }
}

#[test]
fn sums_that_are_handed_over_early_lose_nothing_and_count_nothing_twice() {
    let map: String = (1..10).map(|at| format!("{at}000 800 f{at}\n")).collect();
    let (mut perf, mut rng) = (PerfData::new(), fastrand::Rng::with_seed(9));
    perf.comm(7, 7, "app").map(7, 0, 0xa000, 0, "//anon");
    for _ in 0..20_000 {
        let chain: Vec<u64> = (0..rng.usize(1..7)).map(|_| rng.u64(1..10) << 12 | 8).collect();
        perf.sample_with(7, 7, rng.u64(1..100), &chain, &[]);
    }
    let run = |script: &str| sh(script).file("perf-7.map", &map).stdin(perf.pipe()).stdout();
    let sums = run("pscat-import --symfs . --add-up");
    let merged = run("pscat-data --symfs . --merge");
    assert!((merged.lines().count() + 1..15_000).contains(&sums.lines().count()));
    assert!(sh("pscat-fold --merge").stdin(sums).stdout() == merged);
}

#[test]
fn merged_lines_are_in_byte_order_whatever_the_names() {
    // Some start with others, and go on with a byte below or above a tab.
    const NAMES: [&str; 8] = ["a", "a\x01", "a b", "a;", "-", "[unknown]", "Z", "a"];
    let map: String =
        NAMES.iter().zip(1..).map(|(name, at)| format!("{at}000 800 {name}\n")).collect();
    let (mut perf, mut rng) = (PerfData::new(), fastrand::Rng::with_seed(6));
    for (pid, name) in [(7, "app"), (8, "app"), (9, "app\x01"), (10, "")] {
        perf.comm(pid, pid, name).map(pid, 0, 0x9000, 0, "//anon");
    }
    for _ in 0..5000 {
        let chain: Vec<u64> = (0..rng.usize(..4)).map(|_| rng.u64(..0xa000)).collect();
        perf.sample(rng.u32(7..11), &chain);
    }
    let run = |rest: &str| {
        let maps = "for pid in 7 8 9 10; do cp map perf-$pid.map; done";
        let command = sh(format!("{maps}; pscat-data --quiet --symfs . {rest}"));
        command.file("map", &map).stdin(perf.pipe()).stdout()
    };
    let merged = run("--merge");
    assert_contains(&merged, "a b;Z");
    assert!(merged == run("| pscat-fold --merge"));
}

#[test]
fn the_frames_of_a_sample_do_not_depend_on_the_samples_before_it() {
    let (mut rng, mut chain) = (fastrand::Rng::with_seed(7), Vec::new());
    let mut next_chain = |_| {
        chain.drain(..rng.usize(..=chain.len().min(4)));
        for _ in 0..rng.usize(..4) {
            let entry = [KERNEL, USER].get(rng.usize(..12)).copied();
            chain.insert(0, entry.unwrap_or(rng.u64(0x170..0x290)));
        }
        chain.clone()
    };
    let chains: Vec<Vec<u64>> = (0..5000).map(&mut next_chain).collect();
    for flags in ["", "--no-inline", "--drop-kernel-top"] {
        let frames = |chains: &mut dyn Iterator<Item = &Vec<u64>>| {
            let mut perf = PerfData::new();
            perf.map(7, 0, 0x4000, 0, "/spin");
            chains.for_each(|chain| _ = perf.sample(7, chain));
            let read = sh(format!("pscat-data --quiet --symfs $DATA/recordings {flags}"));
            cut(&read.stdin(perf.pipe()).stdout(), &[12, 13, 14])
        };
        let (forwards, mut backwards) =
            (frames(&mut chains.iter()), frames(&mut chains.iter().rev()));
        backwards.reverse();
        assert!(forwards.iter().any(|frames| frames.contains("churn")));
        assert!(forwards == backwards, "{flags}");
    }
}

#[test]
#[ignore = "needs current-perf, a C compiler, and Linux 6.19 or later to test deferred chains"]
fn a_current_perf_agrees() {
    let script = r#"export HOME=$PWD
        cc -O1 -g -fno-omit-frame-pointer -pthread $DATA/demo/indexer.c -o app
        record() { current-perf record -q -e cpu-clock -F 2000 -o perf.data "$@" ./app 2 > /dev/null 2> log; }
        # An older kernel refuses to defer.
        record $1 || record ${1/,defer/}
        pscat-data --quiet --no-inline perf.data | grep -v loss= | sed 's/\[skipped\];//g'; echo =
        current-perf script -i perf.data --ns -F+pid --no-inline $2 2> log | pscat --quiet"#;
    for (recording, printing) in [
        ("-g", ""),
        ("-g -z --buildid-all", ""),
        ("--call-graph fp,defer", "--merge-callchains"),
        ("--call-graph fp,defer", "--no-merge-callchains"),
    ] {
        let out = sh(script).arg(recording).arg(printing).stdout();
        let (ours, perfs) = out.split_once("\n=\n").unwrap();
        // perf writes a sample when its user frames come, and names PLT entries differently.
        let rows = |records: &str| {
            let is_own = |name: &&str| !name.contains(['@', '_', '[']);
            let mut rows = cut(records, &[1, 3, 4, 5, 7]);
            for (row, stack) in rows.iter_mut().zip(cut(records, &[12])) {
                let own: Vec<&str> = stack.split(';').filter(is_own).take(2).collect();
                *row += &format!(" {} {own:?}", stack.split(';').count());
            }
            rows.sort();
            rows
        };
        let (ours, perfs) = (rows(ours), rows(perfs));
        assert!(ours.len() > 20 && ours.len() == perfs.len(), "{recording} {printing}");
        let differing: Vec<_> = ours.iter().zip(&perfs).filter(|(a, b)| a != b).collect();
        assert!(differing.len() <= ours.len() / 50, "{recording} {printing}: {differing:?}");
    }
}
