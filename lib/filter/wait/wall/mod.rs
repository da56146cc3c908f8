//! Where each thread's wall time went.
//!
//! ```text
//!      running      |   sleeping    |   runnable   |   running
//!   clock samples   ^ sched_switch  ^ sched_waking ^ switch-in, or a
//!                     switch-out                     sched_switch to it
//! ```
//!
//! A recording of one program has a `sched_switch` only where one of its own threads leaves a CPU,
//! so it takes the switch records to see them come back. Where a recording has those, they give
//! all the times, and the `sched_switch` just before a `switch-out` gives its stack and state.

mod clock;
mod ids;
mod running;
mod thread;
mod threads;
mod waker;

pub use self::running::OnCpu;
use self::thread::{State, Switch};
use self::threads::Threads;
use super::start::WaitWriter;
use super::{Calls, Moment, Pairing, Probe, lacks_field, payload_of, tid_of};
use crate::io::{Diagnostics, Error, Result, plural};
use crate::record::{Record, event, payload};

const RECORD: &str = "`perf record -e cpu-clock -e sched:sched_switch -e sched:sched_waking \
    --switch-events -g COMMAND`";
const READ: &str = "`pscat-data --switches` or \
    `perf script --show-switch-events --show-lost-events --ns | pscat --switches`";

#[derive(Clone, Copy)]
pub enum WallEvent {
    Clock,
    SchedSwitch,
    SwitchOut,
    SwitchIn,
    /// Recorded by the waker.
    Waking,
    /// Recorded later, and maybe on the CPU that the thread is to run on.
    Wakeup,
    WakeupNew,
    /// What else `perf sched record` records. The switches say all that these do.
    Redundant,
    Call(Probe),
}

pub struct Wall {
    threads: Threads,
    /// The base name of the first clock. A second would count the same time again.
    clock: Option<Vec<u8>>,
    has_sched_switch: bool,
    calls: Option<Calls>,
}

impl Wall {
    pub fn new(on_cpu: OnCpu) -> Wall {
        Wall { threads: Threads::new(on_cpu), clock: None, has_sched_switch: false, calls: None }
    }

    /// Times these too.
    pub fn with_calls(self, calls: Option<Calls>) -> Wall {
        Wall { calls, ..self }
    }

    fn sched_switch(
        &mut self,
        record: &Record<'_>,
        now: Moment,
        out: &mut WaitWriter,
    ) -> Result<()> {
        let text = payload_of(record);
        let mut fields = payload::fields(&text);
        let mut next = |name: &[u8]| {
            let field = fields.find(|field| field.name == name);
            field.map(|field| field.value).ok_or_else(|| lacks_field(record, name))
        };
        let id = |value: &[u8], name: &[u8]| {
            payload::integer(value).ok_or_else(|| lacks_field(record, name))
        };
        let comm = next(b"prev_comm")?;
        let host_id = id(next(b"prev_pid")?, b"prev_pid")?;
        let state = State::parse(next(b"prev_state")?);
        let key = self.threads.identify(host_id, record.tid());
        let switch = Switch { record, key, comm, state };
        if state.is_none() {
            self.threads.ids.forget(host_id);
        }
        if self.threads.has_switch_records {
            return self.threads.announce(&switch, now, out);
        }
        self.threads.leave(&switch, now, out)?;
        let next_key = self.threads.ids.key(id(next(b"next_pid")?, b"next_pid")?);
        self.threads.arrive(next_key, None, now, out)
    }

    /// `waking` is the waker's record, if `record` is that.
    fn wake(
        &mut self,
        record: &Record<'_>,
        waking: Option<&Record<'_>>,
        now: Moment,
    ) -> Result<()> {
        let key = self.threads.ids.key(woken_id(record)?);
        // Without `sched_switch` nothing tells whether the id is of another namespace.
        if !self.has_sched_switch
            && !self.threads.has_name(key, payload::get(&payload_of(record), "comm"))
        {
            return Ok(());
        }
        self.threads.wake(key, waking, now)
    }

    fn warn_about_stacks(&self, diagnostics: &Diagnostics) {
        let Threads { timed, without_stack, .. } = self.threads;
        let message = match without_stack {
            0 => return,
            _ if !self.has_sched_switch => "the waits have no stacks, and uninterruptible ones \
                count as sleeping; with privileges, add `-e sched:sched_switch -g`"
                .into(),
            _ => format!(
                "no stack for {without_stack} of {}; use `perf record -g` and \
                `perf script -F+pid,+ip,+sym,+dso`",
                plural(timed, "wait")
            ),
        };
        diagnostics.warn("missing stacks", message);
    }
}

