//! Reads the text that `perf script` prints.
//!
//! ```text
//! pool 2 worker   812/815   [003]  5021.000417:     250000 cpu-clock:
//! <tab>          4011d6 parse_row+0x16 (/opt/my app/loader)
//! <tab>          401342 main+0x52 (/opt/my app/loader)
//!
//! ```
//!
//! The text has no version, no list of fields and no quoting. This module moves from line to
//! line; `line` says what each one is. A sample stays in the input buffer until it is complete,
//! so its names are copied once and memory follows the deepest stack, not the size of the input.

mod chain;
mod draft;
mod frame;
mod header;
mod known;
mod last_callers;
mod line;
mod losses;
mod notice;
pub mod parallel;
mod period;
mod piece;
mod reader;
mod side_band;
mod tail;
mod trailer;
mod words;

use std::ops::Range;
use std::time::Duration;

use self::chain::Chain;
use self::draft::OpenSample;
use self::frame::{Printed, usual_dso};
use self::header::{Header, HeaderFields, Proof};
use self::known::KnownHeaders;
use self::line::{Context, LineKind};
use self::losses::{PendingLosses, Told};
pub use self::reader::{LoneId, PerfText};
use self::side_band::SideBand;
use super::complaints::Complaints;
use super::switches::describe_loss;
use crate::io::{Buffer, Error, Input, Place, Result, quote};
use crate::record::loss::Loss;
use crate::record::{Record, Sample};

/// How long a one-line sample from a live stream waits for a source line that may follow it.
const PATIENCE: Duration = Duration::from_millis(200);

/// The memory for the callers that keep coming back.
const KEPT_CALLERS: usize = 4 << 20;

/// Reads samples from the text of `perf script`, with any choice of fields.
///
/// A lone id is taken for the tid. Where samples are missing, one with the event `lost`, the value 0
/// and the count 0 stands for them. Those and the lines that cannot be read are also warnings; see
/// [`Input::on_warning`].
pub struct PerfScript {
    // Whatever is carried from one sample to the next must also be in `piece::Between`.
    buffer: Buffer,
    /// Where the next line starts in the buffer, and the number of the one before it.
    at: usize,
    number: u64,
    /// The sample being read, if `is_open`.
    draft: OpenSample,
    is_open: bool,
    /// The first line of the sample that was returned last.
    sample_line: u64,
    /// Samples with no first line and no frames, which show only as two empty lines.
    empty_samples: u64,
    context: Context,
    headers: KnownHeaders,
    /// Set from a line of one of perf's messages until the next line of ours.
    interruption: Option<Interruption>,
    complaints: Complaints,
    /// Whatever changes these also warns, so a piece that is parsed out of turn never does.
    losses: PendingLosses,
    had_text: bool,
    /// Whether frames name their files, once there has been a frame.
    has_files: Option<bool>,
    had_sources: bool,
    /// Whether context switches are read as samples.
    wants_switches: bool,
    /// What was read last.
    part: ChainPart,
}

/// With `--call-graph fp,defer`, a call chain may come in two parts that share a cookie.
#[derive(Clone, Copy)]
enum ChainPart {
    Whole,
    /// A sample without its user frames.
    Kernel(u64),
    /// Those frames, which are no sample.
    User(u64),
}

#[derive(Clone, Copy)]
struct Interruption {
    /// How much of our own line came before the message.
    prefix: usize,
    /// Whether an empty line is the message's.
    owns_blank: bool,
}

impl PerfScript {
    /// Starts reading `input`.
    pub fn new(input: Input) -> Result<PerfScript> {
        Ok(PerfScript {
            buffer: Buffer::new(input)?,
            at: 0,
            number: 0,
            draft: OpenSample::new(Chain::new(KEPT_CALLERS)),
            is_open: false,
            sample_line: 0,
            empty_samples: 0,
            context: Context::default(),
            headers: KnownHeaders::default(),
            interruption: None,
            complaints: Complaints::default(),
            losses: PendingLosses::default(),
            had_text: false,
            has_files: None,
            had_sources: false,
            wants_switches: false,
            part: ChainPart::Whole,
        })
    }

