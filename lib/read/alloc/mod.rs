//! Allocation-profiler reports.
