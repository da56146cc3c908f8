//! What a perf.data file says about its counters and its machine.
//!
//! ```text
//! header │ ids │ attrs │ data │ a section for each feature bit │ the features
//! ```
//!
//! A pipe has only the first 16 bytes of the header, and sends the rest as records.

use std::fmt::Display;
use std::ops::Range;

use super::fields::Fields;
use super::layout::{Layout, SMALLEST_ATTR};
use super::record::{self, RawRecord};
use super::simpleperf::{self, OwnRecords};
use super::tracing;
use crate::io::{Error, LIMIT, Result, Window};
use crate::read::recording::counters::{CounterIds, TRACEPOINT};
use crate::read::recording::event::{Mode, misc};
use crate::read::recording::replay::Replay;
use crate::symbols::{Arch, BuildId};

pub const MAGIC: &[u8] = b"PERFILE2";

const TRACING_DATA: u64 = 1;
const BUILD_IDS: u64 = 2;
const HOSTNAME: u64 = 3;
const OS_RELEASE: u64 = 4;
const ARCH: u64 = 6;
const EVENT_DESC: u64 = 12;
const DIR_FORMAT: u64 = 24;

/// The length of an entry in the list of event names that old versions write.
const EVENT_TYPE_SIZE: usize = 72;

/// A pipe can have any number of damaged records.
const MOST_DAMAGE: usize = 100;

#[derive(Default)]
pub struct FileHeader {
    /// One for each counter, in the same order.
    pub layouts: Vec<Layout>,
    /// Whether the layouts differ, so that a record cannot be read without knowing its counter.
    is_mixed: bool,
    /// Whether the samples are in other files beside this one.
    pub has_parts: bool,
    simpleperf: OwnRecords,
}

/// Where a file lies in its input.
pub struct Extent {
    /// It is open at the top if perf never came back to say where the data ends.
    pub data: Range<u64>,
    pub end: u64,
}

impl FileHeader {
    /// Reads all but the data of the file that starts where `file` is, in an input that ends at
    /// `input_len`.
    pub fn read(
        &mut self,
        file: &mut Window,
        input_len: u64,
        to: &mut Replay<'_>,
    ) -> Result<Extent> {
        // The file's own offsets count from its start.
        let (base, len) = (file.offset(), input_len - file.offset());
        let damaged = |at: u64, what: &dyn Display| Error::damaged(base + at, what);
        let words: Vec<u64> =
            file.take(104)?.as_chunks().0.iter().copied().map(u64::from_le_bytes).collect();
        let &[
            _magic,
            size,
            attr_size,
            attrs,
            attrs_len,
            data,
            data_len,
            types,
            types_len,
            ref bits @ ..,
        ] = &words[..]
        else {
            return Err(damaged(len, &"the file ends inside its header"));
        };
        if size < 104 || size > len {
            return Err(damaged(8, &format_args!("the header cannot be {size} bytes long")));
        }
        if !(SMALLEST_ATTR + 16..=4096).contains(&attr_size) || attrs_len % attr_size != 0 {
            return Err(damaged(16, &format_args!("an event cannot take {attr_size} bytes")));
        }
        let mut section = |offset: u64, size: u64| -> Result<Option<Vec<u8>>> {
            if offset.checked_add(size).is_none_or(|end| end > len) || size > 4 * LIMIT as u64 {
                return Ok(None);
            }
            file.seek(base + offset)?;
            file.take(size as usize).map(|bytes| Some(bytes.to_vec()))
        };
        let outside = |at, what| damaged(at, &format_args!("{what} lie outside the file"));

        let list = section(attrs, attrs_len)?.ok_or_else(|| outside(24, "the events"))?;
        let (mut all_ids, mut last) = (0, attrs + attrs_len);
        for (entry, end) in list.chunks(attr_size as usize).zip(1..) {
            let (attr, place) = entry.split_at(entry.len() - 16);
            let (offset, size) = parse_section(place).unwrap_or_default();
            all_ids = size.saturating_add(all_ids);
            let ids = section(offset, size)?.filter(|_| all_ids <= len);
            let ids = ids.ok_or_else(|| outside(attrs + end * attr_size - 16, "an event's ids"))?;
            self.add_counter(attr, &ids, to);
            last = last.max(offset + size);
        }
        match section(types, types_len)? {
            Some(names) => names.chunks(EVENT_TYPE_SIZE).for_each(|it| _ = name_by_config(it, to)),
            None => to.report.damaged.push(damage(base + 56, "the names of the events")),
        }

        if data < size || data > len {
            return Err(outside(40, "the samples"));
        }
        let end = data.checked_add(data_len).ok_or_else(|| outside(48, "the samples"))?;
        if data_len == 0 {
            return Ok(Extent { data: base + data..u64::MAX, end: input_len });
        }
        let features = (0..256).filter(|it| {
            bits.get(*it as usize / 64).is_some_and(|word| word >> (it % 64) & 1 == 1)
        });
        let mut at = end;
        for feature in features {
            let place = section(at, 16)?.and_then(|place| parse_section(&place));
            match place.filter(|(offset, size)| *offset <= len && *size <= len - offset) {
                None => {
                    _ = to.report.cut.get_or_insert_with(|| {
                        format!(
                            "byte {}: the file is cut short or damaged after its samples; \
                    event names and build ids may be missing",
                            base + at.min(len)
                        )
                    })
                }
                Some((offset, size)) => {
                    last = last.max(offset + size);
                    if let Some(what) = contents(feature) {
                        let read = section(offset, size)?
                            .and_then(|it| self.add_feature(feature, &it, to));
                        to.report
                            .damaged
                            .extend(read.is_none().then(|| damage(base + offset, what)));
                    }
                }
            }
            at = at.saturating_add(16);
        }
        Ok(Extent {
            data: base + data..base.saturating_add(end),
            end: base + last.max(at).min(len),
        })
    }

