//! pscat-export: write records in the formats of other programs.

use std::io::IsTerminal;

use pscat::cli::{self, Flag, Role, Session, Tool};
use pscat::summary::export::{self, ExportFormat};
use pscat::summary::table::csv::Guard;
use pscat::summary::{Weighing, Weighs};
use pscat::{Result, tally};

#[derive(Default)]
struct Options {
    format: ExportFormat,
    weighing: Weighing,
    guard: Guard,
}

impl Weighs for Options {
    const SAMPLES_HELP: &str = "in a profile, weigh by the number of samples";

    fn weighing(&mut self) -> &mut Weighing {
        &mut self.weighing
    }
}

const EXPORT: Tool<Options> = Tool {
    name: "pscat-export",
    about: "write records as CSV or JSON, or for a profile viewer",
    role: Role::Summary,
    operands: "[FILE]...",
    example: "pscat-export --format pprof day.rec > day.pb.gz\n\
        pscat-export --format gecko day.rec > day.json  # or speedscope\n\
        pscat-export --format samples day.rec  # or frames, leaves: flat tables\n\
        pscat-data FILE | pscat-export --format text  # or perfprofd-json",
    flags: &[
        Flag::value(
            "format",
            "FORMAT",
            "csv (default), jsonl, pprof, or one of those below",
            |o: &mut Options, v| ExportFormat::parse(&v).map(|format| o.format = format),
        )
        .choices(&ExportFormat::WORDS),
        Weighing::event_flag("write only this event (default: all; gecko: the first)"),
        Options::SAMPLES_FLAG,
        Guard::flag(|o| o.guard = Guard::Off),
    ],
};

fn main() -> std::process::ExitCode {
    EXPORT.run(export)
}

fn export(Options { format, weighing, guard }: Options, session: &Session) -> Result<()> {
    guard.check(format.is_csv())?;
    cli::refuse([
        (
            weighing.samples && !format.is_profile(),
            "--samples has no effect without --format pprof, gecko or speedscope",
        ),
        (
            format == ExportFormat::Pprof && std::io::stdout().is_terminal(),
            "a pprof profile is binary; add `> FILE.pb.gz`",
        ),
    ])?;
    let mut events = format.events(weighing.clone());
    let options = export::Options { weighing, guard, budget: tally::budget(session.memory()) };
    let mut exporter = format.start(&options, session.out(), session.diagnostics())?;
    if format.is_profile() {
        session.each_record(events.weighed(|record, weight| exporter.add(record, weight)))?;
    } else {
        session.each_record(|record| {
            if events.keeps(record) { exporter.add(record, record.value().into()) } else { Ok(()) }
        })?;
    }
    events.warn(session.diagnostics());
    exporter.finish()
}
