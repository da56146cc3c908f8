//! One module for each input format. Each makes [`Sample`](crate::Sample)s.

pub mod alloc;
pub mod folded;
pub mod perf_script;
pub mod recording;
pub mod snapshot;
pub mod timers;
