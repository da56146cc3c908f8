//! pscat: turn the text of `perf script` into records.

use pscat::cli::common::{JOBS, SWITCHES, WEIGHT};
use pscat::cli::{Common, Flag, Role, Tool};
use pscat::read::perf_script::parallel::{self, ParallelText};
use pscat::read::perf_script::{LoneId, PerfText};
use pscat::read::weight::Weight;

const PSCAT: Tool<PerfText> = Tool {
    name: "pscat",
    about: "turn the text of perf script into records",
    role: Role::Reader,
    operands: "[FILE]...",
    example: "perf script | pscat | psfilter --cpu 3 | pscat-fold | flamegraph.pl > cpu3.svg",
    flags: &[Flag::value(
        "id",
        "pid|tid",
        "what a lone id is (default tid)",
        |o: &mut PerfText, v| {
            v.one_of(&[("pid", LoneId::Pid), ("tid", LoneId::Tid)]).map(|id| o.lone_id = id)
        },
    )
    .choices(&["pid", "tid"])],
    common: &[WEIGHT, SWITCHES, JOBS],
};

fn main() -> std::process::ExitCode {
    PSCAT.run(|mut reader, session| {
        let Common { ref weight, switches, jobs, .. } = session.common;
        (reader.weight, reader.switches) = (weight.clone().map(Weight::new), switches);
        session.convert(&mut ParallelText::new(reader, parallel::jobs(jobs)))
    })
}
