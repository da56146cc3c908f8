//! What the first pass collects: everything that samples refer to. Text is still an index into the
//! strings, and no reference has been checked.

use std::ops::Range;

use foldhash::HashMap;

use crate::io::protobuf::{self, Field, FieldValue, Malformed};
use crate::io::{Error, Result};
use crate::read::room::Room;
use crate::record::heap;

const SAMPLE_TYPE: u64 = 1;
pub const SAMPLE: u64 = 2;
const MAPPING: u64 = 3;
const LOCATION: u64 = 4;
const FUNCTION: u64 = 5;
const STRING: u64 = 6;
const TIME: u64 = 9;
const DURATION: u64 = 10;
const DEFAULT_SAMPLE_TYPE: u64 = 14;

/// Each type repeats every stack in the output.
const MOST_TYPES: usize = 1024;

#[derive(Default)]
pub struct Tables {
    pub strings: Strings,
    pub types: Vec<SampleType>,
    /// The name of the main type, or 0.
    pub default_type: u64,
    /// The file of each mapping. This and the next two are by id.
    pub mappings: HashMap<u64, u64>,
    pub functions: HashMap<u64, Function>,
    pub locations: HashMap<u64, Location>,
    pub lines: Vec<FunctionLine>,
    /// Pyroscope's .NET profiler has written such.
    pub has_functions_without_ids: bool,
    pub samples: u64,
    /// One for each value of a sample. The types themselves may come after the samples.
    pub columns: Vec<ValuesSeen>,
    pub room: Room,
    /// When it was taken and over how long, in nanoseconds, or 0.
    time: u64,
    duration: u64,
    /// A checksum of where the mappings start.
    layout: crc32fast::Hasher,
    values: Vec<u64>,
}

#[derive(Default)]
pub struct Strings {
    bytes: Vec<u8>,
    ranges: Vec<Range<usize>>,
}

pub struct SampleType {
    pub name: u64,
    pub unit: u64,
}

#[derive(Clone, Copy, Default)]
pub struct Function {
    pub name: u64,
    pub system_name: u64,
    pub file: u64,
}

pub struct Location {
    pub mapping: u64,
    pub address: u64,
    /// In [`Tables::lines`], innermost first.
    pub lines: Range<usize>,
}

#[derive(Default)]
pub struct FunctionLine {
    pub function: u64,
    pub number: i64,
}

#[derive(Clone, Copy, Default)]
pub struct ValuesSeen {
    /// The offset of the first sample in which this value is not 0.
    pub first_weighed: Option<u64>,
    pub has_negative: bool,
}

impl Strings {
    /// The first string is empty by definition, so it is there even if the table is lost.
    #[inline]
    pub fn get(&self, index: u64) -> Option<&[u8]> {
        match index {
            0 => Some(b""),
            _ => Some(&self.bytes[self.ranges.get(usize::try_from(index).ok()?)?.clone()]),
        }
    }

    fn push(&mut self, text: &[u8]) {
        self.ranges.push(self.bytes.len()..self.bytes.len() + text.len());
        self.bytes.extend_from_slice(text);
    }
}

impl Tables {
    /// The value of [`heap::DUMP_TAG`], if this is the state of one process's heap. Go lists the
    /// vdso, whose address tells one process from another, and gives a duration only to a change.
    pub fn dump(&self) -> Option<String> {
        let is = |index: u64, text: &str| self.strings.get(index) == Some(text.as_bytes());
        let in_use = heap::Blocks::InUse.event(heap::Quantity::Bytes);
        let is_dump = self.types.iter().any(|it| is(it.name, in_use))
            && self.mappings.values().any(|&file| is(file, "[vdso]"))
            && (self.time != 0 && self.duration == 0);
        let state = crc32fast::hash(&self.time.to_le_bytes());
        is_dump.then(|| heap::dump_tag(self.layout.clone().finalize(), state))
    }

