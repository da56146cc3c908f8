//! Ranks the spans, and chooses the slow and the typical ones.

use std::ops::Range;

use super::{Pair, SLOW, TYPICAL};
use crate::filter::wait::stretch::{take_number, times_of};
use crate::io::{Diagnostics, Error, Result, Seen, plural, printable, quote};
use crate::record::{Argument, Record, Text, Time, event, span};
use crate::tally::{Budget, KeyTable, Sorter, Tally};

/// Far more than any input has.
const MOST_EVENTS: usize = 256;

/// Spans outside the recording are left out if they are more than one in so many. A few at its
/// edges are in no way special, and show as time without a record.
const MOST_OUTSIDE: u64 = 50;

/// Times from here on are taken for dates. The monotonic clock would need 31 years to get here.
const DATES: u64 = 1_000_000_000_000_000_000;

/// Which spans are the slow ones.
#[derive(Clone, Copy)]
pub enum Slowest {
    Percent(f64),
    AtLeast(u64),
}

impl Default for Slowest {
    fn default() -> Slowest {
        Slowest::Percent(1.0)
    }
}

impl Slowest {
    /// A number without a unit could be either.
    pub fn parse(text: &Argument) -> Result<Slowest> {
        match text.as_bytes().last() {
            Some(b'%') => {
                let percent = text.without_suffix("%").amount().ok();
                let percent = percent.filter(|percent| *percent > 0.0 && *percent < 100.0);
                percent.map(Slowest::Percent).ok_or_else(|| text.is_not("between 0% and 100%"))
            }
            Some(b's') => text.nanos().map(Slowest::AtLeast),
            _ => Err(text.is_not("a share such as 5%, or a time such as 20ms")),
        }
    }
}

/// The two groups.
pub struct Chosen {
    pub slowest: Slowest,
    /// The function that the spans are calls of, or else their event.
    pub name: String,
    /// How many spans were ranked, and the length of the longest.
    pub all: u64,
    pub longest: u64,
    pub counts: Pair<u64>,
    /// The sum of the lengths.
    pub lengths: Pair<i128>,
}

/// The spans of one event.
struct Kind {
    count: u64,
    /// From the first start to the last end.
    times: Range<u64>,
    /// The tag `span`, while all have the same.
    function: Option<Vec<u8>>,
}

pub struct Spans {
    wanted: Option<Vec<u8>>,
    /// By event.
    kinds: KeyTable<Kind>,
    unwanted: Seen,
    /// The kind, thread, start and end of each, as they came.
    held: Sorter,
    /// What is set aside for those.
    room: Budget,
}

impl Spans {
    pub fn new(wanted: Option<Vec<u8>>, budget: &Budget) -> Spans {
        let mut room = budget.clone();
        let held = Sorter::new(room.set_aside(1));
        Spans { wanted, kinds: KeyTable::new(), unwanted: Seen::default(), held, room }
    }

    /// Whether `record`, which is among wall time, is to be taken for a span.
    #[inline]
    pub fn could_be_one(&self, record: &Record<'_>) -> bool {
        let event = record.event();
        let is_length = event.as_encoded().ends_with(b"_ns") && event != span::ELAPSED;
        is_length || self.wanted.as_ref().is_some_and(|it| event::selects(it, &event.decode()))
    }

    #[inline]
    pub fn add(&mut self, record: &Record<'_>) -> Result<()> {
        let event = record.event().decode();
        if self.wanted.as_ref().is_some_and(|wanted| !event::selects(wanted, &event)) {
            self.unwanted.add(&event);
            return Ok(());
        }
        let is_single = record.count().is_none_or(|count| count <= 1);
        let (Some(times), Some(tid), true) = (times_of(record)?, record.tid(), is_single) else {
            return Err(Error::invalid(
                "a span needs its start in column 1, its thread id in column 4 and its length in \
                column 5, and cannot be merged with others; see pscat-slow(1)",
            ));
        };
        let function = record.tag("span").map(Text::as_encoded);
        let first = || Kind { count: 0, times: times.clone(), function: function.map(Vec::from) };
        let id = self.kinds.intern(&event, first);
        if self.kinds.len() > MOST_EVENTS {
            let message = format!("the spans have over {MOST_EVENTS} events; choose with --event");
            return Err(Error::invalid(message));
        }
        let kind = &mut self.kinds[id];
        kind.count += 1;
        kind.times = kind.times.start.min(times.start)..kind.times.end.max(times.end);
        kind.function.take_if(|known| Some(&known[..]) != function);
        let numbers = [id.into(), tid as u64, times.start, times.end].map(u64::to_be_bytes);
        self.held.push(0, numbers.as_flattened())
    }

    pub fn is_empty(&self) -> bool {
        self.kinds.is_empty() && self.unwanted.is_empty()
    }

