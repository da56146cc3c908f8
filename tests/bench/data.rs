//! Reading perf.data, against the fastest peers, and pscat-data's memory as recordings grow.

#[allow(dead_code, reason = "the tests use the rest")]
#[path = "../util/synthetic.rs"]
mod synthetic;

use std::io::{self, Write};

use crate::inputs::Inputs;
use crate::measure::{self, compare, compare_with_fastest, has, quoted};
use crate::recorded::{self, DWARF, FRAME_POINTERS};
use synthetic::{PerfData, Proto};

const FLAT_REPORT: &str = "report --stdio --no-children -g none --no-inline";

pub fn run(inputs: &Inputs) {
    if ["perf", "c++", "node", "python3", "inferno-flamegraph"].into_iter().all(has) {
        let runtimes = |title, perf, flags, mix| {
            recorded::PerfData::of_runtimes(inputs, title, perf, flags, mix)
        };
        let current =
            || runtimes("runtimes, frame pointers", "current-perf", FRAME_POINTERS, "6 80");
        let recordings = [
            recorded::PerfData::of_cpp(inputs, "C++, frame pointers", FRAME_POINTERS),
            recorded::PerfData::of_cpp(inputs, "C++, DWARF", DWARF),
            recorded::PerfData::usual(inputs),
            runtimes("runtimes, deep stacks", "perf", FRAME_POINTERS, "4 160"),
            runtimes("runtimes, DWARF", "perf", DWARF, "4 80"),
            has("current-perf").then(current).flatten(),
        ];
        for recording in recordings.iter().flatten() {
            what_is_hot(recording, &[]);
            to_records_and_svg(recording);
        }
        recordings[0].iter().for_each(with_inlined_frames);
    }
    growth(inputs);
}

/// An unoptimized Typst, with its debug information, at work on a document. It is built once, which
/// takes some minutes.
pub fn run_large(inputs: &Inputs) {
    if !["perf", "current-perf"].into_iter().all(has) {
        return;
    }
    let root = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join("large");
    let program = root.join("bin/typst");
    if !program.exists() {
        measure::run(&format!(
            "cargo install -q --locked --debug --root {} typst-cli@0.13.1",
            quoted(&root)
        ));
    }
    let document = quoted(format!("{}/bench/document.typ", recorded::SOURCES).as_ref());
    let command =
        format!("{} compile --ignore-system-fonts {document} large.pdf", quoted(&program));
    let title = format!("a program of {} MB, DWARF", program.metadata().unwrap().len() / 1_000_000);
    let flags = "-F 999 --call-graph dwarf,16384";
    if let Some(large) = recorded::PerfData::new(inputs, &title, "perf", flags, &command) {
        let current = format!("current-perf {FLAT_REPORT}");
        let with_callers = "current-perf report --stdio -g none";
        what_is_hot(
            &large,
            &[
                ("the same by a current perf", &current),
                ("that with totals and inlined frames", with_callers),
            ],
        );
        to_records_and_svg(&large);
    }
}

/// `more_peers` take the file after `-i`.
fn what_is_hot(recording: &recorded::PerfData, more_peers: &[(&str, &str)]) {
    let recorded::PerfData { title, perf, file, setup } = recording;
    let script = |command: String| format!("{setup}; {command} 2> /dev/null");
    let mut peers = vec![("perf report, flat", script(format!("{perf} {FLAT_REPORT} -i {file}")))];
    peers.extend(more_peers.iter().map(|(label, it)| (*label, script(format!("{it} -i {file}")))));
    if has("samply") {
        peers.push(("samply import", script(format!("samply import -s -o samply.json {file}"))));
    }
    let ours = [("pscat-top FILE", script(format!("pscat-top {file}")))];
    compare_with_fastest(&format!("What is hot in {title}"), &peers, &ours);
}

fn to_records_and_svg(recorded::PerfData { title, perf, file, setup }: &recorded::PerfData) {
    // Without this flag, perf 6.1 takes minutes over a large program.
    let theirs = format!("{setup}; {perf} script --no-inline -i {file} 2> /dev/null");
    let ours = format!("{setup}; pscat-data --quiet {file}");
    let rows = [
        ("perf script --no-inline", theirs.clone()),
        ("pscat-data", ours.clone()),
        ("pscat-data --no-inline", format!("{ours} --no-inline")),
        ("pscat-data --srcline", format!("{ours} --srcline")),
    ];
    compare(&format!("The samples of {title}"), &rows);
    let draw = "inferno-collapse-perf -q | inferno-flamegraph -q";
    let rows = [
        ("perf script --no-inline | inferno", format!("{theirs} | {draw}")),
        ("pscat-report --svg FILE", format!("{setup}; pscat-report --quiet --svg {file}")),
        (
            "pscat-data --no-inline --merge | pscat-report --svg",
            format!("{ours} --no-inline --merge | pscat-report --quiet --svg"),
        ),
    ];
    compare(&format!("An SVG of {title}"), &rows);
}

/// Both tools without a flag, so that both look for inlined frames.
fn with_inlined_frames(recorded::PerfData { title, perf, file, setup }: &recorded::PerfData) {
    let rows = [
        ("perf script", format!("{setup}; {perf} script -i {file} 2> /dev/null")),
        ("pscat-data", format!("{setup}; pscat-data --quiet {file}")),
    ];
    compare(&format!("The samples of {title}, with no flags"), &rows);
}

/// Writes a recording of so many samples. It does so piece by piece, since the peak memory of
/// this process would count as that of the programs that it starts.
type Generator = fn(u32, &mut dyn Write) -> io::Result<()>;

fn growth(inputs: &Inputs) {
    let kinds: [(&str, Generator); 3] = [
        ("perf.data with a process for each 100 samples", |samples, out| busy(samples, true, out)),
        ("the same without round markers", |samples, out| busy(samples, false, out)),
        ("a protobuf", protobuf),
    ];
    for (index, (title, write)) in kinds.into_iter().enumerate() {
        let rows = [("200,000 samples", 200_000), ("2,000,000 samples", 2_000_000)];
        let rows = rows.map(|(label, samples)| {
            let name = format!("recording-{index}-{samples}");
            let file = inputs.generated(&name, |out| write(samples, out));
            (label, format!("pscat-data --quiet {file}"))
        });
        compare(&format!("pscat-data on {title}"), &rows);
    }
}

/// A machine that runs one short program after another.
fn busy(samples: u32, has_rounds: bool, out: &mut dyn Write) -> io::Result<()> {
    let mut perf = PerfData::new();
    out.write_all(&perf.pipe())?;
    (2..samples / 100 + 2).try_for_each(|pid| {
        perf.fork(1, pid, pid).exec(pid, "app").map(pid, 0, 4096, 0, "/app");
        (0..100).for_each(|at| _ = perf.sample(pid, &[at * 40; 8]));
        perf.exit(pid, pid);
        if has_rounds && pid % 20 == 0 {
            perf.end_round();
        }
        out.write_all(&std::mem::take(&mut perf.records))
    })
}

fn protobuf(samples: u32, out: &mut dyn Write) -> io::Result<()> {
    out.write_all(&Proto::record().map(0, "/app").0)?;
    (1..=samples.into())
        .try_for_each(|time| out.write_all(&Proto::default().sample(time, &[time % 4096; 8]).0))
}
