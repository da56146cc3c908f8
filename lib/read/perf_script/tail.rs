//! The first line of a sample, after the event's name.
//!
//! ```text
//! ... cpu-clock:      5564df0d21f8 work+0x1e (/usr/bin/app) ABI:2    AX:0x1f
//! ... page-faults:     7f431dc33440 [unknown] (//anon)     7f431dc16210 memset+0x32 (/lib/ld.so)
//! ... kmem:kfree: call_site=f+0x1 ptr=(nil) ffffffff8172c2a5 kfree+0x65 ([kernel.kallsyms])
//! ```
//!
//! Data addresses, weights and the like come before the frame and look like it, so the frame is
//! the last column that is wide enough to be an address.

use super::frame::{Printed, usual_dso};
use super::header::Header;
use super::trailer;
use super::words::{Span, Word};
use crate::record::{event, number};

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Tail {
    /// The sampled frame, unless a call chain follows and shows this to be something else.
    pub frame: Option<Printed>,
    /// A tracepoint's payload, if `frame` is a frame, and if it is not.
    pub payload: Span,
    pub whole_payload: Span,
    /// Whether `frame` is laid out like a data address, which lacks a frame's extra space.
    pub may_be_data: bool,
}

impl Tail {
    /// `line` starts the buffered text.
    #[inline]
    pub fn parse(line: &[u8], header: &Header) -> Tail {
        let Some(first) = Word::after(line, header.end) else { return Tail::default() };
        let is_tracepoint = event::is_tracepoint(header.event.of(line));
        let mut tail = Tail::default();
        let end = match usual_dso(line) {
            Some(_) if !bstr::ByteSlice::contains_str(&line[first.end..], " => ") => line.len(),
            _ => header.end + trailer::strip(&line[header.end..]).len(),
        };
        let frame_at =
            |word: Word<'_>| Printed::after_address(line, word.text, &line[word.end..end]);
        let column = Word::all(&line[..end], header.end).filter(Word::is_address).last();

        if !is_tracepoint && (first.is_address() || first.padding() > 0 && column.is_some()) {
            tail.frame = column.map(frame_at);
            tail.may_be_data = column.is_some_and(|word| word.width() == 16);
            return tail;
        }
        let is_convincing = |frame: &Printed| frame.has_file() || !frame.offset.is_empty();
        if !is_tracepoint && number::is_hex(first.text) && first.end <= end {
            // Text that has lost its padding.
            tail.frame = Some(frame_at(first)).filter(is_convincing);
        }
        if is_tracepoint || tail.frame.is_none() && first.padding() == 0 && first.end <= end {
            // A payload may hold a pointer, but then more than one word tends to follow it.
            let found = column.map(|word| (word, frame_at(word))).filter(|(_, frame)| {
                is_convincing(frame) || !frame.symbol.of(line).contains(&b' ')
            });
            let payload = |end: usize| Span::locate(line, line[header.end..end].trim_ascii());
            tail.frame = found.map(|(_, frame)| frame);
            tail.payload = payload(found.map_or(line.len(), |(word, _)| word.gap));
            tail.whole_payload = payload(line.len());
        }
        tail
    }
}
