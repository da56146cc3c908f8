//! What the terminal, if there is one, can show.

use std::borrow::Cow;
use std::env;
use std::io::{self, IsTerminal};

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

/// The default is plain text of any width.
#[derive(Clone, Copy, Default)]
pub struct Screen {
    pub width: Option<usize>,
    pub has_colour: bool,
}

impl Screen {
    /// Standard output. As in ps(1), `COLUMNS` sets the width even of a pipe.
    pub fn stdout() -> Screen {
        let asked = env::var("COLUMNS").ok().and_then(|columns| columns.parse().ok());
        let measured = || Some(rustix::termios::tcgetwinsize(io::stdout()).ok()?.ws_col.into());
        let has_colour = io::stdout().is_terminal()
            && env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
            && env::var_os("TERM").is_none_or(|term| term != "dumb");
        Screen { width: asked.or_else(measured).filter(|width| *width > 0), has_colour }
    }

    /// `text` in the style with the terminal code `style`, such as `1` for bold.
    pub(super) fn paint<'a>(self, text: &'a str, style: Option<&str>) -> Cow<'a, str> {
        match style {
            Some(style) if self.has_colour => format!("\x1b[{style}m{text}\x1b[0m").into(),
            _ => text.into(),
        }
    }

    /// `text` cut down to `width` columns. The middle goes, since the ends of a path or of a
    /// qualified name say the most.
    pub fn shorten(text: &str, width: usize) -> Cow<'_, str> {
        if text.width() <= width {
            return text.into();
        }
        let room = width.saturating_sub(1);
        let head = fitting_len(text.chars(), room.div_ceil(2));
        let tail = fitting_len(text.chars().rev(), room / 2);
        format!("{}…{}", &text[..head], &text[text.len() - tail..]).into()
    }
}

/// The length in bytes of as many of `chars` as fit in `width` columns.
fn fitting_len(chars: impl Iterator<Item = char>, width: usize) -> usize {
    let mut used = 0;
    let fitting = chars.take_while(|c| {
        used += c.width().unwrap_or(0);
        used <= width
    });
    fitting.map(char::len_utf8).sum()
}
