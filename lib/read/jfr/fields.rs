//! Decodes a sample's event in one go, by a plan that is made once for its type.

use foldhash::HashMap;

use super::cursor::Cursor;
use super::events::SampleType;
use super::metadata::{ClassField, Metadata, Reference};
use crate::io::Result;

/// What is needed of a sample's event. A field that its type lacks is zero or null.
#[derive(Default)]
pub struct SampleFields {
    pub start_ticks: i64,
    pub thread: Reference,
    pub stack: Reference,
    /// The class of what was allocated or waited for.
    pub class: Reference,
    pub state: Reference,
    /// Bytes, ticks or samples, as the type has it.
    pub amount: i64,
    pub tlab_size: i64,
}

pub struct SampleLayout<'a> {
    pub sample_type: SampleType,
    metadata: &'a Metadata,
    fields: Vec<(&'a ClassField, FieldRole)>,
}

enum FieldRole {
    Start,
    Thread,
    Stack,
    Class,
    State,
    Amount,
    TlabSize,
    Unused,
}

/// The types of a chunk that are samples, by their ids.
pub fn layouts(metadata: &Metadata) -> HashMap<u64, SampleLayout<'_>> {
    let samples = metadata.types().filter_map(|(id, it)| {
        let sample_type = SampleType::named(&it.name)?;
        let fields =
            it.fields.iter().map(|it| (it, FieldRole::of(sample_type, &it.name))).collect();
        Some((id, SampleLayout { sample_type, metadata, fields }))
    });
    samples.collect()
}

impl SampleLayout<'_> {
    pub fn decode(&self, mut body: Cursor<'_>) -> Result<SampleFields> {
        let mut sample = SampleFields::default();
        for (field, role) in &self.fields {
            let value = self.metadata.read_field(field, &mut body)?;
            match role {
                FieldRole::Start => sample.start_ticks = value.number(),
                FieldRole::Thread => sample.thread = value.reference(),
                FieldRole::Stack => sample.stack = value.reference(),
                FieldRole::Class => sample.class = value.reference(),
                FieldRole::State => sample.state = value.reference(),
                FieldRole::Amount => sample.amount = value.number(),
                FieldRole::TlabSize => sample.tlab_size = value.number(),
                FieldRole::Unused => {}
            }
        }
        Ok(sample)
    }
}

impl FieldRole {
    fn of(sample_type: SampleType, field: &[u8]) -> FieldRole {
        match (sample_type, field) {
            (_, b"startTime") => FieldRole::Start,
            (_, b"sampledThread" | b"eventThread") => FieldRole::Thread,
            (_, b"stackTrace") => FieldRole::Stack,
            (_, b"objectClass" | b"monitorClass" | b"parkedClass") => FieldRole::Class,
            (_, b"state") => FieldRole::State,
            (_, b"tlabSize") => FieldRole::TlabSize,
            (SampleType::CpuTime, b"samplingPeriod")
            | (SampleType::WallClock, b"samples")
            | (SampleType::AllocationSample, b"weight")
            | (SampleType::InNewTlab | SampleType::OutsideTlab, b"allocationSize")
            | (SampleType::MonitorEnter | SampleType::ThreadPark, b"duration")
            | (SampleType::DataLoss, b"amount")
            | (SampleType::SamplesLost, b"lostSamples")
            | (SampleType::Malloc, b"size") => FieldRole::Amount,
            _ => FieldRole::Unused,
        }
    }
}
