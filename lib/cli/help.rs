//! The text of `--help`.

use std::fmt::Write;

use super::flag::Doc;

/// The parts of a tool that its help is made from.
pub(super) struct Help<'a> {
    pub name: &'a str,
    pub about: &'a str,
    pub operands: &'a str,
    pub example: &'a str,
    pub flags: &'a [Doc],
}

impl Help<'_> {
    pub fn render(&self) -> String {
        let Help { name, about, operands, example, flags } = self;
        let rows: Vec<(String, &str)> = flags
            .iter()
            .filter(|doc| !doc.help.is_empty())
            .map(|doc| (synopsis(doc), doc.help))
            .collect();
        let width = rows.iter().map(|(synopsis, _)| synopsis.len()).max().unwrap_or(0);
        let mut text = format!("{name}: {about}\n\nusage: {name} [OPTION]... {operands}\n\n");
        for (synopsis, help) in rows {
            let help = help.replace('\n', &format!("\n  {:width$}  ", ""));
            let _ = writeln!(text, "  {synopsis:width$}  {help}");
        }
        text.push_str("  -h, --help, --version, --completions bash|zsh|fish\n\nexample:\n");
        for line in example.lines() {
            let _ = writeln!(text, "  {line}");
        }
        let _ = writeln!(text, "\nThe manual is {name}(1); pscat-intro(7) has recipes.");
        text
    }
}

/// `-n, --limit N`. An alias is left to the manual, to keep the column narrow.
fn synopsis(doc: &Doc) -> String {
    let short = doc.short.map(|letter| format!("-{letter}, ")).unwrap_or_default();
    match doc.value {
        "" => format!("{short}--{}", doc.long),
        value if doc.optional => format!("{short}--{}[={value}]", doc.long),
        value => format!("{short}--{} {value}", doc.long),
    }
}
