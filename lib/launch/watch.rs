//! When a recording is to stop.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use signal_hook::consts::SIGTERM;

use super::{Ending, cannot};
use crate::io::{Output, Result, interrupt};

const TICK: Duration = Duration::from_millis(10);

pub(super) struct Watch {
    duration: Option<Duration>,
    is_terminated: Arc<AtomicBool>,
    is_given_up: AtomicBool,
}

impl Watch {
    /// From here on, Ctrl-C and `SIGTERM` stop the recording and not this process.
    pub fn new(duration: Option<Duration>) -> Result<Watch> {
        interrupt::defer();
        let is_terminated = Arc::default();
        signal_hook::flag::register(SIGTERM, Arc::clone(&is_terminated))
            .map_err(|err| cannot("catch SIGTERM", &err))?;
        Ok(Watch { duration, is_terminated, is_given_up: false.into() })
    }

    /// Gives the next recording this much time.
    pub fn allow(&mut self, duration: Duration) {
        self.duration = Some(duration);
    }

    /// Stops the recording, since its samples have nowhere to go.
    pub fn give_up(&self) {
        self.is_given_up.store(true, Ordering::SeqCst);
    }

    /// The ending that a signal has asked for, if one has come.
    pub fn signalled(&self) -> Option<Ending> {
        if self.is_terminated.load(Ordering::SeqCst) {
            return Some(Ending::Terminated);
        }
        interrupt::has_come().then_some(Ending::Stopped)
    }

    /// Lets a recording that starts now go on. Returns whether it ended before it was to stop.
    pub fn until(&self, mut has_ended: impl FnMut() -> bool) -> bool {
        let limit = self.duration.unwrap_or(Duration::MAX);
        let must_stop = || self.signalled().is_some() || self.is_given_up.load(Ordering::SeqCst);
        wait_until(limit, || must_stop() || has_ended()) && !must_stop()
    }
}

/// Waits for `is_so`, and returns whether it came within `limit`.
pub(super) fn wait_until(limit: Duration, mut is_so: impl FnMut() -> bool) -> bool {
    let started = Instant::now();
    while !is_so() {
        if started.elapsed() >= limit {
            return false;
        }
        std::thread::sleep(TICK);
    }
    true
}

/// After Ctrl-C, the next tool of a pipeline gives up on a silent pipe, and a recorder may need
/// longer than that to write its profile. So it is sent an empty line, which it skips, each second.
pub(super) struct Heartbeat {
    out: Output,
    last: Instant,
}

impl Heartbeat {
    pub fn new(out: &Output) -> Heartbeat {
        Heartbeat { out: out.clone(), last: Instant::now() }
    }

    /// To be called often while there is nothing to write.
    pub fn beat(&mut self) {
        if !interrupt::has_come() {
            self.last = Instant::now();
        } else if self.last.elapsed() >= Duration::from_secs(1) {
            self.last = Instant::now();
            // If the pipe is closed, writing the records will show it.
            let _ = self.out.write_line(b"").and_then(|()| self.out.flush());
        }
    }

    /// Does `work`, which writes nothing, on another thread.
    pub fn during<T: Send>(mut self, work: impl FnOnce() -> T + Send) -> T {
        std::thread::scope(|scope| {
            let worker = scope.spawn(work);
            wait_until(Duration::MAX, || {
                self.beat();
                worker.is_finished()
            });
            worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })
    }
}
