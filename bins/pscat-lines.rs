//! pscat-lines: show what each source line or instruction of a function costs.

use std::path::PathBuf;
use std::time::SystemTime;

use pscat::cli::common::{EVENT, FORMAT, GUARD, LIMIT, SAMPLES, SYMFS};
use pscat::cli::{self, Argument, Flag, Role, Tool};
use pscat::filter::pattern::Pattern;
use pscat::format::Need;
use pscat::output::lines::{self, Costs, Layout, View};
use pscat::profile::Events;
use pscat::symbols::Search;
use pscat::table::TableFormat;
use pscat::tally::Budget;
use pscat::{Error, Result};

#[derive(Default)]
struct Options {
    view: View,
    source_path: Vec<PathBuf>,
    objdump: Option<PathBuf>,
    context: Option<usize>,
}

const LINES: Tool<Options> = Tool {
    name: "pscat-lines",
    about: "show what each source line or instruction of a function costs",
    role: Role::Summary,
    operands: "REGEX [FILE]...",
    example: "pscat-data --srcline | pscat-lines '^parse_'",
    flags: &[
        Flag::switch("asm", "show instructions instead of source", |o| o.view = View::Instructions),
        Flag::value("source-path", "DIR", "look for the source in this tree", add_source_path),
        Flag::path("objdump", "FILE", "with --asm, disassemble with this program", |o, path| {
            o.objdump = Some(path)
        }),
        Flag::value("context", "N", "show only N lines around those with a cost", set_context)
            .short('C'),
    ],
    common: &[
        SYMFS,
        LIMIT.help("show N functions (default 25; 0 for all)"),
        FORMAT,
        GUARD,
        EVENT,
        SAMPLES,
    ],
};

fn add_source_path(options: &mut Options, list: Argument) -> Result<()> {
    for word in list.split(b':').filter(|word| !word.as_bytes().is_empty()) {
        let directory = word.clone().into_path();
        if !directory.is_dir() {
            return Err(word.is_not("a directory"));
        }
        options.source_path.push(directory);
    }
    Ok(())
}

fn set_context(options: &mut Options, lines: Argument) -> Result<()> {
    lines.integer().map(|lines| options.context = Some(lines))
}

/// Refuses a flag that would have no effect.
fn check(o: &Options, format: TableFormat) -> Result<()> {
    let is_asm = o.view == View::Instructions;
    cli::refuse([
        (is_asm && !o.source_path.is_empty(), "--asm shows no source; leave out --source-path"),
        (!is_asm && o.objdump.is_some(), "--objdump needs --asm"),
        (o.context.is_some() && format != TableFormat::Table, "--context is only for the table"),
    ])
}

fn main() -> std::process::ExitCode {
    LINES.run(|o, session| {
        let (format, common) = (session.table_format()?, &session.common);
        check(&o, format)?;
        session.ask_for(Need::Sources);
        let Some(regex) = &common.subject else {
            return Err(Error::usage("name the functions to show, or . for all"));
        };
        let pattern = Pattern::search(regex)?;
        let layout = Layout {
            view: o.view,
            format,
            limit: common.limit.unwrap_or(25),
            context: o.context,
            source_path: o.source_path,
            search: Search::new(common.symfs.clone(), None)?,
            objdump: o.objdump.unwrap_or("objdump".into()),
            recorded: oldest(&session.inputs.all()),
        };

        let mut events =
            Events::one(common.weighing.clone()).of_stacks().with_footer(format.is_for_people());
        let start = |budget: &Budget| Costs::new(pattern.clone(), o.view, budget);
        let costs = session.summarize(&mut events, start, Costs::add)?;
        costs.warn(&events.main_totals(), session.diagnostics());
        lines::write(
            costs,
            &events,
            &layout,
            session.budget(),
            session.out(),
            session.diagnostics(),
        )
    })
}

/// When the oldest plain file among `paths` was written.
fn oldest(paths: &[PathBuf]) -> Option<SystemTime> {
    let metadata = |path: &PathBuf| {
        if path.as_os_str() == "-" { std::fs::metadata("/dev/stdin") } else { path.metadata() }
    };
    let files = paths.iter().filter_map(|path| metadata(path).ok()).filter(|it| it.is_file());
    files.filter_map(|file| file.modified().ok()).min()
}
