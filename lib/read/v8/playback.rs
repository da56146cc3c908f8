//! Puts the samples of CPU profiles in time order, and makes each last until the next.

use std::cmp::Reverse;

use foldhash::HashMap;

use super::nodes::NodeStacks;
use super::threads::Threads;
use super::writer::{SampleWriter, Sampled};
use crate::io::{Error, Result};
use crate::read::json::{FirstDamage, SORT_BUDGET, Spooled, StackId, time_stamp};
use crate::tally::Sorter;

/// One profile of one thread. Times are in nanoseconds.
#[derive(Default)]
pub(super) struct ProfiledThread {
    /// Its number among the threads of a trace.
    pub thread: Option<u32>,
    /// What the times of its samples count from, if that is known.
    pub start: Option<i64>,
    pub end: Option<i64>,
    /// Which set of nodes its samples refer to.
    pub nodes: usize,
}

pub(super) struct Playback {
    profiles: Vec<PlayedProfile>,
    node_sets: Vec<NodeStacks>,
    sorter: Sorter,
}

struct PlayedProfile {
    given: ProfiledThread,
    /// The time of the sample that was added last.
    clock: i64,
    /// Those of the earliest and the latest sample.
    first: i64,
    last: i64,
    samples: u64,
    /// Until when another profile covers its thread.
    covered_until: Option<i64>,
}

/// A sample that waits for the time of the next.
#[derive(Clone, Copy)]
struct Running {
    since: i64,
    sampled: Option<Sampled>,
}

/// Stands in the sorter for a stack that is not known. Its time is no other sample's.
const LOST: u32 = u32::MAX;

/// A time as a key that sorts in the same order.
pub(super) fn sort_key(time: i64) -> u64 {
    time.abs_diff(i64::MIN)
}

impl Playback {
    pub fn new(profiles: Vec<ProfiledThread>, node_sets: Vec<NodeStacks>) -> Playback {
        let play = |given: ProfiledThread| PlayedProfile {
            clock: given.start.unwrap_or(0),
            given,
            first: i64::MAX,
            last: i64::MIN,
            samples: 0,
            covered_until: None,
        };
        let profiles = profiles.into_iter().map(play).collect();
        Playback { profiles, node_sets, sorter: Sorter::new(SORT_BUDGET) }
    }

    /// Adds a sample that was taken `delta` after the one that was added to the profile before it.
    #[inline]
    pub fn add(
        &mut self,
        index: u32,
        node: Spooled,
        delta: i128,
        line: u32,
        damage: &mut FirstDamage,
    ) -> Result<()> {
        let profile = &mut self.profiles[index as usize];
        // Half the range, so that the difference of any two times fits.
        let time = i64::try_from(i128::from(profile.clock) + delta).ok();
        let Some(time) = time.filter(|it| it.unsigned_abs() < 1 << 62) else {
            return Err(Error::damaged(node.offset, "a sample's time is out of range"));
        };
        (profile.first, profile.last) = (profile.first.min(time), profile.last.max(time));
        (profile.clock, profile.samples) = (time, profile.samples + 1);
        let record = match self.node_sets[profile.given.nodes].sample(node, line, damage) {
            Some(Sampled { stack, line, is_idle }) => [index, stack.0, line, is_idle.into()],
            None => [index, LOST, 0, 0],
        };
        self.sorter.push(sort_key(time), record.map(u32::to_le_bytes).as_flattened())
    }

    pub fn has_node(&self, index: u32, id: i64) -> bool {
        self.node_sets[self.profiles[index as usize].given.nodes].has(id)
    }

    /// For when samples are missing, whose time must not go to the last one that is there.
    pub fn forget_ends(&mut self) {
        self.profiles.iter_mut().for_each(|profile| profile.given.end = None);
    }

    /// Writes the samples. The last of a profile lasts until its end, or no time at all if that is
    /// not known.
    pub fn finish(mut self, threads: &Threads, writer: &mut SampleWriter<'_>) -> Result<()> {
        self.find_overlaps(threads);
        let Playback { profiles, sorter, .. } = self;
        let mut described = None;
        let mut write = |profile: &PlayedProfile, running: Running, until: i64| {
            let is_covered = profile.covered_until.is_some_and(|covered| until <= covered);
            let Some(sampled) = running.sampled.filter(|_| !is_covered) else { return Ok(()) };
            if let Some(thread) = profile.given.thread
                && described.replace(thread) != Some(thread)
            {
                threads.describe(thread, &mut writer.sample);
            }
            let since = running.since.max(profile.covered_until.unwrap_or(i64::MIN));
            writer.sample.time = profile.given.start.and(time_stamp(since));
            writer.sample.value = until.saturating_sub(since).max(0);
            writer.write(sampled)
        };
        let mut running = vec![None; profiles.len()];
        sorter.finish(|key, record| {
            let Some(numbers) = record.as_chunks().0.first_chunk() else { return Ok(()) };
            let [index, stack, line, is_idle] = numbers.map(u32::from_le_bytes);
            let sampled = Sampled { stack: StackId(stack), line, is_idle: is_idle != 0 };
            let (index, now) = (index as usize, i64::MIN.wrapping_add_unsigned(key));
            let next = Running { since: now, sampled: (stack != LOST).then_some(sampled) };
            running[index].replace(next).map_or(Ok(()), |it| write(&profiles[index], it, now))
        })?;
        for (profile, last) in profiles.iter().zip(running) {
            last.map_or(Ok(()), |last| write(profile, last, profile.end()))?;
        }
        Ok(())
    }

    /// Two profilers may sample one thread at once, as `node --cpu-prof` does beside a trace. Each
    /// moment then goes to the one that began first.
    fn find_overlaps(&mut self, threads: &Threads) {
        let is_placed = |profile: &&mut PlayedProfile| {
            let ProfiledThread { thread, start, .. } = profile.given;
            profile.samples > 0 && start.is_some() && thread.is_some_and(|it| threads.has_tid(it))
        };
        let mut placed: Vec<_> = self.profiles.iter_mut().filter(is_placed).collect();
        placed.sort_by_key(|profile| (profile.first, Reverse(profile.samples)));
        let mut ends = HashMap::default();
        for profile in placed {
            let end: &mut Option<i64> = ends.entry(profile.given.thread).or_default();
            profile.covered_until = *end;
            *end = (*end).max(Some(profile.end()));
        }
    }
}

impl PlayedProfile {
    fn end(&self) -> i64 {
        self.given.start.and(self.given.end).map_or(self.last, |end| end.max(self.last))
    }
}
