//! The edits that the user can ask for.

use bstr::ByteSlice;

use crate::filter::pattern::{Pattern, Purpose};
use crate::filter::select::Patterns;
use crate::io::{Error, Result, quote};
use crate::record::{Argument, Text, TextBuf, UNKNOWN, number};

/// One flag of pscat-edit.
pub enum Step {
    Cut(Cut, Patterns),
    Rename(Rename),
    Normalize,
    /// The one step that changes no frame, but the names of threads.
    Pools,
    DropKernelTop,
    UserOnly,
    KernelOnly,
    NoInlines,
    CollapseRecursion,
    MaxDepth(usize),
}

/// What to do about the frames that match a pattern. Each means what it does in pprof.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Cut {
    Hide,
    Show,
    ShowFrom,
    PruneFrom,
}

impl Step {
    pub fn cut(cut: Cut, pattern: &Argument) -> Result<Step> {
        let mut patterns = Patterns::default();
        patterns.add(pattern)?;
        Ok(Step::Cut(cut, patterns))
    }

    pub fn rename(pattern: &Argument, replacement: Argument) -> Result<Step> {
        let replacement = replacement.into_bytes();
        let purpose = match groups(&replacement).next() {
            Some(_) => Purpose::ReplaceWithGroups,
            None => Purpose::Replace,
        };
        let rename = Rename { pattern: Pattern::new(pattern.as_bytes(), purpose)?, replacement };
        match rename.missing_group() {
            None => Ok(Step::Rename(rename)),
            Some(group) => Err(Error::usage(format!(
                "the pattern has no group {}; write ${{1}} before a letter or _, and $$ for a $",
                quote(group)
            ))),
        }
    }

    /// The warning for a step that found no frame to work on, if that is worth one.
    pub(super) fn complaint(&self) -> Option<&'static str> {
        Some(match self {
            Step::Cut(Cut::Hide, _) => "--hide matched no frame",
            Step::Cut(Cut::Show, _) => "--show matched no frame, so every stack is empty",
            Step::Cut(Cut::ShowFrom, _) => "--show-from matched no frame, so no sample is left",
            Step::Cut(Cut::PruneFrom, _) => "--prune-from matched no function",
            Step::Rename(_) => "--rename matched no function",
            Step::KernelOnly => "--kernel-only found no kernel frame, so every stack is empty",
            _ => return None,
        })
    }
}

pub struct Rename {
    pattern: Pattern,
    replacement: Vec<u8>,
}

impl Rename {
    /// The new name, encoded, if the pattern matches.
    pub(super) fn apply(&self, symbol: Text<'_>) -> Option<Vec<u8>> {
        let symbol = symbol.decode();
        self.pattern.is_match(&symbol).then(|| {
            let name = self.pattern.regex().replace_all(&symbol, &self.replacement[..]);
            let name = if name.is_empty() { UNKNOWN.into() } else { TextBuf::new(name) };
            name.as_text().as_encoded().to_vec()
        })
    }

    /// A group that the replacement names and the pattern lacks. It would silently stand for
    /// nothing, and both `$1_new` and a Java name such as `Map$Entry` have one.
    fn missing_group(&self) -> Option<&[u8]> {
        let regex = self.pattern.regex();
        groups(&self.replacement).find(|group| match number::parse::<usize>(group) {
            Some(index) => index >= regex.captures_len(),
            None => !regex.capture_names().flatten().any(|name| name.as_bytes() == *group),
        })
    }
}

/// The numbers and names of the groups that `replacement` asks for.
fn groups(replacement: &[u8]) -> impl Iterator<Item = &[u8]> {
    let is_word = |byte: &&u8| byte.is_ascii_alphanumeric() || **byte == b'_';
    let references = replacement.split_str("$$").flat_map(|part| part.split_str("$").skip(1));
    let groups = references.filter_map(move |rest| match rest.strip_prefix(b"{") {
        Some(braced) => braced.split_once_str("}").map(|(group, _)| group),
        None => Some(&rest[..rest.iter().take_while(is_word).count()]),
    });
    groups.filter(|group| !group.is_empty())
}
