//! The signs that a recording's stacks are incomplete.

use memchr::memmem::Finder;

use crate::record::{Column, Record, UNKNOWN};

/// The kernel's default for the length of a call chain.
const USUAL_MAX_STACK: usize = 127;

/// Counts of samples. `Totals` has those without a stack and with an unknown leaf.
pub(super) struct StackFaults {
    pub with_unknown_frame: i128,
    pub with_one_frame: i128,
    pub at_depth_limit: i128,
    unknown: Finder<'static>,
}

impl StackFaults {
    pub fn new() -> StackFaults {
        let unknown = Finder::new(UNKNOWN.as_encoded());
        StackFaults { with_unknown_frame: 0, with_one_frame: 0, at_depth_limit: 0, unknown }
    }

    #[inline]
    pub fn add(&mut self, record: &Record<'_>) {
        let (samples, depth) = (i128::from(record.count().unwrap_or(1)), record.depth());
        let has_unknown = self.unknown.find(record.column(Column::Stack)).is_some();
        self.with_unknown_frame += if has_unknown { samples } else { 0 };
        self.with_one_frame += if depth == 1 { samples } else { 0 };
        self.at_depth_limit += if depth == USUAL_MAX_STACK { samples } else { 0 };
    }
}
