//! Records in the formats of other programs. All but the profiles are written a record at a time.

mod json;
mod perfprofd;
mod pprof;
mod tables;
mod viewers;

use std::borrow::Cow;

use crate::cli::Value;
use crate::io::{Diagnostics, Error, Output, Result, quote, valid_unicode};
use crate::record::{Record, Text, number};
use crate::summary::table::csv::Guard;
use crate::summary::{Events, Weighing};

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
    pub const WORDS: [&str; 10] = [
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

    pub fn parse(word: &Value) -> Result<ExportFormat> {
        use ExportFormat::*;
        let formats =
            [Csv, Jsonl, Pprof, Gecko, Speedscope, Samples, Frames, Leaves, Text, PerfprofdJson];
        word.one_of(&ExportFormat::WORDS.into_iter().zip(formats).collect::<Vec<_>>())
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

    /// Chooses the records to write. A Gecko profile has no way to keep events apart.
    pub fn events(self, weighing: Weighing) -> Events {
        let events =
            if self == ExportFormat::Gecko { Events::one(weighing) } else { Events::all(weighing) };
        if self.is_profile() { events.of_stacks() } else { events }
    }

    /// Starts writing to `out`.
    pub fn start(
        self,
        options: &Options,
        out: &Output,
        diagnostics: &Diagnostics,
    ) -> Result<Box<dyn Exporter>> {
        use self::perfprofd::{Listing, Tuples};
        use self::tables::{Shape, Sheet};
        let sheet = |shape| Box::new(Sheet::new(shape, options.guard, out));
        Ok(match self {
            ExportFormat::Csv => sheet(Shape::Columns),
            ExportFormat::Samples => sheet(Shape::Samples),
            ExportFormat::Frames => sheet(Shape::Frames),
            ExportFormat::Leaves => sheet(Shape::Leaves),
            ExportFormat::Jsonl => Box::new(json::Objects::new(out)),
            ExportFormat::Text => Box::new(Listing::new(out, diagnostics)),
            ExportFormat::PerfprofdJson => Box::new(Tuples::new(out, diagnostics)?),
            ExportFormat::Pprof => {
                Box::new(pprof::Profile::new(&options.weighing, options.budget, out))
            }
            ExportFormat::Gecko => Box::new(viewers::Gecko::new(options, out, diagnostics)),
            ExportFormat::Speedscope => {
                Box::new(viewers::Speedscope::new(options, out, diagnostics))
            }
        })
    }
}

/// What the formats may need besides their records.
pub struct Options {
    pub weighing: Weighing,
    pub guard: Guard,
    pub budget: usize,
}

/// One format being written.
pub trait Exporter {
    /// Only a profile needs `weight`, which is the value or the count.
    fn add(&mut self, record: &Record<'_>, weight: i128) -> Result<()>;

    fn finish(self: Box<Self>) -> Result<()> {
        Ok(())
    }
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
