//! The two ids of a thread, where perf ran in a PID namespace such as a container's.
//!
//! A record's own id is then the namespace's, or 0 for a thread outside it, while the fields of
//! tracepoints have the host's ids. A `sched_switch` has both for the thread that leaves the CPU.
//!
//! Threads are kept under a *key*. That is the id in their records, and until that is known the
//! negative of their id on the host.

use super::thread::{Phase, Thread};
use super::threads::Threads;
use crate::filter::wait::Map;

#[derive(Default)]
pub struct Ids {
    /// Whether the two kinds of id have been seen to differ.
    in_namespace: bool,
    own_by_host: Map<i64, i64>,
}

impl Ids {
    /// The key of the thread that a tracepoint's field calls `host`.
    #[inline]
    pub fn key(&self, host: i64) -> i64 {
        match self.in_namespace {
            true => self.own_by_host.get(&host).copied().unwrap_or(-host.max(0)),
            false => host.max(0),
        }
    }

    /// The thread has ended, and another may get its id.
    pub fn forget(&mut self, host: i64) {
        self.own_by_host.remove(&host);
    }

    pub fn retain(&mut self, is_alive: impl Fn(i64) -> bool) {
        self.own_by_host.retain(|_, own| is_alive(*own));
    }
}

impl Threads {
    /// The key of the thread that a `sched_switch` calls `host` in a field and `own` in its record.
    #[inline]
    pub fn identify(&mut self, host: i64, own: Option<i64>) -> i64 {
        if host > 0
            && let Some(own @ 0..) = own
        {
            if own != host && !self.ids.in_namespace {
                self.enter_namespace();
            }
            if own > 0 && self.ids.key(host) != own {
                self.join(host, own);
            }
        }
        self.ids.key(host)
    }

    /// The threads that only tracepoints have named turn out to be kept under the host's ids.
    #[cold]
    fn enter_namespace(&mut self) {
        self.ids.in_namespace = true;
        let rekey = |(key, thread): (i64, Thread)| {
            let is_host_id = !self.has_switch_records || matches!(thread.phase, Phase::New(_));
            (if is_host_id { -key } else { key }, thread)
        };
        self.by_key = std::mem::take(&mut self.by_key).into_iter().map(rekey).collect();
    }

    /// Puts together what is known of a thread under its two ids.
    #[cold]
    fn join(&mut self, host: i64, own: i64) {
        self.ids.own_by_host.insert(host, own);
        let Some(by_host) = self.by_key.remove(&-host) else { return };
        if !self.has_switch_records {
            self.by_key.insert(own, by_host);
        } else if let Some(thread) = self.by_key.get_mut(&own)
            && let (Phase::New(made), Phase::On(came_on)) = (by_host.phase, thread.phase)
            && made.time <= came_on.time
            && let Some(nanos) = came_on.since(made)
        {
            // Its first turn seemed to end a wait without a start.
            thread.first_wait = Some((made.time, nanos));
            self.unpaired.without_start = self.unpaired.without_start.saturating_sub(1);
        }
    }

    /// Whether the thread had this name when it last left a CPU, as far as can be told.
    pub fn has_name(&self, key: i64, name: Option<&[u8]>) -> bool {
        let known = self.by_key.get(&key).map(|thread| thread.start.comm.as_text());
        known.zip(name).is_none_or(|(known, name)| known.is_empty() || *known.decode() == *name)
    }
}
