//! From pairs of events to durations.
//!
//! [`Stopwatch`] does what all kinds of pair need: it checks the order of the records, notes and
//! passes on losses, and tells what was left out. A [`Pairing`] knows which event ends which.

mod calls;
mod elapsed;
mod pairs;
mod start;
pub mod stretch;
mod syscalls;
mod unpaired;
mod wall;

use std::collections::HashMap;

use foldhash::fast::RandomState;

pub use self::calls::{Calls, Probe};
use self::elapsed::Elapsed;
pub use self::pairs::Pairs;
use self::start::WaitWriter;
use self::stretch::Stretch;
pub use self::syscalls::{Arch, Syscalls};
pub use self::wall::{OnCpu, Wall};
use crate::io::{Diagnostics, Error, Output, Result, Seen, plural, quote};
use crate::record::loss::Cause;
use crate::record::{Column, Loss, Record, Sample, Time, payload};
use crate::tally::KeyTable;

/// A hash map that is quick for small keys. Its order must not reach the output.
type Map<K, V> = HashMap<K, V, RandomState>;

/// Far more events than any recording has; a bound in case each record has its own.
const MOST_EVENTS: usize = 4096;

pub trait Pairing {
    /// What part an event plays.
    type Meaning: Copy;

    /// The part of the event with this decoded name, if it has one.
    fn part(&mut self, event: &[u8]) -> Option<Self::Meaning>;

    /// Whether pairs go wrong if an event with this part was recorded only now and then.
    fn is_needed_each_time(_: Self::Meaning) -> bool {
        true
    }

    fn add(
        &mut self,
        part: Self::Meaning,
        record: &Record<'_>,
        now: Moment,
        out: &mut WaitWriter,
    ) -> Result<()>;

    /// Writes what is known to be still open at `end`, and reports what could not be timed.
    /// Fails if the events that it needs were not there.
    fn finish(self, end: Moment, out: &mut WaitWriter, diagnostics: &Diagnostics) -> Result<()>;
}

/// A point in the recording.
#[derive(Clone, Copy)]
pub struct Moment {
    time: Time,
    /// How many times events had been lost by then.
    losses: u64,
}

impl Moment {
    /// The nanoseconds from `earlier`, unless events were lost in between.
    #[inline]
    fn since(self, earlier: Moment) -> Option<u64> {
        (self.losses == earlier.losses).then(|| self.time.nanos() - earlier.time.nanos())
    }
}

pub struct Stopwatch<P: Pairing> {
    pairing: P,
    out: WaitWriter,
    /// By event as written.
    parts: KeyTable<Option<P::Meaning>>,
    now: Moment,
    /// The time of the last record, whether or not it plays a part.
    latest: Time,
    has_records: bool,
    /// Whether some were of wall time, and went into elapsed time as they were.
    has_wall_time: bool,
    has_nanoseconds: Option<bool>,
    left_out: u64,
    left_out_events: Seen,
    late_losses: LateLosses,
}

/// perf tells of a loss only when the CPU's buffer has room again. The durations written since
/// that CPU's last record may have had events of their own lost, and are too late to take back.
#[derive(Default)]
struct LateLosses {
    /// For each CPU, how many durations had been written by its last record.
    written: Map<u32, u64>,
    /// How many had been written by the last loss.
    judged: u64,
    doubtful: u64,
}

impl<P: Pairing> Stopwatch<P> {
    pub fn new(pairing: P, out: &Output) -> Stopwatch<P> {
        Stopwatch {
            pairing,
            out: WaitWriter::new(out),
            parts: KeyTable::new(),
            now: Moment { time: Time::new(0, 0), losses: 0 },
            latest: Time::new(0, 0),
            has_records: false,
            has_wall_time: false,
            has_nanoseconds: None,
            left_out: 0,
            left_out_events: Seen::default(),
            late_losses: LateLosses::default(),
        }
    }

    /// Writes shares of the elapsed time in place of wall time, which may also be in the input.
    pub fn sharing_time(mut self) -> Stopwatch<P> {
        self.out.elapsed = Some(Elapsed::default());
        self
    }

    #[inline]
    pub fn add(&mut self, record: &Record<'_>) -> Result<()> {
        if let Some(elapsed) = self.out.elapsed.as_mut().filter(|_| Stretch::is_one(record)) {
            self.has_wall_time = true;
            return elapsed.add(record);
        }
        self.has_records = true;
        self.latest = self.latest.max(record.time().unwrap_or(self.latest));
        if let Some(loss) = Loss::of(record) {
            self.lose(loss, record)?;
        } else if let Some(part) = self.part(record) {
            self.advance(record)?;
            if record.value() > 1 && P::is_needed_each_time(part) {
                refuse_sampled(record)?;
            }
            self.pairing.add(part, record, self.now, &mut self.out)?;
        } else {
            self.left_out = self.left_out.saturating_add(record.count().unwrap_or(1));
        }
        if let Some(cpu) = record.cpu() {
            self.late_losses.written.insert(cpu, self.out.durations());
        }
        Ok(())
    }

