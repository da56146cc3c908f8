//! The first reading of a file: its chunks, their settings, and which samples they hold.

use std::collections::BTreeMap;

use foldhash::HashSet;

use super::allocations::FirstAllocations;
use super::chunk::{Chunk, Ending};
use super::cursor::Cursor;
use super::events::{Measure, SampleType};
use super::fields::{self, SampleFields, SampleLayout};
use super::metadata::{Metadata, Object, Type};
use super::pools::Pools;
use super::settings::{RecorderSettings, Setting};
use crate::io::{Error, Result, Window, printable};
use crate::read::room::Room;
use crate::record::event;

/// Other profilers' samples, which a user would miss.
const UNREAD: &[&str] = &[
    "profiler.LiveObject",
    "profiler.NativeLock",
    "jdk.MethodTrace",
    "datadog.ExecutionSample",
    "datadog.MethodSample",
    "datadog.ObjectSample",
];

#[derive(Default)]
pub struct Survey {
    pub file_len: u64,
    pub parts: Vec<SurveyedChunk>,
    /// The types of sample that occur.
    pub present: Vec<SampleType>,
    /// The events whose period is unknown in some chunk. All of their samples weigh 1, since a
    /// sum of times and counts would be neither.
    pub without_period: Vec<Measure>,
    pub tagged_main: Option<Measure>,
    /// Why nothing more can be read after the last chunk.
    pub damage: Option<Error>,
    pub omissions: Omissions,
    /// The offsets of the samples that may carry bytes from before their recording.
    pub first_allocations: HashSet<u64>,
    /// Those of the recording that is being surveyed.
    allocations: FirstAllocations,
    pub room: Room,
}

/// A chunk, and what is in it.
pub struct SurveyedChunk {
    pub chunk: Chunk,
    pub contents: Contents,
}

#[derive(Default)]
pub struct Contents {
    pub sample_types: Vec<SampleType>,
    settings: RecorderSettings,
    has_own_settings: bool,
    pub pid: Option<i64>,
    /// Whether a setting refers to the pool of strings.
    needs_pools: bool,
    omissions: Omissions,
    /// The offset of an event that cannot be decoded, and why.
    damage: Option<(u64, Error)>,
}

/// What will not be in the records.
#[derive(Default)]
pub struct Omissions {
    /// Events of types that the metadata does not describe.
    pub undescribed: u64,
    pub unread: BTreeMap<String, u64>,
}

impl Survey {
    pub fn new(file: &mut Window, file_len: u64) -> Result<Survey> {
        let mut survey = Survey { file_len, ..Survey::default() };
        survey.damage = survey.read_chunks(file).err();
        survey.room.check()?;
        survey.end_recording();
        survey.present =
            survey.parts.iter().flat_map(|it| &it.contents.sample_types).copied().collect();
        survey.present.sort_unstable();
        survey.present.dedup();
        survey.without_period = survey.find_missing_periods();
        survey.tagged_main = survey.find_tagged_main();
        Ok(survey)
    }

    fn end_recording(&mut self) {
        self.first_allocations.extend(std::mem::take(&mut self.allocations).suspects());
    }

    fn read_chunks(&mut self, file: &mut Window) -> Result<()> {
        let mut start = 0;
        while start < self.file_len {
            let mut chunk = Chunk::scan(file, start, self.file_len, &self.room)?;
            // An unfinished chunk will also have a message.
            self.room.add::<SurveyedChunk>(if chunk.is_whole() { 0 } else { 256 })?;
            let continues = self.parts.last().is_some_and(|before| before.leads_up_to(&chunk));
            if !continues {
                self.end_recording();
            }
            let mut contents = self.read_contents(file, &chunk)?;
            if let Some((offset, err)) = contents.damage.take() {
                (chunk.end, chunk.ending) = (offset, Ending::Damaged(err));
            }
            // async-profiler describes the run in its first chunk only.
            if let Some(before) = self.parts.last().filter(|_| continues) {
                if !contents.has_own_settings {
                    contents.settings = before.settings().at_end();
                }
                contents.pid = contents.pid.or(before.contents.pid);
            }
            self.omissions.add(std::mem::take(&mut contents.omissions), &chunk);
            start = chunk.end;
            let is_damaged = matches!(chunk.ending, Ending::Damaged(_));
            self.parts.push(SurveyedChunk { chunk, contents });
            if is_damaged {
                break;
            }
        }
        Ok(())
    }

    /// Pools are large, so they are read only if a setting needs them.
    fn read_contents(&mut self, file: &mut Window, chunk: &Chunk) -> Result<Contents> {
        let mut pools = self.pools(file, chunk)?;
        let mut contents = Contents::default();
        contents.read(file, chunk, &pools, &mut self.allocations, &self.room)?;
        if contents.needs_pools {
            // Damage to them is reported with the samples.
            pools.load(file, chunk, self.file_len)?;
            contents = Contents::default();
            let counted_already = &mut FirstAllocations::default();
            contents.read(file, chunk, &pools, counted_already, &self.room.remainder())?;
        }
        Ok(contents)
    }

    /// The types of `chunk`, with room for its constants.
    pub fn pools(&self, file: &mut Window, chunk: &Chunk) -> Result<Pools> {
        Pools::new(file, chunk, self.file_len, self.room.remainder())
    }

