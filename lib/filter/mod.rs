//! From records to records.

pub mod category;
pub mod edit;
pub mod pattern;
pub mod runtime;
pub mod select;
pub mod wait;
