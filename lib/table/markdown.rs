//! The table for a comment on a pull request, in GitHub's Markdown.
//!
//! ```text
//! | self | self% | symbol |
//! | ---: | ---: | :--- |
//! | 412ms | 38.1% | `make_text` |
//! ```

use super::{Cell, Heading};
use crate::io::{Output, Result, printable};

pub struct Markdown {
    out: Output,
    /// Printed before the first row, if there is one.
    headings: Vec<Heading>,
    has_rows: bool,
}

impl Markdown {
    pub fn new(out: &Output, headings: Vec<Heading>) -> Markdown {
        Markdown { out: out.clone(), headings, has_rows: false }
    }

    pub fn row<'a>(&mut self, cells: impl Iterator<Item = Cell<'a>>) -> Result<()> {
        if !std::mem::replace(&mut self.has_rows, true) {
            writeln!(self.out, "{}", head(&self.headings))?;
        }
        let cells = cells.map(Some).chain(std::iter::repeat(None)).take(self.headings.len());
        writeln!(self.out, "{}", line(cells.map(|it| it.map_or(String::new(), |it| cell(&it)))))
    }

    /// Makes each line of the footer a paragraph.
    pub fn finish(self, footer: &[String]) -> Result<()> {
        for (index, text) in footer.iter().enumerate() {
            let gap = if self.has_rows || index > 0 { "\n" } else { "" };
            writeln!(self.out, "{gap}{}", prose(text))?;
        }
        Ok(())
    }
}

/// The two lines that start a table, without the last newline.
pub fn head(headings: &[Heading]) -> String {
    let rule = |heading: &Heading| if heading.is_text { ":---" } else { "---:" }.to_string();
    let titles = line(headings.iter().map(|heading| prose(&heading.title())));
    format!("{titles}\n{}", line(headings.iter().map(rule)))
}

/// A row of cells that are Markdown already.
pub fn line(cells: impl IntoIterator<Item = String>) -> String {
    cells.into_iter().fold("|".into(), |line, cell| line + " " + &cell + " |")
}

fn cell(cell: &Cell<'_>) -> String {
    match cell {
        Cell::Text(_) | Cell::Names(_) => code(&cell.readable()),
        _ => prose(cell.readable().trim_end()),
    }
}

/// A name, for a cell. Only as code is it safe from becoming a link, a mention or an emoji.
pub fn code(name: &str) -> String {
    let text = name.trim_start_matches(' ');
    if text.is_empty() {
        return String::new();
    }
    let indent = "&nbsp;".repeat(name.len() - text.len());
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let (fence, pad) = ("`".repeat(longest + 1), if longest > 0 { " " } else { "" });
    format!("{indent}{fence}{pad}{}{pad}{fence}", text.replace('|', "\\|"))
}

/// A sentence that may have names in it.
pub fn prose(text: &str) -> String {
    let text = printable(text.trim_start().as_bytes());
    let mut escaped = String::new();
    for (at, c) in text.char_indices() {
        let (before, after) = (&text[..at], &text[at + c.len_utf8()..]);
        let starts_list = after.starts_with(' ')
            && match c {
                '-' | '+' => before.is_empty(),
                '.' | ')' => before.bytes().all(|byte| byte.is_ascii_digit()),
                _ => false,
            };
        let starts_link =
            c == ':' && after.starts_with("//") || c == '.' && before.ends_with("www");
        if starts_list || "\\`*_~[]<>|&$#".contains(c) {
            escaped.push('\\');
        }
        escaped.push(c);
        // These are found after escapes are undone, so it takes an invisible joiner to stop them.
        if starts_link || c == '@' || c == '#' {
            escaped.push_str("&#8288;");
        }
    }
    escaped
}
