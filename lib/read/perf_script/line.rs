//! Decides what a line is. Indentation proves little, so much depends on what came before.

use bstr::ByteSlice;

use super::draft::OpenSample;
use super::frame::{Printed, SourceNote};
use super::header::{Header, HeaderFields, Proof};
use super::known::KnownHeaders;
use super::trailer;
use super::words::Word;
use crate::record::number;

pub(super) enum LineKind<'a> {
    Blank,
    Header(Header),
    /// The first line of the user frames for a cookie.
    UserChain(Header, u64),
    Frame(Printed),
    /// A sample that is nothing but a frame: `-F ip,sym` without call chains.
    LoneFrame,
    Source(SourceNote),
    /// Ends a call chain in place of an empty line.
    Trailer,
    /// A `PERF_RECORD_` line: the fields before that word, and the text from there on.
    SideBand(Header, &'a [u8]),
    /// simpleperf's `tracing data:`, and the keys and values after it.
    TracingData,
    TracingField(&'a [u8], &'a [u8]),
    /// The `# ========` before and after the output of `--header`.
    Rule,
    Ignored,
    Unreadable,
}

/// What the lines so far have shown.
#[derive(Clone, Default, PartialEq)]
pub(super) struct Context {
    /// The shape of the last header that turned out to be one.
    pub shape: Option<HeaderFields>,
    /// Whether a sample had a time. Lines without one are then less likely to be headers.
    pub timed: bool,
    /// Whether a call chain came without a first line.
    pub headless: bool,
    /// Empty lines since the last sample ended.
    pub blanks: u64,
    /// Whether we are between the rules, where a command line can spill over several lines.
    pub in_banner: bool,
    pub after_side_band: bool,
}

impl Context {
    /// Classifies `line`, a slice of `text`. `open` is the sample being read.
    #[inline]
    pub fn classify<'a>(
        &self,
        text: &[u8],
        line: &'a [u8],
        open: Option<&OpenSample>,
        headers: &mut KnownHeaders,
    ) -> LineKind<'a> {
        let trimmed = line.trim_ascii();
        if trimmed.is_empty() {
            return LineKind::Blank;
        }
        if trailer::is_source_code(line) {
            return LineKind::Ignored;
        }
        let shape = open.and_then(OpenSample::shape).or(self.shape);
        if let Some((lead, cookie)) = user_chain(line) {
            let header = Header::parse(lead, shape).unwrap_or_default();
            return LineKind::UserChain(Header { proof: Proof::Certain, ..header }, cookie);
        }
        let header = headers.parse(line, shape);
        let is_comment = |header: &Header| {
            trimmed.starts_with(b"#") && header.comm.of(line).len() > 15 && !line.contains(&b'\t')
        };
        match header {
            Some(header) if header.proof != Proof::Certain || is_comment(&header) => {}
            Some(header) if header.side_band => {
                return LineKind::SideBand(header, line[header.end..].trim_ascii());
            }
            Some(header) => return LineKind::Header(header),
            None => {}
        }
        let header = header.filter(|header| header.proof != Proof::Certain);
        self.classify_uncertain(text, line, header, open)
    }

    fn classify_uncertain<'a>(
        &self,
        text: &[u8],
        line: &'a [u8],
        header: Option<Header>,
        open: Option<&OpenSample>,
    ) -> LineKind<'a> {
        let trimmed = line.trim_ascii();
        let is_aligned = header.is_some_and(|header| header.proof == Proof::Aligned);
        if let (Some(header), true) = (header, is_aligned)
            && open.map_or(!self.headless, |open| open.is_like(&header))
        {
            return LineKind::Header(header);
        }
        if trimmed.starts_with(b"# ====") {
            return LineKind::Rule;
        }
        if trimmed.starts_with(b"#") && (header.is_none() || self.timed || !is_name(trimmed)) {
            return LineKind::Ignored;
        }
        if open.is_some() && trimmed == b"tracing data:" {
            return LineKind::TracingData;
        }
        if open.is_some_and(OpenSample::is_tracing)
            && let Some((key, value)) = trimmed.split_once_str(" :")
        {
            return LineKind::TracingField(key, value.trim_ascii());
        }
        if self.after_side_band && continues_side_band(trimmed) {
            return LineKind::Ignored;
        }
        if trailer::is_line(line) {
            return LineKind::Trailer;
        }
        if let Some(frame) = Printed::parse(text, line) {
            // A frame in a chain has a tab where a one-line sample has a space.
            let is_lone =
                line[0] == b' ' && Word::after(line, 0).is_some_and(|word| word.end == 17);
            let opens_chain = self.headless || self.blanks > 0 && self.shape.is_none();
            match open {
                Some(open) if open.is_lone_frame() => return LineKind::LoneFrame,
                Some(open) if open.can_have_chain() => return LineKind::Frame(frame),
                Some(_) if !is_aligned => return LineKind::Unreadable,
                None if opens_chain => return LineKind::Frame(frame),
                None if is_lone && self.shape.is_none() => return LineKind::LoneFrame,
                None if !is_aligned => return LineKind::Unreadable,
                _ => {}
            }
        }
        if open.is_some_and(OpenSample::has_frame)
            && let Some(source) = SourceNote::parse(text, line)
        {
            return LineKind::Source(source);
        }
        let is_plausible = !self.timed || is_aligned || open.is_none() && line.ends_with(b" ");
        match header {
            _ if self.in_banner => LineKind::Ignored,
            Some(header) if is_plausible && open.is_none_or(OpenSample::is_one_line) => {
                LineKind::Header(header)
            }
            _ => LineKind::Unreadable,
        }
    }
}

/// The fields and the cookie in `dd 812 5.000001: DEFERRED CALLCHAIN [cookie: 300000001]`.
#[inline]
fn user_chain(line: &[u8]) -> Option<(&[u8], u64)> {
    let (lead, cookie) = line.trim_ascii_end().strip_suffix(b"]")?.rsplit_once_str(" ")?;
    Some((lead.strip_suffix(b"DEFERRED CALLCHAIN [cookie:")?, number::parse_hex(cookie)?))
}

/// Tells `#2 worker`, a thread, from `# a comment`.
fn is_name(text: &[u8]) -> bool {
    text.get(1).is_some_and(u8::is_ascii_alphanumeric)
}

/// The further lines of `PERF_RECORD_NAMESPACES` and `PERF_RECORD_TEXT_POKE`.
fn continues_side_band(trimmed: &[u8]) -> bool {
    trimmed.contains_str("/0x")
        || trimmed.starts_with(b"Old bytes:")
        || trimmed.starts_with(b"New bytes:")
}
