//! pscat-calls: show who calls each function, and what it calls.

use pscat::cli::{Flag, Role, Tool};
use pscat::summary::calls::{self, Format, Options, Sort};

const FORMATS: &[(&str, Format)] = &[
    ("table", Format::Table),
    ("json", Format::Json),
    ("dot", Format::Dot),
    ("callgrind", Format::Callgrind),
];

const SORTS: &[(&str, Sort)] =
    &[("total", Sort::Total), ("self", Sort::Own), ("calls", Sort::Calls), ("name", Sort::Name)];

const CALLS: Tool<Options> = Tool {
    name: "pscat-calls",
    about: "show who calls each function, and what it calls",
    role: Role::Summary,
    operands: "[FILE]...",
    example: "perf script | pscat | pscat-calls --peek '^malloc$'",
    flags: &[
        Flag::value("peek", "REGEX", "show the callers and callees of each match", |o, v| {
            v.pattern().map(|pattern| o.peek = Some(pattern))
        }),
        Flag::switch("tree", "show the call tree, from the roots down", |o| o.tree = true),
        Flag::switch("reverse", "with --tree, from the leaves up", |o| o.reverse = true),
        Flag::value("depth", "N", "with --tree, show only N levels", |o, v| {
            v.integer().map(|depth| o.depth = Some(depth))
        }),
        Flag::value(
            "threshold",
            "PERCENT",
            "leave out what costs less (tree, dot: 0.5)",
            |o, v| v.without_suffix("%").amount().map(|percent| o.threshold = Some(percent)),
        ),
        Flag::value(
            "limit",
            "N",
            "show N functions, or all for 0 (table: 25)",
            |o: &mut Options, v| v.integer().map(|limit| o.limit = Some(limit)),
        )
        .short('n'),
        Flag::value(
            "sort",
            "COLUMN",
            "total (default), self, calls or name",
            |o: &mut Options, v| v.one_of(SORTS).map(|sort| o.sort = Some(sort)),
        )
        .choices(&["total", "self", "calls", "name"]),
        Flag::value(
            "format",
            "FORMAT",
            "table (default), json, dot or callgrind",
            |o: &mut Options, v| v.one_of(FORMATS).map(|format| o.format = format),
        )
        .choices(&["table", "json", "dot", "callgrind"]),
        Flag::value("event", "NAME", "show this event (default: the first met)", |o, v| {
            o.weighing.set_event(v)
        }),
        Flag::switch("samples", "weigh by the number of samples", |o| o.weighing.samples = true),
        Flag::switch("dsos", "tell functions apart by their files too", |o| o.dsos = true),
        Flag::value("snapshot", "FILE", "read pickled timer snapshots, not records", |o, v| {
            o.snapshots.push(v.into_path());
            Ok(())
        }),
    ],
};

fn main() -> std::process::ExitCode {
    CALLS.run(|options, session| calls::run(&options, session))
}
