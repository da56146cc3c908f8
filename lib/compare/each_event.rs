//! A comparison for each event, from one reading of the runs.
//!
//! Each is the comparison that `--event` would give. Only the main event can fail the whole; any
//! other is set aside with the reason.

use super::{Collector, Method, RunReader, Runs, Side, no_new_run};
use crate::io::{Diagnostics, Error, Input, Result};
use crate::profile::Events;
use crate::record::{Record, Records};

/// Besides the main one. A heap has nine in all.
const MOST_EVENTS: usize = 10;

pub struct EventReaders<C> {
    method: Method,
    start: Box<dyn Fn() -> C>,
    /// Of the first run, which settles what is compared.
    events: Events,
    has_first_run: bool,
    /// By the number of the event. The main one is first.
    readers: Vec<(u32, RunReader<C>)>,
    set_aside: Vec<(u32, String)>,
    diagnostics: Diagnostics,
}

/// The runs as one event weighs them.
pub struct OfEvent<C> {
    /// Its [`Totals::measure`](crate::profile::Totals::measure).
    pub event: String,
    /// Or why there are none.
    pub runs: std::result::Result<(Runs, C), String>,
}

impl<C: Collector> EventReaders<C> {
    /// `start` makes the collector of each event.
    pub fn new(
        method: &Method,
        start: impl Fn() -> C + 'static,
        diagnostics: &Diagnostics,
    ) -> Self {
        EventReaders {
            method: method.clone(),
            start: Box::new(start),
            events: Events::all(method.weighing.clone()).forgiving(),
            has_first_run: false,
            readers: Vec::new(),
            set_aside: Vec::new(),
            diagnostics: diagnostics.clone(),
        }
    }

    /// Adds a record of any event to the current run.
    #[inline]
    pub fn add(&mut self, record: &Record<'_>) -> Result<()> {
        if self.has_first_run {
            return self.each(|_, reader| reader.diff.add(record));
        }
        let Some(weighed) = self.events.weigh(record)? else { return Ok(()) };
        if !self.readers.iter().any(|(event, _)| *event == weighed.event) {
            self.meet(weighed.event);
        }
        self.each(
            |event, reader| if event == weighed.event { reader.diff.add(record) } else { Ok(()) },
        )
    }

    /// Ends a new run that came through [`EventReaders::add`].
    pub fn end_new_run(&mut self, name: &str) -> Result<()> {
        self.end_run(Side::New, name)
    }

    /// Reads one of several new runs, and shows `visit` its records.
    pub fn read_new(
        &mut self,
        input: Input,
        visit: impl FnMut(&Record<'_>) -> Result<()>,
    ) -> Result<()> {
        let name = input.place().to_string();
        self.read_records(input, visit)?;
        self.end_run(Side::New, &name)
    }

    /// As [`RunReader::read`].
    pub fn read_base(&mut self, input: Input) -> Result<()> {
        if !self.has_first_run {
            return Err(no_new_run());
        }
        let name = input.place().to_string();
        let read = self.read_records(input, |_| Ok(())).map_err(Error::into_unrecognised);
        read.and_then(|()| self.end_run(Side::Base, &name)).map_err(super::left_out)
    }

    /// The main event comes first.
    pub fn finish(self) -> Result<Vec<OfEvent<C>>> {
        if !self.has_first_run {
            return Err(no_new_run());
        }
        let of_event = |event, runs| OfEvent { event: self.events.totals(event).measure(), runs };
        let compared = self.readers.into_iter().map(|(id, it)| Ok(of_event(id, Ok(it.finish()?))));
        compared
            .chain(self.set_aside.into_iter().map(|(id, why)| Ok(of_event(id, Err(why)))))
            .collect()
    }

    fn new_reader(&self) -> RunReader<C> {
        RunReader::new(&self.method, (self.start)(), &Diagnostics::quiet(""))
    }

    #[cold]
    fn meet(&mut self, event: u32) {
        if self.events.main() == Some(event) {
            self.readers.insert(0, (event, self.new_reader()));
        } else if self.set_aside.iter().all(|(other, _)| *other != event) {
            self.readers.push((event, self.new_reader()));
        }
        if self.readers.len() > 1 + MOST_EVENTS
            && let Some((last, _)) = self.readers.pop()
        {
            self.set_aside.push((last, "there are too many events; choose with --event".into()));
        }
    }

    /// Takes a step with each reader, the main one first.
    #[inline]
    fn each(&mut self, mut step: impl FnMut(u32, &mut RunReader<C>) -> Result<()>) -> Result<()> {
        let mut place = 0;
        while let Some((event, reader)) = self.readers.get_mut(place) {
            match step(*event, reader) {
                Ok(()) => place += 1,
                Err(err) if place == 0 => return Err(err),
                Err(err) => self.set_aside.push((self.readers.remove(place).0, err.to_string())),
            }
        }
        Ok(())
    }

    fn read_records(
        &mut self,
        input: Input,
        mut visit: impl FnMut(&Record<'_>) -> Result<()>,
    ) -> Result<()> {
        let read = Records::new(input)
            .and_then(|all| all.for_each(|record| visit(record).and_then(|()| self.add(record))));
        read.inspect_err(|_| self.drop_run())
    }

    fn end_run(&mut self, side: Side, name: &str) -> Result<()> {
        if self.readers.is_empty() {
            // Its error says that the run has no samples.
            self.readers.push((0, self.new_reader()));
        }
        self.readers[0].1.diagnostics = self.diagnostics.clone();
        let first = (!self.has_first_run).then(|| (*self.events.losses(), self.events.samples()));
        let ended = self.each(|_, reader| {
            reader.diff.name_new_run(name.into());
            reader.end_run(side)?;
            // In the first run, a reader has seen only the records of its own event.
            if let Some((first, runs)) = first.zip(reader.runs.as_mut()) {
                (runs.new.losses, runs.new.recorded) = first;
            }
            reader.start_run();
            Ok(())
        });
        self.has_first_run |= ended.is_ok();
        ended.inspect_err(|_| self.drop_run())
    }

    fn drop_run(&mut self) {
        if !self.has_first_run {
            self.events = Events::all(self.method.weighing.clone()).forgiving();
            self.readers.clear();
            self.set_aside.clear();
        }
        for (_, reader) in &mut self.readers {
            reader.drop_run();
            reader.start_run();
        }
    }
}

impl<C> RunReader<C> {
    fn start_run(&mut self) {
        self.diff.weigher = super::RunWeigher::new(&self.diff.method);
    }
}
