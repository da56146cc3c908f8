//! The table of tools, and input for each.

pub use crate::made_up::Syntax;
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
    pub format: Syntax,
    pub kind: Kind,
}

const fn tool(command: &'static str, format: Syntax, kind: Kind) -> Tool {
    Tool { command, format, kind }
}

pub const TOOLS: &[Tool] = &[
    tool("pscat", Syntax::PerfScript, Kind::Stream),
    tool("pscat-data", Syntax::PerfData, Kind::Stream),
    tool("alloc-fold", Syntax::Allocations, Kind::Spilling),
    tool("alloc-fold --records", Syntax::Allocations, Kind::Stream),
    tool("pscat-timers", Syntax::Timers, Kind::Holding),
    tool("pscat-unfold", Syntax::Folded, Kind::Stream),
    tool("pscat-import", Syntax::Folded, Kind::Stream),
    tool("psfilter --ignore absent", Syntax::Records, Kind::Stream),
    tool("pscat-edit --normalize", Syntax::Records, Kind::Stream),
    tool("pscat-cat", Syntax::Records, Kind::Stream),
    tool("pscat-cat --report", Syntax::Records, Kind::Spilling),
    tool("pscat-wait --syscalls", Syntax::Syscalls, Kind::Stream),
    tool("pscat-fold", Syntax::Records, Kind::Spilling),
    tool("pscat-fold --merge", Syntax::Records, Kind::Spilling),
    tool("pscat-top -n 0 --format tsv", Syntax::Records, Kind::Spilling),
    tool("pscat-hist --by symbol -n 0 --format tsv", Syntax::Records, Kind::Spilling),
    tool("pscat-slow --quiet --slowest 1ns -n 0 --format tsv", Syntax::Spans, Kind::Spilling),
    tool("pscat-calls --format json", Syntax::Records, Kind::Holding),
    tool("pscat-lines --quiet -n 0 --format tsv .", Syntax::Records, Kind::Holding),
    tool("pscat-export --format jsonl", Syntax::Records, Kind::Stream),
    tool("pscat-export --format speedscope", Syntax::Records, Kind::Spilling),
    tool("pscat-diff -n 0 --format tsv --base base.rec", Syntax::Records, Kind::Spilling),
    tool("pscat-trend -n 0 --format tsv", Syntax::Records, Kind::Spilling),
    tool("pscat-report", Syntax::Records, Kind::Spilling),
];

/// The tools whose input can be made up: all but the reader of binary recordings.
pub fn text_tools() -> impl Iterator<Item = &'static Tool> {
    TOOLS.iter().filter(|tool| tool.format != Syntax::PerfData)
}

pub fn of_kind(kind: Kind) -> impl Iterator<Item = &'static Tool> {
    TOOLS.iter().filter(move |tool| tool.kind == kind)
}

impl Tool {
    pub fn name(&self) -> &'static str {
        self.command.split(' ').next().unwrap()
    }

    /// Whether each file is a run of its own, rather than a part of one input.
    pub fn takes_runs(&self) -> bool {
        matches!(self.name(), "pscat-diff" | "pscat-trend")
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

impl Syntax {
    pub fn good(self) -> Vec<u8> {
        match self {
            Syntax::PerfData => std::fs::read(data("recordings/pipe.data")).unwrap(),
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
}

#[test]
fn the_table_has_every_tool() {
    let mut names: Vec<&str> = TOOLS.iter().map(Tool::name).collect();
    names.sort();
    names.dedup();
    let mut all = util::tools();
    // These read no input.
    all.retain(|name| name != "pscat-run" && name != "pscat-versus");
    all.sort();
    assert_eq!(names, all);
}
