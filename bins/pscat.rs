//! pscat: turn the text of `perf script` into records.

use pscat::cli::{Flag, Role, Tool};
use pscat::read::perf_script::parallel::{self, ParallelText};
use pscat::read::perf_script::{LoneId, PerfText};
use pscat::read::weight::Weight;

#[derive(Default)]
struct Options {
    reader: PerfText,
    jobs: Option<usize>,
}

const PSCAT: Tool<Options> = Tool {
    name: "pscat",
    about: "turn the text of perf script into records",
    role: Role::Reader,
    operands: "[FILE]...",
    example: "perf script | pscat | psfilter --cpu 3 | pscat-fold | flamegraph.pl > cpu3.svg",
    flags: &[
        Flag::value("id", "pid|tid", "what a lone id is (default tid)", |o: &mut Options, v| {
            v.one_of(&[("pid", LoneId::Pid), ("tid", LoneId::Tid)]).map(|id| o.reader.lone_id = id)
        })
        .choices(&["pid", "tid"]),
        Flag::value("weight", "FIELD", "take the value from a tracepoint's payload", |o, v| {
            o.reader.weight = Some(Weight::new(v.into_bytes()));
            Ok(())
        }),
        Flag::switch("switches", "write context switches too", |o| o.reader.switches = true),
        Flag::value("jobs", "N", "parse on N threads; 0 for all CPUs", |o: &mut Options, v| {
            v.integer().map(|jobs| o.jobs = Some(jobs))
        })
        .short('j'),
    ],
};

fn main() -> std::process::ExitCode {
    PSCAT.run(|Options { reader, jobs }, session| {
        let (tags, out) = (session.tags().clone(), session.out().clone());
        let write = move |records: &[u8]| out.write(records);
        session.convert(&mut ParallelText::new(reader, parallel::jobs(jobs), tags, write))
    })
}
