//! The text of `--help`.

use std::fmt::Write;

use super::flag::Doc;

/// The tool that the kit is named after, where a newcomer looks for the others.
const FRONT_DOOR: &str = "pscat";

/// Every tool, under the question that it answers.
const KIT: &[(&str, &[&str])] = &[
    ("How do I profile a program?", &["pscat-run"]),
    ("Where does the time go?", &["pscat-top", "pscat-report", "pscat-fold"]),
    ("Who calls it, and which line?", &["pscat-calls", "pscat-lines"]),
    ("What kind of work is it?", &["pscat-cat"]),
    ("What waits, and for how long?", &["pscat-wait", "pscat-hist", "pscat-slow"]),
    ("What has changed?", &["pscat-versus", "pscat-diff", "pscat-trend"]),
    ("How do I narrow it down?", &["psfilter", "pscat-edit"]),
    ("How do I read a profile?", &["pscat-import", "pscat-data", "pscat-unfold"]),
    ("And allocations or timers?", &["alloc-fold", "pscat-timers"]),
    ("How do I use another viewer?", &["pscat-export"]),
];

/// The tool that was meant by `pscat WORD`, if that is the command line and no file is so called.
pub(super) fn tool_meant(name: &str) -> Option<&'static str> {
    let word = std::env::args_os().nth(1).filter(|_| name == FRONT_DOOR)?;
    let is_input = std::fs::metadata(&word).is_ok_and(|file| !file.is_dir());
    let word = word.to_str().filter(|_| !is_input)?;
    let short = |tool: &'static str| tool.strip_prefix("pscat-").or(tool.strip_prefix("ps"));
    let mut tools = KIT.iter().flat_map(|(_, tools)| tools.iter().copied());
    tools.find(|&tool| tool == word || short(tool) == Some(word))
}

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
        if *name == FRONT_DOOR {
            text.push_str("\nThe other tools, each with its own --help:\n");
            for (question, tools) in KIT {
                let _ = writeln!(text, "  {question:31}{}", tools.join(", "));
            }
        }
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
