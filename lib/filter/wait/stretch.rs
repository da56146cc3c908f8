//! What a record of wall time says about its thread.
//!
//! A wait is measured from its start to its end. Running time mostly comes from a clock's samples,
//! each of which claims the period after it, whatever the thread went on to do. So samples overlap
//! waits and each other, and leave gaps. They are true only at their own moments, and the thread
//! ran whenever it did not wait.

use std::ops::Range;

use crate::io::{Error, Result};
use crate::record::{Column, Record, Text, Unit, number, span};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Activity {
    /// Sleeping, or uninterruptible.
    Blocked,
    /// Waiting for a CPU, or measured as running.
    Active,
    /// Running, or in no known state, with a stack.
    Sample,
}

pub struct Stretch {
    pub tid: i64,
    pub times: Range<u64>,
    pub activity: Activity,
    /// How much of its start a late sample has for the time that its thread was held up. That
    /// part was measured.
    pub held_up: u64,
}

/// Why a record of wall time cannot be placed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Unplaced {
    NoTime,
    NoThread,
}

impl Stretch {
    /// `record` must be of wall time.
    #[inline]
    pub fn of(record: &Record<'_>) -> Result<std::result::Result<Stretch, Unplaced>> {
        let is_single = record.count().is_none_or(|count| count <= 1);
        let Some(times) = times_of(record)?.filter(|_| is_single) else {
            return Ok(Err(Unplaced::NoTime));
        };
        let Some(tid) = record.tid() else { return Ok(Err(Unplaced::NoThread)) };
        let activity = match state_of(record).as_encoded() {
            b"sleeping" | b"uninterruptible" => Activity::Blocked,
            b"runnable" => Activity::Active,
            _ if record.text(Column::Stack).is_empty() => Activity::Active,
            _ => Activity::Sample,
        };
        let periods = record.tag("periods").and_then(|text| number::parse(text.as_encoded()));
        let length = times.end - times.start;
        let held_up = length - length / periods.unwrap_or(1u64).max(1);
        Ok(Ok(Stretch { tid, times, activity, held_up }))
    }

    #[inline]
    pub fn is_one(record: &Record<'_>) -> bool {
        record.column(Column::Event) == span::WALL.as_bytes()
    }
}

/// From the time of `record` for as many nanoseconds as its value says, if it has a time.
#[inline]
pub fn times_of(record: &Record<'_>) -> Result<Option<Range<u64>>> {
    let Some(start) = record.time().map(|time| time.nanos()) else { return Ok(None) };
    let unit = Unit::tag_of(record);
    if !unit.is_empty() && Unit::named(unit) != Unit::Nanoseconds {
        return Err(Error::invalid("this length is in another unit; give it in nanoseconds"));
    }
    let length = u64::try_from(record.value())
        .map_err(|_| Error::invalid("this length is negative; check its start and its end"))?;
    let end = start.checked_add(length).filter(|end| i64::try_from(*end).is_ok());
    let too_late = "this record's end does not fit in 64 bits; give its time in seconds, and its \
        length in nanoseconds";
    Ok(Some(start..end.ok_or_else(|| Error::invalid(too_late))?))
}

/// The tag `state`, or else the category, which `pscat-cat` may have replaced.
#[inline]
pub fn state_of<'a>(record: &Record<'a>) -> Text<'a> {
    record.tag("state").unwrap_or(record.category())
}

/// Tells a clock's samples from records that were measured, which never overlap.
#[derive(Default)]
pub struct Overlaps {
    samples: u64,
    overlapping: u64,
    /// The end of the last sample, until another record of its thread comes.
    reach: Option<(i64, u64)>,
}

impl Overlaps {
    /// Takes the records in the order of their threads, and then of their times.
    #[inline]
    pub fn add(&mut self, tid: i64, times: &Range<u64>, activity: Activity) {
        let earlier = self.reach.take();
        self.overlapping += u64::from(earlier.is_some_and(|it| it.0 == tid && times.start < it.1));
        if activity == Activity::Sample {
            self.samples += 1;
            self.reach = Some((tid, times.end));
        }
    }

    /// About half of a clock's samples overlap what follows them.
    pub fn are_of_a_clock(&self) -> bool {
        self.overlapping > self.samples / 20
    }
}

/// The longest that a thread can run past the end of a record without being sampled, for a clock
/// with this `period`. Each CPU counts a thread's period by itself, and timers are late.
pub fn longest_unsampled(period: u64) -> u64 {
    period.saturating_mul(2)
}

/// Appends `tid` and `time` so that they sort as bytes.
#[inline]
pub fn push_place(tid: i64, time: u64, key: &mut Vec<u8>) {
    key.extend((tid as u64).to_be_bytes());
    key.extend(time.to_be_bytes());
}

/// Takes a number of 8 bytes from the start of `key`.
#[inline]
pub fn take_number(key: &mut &[u8]) -> u64 {
    let (number, rest) = key.split_first_chunk().unwrap_or((&[0; 8], &[]));
    *key = rest;
    u64::from_be_bytes(*number)
}
