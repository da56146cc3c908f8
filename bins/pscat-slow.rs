//! pscat-slow: say what the slowest spans did that typical ones did not.

use std::path::PathBuf;

use pscat::Result;
use pscat::cli::common::{BY, EVENT, FORMAT, GUARD, LIMIT};
use pscat::cli::{self, Common, Flag, Role, Session, Tool};
use pscat::format::Inputs;
use pscat::output::slow::{Causes, Clipped, Keyed, Slow, Slowest, Verdict, View};

#[derive(Default)]
struct Options {
    spans: Vec<PathBuf>,
    slowest: Slowest,
    records: bool,
}

const SLOW: Tool<Options> = Tool {
    name: "pscat-slow",
    about: "say what the slowest requests did that typical ones did not",
    role: Role::Summary,
    operands: "[FILE]...",
    example: "pscat-run --span handle_request ./server | pscat-slow\n\
              pscat-slow --spans log.rec --slowest 20ms --records wall.rec | pscat-calls",
    flags: &[
        Flag::path("spans", "FILE", "take the spans from here; repeatable", |o, path| {
            o.spans.push(path)
        }),
        Flag::value("slowest", "SHARE|TIME", "such as 5% or 20ms (default 1%)", |o, v| {
            Slowest::parse(&v).map(|slowest| o.slowest = slowest)
        }),
        Flag::switch("records", "write the records of the slow spans instead", |o| {
            o.records = true
        }),
    ],
    common: &[
        BY.help(
            "symbol, dso, source, address, comm, process,\n\
             pid, tid, cpu, category or tag:NAME\n\
             (default: function, state and waker)",
        ),
        LIMIT,
        FORMAT,
        GUARD,
        EVENT.help("take the spans of this event"),
    ],
};

fn main() -> std::process::ExitCode {
    SLOW.run(|o, session| {
        let Common { keys, limit, format, .. } = &session.common;
        let is_stdin = |path: &PathBuf| path.as_os_str() == "-";
        cli::refuse([
            (
                o.records && (keys.is_given() || limit.is_some() || format.is_some()),
                "--by, -n and --format are not for --records",
            ),
            (
                o.spans.iter().any(is_stdin) && session.inputs.all().iter().any(is_stdin),
                "with `--spans -`, name the file of wall time",
            ),
        ])?;
        let (printer, budget) = (session.printer(keys)?, session.budget());
        if o.records {
            join(Clipped::new(budget), &o, session, |it, verdict| it.write(verdict, session.out()))
        } else if keys.is_given() {
            join(Keyed::new(keys, budget), &o, session, |keyed, verdict| {
                keyed.print(verdict, &printer, session.diagnostics())
            })
        } else {
            join(Causes::new(budget), &o, session, |it, verdict| it.print(verdict, &printer))
        }
    })
}

fn join<V: View>(
    view: V,
    o: &Options,
    session: &Session,
    show: impl FnOnce(V, &Verdict) -> Result<()>,
) -> Result<()> {
    let mut slow = Slow::new(view, session.common.weighing.event.clone(), session.budget());
    if !o.spans.is_empty() {
        slow.expect_span_files();
    }
    // In a pipeline from pscat-run, a log is whole only when the recording has ended.
    session.inputs.each_record(|record| slow.add(record))?;
    if !o.spans.is_empty() {
        let files = Inputs { paths: o.spans.clone(), ..session.inputs.clone() };
        files.each_record(|record| slow.add_span(record))?;
    }
    // What is lacking was in the input that could not be read, and that has been said.
    if session.diagnostics().has_failed() && !slow.has_spans_and_wall_time() {
        return Ok(());
    }
    let (view, verdict) = slow.finish(o.slowest, session.diagnostics())?;
    show(view, &verdict)
}
