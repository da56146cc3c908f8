//! Keeps pieces of the file as they were read, so that a large record is not copied while it waits
//! for its turn. What is sorted and handed over is a ticket, which says where the record is.
//!
//! A sample with a copied stack takes 8 KiB or more, of which unwinding reads a few words.

use std::collections::VecDeque;
use std::sync::Arc;

use super::fields::Fields;
use super::record::RawRecord;

/// A smaller record is copied.
const SMALLEST: usize = 1 << 10;

/// Past this many pieces, records are copied, and the sorter spills them if it must.
const MOST_PIECES: usize = 64;

/// A ticket is a record of this kind. None from a file is ever sorted with a kind so high.
pub const TICKET: u32 = u32::MAX;

/// Clones share the bytes.
#[derive(Clone, Default)]
pub struct Shelf(VecDeque<Piece>);

/// Some bytes of the file, from the start of a record on.
#[derive(Clone)]
pub struct Piece {
    pub offset: u64,
    pub bytes: Arc<Vec<u8>>,
}

impl Shelf {
    /// Keeps `record`, which is at `offset` in the file and in `piece`, if that pays.
    #[inline]
    pub fn keep(&mut self, record: RawRecord<'_>, offset: u64, piece: &Piece) -> Option<[u8; 16]> {
        if record.bytes.len() < SMALLEST {
            return None;
        }
        if self.0.back().is_none_or(|last| last.offset != piece.offset) {
            (self.0.len() < MOST_PIECES).then(|| self.0.push_back(piece.clone()))?;
        }
        let header = u64::from(TICKET) | 16 << 48;
        Some((u128::from(offset) << 64 | u128::from(header)).to_le_bytes())
    }

    /// The record that a ticket is for. Any other record stands for itself.
    #[inline]
    pub fn fetch<'a>(&'a self, bytes: &'a [u8]) -> Option<RawRecord<'a>> {
        let record = RawRecord::first(bytes)?;
        if record.kind != TICKET {
            return Some(record);
        }
        let offset = Fields(record.body).u64()?;
        let piece = &self.0[self.0.partition_point(|it| it.offset <= offset).checked_sub(1)?];
        piece.record_at(offset)
    }

    /// Lets go of the pieces that end before `offset`.
    pub fn clear_to(&mut self, offset: u64) {
        let done = self.0.partition_point(|it| it.offset + it.bytes.len() as u64 <= offset);
        self.0.drain(..done);
    }
}

impl Piece {
    /// `None` unless all of it is here.
    #[inline]
    pub fn record_at(&self, offset: u64) -> Option<RawRecord<'_>> {
        RawRecord::first(self.bytes.get((offset - self.offset) as usize..)?)
    }
}
