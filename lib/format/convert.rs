//! The loop of every reader: open, check the format, read, tag and write.

use std::io::{self, BufWriter, Seek, Write};
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, sync_channel};
use std::time::Instant;

use tempfile::SpooledTempFile;

use super::{Inputs, Reader, Sink, guess, inputs};
use crate::io::{Diagnostics, Error, ErrorKind, Input, Output, Result};
use crate::record::{Loss, Sample, Tags};

/// What becomes of the samples of [`Inputs::convert`].
pub trait Destination {
    /// Takes a sample, which is to have `tags` after its own.
    fn add_sample(&mut self, sample: &Sample, tags: &Tags) -> Result<()>;

    /// Takes the records that a worker made of one file.
    fn add_records(&mut self, records: SpooledTempFile) -> Result<()>;
}

impl Destination for Output {
    #[inline]
    fn add_sample(&mut self, sample: &Sample, tags: &Tags) -> Result<()> {
        self.with(|out| sample.write_tagged(tags, out))?
    }

    fn add_records(&mut self, mut records: SpooledTempFile) -> Result<()> {
        io::copy(&mut records, &mut self.writer()).map_err(Error::writing)?;
        self.flush()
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
        let (formats, mut sink) =
            (reader.formats().to_vec(), |it: &Sample| to.add_sample(it, tags));
        self.each(&formats, |input| read_all(reader, input, &mut sink))?;
        self.out.flush()?;
        reader.finish(&self.diagnostics, &mut sink)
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
        for mut file in turns.map_while(|worker| worker.recv().ok()) {
            file.records.rewind().map_err(Error::spilling)?;
            to.add_records(file.records)?;
            file.messages.pass_on(&self.diagnostics);
            self.carry_on(file.result)?;
        }
        Ok(())
    }
}

/// Gives `sink` the samples of `input`. If reading fails part of the way, the last of them is the
/// loss of the rest.
fn read_all(reader: &mut dyn Reader, input: Input, sink: Sink<'_>) -> Result<()> {
    let mut has_samples = false;
    let result = reader.read(input, &mut |sample| {
        has_samples = true;
        sink(sample)
    });
    if has_samples && result.as_ref().is_err_and(Error::is_of_input) {
        sink(&Loss::CUT.to_sample())?;
    }
    result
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

impl Batch<'_> {
    fn convert(&self, reader: &mut dyn Reader, path: &Path) -> Converted {
        let (mut records, messages) =
            (tempfile::spooled_tempfile(1 << 20), Diagnostics::deferred());
        let (mut out, mut line) = (BufWriter::with_capacity(64 << 10, &mut records), Vec::new());
        let mut write = |sample: &Sample| {
            if self.is_over.load(Ordering::Relaxed) {
                return Err(Error::new(ErrorKind::ClosedPipe, "nobody is waiting for this file"));
            }
            line.clear();
            sample.write_tagged(self.tags, &mut line)?;
            out.write_all(&line).map_err(Error::spilling)
        };
        let result = inputs::open(path, self.diagnostics, self.started).and_then(|input| {
            // Progress is shown at once; all else waits.
            let (input, formats) =
                (input.with_diagnostics(messages.clone()), reader.formats().to_vec());
            guess::check(input, &formats, None, |input| read_all(reader, input, &mut write))
        });
        let flushed = out.flush().map_err(Error::spilling);
        drop(out);
        Converted { records, messages, result: flushed.and(result) }
    }
}
