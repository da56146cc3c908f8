//! From records to records.

pub mod category;
pub mod edit;
pub mod select;
pub mod wait;
