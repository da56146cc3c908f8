//! pscat-export: write records in the formats of other programs.

use std::io::IsTerminal;

use pscat::cli::{self, Flag, Role, Session, Tool};
use pscat::record::Loss;
use pscat::summary::export::{ExportFormat, Exporter, Gecko, Pprof, Profile, Speedscope};
use pscat::summary::table::csv::Guard;
use pscat::summary::{Events, Weighing, Weighs};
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
        Weighing::event_flag("write only this event (default: all; gecko: the main one)"),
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
    let (budget, samples) = (tally::budget(session.memory()), weighing.samples);
    if let Some(list) = format.start_list(guard, session.out(), session.diagnostics())? {
        return write_list(list, format, weighing, session);
    }
    match format {
        ExportFormat::Pprof => {
            write_profile(|| Pprof::new(samples, budget), Events::all(weighing), session)
        }
        // A Gecko profile has no way to keep events apart.
        ExportFormat::Gecko => {
            write_profile(|| Gecko::new(samples, budget), Events::one(weighing), session)
        }
        _ => write_profile(|| Speedscope::new(budget), Events::all(weighing), session),
    }
}

fn write_list(
    mut list: Box<dyn Exporter>,
    format: ExportFormat,
    weighing: Weighing,
    session: &Session,
) -> Result<()> {
    let mut events = Events::all(weighing);
    session.each_record(|record| {
        let is_kept = format.holds_losses() && Loss::is_one(record) || events.keeps(record)?;
        if is_kept { list.add(record) } else { Ok(()) }
    })?;
    events.warn(session.diagnostics());
    list.finish()
}

fn write_profile<P: Profile>(
    start: impl Fn() -> P,
    events: Events,
    session: &Session,
) -> Result<()> {
    let mut events = events.of_stacks();
    let profile = session.summarize(&mut events, start, P::add)?;
    profile.write(&events, session.out(), session.diagnostics())
}
