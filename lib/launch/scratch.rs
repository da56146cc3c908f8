//! A private directory for what a recorder writes.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use tempfile::TempDir;

use super::sweeper::Sweeper;
use crate::io::{Error, Result};

/// Removed when it is dropped, and also if this process is killed.
pub(super) struct Scratch {
    _sweeper: Sweeper,
    directory: TempDir,
}

impl Scratch {
    pub fn new() -> Result<Scratch> {
        let directory = tempfile::Builder::new()
            .prefix("pscat-run.")
            .permissions(Permissions::from_mode(0o700))
            .tempdir()
            .map_err(Error::spilling)?;
        let sweep = r#"read -r line; command -p rm -rf -- "$0""#;
        Ok(Scratch { _sweeper: Sweeper::start(sweep, [directory.path()])?, directory })
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.directory.path().join(name)
    }

    /// The directory, to be written in double quotes among a runtime's options.
    pub fn quotable(&self) -> Result<&str> {
        let path = self.directory.path().to_str();
        path.filter(|path| !path.contains(['"', '\'', '\\', ',', '%'])).ok_or_else(|| {
            Error::invalid(
                "the recorder cannot be given a directory with a quote, backslash, comma or % in \
                its name; set TMPDIR",
            )
        })
    }

    pub fn write(&self, name: &str, text: &str) -> Result<()> {
        fs::write(self.path(name), text).map_err(Error::spilling)
    }

    /// The files with this extension, sorted.
    pub fn files(&self, extension: &str) -> Vec<PathBuf> {
        let entries = fs::read_dir(self.directory.path()).into_iter().flatten().flatten();
        let mut paths: Vec<_> = entries.map(|entry| entry.path()).collect();
        paths.retain(|path| path.extension().is_some_and(|it| it == extension));
        paths.sort();
        paths
    }
}
