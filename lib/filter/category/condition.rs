//! One test of one field, of which a rule has one or more.

use memchr::memmem::Finder;

use crate::filter::pattern::Pattern;
use crate::record::{dso, event};

pub(super) struct Condition {
    /// Whether the whole condition is negated.
    pub negated: bool,
    /// Whether any frame may pass the test, not just the leaf.
    pub any: bool,
    pub field: TestedColumn,
    /// Whether a name passes by failing the test, as in `any not dso is x`.
    pub inverted: bool,
    pub test: Test,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum TestedColumn {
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
    Matches(Pattern),
}

impl Condition {
    /// Text that is in every symbol that passes, if any is known.
    pub fn needed_text(&self) -> Option<&[u8]> {
        self.test.text().filter(|_| !self.inverted)
    }

    /// Whether `name`, the decoded field of one frame or sample, passes.
    pub fn admits(&self, name: &[u8]) -> bool {
        let passes = match (self.field, &self.test) {
            (TestedColumn::Event, Test::Is(wanted)) => event::selects(wanted, name),
            (TestedColumn::Dso, test) => {
                test.passes(dso::base_name(name))
                    || test.has_slash() && test.passes(dso::path(name))
            }
            (_, test) => test.passes(name),
        };
        passes != self.inverted
    }
}

impl Test {
    fn passes(&self, name: &[u8]) -> bool {
        match self {
            Test::Is(wanted) => name == wanted,
            Test::Starts(prefix) => name.starts_with(prefix),
            Test::Ends(suffix) => name.ends_with(suffix),
            Test::Contains(finder) => finder.find(name).is_some(),
            Test::Matches(pattern) => pattern.is_match(name),
        }
    }

    /// The value, unless it is a pattern.
    fn text(&self) -> Option<&[u8]> {
        match self {
            Test::Is(text) | Test::Starts(text) | Test::Ends(text) => Some(text),
            Test::Contains(finder) => Some(finder.needle()),
            Test::Matches(_) => None,
        }
    }

    /// Whether it asks for a `/`, which no base name has.
    fn has_slash(&self) -> bool {
        match self {
            Test::Matches(pattern) => pattern.has_slash(),
            _ => self.text().is_some_and(|text| text.contains(&b'/')),
        }
    }
}
