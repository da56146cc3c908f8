//! Native code, by perf.
//!
//! ```text
//! perf record -o - ─ backlog ─ pscat-data ─ pscat-wait, for wall time ─ sink
//! ```
//!
//! Release builds keep no frame pointers, so perf copies the stack at each sample and pscat-data
//! unwinds it. The copies go through pipes, and only the names are kept.

mod advice;
mod backlog;
mod function;
mod limits;
mod probes;

use std::io::{BufRead, BufReader};
use std::process::{ChildStdout, Command, Stdio};

use self::advice::{Runtimes, install_line, reword};
use self::function::Function;
use self::limits::{Privileges, Sampling};
use self::probes::Probes;
use super::kit::Stage;
use super::process::Process;
use super::{Ending, Job, Recorder, Target, cannot, program};
use crate::format::Sink;
use crate::io::{Error, Result, valid_unicode};

/// A busy program leaves the CPU far more often than it is sampled, so less is copied then.
const COPY_AT_SWITCH: u32 = 16 << 10;
/// Only the innermost functions of a waker are of use.
const COPY_AT_WAKING: u32 = 2 << 10;

pub(super) fn record(job: &Job<'_>, sink: Sink<'_>) -> Result<Ending> {
    if program::find("perf").is_none() {
        return Err(Error::invalid(format!("perf is not installed; type `{}`", install_line())));
    }
    let function = job.plan.span.as_ref().map(|name| function::find(job, name)).transpose()?;
    let privileges = Privileges::own(job.plan);
    let mut probes = function.as_ref().map(|it| probe(it, &privileges)).transpose()?;
    let (mut data, to_data) = Stage::fed("pscat-data", &reader_flags(job))?;
    let span = function.map(|function| format!("--span={}", valid_unicode(&function.name)));
    let flags = Vec::from_iter(span.as_deref().or(job.plan.elapsed.then_some("--elapsed")));
    let mut wait =
        job.plan.wall.then(|| Stage::start("pscat-wait", &flags, data.output())).transpose()?;
    let Some((mut perf, recording)) = start(job, &privileges, probes.as_mut())? else {
        return job.watch.signalled().ok_or_else(|| privileges.refusal(&job.plan.target));
    };
    let (watch, mut runtimes) = (&job.watch, Runtimes::default());
    let ending = std::thread::scope(|scope| {
        let relay = scope.spawn(|| backlog::relay(recording, to_data));
        let perf = scope.spawn(move || perf.run(watch, || ()));
        let read = wait.as_mut().unwrap_or(&mut data).read(job, |sample| {
            runtimes.add(sample);
            sink(sample)
        });
        if read.is_err() {
            watch.give_up();
        }
        let ending = perf.join().unwrap_or(Ending::Stopped);
        let relayed = relay.join().unwrap_or(Ok(()));
        read.and(relayed.map_err(|err| cannot("read from perf", &err))).map(|()| ending)
    })?;
    drop(probes);
    data.finish_rewording(job.diagnostics, reword)?;
    wait.map_or(Ok(()), |wait| wait.finish_rewording(job.diagnostics, reword))?;
    if let Some(lack) = privileges.lack(job.plan.wall) {
        job.warn(lack);
    }
    runtimes.advise(job);
    Ok(ending)
}

fn probe(function: &Function, privileges: &Privileges) -> Result<Probes> {
    let tracefs = limits::tracefs().filter(|_| privileges.sees_scheduler).ok_or_else(|| {
        Error::invalid(
            "--span needs root to set its probes; put `sudo` before pscat-run, and in a container \
            mount /sys/kernel/tracing",
        )
    })?;
    Probes::new(function, tracefs)
}

/// Starts perf and waits until it records. Returns `None` if it has failed, and said why.
fn start(
    job: &Job<'_>,
    privileges: &Privileges,
    probes: Option<&mut Probes>,
) -> Result<Option<(Process, BufReader<ChildStdout>)>> {
    let mut command = command(job, privileges, probes.as_deref());
    let mut perf = Process::recorder(command.stdout(Stdio::piped()))?;
    probes.into_iter().for_each(|probes| probes.lend_to(perf.pid()));
    let pipe = perf.take_stdout().expect("the output is a pipe");
    let _ = rustix::pipe::fcntl_setpipe_size(&pipe, 1 << 20);
    // perf writes its header once the events are open, and starts the command only after that.
    let mut recording = BufReader::new(pipe);
    let header = recording.fill_buf().map_err(|err| cannot("read from perf", &err))?;
    Ok((!header.is_empty()).then_some((perf, recording)))
}

fn command(job: &Job<'_>, privileges: &Privileges, probes: Option<&Probes>) -> Command {
    let Sampling { rate, copy, buffer } = Sampling::new(privileges, job.plan);
    let mut perf = Command::new("perf");
    perf.args(["record", "--quiet", "--output=-", "--clockid=monotonic"]);
    // These would write to ~/.debug, and add a second to each run.
    perf.args(["--no-buildid", "--no-buildid-cache", "--no-bpf-event"]);
    perf.arg(format!("--mmap-pages={}K", buffer >> 10));
    perf.arg(format!("--call-graph=dwarf,{copy}"));
    if job.plan.wall {
        perf.arg("--switch-events");
    }
    if job.plan.wall && privileges.sees_scheduler {
        // With `--freq`, perf would skip tracepoints too.
        perf.arg(format!("--event=cpu-clock/freq={rate},name=cpu-clock/"));
        for (event, copy) in [("switch", COPY_AT_SWITCH), ("waking", COPY_AT_WAKING)] {
            perf.arg(format!("--event=sched:sched_{event}/call-graph=dwarf,stack-size={copy}/"));
        }
        // This starts the wait of a new thread for its first turn.
        perf.arg("--event=sched:sched_wakeup_new/call-graph=no/");
    } else if privileges.sees_kernel {
        perf.args(["--event=cpu-clock", &format!("--freq={rate}")]);
    } else {
        // Current kernels refuse a user who asks for the kernel's part of a stack.
        perf.args(["--event=cpu-clock:u", &format!("--freq={rate}"), "--user-callchains"]);
    }
    perf.args(probes.into_iter().flat_map(Probes::flags));
    match &job.plan.target {
        // With the recording on standard output, perf gives the command standard error for that.
        Target::Command { program, args } => perf.arg("--").arg(program).args(args),
        Target::Process(pid) => perf.arg(format!("--pid={pid}")),
    };
    perf
}

fn reader_flags(job: &Job<'_>) -> Vec<&'static str> {
    let mut flags = vec!["--srcline"];
    if job.plan.wall {
        flags.push("--switches");
    }
    // V8's compiled code has no unwinding rules, and always keeps frame pointers.
    if job.suited == Recorder::V8 {
        flags.push("--guess-frames");
    }
    flags
}
