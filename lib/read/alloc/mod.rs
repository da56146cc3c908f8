//! Reads the reports of CMSSW's allocation profilers, and chooses among the events of the others.
//!
//! ```text
//! # Track building
//! count 2 requested 40024 actual 40032
//!    0# operator new(unsigned long) at :0
//!    1# main at /src/app/app.cpp:9
//! ```
//!
//! A file holds one report. A job's log holds several under headings, among its other messages,
//! and they count the same memory in different ways, so only one is read. One record is held at a
//! time.

mod choice;
mod entry;
mod kind;
mod line;
mod profiles;
mod reader;
mod scan;
mod trace;

use self::choice::Chooser;
pub use self::choice::{Choice, Nth};
pub use self::kind::Kind;
pub use self::profiles::Profiles;
pub use self::reader::{Allocations, AnyAllocations, FORMATS};
use self::scan::Scan;
pub use self::trace::Trace;
use crate::io::{Error, Input, Lines, Result, Seen, quote};

/// Reads the chosen report from each of any number of inputs.
pub struct Reports {
    chooser: Chooser,
    /// The quantity asked for.
    quantity: Option<Vec<u8>>,
    /// The first quantity of the first record, with which all others must start too. Empty
    /// until there is one.
    first_quantity: Vec<u8>,
}

impl Reports {
    pub fn new(choice: Choice) -> Reports {
        let quantity = choice.quantity.clone();
        Reports { chooser: Chooser::new(choice), quantity, first_quantity: Vec::new() }
    }

    /// Calls `visit` for each record. Its errors are given the record's file and line.
    ///
    /// That a log holds another report which fits the choice may show only at its end, so the
    /// error comes after the records of the first.
    pub fn read(&mut self, input: Input, visit: impl FnMut(&Trace) -> Result<()>) -> Result<()> {
        if self.chooser.wants_growth() {
            return Err(Error::invalid("only heaptrack records growth").at(input.place()));
        }
        let mut lines = Lines::new(input)?;
        let mut scan = Scan::new(self, visit);
        while lines.advance()? {
            scan.line(&lines)?;
        }
        scan.finish(lines.input())
    }

    /// Fails if no input had the report that was asked for.
    pub fn finish(&self) -> Result<()> {
        self.chooser.finish()
    }

    /// The value of the chosen quantity.
    fn weigh(&self, trace: &Trace) -> Result<i128> {
        let (first, leading) = (&self.first_quantity, trace.first_name());
        if leading != first {
            return Err(Error::invalid(format!(
                "inconsistent first quantity: expected {}, got {}; is this one whole report?",
                quote(first),
                quote(leading),
            )));
        }
        let wanted = self.quantity.as_ref().unwrap_or(first);
        trace.quantity(wanted)?.ok_or_else(|| {
            let (wanted, mut names) = (quote(wanted), Seen::default());
            trace.names().for_each(|name| names.add(name));
            Error::invalid(format!("quantity {wanted} not found in record; it has {names}"))
        })
    }
}
