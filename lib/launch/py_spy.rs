//! Python, by py-spy.
//!
//! Most systems let a process read only its descendants, so py-spy starts the command. It would
//! mix its messages with the command's output and keep its status to itself, so a shell stands on
//! each side of it, and descriptor 9 carries standard error past it.

use std::fs::{self, File};
use std::process::Command;

use super::process::Process;
use super::scratch::Scratch;
use super::watch::Heartbeat;
use super::{Ending, Failure, Job, Target, kit, program};
use crate::format::Sink;
use crate::io::{Error, Result, printable};
use crate::record::{Frame, Stack};

/// py-spy stops the program for each sample.
const RATE: u32 = 199;

const BEFORE: &str = r#"exec "$@" 9>&2 2>&1"#;
/// `$0` is the file for the status, and `$1` the user's own `TMPDIR`.
const AFTER: &str = r#"
    if [ -n "$1" ]; then TMPDIR=$1; else unset TMPDIR; fi; shift
    trap : INT; (exec "$@" >&9 2>&9 9>&-); echo $? > "$0""#;

pub(super) fn record(job: &Job<'_>, sink: Sink<'_>) -> Result<Ending> {
    if program::find("py-spy").is_none() {
        return Err(Error::invalid(
            "py-spy, which records Python, is not installed; type `pipx install py-spy`, or \
            `pip install py-spy` in a virtual environment",
        ));
    }
    let scratch = Scratch::new()?;
    let log = File::create(scratch.path("log")).map_err(Error::spilling)?;
    let mut py_spy = Process::recorder(command(job, &scratch).stdout(log))?;
    let watch = &job.watch;
    let own_ending = Heartbeat::new(job.out).during(|| py_spy.run(watch, || ()));
    let [status, log] =
        ["status", "log"].map(|name| fs::read_to_string(scratch.path(name)).unwrap_or_default());
    let has_profile = scratch.path("profile").exists();
    let ending = match status.trim().parse() {
        _ if own_ending == Ending::Stopped => Ending::Stopped,
        Ok(0) => Ending::Finished,
        Ok(status) => Ending::Failed(Failure::Status(status)),
        Err(_) if has_profile => Ending::Finished,
        Err(_) => {
            // py-spy has killed the shell and left the command running.
            py_spy.end();
            return Err(refusal(&log));
        }
    };
    if !has_profile {
        if is_denied(&log) {
            return Err(refusal(&log));
        }
        if log.contains("Sampling process") {
            job.lose("py-spy ended before it wrote its samples", sink)?;
        }
        return Ok(ending);
    }
    let mut own_frames = Stack::default();
    kit::import(job, &scratch.path("profile"), |sample| {
        own_frames.clear();
        sample.stack.frames().skip_while(is_process).for_each(|frame| own_frames.push(frame));
        std::mem::swap(&mut sample.stack, &mut own_frames);
        // A thread has a name only if the program uses the module `threading`.
        if sample.comm.as_text().as_encoded().is_empty() {
            sample.comm.set("python");
        }
        sample.event.set(if job.plan.wall { "wall_ns" } else { "cpu" });
        sink(sample)
    })?;
    Ok(ending)
}

fn command(job: &Job<'_>, scratch: &Scratch) -> Command {
    let mut command = Command::new("/bin/sh");
    // py-spy has a temporary file, which it leaves behind if it is killed.
    command.env("TMPDIR", scratch.path(""));
    command.args(["-c", BEFORE, "sh", "py-spy", "record", "--format=speedscope"]);
    command.args(["--subprocesses", "--full-filenames", "--output"]).arg(scratch.path("profile"));
    command.arg(format!("--rate={}", job.plan.rate_or(RATE)));
    if job.plan.dense {
        command.arg("--nonblocking");
    }
    if job.plan.wall {
        command.arg("--idle");
    }
    match &job.plan.target {
        Target::Command { program, args } => {
            command.args(["--", "/bin/sh", "-c", AFTER]).arg(scratch.path("status"));
            command.arg(std::env::var_os("TMPDIR").unwrap_or_default()).arg(program).args(args)
        }
        Target::Process(pid) => command.arg(format!("--pid={pid}")),
    };
    command
}

/// py-spy puts a frame for each process at the root, with its whole command line as the name.
fn is_process(frame: &Frame<'_>) -> bool {
    frame.symbol.as_encoded().starts_with(b"process ")
}

fn is_denied(log: &str) -> bool {
    log.contains("Permission") || log.contains("not permitted")
}

/// The error for a py-spy that wrote no profile.
fn refusal(log: &str) -> Error {
    if is_denied(log) {
        return Error::invalid(
            "py-spy may not read that process; put `sudo env \"PATH=$PATH\"` before pscat-run, \
            or give a container CAP_SYS_PTRACE",
        );
    }
    let reason = log.lines().find_map(|line| line.strip_prefix("Error: "));
    let reason = printable(reason.unwrap_or(log.trim()).as_bytes());
    Error::invalid(format!("py-spy could not record: {reason}; try --recorder perf"))
}
