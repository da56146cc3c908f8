//! A frame's place in the source code.

use std::borrow::Cow;

use bstr::ByteSlice;

use super::{Text, number};

/// An entry of the `sources` column, taken apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SourceLine<'a> {
    /// Empty if the frame has no source.
    pub file: Text<'a>,
    pub line: Option<u32>,
}

impl SourceLine<'_> {
    /// Splits `file:line`. Without a number after its last colon, all of `source` is the file.
    #[inline]
    pub fn split(source: Text<'_>) -> SourceLine<'_> {
        let (file, line) = SourceLine::split_as(source);
        SourceLine { file, line }
    }

    /// `path` without `.` and `..`, as far as those can go. That tells two spellings of a file from
    /// two files, but is not for opening, since `..` may follow a symbolic link.
    pub fn without_dots(path: &[u8]) -> Cow<'_, [u8]> {
        if !path.contains_str("./") {
            return path.into();
        }
        let mut parts: Vec<&[u8]> = Vec::new();
        for part in path.split_str("/") {
            match (part, parts.last().copied()) {
                (b".", _) => {}
                (b"..", Some(last)) if !last.is_empty() && last != b".." => _ = parts.pop(),
                _ => parts.push(part),
            }
        }
        parts.join(&b'/').into()
    }

    /// The same with another type of number. Some profilers mark native code with a negative line.
    #[inline]
    pub fn split_as<N: TryFrom<i128>>(source: Text<'_>) -> (Text<'_>, Option<N>) {
        if let Some((file, digits)) = source.as_encoded().rsplit_once_str(":")
            && let Some(line) = number::parse(digits)
        {
            return (Text::from_encoded(file), Some(line));
        }
        (source, None)
    }
}
