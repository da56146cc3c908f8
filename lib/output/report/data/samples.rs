//! The samples of every event, by stack, category and time.
//!
//! A [`span`] may cover thousands of ticks, so only its two ends are tallied. It opens at the start
//! of the stretch of time that it begins in and closes at the start of the one that it ends in, and
//! the weights there make up the difference. What lies between is filled in when the ticks are known.

use serde_json::json;

use super::frames::{self, shell_word};
use super::tree::{Alike, PageTree, Ticks};
use super::{Numbering, pack};
use crate::io::{Diagnostics, Result, plural, printable, quote};
use crate::output::report::origin::Origin;
use crate::output::report::palette::{Hue, Palette};
use crate::output::top::Axis;
use crate::profile::{Events, Function, Names, Stacks, Weighed, Weighing};
use crate::record::event::Rank;
use crate::record::{Record, Time, heap, span};
use crate::tally::Budget;

const MOST_EVENTS: usize = 32;
/// Any more share the next number.
const MOST_CATEGORIES: u8 = u8::MAX;
/// The most stretches that time is cut into.
const MOST_TICKS: u64 = 2000;

pub(in crate::output::report) struct Samples {
    weighing: Weighing,
    /// Weight, samples, and spans opened less spans closed. Each stack ends with its
    /// [`Circumstances`].
    stacks: Stacks<3>,
    /// Those that there was room for.
    events: Vec<EventTimes>,
    /// The samples of the events that there was no room for.
    crowded_out: i128,
    categories: Numbering,
    /// Of all events; `None` until a record has had a time.
    axis: Option<Axis>,
}

#[derive(Clone, Default)]
pub(in crate::output::report) struct EventTimes {
    /// Its number in [`Events`].
    id: u32,
    /// The first and the last time, in nanoseconds.
    pub span: Option<std::ops::RangeInclusive<u64>>,
    /// Of the records without a time.
    pub untimed_samples: i128,
    pub untimed_weight: i128,
}

struct Circumstances {
    event: u8,
    category: u8,
    /// The start of a stretch that lies inside one tick of the final axis.
    time: Option<u64>,
    /// See [`Alike::waiter`].
    waiter: u16,
}

impl Circumstances {
    /// The times come last, so that those of what is otherwise alike are in a row.
    fn to_bytes(&self) -> [u8; 13] {
        let (mut bytes, [high, low]) = ([0; 13], self.waiter.to_be_bytes());
        let is_timed = self.time.is_some().into();
        bytes[..5].copy_from_slice(&[self.event, self.category, high, low, is_timed]);
        bytes[5..].copy_from_slice(&self.time.unwrap_or(0).to_be_bytes());
        bytes
    }

    fn from_bytes([event, category, high, low, is_timed, time @ ..]: [u8; 13]) -> Circumstances {
        let time = (is_timed != 0).then(|| u64::from_be_bytes(time));
        Circumstances { event, category, time, waiter: u16::from_be_bytes([high, low]) }
    }
}

impl Samples {
    pub fn new(weighing: &Weighing, budget: &Budget) -> Samples {
        Samples {
            weighing: weighing.clone(),
            stacks: Stacks::new(Names::AS_RECORDED, budget),
            events: Vec::new(),
            crowded_out: 0,
            categories: Numbering::new(MOST_CATEGORIES.into()),
            axis: None,
        }
    }

    pub fn times_of(&self, event: u32) -> EventTimes {
        self.events.iter().find(|times| times.id == event).cloned().unwrap_or_default()
    }

    /// The decoded names of the categories that are kept apart.
    pub fn categories(&self) -> impl Iterator<Item = Vec<u8>> {
        self.categories.names()
    }

