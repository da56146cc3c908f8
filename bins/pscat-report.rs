//! pscat-report: write one HTML page about a profile, or its flame graph alone.

use std::path::PathBuf;

use bstr::ByteSlice;
use pscat::cli::{self, Flag, Role, Session, Tool};
use pscat::summary::diff::{self, Costs, Diff, Method, Pairs};
use pscat::summary::report::{Changes, Report};
use pscat::summary::{Events, Weighing, Weighs};
use pscat::{Result, tally};

#[derive(Default)]
struct Options {
    bases: Vec<PathBuf>,
    svg: bool,
    title: Option<String>,
    limit: Option<usize>,
    weighing: Weighing,
}

impl Weighs for Options {
    fn weighing(&mut self) -> &mut Weighing {
        &mut self.weighing
    }
}

const REPORT: Tool<Options> = Tool {
    name: "pscat-report",
    about: "write one HTML page about a profile",
    role: Role::Summary,
    operands: "[FILE]...",
    example: "perf script | pscat | pscat-cat | pscat-report > profile.html",
    flags: &[
        Flag::value("base", "FILE", "compare with this run, or a directory of them", |o, v| {
            o.bases.push(v.into_path());
            Ok(())
        }),
        Flag::switch("svg", "write the flame graph alone", |o| o.svg = true),
        Flag::value("title", "TEXT", "the heading", |o, v| {
            o.title = Some(v.as_bytes().to_str_lossy().into());
            Ok(())
        }),
        Flag::value("limit", "N", "show N rows in each table (0 for all)", |o: &mut Options, v| {
            v.integer().map(|rows| o.limit = Some(rows))
        })
        .short('n'),
        Weighing::event_flag("show this event (default: the first met)"),
        Options::SAMPLES_FLAG,
    ],
};

fn main() -> std::process::ExitCode {
    REPORT.run(report)
}

fn report(options: Options, session: &Session) -> Result<()> {
    let Options { bases, svg, title, limit, weighing } = options;
    cli::refuse([(svg && limit.is_some(), "--svg has no tables; leave out -n")])?;
    let (rows, compares) = (limit.unwrap_or(25), !bases.is_empty());
    let budget = tally::budget(session.memory()) / (1 + usize::from(compares));
    warn_of_spilled_bases(&bases, session);
    let bases = diff::base_files(&bases, session.paths(), session.diagnostics())?;
    let method = Method { weighing: weighing.clone(), ..Method::default() };
    let collectors = (Costs::new(&method, budget / 3), Pairs::new(&method, budget / 2));
    let mut diff = compares.then(|| Diff::new(&method, collectors));
    if let (Some(diff), files @ 2..) = (&mut diff, session.paths().len()) {
        diff.name_new_run(format!("the sum of {files} files"));
    }

    let mut report =
        if svg { Report::flame_graph(&weighing, budget) } else { Report::page(&weighing, budget) };
    let mut events = Events::one(weighing).of_stacks();
    session.each_record(events.weighed(|record, weight| {
        report.add(record, weight)?;
        diff.as_mut().map_or(Ok(()), |diff| diff.add(record))
    }))?;
    events.warn(session.diagnostics());
    if report.is_empty() && session.has_failed() {
        return Ok(());
    }
    let changes =
        diff.map(|diff| compare(diff, &bases, limit.unwrap_or(10), session)).transpose()?;
    report.finish(title.as_deref(), rows, changes, session.out(), session.diagnostics())
}

fn compare(
    diff: Diff<(Costs, Pairs)>,
    bases: &[PathBuf],
    rows: usize,
    session: &Session,
) -> Result<Changes> {
    let mut baselines = diff.end_new_run(session.diagnostics())?;
    for path in bases {
        session.carry_on(session.read_records(path, |input| baselines.read(input)))?;
    }
    let (runs, collected) = baselines.finish()?;
    Changes::new(runs, collected, rows, session.diagnostics())
}

/// In `--base before/*.rec after.rec`, the shell gives `--base` only the first of those files.
fn warn_of_spilled_bases(bases: &[PathBuf], session: &Session) {
    let files = session.paths().len();
    if files > 1 && bases.iter().any(|base| !base.is_dir()) {
        let message = format_args!(
            "--base takes one name, so {files} files were added up as the new run; use --base DIR \
            for several baselines, or pipe in a new run that is in several files"
        );
        session.warn("baselines", message);
    }
}
