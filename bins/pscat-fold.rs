//! pscat-fold: add records up into folded stacks, or into merged records.

use pscat::Result;
use pscat::cli::{self, Flag, Role, Session, Tool};
use pscat::record::Loss;
use pscat::summary::fold::{Folder, Root, Style, folded};
use pscat::summary::merge::{Keep, Merger};
use pscat::summary::{Events, Weighing, Weighs};
use pscat::tally::{self, Stacks};

#[derive(Default)]
struct Options {
    style: Style,
    weighing: Weighing,
    merge: bool,
    wants_addr2line: bool,
}

impl Weighs for Options {
    fn weighing(&mut self) -> &mut Weighing {
        &mut self.weighing
    }
}

const FOLD: Tool<Options> = Tool {
    name: "pscat-fold",
    about: "add records up into folded stacks for a flame graph",
    role: Role::Summary,
    operands: "[FILE]...",
    example: "perf script | pscat | pscat-fold --all | flamegraph.pl > cpu.svg",
    flags: &[
        Weighing::event_flag("fold this event (default: the main one)").alias("event-filter"),
        Options::SAMPLES_FLAG,
        Flag::switch("pid", "add the pid to the thread name", |o| o.style.pid = true),
        Flag::switch("tid", "add the pid and the tid", |o| o.style.tid = true),
        Flag::switch("no-comm", "leave out the thread name", |o| o.style.no_comm = true),
        Flag::value(
            "root",
            "KEY",
            "add a root frame: category, cpu, event,\ntag:NAME or field:NAME",
            |o: &mut Options, v| {
                v.list().try_for_each(|key| Root::parse(&key).map(|root| o.style.roots.push(root)))
            },
        )
        .choices(&["category", "cpu", "event", "tag:", "field:"]),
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
};

fn main() -> std::process::ExitCode {
    FOLD.run(|options, session| {
        if options.wants_addr2line {
            let message = "--inline and --context do nothing here: `perf script --inline` supplies \
                inlined frames, and with `perf script -F+srcline,+ip,+sym,+dso`, --srcline adds \
                their lines";
            session.warn("options", message);
        }
        let Style { no_comm, pid, tid, .. } = options.style;
        cli::refuse([(
            no_comm && (pid || tid),
            "--pid and --tid add to the name that --no-comm drops",
        )])?;
        if options.merge { merge(options, session) } else { fold(options, session) }
    })
}

fn fold(options: Options, session: &Session) -> Result<()> {
    let events = if options.style.roots.contains(&Root::Event) { Events::all } else { Events::one };
    let mut events = events(options.weighing).of_stacks();
    let budget = tally::budget(session.memory());
    let start = || (Folder::new(options.style.clone()), Stacks::new(budget));
    let (folder, stacks) =
        session.summarize(&mut events, start, |(folder, stacks), record, it| {
            folder.push(record, stacks)?;
            stacks.add([it.weight])
        })?;
    folder.finish(session.diagnostics());
    folded::write(stacks, session.out(), session.diagnostics())
}

fn merge(Options { style, weighing, .. }: Options, session: &Session) -> Result<()> {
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
    let keep =
        Keep { cpu: style.roots.contains(&Root::Cpu), pid: style.pid || style.tid, tid: style.tid };
    let mut events = Events::all(weighing);
    let mut merger = Merger::new(keep, tally::budget(session.memory()));
    session.each_record(|record| {
        if Loss::is_one(record) || events.keeps(record)? { merger.add(record) } else { Ok(()) }
    })?;
    events.warn(session.diagnostics());
    merger.finish(session.out())
}
