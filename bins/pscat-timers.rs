//! pscat-timers: turn tasklet timer chains into records.

use std::path::PathBuf;

use pscat::Result;
use pscat::cli::{Flag, Role, Session, Tool};
use pscat::read::timers::figures::MODES;
use pscat::read::timers::{Contexts, Timers};

#[derive(Default)]
struct Options {
    mode: Option<usize>,
    contexts: Option<PathBuf>,
}

const TIMERS: Tool<Options> = Tool {
    name: "pscat-timers",
    about: "turn tasklet timer chains into records",
    role: Role::Reader,
    operands: "[FILE]...",
    example: "pscat-timers chains.jsonl | pscat-calls --event cpu_ns --peek DB::Query",
    flags: &[
        Flag::value(
            "mode",
            "MODE",
            "write one measure, such as wallclock or cputime",
            |o: &mut Options, v| v.one_of(MODES).map(|event| o.mode = Some(event)),
        )
        .choices(&[
            "wallclock",
            "usertime",
            "kerneltime",
            "cputime",
            "nocputime",
            "real",
            "membytes",
            "memblocks",
        ]),
        Flag::path(
            "memory-contexts",
            "FILE",
            "take bytes and blocks from this table",
            |o, path| o.contexts = Some(path),
        ),
    ],
    common: &[],
};

fn main() -> std::process::ExitCode {
    TIMERS.run(convert)
}

fn convert(Options { mode, contexts }: Options, session: &Session) -> Result<()> {
    let contexts = match contexts {
        Some(path) => Contexts::read(session.inputs.open(&path)?)?,
        None => Contexts::default(),
    };
    session.convert(&mut Timers { mode, contexts })
}
