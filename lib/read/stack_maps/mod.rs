//! Reads the maps from stacks to numbers that tracers print: bpftrace, the bcc tools and DTrace.
//!
//! Each prints an entry as its frames, leaf first and one to a line, and then the value. They
//! differ in the punctuation, which is all that their modules know.

mod bcc;
mod bpftrace;
mod bpftrace_json;
mod dtrace;
mod entry;
mod frame;
mod notice;

use self::entry::MapEntry;
pub(super) use self::frame::is_kernel_root;
pub(super) use self::notice::loss as noticed_loss;
use super::complaints::Complaints;
use crate::format::tracers::{is_greeting, is_integer, map_name};
use crate::format::{Format, Reader, Sink};
use crate::io::{Error, Input, LIMIT, Lines, Result};
use crate::record::Sample;
use crate::record::loss::Loss;

#[derive(Clone, Copy)]
pub enum Tracer {
    Bpftrace,
    Bcc,
    Dtrace,
}

impl Reader for Tracer {
    fn formats(&self) -> &[Format] {
        match self {
            Tracer::Bpftrace => &[Format::BPFTRACE],
            Tracer::Bcc => &[Format::BCC],
            Tracer::Dtrace => &[Format::DTRACE],
        }
    }

    fn read(&mut self, input: Input, sink: Sink<'_>) -> Result<()> {
        let lines = Lines::new(input)?;
        match self {
            Tracer::Bpftrace => read(bpftrace::Maps::default(), lines, sink),
            Tracer::Bcc => read(bcc::BccReader::default(), lines, sink),
            Tracer::Dtrace => read(dtrace::Aggregations::default(), lines, sink),
        }
    }
}

/// One tracer's way to print.
trait Dialect {
    /// What to say about a file in which nothing is an entry.
    const ADVICE: &str;

    fn line(&mut self, line: &[u8], out: &mut Outlet<'_, '_>) -> Result<()>;

    /// Writes the entries that have been held back.
    fn finish(&mut self, _out: &mut Outlet<'_, '_>) -> Result<()> {
        Ok(())
    }

    /// The entry that is being read.
    fn entry(&self) -> &MapEntry;
}

/// Where entries and complaints go.
struct Outlet<'a, 'b> {
    lines: &'a Lines,
    complaints: &'a mut Complaints,
    sample: &'a mut Sample,
    sink: Sink<'b>,
}

fn read<D: Dialect>(mut dialect: D, mut lines: Lines, sink: Sink<'_>) -> Result<()> {
    let (complaints, sample) = (&mut Complaints::default(), &mut Sample::default());
    let mut read_lines = || -> Result<()> {
        while lines.advance()? {
            let out = &mut Outlet { lines: &lines, complaints, sample, sink };
            match notice::loss(lines.line()) {
                Some(loss) => out.lose(loss)?,
                None => dialect.line(lines.line(), out)?,
            }
            if dialect.entry().size() > LIMIT {
                return Err(Error::invalid("a sample is over the limit of 16 MiB"));
            }
        }
        Ok(())
    };
    let result = read_lines();
    let finished = dialect.finish(&mut Outlet { lines: &lines, complaints, sample, sink });
    result.and(finished).map_err(|err| err.at(lines.place()))?;
    complaints.wrong_file(lines.input(), D::ADVICE).map_or(Ok(()), Err)?;
    if dialect.entry().is_started() {
        let message = "the last entry has no value, so it is left out; the file is cut short";
        return Err(Error::unreadable(message).at(lines.place()));
    }
    Ok(())
}

impl Outlet<'_, '_> {
    fn write(&mut self, entry: &MapEntry) -> Result<()> {
        self.complaints.found_sample(self.lines.input(), self.lines.number());
        if let Some(warning) = entry.fill(self.sample) {
            self.lines.warn("keys with several stacks", warning);
        }
        (self.sink)(self.sample)
    }

    fn lose(&mut self, loss: Loss) -> Result<()> {
        (self.sink)(&loss.to_sample())
    }

    /// Reports that the current line, or the entry that it ends, is skipped.
    fn skip(&mut self, what: &str) {
        self.complaints.add(self.lines.input(), self.lines.number(), what, self.lines.line());
    }

    fn skip_line(&mut self) {
        self.complaints.unreadable(self.lines.input(), self.lines.number(), self.lines.line());
    }
}

fn too_large() -> Error {
    Error::unreadable("the value does not fit in a signed 64-bit integer")
}
