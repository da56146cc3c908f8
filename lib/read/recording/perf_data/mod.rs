//! Reads the files, pipes and directories that `perf record` writes.
//!
//! The data is a series of records, each with a type and a size. `linux/perf_event.h` describes
//! the kernel's, and `perf.data-file-format.txt` in perf's documentation the rest.

mod fields;
mod header;
mod layout;
mod outbox;
mod record;
mod shelf;
mod simpleperf;
mod sorting;
mod tracing;

use std::path::{Path, PathBuf};

use zstd::stream::raw::{Decoder, InBuffer, Operation, OutBuffer};

use super::event::RawSample;
use super::order::Rounds;
use super::replay::Replay;
use super::report::Undecoded;
use super::scout::Notes;
use crate::io::{Error, ErrorKind, Input, LIMIT, Result, Window};
use fields::Fields;
use header::{Extent, FileHeader, MAGIC};
use layout::Layout;
use record::{Decoded, HEADER, RawRecord};
use shelf::Shelf;
use sorting::Played;

/// The files of a directory that hold the samples: `data.0`, `data.1` and so on.
pub fn parts(directory: &Path) -> Result<Vec<PathBuf>> {
    let mut parts = Vec::new();
    for entry in directory.read_dir().map_err(Error::reading)? {
        let entry = entry.map_err(Error::reading)?;
        let number = || entry.file_name().to_str()?.strip_prefix("data.")?.parse::<u32>().ok();
        parts.extend(number().map(|number| (number, entry.path())));
    }
    parts.sort();
    Ok(parts.into_iter().map(|(_, path)| path).collect())
}

/// An input with one recording, or with several that were joined by `cat`.
pub struct PerfData {
    window: Window,
    /// Whether the next recording is in the format of a pipe.
    is_pipe: bool,
    /// The length of the input, once it has been made seekable.
    len: Option<u64>,
    /// Why it ends there, if reading failed.
    failure: Option<Error>,
    /// How the first recording that ends too soon does so.
    cut: Option<String>,
    /// The files beside it, if it is the header of a directory.
    parts: Box<dyn Iterator<Item = Result<Input>>>,
}

impl PerfData {
    pub fn new(mut input: Input, parts: Vec<PathBuf>) -> Result<PerfData> {
        let (is_pipe, open) = (header::is_pipe(input.peek(16)?)?, input.opener());
        let parts = Box::new(parts.into_iter().map(move |part| open(&part)));
        Ok(PerfData {
            window: Window::new(input),
            is_pipe,
            len: None,
            failure: None,
            cut: None,
            parts,
        })
    }

    /// The error for an input in which some recording was cut short. It waits for the end, so that
    /// the recordings after that one are played. Ctrl-C is how a live recording ends, and no cut.
    pub fn take_cut(&mut self) -> Option<Error> {
        self.cut.take().filter(|_| !self.window.input().was_interrupted()).map(Error::unreadable)
    }

    /// Plays the next recording, and returns whether another follows.
    pub fn play(&mut self, replay: &mut Replay<'_>) -> Result<bool> {
        let (header, sorter, shelf) = Default::default();
        let mut stream = Stream { header, sorter, shelf, played: Played::Few(Vec::new()), replay };
        let result = self.read(&mut stream);
        if result.as_ref().is_err_and(|err| err.kind() != ErrorKind::Unreadable) {
            return result;
        }
        let Stream { header, mut sorter, shelf, replay, .. } = stream;
        sorter.finish(&mut |bytes| deliver(&header, &shelf, bytes, &Notes::default(), replay))?;
        self.cut = self.cut.take().or(replay.report.cut.take());
        let counters = header.layouts.iter().zip(&replay.counters.list);
        let sampled = counters.filter(|(_, counter)| counter.samples > 0);
        replay.report.undecoded.extend(sampled.filter_map(|(layout, _)| layout.undecoded()));
        result
    }

    fn read(&mut self, stream: &mut Stream<'_, '_>) -> Result<bool> {
        let result = if self.is_pipe {
            self.window.skip(16)?;
            stream.read_records(&mut self.window, u64::MAX)
        } else {
            self.read_file(stream)
        };
        if result.is_ok() && self.find_next()? {
            self.is_pipe = header::is_pipe(self.window.peek(16)?)?;
            return Ok(true);
        }
        self.failure.take().map_or(result, Err)?;
        let mut parts = self.parts.by_ref().peekable();
        if stream.header.has_parts && parts.peek().is_none() {
            let message = "the samples are in files beside this one; give the whole directory";
            return Err(Error::unreadable(message));
        }
        for part in parts {
            let part = part?;
            let place = part.place();
            stream.read_records(&mut Window::new(part), u64::MAX).map_err(|err| err.at(place))?;
        }
        Ok(false)
    }

