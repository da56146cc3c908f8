//! pscat-run: run a command under the right recorder, and write its samples as records.

use std::io::IsTerminal;
use std::time::Duration;

use pscat::cli::{self, Argument, Flag, Role, Session, Tool};
use pscat::io::quote;
use pscat::launch::{self, Ending, Pid, Plan, Recorder, Summary, Target};
use pscat::record::heap::{Blocks, Quantity};
use pscat::{Error, Result, Sample};

#[derive(Default)]
struct Options {
    wall: bool,
    heap: bool,
    elapsed: bool,
    span: Option<Vec<u8>>,
    pid: Option<Pid>,
    duration: Option<Duration>,
    rate: Option<u32>,
    dense: bool,
    recorder: Option<Recorder>,
}

const RUN: Tool<Options> = Tool {
    name: "pscat-run",
    about: "run a command under the right recorder, and write records",
    role: Role::Reader,
    operands: "COMMAND [ARG]...",
    example: "pscat-run ./app | pscat-report > app.html\n\
              pscat-run python3 job.py | pscat-lines score",
    flags: &[
        Flag::switch("wall", "count the time spent waiting too", |o| o.wall = true),
        Flag::switch("heap", "record allocations instead, with heaptrack", |o| o.heap = true),
        Flag::value(
            "span",
            "FUNCTION",
            "also time each call of this, for pscat-slow",
            |o, name| {
                let is_blank = name.as_bytes().trim_ascii().is_empty();
                cli::refuse([
                    (is_blank, "the name is empty"),
                    (o.span.replace(name.into_bytes()).is_some(), "only one function can be timed"),
                ])
            },
        ),
        Flag::switch("elapsed", "share the elapsed time among the threads", |o| o.elapsed = true),
        Flag::value("pid", "PID", "attach to this process instead", set_pid).short('p'),
        Flag::value("duration", "TIME", "stop after this long, such as 30s", |o, time| {
            let nanos = time.nanos()?;
            o.duration = Some(Duration::from_nanos(nanos));
            cli::refuse([(nanos == 0, "the time is zero")])
        }),
        Flag::value("rate", "N", "take N samples a second in each thread", |o, rate| {
            o.rate = Some(rate.integer()?);
            cli::refuse([(o.rate == Some(0), "the rate is zero")])
        }),
        Flag::switch("dense", "take more samples, for a short run", |o| o.dense = true),
        Flag::value(
            "recorder",
            "NAME",
            "perf, v8, jfr or py-spy (default: by language)",
            set_recorder,
        )
        .choices(Recorder::NAMES),
    ],
    common: &[],
};

fn set_pid(options: &mut Options, number: Argument) -> Result<()> {
    let pid = Pid::from_raw(number.integer::<i32>()?.max(0));
    let pid = pid.ok_or_else(|| number.is_not("a process id"))?;
    cli::refuse([(options.pid.replace(pid).is_some(), "only one process can be attached to")])
}

fn set_recorder(options: &mut Options, name: Argument) -> Result<()> {
    Recorder::named(&name).map(|it| options.recorder = Some(it))
}

fn main() -> std::process::ExitCode {
    RUN.run(|options, session| {
        let Options { wall, heap, elapsed, span, pid, duration, rate, dense, recorder } = options;
        let (needs_perf, is_other) = (elapsed || span.is_some(), |it| it != Recorder::Perf);
        let is_of_time = wall || needs_perf || dense || rate.is_some() || recorder.is_some();
        cli::refuse([
            (heap && is_of_time, "--heap counts every allocation, and takes no option for time"),
            (elapsed && span.is_some(), "choose --span or --elapsed"),
            (needs_perf && recorder.is_some_and(is_other), "--span and --elapsed need perf"),
        ])?;
        let target = match (session.common.command.split_first(), pid) {
            (Some((program, args)), None) => {
                Target::Command { program: program.clone(), args: args.to_vec() }
            }
            (None, Some(pid)) => Target::Process(pid),
            (None, None) => return Err(Error::usage("give a command, or -p and a process id")),
            (Some(_), Some(_)) => return Err(Error::usage("choose a command or -p")),
        };
        let (wall, dense) = (wall || needs_perf, dense || span.is_some());
        let recorder = recorder.or(heap.then_some(Recorder::Heaptrack));
        let plan = Plan { target, recorder, wall, elapsed, span, duration, rate, dense };
        let is_watched = std::io::stdout().is_terminal();
        let ending = if is_watched { summarize(&plan, session) } else { write(&plan, session) }?;
        match (ending, &plan.target) {
            (Ending::Finished | Ending::Stopped, _) => Ok(()),
            (Ending::Terminated, _) => Err(Error::invalid("SIGTERM ended the recording")),
            (Ending::Failed(how), Target::Command { program, .. }) => {
                Err(Error::invalid(format!("{} {how}", quote(program.as_encoded_bytes()))))
            }
            (Ending::Failed(how), Target::Process(_)) => {
                Err(Error::invalid(format!("the recorder {how}")))
            }
        }
    })
}

fn write(plan: &Plan, session: &Session) -> Result<Ending> {
    let (out, tags) = (session.out(), &session.common.tags);
    launch::record(plan, session.diagnostics(), out, &mut |sample| {
        out.with(|out| sample.write_tagged(tags, out))?
    })
}

fn summarize(plan: &Plan, session: &Session) -> Result<Ending> {
    let (out, diagnostics) = (session.out(), session.diagnostics());
    let is_heap = plan.recorder == Some(Recorder::Heaptrack);
    let mut summary = if is_heap { Summary::by_event() } else { Summary::new() }?;
    let is_shown = |sample: &Sample| {
        let is_bytes = |blocks: &Blocks| sample.event == blocks.event(Quantity::Bytes);
        !is_heap || Blocks::TOTALS.iter().any(is_bytes)
    };
    let add = &mut |sample: &Sample| {
        if is_shown(sample) { summary.add(sample, &session.common.tags) } else { Ok(()) }
    };
    let ending = launch::record(plan, diagnostics, out, add)?;
    if let Some(table) = summary.finish(diagnostics)? {
        let again = launch::shell_line(std::env::args_os());
        writeln!(out, "{table}\nFor a page to explore:\n  {again} | pscat-report > profile.html")?;
        if plan.span.is_some() {
            writeln!(out, "For what the slowest calls did:\n  {again} | pscat-slow")?;
        }
    }
    Ok(ending)
}
