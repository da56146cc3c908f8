//! Finds the function of `--span` among the files that the target runs.

use std::ffi::OsStr;
use std::fs;
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::rc::Rc;

use bstr::ByteSlice;

use crate::io::{Error, Result, Seen, printable, quote};
use crate::launch::{Job, Pid, Recorder, Target, cannot, program};
use crate::symbols::{Binary, Code, Library, Search, Site, TypedName, Wanted, as_path};

const FROM_A_LOG: &str = "record with --wall, and give pscat-slow --spans from the program's log";
const NOT_INLINE: &str = "mark it __attribute__((noinline)) or #[inline(never)], or name a caller";
const LONGEST_SCRIPT: u64 = 64 << 10;

pub(super) struct Function {
    pub name: Vec<u8>,
    pub file: PathBuf,
    /// With their offsets in the file.
    pub sites: Vec<(Site, u64)>,
}

/// `wanted` is `FUNCTION` or `FILE:FUNCTION`.
pub(super) fn find(job: &Job<'_>, wanted: &[u8]) -> Result<Function> {
    let is_file = |(file, name): &(&[u8], &[u8])| !name.starts_with(b":") && !file.is_empty();
    let (files, typed) = match (wanted.split_once_str(":").filter(is_file), &job.plan.target) {
        (Some((file, name)), _) if as_path(file).is_file() => (vec![as_path(file).into()], name),
        (_, Target::Process(pid)) => (files_of_process(*pid)?, wanted),
        (_, Target::Command { program, args }) => {
            (files_of_command([program].into_iter().chain(args).map(AsRef::as_ref)), wanted)
        }
    };
    let (name, mut library) = (TypedName::new(typed), Library::new(Search::new(None, None)?));
    let binaries: Vec<_> = files.iter().filter_map(|file| open(file, &mut library)).collect();
    for (place, binary) in binaries.iter().enumerate() {
        let mut functions = binary.functions_named(&name);
        if binary.is_go() && (place == 0 || !functions.is_empty()) {
            return Err(go_is_refused());
        }
        if functions.len() > 1 {
            let mut names = Seen::default();
            functions.keys().for_each(|name| names.add(name));
            let typed = quote(typed);
            return Err(Error::invalid(format!("{typed} may be any of {names}; give one in full")));
        }
        if let Some((whole, code)) = functions.pop_first() {
            check_calls(job, binary, &whole, &code)?;
            let (file, sites) = (binary.path().into(), binary.sites(&code));
            return Ok(Function { name: whole, file, sites });
        }
    }
    Err(missing(job, &binaries, typed))
}

fn open(file: &Path, library: &mut Library) -> Option<Rc<Binary>> {
    let path = std::path::absolute(file).ok()?.as_os_str().as_bytes().to_vec();
    library.binary(&Wanted { path, build_id: None, arch: None, is_local: true }).ok()
}

fn go_is_refused() -> Error {
    Error::invalid(format!(
        "--span is not for Go, whose stacks move, so that a return probe can crash it; {FROM_A_LOG}"
    ))
}

/// Fails if a probe would see none of the function's calls, and warns if it would miss some.
fn check_calls(job: &Job<'_>, binary: &Binary, whole: &[u8], code: &Code) -> Result<()> {
    let (name, inliner) = (quote(whole), binary.inliner_of(&TypedName::new(whole)).map(quote));
    match (code.entries.iter().any(|entry| binary.may_be_called(*entry)), inliner) {
        (true, None) => {}
        (true, Some(caller)) => job.warn(format_args!(
            "{name} was inlined into {caller}, and inlined calls get no span; {NOT_INLINE}"
        )),
        (false, Some(caller)) => return Err(inlined(whole, &caller)),
        (false, None) => {
            return Err(Error::invalid(format!(
                "nothing calls {name}, so it is unused or was inlined; {NOT_INLINE}"
            )));
        }
    }
    Ok(())
}

fn inlined(name: &[u8], caller: &str) -> Error {
    let name = quote(name);
    Error::invalid(format!("{name} was inlined into {caller}, so it has no calls; {NOT_INLINE}"))
}

