//! What every tool does, shown for every tool. `tools` has the table.

mod failing;
mod formats;
mod inputs;
mod limits;
#[path = "../util/made_up.rs"]
mod made_up;
mod signals;
mod tools;
#[path = "../util/trickle.rs"]
mod trickle;
mod usage;
#[path = "../util/mod.rs"]
mod util;
