//! Files that a debuginfod server has sent, or can send.
//!
//! Its clients share one cache, which is always looked in. Only `debuginfod-find` speaks to a
//! server, and only if the user asks for that.

use std::env::var_os;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use bstr::ByteSlice;

use super::build_id::BuildId;
use super::file::as_path;
use crate::io::{Error, Result, describe, printable};

const CLIENT: &str = "debuginfod-find";

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Artifact {
    Executable,
    DebugInfo,
}

impl Artifact {
    /// Its name in a request, and in the cache.
    fn name(self) -> &'static str {
        match self {
            Artifact::Executable => "executable",
            Artifact::DebugInfo => "debuginfo",
        }
    }

    /// Where the cache has it, if it was ever fetched.
    pub fn cached(self, id: BuildId) -> Option<PathBuf> {
        let home = |path| std::env::home_dir().map(|home| home.join(path));
        let set = |name| var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
        let cache = set("DEBUGINFOD_CACHE_PATH")
            .or_else(|| home(".debuginfod_client_cache").filter(|old| old.is_dir()))
            .or_else(|| Some(set("XDG_CACHE_HOME").or(home(".cache"))?.join("debuginfod_client")));
        Some(cache?.join(id.to_string()).join(self.name()))
    }

    /// `None` if no server has it. An error is a message that says why there was no answer.
    pub fn fetch(self, id: BuildId) -> Result<Option<PathBuf>, String> {
        let mut client = Command::new(CLIENT);
        client.args([self.name(), &id.to_string()]).env("LC_ALL", "C").stdin(Stdio::null());
        let output = client.output().map_err(|err| format!("{CLIENT}: {}", describe(&err)))?;
        match output.stderr.trim_ascii().lines().next_back().unwrap_or(b"it failed") {
            _ if output.status.success() => Ok(Some(as_path(output.stdout.trim_ascii()).into())),
            reason if reason.ends_with(b"No such file or directory") => Ok(None),
            reason => Err(format!("{CLIENT}: {}; check DEBUGINFOD_URLS", printable(reason))),
        }
    }
}

/// Fails if nothing could ever be fetched.
pub(super) fn check_setup() -> Result<()> {
    let paths = var_os("PATH").unwrap_or_default();
    let lack = if var_os("DEBUGINFOD_URLS").is_none_or(|urls| urls.is_empty()) {
        "no server is named; set DEBUGINFOD_URLS"
    } else if !std::env::split_paths(&paths).any(|dir| dir.join(CLIENT).is_file()) {
        "debuginfod-find is not on the PATH; install elfutils' debuginfod client"
    } else {
        return Ok(());
    };
    Err(Error::unreadable(format!("--debuginfod: {lack}")))
}
