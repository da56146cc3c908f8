//! alloc-fold: turn the reports of CMSSW's allocation profilers into folded stacks.

use pscat::Result;
use pscat::cli::{self, Flag, Role, Session, Tool};
use pscat::format::Format;
use pscat::profile::folded::text;
use pscat::read::alloc::{Allocations, Choice, Kind, Nth, Reports, Trace};
use pscat::record::UNKNOWN;
use pscat::tally::PathTally;

#[derive(Default)]
struct Options {
    choice: Choice,
    verbatim: bool,
    records: bool,
}

const ALLOC_FOLD: Tool<Options> = Tool {
    name: "alloc-fold",
    about: "turn allocation-profiler reports into folded stacks",
    role: Role::SummingReader,
    operands: "[FILE]...",
    example: "alloc-fold -q actual tracks_alloc.log | flamegraph.pl > bytes.svg",
    flags: &[
        Flag::value(
            "quantity",
            "NAME",
            "count, requested or actual (default: the first)",
            |o: &mut Options, v| {
                o.choice.quantity = Some(v.into_bytes());
                Ok(())
            },
        )
        .short('q')
        .choices(&["count", "requested", "actual"]),
        Flag::value(
            "kind",
            "KIND",
            "alloc, atMaxActual, added, dealloc, churn, churnalloc",
            |o: &mut Options, v| {
                let unknown = || v.is_not(&format!("one of {}", Kind::NAMES.join(", ")));
                o.choice.kind = Some(Kind::named(v.as_bytes()).ok_or_else(unknown)?);
                Ok(())
            },
        )
        .choices(Kind::NAMES),
        Flag::value("measurement", "NAME", "read the report of this measurement", |o, v| {
            o.choice.measurement = Some(v.into_bytes());
            Ok(())
        }),
        Flag::value("nth", "N|all", "which one, if a log repeats the measurement", |o, v| {
            Nth::parse(&v).map(|nth| o.choice.nth = Some(nth))
        }),
        Flag::switch("verbatim", "print what CMSSW's own script prints", |o| o.verbatim = true),
        Flag::switch("records", "write records, one for each quantity", |o| o.records = true),
    ],
    common: &[],
};

fn main() -> std::process::ExitCode {
    ALLOC_FOLD.run(|Options { choice, verbatim, records }, session| {
        cli::refuse([(verbatim && records, "--verbatim and --records exclude each other")])?;
        let out = session.out();
        if !records && !session.common.tags.is_empty() {
            session.diagnostics().warn("options", "--tag does nothing without --records");
        }
        if verbatim {
            read(choice, session, |trace| out.with(|out| trace.write_verbatim(out)))
        } else if records {
            session.convert(&mut Allocations::new(choice))
        } else {
            fold(choice, session)
        }
    })
}

fn read(
    choice: Choice,
    session: &Session,
    mut visit: impl FnMut(&Trace) -> Result<()>,
) -> Result<()> {
    let mut reports = Reports::new(choice);
    session.inputs.each(&[Format::ALLOCATIONS], |input| reports.read(input, &mut visit))?;
    reports.finish()
}

fn fold(choice: Choice, session: &Session) -> Result<()> {
    let mut stacks = PathTally::new(session.budget());
    read(choice, session, |trace| {
        let nothing = (trace.entries().len() == 0).then_some(UNKNOWN.as_encoded());
        for name in trace.entries().map(|entry| entry.name).chain(nothing) {
            stacks.push(name, |out| text::push_escaped_frame(name, out));
        }
        stacks.rename_leaf(text::protected_leaf);
        stacks.add([trace.value()], 0).map(drop)
    })?;
    stacks.finish(|stack, [sum]| text::write_line(stack, sum, session.out(), session.diagnostics()))
}
