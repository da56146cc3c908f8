//! pscat-data: turn perf.data files and perfprofd records into records, with symbols.

use std::os::unix::fs::FileTypeExt;
use std::path::PathBuf;

use pscat::Result;
use pscat::cli::common::{JOBS, SWITCHES, SYMFS, WEIGHT};
use pscat::cli::{Common, Flag, Role, Session, Tool};
use pscat::format::Inputs;
use pscat::output::merge::{Keep, Merger};
use pscat::read::recording::{Recordings, Settings, SharedFindings};
use pscat::read::weight::Weight;
use pscat::symbols::Search;

#[derive(Default)]
struct Options {
    settings: Settings,
    kallsyms: Option<PathBuf>,
    debuginfod: bool,
    merge: bool,
}

const DATA: Tool<Options> = Tool {
    name: "pscat-data",
    about: "turn perf.data files and perfprofd records into records",
    role: Role::SummingReader,
    operands: "[FILE]...",
    example: "perf record -g ./app && pscat-data | pscat-fold | flamegraph.pl > app.svg",
    flags: &[
        Flag::path("kallsyms", "FILE", "take the kernel's symbols from FILE", |o, path| {
            o.kallsyms = Some(path)
        }),
        Flag::switch("debuginfod", "fetch missing symbols from DEBUGINFOD_URLS", |o| {
            o.debuginfod = true;
        }),
        Flag::switch("no-inline", "leave out inlined frames", |o: &mut Options| {
            o.settings.no_inline = true
        })
        .alias("no-inlines"),
        Flag::switch("srcline", "give each frame its path:line", |o: &mut Options| {
            o.settings.srcline = true
        })
        .alias("full-source-path"),
        Flag::switch("guess-frames", "follow frame pointers where rules are missing", |o| {
            o.settings.guess_frames = true;
        }),
        Flag::switch("drop-kernel-top", "drop kernel frames at the leaf", |o: &mut Options| {
            o.settings.drop_kernel_top = true;
        })
        .alias("skip-kernel-syms"),
        Flag::switch("merge", "write each distinct stack once, with its sums", |o| o.merge = true),
        Flag::switch("stats", "count what each file holds, on stderr", |o| o.settings.stats = true),
    ],
    common: &[
        SYMFS.alias("syms"),
        WEIGHT,
        SWITCHES,
        JOBS.help("read N files at a time; 0 for all CPUs"),
    ],
};

fn main() -> std::process::ExitCode {
    DATA.run(convert)
}

/// Whether standard input is a pipe or a file, rather than a terminal or `/dev/null`.
fn is_stdin_given(session: &Session) -> Result<bool> {
    let stdin = session.inputs.open("-".as_ref())?;
    let kind = stdin.file().and_then(|file| file.metadata().ok()).map(|it| it.file_type());
    Ok(kind.is_some_and(|kind| kind.is_fifo() || kind.is_socket() || kind.is_file()))
}

fn convert(options: Options, session: &Session) -> Result<()> {
    let Options { mut settings, kallsyms, debuginfod, merge } = options;
    let Common { ref symfs, ref weight, switches, jobs, ref tags, .. } = session.common;
    (settings.weight, settings.switches) = (weight.clone().map(Weight::new), switches);
    settings.search = Search::new(symfs.clone(), kallsyms.as_deref())?;
    if debuginfod {
        settings.search = settings.search.with_debuginfod()?;
    }
    let jobs = match jobs {
        Some(0) => std::thread::available_parallelism().map_or(1, usize::from),
        jobs => jobs.unwrap_or(1),
    };
    let paths = match &session.inputs.paths[..] {
        [] if is_stdin_given(session)? => vec!["-".into()],
        [] => vec!["perf.data".into()],
        paths => paths.to_vec(),
    };
    let (jobs, inputs) = (jobs.min(paths.len()), Inputs { paths, ..session.inputs.clone() });
    let mut budget = merge.then(|| session.budget().clone());
    settings.sums_budget = budget.as_mut().map(|budget| budget.set_aside(jobs));
    let findings = SharedFindings::default();
    let make_reader = || Recordings::new(settings.clone(), findings.clone());
    let Some(budget) = &budget else {
        return inputs.convert_in_parallel(jobs, make_reader, tags, &mut session.out().clone());
    };
    let mut merger = Merger::new(Keep::default(), budget);
    if jobs > 1 {
        inputs.convert_in_parallel(jobs, make_reader, tags, &mut merger)?;
        return merger.finish(session.out());
    }
    let sums = make_reader().keep_sums(|reader| inputs.convert(reader, tags, &mut merger))?;
    merger.finish_with(sums, tags, session.out())
}
