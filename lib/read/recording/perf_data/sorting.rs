//! Reads the records of a file and puts them in order on a second thread.
//!
//! That is a tenth of the work for call chains, and more for copied stacks. The thread takes only
//! the kernel's own records and the round markers. At anything else, such as a compressed or a
//! damaged record, it stops and leaves the rest to the usual reading.

use std::fs::File;
use std::ops::Range;
use std::sync::Arc;
use std::sync::mpsc::{SyncSender, sync_channel};

use rustix::buffer::spare_capacity;

use super::header::FileHeader;
use super::record::{self, Decoded, RawRecord};
use super::shelf::{Piece, Shelf, TICKET};
use super::{Stream, decode, deliver};
use crate::io::{Error, ErrorKind, Result, Window};
use crate::read::recording::counters::CounterIds;
use crate::read::recording::order::Rounds;

/// Less is read in about the time that it takes to start a thread.
const FEWEST_BYTES: u64 = 1 << 20;
/// Room for the longest record, four times over.
const PIECE_SIZE: usize = 256 << 10;
/// Small enough to stay in the processor's cache.
const BATCH_SIZE: usize = 96 << 10;
const TICKETS_IN_A_BATCH: usize = 64;

/// Records that are ready to be replayed.
#[derive(Default)]
struct Batch {
    records: Vec<u8>,
    /// How many of them are tickets, and where their records are.
    tickets: usize,
    shelf: Shelf,
    /// How far the file had been read.
    offset: u64,
}

struct SortingThread<'a> {
    header: &'a FileHeader,
    ids: CounterIds,
    has_switches: bool,
    sorter: &'a mut Rounds,
    outbox: Outbox<'a>,
}

struct Outbox<'a> {
    batch: Batch,
    batches: SyncSender<Batch>,
    shelf: &'a mut Shelf,
    /// The records before this offset have all left the sorter.
    released: u64,
}

impl Stream<'_, '_> {
    /// Moves `window`, which is after a round marker, over as many records before `end` as the
    /// second thread can take.
    pub(super) fn read_on_two_threads(&mut self, window: &mut Window, end: u64) -> Result<()> {
        let Stream { header, sorter, shelf, replay } = self;
        let range = window.offset()..end;
        let pays = end.saturating_sub(range.start) >= FEWEST_BYTES
            && std::thread::available_parallelism().is_ok_and(|cores| cores.get() > 1);
        let file = window.input().file().filter(|_| pays).and_then(|file| file.try_clone().ok());
        let Some(file) = file else { return Ok(()) };

        let (batches, received) = sync_channel(4);
        let (ids, has_switches) = (replay.counters.ids.clone(), replay.settings.switches);
        let outbox = Outbox { batch: Batch::default(), batches, shelf, released: 0 };
        let thread = SortingThread { header, ids, has_switches, sorter, outbox };
        let reached = std::thread::scope(|scope| {
            let work = || thread.read(&file, range.clone());
            let Ok(thread) = std::thread::Builder::new().spawn_scoped(scope, work) else {
                return Ok(range.start);
            };
            for Batch { records, shelf, offset, .. } in received {
                window.show_progress(offset);
                let mut rest = &records[..];
                while let Some(record) = RawRecord::first(rest) {
                    deliver(header, &shelf, record.bytes, replay)?;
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
    fn read(self, file: &File, range: Range<u64>) -> Result<u64> {
        let SortingThread { header, ids, has_switches, sorter, mut outbox } = self;
        let (mut at, mut last_marker, mut buffers) = (range.start, range.start, Vec::new());
        // Reading starts again at any record that stops it, and ends if that is the first.
        loop {
            let piece = read_piece(file, at..range.end, &mut buffers);
            while let Some(record) = piece.record_at(at) {
                match (record.kind, header.layout_of(record, &ids)) {
                    (record::FINISHED_ROUND, _) => {
                        sorter.end_round(&mut |record| outbox.add(record, at))?;
                        outbox.released = std::mem::replace(&mut last_marker, at);
                    }
                    (record::ATTR.., _) | (record::SAMPLE, None) => break,
                    (record::SWITCH | record::SWITCH_CPU_WIDE, _) if !has_switches => {}
                    (_, layout) => {
                        match (decode(layout, record), layout.and_then(|it| it.time(record))) {
                            (None, _) => break,
                            (Some(Decoded::Ignored), _) => {}
                            (Some(Decoded::Event(_)), None) => outbox.add(record.bytes, at)?,
                            (Some(Decoded::Event(_)), Some(time)) => {
                                let ticket = outbox.shelf.keep(record, at, &piece);
                                sorter.push(time, ticket.as_ref().map_or(record.bytes, |it| it))?
                            }
                        }
                    }
                }
                at += record.bytes.len() as u64;
            }
            if at == piece.offset {
                return outbox.send(at).map(|()| at);
            }
        }
    }
}

/// Reads the start of `range` into one of `buffers` that nobody else holds, or into a new one.
fn read_piece(file: &File, range: Range<u64>, buffers: &mut Vec<Arc<Vec<u8>>>) -> Piece {
    let free = buffers.iter().position(|buffer| Arc::strong_count(buffer) == 1);
    let mut buffer = free.map(|index| buffers.swap_remove(index)).unwrap_or_default();
    let bytes = Arc::make_mut(&mut buffer);
    bytes.clear();
    bytes.reserve_exact(PIECE_SIZE);
    // A failure leaves the piece empty. The usual reading then meets it too, and reports it.
    _ = rustix::io::pread(file, spare_capacity(bytes), range.start);
    bytes.truncate(usize::try_from(range.end - range.start).unwrap_or(usize::MAX));
    buffers.push(Arc::clone(&buffer));
    Piece { offset: range.start, bytes: buffer }
}

impl Outbox<'_> {
    /// The file has been read as far as `offset`.
    #[inline]
    fn add(&mut self, record: &[u8], offset: u64) -> Result<()> {
        let Batch { records, tickets, .. } = &mut self.batch;
        records.extend_from_slice(record);
        *tickets += usize::from(record.starts_with(&TICKET.to_le_bytes()));
        let is_full = records.len() >= BATCH_SIZE || *tickets == TICKETS_IN_A_BATCH;
        if is_full { self.send(offset) } else { Ok(()) }
    }

    fn send(&mut self, offset: u64) -> Result<()> {
        let room = Vec::with_capacity(self.batch.records.capacity());
        let batch = std::mem::replace(&mut self.batch, Batch { records: room, ..Batch::default() });
        let batch = Batch { shelf: self.shelf.clone(), offset, ..batch };
        self.shelf.clear_to(self.released);
        let gone = |_| Error::new(ErrorKind::ClosedPipe, "nobody is waiting for these records");
        self.batches.send(batch).map_err(gone)
    }
}
