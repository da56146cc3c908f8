//! A graph from records.

use super::graph::{CALLS, Graph, GraphSample};
use super::options::Options;
use crate::io::{Diagnostics, Error, Result};
use crate::profile::{Events, Totals};
use crate::record::Record;
use crate::tally::Budget;

/// Each event is a column of the output.
const MOST_EVENTS: u32 = 1000;

pub struct Builder<'a> {
    options: &'a Options,
    graph: Graph,
    /// The graph also has the events that were kept until a better one came. Those are not shown.
    events: Events,
    /// The place in the graph of each event that has one, by its number.
    places: Vec<Option<usize>>,
    path: Vec<u32>,
}

impl<'a> Builder<'a> {
    pub fn new(options: &'a Options, budget: &Budget) -> Builder<'a> {
        let events = if options.keeps_events_apart() { Events::all } else { Events::one };
        let events =
            events(options.weighing.clone()).of_stacks().with_footer(options.format.has_footer());
        Builder {
            options,
            graph: Graph::new(options, budget),
            events,
            places: Vec::new(),
            path: Vec::new(),
        }
    }

    pub fn end_input(&mut self) -> Result<()> {
        self.events.end_input()
    }

    /// Warns about the events that were left out.
    pub fn finish(self, diagnostics: &Diagnostics) -> Graph {
        let Builder { options, mut graph, events, places, .. } = self;
        events.warn(diagnostics);
        for id in events.kept() {
            let Some(place) = places.get(id as usize).copied().flatten() else { continue };
            let name = match (&options.weighing.event, events.plain_name(id)) {
                (Some(wanted), _) if !options.keeps_events_apart() || id == 0 => wanted.clone(),
                (_, name) if name.is_empty() => b"samples".into(),
                (_, name) => name,
            };
            graph.events[place].totals = events.totals(id).clone().named(&name);
            graph.shown.push(place);
        }
        let shows_calls = match &options.weighing.event {
            Some(wanted) => wanted == CALLS,
            None => options.keeps_events_apart() || graph.shown.is_empty(),
        };
        graph.shown.extend(graph.calls.filter(|_| shows_calls));
        graph.shown.get_mut(1..).unwrap_or_default().sort_unstable();
        graph.losses = events.loss_sentences();
        graph.nodes.label_among(&graph.present().collect::<Vec<_>>());
        graph
    }

    /// Returns the sample that `record` makes, unless its event is left out.
    #[inline]
    pub fn add(&mut self, record: &Record<'_>) -> Result<Option<GraphSample<'_>>> {
        let Some((place, weight)) = self.weigh(record)? else { return Ok(None) };
        let Builder { graph, path, .. } = self;
        graph.nodes.resolve(record, path)?;
        graph.events[place].costs.add_sample(path.iter().rev().copied(), weight);
        Ok(Some(GraphSample { graph, path, event: place, weight }))
    }

    /// The place of the event of `record`, and its weight. Call counts go with every other event,
    /// so they are never left out.
    #[inline]
    fn weigh(&mut self, record: &Record<'_>) -> Result<Option<(usize, i128)>> {
        if record.event().as_encoded() == CALLS {
            if self.options.weighing.event.as_deref() == Some(CALLS) {
                self.events.keeps(record)?;
            }
            let place = self.graph.event(CALLS, &self.options.weighing);
            self.graph.events[place].totals.add(record, record.value().into());
            return Ok(Some((place, record.value().into())));
        }
        let Some(weighed) = self.events.weigh(record)? else { return Ok(None) };
        if self.graph.events.len() > MOST_EVENTS as usize {
            let message = format!("over the limit of {MOST_EVENTS} events; choose with --event");
            return Err(Error::invalid(message));
        }
        let id = weighed.event as usize;
        self.places.resize(self.places.len().max(id + 1), None);
        let place = self.places[id].get_or_insert_with(|| self.graph.add_event(Totals::default()));
        Ok(Some((*place, weighed.weight)))
    }
}