    /// `waiter` is the depth in the record's stack of the frame that a wait is charged to.
    #[inline]
    pub fn add(
        &mut self,
        record: &Record<'_>,
        weighed: Weighed,
        is_main: bool,
        waiter: Option<usize>,
    ) -> Result<()> {
        let (weight, samples) = (weighed.weight, i128::from(record.count().unwrap_or(1)));
        let Some(event) = self.place(weighed.event, is_main) else {
            self.crowded_out += samples;
            return Ok(());
        };
        let span = span::of(record).filter(|_| !self.weighing.samples);
        self.events[event].add(record, weight, span.as_ref().map(|span| span.end));
        let (event, category) = (event as u8, self.categories.number(record.category()) as u8);
        let waiter = waiter.map_or(0, |depth| depth + usize::from(!record.comm().is_empty()));
        let waiter = waiter.try_into().unwrap_or(u16::MAX);
        let at = |time| Circumstances { event, category, time, waiter };
        let Some(span) = span else {
            let time = record.time().map(|time| self.round(time.nanos()));
            return self.tally(record, at(time), [weight, samples, 0]);
        };
        // Both ends must be on the axis before either is rounded for good.
        self.round(span.start);
        let (last, first) = (self.round(span.end - 1), self.round(span.start));
        if first == last {
            return self.tally(record, at(Some(first)), [weight, samples, 0]);
        }
        self.tally(record, at(Some(first)), [-i128::from(span.start - first), samples, 1])?;
        self.tally(record, at(Some(last)), [i128::from(span.end - last), 0, -1])
    }

    #[inline]
    fn tally(&mut self, record: &Record<'_>, at: Circumstances, sums: [i128; 3]) -> Result<()> {
        frames::push_thread(record, &mut self.stacks);
        frames::push_functions(record, true, &mut self.stacks)?;
        frames::push_suffix(&at.to_bytes(), &mut self.stacks);
        self.stacks.add(sums)
    }

    /// The place of an event in `events`, if there is room for it.
    #[inline]
    fn place(&mut self, id: u32, is_main: bool) -> Option<usize> {
        let room = if is_main { u8::MAX.into() } else { MOST_EVENTS };
        self.events.iter().position(|times| times.id == id).or_else(|| {
            (self.events.len() < room).then(|| {
                self.events.push(EventTimes { id, ..EventTimes::default() });
                self.events.len() - 1
            })
        })
    }

    #[inline]
    fn round(&mut self, time: u64) -> u64 {
        let axis = self.axis.get_or_insert(Axis { earliest: time, latest: time, interval: 1 });
        axis.include(time);
        axis.fit(MOST_TICKS);
        time - time % axis.lasting_interval()
    }

    /// What to say about the events that the page does not hold.
    pub fn events_left_out(&self, events: &Events) -> Vec<String> {
        let faults = events.kept().filter_map(|id| {
            let name = quote(events.plain_name(id));
            Some(format!("left out the event {name}: {}", events.fault(id)?))
        });
        let crowded_out = (self.crowded_out > 0).then(|| {
            let samples = plural(self.crowded_out, "sample");
            format!(
                "left out {samples} of events after the first {MOST_EVENTS}; choose with --event"
            )
        });
        faults.chain(crowded_out).collect()
    }

    /// Packs all that was added into at most `allowance` bytes.
    pub fn pack(
        self,
        events: &Events,
        palette: &Palette,
        origin: &Origin,
        allowance: usize,
        diagnostics: &Diagnostics,
    ) -> Result<String> {
        // The page opens with its first event.
        let mut order: Vec<usize> = (0..self.events.len()).collect();
        order.sort_by_cached_key(|&place| {
            let id = self.events[place].id;
            (events.main() != Some(id), Rank::of(&events.totals(id).event, false))
        });
        let described: Vec<_> =
            order.iter().map(|&it| self.describe(&self.events[it], events, origin)).collect();
        let about = json!({
            "events": described,
            "categories": self.describe_categories(palette),
            "hasUntimed": origin.has_untimed,
            "hasDefaultCategories": origin.has_default_categories(),
        });
        let Samples { stacks, events: times, axis, .. } = self;
        let mut tree = PageTree::new(axis.map(Ticks::new));
        let mut negatives = NegativeStacks::default();
        // How many spans are open, and since when. All close before the next stack or category.
        let (mut open, mut since) = (0, 0);
        stacks.finish(|stack, [weight, samples, opened]| {
            let (stack, suffix) = frames::split_suffix(stack);
            let Circumstances { event, category, time, waiter } = Circumstances::from_bytes(suffix);
            let id = times[usize::from(event)].id;
            let event =
                order.iter().position(|place| *place == usize::from(event)).unwrap_or(0) as u8;
            let totals = events.totals(id);
            let has_negatives = totals.magnitude != totals.weight;
            let mut add = |tree: &mut PageTree, time, weight: i128, samples: i128| {
                if has_negatives && event == 0 {
                    negatives.add(stack, weight, diagnostics);
                }
                if events.fault(id).is_none() {
                    let size = if has_negatives { weight.abs() } else { weight };
                    let (tick, weight, samples) = (tree.tick(time), weight as f64, samples as f64);
                    let portion = Alike { event, category, tick, waiter, weight, samples };
                    tree.add(stack, portion, size as f64 / totals.magnitude.max(1) as f64);
                }
            };
            let now = time.unwrap_or(0);
            while open > 0 && since < now {
                let end = tree.end_of_tick(since).min(now);
                add(&mut tree, Some(since), open * i128::from(end - since), 0);
                since = end;
            }
            (open, since) = (open + opened, now);
            add(&mut tree, time, weight, samples);
            Ok(())
        })?;
        negatives.end_stack(diagnostics);
        pack::within(allowance, tree, &about)
    }