    /// Takes in a record that stands for a part of the header. Others are passed over. `None` if
    /// it is damaged and the samples cannot be read without it.
    pub fn add_record(
        &mut self,
        record: RawRecord<'_>,
        at: u64,
        to: &mut Replay<'_>,
    ) -> Option<()> {
        if self.parse_record(record, to).is_none() {
            if record.kind == record::ATTR {
                return None;
            }
            let feature = Fields(record.body).u64().filter(|_| record.kind == record::FEATURE);
            let what = feature.and_then(contents).unwrap_or("some names or build ids");
            to.report.damaged.truncate(MOST_DAMAGE);
            to.report.damaged.push(damage(at, what));
        }
        Some(())
    }

    fn parse_record(&mut self, record: RawRecord<'_>, to: &mut Replay<'_>) -> Option<()> {
        let mut fields = Fields(record.body);
        match record.kind {
            record::ATTR => {
                let size = Fields(record.body.get(4..)?).u32()?;
                let attr = fields.bytes(u64::from(size).max(SMALLEST_ATTR))?;
                self.add_counter(attr, fields.0, to);
            }
            record::EVENT_TYPE => name_by_config(record.body, to)?,
            record::BUILD_ID => add_build_id(record, to)?,
            record::FEATURE => self.add_feature(fields.u64()?, fields.0, to)?,
            record::EVENT_UPDATE => {
                const NAME: u64 = 2;
                let (what, counter) = (fields.u64()?, to.counters.ids.find(Some(fields.u64()?)));
                if let (NAME, Some(counter)) = (what, counter) {
                    self.rename(counter, fields.name(), to);
                }
            }
            _ => self.simpleperf.add(record, &mut to.counters)?,
        }
        Some(())
    }

    #[inline]
    pub fn layout_of(&self, record: RawRecord<'_>, ids: &CounterIds) -> Option<&Layout> {
        let first = self.layouts.first()?;
        if !self.is_mixed {
            return Some(first);
        }
        self.layouts.get(ids.find(first.id(record))?)
    }

    fn add_counter(&mut self, attr: &[u8], ids: &[u8], to: &mut Replay<'_>) {
        let (layout, counter) = Layout::parse(attr);
        self.is_mixed |= self.layouts.first().is_some_and(|first| *first != layout);
        self.layouts.push(layout);
        to.host.has_monotonic_times |= super::layout::has_monotonic_times(attr);
        to.counters.add(counter, ids.as_chunks().0.iter().copied().map(u64::from_le_bytes));
    }

    /// Only its name tells the event of `--off-cpu` from any other that a BPF program writes.
    fn rename(&mut self, index: usize, name: &[u8], to: &mut Replay<'_>) {
        to.counters.rename(index, name);
        if let (Some(layout), b"offcpu-time") = (self.layouts.get_mut(index), name) {
            layout.is_off_cpu = true;
            self.is_mixed = true;
        }
    }

