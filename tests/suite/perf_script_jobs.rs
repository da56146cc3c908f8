//! pscat on several threads says exactly what it says on one.

use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex};

use crate::util::{self, bin_dir, data, files, sh};
use bstr::ByteSlice;
use fastrand::Rng;
use pscat::format::{Destination, Outlet, Reader};
use pscat::read::perf_script::parallel::ParallelText;
use pscat::read::perf_script::{LoneId, PerfText};
use pscat::read::weight::Weight;
use pscat::{Input, Sample, Tags};
use rustix::process::{Pid, Signal, kill_process};

/// What may land anywhere, even inside a line.
const INTRUDERS: &[&str] = &[
    "\n",
    "\n\n",
    "\r",
    "stray text\n\n",
    "# ========\n",
    "Warning:\nProcessed 812 events and lost 3 chunks!\n\nCheck IO/CPU overload!\n\n",
    "Found 2 unknown events!\n\n",
    "Failed to open /lib/x.so, continuing without symbols\n",
    "app  8937 [001]  485.474447: PERF_RECORD_SWITCH OUT preempt\n",
    "\t       300000001 (cookie) ([unknown])\n\n",
    "app  8937 [001]  485.474448: DEFERRED CALLCHAIN [cookie: 300000001]\n\t            11f8 f (/a)\n\n",
];

/// Runs of text of many shapes, with `faults` changes to it.
fn made_up(rng: &mut Rng, run_len: usize, faults: usize) -> Vec<u8> {
    let shapes = files(data("perf-script"), ".txt");
    let mut text = Vec::new();
    for _ in 0..rng.usize(1..4) {
        let shape = std::fs::read(rng.choice(&shapes).unwrap()).unwrap();
        text.extend(shape.repeat(1 + run_len / shape.len()));
    }
    for _ in 0..faults {
        let mut at = rng.usize(..text.len());
        if rng.bool() {
            at = text[..at].rfind_byte(b'\n').map_or(0, |end| end + 1);
        }
        match rng.u8(..4) {
            0 => text[at] = rng.u8(..),
            1 => drop(text.drain(at..text.len().min(at + rng.usize(..80)))),
            _ => drop(text.splice(at..at, rng.choice(INTRUDERS).unwrap().bytes())),
        }
    }
    text.truncate(text.len() - rng.usize(..2) * rng.usize(..60));
    text
}

#[derive(Debug, PartialEq)]
struct Said {
    records: String,
    warnings: Vec<String>,
    error: Option<String>,
}

#[derive(Default)]
struct Written {
    records: Vec<u8>,
    /// The length of those that other threads made.
    by_threads: usize,
}

impl Destination for Written {
    fn add_sample(&mut self, sample: &Sample, _: &Tags) -> pscat::Result<()> {
        sample.write_to(&mut self.records)
    }

    fn add_records(&mut self, records: &[u8]) -> pscat::Result<()> {
        self.by_threads += records.len();
        self.records.extend_from_slice(records);
        Ok(())
    }
}

/// Also returns the length of the records that other threads made.
fn convert(text: &[u8], reader: PerfText, jobs: usize, piece_len: usize) -> (Said, usize) {
    let (mut out, tags) = (Written::default(), Tags::default());
    let warnings = Arc::new(Mutex::new(Vec::new()));
    let log = Arc::clone(&warnings);
    let input = Input::from_bytes("text", text)
        .on_warning(move |it| log.lock().unwrap().push(it.to_string()));
    let diagnostics = input.diagnostics().clone();
    let mut reader = ParallelText::new(reader, jobs).with_piece_len(piece_len);
    let result = reader
        .convert(input, &mut Outlet::new(&mut out, &tags))
        .and_then(|()| reader.finish(&diagnostics, &mut |sample| out.add_sample(sample, &tags)));
    let said = Said {
        records: String::from_utf8(out.records).unwrap(),
        warnings: warnings.lock().unwrap().clone(),
        error: result.err().map(|err| err.to_string()),
    };
    (said, out.by_threads)
}

#[test]
fn damaged_text_reads_the_same_wherever_it_is_cut() {
    let (mut by_threads, mut total, mut warnings) = (0, 0, 0);
    for seed in 0..150 {
        let rng = &mut Rng::with_seed(seed);
        let faults = rng.usize(..10);
        let text = made_up(rng, 12_000, faults);
        let reader = PerfText {
            lone_id: if rng.bool() { LoneId::Pid } else { LoneId::Tid },
            weight: (rng.u8(..4) == 0).then(|| Weight::new(b"prev_prio".to_vec())),
            switches: rng.bool(),
        };
        let (one, _) = convert(&text, reader.clone(), 1, 0);
        let (jobs, piece_len) = (rng.usize(2..5), rng.usize(60..900));
        let (many, len) = convert(&text, reader, jobs, piece_len);
        assert_eq!(many, one, "seed {seed}");
        by_threads += len;
        total += one.records.len();
        warnings += one.warnings.len();
    }
    assert!(warnings > 150, "only {warnings} warnings");
    assert!(by_threads > total / 20, "threads made {by_threads} of {total}");
}

/// Samples with call chains, all different, and a stray line now and then.
fn long_text(samples: usize) -> String {
    let sample = |n: usize| {
        let frames =
            (0..8).map(|depth| format!("\t{:16x} f{}+0x1 (/bin/app)\n", n + depth, n % 50));
        let stray = if n % 2500 == 2499 { "stray text\n" } else { "" };
        format!(
            "{stray}app  12 [001]  5.{n:06}:       1000 cycles: \n{}\n",
            frames.collect::<String>()
        )
    };
    (0..samples).map(sample).collect()
}

#[test]
fn files_pipes_and_broken_archives_read_the_same() {
    let script = "gzip -k text; head -c $(($(wc -c < text.gz) * 3 / 4)) text.gz > cut.gz
        for jobs in 1 3; do
            cat text | pscat --tag a=b -j $jobs text cut.gz - text.gz > $jobs.out 2> $jobs.err ||
                echo status $? >> $jobs.err
        done
        cmp 1.out 3.out; cmp 1.err 3.err; cat 3.err; wc -l < 3.out";
    let said = sh(script).file("text", long_text(6000)).stdout();
    for wanted in ["text:24991: skipping a line", "cut short", "status 1"] {
        util::assert_contains(&said, wanted);
    }
    assert!(said.lines().last().unwrap().parse::<usize>().unwrap() > 3 * 6000);
}

#[test]
fn a_live_stream_is_not_held_up_and_ends_with_ctrl_c() {
    let mut pscat = Command::new("env")
        .arg("--default-signal=INT")
        .arg(bin_dir().join("pscat"))
        .args(["--quiet", "--jobs", "3"])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    let mut pipe = pscat.stdin.take().unwrap();
    let feeder = std::thread::spawn(move || {
        let unfinished =
            "app  12 [001]  6.000000:       1000 cycles: \n\t            11f8 f (/a)\n";
        pipe.write_all((long_text(4000) + unfinished).as_bytes()).map(|()| pipe)
    });
    let mut records = BufReader::new(pscat.stdout.take().unwrap()).lines().map(Result::unwrap);
    assert!(records.nth(3999).unwrap().starts_with("5.003999\t"));
    let pipe = feeder.join().unwrap().unwrap();
    kill_process(Pid::from_child(&pscat), Signal::INT).unwrap();
    assert_eq!(records.next(), None);
    assert_eq!(pscat.wait().unwrap().code(), None);
    drop(pipe);
}
