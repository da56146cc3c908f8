//! The names of processes and threads, which only the whole input can tell.

use crate::record::{Record, Text, TextBuf};
use crate::tally::KeyTable;

/// The best name so far for each id.
#[derive(Default)]
pub struct ThreadNames(KeyTable<(Claim, TextBuf)>);

/// How good a name is: by where it comes from, and then by its time, since a program is named
/// after its parent until it calls exec.
type Claim = (u8, Option<u64>);

impl ThreadNames {
    pub fn learn_thread(&mut self, record: &Record<'_>) {
        self.learn(record.tid(), record.comm(), 0, record);
    }

    pub fn learn_process(&mut self, record: &Record<'_>) {
        match record.tag("process").filter(|name| !name.is_empty()) {
            Some(name) => self.learn(record.pid(), name, 2, record),
            None => self.learn(record.pid(), record.comm(), is_main(record).into(), record),
        }
    }

    fn learn(&mut self, id: Option<i64>, name: Text<'_>, source: u8, record: &Record<'_>) {
        let (Some(id), false) = (id, name.is_empty()) else { return };
        let claim = (source, record.time().map(|time| time.nanos()));
        let entry = self.0.intern(&id.to_ne_bytes(), || (claim, name.into()));
        let (best, known) = &mut self.0[entry];
        // Equal claims are settled by the name, so that the order of the input does not matter.
        if (claim, known.as_text()) > (*best, name) {
            *best = claim;
            known.copy_from(name);
        }
    }

    /// Absent if there is none.
    pub fn get(&self, id: Option<i64>) -> Text<'_> {
        let entry = id.and_then(|id| self.0.find(&id.to_ne_bytes()));
        entry.map(|entry| self.0[entry].1.as_text()).unwrap_or_default()
    }
}

/// Whether this is the thread that its process is named after, as far as can be told.
pub fn is_main(record: &Record<'_>) -> bool {
    record.pid().zip(record.tid()).is_none_or(|(pid, tid)| pid == tid)
}
