//! pscat-trend: show each function's cost over many runs, or raise an alarm if it has risen.

use pscat::cli::{self, Flag, Role, Session, Tool};
use pscat::summary::diff::{self, Costs, Gate, Gated, LeftOut, Method, RunReader, Runs, Scale};
use pscat::summary::key::{Key, Printer};
use pscat::summary::table::TableFormat;
use pscat::summary::trend::{self, History, Trend};
use pscat::summary::{Weighing, Weighs};
use pscat::{Error, Result, tally};

struct Options {
    method: Method,
    shares: bool,
    limit: usize,
    format: TableFormat,
    gate: bool,
    thresholds: Gate,
}

impl Default for Options {
    fn default() -> Options {
        Options {
            method: Method::default(),
            shares: false,
            limit: 25,
            format: TableFormat::default(),
            gate: false,
            thresholds: trend::thresholds(),
        }
    }
}

impl Gated for Options {
    fn thresholds(&mut self) -> &mut Gate {
        &mut self.thresholds
    }
}

impl Weighs for Options {
    fn weighing(&mut self) -> &mut Weighing {
        &mut self.method.weighing
    }
}

const TREND: Tool<Options> = Tool {
    name: "pscat-trend",
    about: "show costs over many runs, with their steps and slow drifts",
    role: Role::Summary,
    operands: "[FILE|DIR]...",
    example: "pscat-trend history/",
    flags: &[
        Flag::value("by", "KEY[,KEY]", "group as pscat-top does", |o: &mut Options, v| {
            o.method.keys.add(&v)
        })
        .choices(Key::WORDS),
        Flag::switch("total", "include what each function calls", |o| o.method.total = true),
        Flag::switch("shares", "divide each run by its total", |o| o.shares = true),
        Flag::value("per-tag", "NAME", "divide each run by the number in this tag", |o, v| {
            o.method.scale = Scale::PerTag(v.into_bytes());
            Ok(())
        }),
        Flag::switch("no-normalize", "keep names as they are", |o| o.method.verbatim = true),
        Weighing::event_flag("follow this event instead of the main one"),
        Options::SAMPLES_FLAG,
        Flag::value("limit", "N", "print N rows (default 25; 0 for all)", |o: &mut Options, v| {
            v.integer().map(|rows| o.limit = rows)
        })
        .short('n'),
        Flag::value(
            "format",
            "FORMAT",
            "table, markdown, tsv, csv or json",
            |o: &mut Options, v| TableFormat::parse(&v).map(|format| o.format = format),
        )
        .choices(TableFormat::WORDS),
        Flag::switch("gate", "print only what has risen, and then exit 3", |o| o.gate = true),
        Gate::sigmas_flag("a trend is N times its noise (5),"),
        Gate::min_share_flag("this much of the total (1),"),
        Gate::min_kernel_flag("or this much if it is in the kernel (10),"),
        Gate::min_growth_flag("and this much of its own cost (10)"),
        Gate::min_runs_flag("the gate needs N runs (5),"),
        Gate::min_samples_flag("N samples in each (100),"),
        Gate::min_size_flag("and this much of the usual total (20)"),
    ],
};

fn main() -> std::process::ExitCode {
    TREND.run(|mut o, session| {
        check(&o)?;
        if o.shares {
            o.method.scale = Scale::Shares;
        }
        let Some((runs, costs)) = read(&o.method, session)? else {
            let no_runs = Error::invalid("there are no runs; name their files, or their directory");
            return if session.has_failed() { Ok(()) } else { Err(no_runs) };
        };
        let mut history = History::new(&runs, &o.thresholds);
        if o.gate {
            history.leave_out_small_runs(&o.thresholds);
        }
        LeftOut::warn(&history.left_out, session.diagnostics());
        if let Some(warning) = &history.warning {
            session.diagnostics().warn("dates", warning);
        }
        let Options { format, limit, .. } = o;
        let printer = Printer { out: session.out(), format, keys: &o.method.keys, limit };
        let trend = Trend::new(costs, &history, &o.thresholds)?;
        if !o.gate {
            if !format.is_for_people() {
                diff::print::warn_of_losses(history.order.iter().copied(), session.diagnostics());
            }
            return printer.trends(trend);
        }
        history.check(&o.thresholds)?;
        if printer.rises(trend)? {
            session.trip();
        }
        Ok(())
    })
}

fn check(o: &Options) -> Result<()> {
    let needs = |gate: &Gate| (gate.min_runs, gate.min_samples, gate.min_size);
    cli::refuse([
        (o.shares && o.method.scale != Scale::Absolute, "choose --shares or --per-tag"),
        (
            !o.gate && needs(&o.thresholds) != needs(&trend::thresholds()),
            "--min-runs, --min-samples and --min-size need --gate",
        ),
    ])
}

fn read(method: &Method, session: &Session) -> Result<Option<(Runs, Costs)>> {
    let costs = Costs::new(method, tally::budget(session.memory()));
    let mut reader = RunReader::new(method, costs, session.diagnostics());
    for path in diff::run_files(&session.inputs(), session.diagnostics())? {
        session.carry_on(session.read_records(&path, |input| reader.read_one_new(input)))?;
    }
    Ok(reader.finish_any())
}
