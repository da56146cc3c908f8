//! One row of a tool's table of flags.

use super::Value;
use crate::io::Result;

/// A flag that fills in part of the options `O`.
pub struct Flag<O> {
    pub(super) doc: Doc,
    pub(super) action: Action<O>,
}

/// All that help and completions need to know about a flag.
#[derive(Clone, Copy)]
pub(super) struct Doc {
    pub long: &'static str,
    pub short: Option<char>,
    pub alias: Option<&'static str>,
    /// The placeholder for the value; empty for a switch. `FILE` and `DIR` are completed as such.
    pub value: &'static str,
    /// Whether the value may be left out.
    pub optional: bool,
    pub choices: &'static [&'static str],
    /// Empty for a flag that only the manual describes. May hold line breaks.
    pub help: &'static str,
}

pub(super) enum Action<O> {
    Switch(fn(&mut O)),
    Value(fn(&mut O, Value) -> Result<()>),
    Optional(fn(&mut O, Option<Value>) -> Result<()>),
    Pair(fn(&mut O, Value, Value) -> Result<()>),
}

impl<O> Flag<O> {
    /// `--long`
    pub const fn switch(long: &'static str, help: &'static str, set: fn(&mut O)) -> Flag<O> {
        Flag::new(long, "", help, Action::Switch(set))
    }

    /// `--long VALUE` or `--long=VALUE`
    pub const fn value(
        long: &'static str,
        value: &'static str,
        help: &'static str,
        set: fn(&mut O, Value) -> Result<()>,
    ) -> Flag<O> {
        Flag::new(long, value, help, Action::Value(set))
    }

    /// `--long` or `--long=VALUE`
    pub const fn optional(
        long: &'static str,
        value: &'static str,
        help: &'static str,
        set: fn(&mut O, Option<Value>) -> Result<()>,
    ) -> Flag<O> {
        Flag::new(long, value, help, Action::Optional(set))
    }

    /// `--long FIRST SECOND`
    pub const fn pair(
        long: &'static str,
        values: &'static str,
        help: &'static str,
        set: fn(&mut O, Value, Value) -> Result<()>,
    ) -> Flag<O> {
        Flag::new(long, values, help, Action::Pair(set))
    }

    /// Adds a one-letter spelling.
    pub const fn short(mut self, letter: char) -> Flag<O> {
        self.doc.short = Some(letter);
        self
    }

    /// Adds a second long spelling.
    pub const fn alias(mut self, long: &'static str) -> Flag<O> {
        self.doc.alias = Some(long);
        self
    }

    /// Lists the values that shells offer.
    pub const fn choices(mut self, choices: &'static [&'static str]) -> Flag<O> {
        self.doc.choices = choices;
        self
    }

    const fn new(
        long: &'static str,
        value: &'static str,
        help: &'static str,
        action: Action<O>,
    ) -> Flag<O> {
        let optional = matches!(action, Action::Optional(_));
        let doc = Doc { long, short: None, alias: None, value, optional, choices: &[], help };
        Flag { doc, action }
    }

    /// Takes this flag's values from the command line and acts on them.
    pub(super) fn apply(&self, options: &mut O, parser: &mut lexopt::Parser) -> Result<()> {
        let mut next = || parser.value().map(Value::new).map_err(super::tool::usage);
        match self.action {
            Action::Switch(set) => {
                set(options);
                Ok(())
            }
            Action::Value(set) => set(options, next()?),
            Action::Pair(set) => set(options, next()?, next()?),
            Action::Optional(set) => set(options, parser.optional_value().map(Value::new)),
        }
    }
}

impl Doc {
    pub fn longs(&self) -> impl Iterator<Item = &'static str> {
        std::iter::once(self.long).chain(self.alias)
    }

    /// Every way to write the flag, with dashes.
    pub fn spellings(&self) -> impl Iterator<Item = String> {
        let short = self.short.map(|letter| format!("-{letter}"));
        short.into_iter().chain(self.longs().map(|long| format!("--{long}")))
    }
}
