//! Where a program waited.
//!
//! The stack of every wait ends in the same few functions of the kernel. The frame that tells one
//! wait from another is the last one before the kernel and the language's runtime.

use super::ranked::{Ranked, top};
use crate::io::Result;
use crate::output::top::Top;
use crate::profile::key::Key;
use crate::profile::{Events, Weighed};
use crate::record::{Column, Frame, Record, Sample, UNKNOWN, dso, marker, span};
use crate::tally::Budget;

/// The leaves of waits, for the records that have no tag to say what their thread was doing.
const SCHEDULER: &[&str] = &["schedule", "finish_task_switch", "perf_trace_sched_switch"];

/// How the names start of the files and the functions that programs wait through.
const RUNTIME_FILES: &[&str] = &[
    "libc.so",
    "libc-",
    "libpthread",
    "libstdc++",
    "libc++",
    "ld-musl",
    "ld-linux",
    "[vdso",
    "libjvm",
];
const RUNTIME_FUNCTIONS: &[&str] = &[
    "std::",
    "<std::",
    "core::",
    "runtime.",
    "sync.",
    "syscall.",
    "internal/",
    "pthread_",
    "lll_",
    "GI_",
    "futex_",
    "java.",
    "jdk.",
    "sun.",
    "java/",
    "jdk/",
    "sun/",
];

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
            is_in_kernel = is_in_kernel || is_kernels(&frame);
            let best = match frame.symbol {
                name if [UNKNOWN, marker::SKIPPED, marker::TRUNCATED].contains(&name) => {
                    &mut nameless
                }
                name if starts_with_any(name.as_encoded(), SCHEDULER) && is_in_kernel => {
                    &mut nameless
                }
                _ if is_in_kernel => &mut kernel,
                _ if is_runtimes(&frame) => &mut user,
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
            None => starts_with_any(record.leaf_symbol().as_encoded(), SCHEDULER),
        }
}

/// bcc and bpftrace name no files, so there the kernel is known by the ways into it.
fn is_kernels(frame: &Frame<'_>) -> bool {
    const ENTRIES: &[&str] = &["entry_SYSCALL", "asm_sysvec_", "asm_exc_", "asm_common_", "el0t_"];
    dso::is_kernel(frame.dso.as_encoded()) || starts_with_any(frame.symbol.as_encoded(), ENTRIES)
}

fn is_runtimes(frame: &Frame<'_>) -> bool {
    // A JVM's map puts the type of the result first: `void java.lang.Thread.sleep(long)`.
    let name = frame.symbol.as_encoded();
    let is_jit = dso::is_jit(frame.dso.as_encoded());
    let start = memchr::memchr(b' ', name).filter(|_| is_jit).map_or(0, |space| space + 1);
    starts_with_any(dso::base_name(frame.dso.as_encoded()), RUNTIME_FILES)
        || starts_with_any(&name[start..], RUNTIME_FUNCTIONS)
}

/// Leading underscores do not count.
fn starts_with_any(name: &[u8], starts: &[&str]) -> bool {
    let name = &name[name.iter().take_while(|byte| **byte == b'_').count()..];
    let mut starts = starts.iter().map(|start| start.as_bytes());
    starts.any(|start| name.first() == start.first() && name.starts_with(start))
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
