//! The functions, with their costs in each event.

use std::cmp::Reverse;

use super::clocks::Clocks;
use super::nodes::Nodes;
use super::options::{Options, Sort, reaches};
use crate::io::{Diagnostics, quote};
use crate::profile::{Cost, Ledger, Totals, Weighing};
use crate::tally::Budget;

pub const CALLS: &[u8] = crate::record::event::CALLS.as_bytes();

pub struct Graph {
    pub nodes: Nodes,
    /// In the order in which they were met.
    pub events: Vec<Event>,
    /// The places in `events` of those to show, the main one first.
    pub shown: Vec<usize>,
    /// The place of [`CALLS`], which gives the call counts even if it is not shown.
    pub calls: Option<usize>,
    /// Those of each snapshot, if that is what was read.
    pub clocks: Vec<Clocks>,
    /// What to say about the samples that were lost.
    pub losses: Vec<String>,
}

pub struct Event {
    /// Under its base name.
    pub totals: Totals,
    /// The own and the total cost of each function.
    pub costs: Ledger<2>,
}

impl Graph {
    pub fn new(options: &Options, budget: &Budget) -> Graph {
        let (events, shown, clocks, losses) = Default::default();
        Graph { nodes: Nodes::new(options, budget), events, shown, calls: None, clocks, losses }
    }

    /// The place of the event `name`, which is added if it is new.
    pub fn event(&mut self, name: &[u8], weighing: &Weighing) -> usize {
        self.events.iter().position(|event| event.totals.event == name).unwrap_or_else(|| {
            self.calls = self.calls.or((name == CALLS).then_some(self.events.len()));
            self.add_event(Totals::new(weighing).named(name))
        })
    }

    pub fn add_event(&mut self, totals: Totals) -> usize {
        self.events.push(Event { totals, costs: Ledger::default() });
        self.events.len() - 1
    }

    /// The nodes that are in a sample of an event that is shown.
    pub fn present(&self) -> impl Iterator<Item = u32> {
        let events = || self.shown.iter().chain(&self.calls).map(|&event| &self.events[event]);
        (0..self.nodes.len() as u32).filter(move |&id| events().any(|event| event.costs.has(id)))
    }

    pub fn wanted(&self) -> impl Iterator<Item = u32> {
        self.present().filter(|&id| self.nodes.is_wanted(id))
    }

    /// What to say below the total of the main event.
    pub fn notes(&self) -> Vec<String> {
        let own = self.main_event().map(|event| event.totals.notes()).unwrap_or_default();
        self.losses
            .iter()
            .cloned()
            .chain(super::clocks::describe(&self.clocks))
            .chain(own)
            .collect()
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

    /// The functions to show, in order.
    pub(super) fn choose(&self, options: &Options) -> Vec<u32> {
        let Some(event) = self.main_event() else { return Vec::new() };
        let is_large =
            |id: &u32| reaches(event.cost(*id).total, event.totals.whole(), options.threshold());
        let mut shown: Vec<u32> = self.wanted().filter(is_large).collect();
        let score = |id| match options.sort.unwrap_or(Sort::Total) {
            Sort::Total => event.cost(id).total,
            Sort::Own => event.cost(id).own,
            Sort::Calls => self.calls_of(id).unwrap_or(0),
            Sort::Name => 0,
        };
        shown.sort_unstable_by_key(|&id| (Reverse(score(id)), self.nodes.order(id)));
        shown.truncate(options.limit());
        shown
    }

    /// Warns about the flags that had nothing to work with.
    pub fn warn(&self, options: &Options, diagnostics: &Diagnostics) {
        if self.main_event().is_none() {
            return;
        }
        if options.sort == Some(Sort::Calls) && self.calls.is_none() {
            diagnostics.warn("options", "the records have no call counts; leave out --sort calls");
        }
        if let Some(peek) = &options.peek
            && self.wanted().next().is_none()
        {
            diagnostics
                .warn("options", format_args!("no function matches {}", quote(peek.as_str())));
        }
    }
}

impl Event {
    pub fn cost(&self, function: u32) -> Cost {
        self.costs.cost(function)
    }
}

/// A record, in the numbers of the graph.
pub struct GraphSample<'a> {
    pub graph: &'a Graph,
    /// Root first, and never empty.
    pub path: &'a [u32],
    pub event: usize,
    pub weight: i128,
}
