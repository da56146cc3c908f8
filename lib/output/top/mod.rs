//! Ranked tables, ratios of two events, timelines, and what each thread touched.
//!
//! Each of [`Top`], [`Ratios`], [`Timeline`] and [`Inventory`] is fed record by record, stays
//! within a budget, and hands back rows. [`Printer`](crate::table::Printer) makes
//! tables of those.

mod inventory;
mod print;
mod rank;
mod ratio;
mod timeline;

pub use self::inventory::Inventory;
pub use self::rank::{Row, Sort, Top};
pub use self::ratio::Ratios;
pub use self::timeline::{Axis, Bucket, Timeline};
