//! Reads perfprofd's records, and the protobufs of quipper that they are built on.
//!
//! Symbols, build ids and event names come after the last sample, so a first pass collects them
//! and a second replays the events.

mod messages;
mod walk;

use std::borrow::Cow;
use std::sync::Arc;

use foldhash::HashMap;
use prost::Message;

use super::counters::{Counter, Rate};
use super::dso::DeviceSymbols;
use super::event::{
    ChainSettings, Event, Fork, Map, Mode, Origin, RawSample, Readings, Throttle, misc,
};
use super::order::Rounds;
use super::replay::Replay;
use super::report::Undecoded;
use super::scout::Notes;
use crate::io::protobuf::FieldValue;
use crate::io::{Error, ErrorKind, Input, Result, Window};
use crate::symbols::{Arch, BuildId};
use walk::walk;

const ATTRS: u64 = 1;
const EVENTS: u64 = 2;
const STATS: u64 = 4;
const BUILD_IDS: u64 = 7;
const EVENT_TYPES: u64 = 10;
const METADATA: u64 = 13;
const SYMBOLS: u64 = 33;

/// The fields from 34 on.
const DEVICE_STATE: [&str; 6] =
    ["display_on", "sys_load_average", "camera_active", "booting", "on_charger", "cpu_utilization"];

// Types in the header of an event.
const UNTHROTTLE: u32 = 6;
const AUXTRACE: u32 = 71;

/// Whether a record could start with these bytes, if its fields are not in the usual order.
pub fn could_start(bytes: &[u8]) -> bool {
    let is_message = |number| [ATTRS, EVENTS, STATS, BUILD_IDS, EVENT_TYPES].contains(&number);
    matches!(bytes, [0x08, ..] | [0x80 | 0x8a, 0x02, ..])
        || bytes.first().is_some_and(|key| key & 7 == 2 && is_message(u64::from(key >> 3)))
}

pub fn read(mut input: Input, replay: &mut Replay<'_>) -> Result<()> {
    let (len, failure) = input.make_seekable()?;
    let window = &mut Window::new(input);
    (replay.host.is_foreign, replay.host.kernel.is_foreign) = (true, true);

    let mut survey = FirstPass::default();
    // The second pass stops where this one does, so the events before a fault are still played.
    let mut good = 0;
    let surveyed = walk(window, len, &mut |number, value, at| {
        survey.add(number, value, at, replay).map(|()| good = at)
    });
    for (index, name) in survey.event_names.iter().enumerate() {
        replay.counters.rename(index, name);
    }

    let (mut sorter, mut clock) = (Rounds::default(), Clock::default());
    let played = walk(window, len, &mut |number, value, at| match (number, value) {
        (EVENTS, FieldValue::Bytes(bytes)) if at <= good => {
            let event = decode(bytes, at)?;
            if survey.clock.ran_backwards {
                return sorter.push(clock.read(bytes, at)?, bytes);
            }
            survey.play(event, replay)
        }
        _ => Ok(()),
    });
    if played.as_ref().is_err_and(|err| err.kind() != ErrorKind::Unreadable) {
        return played;
    }
    sorter.finish(&mut |bytes| survey.play(decode(bytes, 0)?, replay))?;
    failure.map_or(surveyed.and(played), Err)
}

/// What the first pass learns.
#[derive(Default)]
struct FirstPass {
    clock: Clock,
    event_names: Vec<Vec<u8>>,
    chain_settings: ChainSettings,
    /// By the digest of the file's name, for when one side of a match has lost the name.
    symbols: HashMap<u64, Arc<DeviceSymbols>>,
    build_ids: HashMap<u64, BuildId>,
}

/// The time of the last event that had one.
#[derive(Default)]
struct Clock {
    now: u64,
    ran_backwards: bool,
}

impl Clock {
    fn read(&mut self, event: &[u8], at: u64) -> Result<u64> {
        let time = decode::<messages::Stamp>(event, at)?.timestamp.unwrap_or(self.now);
        self.ran_backwards |= time < self.now;
        self.now = time;
        Ok(time)
    }
}