fn missing(job: &Job<'_>, binaries: &[Rc<Binary>], typed: &[u8]) -> Error {
    if binaries.iter().any(|binary| binary.is_go()) {
        return go_is_refused();
    }
    let name = TypedName::new(typed);
    let is_installed =
        |it: &Binary| ["/lib", "/usr/lib"].iter().any(|to| it.path().starts_with(to));
    let mut own = binaries.iter().filter(|binary| !is_installed(binary));
    if let Some(caller) = own.find_map(|binary| binary.inliner_of(&name)) {
        return inlined(typed, &quote(caller));
    }
    let remedy = match binaries.first() {
        _ if job.suited != Recorder::Perf => {
            format!("only native functions can be probed, so {FROM_A_LOG}")
        }
        None => "give the program too, as in --span FILE:FUNCTION".into(),
        Some(binary) if binary.is_stripped() => {
            "it is stripped, so install its debug symbols, or give another file as FILE:FUNCTION"
                .into()
        }
        Some(_) => "it may have been inlined; give a name as pscat-top prints it".into(),
    };
    let place = binaries.first().map_or("the command".into(), |binary| {
        format!("{} or its libraries", printable(binary.path().as_os_str().as_bytes()))
    });
    Error::invalid(format!("there is no function {} in {place}; {remedy}", quote(typed)))
}

/// The program, and then its libraries.
fn files_of_process(pid: Pid) -> Result<Vec<PathBuf>> {
    let look = |err| cannot(format_args!("look into process {pid}"), &err).and("try `sudo`");
    let exe = PathBuf::from(format!("/proc/{pid}/exe"));
    let mut files = vec![plainest(fs::read_link(&exe).map_err(look)?, exe)];
    for line in fs::read(format!("/proc/{pid}/maps")).map_err(look)?.lines() {
        let is_code = line.split_str(" ").nth(1).is_some_and(|rights| rights.contains(&b'x'));
        if let Some(path) = line.find_byte(b'/').filter(|_| is_code).map(|at| &line[at..]) {
            let as_seen = [format!("/proc/{pid}/root").as_bytes(), path].concat();
            files.push(plainest(as_path(path).into(), as_path(&as_seen).into()));
        }
    }
    Ok(files)
}

/// `path` leads to the debug files, but in a container or after an upgrade it is not `actual`.
fn plainest(path: PathBuf, actual: PathBuf) -> PathBuf {
    let identity = |path: &Path| fs::metadata(path).ok().map(|file| (file.dev(), file.ino()));
    if identity(&path) == identity(&actual) { path } else { actual }
}

/// Every program that the command names, as after `taskset` or in a script, and then their
/// libraries.
fn files_of_command<'a>(words: impl Iterator<Item = &'a OsStr>) -> Vec<PathBuf> {
    let mut files: Vec<PathBuf> = Vec::new();
    let mut add = |file: PathBuf| {
        let file = fs::canonicalize(&file).unwrap_or(file);
        if !files.contains(&file) {
            files.push(file);
        }
    };
    for word in words {
        match program::find(word) {
            Some(file) => {
                let script = script_in(&file).unwrap_or_default();
                [file].into_iter().chain(programs_in(&script)).for_each(&mut add);
            }
            None => programs_in(word.as_bytes()).for_each(&mut add),
        }
    }
    // A shell has functions too, and the user hardly means those.
    files.sort_by_key(|file| file.starts_with("/usr/bin") || file.starts_with("/bin"));
    for library in files.clone().iter().flat_map(|file| libraries_of(file)) {
        if !files.contains(&library) {
            files.push(library);
        }
    }
    files
}

fn script_in(file: &Path) -> Option<Vec<u8>> {
    let mut text = Vec::new();
    fs::File::open(file).ok()?.take(LONGEST_SCRIPT).read_to_end(&mut text).ok()?;
    text.starts_with(b"#!").then_some(text)
}

/// The programs that `text` gives a path to.
fn programs_in(text: &[u8]) -> impl Iterator<Item = PathBuf> {
    let words = text.split(|byte| byte.is_ascii_whitespace() || b"\"';&|()!".contains(byte));
    words.filter(|word| word.contains(&b'/')).filter_map(|word| program::find(as_path(word)))
}

/// From lines such as `libz.so.1 => /lib/libz.so.1 (0x00007f1c2a400000)`.
fn libraries_of(program: &Path) -> Vec<PathBuf> {
    let listed = Command::new("ldd").arg(program).stdin(Stdio::null()).output();
    let text = listed.map(|output| output.stdout).unwrap_or_default();
    let path = |line: &[u8]| {
        let (path, _) = line.split_once_str(" => ")?.1.rsplit_once_str(" (")?;
        Some(as_path(path).to_path_buf())
    };
    text.lines().filter_map(path).collect()
}
