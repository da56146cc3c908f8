//! Has pscat-import make records of a profile, so that the tool which was given it links no parser.

use std::cell::RefCell;
use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::thread::JoinHandle;

use super::guess;
use crate::io::{Diagnostics, Error, Input, Result, describe, printable};
use crate::record::{Record, Records};

const PROGRAM: &str = "pscat-import";
const ADD_UP: &str = "--add-up";

/// Has glibc put the heap in huge pages. Naming addresses is mostly cache misses in large tables, and
/// this takes a tenth off it. With one heap for all threads, fewer such pages have to be cleared.
const HUGE_PAGES: (&str, &str) = (
    "GLIBC_TUNABLES",
    "glibc.malloc.hugetlb=1:glibc.malloc.top_pad=8388608:glibc.malloc.mmap_threshold=33554432:\
     glibc.malloc.arena_max=1",
);

/// Something that a tool wants of a profile, and that pscat-import gives only when asked.
pub enum Need {
    /// Each frame's file and line.
    Sources,
    Switches,
    /// The timed changes in the size of a heap.
    Growth,
    /// One record may stand for many samples. It then has no time, ids, addresses or payload.
    Sums,
    /// The programs that were recorded are in this directory.
    Symfs(PathBuf),
}

/// How pscat-import is to be run.
#[derive(Clone, Default)]
pub struct Importer {
    flags: RefCell<Vec<OsString>>,
}

impl Importer {
    pub fn ask_for(&self, need: Need) {
        let mut flags = self.flags.borrow_mut();
        match need {
            Need::Sources => flags.push("--srcline".into()),
            Need::Switches => flags.push("--switches".into()),
            Need::Growth => flags.push("--growth".into()),
            Need::Sums => flags.push(ADD_UP.into()),
            Need::Symfs(directory) => flags.extend(["--symfs".into(), directory.into()]),
        }
    }

    /// The records of the profile at `path`. What pscat-import has to say goes to `diagnostics`.
    pub(super) fn open(&self, path: &Path, diagnostics: &Diagnostics) -> Result<Input> {
        self.run(path, Stdio::inherit(), diagnostics)
    }

    /// Calls `visit` for each record of the profile `input`, of which nothing has been consumed.
    /// A pipe is first copied to a temporary file.
    pub fn each_record(
        &self,
        mut input: Input,
        visit: impl FnMut(&Record<'_>) -> Result<()>,
    ) -> Result<()> {
        let (records, failure) = match guess::path_to_reopen(&input) {
            Some(path) => (self.open(&path, input.diagnostics())?, None),
            None => {
                let (_, failure) = input.make_seekable()?;
                input.seek(0)?;
                let file =
                    input.file().map(File::try_clone).transpose().map_err(Error::spilling)?;
                let stdin = file.map_or(Stdio::null(), Stdio::from);
                (self.run("-".as_ref(), stdin, input.diagnostics())?, failure)
            }
        };
        let read = Records::new(records).and_then(|records| records.for_each(visit));
        // Nobody has seen these records, so their line numbers would mislead.
        read.map_err(Error::without_line).and(failure.map_or(Ok(()), Err))
    }

    fn run(&self, path: &Path, stdin: Stdio, diagnostics: &Diagnostics) -> Result<Input> {
        let name = match path.as_os_str().as_encoded_bytes() {
            b"-" => "<stdin>".into(),
            path => printable(path),
        };
        let started = self.start(path, stdin, &name, diagnostics).map_err(|err| {
            let reason = describe(&err);
            Error::unreadable(format!(
                "{name}: cannot run {PROGRAM} to read it: {reason}; install it beside this tool"
            ))
        });
        Ok(Input::new(&name, started?).with_diagnostics(diagnostics.clone()))
    }

    fn start(
        &self,
        path: &Path,
        stdin: Stdio,
        name: &str,
        diagnostics: &Diagnostics,
    ) -> io::Result<Import> {
        let (messages, stderr) = io::pipe()?;
        let listener = diagnostics.clone();
        let listener = std::thread::Builder::new().spawn(move || listener.listen(messages))?;
        let adds_up = self.flags.borrow().iter().any(|flag| flag == ADD_UP);
        let mut child = Command::new(std::env::current_exe()?.with_file_name(PROGRAM))
            .envs(Some(HUGE_PAGES).filter(|(name, _)| adds_up && std::env::var_os(name).is_none()))
            .args(self.flags.borrow().iter())
            .args(["--relay", "--"])
            .arg(path)
            .stdin(stdin)
            .stdout(Stdio::piped())
            .stderr(stderr)
            .spawn()?;
        Ok(Import {
            name: name.into(),
            records: child.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?,
            has_records: false,
            child,
            listener: Some(listener),
            diagnostics: diagnostics.clone(),
        })
    }
}

/// A running pscat-import, which is killed if it is dropped before its end.
struct Import {
    name: String,
    child: Child,
    records: ChildStdout,
    has_records: bool,
    /// Passes the warnings on, and returns the failures. It is taken at the end of the records.
    listener: Option<JoinHandle<Vec<String>>>,
    diagnostics: Diagnostics,
}

impl Import {
    /// An error says that the records are of no use, or end early without saying so.
    fn finish(&mut self) -> io::Result<()> {
        let Some(listener) = self.listener.take() else { return Ok(()) };
        let mut failures = listener.join().unwrap_or_default();
        let status = self.child.wait()?;
        let cause = match status.code() {
            Some(0) => None,
            // pscat-import marks the place where it gave up on a file.
            Some(1) if !failures.is_empty() => failures.pop_if(|_| !self.has_records),
            _ => Some(format!("{PROGRAM} did not finish ({status})")),
        };
        failures.iter().for_each(|failure| self.diagnostics.fail(failure));
        let Some(cause) = cause else { return Ok(()) };
        // An input puts its name before its errors.
        Err(io::Error::other(match cause.strip_prefix(&format!("{}:", self.name)) {
            Some(rest) if rest.starts_with(' ') => rest[1..].to_string(),
            Some(from_line) => format!("line {from_line}"),
            None => cause,
        }))
    }
}

impl Read for Import {
    fn read(&mut self, buf: &mut [u8]) -> io::Result<usize> {
        let len = self.records.read(buf)?;
        self.has_records |= len > 0;
        if len == 0 && !buf.is_empty() {
            self.finish()?;
        }
        Ok(len)
    }
}

impl Drop for Import {
    fn drop(&mut self) {
        if let Some(listener) = self.listener.take() {
            let _ = (self.child.kill(), self.child.wait(), listener.join());
        }
    }
}
