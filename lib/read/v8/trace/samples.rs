//! The samples that stand beside the events of a trace, as Hermes writes them.
//!
//! ```text
//! "samples":[{"ts":"1000","pid":7,"tid":"8","sf":2}],
//! "stackFrames":{"1":{"name":"[root]"},"2":{"name":"tally(app.js:4:9)","parent":1}}
//! ```

use bstr::ByteSlice;
use foldhash::HashMap;

use crate::format::Sink;
use crate::io::{Error, Result};
use crate::read::json::{BILLION, FirstDamage, Json, Spool, Spooled, StackId, StackTree};
use crate::read::v8::cpu::nanos;
use crate::read::v8::functions::{CallFrame, ScriptFunctions};
use crate::read::v8::nodes::CallNodes;
use crate::read::v8::playback::{Playback, ProfiledThread};
use crate::read::v8::threads::Threads;
use crate::read::v8::writer::SampleWriter;
use crate::record::number;

#[derive(Default)]
pub(super) struct TracedSamples {
    nodes: CallNodes,
    /// Each thread that has samples has a profile.
    profiles: Vec<ProfiledThread>,
    by_thread: HashMap<u32, SampledThread>,
    /// For each sample: its profile, its node, and the nanoseconds since the one before.
    samples: Spool,
}

struct SampledThread {
    profile: usize,
    last_time: i64,
}

impl TracedSamples {
    pub fn is_empty(&self) -> bool {
        self.samples.is_empty()
    }

    pub fn read_samples(&mut self, json: &mut Json, threads: &mut Threads) -> Result<()> {
        let (mut pid, mut tid) = (Vec::new(), Vec::new());
        json.each_item(|json| {
            let (offset, mut time, mut node) = (json.offset(), None, None);
            pid.clear();
            tid.clear();
            json.each_field(|json, key| match key {
                b"pid" => json.id(&mut pid),
                b"tid" => json.id(&mut tid),
                b"ts" => json.any_billionths().map(|it| time = it.and_then(nanos)),
                b"sf" => whole_number(json).map(|it| node = it),
                _ => json.skip(),
            })?;
            let Some((time, node)) = time.zip(node) else {
                return Err(Error::damaged(offset, "a sample lacks its time or frame"));
            };
            let thread = threads.intern(&pid, &tid)?;
            let sampled = self.by_thread.entry(thread).or_insert_with(|| {
                let profile =
                    ProfiledThread { thread: Some(thread), start: Some(0), end: None, nodes: 0 };
                self.profiles.push(profile);
                SampledThread { profile: self.profiles.len() - 1, last_time: 0 }
            });
            let delta = i128::from(time) - i128::from(sampled.last_time);
            sampled.last_time = time;
            let numbers = [sampled.profile as i128, node.into(), delta];
            numbers.into_iter().try_for_each(|number| self.samples.push(offset, number))
        })
    }

    pub fn read_frames(&mut self, json: &mut Json, functions: &mut ScriptFunctions) -> Result<()> {
        let mut name = Vec::new();
        json.each_field(|json, id| {
            // Traces of spans have such tables too, with any keys, and nothing needs those.
            let (offset, Some(id), b'{') = (json.offset(), number::parse(id), json.peek()?) else {
                return json.skip();
            };
            let (mut parent, mut line, mut column) = (None, None, None);
            name.clear();
            json.each_field(|json, key| match key {
                b"name" => json.label(&mut name),
                b"parent" => whole_number(json).map(|it| parent = it),
                b"funcLine" => whole_number(json).map(|it| line = it),
                b"funcColumn" => whole_number(json).map(|it| column = it),
                _ => json.skip(),
            })?;
            let mut frame = called_function(&name);
            // A function without a name is known by where it starts, not by where it was sampled.
            if frame.name.is_empty() {
                frame.line = line.and_then(|it| it.try_into().ok()).unwrap_or(frame.line);
                frame.column = column.and_then(|it| it.try_into().ok()).unwrap_or(0);
            }
            self.nodes.push(offset, id, parent, functions.intern(&frame)?, &functions.room)
        })
    }

    pub fn write(
        self,
        functions: ScriptFunctions,
        threads: &Threads,
        damage: &mut FirstDamage,
        sink: Sink<'_>,
    ) -> Result<()> {
        let mut tree = StackTree::new(&functions.room);
        let mut nodes = self.nodes.stacks(&functions, &mut tree, damage)?;
        // A thread that runs no JavaScript is sampled at the root.
        for node in &mut nodes.in_order {
            node.is_idle |= node.stack == Some(StackId::EMPTY);
        }
        let (mut playback, mut samples) =
            (Playback::new(self.profiles, vec![nodes]), self.samples.unspool()?);
        while let (Some(profile), Some(node), Some(Spooled { value: delta, .. })) =
            (samples.pop()?, samples.pop()?, samples.pop()?)
        {
            let added = playback.add(profile.value as u32, node, delta, 0, damage);
            if added.is_err() {
                damage.note(added)?;
                break;
            }
        }
        let frames = functions.frames()?;
        let mut writer = SampleWriter::new(&tree, &frames, sink);
        playback.finish(threads, &mut writer)?;
        writer.finish()
    }
}

/// A number that may be in a string.
fn whole_number(json: &mut Json) -> Result<Option<i64>> {
    Ok(json.any_billionths()?.and_then(|billionths| (billionths / BILLION).try_into().ok()))
}

/// Splits `tally(app.js:4:9)`. The name must not hold the place, which moves with every edit.
fn called_function(name: &[u8]) -> CallFrame {
    let located = || {
        let (function, place) = name.strip_suffix(b")")?.split_once_str("(")?;
        let (place, column) = place.rsplit_once_str(":")?;
        let (file, line) = place.rsplit_once_str(":")?;
        Some((function, file, number::parse(line).filter(|_| number::is_decimal(column))?))
    };
    let (name, url, line) = match name {
        b"[root]" => (&b"(root)"[..], &b""[..], 0),
        _ => located().unwrap_or((name, b"", 0)),
    };
    CallFrame { name: name.into(), url: url.into(), line, ..CallFrame::default() }
}
