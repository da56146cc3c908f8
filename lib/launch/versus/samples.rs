//! Makes the samples of a run stand for its CPU time.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;

use super::stopwatch::Reading;
use crate::io::{Error, Input, Result};
use crate::launch::Recorder;
use crate::record::{Loss, Record, Records, Sample};

/// Copies the command's samples, if it has any, and returns whether it has.
///
/// perf's are of CPU time already. The runtimes' own samplers go by the wall clock, so theirs include
/// waiting for a CPU, and one sample may stand for a long wait. There, each gets an equal share of the
/// time that the sampled threads ran.
pub(super) fn rescale(from: &Path, to: &Path, reading: &Reading, by: Recorder) -> Result<bool> {
    let each = |visit: &mut dyn FnMut(&Record<'_>) -> Result<()>| {
        let is_stopwatch = |record: &Record<'_>| record.pid() == Some(reading.own_pid.into());
        let records = Records::new(Input::open(from)?)?;
        records.for_each(|record| if is_stopwatch(record) { Ok(()) } else { visit(record) })
    };
    let weight = |record: &Record<'_>| match by {
        Recorder::Perf => record.value() as f64,
        _ => record.count().unwrap_or(1) as f64,
    };
    let (mut sampled, mut weights) = (0.0, 0.0);
    each(&mut |record| {
        sampled += record.value() as f64;
        weights += weight(record);
        Ok(())
    })?;
    if weights <= 0.0 {
        return Ok(false);
    }
    let running = if by == Recorder::Perf { sampled } else { sampled * reading.running_share };
    let factor = running.min(reading.timing.cpu as f64) / weights;
    let mut out = BufWriter::new(File::create(to).map_err(Error::spilling)?);
    let mut sample = Sample::default();
    each(&mut |record| {
        sample.load(record)?;
        if !Loss::is_one(record) {
            sample.value = (weight(record) * factor) as i64;
        }
        sample.write_into(&mut out)
    })?;
    out.flush().map_err(Error::spilling).map(|()| true)
}
