//! Reads folded stacks.
//!
//! ```text
//! java;Thread.run_[j];String.hashCode_[i];page_fault_[k] 12
//! <module> (app.py:9);parse (app.py:3) 40
//! ```
//!
//! One line is held at a time.

mod line;
mod source;

use self::line::{FoldedLine, Splitter, is_skipped};
use super::complaints::Complaints;
use crate::format::{Format, Reader, Sink};
use crate::io::{Error, Input, Lines, Result, plural, quote};
use crate::record::{Decimal, Frame, FrameBuf, Sample, Text, TextBuf};

/// The event whose weights are numbers of samples.
const SAMPLES: &[u8] = b"samples";

/// The files that stand for the marks `_[k]` and `_[j]`.
const KERNEL: Text<'static> = Text::from_encoded(b"[kernel]");
const JIT: Text<'static> = Text::from_encoded(b"[JIT]");

const SHAPE: &str = "a line of folded stacks is like `main;work 12`";

/// Makes one sample of each line. Its fields are what the text itself does not say.
pub struct Folded {
    pub event: TextBuf,
    /// Whether the first frame is the thread's name.
    pub comm_first: bool,
    /// What each weight is multiplied by.
    pub scale: Decimal,
    /// Whether a file and line at the end of a name move to the frame's source.
    pub srcline: bool,
}

impl Default for Folded {
    fn default() -> Folded {
        Folded {
            event: TextBuf::new(SAMPLES),
            comm_first: false,
            scale: Decimal::ONE,
            srcline: false,
        }
    }
}

impl Reader for Folded {
    fn formats(&self) -> &[Format] {
        &[Format::FOLDED]
    }

    fn read(&mut self, input: Input, sink: Sink<'_>) -> Result<()> {
        let (mut lines, mut complaints) = (Lines::new(input)?, Complaints::default());
        let (mut survey, mut splitter) = (LineCounts::default(), Splitter::default());
        let mut sample = Sample { event: self.event.clone(), ..Sample::default() };
        let mut parts = FrameBuf::default();
        while lines.advance()? {
            let text = lines.line().trim_ascii_end();
            if is_skipped(text) {
                continue;
            }
            let Some(line) = FoldedLine::parse(text).filter(|line| !line.is_message()) else {
                survey.strays += 1;
                let what = "skipping a line that is not a stack and a weight";
                complaints.add(lines.input(), lines.number(), what, text);
                continue;
            };
            complaints.found_sample(lines.input(), lines.number());
            survey.note(&line);
            self.fill_stack(splitter.frames(line.stack), &mut parts, &mut sample);
            let weighed = self.weigh(&line, &mut survey, &mut sample);
            weighed.and_then(|()| sink(&sample)).map_err(|err| err.at(lines.place()))?;
        }
        complaints.wrong_file(lines.input(), SHAPE).map_or(Ok(()), Err)?;
        survey.conclude(lines.input())
    }
}

impl Folded {
    fn weigh(
        &self,
        line: &FoldedLine<'_>,
        survey: &mut LineCounts,
        sample: &mut Sample,
    ) -> Result<()> {
        let is_scaled = self.scale != Decimal::ONE;
        let rounded = line.weight.times(self.scale).round();
        let fitting = rounded.and_then(|it| Some((it, i64::try_from(it.whole).ok()?)));
        let Some((rounded, value)) = fitting else {
            let fault = match is_scaled {
                true => "is too large when scaled; use a smaller --scale",
                false => "does not fit in a signed 64-bit integer",
            };
            return Err(Error::invalid(format!("the weight {} {fault}", quote(line.word))));
        };
        survey.weight += value.unsigned_abs() as f64;
        survey.loss += rounded.loss;
        survey.vanished += u64::from(value == 0 && rounded.loss > NOISE);
        let is_count = self.event.as_text().as_encoded() == SAMPLES && !is_scaled;
        sample.value = value;
        sample.count = u64::try_from(value).ok().filter(|_| is_count && rounded.was_whole());
        Ok(())
    }

    /// `parts` is room to encode a frame.
    fn fill_stack<'a>(
        &self,
        mut frames: impl Iterator<Item = &'a [u8]>,
        parts: &mut FrameBuf,
        sample: &mut Sample,
    ) {
        let comm = if self.comm_first { frames.next() } else { None };
        sample.comm.set(comm.unwrap_or_default());
        sample.stack.clear();
        let mut caller_dso = Text::default();
        for text in frames {
            let (name, mut frame) = split_marks(text);
            if frame.inlined && frame.dso.is_empty() {
                frame.dso = caller_dso;
            }
            caller_dso = frame.dso;
            let Some(located) = self.srcline.then(|| source::split(name)).flatten() else {
                parts.symbol.set(name);
                sample.stack.push(Frame { symbol: parts.symbol.as_text(), ..frame });
                continue;
            };
            parts.symbol.set(located.function);
            parts.dso.set(located.file);
            parts.source.set(located.source);
            sample.stack.push(Frame { inlined: frame.inlined, ..parts.as_frame() });
        }
    }
}

/// A weight below this is what floating point left of zero.
const NOISE: f64 = 1e-6;

/// The share of the weight that rounding may move without a word.
const TOLERANCE: f64 = 0.001;

/// What only a whole file shows.
#[derive(Default)]
struct LineCounts {
    stacks: u64,
    strays: u64,
    /// Lines that end in two numbers.
    pairs: u64,
    has_separator: bool,
    weight: f64,
    /// How far rounding has moved the weights, and how many it has made zero.
    loss: f64,
    vanished: u64,
}

impl LineCounts {
    fn note(&mut self, line: &FoldedLine<'_>) {
        self.pairs +=
            u64::from(self.pairs == self.stacks && FoldedLine::parse(line.stack).is_some());
        self.stacks += 1;
        self.has_separator = self.has_separator || line.stack.contains(&b';');
    }

    fn conclude(&self, input: &Input) -> Result<()> {
        let (place, diagnostics) = (input.place(), input.diagnostics());
        // Some line of any long text ends in a number.
        if self.strays > self.stacks + 2 && !self.has_separator {
            return Err(
                Error::unrecognised(format!("most lines are not stacks; {SHAPE}")).at(place)
            );
        }
        if self.pairs == self.stacks && self.stacks > 1 {
            let message = format_args!(
                "{place}: every line ends in two numbers, and only the second was taken as the \
                 weight; if this is a differential, unfold the two profiles that it was made from"
            );
            diagnostics.warn("differentials", message);
        }
        if self.vanished > 0 || self.loss > NOISE.max(TOLERANCE * self.weight) {
            let effect = match self.vanished {
                0 => format!("moved {:.1}% of the weight", 100.0 * self.loss / self.weight),
                vanished => format!("made {} zero", plural(vanished, "weight")),
            };
            let advice =
                "keep the fractions with a larger --scale, as in `pscat-unfold --scale 1000`";
            let message = format_args!("{place}: rounding to whole numbers {effect}; {advice}");
            diagnostics.warn("rounded weights", message);
        }
        Ok(())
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
