//! Tasklet timer chains.
