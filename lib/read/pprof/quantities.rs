//! Which event each value of a sample becomes, and in which unit.

use foldhash::HashSet;

use super::tables::{Tables, ValuesSeen};
use crate::format::Sink;
use crate::io::{Error, Result, quote};
use crate::record::{Sample, Tags, TextBuf, Unit, event, heap};

/// The type that counts samples.
pub const SAMPLES: &str = "samples";

/// The type that stands for records without an event.
pub const NO_EVENT: &str = "[no event]";

/// No real name or unit comes near this, and each is copied.
const LONGEST_NAME: usize = 4096;

pub struct Quantities {
    /// The main one first.
    list: Vec<Quantity>,
    /// Whether a sample has been written.
    has_started: bool,
}

struct Quantity {
    /// Which of a sample's values this is, and which one is its count.
    index: usize,
    count_index: Option<usize>,
    event: TextBuf,
    /// What makes whole nanoseconds or bytes of a value.
    factor: i64,
    /// The unit and that this is the main event, unless the names say so, and the dump.
    own_tags: Tags,
    seen: ValuesSeen,
    /// Whether it is of a dump, and has had no record yet.
    starts_dump: bool,
}

impl Quantities {
    /// `None` if there are no types, or their names are lost.
    pub fn new(tables: &Tables) -> Option<Quantities> {
        let string = |index| tables.strings.get(index).filter(|it| it.len() <= LONGEST_NAME);
        let default = string(tables.default_type)?;
        let (mut list, mut taken, mut main) = (Vec::new(), HashSet::default(), None);
        let dump = tables.dump();
        for (index, sample_type) in tables.types.iter().enumerate() {
            let (name, (unit, factor)) =
                (string(sample_type.name)?, unit(string(sample_type.unit)?));
            if name == default && !name.is_empty() {
                main.get_or_insert(index);
            }
            let seen = tables.columns.get(index).copied().unwrap_or_default();
            let is_count = name == SAMPLES.as_bytes() && unit == Unit::Count && !seen.has_negative;
            let mut name = if name == NO_EVENT.as_bytes() { Vec::new() } else { name.to_vec() };
            // Two types of one name would be added together.
            while !taken.insert(event::base_name(&name).into_owned()) {
                name = [&*event::base_name(&name), format!("_{}", index + 1).as_bytes()].concat();
            }
            let mut own_tags = Tags::default();
            if unit != Unit::of_event(&name) {
                unit.push_tag(&mut own_tags);
            }
            dump.iter().for_each(|dump| own_tags.push(heap::DUMP_TAG, dump));
            let starts_dump = dump.is_some();
            let (count_index, event) = (is_count.then_some(index), TextBuf::new(name));
            list.push(Quantity { index, count_index, event, factor, own_tags, seen, starts_dump });
        }
        let main = main.or(list.len().checked_sub(1))?;
        list[..=main].rotate_right(1);
        if let [main, other] = &mut list[..]
            && main.count_index.is_none()
            && other.count_index.is_some()
        {
            main.count_index = other.count_index;
            list.pop();
        }
        let names: Vec<_> =
            list.iter().map(|it| it.event.as_text().decode().into_owned()).collect();
        if event::needs_main_tag(&names[0], names.iter().map(Vec::as_slice)) {
            list[0].own_tags.push(event::MAIN_TAG, "1");
        }
        Some(Quantities { list, has_started: false })
    }

    /// The offset from which the first sample has something of the main event.
    pub fn first_of_main(&self) -> u64 {
        self.list[0].seen.first_weighed.unwrap_or(0)
    }

    /// Writes `sample` once for each of `values` that is not 0. A type that is 0 throughout gets
    /// one record all the same, so that it is known to have been measured.
    pub fn write(
        &mut self,
        values: &[u64],
        tags: &Tags,
        sample: &mut Sample,
        sink: Sink<'_>,
    ) -> Result<()> {
        let is_first = !std::mem::replace(&mut self.has_started, true);
        for (rank, quantity) in self.list.iter_mut().enumerate() {
            let value = values[quantity.index].cast_signed();
            sample.count = quantity.count_index.map(|index| values[index]);
            let is_announced = is_first && (rank == 0 || quantity.seen.first_weighed.is_none());
            if value == 0 && sample.count.unwrap_or(0) == 0 && !is_announced {
                continue;
            }
            sample.value = value.checked_mul(quantity.factor).ok_or_else(|| {
                let event = quote(quantity.event.as_text().decode());
                Error::unreadable(format!("the value {value} of {event} is too large for a record"))
            })?;
            sample.event.copy_from(quantity.event.as_text());
            sample.tags.clear();
            sample.tags.append(tags);
            sample.tags.append(&quantity.own_tags);
            if std::mem::take(&mut quantity.starts_dump) {
                sample.tags.push(heap::DUMP_START_TAG, "1");
            }
            sink(sample)?;
        }
        Ok(())
    }
}

/// The unit that values in `word` are converted to, and the factor. pprof takes these spellings.
fn unit(word: &[u8]) -> (Unit, i64) {
    let lower = String::from_utf8_lossy(word).to_lowercase();
    let singular = lower.strip_suffix('s').filter(|stem| stem.chars().count() > 1);
    match singular.unwrap_or(&lower) {
        "" | "count" => (Unit::Count, 1),
        "ns" | "nanosecond" => (Unit::Nanoseconds, 1),
        "us" | "μs" | "microsecond" => (Unit::Nanoseconds, 1_000),
        "ms" | "millisecond" => (Unit::Nanoseconds, 1_000_000),
        "s" | "sec" | "second" => (Unit::Nanoseconds, 1_000_000_000),
        "minute" => (Unit::Nanoseconds, 60_000_000_000),
        "hr" | "hour" => (Unit::Nanoseconds, 3_600_000_000_000),
        "b" | "byte" => (Unit::Bytes, 1),
        "kb" | "kbyte" | "kilobyte" => (Unit::Bytes, 1 << 10),
        "mb" | "mbyte" | "megabyte" => (Unit::Bytes, 1 << 20),
        "gb" | "gbyte" | "gigabyte" => (Unit::Bytes, 1 << 30),
        "tb" | "tbyte" | "terabyte" => (Unit::Bytes, 1 << 40),
        "pb" | "pbyte" | "petabyte" => (Unit::Bytes, 1 << 50),
        _ => (Unit::Other(TextBuf::new(word)), 1),
    }
}
