//! Turns spans of time, which come in any order, into the stacks that they form by nesting.
//!
//! ```text
//! main  |--------------|      main; main;parse; main;parse;read; main
//! parse    |-------|
//! read         |---|
//! ```
//!
//! A span comes whole, or as an opening and a closing. One sort pairs those up, and a second puts
//! all spans in the order of their starts. Times are in billionths of any unit. Spans nest only
//! within their track, which is a thread.

use std::cmp::Reverse;

use super::{BILLION, DEEPEST, SORT_BUDGET, StackId, StackTree, too_deep};
use crate::io::Result;
use crate::read::room::Room;
use crate::tally::Sorter;

/// The end of a span that has none.
pub const NEVER: i128 = i128::MAX;

/// Times this close may be one that was rounded in two ways, as by dotnet-trace.
const INSTANT: i128 = BILLION / 10_000;

#[derive(Clone, Copy, Default)]
pub struct Span {
    pub track: u32,
    pub start: i128,
    pub end: i128,
    pub frame: u32,
    /// Any number that the reader wants to have back.
    pub detail: u32,
    /// Where it is in the file.
    pub offset: u64,
}

/// What keeps openings and closings from being nested pairs.
#[derive(Clone, Copy, PartialEq)]
pub enum Mismatch {
    /// A closing names no frame that is open.
    NotOpen,
    NeverClosed,
    OutlivesCaller,
}

/// What to do about a closing that names no frame which is open.
#[derive(Clone, Copy, PartialEq)]
pub enum StrayClosing {
    ClosesInnermost,
    /// Nothing after it can be trusted, so all spans end there.
    EndsAll,
}

/// A time during which a stack stays the same.
pub struct Stretch {
    /// The innermost span, cut to that time.
    pub span: Span,
    pub stack: StackId,
}

pub struct Spans {
    /// Openings, which end [`NEVER`], and closings, which end as they start.
    halves: Sorter,
    whole: Sorter,
    tracks: Vec<Track>,
    /// How much more often a whole span came right after one inside it than right before.
    callers_last: i64,
    room: Room,
}

#[derive(Default)]
struct Track {
    /// The latest time of any of its events.
    latest: Option<i128>,
    /// The start and end of the whole span that came last.
    previous: Option<(i128, i128)>,
    /// Outermost first.
    open: Vec<OpenSpan>,
    /// How far it has been played.
    now: i128,
}

#[derive(Clone, Copy)]
struct OpenSpan {
    span: Span,
    /// The earliest end among this span and its callers.
    first_end: i128,
    /// The stack that ends in it, once that has been needed.
    stack: Option<StackId>,
}

