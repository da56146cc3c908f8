//! pscat-report: write one HTML page about a profile, or its flame graph alone.

use std::path::PathBuf;

use bstr::ByteSlice;
use pscat::cli::common::{EVENT, LIMIT, SAMPLES};
use pscat::cli::comparing::{BASE, Comparing, NEW, PER_TAG, SHARES};
use pscat::cli::{self, Flag, Role, Session, Tool};
use pscat::compare::{self, Diff, Method, Scale};
use pscat::format::Need;
use pscat::io::printable;
use pscat::output::report::{
    self, ChangeDrawing, Compared, Comparisons, Drawing, PageLayout, Report,
};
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
    let (inputs, common) = (&session.inputs, &session.common);
    let (budget, diagnostics) = (session.budget(), session.diagnostics());
    let mut report = Report::new(&method.weighing, budget);
    let mut readers = (!common.comparing.bases.is_empty())
        .then(|| Compared::readers(method, [bases.len(), news.len().max(1)], budget, diagnostics));
    if readers.is_none() {
        session.ask_for(Need::Growth);
    }
    let has_one_run = common.comparing.news.is_empty();
    if let Some(readers) = readers.as_mut().filter(|_| !has_one_run) {
        for path in news {
            let read = |input| readers.read_new(input, |record| report.add(record));
            inputs.carry_on(inputs.read_records(path, read))?;
        }
    } else {
        let add = |report: &mut Report, record: &Record<'_>| {
            report.add(record)?;
            readers.as_mut().map_or(Ok(()), |readers| readers.add(record))
        };
        inputs.feed(&mut report, add, Report::end_input)?;
    }
    report.warn(diagnostics);
    if report.is_empty() && diagnostics.has_failed() {
        return Ok(());
    }
    let comparisons = readers.map(|mut readers| {
        if has_one_run {
            readers.end_new_run(&new_run_name(session))?;
        }
        for path in bases {
            inputs.carry_on(inputs.read_records(path, |input| readers.read_base(input)))?;
        }
        Comparisons::new(readers, common.limit.unwrap_or(10))
    });
    let layout = PageLayout { title, rows: common.limit.unwrap_or(25) };
    report.write(layout, comparisons.transpose()?, session.out(), diagnostics)
}

fn draw(title: Option<&str>, method: &Method, bases: &[PathBuf], session: &Session) -> Result<()> {
    let (inputs, diagnostics) = (&session.inputs, session.diagnostics());
    session.only_adds_up_by(&method.keys);
    let mut events = Events::one(method.weighing.clone()).of_stacks();
    let start = |budget: &_| {
        let compares = !session.common.comparing.bases.is_empty();
        let diff = compares.then(|| Diff::new(method, ChangeDrawing::new(method, budget)));
        (Drawing::new(budget), diff)
    };
    let (drawing, diff) =
        session.summarize(&mut events, start, |(drawing, diff), record, weighed| match diff {
            Some(diff) => diff.add(record),
            None => drawing.add(record, weighed),
        })?;
    if events.main().is_none() {
        return if diagnostics.has_failed() { Ok(()) } else { Err(report::no_samples()) };
    }
    let Some(mut diff) = diff else {
        return drawing.write(&events, title, session.out(), diagnostics);
    };
    diff.name_new_run(new_run_name(session));
    let mut reader = diff.end_new_run(diagnostics)?;
    for path in bases {
        inputs.carry_on(inputs.read_records(path, |input| reader.read(input)))?;
    }
    let (runs, drawing) = reader.finish()?;
    compare::warn_of_losses(&runs.bases, diagnostics);
    drawing.write(runs, title, session.out(), diagnostics)
}

/// What to call the run that the operands add up to.
fn new_run_name(session: &Session) -> String {
    match &session.inputs.paths[..] {
        [path] if path.as_os_str() != "-" => printable(path.as_os_str().as_encoded_bytes()),
        [] | [_] => "the new run".into(),
        files => format!("the sum of {} files", files.len()),
    }
}
