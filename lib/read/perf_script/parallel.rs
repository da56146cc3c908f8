//! Parses `perf script` text on several threads, with the same result as on one.
//!
//! The calling thread reads, cuts the text at empty lines, and hands on the records of the pieces
//! in order. It parses whatever the others cannot (see `piece`), and all that arrives slowly: it
//! never waits for input while a piece is under way, so live streams and Ctrl-C need no care here.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::sync::mpsc::{Receiver, Sender, channel};

use memchr::memmem;

use super::piece::{Between, Piece, PieceParser};
use super::{PerfScript, PerfText};
use crate::format::{Format, Outlet, Reader, Sink};
use crate::io::{Buffer, Diagnostics, Error, Input, Result};
use crate::record::Tags;

/// One thread reads and writes for all, and cannot keep more than a few busy.
const USUAL_JOBS: usize = 3;
const MOST_JOBS: usize = 16;

/// The most text that is parsed in turn before the threads are tried again.
const LONGEST_PAUSE: u64 = 32 << 20;

pub struct ParallelText {
    reader: PerfText,
    pool: Pool,
}

struct Pool {
    jobs: usize,
    /// A piece is at most three times as long, and is cut once there is this much text.
    piece_len: usize,
    /// Started as they are needed.
    workers: Vec<Worker>,
    /// The worker of each piece that is under way, oldest first.
    turns: VecDeque<usize>,
    /// The offset in the input up to which the calling thread parses.
    resume_at: u64,
    /// How much further that is put off. It doubles for as long as no piece counts.
    pause: u64,
}

struct Worker {
    pieces: Sender<Piece>,
    parsed: Receiver<Piece>,
}

/// The number of threads for `--jobs`. On two cores, the other one is left to the next tool.
pub fn jobs(wanted: Option<usize>) -> usize {
    let cores = || std::thread::available_parallelism().map_or(1, usize::from);
    match wanted {
        None => cores().saturating_sub(1).clamp(1, USUAL_JOBS),
        Some(0) => cores(),
        Some(jobs) => jobs,
    }
}

impl ParallelText {
    pub fn new(reader: PerfText, jobs: usize) -> ParallelText {
        let pool = Pool {
            jobs: jobs.min(MOST_JOBS),
            piece_len: 64 << 10,
            workers: Vec::new(),
            turns: VecDeque::new(),
            resume_at: 0,
            pause: 0,
        };
        ParallelText { reader, pool }
    }

    /// Lets a test cut a short text in many places.
    pub fn with_piece_len(mut self, len: usize) -> ParallelText {
        self.pool.piece_len = len;
        self
    }
}

impl Reader for ParallelText {
    fn formats(&self) -> &[Format] {
        self.reader.formats()
    }

    fn read(&mut self, input: Input, sink: Sink<'_>) -> Result<()> {
        self.reader.read(input, sink)
    }

    fn convert(&mut self, input: Input, outlet: &mut Outlet<'_>) -> Result<()> {
        let ParallelText { reader, pool } = self;
        if pool.jobs < 2 {
            return reader.convert(input, outlet);
        }
        (pool.resume_at, pool.pause) = (0, 0);
        let outlet = RefCell::new(outlet);
        reader.read_with(
            input,
            &mut |sample| outlet.borrow_mut().add_sample(sample),
            |script, reader| pool.take_over(script, reader, &mut outlet.borrow_mut()),
        )
    }

    fn finish(&mut self, diagnostics: &Diagnostics, sink: Sink<'_>) -> Result<()> {
        self.reader.finish(diagnostics, sink)
    }
}

