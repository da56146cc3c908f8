//! What the summaries share: functions, stacks and their tree, keys, events, and the engine for
//! self and total costs.

mod events;
pub mod folded;
mod function;
mod functions;
pub mod key;
mod ledger;
mod stacks;
mod totals;
pub mod tree;

pub use events::{Events, Weighed, Weighing};
pub use function::{Function, Homonyms, Labels, distinct_ends, with_file};
pub use functions::{Functions, Names};
pub use ledger::{Cost, Ledger};
pub use stacks::{Naming, Stacks};
pub use totals::{StackFaults, Totals};
