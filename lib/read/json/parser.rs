//! Reads JSON one value at a time, and knows the offset of each.
//!
//! ```text
//! json.open_object()?;
//! while let Some(key) = json.next_key()? {
//!     match &*key {
//!         b"id" => id = json.integer()?,
//!         _ => json.skip()?,
//!     }
//! }
//! ```
//!
//! Nothing here recurses, and a value that is skipped takes no memory however long it is.
//!
//! The crate json-event-parser (0.3) would do this job, but it takes 1.8 to 2.0 times as many
//! instructions to visit every value of a V8 profile, a trace or a speedscope file. It also refuses
//! half of a surrogate pair, which JavaScript's strings may hold, the `NaN` that Python writes,
//! and paths that are not UTF-8.

use std::ops::Deref;

use super::{DEEPEST, string};
use crate::io::{Error, Input, Result, Window, quote};
use crate::record::{Decimal, number};

pub const BILLION: i128 = 1_000_000_000;

/// A call in a tree is an object inside an array.
const MOST_NESTED: usize = 2 * DEEPEST;

/// A double takes 24 characters at most, unless it is printed without an exponent.
const LONGEST_WORD: usize = 400;

pub struct Json {
    window: Window,
    /// Whether a bracket has just been opened, so that no comma is due.
    is_at_first: bool,
    /// The last string that was read, without its escapes.
    text: Vec<u8>,
    /// The closing brackets that [`Json::skip`] is waiting for.
    awaited: Vec<u8>,
    /// How many brackets are open.
    depth: usize,
}

/// Where a value starts.
#[derive(Clone, Copy)]
pub struct ValueStart {
    offset: u64,
    depth: usize,
}

/// An object's key, cut to a length that is more than that of any which a reader knows.
pub struct FieldName {
    bytes: [u8; 23],
    len: u8,
}

impl Deref for FieldName {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        &self.bytes[..self.len.into()]
    }
}

impl Json {
    pub fn new(input: Input) -> Json {
        let window = Window::new(input);
        Json { window, is_at_first: false, text: Vec::new(), awaited: Vec::new(), depth: 0 }
    }

    pub fn input(&self) -> &Input {
        self.window.input()
    }

    /// After [`Json::next_key`] or [`Json::next_item`], where the value starts.
    #[inline]
    pub fn offset(&self) -> u64 {
        self.window.offset()
    }

    /// The first byte of what comes next.
    #[inline]
    pub fn peek(&mut self) -> Result<u8> {
        match self.window.buffered().first() {
            Some(&byte) if byte > b' ' => Ok(byte),
            _ => self.skip_space()?.ok_or_else(|| cut_short(self.offset())),
        }
    }

    pub fn is_at_number(&mut self) -> Result<bool> {
        Ok(matches!(self.peek()?, b'-' | b'0'..=b'9'))
    }

    pub fn is_at_end(&mut self) -> Result<bool> {
        Ok(self.skip_space()?.is_none())
    }

    /// Checks that nothing follows the document. A second one would be lost.
    pub fn end(&mut self) -> Result<()> {
        if self.is_at_end()? { Ok(()) } else { Err(self.expected("the end of the file")) }
    }

    #[inline]
    pub fn open_object(&mut self) -> Result<()> {
        self.open(b'{', "an object")
    }

    #[inline]
    pub fn open_array(&mut self) -> Result<()> {
        self.open(b'[', "an array")
    }

    /// Moves to the next value of an object, or past its end. A key whose value is `null` counts
    /// as absent.
    #[inline]
    pub fn next_key(&mut self) -> Result<Option<FieldName>> {
        while self.next_before(b'}', "a comma or }")? {
            let text = self.string()?;
            let mut key = FieldName { bytes: [0; _], len: 0 };
            let len = text.len().min(key.bytes.len());
            key.bytes[..len].copy_from_slice(&text[..len]);
            key.len = len as u8;
            self.expect(b':', "a colon")?;
            if self.peek()? != b'n' {
                return Ok(Some(key));
            }
            self.skip_word()?;
        }
        Ok(None)
    }

    /// Moves to the next value of an array, or past its end.
    #[inline]
    pub fn next_item(&mut self) -> Result<bool> {
        self.next_before(b']', "a comma or ]")
    }

    /// Calls `read` at each value of an array.
    #[inline]
    pub fn each_item(&mut self, mut read: impl FnMut(&mut Json) -> Result<()>) -> Result<()> {
        self.open_array()?;
        while self.next_item()? {
            read(self)?;
        }
        Ok(())
    }

