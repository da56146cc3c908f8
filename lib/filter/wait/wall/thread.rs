//! What one thread is doing, and the records of its wait.

use crate::filter::wait::Moment;
use crate::filter::wait::start::{Span, Start, WaitWriter, push_plain};
use crate::io::Result;
use crate::record::{Tags, Time, payload};

/// The tags that a record of `wall_ns` does not take from the input.
pub const DROPPED_TAGS: &[&str] = &[payload::TAG, "state"];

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
        Span { event: "wall_ns", time, nanos, category: self.name(), tags }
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
    /// The tags that say who woke it.
    pub waker: Tags,
    /// The start and length of a new thread's first wait, until a record of its own gives its pid.
    pub first_wait: Option<(Time, u64)>,
}

impl Thread {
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

    /// Writes the first wait if it is held, under the name and ids that the thread now has.
    #[inline]
    pub fn write_first_wait(&mut self, out: &mut WaitWriter) -> Result<()> {
        let Some((time, nanos)) = self.first_wait.take() else { return Ok(()) };
        let (mut who, mut tags) = (Start::default(), Tags::default());
        who.set_without_frames(&self.start);
        out.write(&who, &State::Runnable.span(time, nanos, &Tags::default(), &mut tags))
    }
}
