//! pscat-hist: show how the values of each group are distributed.

use pscat::cli::{Flag, Role, Session, Tool};
use pscat::summary::hist::{Distributions, Order};
use pscat::summary::key::{Key, Keys, Printer};
use pscat::summary::table::TableFormat;
use pscat::summary::table::csv::Guard;
use pscat::summary::{Events, Weighing, Weighs};
use pscat::{Result, tally};

#[derive(Default)]
struct Options {
    keys: Keys,
    order: Order,
    limit: Option<usize>,
    histogram: bool,
    format: TableFormat,
    guard: Guard,
    weighing: Weighing,
}

impl Weighs for Options {
    fn weighing(&mut self) -> &mut Weighing {
        &mut self.weighing
    }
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
        Flag::value(
            "by",
            "KEY[,KEY]",
            "event (default), symbol, dso, source, comm, process,\n\
             pid, tid, cpu, category, tag:NAME or field:NAME",
            |o: &mut Options, v| o.keys.add(&v),
        )
        .choices(Key::WORDS),
        Flag::switch("histogram", "count the values in each power of two", |o| o.histogram = true),
        Flag::value(
            "sort",
            "COLUMN",
            "sum (default), count, mean, p50, p90, p99, max or name",
            |o: &mut Options, v| v.one_of(ORDERS).map(|order| o.order = order),
        )
        .choices(&["sum", "count", "mean", "p50", "p90", "p99", "max", "name"]),
        Flag::value(
            "limit",
            "N",
            "print N groups (default 25; 0 for all)",
            |o: &mut Options, v| v.integer().map(|groups| o.limit = Some(groups)),
        )
        .short('n'),
        Flag::value(
            "format",
            "FORMAT",
            "table (default), markdown, tsv, csv or json",
            |o: &mut Options, v| TableFormat::parse(&v).map(|format| o.format = format),
        )
        .choices(TableFormat::WORDS),
        Guard::flag(|o| o.guard = Guard::Off),
        Weighing::event_flag("take the values of this event alone"),
    ],
};

fn main() -> std::process::ExitCode {
    HIST.run(summarize)
}

fn summarize(o: Options, session: &Session) -> Result<()> {
    let format = o.format.with_guard(o.guard)?;
    let keys = if o.keys.is_given() { o.keys } else { Keys::new([Key::Event]) };
    let mut events = Events::for_keys(o.weighing, &keys).with_footer(format.is_for_people());
    let start = || Distributions::new(&keys, tally::budget(session.memory()));
    let groups = session.summarize(&mut events, start, |groups, record, _| groups.add(record))?;
    groups.warn(session.diagnostics());

    let printer = Printer { out: session.out(), format, keys: &keys, limit: o.limit.unwrap_or(25) };
    if o.histogram {
        printer.histograms(groups, &events, o.order)
    } else {
        printer.percentiles(groups, &events, o.order)
    }
}
