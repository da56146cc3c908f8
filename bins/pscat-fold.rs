//! pscat-fold: add records up into folded stacks, or into merged records.

use pscat::Result;
use pscat::cli::common::{EVENT, SAMPLES};
use pscat::cli::{self, Flag, Role, Session, Tool};
use pscat::format::Need;
use pscat::output::merge::{Keep, Merger};
use pscat::profile::folded::{Folder, Style, text};
use pscat::profile::key::Key;
use pscat::profile::{Events, Names};
use pscat::record::Loss;

#[derive(Default)]
struct Options {
    style: Style,
    merge: bool,
    wants_addr2line: bool,
}

const FOLD: Tool<Options> = Tool {
    name: "pscat-fold",
    about: "add records up into folded stacks for a flame graph",
    role: Role::Summary,
    operands: "[FILE]...",
    example: "perf script | pscat | pscat-fold --all | flamegraph.pl > cpu.svg",
    flags: &[
        Flag::switch("pid", "add the pid to the thread name", |o| o.style.pid = true),
        Flag::switch("tid", "add the pid and the tid", |o| o.style.tid = true),
        Flag::switch("no-comm", "leave out the thread name", |o| o.style.no_comm = true),
        Flag::value(
            "root",
            "KEY[,KEY]",
            "add a root frame, such as process, cpu, category\nor tag:NAME; any key of pscat-top --by",
            |o: &mut Options, v| v.list().try_for_each(|key| o.style.roots.add(&key)),
        )
        .choices(Key::WORDS),
        Flag::switch("kernel", "mark kernel functions with _[k]", |o| o.style.kernel = true),
        Flag::switch("jit", "mark JIT-compiled functions with _[j]", |o| o.style.jit = true),
        Flag::switch("all", "mark both", |o| (o.style.kernel, o.style.jit) = (true, true)),
        Flag::switch("addrs", "show the addresses of unknown functions", |o| o.style.addrs = true),
        Flag::switch("srcline", "add file:line to each function", |o| o.style.srcline = true),
        Flag::value("skip-after", "NAME", "leave out the callers of this function", |o, v| {
            o.style.skip_after.push(v.into_bytes());
            Ok(())
        }),
        Flag::switch("raw", "keep names whole", |o| o.style.raw = true),
        Flag::switch("merge", "write merged records instead", |o| o.merge = true),
        Flag::switch("inline", "", |o: &mut Options| o.wants_addr2line = true).alias("context"),
    ],
    common: &[EVENT.alias("event-filter"), SAMPLES],
};

fn main() -> std::process::ExitCode {
    FOLD.run(|options, session| {
        let Style { no_comm, pid, tid, .. } = options.style;
        cli::refuse([
            (
                options.wants_addr2line,
                "inlined frames and their lines come from the reader, so leave out --inline and \
                --context: `pscat-data --srcline | pscat-fold --srcline`",
            ),
            (no_comm && (pid || tid), "--pid and --tid add to the name that --no-comm drops"),
        ])?;
        if options.style.srcline || options.style.roots.has(&Key::Source) {
            session.ask_for(Need::Sources);
        }
        if options.merge { merge(&options.style, session) } else { fold(&options.style, session) }
    })
}

fn fold(style: &Style, session: &Session) -> Result<()> {
    if !(style.pid || style.tid || style.addrs) {
        session.only_adds_up_by(&style.roots);
    }
    let mut events = Events::for_keys(session.common.weighing.clone(), &style.roots).of_stacks();
    let start = |budget: &_| Folder::new(style.clone(), Names::AS_RECORDED, budget);
    let folder = session
        .summarize(&mut events, start, |folder, record, it| folder.add(record, [it.weight]))?;
    folder.warn(session.diagnostics());
    folder.finish(|stack, [sum]| text::write_line(stack, sum, session.out(), session.diagnostics()))
}

fn merge(style: &Style, session: &Session) -> Result<()> {
    let weighing = session.common.weighing.clone();
    let idle = [
        (style.no_comm, "--no-comm"),
        (style.kernel, "--kernel"),
        (style.jit, "--jit"),
        (style.addrs, "--addrs"),
        (!style.skip_after.is_empty(), "--skip-after"),
        (weighing.samples, "--samples"),
    ];
    for (is_given, flag) in idle {
        let message = format!("{flag} has no effect with --merge; give it when you fold");
        cli::refuse([(is_given, message.as_str())])?;
    }
    let tid = style.tid || style.roots.has(&Key::Tid);
    let pid = style.pid || tid || style.roots.has(&Key::Pid) || style.roots.has(&Key::Process);
    let keep = Keep { cpu: style.roots.has(&Key::Cpu), pid, tid };
    let mut events = Events::all(weighing);
    let mut merger = Merger::new(keep, session.budget());
    session.inputs.each_record(|record| {
        if Loss::is_one(record) || events.keeps(record)? { merger.add(record) } else { Ok(()) }
    })?;
    events.warn(session.diagnostics());
    merger.finish(session.out())
}
