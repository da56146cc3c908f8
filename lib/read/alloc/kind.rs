//! The six reports that a measurement can have.

use bstr::ByteSlice;

/// An index into [`Kind::NAMES`].
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Kind(usize);

const HEADINGS: [&str; 6] = [
    "All allocations",
    "Allocated memory at the max actual moment",
    "Added memory",
    "All deallocations",
    "Memory allocation+deallocation churn",
    "Memory allocation+deallocation churn allocations",
];

impl Kind {
    /// As the profilers put them in the names of files.
    pub const NAMES: &[&str] = &["alloc", "atMaxActual", "added", "dealloc", "churn", "churnalloc"];

    pub fn named(name: &[u8]) -> Option<Kind> {
        Kind::NAMES.iter().position(|known| known.as_bytes() == name).map(Kind)
    }

    pub fn name(self) -> &'static str {
        Kind::NAMES[self.0]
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
        name.rsplit(|byte| !byte.is_ascii_alphanumeric()).find_map(Kind::named)
    }
}
