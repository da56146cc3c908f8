//! Reads the records of a file and puts them in order on a second thread.
//!
//! That is a tenth of the work for call chains, and more for copied stacks. The scout works there
//! too. The thread takes only the kernel's own records and the round markers. At anything else, such
//! as a compressed or a damaged record, it stops and leaves the rest to the usual reading.

use std::fs::File;
use std::ops::Range;
use std::sync::Arc;

use rustix::buffer::spare_capacity;

use super::header::FileHeader;
use super::outbox::{self, Batch, Outbox};
use super::record::{self, RawRecord};
use super::shelf::{Piece, Shelf};
use super::{Stream, deliver, matters};
use crate::io::{Result, Window};
use crate::read::recording::counters::CounterIds;
use crate::read::recording::order::Rounds;
use crate::read::recording::scout::{Debriefing, Scout};

/// Less is read in about the time that it takes to start a thread.
const FEWEST_BYTES: u64 = 1 << 20;
/// Room for the longest record, four times over.
const PIECE_SIZE: usize = 256 << 10;
/// Room for the maps of a thousand processes.
const MOST_PLAYED: usize = 4 << 20;

/// The records that were replayed before the thread starts, which its scout must see too. They are
/// mostly the maps that perf found when it began, and have no time.
pub(super) enum Played {
    Few(Vec<u8>),
    /// They were not kept, so there can be no scout.
    Many,
}

struct SortingThread<'a> {
    header: &'a FileHeader,
    ids: CounterIds,
    has_switches: bool,
    sorter: &'a mut Rounds,
    shelf: &'a mut Shelf,
    outbox: Outbox,
}

impl Played {
    #[inline]
    pub fn add(&mut self, record: RawRecord<'_>) {
        match self {
            Played::Few(kept) if record.kind != record::SAMPLE && kept.len() < MOST_PLAYED => {
                kept.extend_from_slice(record.bytes)
            }
            _ => *self = Played::Many,
        }
    }
}

impl Stream<'_, '_> {
    /// Moves `window`, which is after a round marker, over as many records before `end` as the
    /// second thread can take.
    pub(super) fn read_on_two_threads(&mut self, window: &mut Window, end: u64) -> Result<()> {
        let Stream { header, sorter, shelf, played, replay } = self;
        let (range, played) = (window.offset()..end, std::mem::replace(played, Played::Many));
        let pays = end.saturating_sub(range.start) >= FEWEST_BYTES
            && std::thread::available_parallelism().is_ok_and(|cores| cores.get() > 1);
        let file = window.input().file().filter(|_| pays).and_then(|file| file.try_clone().ok());
        let Some(file) = file else { return Ok(()) };

        let ((outbox, inbox), header) = (outbox::channel(), &*header);
        let (ids, has_switches) = (replay.counters.ids.clone(), replay.settings.switches);
        let thread = SortingThread { header, ids, has_switches, sorter, shelf, outbox };
        let (briefing, played) = match played {
            Played::Few(records) => (replay.brief_scout(), records),
            Played::Many => (None, Vec::new()),
        };
        let work = || thread.read(&file, range.clone(), briefing.map(Scout::new), &played);
        let outcome = std::thread::scope(|scope| {
            let Ok(thread) = std::thread::Builder::new().spawn_scoped(scope, work) else {
                return Ok((range.start, Debriefing::default()));
            };
            for Batch { records, shelf, notebook, offset, .. } in inbox {
                window.show_progress(offset);
                for (record, notes) in RawRecord::each(&records).zip(notebook.notes()) {
                    deliver(header, &shelf, record.bytes, &notes, replay)?;
                }
            }
            thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        });
        let (reached, debriefing) = outcome.inspect_err(|_| sorter.abandon())?;
        replay.debrief_scout(debriefing);
        window.seek(reached)
    }
}

impl SortingThread<'_> {
    /// Returns the offset of the first record that it has not taken.
    fn read(
        self,
        file: &File,
        range: Range<u64>,
        mut scout: Option<Scout<'_>>,
        played: &[u8],
    ) -> Result<(u64, Debriefing)> {
        let SortingThread { header, ref ids, has_switches, sorter, shelf, mut outbox } = self;
        if let Some(scout) = &mut scout {
            RawRecord::each(played)
                .for_each(|it| outbox.show(scout, it, header.layout_of(it, ids)));
        }
        let mut pass_on = |bytes: &[u8], outbox: &mut Outbox, shelf: &mut Shelf, at| {
            if let Some((scout, record)) = scout.as_mut().zip(shelf.fetch(bytes)) {
                outbox.show(scout, record, header.layout_of(record, ids));
            }
            outbox.add(bytes, shelf, at)
        };
        let (mut at, mut last_marker, mut buffers) = (range.start, range.start, Vec::new());
        // Reading starts again at any record that stops it, and ends if that is the first.
        loop {
            let piece = read_piece(file, at..range.end, &mut buffers);
            while let Some(record) = piece.record_at(at) {
                match (record.kind, header.layout_of(record, ids)) {
                    (record::FINISHED_ROUND, _) => {
                        sorter.end_round(&mut |bytes| pass_on(bytes, &mut outbox, shelf, at))?;
                        outbox.released = std::mem::replace(&mut last_marker, at);
                    }
                    (record::ATTR.., _) | (record::SAMPLE, None) => break,
                    (record::SWITCH | record::SWITCH_CPU_WIDE, _) if !has_switches => {}
                    (_, layout) => {
                        match (matters(layout, record), layout.and_then(|it| it.time(record))) {
                            (None, _) => break,
                            (Some(false), _) => {}
                            (Some(true), None) => pass_on(record.bytes, &mut outbox, shelf, at)?,
                            (Some(true), Some(time)) => {
                                let ticket = shelf.keep(record, at, &piece);
                                sorter.push(time, ticket.as_ref().map_or(record.bytes, |it| it))?
                            }
                        }
                    }
                }
                at += record.bytes.len() as u64;
            }
            if at == piece.offset {
                outbox.send(shelf, at)?;
                return Ok((at, scout.map(Scout::finish).unwrap_or_default()));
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