impl Pool {
    /// Moves `script` past as much text as the workers can parse for it.
    fn take_over(
        &mut self,
        script: &mut PerfScript,
        reader: &PerfText,
        outlet: &mut Outlet<'_>,
    ) -> Result<()> {
        if script.buffer.offset() + (script.at as u64) < self.resume_at {
            return Ok(());
        }
        let Some(assumed) = Between::of(script, reader) else { return Ok(()) };
        script.buffer.consume(std::mem::take(&mut script.at));
        let result = self.convert(script, &assumed, outlet);
        let unused = self.recall();
        script.buffer.put_back(&unused?.concat());
        self.resume_at = script.buffer.offset() + script.buffer.pending().len() as u64;
        if let Some(refused) = result? {
            script.buffer.put_back(&refused);
            self.resume_at += self.pause;
            self.pause = (2 * self.pause + self.piece_len as u64).min(LONGEST_PAUSE);
        }
        Ok(())
    }

    /// Hands on the records of pieces until there is no other at hand, or one does not count.
    /// Returns the text of that one.
    fn convert(
        &mut self,
        script: &mut PerfScript,
        assumed: &Between,
        outlet: &mut Outlet<'_>,
    ) -> Result<Option<Vec<u8>>> {
        // The memory of the piece that was written last.
        let mut spare = None;
        loop {
            while self.turns.len() < 2 * self.jobs
                && let Some(len) = self.next_piece_len(&mut script.buffer)
                && let Some(turn) = self.next_turn(outlet.tags())
            {
                let mut piece = spare.take().unwrap_or_else(|| Piece {
                    text: Vec::new(),
                    assumed: assumed.clone(),
                    records: Vec::new(),
                    lines: None,
                });
                script.buffer.consume(len).clone_into(&mut piece.text);
                self.workers[turn].pieces.send(piece).map_err(|_| stopped())?;
                self.turns.push_back(turn);
            }
            let Some(piece) = self.next_parsed().transpose()? else { return Ok(None) };
            let Some(lines) = piece.lines else { return Ok(Some(piece.text)) };
            outlet.add_records(&piece.records)?;
            script.number += lines;
            (spare, self.pause) = (Some(piece), 0);
        }
    }

    /// The texts of the pieces that are still under way.
    fn recall(&mut self) -> Result<Vec<Vec<u8>>> {
        std::iter::from_fn(|| self.next_parsed()).map(|piece| Ok(piece?.text)).collect()
    }

    fn next_parsed(&mut self) -> Option<Result<Piece>> {
        Some(self.workers[self.turns.pop_front()?].parsed.recv().map_err(|_| stopped()))
    }

    /// How much of the pending text makes a piece, if one can be had without waiting.
    fn next_piece_len(&self, buffer: &mut Buffer) -> Option<usize> {
        let most = 3 * self.piece_len;
        loop {
            let text = buffer.pending();
            if text.len() >= self.piece_len
                && let Some(at) = memmem::rfind(&text[..text.len().min(most)], b"\n\n")
            {
                return Some(at + 2);
            }
            if text.len() >= most || !buffer.read_ahead() {
                return None;
            }
        }
    }

    /// The worker for the next piece. If no more threads can be started, fewer will do.
    fn next_turn(&mut self, tags: &Tags) -> Option<usize> {
        let turn = self.turns.back().map_or(0, |last| last + 1);
        if turn == self.workers.len() && turn < self.jobs {
            match Worker::start(tags.clone()) {
                Some(worker) => self.workers.push(worker),
                None => self.jobs = turn,
            }
        }
        turn.checked_rem(self.workers.len())
    }
}

impl Worker {
    /// The thread ends when the worker is dropped.
    fn start(tags: Tags) -> Option<Worker> {
        let ((pieces, waiting), (done, parsed)) = (channel::<Piece>(), channel());
        let work = move || {
            let mut kept = None;
            for mut piece in waiting {
                let mut parser = kept.take().or_else(|| PieceParser::new().ok());
                piece.lines = parser.as_mut().and_then(|parser| parser.parse(&mut piece, &tags));
                kept = parser.filter(|_| piece.lines.is_some());
                if done.send(piece).is_err() {
                    break;
                }
            }
        };
        std::thread::Builder::new().spawn(work).ok().map(|_| Worker { pieces, parsed })
    }
}

fn stopped() -> Error {
    Error::invalid("a thread stopped while parsing; try --jobs 1")
}
