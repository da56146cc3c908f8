//! A process that was started here, with those that it starts in turn.

use std::fs;
use std::path::Path;
use std::process::{Child, ChildStdout, Command, ExitStatus};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};

use super::watch::{Watch, wait_until};
use super::{Ending, cannot};
use crate::io::{Result, interrupt, quote};

/// How long a command may take to act on Ctrl-C before it gets `SIGTERM`.
const AFTER_INTERRUPT: Duration = Duration::from_secs(1);
/// How long it may take to act on that before it is killed.
const AFTER_TERMINATE: Duration = Duration::from_secs(10);
const BETWEEN_SEARCHES: Duration = Duration::from_millis(250);

/// Ended when it is dropped, unless it has ended by itself.
pub(super) struct Process {
    child: Child,
    /// A recorder is stopped with `SIGINT`, and is never killed while it writes.
    is_recorder: bool,
    /// Remembered, since Ctrl-C may end a script before the program that it started.
    descendants: Vec<Pid>,
    is_over: bool,
}

impl Process {
    /// Starts the user's command, with its output on standard error.
    pub fn command(command: &mut Command) -> Result<Process> {
        Process::start(command.stdout(std::io::stderr()), false)
    }

    /// Starts a recorder, which may start the user's command.
    pub fn recorder(command: &mut Command) -> Result<Process> {
        Process::start(command, true)
    }

    fn start(command: &mut Command, is_recorder: bool) -> Result<Process> {
        let name = quote(command.get_program().as_encoded_bytes());
        let child = command.spawn().map_err(|err| cannot(format_args!("run {name}"), &err))?;
        Ok(Process { child, is_recorder, descendants: Vec::new(), is_over: false })
    }

    pub fn pid(&self) -> Pid {
        Pid::from_child(&self.child)
    }

    pub fn take_stdout(&mut self) -> Option<ChildStdout> {
        self.child.stdout.take()
    }

    /// Waits for it to end. If `watch` says to stop first, calls `before_stop` and ends it.
    pub fn run(&mut self, watch: &Watch, before_stop: impl FnOnce()) -> Ending {
        let mut searched = Instant::now();
        let has_ended = watch.until(|| {
            if searched.elapsed() >= BETWEEN_SEARCHES {
                self.find_descendants();
                searched = Instant::now();
            }
            self.status().is_some()
        });
        if let Some(status) = self.status().filter(|_| has_ended) {
            // What a command leaves running is its own affair.
            self.is_over = true;
            return status.into();
        }
        self.find_descendants();
        before_stop();
        self.end();
        Ending::Stopped
    }

    /// Ends it, and all that it has started.
    pub fn end(&mut self) {
        self.find_descendants();
        if self.is_recorder {
            self.signal_itself(Signal::INT);
        }
        if interrupt::has_come() {
            wait_until(AFTER_INTERRUPT, || self.has_command_ended());
        }
        self.signal_command(Signal::TERM);
        if !wait_until(AFTER_TERMINATE, || self.has_command_ended()) {
            self.signal_command(Signal::KILL);
        }
        let _ = self.child.wait();
        self.is_over = true;
    }

    fn status(&mut self) -> Option<ExitStatus> {
        self.child.try_wait().ok().flatten()
    }

    fn find_descendants(&mut self) {
        self.descendants.retain(|pid| is_running(*pid));
        let mut parents = self.descendants.clone();
        if self.status().is_none() {
            parents.push(Pid::from_child(&self.child));
        }
        while let Some(parent) = parents.pop() {
            for child in children(parent) {
                if !self.descendants.contains(&child) {
                    self.descendants.push(child);
                    parents.push(child);
                }
            }
        }
    }

    fn signal_itself(&mut self, signal: Signal) {
        if self.status().is_none() {
            let _ = kill_process(Pid::from_child(&self.child), signal);
        }
    }

    /// Signals the user's command and all that it started.
    fn signal_command(&mut self, signal: Signal) {
        self.find_descendants();
        if !self.is_recorder {
            self.signal_itself(signal);
        }
        for pid in &self.descendants {
            let _ = kill_process(*pid, signal);
        }
    }

    fn has_command_ended(&mut self) -> bool {
        self.descendants.retain(|pid| is_running(*pid));
        self.descendants.is_empty() && (self.is_recorder || self.status().is_some())
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        if !self.is_over {
            self.end();
        }
    }
}

/// Whether `pid` is there, and not just waiting for its parent to notice that it has ended.
pub(super) fn is_running(pid: Pid) -> bool {
    let state = stat_fields(format!("/proc/{pid}/stat")).chars().next();
    state.is_some_and(|state| !"ZX".contains(state))
}

/// The fields of a `stat` file from the state on, or nothing if its thread is gone. They follow the
/// name, which is in parentheses and may hold anything.
pub(super) fn stat_fields(path: impl AsRef<Path>) -> String {
    let stat = fs::read(path).unwrap_or_default();
    let rest = memchr::memrchr(b')', &stat).and_then(|end| stat.get(end + 2..));
    String::from_utf8_lossy(rest.unwrap_or_default()).into()
}

pub(super) fn children(pid: Pid) -> Vec<Pid> {
    let threads = fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten();
    let lists = threads.filter_map(|it| fs::read_to_string(it.path().join("children")).ok());
    let all = lists.collect::<Vec<_>>().join(" ");
    all.split_whitespace().filter_map(|pid| Pid::from_raw(pid.parse().ok()?)).collect()
}
