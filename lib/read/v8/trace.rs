//! Reads the CPU profiles in a trace of Chrome, DevTools or Node.js.
//!
//! A profile is a `Profile` event on the thread that is sampled, and the `ProfileChunk` events of
//! the same process and id, on any thread. Events may be in any order, and each chunk's deltas go
//! on from those of the chunk before it in time.

use super::cpu::nanos;
use super::functions::ScriptFunctions;
use super::nodes::CallNodes;
use super::playback::{Playback, ProfiledThread, TracedNames, sort_key};
use super::trace_event::TraceEvent;
use crate::format::{Format, Reader, Sink};
use crate::io::{Error, Input, Result};
use crate::read::json::{FirstDamage, Json, SORT_BUDGET, Spooled, StackCursor, StackId, StackTree};
use crate::record::number;
use crate::tally::{KeyTable, Sorter};

const NO_PROFILE: &str = "this trace has no ProfileChunk events, and so no sampled stacks; record \
    it in the Performance panel of DevTools, or with the category \
    disabled-by-default-v8.cpu_profiler";

const LOST_CHUNKS: &str = "some chunks of a profile are missing, and with them their samples; \
    later samples are dated too early, and stacks that lost frames have the root [truncated]";

pub struct ChromeTraces;

struct ChromeTrace {
    functions: ScriptFunctions,
    /// By process and id.
    profiles: KeyTable<TracedProfile>,
    /// Every sample, by the time of its chunk.
    samples: Sorter,
    has_chunks: bool,
    names: TracedNames,
}

#[derive(Default)]
struct TracedProfile {
    thread: ProfiledThread,
    nodes: CallNodes,
}

impl Reader for ChromeTraces {
    fn formats(&self) -> &[Format] {
        &[Format::CHROME_TRACE]
    }

    fn read(&mut self, input: Input, sink: Sink<'_>) -> Result<()> {
        let (place, mut json) = (input.place(), Json::new(input)?);
        let (mut trace, mut damage) = (ChromeTrace::new(), FirstDamage::default());
        damage.note(trace.read(&mut json));
        if !trace.has_chunks {
            damage.add(|| Error::unreadable(NO_PROFILE));
        }
        trace.write(json.input(), damage, sink).map_err(|err| err.at(place))
    }
}

impl ChromeTrace {
    fn new() -> ChromeTrace {
        ChromeTrace {
            functions: ScriptFunctions::default(),
            profiles: KeyTable::new(),
            samples: Sorter::new(SORT_BUDGET),
            has_chunks: false,
            names: TracedNames::default(),
        }
    }

    fn read(&mut self, json: &mut Json) -> Result<()> {
        let mut event = TraceEvent::default();
        if json.peek()? == b'[' {
            return self.read_bare_array(json, &mut event);
        }
        json.each_field(|json, key| match key {
            b"traceEvents" => json.each_item(|json| self.read_event(json, &mut event)),
            _ => json.skip(),
        })?;
        json.end()
    }

    /// This form may lack its closing bracket, so that a program that dies leaves a valid trace.
    fn read_bare_array(&mut self, json: &mut Json, event: &mut TraceEvent) -> Result<()> {
        json.open_array()?;
        while !json.is_at_end()? {
            if !json.next_item()? {
                return json.end();
            }
            if !json.is_at_end()? {
                self.read_event(json, event)?;
            }
        }
        let (input, offset) = (json.input(), json.offset());
        let what = "the trace has no closing bracket, so it may be cut short";
        let message = format_args!("{}: byte {offset}: {what}", input.place());
        input.diagnostics().warn("unclosed traces", message);
        Ok(())
    }

