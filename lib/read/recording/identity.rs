//! Tells whether the file at a path is still the one that was mapped.
//!
//! Unless it was made with `--buildid-mmap`, a recording has at most one build id for a path: that
//! of the file which was there at the end. But each map also gives its file's inode.

use std::collections::BTreeSet;
use std::ffi::c_long;
use std::fs::{File, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::{Duration, SystemTime};

use foldhash::HashMap;
use rustix::ioctl::{Opcode, Updater, ioctl, opcode};

use super::dso::{Dso, Host};
use crate::io::printable;
use crate::symbols::as_path;

/// The file systems whose inode numbers may change, or differ from those in a recording: overlayfs,
/// FUSE, 9P, SMB in two versions, VirtualBox's shared folders, FAT and exFAT.
const RENUMBERING: [u32; 8] = [
    0x794c_7630,
    0x6573_5546,
    0x0102_1997,
    0xff53_4d42,
    0xfe53_4d42,
    0x786f_4256,
    0x4d44,
    0x2011_bab0,
];

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Inode {
    pub major: u32,
    pub minor: u32,
    pub number: u64,
    /// Tells apart the files that had one number in turn. 0 if unknown.
    pub generation: u64,
}

/// How a path has come to stand for something else than the file that was mapped.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Change {
    /// The new file was there in time for perf to record its build id in place of the right one.
    WhileRecording,
    /// It was replaced or written later, or the mapped file was in a container. A build id may
    /// still show the file to be a copy.
    Otherwise,
}

impl Inode {
    /// `None` unless the file at `name`, on the machine that was recorded, is surely another.
    pub fn change_at(self, name: &[u8], host: &Host) -> Option<Change> {
        let path = as_path(name);
        let now = path.metadata().ok().filter(Metadata::is_file)?;
        // On btrfs and overlayfs, perf and stat(2) give one file different devices.
        let is_same_device = now.dev() == rustix::fs::makedev(self.major, self.minor);
        let is_other = if now.ino() == self.number {
            // A linker's new file often gets the number of the old one.
            let generation = generation(path).filter(|_| is_same_device && self.generation != 0);
            generation.is_some_and(|generation| generation != self.generation)
        } else {
            !renumbers(path)
        };
        let (start, end) =
            (host.recorded.and_then(|it| it.created), host.recorded.map(|it| it.modified));
        let came = changed(&now);
        let came_after_start = start.is_some() && start < came || host.listed_twice.contains(name);
        if is_other && is_same_device && came_after_start && (end.is_none() || came <= end) {
            return Some(Change::WhileRecording);
        }
        (is_other || end.is_some() && now.modified().ok() > end).then_some(Change::Otherwise)
    }

    /// perf and the kernel do not always agree on the device, so that is not compared.
    fn differs_from(self, other: Inode) -> bool {
        let are_known = self.generation != 0 && other.generation != 0;
        self.number != other.number || are_known && self.generation != other.generation
    }
}

/// The paths under which several files got the same names, with nothing to tell whose those are.
pub fn doubtful_paths<'a>(files: impl Iterator<Item = &'a Dso>) -> BTreeSet<String> {
    let (mut by_path, mut paths) = (HashMap::<_, Vec<Inode>>::default(), BTreeSet::new());
    for (file, inode) in files.filter_map(|file| Some((file, file.named_inode()?))) {
        let others = by_path.entry(&file.name).or_default();
        if others.iter().any(|other| other.differs_from(inode)) {
            paths.insert(printable(&file.name.as_text().decode()));
        }
        others.push(inode);
    }
    paths
}

/// When `file` was last written, linked or renamed. Unlike its other times, this cannot be set.
fn changed(file: &Metadata) -> Option<SystemTime> {
    let since_1970 =
        Duration::new(file.ctime().try_into().ok()?, file.ctime_nsec().try_into().ok()?);
    SystemTime::UNIX_EPOCH.checked_add(since_1970)
}

fn renumbers(path: &Path) -> bool {
    rustix::fs::statfs(path).is_ok_and(|system| RENUMBERING.contains(&(system.f_type as u32)))
}

/// ext4, XFS and btrfs give this.
fn generation(path: &Path) -> Option<u64> {
    const FS_IOC_GETVERSION: Opcode = opcode::read::<c_long>(b'v', 1);
    let (file, mut generation) = (File::open(path).ok()?, [0u32; 2]);
    // SAFETY: the kernel writes an `int` or a `long` to the buffer, which has room for either.
    // No safe call gives a file's generation.
    unsafe { ioctl(&file, Updater::<FS_IOC_GETVERSION, _>::new(&mut generation)) }.ok()?;
    Some(generation[0].into())
}
