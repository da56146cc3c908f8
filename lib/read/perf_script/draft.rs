//! The sample being read, as positions in the buffered text, and its conversion to a [`Sample`].

use super::chain::Chain;
use super::frame::{Printed, SourceNote};
use super::header::{Header, HeaderFields, Proof};
use super::period;
use super::side_band::SideBand;
use super::tail::Tail;
use super::words::is_blank;
use crate::io::Result;
use crate::record::{Frame, Sample, Text, marker, number};

/// The buffered text starts with this sample's first line.
pub(super) struct OpenSample {
    /// `None` if the sample starts with its frames.
    header: Option<Header>,
    tail: Tail,
    /// What it is, if it is not a sample.
    side_band: Option<SideBand>,
    /// The cookie, if it is only the deferred part of a call chain.
    pub user_chain: Option<u64>,
    /// The first line: its number, and its length without the ending.
    pub line: u64,
    pub len: usize,
    /// Whether the first line starts with a blank, as it does when no call chain follows.
    pub is_indented: bool,
    pub chain: Chain,
    /// simpleperf's values for a tracepoint as `key=value` words, once they have been announced.
    tracing: Option<Vec<u8>>,
    /// Whether stray text came after the last frame. An empty line may then be its, not ours.
    pub is_interrupted: bool,
    /// Whether an empty line ended it.
    pub ends_like_chain: bool,
    /// Whether the text ends in the middle of its call chain.
    is_truncated: bool,
}

impl OpenSample {
    pub fn new(chain: Chain) -> OpenSample {
        OpenSample {
            header: None,
            tail: Tail::default(),
            side_band: None,
            user_chain: None,
            line: 0,
            len: 0,
            is_indented: false,
            chain,
            tracing: None,
            is_interrupted: false,
            ends_like_chain: false,
            is_truncated: false,
        }
    }

    /// Starts on the sample whose first line is `line`, keeping the memory of the last.
    #[inline]
    pub fn start(&mut self, line: &[u8], number: u64, header: Option<Header>) {
        self.header = header;
        self.tail = header.map(|header| Tail::parse(line, &header)).unwrap_or_default();
        (self.line, self.len) = (number, line.len());
        self.is_indented = line.first().is_some_and(is_blank);
        self.chain.clear();
        (self.user_chain, self.ends_like_chain, self.is_truncated) = (None, false, false);
        (self.tracing, self.side_band, self.is_interrupted) = (None, None, false);
    }

    /// Starts on a context switch or a loss, which is complete with its line of `len` bytes.
    pub fn start_side_band(&mut self, len: usize, number: u64, header: Header, what: SideBand) {
        self.start(b"", number, None);
        (self.header, self.len, self.side_band) = (Some(header), len, Some(what));
    }

    /// Starts on the user frames for `cookie`, whose first line has `len` bytes.
    pub fn start_user_chain(&mut self, len: usize, number: u64, header: Header, cookie: u64) {
        self.start(b"", number, None);
        (self.header, self.len, self.user_chain) = (Some(header), len, Some(cookie));
    }

    pub fn is_side_band(&self) -> bool {
        self.side_band.is_some()
    }

    /// Starts on a sample that is one frame and nothing else.
    pub fn start_lone_frame(&mut self, line: &[u8], number: u64) {
        self.start(line, number, None);
        self.tail = Tail::parse(line, &Header::default());
    }

    pub fn header(&self) -> Option<&Header> {
        self.header.as_ref()
    }

    /// The shape of the header, unless it may turn out not to be one.
    pub fn shape(&self) -> Option<HeaderFields> {
        self.header.filter(|header| header.proof != Proof::Weak).map(|header| header.shape())
    }

    /// Whether `header` could be the next in a series of one-line samples that includes this.
    pub fn is_like(&self, header: &Header) -> bool {
        self.header.is_some_and(|own| own.shape() == header.shape() && own.proof == header.proof)
    }

    /// Whether everything so far says that no call chain will follow.
    pub fn is_one_line(&self) -> bool {
        let is_doubtful = self.header.is_some_and(|header| header.proof == Proof::Weak);
        self.chain.frames.is_empty()
            && (self.is_indented
                || is_doubtful
                || self.tail.frame.is_some() && !self.tail.may_be_data)
    }

