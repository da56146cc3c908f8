//! What one thread is doing, and the records of its wait.

use super::waker;
use crate::filter::wait::Moment;
use crate::filter::wait::start::{OPEN_TAG, Span, Start, WaitWriter, push_open, push_plain};
use crate::io::Result;
use crate::record::{Record, Tags, Time, payload, span};

/// The tags that a record of `wall_ns` does not take from the input.
pub const DROPPED_TAGS: &[&str] = &[payload::TAG, "state", OPEN_TAG];

/// How many nanoseconds before its switch a wake-up can come and still end the sleep. One that
/// came earlier kept the thread from sleeping at all. Where all wake-ups are recorded, the lack of
/// a later one bears this out, and more time is allowed.
const EARLIEST_WAKE: u64 = 20_000;
const EARLIEST_WAKE_OF_ALL: u64 = 1_000_000;

/// A `sched_switch`, as it concerns the thread that leaves the CPU.
pub struct Switch<'a> {
    pub record: &'a Record<'a>,
    /// See [`super::ids`].
    pub key: i64,
    pub comm: &'a [u8],
    /// `None` if the thread has ended.
    pub state: Option<State>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum State {
    Running,
    Runnable,
    Sleeping,
    Uninterruptible,
}

impl State {
    /// The state that `prev_state` of a `sched_switch` stands for, or `None` if the thread has ended.
    pub fn parse(letters: &[u8]) -> Option<State> {
        match letters {
            [b'X' | b'Z' | b'x', ..] => None,
            [b'R', ..] => Some(State::Runnable),
            // Before Linux 4.14 an idle kernel thread, which is now `I`, was `D|N`.
            [b'D', flags @ ..] if !flags.contains(&b'N') => Some(State::Uninterruptible),
            _ => Some(State::Sleeping),
        }
    }

    fn name(self) -> &'static str {
        match self {
            State::Running => "running",
            State::Runnable => "runnable",
            State::Sleeping => "sleeping",
            State::Uninterruptible => "uninterruptible",
        }
    }

    /// A span in this state, with the tags `more`. It keeps its tags in `tags`.
    #[inline]
    pub fn span<'a>(self, time: Time, nanos: u64, more: &Tags, tags: &'a mut Tags) -> Span<'a> {
        tags.clear();
        push_plain(tags, "state", self.name());
        tags.append(more);
        Span { event: span::WALL, time, nanos, category: self.name(), tags }
    }
}

#[derive(Clone, Copy, Default)]
pub enum Phase {
    /// No switch of it has been timed yet.
    #[default]
    Unknown,
    /// It was made at this moment, and waits for its first turn.
    New(Moment),
    On(Moment),
    Off(Moment, State),
    /// Its last `sched_switch` has come, and the switch record that repeats it has not.
    Ended(Moment),
}

#[derive(Default)]
pub struct Thread {
    pub phase: Phase,
    /// Its last clock sample since it came onto the CPU.
    pub sampled: Option<Moment>,
    /// Where it last left a CPU.
    pub start: Start,
    /// What a `sched_switch` said of the switch whose own record is still to come.
    pub announced: Option<(Moment, State)>,
    /// When its sleep ended, if that was recorded.
    pub woken: Option<Time>,
    /// A wake-up that came while it was on a CPU, and may be for the sleep that it was going into.
    pub woken_early: Option<Time>,
    /// Whether its last switch may have been its end, for all that the recording says.
    pub may_have_ended: bool,
    /// The tags that say who woke it.
    pub waker: Tags,
    /// The start and length of a new thread's first wait, until a record of its own gives its pid.
    pub first_wait: Option<(Time, u64)>,
}

impl Thread {
    /// Takes the place where it leaves the CPU from `switch`.
    #[inline]
    pub fn stop_at(&mut self, switch: &Switch<'_>) {
        self.start.set(switch.record, DROPPED_TAGS);
        // A thread is recorded without its name if it has ended, with the id -1, and if it is
        // outside the namespace, with the id 0.
        if self.start.tid != Some(switch.key) {
            self.start.comm.set(switch.comm);
            self.start.tid = Some(switch.key).filter(|key| *key > 0);
            self.start.pid = self.start.pid.filter(|pid| *pid != 0);
        }
    }

