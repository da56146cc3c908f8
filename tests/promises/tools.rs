//! The table of tools, and input for each.

pub use crate::formats::Format;
use crate::util::{self, Outcome, Script, data, record, sh};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Writes as it reads.
    Stream,
    /// Adds up, and spills beyond `--memory`.
    Spilling,
    /// Adds up in memory that its page states.
    Holding,
}

#[derive(Clone, Copy, Debug)]
pub struct Tool {
    /// Takes its inputs as operands, and shows the leaf of a stack in its output.
    pub command: &'static str,
    pub format: Format,
    pub kind: Kind,
}

const fn tool(command: &'static str, format: Format, kind: Kind) -> Tool {
    Tool { command, format, kind }
}

pub const TOOLS: &[Tool] = &[
    tool("pscat", Format::PerfScript, Kind::Stream),
    tool("pscat-data", Format::PerfData, Kind::Stream),
    tool("alloc-fold", Format::Allocations, Kind::Spilling),
    tool("alloc-fold --records", Format::Allocations, Kind::Stream),
    tool("pscat-timers", Format::Timers, Kind::Holding),
    tool("pscat-unfold", Format::Folded, Kind::Stream),
    tool("psfilter --ignore absent", Format::Records, Kind::Stream),
    tool("pscat-edit --normalize", Format::Records, Kind::Stream),
    tool("pscat-cat", Format::Records, Kind::Stream),
    tool("pscat-cat --report", Format::Records, Kind::Spilling),
    tool("pscat-fold", Format::Records, Kind::Spilling),
    tool("pscat-fold --merge", Format::Records, Kind::Spilling),
    tool("pscat-top -n 0 --format tsv", Format::Records, Kind::Spilling),
    tool("pscat-calls --format json", Format::Records, Kind::Holding),
    tool("pscat-export --format jsonl", Format::Records, Kind::Stream),
    tool("pscat-export --format speedscope", Format::Records, Kind::Spilling),
    tool("pscat-diff -n 0 --format tsv --base base.rec", Format::Records, Kind::Spilling),
    tool("pscat-report", Format::Records, Kind::Spilling),
];

/// The tools whose input can be made up: all but the reader of binary recordings.
pub fn text_tools() -> impl Iterator<Item = &'static Tool> {
    TOOLS.iter().filter(|tool| tool.format != Format::PerfData)
}

pub fn of_kind(kind: Kind) -> impl Iterator<Item = &'static Tool> {
    TOOLS.iter().filter(move |tool| tool.kind == kind)
}

impl Tool {
    pub fn name(&self) -> &'static str {
        self.command.split(' ').next().unwrap()
    }

    /// `script` with this tool's command in place of `TOOL`, and a good input in the file `in`.
    pub fn sh(&self, script: &str) -> Script {
        let base = record("value=1 comm=app stack=main;other dsos=/bin/app;");
        sh(script.replace("TOOL", self.command))
            .file("base.rec", base)
            .file("in", self.format.good())
    }

    /// What the tool prints for the good input.
    pub fn answer(&self) -> Vec<u8> {
        let answer = self.sh("TOOL --quiet in").bytes();
        assert!(!answer.is_empty(), "{self:?}");
        answer
    }

    /// Checks that the run failed with one line, which has one of `causes` in it.
    #[track_caller]
    pub fn assert_fails(&self, outcome: &Outcome, causes: &[&str]) {
        let message = &outcome.stderr;
        assert_eq!((outcome.status, message.lines().count()), (1, 1), "{self:?}: {message}");
        assert!(message.starts_with(&format!("{}: ", self.name())), "{self:?}: {message}");
        assert!(causes.iter().any(|cause| message.contains(cause)), "{self:?}: {message}");
    }
}

impl Format {
    pub const ALL: [Format; 6] = [
        Format::PerfScript,
        Format::Records,
        Format::Folded,
        Format::Allocations,
        Format::Timers,
        Format::PerfData,
    ];

    pub fn good(self) -> Vec<u8> {
        match self {
            Format::PerfData => std::fs::read(data("recordings/pipe.data")).unwrap(),
            _ => {
                self.write([(vec!["main", "work"], 70), (vec!["main", "wörk", "more"], 20)]).into()
            }
        }
    }

    /// Enough distinct stacks to spill many times over with a small `--memory`.
    pub fn many(self) -> String {
        self.write(
            (0..3000u64)
                .map(|n| (vec!["main".into(), format!("f{}", n % 50), format!("g{n}")], n + 1)),
        )
    }

    /// The tool that a message should name for a file of this format.
    pub fn reader(self) -> &'static str {
        match self {
            Format::PerfScript => "pscat first",
            Format::Records => "psfilter",
            Format::Folded => "pscat-unfold",
            Format::Allocations => "alloc-fold",
            Format::Timers => "pscat-timers",
            Format::PerfData => "pscat-data",
        }
    }
}

#[test]
fn the_table_has_every_tool() {
    let mut names: Vec<&str> = TOOLS.iter().map(Tool::name).collect();
    names.sort();
    names.dedup();
    let mut all = util::tools();
    all.sort();
    assert_eq!(names, all);
}
