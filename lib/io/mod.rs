//! Bytes in, bytes out, and what is said about them on standard error.

mod buffer;
mod decompress;
mod descriptor;
mod diagnostics;
mod error;
mod file_part;
mod input;
pub mod interrupt;
mod lines;
mod output;
mod progress;
pub mod protobuf;
mod source;
mod text;
mod window;

pub use buffer::{Buffer, LIMIT};
pub use diagnostics::{Diagnostics, Seen, percent, plural, printable, quote, valid_unicode};
pub use error::{Error, ErrorKind, Place, Result, describe, refuse};
pub(crate) use file_part::FilePart;
pub use input::Input;
pub use lines::Lines;
pub use output::Output;
pub use text::is_binary;
pub use window::Window;
