//! Runs the real binaries.
//!
//! ```ignore
//! let folded = sh("pscat | pscat-fold").stdin(script).stdout();
//! let message = sh("psfilter --cpu x").fails(2);
//! ```

use std::ffi::OsStr;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use tempfile::TempDir;

/// The directory that holds the tools under test: `PSCAT_BIN_DIR`, or else Cargo's.
pub fn bin_dir() -> PathBuf {
    let built = Path::new(env!("CARGO_BIN_EXE_pscat")).parent().unwrap();
    std::env::var_os("PSCAT_BIN_DIR").map_or(built.into(), PathBuf::from)
}

/// The names of all tools.
pub fn tools() -> Vec<String> {
    let stem = |path: &PathBuf| path.file_stem().unwrap().to_str().unwrap().to_string();
    files(root("bins"), ".rs").iter().map(stem).collect()
}

/// A path in the project.
pub fn root(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// A path under `tests/data`.
pub fn data(path: &str) -> PathBuf {
    root("tests/data").join(path)
}

/// A path in the collection of other projects' test data. `PSCAT_PUBLIC_DATA` says where that is.
///
/// The test must be ignored and have `public_data` in its name, by which `make test-interop` leaves
/// it out where the collection is missing.
#[track_caller]
pub fn public(path: &str) -> PathBuf {
    let thread = std::thread::current();
    let test = thread.name().expect("call `public` on the test's own thread");
    assert!(test.contains("public_data"), "{test} needs `public_data` in its name");
    let dir = std::env::var_os("PSCAT_PUBLIC_DATA").map_or(root("../shared/public"), PathBuf::from);
    assert!(dir.is_dir(), "{} is missing; set PSCAT_PUBLIC_DATA", dir.display());
    dir.join(path)
}

/// The files in `dir` whose names end in `suffix`, sorted. There must be some.
pub fn files(dir: impl AsRef<Path>, suffix: &str) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(&dir).unwrap().map(|entry| entry.unwrap().path());
    let mut paths: Vec<PathBuf> =
        entries.filter(|path| path.to_str().unwrap().ends_with(suffix)).collect();
    assert!(!paths.is_empty(), "no *{suffix} in {}", dir.as_ref().display());
    paths.sort();
    paths
}

pub fn read(path: impl AsRef<Path>) -> String {
    std::fs::read_to_string(&path)
        .unwrap_or_else(|err| panic!("{}: {err}", path.as_ref().display()))
}

/// A record from words such as `cpu=3 stack=main;work`, or from parts between `|` if a value has
/// spaces. The value and count are 1, the event is `cycles`, and other columns are absent.
pub fn record(columns: &str) -> String {
    const NAMES: [&str; 16] = [
        "time", "cpu", "pid", "tid", "value", "count", "event", "comm", "category", "symbol",
        "dso", "stack", "dsos", "addrs", "sources", "tags",
    ];
    let mut line = ["-"; 16];
    line[4..7].copy_from_slice(&["1", "1", "cycles"]);
    for column in columns.split_terminator(if columns.contains('|') { '|' } else { ' ' }) {
        let (name, value) = column.split_once('=').unwrap();
        line[NAMES.iter().position(|known| *known == name).expect(name)] = value;
    }
    for (leaf, list) in [(9, 11), (10, 12)] {
        if line[leaf] == "-" {
            line[leaf] = line[list].rsplit(';').find(|entry| !entry.is_empty()).unwrap_or("-");
        }
    }
    line.join("\t") + "\n"
}

/// [`record`] for each of `lines`.
pub fn records<S: AsRef<str>>(lines: impl IntoIterator<Item = S>) -> String {
    lines.into_iter().map(|line| record(line.as_ref())).collect()
}

/// Some columns of each line, counted from 1 and joined by spaces.
pub fn cut(records: &str, columns: &[usize]) -> Vec<String> {
    let pick = |line: &str| {
        let all: Vec<&str> = line.split('\t').collect();
        columns.iter().map(|column| all[column - 1]).collect::<Vec<_>>().join(" ")
    };
    records.lines().map(pick).collect()
}

