//! One event of a trace.
//!
//! ```text
//! {"args":{"name":"CrRendererMain"},"name":"thread_name","ph":"M","pid":7,"tid":1}
//! {"args":{"data":{"startTime":5000}},"id":"0x2","name":"Profile","pid":7,"tid":1,"ts":5003}
//! {"args":{"data":{"cpuProfile":{"nodes":[...],"samples":[2]},"timeDeltas":[1100]}},
//!  "id":"0x2","name":"ProfileChunk","pid":7,"tid":9,"ts":6200}
//! ```
//!
//! Its name may come last, and other events use the same keys for values of any type. So only
//! what is inside `cpuProfile` and `timeDeltas` has to be as expected.

use crate::io::Result;
use crate::read::json::Json;
use crate::read::v8::cpu::CpuFields;
use crate::read::v8::functions::ScriptFunctions;

/// Times are in billionths of a microsecond.
#[derive(Default)]
pub(super) struct TraceEvent {
    pub offset: u64,
    pub name: Vec<u8>,
    /// What kind of event it is, as one letter.
    pub phase: Vec<u8>,
    pub category: Vec<u8>,
    pub id: Vec<u8>,
    pub pid: Vec<u8>,
    pub tid: Vec<u8>,
    pub time: Option<i128>,
    pub duration: Option<i128>,
    /// Where a span is in its program, as tracing-chrome and React Native give it.
    pub file: Vec<u8>,
    pub line: Vec<u8>,
    /// `args.name`, which is that of a thread or a process.
    pub given_name: Vec<u8>,
    /// `args.detail`, and whether there is an `args.count`. Both are clang's.
    pub detail: Vec<u8>,
    pub has_count: bool,
    pub profile: CpuFields,
}

impl TraceEvent {
    /// Replaces this with the next event.
    pub fn read(&mut self, json: &mut Json, functions: &mut ScriptFunctions) -> Result<()> {
        let TraceEvent {
            name, phase, category, id, pid, tid, file, line, given_name, detail, ..
        } = self;
        let texts = [name, phase, category, id, pid, tid, file, line, given_name, detail];
        texts.into_iter().for_each(Vec::clear);
        (self.offset, self.time, self.duration) = (json.offset(), None, None);
        (self.has_count, self.profile) = (false, CpuFields::default());
        json.each_field(|json, key| match key {
            b"name" => json.label(&mut self.name),
            b"ph" => json.label(&mut self.phase),
            b"cat" => json.label(&mut self.category),
            b"id" => json.id(&mut self.id),
            b"pid" => json.id(&mut self.pid),
            b"tid" => json.id(&mut self.tid),
            b"ts" => json.any_billionths().map(|time| self.time = time),
            b"dur" => json.any_billionths().map(|time| self.duration = time),
            b".file" => json.label(&mut self.file),
            b".line" => json.id(&mut self.line),
            b"args" if json.peek()? == b'{' => self.read_arguments(json, functions),
            _ => json.skip(),
        })
    }

    pub fn is_span(&self) -> bool {
        matches!(&self.phase[..], b"B" | b"E" | b"X")
    }

    fn read_arguments(&mut self, json: &mut Json, functions: &mut ScriptFunctions) -> Result<()> {
        json.each_field(|json, key| match key {
            b"name" => json.label(&mut self.given_name),
            b"detail" => json.label(&mut self.detail),
            b"count" | b"avg ms" => json.skip().map(|()| self.has_count = true),
            b"[file]" | b"url" => json.label(&mut self.file),
            b"[line]" | b"line" => json.id(&mut self.line),
            b"data" if json.peek()? == b'{' => self.read_data(json, functions),
            _ => json.skip(),
        })
    }

    fn read_data(&mut self, json: &mut Json, functions: &mut ScriptFunctions) -> Result<()> {
        let profile = &mut self.profile;
        json.each_field(|json, key| match key {
            b"cpuProfile" => profile.read(json, functions),
            b"timeDeltas" => profile.read_deltas(json),
            b"lines" => profile.read_lines(json),
            b"startTime" if json.is_at_number()? => {
                json.billionths().map(|it| profile.start = Some(it))
            }
            b"endTime" if json.is_at_number()? => {
                json.billionths().map(|it| profile.end = Some(it))
            }
            _ => json.skip(),
        })
    }
}
