//! The kinds of file that the tools meet: how to tell them apart, and who reads each.
//!
//! No parser is linked from here, so a small tool can name the right one for any file and stay
//! small. A new format is a row in `table`, and a [`Reader`] in a module of `read`.

mod binary;
mod convert;
mod folded;
pub(crate) mod folded_line;
mod foreign;
mod guess;
mod head;
mod importer;
mod inputs;
mod json;
mod reader;
mod table;
mod text;
pub(crate) mod tracers;

pub use convert::{Destination, Outlet};
pub(crate) use folded::SHAPE as FOLDED_SHAPE;
pub(crate) use guess::PATIENCE;
pub use guess::{advice, check, identify, is_one_recording, open, require, which};
pub use importer::{Importer, Need};
pub use inputs::Inputs;
pub use reader::{Reader, Sink};
pub use table::{Format, Handling};
