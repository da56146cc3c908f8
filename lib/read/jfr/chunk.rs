//! Finds the parts of a chunk.
//!
//! A chunk is a header and then events, each a size, a type and a body. Type 0 is metadata and
//! type 1 a checkpoint, which holds constant pools. The header points to the last of each, but only
//! once the recorder has got that far, so they are found by walking the events.

use super::cursor::Cursor;
use super::metadata::Metadata;
use crate::io::{Error, Result, Window};
use crate::read::room::{self, Room};

pub const MAGIC: &[u8] = b"FLR\0";
const HEADER_LEN: usize = 68;
const METADATA: u64 = 0;
const CHECKPOINT: u64 = 1;
/// An event is read whole, and one of them holds all the stacks of a chunk.
const LONGEST_EVENT: u64 = room::MOST_BYTES as u64;

/// Offsets count from the start of the file.
pub struct Chunk {
    pub start: u64,
    /// Where its last sound event ends.
    pub end: u64,
    pub clock: Clock,
    pub ending: Ending,
    metadata: Option<u64>,
    pub checkpoints: Vec<u64>,
}

pub enum Ending {
    Finished,
    /// The recorder was killed, or is still writing.
    Unfinished,
    Damaged(Error),
}

#[derive(Clone, Copy)]
pub struct Clock {
    /// When the chunk starts and ends, in nanoseconds since 1970.
    pub start: u64,
    pub end: u64,
    start_ticks: i64,
    /// Never zero.
    ticks_per_second: u64,
}

pub struct RawEvent<'a> {
    pub type_id: u64,
    pub body: Cursor<'a>,
}

/// Offsets count from the start of the file.
struct ChunkHeader {
    end: u64,
    last_checkpoint: u64,
    metadata: u64,
    clock: Clock,
    is_finished: bool,
}

impl Chunk {
    /// Walks the chunk at `start`. An error means that there is not even a header.
    pub fn scan(file: &mut Window, start: u64, file_len: u64, room: &Room) -> Result<Chunk> {
        go_to(file, start)?;
        let header = ChunkHeader::parse(file.take(HEADER_LEN)?, start)?;
        let mut chunk = Chunk {
            start,
            end: file.offset(),
            clock: header.clock,
            ending: Ending::Finished,
            metadata: None,
            checkpoints: Vec::new(),
        };
        let limit = if header.is_finished { header.end.min(file_len) } else { file_len };
        let walked = chunk.walk(file, &header, limit, room);
        room.check()?;
        if !header.is_finished {
            chunk.ending = Ending::Unfinished;
        } else if header.end > file_len {
            let (end, missing) = (chunk.end, header.end - file_len);
            chunk.ending = Ending::Damaged(Error::unreadable(format!(
                "byte {end}: the file is cut short, by {missing} bytes or more; copy it again"
            )));
        } else if let Err(err) = walked {
            chunk.find_tables_past_damage(file, &header);
            chunk.ending = Ending::Damaged(err);
        }
        Ok(chunk)
    }

    fn walk(
        &mut self,
        file: &mut Window,
        header: &ChunkHeader,
        limit: u64,
        room: &Room,
    ) -> Result<()> {
        while self.end < limit {
            if !header.is_finished && file.peek(MAGIC.len())? == MAGIC {
                break;
            }
            match next_event(file, limit)?.type_id {
                METADATA => self.metadata = Some(self.end),
                CHECKPOINT => {
                    room.add::<u64>(0)?;
                    self.checkpoints.push(self.end);
                }
                _ => {}
            }
            self.end = file.offset();
        }
        if self.metadata.is_none() || !self.checkpoints.contains(&header.last_checkpoint) {
            let what = "a chunk lacks the metadata or constants that its header points to";
            return Err(Error::damaged(self.start, what));
        }
        Ok(())
    }

    /// The stacks of the samples before the damage mostly come after it. Each checkpoint says how
    /// far back the one before it is.
    fn find_tables_past_damage(&mut self, file: &mut Window, header: &ChunkHeader) {
        let past_damage = self.end..header.end;
        if past_damage.contains(&header.metadata) {
            self.metadata = Some(header.metadata);
        }
        let mut step_back = |offset: u64| {
            let mut event = event_at(file, offset, header.end).ok()?;
            let [_start, _duration, delta] = [(); 3].map(|()| event.body.varint().ok());
            (event.type_id == CHECKPOINT).then_some(delta?.cast_signed())
        };
        let mut offset = header.last_checkpoint;
        while past_damage.contains(&offset)
            && let Some(delta) = step_back(offset)
        {
            self.checkpoints.push(offset);
            offset = if delta < 0 { offset.saturating_add_signed(delta) } else { 0 };
        }
        self.checkpoints.sort_unstable();
    }