impl Spans {
    pub fn new(room: &Room) -> Spans {
        Spans {
            halves: Sorter::new(SORT_BUDGET),
            whole: Sorter::new(SORT_BUDGET),
            tracks: Vec::new(),
            callers_last: 0,
            room: room.clone(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.tracks.is_empty()
    }

    /// Whether the writer puts a span after those inside it, as it does if it waits for the end.
    pub fn has_callers_last(&self) -> bool {
        self.callers_last > 0
    }

    /// The latest time of any event.
    pub fn latest(&self) -> Option<i128> {
        self.tracks.iter().filter_map(|track| track.latest).max()
    }

    #[inline]
    pub fn add(&mut self, span: Span) -> Result<()> {
        let track = self.track_of(&span)?;
        if let Some((start, end)) = track.previous.replace((span.start, span.end)) {
            self.callers_last += i64::from(span.start < start && end <= span.end);
            self.callers_last -= i64::from(start < span.start && span.end <= end);
        }
        span.push_unless_empty(&mut self.whole)
    }

    /// Adds a span that lasts until it is closed.
    #[inline]
    pub fn open(&mut self, span: Span) -> Result<()> {
        self.add_half(Span { end: NEVER, ..span })
    }

    /// Ends the innermost span of the same frame at the start of `span`.
    #[inline]
    pub fn close(&mut self, span: Span) -> Result<()> {
        self.add_half(Span { end: span.start, ..span })
    }

    fn add_half(&mut self, span: Span) -> Result<()> {
        self.track_of(&span)?;
        span.push(&mut self.halves)
    }

    fn track_of(&mut self, span: &Span) -> Result<&mut Track> {
        while self.tracks.len() <= span.track as usize {
            self.room.add::<Track>(0)?;
            self.tracks.push(Track::default());
        }
        let track = &mut self.tracks[span.track as usize];
        track.latest =
            track.latest.max(Some(if span.end == NEVER { span.start } else { span.end }));
        Ok(track)
    }

    /// Makes whole spans of the openings and closings. `report` is told of each that does not fit,
    /// with its offset.
    pub fn pair(
        &mut self,
        stray: StrayClosing,
        mut report: impl FnMut(Mismatch, u64),
    ) -> Result<()> {
        let Spans { halves, whole, tracks, room, .. } = self;
        let mut ended_at = None;
        halves.drain(u64::MAX, |_, record| {
            let Some(half) = Span::decode(record).filter(|_| ended_at.is_none()) else {
                return Ok(());
            };
            let track = &mut tracks[half.track as usize];
            if half.end == NEVER {
                return track.push(half, room);
            }
            let mut depth = track.open.iter().rposition(|it| it.span.frame == half.frame);
            if depth.is_none() && stray == StrayClosing::ClosesInnermost {
                depth = track.open.len().checked_sub(1);
            }
            let Some(depth) = depth else {
                report(Mismatch::NotOpen, half.offset);
                ended_at = (stray == StrayClosing::EndsAll).then_some(half.start);
                return Ok(());
            };
            let OpenSpan { span, first_end, .. } = track.open.remove(depth);
            // The events of one instant may close a frame before those that it called, or open
            // the next one before it.
            let is_rounding = (span.start + 1..span.start + INSTANT).contains(&first_end);
            if first_end < half.start - INSTANT && !is_rounding {
                report(Mismatch::OutlivesCaller, span.offset);
            }
            if let Some(callee) = track.open.get_mut(depth) {
                callee.first_end = callee.first_end.min(half.start);
            }
            Span { end: half.start, ..span }.push_unless_empty(whole)
        })?;
        for OpenSpan { span, .. } in tracks.iter_mut().flat_map(|track| track.open.drain(..)) {
            report(Mismatch::NeverClosed, span.offset);
            Span { end: ended_at.unwrap_or(NEVER), ..span }.push_unless_empty(whole)?;
        }
        Ok(())
    }

    /// Calls `visit` with the stretches of each track in their order, with `root` under every
    /// stack. A span without an end lasts until `end`, or else the last event of its track.
    ///
    /// A span that outlasts its caller goes on without it. Returns how many overlap so by more
    /// than one unit, which rounding would explain.
    pub fn play(
        self,
        tree: &mut StackTree,
        root: StackId,
        end: Option<i128>,
        mut visit: impl FnMut(&StackTree, Stretch) -> Result<()>,
    ) -> Result<u64> {
        let has_callers_last = self.has_callers_last();
        let Spans { whole, mut tracks, room, .. } = self;
        let mut crossings = 0;
        let mut start_all = |starting: &mut Vec<Span>| {
            starting.iter_mut().filter(|span| span.end == NEVER).for_each(|span| {
                span.end = end.or(tracks[span.track as usize].latest).unwrap_or(span.start);
            });
            // Only the file's order tells which of two equal spans is the caller.
            let place = |span: &Span| if has_callers_last { !span.offset } else { span.offset };
            starting.sort_unstable_by_key(|it| (it.start, Reverse(it.end), place(it)));
            starting.drain(..).try_for_each(|span| {
                let track = &mut tracks[span.track as usize];
                track.play_until(span.start, tree, root, &mut visit)?;
                let callers_end = track.open.last().map_or(NEVER, |caller| caller.first_end);
                let crosses = (span.start + BILLION + 1..span.end - BILLION).contains(&callers_end);
                crossings += u64::from(crosses);
                track.push(span, &room)
            })
        };
        let (mut starting, mut last_key) = (Vec::new(), 0);
        whole.finish(|key, record| {
            if std::mem::replace(&mut last_key, key) != key {
                start_all(&mut starting)?;
            }
            count_growth(&starting, &room)?;
            starting.extend(Span::decode(record));
            Ok(())
        })?;
        start_all(&mut starting)?;
        for track in &mut tracks {
            track.play_until(NEVER, tree, root, &mut visit)?;
        }
        Ok(crossings)
    }
}

/// Call it before adding to a list that also shrinks.
#[inline]
fn count_growth<T>(list: &Vec<T>, room: &Room) -> Result<()> {
    if list.len() == list.capacity() { room.take(size_of_val(&list[..])) } else { Ok(()) }
}

impl Track {
    #[inline]
    fn push(&mut self, span: Span, room: &Room) -> Result<()> {
        if self.open.len() == DEEPEST {
            return Err(too_deep(span.offset));
        }
        count_growth(&self.open, room)?;
        let callers_end = self.open.last().filter(|_| span.end != NEVER).map(|it| it.first_end);
        let first_end = callers_end.map_or(span.end, |it| it.min(span.end));
        self.open.push(OpenSpan { span, first_end, stack: None });
        Ok(())
    }

    fn play_until(
        &mut self,
        time: i128,
        tree: &mut StackTree,
        root: StackId,
        visit: &mut impl FnMut(&StackTree, Stretch) -> Result<()>,
    ) -> Result<()> {
        while let Some(&OpenSpan { span, first_end, .. }) = self.open.last() {
            let end = first_end.min(time);
            if end > self.now {
                let stack = self.stack(tree, root)?;
                visit(tree, Stretch { span: Span { start: self.now, end, ..span }, stack })?;
                self.now = end;
            }
            if first_end > time {
                break;
            }
            self.remove_ended(first_end);
        }
        self.now = time;
        Ok(())
    }

    fn stack(&mut self, tree: &mut StackTree, root: StackId) -> Result<StackId> {
        let known = self.open.iter().rposition(|it| it.stack.is_some());
        let mut stack = known.and_then(|depth| self.open[depth].stack).unwrap_or(root);
        for open in &mut self.open[known.map_or(0, |depth| depth + 1)..] {
            stack = tree.call(stack, open.span.frame, open.span.offset)?;
            open.stack = Some(stack);
        }
        Ok(stack)
    }

    /// Removes the spans that end at `time`. Any that they called and that go on move up.
    fn remove_ended(&mut self, time: i128) {
        let outermost = self.open.partition_point(|it| it.first_end > time);
        let mut len = outermost;
        for depth in outermost..self.open.len() {
            let span = self.open[depth].span;
            if span.end > time {
                let callers_end = self.open[..len].last().map_or(NEVER, |it| it.first_end);
                self.open[len] =
                    OpenSpan { span, first_end: callers_end.min(span.end), stack: None };
                len += 1;
            }
        }
        self.open.truncate(len);
    }
}

impl Span {
    #[inline]
    fn push_unless_empty(self, sorter: &mut Sorter) -> Result<()> {
        if self.end > self.start { self.push(sorter) } else { Ok(()) }
    }

    #[inline]
    fn push(self, sorter: &mut Sorter) -> Result<()> {
        // The key sorts as the start does, to 53 bits.
        let bits = (self.start as f64).to_bits();
        let key = if self.start < 0 { !bits } else { bits | 1 << 63 };
        let numbers = [self.track, self.frame, self.detail].map(i128::from);
        let ids = numbers[0] << 64 | numbers[1] << 32 | numbers[2];
        let record = [self.start, self.end, ids, self.offset.into()];
        sorter.push(key, record.map(i128::to_le_bytes).as_flattened())
    }

    fn decode(record: &[u8]) -> Option<Span> {
        let [start, end, ids, offset] =
            record.as_chunks().0.first_chunk()?.map(i128::from_le_bytes);
        let [track, frame, detail] = [64, 32, 0].map(|shift| (ids >> shift) as u32);
        Some(Span { track, start, end, frame, detail, offset: offset as u64 })
    }
}
