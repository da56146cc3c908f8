//! `make bench`: our tools timed beside their peers. pscat-performance(7) has the method.
//!
//! Arguments that name files replace the default `perf script` text; any others choose groups.

mod calls;
mod cat;
mod data;
mod edit;
mod growth;
mod heap;
mod import_json;
mod inputs;
mod jfr;
#[allow(dead_code)]
#[path = "../util/made_up.rs"]
mod made_up;
mod measure;
mod pipeline;
mod pprof;
mod recorded;
mod report;
mod run;
mod slow;
mod top;
mod verdicts;
mod versus;
mod wait;

use std::path::PathBuf;

use inputs::Inputs;

type Group = (&'static str, fn(&Inputs));

const GROUPS: &[Group] = &[
    ("pipeline", pipeline::run),
    ("cat", cat::run),
    ("top", top::run),
    ("data", data::run),
    ("large", data::run_large),
    ("run", run::run),
    ("jfr", jfr::run),
    ("edit", edit::run),
    ("import-json", import_json::run),
    ("calls", calls::run),
    ("pprof", pprof::run),
    ("heap", heap::run),
    ("report", report::run),
    ("wait", wait::run),
    ("slow", slow::run),
    ("growth", growth::run),
    ("verdicts", verdicts::run),
    ("versus", versus::run),
];

fn main() {
    let args = std::env::args().skip(1).filter(|arg| !arg.starts_with("--"));
    let (chosen, files): (Vec<String>, Vec<String>) =
        args.partition(|arg| GROUPS.iter().any(|(name, _)| name == arg));
    let inputs = Inputs::new(files.into_iter().map(PathBuf::from).collect());
    for (name, run) in GROUPS {
        if chosen.is_empty() || chosen.iter().any(|chosen| chosen == name) {
            run(&inputs);
        }
    }
}
