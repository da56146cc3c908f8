//! Chooses the records that a summary adds up, weighs them, and keeps the totals of each event.
//!
//! Different events must never be added together, and neither must different units. The spellings
//! of one event, such as `cpu_core/cycles/` and `cpu_atom/cycles/`, are added. But where a host has
//! both `cycles` and `cycles:u`, the part is an event apart from the whole.

mod messages;
mod periods;
mod spelling;

use self::periods::Periods;
use self::spelling::Spelling;
use super::Totals;
use super::key::{Key, Keys};
use crate::format::Inputs;
use crate::io::{Error, Result};
use crate::record::event::{self, Rank, Scope};
use crate::record::heap::{self, Dumps};
use crate::record::{Column, Loss, Losses, Record, Unit, loss};
use crate::tally::KeyTable;

/// Several times as many as the kernel has tracepoints.
const MOST_EVENTS: usize = 10_000;

/// What `--event` and `--samples` say.
#[derive(Clone, Default)]
pub struct Weighing {
    pub event: Option<Vec<u8>>,
    /// Whether to weigh by `count` instead of `value`.
    pub samples: bool,
}

/// A record that is to be added up.
#[derive(Clone, Copy)]
pub struct Weighed {
    pub weight: i128,
    /// The number of its event, for [`Events::totals`].
    pub event: u32,
    /// Whether its event takes the place of the one that was kept so far. The caller must then
    /// forget all that it has added up.
    pub starts_over: bool,
}

pub struct Events {
    weighing: Weighing,
    keeps_all: bool,
    /// By the event as it is written.
    spellings: KeyTable<Spelling>,
    /// By base name, and whether its first spelling is for all of the work. Only those that `--event` allows.
    events: KeyTable<Event>,
    /// The one with the best rank so far.
    main: Option<u32>,
    losses: Losses,
    /// Whether the summary is of stacks, and so needs frames.
    is_of_stacks: bool,
    /// Whether the output has room for [`Events::footer`].
    has_footer: bool,
    is_forgiving: bool,
    /// Whether the summary tells the dumps of a heap apart.
    is_by_dump: bool,
    is_over_time: bool,
}

struct Event {
    rank: Rank,
    /// Of all its spellings together.
    scope: Scope,
    totals: Totals,
    /// That of its first record, which the others must have too.
    unit: Option<Unit>,
    periods: Periods,
    /// Absent where there is no need to look for two of one process.
    dumps: Option<Dumps>,
    /// Why its records cannot be added up, if that was forgiven.
    fault: Option<String>,
}

impl Events {
    /// Keeps the event with the best rank. That is known only at the end, so see
    /// [`Weighed::starts_over`].
    pub fn one(weighing: Weighing) -> Events {
        Events {
            weighing,
            keeps_all: false,
            spellings: KeyTable::new(),
            events: KeyTable::new(),
            main: None,
            losses: Losses::default(),
            is_of_stacks: false,
            has_footer: false,
            is_forgiving: false,
            is_by_dump: false,
            is_over_time: false,
        }
    }

    /// Keeps every event, for an output that tells them apart by itself.
    pub fn all(weighing: Weighing) -> Events {
        Events { keeps_all: true, ..Events::one(weighing) }
    }

    /// Keeps the events that a summary by `keys` can tell apart.
    pub fn for_keys(weighing: Weighing, keys: &Keys) -> Events {
        let keeps_all = keys.has(&Key::Event);
        Events { keeps_all, ..Events::one(weighing) }.grouped_by(keys)
    }

    /// For a summary of stacks, which warns if no sample has a frame.
    pub fn of_stacks(self) -> Events {
        Events { is_of_stacks: true, ..self }
    }

    /// For a summary by `keys`, which is of stacks if any of them comes from a frame.
    pub fn grouped_by(self, keys: &Keys) -> Events {
        let is_by_dump = keys.has(&Key::Tag(heap::DUMP_TAG.into()));
        Events { is_of_stacks: self.is_of_stacks || keys.is_per_frame(), is_by_dump, ..self }
    }

    /// For a timeline, which takes a heap's growth before its other events. Those have no times.
    pub fn over_time(self) -> Events {
        Events { is_over_time: true, ..self }
    }

    /// For an output that shows losses and the faults of stacks. Any other warns of the losses,
    /// and is spared the search for the faults.
    pub fn with_footer(self, has_footer: bool) -> Events {
        Events { has_footer, ..self }
    }

    /// Lets an event other than the main one have a [`Events::fault`] instead of failing. Nobody
    /// asked for it by name, so it must not cost the result.
    pub fn forgiving(self) -> Events {
        Events { is_forgiving: true, ..self }
    }

