//! Bytes in, bytes out, and what is said about them on standard error.

mod buffer;
mod decompress;
mod descriptor;
mod diagnostics;
mod error;
mod format;
mod input;
pub mod interrupt;
mod lines;
mod output;
mod progress;
mod source;
mod utf16;

pub use buffer::{Buffer, LIMIT};
pub use diagnostics::{Diagnostics, Seen, plural, printable, quote, valid_unicode};
pub use error::{Error, ErrorKind, Place, Result, describe};
pub use format::Format;
pub use input::Input;
pub use lines::Lines;
pub use output::Output;