    fn read_file(&mut self, stream: &mut Stream<'_, '_>) -> Result<()> {
        let (start, window) = (self.window.offset(), &mut self.window);
        let len = match self.len {
            Some(len) => len,
            None => {
                let (len, failure) = window.make_seekable()?;
                self.failure = failure;
                *self.len.insert(len)
            }
        };
        window.seek(start)?;
        let Extent { data, end } = stream.header.read(window, len.max(start), stream.replay)?;
        stream.replay.read_ahead();
        window.seek(data.start)?;
        stream.read_records(window, data.end)?;
        if data.end == u64::MAX {
            let message = "perf did not finish this file; event names and build ids are missing";
            stream.replay.report.cut = Some(message.to_string());
            return Ok(());
        }
        // The sections of a file that was cut short would reach into the next.
        window.seek(if stream.replay.report.cut.is_some() { window.offset() } else { end })
    }

    /// Moves past any padding to the start of another recording, if there is one.
    fn find_next(&mut self) -> Result<bool> {
        loop {
            if self.window.peek(MAGIC.len())?.len() < MAGIC.len() {
                return Ok(false);
            }
            let ahead = self.window.buffered();
            let found = memchr::memmem::find(ahead, MAGIC);
            self.window.consume(found.unwrap_or(ahead.len() + 1 - MAGIC.len()));
            if found.is_some() {
                return Ok(true);
            }
        }
    }
}

struct Stream<'a, 'b> {
    header: FileHeader,
    sorter: Rounds,
    /// The records for which the second thread has left tickets in the sorter.
    shelf: Shelf,
    played: Played,
    replay: &'a mut Replay<'b>,
}

/// Undoes `perf record -z`. One zstd stream runs through all the compressed records of a file,
/// and a record inside it may start in one of them and end in the next.
#[derive(Default)]
struct Inflater {
    decoder: Option<Decoder<'static>>,
    pending: Vec<u8>,
}

impl Stream<'_, '_> {
    /// Reads up to the offset `end`, or if that is `u64::MAX`, to the end of the recording.
    fn read_records(&mut self, window: &mut Window, end: u64) -> Result<()> {
        let mut inflater = Inflater::default();
        // Only a file says where it ends. The records that describe it are all in its first round.
        let mut may_use_thread = end != u64::MAX;
        let is_whole = loop {
            let at = window.offset();
            if at >= end {
                break true;
            }
            let start = window.peek(HEADER)?;
            if end == u64::MAX && start == MAGIC {
                break true;
            }
            let Some(size) = RawRecord::size(start) else {
                break start.is_empty() && end == u64::MAX;
            };
            if size < HEADER || size as u64 > end - at {
                return Err(Error::damaged(
                    at,
                    format_args!("a record cannot be {size} bytes long"),
                ));
            }
            let Some(record) = RawRecord::first(window.take(size)?) else { break false };
            let mut fields = Fields(record.body);
            // These two are followed by bytes that their size does not count.
            let kind = record.kind;
            let extra = match kind {
                record::TRACING_DATA => fields.u32().map(u64::from),
                record::AUXTRACE => {
                    self.replay.report.undecoded.insert(Undecoded::Trace);
                    fields.u64()
                }
                record::COMPRESSED => {
                    self.inflate(&mut inflater, record.body, at).map(|()| Some(0))?
                }
                record::COMPRESSED2 => match fields.u64().and_then(|len| fields.bytes(len)) {
                    Some(packed) => self.inflate(&mut inflater, packed, at).map(|()| Some(0))?,
                    None => None,
                },
                _ => self.accept(record, at).map(|()| Some(0))?,
            };
            let extra = extra.filter(|extra| end == u64::MAX || *extra <= end - window.offset());
            let extra = extra.ok_or_else(|| overrun(at))?;
            if kind == record::TRACING_DATA && extra <= 4 * LIMIT as u64 {
                // Without its format, a payload is reported when its sample is met.
                _ = tracing::add_formats(window.peek(extra as usize)?, &mut self.replay.counters);
            }
            if !window.skip(extra)? {
                break false;
            }
            if kind == record::FINISHED_ROUND && std::mem::take(&mut may_use_thread) {
                self.read_on_two_threads(window, end)?;
            }
        };
        if !is_whole || !inflater.pending.is_empty() {
            let at = window.offset();
            self.replay.report.cut = Some(format!(
                "byte {at}: the recording is cut short; the samples up to here were read"
            ));
        }
        Ok(())
    }

