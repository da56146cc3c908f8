//! The one way to group records by what `--by` says.
//!
//! [`Groups`] adds records up and hands back each group's *name*: one encoded part for each of
//! [`Keys::parts`], joined by tabs. [`Ranking`] then puts the groups in another order than by name.

mod frame_parts;
mod groups;
mod ranking;
mod record_parts;
mod threads;

use std::borrow::Cow;

use bstr::ByteSlice;

pub use self::groups::Groups;
pub use self::ranking::{Ranking, Sections};
pub(super) use self::record_parts::RecordParts;
use crate::filter::select::remedy;
use crate::io::{Result, quote, valid_unicode};
use crate::record::{Argument, Column, Frame, Text, payload};

#[derive(Clone, PartialEq, Eq)]
pub enum Key {
    Symbol,
    Dso,
    Source,
    /// As the records have it. It means nothing without its file, so [`Key::Dso`] comes with it.
    Address,
    Comm,
    /// The `process` tag, else the name of the process's main thread, else the thread's own.
    Process,
    Pid,
    Tid,
    Cpu,
    Event,
    Category,
    Tag(Vec<u8>),
    /// A field of a tracepoint's payload.
    Field(Vec<u8>),
    /// The time that [`Groups::set_time`] gives. `--by` does not offer it.
    Time,
}

impl Key {
    pub const WORDS: &[&str] = &[
        "symbol", "dso", "source", "address", "comm", "process", "pid", "tid", "cpu", "event",
        "category", "tag:", "field:",
    ];

    /// In the order of `WORDS`.
    const PLAIN: [Key; 11] = {
        use Key::*;
        [Symbol, Dso, Source, Address, Comm, Process, Pid, Tid, Cpu, Event, Category]
    };

    fn parse(word: &Argument) -> Result<Key> {
        if let Some(name @ [_, ..]) = word.as_bytes().strip_prefix(b"tag:") {
            return Ok(Key::Tag(name.to_vec()));
        }
        if let Some(name @ [_, ..]) = word.as_bytes().strip_prefix(b"field:") {
            return Ok(Key::Field(name.to_vec()));
        }
        let known = Key::PLAIN.into_iter().find(|key| key.word().as_bytes() == word.as_bytes());
        known.ok_or_else(|| {
            word.is_not(&format!("one of {}", Key::WORDS.join(", ").replace(':', ":NAME")))
        })
    }

    /// As it is written after `--by`.
    pub fn word(&self) -> Cow<'static, str> {
        match self {
            Key::Tag(name) => format!("tag:{}", valid_unicode(name)).into(),
            Key::Field(name) => format!("field:{}", valid_unicode(name)).into(),
            Key::Time => "time".into(),
            _ => Key::WORDS[Key::PLAIN.iter().take_while(|key| *key != self).count()].into(),
        }
    }

    /// The per-frame column that it comes from, if it differs from frame to frame.
    pub(super) fn column(&self) -> Option<Column> {
        match self {
            Key::Symbol => Some(Column::Stack),
            Key::Dso => Some(Column::Dsos),
            Key::Source => Some(Column::Sources),
            Key::Address => Some(Column::Addrs),
            _ => None,
        }
    }

    pub fn is_per_frame(&self) -> bool {
        self.column().is_some()
    }

    /// Its part of `frame`; nothing unless it is per frame.
    #[inline]
    pub(super) fn of_frame<'a>(&self, frame: &Frame<'a>) -> Text<'a> {
        match self {
            Key::Symbol => frame.symbol,
            Key::Dso => frame.dso,
            Key::Source => frame.source,
            Key::Address => frame.address,
            _ => Text::default(),
        }
    }

    /// Whether records still have it after their equal stacks have been added up.
    pub fn is_in_sums(&self) -> bool {
        use Key::*;
        matches!(self, Symbol | Dso | Source | Comm | Event | Category)
    }

    pub fn is_number(&self) -> bool {
        matches!(self, Key::Pid | Key::Tid | Key::Cpu)
    }

    /// What to say if no record has this key.
    pub fn missing(&self) -> String {
        let column = match self {
            Key::Symbol => Column::Stack,
            Key::Dso => Column::Dsos,
            Key::Source => Column::Sources,
            Key::Address => Column::Addrs,
            Key::Comm | Key::Process => Column::Comm,
            Key::Pid => Column::Pid,
            Key::Tid => Column::Tid,
            Key::Cpu => Column::Cpu,
            Key::Event => Column::Event,
            Key::Time => Column::Time,
            Key::Category => Column::Category,
            Key::Field(name) => return payload::missing(name),
            Key::Tag(name) if name.starts_with(b"waker") => {
                return "no wait has a known waker; see pscat-wait(1)".into();
            }
            Key::Tag(name) => {
                return format!(
                    "the records have no tag {}; add it with `pscat --tag`",
                    quote(name)
                );
            }
        };
        format!("the records have no {}; {}", self.word(), remedy(column))
    }

    /// The name that stands for a record without this key.
    fn placeholder(&self) -> Vec<u8> {
        match self {
            Key::Symbol => b"[no stack]".to_vec(),
            Key::Tag(name) | Key::Field(name) => [b"[no ", &name[..], b"]"].concat(),
            _ => format!("[no {}]", self.word()).into_bytes(),
        }
    }

    /// Its part of a group's name, as people read it.
    pub fn shown<'a>(&self, part: &'a [u8]) -> Cow<'a, [u8]> {
        match part {
            [] => self.placeholder().into(),
            [_length, digits @ ..] if self.is_number() => digits.into(),
            // Without the prefix, a spreadsheet would take 12e4 for 120000.
            _ if *self == Key::Address => [b"0x", part].concat().into(),
            _ => Text::from_encoded(part).decode(),
        }
    }
}

