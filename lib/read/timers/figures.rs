//! What a tasklet timer measures, in chains and in snapshots alike.

use crate::io::{Error, Result};

/// The events that a timer's figures become, in the order of [`Figures`].
pub const EVENTS: [&str; 10] = [
    "wall_ns",
    "user_ns",
    "kernel_ns",
    "cpu_ns",
    "nocpu_ns",
    "real_ns",
    "bytes",
    "blocks",
    "calls",
    "switches",
];

pub const REAL: usize = 5;
pub const BYTES: usize = 6;
pub const BLOCKS: usize = 7;

/// The engine's names for its measures, each with its place in [`EVENTS`].
pub const MODES: &[(&str, usize)] = &[
    ("wallclock", 0),
    ("usertime", 1),
    ("kerneltime", 2),
    ("cputime", 3),
    ("nocputime", 4),
    ("real", REAL),
    ("membytes", BYTES),
    ("memblocks", BLOCKS),
];

/// A value for each of [`EVENTS`].
pub type Figures = [i64; EVENTS.len()];

/// A number as Python wrote it. Either kind may stand for a time or for a count.
#[derive(Clone, Copy)]
pub enum Number {
    Integer(i64),
    Float(f64),
}

/// Converts the fields of a timer, given in the order in which a snapshot stores them.
pub fn figures(fields: [Number; 8]) -> Result<Figures> {
    let [wall, real, kernel, user, calls, switches, blocks, bytes] = fields;
    let (wall, user, kernel) = (wall.nanos("hTime")?, user.nanos("uTime")?, kernel.nanos("kTime")?);
    let cpu = user.checked_add(kernel).ok_or_else(|| out_of_range("uTime + kTime"))?;
    Ok([
        wall,
        user,
        kernel,
        cpu,
        wall.checked_sub(cpu).ok_or_else(|| out_of_range("hTime - uTime - kTime"))?,
        real.nanos("rTime")?,
        bytes.count("nBytes")?,
        blocks.count("nBlocks")?,
        calls.count("nCalls")?,
        switches.count("nSwitches")?,
    ])
}

impl Number {
    /// Seconds, to the nearest nanosecond.
    fn nanos(self, field: &str) -> Result<i64> {
        // The fraction is scaled apart, since a product would lose digits after a few months.
        let (seconds, nanos) = match self {
            Number::Integer(seconds) => (Some(seconds), 0),
            Number::Float(time) => (whole(time.trunc()), (time.fract() * 1e9).round() as i64),
        };
        let exact = seconds.and_then(|s| s.checked_mul(1_000_000_000)?.checked_add(nanos));
        exact.ok_or_else(|| out_of_range(field))
    }

    pub(super) fn count(self, field: &str) -> Result<i64> {
        match self {
            Number::Integer(count) => Ok(count),
            Number::Float(count) => whole(count).ok_or_else(|| {
                Error::unreadable(format!("{field} is not a whole number of 64 bits: {count:?}"))
            }),
        }
    }
}

fn whole(number: f64) -> Option<i64> {
    (number.fract() == 0.0 && number.abs() < i64::MAX as f64).then_some(number as i64)
}

pub(super) fn out_of_range(field: &str) -> Error {
    Error::unreadable(format!("{field} does not fit in 64 bits of nanoseconds; is it in seconds?"))
}
