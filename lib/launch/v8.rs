//! Node.js, by V8's own profiler.
//!
//! `node --cpu-prof` writes nothing after Ctrl-C, and does not reach the programs that npm starts.
//! So every thread of every Node.js process loads `preload.cjs`, which says how the two talk.

use std::path::Path;
use std::process::Command;
use std::time::Duration;

use super::process::{Process, is_running};
use super::scratch::Scratch;
use super::watch::{Heartbeat, wait_until};
use super::{Ending, Job, Pid, Target, kit, program};
use crate::format::Sink;
use crate::io::{Error, Result};
use crate::record::{Frame, Sample};

const RATE: u32 = 997;
const PRELOAD: &str = "pscat-run.cjs";
/// How long the threads have to write their profiles, when told to.
const PATIENCE: Duration = Duration::from_secs(10);

pub(super) fn record(job: &Job<'_>, sink: Sink<'_>) -> Result<Ending> {
    let Target::Command { program, args } = &job.plan.target else {
        return Err(Error::usage("V8's profiler cannot attach to a process"));
    };
    let scratch = Scratch::new()?;
    scratch.write(PRELOAD, include_str!("preload.cjs"))?;
    let microseconds = (1_000_000 / job.plan.rate_or(RATE)).max(1);
    scratch.write("interval", &microseconds.to_string())?;
    let require = format!("--require \"{}/{PRELOAD}\"", scratch.quotable()?);
    let options = program::with_options("NODE_OPTIONS", &require);
    let mut node = Process::command(Command::new(program).args(args).env("NODE_OPTIONS", options))?;
    let watch = &job.watch;
    let ending = Heartbeat::new(job.out).during(|| {
        let ending = node.run(watch, || ask_for_profiles(&scratch));
        // The command may have left processes running.
        ask_for_profiles(&scratch);
        ending
    });
    for path in scratch.files("cpuprofile") {
        let Some((pid, thread)) = ids(&path) else { continue };
        let name = if thread == 0 { "node".into() } else { format!("worker {thread}") };
        kit::import(job, &path, |sample| {
            if is_of_preload(sample) || !job.plan.wall && is_waiting(sample) {
                return Ok(());
            }
            // V8 does not know a worker's id in the kernel.
            (sample.pid, sample.tid) = (Some(pid.into()), (thread == 0).then_some(pid.into()));
            sample.comm.set(&name);
            if job.plan.wall {
                sample.event.set("wall_ns");
            }
            sink(sample)
        })?;
    }
    for (pid, _) in scratch.files("running").iter().filter_map(|path| ids(path)) {
        job.lose(
            format_args!("a thread of process {pid} ended before it wrote its samples"),
            sink,
        )?;
    }
    Ok(ending)
}

fn ask_for_profiles(scratch: &Scratch) {
    let is_alive = |(pid, _)| Pid::from_raw(pid).is_some_and(is_running);
    let are_written = || !scratch.files("running").iter().filter_map(|it| ids(it)).any(is_alive);
    if !scratch.path("stop").exists() && scratch.write("stop", "").is_ok() {
        wait_until(PATIENCE, are_written);
    }
}

/// The process and the thread in a name like `812-0.cpuprofile`.
fn ids(path: &Path) -> Option<(i32, u32)> {
    let (pid, thread) = path.file_stem()?.to_str()?.split_once('-')?;
    Some((pid.parse().ok()?, thread.parse().ok()?))
}

/// V8 samples by the wall clock, and does not know that waiting for a child is no work.
fn is_waiting(sample: &Sample) -> bool {
    let awaits_child = |frame: Frame<'_>| {
        frame.dso == "node:internal/child_process"
            && frame.symbol.as_encoded().starts_with(b"spawnSync")
    };
    sample.event.as_text() == "idle" || sample.stack.frames().any(awaits_child)
}

fn is_of_preload(sample: &Sample) -> bool {
    sample.stack.frames().any(|frame| frame.dso.as_encoded().ends_with(PRELOAD.as_bytes()))
}
