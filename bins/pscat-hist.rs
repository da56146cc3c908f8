//! pscat-hist: show how the values of each group are distributed.

use pscat::Result;
use pscat::cli::common::{BY, EVENT, FORMAT, GUARD, LIMIT};
use pscat::cli::{Common, Flag, Role, Session, Tool};
use pscat::output::hist::{Distributions, Order};
use pscat::profile::Events;
use pscat::profile::key::{Key, Keys};

#[derive(Default)]
struct Options {
    order: Order,
    histogram: bool,
}

const ORDERS: &[(&str, Order)] = &[
    ("sum", Order::Sum),
    ("count", Order::Count),
    ("mean", Order::Mean),
    ("p50", Order::Percentile(50)),
    ("p90", Order::Percentile(90)),
    ("p99", Order::Percentile(99)),
    ("max", Order::Percentile(100)),
    ("name", Order::Name),
];

const HIST: Tool<Options> = Tool {
    name: "pscat-hist",
    about: "show percentiles and histograms of the records' values",
    role: Role::Summary,
    operands: "[FILE]...",
    example: "pscat-data --switches | pscat-wait --syscalls | pscat-hist --by tag:syscall",
    flags: &[
        Flag::switch("histogram", "count the values in each power of two", |o| o.histogram = true),
        Flag::value(
            "sort",
            "COLUMN",
            "sum (default), count, mean, p50, p90, p99, max or name",
            |o: &mut Options, v| v.one_of(ORDERS).map(|order| o.order = order),
        )
        .choices(&["sum", "count", "mean", "p50", "p90", "p99", "max", "name"]),
    ],
    common: &[
        BY.help(
            "event (default), symbol, dso, source, comm, process,\n\
             pid, tid, cpu, category, tag:NAME or field:NAME",
        ),
        LIMIT.help("print N groups (default 25; 0 for all)"),
        FORMAT,
        GUARD,
        EVENT,
    ],
};

fn main() -> std::process::ExitCode {
    HIST.run(summarize)
}

fn summarize(o: Options, session: &Session) -> Result<()> {
    let Common { keys, weighing, .. } = &session.common;
    let keys = if keys.is_given() { keys } else { &Keys::new([Key::Event]) };
    let printer = session.printer(keys)?;
    let mut events =
        Events::for_keys(weighing.clone(), keys).with_footer(printer.format.is_for_people());
    let start = |budget: &_| Distributions::new(keys, budget);
    let groups = session.summarize(&mut events, start, |groups, record, _| groups.add(record))?;
    groups.warn(session.diagnostics());
    if o.histogram {
        printer.histograms(groups, &events, o.order)
    } else {
        printer.percentiles(groups, &events, o.order)
    }
}
