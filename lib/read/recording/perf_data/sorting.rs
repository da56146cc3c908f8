//! Reads the records of a file and puts them in order on a second thread.
//!
//! That is a tenth of the work for call chains, and more for copied stacks. The thread takes only
//! the kernel's own records and the round markers. At anything else, such as a compressed or a
//! damaged record, it stops and leaves the rest to the usual reading.

use std::sync::mpsc::{SyncSender, sync_channel};

use super::header::FileHeader;
use super::record::{self, Decoded, HEADER, RawRecord};
use super::{Stream, decode, deliver};
use crate::io::{Error, ErrorKind, FilePart, Input, Result, Window};
use crate::read::recording::counters::CounterIds;
use crate::read::recording::order::Rounds;

/// Less is read in about the time that it takes to start a thread.
const FEWEST_BYTES: u64 = 1 << 20;
/// Small enough to stay in the processor's cache.
const BATCH_SIZE: usize = 96 << 10;

/// Records that are ready to be replayed.
struct Batch {
    records: Vec<u8>,
    /// How far the file had been read.
    offset: u64,
}

struct SortingThread<'a> {
    header: &'a FileHeader,
    ids: CounterIds,
    has_switches: bool,
    sorter: &'a mut Rounds,
    batches: SyncSender<Batch>,
}

impl Stream<'_, '_> {
    /// Moves `window` over as many records before `end` as the second thread can take.
    pub(super) fn read_on_two_threads(&mut self, window: &mut Window, end: u64) -> Result<()> {
        let Stream { header, sorter, replay } = self;
        let range = window.offset()..end;
        let pays = end.saturating_sub(range.start) >= FEWEST_BYTES
            && std::thread::available_parallelism().is_ok_and(|cores| cores.get() > 1);
        let file = window.input().file().filter(|_| pays).and_then(|file| file.try_clone().ok());
        let Some(file) = file else { return Ok(()) };

        let (batches, received) = sync_channel(4);
        let (ids, has_switches) = (replay.counters.ids.clone(), replay.settings.switches);
        let thread = SortingThread { header, ids, has_switches, sorter, batches };
        let reached = std::thread::scope(|scope| {
            let work = || thread.read(FilePart { file: file.into(), bytes: range.clone() });
            let Ok(thread) = std::thread::Builder::new().spawn_scoped(scope, work) else {
                return Ok(range.start);
            };
            for Batch { records, offset } in received {
                window.show_progress(offset);
                let mut rest = &records[..];
                while let Some(record) = RawRecord::first(rest) {
                    deliver(header, record.bytes, replay)?;
                    rest = &rest[record.bytes.len()..];
                }
            }
            thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        });
        window.seek(reached.inspect_err(|_| sorter.abandon())?)
    }
}

impl SortingThread<'_> {
    /// Returns the offset of the first record that it has not taken.
    fn read(self, part: FilePart) -> Result<u64> {
        let SortingThread { header, ids, has_switches, sorter, batches } = self;
        let (mut at, mut records) = (part.bytes.start, Vec::new());
        let mut window = Window::new(Input::raw(part));
        let send = |records: &mut Vec<u8>, offset| {
            let records = std::mem::replace(records, Vec::with_capacity(2 * BATCH_SIZE));
            let gone = |_| Error::new(ErrorKind::ClosedPipe, "nobody is waiting for these records");
            batches.send(Batch { records, offset }).map_err(gone)
        };
        while let Some(record) = next_record(&mut window) {
            let mut pass_on = |record: &[u8]| {
                records.extend_from_slice(record);
                if records.len() >= BATCH_SIZE { send(&mut records, at) } else { Ok(()) }
            };
            match (record.kind, header.layout_of(record, &ids)) {
                (record::FINISHED_ROUND, _) => sorter.end_round(&mut pass_on)?,
                (record::ATTR.., _) | (record::SAMPLE, None) => break,
                (record::SWITCH | record::SWITCH_CPU_WIDE, _) if !has_switches => {}
                (_, layout) => {
                    match (decode(layout, record), layout.and_then(|it| it.time(record))) {
                        (None, _) => break,
                        (Some(Decoded::Ignored), _) => {}
                        (Some(Decoded::Event(_)), Some(time)) => sorter.push(time, record.bytes)?,
                        (Some(Decoded::Event(_)), None) => pass_on(record.bytes)?,
                    }
                }
            }
            at += record.bytes.len() as u64;
        }
        send(&mut records, at).map(|()| at)
    }
}

/// `None` unless a whole record can be read.
#[inline]
fn next_record(window: &mut Window) -> Option<RawRecord<'_>> {
    let size = RawRecord::size(window.peek(HEADER).ok()?)?;
    RawRecord::first(window.take(size).ok()?)
}
