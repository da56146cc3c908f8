//! Reads and writes the records of the pscat profiling tools.
//!
//! A record is one sample on one line; pscat-record(5) defines it. [`Records`] reads a stream of
//! them, [`Sample`] writes one, and [`PerfScript`] makes samples from the text that
//! `perf script` prints.
//!
//! ```
//! use pscat::{Input, PerfScript, Record, Sample};
//!
//! let text = "db 7/8 [003] 1.000001: 250 cycles: 4011d6 scan+0x16 (/bin/db)\n";
//! let mut reader = PerfScript::new(Input::new("example", text.as_bytes()))?;
//! let (mut sample, mut line) = (Sample::default(), Vec::new());
//! while reader.read(&mut sample)? {
//!     sample.tags.push("host", "web1");
//!     sample.write_to(&mut line)?;
//! }
//!
//! let record = Record::parse(line.trim_ascii_end())?;
//! assert_eq!((record.cpu(), record.value()), (Some(3), 250));
//! for frame in record.frames()? {
//!     assert_eq!(*frame.symbol.decode(), *b"scan");
//! }
//! # Ok::<(), pscat::Error>(())
//! ```
//!
//! What this page lists keeps working in every later release. The hidden modules exist for the
//! package's own binaries and may change at any time.

// In layers: each module uses only those above it.
#[doc(hidden)]
pub mod io;

#[doc(hidden)]
pub mod record;

#[doc(hidden)]
pub mod format;

#[doc(hidden)]
pub mod cli;

#[doc(hidden)]
pub mod tally;

#[doc(hidden)]
pub mod symbols;

#[doc(hidden)]
pub mod read;

#[doc(hidden)]
pub mod filter;

#[doc(hidden)]
pub mod summary;

#[doc(inline)]
pub use crate::{
    io::{Error, ErrorKind, Input, Result},
    read::perf_script::PerfScript,
    record::{Frame, Frames, Record, Records, Sample, Stack, Tags, Text, TextBuf, Time},
};
