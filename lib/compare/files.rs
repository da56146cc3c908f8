//! Which files are the runs.

use std::fs::{self, File};
use std::io;
use std::os::fd::AsFd;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use crate::format::is_one_recording;
use crate::io::{Diagnostics, Error, Result, describe, printable};

const STDIN: &str = "-";

/// The files that `given` names, in order, where a directory stands for the runs in it. A file
/// counts once under all its names, since a run that agrees with itself would hide the noise.
pub fn run_files(given: &[PathBuf], diagnostics: &Diagnostics) -> Result<Vec<PathBuf>> {
    if given.iter().filter(|path| is_stdin(path)).count() > 1 {
        return Err(Error::usage("only one run can be standard input"));
    }
    Files::default().add_all(given, "runs", diagnostics)
}

/// The files that `--base` names, where a directory stands for the runs in it. `new` holds the
/// files of the new run, or none for standard input.
///
/// A file counts once under all its names, and not at all if it is in the new run: it would widen
/// the noise enough to hide its own regression.
pub fn base_files(
    given: &[PathBuf],
    new: &[PathBuf],
    diagnostics: &Diagnostics,
) -> Result<Vec<PathBuf>> {
    let stdin = [PathBuf::from(STDIN)];
    let new = if new.is_empty() { &stdin } else { new };
    if !given.is_empty() && given.iter().chain(new).filter(|path| is_stdin(path)).count() > 1 {
        return Err(Error::usage("only one run can be standard input"));
    }
    let new: Vec<Identity> = new.iter().filter_map(|path| Identity::of(path)).collect();
    if let [only] = given
        && Identity::of(only).is_some_and(|file| new.contains(&file))
    {
        let message = format!("{}: this is the new run; give --base an earlier one", name(only));
        return Err(Error::invalid(message));
    }
    Files { new, ..Files::default() }.add_all(given, "baselines", diagnostics)
}

#[derive(Default)]
struct Files {
    new: Vec<Identity>,
    /// Of `files`.
    taken: Vec<Identity>,
    files: Vec<PathBuf>,
}

impl Files {
    /// `kind` is what the files are, for a warning.
    fn add_all(
        mut self,
        given: &[PathBuf],
        kind: &'static str,
        diagnostics: &Diagnostics,
    ) -> Result<Vec<PathBuf>> {
        for path in given {
            if is_directory(path) {
                // Tonight's run and a link such as `latest` are to be expected there.
                for run in runs_in(path)? {
                    self.add(run).ok();
                }
            } else if let Err(reason) = self.add(path.clone()) {
                let message = format_args!("{}: left out of the {kind}: {reason}", name(path));
                diagnostics.warn(kind, message);
            }
        }
        Ok(self.files)
    }

    /// Adds a file or says why not. One that cannot be examined is reported when it is opened.
    fn add(&mut self, path: PathBuf) -> std::result::Result<(), &'static str> {
        match Identity::of(&path) {
            Some(file) if self.new.contains(&file) => return Err("it is the new run"),
            Some(file) if self.taken.contains(&file) => return Err("it is one of them already"),
            file => self.taken.extend(file),
        }
        self.files.push(path);
        Ok(())
    }
}

/// What all the names of one file have in common.
#[derive(PartialEq)]
struct Identity {
    device: u64,
    inode: u64,
}

impl Identity {
    fn of(path: &Path) -> Option<Identity> {
        let file = if is_stdin(path) {
            File::from(io::stdin().as_fd().try_clone_to_owned().ok()?).metadata().ok()?
        } else {
            fs::metadata(path).ok()?
        };
        Some(Identity { device: file.dev(), inode: file.ino() })
    }
}

/// The files and recordings in `directory`, by name, without the hidden ones.
fn runs_in(directory: &Path) -> Result<Vec<PathBuf>> {
    let entries: Vec<fs::DirEntry> = fs::read_dir(directory)
        .and_then(Iterator::collect)
        .map_err(|err| Error::unreadable(format!("{}: {}", name(directory), describe(&err))))?;
    let mut runs: Vec<PathBuf> = entries
        .iter()
        .filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."))
        .map(fs::DirEntry::path)
        .filter(|path| fs::metadata(path).map_or(true, |it| it.is_file() || is_one_recording(path)))
        .collect();
    runs.sort_by_cached_key(|path| (counting_order(path), path.clone()));
    // A link such as `current` should not take the place in the order of the run that it names.
    let files: Vec<_> =
        runs.iter().filter(|path| !path.is_symlink()).map(|path| Identity::of(path)).collect();
    runs.retain(|path| !path.is_symlink() || !files.contains(&Identity::of(path)));
    Ok(runs)
}

/// A key by which `run-9` comes before `run-10`.
fn counting_order(path: &Path) -> Vec<u8> {
    let (name, mut key) = (path.as_os_str().as_encoded_bytes(), Vec::new());
    for part in name.chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit()) {
        if part[0].is_ascii_digit() {
            key.resize(key.len() + 20usize.saturating_sub(part.len()), b'0');
        }
        key.extend_from_slice(part);
    }
    key
}

fn is_stdin(path: &Path) -> bool {
    path.as_os_str() == STDIN
}

/// Whether `path` is a directory of runs.
fn is_directory(path: &Path) -> bool {
    !is_stdin(path) && path.is_dir() && !is_one_recording(path)
}

fn name(path: &Path) -> String {
    printable(path.as_os_str().as_encoded_bytes())
}
