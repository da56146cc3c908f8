//! The loop of every reader: open, check the format, read, tag and write.

use std::io::{BufRead, BufReader, BufWriter, Read, Seek, Write};
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, sync_channel};
use std::time::Instant;

use tempfile::SpooledTempFile;

use super::{Inputs, Reader, guess, inputs};
use crate::io::{Diagnostics, Error, ErrorKind, Input, Output, Result};
use crate::record::{Loss, Sample, Tags};

/// What becomes of the samples of [`Inputs::convert`].
pub trait Destination {
    /// Takes a sample, which is to have `tags` after its own.
    fn add_sample(&mut self, sample: &Sample, tags: &Tags) -> Result<()>;

    /// Takes whole lines of records that another thread made.
    fn add_records(&mut self, records: &[u8]) -> Result<()>;
}

impl Destination for Output {
    #[inline]
    fn add_sample(&mut self, sample: &Sample, tags: &Tags) -> Result<()> {
        self.with(|out| sample.write_tagged(tags, out))?
    }

    fn add_records(&mut self, records: &[u8]) -> Result<()> {
        self.write(records)
    }
}

/// The way from a reader to the [`Destination`], for one input.
pub struct Outlet<'a> {
    to: &'a mut dyn Destination,
    tags: &'a Tags,
    has_samples: bool,
}

impl<'a> Outlet<'a> {
    pub fn new(to: &'a mut dyn Destination, tags: &'a Tags) -> Outlet<'a> {
        Outlet { to, tags, has_samples: false }
    }

    pub fn tags(&self) -> &'a Tags {
        self.tags
    }

    #[inline]
    pub fn add_sample(&mut self, sample: &Sample) -> Result<()> {
        self.has_samples = true;
        self.to.add_sample(sample, self.tags)
    }

    /// Takes whole lines of records, which have [`Outlet::tags`] already.
    pub fn add_records(&mut self, records: &[u8]) -> Result<()> {
        self.has_samples |= !records.is_empty();
        self.to.add_records(records)
    }

    /// If reading fails part of the way, the last sample is the loss of the rest.
    fn read_all(mut self, reader: &mut dyn Reader, input: Input) -> Result<()> {
        let result = reader.convert(input, &mut self);
        if self.has_samples && result.as_ref().is_err_and(Error::is_of_input) {
            self.add_sample(&Loss::CUT.to_sample())?;
        }
        result
    }
}

impl Inputs {
    /// Gives `to` the samples of each input, with `tags`.
    pub fn convert(
        &self,
        reader: &mut dyn Reader,
        tags: &Tags,
        to: &mut impl Destination,
    ) -> Result<()> {
        let formats = reader.formats().to_vec();
        self.each(&formats, |input| Outlet::new(to, tags).read_all(reader, input))?;
        self.out.flush()?;
        reader.finish(&self.diagnostics, &mut |sample| to.add_sample(sample, tags))
    }

    /// Reads `jobs` files at a time, with the output and the messages of reading them in turn.
    /// What the readers need for [`Reader::finish`] has to be shared among them.
    pub fn convert_in_parallel<R: Reader>(
        &self,
        jobs: usize,
        make_reader: impl Fn() -> R + Sync,
        tags: &Tags,
        to: &mut impl Destination,
    ) -> Result<()> {
        let (paths, diagnostics) = (&self.paths, &self.diagnostics);
        let jobs = jobs.min(paths.len());
        if jobs < 2 {
            return self.convert(&mut make_reader(), tags, to);
        }
        let batch = &Batch { tags, diagnostics, started: self.started, is_over: false.into() };
        let make_reader = &make_reader;
        std::thread::scope(|scope| {
            // A worker takes every `jobs`th file, and runs at most two files ahead.
            let start = |first: usize| {
                let (sender, receiver) = sync_channel(1);
                let work = move || {
                    let (mut reader, mut own) =
                        (make_reader(), paths.iter().skip(first).step_by(jobs));
                    own.all(|path| sender.send(batch.convert(&mut reader, path)).is_ok())
                };
                let started = std::thread::Builder::new().spawn_scoped(scope, work);
                started.map(|_| receiver).map_err(|_| Error::usage("cannot start that many jobs"))
            };
            let workers: Result<Vec<_>> = (0..jobs).map(start).collect();
            let result = workers.and_then(|workers| self.pass_in_turn(&workers, paths.len(), to));
            batch.is_over.store(true, Ordering::Relaxed);
            result
        })?;
        make_reader().finish(diagnostics, &mut |sample| to.add_sample(sample, tags))
    }

    fn pass_in_turn(
        &self,
        workers: &[Receiver<Converted>],
        files: usize,
        to: &mut impl Destination,
    ) -> Result<()> {
        let turns = workers.iter().cycle().take(files);
        for file in turns.map_while(|worker| worker.recv().ok()) {
            pass_on(file.records, to)?;
            self.out.flush()?;
            file.messages.pass_on(&self.diagnostics);
            self.carry_on(file.result)?;
        }
        Ok(())
    }
}

/// Gives `to` the lines of `records`, many at a time.
fn pass_on(mut records: SpooledTempFile, to: &mut impl Destination) -> Result<()> {
    records.rewind().map_err(Error::spilling)?;
    let (mut records, mut lines) = (BufReader::new(records), Vec::new());
    loop {
        lines.clear();
        records.by_ref().take(64 << 10).read_to_end(&mut lines).map_err(Error::spilling)?;
        records.read_until(b'\n', &mut lines).map_err(Error::spilling)?;
        if lines.is_empty() {
            return Ok(());
        }
        to.add_records(&lines)?;
    }
}

/// What the workers share.
struct Batch<'a> {
    tags: &'a Tags,
    diagnostics: &'a Diagnostics,
    started: Option<Instant>,
    is_over: AtomicBool,
}

/// One file, waiting for its turn.
struct Converted {
    records: SpooledTempFile,
    messages: Diagnostics,
    result: Result<()>,
}

/// Where a worker keeps the records of a file.
struct Spool<'a> {
    out: BufWriter<&'a mut SpooledTempFile>,
    line: Vec<u8>,
    is_over: &'a AtomicBool,
}

impl Batch<'_> {
    fn convert(&self, reader: &mut dyn Reader, path: &Path) -> Converted {
        let (mut records, messages) =
            (tempfile::spooled_tempfile(1 << 20), Diagnostics::deferred());
        let out = BufWriter::with_capacity(64 << 10, &mut records);
        let mut spool = Spool { out, line: Vec::new(), is_over: &self.is_over };
        let result = inputs::open(path, self.diagnostics, self.started).and_then(|input| {
            // Progress is shown at once; all else waits.
            let (input, formats) =
                (input.with_diagnostics(messages.clone()), reader.formats().to_vec());
            let outlet = Outlet::new(&mut spool, self.tags);
            guess::check(input, &formats, None, |input| outlet.read_all(reader, input))
        });
        let flushed = spool.out.flush().map_err(Error::spilling);
        drop(spool);
        Converted { records, messages, result: flushed.and(result) }
    }
}

impl Destination for Spool<'_> {
    fn add_sample(&mut self, sample: &Sample, tags: &Tags) -> Result<()> {
        if self.is_over.load(Ordering::Relaxed) {
            return Err(Error::new(ErrorKind::ClosedPipe, "nobody is waiting for this file"));
        }
        self.line.clear();
        sample.write_tagged(tags, &mut self.line)?;
        self.out.write_all(&self.line).map_err(Error::spilling)
    }

    fn add_records(&mut self, records: &[u8]) -> Result<()> {
        self.out.write_all(records).map_err(Error::spilling)
    }
}
