//! The syntax of one line of a rule file.

use bstr::ByteSlice;
use memchr::memmem::Finder;

use super::condition::{Condition, Test, TestedColumn};
use crate::filter::pattern::{CURLY_QUOTES, Pattern, Purpose};
use crate::io::quote;
use crate::record::TextBuf;

pub enum RuleLine<'a> {
    Blank,
    Section(&'a [u8]),
    /// `doubts` are about values that are valid, but cannot mean what was typed.
    Rule {
        text: &'a [u8],
        conditions: Vec<Condition>,
        doubts: Vec<Fault>,
    },
}

pub struct Fault {
    /// In characters, from 1.
    pub column: usize,
    pub message: String,
}

/// `section` is the last heading in the file so far.
pub fn line<'a>(line: &'a [u8], section: Option<&TextBuf>) -> Result<RuleLine<'a>, Fault> {
    let mut cursor = Cursor { line, start: 0, end: 0, doubts: Vec::new() };
    if cursor.is_done() {
        return Ok(RuleLine::Blank);
    }
    if cursor.rest().starts_with(b"[") {
        return cursor.section().map(RuleLine::Section);
    }
    if section.is_none() {
        return Err(cursor.fault("a rule needs a category; put a line such as [GC] above it"));
    }
    let (start, mut conditions) = (cursor.start, Vec::new());
    loop {
        conditions.push(cursor.condition()?);
        let text = &line[start..cursor.end];
        if cursor.is_done() {
            return Ok(RuleLine::Rule { text, conditions, doubts: cursor.doubts });
        }
        match cursor.word() {
            b"and" => {}
            b"or" => return Err(cursor.fault("there is no or; give each alternative a line")),
            _ => return Err(cursor.expected("and, or the end; quote a value that has spaces")),
        }
    }
}

struct Cursor<'a> {
    line: &'a [u8],
    /// Where the current word is. Faults point at its start.
    start: usize,
    end: usize,
    doubts: Vec<Fault>,
}

