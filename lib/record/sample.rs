//! A record to be written.

use super::{Record, Stack, Tags, TextBuf, Time, number};
use crate::io::{Error, Output, Result};

/// One sample, in buffers that are reused from sample to sample.
#[derive(Clone, Debug)]
pub struct Sample {
    /// When it was taken.
    pub time: Option<Time>,
    /// The processor that it was taken on.
    pub cpu: Option<u32>,
    /// The process id.
    pub pid: Option<i64>,
    /// The thread id.
    pub tid: Option<i64>,
    /// The weight, in the unit of the event.
    pub value: i64,
    /// How many samples this stands for, if known.
    pub count: Option<u64>,
    /// What the value measures.
    pub event: TextBuf,
    /// The thread's name.
    pub comm: TextBuf,
    /// The category.
    pub category: TextBuf,
    /// The frames.
    pub stack: Stack,
    /// Everything else.
    pub tags: Tags,
}

/// One sample of weight 1, with nothing else known.
impl Default for Sample {
    fn default() -> Sample {
        Sample {
            time: None,
            cpu: None,
            pid: None,
            tid: None,
            value: 1,
            count: Some(1),
            event: TextBuf::default(),
            comm: TextBuf::default(),
            category: TextBuf::default(),
            stack: Stack::default(),
            tags: Tags::default(),
        }
    }
}

impl Sample {
    /// Makes this a copy of `record`.
    pub fn load(&mut self, record: &Record<'_>) -> Result<()> {
        let frames = record.frames()?;
        self.load_without_frames(record);
        self.stack.extend(frames);
        Ok(())
    }

    /// Makes this a copy of `record`, but with an empty stack.
    #[doc(hidden)]
    pub fn load_without_frames(&mut self, record: &Record<'_>) {
        (self.time, self.cpu) = (record.time(), record.cpu());
        (self.pid, self.tid) = (record.pid(), record.tid());
        (self.value, self.count) = (record.value(), record.count());
        self.event.copy_from(record.event());
        self.comm.copy_from(record.comm());
        self.category.copy_from(record.category());
        self.stack.clear();
        self.tags.clear();
        record.tags().for_each(|(key, value)| self.tags.push_encoded(key, value));
    }

    /// Appends the record to `out`, newline included. One that no tool would read back, being
    /// over 16 MiB, is an error and leaves `out` as it was.
    #[inline]
    pub fn write_to(&self, out: &mut Vec<u8>) -> Result<()> {
        self.write_tagged(&Tags::default(), out)
    }

    /// Writes the record, newline included, in one call to `writer`. A file or standard output is
    /// best given in a [`BufWriter`](std::io::BufWriter).
    pub fn write_into(&self, mut writer: impl std::io::Write) -> Result<()> {
        let mut line = Vec::with_capacity(self.stack.size() + 256);
        self.write_to(&mut line)?;
        writer.write_all(&line).map_err(Error::writing)
    }

    /// Like [`Sample::write_to`], with `more` after the sample's own tags.
    #[doc(hidden)]
    #[inline]
    pub fn write_tagged(&self, more: &Tags, out: &mut Vec<u8>) -> Result<()> {
        let start = out.len();
        match self.time {
            Some(time) => time.write(out),
            None => out.push(b'-'),
        }
        out.push(b'\t');
        write_number(out, self.cpu);
        write_number(out, self.pid);
        write_number(out, self.tid);
        write_number(out, Some(self.value));
        write_number(out, self.count);
        for text in [&self.event, &self.comm, &self.category] {
            out.extend_from_slice(text.as_text().or_dash());
            out.push(b'\t');
        }
        self.stack.write(out);
        self.tags.end_record(more, start, out)
    }

    /// Writes the record to a tool's output.
    #[doc(hidden)]
    #[inline]
    pub fn write(&self, out: &Output) -> Result<()> {
        out.with(|out| self.write_to(out))?
    }
}

#[inline]
fn write_number(out: &mut Vec<u8>, value: Option<impl itoa::Integer>) {
    match value {
        Some(value) => number::push(out, value),
        None => out.push(b'-'),
    }
    out.push(b'\t');
}
