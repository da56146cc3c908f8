//! pscat-report: write one HTML page about a profile, or its flame graph alone.

use std::path::PathBuf;

use bstr::ByteSlice;
use pscat::cli::{self, Flag, Role, Session, Tool};
use pscat::format::Format;
use pscat::summary::diff::{self, Collector, Costs, Diff, Method, RunReader, Runs, Scale};
use pscat::summary::report::{self, Changes, ComparedStacks, Drawing, PageLayout, Report, Trends};
use pscat::summary::{Events, Weighing, Weighs};
use pscat::{Records, Result, tally};

#[derive(Default)]
struct Options {
    bases: Vec<PathBuf>,
    news: Vec<PathBuf>,
    shares: bool,
    per_tag: Option<Vec<u8>>,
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
        Flag::value("new", "FILE", "the same for new runs, in place of the files", |o, v| {
            o.news.push(v.into_path());
            Ok(())
        }),
        Flag::switch("shares", "with --base, divide each run by its total", |o| o.shares = true),
        Flag::value("per-tag", "NAME", "or by the number in this tag", |o, v| {
            o.per_tag = Some(v.into_bytes());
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
        Weighing::event_flag("show only this event"),
        Options::SAMPLES_FLAG,
    ],
};

fn main() -> std::process::ExitCode {
    REPORT.run(|o, session| {
        let is_scaled = o.shares || o.per_tag.is_some();
        cli::refuse([
            (o.svg && o.limit.is_some(), "--svg has no tables; leave out -n"),
            (o.shares && o.per_tag.is_some(), "choose --shares or --per-tag"),
            (is_scaled && o.bases.is_empty(), "--shares and --per-tag need --base"),
            (!o.news.is_empty() && o.bases.is_empty(), "--new needs --base"),
            // In `--base before/*.rec after.rec`, the shell gives `--base` only the first file.
            (
                session.paths().len() > 1 && o.bases.iter().any(|base| !base.is_dir()),
                "--base takes one name; give it a directory of baselines, or give each its own \
                --base, and pipe in a new run that is in several files",
            ),
            (!o.news.is_empty() && o.svg, "--svg draws one new run; leave out --new"),
            (
                !o.news.is_empty() && !session.paths().is_empty(),
                "give each run its own --base or --new",
            ),
        ])?;
        let news = diff::run_files(&o.news, session.diagnostics())?;
        let new_files = if o.news.is_empty() { session.paths() } else { &news };
        let bases = diff::base_files(&o.bases, new_files, session.diagnostics())?;
        if o.svg { draw(&o, &bases, session) } else { write_page(&o, &bases, &news, session) }
    })
}

fn write_page(o: &Options, bases: &[PathBuf], news: &[PathBuf], session: &Session) -> Result<()> {
    let compares = !o.bases.is_empty();
    let budget = tally::budget(session.memory()) / (1 + usize::from(compares));
    let mut report = Report::new(&o.weighing, budget);
    let trends = Trends::new(&method(o), bases.len(), news.len().max(1), budget / 6);
    let collectors =
        (Costs::new(&method(o), budget / 6), (trends, ComparedStacks::new(budget / 3 * 2)));
    let (mut diff, mut reader) = (None, None);
    if o.news.is_empty() {
        diff = compares.then(|| start_diff(o, collectors, session));
        session.each_input(&[Format::RECORDS], |input| {
            let place = input.place();
            Records::new(input)?.for_each(|record| {
                report.add(record)?;
                diff.as_mut().map_or(Ok(()), |diff| diff.add(record))
            })?;
            report.end_input().map_err(|err| err.at(place))
        })?;
    } else {
        let reader = reader.insert(RunReader::new(&method(o), collectors, session.diagnostics()));
        for path in news {
            let read = |input| reader.share_new(input, |record| report.add(record));
            session.carry_on(session.read_records(path, read))?;
        }
    }
    report.warn(session.diagnostics());
    if report.is_empty() && session.has_failed() {
        return Ok(());
    }
    if let Some(diff) = diff {
        reader = Some(diff.end_new_run(session.diagnostics())?);
    }
    let changes = reader.map(|reader| {
        let (runs, (costs, (trends, stacks))) = read_bases(reader, bases, session)?;
        Changes::new(runs, costs, trends, stacks, o.limit.unwrap_or(10))
    });
    let layout = PageLayout { title: o.title.as_deref(), rows: o.limit.unwrap_or(25) };
    report.write(layout, changes.transpose()?, session.out(), session.diagnostics())
}

fn draw(o: &Options, bases: &[PathBuf], session: &Session) -> Result<()> {
    let (budget, title) = (tally::budget(session.memory()), o.title.as_deref());
    let mut events = Events::one(o.weighing.clone()).of_stacks();
    let start = || {
        let diff =
            (!o.bases.is_empty()).then(|| start_diff(o, ComparedStacks::new(budget / 2), session));
        (Drawing::new(budget), diff)
    };
    let (drawing, diff) =
        session.summarize(&mut events, start, |(drawing, diff), record, weighed| match diff {
            Some(diff) => diff.add(record),
            None => drawing.add(record, weighed),
        })?;
    if events.main().is_none() {
        return if session.has_failed() { Ok(()) } else { Err(report::no_samples()) };
    }
    let Some(diff) = diff else {
        return drawing.write(&events, title, session.out(), session.diagnostics());
    };
    let (runs, stacks) = read_bases(diff.end_new_run(session.diagnostics())?, bases, session)?;
    diff::print::warn_of_losses(&runs.bases, session.diagnostics());
    Drawing::write_changes(&runs, stacks, title, session.out(), session.diagnostics())
}

fn method(o: &Options) -> Method {
    let scale = match &o.per_tag {
        Some(name) => Scale::PerTag(name.clone()),
        None if o.shares => Scale::Shares,
        None => Scale::Absolute,
    };
    Method { weighing: o.weighing.clone(), scale, ..Method::default() }
}

fn start_diff<C: Collector>(o: &Options, collector: C, session: &Session) -> Diff<C> {
    let mut diff = Diff::new(&method(o), collector);
    if let files @ 2.. = session.paths().len() {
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
        session.carry_on(session.read_records(path, |input| baselines.read(input)))?;
    }
    baselines.finish()
}
