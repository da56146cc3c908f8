//! What every tool shares: one table of flags gives parsing, `--help` and completions, and a
//! [`Session`] gives inputs, output, warnings and the exit status.

mod completions;
mod convert;
mod flag;
mod help;
mod pattern;
mod session;
mod slips;
mod tool;
mod value;

pub use convert::Destination;
pub use flag::Flag;
pub use pattern::Pattern;
pub use session::Session;
pub use slips::{CURLY_QUOTES, Purpose};
pub use tool::{Role, Tool, refuse};
pub use value::Value;
