//! Notices when samples that were printed without their periods are mixed with others.
//!
//! Such a sample has the value 1, and would count for nothing beside a period of a million.

use crate::io::{Error, Result, quote};
use crate::profile::Totals;
use crate::record::Record;

/// Nobody samples these at every occurrence, as one may page faults or a tracepoint.
const COUNTERS: &[&str] = &["cycles", "cpu-cycles", "ref-cycles", "instructions", "branches"];
const CLOCKS: &[&str] = &["cpu-clock", "task-clock"];

/// The kernel samples a clock at most every ten microseconds, and a counter hardly more often.
const LEAST_PERIOD: u64 = 10_000;

/// perf starts a counter with a period of 1 on each CPU, and raises it within a few samples. So it
/// takes this many ones in a row to show that periods are missing,
const LONGEST_START: u64 = 200;
/// or an input with more than this many samples and nothing else.
const SHORTEST_INPUT: u64 = 4;

pub(super) struct Periods {
    kind: Kind,
    has_periods: bool,
    lacks_periods: bool,
    /// The latest single, timed samples whose value is 1.
    ones_in_a_row: u64,
    /// The samples of the current input, until one has a period.
    ones_in_input: Option<u64>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    /// Its period is never 1.
    Clock,
    Counter,
    /// A value of 1 says nothing.
    Other,
}

impl Periods {
    pub fn new(base_name: &[u8]) -> Periods {
        let is_among = |names: &[&str]| names.iter().any(|name| name.as_bytes() == base_name);
        let kind = match (is_among(CLOCKS), is_among(COUNTERS)) {
            (true, _) => Kind::Clock,
            (_, true) => Kind::Counter,
            _ => Kind::Other,
        };
        Periods {
            kind,
            has_periods: false,
            lacks_periods: false,
            ones_in_a_row: 0,
            ones_in_input: Some(0),
        }
    }

    #[inline]
    pub fn add(&mut self, record: &Record<'_>) {
        let count = record.count().unwrap_or(0);
        if count == 0 || self.kind == Kind::Other {
            return;
        }
        let value = record.value().unsigned_abs();
        if value != count {
            self.has_periods |= value >= count.saturating_mul(LEAST_PERIOD);
            (self.ones_in_a_row, self.ones_in_input) = (0, None);
            return;
        }
        self.ones_in_a_row += u64::from(count == 1 && record.time().is_some());
        self.ones_in_input = self.ones_in_input.map(|ones| ones.saturating_add(count));
        self.lacks_periods |= self.kind == Kind::Clock || self.ones_in_a_row > LONGEST_START;
    }

    pub fn end_input(&mut self) {
        let ones = self.ones_in_input.replace(0);
        self.lacks_periods |= ones.is_some_and(|ones| ones > SHORTEST_INPUT);
    }

    #[inline]
    pub fn check(&self, totals: &Totals) -> Result<()> {
        if self.has_periods && self.lacks_periods { Err(mixed(totals)) } else { Ok(()) }
    }
}

#[cold]
fn mixed(totals: &Totals) -> Error {
    Error::invalid(format!(
        "some samples of {} have periods and others have none, so they cannot be added; \
        print them all with `perf script -F+period`, or use --samples",
        quote(&totals.event)
    ))
}
