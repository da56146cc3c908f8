//! Pickled timer snapshots.