    /// Its types; none, if it ends before they were written.
    pub fn metadata(&self, file: &mut Window, file_len: u64, room: &Room) -> Result<Metadata> {
        let Some(offset) = self.metadata else { return Ok(Metadata::default()) };
        Metadata::parse(event_at(file, offset, file_len)?.body, room)
    }

    /// Calls `visit` with each event but metadata and checkpoints.
    pub fn for_each_event(
        &self,
        file: &mut Window,
        mut visit: impl FnMut(u64, RawEvent<'_>) -> Result<()>,
    ) -> Result<()> {
        go_to(file, self.start + HEADER_LEN as u64)?;
        while file.offset() < self.end {
            let (offset, event) = (file.offset(), next_event(file, self.end)?);
            if event.type_id > CHECKPOINT {
                visit(offset, event)?;
            }
        }
        Ok(())
    }

    pub fn is_whole(&self) -> bool {
        matches!(self.ending, Ending::Finished)
    }
}

impl ChunkHeader {
    fn parse(bytes: &[u8], start: u64) -> Result<ChunkHeader> {
        if !MAGIC.starts_with(&bytes[..bytes.len().min(MAGIC.len())]) {
            return Err(Error::damaged(start, "neither a whole event nor a chunk starts here"));
        }
        let (words, &[state, _, _, _]) = bytes.as_chunks::<8>() else {
            return Err(ChunkHeader::cut_short(start));
        };
        let &[version, size, checkpoint, metadata, time, duration, ticks, frequency] = words else {
            return Err(ChunkHeader::cut_short(start));
        };
        let [major, minor] = [4, 6].map(|at| u16::from_be_bytes([version[at], version[at + 1]]));
        if !matches!(major, 1 | 2) {
            return Err(Error::unreadable(format!(
                "byte {start}: this is version {major}.{minor} of Java Flight Recorder's format, \
                 and only 1 and 2 are read; record with OpenJDK 8u272 or later"
            )));
        }
        let number = u64::from_be_bytes;
        let clock = Clock {
            start: number(time),
            end: number(time).saturating_add(number(duration)),
            start_ticks: i64::from_be_bytes(ticks),
            ticks_per_second: number(frequency),
        };
        if clock.ticks_per_second == 0 {
            return Err(Error::damaged(start, "a chunk's clock has no frequency"));
        }
        Ok(ChunkHeader {
            end: start.saturating_add(number(size)),
            last_checkpoint: start.saturating_add(number(checkpoint)),
            metadata: start.saturating_add(number(metadata)),
            clock,
            // The JDK counts its flushes in `state` until the end. async-profiler leaves the
            // offsets at zero.
            is_finished: state == 0 && number(checkpoint) != 0 && number(metadata) != 0,
        })
    }

    fn cut_short(start: u64) -> Error {
        Error::unreadable(format!("byte {start}: the file is cut short in a header; copy it again"))
    }
}

impl Clock {
    /// How long `ticks` are in nanoseconds, if that can be said in 64 bits.
    pub fn span(&self, ticks: i64) -> Option<i64> {
        (i128::from(ticks) * 1_000_000_000 / i128::from(self.ticks_per_second)).try_into().ok()
    }

    /// The time stamp `ticks` in nanoseconds since 1970.
    pub fn time(&self, ticks: i64) -> Option<u64> {
        self.start.checked_add_signed(self.span(ticks.checked_sub(self.start_ticks)?)?)
    }
}

/// The event at `offset`, which must end by `limit`.
pub fn event_at(file: &mut Window, offset: u64, limit: u64) -> Result<RawEvent<'_>> {
    go_to(file, offset)?;
    next_event(file, limit)
}

#[inline(always)]
fn next_event(file: &mut Window, limit: u64) -> Result<RawEvent<'_>> {
    let offset = file.offset();
    let size = Cursor::new(file.peek(9)?, offset).varint()?;
    if size < 2 || size > limit.saturating_sub(offset) {
        return Err(Error::damaged(offset, "the size of an event does not fit its chunk"));
    }
    if size > LONGEST_EVENT {
        return Err(room::too_large());
    }
    let mut body = Cursor::new(file.take(size as usize)?, offset);
    body.varint()?;
    Ok(RawEvent { type_id: body.varint()?, body })
}

/// Keeps what is buffered if `offset` is a little way ahead.
fn go_to(file: &mut Window, offset: u64) -> Result<()> {
    match offset.checked_sub(file.offset()) {
        Some(ahead @ ..0x40000) => file.skip(ahead).map(drop),
        _ => file.seek(offset),
    }
}
