//! Bytes in, bytes out, and what is said about them on standard error.

mod buffer;
mod diagnostics;
mod error;
mod format;
mod input;
mod lines;
mod output;
mod progress;
mod utf16;

pub use buffer::{Buffer, LIMIT};
pub use diagnostics::{Diagnostics, Seen, plural, printable, quote, valid_unicode};
pub use error::{Error, ErrorKind, Place, Result, describe};
pub use format::Format;
pub use input::Input;
pub use lines::Lines;
pub use output::Output;

/// Asks for a 1 MiB pipe, so that neighbouring stages wake each other less often.
/// Anything that is not a pipe, or is past the user's quota, stays as it is.
fn widen_pipe(file: &std::fs::File) {
    #[cfg(any(target_os = "linux", target_os = "android"))]
    let _ = rustix::pipe::fcntl_setpipe_size(file, 1 << 20);
    #[cfg(not(any(target_os = "linux", target_os = "android")))]
    let _ = file;
}
