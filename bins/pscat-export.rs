//! pscat-export: write records in the formats of other programs.

use std::io::IsTerminal;

use pscat::Result;
use pscat::cli::common::{EVENT, FORMAT, GUARD, SAMPLES};
use pscat::cli::{self, Common, Role, Session, Tool};
use pscat::output::export::{ExportFormat, Exporter, Gecko, Pprof, Profile, Speedscope};
use pscat::profile::{Events, Weighing};
use pscat::record::Loss;
use pscat::tally::Budget;

const EXPORT: Tool<()> = Tool {
    name: "pscat-export",
    about: "write records as CSV or JSON, or for a profile viewer",
    role: Role::Summary,
    operands: "[FILE]...",
    example: "pscat-export --format pprof day.rec > day.pb.gz\n\
        pscat-export --format gecko day.rec > day.json  # or speedscope\n\
        pscat-export --format samples day.rec  # or frames, leaves: flat tables\n\
        pscat-data FILE | pscat-export --format text  # or perfprofd-json",
    flags: &[],
    common: &[
        FORMAT
            .help("csv (default), jsonl, pprof, or one of those below")
            .choices(ExportFormat::WORDS),
        EVENT.help("write only this event (default: all; gecko: the main one)"),
        SAMPLES.help("in a profile, weigh by the number of samples"),
        GUARD,
    ],
};

fn main() -> std::process::ExitCode {
    EXPORT.run(export)
}

fn export((): (), session: &Session) -> Result<()> {
    let Common { format, ref weighing, guard, .. } = session.common;
    let (format, weighing) =
        (format.and_then(ExportFormat::named).unwrap_or_default(), weighing.clone());
    session.check_guard(format.is_csv())?;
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
    let samples = weighing.samples;
    if let Some(list) = format.start_list(guard, session.out(), session.diagnostics())? {
        return write_list(list, format, weighing, session);
    }
    match format {
        ExportFormat::Pprof => {
            write_profile(|budget| Pprof::new(samples, budget), Events::all(weighing), session)
        }
        // A Gecko profile has no way to keep events apart.
        ExportFormat::Gecko => {
            write_profile(|budget| Gecko::new(samples, budget), Events::one(weighing), session)
        }
        _ => write_profile(Speedscope::new, Events::all(weighing), session),
    }
}

fn write_list(
    mut list: Box<dyn Exporter>,
    format: ExportFormat,
    weighing: Weighing,
    session: &Session,
) -> Result<()> {
    let mut events = Events::all(weighing);
    session.inputs.each_record(|record| {
        let is_kept = format.holds_losses() && Loss::is_one(record) || events.keeps(record)?;
        if is_kept { list.add(record) } else { Ok(()) }
    })?;
    events.warn(session.diagnostics());
    list.finish()
}

fn write_profile<P: Profile>(
    start: impl Fn(&Budget) -> P,
    events: Events,
    session: &Session,
) -> Result<()> {
    let mut events = events.of_stacks();
    let profile = session.summarize(&mut events, start, P::add)?;
    profile.write(&events, session.out(), session.diagnostics())
}
