//! The data that the page's script draws from.
//!
//! [`Samples`] adds the records up by stack, event, category and time, and [`ComparedStacks`] by
//! stack and run. Either fills a `PageTree`, which is made to fit and then packed into text.

mod compared;
pub(super) mod frames;
mod numbering;
mod pack;
mod samples;
mod tree;

pub(super) use self::compared::ComparedStacks;
pub(super) use self::numbering::Numbering;
pub(super) use self::pack::packed_len;
pub(super) use self::samples::{EventTimes, Samples};
