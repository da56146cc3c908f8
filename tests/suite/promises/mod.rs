//! What every tool does, shown for every tool. `tools` has the table.

mod failing;
mod formats;
mod inputs;
mod limits;
mod signals;
mod tools;
mod usage;
