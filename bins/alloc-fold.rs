//! alloc-fold: turn allocation and heap profiles into folded stacks.

use pscat::cli::common::SYMFS;
use pscat::cli::{self, Flag, Role, Session, Tool};
use pscat::format::Format;
use pscat::profile::folded::text;
use pscat::read::alloc::{AnyAllocations, Choice, FORMATS, Kind, Nth, Profiles, Reports};
use pscat::record::UNKNOWN;
use pscat::record::heap::Dumps;
use pscat::tally::PathTally;
use pscat::{Error, Result};

#[derive(Default)]
struct Options {
    choice: Choice,
    verbatim: bool,
    records: bool,
}

const ALLOC_FOLD: Tool<Options> = Tool {
    name: "alloc-fold",
    about: "turn allocation and heap profiles into folded stacks",
    role: Role::SummingReader,
    operands: "[FILE]...",
    example: "alloc-fold --kind leaked heaptrack.app.zst | flamegraph.pl > leaks.svg",
    flags: &[
        Flag::value(
            "quantity",
            "NAME",
            "bytes (default) or count; in CMSSW's reports,\ncount (default), requested or actual",
            |o: &mut Options, v| {
                o.choice.quantity = Some(v.into_bytes());
                Ok(())
            },
        )
        .short('q')
        .choices(&["bytes", "count", "requested", "actual"]),
        Flag::value(
            "kind",
            "KIND",
            "allocated, leaked, peak, temporary or growth; or\nalloc, atMaxActual, added, dealloc, churn, churnalloc",
            |o: &mut Options, v| {
                let unknown = || v.is_not(&format!("one of {}", Kind::NAMES.join(", ")));
                o.choice.kind = Some(Kind::named(v.as_bytes()).ok_or_else(unknown)?);
                Ok(())
            },
        )
        .choices(Kind::NAMES),
        Flag::value("measurement", "NAME", "read CMSSW's report of this measurement", |o, v| {
            o.choice.measurement = Some(v.into_bytes());
            Ok(())
        }),
        Flag::value("nth", "N|all", "which one, if a log repeats the measurement", |o, v| {
            Nth::parse(&v).map(|nth| o.choice.nth = Some(nth))
        }),
        Flag::switch("verbatim", "print what CMSSW's own script prints", |o| o.verbatim = true),
        Flag::switch("records", "write records, one for each event", |o| o.records = true),
    ],
    common: &[SYMFS],
};

fn main() -> std::process::ExitCode {
    ALLOC_FOLD.run(|Options { choice, verbatim, records }, session| {
        cli::refuse([(verbatim && records, "--verbatim and --records exclude each other")])?;
        let out = session.out();
        if !records && !session.common.tags.is_empty() {
            session.diagnostics().warn("options", "--tag does nothing without --records");
        }
        if verbatim {
            let mut reports = Reports::new(choice);
            session.inputs.each(&[Format::ALLOCATIONS], |input| {
                reports.read(input, |trace| out.with(|out| trace.write_verbatim(out)))
            })?;
            reports.finish()
        } else if records {
            session.convert(&mut AnyAllocations::new(choice, session.inputs.importer.clone()))
        } else {
            fold(choice, session)
        }
    })
}

fn fold(choice: Choice, session: &Session) -> Result<()> {
    let mut profiles = Profiles::one_event(choice.clone(), session.inputs.importer.clone());
    let (mut reports, mut dumps) = (Reports::new(choice), Dumps::default());
    let (mut stacks, mut are_reports) = (PathTally::new(session.budget()), None);
    session.inputs.each(&FORMATS, |input| {
        let (format, place) = (Profiles::format_of(&input), input.place());
        if *are_reports.get_or_insert(format.is_none()) != format.is_none() {
            let message = "CMSSW's reports cannot be added to other profiles; fold them apart";
            return Err(Error::unreadable(message).at(place));
        }
        let Some(format) = format else {
            return reports.read(input, |trace| {
                add(&mut stacks, trace.entries().map(|entry| entry.name), trace.value())
            });
        };
        let read = profiles.read(format, input, &mut |sample| {
            dumps.add(sample.event.as_text().as_encoded(), |name| sample.tags.get(name))?;
            let names = sample.stack.frames().map(|frame| frame.symbol.decode());
            add(&mut stacks, names, sample.value.into())
        });
        read.map_err(|err| err.at(place))
    })?;
    reports.finish()?;
    stacks.finish(|stack, [sum]| text::write_line(stack, sum, session.out(), session.diagnostics()))
}

fn add(
    stacks: &mut PathTally<1>,
    names: impl Iterator<Item = impl AsRef<[u8]>>,
    value: i128,
) -> Result<()> {
    let mut push = |name: &[u8]| stacks.push(name, |out| text::push_escaped_frame(name, out));
    let mut names = names.peekable();
    if names.peek().is_none() {
        push(UNKNOWN.as_encoded());
    }
    names.for_each(|name| push(name.as_ref()));
    stacks.rename_leaf(text::protected_leaf);
    stacks.add([value], 0).map(drop)
}
