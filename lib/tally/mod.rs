//! Sums by key, and sorting, within a memory cap.
//!
//! What is added stays in memory until it outgrows its budget. It is then sorted and written to a
//! temporary file as one run, and in the end the runs are merged. The result is the same either
//! way.
//!
//! - [`Tally`] gives every key once, in byte order, with its exact sums.
//! - [`PathTally`] does so for keys made of frames, and stores each distinct frame once.
//! - [`Sorter`] gives records of any bytes back in the order of their times.

mod keys;
mod memory;
mod merge;
mod paths;
mod prefix;
mod recent;
mod runs;
mod sort;
mod sorter;
mod sums;
mod table;
pub(crate) mod varint;

pub use keys::Tally;
pub use memory::Budget;
pub use paths::PathTally;
pub use prefix::{common_end_len, common_len, is_same};
pub use recent::{Recall, Recent};
pub use sorter::Sorter;
pub use sums::{Sums, add};
pub use table::KeyTable;
