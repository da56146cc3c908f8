//! Says what happened when a mapped file shrinks.
//!
//! Reading a page that is no longer in its file raises SIGBUS, and the read cannot go on. All that
//! is left to do is to name the file and stop.

use std::ffi::CString;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::{Mutex, Once, PoisonError};

use signal_hook::consts::SIGBUS;
use signal_hook::low_level;

use crate::io::printable;

struct Watched {
    path: CString,
    name: String,
    len: u64,
}

static WATCHED: Mutex<Vec<Watched>> = Mutex::new(Vec::new());

/// Notes that `len` bytes of the file at `path` have been mapped.
pub(super) fn watch(path: &Path, len: u64) {
    static INSTALL: Once = Once::new();
    INSTALL.call_once(|| {
        let program = std::env::args_os().next().unwrap_or_default();
        let tool = printable(Path::new(&program).file_name().unwrap_or_default().as_bytes());
        let stderr = std::io::stderr();
        // SAFETY: the action neither allocates nor waits for a lock, and makes only calls that
        // are safe in a signal handler: stat, write and _exit.
        drop(unsafe { low_level::register(SIGBUS, move || stop(&tool, &stderr)) });
    });
    let bytes = path.as_os_str().as_bytes();
    if let Ok(path) = CString::new(bytes) {
        let file = Watched { path, name: printable(bytes), len };
        WATCHED.lock().unwrap_or_else(PoisonError::into_inner).push(file);
    }
}

fn stop(tool: &str, stderr: &std::io::Stderr) {
    let has_shrunk = |file: &&Watched| {
        let size = rustix::fs::stat(file.path.as_c_str()).map(|stat| stat.st_size);
        size.is_ok_and(|size| size.cast_unsigned() < file.len)
    };
    let files = WATCHED.try_lock().ok();
    let file = files.as_ref().and_then(|files| files.iter().find(has_shrunk));
    let name = file.map_or("a program or library", |file| &file.name);
    let what = ": the file shrank while it was being read, so the output is incomplete; \
        run again once it has stopped changing\n";
    for part in [tool, ": ", name, what] {
        let _ = rustix::io::write(stderr, part.as_bytes());
    }
    low_level::exit(1)
}