    #[inline]
    fn part(&mut self, record: &Record<'_>) -> Option<P::Meaning> {
        match self.parts.find(record.event().as_encoded()) {
            Some(id) => self.parts[id],
            None => self.meet(record),
        }
    }

    #[cold]
    fn meet(&mut self, record: &Record<'_>) -> Option<P::Meaning> {
        let name = record.event().decode();
        let part = self.pairing.part(&name);
        if part.is_none() {
            self.left_out_events.add(&name);
        }
        if self.parts.len() < MOST_EVENTS {
            self.parts.intern(record.event().as_encoded(), || part);
        }
        part
    }

    #[inline]
    fn advance(&mut self, record: &Record<'_>) -> Result<()> {
        let Some(time) = record.time() else {
            return Err(Error::invalid(
                "this record has no time; use `perf script --ns`, and records that were not merged",
            ));
        };
        if time.nanos() < self.now.time.nanos() {
            return Err(Error::invalid(format!(
                "the time goes back from {} to {time}; put `LC_ALL=C sort -s -n -k 1,1` before \
                pscat-wait",
                self.now.time
            )));
        }
        self.now.time = time;
        self.has_nanoseconds.get_or_insert_with(|| {
            record.column(Column::Time).iter().rev().position(|&byte| byte == b'.') == Some(9)
        });
        Ok(())
    }

    #[cold]
    fn lose(&mut self, loss: Loss, record: &Record<'_>) -> Result<()> {
        let LateLosses { written, judged, doubtful } = &mut self.late_losses;
        if loss.cause == Cause::Overflow && record.time().is_some() {
            let sound = record.cpu().and_then(|cpu| written.get(&cpu)).map_or(0, |count| *count);
            *doubtful += self.out.durations() - sound.max(*judged);
            *judged = self.out.durations();
        }
        self.now.losses += 1;
        // Under `--switches` it came with a value, which must not be added to the durations.
        let mut sample = Sample::default();
        sample.load_without_frames(record);
        loss.describe(&mut sample);
        for (key, value) in record.tags().filter(|(key, _)| !Loss::is_own_tag(*key)) {
            sample.tags.push_encoded(key, value);
        }
        sample.write(self.out.output())
    }

    pub fn finish(mut self, diagnostics: &Diagnostics) -> Result<()> {
        let warn = |message: String| diagnostics.warn("the recording", message);
        if self.left_out > 0 {
            let samples = plural(self.left_out, "sample");
            warn(format!("left out {samples} of {}", self.left_out_events));
        }
        if self.has_nanoseconds == Some(false) {
            warn("the times are rounded, and so are the durations; use `perf script --ns`".into());
        }
        if self.late_losses.doubtful > 0 {
            warn(format!(
                "up to {} that ended while perf was losing events may be too long; \
                give `perf record` a larger -m",
                plural(self.late_losses.doubtful, "duration")
            ));
        }
        let has_events = self.has_nanoseconds.is_some();
        if has_events || self.has_records && !self.has_wall_time {
            let end = Moment { time: self.latest, ..self.now };
            self.pairing.finish(end, &mut self.out, diagnostics)?;
        }
        self.out.elapsed.take().map_or(Ok(()), |it| it.finish(self.out.output(), diagnostics))
    }
}

/// Fails for a record whose period shows that perf kept only some of its events.
#[cold]
fn refuse_sampled(record: &Record<'_>) -> Result<()> {
    let event = record.event().decode();
    // These give a time as their period, and none is skipped.
    if event.starts_with(b"sched:sched_stat_") {
        return Ok(());
    }
    Err(Error::invalid(format!(
        "perf kept only one {} in {}, so starts and ends cannot be paired; \
        record without -F and -c, and write cpu-clock/freq=999/ for a clock",
        quote(event),
        record.value()
    )))
}

/// The payload of a tracepoint's record, for [`payload::fields`].
#[inline]
fn payload_of<'a>(record: &Record<'a>) -> std::borrow::Cow<'a, [u8]> {
    record.tag(payload::TAG).unwrap_or_default().decode()
}

#[cold]
fn lacks_field(record: &Record<'_>, name: &[u8]) -> Error {
    let (text, mut names) = (payload_of(record), Seen::default());
    payload::fields(&text).for_each(|field| names.add(field.name));
    let remedy = match names.is_empty() {
        true => "keep the tag `trace`, which `perf script -F+trace,+ip,+sym,+dso` gives".into(),
        false => format!("it has {names}"),
    };
    let event = quote(record.event().decode());
    Error::invalid(format!("this record of {event} has no usable field {}; {remedy}", quote(name)))
}

#[inline]
fn tid_of(record: &Record<'_>) -> Result<i64> {
    record.tid().ok_or_else(|| {
        Error::invalid("this record has no thread id; leave `tid` among the fields of perf script")
    })
}