    /// False if the name is right-aligned and the frame is on the first line.
    pub fn can_have_chain(&self) -> bool {
        let has_own_frame = self.tail.frame.is_some() && !self.tail.may_be_data;
        !(self.is_indented && has_own_frame && self.tail.whole_payload.is_empty())
    }

    pub fn is_lone_frame(&self) -> bool {
        self.header.is_none() && self.tail.frame.is_some()
    }

    pub fn has_frame(&self) -> bool {
        !self.chain.frames.is_empty() || self.tail.frame.is_some()
    }

    /// The frame that was read last.
    pub fn last_frame(&mut self) -> Option<&mut Printed> {
        self.chain.frames.last_mut().or(self.tail.frame.as_mut())
    }

    /// Drops the frame in which the text ends.
    pub fn drop_last_frame(&mut self) {
        self.is_truncated = self.chain.frames.pop().is_some();
        if !self.is_truncated {
            self.tail.frame = None;
        }
    }

    /// Takes off the line that stands for deferred user frames, and returns their cookie.
    #[inline]
    pub fn take_cookie(&mut self, text: &[u8]) -> Option<u64> {
        let root = self.chain.root()?;
        // Where no files are printed, its name passes for one.
        let is_cookie = matches!(
            (root.symbol.of(text), root.dso.of(text)),
            (b"(cookie)", _) | (b"", b"cookie")
        );
        let cookie = is_cookie.then(|| number::parse_hex(root.address.of(text)))??;
        self.chain.drop_root();
        Some(cookie)
    }

    pub fn add_source(&mut self, source: SourceNote) {
        if let Some(frame) = self.last_frame() {
            frame.source = source.place;
            frame.inlined |= source.inlined;
        }
    }

    pub fn is_tracing(&self) -> bool {
        self.tracing.is_some()
    }

    pub fn start_tracing(&mut self) {
        self.tracing.get_or_insert_default();
    }

    pub fn add_tracing(&mut self, key: &[u8], value: &[u8]) {
        self.tracing.get_or_insert_default().extend([key, b"=", value, b" "].concat());
    }

    /// Notes that an empty line ended the sample, as it ends a call chain even if that is empty.
    pub fn end_chain(&mut self) {
        self.ends_like_chain = true;
        if self.tail.may_be_data && !self.is_indented {
            self.tail.frame = None;
        }
    }

    /// A frame without a file among frames with one. Its line was damaged.
    pub fn odd_frame(&self) -> Option<&Printed> {
        let odd = self.chain.frames.iter().find(|frame| !frame.has_file())?;
        self.chain.frames.iter().any(|frame| !frame.dso.is_empty()).then_some(odd)
    }

    /// A tracepoint's payload; empty if there is none.
    fn payload<'a>(&'a self, text: &'a [u8]) -> &'a [u8] {
        match &self.tracing {
            Some(tracing) => tracing.trim_ascii(),
            None if self.chain.frames.is_empty() => self.tail.payload.of(text),
            None => self.tail.whole_payload.of(text),
        }
    }

    #[inline]
    pub fn fill(&mut self, text: &[u8], has_switches: bool, sample: &mut Sample) -> Result<()> {
        let header = self.header.unwrap_or_default();
        (sample.time, sample.cpu) = (header.time, header.cpu);
        (sample.pid, sample.tid) = (header.pid, header.id);
        sample.value = match header.period.of(text) {
            b"" => 1,
            period => period::parse(period)?,
        };
        sample.count = Some(1);
        sample.event.set(header.event.of(text));
        sample.comm.set(header.comm.of(text));
        sample.category.copy_from(Text::default());
        if let Some(side_band) = &self.side_band {
            side_band.describe(has_switches, sample);
            return Ok(());
        }
        sample.tags.clear();
        if let payload @ [_, ..] = self.payload(text) {
            sample.tags.push("trace", payload);
        }
        self.chain.fill(text, self.tail.frame, &mut sample.stack);
        if self.is_truncated {
            let inner = std::mem::take(&mut sample.stack);
            sample.stack.push(Frame { symbol: marker::TRUNCATED, ..Frame::default() });
            sample.stack.extend(inner.frames());
        }
        Ok(())
    }
}
