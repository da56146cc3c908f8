//! From records to something to look at: one module for each output.

mod event;
pub mod fold;
pub mod merge;

pub use event::{OneEvent, Weighing};
