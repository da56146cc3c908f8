//! The threads of a trace, and their names.

use crate::io::Result;
use crate::read::room::Room;
use crate::record::{Sample, Unit, number};
use crate::tally::KeyTable;

/// Numbers the threads. Some writers use words for ids, as in `"tid":"stream 7"`.
#[derive(Default)]
pub(super) struct Threads {
    /// By pid and tid.
    threads: KeyTable<Thread>,
    /// The name of each, by pid.
    processes: KeyTable<Vec<u8>>,
    key: Vec<u8>,
    room: Room,
}

#[derive(Default)]
struct Thread {
    pid: Option<i64>,
    tid: Option<i64>,
    name: Vec<u8>,
    process: u32,
}

impl Threads {
    pub fn new(room: &Room) -> Threads {
        Threads { room: room.clone(), ..Threads::default() }
    }

    #[inline]
    pub fn intern(&mut self, pid: &[u8], tid: &[u8]) -> Result<u32> {
        self.key.clear();
        for part in [&pid.len().to_le_bytes(), pid, tid] {
            self.key.extend_from_slice(part);
        }
        if let Some(known) = self.threads.find(&self.key) {
            return Ok(known);
        }
        self.room.add::<[Thread; 2]>(3 * self.key.len())?;
        let word =
            |id: &[u8]| if number::parse::<i64>(id).is_some() { Vec::new() } else { id.into() };
        let process = self.processes.intern(pid, || word(pid));
        let thread =
            Thread { pid: number::parse(pid), tid: number::parse(tid), name: word(tid), process };
        Ok(self.threads.intern(&self.key, || thread))
    }

    pub fn name_thread(&mut self, thread: u32, name: &[u8]) -> Result<()> {
        rename(&mut self.threads[thread].name, name, &self.room)
    }

    pub fn name_process(&mut self, thread: u32, name: &[u8]) -> Result<()> {
        rename(&mut self.processes[self.threads[thread].process], name, &self.room)
    }

    pub fn has_tid(&self, thread: u32) -> bool {
        self.threads[thread].tid.is_some()
    }

    /// Sets the ids, the thread's name and the tags of a sample in nanoseconds.
    pub fn describe(&self, thread: u32, sample: &mut Sample) {
        let thread = &self.threads[thread];
        (sample.pid, sample.tid) = (thread.pid, thread.tid);
        sample.comm.set(&thread.name);
        sample.tags.clear();
        Unit::Nanoseconds.push_tag(&mut sample.tags);
        if !self.processes[thread.process].is_empty() {
            sample.tags.push("process", &self.processes[thread.process]);
        }
    }
}

fn rename(name: &mut Vec<u8>, new: &[u8], room: &Room) -> Result<()> {
    room.take(new.len().saturating_sub(name.capacity()))?;
    new.clone_into(name);
    Ok(())
}
