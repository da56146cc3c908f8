//! One test of one field, of which a rule has one or more.

use memchr::memmem::Finder;
use regex::bytes::Regex;

use crate::record::{dso, event};

pub(super) struct Condition {
    /// Whether the whole condition is negated.
    pub negated: bool,
    /// Whether any frame may pass the test, not just the leaf.
    pub any: bool,
    pub field: Field,
    /// Whether a name passes by failing the test, as in `any not dso is x`.
    pub inverted: bool,
    pub test: Test,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Field {
    Symbol,
    Dso,
    Comm,
    Event,
}

pub(super) enum Test {
    Is(Vec<u8>),
    Starts(Vec<u8>),
    Ends(Vec<u8>),
    Contains(Box<Finder<'static>>),
    Matches(Regex),
}

impl Condition {
    /// Text that is in every symbol that passes, if any is known.
    pub fn needed_text(&self) -> Option<&[u8]> {
        match &self.test {
            _ if self.inverted => None,
            Test::Is(text) | Test::Starts(text) | Test::Ends(text) => Some(text),
            Test::Contains(finder) => Some(finder.needle()),
            Test::Matches(_) => None,
        }
    }

    /// Whether `name`, the decoded field of one frame or sample, passes.
    pub fn admits(&self, name: &[u8]) -> bool {
        let name = if self.field == Field::Dso { dso::base_name(name) } else { name };
        let passes = match &self.test {
            Test::Is(wanted) if self.field == Field::Event => event::selects(wanted, name),
            Test::Is(wanted) => name == wanted,
            Test::Starts(prefix) => name.starts_with(prefix),
            Test::Ends(suffix) => name.ends_with(suffix),
            Test::Contains(finder) => finder.find(name).is_some(),
            Test::Matches(regex) => regex.is_match(name),
        };
        passes != self.inverted
    }
}
