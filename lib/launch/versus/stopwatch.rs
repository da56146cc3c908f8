//! Times one run of a command.
//!
//! The recorder's own time and memory are not to count, so it is given a second pscat-versus to
//! run, which starts the command and takes its figures from the kernel. The two talk through files:
//!
//! ```text
//! SIDE.order    what to run
//! SIDE.ready    is there once the recorder has started
//! SIDE.output   what the command printed
//! SIDE.reading  how it went
//! ```

use std::ffi::OsString;
use std::fs::{self, File};
use std::io;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::{Duration, Instant};

use rustix::process::Pid;
use rustix::thread::{CpuSet, sched_getaffinity, sched_setaffinity};
use serde::{Deserialize, Serialize};
use wait4::Wait4;

use super::activity::Activity;
use crate::compare::versus::Timing;

const FLAG: &str = "--as-stopwatch";
/// How long the other command's recorder may take to start.
const PATIENCE: Duration = Duration::from_secs(10);

#[derive(Serialize, Deserialize)]
pub(super) struct Order {
    /// For `sh -c`.
    pub script: OsString,
    /// The CPU to share with the other command, and that one's name.
    pub together: Option<(usize, String)>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Reading {
    /// As `wait` gives it.
    pub status: i32,
    pub timing: Timing,
    /// See [`Activity::running_share`].
    pub running_share: f64,
    pub own_pid: u32,
}

/// The files of one side, by the start of their names.
pub(super) struct Stopwatch(pub PathBuf);

impl Stopwatch {
    /// Leaves the order, and returns the arguments that make this program carry it out.
    pub fn set(&self, order: &Order) -> io::Result<[OsString; 2]> {
        for last_run in ["ready", "reading"] {
            fs::remove_file(self.file(last_run)).ok();
        }
        fs::write(self.file("order"), serde_json::to_vec(order)?)?;
        Ok([FLAG.into(), self.0.clone().into()])
    }

    /// Absent unless the command has ended.
    pub fn reading(&self) -> Option<Reading> {
        serde_json::from_slice(&fs::read(self.file("reading")).ok()?).ok()
    }

    pub fn file(&self, extension: &str) -> PathBuf {
        self.0.with_extension(extension)
    }

    fn time(&self) -> io::Result<()> {
        let Order { script, together } = serde_json::from_slice(&fs::read(self.file("order"))?)?;
        let (mut command, output) = (Command::new("/bin/sh"), File::create(self.file("output"))?);
        command.arg("-c").arg(script).stdout(output.try_clone()?).stderr(output);
        let own_cpus = sched_getaffinity(None)?;
        if let Some((cpu, other)) = together {
            self.join(cpu, &self.0.with_file_name(other).with_extension("ready"))?;
        }
        let cpus = std::thread::available_parallelism()?.get();
        let started = Instant::now();
        let mut child = command.spawn()?;
        sched_setaffinity(None, &own_cpus)?;
        let (pid, (ended, has_ended)) = (Pid::from_child(&child), channel::<()>());
        let watcher = std::thread::Builder::new().spawn(move || {
            let has_ended = |pause| has_ended.recv_timeout(pause) != Err(RecvTimeoutError::Timeout);
            Activity::watch(pid, cpus, has_ended)
        })?;
        let wait4::ResUse { status, rusage } = child.wait4()?;
        let times = [rusage.utime + rusage.stime, started.elapsed()];
        drop(ended);
        let activity = watcher.join().unwrap_or_default();
        let [cpu, wall] = times.map(|time| time.as_nanos() as u64);
        let (queued, peak_bytes) = (activity.delay(cpu), rusage.maxrss);
        let reading = Reading {
            status: status.into_raw(),
            timing: Timing { cpu, wall, queued, peak_bytes, records: None },
            running_share: activity.running_share(cpu),
            own_pid: std::process::id(),
        };
        fs::write(self.file("reading"), serde_json::to_vec(&reading)?)
    }

    /// Moves to `cpu`, and waits until the other side is there.
    fn join(&self, cpu: usize, other_is_ready: &Path) -> io::Result<()> {
        let mut only = CpuSet::new();
        only.set(cpu);
        sched_setaffinity(None, &only)?;
        File::create(self.file("ready"))?;
        let started = Instant::now();
        while !other_is_ready.exists() && started.elapsed() < PATIENCE {
            std::thread::sleep(Duration::from_micros(500));
        }
        Ok(())
    }
}

/// If this program was started as a stopwatch, is one, and returns its exit status.
pub fn serve_as_stopwatch() -> Option<ExitCode> {
    let mut args = std::env::args_os().skip(1);
    let files = args.next().filter(|flag| flag == FLAG).and(args.next())?;
    let timed = Stopwatch(files.into()).time().inspect_err(|err| eprintln!("{err}"));
    Some(if timed.is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
