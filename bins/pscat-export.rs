//! pscat-export: write records in the formats of other programs.

use pscat::Result;
use pscat::cli::{self, Flag, Role, Session, Tool};
use pscat::summary::export::Format;
use pscat::summary::table::csv::Guard;
use pscat::summary::{OneEvent, Weighing};

#[derive(Default)]
struct Options {
    format: Format,
    weighing: Weighing,
    guard: Guard,
}

const EXPORT: Tool<Options> = Tool {
    name: "pscat-export",
    about: "write records as CSV, JSON or a pprof profile",
    role: Role::Summary,
    operands: "[FILE]...",
    example: "pscat-export --format pprof day.rec > day.pb.gz\n\
        pscat-export --format samples day.rec  # or frames, leaves: pipa's tables\n\
        pscat-data FILE | pscat-export --format text  # or perfprofd-json",
    flags: &[
        Flag::value(
            "format",
            "FORMAT",
            "csv (default), jsonl, pprof, or one of those below",
            |o: &mut Options, v| Format::parse(&v).map(|format| o.format = format),
        )
        .choices(&Format::WORDS),
        Flag::value("event", "NAME", "write only this event (default: all)", |o, v| {
            o.weighing.set_event(v)
        }),
        Flag::switch("samples", "in pprof, weigh by the number of samples", |o| {
            o.weighing.samples = true
        }),
        Flag::switch("no-formula-guard", "in CSV, put no ' before a cell such as =A1", |o| {
            o.guard = Guard::Off
        }),
    ],
};

fn main() -> std::process::ExitCode {
    EXPORT.run(export)
}

fn export(Options { format, weighing, guard }: Options, session: &Session) -> Result<()> {
    cli::refuse([
        (
            weighing.samples && format != Format::Pprof,
            "--samples has no effect without --format pprof",
        ),
        (guard == Guard::Off && !format.is_csv(), "--no-formula-guard is only for CSV"),
    ])?;
    let mut exporter = format.start(guard, session)?;
    let mut events = OneEvent::unless_apart(weighing, true);
    events.each_record(session, |record, weight| exporter.add(record, weight))?;
    exporter.finish()
}
