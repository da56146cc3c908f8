//! A piece of the text, parsed out of turn.
//!
//! What a line means depends on the lines before it. So a piece is parsed on the assumption that
//! the text before it leaves the parser in a certain state, and its records count only if the piece
//! itself leaves that state unchanged and gives no cause for a message. Any other piece is parsed
//! again in its turn, which keeps the output, the warnings and their line numbers exact.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::chain::Chain;
use super::line::Context;
use super::{ChainPart, KEPT_CALLERS, PerfScript, PerfText};
use crate::io::{Input, Result};
use crate::record::{Sample, Tags};

/// All that the text so far means to the rest, between two samples.
#[derive(Clone, PartialEq)]
pub(super) struct Between {
    context: Context,
    has_files: Option<bool>,
    had_sources: bool,
    reader: PerfText,
}

pub(super) struct Piece {
    /// Whole lines, the last of them empty.
    pub text: Vec<u8>,
    pub assumed: Between,
    pub records: Vec<u8>,
    /// The number of lines, once it is parsed, if its records count.
    pub lines: Option<u64>,
}

impl Between {
    /// The state of `script`, if it has read a sample and is not inside another.
    pub fn of(script: &PerfScript, reader: &PerfText) -> Option<Between> {
        let is_between = !script.is_open
            && script.interruption.is_none()
            && script.empty_samples == 0
            && script.losses.left_out == 0
            && script.complaints.has_found_sample();
        is_between.then(|| Between {
            context: script.context.clone(),
            has_files: script.has_files,
            had_sources: script.had_sources,
            reader: reader.clone(),
        })
    }
}

pub(super) struct PieceParser {
    script: PerfScript,
    sample: Sample,
    has_warned: Arc<AtomicBool>,
}

impl PieceParser {
    pub fn new() -> Result<PieceParser> {
        let has_warned = Arc::new(AtomicBool::new(false));
        let flag = Arc::clone(&has_warned);
        let input =
            Input::from_bytes("", "").on_warning(move |_| flag.store(true, Ordering::Relaxed));
        let mut script = PerfScript::new(input)?;
        // There are several of these parsers.
        script.draft.chain = Chain::new(KEPT_CALLERS / 2);
        script.complaints.found_sample(script.buffer.input(), 0);
        Ok(PieceParser { script, sample: Sample::default(), has_warned })
    }

    /// Fills in the records of `piece`, and returns its number of lines if they count. If they do
    /// not, this parser is of no further use.
    pub fn parse(&mut self, piece: &mut Piece, tags: &Tags) -> Option<u64> {
        let PieceParser { script, sample, has_warned } = self;
        let Between { context, has_files, had_sources, mut reader } = piece.assumed.clone();
        (script.context, script.has_files, script.had_sources) = (context, has_files, had_sources);
        (script.wants_switches, script.number) = (reader.switches, 0);
        script.buffer.consume(std::mem::take(&mut script.at));
        script.buffer.put_back(&piece.text);
        piece.records.clear();
        while script.at < script.buffer.pending().len() {
            let is_whole =
                script.read_part(sample).ok()? && matches!(script.part, ChainPart::Whole);
            // The end of a piece must not be taken for the end of the input.
            if !is_whole || script.buffer.has_ended() || has_warned.load(Ordering::Relaxed) {
                return None;
            }
            reader.adjust(sample).ok()?;
            sample.write_tagged(tags, &mut piece.records).ok()?;
        }
        (Between::of(script, &reader)? == piece.assumed).then_some(script.number)
    }
}
