//! For each thread name, the CPUs that it ran on and the files in its stacks.

use bstr::ByteSlice;

use crate::io::Result;
use crate::record::{Column, Record, Text, UNKNOWN};
use crate::tally::{Budget, Tally};

/// All threads of one name. Names are decoded, and lists are sorted.
#[derive(Default)]
pub struct Thread {
    /// Empty if the records have none.
    pub comm: Vec<u8>,
    /// A record that does not say how many samples it stands for counts as one.
    pub samples: i128,
    pub cpus: Vec<u32>,
    pub dsos: Vec<Vec<u8>>,
}

pub struct Inventory {
    /// Samples, by the thread's name, a tab, and `CPU` or `DSO` with its value.
    tally: Tally<1>,
    key: Vec<u8>,
}

const CPU: u8 = b'c';
const DSO: u8 = b'd';

impl Inventory {
    pub fn new(budget: &Budget) -> Inventory {
        Inventory { tally: Tally::new(budget), key: Vec::new() }
    }

    pub fn add(&mut self, record: &Record<'_>) -> Result<()> {
        let Inventory { tally, key } = self;
        let mut note = |kind: u8, value: &[u8], samples: u64| {
            key.clear();
            key.extend_from_slice(record.comm().as_encoded());
            key.extend([b'\t', kind]);
            key.extend_from_slice(value);
            tally.add(key, [samples.into()])
        };
        let cpu = record.cpu().map(u32::to_be_bytes);
        note(CPU, cpu.as_slice().as_flattened(), record.count().unwrap_or(1))?;
        // perf names no file for an inlined frame, which is no sign of an unknown library.
        let has_inlined = record.column(Column::Addrs).contains(&b'~');
        let columns = [Column::Dsos, Column::Addrs];
        let mut previous = Text::default();
        for frame in record.frames_with(&columns[..1 + usize::from(has_inlined)])? {
            let is_named = !(frame.dso.is_empty() || frame.inlined && frame.dso == UNKNOWN);
            if is_named && std::mem::replace(&mut previous, frame.dso) != frame.dso {
                note(DSO, frame.dso.as_encoded(), 0)?;
            }
        }
        Ok(())
    }

    /// Calls `visit` for each name, in order.
    pub fn finish(self, mut visit: impl FnMut(&Thread) -> Result<()>) -> Result<()> {
        let mut current: Option<Thread> = None;
        self.tally.finish(|key, [samples]| {
            let (comm, fact) = key.split_once_str("\t").unwrap_or_default();
            let comm = Text::from_encoded(comm).decode();
            if let Some(done) = current.take_if(|thread| thread.comm != *comm) {
                visit(&done)?;
            }
            let thread =
                current.get_or_insert_with(|| Thread { comm: comm.into(), ..Thread::default() });
            thread.samples += samples;
            match *fact {
                [CPU, a, b, c, d] => thread.cpus.push(u32::from_be_bytes([a, b, c, d])),
                [DSO, ref dso @ ..] => thread.dsos.push(Text::from_encoded(dso).decode().into()),
                _ => {}
            }
            Ok(())
        })?;
        current.as_ref().map_or(Ok(()), visit)
    }
}
