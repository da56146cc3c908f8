//! Reads folded stacks.
//!
//! ```text
//! java;Thread.run_[j];String.hashCode_[i];page_fault_[k] 12
//! <module> (app.py:9);parse (app.py:3) 40
//! ```
//!
//! One line is held at a time, once `scale` has looked ahead for fractions.

mod scale;
mod source;
mod splitter;

use self::scale::Scale;
use self::splitter::Splitter;
use super::complaints::Complaints;
use super::stack_maps::{is_kernel_root, noticed_loss};
use crate::format::folded_line::{FoldedLine, is_skipped};
use crate::format::{FOLDED_SHAPE, Format, Reader, Sink};
use crate::io::{Input, Lines, Result};
use crate::record::{Decimal, Frame, FrameBuf, Sample, Text, TextBuf, Unit};

/// The event whose weights are numbers of samples.
const SAMPLES: &[u8] = b"samples";

/// The files that stand for the marks `_[k]` and `_[j]`.
const KERNEL: Text<'static> = Text::from_encoded(b"[kernel]");
const JIT: Text<'static> = Text::from_encoded(b"[JIT]");

/// The frames in which a stack of bcc's offwaketime ends, before the `--` and its waker's.
const LAST_OF_A_SLEEPER: [&[u8]; 4] =
    [b"schedule", b"__schedule", b"finish_task_switch", b"[Missed Kernel Stack]"];

/// Makes one sample of each line. Its fields are what the text itself does not say.
pub struct Folded {
    pub event: TextBuf,
    /// Whether the first frame is the thread's name.
    pub comm_first: bool,
    /// What each weight is multiplied by. Without it, only weights with fractions are scaled.
    pub scale: Option<Decimal>,
}

impl Default for Folded {
    fn default() -> Folded {
        Folded { event: TextBuf::new(SAMPLES), comm_first: false, scale: None }
    }
}

impl Reader for Folded {
    fn formats(&self) -> &[Format] {
        &[Format::FOLDED]
    }

    fn read(&mut self, mut input: Input, sink: Sink<'_>) -> Result<()> {
        let mut scale = match self.scale {
            Some(factor) => Scale::given(factor),
            None if Unit::of_event(&self.event.as_text().decode()).is_count() => {
                Scale::choose(&mut input)?
            }
            // Nanoseconds and bytes are not divided.
            None => Scale::given(Decimal::ONE),
        };
        let (mut lines, mut complaints) = (Lines::new(input)?, Complaints::default());
        let (mut splitter, mut parts) = (Splitter::default(), FrameBuf::default());
        let mut sample = Sample { event: self.event.clone(), ..Sample::default() };
        let are_samples = self.event.as_text().as_encoded() == SAMPLES;
        while lines.advance()? {
            let text = lines.line().trim_ascii_end();
            let Some(line) = FoldedLine::of_stack(text) else {
                if let Some(loss) = noticed_loss(text) {
                    sink(&loss.to_sample())?;
                } else if !is_skipped(text) {
                    let what = "skipping a line that is not a stack and a weight";
                    complaints.add(lines.input(), lines.number(), what, text);
                }
                continue;
            };
            complaints.found_sample(lines.input(), lines.number());
            let (value, is_as_written) = scale.weigh(&line).map_err(|err| err.at(lines.place()))?;
            sample.value = value;
            sample.count = u64::try_from(value).ok().filter(|_| are_samples && is_as_written);
            scale.reset_tags(&mut sample);
            self.fill_stack(splitter.frames(line.stack), &mut parts, &mut sample);
            sink(&sample).map_err(|err| err.at(lines.place()))?;
        }
        complaints.wrong_file(lines.input(), FOLDED_SHAPE).map_or(Ok(()), Err)?;
        scale.finish(lines.input())
    }
}

impl Folded {
    /// `parts` is room to encode a frame.
    fn fill_stack<'a>(
        &self,
        frames: impl Iterator<Item = &'a [u8]>,
        parts: &mut FrameBuf,
        sample: &mut Sample,
    ) {
        let mut frames = frames.peekable();
        let comm = if self.comm_first { frames.next() } else { None };
        sample.comm.set(comm.unwrap_or_default());
        sample.stack.clear();
        let (mut caller, mut caller_dso, mut is_in_kernel) = (&b""[..], Text::default(), false);
        while let Some(text) = frames.next() {
            // These two are bcc's delimiters only where its tools put them.
            if text == b"-" && frames.peek().is_some_and(|next| is_kernel_root(next)) {
                is_in_kernel = true;
                continue;
            }
            if text == b"--" && LAST_OF_A_SLEEPER.iter().any(|last| caller.starts_with(last)) {
                sample.tags.push("waker", frames.last().unwrap_or_default());
                return;
            }
            let (name, mut frame) = split_marks(text);
            if is_in_kernel {
                frame.dso = KERNEL;
            } else if frame.inlined && frame.dso.is_empty() {
                frame.dso = caller_dso;
            }
            (caller, caller_dso) = (name, frame.dso);
            let Some(located) = source::split(name) else {
                parts.symbol.set(name);
                sample.stack.push(Frame { symbol: parts.symbol.as_text(), ..frame });
                continue;
            };
            parts.symbol.set(located.function);
            parts.dso.set(located.file);
            let source = located.line.map(|line| [located.file, b":", line].concat());
            parts.source.set(source.unwrap_or_default());
            let dso = if frame.dso.is_empty() { parts.dso.as_text() } else { frame.dso };
            sample.stack.push(Frame { dso, inlined: frame.inlined, ..parts.as_frame() });
        }
    }
}

/// The name without its marks, and a frame with what they say.
fn split_marks(mut name: &[u8]) -> (&[u8], Frame<'static>) {
    let mut frame = Frame::default();
    while let [rest @ .., b'_', b'[', mark, b']'] = name
        && !rest.is_empty()
    {
        match mark {
            b'k' if frame.dso.is_empty() => frame.dso = KERNEL,
            b'j' if frame.dso.is_empty() => frame.dso = JIT,
            b'i' if !frame.inlined => frame.inlined = true,
            _ => break,
        }
        name = rest;
    }
    (name, frame)
}
