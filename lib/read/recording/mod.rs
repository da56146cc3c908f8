//! perf.data and perfprofd records.
