//! From records to something to look at: one module for each summary. Only the page of `report`
//! uses the others.

pub mod calls;
pub mod categories;
pub mod diff;
pub mod export;
pub mod hist;
pub mod lines;
pub mod merge;
pub mod report;
pub mod slow;
pub mod top;
pub mod trend;
mod verdict;
pub mod versus;
