//! The frames of the page's stacks.
//!
//! A function is known by its whole symbol, as in pscat-top, so that their figures agree. Names
//! stay encoded as in a record, which leaves the control bytes free to mark the other kinds.

use bstr::ByteSlice;
use serde::Serialize;

use crate::io::{Result, printable};
use crate::record::{Column, Record, Text, UNKNOWN, dso};
use crate::symbols::name::normalize;
use crate::tally::Stacks;

/// Starts the frame that ends each stack with what else is known of its samples. It sorts before
/// every name, so a function's own samples come before those of its callees.
const SUFFIX: u8 = 1;
const THREAD: u8 = 2;
const NO_STACK: &[u8] = b"\x03[no stack]";
pub(super) const PRUNED: &[u8] = b"\x04[pruned]";

/// How functions are named.
#[derive(Clone, Copy)]
pub(super) enum FrameNames {
    /// By their symbols. An unknown one is followed by a tab and its file.
    Verbatim,
    /// As pscat-diff compares them.
    Normalized,
}

impl FrameNames {
    fn needs_file(self, symbol: Text<'_>) -> bool {
        match self {
            FrameNames::Verbatim => symbol == UNKNOWN,
            FrameNames::Normalized => normalize::depends_on_file(symbol.as_encoded()),
        }
    }

    fn append(self, symbol: &[u8], file: &[u8], name: &mut Vec<u8>) {
        match self {
            FrameNames::Verbatim if file.is_empty() => push_symbol(symbol, name),
            FrameNames::Verbatim => name.extend([symbol, b"\t", dso::base_name(file)].concat()),
            FrameNames::Normalized => push_symbol(&normalize::symbol(symbol, file), name),
        }
    }
}

/// Pushes the frames of records onto stacks. Each distinct frame is named once.
pub(super) struct FramePusher {
    names: FrameNames,
    key: Vec<u8>,
}

impl FramePusher {
    pub fn new(names: FrameNames) -> FramePusher {
        FramePusher { names, key: Vec::new() }
    }

    #[inline]
    pub fn push_thread<const N: usize>(&mut self, record: &Record<'_>, to: &mut Stacks<N>) {
        if !record.comm().is_empty() {
            self.push_parts(&[&[THREAD], record.comm().as_encoded()], to);
        }
    }

    #[inline]
    pub fn push_functions<const N: usize>(
        &mut self,
        record: &Record<'_>,
        to: &mut Stacks<N>,
    ) -> Result<()> {
        if record.text(Column::Stack).is_empty() {
            self.push_parts(&[NO_STACK], to);
            return Ok(());
        }
        let (names, mut rest) = (self.names, record.column(Column::Stack));
        // Opened when a file is first needed, with the number of frames that it has given.
        let (mut frames, mut given) = (None, 0);
        for index in 0.. {
            let guessed = to.push_guess(|key| {
                let ends_there = matches!(rest.get(key.len()), None | Some(b';'));
                (ends_there && rest.starts_with(key)).then_some(key.len())
            });
            let len = guessed.or_else(|| memchr::memchr(b';', rest)).unwrap_or(rest.len());
            if guessed.is_none() {
                let text = Some(Text::from_encoded(&rest[..len])).filter(|text| !text.is_empty());
                let text = text.unwrap_or(UNKNOWN);
                let symbol = text.as_encoded();
                if names.needs_file(text) {
                    let frames = match &mut frames {
                        Some(frames) => frames,
                        None => frames.insert(record.frames_with(&[Column::Dsos])?),
                    };
                    let frame = frames.nth(index - std::mem::replace(&mut given, index + 1));
                    let file = frame.unwrap_or_default().dso.as_encoded();
                    self.set_key(&[symbol, b"\t", file]);
                    to.push(&self.key, |name| names.append(symbol, file, name));
                } else {
                    to.push(symbol, |name| names.append(symbol, b"", name));
                }
            }
            let Some(more) = rest.get(len + 1..) else { break };
            rest = more;
        }
        Ok(())
    }

    /// Ends a stack with bytes that [`split_suffix`] gives back.
    #[inline]
    pub fn push_suffix<const N: usize>(&mut self, suffix: &[u8], to: &mut Stacks<N>) {
        self.push_parts(&[&[SUFFIX], suffix], to);
    }

    #[inline]
    fn push_parts<const N: usize>(&mut self, parts: &[&[u8]], to: &mut Stacks<N>) {
        self.set_key(parts);
        // No symbol has a tab, so no guess mistakes this key for one.
        self.key.push(b'\t');
        to.push(&self.key, |name| name.extend_from_slice(&self.key[..self.key.len() - 1]));
    }

    #[inline]
    fn set_key(&mut self, parts: &[&[u8]]) {
        self.key.clear();
        parts.iter().for_each(|part| self.key.extend_from_slice(part));
    }
}

/// A record that was written by hand may have the control bytes that are used as marks here.
fn push_symbol(symbol: &[u8], name: &mut Vec<u8>) {
    for &byte in symbol {
        match byte {
            ..b' ' => name.extend(format!("%{byte:02X}").bytes()),
            _ => name.push(byte),
        }
    }
}

/// The frames of a finished stack, each followed by a `;`, and its suffix.
pub(super) fn split_suffix<const LEN: usize>(stack: &[u8]) -> (&[u8], [u8; LEN]) {
    let (frames, suffix) = stack.split_last_chunk().expect("every stack has its suffix");
    (&frames[..frames.len() - 1], *suffix)
}

/// A frame as the script sees it.
#[derive(Serialize)]
pub(super) struct FrameEntry {
    name: String,
    /// Absent for a function.
    #[serde(skip_serializing_if = "Option::is_none")]
    kind: Option<&'static str>,
    /// Of an unknown function.
    #[serde(skip_serializing_if = "Option::is_none")]
    file: Option<String>,
    /// A thread's name as an argument for psfilter.
    #[serde(skip_serializing_if = "Option::is_none")]
    word: Option<String>,
}

impl FrameEntry {
    pub fn new(frame: &[u8]) -> FrameEntry {
        let shown = |name| printable(&Text::from_encoded(name).decode());
        let (name, file) = frame.split_once_str("\t").unwrap_or((frame, b""));
        let is_named = !file.is_empty() && file != UNKNOWN.as_encoded();
        let file = is_named.then(|| shown(file));
        let entry = FrameEntry { name: shown(name), kind: None, file, word: None };
        match frame {
            [THREAD, name @ ..] => {
                let word = Some(shell_word(&Text::from_encoded(name).decode()));
                FrameEntry { kind: Some("thread"), word, ..entry }
            }
            PRUNED => FrameEntry { kind: Some("pruned"), ..entry },
            _ => entry,
        }
    }
}

/// `name` quoted so that a shell hands it over unchanged.
pub(super) fn shell_word(name: &[u8]) -> String {
    let is_plain = |byte: &u8| byte.is_ascii_alphanumeric() || b"_-.:/+,@".contains(byte);
    match name.to_str() {
        Ok(name) if !name.is_empty() && name.as_bytes().iter().all(is_plain) => name.into(),
        Ok(name) if !name.contains(char::is_control) => {
            format!("'{}'", name.replace('\'', r"'\''"))
        }
        _ => format!("$'{}'", name.escape_ascii()),
    }
}
