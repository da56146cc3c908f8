//! The earliest time of the input, which a window may count from.
//!
//! Files of records are read twice to find it. Other inputs are held in a temporary file, except for a single
//! pipe, which may be live: that is taken to start with its earliest sample, until it proves not to.

use std::fs::File;
use std::io::{BufWriter, Seek, Write};
use std::path::{Path, PathBuf};

use crate::format::Inputs;
use crate::io::{Error, Input, Result};
use crate::record::{Loss, Record, Records, span};

/// Calls `visit` with each record of `inputs`, and the earliest time of any sample.
pub fn each_record_with_origin(
    inputs: &Inputs,
    mut visit: impl FnMut(&Record<'_>, u64) -> Result<()>,
) -> Result<()> {
    let paths = inputs.all();
    let mut origin = match paths.iter().all(|path| is_named_file(path)) {
        true => earliest_in(&paths),
        false => None,
    };
    let mut may_be_live = matches!(&paths[..], [only] if !is_file(only) && !only.is_dir());
    let mut held = Held::default();
    inputs.each_record(|record| {
        let time = sample_time(record);
        if origin.is_none() && time.is_some() {
            may_be_live &= !span::is_written_late(record);
            if may_be_live {
                origin = time;
                held.release(time, &mut visit)?;
            }
        }
        match origin {
            Some(origin) if time.is_some_and(|time| time < origin) => Err(Error::invalid(
                "this record is earlier than the first, which the window was counted from; \
                save the records to a file and name that, or put `LC_ALL=C sort -s -n -k 1,1` \
                before psfilter",
            )),
            Some(origin) => visit(record, origin),
            // It fails for lack of a time, and its line is known only here.
            None if time.is_none() && !Loss::is_one(record) => visit(record, 0),
            None => held.push(record),
        }
    })?;
    held.release(held.earliest, &mut visit)
}

#[inline]
fn sample_time(record: &Record<'_>) -> Option<u64> {
    record.time().filter(|_| !Loss::is_one(record)).map(|time| time.nanos())
}

fn is_named_file(path: &Path) -> bool {
    path != Path::new("-") && path.is_file()
}

fn is_file(path: &Path) -> bool {
    if path == Path::new("-") { Path::new("/dev/stdin") } else { path }.is_file()
}

/// `None` unless all are sound files of records. What is wrong is told when they are read again.
fn earliest_in(paths: &[PathBuf]) -> Option<u64> {
    let mut earliest = None;
    for path in paths {
        let mut records = Records::new(Input::open(path).ok()?.on_warning(|_| {})).ok()?;
        while let Some(record) = records.read().ok()? {
            earliest = earliest.into_iter().chain(sample_time(&record)).min();
        }
    }
    earliest
}

/// The records that wait for the origin to be known.
#[derive(Default)]
struct Held {
    file: Option<BufWriter<File>>,
    earliest: Option<u64>,
}

impl Held {
    fn push(&mut self, record: &Record<'_>) -> Result<()> {
        self.earliest = self.earliest.into_iter().chain(sample_time(record)).min();
        let file = match &mut self.file {
            Some(file) => file,
            none => none.insert(BufWriter::new(tempfile::tempfile().map_err(Error::spilling)?)),
        };
        file.write_all(record.as_bytes())
            .and_then(|()| file.write_all(b"\n"))
            .map_err(Error::spilling)
    }

    fn release(
        &mut self,
        origin: Option<u64>,
        visit: &mut impl FnMut(&Record<'_>, u64) -> Result<()>,
    ) -> Result<()> {
        let Some(file) = self.file.take() else { return Ok(()) };
        let mut file = file.into_inner().map_err(|err| Error::spilling(err.into_error()))?;
        file.rewind().map_err(Error::spilling)?;
        Records::new(Input::new("<input>", file))?
            .for_each(|record| visit(record, origin.unwrap_or(0)))
    }
}
