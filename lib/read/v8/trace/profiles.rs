//! The CPU profiles in a trace.
//!
//! A profile is a `Profile` event on the thread that is sampled, and the `ProfileChunk` events of
//! the same process and id, on any thread. Events may be in any order, and each chunk's deltas go
//! on from those of the chunk before it in time.

use super::event::TraceEvent;
use super::report_loss;
use crate::format::Sink;
use crate::io::{Error, Input, Result};
use crate::read::json::{FirstDamage, SORT_BUDGET, Spooled, StackId, StackTree};
use crate::read::room::Room;
use crate::read::v8::cpu::nanos;
use crate::read::v8::functions::ScriptFunctions;
use crate::read::v8::nodes::{CallNodes, NodeStacks};
use crate::read::v8::playback::{Playback, ProfiledThread, sort_key};
use crate::read::v8::threads::Threads;
use crate::read::v8::writer::SampleWriter;
use crate::record::marker::TRUNCATED;
use crate::tally::{KeyTable, Sorter};

const LOST_CHUNKS: &str = "some chunks of a profile are missing, and with them their samples; \
    later samples are dated too early, and stacks that lost frames have the root [truncated]";

pub(super) struct TracedProfiles {
    /// By process and id.
    profiles: KeyTable<TracedProfile>,
    /// Every sample, by the time of its chunk.
    samples: Sorter,
    has_chunks: bool,
}

#[derive(Default)]
struct TracedProfile {
    thread: ProfiledThread,
    nodes: CallNodes,
}

impl TracedProfiles {
    pub fn new() -> TracedProfiles {
        let samples = Sorter::new(SORT_BUDGET);
        TracedProfiles { profiles: KeyTable::new(), samples, has_chunks: false }
    }

    pub fn is_empty(&self) -> bool {
        !self.has_chunks
    }

    fn profile_of(&mut self, event: &TraceEvent, room: &Room) -> Result<u32> {
        let key = [&event.pid[..], &event.id].join(&b' ');
        if self.profiles.find(&key).is_none() {
            room.add::<(TracedProfile, NodeStacks, [ProfiledThread; 2])>(key.len())?;
        }
        Ok(self.profiles.intern(&key, TracedProfile::default))
    }

    pub fn add_start(&mut self, event: &TraceEvent, thread: u32, room: &Room) -> Result<()> {
        let index = self.profile_of(event, room)?;
        let profile = &mut self.profiles[index].thread;
        let start = event.profile.start.and_then(nanos);
        if profile.start.is_some() && profile.start != start {
            return Err(Error::damaged(event.offset, "two profiles of a process have one id"));
        }
        (profile.thread, profile.start) = (Some(thread), start);
        Ok(())
    }

    /// `process` stands for the thread until a `Profile` event names that.
    pub fn add_chunk(&mut self, event: &mut TraceEvent, process: u32, room: &Room) -> Result<()> {
        self.has_chunks = true;
        let index = self.profile_of(event, room)?;
        let (profile, mut chunk) = (&mut self.profiles[index], std::mem::take(&mut event.profile));
        profile.nodes.append(std::mem::take(&mut chunk.nodes));
        profile.thread.thread.get_or_insert(process);
        profile.thread.end = chunk.end.and_then(nanos).or(profile.thread.end);
        let key = sort_key(event.time.and_then(nanos).unwrap_or(0));
        chunk.each_sample(|node, delta, line| {
            let record =
                [index.into(), node.offset as i64, node.value as i64, delta as i64, line.into()];
            self.samples.push(key, record.map(i64::to_le_bytes).as_flattened())
        })
    }

    pub fn write(
        mut self,
        mut functions: ScriptFunctions,
        threads: &Threads,
        input: &Input,
        damage: &mut FirstDamage,
        sink: Sink<'_>,
    ) -> Result<()> {
        // A trace is kept in a ring buffer, so a sound file may lack some chunks and their nodes.
        let is_sound = !damage.is_found();
        let truncated = functions.intern_mark(TRUNCATED.as_encoded())?;
        let mut tree = StackTree::new(&functions.room);
        let lost_callers = tree.call(StackId::EMPTY, truncated, 0)?;
        let lost_stack = tree.call(lost_callers, functions.intern_mark(b"[unknown]")?, 0)?;
        let (mut profiles, mut node_sets, mut has_gaps) = (Vec::new(), Vec::new(), false);
        for index in self.profiles.ids() {
            let TracedProfile { thread, mut nodes } = std::mem::take(&mut self.profiles[index]);
            has_gaps |= is_sound && nodes.adopt_orphans(truncated) > 0;
            let mut stacks = nodes.stacks(&functions, &mut tree, damage)?;
            stacks.fallback = is_sound.then_some(lost_stack);
            profiles.push(ProfiledThread { nodes: node_sets.len(), ..thread });
            node_sets.push(stacks);
        }
        let mut playback = Playback::new(profiles, node_sets);
        let added = self.samples.finish(|_, record| {
            let Some(numbers) = record.as_chunks().0.first_chunk() else { return Ok(()) };
            let [index, offset, node, delta, line] = numbers.map(i64::from_le_bytes);
            has_gaps = has_gaps || !playback.has_node(index as u32, node);
            let node = Spooled { offset: offset as u64, value: node.into() };
            playback.add(index as u32, node, delta.into(), line as u32, damage)
        });
        damage.note(added)?;
        if has_gaps || damage.is_found() {
            playback.forget_ends();
        }
        let frames = functions.frames()?;
        let mut writer = SampleWriter::new(&tree, &frames, sink);
        playback.finish(threads, &mut writer)?;
        writer.finish()?;
        if has_gaps && !damage.is_found() { report_loss(LOST_CHUNKS, input, sink) } else { Ok(()) }
    }
}
