//! The ELF files in the symbol directory, to be found by their build ids whatever their names.

use std::collections::VecDeque;
use std::fs::DirEntry;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};

use super::build_id::BuildId;
use super::elf::Elf;
use super::file;

/// No further directory is entered after so many entries, since the root may be a whole machine's.
const MOST_ENTRIES: usize = 10_000;

/// Those nearest the top come first.
#[derive(Default)]
pub(super) struct SymfsIndex(Vec<(BuildId, PathBuf)>);

impl SymfsIndex {
    /// Follows no link to a directory, and stays on the file system of `root`.
    pub fn new(root: &Path) -> SymfsIndex {
        let device = root.metadata().map(|root| root.dev()).ok();
        let (mut files, mut directories, mut seen) = (Vec::new(), VecDeque::from([root.into()]), 0);
        while let Some(directory) = directories.pop_front().filter(|_| seen < MOST_ENTRIES) {
            let entries = std::fs::read_dir::<PathBuf>(directory).into_iter().flatten().flatten();
            let mut entries: Vec<DirEntry> = entries.collect();
            entries.sort_by_cached_key(DirEntry::file_name);
            seen += entries.len();
            for entry in entries {
                if entry.metadata().is_ok_and(|it| it.is_dir() && Some(it.dev()) == device) {
                    directories.push_back(entry.path());
                } else {
                    files.extend(build_id_of(&entry.path()).map(|id| (id, entry.path())));
                }
            }
        }
        SymfsIndex(files)
    }

    pub fn with_build_id(&self, id: BuildId) -> impl Iterator<Item = PathBuf> {
        self.0.iter().filter(move |(own, _)| *own == id).map(|(_, path)| path.clone())
    }

    /// The files that seem meant for the one at `path`, as `app.debug` is for `/bin/app`.
    pub fn named_after(&self, path: &Path) -> impl Iterator<Item = PathBuf> {
        let name = path.file_name();
        let paths = self.0.iter().map(|(_, path)| path);
        paths.filter(move |it| it.file_name() == name || it.file_stem() == name).cloned()
    }
}

fn build_id_of(path: &Path) -> Option<BuildId> {
    let mut magic = [0; 4];
    file::open_plain_file(path)?.read_exact_at(&mut magic, 0).ok()?;
    (&magic == b"\x7fELF").then(|| Elf::parse(&file::map(path)?).ok()??.build_id)?
}
