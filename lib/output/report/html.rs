//! Text for HTML.

use std::fmt::{self, Display, Write};

use crate::io::printable;
use crate::table::Screen;

/// Longer names lose their middle, so that a few of them cannot swell the page.
const LONGEST_NAME: usize = 1000;

/// Text that is safe between tags and in a quoted attribute.
pub(super) struct Escaped(String);

pub(super) fn escaped(text: impl AsRef<[u8]>) -> Escaped {
    Escaped(Screen::shorten(&printable(text.as_ref()), LONGEST_NAME).into())
}

/// A name, or `absent` in its place.
pub(super) fn name_or(name: &[u8], absent: &str) -> Escaped {
    escaped(if name.is_empty() { absent.as_bytes() } else { name })
}

pub(super) fn name_cell(name: &[u8], absent: &str) -> String {
    format!("<td class=\"name\">{}</td>", name_or(name, absent))
}

impl Display for Escaped {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.chars().try_for_each(|c| match c {
            '<' => f.write_str("&lt;"),
            '>' => f.write_str("&gt;"),
            '&' => f.write_str("&amp;"),
            '"' => f.write_str("&quot;"),
            c => f.write_char(c),
        })
    }
}

/// `1,234,567`.
pub(super) fn grouped(number: i128) -> String {
    let digits = number.unsigned_abs().to_string();
    let groups: Vec<_> = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
    format!("{}{}", if number < 0 { "-" } else { "" }, groups.join(","))
}