    fn describe(
        &self,
        EventTimes { id, span, .. }: &EventTimes,
        events: &Events,
        origin: &Origin,
    ) -> serde_json::Value {
        let totals = events.totals(*id);
        let selector = self.weighing.event.clone().unwrap_or_else(|| events.plain_name(*id));
        json!({
            "name": totals.measure(),
            "label": origin.label(totals),
            "title": origin.title(totals),
            "isZero": totals.weight == 0,
            "isGrowth": heap::is_growth(&totals.event),
            "hasNegatives": totals.magnitude != totals.weight,
            "word": (!selector.is_empty()).then(|| shell_word(&selector)),
            "unit": printable(totals.unit().word().as_encoded()),
            "noun": if totals.uncounted > 0 { "record" } else { "sample" },
            "span": span.as_ref().map(|span| span.end() - span.start()),
            "whole": totals.whole() as f64,
            "caveat": totals.caveat().or(totals.basis_of_shares()),
            "isLeftOut": events.fault(*id).is_some(),
        })
    }

    fn describe_categories(&self, palette: &Palette) -> serde_json::Value {
        let describe = |name: Vec<u8>| match &name[..] {
            [] => json!({ "name": "[no category]", "colour": Hue::NONE.css() }),
            name => json!({
                "name": printable(name),
                "word": shell_word(name),
                "colour": palette.hue(name).css(),
            }),
        };
        let rest =
            json!({ "name": "[other categories]", "colour": Hue::OTHER.css(), "isRest": true });
        let numbered = (0..MOST_CATEGORIES)
            .zip(self.categories().map(describe))
            .chain([(MOST_CATEGORIES, rest)]);
        numbered.map(|(id, category)| (id.to_string(), category)).collect()
    }
}

impl EventTimes {
    pub fn is_partly_timed(&self) -> bool {
        self.span.is_some() && (self.untimed_samples != 0 || self.untimed_weight != 0)
    }

    /// `end` is the time at which the record ends, if it is a span.
    #[inline]
    fn add(&mut self, record: &Record<'_>, weight: i128, end: Option<u64>) {
        let Some(time) = record.time().map(Time::nanos) else {
            self.untimed_samples += i128::from(record.count().unwrap_or(1));
            self.untimed_weight += weight;
            return;
        };
        let span = self.span.take().unwrap_or(time..=time);
        self.span = Some(time.min(*span.start())..=end.unwrap_or(time).max(*span.end()));
    }
}

/// Warns about the stacks that a flame graph cannot draw. The parts of each come in a row.
#[derive(Default)]
struct NegativeStacks {
    stack: Vec<u8>,
    sum: i128,
}

impl NegativeStacks {
    fn add(&mut self, stack: &[u8], weight: i128, diagnostics: &Diagnostics) {
        if self.stack != stack {
            self.end_stack(diagnostics);
            stack.clone_into(&mut self.stack);
        }
        self.sum += weight;
    }

    fn end_stack(&mut self, diagnostics: &Diagnostics) {
        if std::mem::take(&mut self.sum) < 0 {
            let stack = self.stack.strip_suffix(b";").unwrap_or_default();
            crate::output::report::warn_of_negative(&Function::without_files(stack), diagnostics);
        }
    }
}