    /// Spans of different events are never ranked together.
    fn main_kind(&self, diagnostics: &Diagnostics) -> Result<u32> {
        let merit = |&id: &u32| {
            let event = self.kinds.key(id);
            let is = |name: &str| event == name.as_bytes();
            (is(span::DURATION), !is(span::SYSCALL), self.kinds[id].count, event)
        };
        let Some(main) = self.kinds.ids().max_by_key(merit) else {
            let (wanted, others) = (quote(self.wanted.as_deref().unwrap_or(b"")), &self.unwanted);
            return Err(Error::invalid(format!(
                "there are no spans of {wanted}, only of {others}"
            )));
        };
        let mut others = Seen::default();
        self.kinds.ids().filter(|id| *id != main).for_each(|id| others.add(self.kinds.key(id)));
        if !others.is_empty() {
            let kept = quote(self.kinds.key(main));
            let message =
                format_args!("kept the spans of {kept} and left out {others}; choose with --event");
            diagnostics.warn("mixed events", message);
        }
        Ok(main)
    }

    /// Calls `keep` with the group, thread, times and number of copies of each span that is chosen.
    /// `recorded` is the time that the records of wall time cover.
    pub fn choose(
        self,
        slowest: Slowest,
        recorded: Range<u64>,
        diagnostics: &Diagnostics,
        mut keep: impl FnMut(usize, i64, Range<u64>, u64) -> Result<()>,
    ) -> Result<Chosen> {
        let main = self.main_kind(diagnostics)?;
        let Spans { kinds, held, room, .. } = self;
        let Kind { count, times, function } = &kinds[main];
        let is_outside = |start, end| end <= recorded.start || start >= recorded.end;
        let is_long = |length| matches!(slowest, Slowest::AtLeast(least) if length >= least);
        // Of those inside and outside the recording: how many there are, and how many are long.
        let (mut ranked, mut counts) = (Tally::<1>::new(&room), [[0u64; 2]; 2]);
        held.finish(|_, mut span| {
            let [kind, tid, start, end] = [(); 4].map(|()| take_number(&mut span));
            if kind != u64::from(main) {
                return Ok(());
            }
            let [all, long] = &mut counts[usize::from(is_outside(start, end))];
            (*all, *long) = (*all + 1, *long + u64::from(is_long(end - start)));
            ranked.add([end - start, start, tid].map(u64::to_be_bytes).as_flattened(), [1])
        })?;
        drop(room);
        let [[inside, long_inside], [outside, long_outside]] = counts;
        if inside == 0 {
            return Err(no_overlap(times, &recorded));
        }
        let drops_outside = outside > count / MOST_OUTSIDE;
        let (all, long) = match drops_outside {
            true => (inside, long_inside),
            false => (*count, long_inside + long_outside),
        };
        if drops_outside {
            let spans = plural(outside, "span");
            let message = format_args!("left out {spans} from before or after the recording");
            diagnostics.warn("the spans", message);
        }
        let ranks = ranks(slowest, all, long);
        let name = function
            .as_deref()
            .map_or(kinds.key(main).into(), |it| Text::from_encoded(it).decode());
        let (counts, lengths) = Default::default();
        let mut chosen =
            Chosen { slowest, name: printable(&name), all, longest: 0, counts, lengths };
        let mut rank = 0;
        ranked.finish(|mut key, [copies]| {
            let [length, start, tid] = [(); 3].map(|()| take_number(&mut key));
            if drops_outside && is_outside(start, start + length) {
                return Ok(());
            }
            let own = rank..rank + copies as u64;
            (rank, chosen.longest) = (own.end, length);
            for group in [SLOW, TYPICAL] {
                let Range { start: low, end: high } = ranks[group];
                if let copies @ 1.. = own.end.min(high).saturating_sub(own.start.max(low)) {
                    chosen.counts[group] += copies;
                    chosen.lengths[group] += i128::from(copies) * i128::from(length);
                    keep(group, tid as i64, start..start + length, copies)?;
                }
            }
            Ok(())
        })?;
        Ok(chosen)
    }
}

/// The places of each group among `all` spans, shortest first. Typical are those from the 40th to
/// the 60th percentile, of the rest if the slow ones reach down that far.
fn ranks(slowest: Slowest, all: u64, long: u64) -> Pair<Range<u64>> {
    let slow = match slowest {
        // The product may come out a hair above a whole number.
        Slowest::Percent(percent) => (all as f64 * percent / 100.0 - 1e-6).ceil().max(1.0) as u64,
        Slowest::AtLeast(_) => long,
    };
    let rest = all - slow.min(all);
    let middle = |count: u64| count * 2 / 5..count - count * 2 / 5;
    [rest..all, if middle(all).end <= rest { middle(all) } else { middle(rest) }]
}

fn no_overlap(spans: &Range<u64>, recorded: &Range<u64>) -> Error {
    let shown = |it: &Range<u64>| format!("{} to {}", Time::new(it.start, 3), Time::new(it.end, 3));
    let remedy = match (spans.start >= DATES, recorded.start >= DATES) {
        (true, false) => "the spans' times look like dates, so log CLOCK_MONOTONIC, in seconds",
        (false, true) => "the records' times look like dates, so record with `pscat-run --wall`",
        _ => {
            "take both from one run, log CLOCK_MONOTONIC in seconds, and record with pscat-run or \
            `perf record -k mono`"
        }
    };
    Error::invalid(format!(
        "the clocks do not overlap: the spans are from {}, and the wall time from {}; {remedy}",
        shown(spans),
        shown(recorded)
    ))
}
