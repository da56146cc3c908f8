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

use super::cpu::CpuFields;
use super::functions::ScriptFunctions;
use crate::io::Result;
use crate::read::json::Json;

/// Times are in billionths of a microsecond.
#[derive(Default)]
pub(super) struct TraceEvent {
    pub offset: u64,
    pub name: Vec<u8>,
    pub id: Vec<u8>,
    pub pid: Vec<u8>,
    pub tid: Vec<u8>,
    pub time: Option<i128>,
    /// `args.name`, which is that of a thread or a process.
    pub given_name: Vec<u8>,
    pub profile: CpuFields,
}

impl TraceEvent {
    /// Replaces this with the next event.
    pub fn read(&mut self, json: &mut Json, functions: &mut ScriptFunctions) -> Result<()> {
        let TraceEvent { name, id, pid, tid, given_name, .. } = self;
        [name, id, pid, tid, given_name].into_iter().for_each(Vec::clear);
        (self.offset, self.time, self.profile) = (json.offset(), None, CpuFields::default());
        json.each_field(|json, key| match key {
            b"name" => json.label(&mut self.name),
            b"id" => json.label(&mut self.id),
            b"pid" => json.label(&mut self.pid),
            b"tid" => json.label(&mut self.tid),
            b"ts" if json.is_at_number()? => json.billionths().map(|time| self.time = Some(time)),
            b"args" if json.peek()? == b'{' => json.each_field(|json, key| match key {
                b"name" => json.label(&mut self.given_name),
                b"data" if json.peek()? == b'{' => self.read_data(json, functions),
                _ => json.skip(),
            }),
            _ => json.skip(),
        })
    }

    fn read_data(&mut self, json: &mut Json, functions: &mut ScriptFunctions) -> Result<()> {
        let profile = &mut self.profile;
        json.each_field(|json, key| match key {
            b"cpuProfile" => profile.read(json, functions),
            b"timeDeltas" => profile.read_deltas(json),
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