    fn read_event(&mut self, json: &mut Json, event: &mut TraceEvent) -> Result<()> {
        event.read(json, &mut self.functions)?;
        let ids = || [&event.pid, &event.tid].map(|id| number::parse(id));
        match &event.name[..] {
            b"thread_name" => drop(self.names.threads.insert(ids(), event.given_name.clone())),
            b"process_name" => {
                drop(self.names.processes.insert(ids()[0], event.given_name.clone()))
            }
            // Other programs may well call an event of theirs by these names.
            b"Profile" if event.profile.start.is_some() => self.add_start(event)?,
            b"ProfileChunk" => self.add_chunk(event)?,
            // Older versions of DevTools save a whole profile as one event, which has no id.
            b"CpuProfile" if !event.profile.nodes.is_empty() => {
                event.id = format!("at {}", event.offset).into();
                self.add_start(event)?;
                self.add_chunk(event)?;
            }
            _ => {}
        }
        Ok(())
    }

    fn profile_of(&mut self, event: &TraceEvent) -> u32 {
        self.profiles.intern(&[&event.pid[..], &event.id].join(&b' '), || {
            let thread = ProfiledThread { pid: number::parse(&event.pid), ..Default::default() };
            TracedProfile { thread, nodes: CallNodes::default() }
        })
    }

    fn add_start(&mut self, event: &TraceEvent) -> Result<()> {
        let index = self.profile_of(event);
        let thread = &mut self.profiles[index].thread;
        let start = event.profile.start.and_then(nanos);
        if thread.start.is_some() && thread.start != start {
            return Err(Error::damaged(event.offset, "two profiles of a process have one id"));
        }
        (thread.tid, thread.start) = (number::parse(&event.tid), start);
        Ok(())
    }

    fn add_chunk(&mut self, event: &mut TraceEvent) -> Result<()> {
        self.has_chunks = true;
        let index = self.profile_of(event);
        let (profile, mut chunk) = (&mut self.profiles[index], std::mem::take(&mut event.profile));
        profile.nodes.append(std::mem::take(&mut chunk.nodes));
        profile.thread.end = chunk.end.and_then(nanos).or(profile.thread.end);
        let key = sort_key(event.time.and_then(nanos).unwrap_or(0));
        chunk.each_sample(|node, delta| {
            let record = [index.into(), node.offset as i64, node.value as i64, delta as i64];
            self.samples.push(key, record.map(i64::to_le_bytes).as_flattened())
        })
    }

    fn write(mut self, input: &Input, mut damage: FirstDamage, sink: Sink<'_>) -> Result<()> {
        // A trace is kept in a ring buffer, so a sound file may lack some chunks and their nodes.
        let is_sound = !damage.is_found();
        let [truncated, unknown] =
            ["[truncated]", "[unknown]"].map(|it| self.functions.intern_mark(it));
        let (mut tree, mut threads) = (StackTree::default(), Vec::new());
        let lost_callers = tree.call(StackId::EMPTY, truncated, 0)?;
        let lost_stack = tree.call(lost_callers, unknown, 0)?;
        let mut has_gaps = false;
        for index in self.profiles.ids() {
            let TracedProfile { mut thread, mut nodes } = std::mem::take(&mut self.profiles[index]);
            if is_sound {
                has_gaps |= nodes.adopt_orphans(truncated) > 0;
                thread.fallback = Some(lost_stack);
            }
            thread.stacks = nodes.stacks(&self.functions, &mut tree, &mut damage);
            threads.push(thread);
        }
        let mut playback = Playback::new(threads, self.names);
        let added = self.samples.finish(|_, record| {
            let &[index, offset, node, delta] = record.as_chunks().0 else { return Ok(()) };
            let [index, offset, node, delta] = [index, offset, node, delta].map(i64::from_le_bytes);
            has_gaps = has_gaps || !playback.has_node(index as u32, node);
            let node = Spooled { offset: offset as u64, value: node.into() };
            playback.add(index as u32, node, delta.into(), &mut damage)
        });
        damage.note(added);
        if has_gaps && !damage.is_found() {
            input
                .diagnostics()
                .warn("lost chunks", format_args!("{}: {LOST_CHUNKS}", input.place()));
        }
        if has_gaps || damage.is_found() {
            playback.forget_ends();
        }
        playback.finish(StackCursor::new(&tree, &self.functions.frames()), sink)?;
        damage.into_result()
    }
}
