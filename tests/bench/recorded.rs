//! Recordings that perf makes for the benchmarks.

use crate::inputs::Inputs;
use crate::measure::{quoted, run, shell};

pub const SOURCES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests");
pub const FRAME_POINTERS: &str = "-F 20000 -g";
pub const DWARF: &str = "-F 2500 --call-graph dwarf";

pub struct PerfData {
    pub title: String,
    /// The command that recorded it.
    pub perf: &'static str,
    /// Quoted for the shell.
    pub file: String,
    /// What a script that reads it starts with.
    pub setup: String,
}

impl PerfData {
    /// `None` if `perf` cannot record here.
    pub fn new(
        inputs: &Inputs,
        title: &str,
        perf: &'static str,
        flags: &str,
        command: &str,
    ) -> Option<PerfData> {
        let name = format!("{title} {perf}.data");
        let [file, home] = [&name, ""].map(|name| quoted(&inputs.path(name)));
        // perf keeps its build-id cache under the home directory, and all the programs use it.
        let setup = format!("exec < /dev/null; cd {home}; export HOME={home}");
        // perf puts its own directory first on the path, and a Python that is there may not run.
        let record = format!(r#"{perf} record -q -e cpu-clock {flags} -o {file} env "PATH=$PATH""#);
        let record = format!("[ -e {file} ] || {record} {command} > /dev/null");
        let script = format!("{setup}; {record}; pscat-data --quiet {file} | wc -l");
        let outcome = shell(&script).output().unwrap();
        let Ok(samples @ 1..) = String::from_utf8_lossy(&outcome.stdout).trim().parse::<u64>()
        else {
            println!("({perf} cannot record here, so {title} is left out)");
            return None;
        };
        let megabytes = inputs.path(&name).metadata().unwrap().len() / 1_000_000;
        let title = format!("{title}, by {perf}: {samples} samples in {megabytes} MB");
        Some(PerfData { title, perf, file, setup })
    }

    pub fn of_cpp(inputs: &Inputs, title: &str, flags: &str) -> Option<PerfData> {
        PerfData::new(inputs, title, "perf", flags, &format!("{} 220", cpp_program(inputs)))
    }

    /// `mix` is the first two arguments of runtimes.sh.
    pub fn of_runtimes(
        inputs: &Inputs,
        title: &str,
        perf: &'static str,
        flags: &str,
        mix: &str,
    ) -> Option<PerfData> {
        let script = quoted(format!("{SOURCES}/bench/runtimes.sh").as_ref());
        PerfData::new(inputs, title, perf, flags, &format!("{script} {mix} ."))
    }

    /// Node.js, Python and g++, with about 14 frames in a sample.
    pub fn usual(inputs: &Inputs) -> Option<PerfData> {
        PerfData::of_runtimes(inputs, "runtimes, frame pointers", "perf", FRAME_POINTERS, "6 80")
    }
}

/// The quoted path of a C++ program, which takes the number of its rounds.
pub fn cpp_program(inputs: &Inputs) -> String {
    let (path, source) = (inputs.path("words"), format!("{SOURCES}/data/live/words.cpp"));
    if !path.exists() {
        let (source, path) = (quoted(source.as_ref()), quoted(&path));
        run(&format!("c++ -O2 -g -fno-omit-frame-pointer {source} -o {path}"));
    }
    quoted(&path)
}
