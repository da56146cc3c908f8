//! What a user typed to find names: a regular expression, or a pasted name.

mod pasted;

use bstr::ByteSlice;
use regex::bytes::Regex;

pub use self::pasted::CURLY_QUOTES;
use crate::io::{Error, Result, quote};
use crate::record::Argument;

#[derive(Clone)]
pub struct Pattern {
    regex: Regex,
    typed: String,
}

/// What a match is used for. The more is used, the more of a regular expression can be meant.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// Only whether there is one.
    Search,
    /// It is replaced, so where it ends counts.
    Replace,
    /// It is replaced by text that names its groups.
    ReplaceWithGroups,
}

impl Pattern {
    /// Fails if `typed` is invalid or ambiguous.
    pub fn new(typed: &[u8], purpose: Purpose) -> Result<Pattern> {
        let text = as_text(typed)?;
        let regex = pasted::to_regex(text, purpose).map_err(Error::usage)?;
        Pattern::compile(text, &regex)
    }

    /// A name or a regular expression to search with.
    pub fn search(typed: &Argument) -> Result<Pattern> {
        Pattern::new(typed.as_bytes(), Purpose::Search)
    }

    /// Takes `typed` as a regular expression, whatever it looks like.
    pub fn regular(typed: &[u8]) -> Result<Pattern> {
        as_text(typed).and_then(|text| Pattern::compile(text, text))
    }

    fn compile(typed: &str, regex: &str) -> Result<Pattern> {
        let regex = Regex::new(regex).map_err(|err| {
            // The full text draws the pattern over several lines; the last one has the reason.
            let full = err.to_string();
            let reason = full.lines().last().unwrap_or_default().trim_start_matches("error: ");
            Error::usage(format!("{} is not a regular expression: {reason}", quote(typed)))
        })?;
        Ok(Pattern { regex, typed: typed.into() })
    }

    #[inline]
    pub fn is_match(&self, name: &[u8]) -> bool {
        self.regex.is_match(name)
    }

    pub fn regex(&self) -> &Regex {
        &self.regex
    }

    pub fn as_str(&self) -> &str {
        &self.typed
    }

    /// Whether it asks for a `/`, as `^/opt/` does and `[^/]` does not.
    pub fn has_slash(&self) -> bool {
        let mut outside_brackets = self.typed.split(']').filter_map(|it| it.split('[').next());
        outside_brackets.any(|part| part.contains('/'))
    }
}

fn as_text(typed: &[u8]) -> Result<&str> {
    typed.to_str().map_err(|_| {
        Error::usage(format!("{} is not UTF-8; write other bytes as (?-u:\\xFF)", quote(typed)))
    })
}
