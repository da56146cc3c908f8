//! What every tool shares: one table of flags gives parsing, `--help` and completions, and a
//! [`Session`] gives inputs, output, warnings and the exit status. Only the binaries use this.

pub mod common;
pub mod comparing;
mod completions;
mod flag;
mod help;
mod session;
mod tool;

pub use common::Common;
pub use flag::Flag;
pub use session::Session;
pub use tool::{Role, Tool};

pub use crate::io::refuse;
pub use crate::record::Argument;