    fn add_feature(&mut self, feature: u64, bytes: &[u8], to: &mut Replay<'_>) -> Option<()> {
        let mut fields = Fields(bytes);
        match feature {
            TRACING_DATA => tracing::add_formats(bytes, &mut to.counters)?,
            BUILD_IDS => {
                while !fields.0.is_empty() {
                    let record = RawRecord::first(fields.0)?;
                    add_build_id(record, to)?;
                    fields.bytes(record.bytes.len() as u64)?;
                }
            }
            HOSTNAME => to.host.name = Some(fields.string()?.to_vec()),
            OS_RELEASE => to.host.kernel.release = Some(fields.string()?.to_vec()),
            ARCH => to.host.arch = Some(Arch::named(fields.string()?)),
            EVENT_DESC => {
                let (count, attr_size) = (fields.u32()?, fields.u32()?);
                for index in 0..count as usize {
                    fields.bytes(attr_size.into())?;
                    let (ids, name) = (fields.u32()?, fields.string()?);
                    let id = fields.words(ids.into())?.first().copied().map(u64::from_le_bytes);
                    let counter = id.and_then(|id| to.counters.ids.find(Some(id)));
                    self.rename(counter.unwrap_or(index), name, to);
                }
            }
            DIR_FORMAT => self.has_parts = true,
            simpleperf::META_INFO => simpleperf::add_meta_info(bytes, &mut to.counters)?,
            simpleperf::FILES | simpleperf::FILES_AS_PROTOBUF => {
                simpleperf::add_files(feature, bytes, &mut to.host)?
            }
            _ => {}
        }
        Some(())
    }
}

/// Whether `start` is that of a pipe rather than a file. Fails if it is neither that we can read.
pub fn is_pipe(start: &[u8]) -> Result<bool> {
    let what = match start.split_at_checked(8) {
        Some((MAGIC, rest)) => return Ok(Fields(rest).u64() == Some(16)),
        Some((b"2ELIFREP", _)) => "this was recorded on a big-endian machine",
        Some((b"PERFFILE", _)) => "this is the first version of the perf.data format",
        _ => return Err(Error::unrecognised("this is not a perf.data file")),
    };
    Err(Error::unreadable(format!("{what}; read it with `perf script | pscat`")))
}

/// What an optional section holds, if it is one that is read.
fn contents(feature: u64) -> Option<&'static str> {
    Some(match feature {
        TRACING_DATA => "the formats of the tracepoints",
        BUILD_IDS => "the build ids",
        HOSTNAME | OS_RELEASE | ARCH => "the facts about the machine",
        EVENT_DESC | simpleperf::META_INFO => "the names of the events",
        DIR_FORMAT => "the facts about the directory",
        simpleperf::FILES | simpleperf::FILES_AS_PROTOBUF => "the symbols",
        _ => return None,
    })
}

fn damage(at: u64, what: &str) -> String {
    format!("byte {at}: {what} in the header are damaged; the samples were read without them")
}

/// An offset and a size.
fn parse_section(bytes: &[u8]) -> Option<(u64, u64)> {
    let mut fields = Fields(bytes);
    fields.u64().zip(fields.u64())
}

fn add_build_id(record: RawRecord<'_>, to: &mut Replay<'_>) -> Option<()> {
    let mut fields = Fields(record.body);
    let (_pid, padded) = (fields.i32()?, fields.bytes(24)?);
    let len = if record.misc & misc::BUILD_ID_SIZE != 0 { padded[20].min(20) } else { 20 };
    let mode = Mode::of_misc(record.misc);
    if let (Some(id), Mode::User | Mode::Kernel) = (BuildId::new(&padded[..len.into()]), mode) {
        to.host.add_build_id(fields.name(), mode, id);
    }
    Some(())
}

/// Old versions list names by `config` alone, which only for tracepoints is unambiguous.
fn name_by_config(entry: &[u8], to: &mut Replay<'_>) -> Option<()> {
    let mut fields = Fields(entry);
    let tracepoint = (TRACEPOINT, fields.u64()?);
    if let Some(index) = to.counters.list.iter().position(|counter| counter.code == tracepoint) {
        to.counters.rename(index, fields.name());
    }
    Some(())
}
