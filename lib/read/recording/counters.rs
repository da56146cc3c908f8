//! The events that were measured. They are counters here, to tell them from the events that
//! make up a recording.

use foldhash::HashMap;

use super::tracepoint::Tracepoint;
use crate::record::{TextBuf, UNKNOWN};

const SOFTWARE: u32 = 1;
pub const TRACEPOINT: u32 = 2;

/// How often a counter is sampled.
#[derive(Clone, Copy)]
pub enum Rate {
    /// Once in so many events.
    Period(u64),
    /// So many times a second.
    Frequency(u64),
}

pub struct Counter {
    pub name: TextBuf,
    /// Its kind, and which of that kind it is.
    pub code: (u32, u64),
    /// The weight of a sample that does not carry one.
    pub period: u64,
    /// The nanoseconds between its samples, if its settings fix them.
    pub interval: Option<u64>,
    /// Whether each thread has a total of its own.
    pub is_per_thread: bool,
    pub samples: u64,
    pub weight: i128,
}

#[derive(Default)]
pub struct Counters {
    pub list: Vec<Counter>,
    /// Stands for all that the recording does not describe, once one has been met.
    pub unknown: Option<Counter>,
    pub ids: CounterIds,
    /// The samples that simpleperf dropped itself, as its header says.
    pub dropped: u64,
    /// Whether two count the same kind of event, as `cycles` and `cycles:pp` do.
    pub has_twins: bool,
    tracepoints: HashMap<u64, Tracepoint>,
}

#[derive(Clone, Default)]
pub struct CounterIds {
    counters: usize,
    by_id: HashMap<u64, usize>,
}

impl CounterIds {
    /// The index of the counter with this id. What perf makes up has the id 0.
    #[inline]
    pub fn find(&self, id: Option<u64>) -> Option<usize> {
        match (self.counters, id) {
            (0, _) => None,
            (1, _) | (_, None) => Some(0),
            (_, Some(id)) => self.by_id.get(&id).copied().or((id == 0).then_some(0)),
        }
    }
}

impl Counter {
    /// Named by its numbers, until the recording gives a better name.
    pub fn new(kind: u32, config: u64, rate: Rate) -> Counter {
        let is_clock = kind == SOFTWARE && config <= 1;
        let (period, interval) = match rate {
            Rate::Period(period) => (period.max(1), Some(period).filter(|_| is_clock)),
            Rate::Frequency(frequency) => (1, 1_000_000_000u64.checked_div(frequency)),
        };
        let name = TextBuf::new(default_name(kind, config));
        Counter {
            name,
            code: (kind, config),
            period,
            interval,
            is_per_thread: false,
            samples: 0,
            weight: 0,
        }
    }

    #[inline]
    pub fn count(&mut self, value: i64) {
        self.samples += 1;
        self.weight += i128::from(value);
    }
}

impl Counters {
    pub fn add(&mut self, counter: Counter, ids: impl IntoIterator<Item = u64>) {
        self.ids.by_id.extend(ids.into_iter().map(|id| (id, self.list.len())));
        self.has_twins |= self.list.iter().any(|other| other.code == counter.code);
        self.list.push(counter);
        self.ids.counters += 1;
    }

    /// Gives the counter at `index` one more id, if there is such a counter.
    pub fn add_id(&mut self, index: usize, id: u64) -> Option<()> {
        (index < self.list.len()).then(|| _ = self.ids.by_id.insert(id, index))
    }

    #[inline]
    pub fn get_mut(&mut self, id: Option<u64>) -> &mut Counter {
        let unknown =
            || Counter { name: UNKNOWN.into(), ..Counter::new(u32::MAX, 0, Rate::Period(1)) };
        match self.ids.find(id) {
            Some(index) => &mut self.list[index],
            None => self.unknown.get_or_insert_with(unknown),
        }
    }

    /// Keeps a format, and names its counters if nothing else has.
    pub fn add_tracepoint(&mut self, tracepoint: Tracepoint) {
        let unnamed = TextBuf::new(default_name(TRACEPOINT, tracepoint.id));
        for counter in self.list.iter_mut().filter(|counter| counter.name == unnamed) {
            counter.name.set(&tracepoint.name);
        }
        self.tracepoints.insert(tracepoint.id, tracepoint);
    }

    /// The format of the payloads of the counter with this id.
    pub fn tracepoint(&self, id: Option<u64>) -> Option<&Tracepoint> {
        match self.list[self.ids.find(id)?].code {
            (TRACEPOINT, config) => self.tracepoints.get(&config),
            _ => None,
        }
    }

    pub fn rename(&mut self, index: usize, name: &[u8]) {
        if let (Some(counter), false) = (self.list.get_mut(index), name.is_empty()) {
            counter.name.set(name);
        }
    }
}

fn default_name(kind: u32, config: u64) -> String {
    const IN_HARDWARE: &str = "cycles instructions cache-references cache-misses branches \
        branch-misses bus-cycles stalled-cycles-frontend stalled-cycles-backend ref-cycles";
    const IN_SOFTWARE: &str = "cpu-clock task-clock page-faults context-switches cpu-migrations \
        minor-faults major-faults alignment-faults emulation-faults dummy \
        bpf-output cgroup-switches";
    // On a hybrid processor the upper half says which kind of core.
    let known = |names: &str| names.split(' ').nth(config as u32 as usize).map(String::from);
    let name = match kind {
        0 => known(IN_HARDWARE),
        SOFTWARE => known(IN_SOFTWARE),
        TRACEPOINT => Some(format!("tracepoint/config={config}/")),
        4 => Some(format!("r{config:x}")),
        _ => None,
    };
    name.unwrap_or_else(|| format!("type{kind}/config={config:#x}/"))
}
