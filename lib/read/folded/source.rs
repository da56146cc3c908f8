//! Names that end in their file and line.
//!
//! ```text
//! parse (app.py:2)          py-spy
//! parse (app.py)            py-spy --nolineno
//! parse - app.rb:2          rbspy
//! ```

use bstr::ByteSlice;

use crate::record::number;

pub(super) struct Located<'a> {
    pub function: &'a [u8],
    pub file: &'a [u8],
    /// `file:line`; empty without a line.
    pub source: &'a [u8],
}

pub(super) fn split(name: &[u8]) -> Option<Located<'_>> {
    // A path may hold either separator, which a Python or Ruby function's name cannot.
    let in_parentheses = name.strip_suffix(b")").and_then(|rest| rest.split_once_str(" ("));
    let splits = [in_parentheses, name.split_once_str(" - ")].into_iter().flatten();
    splits.filter(|(function, _)| !function.is_empty()).find_map(|(function, place)| {
        match place.rsplit_once_str(":") {
            Some((file, line)) if number::is_decimal(line) && !file.is_empty() => {
                Some(Located { function, file, source: place })
            }
            _ => is_script(place).then_some(Located { function, file: place, source: b"" }),
        }
    })
}

/// Without a line, `f (int)` must not pass for a function in the file `int`.
fn is_script(file: &[u8]) -> bool {
    let has_extension = [".py", ".pyx", ".rb"].iter().any(|end| file.ends_with_str(end));
    has_extension || file.starts_with(b"<frozen ") || file == b"<string>"
}
