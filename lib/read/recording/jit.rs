//! The compiled code of one process: what the recording says of it, and its names once needed.

use std::path::Path;

use super::clock;
use super::dso::Context;
use super::event::Map;
use crate::symbols::{JitCode, JitDump, JitProcess, Missing, Runtime};

pub struct Jit {
    process: JitProcess,
    /// By the recording's clock. `None` for a process that is older than the recording.
    started: Option<u64>,
    code: Option<Result<JitCode, Missing>>,
}

impl Jit {
    pub fn new(pid: i32, started: Option<u64>) -> Jit {
        Jit { process: JitProcess { pid, ..JitProcess::default() }, started, code: None }
    }

    pub fn pid(&self) -> i32 {
        self.process.pid
    }

    /// That of a process which this one forks, for the code that it goes on to compile itself.
    pub fn child(&self, pid: i32, started: Option<u64>) -> Jit {
        Jit { process: JitProcess { pid, dump: None, ..self.process }, started, code: None }
    }

    /// See [`JitCode::frozen`].
    pub fn frozen(&self) -> Option<Jit> {
        let code = self.code.as_ref()?.as_ref().ok()?.frozen()?;
        // With no dump to its name, it is never advanced.
        Some(Jit { code: Some(Ok(code)), ..self.child(self.pid(), self.started) })
    }

    /// Learns from one of the process's maps. Returns whether its names have to be found again.
    pub fn note(&mut self, map: &Map<'_>) -> bool {
        let process = &mut self.process;
        process.mapped = map.start;
        process.runtime = Runtime::of_file(map.name).unwrap_or(process.runtime);
        let is_new_dump = JitProcess::pid_of_dump(map.name).is_some()
            && process.dump.as_deref() != Some(map.name);
        if is_new_dump {
            (process.dump, self.code) = (Some(map.name.to_vec()), None);
        }
        is_new_dump
    }

    /// See [`JitCode::advance`].
    #[inline]
    pub fn advance(&mut self, time: Option<u64>, context: &Context<'_>) -> bool {
        self.process.dump.is_some()
            && self.code(context).is_some_and(|code| code.advance(time.unwrap_or(0)))
    }

    pub fn code(&mut self, context: &Context<'_>) -> Option<&mut JitCode> {
        let Context { host, library, .. } = context;
        let find = || {
            let dump = if host.has_monotonic_times { JitDump::timed() } else { JitDump::default() };
            let started = self.started.filter(|_| host.is_here());
            let started = started.and_then(|time| clock::no_later_than(time, host.recorded));
            library.jit_code(
                &self.process,
                (!host.is_foreign).then(|| Path::new("/")),
                started,
                dump,
            )
        };
        self.code.get_or_insert_with(find).as_mut().ok()
    }

    pub fn missing(&self) -> Option<Missing> {
        self.code.as_ref()?.as_ref().map_or_else(|missing| Some(*missing), JitCode::missing)
    }

    /// What is missing if the process has a map, or runs a compiler that writes one on request.
    pub fn missing_map(&self) -> Option<Missing> {
        self.missing()
            .filter(|why| *why == Missing::OldJitMap || self.process.runtime != Runtime::default())
    }
}
