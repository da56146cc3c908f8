//! pscat-data against `perf script`, and its memory as recordings grow.

#[allow(dead_code, reason = "the tests use the rest")]
#[path = "../util/synthetic.rs"]
mod synthetic;

use std::io::{self, Write};

use crate::inputs::Inputs;
use crate::measure::{self, compare, has, quoted, shell};
use synthetic::{PerfData, Proto};

/// The arguments of runtimes.sh for 20, 14 and 9 frames in a sample.
const DEEP: &str = "4 160";
const MIDDLING: &str = "7 80";
const SHALLOW: &str = "7 35";

pub fn run(inputs: &Inputs) {
    if has("perf") && has("c++") {
        let c = "cc -O1 -pthread $DATA/demo/indexer.c";
        let cpp = "c++ -O2 $DATA/live/words.cpp";
        against_perf(inputs, "C with frame pointers", c, "-F 20000 -g", 100_000);
        against_perf(inputs, "C++ with frame pointers", cpp, "-F 20000 -g", 100_000);
        against_perf(inputs, "C++ with DWARF", cpp, "-F 2000 --call-graph dwarf", 15_000);
    }
    if ["perf", "c++", "node", "python3", "inferno-flamegraph"].into_iter().all(has) {
        for mix in [DEEP, MIDDLING, SHALLOW] {
            runtimes(inputs, "perf", mix);
        }
        if has("current-perf") {
            runtimes(inputs, "current-perf", DEEP);
        }
    }
    growth(inputs);
}

/// The way to a flame graph of Node.js, Python and g++. A current perf lists no build ids.
fn runtimes(inputs: &Inputs, perf: &str, mix: &str) {
    let [data, home] = ["runtimes.data", ""].map(|name| quoted(&inputs.path(name)));
    let work = quoted(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/bench/runtimes.sh").as_ref());
    let setup = format!("exec < /dev/null; export HOME={home}");
    measure::run(&format!("rm -f {data}"));
    // perf puts its own directory first on the path, and a Python that is there may not run.
    let work = format!(r#"env "PATH=$PATH" {work}"#);
    let record = format!("{perf} record -q -e cpu-clock -F 20000 -g -o {data} {work} {mix} {home}");
    let outcome = shell(&format!("{setup}; {record}; pscat-data --quiet {data} | wc -l")).output();
    let Ok(taken @ 1..) = String::from_utf8_lossy(&outcome.unwrap().stdout).trim().parse::<u64>()
    else {
        return println!("({perf} cannot record here, so Node.js, Python and g++ are left out)");
    };
    let title = format!("{taken} samples of Node.js, Python and g++, recorded by {perf} ({mix})");
    let theirs = format!("{setup}; {perf} script --no-inline -i {data} 2> /dev/null");
    let ours = format!("{setup}; pscat-data --quiet {data}");
    let rows = [
        ("perf script --no-inline", theirs.clone()),
        ("pscat-data", ours.clone()),
        ("pscat-data --no-inline", format!("{ours} --no-inline")),
        ("pscat-data --merge", format!("{ours} --merge")),
    ];
    compare(&format!("pscat-data on {title}"), &rows);
    let draw = "pscat-report --quiet --svg";
    let rows = [
        (
            "perf script | inferno",
            format!("{theirs} | inferno-collapse-perf -q | inferno-flamegraph -q"),
        ),
        ("pscat-data --no-inline | pscat-report", format!("{ours} --no-inline | {draw}")),
        (
            "pscat-data --no-inline --merge | pscat-report",
            format!("{ours} --no-inline --merge | {draw}"),
        ),
    ];
    compare(&format!("An SVG of {title}"), &rows);
}

/// Records a program for longer and longer, until there are enough samples.
fn against_perf(inputs: &Inputs, title: &str, build: &str, flags: &str, samples: u64) {
    let [app, data, home] = ["app", "perf.data", ""].map(|name| quoted(&inputs.path(name)));
    // perf keeps its build-id cache under the home directory, and both programs use it.
    let setup = format!("exec < /dev/null; export HOME={home}");
    let sources = quoted(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data").as_ref());
    measure::run(&format!("DATA={sources}; {build} -g -fno-omit-frame-pointer -o {app}"));
    let (mut rounds, mut taken) = (20, 0);
    while taken < samples {
        let record = format!("perf record -q -e cpu-clock {flags} -o {data} {app} {rounds}");
        let script = format!("{setup}; {record}; pscat-data --quiet {data} | wc -l");
        let outcome = shell(&script).output().unwrap();
        taken = String::from_utf8_lossy(&outcome.stdout).trim().parse().unwrap_or(0);
        if taken == 0 {
            return println!("(perf cannot record here, so {title} is left out)");
        }
        rounds = rounds * samples * 11 / 10 / taken + 1;
    }
    let row = |label, command: &str| (label, format!("{setup}; {command} {data}"));
    let rows = [
        row("perf script", "perf script 2> /dev/null -i"),
        row("pscat-data", "pscat-data --quiet"),
        row("pscat-data --no-inline", "pscat-data --quiet --no-inline"),
        row("pscat-data --srcline", "pscat-data --quiet --srcline"),
    ];
    compare(&format!("pscat-data on {taken} samples of {title}"), &rows);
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
