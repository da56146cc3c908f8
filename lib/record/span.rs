//! The records that stand for a stretch of time rather than a moment.
//!
//! A record of `wall_ns` starts at its time and lasts for its value, so timelines spread it and
//! windows cut it. Its count stays with its start, which lets the parts add up to the whole. Other
//! durations, such as `syscall_ns`, are latencies: a part of one would be a false figure.

use std::ops::Range;

use super::{Column, Record, Time, Unit, number};

/// The event of the records that say where a thread's wall time went.
pub const WALL: &str = "wall_ns";
/// The events of timed system calls, and of other timed pairs.
pub const SYSCALL: &str = "syscall_ns";
pub const DURATION: &str = "duration_ns";
/// The event of the shares of elapsed time, which are less than the stretches that they are for.
pub const ELAPSED: &str = "elapsed_ns";

/// The nanoseconds that `record` covers, if it is a span. They are never none. A merged record has
/// no time, and one for several samples has no single length.
#[inline]
pub fn of(record: &Record<'_>) -> Option<Range<u64>> {
    if record.column(Column::Event) != WALL.as_bytes() {
        return None;
    }
    let start = record.time()?.nanos();
    let end = start.checked_add(u64::try_from(record.value()).ok()?)?;
    let is_single = record.count().is_none_or(|count| count <= 1);
    (start < end && is_single && Unit::of_record(record) == Unit::Nanoseconds).then_some(start..end)
}

/// Whether `record` is of a kind that is written when it ends, and so comes out of time order.
pub fn is_written_late(record: &Record<'_>) -> bool {
    [WALL, SYSCALL, DURATION, ELAPSED].iter().any(|event| record.event() == *event)
}

/// Appends the record, newline included, for the `part` of the span `record`.
pub fn write_part(record: &Record<'_>, part: Range<u64>, out: &mut Vec<u8>) {
    let has_start = record.time().is_some_and(|time| time.nanos() == part.start);
    Time::new(part.start, 9).write(out);
    out.push(b'\t');
    out.extend_from_slice(record.columns(Column::Cpu, Column::Tid));
    out.push(b'\t');
    number::push(out, part.end - part.start);
    out.push(b'\t');
    out.extend_from_slice(if has_start { record.column(Column::Count) } else { b"0" });
    out.push(b'\t');
    out.extend_from_slice(record.columns(Column::Event, Column::Tags));
    out.push(b'\n');
}
