//! The two-level category report.
