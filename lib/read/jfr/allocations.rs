//! Finds the allocation samples that carry bytes from before the recording.
//!
//! A `jdk.ObjectAllocationSample` weighs what its thread has allocated since its last one. Most
//! JDKs do not reset that count when a recording starts (JDK-8307488, JDK-8362573), so the first
//! sample of an older thread weighs all that it ever allocated.

use std::collections::hash_map::Entry;

use bstr::ByteSlice;
use foldhash::{HashMap, HashSet};

use super::fields::SampleFields;
use super::pools::Pools;
use crate::io::Result;
use crate::read::room::Room;
use crate::record::number;

/// What is known of the threads of one recording, by their keys.
#[derive(Default)]
pub struct FirstAllocations {
    threads: HashMap<u64, Allocator>,
    /// Those that another thread started during the recording.
    started: HashSet<u64>,
    resets_counts: bool,
}

struct Allocator {
    first: Allocation,
    /// The largest weight of its other samples.
    heaviest: i64,
}

#[derive(Clone, Copy)]
struct Allocation {
    ticks: i64,
    offset: u64,
    weight: i64,
}

impl FirstAllocations {
    pub fn add_sample(&mut self, offset: u64, event: &SampleFields, room: &Room) -> Result<()> {
        let mut sample = Allocation { ticks: event.start_ticks, offset, weight: event.amount };
        match self.threads.entry(event.thread.key) {
            Entry::Vacant(entry) => {
                room.add::<Allocator>(0)?;
                entry.insert(Allocator { first: sample, heaviest: 0 });
            }
            Entry::Occupied(entry) => {
                let thread = entry.into_mut();
                if sample.ticks < thread.first.ticks {
                    std::mem::swap(&mut sample, &mut thread.first);
                }
                thread.heaviest = thread.heaviest.max(sample.weight);
            }
        }
        Ok(())
    }

    pub fn add_started_thread(&mut self, key: u64, room: &Room) -> Result<()> {
        if self.started.insert(key) { room.add::<u64>(0) } else { Ok(()) }
    }

    /// `version` is like `OpenJDK 64-Bit Server VM (21.0.2+13) for linux-amd64`. The fault was
    /// mended in 21, came back by 25, and was mended again in 26.
    pub fn set_jvm_version(&mut self, version: &[u8]) {
        let numbers = version.split_once_str("(").map_or(version, |(_, rest)| rest);
        let major = numbers.split(|byte| !byte.is_ascii_digit()).next().and_then(number::parse);
        self.resets_counts = matches!(major, Some(21 | 26u32..));
    }

    /// The offsets of the first samples that outweigh all others of their threads. A lighter one
    /// has little or nothing from before, as when the recording's oldest chunks were dropped.
    pub fn suspects(self) -> impl Iterator<Item = u64> {
        self.threads.into_iter().filter_map(move |(key, Allocator { first, heaviest })| {
            let is_sound = self.resets_counts || self.started.contains(&key);
            (!is_sound && first.weight > heaviest).then_some(first.offset)
        })
    }
}

/// Whether the thread of `event` was there before the recording, as far as the pools show.
pub fn is_of_older_thread(event: &SampleFields, pools: &Pools) -> bool {
    let Some(thread) = pools.object(event.thread) else { return false };
    // A virtual thread has no id in the system, and its samples weigh what its carrier allocated.
    let is_virtual = thread.get("osThreadId").number() == 0;
    // A recording that starts with the JVM announces the main thread, which has long been running.
    let is_main = pools.text(thread.get("javaName")).is_some_and(|name| *name == *b"main");
    let is_new = pools.announced.get(&event.thread).is_some_and(|&it| it <= event.start_ticks);
    !is_virtual && (is_main || !is_new)
}
