//! Plays a recording's events in order, and writes each sample as things stood at its time.

use foldhash::HashMap;

use super::Settings;
use super::counters::Counters;
use super::dso::{Context, Host};
use super::event::{Event, Mode, Taken};
use super::machine::Machine;
use super::report::Report;
use super::stack::Stacks;
use crate::format::Sink;
use crate::io::{Error, Place, Result};
use crate::record::{Sample, Text, Time};
use crate::symbols::Library;

pub struct Replay<'a> {
    /// The container fills in these three.
    pub host: Host,
    pub counters: Counters,
    pub report: Report,
    settings: &'a Settings,
    library: &'a mut Library,
    sink: Sink<'a>,
    machine: Machine,
    stacks: Stacks,
    /// The last reading of each counter id, by thread if each has its own.
    totals: HashMap<Option<i32>, HashMap<u64, u64>>,
    sample: Sample,
}

impl<'a> Replay<'a> {
    pub fn new(settings: &'a Settings, library: &'a mut Library, sink: Sink<'a>) -> Replay<'a> {
        let (host, counters, report, stacks, totals, sample) = Default::default();
        let machine = Machine::new();
        Replay { host, counters, report, settings, library, sink, machine, stacks, totals, sample }
    }

    pub fn apply(&mut self, event: Event<'_>) -> Result<()> {
        let Replay { machine, report, .. } = self;
        match event {
            Event::Sample(taken) => return self.take(&taken),
            Event::Map(map) => {
                report.maps += 1;
                machine.map(&map, &mut self.host);
            }
            Event::Comm { pid, tid, name, is_exec } => machine.comm(pid, tid, name, is_exec),
            Event::Fork { pid, tid, parent_pid, parent_tid, is_new } => {
                report.forks += 1;
                machine.fork(pid, tid, parent_pid, parent_tid, is_new);
                self.totals.remove(&Some(tid));
            }
            Event::Exit { tid } => {
                report.exits += 1;
                if let forgotten @ Some(_) = machine.exit(tid) {
                    self.totals.remove(&forgotten);
                }
            }
            Event::KernelCode { range, name } => machine.kernel_code(range, name),
            Event::LostRecords(count) => report.lost_records += u128::from(count),
            Event::LostSamples(count) => report.lost_samples += u128::from(count),
        }
        self.stacks.forget();
        Ok(())
    }

    pub fn finish(self, place: &Place) -> Report {
        let Replay { mut report, counters, library, .. } = self;
        report.name = place.to_string();
        report.nameless = counters.unknown.as_ref().map_or(0, |counter| counter.samples);
        report.counters = counters.list.into_iter().chain(counters.unknown).collect();
        report.faults.extend(library.take_faults());
        report
    }

    fn take(&mut self, taken: &Taken<'_>) -> Result<()> {
        self.describe(taken);
        let Some(readings) = &taken.readings else {
            return self.write(taken, taken.id, taken.period);
        };
        // Each counter of the group weighs what it has counted since the last sample.
        for (id, total) in readings.iter() {
            let thread = taken.tid.filter(|_| self.counters.get_mut(Some(id)).is_per_thread);
            let last = self.totals.entry(thread).or_default().insert(id, total).unwrap_or(0);
            match total.checked_sub(last).unwrap_or(total) {
                0 => {}
                counted => self.write(taken, Some(id), Some(counted))?,
            }
        }
        Ok(())
    }

    /// Fills in all that does not depend on the counter.
    fn describe(&mut self, taken: &Taken<'_>) {
        let Replay { machine, sample, report, settings, host, library, .. } = self;
        if let (Some(pid), Mode::User) = (taken.pid, taken.mode) {
            machine.settle(pid);
        }
        report.samples += 1;
        sample.time = taken.time.map(|nanos| Time::new(nanos, 9));
        sample.cpu = taken.cpu;
        (sample.pid, sample.tid) = (taken.pid.map(i64::from), taken.tid.map(i64::from));
        match taken.tid.map(|tid| (tid, machine.thread(tid).and_then(|it| it.name.as_ref()))) {
            Some((_, Some(name))) => sample.comm.copy_from(name.as_text()),
            Some((tid, None)) => sample.comm.set(format!(":{tid}")),
            None => sample.comm.copy_from(Text::default()),
        }
        let context = &mut Context { settings, host, library };
        if report.samples == 1 {
            context.read_ahead();
        }
        self.stacks.fill(taken, machine, context, report, &mut sample.stack);
    }

    fn write(&mut self, taken: &Taken<'_>, id: Option<u64>, period: Option<u64>) -> Result<()> {
        let (sample, counter) = (&mut self.sample, self.counters.get_mut(id));
        let period = period.unwrap_or(counter.period);
        sample.value = i64::try_from(period).map_err(|_| {
            Error::unreadable(format!("the period {period} is too large for a record"))
        })?;
        sample.event.copy_from(counter.name.as_text());
        counter.samples += 1;
        counter.weight += u128::from(period);
        sample.tags.clear();
        let name = taken.pid.and_then(|pid| self.machine.process(pid)?.name.as_ref());
        if let Some(name) = name.map(|name| name.as_text()).filter(|name| !name.is_empty()) {
            sample.tags.push_encoded(Text::from_encoded(b"process"), name);
        }
        (self.sink)(sample)
    }
}
