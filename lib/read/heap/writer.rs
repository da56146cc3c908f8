//! Writes a record for each event of a stack.

use crate::format::Sink;
use crate::io::Result;
use crate::record::heap::{Blocks, DUMP_START_TAG, DUMP_TAG, Quantity, dump_tag};
use crate::record::{Sample, Tags, TextBuf, Unit, event};

/// The events that are wanted. The default is all but growth, which can take many more records.
#[derive(Clone, Copy, Default)]
pub struct Selection {
    pub blocks: Option<Blocks>,
    pub quantity: Option<Quantity>,
    /// Whether growth is wanted beside the others.
    pub with_growth: bool,
}

impl Selection {
    pub fn includes(&self, blocks: Blocks, quantity: Quantity) -> bool {
        if blocks == Blocks::Growth {
            return (self.with_growth || self.blocks == Some(blocks))
                && quantity == self.quantity.unwrap_or(Quantity::Bytes);
        }
        self.blocks.is_none_or(|it| it == blocks) && self.quantity.is_none_or(|it| it == quantity)
    }
}

/// Some blocks of one stack.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Amount {
    pub bytes: i64,
    pub objects: i64,
}

impl Amount {
    fn get(self, quantity: Quantity) -> i64 {
        match quantity {
            Quantity::Bytes => self.bytes,
            Quantity::Objects => self.objects,
        }
    }
}

/// Each stack of a profile has a row of amounts, and each event is one quantity of one of those.
#[derive(Default)]
pub struct Writer {
    events: Vec<Event>,
    /// The value of [`DUMP_TAG`], if the profile is a dump.
    dump: Option<String>,
}

struct Event {
    name: TextBuf,
    tags: Tags,
    column: usize,
    quantity: Quantity,
    is_written: bool,
}

impl Writer {
    /// For rows with an amount for each of `columns`.
    pub fn new(columns: &[Blocks], selection: Selection) -> Writer {
        let mut writer = Writer::default();
        for (column, &blocks) in columns.iter().enumerate() {
            for quantity in [Quantity::Bytes, Quantity::Objects] {
                if selection.includes(blocks, quantity) {
                    let unit = (quantity == Quantity::Bytes).then_some(Unit::Bytes);
                    writer.add_event(blocks.event(quantity).as_bytes(), column, quantity, unit);
                }
            }
        }
        writer
    }

    /// For rows of one amount that is none of the usual ones. `unit` is that of its bytes.
    pub fn with_names(bytes: &[u8], objects: &[u8], unit: Option<Unit>) -> Writer {
        let mut writer = Writer::default();
        writer.add_event(bytes, 0, Quantity::Bytes, unit);
        writer.add_event(objects, 0, Quantity::Objects, None);
        writer.events[0].tags.push(event::MAIN_TAG, "1");
        writer
    }

    pub fn of_dump(self, process: u32, state: u32) -> Writer {
        Writer { dump: Some(dump_tag(process, state)), ..self }
    }

    fn add_event(&mut self, name: &[u8], column: usize, quantity: Quantity, unit: Option<Unit>) {
        let mut tags = Tags::default();
        unit.inspect(|unit| unit.push_tag(&mut tags));
        self.events.push(Event {
            name: TextBuf::new(name),
            tags,
            column,
            quantity,
            is_written: false,
        });
    }

    pub fn has_events(&self) -> bool {
        !self.events.is_empty()
    }

    /// Whether `row` would give any record.
    pub fn has_weight(&self, row: &[Amount]) -> bool {
        self.events.iter().any(|event| row[event.column].get(event.quantity) != 0)
    }

    /// Writes `sample` once for each event that is not 0 in `row`. `sampled` gives the number of
    /// samples behind an amount, by its column.
    pub fn write(
        &mut self,
        row: &[Amount],
        sampled: impl Fn(usize) -> Option<u64>,
        sample: &mut Sample,
        sink: Sink<'_>,
    ) -> Result<()> {
        for event in &mut self.events {
            (sample.value, sample.count) =
                (row[event.column].get(event.quantity), sampled(event.column));
            if sample.value != 0 {
                event.write(self.dump.as_deref(), sample, sink)?;
            }
        }
        Ok(())
    }

    /// Writes a zero for each event that has had no record, so that it is known to have been
    /// measured. `sample` has any stack of the profile.
    pub fn finish(mut self, sample: &mut Sample, sink: Sink<'_>) -> Result<()> {
        (sample.value, sample.count) = (0, None);
        let mut unwritten = self.events.iter_mut().filter(|event| !event.is_written);
        unwritten.try_for_each(|event| event.write(self.dump.as_deref(), sample, sink))
    }
}

impl Event {
    fn write(&mut self, dump: Option<&str>, sample: &mut Sample, sink: Sink<'_>) -> Result<()> {
        sample.event.copy_from(self.name.as_text());
        sample.tags.clear();
        sample.tags.append(&self.tags);
        if let Some(dump) = dump {
            sample.tags.push(DUMP_TAG, dump);
            if !self.is_written {
                sample.tags.push(DUMP_START_TAG, "1");
            }
        }
        self.is_written = true;
        sink(sample)
    }
}
