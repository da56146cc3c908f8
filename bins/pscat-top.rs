//! pscat-top: rank functions, files or threads by what they cost.

use std::path::PathBuf;

use pscat::cli::{self, Flag, Role, Session, Tool, Value};
use pscat::io::valid_unicode;
use pscat::summary::key::{Key, Keys, Printer};
use pscat::summary::table::TableFormat;
use pscat::summary::table::csv::Guard;
use pscat::summary::top::{Inventory, Ratios, Sort, Timeline, Top};
use pscat::summary::{Events, Weighing, Weighs};
use pscat::{Error, Result, tally};

#[derive(Default)]
struct Options {
    keys: Keys,
    sort: Option<Sort>,
    limit: Option<usize>,
    format: TableFormat,
    guard: Guard,
    weighing: Weighing,
    ratio: Weighing,
    per: Weighing,
    name: Option<String>,
    min_per: Option<i128>,
    summary: bool,
    timeline: bool,
    interval: Option<u64>,
}

impl Weighs for Options {
    fn weighing(&mut self) -> &mut Weighing {
        &mut self.weighing
    }
}

const SORTS: &[(&str, Sort)] = &[
    ("self", Sort::Own),
    ("total", Sort::Total),
    ("samples", Sort::Samples),
    ("name", Sort::Name),
];

/// A timeline has no more rows than this unless it is given an interval.
const BUCKETS: u64 = 40;

const TOP: Tool<Options> = Tool {
    name: "pscat-top",
    about: "rank functions, files or threads by what they cost",
    role: Role::Summary,
    operands: "[FILE]...",
    example: "perf script | pscat | pscat-top --by comm,symbol --sort total -n 10",
    flags: &[
        Flag::value(
            "by",
            "KEY[,KEY]",
            "symbol (default), dso, source, address, comm,\n\
             process, pid, tid, cpu, event, category,\n\
             tag:NAME or field:NAME",
            |o: &mut Options, v| o.keys.add(&v),
        )
        .choices(Key::WORDS),
        Flag::value("sort", "COLUMN", "self (default), total, samples or name", set_sort)
            .choices(&["self", "total", "samples", "name"]),
        Flag::value("limit", "N", "print N rows (default 25; 0 for all)", set_limit).short('n'),
        Flag::value("format", "FORMAT", "table (default), markdown, tsv, csv or json", set_format)
            .choices(TableFormat::WORDS),
        Guard::flag(|o| o.guard = Guard::Off),
        Weighing::event_flag("add up this event (default: the main one)"),
        Options::SAMPLES_FLAG,
        Flag::value("ratio", "EVENT", "rank by the sum of this event", |o, v| o.ratio.set_event(v)),
        Flag::value("per", "EVENT", "divided by the sum of this one", |o, v| o.per.set_event(v)),
        Flag::value("name", "NAME", "call the ratio's column this", |o, v| {
            o.name = Some(valid_unicode(v.as_bytes()).into());
            Ok(())
        }),
        Flag::value("min-per", "N", "hide ratios whose denominator is less", |o, v| {
            v.integer().map(|least| o.min_per = Some(least))
        }),
        Flag::switch("summary", "list each thread name's CPUs and files", |o| o.summary = true),
        Flag::optional("timeline", "INTERVAL", "draw the weight over time", set_timeline),
    ],
};

fn set_sort(options: &mut Options, word: Value) -> Result<()> {
    word.one_of(SORTS).map(|sort| options.sort = Some(sort))
}

fn set_limit(options: &mut Options, rows: Value) -> Result<()> {
    rows.integer().map(|rows| options.limit = Some(rows))
}

fn set_format(options: &mut Options, word: Value) -> Result<()> {
    TableFormat::parse(&word).map(|format| options.format = format)
}

fn set_timeline(options: &mut Options, interval: Option<Value>) -> Result<()> {
    (options.timeline, options.interval) = (true, interval.map(|time| time.nanos()).transpose()?);
    if options.interval == Some(0) { Err(Error::usage("the interval is zero")) } else { Ok(()) }
}

