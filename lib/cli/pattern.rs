//! A regular expression that a user typed.
//!
//! Names are full of the characters that mean something in one, and people paste them. `c++`,
//! `f(int)`, `Map$Entry` and `[unknown]` are all valid, and none finds what it spells. Such a
//! pattern keeps its meaning, and comes with a doubt that gives the spelling to type.

use bstr::ByteSlice;
use regex::bytes::Regex;

use super::slips::{Purpose, Review, remedy_for_invalid, without_anchors};
use crate::io::{Diagnostics, Error, Result, quote};

#[derive(Clone)]
pub struct Pattern {
    regex: Regex,
    doubt: Option<String>,
    has_slash: bool,
}

impl Pattern {
    pub fn new(typed: &[u8], purpose: Purpose) -> Result<Pattern> {
        let is_not = |what: &str| Error::usage(format!("{} is not {what}", quote(typed)));
        let text = typed.to_str().map_err(|_| is_not("UTF-8; write other bytes as (?-u:\\xFF)"))?;
        let regex = Regex::new(text).map_err(|err| {
            // The full text draws the pattern over several lines; the last one has the reason.
            let full = err.to_string();
            let reason = full.lines().last().unwrap_or_default().trim_start_matches("error: ");
            is_not(&format!("a regular expression: {reason}{}", remedy_for_invalid(text)))
        })?;
        let review = Review::of(text, purpose);
        Ok(Pattern { regex, doubt: review.doubt(), has_slash: review.has_slash })
    }

    /// A pattern that selects frames. One that is just a name in brackets would select nearly all
    /// of them, so it is refused.
    pub fn selecting(typed: &[u8]) -> Result<Pattern> {
        let is_plain = |byte: &u8| byte.is_ascii_alphanumeric() || b"._ ".contains(byte);
        if let [b'[', name @ .., b']'] = &typed[without_anchors(typed)]
            && name.len() >= 3
            && name.iter().all(is_plain)
        {
            return Err(Error::usage(format!(
                "{} matches any one of those characters; write the brackets as \\[ and \\]",
                quote(typed)
            )));
        }
        Pattern::new(typed, Purpose::Search)
    }

    #[inline]
    pub fn is_match(&self, name: &[u8]) -> bool {
        self.regex.is_match(name)
    }

    pub fn regex(&self) -> &Regex {
        &self.regex
    }

    pub fn as_str(&self) -> &str {
        self.regex.as_str()
    }

    /// Whether it asks for a `/`, as `^/opt/` does and `[^/]` does not.
    pub fn has_slash(&self) -> bool {
        self.has_slash
    }

    /// Why this cannot mean what was typed, and what to type instead.
    pub fn doubt(&self) -> Option<&str> {
        self.doubt.as_deref()
    }

    /// Gives the doubt, if there is one, as a warning.
    pub fn warn(&self, diagnostics: &Diagnostics) {
        self.doubt.iter().for_each(|doubt| diagnostics.warn("patterns", doubt));
    }
}
