//! The frames of the page's stacks.
//!
//! Names stay encoded as in a record, which leaves the control bytes free to mark the frames that
//! are no functions.

use bstr::ByteSlice;
use serde::Serialize;

use crate::io::{Result, printable};
use crate::profile::folded::text::escape_controls;
use crate::profile::{Function, Labels, Naming, Stacks};
use crate::record::{Column, Record, Text, UNKNOWN, dso};

/// Starts the frame that ends each stack with what else is known of its samples. It sorts before
/// every name, so a function's own samples come before those of its callees.
const SUFFIX: u8 = 1;
const NO_STACK: u8 = 3;
const THREAD: u8 = 5;
pub const PRUNED: &[u8] = b"\x04[pruned]";

#[inline]
pub fn push_thread<const N: usize>(record: &Record<'_>, to: &mut Stacks<N>) {
    if !record.comm().is_empty() {
        to.push_marked(THREAD, record.comm().as_encoded());
    }
}

/// Without `with_files`, the functions of one name are one frame.
#[inline]
pub fn push_functions<const N: usize>(
    record: &Record<'_>,
    with_files: bool,
    to: &mut Stacks<N>,
) -> Result<()> {
    if record.text(Column::Stack).is_empty() {
        to.push_marked(NO_STACK, b"[no stack]");
    }
    to.push_functions(record, Naming::First, |function, name| {
        let [symbol, file] = [function.symbol, function.file].map(without_controls);
        let [symbol, file] = [&symbol, &file].map(|text| Text::from_encoded(text));
        match with_files {
            true => Function { symbol, file, ..function }.push_key(name),
            false => name.extend_from_slice(symbol.as_encoded()),
        }
    })
}

/// Ends a stack with bytes that [`split_suffix`] gives back.
#[inline]
pub fn push_suffix<const N: usize>(suffix: &[u8], to: &mut Stacks<N>) {
    to.push_marked(SUFFIX, suffix);
}

/// A record that was written by hand may have the control bytes that are used as marks here.
fn without_controls(text: Text<'_>) -> Vec<u8> {
    let mut name = text.as_encoded().to_vec();
    escape_controls(&mut name, 0);
    name
}

/// The frames of a finished stack, each followed by a `;`, and its suffix.
pub fn split_suffix<const LEN: usize>(stack: &[u8]) -> (&[u8], [u8; LEN]) {
    let (frames, suffix) = stack.split_last_chunk().expect("every stack has its suffix");
    (&frames[..frames.len() - 1], *suffix)
}

/// A frame as the script sees it.
#[derive(Serialize)]
pub struct FrameEntry {
    name: String,
    /// Absent for a function.
    #[serde(skip_serializing_if = "Option::is_none")]
    kind: Option<&'static str>,
    /// Of a function that is unknown, or whose name is in other files too.
    #[serde(skip_serializing_if = "Option::is_none")]
    file: Option<String>,
    /// A thread's name as an argument for psfilter.
    #[serde(skip_serializing_if = "Option::is_none")]
    word: Option<String>,
}

impl FrameEntry {
    pub fn new(frame: &[u8], labels: &Labels) -> FrameEntry {
        let shown = |name| printable(&Text::from_encoded(name).decode());
        let (name, file) = Function::split_key(frame);
        let of_unknown = (name == UNKNOWN.as_encoded()).then(|| dso::base_name(file));
        let file = labels.file(frame).or(of_unknown).filter(|file| !file.is_empty()).map(shown);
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

    /// As `Profile.label` in the script gives it.
    pub fn label(self) -> String {
        match self.file {
            Some(file) => format!("{} ({file})", self.name),
            None => self.name,
        }
    }
}

/// `name` quoted so that a shell hands it over unchanged.
pub fn shell_word(name: &[u8]) -> String {
    let is_plain = |byte: &u8| byte.is_ascii_alphanumeric() || b"_-.:/+,@".contains(byte);
    match name.to_str() {
        Ok(name) if !name.is_empty() && name.as_bytes().iter().all(is_plain) => name.into(),
        Ok(name) if !name.contains(char::is_control) => {
            format!("'{}'", name.replace('\'', r"'\''"))
        }
        _ => format!("$'{}'", name.escape_ascii()),
    }
}
