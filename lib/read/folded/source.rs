//! Names that end in their file and line.
//!
//! ```text
//! parse (app.py:2)          py-spy
//! parse (app.py)            py-spy --nolineno
//! parse - app.rb:2          rbspy
//! app.py:parse:2            Austin
//! ```

use bstr::ByteSlice;

pub(super) struct Located<'a> {
    pub function: &'a [u8],
    pub file: &'a [u8],
    pub line: Option<&'a [u8]>,
}

pub(super) fn split(name: &[u8]) -> Option<Located<'_>> {
    let inside = name.strip_suffix(b")");
    let (rest, line) = without_line(inside.unwrap_or(name));
    // Without a line, `f (int)` must not pass for a function in the file `int`.
    if line.is_none() && !ends_in_script(rest) {
        return None;
    }
    // A path may hold either separator, which a Python or Ruby function's name cannot.
    let separator = if inside.is_some() { " (" } else { " - " };
    let (function, file) = rest.split_once_str(separator).or_else(|| {
        let (file, function) = rest.rsplit_once_str(":")?;
        (inside.is_none() && ends_in_script(file)).then_some((function, file))
    })?;
    // JavaScript's `app.js:2:14` has a column too.
    let (file, earlier) = without_line(file);
    let line = earlier.or(line);
    (!function.is_empty() && !file.is_empty()).then_some(Located { function, file, line })
}

/// Takes `:12` off the end.
fn without_line(text: &[u8]) -> (&[u8], Option<&[u8]>) {
    let digits = text.iter().rev().take_while(|byte| byte.is_ascii_digit()).count();
    match text.split_at(text.len() - digits) {
        ([rest @ .., b':'], line) if digits > 0 => (rest, Some(line)),
        _ => (text, None),
    }
}

fn ends_in_script(text: &[u8]) -> bool {
    let in_last_brackets = || text.strip_suffix(b">")?.rsplit(|byte| *byte == b'<').next();
    let is_frozen = || in_last_brackets().is_some_and(|it| it.starts_with(b"frozen "));
    [".py", ".pyx", ".rb", "<string>"].iter().any(|end| text.ends_with_str(end)) || is_frozen()
}
