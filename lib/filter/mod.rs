//! From records to records.

pub mod select;
