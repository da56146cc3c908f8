//! The other tools of the kit, started from beside this one.

use std::fs::File;
use std::io::{self, BufWriter, Read, Seek, Write};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};

use rustix::event::{PollFd, PollFlags, Timespec, poll};

use super::watch::Heartbeat;
use super::{Job, cannot};
use crate::io::{Diagnostics, Error, Input, Result, printable};
use crate::record::{Records, Sample, Tags};

/// Where the tool `name` is.
pub(super) fn path(name: &str) -> Result<PathBuf> {
    let own = std::env::current_exe().map_err(|err| cannot("find this program", &err))?;
    Ok(own.with_file_name(name))
}

/// A tool that is running. Ctrl-C does not reach it, so it reads its input to the end.
pub(super) struct Stage {
    name: &'static str,
    child: Child,
    /// Its standard error.
    messages: File,
}

impl Stage {
    pub fn start(name: &'static str, args: &[&str], input: impl Into<Stdio>) -> Result<Stage> {
        let path = path(name)?;
        let messages = tempfile::tempfile().map_err(Error::spilling)?;
        let child = Command::new(&path)
            .args(args)
            .stdin(input)
            .stdout(Stdio::piped())
            .stderr(messages.try_clone().map_err(Error::spilling)?)
            .process_group(0)
            .spawn()
            .map_err(|err| {
                let path = printable(path.as_os_str().as_encoded_bytes());
                cannot(format_args!("run {path}"), &err).and("install the tools side by side")
            })?;
        Ok(Stage { name, child, messages })
    }

    /// Starts a tool, and returns the pipe to it too.
    pub fn fed(name: &'static str, args: &[&str]) -> Result<(Stage, ChildStdin)> {
        let mut stage = Stage::start(name, args, Stdio::piped())?;
        let input = stage.child.stdin.take().expect("the input is a pipe");
        Ok((stage, input))
    }

    /// The pipe from it. Call this once.
    pub fn output(&mut self) -> ChildStdout {
        self.child.stdout.take().expect("the output is a pipe")
    }

    /// Calls `visit` with each sample that the tool writes.
    pub fn read(
        &mut self,
        job: &Job<'_>,
        mut visit: impl FnMut(&mut Sample) -> Result<()>,
    ) -> Result<()> {
        let pipe = Awaited { pipe: self.output(), heartbeat: Heartbeat::new(job.out) };
        let mut sample = Sample::default();
        Records::new(Input::new(self.name, pipe).flushing(job.out.clone()))?.for_each(|record| {
            sample.load(record)?;
            visit(&mut sample)
        })
    }

    /// Waits for the tool, and passes on its messages and its failure.
    pub fn finish(self, diagnostics: &Diagnostics) -> Result<()> {
        self.finish_rewording(diagnostics, |warning| Some(warning.into()))
    }

    /// The same, with each warning as `reword` has it.
    pub fn finish_rewording(
        mut self,
        diagnostics: &Diagnostics,
        reword: impl Fn(&str) -> Option<String>,
    ) -> Result<()> {
        let name = self.name;
        let status =
            self.child.wait().map_err(|err| cannot(format_args!("wait for {name}"), &err))?;
        self.messages.rewind().map_err(Error::spilling)?;
        let text = io::read_to_string(&self.messages).map_err(Error::spilling)?;
        for line in text.lines() {
            let message = line.strip_prefix(name).and_then(|it| it.strip_prefix(": "));
            let message = message.unwrap_or(line).trim_start_matches("<stdin>: ");
            if !status.success() {
                diagnostics.fail(message);
            } else if let Some(warning) = reword(message) {
                diagnostics.warn("the recording", warning);
            }
        }
        if !status.success() && text.is_empty() {
            diagnostics.fail(format_args!("{name} failed ({status})"));
        }
        Ok(())
    }
}

impl Drop for Stage {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// A pipe that keeps up a heartbeat while it is silent.
struct Awaited {
    pipe: ChildStdout,
    heartbeat: Heartbeat,
}

impl Read for Awaited {
    fn read(&mut self, buf: &mut [u8]) -> io::Result<usize> {
        let moment = Timespec { tv_sec: 0, tv_nsec: 200_000_000 };
        loop {
            match poll(&mut [PollFd::new(&self.pipe, PollFlags::IN)], Some(&moment)) {
                Ok(0) | Err(rustix::io::Errno::INTR) => self.heartbeat.beat(),
                _ => return self.pipe.read(buf),
            }
        }
    }
}

/// Calls `visit` with each sample in the file that a recorder wrote.
pub(super) fn import(
    job: &Job<'_>,
    path: &Path,
    visit: impl FnMut(&mut Sample) -> Result<()>,
) -> Result<()> {
    let mut import = Stage::start("pscat-import", &[], File::open(path).map_err(Error::spilling)?)?;
    import.read(job, visit)?;
    import.finish(job.diagnostics)
}

/// The hottest functions of some samples, as pscat-top ranks them.
pub struct Summary {
    top: Stage,
    records: BufWriter<ChildStdin>,
    line: Vec<u8>,
}

impl Summary {
    pub fn new() -> Result<Summary> {
        Summary::with_flags(&["--limit", "15"])
    }

    /// Ranks each event by itself.
    pub fn by_event() -> Result<Summary> {
        Summary::with_flags(&["--by", "event,symbol", "--limit", "5"])
    }

    fn with_flags(flags: &[&str]) -> Result<Summary> {
        let (top, input) = Stage::fed("pscat-top", flags)?;
        Ok(Summary { top, records: BufWriter::new(input), line: Vec::new() })
    }

    pub fn add(&mut self, sample: &Sample, tags: &Tags) -> Result<()> {
        self.line.clear();
        sample.write_tagged(tags, &mut self.line)?;
        self.records.write_all(&self.line).map_err(|err| cannot("write to pscat-top", &err))
    }

    /// The table, unless there were no samples.
    pub fn finish(self, diagnostics: &Diagnostics) -> Result<Option<String>> {
        let Summary { mut top, mut records, line } = self;
        if line.is_empty() {
            return Ok(None);
        }
        records.flush().map_err(|err| cannot("write to pscat-top", &err))?;
        drop(records);
        let table = io::read_to_string(top.output()).map_err(Error::reading)?;
        top.finish(diagnostics)?;
        Ok(Some(table))
    }
}
