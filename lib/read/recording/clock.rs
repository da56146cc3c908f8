//! Puts a date on the times of a recording, so that they can be compared with those of files.

use std::fs::Metadata;
use std::time::{Duration, SystemTime};

use bstr::ByteSlice;

/// When a recording's file was made, and when it was last written. Copying it makes both later.
#[derive(Clone, Copy)]
pub struct FileTimes {
    /// Not every file system keeps this.
    pub created: Option<SystemTime>,
    pub modified: SystemTime,
}

impl FileTimes {
    pub fn of(file: &Metadata) -> Option<FileTimes> {
        Some(FileTimes { created: file.created().ok(), modified: file.modified().ok()? })
    }
}

/// A date that is no later than `time`, which is in nanoseconds since this machine was booted.
pub fn no_later_than(time: u64, file: Option<FileTimes>) -> Option<SystemTime> {
    let time = Duration::from_nanos(time);
    // perf's clock starts near the boot, and drifts. A file's own times are a second check.
    let margin = Duration::from_secs(if file.is_some() { 1 } else { 10 }) + time / 10_000;
    let (now, boot) = (SystemTime::now(), boot_time()?);
    let in_this_boot = boot.checked_add(time)?.checked_sub(margin)?;
    match file {
        None => (in_this_boot <= now).then_some(in_this_boot),
        Some(FileTimes { created, modified }) if in_this_boot <= modified => {
            Some(created.map_or(in_this_boot, |created| created.min(in_this_boot)))
        }
        // It is from an earlier boot.
        Some(FileTimes { created, modified }) => {
            created.filter(|created| *created < modified && modified < boot)
        }
    }
}

fn boot_time() -> Option<SystemTime> {
    let text = std::fs::read("/proc/uptime").ok()?;
    let seconds = text.split_str(" ").next()?.to_str().ok()?.parse().ok()?;
    SystemTime::now().checked_sub(Duration::try_from_secs_f64(seconds).ok()?)
}
