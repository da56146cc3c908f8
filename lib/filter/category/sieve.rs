//! Finds the few frames of a stack that `any symbol` conditions could admit.
//!
//! One vectorized search of the whole stack for their values is several times as fast as a
//! look-up for each frame.

use aho_corasick::packed::Searcher;

use super::condition::Condition;
use crate::record::{Text, UNKNOWN};

/// Only this much of the end of a value is looked for. Its start is often a namespace that most
/// frames share.
const NEEDLE_LEN: usize = 10;

pub struct Sieve(Searcher);

impl Sieve {
    /// There is no sieve unless each condition needs some text to be in the stack.
    pub fn new<'a>(conditions: impl Iterator<Item = &'a Condition>) -> Option<Sieve> {
        let needles = conditions.map(|condition| {
            // An empty entry reads as `[unknown]`.
            let text =
                condition.needed_text().filter(|_| !condition.admits(UNKNOWN.as_encoded()))?;
            Some(&text[text.len().saturating_sub(NEEDLE_LEN)..])
        });
        Searcher::new(needles.collect::<Option<Vec<_>>>()?).map(Sieve)
    }

    /// The symbols worth testing, unless percent-encoding could hide one.
    #[inline]
    pub fn sift<'a>(&self, stack: &'a [u8]) -> Option<impl Iterator<Item = Text<'a>>> {
        let mut rest = stack;
        let next = move || {
            let (before, after) = rest.split_at(self.0.find(rest)?.start());
            let start = memchr::memrchr(b';', before).map_or(0, |at| at + 1);
            let end = memchr::memchr(b';', after).map_or(rest.len(), |at| before.len() + at);
            let symbol = Text::from_encoded(&rest[start..end]);
            rest = rest.get(end + 1..).unwrap_or_default();
            Some(if symbol.is_empty() { UNKNOWN } else { symbol })
        };
        memchr::memchr(b'%', stack).is_none().then(|| std::iter::from_fn(next))
    }
}