impl<'a> Cursor<'a> {
    fn section(&mut self) -> Result<&'a [u8], Fault> {
        let inside = &self.rest()[1..];
        let is_last = |at: &usize| is_comment(&inside[at + 1..]);
        let close = memchr::memchr_iter(b']', inside).find(is_last);
        let close = close.ok_or_else(|| self.fault("a category must end its line with ]"))?;
        match inside[..close].trim_ascii() {
            b"" => Err(self.fault("the category has no name; write one between [ and ]")),
            name => Ok(name),
        }
    }

    fn condition(&mut self) -> Result<Condition, Fault> {
        let negated = self.accept("not");
        let any = self.accept("any");
        let inverted = any && self.accept("not");
        let field = match self.word() {
            b"symbol" => TestedColumn::Symbol,
            b"dso" => TestedColumn::Dso,
            b"comm" | b"event" if any => {
                return Err(self.fault("only symbol and dso differ by frame; leave out any"));
            }
            b"comm" => TestedColumn::Comm,
            b"event" => TestedColumn::Event,
            _ => return Err(self.expected("symbol, dso, comm or event")),
        };
        let inverted = inverted != self.accept("not");
        let test = match self.word() {
            b"is" => Test::Is(self.literal()?),
            b"starts" => Test::Starts(self.literal()?),
            b"ends" => Test::Ends(self.literal()?),
            b"contains" => Test::Contains(Finder::new(&self.literal()?).into_owned().into()),
            b"matches" => Test::Matches(self.pattern()?),
            _ => return Err(self.expected("is, starts, ends, contains or matches")),
        };
        Ok(Condition { negated, any, field, inverted, test })
    }

    fn literal(&mut self) -> Result<Vec<u8>, Fault> {
        let (text, Some(mark)) = self.value()? else {
            return Ok(self.line[self.start..self.end].to_vec());
        };
        let (mut bytes, mut value) = (text.iter().copied().peekable(), Vec::new());
        while let Some(byte) = bytes.next() {
            let escaped = bytes.next_if(|&next| byte == b'\\' && [mark, b'\\'].contains(&next));
            value.push(escaped.unwrap_or(byte));
        }
        Ok(value)
    }

    /// Backslashes are left for the regular expression, to which `\"` and `\\` mean the same.
    fn pattern(&mut self) -> Result<Pattern, Fault> {
        let (text, _) = self.value()?;
        Pattern::new(text, Purpose::Search).or_else(|fault| {
            // Version 1 of the format allows every regular expression, even an ambiguous one.
            let pattern = Pattern::regular(text).map_err(|_| self.fault(fault.to_string()))?;
            self.doubt(&format!("{fault}; reading it as a regular expression"));
            Ok(pattern)
        })
    }

    /// A word, or else the text between quotes and the mark that they use.
    fn value(&mut self) -> Result<(&'a [u8], Option<u8>), Fault> {
        self.skip_spaces();
        let [mark @ (b'"' | b'\''), inside @ ..] = self.rest() else {
            return match self.word() {
                b"" => Err(self.expected("a value")),
                word => self.check_quotes(word).map(|()| (word, None)),
            };
        };
        let mut escaped = false;
        let close = inside.iter().position(|byte| {
            let closes = byte == mark && !escaped;
            escaped = *byte == b'\\' && !escaped;
            closes
        });
        let close = close.ok_or_else(|| self.fault("this quote is never closed"))?;
        self.end = self.start + close + 2;
        Ok((&inside[..close], Some(*mark)))
    }

    /// Curly quotes do not quote. Around one word they are part of the value, and around several
    /// they leave the line without sense.
    fn check_quotes(&mut self, word: &[u8]) -> Result<(), Fault> {
        const MESSAGE: &str = "curly quotes are read as part of the value; write \" or ' instead";
        if word.chars().next().is_some_and(|first| CURLY_QUOTES.contains(&first)) {
            let next = self.rest().trim_ascii_start();
            if !is_comment(next) && !next.starts_with(b"and") {
                return Err(self.fault(MESSAGE));
            }
            self.doubt(MESSAGE);
        }
        Ok(())
    }

    /// Notes one doubt about the current word.
    fn doubt(&mut self, message: &str) {
        let doubt = self.fault(message);
        if self.doubts.last().is_none_or(|last| last.column != doubt.column) {
            self.doubts.push(doubt);
        }
    }

    /// Moves past the next word if it is `keyword`.
    fn accept(&mut self, keyword: &str) -> bool {
        let found = self.word() == keyword.as_bytes();
        if !found {
            self.end = self.start;
        }
        found
    }

    /// Moves to the next word, which is empty at the end of the line.
    fn word(&mut self) -> &'a [u8] {
        self.skip_spaces();
        self.end += self.rest().iter().take_while(|byte| !byte.is_ascii_whitespace()).count();
        &self.line[self.start..self.end]
    }

    fn is_done(&mut self) -> bool {
        self.skip_spaces();
        is_comment(self.rest())
    }

    fn skip_spaces(&mut self) {
        self.end = self.line.len() - self.rest().trim_ascii_start().len();
        self.start = self.end;
    }

    fn rest(&self) -> &'a [u8] {
        &self.line[self.end..]
    }

    fn expected(&self, what: &str) -> Fault {
        self.fault(match &self.line[self.start..self.end] {
            b"" => format!("the line ends too soon; expected {what}"),
            word => format!("found {} but expected {what}", quote(word)),
        })
    }

    fn fault(&self, message: impl Into<String>) -> Fault {
        Fault { column: self.line[..self.start].chars().count() + 1, message: message.into() }
    }
}

/// Whether `rest` is nothing but spaces and perhaps a comment.
fn is_comment(rest: &[u8]) -> bool {
    matches!(rest.trim_ascii_start(), [] | [b'#', ..])
}
