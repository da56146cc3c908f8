//! alloc-fold: turn the reports of CMSSW's allocation profilers into folded stacks.

use pscat::Result;
use pscat::cli::{self, Flag, Role, Session, Tool};
use pscat::format::Format;
use pscat::read::alloc::{Allocations, Choice, Kind, Nth, Reports, Trace};
use pscat::record::UNKNOWN;
use pscat::summary::fold::folded;
use pscat::tally::{self, Stacks};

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
};

fn main() -> std::process::ExitCode {
    ALLOC_FOLD.run(|Options { choice, verbatim, records }, session| {
        cli::refuse([(verbatim && records, "--verbatim and --records exclude each other")])?;
        let out = session.out();
        if !records && !session.tags().is_empty() {
            session.warn("options", "--tag does nothing without --records");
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
    session.each_input(&[Format::ALLOCATIONS], |input| reports.read(input, &mut visit))?;
    reports.finish()
}

fn fold(choice: Choice, session: &Session) -> Result<()> {
    let mut stacks = Stacks::new(tally::budget(session.memory()));
    let mut leaf = Vec::new();
    read(choice, session, |trace| {
        let mut push = |name: &[u8]| stacks.push(name, |out| folded::push_escaped_frame(name, out));
        let mut names = trace.entries().map(|entry| entry.name);
        let callers = names.len().saturating_sub(1);
        names.by_ref().take(callers).for_each(&mut push);
        names.next().unwrap_or(UNKNOWN.as_encoded()).clone_into(&mut leaf);
        folded::protect_leaf(&mut leaf);
        push(&leaf);
        stacks.add([trace.value()])
    })?;
    folded::write(stacks, session.out(), session.diagnostics())
}
