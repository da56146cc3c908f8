//! What a command would run, and so which recorder knows its language.

use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use rustix::fs::{Access, access};

use super::process::is_running;
use super::{Pid, Recorder, Target};
use crate::io::{Error, Result, printable, quote};

/// How many scripts may stand between a command and its runtime.
const MOST_SCRIPTS: usize = 4;
const LONGEST_SCRIPT: u64 = 64 << 10;
/// What stands between the commands of a line of shell.
const OPERATORS: [char; 6] = [';', '&', '|', '(', ')', '\n'];

/// Fails if there is no such command or process.
pub(super) fn recorder_for(target: &Target) -> Result<Recorder> {
    let recorder = match target {
        Target::Command { program, args } => {
            if find(program).is_none() {
                return Err(not_found(program));
            }
            let words = [program].into_iter().chain(args).map(|word| word.to_string_lossy());
            of_words(&words.collect::<Vec<_>>(), MOST_SCRIPTS)
        }
        Target::Process(pid) if is_running(*pid) => of_process(*pid),
        Target::Process(pid) => return Err(Error::invalid(format!("there is no process {pid}"))),
    };
    Ok(recorder.unwrap_or(Recorder::Perf))
}

/// The recorder for a line of shell: that of the last runtime that it starts, or else perf.
pub(super) fn recorder_for_line(line: &OsStr) -> Recorder {
    let line = line.to_string_lossy().replace(['"', '\''], "");
    let of_command = |command: &str| {
        let words = command.split_whitespace().skip_while(|word| word.contains('='));
        of_words(&words.collect::<Vec<_>>(), MOST_SCRIPTS)
    };
    line.rsplit(OPERATORS).find_map(of_command).unwrap_or(Recorder::Perf)
}

/// The file that a shell would run for `program`.
pub(super) fn find(program: impl AsRef<OsStr>) -> Option<PathBuf> {
    let program = Path::new(&program);
    let can_run = |path: &PathBuf| path.is_file() && access(path, Access::EXEC_OK).is_ok();
    if program.as_os_str().as_encoded_bytes().contains(&b'/') {
        return Some(program.into()).filter(can_run);
    }
    let path = std::env::var_os("PATH").unwrap_or("/bin:/usr/bin".into());
    std::env::split_paths(&path).map(|directory| directory.join(program)).find(can_run)
}

fn not_found(program: &OsStr) -> Error {
    let (path, name) = (Path::new(program), quote(program.as_encoded_bytes()));
    Error::invalid(if find(Path::new(".").join(path)).is_some() {
        format!("cannot run {name}: it is not in PATH; put ./ before it")
    } else if path.exists() {
        format!("cannot run {name}: it is not an executable file")
    } else {
        format!("cannot run {name}: there is no such program")
    })
}

/// The recorder for the runtime that has this name, such as `python3.12`.
pub(super) fn of_name(name: &str) -> Option<Recorder> {
    let (stem, version) =
        name.split_at(name.find(|c: char| c.is_ascii_digit()).unwrap_or(name.len()));
    match stem {
        _ if version.contains(['-', '_']) => None,
        "node" | "nodejs" => Some(Recorder::V8),
        "java" => Some(Recorder::Jfr),
        "python" => Some(Recorder::PySpy),
        _ => None,
    }
}

fn base_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

fn of_process(pid: Pid) -> Option<Recorder> {
    let program = fs::read_link(format!("/proc/{pid}/exe")).ok()?;
    of_name(base_name(&program.to_string_lossy()).trim_end_matches(" (deleted)"))
}

fn of_words(words: &[impl AsRef<str>], scripts: usize) -> Option<Recorder> {
    let (program, args) = words.split_first()?;
    let program = program.as_ref();
    let is_operand = |word: &str| !word.starts_with('-') && !word.contains('=');
    match base_name(program) {
        "env" | "exec" => {
            let is_value = |at: usize| matches!(words[at].as_ref(), "-u" | "-C" | "-a");
            let at = (0..args.len()).find(|at| is_operand(args[*at].as_ref()) && !is_value(*at))?;
            of_words(&args[at..], scripts)
        }
        name => of_name(name).or_else(|| of_file(&find(program)?, scripts.checked_sub(1)?)),
    }
}

/// Looks through a link, or into a script.
fn of_file(path: &Path, scripts: usize) -> Option<Recorder> {
    let real = fs::canonicalize(path).ok()?;
    if let Some(recorder) = of_name(base_name(&real.to_string_lossy())) {
        return Some(recorder);
    }
    let mut start = Vec::new();
    File::open(path).ok()?.take(LONGEST_SCRIPT).read_to_end(&mut start).ok()?;
    let text = String::from_utf8_lossy(start.strip_prefix(b"#!")?);
    let interpreter: Vec<_> = text.lines().next()?.split_whitespace().collect();
    let is_shell = |word: &&str| matches!(base_name(word), "sh" | "bash" | "dash" | "ksh" | "zsh");
    if interpreter.iter().any(is_shell) {
        return of_launcher(&text, scripts);
    }
    of_words(&interpreter, scripts)
}

/// A shell script is taken for the launcher of what its last `exec` runs, or its only command.
fn of_launcher(script: &str, scripts: usize) -> Option<Recorder> {
    let script = script.replace("\\\n", " ").replace(['"', '\''], "");
    let lines = script.lines().skip(1).map(|line| line.split_whitespace().collect::<Vec<_>>());
    let is_setting = |word: &str| {
        word.starts_with('#') || word.contains('=') || matches!(word, "set" | "export" | "cd")
    };
    let commands: Vec<_> =
        lines.filter(|it| it.first().is_some_and(|it| !is_setting(it))).collect();
    let words = match commands.iter().rfind(|words| words[0] == "exec") {
        Some(words) => &words[1..],
        None if commands.len() == 1 => &commands[0],
        None => return None,
    };
    // As in `exec "$JAVACMD"`.
    let variable = words.first()?.strip_prefix('$').filter(|name| !name.contains('/'));
    match variable.map(|name| name.trim_start_matches('{').to_lowercase()) {
        Some(name) => {
            ["java", "node", "python"].into_iter().find(|it| name.starts_with(it)).and_then(of_name)
        }
        None => of_words(words, scripts),
    }
}

/// The environment variable `name`, with `options` before those that the user has there.
pub(super) fn with_options(name: &str, options: &str) -> OsString {
    let mut all = OsString::from(options);
    if let Some(own) = std::env::var_os(name) {
        all.extend([" ".into(), own]);
    }
    all
}

/// `words` as they would be typed in a shell.
pub fn shell_line(words: impl IntoIterator<Item = OsString>) -> String {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "%+,-./:=@_".contains(c);
    let typed = |word: OsString| match printable(word.as_encoded_bytes()) {
        word if !word.is_empty() && word.chars().all(is_plain) => word,
        word => format!("'{}'", word.replace('\'', r"'\''")),
    };
    words.into_iter().map(typed).collect::<Vec<_>>().join(" ")
}
