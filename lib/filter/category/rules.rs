//! Rules as they are held once read.

use std::ops::Range;

use memchr::memmem::Finder;
use regex::bytes::Regex;

use super::parse::{self, Line};
use crate::io::{Error, Input, Lines, Result};
use crate::record::{Text, TextBuf, dso, event};

/// The rules of any number of files, in order.
#[derive(Default)]
pub struct Rules {
    pub(super) rules: Vec<Rule>,
    /// The conditions of all rules, in order.
    pub(super) conditions: Vec<Condition>,
    text: Vec<u8>,
}

pub struct Rule {
    category: TextBuf,
    /// `file:line: the rule`.
    pub(super) origin: TextBuf,
    /// Its part of [`Rules::conditions`], never empty.
    pub(super) conditions: Range<usize>,
}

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

impl Rules {
    /// Adds the rules of one file after those read so far.
    pub fn read(&mut self, input: Input) -> Result<()> {
        let mut lines = Lines::new(input)?;
        let (mut section, known) = (None, self.rules.len());
        while lines.advance()? {
            let (line, place) = (lines.line(), lines.place());
            let fail = |fault: parse::Fault| {
                Error::invalid(format!("{place}:{}: {}", fault.column, fault.message))
            };
            match parse::line(line, section.is_some()).map_err(fail)? {
                Line::Blank => {}
                Line::Section(name) => section = Some(TextBuf::new(name)),
                Line::Rule { text, conditions } => {
                    let start = self.conditions.len();
                    self.conditions.extend(conditions);
                    self.rules.push(Rule {
                        category: section.clone().unwrap_or_default(),
                        origin: TextBuf::new([format!("{place}: ").as_bytes(), text].concat()),
                        conditions: start..self.conditions.len(),
                    });
                }
            }
            self.text.extend_from_slice(line);
            self.text.push(b'\n');
        }
        if self.rules.len() == known {
            let place = lines.input().place();
            let message = format_args!("{place}: there are no rules here; see pscat-rules(5)");
            lines.diagnostics().warn("empty rule files", message);
        }
        Ok(())
    }

    /// Everything that was read, comments included. It is itself a file of rules.
    pub fn text(&self) -> &[u8] {
        &self.text
    }
}

impl Rule {
    #[inline]
    pub fn category(&self) -> Text<'_> {
        self.category.as_text()
    }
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
