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
use super::Profile;
use crate::io::{Diagnostics, Error, Output, Result, quote};
use crate::profile::{Events, Weighed};
use crate::read::pprof::{NO_EVENT, SAMPLES};
use crate::record::{Record, TextBuf, Unit};
use crate::tally::{Budget, Tally};

/// Ends the location ids in a key. No id is 0.
const END: Word = [0; 4];

/// The profile grows with the number of events times that of samples.
const MOST_EVENTS: u32 = 1024;

pub struct Pprof {
    /// Whether the weights are numbers of samples.
    weighs_samples: bool,
    places: Places,
    /// The weight and the count under each key.
    samples: Tally<2>,
    key: Vec<u8>,
    /// The earliest time and the latest.
    span: Option<(u64, u64)>,
}

impl Pprof {
    pub fn new(weighs_samples: bool, budget: &Budget) -> Pprof {
        let (places, samples) = (Places::new(budget), Tally::new(budget));
        Pprof { weighs_samples, places, samples, key: Vec::new(), span: None }
    }

    /// Whether the counts get a type of their own, as in Go's CPU profiles. Beside several events
    /// there would be no telling whose they are.
    fn has_counts(&self, events: &Events) -> bool {
        let [only] = events.kept().collect::<Vec<_>>()[..] else { return false };
        let is_named_so = events.plain_name(only) == SAMPLES.as_bytes();
        events.totals(only).uncounted == 0 && !is_named_so && !self.weighs_samples
    }

    /// The sample types and the duration.
    fn write_head(&self, events: &Events, out: &mut ProfileWriter) -> Result<()> {
        let mut head = proto::Profile::default();
        for id in events.kept() {
            let name = TextBuf::new(events.plain_name(id));
            let name = name.as_text().as_encoded();
            let unit = match events.totals(id).unit() {
                Unit::Nanoseconds => b"nanoseconds",
                unit => unit.word().as_encoded(),
            };
            let name = out.string(if name.is_empty() { NO_EVENT.as_bytes() } else { name })?;
            head.sample_types.push(proto::ValueType { name, unit: out.string(unit)? });
        }
        if head.sample_types.is_empty() || self.has_counts(events) {
            let (name, unit) = (out.string(SAMPLES)?, out.string("count")?);
            head.sample_types.push(proto::ValueType { name, unit });
        }
        // pprof would show the last, and the main event is the first.
        head.default_sample_type = head.sample_types[0].name;
        head.duration_nanos =
            self.span.map_or(0, |(first, last)| last - first).min(i64::MAX as u64);
        out.write(head)
    }
}

impl Profile for Pprof {
    fn add(&mut self, record: &Record<'_>, Weighed { weight, event, .. }: Weighed) -> Result<()> {
        if event >= MOST_EVENTS {
            return Err(Error::invalid(format!(
                "a profile is limited to {MOST_EVENTS} events; choose one with --event"
            )));
        }
        if let Some(time) = record.time().map(|time| time.nanos()) {
            let (first, last) = self.span.unwrap_or((time, time));
            self.span = Some((first.min(time), last.max(time)));
        }
        self.key.clear();
        self.places.push(record, &mut self.key)?;
        self.key.extend_from_slice(&END);
        labels::push(record, &mut self.key);
        self.key.push(b'\n');
        self.key.extend_from_slice(&event.to_be_bytes());
        self.samples.add(&self.key, [weight, record.count().unwrap_or(0).into()])
    }

    fn write(self, events: &Events, out: &Output, _: &Diagnostics) -> Result<()> {
        let mut out = ProfileWriter::new(out)?;
        self.write_head(events, &mut out)?;
        let has_counts = self.has_counts(events);
        self.places.write(&mut out)?;
        let types: Vec<u32> = events.kept().collect();
        let mut values = vec![0; types.len() + usize::from(has_counts)];
        let mut current = Vec::new();
        self.samples.finish(|key, [sum, count]| {
            let Some((sample, event)) = key.split_last_chunk() else { return Ok(()) };
            if sample != current {
                write_sample(&current, &mut values, &mut out)?;
                sample.clone_into(&mut current);
            }
            let event = u32::from_be_bytes(*event);
            let place = types.iter().position(|id| *id == event).unwrap_or(0);
            values[place] = narrow(sum, &events.totals(event).event)?;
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
