//! pscat-report: write one HTML page about a profile, or its flame graph alone.

use std::path::PathBuf;

use bstr::ByteSlice;
use pscat::cli::{self, Flag, Role, Session, Tool};
use pscat::summary::diff::{self, Costs, Diff, Method, Pairs};
use pscat::summary::report::{Changes, Report};
use pscat::summary::{OneEvent, Weighing};
use pscat::{Result, tally};

#[derive(Default)]
struct Options {
    bases: Vec<PathBuf>,
    svg: bool,
    title: Option<String>,
    limit: Option<usize>,
    weighing: Weighing,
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
        Flag::value("event", "NAME", "show this event (default: the first met)", |o, v| {
            o.weighing.set_event(v)
        }),
        Flag::switch("samples", "weigh by the number of samples", |o| o.weighing.samples = true),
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
    let bases = diff::base_files(&bases, session.paths())?;
    let method = Method { weighing: weighing.clone(), ..Method::default() };
    let collectors = (Costs::new(&method, budget / 3), Pairs::new(&method, budget / 2));
    let mut diff = compares.then(|| Diff::new(&method, collectors));

    let mut report = Report::new(budget, !svg);
    OneEvent::new(weighing).each_record(session, |record, weight| {
        report.add(record, weight)?;
        diff.as_mut().map_or(Ok(()), |diff| diff.add(record))
    })?;
    if report.is_empty() && session.has_failed() {
        return Ok(());
    }
    let compared = diff.map(|diff| diff.against(&bases, session)).transpose()?;
    let changes = compared
        .map(|(runs, collected)| Changes::new(runs, collected, limit.unwrap_or(10), session));
    report.finish(title.as_deref(), rows, changes.transpose()?, session)
}