/// Refuses a flag that would have no effect.
fn check(o: &Options, paths: &[PathBuf]) -> Result<()> {
    let (ratio, listing) = (o.ratio.event.is_some(), o.summary || o.timeline);
    let mixes_events = o.keys.has(&Key::Event) && o.weighing.event.is_none();
    let is_interval = |path: &PathBuf| {
        let number = path.to_str().map(|text| text.trim_end_matches(['n', 'u', 'm', 's']));
        number.is_some_and(|number| number.parse::<f64>().is_ok()) && !path.exists()
    };
    let lost_interval = o.timeline && o.interval.is_none() && paths.iter().any(is_interval);
    cli::refuse([
        (lost_interval, "an interval needs an equals sign, as in --timeline=10ms"),
        (ratio != o.per.event.is_some(), "--ratio and --per need each other"),
        (ratio && listing || o.summary && o.timeline, "choose --ratio, --summary or --timeline"),
        (ratio && o.ratio.event == o.per.event, "--ratio and --per name the same event"),
        (ratio && o.keys.has(&Key::Event), "a ratio needs both events; leave event out of --by"),
        (!ratio && (o.name.is_some() || o.min_per.is_some()), "--name and --min-per need --ratio"),
        (ratio && o.weighing.event.is_some(), "--ratio and --per take the place of --event"),
        ((ratio || listing) && o.sort.is_some(), "--sort is only for the plain ranking"),
        (listing && o.limit.is_some(), "-n is not for --summary or --timeline"),
        (o.summary && o.keys.is_given(), "--summary is always by comm; leave out --by"),
        (o.timeline && mixes_events, "a timeline is of one event; choose it with --event"),
    ])
}

fn main() -> std::process::ExitCode {
    TOP.run(|o, session| {
        check(&o, session.paths())?;
        let (keys, budget) = (&o.keys, tally::budget(session.memory()));
        let limit = o.limit.unwrap_or(25);
        let format = o.format.with_guard(o.guard)?;
        let printer = Printer { out: session.out(), format, keys, limit };
        if o.ratio.event.is_some() {
            return ratios(&o, &printer, budget, session);
        }
        if o.summary {
            return summary(o.weighing.clone(), &printer, budget, session);
        }
        let mut events =
            Events::for_keys(o.weighing.clone(), keys).with_footer(format.is_for_people());
        if o.timeline {
            let start = || Timeline::new(keys, &o.weighing, o.interval, BUCKETS, budget);
            let timeline = session.summarize(&mut events, start, |timeline, record, weighed| {
                timeline.add(record, weighed.weight)
            })?;
            timeline.warn(session.diagnostics());
            printer.timeline(timeline, &events)
        } else {
            let top = session.summarize(&mut events, || Top::new(keys, budget), Top::add)?;
            top.warn(session.diagnostics());
            printer.top(top, &events, o.sort.unwrap_or_default())
        }
    })
}

fn summary(
    weighing: Weighing,
    printer: &Printer<'_>,
    budget: usize,
    session: &Session,
) -> Result<()> {
    let (mut events, mut inventory) = (Events::all(weighing), Inventory::new(budget));
    session
        .each_record(|record| if events.keeps(record)? { inventory.add(record) } else { Ok(()) })?;
    events.warn(session.diagnostics());
    printer.inventory(inventory)
}

fn ratios(o: &Options, printer: &Printer<'_>, budget: usize, session: &Session) -> Result<()> {
    let events = [&o.ratio, &o.per]
        .map(|side| Weighing { event: side.event.clone(), samples: o.weighing.samples });
    let [above, below] = events
        .each_ref()
        .map(|side| valid_unicode(side.event.as_deref().unwrap_or_default()).into_owned());
    let name = o.name.clone().unwrap_or(format!("{above}_ratio"));
    let is_key = o.keys.as_slice().iter().any(|key| key.word() == name);
    cli::refuse([(is_key || name == above || name == below, "--name is that of another column")])?;
    let mut ratios = Ratios::new(&o.keys, events, printer.format.is_for_people(), budget);
    session.each_record(|record| ratios.add(record))?;
    ratios.warn(session.diagnostics());
    printer.ratios(ratios, [above, below, name], o.min_per)
}
