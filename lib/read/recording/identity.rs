//! Notices when one path has stood for more than one file.
//!
//! Unless it was made with `--buildid-mmap`, a recording has at most one build id for a path: that
//! of the file which was there at the end. But each map also gives its file's inode.

use std::cell::Cell;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::SystemTime;

#[derive(Clone, Copy)]
pub struct Inode {
    pub major: u32,
    pub minor: u32,
    pub number: u64,
    /// Tells apart the files that had one number in turn. 0 if unknown.
    pub generation: u64,
}

/// The files that were mapped under one path.
#[derive(Default)]
pub struct Inodes {
    last: Cell<Option<Inode>>,
    are_several: Cell<bool>,
}

impl Inodes {
    pub fn note(&self, new: Inode) {
        // perf and the kernel do not always agree on the device, so that is not compared.
        let differs = |old: Inode| {
            let are_known = old.generation != 0 && new.generation != 0;
            old.number != new.number || are_known && old.generation != new.generation
        };
        if new.number != 0 && self.last.replace(Some(new)).is_some_and(differs) {
            self.are_several.set(true);
        }
    }

    pub fn are_several(&self) -> bool {
        self.are_several.get()
    }

    /// Whether the file that is now at `path` has taken the place of the one that was mapped.
    /// A linker's new file often gets the old one's number, and then only its time tells.
    pub fn is_replaced_at(&self, path: &Path, recorded: Option<SystemTime>) -> bool {
        self.last.get().zip(path.metadata().ok()).is_some_and(|(mapped, now)| {
            if now.ino() == mapped.number {
                recorded.is_some() && now.modified().ok() > recorded
            } else {
                now.dev() == rustix::fs::makedev(mapped.major, mapped.minor)
            }
        })
    }
}
