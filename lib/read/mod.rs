//! One module for each input format. Each has a [`Reader`](crate::format::Reader), which makes
//! [`Sample`](crate::Sample)s.

pub mod alloc;
mod complaints;
mod deferred;
pub mod folded;
pub mod heap;
pub mod import;
pub mod jfr;
mod json;
pub mod perf_script;
pub mod pprof;
pub mod recording;
mod room;
pub mod snapshot;
mod speedscope;
pub mod stack_maps;
mod switches;
pub mod timers;
mod v8;
pub mod weight;