    /// Reads the next sample into `sample`. Returns false at the end of the input. It is an
    /// error if there was text but no sample. User frames that `--no-merge-callchains` prints
    /// apart from their sample are passed over.
    pub fn read(&mut self, sample: &mut Sample) -> Result<bool> {
        while self.read_part(sample)? {
            if !matches!(self.part, ChainPart::User(_)) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn read_part(&mut self, sample: &mut Sample) -> Result<bool> {
        self.part = ChainPart::Whole;
        let mut is_between = true;
        loop {
            if self.losses.left_out > 0 && is_between && self.complaints.has_found_sample() {
                let loss = self.losses.take_left_out();
                return Ok(self.fill_loss(loss, sample));
            }
            if self.empty_samples > 0 {
                self.empty_samples -= 1;
                *sample = Sample::default();
                return Ok(true);
            }
            let done = if self.is_open && self.draft.is_side_band() {
                self.close(sample)?
            } else if self.take_usual_frames() {
                self.close_chain(sample)?
            } else if self.is_stalled()? {
                self.close(sample)?
            } else if let Some(line) = self.next_line()? {
                self.take_line(line, sample)?
            } else if self.buffer.input().was_interrupted() && !self.draft.is_one_line() {
                // The callers that are missing would make it another stack.
                return Ok(false);
            } else if self.is_open {
                self.close(sample)?
            } else if self.context.headless && self.context.blanks > 1 {
                self.empty_samples = std::mem::take(&mut self.context.blanks) / 2;
                false
            } else {
                self.no_samples().map_or(Ok(()), Err)?;
                self.losses.is_cut &= !self.buffer.input().was_interrupted();
                let loss = self.losses.take_last();
                return Ok(self.fill_loss(loss, sample));
            };
            if done {
                return Ok(true);
            }
            is_between = !self.is_open;
        }
    }

    /// Returns whether there is a loss.
    #[cold]
    fn fill_loss(&self, loss: Option<Loss>, sample: &mut Sample) -> bool {
        let Some(loss) = loss else { return false };
        *sample = Sample::default();
        describe_loss(loss, self.wants_switches, sample);
        true
    }

    /// The first line of the sample that was read last.
    #[doc(hidden)]
    pub fn place(&self) -> Place {
        self.buffer.input().place_at(self.sample_line)
    }

    /// The error for an input that had text in it, if it had no sample.
    fn no_samples(&self) -> Option<Error> {
        if !self.had_text || self.complaints.has_found_sample() {
            return None;
        }
        let input = self.buffer.input();
        let empty = Error::unreadable("no samples; check that `perf record` captured some");
        let wrong =
            self.complaints.wrong_file(input, "pscat reads the text that `perf script` prints");
        Some(wrong.unwrap_or(empty).at(input.place()))
    }

    /// Takes the frames that are exactly as perf prints them. Returns true if it also took the
    /// empty line after them.
    #[inline]
    fn take_usual_frames(&mut self) -> bool {
        if !self.expects_frames() || self.interruption.is_some() {
            return false;
        }
        let text = self.buffer.pending();
        let tid = self.draft.header().and_then(|header| header.id);
        let taken = self.draft.chain.read_usual(text, self.at, tid);
        if taken.lines == 0 {
            return false;
        }
        (self.has_files, self.draft.is_interrupted) = (Some(true), false);
        let is_last = text.get(taken.end) == Some(&b'\n');
        self.at = taken.end + usize::from(is_last);
        self.number += taken.lines as u64 + u64::from(is_last);
        is_last
    }

    /// In text indented by a tab, the next one-line sample of `dd` would pass for a usual frame.
    #[inline]
    fn expects_frames(&self) -> bool {
        self.is_open && (!self.draft.chain.frames.is_empty() || !self.draft.is_indented)
    }

    /// Whether a complete one-line sample is being held up only by a silent live stream.
    #[inline]
    fn is_stalled(&self) -> Result<bool> {
        let is_complete = self.is_open && !self.had_sources && self.draft.is_one_line();
        let is_right_aligned = || {
            self.draft.header().is_none_or(|header| {
                self.draft.has_frame() || !header.comm.is_empty() && header.proof != Proof::Weak
            })
        };
        Ok(is_complete && is_right_aligned() && self.buffer.is_idle(self.at, PATIENCE)?)
    }

    /// The next line of our own, without its ending and with perf's messages taken out.
    #[inline]
    fn next_line(&mut self) -> Result<Option<Range<usize>>> {
        loop {
            if !self.is_open {
                self.buffer.consume(std::mem::take(&mut self.at));
            }
            let blamed = if self.is_open && !self.draft.chain.frames.is_empty() {
                self.draft.line
            } else {
                self.number + 1
            };
            let end = self.buffer.line_end(self.at, blamed)?;
            let text = self.buffer.pending();
            if self.at == text.len() {
                return Ok(None);
            }
            let mut line = self.at..end - usize::from(text[self.at..end].ends_with(b"\r"));
            if text[line.clone()].starts_with("\u{feff}".as_bytes()) {
                line.start += 3;
            }
            (self.at, self.number) = (text.len().min(end + 1), self.number + 1);
            if !self.take_notice(line.clone()) {
                return Ok(Some(line));
            }
        }
    }

    /// If `line` ends in a message, moves what came before that up to the next line, so that the
    /// two halves of our own line are joined again.
    #[inline]
    fn take_notice(&mut self, line: Range<usize>) -> bool {
        let (text, input) = (&self.buffer.pending()[line.clone()], self.buffer.input());
        let earlier = self.interruption.take().filter(|earlier| earlier.prefix <= text.len());
        let interruption = match (earlier, notice::find(text, earlier.map(|e| e.prefix))) {
            (_, Some(found)) => {
                if let Some(told) = found.notice.loss {
                    self.losses.add_message(told, &text[found.start..]);
                    self.warn_of_loss(&text[found.start..]);
                }
                if found.is_guess {
                    let what = "a message from perf cuts this line, so its file may be misread";
                    self.complaints.add(input, self.number, what, text);
                }
                Interruption { prefix: found.start, owns_blank: found.notice.then_blank }
            }
            (Some(earlier), None)
                if earlier.owns_blank && text[earlier.prefix..].trim_ascii().is_empty() =>
            {
                Interruption { owns_blank: false, ..earlier }
            }
            _ => return false,
        };
        // Indentation on its own is the paste's, unless it is the start of a frame.
        let prefix = &text[..interruption.prefix];
        let len = if prefix.iter().all(|&byte| byte == b' ') && prefix.len() <= 8 {
            0
        } else {
            prefix.len()
        };
        self.at -= len;
        self.buffer.pending_mut().copy_within(line.start..line.start + len, self.at);
        self.interruption = Some(Interruption { prefix: len, ..interruption });
        self.had_text = true;
        true
    }

    fn warn_of_loss(&self, notice: &[u8]) {
        let input = self.buffer.input();
        let notice = quote(notice.trim_ascii());
        let advice = "record with a lower -F or a larger -m";
        let message = format_args!("perf lost samples: {notice}; {advice}");
        input.warn_at(self.number, "lost samples", message);
    }

    /// Acts on one line. Returns true if that completed a sample.
    #[inline]
    fn take_line(&mut self, range: Range<usize>, sample: &mut Sample) -> Result<bool> {
        let (text, input) = (self.buffer.pending(), self.buffer.input());
        let line = &text[range.clone()];
        // A usual frame gets here if a read ended inside it, and that must make no difference.
        let usual = self.expects_frames().then(|| Printed::one_usual(text, range.start)).flatten();
        let kind = match usual {
            Some(frame) => LineKind::Frame(frame),
            None if self.context.shape.is_none() && Record::parse(line).is_ok() => {
                return Err(
                    Error::unrecognised("this is already a record stream").at(input.place())
                );
            }
            None => self.context.classify(
                text,
                line,
                self.is_open.then_some(&self.draft),
                &mut self.headers,
            ),
        };
        self.had_text |= !matches!(kind, LineKind::Blank);
        let is_last = range.end == text.len();
        if !matches!(kind, LineKind::Ignored) {
            self.context.after_side_band = matches!(kind, LineKind::SideBand(..));
        }
        match kind {
            LineKind::Header(header) if is_last && self.is_cut_short(&header, line) => {
                self.complaints.cut_short(input, self.number, line);
                self.losses.is_cut = true;
            }
            LineKind::Header(_) | LineKind::LoneFrame => {
                let header = if let LineKind::Header(header) = kind { Some(header) } else { None };
                let done = self.close(sample)?;
                let line = self.open(range);
                let line = &self.buffer.pending()[line];
                match header {
                    Some(header) => self.draft.start(line, self.number, Some(header)),
                    None => self.draft.start_lone_frame(line, self.number),
                }
                self.check_frame(0..line.len());
                return Ok(done);
            }
            LineKind::UserChain(header, cookie) => {
                let done = self.close(sample)?;
                let len = self.open(range).len();
                self.draft.start_user_chain(len, self.number, header, cookie);
                return Ok(done);
            }
            LineKind::Frame(frame) => {
                if !self.is_open {
                    // Its span counts from the start of the buffer, which stays where it is.
                    self.draft.start(b"", self.number, None);
                    self.empty_samples = self.context.blanks.saturating_sub(1) / 2;
                    (self.is_open, self.context.headless) = (true, true);
                }
                self.draft.chain.frames.push(frame);
                self.draft.is_interrupted = false;
                self.check_frame(range);
            }
            LineKind::Source(source) => {
                self.draft.add_source(source);
                self.had_sources = true;
                if self.draft.chain.frames.is_empty() {
                    return self.close(sample);
                }
            }
            LineKind::Blank if !self.is_open => self.context.blanks += 1,
            LineKind::Trailer if !self.is_open && self.context.shape.is_none() => {
                self.empty_samples = std::mem::take(&mut self.context.blanks).min(1);
            }
            LineKind::Blank if self.draft.is_interrupted => {}
            LineKind::Blank | LineKind::Trailer => return self.close_chain(sample),
            LineKind::SideBand(header, record) => {
                let is_loss = SideBand::is_loss(record);
                if is_loss {
                    self.warn_of_loss(record);
                }
                let is_wanted = is_loss || self.wants_switches && SideBand::is_switch(record);
                let side_band = is_wanted.then(|| SideBand::parse(record)).flatten();
                match side_band {
                    None if is_loss => self.losses.add_message(Told::Uncounted, record),
                    None if is_wanted => self.complaints.unreadable(input, self.number, line),
                    _ => {}
                }
                let side_band = side_band.filter(|it| self.losses.add_line(*it, header.time));
                let done = self.close(sample)?;
                if let Some(side_band) = side_band {
                    let line = self.open(range);
                    self.draft.start_side_band(line.len(), self.number, header, side_band);
                }
                return Ok(done);
            }
            LineKind::TracingData => self.draft.start_tracing(),
            LineKind::TracingField(key, value) => self.draft.add_tracing(key, value),
            LineKind::Rule => self.context.in_banner ^= true,
            LineKind::Ignored => {}
            LineKind::Unreadable if is_last => {
                self.complaints.cut_short(input, self.number, line);
                self.losses.is_cut = true;
            }
            LineKind::Unreadable => {
                self.complaints.unreadable(input, self.number, line);
                self.draft.is_interrupted = self.draft.header().is_some();
                if usual_dso(line).is_some() && (!self.is_open || self.draft.is_one_line()) {
                    self.losses.add_stray_frame(self.number, line);
                }
            }
        }
        Ok(false)
    }

    /// Makes `line` the start of the buffer and of a sample, and returns its new range.
    fn open(&mut self, line: Range<usize>) -> Range<usize> {
        self.buffer.consume(line.start);
        self.at -= line.start;
        self.is_open = true;
        0..line.len()
    }

    /// Whether a header without a line ending lacks fields that it should have.
    fn is_cut_short(&self, header: &Header, line: &[u8]) -> bool {
        let shape = header.shape();
        match self.draft.shape().filter(|_| self.is_open).or(self.context.shape) {
            Some(before) => shape != before && !shape.event,
            None => !shape.event && !line.ends_with(b")"),
        }
    }

    /// Drops the frame in `line` if the input ends before its file does: its name may be cut too.
    #[inline]
    fn check_frame(&mut self, line: Range<usize>) {
        let Some(frame) = self.draft.last_frame() else { return };
        let is_last = line.end == self.buffer.pending().len();
        let line = &self.buffer.pending()[line];
        if frame.has_file() {
            self.has_files = Some(true);
        } else if !is_last {
            self.has_files.get_or_insert(false);
        } else if self.has_files != Some(false) {
            self.draft.drop_last_frame();
            self.losses.is_cut = true;
            let what = "leaving out the frame on the last line, which is cut short";
            self.complaints.add(self.buffer.input(), self.number, what, line);
        }
    }

    #[inline]
    fn close_chain(&mut self, sample: &mut Sample) -> Result<bool> {
        self.draft.end_chain();
        self.close(sample)
    }

    /// Ends the open sample, if any. Returns true if it was one after all, and fills `sample`.
    fn close(&mut self, sample: &mut Sample) -> Result<bool> {
        if !std::mem::take(&mut self.is_open) {
            return Ok(false);
        }
        let (text, input, draft) = (self.buffer.pending(), self.buffer.input(), &mut self.draft);
        self.context.blanks = 0;
        let is_certain = draft.header().is_some_and(|header| header.proof == Proof::Certain);
        if !is_certain && self.complaints.has_only_other_text() {
            self.complaints.unreadable(input, draft.line, &text[..draft.len]);
            return Ok(false);
        }
        let is_sample = !draft.is_side_band() && draft.user_chain.is_none();
        if let Some(header) = draft.header().filter(|_| is_sample) {
            let (line, shape) = (&text[..draft.len], header.shape());
            let is_usual = self.context.shape == Some(shape) && shape != HeaderFields::default();
            let has_empty_chain =
                draft.ends_like_chain && line.ends_with(b" ") && !self.context.timed;
            if header.proof == Proof::Weak && !(draft.has_frame() || is_usual || has_empty_chain) {
                self.complaints.unreadable(input, draft.line, line);
                return Ok(false);
            }
            self.context.shape = Some(shape);
            self.context.timed |= shape.time;
        }
        self.part = match draft.user_chain {
            Some(cookie) => ChainPart::User(cookie),
            None => draft.take_cookie(text).map_or(ChainPart::Whole, ChainPart::Kernel),
        };
        self.context.in_banner = false;
        self.sample_line = draft.line;
        self.complaints.found_sample(input, draft.line);
        if let Some(frame) = draft.odd_frame() {
            let what = "a frame of this sample names no file, so its line may be damaged";
            self.complaints.add(input, draft.line, what, frame.symbol.of(text));
        }
        draft
            .fill(text, self.wants_switches, sample)
            .map_err(|err| err.at(input.place_at(self.sample_line)))?;
        Ok(true)
    }
}
