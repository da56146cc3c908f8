//! Cleans up after this process, however it ends.

use std::ffi::OsStr;
use std::io::Write;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

use super::cannot;
use crate::io::Result;

/// A shell that reads a pipe from this process, and so learns when it is dropped or this process is
/// killed. Ctrl-C does not reach it.
pub(super) struct Sweeper(Child);

impl Sweeper {
    /// `args` are the script's `$0`, `$1` and so on.
    pub fn start(script: &str, args: impl IntoIterator<Item: AsRef<OsStr>>) -> Result<Sweeper> {
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", script]).args(args).process_group(0);
        shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        shell.spawn().map(Sweeper).map_err(|err| cannot("run /bin/sh", &err))
    }

    /// Gives the script a line to read.
    pub fn tell(&mut self, line: &str) {
        if let Some(input) = &mut self.0.stdin {
            let _ = input.write_all(format!("{line}\n").as_bytes());
        }
    }
}

impl Drop for Sweeper {
    fn drop(&mut self) {
        // This closes its input first.
        let _ = self.0.wait();
    }
}
