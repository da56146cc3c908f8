//! The parts of one line of folded stacks.

use bstr::ByteSlice;

use crate::record::{Decimal, number, unquoted};

/// A stack and its weight.
pub(super) struct FoldedLine<'a> {
    pub stack: &'a [u8],
    pub weight: Decimal,
    /// The weight as it is written.
    pub word: &'a [u8],
}

impl<'a> FoldedLine<'a> {
    /// `text` has no white space at its end. A name may hold spaces and digits, so the weight is
    /// the last word and nothing else.
    pub fn parse(text: &'a [u8]) -> Option<FoldedLine<'a>> {
        let text = unquoted(text).unwrap_or(text);
        let space = memchr::memrchr2(b' ', b'\t', text)?;
        let (stack, word) = (&text[..space], &text[space + 1..]);
        // With one separator, as in 1,250, nobody can tell thousands from a fraction.
        let grouped = || number::without_groups(word).filter(|it| it.len() + 1 < word.len());
        let weight = Decimal::parse(word).or_else(|| Decimal::parse(&grouped()?))?;
        // stackcollapse-perf.pl names a frame with one space if perf printed no symbol.
        let stack = if stack.ends_with(b"; ") { stack } else { stack.trim_ascii_end() };
        let stack = stack.trim_ascii_start();
        Some(FoldedLine { stack: unquoted(stack).unwrap_or(stack), weight, word })
    }

    /// Whether this is a message that happens to end in a number, as `Total samples: 1234`.
    pub fn is_message(&self) -> bool {
        let Some(label) = self.stack.strip_suffix(b":") else { return false };
        let is_word = label.iter().all(u8::is_ascii_alphabetic);
        !label.contains(&b';') && (is_word || label.contains(&b' '))
    }
}

/// Finds where the frames of a stack end.
#[derive(Default)]
pub(super) struct Splitter {
    ends: Vec<usize>,
    /// For each `[` that is still open, how many frames had ended before it.
    open: Vec<usize>,
}

impl Splitter {
    /// The frames between `;` or `; `. A separator at the very end starts no frame, and one
    /// inside a name such as `<[u8; 32] as Hash>::hash` ends none.
    pub fn frames<'a>(&mut self, stack: &'a [u8]) -> impl Iterator<Item = &'a [u8]> {
        let Splitter { ends, open } = self;
        ends.clear();
        open.clear();
        for at in memchr::memchr3_iter(b';', b'[', b']', stack) {
            match (stack[at], stack.get(at + 1)) {
                (b'[', _) => open.push(ends.len()),
                (b']', _) => ends.truncate(open.pop().unwrap_or(ends.len())),
                (_, Some(b' ' | b'0'..=b'9')) => ends.push(at),
                _ => {
                    ends.push(at);
                    open.clear();
                }
            }
        }
        ends.extend(stack.last().filter(|last| **last != b';').map(|_| stack.len()));
        ends.iter().scan(0, move |start, &end| {
            Some(stack[std::mem::replace(start, end + 1)..end].trim_ascii_start())
        })
    }
}

/// A thread may be called `#1`, so a line that starts like a comment can still be a stack.
pub(super) fn is_skipped(text: &[u8]) -> bool {
    let is_prose = || text.starts_with(b"# ") && !text.contains_str(";");
    text.is_empty() || text.starts_with(b"#") && (is_prose() || FoldedLine::parse(text).is_none())
}