/// What to group by. The default is the symbol.
#[derive(Clone, Default)]
pub struct Keys(Vec<Key>);

impl Keys {
    pub fn new(keys: impl IntoIterator<Item = Key>) -> Keys {
        Keys(keys.into_iter().collect())
    }

    /// Adds the keys in a list with commas.
    pub fn add(&mut self, list: &Argument) -> Result<()> {
        for word in list.split(b',') {
            let key = Key::parse(&word)?;
            if !self.0.contains(&key) {
                self.0.push(key);
            }
        }
        if self.has(&Key::Address) && !self.has(&Key::Dso) {
            self.0.push(Key::Dso);
        }
        Ok(())
    }

    pub fn is_given(&self) -> bool {
        !self.0.is_empty()
    }

    pub fn as_slice(&self) -> &[Key] {
        if self.is_given() { &self.0 } else { &[Key::Symbol] }
    }

    pub fn has(&self, key: &Key) -> bool {
        self.as_slice().contains(key)
    }

    /// Whether the frames of one sample can be in different groups, so that a group's total can
    /// differ from its own cost.
    pub fn is_per_frame(&self) -> bool {
        self.as_slice().iter().any(Key::is_per_frame)
    }

    /// The key that gives a name to the id `key`, unless that is among the keys anyway.
    fn companion(&self, key: &Key) -> Option<&'static Key> {
        let companion = match key {
            Key::Pid => &Key::Process,
            Key::Tid => &Key::Comm,
            _ => return None,
        };
        (!self.has(companion)).then_some(companion)
    }

    /// What each part of a group's name is.
    pub fn parts(&self) -> impl Iterator<Item = &Key> {
        self.as_slice().iter().flat_map(|key| [Some(key), self.companion(key)]).flatten()
    }

    /// Makes `out` of `name`, with what `replace` makes of its function, if it has one.
    pub fn replace_function<'a>(
        &self,
        name: &'a [u8],
        replace: impl FnOnce(&'a [u8]) -> Cow<'a, [u8]>,
        out: &mut Vec<u8>,
    ) {
        name.clone_into(out);
        if let Some(place) = self.parts().position(|key| *key == Key::Symbol) {
            let start: usize = name.split_str("\t").take(place).map(|part| part.len() + 1).sum();
            let end = name[start..].find_byte(b'\t').map_or(name.len(), |len| start + len);
            out.splice(start..end, replace(&name[start..end]).iter().copied());
        }
    }

    /// The part of `name` that is the text `key`.
    pub fn part<'a>(&self, name: &'a [u8], key: &Key) -> Option<Text<'a>> {
        let found = self.parts().zip(name.split_str("\t")).find(|(known, _)| *known == key);
        found.map(|(_, part)| Text::from_encoded(part))
    }
}
