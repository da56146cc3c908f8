//! Reads a trace in Chrome's format, which may hold stacks in three ways:
//!
//! - [`profiles`]: V8's CPU profiles, from Chrome, DevTools or Node.js;
//! - [`samples`]: a list of samples beside a table of frames, from Hermes;
//! - [`spans`]: nested spans of time, from clang, tracing-chrome, viztracer and many more.
//!
//! They would cover the same time, so only the first of these that a trace has is written.

mod event;
mod profiles;
mod samples;
mod spans;

use self::event::TraceEvent;
use self::profiles::TracedProfiles;
use self::samples::TracedSamples;
use self::spans::TracedSpans;
use super::functions::ScriptFunctions;
use super::threads::Threads;
use crate::format::{Format, Sink};
use crate::io::{Error, Input, Result};
use crate::read::json::{FirstDamage, Json, JsonReader};
use crate::record::Loss;

const NO_STACKS: &str = "this trace has no ProfileChunk events, samples or spans (B, E and X \
    events), and so no stacks; asynchronous spans (b and e) do not form any";

pub const CHROME_TRACES: JsonReader = JsonReader { format: Format::CHROME_TRACE, read };

struct ChromeTrace {
    functions: ScriptFunctions,
    threads: Threads,
    profiles: TracedProfiles,
    samples: TracedSamples,
    spans: TracedSpans,
    /// Whether viztracer says that its buffer was full.
    has_overflowed: bool,
}

fn read(json: &mut Json, sink: Sink<'_>) -> Result<()> {
    let mut trace = ChromeTrace::new();
    let mut damage = FirstDamage::new(&trace.functions.room);
    damage.note(trace.read(json))?;
    let ChromeTrace { functions, threads, profiles, samples, spans, has_overflowed } = trace;
    let input = json.input();
    if !profiles.is_empty() {
        profiles.write(functions, &threads, input, &mut damage, sink)?;
    } else if !samples.is_empty() {
        samples.write(functions, &threads, &mut damage, sink)?;
    } else if spans.write(&threads, input, &mut damage, sink)? == 0 {
        damage.add(|| Error::unreadable(NO_STACKS));
    } else if has_overflowed {
        let what = "viztracer's buffer was full, so the oldest calls are missing and their time \
            goes to their callers; raise --tracer_entries";
        report_loss(what, input, sink)?;
    }
    damage.into_result()
}

/// Says that the recorder has dropped a part of the trace.
fn report_loss(what: &str, input: &Input, sink: Sink<'_>) -> Result<()> {
    input.warn("lost events", what);
    sink(&Loss::overflow(None).to_sample())
}

impl ChromeTrace {
    fn new() -> ChromeTrace {
        let functions = ScriptFunctions::default();
        ChromeTrace {
            threads: Threads::new(&functions.room),
            profiles: TracedProfiles::new(),
            samples: TracedSamples::default(),
            spans: TracedSpans::new(&functions.room),
            functions,
            has_overflowed: false,
        }
    }

    fn read(&mut self, json: &mut Json) -> Result<()> {
        let mut event = TraceEvent::default();
        if json.peek()? == b'[' {
            return self.read_bare_array(json, &mut event);
        }
        json.each_field(|json, key| match (key, json.peek()?) {
            (b"traceEvents", _) => json.each_item(|json| self.read_event(json, &mut event)),
            (b"samples", b'[') => self.samples.read_samples(json, &mut self.threads),
            (b"stackFrames", b'{') => self.samples.read_frames(json, &mut self.functions),
            (b"viztracer_metadata", b'{') => json.each_field(|json, key| {
                self.has_overflowed |= key == b"overflow" && json.peek()? == b't';
                json.skip()
            }),
            _ => json.skip(),
        })?;
        json.end()
    }

    /// This form may lack its closing bracket, so that a program that dies leaves a valid trace.
    /// It may then end in a comma, and some writers put the bracket after that.
    fn read_bare_array(&mut self, json: &mut Json, event: &mut TraceEvent) -> Result<()> {
        json.open_array()?;
        while !json.is_at_end()? {
            if !json.next_item()? {
                return json.end();
            }
            if !json.is_at_end()? && json.peek()? != b']' {
                self.read_event(json, event)?;
            }
        }
        let (input, offset) = (json.input(), json.offset());
        let what = "the trace has no closing bracket, so it may be cut short";
        input.warn("unclosed traces", format_args!("byte {offset}: {what}"));
        Ok(())
    }

    fn read_event(&mut self, json: &mut Json, event: &mut TraceEvent) -> Result<()> {
        event.read(json, &mut self.functions)?;
        let ChromeTrace { threads, profiles, spans, functions, .. } = self;
        // A chunk is written by the sampler's thread, which is not the one that was sampled.
        let tid = if event.name == b"ProfileChunk" { &[][..] } else { &event.tid };
        let (thread, room) = (threads.intern(&event.pid, tid)?, &functions.room);
        match &event.name[..] {
            b"ProfileChunk" => profiles.add_chunk(event, thread, room),
            // Other programs may well call an event of theirs by these names.
            b"Profile" if event.profile.start.is_some() => profiles.add_start(event, thread, room),
            // Older versions of DevTools save a whole profile as one event, which has no id.
            b"CpuProfile" if !event.profile.nodes.is_empty() => {
                event.id = format!("at {}", event.offset).into();
                profiles.add_start(event, thread, room)?;
                profiles.add_chunk(event, thread, room)
            }
            _ if event.is_span() && profiles.is_empty() => spans.add(event, thread),
            b"thread_name" => threads.name_thread(thread, &event.given_name),
            b"process_name" => threads.name_process(thread, &event.given_name),
            _ => Ok(()),
        }
    }
}
