//! pscat-import: turn the files of any profiler into records.

use pscat::Result;
use pscat::cli::common::{SWITCHES, SYMFS};
use pscat::cli::{Common, Flag, Role, Session, Tool};
use pscat::format::Format;
use pscat::io::interrupt;
use pscat::read::import::{Import, ImportOptions};
use pscat::symbols::Search;

/// The memory in which `--add-up` keeps its sums. All are written when it is full.
const SUMS_BUDGET: usize = 32 << 20;

#[derive(Default)]
struct Options {
    import: ImportOptions,
    list_formats: bool,
}

const IMPORT: Tool<Options> = Tool {
    name: "pscat-import",
    about: "turn the files of any profiler into records",
    role: Role::Reader,
    operands: "[FILE]...",
    example: "pscat-import cpu.pprof | pscat-top",
    flags: &[
        Flag::value("from", "FORMAT", "read this format instead of guessing", |o, v| {
            let named: Vec<_> = Format::readable().map(|format| (format.name, format)).collect();
            v.one_of(&named).map(|format| o.import.from = Some(format))
        }),
        Flag::switch("list-formats", "list the formats that are read", |o| o.list_formats = true),
        Flag::switch("srcline", "give perf.data its source lines", |o| {
            o.import.recordings.srcline = true
        }),
        Flag::switch("growth", "add the timed growth of heaptrack's heap", |o| {
            o.import.growth = true
        }),
        Flag::switch("add-up", "write sums for the equal stacks of perf.data", |o| {
            o.import.recordings.sums_budget = Some(SUMS_BUDGET);
            o.import.recordings.hands_over_early = true;
        }),
    ],
    common: &[SYMFS, SWITCHES, Flag::switch("relay", "", |o: &mut Common| o.relay = true)],
};

fn main() -> std::process::ExitCode {
    IMPORT.run(import)
}

fn import(Options { mut import, list_formats }: Options, session: &Session) -> Result<()> {
    if list_formats {
        let mut formats: Vec<Format> = Format::readable().collect();
        formats.sort_by_key(|format| format.name);
        return formats
            .iter()
            .try_for_each(|it| writeln!(session.out(), "{:<14}{}", it.name, it.what));
    }
    let Common { ref symfs, switches, relay, .. } = session.common;
    if relay {
        interrupt::end_with_parent();
    }
    import.recordings.search = Search::new(symfs.clone(), None)?;
    import.recordings.switches = switches;
    // To free the symbols one by one would only delay the exit.
    session.convert(Box::leak(Box::new(Import::new(import))))
}
