//! Takes records from the sorting thread to the replay, in batches, and past the scout.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};

use super::layout::Layout;
use super::record::{Decoded, RawRecord};
use super::shelf::{Shelf, TICKET};
use crate::io::{Error, ErrorKind, Result};
use crate::read::recording::event::RawSample;
use crate::read::recording::scout::{Notebook, Scout};

/// Small enough to stay in the processor's cache.
const BATCH_SIZE: usize = 96 << 10;
const TICKETS_IN_A_BATCH: usize = 128;
/// The replay has enough to do with so many batches before it, and may have so many.
const ENOUGH_WAITING: usize = 2;
const MOST_WAITING: usize = 8;

/// Records that are ready to be replayed.
#[derive(Default)]
pub struct Batch {
    pub records: Vec<u8>,
    /// How many of them are tickets, and where their records are.
    tickets: usize,
    pub shelf: Shelf,
    pub notebook: Notebook,
    /// How far the file had been read.
    pub offset: u64,
}

pub struct Outbox {
    batch: Batch,
    batches: SyncSender<Batch>,
    /// How many of them the replay has yet to begin.
    waiting: Arc<AtomicUsize>,
    /// Whether it has enough to do. If not, it does the scout's work too, and so neither waits.
    is_ahead: bool,
    /// The records before this offset have all left the sorter.
    pub released: u64,
}

pub struct Inbox {
    batches: Receiver<Batch>,
    waiting: Arc<AtomicUsize>,
}

pub fn channel() -> (Outbox, Inbox) {
    let ((sender, batches), waiting) = (sync_channel(MOST_WAITING), Arc::default());
    let inbox = Inbox { batches, waiting: Arc::clone(&waiting) };
    let batch = Batch::default();
    (Outbox { batch, batches: sender, waiting, is_ahead: false, released: 0 }, inbox)
}

impl Outbox {
    /// Shows `scout` the record that is added next.
    #[inline]
    pub fn show(&mut self, scout: &mut Scout<'_>, record: RawRecord<'_>, layout: Option<&Layout>) {
        let taken = &mut RawSample::default();
        if layout.and_then(|layout| layout.read_sample(record, taken)).is_some() {
            scout.take(taken, self.is_ahead.then_some(&mut self.batch.notebook));
        } else if let Some(Decoded::Event(event)) = record.event(layout) {
            scout.apply(event);
        }
    }

    /// Adds a record, or a ticket for one on `shelf`. The file has been read as far as `offset`.
    #[inline]
    pub fn add(&mut self, record: &[u8], shelf: &mut Shelf, offset: u64) -> Result<()> {
        let Batch { records, tickets, notebook, .. } = &mut self.batch;
        notebook.turn_page();
        records.extend_from_slice(record);
        *tickets += usize::from(record.starts_with(&TICKET.to_le_bytes()));
        let is_full = records.len() >= BATCH_SIZE || *tickets == TICKETS_IN_A_BATCH;
        if is_full { self.send(shelf, offset) } else { Ok(()) }
    }

    pub fn send(&mut self, shelf: &mut Shelf, offset: u64) -> Result<()> {
        let room = Vec::with_capacity(self.batch.records.capacity());
        let batch = std::mem::replace(&mut self.batch, Batch { records: room, ..Batch::default() });
        let batch = Batch { shelf: shelf.clone(), offset, ..batch };
        shelf.clear_to(self.released);
        self.is_ahead = self.waiting.fetch_add(1, Relaxed) >= ENOUGH_WAITING;
        let gone = |_| Error::new(ErrorKind::ClosedPipe, "nobody is waiting for these records");
        self.batches.send(batch).map_err(gone)
    }
}

impl Iterator for Inbox {
    type Item = Batch;

    fn next(&mut self) -> Option<Batch> {
        self.batches.recv().ok().inspect(|_| _ = self.waiting.fetch_sub(1, Relaxed))
    }
}
