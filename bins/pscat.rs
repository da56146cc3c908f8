//! pscat: turn the text of `perf script` into records.

use pscat::cli::{Flag, Role, Tool};
use pscat::read::perf_script::{LoneId, PerfText};
use pscat::read::weight::Weight;

const PSCAT: Tool<PerfText> = Tool {
    name: "pscat",
    about: "turn the text of perf script into records",
    role: Role::Reader,
    operands: "[FILE]...",
    example: "perf script | pscat | psfilter --cpu 3 | pscat-fold | flamegraph.pl > cpu3.svg",
    flags: &[
        Flag::value("id", "pid|tid", "what a lone id is (default tid)", |o: &mut PerfText, v| {
            v.one_of(&[("pid", LoneId::Pid), ("tid", LoneId::Tid)]).map(|id| o.lone_id = id)
        })
        .choices(&["pid", "tid"]),
        Flag::value("weight", "FIELD", "take the value from a tracepoint's payload", |o, v| {
            o.weight = Some(Weight::new(v.into_bytes()));
            Ok(())
        }),
        Flag::switch("switches", "write context switches and losses too", |o| o.switches = true),
    ],
};

fn main() -> std::process::ExitCode {
    PSCAT.run(|mut reader, session| session.convert(&mut reader))
}
