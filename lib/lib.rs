//! Reads and writes the records of the pscat profiling tools.
//!
//! A record is one sample on one line; pscat-record(5) defines it. [`import`] makes samples from
//! the file of any profiler, [`Sample`] writes one as a record, and [`Records`] reads a stream of
//! those. [`PerfScript`] reads the text of `perf script` a sample at a time.
//!
//! This adds up the weight under `scan`:
//!
//! ```
//! use pscat::Input;
//!
//! let profile = "main;scan;read 30\nmain;scan 12\nmain;sort 8\n";
//! let mut total = 0;
//! pscat::import(Input::from_bytes("example", profile), |sample| {
//!     if sample.stack.frames().any(|frame| frame.symbol == "scan") {
//!         total += sample.value;
//!     }
//!     Ok(())
//! })?;
//! assert_eq!(total, 42);
//! # Ok::<(), pscat::Error>(())
//! ```
//!
//! And this is a filter for a pipeline, which keeps the samples of one thread:
//!
//! ```no_run
//! use pscat::{Input, Records, Sample};
//!
//! let mut records = Records::new(Input::open("-")?)?;
//! let mut sample = Sample::default();
//! while let Some(record) = records.read()? {
//!     if record.comm() == "worker 1" {
//!         sample.load(&record)?;
//!         sample.write_into(std::io::stdout())?;
//!     }
//! }
//! # Ok::<(), pscat::Error>(())
//! ```
//!
//! A sample of the event `lost`, with the value and count 0, stands for samples that are missing.
//!
//! A program that follows this page keeps working in later releases. That is broken only where
//! users gain, and `CHANGELOG.md` then gives the upgrade step. Records that a release wrote open
//! whole in every later one. The hidden modules exist for the package's own binaries and may change
//! at any time.

// In layers: each module uses only those above it.
#[doc(hidden)]
pub mod io;

#[doc(hidden)]
pub mod record;

#[doc(hidden)]
pub mod format;

#[doc(hidden)]
pub mod tally;

#[doc(hidden)]
pub mod symbols;

#[doc(hidden)]
pub mod read;

#[doc(hidden)]
pub mod filter;

#[doc(hidden)]
pub mod profile;

#[doc(hidden)]
pub mod table;

#[doc(hidden)]
pub mod compare;

#[doc(hidden)]
pub mod output;

#[doc(hidden)]
pub mod launch;

#[doc(hidden)]
pub mod cli;

#[doc(inline)]
pub use crate::{
    io::{Error, ErrorKind, Input, Result},
    read::{import::import, perf_script::PerfScript},
    record::{Frame, Frames, Record, Records, Sample, Stack, Tags, Text, TextBuf, Time},
};