    fn inflate(&mut self, inflater: &mut Inflater, packed: &[u8], at: u64) -> Result<()> {
        let bad = |err| Error::damaged(at, format_args!("a record cannot be decompressed ({err})"));
        let Inflater { decoder, pending } = inflater;
        let decoder = match decoder {
            Some(decoder) => decoder,
            None => decoder.insert(Decoder::new().map_err(bad)?),
        };
        let mut packed = InBuffer::around(packed);
        loop {
            pending.reserve(128 << 10);
            let len = pending.len();
            decoder.run(&mut packed, &mut OutBuffer::around_pos(pending, len)).map_err(bad)?;
            let is_drained = packed.pos() == packed.src.len() && pending.len() < pending.capacity();
            let mut used = 0;
            for record in RawRecord::each(pending) {
                self.accept(record, at)?;
                used += record.bytes.len();
            }
            pending.drain(..used);
            if RawRecord::size(pending).is_some_and(|size| size < HEADER) {
                return Err(overrun(at));
            }
            if is_drained {
                return Ok(());
            }
        }
    }

    /// Checks a record while its offset is known, and queues it or acts on it.
    #[inline]
    fn accept(&mut self, record: RawRecord<'_>, at: u64) -> Result<()> {
        let Stream { header, sorter, shelf, played, replay } = self;
        if record.kind == record::FINISHED_ROUND {
            let delivered = sorter.end_round(&mut |bytes| {
                *played = Played::Many;
                deliver(header, shelf, bytes, &Notes::default(), replay)
            });
            return delivered.inspect_err(|_| sorter.abandon());
        }
        if record.kind >= record::ATTR {
            return header.add_record(record, at, replay).ok_or_else(|| overrun(at));
        }
        if matches!(record.kind, record::SWITCH | record::SWITCH_CPU_WIDE)
            && !replay.settings.switches
        {
            return Ok(());
        }
        let layout = header.layout_of(record, &replay.counters.ids);
        if layout.is_none() && record.kind == record::SAMPLE {
            replay.report.strays += 1;
            return Ok(());
        }
        if !matters(layout, record).ok_or_else(|| overrun(at))? {
            return Ok(());
        }
        if let Some(time) = layout.and_then(|layout| layout.time(record)) {
            return sorter.push(time, record.bytes);
        }
        played.add(record);
        deliver(header, shelf, record.bytes, &Notes::default(), replay)
            .inspect_err(|_| sorter.abandon())
    }
}

/// Replays a record that [`Stream::accept`] has checked, or the one that a ticket is for.
#[inline]
fn deliver(
    header: &FileHeader,
    shelf: &Shelf,
    bytes: &[u8],
    notes: &Notes<'_>,
    replay: &mut Replay<'_>,
) -> Result<()> {
    if let Some(record) = shelf.fetch(bytes) {
        let layout = header.layout_of(record, &replay.counters.ids);
        let taken = &mut RawSample::default();
        if layout.and_then(|layout| layout.read_sample(record, taken)).is_some() {
            return replay.take(taken, notes);
        }
        if let Some(Decoded::Event(event)) = record.event(layout) {
            return replay.apply(event);
        }
    }
    // A pipe described a new counter while this waited, and changed what its id means.
    replay.report.strays += 1;
    Ok(())
}

/// Whether a record is to be replayed. `None` if it is too short.
#[inline]
fn matters(layout: Option<&Layout>, record: RawRecord<'_>) -> Option<bool> {
    match record.kind {
        record::SAMPLE => layout?.read_sample(record, &mut RawSample::default()).map(|()| true),
        _ => record.event(layout).map(|decoded| matches!(decoded, Decoded::Event(_))),
    }
}

fn overrun(at: u64) -> Error {
    Error::damaged(at, "a record is too short for what it says it holds")
}
