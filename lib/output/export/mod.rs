//! Records in the formats of other programs. All but the profiles are written a record at a time.

mod json;
mod perfprofd;
mod pprof;
mod tables;
mod viewers;

use std::borrow::Cow;

pub use self::pprof::Pprof;
pub use self::viewers::{Gecko, Speedscope};
use crate::io::{Diagnostics, Error, Output, Result, quote, valid_unicode};
use crate::profile::{Events, Weighed};
use crate::record::{Record, Text, number};
use crate::table::csv::Guard;

/// What `--format` says.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum ExportFormat {
    #[default]
    Csv,
    Jsonl,
    Pprof,
    Gecko,
    Speedscope,
    Samples,
    Frames,
    Leaves,
    Text,
    PerfprofdJson,
}

impl ExportFormat {
    pub const WORDS: &[&str] = &[
        "csv",
        "jsonl",
        "pprof",
        "gecko",
        "speedscope",
        "samples",
        "frames",
        "leaves",
        "text",
        "perfprofd-json",
    ];

    pub fn named(word: &str) -> Option<ExportFormat> {
        use ExportFormat::*;
        let formats =
            [Csv, Jsonl, Pprof, Gecko, Speedscope, Samples, Frames, Leaves, Text, PerfprofdJson];
        ExportFormat::WORDS.iter().position(|known| *known == word).map(|place| formats[place])
    }

    pub fn is_csv(self) -> bool {
        matches!(
            self,
            ExportFormat::Csv | ExportFormat::Samples | ExportFormat::Frames | ExportFormat::Leaves
        )
    }

    /// Whether it is a profile, whose weights are added up, rather than a list of the records.
    pub fn is_profile(self) -> bool {
        matches!(self, ExportFormat::Pprof | ExportFormat::Gecko | ExportFormat::Speedscope)
    }

    /// Whether it has all the columns of a record, and so can hold the losses too.
    pub fn holds_losses(self) -> bool {
        matches!(self, ExportFormat::Csv | ExportFormat::Jsonl)
    }

    /// Starts writing a list to `out`, unless this is a profile.
    pub fn start_list(
        self,
        guard: Guard,
        out: &Output,
        diagnostics: &Diagnostics,
    ) -> Result<Option<Box<dyn Exporter>>> {
        use self::perfprofd::{Listing, Tuples};
        use self::tables::{Shape, Sheet};
        let sheet = |shape| Box::new(Sheet::new(shape, guard, out));
        Ok(Some(match self {
            ExportFormat::Csv => sheet(Shape::Columns),
            ExportFormat::Samples => sheet(Shape::Samples),
            ExportFormat::Frames => sheet(Shape::Frames),
            ExportFormat::Leaves => sheet(Shape::Leaves),
            ExportFormat::Jsonl => Box::new(json::Objects::new(out)),
            ExportFormat::Text => Box::new(Listing::new(out, diagnostics)),
            ExportFormat::PerfprofdJson => Box::new(Tuples::new(out, diagnostics)?),
            ExportFormat::Pprof | ExportFormat::Gecko | ExportFormat::Speedscope => {
                return Ok(None);
            }
        }))
    }
}

/// A list of the records being written.
pub trait Exporter {
    fn add(&mut self, record: &Record<'_>) -> Result<()>;

    fn finish(self: Box<Self>) -> Result<()> {
        Ok(())
    }
}

/// A profile being put together. Nothing is written before its end.
pub trait Profile {
    fn add(&mut self, record: &Record<'_>, weighed: Weighed) -> Result<()>;

    fn write(self, events: &Events, out: &Output, diagnostics: &Diagnostics) -> Result<()>;
}

/// `text` decoded as far as it is UTF-8.
#[inline]
fn unicode(text: Text<'_>) -> Cow<'_, str> {
    match text.decode() {
        Cow::Borrowed(bytes) => valid_unicode(bytes),
        Cow::Owned(bytes) => valid_unicode(&bytes).into_owned().into(),
    }
}

/// An address or offset as a number; 0 if absent.
#[inline]
fn hex(text: Text<'_>) -> Result<u64> {
    let digits = text.as_encoded();
    let value = if digits.is_empty() { Some(0) } else { number::parse_hex(digits) };
    value.ok_or_else(|| {
        let fault = if number::is_hex(digits) { "is over 64 bits" } else { "is not hexadecimal" };
        Error::invalid(format!("{} in addrs {fault}; see pscat-record(5)", quote(digits)))
    })
}