impl FirstPass {
    fn add(
        &mut self,
        number: u64,
        value: FieldValue<'_>,
        at: u64,
        to: &mut Replay<'_>,
    ) -> Result<()> {
        let bytes = match value {
            FieldValue::Bytes(bytes) => bytes,
            FieldValue::Fixed => return Ok(()),
            FieldValue::Number(value) => {
                let name = (34..).zip(DEVICE_STATE).find(|(known, _)| *known == number);
                to.report.facts.extend(name.map(|(_, name)| (name, value)));
                return Ok(());
            }
        };
        match number {
            EVENTS => _ = self.clock.read(bytes, at)?,
            ATTRS => {
                let messages::FileAttr { attr, ids } = decode(bytes, at)?;
                let attr = attr.unwrap_or_default();
                self.chain_settings.excludes_user |= attr.exclude_callchain_user;
                let rate = if attr.freq {
                    Rate::Frequency(attr.sample_freq)
                } else {
                    Rate::Period(attr.sample_period)
                };
                let counter = Counter::new(attr.kind, attr.config, rate);
                to.counters.add(Counter { is_per_thread: attr.inherit, ..counter }, ids);
            }
            EVENT_TYPES => {
                let messages::EventType { name, name_md5 } = decode(bytes, at)?;
                self.event_names.push(shown(&name, name_md5).into());
            }
            BUILD_IDS => {
                let messages::BuildId { misc, hash, name, name_md5 } = decode(bytes, at)?;
                if let Some(id) = BuildId::new(&hash) {
                    to.host.add_build_id(&shown(&name, name_md5), Mode::of_misc(misc), id);
                    self.build_ids.extend(name_md5.map(|digest| (digest, id)));
                }
            }
            SYMBOLS => {
                let messages::SymbolInfo { name, name_md5, symbols: list } = decode(bytes, at)?;
                let symbols = to.host.symbols.entry(shown(&name, name_md5).into()).or_default();
                for messages::Symbol { name, name_md5, start, size } in list {
                    let range = start..start.saturating_add(size);
                    Arc::make_mut(symbols).insert(range, shown(&name, name_md5).into());
                }
                self.symbols.extend(name_md5.map(|digest| (digest, Arc::clone(symbols))));
            }
            METADATA => {
                let name = decode::<messages::StringMetadata>(bytes, at)?.architecture;
                let name = name.map(|name| name.value).filter(|name| !name.is_empty());
                to.host.arch = name.map(|name| Arch::named(&name));
            }
            STATS => {
                let stats: messages::Stats = decode(bytes, at)?;
                let facts = [
                    ("num_events_read", stats.events_read),
                    ("num_sample_events", stats.samples),
                    ("num_mmap_events", stats.mmaps),
                    ("num_fork_events", stats.forks),
                    ("num_exit_events", stats.exits),
                    ("num_sample_events_mapped", stats.samples_mapped),
                    ("did_remap", stats.did_remap),
                ];
                to.report.facts.extend(facts.iter().filter_map(|&(name, it)| Some((name, it?))));
            }
            _ => {}
        }
        Ok(())
    }

