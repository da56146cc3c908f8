//! The start of an input, by which its format is told.

use bstr::ByteSlice;

use crate::io::is_binary;

/// How much of an input is looked at.
pub(super) const MOST: usize = 64 << 10;

/// How well the start of an input fits a format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Fit {
    No,
    /// It could be this, but a tool that expects another format is left to try.
    Likely,
    /// No more bytes could change the answer.
    Sure,
    /// The file says what it is, whatever else its content may look like.
    Named,
}

pub(super) struct Head<'a> {
    /// Decompressed and decoded.
    pub bytes: &'a [u8],
    /// The same, or empty if it is not text.
    pub text: &'a [u8],
    /// Whether there will be no more to go by.
    pub is_complete: bool,
}

impl Fit {
    pub fn sure_if(condition: bool) -> Fit {
        if condition { Fit::Sure } else { Fit::No }
    }

    pub fn named_if(condition: bool) -> Fit {
        if condition { Fit::Named } else { Fit::No }
    }

    pub fn likely_if(condition: bool) -> Fit {
        if condition { Fit::Likely } else { Fit::No }
    }
}

impl<'a> Head<'a> {
    /// The first part of an input that goes on.
    pub fn partial(bytes: &'a [u8]) -> Head<'a> {
        Head { bytes, text: if is_binary(bytes) { b"" } else { bytes }, is_complete: false }
    }

    pub fn complete(bytes: &'a [u8]) -> Head<'a> {
        Head { is_complete: true, ..Head::partial(bytes) }
    }

    pub fn is_binary(&self) -> bool {
        is_binary(self.bytes)
    }

    pub fn has_magic(&self, magics: &[&[u8]]) -> Fit {
        Fit::named_if(magics.iter().any(|magic| self.bytes.starts_with(magic)))
    }

    /// The whole lines that are neither empty nor comments.
    pub fn lines(&self) -> impl Iterator<Item = &[u8]> {
        let last_ending = || self.text.rfind_byteset("\n\r").unwrap_or(0);
        let is_whole = self.is_complete && (self.bytes.len() < MOST || self.is_inside_one_line());
        let end = if is_whole { self.text.len() } else { last_ending() };
        let lines = self.text[..end].split(|byte| matches!(byte, b'\n' | b'\r'));
        lines.filter(|line| !line.trim_ascii().is_empty() && !line.starts_with(b"#"))
    }

    /// Whether the first line is longer than all that is looked at.
    pub fn is_inside_one_line(&self) -> bool {
        self.bytes.len() >= MOST && self.text.find_byteset("\n\r").is_none()
    }

    pub fn is_inside_one_word(&self) -> bool {
        self.is_inside_one_line() && !self.text.contains(&b' ')
    }

    /// Whether the whole input is empty lines and comments.
    pub fn is_blank(&self) -> bool {
        self.bytes.len() < MOST && !self.is_binary() && self.lines().next().is_none()
    }

    pub fn has_line_starting(&self, start: &str) -> bool {
        self.lines().any(|line| line.starts_with(start.as_bytes()))
    }
}
