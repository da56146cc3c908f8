//! Merged records: one line for each distinct stack, with its values and counts added up.

use crate::io::{Error, Output, Result, quote};
use crate::record::{Column, Record, Sample, number};
use crate::tally::Tally;

/// The columns that are dropped unless the user asks for them.
#[derive(Clone, Copy, Default)]
pub struct Keep {
    pub cpu: bool,
    pub pid: bool,
    pub tid: bool,
}

pub struct Merger {
    keep: Keep,
    /// Sums the value, the count, and the records whose count is unknown.
    tally: Tally<3>,
    sample: Sample,
    key: Vec<u8>,
}

/// The value and count in a key, which is otherwise the merged record.
const NO_SUMS: &[u8] = b"\t0\t0\t";

impl Merger {
    pub fn new(keep: Keep, budget: usize) -> Merger {
        Merger { keep, tally: Tally::new(budget), sample: Sample::default(), key: Vec::new() }
    }

    pub fn add(&mut self, record: &Record<'_>) -> Result<()> {
        let Merger { keep, tally, sample, key } = self;
        sample.load_without_frames(record);
        (sample.time, sample.value, sample.count) = (None, 0, Some(0));
        sample.cpu = sample.cpu.filter(|_| keep.cpu);
        sample.pid = sample.pid.filter(|_| keep.pid);
        sample.tid = sample.tid.filter(|_| keep.tid);
        sample.stack.extend(record.frames_with(&[Column::Dsos, Column::Sources])?);
        sample.tags.clear();
        for (name, value) in record.tags().filter(|(name, _)| name.as_encoded() != b"trace") {
            sample.tags.push_encoded(name, value);
        }
        key.clear();
        sample.write_to(key)?;
        let count = record.count();
        tally.add(key, [record.value().into(), count.unwrap_or(0).into(), count.is_none().into()])
    }

    pub fn finish(self, out: &Output) -> Result<()> {
        self.tally.finish(|key, [value, count, uncounted]| {
            let ids_end = memchr::memchr_iter(b'\t', key).nth(Column::Tid as usize).unwrap_or(0);
            let (ids, names) = (&key[..ids_end], &key[ids_end + NO_SUMS.len()..]);
            let (Ok(value), Ok(count)) = (i64::try_from(value), u64::try_from(count)) else {
                return Err(Error::invalid(format!(
                    "the sum for {} does not fit in a record's 64 bits; fold without --merge",
                    quote(names)
                )));
            };
            out.with(|out| {
                out.extend_from_slice(ids);
                out.push(b'\t');
                number::push(out, value);
                out.push(b'\t');
                if uncounted == 0 {
                    number::push(out, count)
                } else {
                    out.push(b'-')
                }
                out.push(b'\t');
                out.extend_from_slice(names);
            })
        })
    }
}