    /// Forgets the wake-ups that are not for the sleep that starts `now`.
    #[inline]
    pub fn start_sleep(&mut self, now: Moment, has_all_wakes: bool) {
        let most = if has_all_wakes { EARLIEST_WAKE_OF_ALL } else { EARLIEST_WAKE };
        self.woken = None;
        self.woken_early.take_if(|woken| now.time.nanos() - woken.nanos() > most);
    }

    /// Ends the sleep of this thread, whose key is `key`. `waking` is as for `Threads::wake`.
    #[inline]
    pub fn wake(&mut self, key: i64, waking: Option<&Record<'_>>, now: Moment) -> Result<()> {
        match (self.announced, self.phase) {
            (Some((_, state)), _) | (None, Phase::Off(_, state)) => {
                if state == State::Runnable || self.woken.is_some() {
                    return Ok(());
                }
                if waking.is_none() && self.woken_early.is_some() {
                    self.woken = self.woken_early;
                    return Ok(());
                }
                self.woken = Some(now.time);
            }
            // A waker on another CPU does not wait for the thread to leave its own. If the
            // wake-up is completed before the switch, the thread did not go to sleep.
            (None, Phase::On(_)) => {
                let is_other = waking.is_some_and(|waker| waker.tid() != Some(key));
                self.woken_early = is_other.then_some(now.time);
            }
            _ => return Ok(()),
        }
        self.waker.clear();
        waking.map_or(Ok(()), |record| waker::push_tags(record, &mut self.waker))
    }

    /// Writes the wait that began at `time` in `state`. If the thread is known to have been woken,
    /// the rest of the wait was for a CPU. `tags` is room to work in.
    #[inline]
    pub fn write_wait(
        &self,
        state: State,
        time: Time,
        nanos: u64,
        tags: &mut Tags,
        out: &mut WaitWriter,
    ) -> Result<()> {
        let none = Tags::default();
        match self.woken {
            _ if state == State::Runnable => {
                out.write(&self.start, &state.span(time, nanos, &none, tags))
            }
            None => {
                let mut unseen = none;
                push_plain(&mut unseen, "wakeup", "unseen");
                out.write(&self.start, &state.span(time, nanos, &unseen, tags))
            }
            Some(woken) => {
                // It can be woken between its `sched_switch` and its switch record.
                let woken = if woken.nanos() < time.nanos() { time } else { woken };
                let asleep = woken.nanos() - time.nanos();
                out.write(&self.start, &state.span(time, asleep, &self.waker, tags))?;
                out.write(&self.start, &State::Runnable.span(woken, nanos - asleep, &none, tags))
            }
        }
    }

    /// Writes the wait that began at `time` in `state`, and had not ended after `nanos`.
    pub fn write_open_wait(
        &self,
        state: State,
        time: Time,
        nanos: u64,
        out: &mut WaitWriter,
    ) -> Result<()> {
        let (mut open, mut tags) = Default::default();
        push_open(&mut open);
        let Some(woken) = self.woken.map(|woken| woken.max(time)) else {
            return out.write(&self.start, &state.span(time, nanos, &open, &mut tags));
        };
        let asleep = woken.nanos() - time.nanos();
        out.write(&self.start, &state.span(time, asleep, &self.waker, &mut tags))?;
        out.write(&self.start, &State::Runnable.span(woken, nanos - asleep, &open, &mut tags))
    }

    /// Writes the first wait if it is held, under the name and ids that the thread now has.
    #[inline]
    pub fn write_first_wait(&mut self, out: &mut WaitWriter) -> Result<()> {
        let Some((time, nanos)) = self.first_wait.take() else { return Ok(()) };
        let (mut who, mut tags) = (Start::default(), Tags::default());
        who.set_without_frames(&self.start);
        out.write(&who, &State::Runnable.span(time, nanos, &Tags::default(), &mut tags))
    }
}
