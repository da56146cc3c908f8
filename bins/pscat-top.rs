//! pscat-top: rank functions, files or threads by what they cost.

use std::path::PathBuf;

use pscat::cli::common::{BY, EVENT, FORMAT, GUARD, LIMIT, SAMPLES, set_event};
use pscat::cli::{self, Argument, Common, Flag, Role, Session, Tool};
use pscat::format::Need;
use pscat::io::valid_unicode;
use pscat::output::top::{Inventory, Ratios, Sort, Timeline, Top};
use pscat::profile::key::Key;
use pscat::profile::{Events, Weighing};
use pscat::table::Printer;
use pscat::{Error, Result};

#[derive(Default)]
struct Options {
    sort: Option<Sort>,
    ratio: Option<Vec<u8>>,
    per: Option<Vec<u8>>,
    name: Option<String>,
    min_per: Option<i128>,
    summary: bool,
    timeline: bool,
    interval: Option<u64>,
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
        Flag::value("sort", "COLUMN", "self (default), total, samples or name", set_sort)
            .choices(&["self", "total", "samples", "name"]),
        Flag::value("ratio", "EVENT", "rank by the sum of this event", |o, v| {
            set_event(&mut o.ratio, v)
        }),
        Flag::value("per", "EVENT", "divided by the sum of this one", |o, v| {
            set_event(&mut o.per, v)
        }),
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
    common: &[BY, LIMIT, FORMAT, GUARD, EVENT, SAMPLES],
};

fn set_sort(options: &mut Options, word: Argument) -> Result<()> {
    word.one_of(SORTS).map(|sort| options.sort = Some(sort))
}

fn set_timeline(options: &mut Options, interval: Option<Argument>) -> Result<()> {
    (options.timeline, options.interval) = (true, interval.map(|time| time.nanos()).transpose()?);
    if options.interval == Some(0) { Err(Error::usage("the interval is zero")) } else { Ok(()) }
}

/// Refuses a flag that would have no effect.
fn check(
    o: &Options,
    Common { keys, weighing, limit, .. }: &Common,
    paths: &[PathBuf],
) -> Result<()> {
    let (ratio, listing) = (o.ratio.is_some(), o.summary || o.timeline);
    let mixes_events = keys.has(&Key::Event) && weighing.event.is_none();
    let is_interval = |path: &PathBuf| {
        let number = path.to_str().map(|text| text.trim_end_matches(['n', 'u', 'm', 's']));
        number.is_some_and(|number| number.parse::<f64>().is_ok()) && !path.exists()
    };
    let lost_interval = o.timeline && o.interval.is_none() && paths.iter().any(is_interval);
    cli::refuse([
        (lost_interval, "an interval needs an equals sign, as in --timeline=10ms"),
        (ratio != o.per.is_some(), "--ratio and --per need each other"),
        (ratio && listing || o.summary && o.timeline, "choose --ratio, --summary or --timeline"),
        (ratio && o.ratio == o.per, "--ratio and --per name the same event"),
        (ratio && keys.has(&Key::Event), "a ratio needs both events; leave event out of --by"),
        (!ratio && (o.name.is_some() || o.min_per.is_some()), "--name and --min-per need --ratio"),
        (ratio && weighing.event.is_some(), "--ratio and --per take the place of --event"),
        ((ratio || listing) && o.sort.is_some(), "--sort is only for the plain ranking"),
        (listing && limit.is_some(), "-n is not for --summary or --timeline"),
        (o.summary && keys.is_given(), "--summary is always by comm; leave out --by"),
        (o.timeline && mixes_events, "a timeline is of one event; choose it with --event"),
    ])
}

fn main() -> std::process::ExitCode {
    TOP.run(|o, session| {
        check(&o, &session.common, &session.inputs.paths)?;
        let Common { keys, weighing, .. } = &session.common;
        let printer = session.printer(keys)?;
        if !o.summary && !o.timeline {
            session.only_adds_up_by(keys);
        }
        if o.ratio.is_some() {
            return ratios(&o, &printer, session);
        }
        if o.summary {
            return summary(&printer, session);
        }
        let mut events =
            Events::for_keys(weighing.clone(), keys).with_footer(printer.format.is_for_people());
        if o.timeline {
            session.ask_for(Need::Growth);
            events = events.over_time();
            let start = |budget: &_| Timeline::new(keys, weighing, o.interval, BUCKETS, budget);
            let timeline = session.summarize(&mut events, start, |timeline, record, weighed| {
                timeline.add(record, weighed.weight)
            })?;
            timeline.warn(session.diagnostics());
            printer.timeline(timeline, &events)
        } else {
            let top = session.summarize(&mut events, |budget| Top::new(keys, budget), Top::add)?;
            top.warn(session.diagnostics());
            printer.top(top, &events, o.sort.unwrap_or_default())
        }
    })
}

fn summary(printer: &Printer<'_>, session: &Session) -> Result<()> {
    let mut events = Events::all(session.common.weighing.clone());
    let mut inventory = Inventory::new(session.budget());
    session
        .inputs
        .each_record(|record| if events.keeps(record)? { inventory.add(record) } else { Ok(()) })?;
    events.warn(session.diagnostics());
    printer.inventory(inventory)
}

fn ratios(o: &Options, printer: &Printer<'_>, session: &Session) -> Result<()> {
    let Common { keys, weighing, .. } = &session.common;
    let events = [&o.ratio, &o.per].map(|it| Weighing { event: it.clone(), ..weighing.clone() });
    let [above, below] = events
        .each_ref()
        .map(|side| valid_unicode(side.event.as_deref().unwrap_or_default()).into_owned());
    let name = o.name.clone().unwrap_or(format!("{above}_ratio"));
    let is_key = keys.as_slice().iter().any(|key| key.word() == name);
    cli::refuse([(is_key || name == above || name == below, "--name is that of another column")])?;
    let mut ratios = Ratios::new(keys, events, printer.format.is_for_people(), session.budget());
    session.inputs.each_record(|record| ratios.add(record))?;
    ratios.warn(session.diagnostics());
    printer.ratios(ratios, [above, below, name], o.min_per)
}