    /// Adds the records of `inputs` to a summary, and warns about what was left out. `start` is
    /// called again if a better event comes.
    pub fn summarize<S>(
        &mut self,
        inputs: &Inputs,
        start: impl Fn() -> S,
        mut add: impl FnMut(&mut S, &Record<'_>, Weighed) -> Result<()>,
    ) -> Result<S> {
        let mut summary = start();
        let weigh = |events: &mut Events, record: &Record<'_>| {
            let Some(weighed) = events.weigh(record)? else { return Ok(()) };
            if weighed.starts_over {
                summary = start();
            }
            add(&mut summary, record, weighed)
        };
        inputs.feed(self, weigh, Events::end_input)?;
        self.warn(&inputs.diagnostics);
        Ok(summary)
    }

    /// The weight of `record`, unless it is a loss or its event is left out. Fails if it cannot be
    /// added to the earlier records of its event.
    #[inline]
    pub fn weigh(&mut self, record: &Record<'_>) -> Result<Option<Weighed>> {
        let Some(spelling) = self.meet(record)? else { return Ok(None) };
        let Some(id) = self.spellings[spelling].event else { return Ok(None) };
        let mut starts_over = false;
        if self.main != Some(id) {
            let is_better = self.main.is_none_or(|it| self.events[id].rank < self.events[it].rank);
            if is_better {
                starts_over = self.main.replace(id).is_some() && !self.keeps_all;
            } else if !self.keeps_all {
                return Ok(None);
            }
        }
        let weight = match self.checked_weight(spelling, id, record) {
            Ok(weight) => weight,
            Err(fault) => return self.forgive(id, fault).map(|()| None),
        };
        let totals = &mut self.events[id].totals;
        totals.add(record, weight);
        if self.has_footer {
            totals.examine(record);
        }
        Ok(Some(Weighed { weight, event: id, starts_over }))
    }

    /// Whether `record` is a sample of an event that `--event` allows. For an output that adds no
    /// values up.
    #[inline]
    pub fn keeps(&mut self, record: &Record<'_>) -> Result<bool> {
        let event = self.meet(record)?.and_then(|spelling| self.spellings[spelling].event);
        self.main = self.main.or(event);
        if let Some(event) = event {
            self.events[event].totals.has_frames |= !record.text(Column::Stack).is_empty();
        }
        Ok(event.is_some())
    }

    /// Does the checks that need a whole input.
    pub fn end_input(&mut self) -> Result<()> {
        self.kept().collect::<Vec<_>>().into_iter().try_for_each(|id| {
            let Event { periods, totals, .. } = &mut self.events[id];
            periods.end_input();
            periods.check(totals).or_else(|fault| self.forgive(id, fault))
        })
    }

    /// The number of the event that deserves most to be shown. There is none without a sample.
    pub fn main(&self) -> Option<u32> {
        self.main
    }

    /// The numbers of the events that are kept, the main one first and then in the order met.
    pub fn kept(&self) -> impl Iterator<Item = u32> + use<> {
        let is_kept = |id: &u32| self.keeps_all || self.main == Some(*id);
        let mut ids: Vec<u32> = self.events.ids().filter(is_kept).collect();
        ids.sort_by_key(|&id| self.main != Some(id));
        ids.into_iter()
    }

    pub fn totals(&self, event: u32) -> &Totals {
        &self.events[event].totals
    }

    /// Why `event` cannot be shown.
    pub fn fault(&self, event: u32) -> Option<&str> {
        self.events[event].fault.as_deref()
    }

    /// Those of the main event, which are empty if there was none.
    pub fn main_totals(&self) -> Totals {
        self.main.map(|id| self.totals(id).clone()).unwrap_or_default()
    }

    /// The number of the event that is written as `spelling`, if it has been kept.
    pub fn find(&self, spelling: &[u8]) -> Option<u32> {
        self.spellings[self.spellings.find(spelling)?].event
    }

    /// The name of an event without what makes no difference to it: `cycles` for `cycles:ppp`. It
    /// is `cycles:u` only if there is a `cycles` too.
    pub fn plain_name(&self, event: u32) -> Vec<u8> {
        let base_name = event::base_name(&self.totals(event).event);
        let has_whole = self.events.find(&event_key(&base_name, true)).is_some();
        if has_whole { self.events[event].scope.name(&base_name) } else { base_name.into() }
    }

    pub fn losses(&self) -> &Losses {
        &self.losses
    }

    /// The samples of all events, kept or not, which is what [`Losses::share`] asks for.
    pub fn samples(&self) -> u64 {
        self.spellings.ids().fold(0, |sum, id| sum.saturating_add(self.spellings[id].samples))
    }

