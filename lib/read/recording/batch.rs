//! Converts many recordings, several at a time, with the output of converting them in turn.

use std::collections::BTreeSet;
use std::io::{self, BufWriter, Seek, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::sync_channel;
use std::time::Instant;

use tempfile::SpooledTempFile;

use super::report::Gaps;
use super::{Reader, Report, Settings};
use crate::cli::Session;
use crate::io::{Error, ErrorKind, Input, Result};
use crate::record::{Sample, Tags};

/// Writes the records of `paths` to the session's output, and then says what was amiss.
pub fn convert(
    paths: &[PathBuf],
    settings: &Settings,
    jobs: usize,
    shows_stats: bool,
    session: &Session,
) -> Result<()> {
    let (mut samples, mut gaps, mut faults) = (0, Gaps::default(), BTreeSet::new());
    let mut conclude = |report: Report, result: Result<()>| {
        if result.as_ref().is_err_and(|err| err.kind() != ErrorKind::Unreadable) {
            return result;
        }
        session.out().flush()?;
        report.warn(session.diagnostics());
        if shows_stats && (result.is_ok() || report.samples > 0) {
            report.show_stats(session.diagnostics());
        }
        samples += report.samples;
        gaps.merge(&report.gaps);
        for fault in report.faults.into_iter().filter(|fault| faults.insert(fault.clone())) {
            session.carry_on(Err(Error::unreadable(fault)))?;
        }
        session.carry_on(result)
    };
    match jobs.min(paths.len()) {
        0 | 1 => in_turn(paths, settings, session, &mut conclude)?,
        jobs => in_parallel(paths, settings, jobs, session, &mut conclude)?,
    }
    gaps.warn(samples, session.diagnostics());
    Ok(())
}

type Conclude<'a> = &'a mut dyn FnMut(Report, Result<()>) -> Result<()>;

fn in_turn(
    paths: &[PathBuf],
    settings: &Settings,
    session: &Session,
    conclude: Conclude<'_>,
) -> Result<()> {
    let mut reader = Reader::new(settings.clone());
    let mut write = |sample: &mut Sample| {
        sample.tags.append(session.tags());
        sample.write(session.out())
    };
    for path in paths {
        let (report, result) = reader.read_path(path, |path| session.open(path), &mut write);
        conclude(report, result)?;
    }
    Ok(())
}

/// Worker `n` takes every `jobs`th file from the `n`th on, and runs at most two files ahead.
fn in_parallel(
    paths: &[PathBuf],
    settings: &Settings,
    jobs: usize,
    session: &Session,
    conclude: Conclude<'_>,
) -> Result<()> {
    let (tags, is_over) = (session.tags(), &AtomicBool::new(false));
    let (diagnostics, began) = (session.diagnostics(), Instant::now());
    let open = &|path: &Path| {
        Ok(Input::open(path)?.with_diagnostics(diagnostics.clone()).with_progress(began))
    };
    std::thread::scope(|scope| {
        let start = |first: usize| {
            let (sender, receiver) = sync_channel(1);
            let work = move || {
                let mut reader = Reader::new(settings.clone());
                let mut own = paths.iter().skip(first).step_by(jobs);
                own.all(|path| sender.send(to_file(&mut reader, path, open, tags, is_over)).is_ok())
            };
            let started = std::thread::Builder::new().spawn_scoped(scope, work);
            started.map(|_| receiver).map_err(|_| Error::usage("cannot start that many jobs"))
        };
        let result = (0..jobs).map(start).collect::<Result<Vec<_>>>().and_then(|workers| {
            let turns = workers.iter().cycle().take(paths.len());
            turns.map_while(|worker| worker.recv().ok()).try_for_each(
                |(mut file, report, result)| {
                    file.rewind().map_err(Error::spilling)?;
                    io::copy(&mut file, &mut session.out().writer()).map_err(Error::writing)?;
                    conclude(report, result)
                },
            )
        });
        is_over.store(true, Ordering::Relaxed);
        result
    })
}

fn to_file(
    reader: &mut Reader,
    path: &Path,
    open: impl Fn(&Path) -> Result<Input>,
    tags: &Tags,
    is_over: &AtomicBool,
) -> (SpooledTempFile, Report, Result<()>) {
    let mut file = tempfile::spooled_tempfile(1 << 20);
    let (mut out, mut line) = (BufWriter::with_capacity(64 << 10, &mut file), Vec::new());
    let (report, result) = reader.read_path(path, open, &mut |sample| {
        if is_over.load(Ordering::Relaxed) {
            return Err(Error::new(ErrorKind::ClosedPipe, "nobody is waiting for this file"));
        }
        sample.tags.append(tags);
        line.clear();
        sample.write_to(&mut line)?;
        out.write_all(&line).map_err(Error::spilling)
    });
    let flushed = out.flush().map_err(Error::spilling);
    drop(out);
    (file, report, flushed.and(result))
}
