//! Category rules.
