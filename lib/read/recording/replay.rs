//! Plays a recording's events in order, and writes each sample as things stood at its time.

use foldhash::HashMap;

use super::Settings;
use super::ahead::ReadAhead;
use super::counters::Counters;
use super::dso::{Context, Host};
use super::event::{Event, Mode, Origin, RawSample, Words};
use super::identity::doubtful_paths;
use super::machine::{Machine, Mapping};
use super::report::{RecordingReport, Undecoded};
use super::scout::{Briefing, Debriefing, Notes};
use super::stack::StackBuilder;
use super::sums::StackSums;
use super::throttle::Throttles;
use crate::format::Sink;
use crate::io::{Error, Place, Result};
use crate::read::deferred::{Deferral, Joiner};
use crate::read::switches::describe_loss;
use crate::record::loss::Loss;
use crate::record::marker::Limit;
use crate::record::{Sample, Text, TextBuf, Time, payload};
use crate::symbols::Library;

pub struct Replay<'a> {
    /// The container fills in these three.
    pub host: Host,
    pub counters: Counters,
    pub report: RecordingReport,
    pub settings: &'a Settings,
    library: &'a mut Library,
    sink: Sink<'a>,
    machine: Machine,
    stacks: StackBuilder,
    sums: Option<&'a mut StackSums>,
    ahead: ReadAhead,
    throttles: Throttles,
    /// The last reading of each counter id, by thread if each has its own.
    totals: HashMap<Option<i32>, HashMap<u64, u64>>,
    sample: Sample,
    joiner: Joiner,
    /// Set if the user frames of `sample` come later.
    deferral: Option<Deferral>,
    /// Room for the text of a payload.
    payload: Vec<u8>,
}

