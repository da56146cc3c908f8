//! The functions, with their costs in each event.
//!
//! A function counts once in a sample however often it recurs. So each cost remembers the last
//! sample that added to it, which keeps the time in step with the depth of the stack.

use super::functions::Functions;
use super::snapshots::Clocks;
use super::{Format, Options};
use crate::cli::Session;
use crate::io::{Error, Result};
use crate::record::{Record, Text, event};
use crate::summary::{Events, Totals, Weighing};
use crate::tally::Table;

/// The event whose value is how often the leaf was called.
pub const CALLS: &[u8] = b"calls";

/// Each event is a column of the output.
const MOST_EVENTS: usize = 1000;

pub struct Graph {
    pub functions: Functions,
    /// In the order in which they were met.
    pub events: Vec<Event>,
    /// The places in `events` of those to show, the main one first.
    pub shown: Vec<usize>,
    /// The place of [`CALLS`], which gives the call counts even if it is not shown.
    pub calls: Option<usize>,
    /// Those of each snapshot, if that is what was read.
    pub clocks: Vec<Clocks>,
}

pub struct Event {
    /// Under its base name.
    pub totals: Totals,
    /// By function. Those past the end have none.
    costs: Vec<Cost>,
}

#[derive(Clone, Copy, Default)]
pub struct Cost {
    pub own: i128,
    pub total: i128,
    last_sample: u64,
}

impl Graph {
    pub fn new(options: &Options) -> Graph {
        let by_dso = options.dsos || options.format == Format::Callgrind;
        let functions = Functions::new(by_dso, options.peek.clone());
        Graph { functions, events: Vec::new(), shown: Vec::new(), calls: None, clocks: Vec::new() }
    }

    /// The place of the event `name`, which is added if it is new.
    pub fn event(&mut self, name: &[u8], weighing: &Weighing) -> usize {
        self.events.iter().position(|event| event.totals.event == name).unwrap_or_else(|| {
            self.calls = self.calls.or((name == CALLS).then_some(self.events.len()));
            let totals = Totals::new(weighing).named(name);
            self.events.push(Event { totals, costs: Vec::new() });
            self.events.len() - 1
        })
    }

    /// The event by which functions are ranked. There is none if nothing was read.
    pub fn main_event(&self) -> Option<&Event> {
        self.shown_events().next()
    }

    pub fn shown_events(&self) -> impl Iterator<Item = &Event> {
        self.shown.iter().map(|&event| &self.events[event])
    }

    /// How often a function was called, if that is known.
    pub fn calls_of(&self, function: u32) -> Option<i128> {
        self.calls.map(|calls| self.events[calls].cost(function).own)
    }
}

impl Event {
    pub fn cost(&self, function: u32) -> Cost {
        self.costs.get(function as usize).copied().unwrap_or_default()
    }

    /// The costs of the first `count` functions.
    #[inline]
    pub fn costs_mut(&mut self, count: usize) -> &mut [Cost] {
        self.costs.resize(count, Cost::default());
        &mut self.costs
    }
}

/// A record, in the numbers of the graph.
pub struct Sample<'a> {
    pub graph: &'a Graph,
    /// Counts from 1.
    pub number: u64,
    /// Root first, and never empty.
    pub path: &'a [u32],
    pub event: usize,
    pub weight: i128,
}

/// Makes a graph from records.
pub struct Builder<'a> {
    options: &'a Options,
    graph: Graph,
    selection: Events,
    /// The place of each event, by its name as it is in the records.
    places: Table<usize>,
    path: Vec<u32>,
    records: u64,
}

impl Builder<'_> {
    pub fn new(options: &Options) -> Builder<'_> {
        let events = if options.keeps_events_apart() { Events::all } else { Events::one };
        let selection = events(options.weighing.clone()).of_stacks();
        let (graph, places) = (Graph::new(options), Table::new());
        Builder { options, graph, selection, places, path: Vec::new(), records: 0 }
    }

    /// Reads all inputs, and shows `visit` each sample that is kept.
    pub fn read(
        mut self,
        session: &Session,
        mut visit: impl FnMut(&Sample<'_>) -> Result<()>,
    ) -> Result<Graph> {
        session.each_record(|record| self.add(record)?.map_or(Ok(()), |sample| visit(&sample)))?;
        self.selection.warn(session.diagnostics());

        let Builder { options, mut graph, .. } = self;
        graph.shown = (0..graph.events.len()).collect();
        let shows_calls = match &options.weighing.event {
            Some(wanted) => wanted == CALLS,
            None => options.keeps_events_apart() || graph.events.len() == 1,
        };
        graph.shown.retain(|&event| shows_calls || Some(event) != graph.calls);
        Ok(graph)
    }

    #[inline]
    fn add(&mut self, record: &Record<'_>) -> Result<Option<Sample<'_>>> {
        let Some(weight) = self.weigh(record)? else { return Ok(None) };
        let place = match self.places.find(record.event().as_encoded()) {
            Some(id) => self.places[id],
            None => self.meet(record.event())?,
        };
        let Builder { graph, path, records, .. } = self;
        graph.functions.resolve(record, path)?;
        *records += 1;

        let event = &mut graph.events[place];
        event.totals.add(record, weight);
        let costs = event.costs_mut(graph.functions.len());
        for &function in &*path {
            let cost = &mut costs[function as usize];
            if std::mem::replace(&mut cost.last_sample, *records) != *records {
                cost.total += weight;
            }
        }
        if let Some(&leaf) = path.last() {
            costs[leaf as usize].own += weight;
        }
        Ok(Some(Sample { graph, number: *records, path, event: place, weight }))
    }

    /// Call counts go with every other event, so they are never left out.
    #[inline]
    fn weigh(&mut self, record: &Record<'_>) -> Result<Option<i128>> {
        if record.event().as_encoded() != CALLS {
            return self.selection.weigh(record);
        }
        if self.options.weighing.event.as_deref() == Some(CALLS) {
            self.selection.keeps(record);
        }
        Ok(Some(record.value().into()))
    }

    #[cold]
    fn meet(&mut self, name: Text<'_>) -> Result<usize> {
        if self.places.len() == MOST_EVENTS {
            let message = format!("over the limit of {MOST_EVENTS} events; choose with --event");
            return Err(Error::invalid(message));
        }
        let decoded = name.decode();
        let weighing = &self.options.weighing;
        let place = match &weighing.event {
            _ if name.is_empty() => self.graph.event(b"samples", weighing),
            Some(wanted) if *decoded != *CALLS => self.graph.event(wanted, weighing),
            _ => self.graph.event(&event::base_name(&decoded), weighing),
        };
        self.places.intern(name.as_encoded(), || place);
        Ok(place)
    }
}
