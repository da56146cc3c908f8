//! Stack edits.
