//! pscat-data: turn perf.data files and perfprofd records into records, with symbols.

use std::os::unix::fs::FileTypeExt;
use std::path::PathBuf;

use pscat::Result;
use pscat::cli::{Destination, Flag, Role, Session, Tool};
use pscat::read::recording::{Recordings, Settings, SharedFindings};
use pscat::read::weight::Weight;
use pscat::record::Sample;
use pscat::summary::merge::{Keep, Merger};
use pscat::symbols::Search;
use pscat::tally;

#[derive(Default)]
struct Options {
    settings: Settings,
    symfs: Option<PathBuf>,
    kallsyms: Option<PathBuf>,
    debuginfod: bool,
    merge: bool,
    jobs: Option<usize>,
}

const DATA: Tool<Options> = Tool {
    name: "pscat-data",
    about: "turn perf.data files and perfprofd records into records",
    role: Role::SummingReader,
    operands: "[FILE]...",
    example: "perf record -g ./app && pscat-data | pscat-fold | flamegraph.pl > app.svg",
    flags: &[
        Flag::value("symfs", "DIR", "look for programs under DIR", |o: &mut Options, v| {
            o.symfs = Some(v.into_path());
            Ok(())
        })
        .alias("syms"),
        Flag::value("kallsyms", "FILE", "take the kernel's symbols from FILE", |o, v| {
            o.kallsyms = Some(v.into_path());
            Ok(())
        }),
        Flag::switch("debuginfod", "fetch missing symbols from DEBUGINFOD_URLS", |o| {
            o.debuginfod = true;
        }),
        Flag::switch("no-inline", "leave out inlined frames", |o: &mut Options| {
            o.settings.no_inline = true
        })
        .alias("no-inlines"),
        Flag::switch("srcline", "give each frame its file:line", |o| o.settings.srcline = true),
        Flag::switch("full-source-path", "--srcline, with each file's directory", |o| {
            o.settings.srcline = true;
            o.settings.full_source_path = true;
        }),
        Flag::switch("guess-frames", "follow frame pointers where rules are missing", |o| {
            o.settings.guess_frames = true;
        }),
        Flag::switch("drop-kernel-top", "drop kernel frames at the leaf", |o: &mut Options| {
            o.settings.drop_kernel_top = true;
        })
        .alias("skip-kernel-syms"),
        Flag::value("weight", "FIELD", "take the value from a tracepoint's payload", |o, v| {
            o.settings.weight = Some(Weight::new(v.into_bytes()));
            Ok(())
        }),
        Flag::switch("switches", "write context switches too", |o| {
            o.settings.switches = true;
        }),
        Flag::switch("merge", "write each distinct stack once, with its sums", |o| o.merge = true),
        Flag::switch("stats", "count what each file holds, on stderr", |o| o.settings.stats = true),
        Flag::value("jobs", "N", "read N files at a time; 0 for all CPUs", |o: &mut Options, v| {
            v.integer().map(|jobs| o.jobs = Some(jobs))
        })
        .short('j'),
    ],
};

fn main() -> std::process::ExitCode {
    DATA.run(convert)
}

/// Whether standard input is a pipe or a file, rather than a terminal or `/dev/null`.
fn is_stdin_given(session: &Session) -> Result<bool> {
    let stdin = session.open("-".as_ref())?;
    let kind = stdin.file().and_then(|file| file.metadata().ok()).map(|it| it.file_type());
    Ok(kind.is_some_and(|kind| kind.is_fifo() || kind.is_socket() || kind.is_file()))
}

fn convert(options: Options, session: &Session) -> Result<()> {
    let Options { mut settings, symfs, kallsyms, debuginfod, merge, jobs } = options;
    settings.search = Search::new(symfs, kallsyms.as_deref())?;
    if debuginfod {
        settings.search = settings.search.with_debuginfod()?;
    }
    let jobs = match jobs {
        Some(0) => std::thread::available_parallelism().map_or(1, usize::from),
        jobs => jobs.unwrap_or(1),
    };
    let paths = match session.paths() {
        [] if is_stdin_given(session)? => &["-".into()],
        [] => &["perf.data".into()],
        paths => paths,
    };
    let budget = merge.then(|| tally::budget(session.memory()));
    settings.sums_budget = budget.map(|budget| budget / 3 / jobs.min(paths.len()));
    let findings = SharedFindings::default();
    let make_reader = || Recordings::new(settings.clone(), findings.clone());
    let Some(budget) = budget else {
        return session.convert_in_parallel(paths, jobs, make_reader, &mut session.out().clone());
    };
    let mut merger = Merger::new(Keep::default(), budget / 3 * 2);
    if jobs.min(paths.len()) > 1 {
        session.convert_in_parallel(paths, jobs, make_reader, &mut merger)?;
        return merger.finish(session.out());
    }
    let mut add = |sample: &Sample| merger.add_sample(sample, session.tags());
    let sums = make_reader().keep_sums(|reader| session.each_sample(paths, reader, &mut add))?;
    merger.finish_with(sums, session.tags(), session.out())
}
