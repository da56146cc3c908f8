//! A graph from records.

use super::graph::{CALLS, Graph, GraphSample};
use super::options::Options;
use crate::io::{Diagnostics, Error, Result};
use crate::record::{Record, Text, event};
use crate::summary::Events;
use crate::tally::KeyTable;

/// Each event is a column of the output.
const MOST_EVENTS: usize = 1000;

pub struct Builder<'a> {
    options: &'a Options,
    graph: Graph,
    selection: Events,
    /// The place of each event, by its name as it is in the records.
    places: KeyTable<usize>,
    path: Vec<u32>,
}

impl Builder<'_> {
    pub fn new(options: &Options) -> Builder<'_> {
        let events = if options.keeps_events_apart() { Events::all } else { Events::one };
        let selection = events(options.weighing.clone()).of_stacks();
        let (graph, places) = (Graph::new(options), KeyTable::new());
        Builder { options, graph, selection, places, path: Vec::new() }
    }

    /// Warns about the events that were left out.
    pub fn finish(self, diagnostics: &Diagnostics) -> Graph {
        self.selection.warn(diagnostics);
        let Builder { options, mut graph, .. } = self;
        graph.shown = (0..graph.events.len()).collect();
        let shows_calls = match &options.weighing.event {
            Some(wanted) => wanted == CALLS,
            None => options.keeps_events_apart() || graph.events.len() == 1,
        };
        graph.shown.retain(|&event| shows_calls || Some(event) != graph.calls);
        graph
    }

    /// Returns the sample that `record` makes, unless its event is left out.
    #[inline]
    pub fn add(&mut self, record: &Record<'_>) -> Result<Option<GraphSample<'_>>> {
        let Some(weight) = self.weigh(record)? else { return Ok(None) };
        let place = match self.places.find(record.event().as_encoded()) {
            Some(id) => self.places[id],
            None => self.meet(record.event())?,
        };
        let Builder { graph, path, .. } = self;
        graph.functions.resolve(record, path)?;

        let event = &mut graph.events[place];
        event.totals.add(record, weight);
        event.add_path(path, weight);
        Ok(Some(GraphSample { graph, path, event: place, weight }))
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