    fn play(&self, event: messages::Event, replay: &mut Replay<'_>) -> Result<()> {
        let messages::Header { kind, misc } = event.header.unwrap_or_default();
        let (id, flag) = (u32::cast_signed, |bit: u32| misc & bit != 0);
        let origin = |info: Option<messages::SampleInfo>| {
            let messages::SampleInfo { pid, tid, time, cpu } = info.unwrap_or_default();
            let time = time.or(event.timestamp).filter(|time| *time > 0);
            Origin { pid: pid.map(id), tid: tid.map(id), time, cpu }
        };
        if kind == AUXTRACE {
            replay.report.undecoded.insert(Undecoded::Trace);
        }
        if let Some(sample) = event.sample {
            play_sample(sample, misc, self.chain_settings, replay)
        } else if let Some(map) = event.mmap {
            self.play_map(map, misc, replay)
        } else if let Some(comm) = event.comm {
            let (pid, tid, name) = (id(comm.pid), id(comm.tid), &shown(&comm.name, comm.name_md5));
            replay.apply(Event::Comm { pid, tid, name, is_exec: flag(misc::COMM_EXEC), time: None })
        } else if let Some(messages::Task { pid, ppid, tid, ptid }) = event.fork {
            let [pid, tid, parent_pid, parent_tid] = [pid, tid, ppid, ptid].map(id);
            let is_new = !flag(misc::FORK_MADE_UP);
            replay.apply(Event::Fork(Fork { pid, tid, parent_pid, parent_tid, is_new, time: None }))
        } else if let Some(task) = event.exit {
            replay.apply(Event::Exit { tid: id(task.tid), time: event.timestamp })
        } else if let Some(lost) = event.lost {
            replay.apply(Event::LostRecords(lost.count, origin(lost.origin)))
        } else if let Some(lost) = event.lost_samples {
            replay.apply(Event::LostSamples(lost.count, origin(lost.origin)))
        } else if let Some(messages::Throttle { time, id, stream, origin: info }) = event.throttle {
            let event = if kind == UNTHROTTLE { Event::Unthrottle } else { Event::Throttle };
            replay.apply(event(Throttle { time, id, stream, origin: origin(info) }))
        } else {
            Ok(())
        }
    }

    fn play_map(&self, map: messages::Mmap, misc: u32, replay: &mut Replay<'_>) -> Result<()> {
        let name = &*shown(&map.name, map.name_md5);
        if let Some(symbols) = map.name_md5.and_then(|digest| self.symbols.get(&digest)) {
            replay.host.symbols.insert(name.to_vec(), Arc::clone(symbols));
        }
        let listed = || self.build_ids.get(&map.name_md5?).copied();
        replay.apply(Event::Map(Map {
            inode: None,
            mode: Mode::of_misc(misc),
            pid: map.pid.cast_signed(),
            start: map.start,
            len: map.len,
            offset: map.pgoff,
            name,
            build_id: BuildId::from_hex(&map.build_id).or_else(listed),
            is_code: misc & misc::MMAP_DATA == 0,
        }))
    }
}

fn play_sample(
    sample: messages::Sample,
    misc: u32,
    chain_settings: ChainSettings,
    replay: &mut Replay<'_>,
) -> Result<()> {
    let chain: Vec<_> = sample.callchain.into_iter().map(u64::to_le_bytes).collect();
    let values = sample.read_info.into_iter().flat_map(|info| info.values);
    let words: Vec<_> = values.flat_map(|it| [it.value, it.id]).map(u64::to_le_bytes).collect();
    let mut taken = RawSample {
        id: sample.id,
        mode: Mode::of_misc(misc),
        ip: sample.ip,
        pid: sample.pid.map(u32::cast_signed),
        tid: sample.tid.map(u32::cast_signed),
        time: sample.time,
        cpu: sample.cpu,
        period: sample.period,
        chain: &chain,
        chain_settings,
        readings: (!words.is_empty()).then_some(Readings { words: &words, stride: 2, id_at: 1 }),
        raw: &[],
        user: None,
    };
    replay.take(&mut taken, &Notes::default())
}

/// A name, or else its digest in hexadecimal. The kernel is known by its digests.
fn shown(name: &[u8], digest: Option<u64>) -> Cow<'_, [u8]> {
    match digest.filter(|_| name.is_empty()) {
        None => name.into(),
        Some(0x03e4_c3af_baa4_3007) => b"[kernel.kallsyms]".into(),
        Some(0x89a5_880a_1199_cc1a) => b"[kernel.kallsyms]_text".into(),
        Some(0xa519_167c_73d2_1118) => b"[kernel.kallsyms]_stext".into(),
        Some(digest) => format!("{digest:016x}").into_bytes().into(),
    }
}

fn decode<M: Message + Default>(bytes: &[u8], at: u64) -> Result<M> {
    M::decode(bytes).map_err(|err| Error::damaged(at, err))
}
