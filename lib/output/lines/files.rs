//! Finds and reads source files.

use std::ffi::OsStr;
use std::fs::File;
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};
use std::time::SystemTime;

use foldhash::HashMap;

use super::costs::FunctionCost;
use crate::io::{describe, is_binary, printable};
use crate::record::Text;

/// Several times the largest sources that people compile.
const LARGEST: u64 = 64 << 20;

/// Where each file that the records name is now.
pub struct SourceFiles {
    found: HashMap<Vec<u8>, Option<Found>>,
    /// By the path of a file that was found: those that it may be.
    claims: HashMap<PathBuf, Vec<Found>>,
}

#[derive(Clone)]
struct Found {
    /// Without `.` and `..`, so that two spellings of one file are equal.
    recorded: PathBuf,
    path: PathBuf,
    /// How many of the last parts of `recorded` are in `path`.
    shared_parts: usize,
}

pub struct SourceFile {
    pub path: PathBuf,
    pub text: Vec<u8>,
    pub modified: Option<SystemTime>,
}

impl SourceFiles {
    pub fn new(directories: &[PathBuf], functions: &[FunctionCost]) -> SourceFiles {
        let mut found = HashMap::default();
        for line in functions.iter().flat_map(|function| &function.lines) {
            if !found.contains_key(&line.file) {
                found.insert(line.file.clone(), find(&line.file, directories));
            }
        }
        let mut claims = HashMap::<_, Vec<Found>>::default();
        for file in found.values().flatten() {
            claims.entry(file.path.clone()).or_default().push(file.clone());
        }
        SourceFiles { found, claims }
    }

    /// Reads the file that the records call `name`. An error says why not.
    pub fn read(&self, name: &[u8]) -> Result<SourceFile, String> {
        let shown = printable(name);
        let Some(Some(file)) = self.found.get(name) else {
            let fix = match name.contains(&b'/') {
                true => "name its tree with --source-path",
                false => "use `pscat-data --full-source-path`, or --source-path",
            };
            return Err(format!("{shown} was not found; {fix}"));
        };
        let is_rival =
            |it: &&Found| it.recorded != file.recorded && it.shared_parts >= file.shared_parts;
        let claims = self.claims.get(&file.path).into_iter().flatten();
        if let Some(rival) = claims.filter(is_rival).map(|it| &it.recorded).min() {
            return Err(format!(
                "{} may be {} rather than {shown}; give --source-path the top of the tree",
                show(&file.path),
                show(rival)
            ));
        }
        read(&file.path).map_err(|why| format!("{}: {why}", show(&file.path)))
    }
}

pub fn show(path: &Path) -> String {
    printable(path.as_os_str().as_bytes())
}

/// `path` without `.` and `..`. It tells two spellings of a file from two files, but is not for
/// opening, since `..` may follow a symbolic link.
pub fn without_dots(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for part in path.components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir if plain.file_name().is_some() => _ = plain.pop(),
            _ => plain.push(part),
        }
    }
    plain
}

/// The longest end of `name` that is in one of `directories`, or else `name` itself.
fn find(name: &[u8], directories: &[PathBuf]) -> Option<Found> {
    // V8 names a module by its URL, which is percent-encoded as our text is.
    let name =
        name.strip_prefix(b"file://").map_or(name.into(), |it| Text::from_encoded(it).decode());
    let given = Path::new(OsStr::from_bytes(&name));
    let recorded = without_dots(given);
    let parts: Vec<_> = recorded.iter().filter(|part| *part != "/" && *part != "..").collect();
    let moved = (0..parts.len()).flat_map(|dropped| {
        let end: PathBuf = parts[dropped..].iter().collect();
        let shared_parts = parts.len() - dropped;
        directories.iter().map(move |directory| (directory.join(&end), shared_parts))
    });
    // Opening a pipe or a device may block or do harm.
    let (path, shared_parts) =
        moved.chain([(given.to_path_buf(), parts.len())]).find(|(path, _)| path.is_file())?;
    Some(Found { recorded, path, shared_parts })
}

fn read(path: &Path) -> Result<SourceFile, String> {
    let file = File::open(path).map_err(|err| describe(&err))?;
    let modified = file.metadata().and_then(|metadata| metadata.modified()).ok();
    let mut text = Vec::new();
    file.take(LARGEST + 1).read_to_end(&mut text).map_err(|err| describe(&err))?;
    if text.len() as u64 > LARGEST {
        return Err(format!("over the limit of {} MiB for a source file", LARGEST >> 20));
    }
    if is_binary(&text) {
        return Err("not a text file".into());
    }
    Ok(SourceFile { path: path.into(), text, modified })
}