impl<'a> Replay<'a> {
    pub fn new(
        settings: &'a Settings,
        library: &'a mut Library,
        sums: Option<&'a mut StackSums>,
        sink: Sink<'a>,
    ) -> Replay<'a> {
        Replay {
            host: Host::default(),
            counters: Counters::default(),
            report: RecordingReport {
                weight: settings.weight.clone(),
                ..RecordingReport::default()
            },
            settings,
            library,
            sink,
            machine: Machine::new(),
            stacks: StackBuilder::new(),
            sums,
            ahead: ReadAhead::default(),
            throttles: Throttles::new(),
            totals: HashMap::default(),
            sample: Sample::default(),
            joiner: Joiner::default(),
            deferral: None,
            payload: Vec::new(),
        }
    }

    /// Call it once the header of a file has been read.
    pub fn read_ahead(&mut self) {
        let Replay { settings, host, library, .. } = self;
        self.ahead.begin(&mut Context { settings, host, library });
    }

    /// What a scout needs, if one may be sent. It must then be given the events so far.
    pub fn brief_scout(&mut self) -> Option<Briefing<'a>> {
        let search = self.library.search_for_twin()?;
        Some(Briefing { settings: self.settings, host: self.host.clone(), search })
    }

    pub fn debrief_scout(&mut self, Debriefing { endings, faults }: Debriefing) {
        self.report.endings.merge(endings);
        self.report.faults.extend(faults);
    }

    pub fn apply(&mut self, event: Event<'_>) -> Result<()> {
        let Replay { machine, report, settings, host, library, .. } = self;
        if let forgotten @ Some(_) = machine.apply(&event, settings, host, library) {
            self.totals.remove(&forgotten);
        }
        match event {
            Event::Comm { .. } | Event::KernelCode { .. } => {}
            Event::UserChain { cookie, chain, origin } => return self.join(cookie, chain, origin),
            Event::Map(_) => report.maps += 1,
            Event::Fork(fork) => {
                report.forks += 1;
                self.totals.remove(&Some(fork.tid));
            }
            Event::Exit { tid, time } => {
                report.exits += 1;
                self.joiner.give_up(Some(tid.into()), self.sink)?;
                let losses = self.throttles.exit(tid, time);
                self.write_losses(losses)?;
            }
            Event::Switch(..) if !self.settings.switches => return Ok(()),
            Event::Switch(switch, origin) => {
                return self.write_added(origin, |sample| switch.describe(sample));
            }
            Event::Throttle(throttle) => {
                let counter = self.counters.ids.find(Some(throttle.id));
                let interval = counter.and_then(|index| self.counters.list[index].interval);
                let loss = self.throttles.begin(&throttle, interval);
                return self.write_losses(loss);
            }
            Event::Unthrottle(throttle) => {
                let loss = self.throttles.end(&throttle);
                return self.write_losses(loss);
            }
            Event::LostSamples(count, Origin { time: None, .. }) => {
                report.lost_in_all += u128::from(count);
            }
            Event::LostSamples(count, origin) => {
                report.lost_samples += u128::from(count);
                return self.write_overflow(origin, count);
            }
            Event::LostRecords(count, origin) => {
                report.lost_records += u128::from(count);
                return self.write_overflow(origin, count);
            }
        }
        self.stacks.forget();
        Ok(())
    }

    /// Writes the samples that still wait for their user frames, and the losses that only the end
    /// of the recording shows.
    pub fn flush(&mut self) -> Result<()> {
        let losses = self.throttles.finish();
        self.write_losses(losses)?;
        // A buffer that stays full to the end has no room for the record that says so.
        let untold = self.report.lost_in_all.saturating_sub(self.report.lost_records);
        self.report.lost_samples += u128::from(self.counters.dropped);
        for count in
            [untold.try_into().unwrap_or(u64::MAX), self.counters.dropped, self.report.strays]
        {
            self.write_overflow(Origin::default(), count)?;
        }
        self.joiner.finish(self.sink)
    }

    pub fn finish(self, place: &Place) -> RecordingReport {
        let Replay { mut report, counters, library, machine, joiner, .. } = self;
        report.unjoined = joiner.unjoined;
        report.name = place.to_string();
        report.lost_records = report.lost_records.saturating_sub(report.lost_in_all);
        report.lost_samples += report.lost_in_all;
        report.nameless = counters.unknown.as_ref().map_or(0, |counter| counter.samples);
        report.counters = counters.list.into_iter().chain(counters.unknown).collect();
        report.faults.extend(library.take_faults());
        report.absent_parts = library.take_absent_parts();
        report.fetch_failures = library.take_fetch_failures();
        report.doubtful = doubtful_paths(machine.files());
        report
    }

    pub fn take(&mut self, taken: &mut RawSample<'_>, notes: &Notes<'_>) -> Result<()> {
        self.deferral = taken.take_cookie().map(|cookie| {
            // A sample never lacks frames, so without any it is given its own address.
            let replaces = taken.mode == Mode::User || self.settings.drop_kernel_top;
            Deferral { tid: taken.tid.map(i64::from), cookie, replaces }
        });
        if self.counters.has_twins {
            // A summary needs their times to see that they have counted the same work.
            self.sums = None;
        }
        if let Some(sums) = self.sums.as_mut().filter(|sums| sums.is_full()) {
            self.stacks.forget();
            sums.flush(self.sink)?;
        }
        if let Some(sums) = self.sums.as_mut().filter(|_| self.settings.hands_over_early) {
            sums.hand_over_some(self.sink)?;
        }
        self.throttles.note_sample(taken);
        self.follow(taken, notes);
        if self.add_to_same_sums(taken) {
            return Ok(());
        }
        self.place(taken.origin());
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

    /// Names the user frames that were deferred, and hands them to the samples that wait for them.
    fn join(&mut self, cookie: u64, chain: Words<'_>, origin: Origin) -> Result<()> {
        let Replay { machine, report, settings, host, library, joiner, .. } = self;
        let tid = origin.tid.map(i64::from);
        let waiting = joiner.waiting(tid, cookie) as u64;
        if waiting == 0 {
            return Ok(());
        }
        let taken = RawSample {
            pid: origin.pid,
            tid: origin.tid,
            time: origin.time,
            chain,
            ..RawSample::default()
        };
        // What these frames lack, each of those samples lacks.
        let mut own = RecordingReport::default();
        let context = &mut Context { settings, host, library };
        let process = origin.pid.and_then(|pid| machine.process(pid));
        if process.is_some_and(|process| process.advance_code(origin.time, context)) {
            self.stacks.forget();
        }
        self.stacks.follow(&taken, &Notes::default(), machine, context, &mut own);
        (0..waiting).for_each(|_| report.gaps.merge(&own.gaps));
        report.mapped = report.mapped.saturating_sub(if own.mapped == 0 { waiting } else { 0 });
        joiner.join(tid, cookie, self.stacks.path().stack(), self.sink)
    }

    /// Finds the places of the sample's stack.
    fn follow(&mut self, taken: &RawSample<'_>, notes: &Notes<'_>) {
        let Replay { machine, report, settings, host, library, .. } = self;
        report.samples += 1;
        let context = &mut Context { settings, host, library };
        if machine.advance_to(taken, context) {
            self.stacks.forget();
        }
        self.ahead.prepare(taken.pid, machine, context);
        self.stacks.follow(taken, notes, machine, context, report);
    }

    /// Adds up a plain sample that has the labels of its thread's last one, without spelling them
    /// out again. Returns false if it is any other.
    #[inline]
    fn add_to_same_sums(&mut self, taken: &RawSample<'_>) -> bool {
        let is_plain = self.deferral.is_none()
            && taken.readings.is_none()
            && self.report.weight.is_none()
            && taken.raw.is_empty();
        let Some(sums) = self.sums.as_mut().filter(|_| is_plain) else { return false };
        let (path, counter) = (self.stacks.path(), self.counters.get_mut(taken.id));
        let is_same = |(tid, event): &(_, TextBuf)| *tid == taken.tid && *event == counter.name;
        let value = i64::try_from(taken.period.unwrap_or(counter.period));
        let (true, Ok(value)) = (path.owner.as_ref().is_some_and(is_same), value) else {
            return false;
        };
        let node = path.node(sums);
        let is_added = sums.add(node, value);
        if is_added {
            counter.count(value);
        }
        is_added
    }

    fn write(&mut self, taken: &RawSample<'_>, id: Option<u64>, period: Option<u64>) -> Result<()> {
        let (sample, counter) = (&mut self.sample, self.counters.get_mut(id));
        let period = period.unwrap_or(counter.period);
        sample.value = i64::try_from(period).map_err(|_| {
            Error::unreadable(format!("the period {period} is too large for a record"))
        })?;
        sample.event.copy_from(counter.name.as_text());
        sample.tags.clear();
        // In a group, the payload is that of the one counter that was sampled.
        if !taken.raw.is_empty() && self.counters.ids.find(id) == self.counters.ids.find(taken.id) {
            self.tag_payload(taken);
        }
        if let Some(weight) = &mut self.report.weight {
            weight.apply(&mut self.sample)?;
        }
        if self.sums.is_some() {
            self.sample.tags.clear();
        }
        self.tag_process(taken.pid);
        if let Some(limit) = self.stacks.path().limit() {
            self.sample.tags.push(Limit::TAG, limit.word());
        }
        self.counters.get_mut(id).count(self.sample.value);
        self.pass_on(taken.tid)
    }

    /// Gives the sample its stack, and adds it to the sums or writes it.
    #[inline]
    fn pass_on(&mut self, tid: Option<i32>) -> Result<()> {
        let path = self.stacks.path();
        if let (Some(sums), None) = (&mut self.sums, self.deferral) {
            path.set_root(sums.root(&self.sample));
            let (owner, event) = path.owner.get_or_insert_default();
            *owner = tid;
            event.copy_from(self.sample.event.as_text());
            let node = path.node(sums);
            if sums.add(node, self.sample.value) {
                return Ok(());
            }
        }
        path.lend_stack(&mut self.sample, |sample| {
            self.joiner.add(sample, self.deferral, self.sink)
        })
    }

    fn write_overflow(&mut self, origin: Origin, count: u64) -> Result<()> {
        self.write_losses((count > 0).then(|| (origin, Loss::overflow(Some(count)))))
    }

    fn write_losses(&mut self, losses: impl IntoIterator<Item = (Origin, Loss)>) -> Result<()> {
        let has_switches = self.settings.switches;
        losses.into_iter().try_for_each(|(origin, loss)| {
            self.write_added(origin, |sample| describe_loss(loss, has_switches, sample))
        })
    }

    /// Writes a context switch or a loss.
    fn write_added(&mut self, origin: Origin, describe: impl FnOnce(&mut Sample)) -> Result<()> {
        self.place(origin);
        describe(&mut self.sample);
        self.tag_process(origin.pid);
        let result = self.joiner.add(&self.sample, None, self.sink);
        self.sample.count = Some(1);
        result
    }

    /// Fills in the time, the CPU and the thread.
    fn place(&mut self, origin: Origin) {
        let Replay { machine, sample, .. } = self;
        sample.time = origin.time.map(|nanos| Time::new(nanos, 9));
        sample.cpu = origin.cpu;
        (sample.pid, sample.tid) = (origin.pid.map(i64::from), origin.tid.map(i64::from));
        match origin.tid.map(|tid| (tid, machine.thread(tid).and_then(|it| it.name.as_ref()))) {
            Some((_, Some(name))) => sample.comm.copy_from(name.as_text()),
            Some((tid, None)) => sample.comm.set(format!(":{tid}")),
            None => sample.comm.copy_from(Text::default()),
        }
    }

    fn tag_payload(&mut self, taken: &RawSample<'_>) {
        /// The kernel pads the raw data of a sample that has none to this length.
        const PADDING: usize = 4;
        let Replay { counters, machine, settings, host, library, payload: text, .. } = self;
        let context = &mut Context { settings, host, library };
        let mut name_of = |address: u64, out: &mut Vec<u8>| {
            let Some(Mapping { dso, .. }) = machine.find_in_kernel(address) else {
                return out.extend_from_slice(format!("{address:#x}").as_bytes());
            };
            dso.push_name(address, context, out);
        };
        text.clear();
        let is_whole = match counters.tracepoint(taken.id) {
            Some(tracepoint) => tracepoint.write(taken.raw, &mut name_of, text),
            None => taken.raw.len() <= PADDING,
        };
        if !is_whole {
            self.report.undecoded.insert(Undecoded::Payloads);
        }
        if !text.is_empty() {
            self.sample.tags.push(payload::TAG, text);
        }
    }

    fn tag_process(&mut self, pid: Option<i32>) {
        let name = pid.and_then(|pid| self.machine.process(pid)?.name.as_ref());
        if let Some(name) = name.map(|name| name.as_text()).filter(|name| !name.is_empty()) {
            self.sample.tags.push_encoded(Text::from_encoded(b"process"), name);
        }
    }
}
