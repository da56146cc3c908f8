//! pscat-report: write one HTML page about a profile, or its flame graph alone.

use std::path::PathBuf;

use bstr::ByteSlice;
use pscat::cli::common::{EVENT, LIMIT, SAMPLES};
use pscat::cli::comparing::{BASE, Comparing, NEW, PER_TAG, SHARES};
use pscat::cli::{self, Flag, Role, Session, Tool};
use pscat::compare::{self, Collector, Costs, Diff, Method, RunReader, Runs, Scale};
use pscat::output::report::{self, Changes, ComparedStacks, Drawing, PageLayout, Report, Trends};
use pscat::profile::Events;
use pscat::{Record, Result};

#[derive(Default)]
struct Options {
    svg: bool,
    title: Option<String>,
}

const REPORT: Tool<Options> = Tool {
    name: "pscat-report",
    about: "write one HTML page about a profile",
    role: Role::Summary,
    operands: "[FILE]...",
    example: "perf script | pscat | pscat-cat | pscat-report > profile.html",
    flags: &[
        Flag::switch("svg", "write the flame graph alone", |o| o.svg = true),
        Flag::value("title", "TEXT", "the heading", |o, v| {
            o.title = Some(v.as_bytes().to_str_lossy().into());
            Ok(())
        }),
    ],
    common: &[
        BASE,
        NEW,
        SHARES,
        PER_TAG,
        LIMIT.help("show N rows in each table (0 for all)"),
        EVENT.help("show only this event"),
        SAMPLES,
    ],
};

fn main() -> std::process::ExitCode {
    REPORT.run(|o, session| {
        let Comparing { bases, news, scale, .. } = &session.common.comparing;
        let (method, operands) = (session.common.method()?, &session.inputs.paths);
        cli::refuse([
            (o.svg && session.common.limit.is_some(), "--svg has no tables; leave out -n"),
            (*scale != Scale::Absolute && bases.is_empty(), "--shares and --per-tag need --base"),
            (!news.is_empty() && bases.is_empty(), "--new needs --base"),
            // In `--base before/*.rec after.rec`, the shell gives `--base` only the first file.
            (
                operands.len() > 1 && bases.iter().any(|base| !base.is_dir()),
                "--base takes one name; give it a directory of baselines, or give each its own \
                --base, and pipe in a new run that is in several files",
            ),
            (!news.is_empty() && o.svg, "--svg draws one new run; leave out --new"),
            (!news.is_empty() && !operands.is_empty(), "give each run its own --base or --new"),
        ])?;
        let news = compare::run_files(news, session.diagnostics())?;
        let new_files = if news.is_empty() { operands } else { &news };
        let bases = compare::base_files(bases, new_files, session.diagnostics())?;
        let title = o.title.as_deref();
        if o.svg {
            draw(title, &method, &bases, session)
        } else {
            write_page(title, &method, &bases, &news, session)
        }
    })
}

fn write_page(
    title: Option<&str>,
    method: &Method,
    bases: &[PathBuf],
    news: &[PathBuf],
    session: &Session,
) -> Result<()> {
    let (given, limit, budget) =
        (&session.common.comparing, session.common.limit, session.budget());
    let mut report = Report::new(&method.weighing, budget);
    let trends = Trends::new(method, bases.len(), news.len().max(1), budget);
    let collectors = (Costs::new(method, budget), (trends, ComparedStacks::new(budget)));
    let (mut diff, mut reader) = (None, None);
    if given.news.is_empty() {
        diff = (!given.bases.is_empty()).then(|| start_diff(method, collectors, session));
        let add = |report: &mut Report, record: &Record<'_>| {
            report.add(record)?;
            diff.as_mut().map_or(Ok(()), |diff| diff.add(record))
        };
        session.inputs.feed(&mut report, add, Report::end_input)?;
    } else {
        let reader = reader.insert(RunReader::new(method, collectors, session.diagnostics()));
        for path in news {
            let read = |input| reader.share_new(input, |record| report.add(record));
            session.inputs.carry_on(session.inputs.read_records(path, read))?;
        }
    }
    report.warn(session.diagnostics());
    if report.is_empty() && session.diagnostics().has_failed() {
        return Ok(());
    }
    if let Some(diff) = diff {
        reader = Some(diff.end_new_run(session.diagnostics())?);
    }
    let changes = reader.map(|reader| {
        let (runs, (costs, (trends, stacks))) = read_bases(reader, bases, session)?;
        Changes::new(runs, costs, trends, stacks, limit.unwrap_or(10))
    });
    let layout = PageLayout { title, rows: limit.unwrap_or(25) };
    report.write(layout, changes.transpose()?, session.out(), session.diagnostics())
}

fn draw(title: Option<&str>, method: &Method, bases: &[PathBuf], session: &Session) -> Result<()> {
    let mut events = Events::one(method.weighing.clone()).of_stacks();
    let start = |budget: &_| {
        let compares = !session.common.comparing.bases.is_empty();
        let diff = compares.then(|| start_diff(method, ComparedStacks::new(budget), session));
        (Drawing::new(budget), diff)
    };
    let (drawing, diff) =
        session.summarize(&mut events, start, |(drawing, diff), record, weighed| match diff {
            Some(diff) => diff.add(record),
            None => drawing.add(record, weighed),
        })?;
    if events.main().is_none() {
        return if session.diagnostics().has_failed() { Ok(()) } else { Err(report::no_samples()) };
    }
    let Some(diff) = diff else {
        return drawing.write(&events, title, session.out(), session.diagnostics());
    };
    let (runs, stacks) = read_bases(diff.end_new_run(session.diagnostics())?, bases, session)?;
    compare::warn_of_losses(&runs.bases, session.diagnostics());
    Drawing::write_changes(&runs, stacks, title, session.out(), session.diagnostics())
}

fn start_diff<C: Collector>(method: &Method, collector: C, session: &Session) -> Diff<C> {
    let mut diff = Diff::new(method, collector);
    if let files @ 2.. = session.inputs.paths.len() {
        diff.name_new_run(format!("the sum of {files} files"));
    }
    diff
}

fn read_bases<C: Collector>(
    mut baselines: RunReader<C>,
    bases: &[PathBuf],
    session: &Session,
) -> Result<(Runs, C)> {
    for path in bases {
        session
            .inputs
            .carry_on(session.inputs.read_records(path, |input| baselines.read(input)))?;
    }
    baselines.finish()
}