/// The host's id for the thread that a wake-up is for.
fn woken_id(record: &Record<'_>) -> Result<i64> {
    let tid = payload::get(&payload_of(record), "pid").and_then(payload::integer);
    tid.ok_or_else(|| lacks_field(record, b"pid"))
}

/// The key of the thread whose switch record this is. One that has ended has the id -1.
#[inline]
fn own_key(record: &Record<'_>) -> Result<i64> {
    Ok(tid_of(record)?.max(0))
}

impl Pairing for Wall {
    type Meaning = WallEvent;

    fn part(&mut self, event: &[u8]) -> Option<WallEvent> {
        if let Some(probe) = Probe::of_event(event).filter(|_| self.calls.is_some()) {
            return Some(WallEvent::Call(probe));
        }
        let name = event::base_name(event);
        let part = match &*name {
            b"cpu-clock" | b"task-clock" => {
                let first = self.clock.get_or_insert_with(|| name.to_vec());
                (**first == *name).then_some(WallEvent::Clock)?
            }
            b"sched:sched_switch" => WallEvent::SchedSwitch,
            b"switch-out" => WallEvent::SwitchOut,
            b"switch-in" => WallEvent::SwitchIn,
            b"sched:sched_waking" => WallEvent::Waking,
            b"sched:sched_wakeup" => WallEvent::Wakeup,
            b"sched:sched_wakeup_new" => WallEvent::WakeupNew,
            b"sched:sched_migrate_task" | b"sched:sched_process_fork" => WallEvent::Redundant,
            _ => name.starts_with(b"sched:sched_stat_").then_some(WallEvent::Redundant)?,
        };
        match part {
            WallEvent::Clock => self.threads.running.coverage.set_event(event),
            WallEvent::SchedSwitch => self.has_sched_switch = true,
            WallEvent::SwitchOut | WallEvent::SwitchIn if !self.threads.has_switch_records => {
                self.threads.expect_switch_records();
            }
            _ => {}
        }
        Some(part)
    }

    fn is_needed_each_time(part: WallEvent) -> bool {
        !matches!(part, WallEvent::Clock | WallEvent::Redundant)
    }

    #[inline]
    fn add(
        &mut self,
        part: WallEvent,
        record: &Record<'_>,
        now: Moment,
        out: &mut WaitWriter,
    ) -> Result<()> {
        match part {
            WallEvent::Clock => {
                let unsampled = record.tid().and_then(|tid| self.threads.sample(tid, now));
                self.threads.running.add_sample(record, unsampled.unwrap_or(0), now, out)
            }
            WallEvent::SchedSwitch => self.sched_switch(record, now, out),
            WallEvent::SwitchOut => self.threads.switch_out(own_key(record)?, record, now, out),
            WallEvent::SwitchIn => self.threads.arrive(own_key(record)?, Some(record), now, out),
            WallEvent::Waking => self.wake(record, Some(record), now),
            WallEvent::Wakeup => self.wake(record, None, now),
            WallEvent::WakeupNew => {
                let text = payload_of(record);
                let comm = payload::get(&text, "comm").unwrap_or_default();
                self.threads.create(woken_id(record)?, comm, now);
                Ok(())
            }
            WallEvent::Redundant => Ok(()),
            WallEvent::Call(probe) => {
                self.calls.as_mut().map_or(Ok(()), |calls| calls.add(probe, record, now, out))
            }
        }
    }

    fn finish(
        mut self,
        end: Moment,
        out: &mut WaitWriter,
        diagnostics: &Diagnostics,
    ) -> Result<()> {
        let Threads { timed, unpaired, has_switch_records, .. } = &self.threads;
        if !has_switch_records && (*timed == 0 || unpaired.mismatched > timed / 10) {
            let fault = match self.has_sched_switch {
                true => "threads leave the CPU and are not seen to come back, so waits are missing",
                false => "the input has no context switches",
            };
            let message = format!("{fault}; record with {RECORD}, and read with {READ}");
            return Err(Error::invalid(message));
        }
        self.threads.finish(end, out)?;
        self.warn_about_stacks(diagnostics);
        self.threads.running.warn(diagnostics);
        self.threads.unpaired.warn("wait", diagnostics);
        self.calls.into_iter().for_each(|calls| calls.finish(end, diagnostics));
        Ok(())
    }
}
