//! Words and their padding.
//!
//! perf quotes nothing, but it pads each field to a known width, so the blanks before a word
//! often say which field it is.

use std::ops::Range;

use crate::record::number;

/// A piece of the buffered text. Unlike a slice, it stays valid while more is read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Span {
    start: u32,
    end: u32,
}

impl Span {
    #[inline]
    pub fn new(start: usize, end: usize) -> Span {
        Span { start: start as u32, end: end as u32 }
    }

    /// Where `part`, a slice of `text`, lies in it.
    #[inline]
    pub fn locate(text: &[u8], part: &[u8]) -> Span {
        if part.is_empty() {
            return Span::default();
        }
        let start = part.as_ptr().addr() - text.as_ptr().addr();
        Span::new(start, start + part.len())
    }

    #[inline]
    pub fn of(self, text: &[u8]) -> &[u8] {
        &text[self.range()]
    }

    #[inline]
    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    #[inline]
    pub fn is_empty(self) -> bool {
        self.start == self.end
    }
}

/// A run of bytes between blanks.
#[derive(Clone, Copy)]
pub(super) struct Word<'a> {
    pub text: &'a [u8],
    /// Where the blanks before it start.
    pub gap: usize,
    pub start: usize,
    pub end: usize,
}

#[inline]
pub(super) fn is_blank(byte: &u8) -> bool {
    matches!(byte, b' ' | b'\t')
}

impl<'a> Word<'a> {
    /// The first word that starts at or after `gap`.
    #[inline]
    pub fn after(line: &'a [u8], gap: usize) -> Option<Word<'a>> {
        let start = gap + line[gap..].iter().position(|byte| !is_blank(byte))?;
        let end = line[start..].iter().position(is_blank).map_or(line.len(), |len| start + len);
        Some(Word { text: &line[start..end], gap, start, end })
    }

    /// The last word that ends at or before `limit`.
    #[inline]
    pub fn before(line: &'a [u8], limit: usize) -> Option<Word<'a>> {
        let end = line[..limit].iter().rposition(|byte| !is_blank(byte))? + 1;
        let start = line[..end].iter().rposition(is_blank).map_or(0, |blank| blank + 1);
        let gap = line[..start].iter().rposition(|byte| !is_blank(byte)).map_or(0, |last| last + 1);
        Some(Word { text: &line[start..end], gap, start, end })
    }

    /// The words from `gap` on.
    #[inline]
    pub fn all(line: &'a [u8], gap: usize) -> impl Iterator<Item = Word<'a>> {
        std::iter::successors(Word::after(line, gap), |word| Word::after(line, word.end))
    }

    /// The blanks before the word, without the one that ends the previous field.
    #[inline]
    pub fn padding(&self) -> usize {
        (self.start - self.gap).saturating_sub(usize::from(self.gap > 0))
    }

    /// The width of the column that the word is right-aligned in.
    #[inline]
    pub fn width(&self) -> usize {
        self.padding() + self.text.len()
    }

    /// Whether this is a number printed as `%16lx`, perhaps after further blanks.
    #[inline]
    pub fn is_address(&self) -> bool {
        self.width() >= 16 && self.text.len() <= 16 && number::is_hex(self.text)
    }
}