    /// Calls `read` at each value of an object, with its key.
    #[inline]
    pub fn each_field(
        &mut self,
        mut read: impl FnMut(&mut Json, &[u8]) -> Result<()>,
    ) -> Result<()> {
        self.open_object()?;
        while let Some(key) = self.next_key()? {
            read(self, &key)?;
        }
        Ok(())
    }

    #[inline]
    pub fn string(&mut self) -> Result<&[u8]> {
        self.expect(b'"', "a string")?;
        string::read(&mut self.window, &mut self.text)
    }

    /// Replaces `text` with a string, or with a number as it is written. Any other value is
    /// skipped, and leaves it empty.
    pub fn label(&mut self, text: &mut Vec<u8>) -> Result<()> {
        text.clear();
        match self.peek()? {
            b'"' => text.extend_from_slice(self.string()?),
            b'-' | b'0'..=b'9' => text.extend_from_slice(self.word()?),
            _ => self.skip()?,
        }
        Ok(())
    }

    /// Like [`Json::label`], but `7.0` and `7e0` become `7`, as an id that went through a table of
    /// floating-point numbers should.
    pub fn id(&mut self, text: &mut Vec<u8>) -> Result<()> {
        self.label(text)?;
        if !number::is_decimal(text)
            && let Some(rounded) = Decimal::parse(text).and_then(Decimal::round)
            && rounded.loss == 0.0
        {
            text.clear();
            number::push(text, rounded.whole);
        }
        Ok(())
    }

    /// A whole number, which may be written as `3.0`.
    #[inline]
    pub fn integer(&mut self) -> Result<i64> {
        if let Some(integer) = self.short_integer() {
            return Ok(integer);
        }
        let (offset, billionths) = (self.offset(), self.billionths()?);
        let whole = rounded(billionths, BILLION).filter(|_| billionths % BILLION == 0);
        whole.ok_or_else(|| Error::damaged(offset, "expected a whole number of 64 bits"))
    }

    /// Any number, as so many billionths. That is exact for seconds down to the nanosecond.
    #[inline]
    pub fn billionths(&mut self) -> Result<i128> {
        if let Some(integer) = self.short_integer() {
            return Ok(i128::from(integer) * BILLION);
        }
        if !self.is_at_number()? {
            return Err(self.expected("a number"));
        }
        let (offset, word) = (self.offset(), self.word()?);
        parse_billionths(word).ok_or_else(|| {
            Error::damaged(offset, format_args!("{} is not a number of 64 bits", quote(word)))
        })
    }

    /// The same for a number that may be in a string. Any other value is skipped.
    #[inline]
    pub fn any_billionths(&mut self) -> Result<Option<i128>> {
        match self.peek()? {
            b'"' => self.string().map(parse_billionths),
            b'-' | b'0'..=b'9' => self.billionths().map(Some),
            _ => self.skip().map(|()| None),
        }
    }

    /// Moves past one value of any kind.
    pub fn skip(&mut self) -> Result<()> {
        self.awaited.clear();
        loop {
            match self.peek()? {
                b'"' => self.skip_string()?,
                b'{' | b'[' if self.awaited.len() == MOST_NESTED => {
                    let what = format_args!("brackets are nested more than {MOST_NESTED} deep");
                    return Err(Error::damaged(self.offset(), what));
                }
                b'{' => self.open_object().map(|()| self.awaited.push(b'}'))?,
                b'[' => self.open_array().map(|()| self.awaited.push(b']'))?,
                _ => self.skip_word()?,
            }
            loop {
                let Some(&closer) = self.awaited.last() else { return Ok(()) };
                if !self.next_before(closer, "a comma or a closing bracket")? {
                    self.awaited.pop();
                    continue;
                }
                if closer == b'}' {
                    self.skip_string()?;
                    self.expect(b':', "a colon")?;
                }
                break;
            }
        }
    }

    /// After [`Json::next_key`] or [`Json::next_item`], what [`Json::skip_rest`] needs.
    #[inline]
    pub fn value_start(&self) -> ValueStart {
        ValueStart { offset: self.offset(), depth: self.depth }
    }

