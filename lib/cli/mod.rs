//! What every tool shares: one table of flags gives parsing, `--help` and completions, and a
//! [`Session`] gives inputs, output, warnings and the exit status.

mod completions;
mod convert;
mod flag;
mod help;
mod session;
mod tool;
mod value;

pub use convert::Destination;
pub use flag::Flag;
pub use session::Session;
pub use tool::{Role, Tool, refuse};
pub use value::Value;
