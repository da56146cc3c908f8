//! From records to something to look at: one module for each output.

pub mod calls;
pub mod categories;
pub mod diff;
mod events;
pub mod export;
pub mod fold;
pub mod hist;
pub mod key;
mod ledger;
pub mod lines;
pub mod merge;
pub mod report;
pub mod table;
pub mod top;
mod totals;
pub mod trend;

pub use events::{Events, Weighed, Weighing, Weighs};
pub use totals::{StackFaults, Totals};