    fn find_missing_periods(&self) -> Vec<Measure> {
        let mut missing = Vec::new();
        for part in &self.parts {
            let settings = part.settings();
            for &sample_type in &part.contents.sample_types {
                let measure = sample_type.measure(settings, &self.present);
                let measures = match sample_type {
                    SampleType::Execution if settings.has_wall_sampler() => {
                        &[measure, Measure::Wall][..]
                    }
                    SampleType::Execution | SampleType::Native | SampleType::WallClock => {
                        &[measure]
                    }
                    _ => &[],
                };
                missing.extend(measures.iter().filter(|it| it.period(settings, 0).is_none()));
            }
        }
        missing.sort_unstable();
        missing.dedup();
        missing
    }

    /// The main event, if it takes a tag for a summary to choose that.
    fn find_tagged_main(&self) -> Option<Measure> {
        let mut names = BTreeMap::new();
        for part in &self.parts {
            names.extend(self.measures(part).into_iter().map(|it| (it, it.name(part.settings()))));
        }
        names.remove(&Measure::Lost);
        let (&main, name) = names.first_key_value()?;
        event::needs_main_tag(name, names.values().copied()).then_some(main)
    }

    /// The events that the samples of `part` may belong to.
    pub fn measures(&self, part: &SurveyedChunk) -> Vec<Measure> {
        let (settings, types) = (part.settings(), &part.contents.sample_types);
        let mut all: Vec<_> = types.iter().map(|it| it.measure(settings, &self.present)).collect();
        if settings.has_wall_sampler() && types.contains(&SampleType::Execution) {
            all.push(Measure::Wall);
        }
        all
    }
}

impl SurveyedChunk {
    pub fn settings(&self) -> &RecorderSettings {
        &self.contents.settings
    }

    /// Whether `next` starts as this ends. If not, two recordings were joined.
    fn leads_up_to(&self, next: &Chunk) -> bool {
        self.chunk.clock.end.abs_diff(next.clock.start) < 1_000_000_000
    }
}

impl Contents {
    fn read(
        &mut self,
        file: &mut Window,
        chunk: &Chunk,
        pools: &Pools,
        allocations: &mut FirstAllocations,
        room: &Room,
    ) -> Result<()> {
        let (metadata, layouts) = (&pools.metadata, fields::layouts(&pools.metadata));
        chunk.for_each_event(file, |offset, event| {
            let added = if self.damage.is_some() {
                Ok(())
            } else if let Some(layout) = layouts.get(&event.type_id) {
                self.add_sample(layout, event.body).and_then(|sample| match layout.sample_type {
                    SampleType::AllocationSample => allocations.add_sample(offset, &sample, room),
                    _ => Ok(()),
                })
            } else if let Some(Type { name, fields }) = metadata.get(event.type_id) {
                let event = Object { metadata, fields, bytes: event.body };
                self.add_other(name, event, pools, allocations, room)
            } else {
                self.omissions.undescribed += 1;
                Ok(())
            };
            if let Err(err) = added {
                self.damage = Some((offset, err));
            }
            Ok(())
        })?;
        self.settings.sort();
        Ok(())
    }

    fn add_sample(&mut self, layout: &SampleLayout<'_>, body: Cursor<'_>) -> Result<SampleFields> {
        let sample = layout.decode(body)?;
        if !self.sample_types.contains(&layout.sample_type) {
            self.sample_types.push(layout.sample_type);
        }
        Ok(sample)
    }

    fn add_other(
        &mut self,
        type_name: &[u8],
        event: Object<'_>,
        pools: &Pools,
        allocations: &mut FirstAllocations,
        room: &Room,
    ) -> Result<()> {
        match type_name {
            b"jdk.ActiveSetting" => self.add_setting(event, pools, room)?,
            b"jdk.JVMInformation" => {
                self.pid = Some(event.get("pid").number()).filter(|&it| it > 0);
                let version = pools.text(event.get("jvmVersion")).unwrap_or_default();
                allocations.set_jvm_version(&version);
            }
            b"jdk.ThreadStart" if event.get("parentThread").reference().key != 0 => {
                allocations.add_started_thread(event.get("thread").reference().key, room)?;
            }
            _ if UNREAD.iter().any(|name| name.as_bytes() == type_name) => {
                *self.omissions.unread.entry(printable(type_name)).or_default() += 1;
            }
            _ => {}
        }
        Ok(())
    }

    fn add_setting(&mut self, event: Object<'_>, pools: &Pools, room: &Room) -> Result<()> {
        event.check()?;
        let event_type = type_name(&pools.metadata, event.get("id").number());
        if !RecorderSettings::covers(event_type) {
            return Ok(());
        }
        let [name, value] = ["name", "value"].map(|field| {
            self.needs_pools |= event.get(field).reference().key != 0;
            pools.text(event.get(field)).unwrap_or_default()
        });
        let ticks = event.get("startTime").number();
        let setting = Setting { ticks, event_type, name: &name, value: &value };
        room.take(value.len() + size_of::<[i64; 2]>())?;
        self.settings.add(setting);
        self.has_own_settings = true;
        Ok(())
    }
}

fn type_name(metadata: &Metadata, id: i64) -> &[u8] {
    metadata.get(id.cast_unsigned()).map_or(&[], |it| &it.name)
}

impl Omissions {
    fn add(&mut self, other: Omissions, chunk: &Chunk) {
        // Elsewhere the metadata may be what is missing, and the user hears of that.
        if chunk.is_whole() {
            self.undescribed += other.undescribed;
        }
        for (name, count) in other.unread {
            *self.unread.entry(name).or_default() += count;
        }
    }
}
