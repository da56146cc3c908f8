//! The functions, with their costs in each event.

use std::cmp::Reverse;

use super::clocks::Clocks;
use super::functions::Functions;
use super::options::{GraphFormat, Options, Sort, reaches};
use crate::io::{Diagnostics, quote};
use crate::record::Column;
use crate::summary::ledger::Ledger;
use crate::summary::{Totals, Weighing};

pub const CALLS: &[u8] = crate::record::event::CALLS.as_bytes();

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
    /// What to say about the samples that were lost.
    pub losses: Vec<String>,
}

pub struct Event {
    /// Under its base name.
    pub totals: Totals,
    /// The own and the total cost of each function.
    costs: Ledger<2>,
}

#[derive(Clone, Copy, Default)]
pub struct Cost {
    pub own: i128,
    pub total: i128,
}

impl Graph {
    pub fn new(options: &Options) -> Graph {
        let columns: &[Column] = match options.format {
            GraphFormat::Callgrind => &[Column::Dsos, Column::Sources],
            _ if options.dsos => &[Column::Dsos],
            _ => &[],
        };
        let functions = Functions::new(columns, options.peek.clone());
        let (events, shown, clocks, losses) = Default::default();
        Graph { functions, events, shown, calls: None, clocks, losses }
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

    /// The functions that are wanted, and that are in a sample of an event that is shown.
    pub fn wanted(&self) -> impl Iterator<Item = u32> {
        let is_in = |id: u32, event: &usize| self.events[*event].costs.has(id);
        let is_present =
            move |id: &u32| self.shown.iter().chain(&self.calls).any(|it| is_in(*id, it));
        self.functions.wanted().filter(is_present)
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
        shown.sort_unstable_by_key(|&id| (Reverse(score(id)), self.functions.key(id)));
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
        let [own, total] = self.costs.sums(function);
        Cost { own, total }
    }

    /// Adds a sample with the functions `path`, root first.
    #[inline]
    pub(super) fn add_path(&mut self, path: &[u32], weight: i128) {
        self.costs.add(path.iter().rev().copied(), [weight, weight], [0, weight]);
    }

    pub(super) fn add_cost(&mut self, function: u32, cost: Cost) {
        self.costs.add_sums(function, [cost.own, cost.total]);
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
