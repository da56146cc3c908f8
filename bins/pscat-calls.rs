//! pscat-calls: show who calls each function, and what it calls.

use pscat::cli::{self, Flag, Role, Session, Tool};
use pscat::format::Format;
use pscat::summary::calls::{
    self, Builder, Edges, Graph, GraphFormat, GraphSample, Options, Snapshots, Sort, Tree,
};
use pscat::summary::{Weighing, Weighs};
use pscat::{Record, Records, Result, tally};

const FORMATS: &[(&str, GraphFormat)] = &[
    ("table", GraphFormat::Table),
    ("markdown", GraphFormat::Markdown),
    ("json", GraphFormat::Json),
    ("dot", GraphFormat::Dot),
    ("callgrind", GraphFormat::Callgrind),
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
            "table (default), markdown, json, dot or callgrind",
            |o: &mut Options, v| v.one_of(FORMATS).map(|format| o.format = format),
        )
        .choices(&["table", "markdown", "json", "dot", "callgrind"]),
        Weighing::event_flag("show this event (default: the main one)"),
        Options::SAMPLES_FLAG,
        Flag::switch("dsos", "tell functions apart by their files too", |o| o.dsos = true),
        Flag::value("snapshot", "FILE", "read pickled timer snapshots, not records", |o, v| {
            o.snapshots.push(v.into_path());
            Ok(())
        }),
    ],
};

fn main() -> std::process::ExitCode {
    CALLS.run(|options, session| {
        check(&options)?;
        if options.tree { show_tree(&options, session) } else { show_functions(&options, session) }
    })
}

/// Refuses the flags that would have no effect.
fn check(options: &Options) -> Result<()> {
    let Options { tree, format, .. } = *options;
    let chooses = options.peek.is_some() || options.limit.is_some();
    let has_snapshots = !options.snapshots.is_empty();
    cli::refuse([
        (
            !tree && (options.reverse || options.depth.is_some()),
            "--reverse and --depth need --tree",
        ),
        (
            tree && !format.is_table(),
            "--tree is always a table; leave out --format, or say markdown",
        ),
        (tree && options.sort.is_some(), "--tree is always by total; leave out --sort"),
        (tree && chooses, "--peek and -n are not for --tree; use pscat-edit or --threshold"),
        (tree && has_snapshots, "a snapshot holds no stacks, so it has no --tree"),
        (has_snapshots && options.weighing.samples, "a snapshot holds no --samples"),
        (
            format == GraphFormat::Callgrind && (chooses || options.threshold.is_some()),
            "callgrind takes the whole graph; leave out --peek, -n and --threshold",
        ),
    ])
}

fn show_tree(options: &Options, session: &Session) -> Result<()> {
    let mut tree = Tree::new(options, tally::budget(session.memory()));
    let graph = read_records(options, session, |sample| tree.add(sample))?;
    tree.write(&graph, options, session.out(), session.diagnostics())
}

fn show_functions(options: &Options, session: &Session) -> Result<()> {
    let mut edges = Edges::new(tally::budget(session.memory()));
    let graph = if options.snapshots.is_empty() {
        read_records(options, session, |sample| {
            if options.needs_edges() { edges.add(sample) } else { Ok(()) }
        })?
    } else {
        read_snapshots(options, session, &mut edges)?
    };
    graph.warn(options, session.diagnostics());
    calls::write(&graph, edges, options, session.out())
}

/// Shows `visit` each sample that is kept.
fn read_records(
    options: &Options,
    session: &Session,
    mut visit: impl FnMut(&GraphSample<'_>) -> Result<()>,
) -> Result<Graph> {
    let mut builder = Builder::new(options);
    session.each_input(&[Format::RECORDS], |input| {
        let place = input.place();
        let add = |record: &Record<'_>| builder.add(record)?.map_or(Ok(()), |it| visit(&it));
        Records::new(input)?.for_each(add)?;
        builder.end_input().map_err(|err| err.at(place))
    })?;
    Ok(builder.finish(session.diagnostics()))
}

/// Adds up the snapshots that were named, and any operands as further ones.
fn read_snapshots(options: &Options, session: &Session, edges: &mut Edges) -> Result<Graph> {
    let mut snapshots = Snapshots::new(options, session.diagnostics());
    for path in options.snapshots.iter().chain(session.paths()) {
        session.carry_on(
            session.read(path, &[Format::SNAPSHOT], |input| snapshots.read(input, edges)),
        )?;
    }
    Ok(snapshots.finish())
}
