//! Which files are the baseline runs.

use std::fs::{self, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use crate::cli;
use crate::io::{Error, Result, describe, printable};

/// The files that `--base` names. A directory stands for the files in it, by name, without the
/// hidden ones and those that are also in `new`.
pub fn base_files(given: &[PathBuf], new: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let stdins = given.iter().chain(new).filter(|path| *path == Path::new("-")).count();
    cli::refuse([(
        stdins + usize::from(new.is_empty()) > 1 && !given.is_empty(),
        "only one run can be standard input",
    )])?;
    let identity = |file: Metadata| (file.dev(), file.ino());
    let new: Vec<_> = new.iter().flat_map(fs::metadata).map(identity).collect();
    // An entry that cannot be examined stays, to be reported when it is opened.
    let is_run = |path: &Path| {
        !path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
            && fs::metadata(path)
                .map_or(true, |file| file.is_file() && !new.contains(&identity(file)))
    };
    let mut files = Vec::new();
    for path in given {
        if !path.is_dir() {
            files.push(path.clone());
            continue;
        }
        let entries: Vec<fs::DirEntry> =
            fs::read_dir(path).and_then(Iterator::collect).map_err(|err| {
                let name = printable(path.as_os_str().as_encoded_bytes());
                Error::unreadable(format!("{name}: {}", describe(&err)))
            })?;
        let start = files.len();
        files.extend(entries.iter().map(fs::DirEntry::path).filter(|path| is_run(path)));
        files[start..].sort();
    }
    Ok(files)
}
