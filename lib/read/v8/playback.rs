//! Puts the samples of CPU profiles in time order, and makes each last until the next.

use foldhash::HashMap;

use super::nodes::NodeStacks;
use crate::format::Sink;
use crate::io::{Error, Result};
use crate::read::json::{FirstDamage, SORT_BUDGET, Spooled, StackCursor, StackId, time_stamp};
use crate::record::{Sample, TextBuf, Unit};
use crate::tally::Sorter;

/// One thread's profile. Times are in nanoseconds.
#[derive(Default)]
pub(super) struct ProfiledThread {
    pub pid: Option<i64>,
    pub tid: Option<i64>,
    /// What the times of its samples count from, if that is known.
    pub start: Option<i64>,
    pub end: Option<i64>,
    pub stacks: NodeStacks,
    /// The stack for samples whose node is missing, where that is not damage.
    pub fallback: Option<StackId>,
}

impl ProfiledThread {
    /// The stack of the node that a sample names.
    pub fn stack(&self, node: Spooled, damage: &mut FirstDamage) -> Option<StackId> {
        let stack = self.stacks.by_id.get(&(node.value as i64)).copied().or(self.fallback);
        if stack.is_none() {
            let what = format_args!("a sample is of node {}, which is missing", node.value);
            damage.add(|| Error::damaged(node.offset, what));
        }
        stack
    }
}

/// What a trace calls its threads and processes.
#[derive(Default)]
pub(super) struct TracedNames {
    /// By pid and tid.
    pub threads: HashMap<[Option<i64>; 2], Vec<u8>>,
    pub processes: HashMap<Option<i64>, Vec<u8>>,
}

pub(super) struct Playback {
    names: TracedNames,
    threads: Vec<ProfiledThread>,
    /// For each thread, the time of the sample that was added last.
    clocks: Vec<i64>,
    sorter: Sorter,
}

/// A sample that waits for the time of the next.
#[derive(Clone, Copy)]
struct Running {
    since: i64,
    stack: Option<StackId>,
}

/// Stands in the sorter for a stack that is not known. Its time is no other sample's.
const LOST: u32 = u32::MAX;

/// A sample of the event `cpu`, yet to be filled in.
pub(super) fn cpu_sample() -> Sample {
    let mut sample = Sample { event: TextBuf::new("cpu"), ..Sample::default() };
    Unit::Nanoseconds.push_tag(&mut sample.tags);
    sample
}

/// A time as a key that sorts in the same order.
pub(super) fn sort_key(time: i64) -> u64 {
    time.abs_diff(i64::MIN)
}

impl Playback {
    pub fn new(threads: Vec<ProfiledThread>, names: TracedNames) -> Playback {
        let clocks = threads.iter().map(|thread| thread.start.unwrap_or(0)).collect();
        Playback { names, threads, clocks, sorter: Sorter::new(SORT_BUDGET) }
    }

    /// Adds a sample that was taken `delta` after the one that was added to `thread` before it.
    #[inline]
    pub fn add(
        &mut self,
        thread: u32,
        node: Spooled,
        delta: i128,
        damage: &mut FirstDamage,
    ) -> Result<()> {
        let clock = &mut self.clocks[thread as usize];
        // Half the range, so that the difference of any two times fits.
        let time =
            i64::try_from(i128::from(*clock) + delta).ok().filter(|it| it.unsigned_abs() < 1 << 62);
        *clock =
            time.ok_or_else(|| Error::damaged(node.offset, "a sample's time is out of range"))?;
        let stack = self.threads[thread as usize].stack(node, damage).map_or(LOST, |it| it.0);
        let record = [thread.to_le_bytes(), stack.to_le_bytes()];
        self.sorter.push(sort_key(*clock), record.as_flattened())
    }

    pub fn has_node(&self, thread: u32, id: i64) -> bool {
        self.threads[thread as usize].stacks.by_id.contains_key(&id)
    }

    /// For when samples are missing, whose time must not go to the last one that is there.
    pub fn forget_ends(&mut self) {
        self.threads.iter_mut().for_each(|thread| thread.end = None);
    }

    /// Writes the samples. The last of a thread lasts until the end of its profile, or no time at
    /// all if that is not known.
    pub fn finish(self, mut cursor: StackCursor<'_>, sink: Sink<'_>) -> Result<()> {
        let Playback { names, threads, sorter, .. } = self;
        let (mut sample, mut described) = (cpu_sample(), None);
        let mut write = |index: usize, running: Running, until: i64| {
            let (thread, Some(stack)) = (&threads[index], running.stack) else { return Ok(()) };
            if described.replace(index) != Some(index) {
                names.describe(thread, &mut sample);
            }
            sample.time = thread.start.and(time_stamp(running.since));
            sample.value = until.saturating_sub(running.since).max(0);
            cursor.move_to(stack, &mut sample.stack)?;
            sink(&sample)
        };
        let mut running = vec![None; threads.len()];
        sorter.finish(|key, record| {
            let &[thread, stack] = record.as_chunks().0 else { return Ok(()) };
            let (index, stack) = (u32::from_le_bytes(thread) as usize, u32::from_le_bytes(stack));
            let now = i64::MIN.wrapping_add_unsigned(key);
            let next = Running { since: now, stack: (stack != LOST).then_some(StackId(stack)) };
            running[index].replace(next).map_or(Ok(()), |previous| write(index, previous, now))
        })?;
        for (index, (thread, last)) in threads.iter().zip(running).enumerate() {
            let end = thread.start.and(thread.end);
            last.map_or(Ok(()), |last| write(index, last, end.unwrap_or(last.since)))?;
        }
        Ok(())
    }
}

impl TracedNames {
    fn describe(&self, thread: &ProfiledThread, sample: &mut Sample) {
        (sample.pid, sample.tid) = (thread.pid, thread.tid);
        sample.comm.set(self.threads.get(&[thread.pid, thread.tid]).map_or(&[][..], Vec::as_slice));
        sample.tags.clear();
        Unit::Nanoseconds.push_tag(&mut sample.tags);
        if let Some(process) = self.processes.get(&thread.pid).filter(|name| !name.is_empty()) {
            sample.tags.push("process", process);
        }
    }
}
