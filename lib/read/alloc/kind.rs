//! The kinds of allocation that can be chosen: the six reports of CMSSW's measurements, and growth.

use bstr::ByteSlice;

use crate::record::heap::Blocks;

/// An index into [`KINDS`].
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Kind(usize);

/// As CMSSW's profilers put them in the names of files, and what each is in other profiles.
const KINDS: [(&str, Option<Blocks>); 7] = [
    ("alloc", Some(Blocks::Allocated)),
    ("atMaxActual", Some(Blocks::Peak)),
    ("added", Some(Blocks::InUse)),
    ("dealloc", None),
    ("churn", Some(Blocks::Temporary)),
    ("churnalloc", Some(Blocks::Temporary)),
    ("growth", Some(Blocks::Growth)),
];

/// Those of the kinds that CMSSW has, in the same order.
const HEADINGS: [&str; 6] = [
    "All allocations",
    "Allocated memory at the max actual moment",
    "Added memory",
    "All deallocations",
    "Memory allocation+deallocation churn",
    "Memory allocation+deallocation churn allocations",
];

impl Kind {
    /// All that [`Kind::named`] takes.
    pub const NAMES: &[&str] = &[
        "allocated",
        "leaked",
        "inuse",
        "peak",
        "temporary",
        "growth",
        "alloc",
        "atMaxActual",
        "added",
        "dealloc",
        "churn",
        "churnalloc",
    ];

    pub fn named(name: &[u8]) -> Option<Kind> {
        let name: &[u8] = match name {
            b"allocated" => b"alloc",
            b"leaked" | b"inuse" => b"added",
            b"peak" => b"atMaxActual",
            b"temporary" => b"churnalloc",
            name => name,
        };
        KINDS.iter().position(|(known, _)| known.as_bytes() == name).map(Kind)
    }

    pub fn name(self) -> &'static str {
        KINDS[self.0].0
    }

    pub(super) fn blocks(self) -> Option<Blocks> {
        KINDS[self.0].1
    }

    /// Reads `Added memory` or `Added memory saved in FILE`.
    pub(super) fn of_heading(line: &[u8]) -> Option<(Kind, Option<&[u8]>)> {
        HEADINGS.iter().enumerate().find_map(|(index, heading)| {
            match line.strip_prefix(heading.as_bytes())? {
                b"" => Some((Kind(index), None)),
                rest => Some((Kind(index), Some(rest.strip_prefix(b" saved in ")?))),
            }
        })
    }

    /// A report file does not say its kind, but a name such as `tracks_churn.log` does.
    pub(super) fn of_path(path: &str) -> Option<Kind> {
        let name = path.as_bytes().rsplit_str("/").next()?;
        let reports = &KINDS[..HEADINGS.len()];
        let named = |word: &[u8]| reports.iter().position(|(known, _)| known.as_bytes() == word);
        name.rsplit(|byte| !byte.is_ascii_alphanumeric()).find_map(named).map(Kind)
    }
}