    /// Moves past what an error has left of the value at `start`, by its brackets alone.
    #[cold]
    pub fn skip_rest(&mut self, start: ValueStart) -> Result<()> {
        if self.offset() == start.offset {
            return self.skip();
        }
        while self.depth > start.depth {
            match self.peek()? {
                b'"' => {
                    self.skip_string()?;
                    continue;
                }
                b'{' | b'[' => self.depth += 1,
                b'}' | b']' => self.depth -= 1,
                _ => {}
            }
            self.window.consume(1);
        }
        self.is_at_first = false;
        Ok(())
    }

    #[inline]
    fn open(&mut self, bracket: u8, wanted: &str) -> Result<()> {
        self.expect(bracket, wanted)?;
        (self.is_at_first, self.depth) = (true, self.depth + 1);
        Ok(())
    }

    #[inline]
    fn next_before(&mut self, closer: u8, wanted: &str) -> Result<bool> {
        let is_at_first = std::mem::take(&mut self.is_at_first);
        if self.peek()? == closer {
            self.window.consume(1);
            self.depth = self.depth.saturating_sub(1);
            return Ok(false);
        }
        if !is_at_first {
            self.expect(b',', wanted)?;
            // The end of the input is left for the reader of the value to find.
            if self.window.buffered().first().is_none_or(|&byte| byte <= b' ') {
                self.skip_space()?;
            }
        }
        Ok(true)
    }

    #[inline]
    fn expect(&mut self, byte: u8, wanted: &str) -> Result<()> {
        if self.peek()? != byte {
            return Err(self.expected(wanted));
        }
        self.window.consume(1);
        Ok(())
    }

    #[cold]
    fn expected(&self, wanted: &str) -> Error {
        Error::damaged(self.offset(), format_args!("expected {wanted}"))
    }

    fn skip_space(&mut self) -> Result<Option<u8>> {
        while !self.window.peek(1)?.is_empty() {
            let bytes = self.window.buffered();
            let len = bytes.iter().take_while(|byte| byte.is_ascii_whitespace()).count();
            let next = bytes.get(len).copied();
            self.window.consume(len);
            if next.is_some() {
                return Ok(next);
            }
        }
        Ok(None)
    }

    #[inline]
    fn skip_string(&mut self) -> Result<()> {
        self.expect(b'"', "a string")?;
        string::skip(&mut self.window)
    }

    /// Nearly every number in a profile is a few digits that have already been buffered.
    #[inline]
    fn short_integer(&mut self) -> Option<i64> {
        let mut value = 0;
        for (len, &byte) in self.window.buffered().iter().take(18).enumerate() {
            if !byte.is_ascii_digit() {
                if len == 0 || is_in_word(byte) {
                    break;
                }
                self.window.consume(len);
                return Some(value);
            }
            value = 10 * value + i64::from(byte - b'0');
        }
        None
    }

    fn skip_word(&mut self) -> Result<()> {
        if self.short_integer().is_some() {
            return Ok(());
        }
        let offset = self.offset();
        match self.word()? {
            // The last three are not JSON, but Python writes them.
            b"true" | b"false" | b"null" | b"NaN" | b"Infinity" | b"-Infinity" => Ok(()),
            word if number::parse::<i64>(word).is_some() || Decimal::parse(word).is_some() => {
                Ok(())
            }
            _ => Err(Error::damaged(offset, "expected a value")),
        }
    }

    /// A number or a literal. One that reaches the end of the input may have lost some digits.
    fn word(&mut self) -> Result<&[u8]> {
        for len in 0..LONGEST_WORD {
            match self.window.peek(len + 1)?.get(len) {
                Some(&byte) if is_in_word(byte) => {}
                Some(_) => return Ok(self.window.consume(len)),
                None => return Err(cut_short(self.offset() + len as u64)),
            }
        }
        Err(self.expected("a value"))
    }
}

fn parse_billionths(text: &[u8]) -> Option<i128> {
    let billionths = Decimal::parse(text)?.times(Decimal::power_of_ten(9)).round()?.whole;
    (billionths.unsigned_abs() <= (BILLION as u128) << 64).then_some(billionths)
}

#[inline]
fn is_in_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'+' | b'.')
}

#[cold]
pub(super) fn cut_short(offset: u64) -> Error {
    Error::unreadable(format!("byte {offset}: the file is cut short"))
}

/// The whole number nearest to `amount / divisor`, if it fits. Halves go away from zero.
#[inline]
pub fn rounded(amount: i128, divisor: i128) -> Option<i64> {
    ((amount + amount.signum() * (divisor / 2)) / divisor).try_into().ok()
}
