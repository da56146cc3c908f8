//! One row of a tool's table of flags.

use std::path::PathBuf;

use crate::io::Result;
use crate::record::Argument;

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
    Value(fn(&mut O, Argument) -> Result<()>),
    Path(fn(&mut O, PathBuf)),
    Choice(fn(&mut O, &'static str)),
    Optional(fn(&mut O, Option<Argument>) -> Result<()>),
    Pair(fn(&mut O, Argument, Argument) -> Result<()>),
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
        set: fn(&mut O, Argument) -> Result<()>,
    ) -> Flag<O> {
        Flag::new(long, value, help, Action::Value(set))
    }

    /// `--long FILE`
    pub const fn path(
        long: &'static str,
        value: &'static str,
        help: &'static str,
        set: fn(&mut O, PathBuf),
    ) -> Flag<O> {
        Flag::new(long, value, help, Action::Path(set))
    }

    /// `--long WORD`, where the word must be one of `words`.
    pub const fn choice(
        long: &'static str,
        value: &'static str,
        help: &'static str,
        words: &'static [&'static str],
        set: fn(&mut O, &'static str),
    ) -> Flag<O> {
        Flag::new(long, value, help, Action::Choice(set)).choices(words)
    }

    /// `--long` or `--long=VALUE`
    pub const fn optional(
        long: &'static str,
        value: &'static str,
        help: &'static str,
        set: fn(&mut O, Option<Argument>) -> Result<()>,
    ) -> Flag<O> {
        Flag::new(long, value, help, Action::Optional(set))
    }

    /// `--long FIRST SECOND`
    pub const fn pair(
        long: &'static str,
        values: &'static str,
        help: &'static str,
        set: fn(&mut O, Argument, Argument) -> Result<()>,
    ) -> Flag<O> {
        Flag::new(long, values, help, Action::Pair(set))
    }

    /// Adds a one-letter spelling.
    pub const fn short(mut self, letter: char) -> Flag<O> {
        self.doc.short = Some(letter);
        self
    }

    /// Says what a shared flag does in one tool.
    pub const fn help(mut self, help: &'static str) -> Flag<O> {
        self.doc.help = help;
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
        let mut next = || parser.value().map(Argument::new).map_err(super::tool::usage);
        match self.action {
            Action::Switch(set) => {
                set(options);
                Ok(())
            }
            Action::Value(set) => set(options, next()?),
            Action::Path(set) => next().map(|path| set(options, path.into_path())),
            Action::Choice(set) => {
                let words: Vec<_> = self.doc.choices.iter().map(|word| (*word, *word)).collect();
                next()?.one_of(&words).map(|word| set(options, word))
            }
            Action::Pair(set) => set(options, next()?, next()?),
            Action::Optional(set) => set(options, parser.optional_value().map(Argument::new)),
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