    /// Counts `record`, and returns the number of its spelling unless it is a loss.
    #[inline]
    fn meet(&mut self, record: &Record<'_>) -> Result<Option<u32>> {
        if let Some(loss) = Loss::of(record)
            && self.weighing.event.as_deref() != Some(loss::EVENT.as_bytes())
        {
            self.losses.add(loss);
            return Ok(None);
        }
        let known = self.spellings.find(record.event().as_encoded());
        let id = known.map_or_else(|| self.add_spelling(record), Ok)?;
        self.spellings[id].count(record);
        Ok(Some(id))
    }

    #[cold]
    fn add_spelling(&mut self, record: &Record<'_>) -> Result<u32> {
        if self.spellings.len() == MOST_EVENTS {
            return Err(messages::too_many(MOST_EVENTS));
        }
        let mut spelling = Spelling::new(record);
        if self.weighing.event.as_ref().is_none_or(|it| event::selects(it, &spelling.name)) {
            spelling.event = Some(self.event_for(&spelling, record));
            for id in self.spellings.ids() {
                let other = &mut self.spellings[id];
                if other.event == spelling.event && other.is_rival_of(&spelling) {
                    (other.has_rival, spelling.has_rival) = (true, true);
                }
            }
        }
        Ok(self.spellings.intern(record.event().as_encoded(), || spelling))
    }

    /// The number of the event that a new spelling belongs to. `record` is its first.
    fn event_for(&mut self, spelling: &Spelling, record: &Record<'_>) -> u32 {
        let (base_name, scope) = (event::base_name(&spelling.name), spelling.scope);
        let [alike, unlike] =
            [true, false].map(|same| event_key(&base_name, same == (scope == Scope::WHOLE)));
        let is_free = |event: &u32| self.doubled(spelling, *event, record).is_none();
        if let Some(id) = self.events.find(&alike).or(self.events.find(&unlike).filter(is_free)) {
            let event = &mut self.events[id];
            event.scope = event.scope.union(scope);
            event.totals.event = event.scope.name(&base_name);
            return id;
        }
        let is_main = record.tag(event::MAIN_TAG).is_some()
            || self.is_over_time && spelling.name == heap::GROWTH.as_bytes();
        self.events.intern(&alike, || Event {
            rank: Rank::of(&spelling.name, is_main),
            dumps: (!self.is_by_dump && Dumps::can_hold(&base_name)).then(Dumps::default),
            scope,
            totals: Totals::new(&self.weighing).named(&spelling.name),
            unit: None,
            periods: Periods::new(&base_name),
            fault: None,
        })
    }

    /// Another spelling of `event` that has counted the same work as `spelling`.
    #[cold]
    fn doubled(&self, spelling: &Spelling, event: u32, record: &Record<'_>) -> Option<&Spelling> {
        let mut others = self.spellings.ids().map(|id| &self.spellings[id]);
        others.find(|it| {
            it.event == Some(event) && it.name != spelling.name && spelling.doubles(it, record)
        })
    }

    #[inline]
    fn checked_weight(&mut self, spelling: u32, event: u32, record: &Record<'_>) -> Result<i128> {
        let own = &self.spellings[spelling];
        if own.has_rival
            && let Some(other) = self.doubled(own, event, record)
        {
            return Err(messages::doubled(&other.name, &own.name));
        }
        if let Some(dumps) = &mut self.events[event].dumps {
            dumps.add(&own.name, |name| record.tag(name))?;
        }
        if self.weighing.samples {
            return Ok(record.count().ok_or_else(messages::no_count)?.into());
        }
        self.check_value(spelling, event, record)?;
        Ok(record.value().into())
    }

    #[cold]
    fn forgive(&mut self, event: u32, fault: Error) -> Result<()> {
        if !self.is_forgiving || self.main == Some(event) {
            return Err(fault);
        }
        self.events[event].fault.get_or_insert_with(|| fault.to_string());
        Ok(())
    }

    /// Fails if the value of `record` is in another unit than the others of its event.
    #[inline]
    fn check_value(&mut self, spelling: u32, event: u32, record: &Record<'_>) -> Result<()> {
        let (tag, event) = (Unit::tag_of(record), &mut self.events[event]);
        let checked = &mut self.spellings[spelling].checked_unit_tag;
        if checked.as_ref().is_none_or(|checked| checked.as_text() != tag) {
            let unit = Unit::of_record(record);
            let earlier = event.unit.get_or_insert_with(|| unit.clone());
            if *earlier != unit {
                return Err(messages::other_unit(&event.totals.event, &unit, earlier));
            }
            *checked = Some(tag.into());
        }
        if tag.is_empty() && !record.text(Column::Count).is_empty() {
            event.periods.add(record);
        }
        event.periods.check(&event.totals)
    }
}

fn event_key(base_name: &[u8], is_whole: bool) -> Vec<u8> {
    [base_name, &[is_whole.into()]].concat()
}
