//! What every tool does, shown for every tool. `tools` has the table.

mod failing;
#[path = "../util/formats.rs"]
mod formats;
mod inputs;
mod limits;
mod tools;
mod usage;
#[path = "../util/mod.rs"]
mod util;
