//! Sorts samples into tracks, and each track by time.

use std::cmp::Reverse;

use crate::io::Result;
use crate::output::export::unicode;
use crate::profile::Events;
use crate::record::{Column, Record, TextBuf};
use crate::tally::{KeyTable, Sorter};

/// The samples of one thread that are shown together.
pub struct Track {
    pub kind: TrackKind,
    pub thread: SampledThread,
    /// The sum of the weights, without their signs.
    pub weight: u128,
}

/// What a format keeps apart within one thread. Tracks are written in this order.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct TrackKind {
    pub event: u32,
    pub is_negative: bool,
    pub is_untimed: bool,
}

#[derive(Default)]
pub struct SampledThread {
    pub pid: Option<i64>,
    pub tid: Option<i64>,
    pub process: TextBuf,
    host: TextBuf,
    /// Its latest name, and the time of the sample that gave it.
    comm: TextBuf,
    named_at: u64,
}

impl SampledThread {
    /// `indexer`, or `indexer on web1`.
    pub fn name(&self) -> String {
        let (comm, host) = (self.comm.as_text(), self.host.as_text());
        let name = if comm.is_empty() { "[no comm]".into() } else { unicode(comm) };
        if host.is_empty() { name.into() } else { format!("{name} on {}", unicode(host)) }
    }
}

/// What is kept of a record.
#[derive(Clone, Copy)]
pub struct TrackSample {
    /// In nanoseconds; 0 if the record has none.
    pub time: u64,
    pub stack: u32,
    /// What the format will write for it: a weight, or a number of samples.
    pub amount: i128,
}

impl TrackSample {
    fn from_bytes(bytes: &[u8]) -> Option<TrackSample> {
        let (time, rest) = bytes.split_first_chunk()?;
        let (stack, amount) = rest.split_first_chunk()?;
        Some(TrackSample {
            time: u64::from_ne_bytes(*time),
            stack: u32::from_ne_bytes(*stack),
            amount: i128::from_ne_bytes(*amount.first_chunk()?),
        })
    }
}

/// What [`TrackSorter::finish`] hands over for each track: `Start`, its samples, and `End`.
pub enum TrackPart<'a> {
    Start(&'a Track),
    Sample(TrackSample),
    End,
}

pub struct TrackSorter {
    tracks: KeyTable<Track>,
    by_time: Sorter,
    budget: usize,
    key: Vec<u8>,
}

impl TrackSorter {
    /// Two sorters are at work at once, each with `budget` bytes.
    pub fn new(budget: usize) -> TrackSorter {
        TrackSorter {
            tracks: KeyTable::new(),
            by_time: Sorter::new(budget),
            budget,
            key: Vec::new(),
        }
    }

    /// Adds `record` to its thread's track of this `kind`.
    pub fn add(
        &mut self,
        record: &Record<'_>,
        kind: TrackKind,
        stack: u32,
        amount: i128,
    ) -> Result<()> {
        let time = record.time().map_or(0, |time| time.nanos());
        let id = self.track(record, kind);
        let Track { thread, weight, .. } = &mut self.tracks[id];
        *weight += amount.unsigned_abs();
        if time >= thread.named_at && !record.comm().is_empty() {
            thread.comm.copy_from(record.comm());
            thread.named_at = time;
        }
        self.key.clear();
        self.key.extend_from_slice(&id.to_ne_bytes());
        self.key.extend_from_slice(&stack.to_ne_bytes());
        self.key.extend_from_slice(&amount.to_ne_bytes());
        self.by_time.push(time, &self.key)
    }

    fn track(&mut self, record: &Record<'_>, kind: TrackKind) -> u32 {
        let host = record.tag("host").unwrap_or_default();
        self.key.clear();
        self.key.extend_from_slice(&kind.event.to_ne_bytes());
        self.key.extend([kind.is_negative, kind.is_untimed].map(u8::from));
        self.key.extend_from_slice(record.columns(Column::Pid, Column::Tid));
        self.key.push(b'\t');
        self.key.extend_from_slice(host.as_encoded());
        // Without an id, a thread is known by its name.
        if record.tid().is_none_or(|tid| tid < 0) {
            self.key.push(b'\t');
            self.key.extend_from_slice(record.comm().as_encoded());
        }
        self.tracks.intern(&self.key, || {
            let thread = SampledThread {
                pid: record.pid(),
                tid: record.tid(),
                process: record.tag("process").unwrap_or_default().into(),
                host: host.into(),
                ..SampledThread::default()
            };
            Track { kind, thread, weight: 0 }
        })
    }

    pub fn is_empty(&self) -> bool {
        self.tracks.is_empty()
    }

    /// Visits the tracks in the order of their events and kinds, and then the heaviest first.
    pub fn finish(
        self,
        events: &Events,
        mut visit: impl FnMut(TrackPart<'_>) -> Result<()>,
    ) -> Result<()> {
        let TrackSorter { tracks, by_time, budget, key: mut bytes } = self;
        let mut order: Vec<u32> = tracks.ids().collect();
        let events: Vec<u32> = events.kept().collect();
        order.sort_by_cached_key(|&id| {
            let Track { kind, weight, .. } = tracks[id];
            let place = events.iter().position(|event| *event == kind.event);
            (place, kind, Reverse(weight), tracks.key(id))
        });
        let mut ranks = vec![0; order.len()];
        (0..).zip(&order).for_each(|(rank, &id)| ranks[id as usize] = rank);

        // The sort is stable, so each track stays in time order.
        let mut by_track = Sorter::new(budget);
        by_time.finish(|time, sample| {
            let Some((id, rest)) = sample.split_first_chunk() else { return Ok(()) };
            bytes.clear();
            bytes.extend_from_slice(&time.to_ne_bytes());
            bytes.extend_from_slice(rest);
            by_track.push(ranks[u32::from_ne_bytes(*id) as usize], &bytes)
        })?;
        let mut current = None;
        by_track.finish(|rank, sample| {
            if current != Some(rank) {
                current.replace(rank).map_or(Ok(()), |_| visit(TrackPart::End))?;
                visit(TrackPart::Start(&tracks[order[rank as usize]]))?;
            }
            TrackSample::from_bytes(sample).map_or(Ok(()), |entry| visit(TrackPart::Sample(entry)))
        })?;
        current.map_or(Ok(()), |_| visit(TrackPart::End))
    }
}
