//! Ctrl-C, which is how a live recording ends.
//!
//! The terminal sends the signal to every stage of a pipeline at once, while most of the recording
//! is still to be written. So a tool that reads a pipe only notes the first one, and goes on to the
//! end of its input. A second one, or one while a file is being read, ends the tool at once.

use std::io::{self, PipeReader};
use std::os::fd::{AsFd, BorrowedFd};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use signal_hook::consts::SIGINT;
use signal_hook::{flag, low_level};

/// Set when the first pipe is opened, unless the signal cannot or must not be caught.
static HANDLER: OnceLock<Option<Handler>> = OnceLock::new();

struct Handler {
    has_come: Arc<AtomicBool>,
    /// Whether the next signal ends the process.
    is_fatal: Arc<AtomicBool>,
    /// Becomes readable when the signal comes, so that `poll` cannot miss it.
    alarm: PipeReader,
}

impl Handler {
    fn install() -> io::Result<Handler> {
        let (alarm, trigger) = io::pipe()?;
        let handler = Handler { has_come: Arc::default(), is_fatal: Arc::default(), alarm };
        // The actions run in this order.
        flag::register_conditional_default(SIGINT, Arc::clone(&handler.has_come))?;
        flag::register_conditional_default(SIGINT, Arc::clone(&handler.is_fatal))?;
        flag::register(SIGINT, Arc::clone(&handler.has_come))?;
        low_level::pipe::register(SIGINT, trigger)?;
        Ok(handler)
    }

    fn get() -> Option<&'static Handler> {
        HANDLER.get()?.as_ref()
    }
}

/// From now on, the first Ctrl-C is only noted.
pub(crate) fn defer() {
    let install = || if is_ignored() { None } else { Handler::install().ok() };
    if let Some(handler) = HANDLER.get_or_init(install) {
        handler.is_fatal.store(false, Ordering::SeqCst);
    }
}

/// From now on, Ctrl-C ends the process at once.
pub(super) fn obey() {
    if let Some(handler) = Handler::get() {
        handler.is_fatal.store(true, Ordering::SeqCst);
    }
}

/// A descriptor that is readable once Ctrl-C has been noted.
pub(super) fn alarm() -> Option<BorrowedFd<'static>> {
    Handler::get().map(|handler| handler.alarm.as_fd())
}

/// Whether Ctrl-C has been noted.
pub fn has_come() -> bool {
    Handler::get().is_some_and(|handler| handler.has_come.load(Ordering::SeqCst))
}

/// Ends the process by the signal, which tells a shell to stop its script too.
pub fn end_process() -> ! {
    let _ = low_level::emulate_default_handler(SIGINT);
    std::process::exit(128 + SIGINT)
}

/// Has this process killed when the one that started it ends, however that happens. Where the
/// system cannot do that, it ends at its next write.
pub fn end_with_parent() {
    #[cfg(any(target_os = "linux", target_os = "android"))]
    let _ = rustix::process::set_parent_process_death_signal(Some(rustix::process::Signal::KILL));
}

/// A shell starts a background job with the signal ignored, and it has to stay so.
fn is_ignored() -> bool {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let mask = status.lines().find_map(|line| line.strip_prefix("SigIgn:"));
    let mask = mask.and_then(|mask| u128::from_str_radix(mask.trim(), 16).ok());
    mask.is_some_and(|mask| mask >> (SIGINT - 1) & 1 == 1)
}
