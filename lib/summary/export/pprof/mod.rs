//! pprof's gzipped protocol buffer.
//!
//! Every sample has a value for every event, so nothing can be written before the last event is
//! known. Meanwhile records are added up under a key that sorts the events of one sample together:
//!
//! ```text
//! location ids, 0, "cpu TAB pid TAB tid TAB comm TAB category TAB tags LF", event number
//! ```

mod labels;
mod places;
mod proto;
mod writer;

use self::places::{Places, Word};
use self::writer::ProfileWriter;
use super::Exporter;
use crate::io::{Error, Output, Result, quote};
use crate::read::pprof::{NO_EVENT, SAMPLES};
use crate::record::{Record, Text, TextBuf, Unit, event};
use crate::summary::{Totals, Weighing};
use crate::tally::{KeyTable, Tally};

/// Ends the location ids in a key. No id is 0.
const END: Word = [0; 4];

/// The profile grows with the number of events times that of samples.
const MOST_EVENTS: usize = 1024;

pub struct Profile {
    out: Output,
    weighing: Weighing,
    places: Places,
    /// By base name, in the order met.
    events: KeyTable<Totals>,
    /// The event of the last record as it was written, and its number.
    last_event: Option<(TextBuf, u32)>,
    /// The weight and the count under each key.
    samples: Tally<2>,
    key: Vec<u8>,
    /// The earliest time and the latest.
    span: Option<(u64, u64)>,
}

impl Profile {
    pub fn new(weighing: &Weighing, budget: usize, out: &Output) -> Profile {
        Profile {
            out: out.clone(),
            weighing: weighing.clone(),
            places: Places::default(),
            events: KeyTable::new(),
            last_event: None,
            // The rest is for the places.
            samples: Tally::new(budget / 2),
            key: Vec::new(),
            span: None,
        }
    }

    fn event(&mut self, name: Text<'_>) -> Result<u32> {
        if let Some((last, id)) = &self.last_event
            && last.as_text() == name
        {
            return Ok(*id);
        }
        let base = TextBuf::new(event::base_name(&name.decode()));
        let id = self.events.intern(base.as_text().as_encoded(), || Totals::new(&self.weighing));
        if self.events.len() > MOST_EVENTS {
            return Err(Error::invalid(format!(
                "a profile is limited to {MOST_EVENTS} events; choose one with --event"
            )));
        }
        self.last_event = Some((name.into(), id));
        Ok(id)
    }

    /// Whether the counts get a type of their own, as in Go's CPU profiles. Beside several events
    /// there would be no telling whose they are.
    fn has_counts(&self) -> bool {
        self.events.len() == 1
            && self.events[0].uncounted == 0
            && self.events.key(0) != SAMPLES.as_bytes()
            && !self.weighing.samples
    }

    /// The sample types and the duration.
    fn write_head(&self, out: &mut ProfileWriter) -> Result<()> {
        let mut head = proto::Profile::default();
        for id in self.events.ids() {
            let name = self.events.key(id);
            let unit = match self.events[id].unit() {
                Unit::Nanoseconds => b"nanoseconds",
                unit => unit.word().as_encoded(),
            };
            let name = out.string(if name.is_empty() { NO_EVENT.as_bytes() } else { name })?;
            head.sample_types.push(proto::ValueType { name, unit: out.string(unit)? });
        }
        if head.sample_types.is_empty() || self.has_counts() {
            let (name, unit) = (out.string(SAMPLES)?, out.string("count")?);
            head.sample_types.push(proto::ValueType { name, unit });
        }
        // pprof would show the last, and the other tools show the first.
        head.default_sample_type = head.sample_types[0].name;
        head.duration_nanos =
            self.span.map_or(0, |(first, last)| last - first).min(i64::MAX as u64);
        out.write(head)
    }
}

impl Exporter for Profile {
    fn add(&mut self, record: &Record<'_>, weight: i128) -> Result<()> {
        let event = self.event(record.event())?;
        self.events[event].add(record, weight);
        if let Some(time) = record.time().map(|time| time.nanos()) {
            let (first, last) = self.span.unwrap_or((time, time));
            self.span = Some((first.min(time), last.max(time)));
        }
        self.key.clear();
        self.places.push(record.frames()?, &mut self.key)?;
        self.key.extend_from_slice(&END);
        labels::push(record, &mut self.key);
        self.key.push(b'\n');
        self.key.extend_from_slice(&event.to_be_bytes());
        self.samples.add(&self.key, [weight, record.count().unwrap_or(0).into()])
    }

    fn finish(self: Box<Self>) -> Result<()> {
        let mut out = ProfileWriter::new(&self.out)?;
        self.write_head(&mut out)?;
        let has_counts = self.has_counts();
        self.places.write(&mut out)?;
        let mut values = vec![0; self.events.len() + usize::from(has_counts)];
        let mut current = Vec::new();
        self.samples.finish(|key, [sum, count]| {
            let Some((sample, event)) = key.split_last_chunk() else { return Ok(()) };
            if sample != current {
                write_sample(&current, &mut values, &mut out)?;
                sample.clone_into(&mut current);
            }
            let event = u32::from_be_bytes(*event);
            values[event as usize] = narrow(sum, self.events.key(event))?;
            if has_counts {
                values[1] = narrow(count, SAMPLES.as_bytes())?;
            }
            Ok(())
        })?;
        write_sample(&current, &mut values, &mut out)?;
        out.finish()
    }
}

fn narrow(sum: i128, event: &[u8]) -> Result<i64> {
    sum.try_into().map_err(|_| {
        let name = quote(event);
        Error::invalid(format!("a sum of {name} is over pprof's 64 bits; use --format csv"))
    })
}

/// Writes the sample whose key, without the event, is `key`, and sets `values` back to zero. An
/// empty key stands for no sample.
fn write_sample(key: &[u8], values: &mut [i64], out: &mut ProfileWriter) -> Result<()> {
    let ids: &[Word] = key.as_chunks().0;
    let Some(depth) = ids.iter().position(|id| *id == END) else { return Ok(()) };
    let sample = proto::Sample {
        locations: ids[..depth].iter().rev().copied().map(u32::from_be_bytes).collect(),
        values: values.to_vec(),
        labels: labels::of(&key[size_of_val(&ids[..=depth])..key.len() - 1], out)?,
    };
    values.fill(0);
    out.write(proto::Profile { sample: Some(sample), ..Default::default() })
}
