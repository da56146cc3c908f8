//! A program's heap, by heaptrack.
//!
//! The command `heaptrack` is a script that preloads a library and pipes what that writes through
//! an interpreter. The script would talk on standard output, open a window at the end, lose the
//! recording to Ctrl-C, and wait forever for a static program. So its two parts are started here.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use bstr::ByteSlice;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::{CWD, Mode, OFlags};

use super::kit::Stage;
use super::process::Process;
use super::scratch::Scratch;
use super::{Ending, Job, Target, cannot, program};
use crate::format::Sink;
use crate::io::{Error, Result, printable, quote};

struct Parts {
    library: PathBuf,
    interpreter: PathBuf,
}

pub(super) fn record(job: &Job<'_>, sink: Sink<'_>) -> Result<Ending> {
    let Target::Command { program, args } = &job.plan.target else {
        return Err(Error::usage(
            "heaptrack can crash a process that it attaches to, so --heap takes only a command",
        ));
    };
    let (parts, scratch) = (Parts::find()?, Scratch::new()?);
    if program::find(program).is_some_and(|path| starts_others(&path)) {
        job.warn(format_args!(
            "heaptrack records only the first program, and {} is there to start others; \
            name the one whose heap you want",
            quote(program.as_encoded_bytes())
        ));
    }
    let fifo = make_fifo(&scratch.path("events")).map_err(Error::spilling)?;
    let (mut import, to_import) = Stage::fed("pscat-import", &["--growth"])?;
    // Ctrl-C must not reach it. It ends with its input, and otherwise only talks of its totals.
    let mut interpreter = Command::new(&parts.interpreter)
        .stdin(Stdio::piped())
        .stdout(to_import)
        .stderr(Stdio::null())
        .process_group(0)
        .spawn()
        .map_err(|err| cannot("run heaptrack_interpret", &err))?;
    let to_interpreter = interpreter.stdin.take().expect("the input is a pipe");
    let mut command = Process::command(
        Command::new(program)
            .args(args)
            .env("LD_PRELOAD", parts.preload())
            .env("DUMP_HEAPTRACK_OUTPUT", scratch.path("events")),
    )?;
    let (watch, has_ended) = (&job.watch, &AtomicBool::new(false));
    let ending = std::thread::scope(|scope| {
        let relay = scope.spawn(|| relay(fifo, to_interpreter, has_ended));
        let command = scope.spawn(move || {
            let ending = command.run(watch, || ());
            has_ended.store(true, SeqCst);
            ending
        });
        let read = import.read(job, |sample| sink(sample));
        if read.is_err() {
            watch.give_up();
        }
        let ending = command.join().unwrap_or(Ending::Stopped);
        let relayed = relay.join().unwrap_or(Ok(()));
        read.and(relayed.map_err(|err| cannot("read from heaptrack", &err))).map(|()| ending)
    })?;
    import.finish(job.diagnostics)?;
    let status = interpreter.wait().map_err(|err| cannot("wait for heaptrack_interpret", &err))?;
    if let Ending::Failed(how) = status.into() {
        job.diagnostics.fail(format_args!(
            "heaptrack_interpret {how}; version 1.4 runs out of memory on some programs, \
            so try a later one, or `valgrind --tool=dhat`"
        ));
    }
    Ok(ending)
}

impl Parts {
    /// The script says where they are, as in `LIB_REL_PATH="../lib/heaptrack"`.
    fn find() -> Result<Parts> {
        let script = program::find("heaptrack").and_then(|path| path.canonicalize().ok());
        let script = script.ok_or_else(|| {
            Error::invalid(
                "heaptrack is not installed; type `sudo apt install heaptrack`, or the like",
            )
        })?;
        let text = fs::read_to_string(&script).unwrap_or_default();
        let part = |variable: &str, name: &str| {
            let directory = text.lines().find_map(|line| line.strip_prefix(variable));
            let path = directory.map(|it| script.with_file_name(it.trim_matches('"')).join(name));
            path.and_then(|path| path.canonicalize().ok()).ok_or_else(|| {
                let script = printable(script.as_os_str().as_encoded_bytes());
                Error::invalid(format!(
                    "{script} does not lead to {name}; run heaptrack yourself, and name its file to any tool"
                ))
            })
        };
        Ok(Parts {
            library: part("LIB_REL_PATH=", "libheaptrack_preload.so")?,
            interpreter: part("LIBEXEC_REL_PATH=", "heaptrack_interpret")?,
        })
    }

    fn preload(&self) -> OsString {
        program::with_options("LD_PRELOAD", &self.library.to_string_lossy())
    }
}

/// Whether `path` is a shell or env, or a script for one.
fn starts_others(path: &Path) -> bool {
    let mut start = Vec::new();
    let _ = File::open(path).and_then(|file| file.take(256).read_to_end(&mut start));
    let program = match start.strip_prefix(b"#!") {
        Some(line) => line.fields_with(char::is_whitespace).next().unwrap_or_default(),
        None => path.as_os_str().as_encoded_bytes(),
    };
    let name = program.rsplit_str("/").next().unwrap_or_default();
    matches!(name, b"sh" | b"bash" | b"dash" | b"ksh" | b"zsh" | b"env")
}

/// It is opened for writing too, so that it has no end before the program has opened it.
fn make_fifo(path: &Path) -> io::Result<File> {
    rustix::fs::mkfifoat(CWD, path, Mode::RUSR | Mode::WUSR)?;
    let flags = OFlags::RDWR | OFlags::NONBLOCK | OFlags::CLOEXEC;
    let fifo = rustix::fs::open(path, flags, Mode::empty())?;
    let _ = rustix::pipe::fcntl_setpipe_size(&fifo, 1 << 20);
    Ok(fifo.into())
}

/// Copies `fifo` to `to` until the command has ended. A child that it leaves running may keep the
/// pipe open for good. If `to` is closed, the rest is dropped, so that the command can go on.
fn relay(mut fifo: File, mut to: impl Write, has_ended: &AtomicBool) -> io::Result<()> {
    let (mut piece, mut is_open) = (vec![0; 256 << 10], true);
    loop {
        let is_last = has_ended.load(SeqCst);
        match fifo.read(&mut piece) {
            Ok(len) => is_open = is_open && to.write_all(&piece[..len]).is_ok(),
            Err(err) if err.kind() != io::ErrorKind::WouldBlock => return Err(err),
            Err(_) if is_last => return Ok(()),
            Err(_) => {
                let moment = Timespec { tv_sec: 0, tv_nsec: 20_000_000 };
                let _ = poll(&mut [PollFd::new(&fifo, PollFlags::IN)], Some(&moment));
            }
        }
    }
}
