//! The parts of one line of folded stacks, for the guess and the reader alike.

use crate::record::{Decimal, number, unquoted};

/// A stack and its weight.
pub(crate) struct FoldedLine<'a> {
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

    /// The same, unless `text` is a comment or a message.
    pub fn of_stack(text: &'a [u8]) -> Option<FoldedLine<'a>> {
        FoldedLine::parse(text).filter(|line| !is_skipped(text) && !line.is_message())
    }

    /// Whether this is a message that happens to end in a number, as `Total samples: 1234`.
    fn is_message(&self) -> bool {
        let Some(label) = self.stack.strip_suffix(b":") else { return false };
        let is_word = label.iter().all(u8::is_ascii_alphabetic);
        !label.contains(&b';') && (is_word || label.contains(&b' '))
    }
}

/// A thread may be called `#1`, so a line that starts like a comment can still be a stack.
pub(crate) fn is_skipped(text: &[u8]) -> bool {
    let is_stack = |line: FoldedLine<'_>| line.stack.contains(&b';') || !line.stack.contains(&b' ');
    text.is_empty() || text.starts_with(b"#") && !FoldedLine::parse(text).is_some_and(is_stack)
}