/// A bash script with `-e -o pipefail`, to be run in a fresh directory with the tools on its path.
pub fn sh(script: impl Into<String>) -> Script {
    let script = script.into();
    let path = format!("{}:{}", bin_dir().display(), std::env::var("PATH").unwrap());
    let dir = TempDir::new().unwrap();
    let mut command = Command::new("env");
    // Tests that are started in the background inherit an ignored SIGINT.
    command.args(["--default-signal=INT", "bash"]);
    command.args(["-e", "-o", "pipefail", "-c", &script, "bash"]).current_dir(&dir);
    command.env("PATH", path).env("LC_ALL", "C").env("DATA", data(""));
    Script { script, command, dir, stdin: Vec::new() }
}

pub struct Script {
    script: String,
    command: Command,
    dir: TempDir,
    stdin: Vec<u8>,
}

pub struct Outcome {
    pub status: i32,
    pub stdout: Vec<u8>,
    pub stderr: String,
    /// The directory that the script ran in.
    pub dir: TempDir,
}

impl Script {
    pub fn stdin(mut self, bytes: impl AsRef<[u8]>) -> Script {
        self.stdin = bytes.as_ref().to_vec();
        self
    }

    /// Adds `$1`, `$2` and so on. `$DATA` is always `tests/data`.
    pub fn arg(mut self, arg: impl AsRef<OsStr>) -> Script {
        self.command.arg(arg);
        self
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Script {
        self.command.env(name, value);
        self
    }

    /// Puts a file in the script's directory.
    pub fn file(self, name: &str, bytes: impl AsRef<[u8]>) -> Script {
        let path = self.dir.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, bytes).unwrap();
        self
    }

    pub fn run(mut self) -> Outcome {
        self.command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = self.command.spawn().unwrap();
        let (mut pipe, bytes) = (child.stdin.take().unwrap(), self.stdin);
        // A tool may fail before it has read everything.
        let feeder = std::thread::spawn(move || drop(pipe.write_all(&bytes)));
        let output = child.wait_with_output().unwrap();
        feeder.join().unwrap();
        let stderr = String::from_utf8_lossy(&output.stderr).into_owned();
        assert!(!stderr.contains("panicked at"), "{}\n{stderr}", self.script);
        Outcome {
            status: output.status.code().unwrap_or(-1),
            stdout: output.stdout,
            stderr,
            dir: self.dir,
        }
    }

    /// Standard output. The script must succeed and print nothing on standard error.
    #[track_caller]
    pub fn bytes(self) -> Vec<u8> {
        let script = self.script.clone();
        let outcome = self.run();
        assert_eq!((outcome.status, outcome.stderr.as_str()), (0, ""), "{script}");
        outcome.stdout
    }

    /// [`Script::bytes`] as text.
    #[track_caller]
    pub fn stdout(self) -> String {
        String::from_utf8(self.bytes()).unwrap()
    }

    /// Standard output and standard error. The script must succeed and print a warning.
    #[track_caller]
    pub fn warns(self) -> (String, String) {
        let outcome = self.expect(0);
        (outcome.text(), outcome.stderr)
    }

    /// All that it left. The script must succeed, and may print warnings.
    #[track_caller]
    pub fn succeeds(self) -> Outcome {
        let script = self.script.clone();
        let outcome = self.run();
        assert_eq!(outcome.status, 0, "{script}\n{}", outcome.stderr);
        outcome
    }

    /// Standard error. The script must end with `status` and say why.
    #[track_caller]
    pub fn fails(self, status: i32) -> String {
        self.expect(status).stderr
    }

    #[track_caller]
    fn expect(self, status: i32) -> Outcome {
        let script = self.script.clone();
        let outcome = self.run();
        assert_eq!(outcome.status, status, "{script}\n{}", outcome.stderr);
        assert_ne!(outcome.stderr, "", "{script} said nothing");
        outcome
    }
}

/// `records` without the loss that marks where their input was cut, which must follow any sample.
#[track_caller]
pub fn before_cut(records: &str) -> String {
    let mark = record("value=0 count=0 event=lost tags=loss=cut");
    let samples = if records.is_empty() { Some("") } else { records.strip_suffix(&mark) };
    samples.unwrap_or_else(|| panic!("no mark of a cut ends:\n{records}")).to_string()
}

impl Outcome {
    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.stdout).into_owned()
    }
}

#[track_caller]
pub fn assert_contains(text: &str, wanted: &str) {
    assert!(text.contains(wanted), "{wanted:?} is not in:\n{text}");
}
