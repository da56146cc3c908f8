//! Merged records: one line for each distinct stack, with its values and counts added up.

use bstr::ByteSlice;

use crate::format::Destination;
use crate::io::{Error, Output, Result, quote};
use crate::read::recording::StackSums;
use crate::record::{Column, Loss, Losses, Record, Sample, Tags, number, payload};
use crate::tally::{Budget, KeyTable, Tally};

/// The columns that are dropped unless the user asks for them.
#[derive(Clone, Copy, Default)]
pub struct Keep {
    pub cpu: bool,
    pub pid: bool,
    pub tid: bool,
}

pub struct Merger {
    sums: MergedSums,
    sample: Sample,
}

struct MergedSums {
    keep: Keep,
    /// Sums the value, the count, and the records whose count is unknown.
    tally: Tally<3>,
    /// Room to put a key and its tags together.
    key: Vec<u8>,
    tags: Tags,
    /// By the tags that do not describe the loss, such as `host`.
    losses: KeyTable<Losses>,
}

/// The value and count in a key, which is otherwise the merged record.
const NO_SUMS: &[u8] = b"\t0\t0\t";

impl Merger {
    pub fn new(keep: Keep, budget: &Budget) -> Merger {
        let (key, tags, losses) = Default::default();
        let sums = MergedSums { keep, tally: Tally::new(budget), key, tags, losses };
        Merger { sums, sample: Sample::default() }
    }

    pub fn add(&mut self, record: &Record<'_>) -> Result<()> {
        let Merger { sums, sample } = self;
        sample.load_without_frames(record);
        sample.stack.extend(record.frames_with(&[Column::Dsos, Column::Sources])?);
        sums.add(sample, &Tags::default())
    }

    pub fn finish(mut self, out: &Output) -> Result<()> {
        self.sums.flush(out)?;
        self.sums.write_losses(out)
    }

    /// Adds the last samples, which are to have `tags` after their own, and finishes.
    ///
    /// Mostly there were no others. The lines of one leaf are then written before those of the next
    /// are made, so the tool that reads them has no need to wait for all.
    pub fn finish_with(mut self, last: StackSums, tags: &Tags, out: &Output) -> Result<()> {
        let sums = &mut self.sums;
        let (is_alone, mut leaf) = (sums.tally.is_empty(), Vec::new());
        last.finish(&mut |sample| {
            if Loss::of_sample(sample).is_some() {
                return sums.add(sample, tags);
            }
            sums.make_key(sample, tags)?;
            if is_alone && (leaf.is_empty() || !sums.key.starts_with(&leaf)) {
                sums.flush(out)?;
                let end = memchr::memchr_iter(b'\t', &sums.key).nth(Column::Symbol as usize);
                sums.key[..=end.unwrap_or(0)].clone_into(&mut leaf);
            }
            sums.add_to_key(sample)
        })?;
        self.finish(out)
    }
}

/// A reader that merges is spared writing each sample and parsing it again.
impl Destination for Merger {
    #[inline]
    fn add_sample(&mut self, sample: &Sample, tags: &Tags) -> Result<()> {
        self.sums.add(sample, tags)
    }

    fn add_records(&mut self, records: &[u8]) -> Result<()> {
        records.lines().try_for_each(|line| self.add(&Record::parse(line)?))
    }
}

impl MergedSums {
    fn flush(&mut self, out: &Output) -> Result<()> {
        self.tally.drain(|key, [value, count, uncounted]| {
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

    fn write_losses(&self, out: &Output) -> Result<()> {
        let mut ids: Vec<u32> = self.losses.ids().collect();
        ids.sort_by_key(|&id| self.losses.key(id));
        for id in ids {
            let tags = Tags::from_encoded(self.losses.key(id));
            for loss in self.losses[id].each() {
                out.with(|out| loss.to_sample().write_tagged(&tags, out))??;
            }
        }
        Ok(())
    }

    #[cold]
    fn add_loss(&mut self, loss: Loss, own: &Tags, more: &Tags) {
        self.tags.clear();
        for (name, value) in own.iter().chain(more.iter()).filter(|tag| !Loss::is_own_tag(tag.0)) {
            self.tags.push_encoded(name, value);
        }
        let id = self.losses.intern(self.tags.as_encoded(), Losses::default);
        self.losses[id].add(loss);
    }

    #[inline]
    fn add(&mut self, sample: &Sample, more: &Tags) -> Result<()> {
        if let Some(loss) = Loss::of_sample(sample) {
            self.add_loss(loss, &sample.tags, more);
            return Ok(());
        }
        self.make_key(sample, more)?;
        self.add_to_key(sample)
    }

    #[inline]
    fn make_key(&mut self, sample: &Sample, more: &Tags) -> Result<()> {
        let MergedSums { keep, key, tags, .. } = self;
        key.clear();
        key.push(b'-');
        let cpu = sample.cpu.map(i64::from);
        for (id, is_kept) in [(cpu, keep.cpu), (sample.pid, keep.pid), (sample.tid, keep.tid)] {
            key.push(b'\t');
            match id.filter(|_| is_kept) {
                Some(id) => number::push(key, id),
                None => key.push(b'-'),
            }
        }
        key.extend_from_slice(NO_SUMS);
        for text in [&sample.event, &sample.comm, &sample.category] {
            key.extend_from_slice(text.as_text().or_dash());
            key.push(b'\t');
        }
        sample.stack.write_without_addresses(key);
        tags.clear();
        let all = sample.tags.iter().chain(more.iter());
        for (name, value) in all.filter(|(name, _)| name.as_encoded() != payload::TAG.as_bytes()) {
            tags.push_encoded(name, value);
        }
        tags.end_record(&Tags::default(), 0, key)
    }

    #[inline]
    fn add_to_key(&mut self, &Sample { value, count, .. }: &Sample) -> Result<()> {
        self.tally.add(&self.key, [value.into(), count.unwrap_or(0).into(), count.is_none().into()])
    }
}
