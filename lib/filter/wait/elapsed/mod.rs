//! From each thread's wall time to the elapsed time of them all.
//!
//! How many threads share an instant is known only when all waits around it have ended. So the
//! records are sorted twice: by thread, to learn when each was running or runnable, and by time, to
//! share out the instants.

mod shares;
mod turns;

use std::ops::Range;

use self::shares::Shares;
use self::turns::{Change, Turns};
use super::stretch::{Activity, Overlaps, Stretch, Unplaced, push_place, take_number};
use crate::io::{Diagnostics, Error, Output, Result, plural};
use crate::record::Record;
use crate::tally::{Budget, Sorter, Tally};

/// What each of the two sorts may hold, so that this stays as small as any filter.
const MEMORY: usize = 3 << 20;

/// What is known of a stretch of a thread's time. At one moment, a run comes before a record.
const KINDS: [Option<Activity>; 4] =
    [None, Some(Activity::Blocked), Some(Activity::Active), Some(Activity::Sample)];

/// The first byte of an entry in the sort by time, if it is not a [`Change`].
const RECORD: u8 = u8::MAX;

pub struct Elapsed {
    /// The thread, start, kind and end of each record and run.
    by_thread: Tally<0>,
    /// The records, and later each [`Change`].
    by_time: Sorter,
    /// The length of the shortest sample.
    period: Option<u64>,
    without_time: u64,
    without_thread: u64,
    key: Vec<u8>,
}

impl Default for Elapsed {
    fn default() -> Elapsed {
        Elapsed {
            by_thread: Tally::new(&Budget::new(MEMORY)),
            by_time: Sorter::new(MEMORY),
            period: None,
            without_time: 0,
            without_thread: 0,
            key: Vec::new(),
        }
    }
}

impl Elapsed {
    /// Takes a record of wall time.
    pub fn add(&mut self, record: &Record<'_>) -> Result<()> {
        let Stretch { tid, times, activity, held_up } = match Stretch::of(record)? {
            Ok(stretch) if stretch.times.is_empty() => return Ok(()),
            Ok(stretch) => stretch,
            Err(lack) => {
                self.without_time += u64::from(lack == Unplaced::NoTime);
                self.without_thread += u64::from(lack == Unplaced::NoThread);
                return Ok(());
            }
        };
        if activity == Activity::Sample {
            let period = times.end - times.start - held_up;
            self.period = Some(self.period.map_or(period, |least| least.min(period)));
        }
        self.key.clear();
        self.key.push(RECORD);
        self.key.extend_from_slice(record.as_bytes());
        self.by_time.push(times.start, &self.key)?;
        self.note(tid, times, Some(activity))
    }

    /// Takes the time from a thread's coming onto a CPU to its leaving.
    pub(super) fn add_run(&mut self, tid: i64, times: Range<u64>) -> Result<()> {
        self.note(tid, times, None)
    }

    fn note(&mut self, tid: i64, times: Range<u64>, kind: Option<Activity>) -> Result<()> {
        self.key.clear();
        push_place(tid, times.start, &mut self.key);
        self.key.push(KINDS.iter().take_while(|known| **known != kind).count() as u8);
        self.key.extend(times.end.to_be_bytes());
        self.by_thread.add(&self.key, [])
    }

    /// Writes the records of elapsed time.
    pub fn finish(self, out: &Output, diagnostics: &Diagnostics) -> Result<()> {
        let Elapsed { by_thread, mut by_time, period, without_time, without_thread, .. } = self;
        for (count, lack) in
            [(without_time, "a time of their own"), (without_thread, "a thread id")]
        {
            let records = plural(count, "record");
            let message = format!("{records} of wall time lack {lack}, so they cannot be shared");
            match count {
                0 => {}
                _ if by_thread.is_empty() => {
                    return Err(Error::invalid(message).and("record with `pscat-run --elapsed`"));
                }
                _ => diagnostics.warn("missing columns", message),
            }
        }
        let mut overlaps = Overlaps::default();
        let mut turns = Turns::new(period.unwrap_or(0), |time, tid: i64, change: Change| {
            let mut entry = [change as u8; 9];
            entry[1..].copy_from_slice(&tid.to_be_bytes());
            by_time.push(time, &entry)
        });
        by_thread.finish(|mut key, []| {
            let (tid, start) = (take_number(&mut key) as i64, take_number(&mut key));
            let (kind, times) = (KINDS[usize::from(key[0])], start..take_number(&mut &key[1..]));
            kind.inspect(|activity| overlaps.add(tid, &times, *activity));
            turns.add(tid, times, kind)
        })?;
        turns.finish()?;
        let mut shares = Shares::new(overlaps.are_of_a_clock(), out);
        by_time.finish(|time, entry| match entry {
            [RECORD, line @ ..] => shares.meet(time, &Record::parse(line)?),
            _ => {
                let change = Change::ALL[usize::from(entry[0])];
                shares.change(time, take_number(&mut &entry[1..]) as i64, change)
            }
        })?;
        shares.finish()
    }
}