    /// Takes in the field of the profile that starts at the offset `at`.
    pub fn add(&mut self, field: Field<'_>, at: u64) -> Result<()> {
        let damaged = |fault: Malformed| Error::damaged(at, fault);
        let message = match (field.number, field.value) {
            (SAMPLE_TYPE..=STRING, FieldValue::Bytes(message)) => message,
            (SAMPLE_TYPE..=STRING, _) => return Err(damaged(Malformed::NoType)),
            (TIME | DURATION | DEFAULT_SAMPLE_TYPE, FieldValue::Number(number)) => {
                match field.number {
                    TIME => self.time = number,
                    DURATION => self.duration = number,
                    _ => self.default_type = number,
                }
                return Ok(());
            }
            _ => return Ok(()),
        };
        match field.number {
            SAMPLE_TYPE if self.types.len() == MOST_TYPES => {
                return Err(Error::damaged(at, format_args!("over {MOST_TYPES} sample types")));
            }
            SAMPLE_TYPE => {
                let [name, unit] = protobuf::numbers(message).map_err(damaged)?;
                self.types.push(SampleType { name, unit });
            }
            SAMPLE => self.note_sample(message, at).map_err(damaged)?,
            MAPPING => {
                let [id, start, _, _, file] = protobuf::numbers(message).map_err(damaged)?;
                self.layout.update(&start.to_le_bytes());
                insert(&mut self.mappings, id, file, at, &self.room)?;
            }
            LOCATION => {
                let [id, mapping, address] = protobuf::numbers(message).map_err(damaged)?;
                let lines = self.add_lines(message, at)?;
                insert(
                    &mut self.locations,
                    id,
                    Location { mapping, address, lines },
                    at,
                    &self.room,
                )?;
            }
            FUNCTION => {
                let [id, name, system_name, file] = protobuf::numbers(message).map_err(damaged)?;
                self.has_functions_without_ids |= id == 0;
                let id = if id == 0 { self.functions.len() as u64 + 1 } else { id };
                insert(
                    &mut self.functions,
                    id,
                    Function { name, system_name, file },
                    at,
                    &self.room,
                )?;
            }
            _ if self.strings.ranges.is_empty() && !message.is_empty() => {
                return Err(Error::damaged(at, "the first string is not empty"));
            }
            _ => {
                self.room.add::<Range<usize>>(message.len())?;
                self.strings.push(message);
            }
        }
        Ok(())
    }

    fn add_lines(&mut self, location: &[u8], at: u64) -> Result<Range<usize>> {
        let (start, damaged) = (self.lines.len(), |fault| Error::damaged(at, fault));
        for field in protobuf::fields(location) {
            if let Field { number: 4, value: FieldValue::Bytes(line) } = field.map_err(damaged)? {
                let [function, number] = protobuf::numbers(line).map_err(damaged)?;
                self.room.take(2 * size_of::<FunctionLine>())?;
                self.lines.push(FunctionLine { function, number: number.cast_signed() });
            }
        }
        Ok(start..self.lines.len())
    }

    fn note_sample(&mut self, sample: &[u8], at: u64) -> Result<(), Malformed> {
        self.values.clear();
        for field in protobuf::fields(sample) {
            if let Field { number: 2, value } = field? {
                value.append_to(&mut self.values)?;
            }
        }
        let len = self.values.len().min(MOST_TYPES).max(self.columns.len());
        self.columns.resize(len, ValuesSeen::default());
        for (seen, &value) in self.columns.iter_mut().zip(&self.values) {
            seen.first_weighed = seen.first_weighed.or((value != 0).then_some(at));
            seen.has_negative |= value.cast_signed() < 0;
        }
        self.samples += 1;
        Ok(())
    }
}

fn insert<T>(table: &mut HashMap<u64, T>, id: u64, entry: T, at: u64, room: &Room) -> Result<()> {
    if table.contains_key(&id) {
        let what = format_args!("the id {id} is used twice, as when two profiles are joined");
        return Err(Error::damaged(at, what));
    }
    room.add::<(u64, T)>(0)?;
    table.insert(id, entry);
    Ok(())
}
