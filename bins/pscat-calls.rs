//! pscat-calls: show who calls each function, and what it calls.

use pscat::cli::common::{EVENT, FORMAT, GUARD, LIMIT, SAMPLES};
use pscat::cli::{self, Flag, Role, Session, Tool};
use pscat::filter::pattern::Pattern;
use pscat::format::{Format, Need};
use pscat::output::calls::{
    self, Builder, CallTree, Edges, Graph, GraphFormat, GraphSample, Options, Snapshots, Sort,
};
use pscat::table::TableFormat;
use pscat::{Record, Result};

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
            Pattern::search(&v).map(|pattern| o.peek = Some(pattern))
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
            "sort",
            "COLUMN",
            "total (default), self, calls or name",
            |o: &mut Options, v| v.one_of(SORTS).map(|sort| o.sort = Some(sort)),
        )
        .choices(&["total", "self", "calls", "name"]),
        Flag::switch("dsos", "show the file of every function", |o| o.dsos = true),
        Flag::path("snapshot", "FILE", "read pickled timer snapshots, not records", |o, path| {
            o.snapshots.push(path)
        }),
    ],
    common: &[
        LIMIT.help("show N functions, or all for 0 (table: 25)"),
        FORMAT.help("table (default), markdown, tsv, csv, json,\ndot or callgrind").choices(&[
            "table",
            "markdown",
            "tsv",
            "csv",
            "json",
            "dot",
            "callgrind",
        ]),
        GUARD,
        EVENT,
        SAMPLES,
    ],
};

fn main() -> std::process::ExitCode {
    CALLS.run(|options, session| {
        let (table, common) = (session.table_format()?, &session.common);
        let format = match common.format {
            Some("json") if !options.tree => GraphFormat::Json,
            Some("dot") => GraphFormat::Dot,
            Some("callgrind") => GraphFormat::Callgrind,
            _ => GraphFormat::Table(table),
        };
        let options =
            Options { format, weighing: common.weighing.clone(), limit: common.limit, ..options };
        check(&options)?;
        session.ask_for(Need::Sums);
        if options.tree {
            show_tree(&options, table, session)
        } else {
            show_functions(&options, session)
        }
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
        (tree && !format.is_table(), "--tree is a table, so it cannot be dot or callgrind"),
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

fn show_tree(options: &Options, format: TableFormat, session: &Session) -> Result<()> {
    let mut tree = CallTree::new(options, session.budget());
    let graph = read_records(options, session, |sample| tree.add(sample))?;
    tree.write(&graph, options, format, session.out(), session.diagnostics())
}

fn show_functions(options: &Options, session: &Session) -> Result<()> {
    let mut edges = Edges::new(session.budget());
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
    let mut builder = Builder::new(options, session.budget());
    let add = |builder: &mut Builder<'_>, record: &Record<'_>| {
        builder.add(record)?.map_or(Ok(()), |sample| visit(&sample))
    };
    session.inputs.feed(&mut builder, add, Builder::end_input)?;
    Ok(builder.finish(session.diagnostics()))
}

/// Adds up the snapshots that were named, and any operands as further ones.
fn read_snapshots(options: &Options, session: &Session, edges: &mut Edges) -> Result<Graph> {
    let mut snapshots = Snapshots::new(options, session.budget(), session.diagnostics());
    for path in options.snapshots.iter().chain(&session.inputs.paths) {
        session.inputs.carry_on(
            session.inputs.read(path, &[Format::SNAPSHOT], |input| snapshots.read(input, edges)),
        )?;
    }
    Ok(snapshots.finish())
}
