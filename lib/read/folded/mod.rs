//! Reads folded stacks.
//!
//! ```text
//! java;Thread.run_[j];String.hashCode_[i];page_fault_[k] 12
//! <module> (app.py:9);parse (app.py:3) 40
//! ```
//!
//! A name may hold spaces and digits, so the weight is the last word of the line and nothing
//! else. One line is held at a time.

mod decimal;

pub use self::decimal::Decimal;
use self::decimal::Unfit;
use crate::io::{Error, Format, Input, Lines, Place, Result, quote};
use crate::record::{Frame, Sample, Text, TextBuf};

/// The event whose weights are numbers of samples.
const SAMPLES: &[u8] = b"samples";

/// The files that stand for the marks `_[k]` and `_[j]`.
const KERNEL: Text<'static> = Text::from_encoded(b"[kernel]");
const JIT: Text<'static> = Text::from_encoded(b"[JIT]");

/// What the text itself does not say.
#[derive(Clone)]
pub struct Options {
    pub event: TextBuf,
    /// Whether the first frame is the thread's name.
    pub comm_first: bool,
    /// What each weight is multiplied by.
    pub scale: Decimal,
}

impl Default for Options {
    fn default() -> Options {
        Options { event: TextBuf::new(SAMPLES), comm_first: false, scale: Decimal::ONE }
    }
}

/// Makes one sample of each line.
pub struct Folded {
    lines: Lines,
    options: Options,
    /// Room to encode a name.
    name: TextBuf,
    stacks: u64,
    /// Whether every line so far has ended in two numbers.
    is_differential: bool,
}

impl Folded {
    pub fn new(input: Input, options: Options) -> Result<Folded> {
        let (lines, name) = (Lines::new(input)?, TextBuf::default());
        Ok(Folded { lines, options, name, stacks: 0, is_differential: true })
    }

    /// Fills `sample` from the next line. Returns false at the end.
    pub fn read(&mut self, sample: &mut Sample) -> Result<bool> {
        while self.lines.advance()? {
            if !is_skipped(self.lines.line().trim_ascii_end()) {
                self.parse(sample).map_err(|err| err.at(self.place()))?;
                return Ok(true);
            }
        }
        if std::mem::take(&mut self.is_differential) && self.stacks > 1 {
            let message = format_args!(
                "{}: every line ends in two numbers, and only the second was taken as the weight; \
                 if this is a differential, unfold the two profiles that it was made from",
                self.lines.input().place()
            );
            self.lines.diagnostics().warn("differentials", message);
        }
        Ok(false)
    }

    /// The current line, for messages.
    pub fn place(&self) -> Place {
        self.lines.place()
    }

    fn parse(&mut self, sample: &mut Sample) -> Result<()> {
        let Folded { lines, options, name, .. } = self;
        let (line, is_first) = (lines.line().trim_ascii_end(), self.stacks == 0);
        if is_first && let Some(format) = other_format(line) {
            return Err(format.unexpected().at(lines.input().place()));
        }
        let Some((stack, word, weight)) = split_weight(line) else {
            let message =
                format!("no weight ends the line {}; a line is like `main;work 12`", quote(line));
            return Err(if is_first {
                Error::unreadable(message)
            } else {
                Error::invalid(message)
            });
        };
        self.stacks += 1;
        self.is_differential = self.is_differential && split_weight(stack).is_some();

        sample.value =
            weight.times(options.scale).map_err(|why| unfit(word, why, options.scale))?;
        let counts_samples =
            options.event.as_text().as_encoded() == SAMPLES && options.scale == Decimal::ONE;
        sample.count = u64::try_from(sample.value).ok().filter(|_| counts_samples);
        (sample.time, sample.cpu, sample.pid, sample.tid) = (None, None, None, None);
        sample.event.copy_from(options.event.as_text());
        sample.category.set("");
        sample.tags.clear();
        sample.stack.clear();

        let mut frames = split_frames(stack);
        let comm = if options.comm_first { frames.next() } else { None };
        sample.comm.set(comm.unwrap_or_default());
        let mut caller_dso = Text::default();
        for text in frames {
            let (symbol, mut frame) = split_marks(text);
            if frame.inlined && frame.dso.is_empty() {
                frame.dso = caller_dso;
            }
            caller_dso = frame.dso;
            name.set(symbol);
            sample.stack.push(Frame { symbol: name.as_text(), ..frame });
        }
        Ok(())
    }
}

/// A thread may be called `#1`, so a line that starts like a comment can still be a stack.
fn is_skipped(line: &[u8]) -> bool {
    let is_prose = || line.starts_with(b"# ") && !line.contains(&b';');
    line.is_empty() || line.starts_with(b"#") && (is_prose() || split_weight(line).is_none())
}

/// What a file is, if its first line shows that it is not folded stacks.
fn other_format(line: &[u8]) -> Option<Format> {
    let is_stack = line.contains(&b';') && split_weight(line).is_some();
    Format::of_line(line).filter(|format| match format {
        Format::Folded => false,
        Format::Records => true,
        _ => !is_stack,
    })
}

/// The stack, and the weight both as it is written and as a number.
fn split_weight(line: &[u8]) -> Option<(&[u8], &[u8], Decimal)> {
    let (stack, word) = line.split_at(memchr::memrchr2(b' ', b'\t', line)? + 1);
    Some((stack.trim_ascii(), word, Decimal::parse(word)?))
}

/// The frames between `;` or `; `. A separator at the very end starts no frame.
fn split_frames(stack: &[u8]) -> impl Iterator<Item = &[u8]> {
    let is_open = stack.last().is_some_and(|last| *last != b';');
    let ends = memchr::memchr_iter(b';', stack).chain(is_open.then_some(stack.len()));
    ends.scan(0, |start, end| {
        Some(stack[std::mem::replace(start, end + 1)..end].trim_ascii_start())
    })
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

#[cold]
fn unfit(word: &[u8], why: Unfit, scale: Decimal) -> Error {
    let fault = match (why, scale == Decimal::ONE) {
        (Unfit::Fraction, true) => "has a fraction; make it whole with --scale, as in --scale 1000",
        (Unfit::Fraction, false) => "has a fraction even when scaled; use a larger --scale",
        (Unfit::TooLarge, true) => "does not fit in a signed 64-bit integer",
        (Unfit::TooLarge, false) => "is too large when scaled; use a smaller --scale",
    };
    Error::invalid(format!("the weight {} {fault}", quote(word)))
}
