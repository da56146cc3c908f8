//! Gets at the bytes of the files that a recording names.

use std::ffi::OsStr;
use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use memmap2::Mmap;

use crate::record::number::parse_address;

/// Stands for the vdso of this process among paths.
pub(super) const OWN_VDSO: &str = "[vdso]";

/// A recording can name anything, and opening a pipe or a device may block or do harm.
pub(super) fn open_plain_file(path: &Path) -> Option<File> {
    path.is_file().then(|| File::open(path).ok())?
}

pub(super) fn map(path: &Path) -> Option<Mmap> {
    // SAFETY: the bytes must not change while they are mapped. Linkers and package managers
    // replace a file rather than write into it. Reading instead would cost the time and memory
    // of whole debug files, of which a few pages are needed.
    let bytes = unsafe { Mmap::map(&open_plain_file(path)?) }.ok()?;
    super::shrunk::watch(path, bytes.len() as u64);
    Some(bytes)
}

/// Names and rules point into a file for the rest of the run.
pub(super) fn map_until_exit(path: &Path) -> Option<&'static [u8]> {
    Some(Box::leak(Box::new(map(path)?)))
}

pub(super) fn under(root: &Path, path: &Path) -> PathBuf {
    root.join(path.strip_prefix("/").unwrap_or(path))
}

pub fn as_path(bytes: &[u8]) -> &Path {
    OsStr::from_bytes(bytes).as_ref()
}

/// A copy of the vdso that the kernel gave this process.
pub(super) fn own_vdso() -> Option<Vec<u8>> {
    let maps = std::fs::read("/proc/self/maps").ok()?;
    let line = maps.lines().find(|line| line.ends_with(b" [vdso]"))?;
    let (start, end) = line.split_once_str(" ")?.0.split_once_str("-")?;
    let mut bytes =
        vec![0; usize::try_from(parse_address(end)?.checked_sub(parse_address(start)?)?).ok()?];
    File::open("/proc/self/mem").ok()?.read_exact_at(&mut bytes, parse_address(start)?).ok()?;
    Some(bytes)
}
