//! From records to something to look at: one module for each output.

pub mod calls;
pub mod categories;
pub mod diff;
mod event;
pub mod export;
pub mod fold;
pub mod key;
pub mod merge;
pub mod report;
pub mod table;
pub mod top;

pub use event::{OneEvent, Weighing};
