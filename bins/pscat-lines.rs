//! pscat-lines: show what each source line or instruction of a function costs.

use std::path::PathBuf;
use std::time::SystemTime;

use pscat::cli::{self, Flag, Role, Tool, Value};
use pscat::summary::lines::{self, Costs, Layout, View};
use pscat::summary::table::TableFormat;
use pscat::summary::table::csv::Guard;
use pscat::summary::{Events, Weighing, Weighs};
use pscat::symbols::Search;
use pscat::{Error, Result, tally};

#[derive(Default)]
struct Options {
    view: View,
    source_path: Vec<PathBuf>,
    symfs: Option<PathBuf>,
    objdump: Option<PathBuf>,
    context: Option<usize>,
    limit: Option<usize>,
    format: TableFormat,
    guard: Guard,
    weighing: Weighing,
}

impl Weighs for Options {
    fn weighing(&mut self) -> &mut Weighing {
        &mut self.weighing
    }
}

const LINES: Tool<Options> = Tool {
    name: "pscat-lines",
    about: "show what each source line or instruction of a function costs",
    role: Role::Summary,
    operands: "REGEX [FILE]...",
    example: "pscat-data --full-source-path | pscat-lines '^parse_'",
    flags: &[
        Flag::switch("asm", "show instructions instead of source", |o| o.view = View::Instructions),
        Flag::value("source-path", "DIR", "look for the source in this tree", add_source_path),
        Flag::value("symfs", "DIR", "look for programs and libraries here", |o, v| {
            o.symfs = Some(v.into_path());
            Ok(())
        }),
        Flag::value("objdump", "FILE", "with --asm, disassemble with this program", |o, v| {
            o.objdump = Some(v.into_path());
            Ok(())
        }),
        Flag::value("context", "N", "show only N lines around those with a cost", set_context)
            .short('C'),
        Flag::value("limit", "N", "show N functions (default 25; 0 for all)", set_limit).short('n'),
        Flag::value("format", "FORMAT", "table (default), markdown, tsv, csv or json", set_format)
            .choices(TableFormat::WORDS),
        Guard::flag(|o| o.guard = Guard::Off),
        Weighing::event_flag("add up this event (default: the main one)"),
        Options::SAMPLES_FLAG,
    ],
};

fn add_source_path(options: &mut Options, list: Value) -> Result<()> {
    for word in list.split(b':').filter(|word| !word.as_bytes().is_empty()) {
        let directory = word.clone().into_path();
        if !directory.is_dir() {
            return Err(word.is_not("a directory"));
        }
        options.source_path.push(directory);
    }
    Ok(())
}

fn set_context(options: &mut Options, lines: Value) -> Result<()> {
    lines.integer().map(|lines| options.context = Some(lines))
}

fn set_limit(options: &mut Options, functions: Value) -> Result<()> {
    functions.integer().map(|functions| options.limit = Some(functions))
}

fn set_format(options: &mut Options, word: Value) -> Result<()> {
    TableFormat::parse(&word).map(|format| options.format = format)
}

/// Refuses a flag that would have no effect.
fn check(o: &Options) -> Result<()> {
    let is_asm = o.view == View::Instructions;
    cli::refuse([
        (is_asm && !o.source_path.is_empty(), "--asm shows no source; leave out --source-path"),
        (!is_asm && o.objdump.is_some(), "--objdump needs --asm"),
        (o.context.is_some() && o.format != TableFormat::Table, "--context is only for the table"),
    ])
}

fn main() -> std::process::ExitCode {
    LINES.run(|o, session| {
        check(&o)?;
        let format = o.format.with_guard(o.guard)?;
        let Some(regex) = session.subject() else {
            return Err(Error::usage("name the functions to show, or . for all"));
        };
        let pattern = regex.pattern()?;
        let layout = Layout {
            view: o.view,
            format,
            limit: o.limit.unwrap_or(25),
            context: o.context,
            source_path: o.source_path,
            search: Search::new(o.symfs, None)?,
            objdump: o.objdump.unwrap_or("objdump".into()),
            recorded: oldest(&session.inputs()),
        };

        let mut events = Events::one(o.weighing).of_stacks().with_footer(format.is_for_people());
        let start = || Costs::new(pattern.clone(), o.view, tally::budget(session.memory()));
        let costs = session.summarize(&mut events, start, Costs::add)?;
        costs.warn(&events.main_totals(), session.diagnostics());
        lines::write(&costs, &events, &layout, session.out(), session.diagnostics())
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
