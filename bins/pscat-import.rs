//! pscat-import: turn the files of any profiler into records.

use pscat::Result;
use pscat::cli::{Flag, Role, Session, Tool};
use pscat::format::Format;
use pscat::read::import::{Import, ImportOptions};
use pscat::symbols::Search;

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
        Flag::switch("srcline", "give perf.data its source lines", |o| o.import.srcline = true),
    ],
    common: &[],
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
    import.search = Search::new(None, None)?;
    session.convert(&mut Import::new(import))
}
