//! Where a program waited.
//!
//! The stack of every wait ends in the same few functions of the kernel. The frame that tells one
//! wait from another is the last one before the kernel and the language's runtime.

use super::ranked::{Ranked, top};
use crate::filter::runtime;
use crate::io::Result;
use crate::output::top::Top;
use crate::profile::key::Key;
use crate::profile::{Events, Weighed};
use crate::record::{Column, Frame, Record, Sample, Text, UNKNOWN, marker, span};
use crate::tally::Budget;

/// The leaves of waits, for the records that have no tag to say what their thread was doing.
const SCHEDULER: &[&str] = &["schedule", "finish_task_switch", "perf_trace_sched_switch"];

/// The frame that a wait is charged to.
pub(super) struct Waiter<'a> {
    /// 1 for the root.
    pub depth: usize,
    /// None if the wait has no stack.
    frame: Option<Frame<'a>>,
}

impl<'a> Waiter<'a> {
    /// There is none unless `record` is a wait.
    #[inline]
    pub fn of(record: &Record<'a>) -> Result<Option<Waiter<'a>>> {
        if !is_wait(record) {
            return Ok(None);
        }
        // The program's own frame is best, then the runtime's. A thread of the kernel has neither.
        let (mut own, mut user, mut kernel) = (None, None, None);
        let mut nameless = Some(Waiter { depth: 1, frame: None });
        let mut is_in_kernel = false;
        for (depth, frame) in (1..).zip(record.frames_with(&[Column::Dsos])?) {
            is_in_kernel = is_in_kernel || runtime::is_kernel(&frame);
            let best = match frame.symbol {
                name if [UNKNOWN, marker::SKIPPED, marker::TRUNCATED].contains(&name) => {
                    &mut nameless
                }
                name if is_scheduler(name) && is_in_kernel => &mut nameless,
                _ if is_in_kernel => &mut kernel,
                _ if !runtime::is_own(&frame) => &mut user,
                _ => &mut own,
            };
            *best = Some(Waiter { depth, frame: Some(frame) });
        }
        Ok(own.or(user).or(kernel).or(nameless))
    }
}

#[inline]
fn is_wait(record: &Record<'_>) -> bool {
    if record.event() == "offcpu-time" {
        return true;
    }
    record.event() == span::WALL
        && match record.tag("state") {
            Some(state) => state != "running",
            None => is_scheduler(record.leaf_symbol()),
        }
}

fn is_scheduler(name: Text<'_>) -> bool {
    let name = name.as_encoded();
    runtime::starts_with_any(name.strip_prefix(b"__").unwrap_or(name), SCHEDULER)
}

/// Ranks functions by the waits that are charged to them.
pub(super) struct Waiters {
    top: Top,
    sample: Sample,
    line: Vec<u8>,
}

impl Waiters {
    pub fn new(budget: &Budget) -> Waiters {
        Waiters { top: top(Key::Symbol, budget), sample: Sample::default(), line: Vec::new() }
    }

    pub fn add(&mut self, waiter: &Waiter<'_>, weighed: Weighed) -> Result<()> {
        self.sample.stack.clear();
        waiter.frame.into_iter().for_each(|frame| self.sample.stack.push(frame));
        self.line.clear();
        self.sample.write_to(&mut self.line)?;
        self.top.add(&Record::parse(self.line.trim_ascii_end())?, weighed)
    }

    pub fn finish(self, events: &Events, limit: usize) -> Result<Ranked> {
        Ranked::new(self.top, events, limit)
    }
}
