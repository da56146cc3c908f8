//! Makes whole numbers of weights, which is all that a record holds.
//!
//! Weights with fractions are counted in billionths, whatever their own digits, so that two files
//! of one kind are on one scale. The tag `unit` says so, which keeps the other tools from adding
//! them to weights that were not scaled.

use std::time::Instant;

use bstr::ByteSlice;

use crate::format::PATIENCE;
use crate::format::folded_line::FoldedLine;
use crate::io::{Error, Input, Lines, Result, plural, quote};
use crate::record::{Decimal, Sample, Unit};

/// The units for weights with fractions. The first in which the largest weight fits is taken.
const FRACTIONS: [(i64, &str); 3] = [(9, "billionths"), (6, "millionths"), (3, "thousandths")];

/// How much of a stream is searched for fractions before the first record is written.
const LOOKAHEAD: usize = 1 << 20;

/// A weight below this is what floating point left of zero.
const NOISE: f64 = 1e-6;

/// The share of the weight that rounding may move without a word.
const TOLERANCE: f64 = 0.001;

/// What the weights of one input are multiplied by.
pub(super) struct Scale {
    factor: Decimal,
    kind: Kind,
    weight: f64,
    /// How far rounding has moved the weights, and how many it has made zero.
    loss: f64,
    vanished: u64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    /// The user has said what a weight of 1 is.
    Given,
    Whole,
    /// With the name of the unit.
    Fractions(&'static str),
}

/// What the weights that can be seen beforehand are like.
#[derive(Default)]
struct Preview {
    has_fractions: bool,
    largest: u128,
}

impl Scale {
    pub fn given(factor: Decimal) -> Scale {
        Scale { factor, kind: Kind::Given, weight: 0.0, loss: 0.0, vanished: 0 }
    }

    /// The scale that suits `input`, of which nothing is consumed.
    pub fn choose(input: &mut Input) -> Result<Scale> {
        let preview = Preview::of(input)?;
        let fits = |power: i64| preview.largest < i64::MAX as u128 / 10u128.pow(power as u32);
        let unit = FRACTIONS.into_iter().find(|(power, _)| preview.has_fractions && fits(*power));
        let (power, kind) = unit.map_or((0, Kind::Whole), |(it, name)| (it, Kind::Fractions(name)));
        Ok(Scale { kind, ..Scale::given(Decimal::power_of_ten(power)) })
    }

    /// Gives `sample` the tags that each record of the input has.
    pub fn reset_tags(&self, sample: &mut Sample) {
        sample.tags.clear();
        if let Kind::Fractions(unit) = self.kind {
            sample.tags.push(Unit::TAG, unit);
        }
    }

    /// The value for the weight of `line`, and whether that is the very number that it has.
    pub fn weigh(&mut self, line: &FoldedLine<'_>) -> Result<(i64, bool)> {
        let fault = |what| Error::invalid(format!("the weight {} {what}", quote(line.word)));
        let is_scaled = self.factor != Decimal::ONE;
        let rounded = line.weight.times(self.factor).round();
        let fitting = rounded.and_then(|it| Some((it, i64::try_from(it.whole).ok()?)));
        let (rounded, value) = fitting.ok_or_else(|| match is_scaled {
            true => fault("is too large when scaled; give pscat-unfold a smaller --scale"),
            false => fault("does not fit in a signed 64-bit integer"),
        })?;
        if self.kind == Kind::Whole && !rounded.was_whole() {
            return Err(fault(
                "has a fraction, but those before it were written as whole numbers; \
                 name a plain file, or give pscat-unfold a --scale",
            ));
        }
        self.weight += value.unsigned_abs() as f64;
        self.loss += rounded.loss;
        self.vanished += u64::from(value == 0 && rounded.loss > NOISE);
        Ok((value, !is_scaled && rounded.was_whole()))
    }

    /// Tells of rounding that matters.
    pub fn finish(&self, input: &Input) -> Result<()> {
        let has_moved = self.loss > NOISE.max(TOLERANCE * self.weight);
        let effect = match self.vanished {
            0 if !has_moved => return Ok(()),
            0 => format!("moved {:.1}% of the weight", 100.0 * self.loss / self.weight),
            vanished => format!("made {} zero", plural(vanished, "weight")),
        };
        let message = format!("rounding {effect}; give pscat-unfold a larger --scale");
        if has_moved && self.kind != Kind::Given {
            return Err(Error::unreadable(message).at(input.place()));
        }
        input.warn("rounded weights", message);
        Ok(())
    }
}

impl Preview {
    /// Looks at all of a plain file, and at the start of anything else.
    fn of(input: &mut Input) -> Result<Preview> {
        let mut preview = Preview::default();
        // Whether it is compressed is known after the first look.
        input.peek(1)?;
        match input.path().filter(|path| path.is_file() && input.compression().is_none()) {
            // A fault is reported when the reader comes to it.
            Some(path) => drop(Input::open(path).and_then(|file| preview.add_file(file))),
            None => preview.add_start(input)?,
        }
        Ok(preview)
    }

    fn add_file(&mut self, file: Input) -> Result<()> {
        let mut lines = Lines::new(file)?;
        while lines.advance()? {
            self.add_line(lines.line());
        }
        Ok(())
    }

    fn add_start(&mut self, input: &mut Input) -> Result<()> {
        let deadline = Instant::now() + PATIENCE;
        let mut has_more = true;
        while has_more && !input.is_silent_until(deadline) {
            has_more = input.peek_further(LOOKAHEAD)?;
        }
        let mut lines = input.peeked().split(|byte| matches!(byte, b'\r' | b'\n'));
        if has_more || input.peeked().len() >= LOOKAHEAD {
            // Only a part of the last line can be seen.
            lines.next_back();
        }
        lines.for_each(|line| self.add_line(line));
        Ok(())
    }

    fn add_line(&mut self, line: &[u8]) {
        let text = line.trim_ascii_end();
        let Some(line) = FoldedLine::of_stack(text) else { return };
        let Some(rounded) = line.weight.round() else { return };
        // `2.0` is of a kind with `2.5`, but `1.5e+06` is how awk prints a whole number.
        let has_point = line.word.contains(&b'.') && line.word.find_byteset("eE").is_none();
        self.has_fractions |= has_point || rounded.loss > 0.0;
        self.largest = self.largest.max(rounded.whole.unsigned_abs());
    }
}
