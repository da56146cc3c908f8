//! One module for each input format. Each makes [`Sample`](crate::Sample)s.

pub mod perf_script;
