//! When each thread began and ceased to be running or runnable.

use std::ops::Range;

use crate::filter::wait::stretch::{Activity, longest_unsampled};
use crate::io::Result;

#[derive(Clone, Copy)]
pub enum Change {
    Starts,
    Stops,
    /// Nothing more of the thread follows.
    Ends,
}

impl Change {
    pub const ALL: [Change; 3] = [Change::Starts, Change::Stops, Change::Ends];
}

/// Takes what is known in the order of the threads, and then of time.
pub struct Turns<F> {
    longest_gap: u64,
    tell: F,
    thread: Option<Progress>,
}

#[derive(Clone, Copy)]
struct Progress {
    tid: i64,
    is_active: bool,
    /// What the thread did is known up to here.
    known: u64,
    /// And it is taken to run up to here, if nothing else is heard.
    reach: u64,
}

impl<F: FnMut(u64, i64, Change) -> Result<()>> Turns<F> {
    /// `period` is the clock's, or 0.
    pub fn new(period: u64, tell: F) -> Turns<F> {
        Turns { longest_gap: longest_unsampled(period), tell, thread: None }
    }

    /// `kind` is `None` for a run.
    pub fn add(&mut self, tid: i64, times: Range<u64>, kind: Option<Activity>) -> Result<()> {
        if self.thread.is_some_and(|thread| thread.tid != tid) {
            self.end_thread()?;
        }
        let new = Progress { tid, is_active: false, known: times.start, reach: times.start };
        let mut thread = self.thread.unwrap_or(new);
        let Progress { known, reach, .. } = thread;
        let start = times.start.max(known);
        if start > reach.saturating_add(self.longest_gap) {
            self.turn(&mut thread, false, reach)?;
        } else if start > known {
            self.turn(&mut thread, true, known)?;
        }
        match kind {
            Some(Activity::Sample) => {
                self.turn(&mut thread, true, start)?;
                (thread.known, thread.reach) = (start, thread.reach.max(times.end));
            }
            _ if times.end > start => {
                self.turn(&mut thread, kind != Some(Activity::Blocked), start)?;
                (thread.known, thread.reach) = (times.end, times.end);
            }
            _ => {}
        }
        // A run that was measured ends where it does, whatever its last sample claims.
        if start > times.start {
            thread.reach = thread.known;
        }
        self.thread = Some(thread);
        Ok(())
    }

    fn turn(&mut self, thread: &mut Progress, is_active: bool, time: u64) -> Result<()> {
        if std::mem::replace(&mut thread.is_active, is_active) == is_active {
            return Ok(());
        }
        (self.tell)(time, thread.tid, if is_active { Change::Starts } else { Change::Stops })
    }

    fn end_thread(&mut self) -> Result<()> {
        self.thread.take().map_or(Ok(()), |it| (self.tell)(it.reach, it.tid, Change::Ends))
    }

    pub fn finish(mut self) -> Result<()> {
        self.end_thread()
    }
}
