//! pscat-diff: show what changed since earlier runs, or raise an alarm if it got worse.

use std::path::PathBuf;

use pscat::cli::{self, Flag, Role, Session, Tool};
use pscat::summary::diff::{
    self, Collector, Comparison, Costs, Gate, Gated, LeftOut, Method, Pairs, RunReader, Runs, Scale,
};
use pscat::summary::key::{Key, Printer};
use pscat::summary::table::TableFormat;
use pscat::summary::{Weighing, Weighs};
use pscat::{Result, tally};

#[derive(Default)]
struct Options {
    bases: Vec<PathBuf>,
    news: Vec<PathBuf>,
    method: Method,
    shares: bool,
    limit: Option<usize>,
    format: Option<TableFormat>,
    folded: bool,
    gate: bool,
    thresholds: Gate,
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

const DIFF: Tool<Options> = Tool {
    name: "pscat-diff",
    about: "show what changed since earlier runs, or gate on it",
    role: Role::Summary,
    operands: "--base FILE [NEW]",
    example: "pscat-diff --gate --base history/ tonight.rec",
    flags: &[
        Flag::value("base", "FILE", "an earlier run or a directory of them; repeatable", |o, v| {
            o.bases.push(v.into_path());
            Ok(())
        }),
        Flag::value("new", "FILE", "the same for new runs, in place of NEW", |o, v| {
            o.news.push(v.into_path());
            Ok(())
        }),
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
        Weighing::event_flag("compare this event instead of the main one"),
        Options::SAMPLES_FLAG,
        Flag::value("limit", "N", "print N rows (default 25; 0 for all)", |o: &mut Options, v| {
            v.integer().map(|rows| o.limit = Some(rows))
        })
        .short('n'),
        Flag::value(
            "format",
            "FORMAT",
            "table, markdown, tsv, csv or json",
            |o: &mut Options, v| TableFormat::parse(&v).map(|format| o.format = Some(format)),
        )
        .choices(TableFormat::WORDS),
        Flag::switch("folded", "print stacks for a differential flame graph", |o| o.folded = true),
        Flag::switch("gate", "print only regressions, and then exit 3", |o| o.gate = true),
        Gate::sigmas_flag("a regression is N times the noise (3),"),
        Gate::min_share_flag("this much of the total (1 to 2),"),
        Gate::min_kernel_flag("or this much if it is in the kernel (10),"),
        Gate::min_growth_flag("and this much of its own cost (10 or 5)"),
        Gate::min_runs_flag("the gate needs N baselines (3),"),
        Gate::min_samples_flag("N samples in each run (100),"),
        Gate::min_size_flag("and this much of the usual total (20)"),
    ],
};

fn main() -> std::process::ExitCode {
    DIFF.run(|mut o, session| {
        check(&o, session.paths())?;
        if o.shares {
            o.method.scale = Scale::Shares;
        }
        let (out, budget) = (session.out(), tally::budget(session.memory()));
        if o.folded {
            let (runs, pairs) = read(&o, Pairs::new(&o.method, budget), session)?;
            diff::print::warn_of_losses(runs.all(), session.diagnostics());
            return pairs.finish(&runs, session.diagnostics(), |stack, [base, new]| {
                out.write(stack)?;
                writeln!(out, " {base} {new}")
            });
        }
        let (mut runs, costs) = read(&o, Costs::new(&o.method, budget), session)?;
        o.thresholds.screen(&mut runs);
        LeftOut::warn(&runs.left_out, session.diagnostics());
        let (format, limit) = (o.format.unwrap_or_default(), o.limit.unwrap_or(25));
        let printer = Printer { out, format, keys: &o.method.keys, limit };
        if !o.gate {
            if !format.is_for_people() {
                diff::print::warn_of_losses(runs.all(), session.diagnostics());
            }
            return printer.changes(Comparison::new(costs, &runs)?, &runs);
        }
        o.thresholds.check(&runs)?;
        if printer.regressions(Comparison::new(costs, &runs)?, &runs, &o.thresholds)? {
            session.trip();
        }
        Ok(())
    })
}

fn check(o: &Options, new: &[PathBuf]) -> Result<()> {
    let Method { keys, total, scale, .. } = &o.method;
    let has_table = keys.is_given() || *total || o.limit.is_some() || o.format.is_some() || o.gate;
    cli::refuse([
        (o.bases.is_empty(), "name the earlier run with --base"),
        (new.len() > 1, "give each baseline its own --base, and each new run its own --new"),
        (!new.is_empty() && !o.news.is_empty(), "give each run its own --base or --new"),
        (o.shares && *scale != Scale::Absolute, "choose --shares or --per-tag"),
        (o.folded && has_table, "--folded takes none of --by, --total, -n, --format and --gate"),
        (!o.gate && o.thresholds != Gate::default(), "the thresholds need --gate"),
    ])
}

fn read<C: Collector>(o: &Options, collector: C, session: &Session) -> Result<(Runs, C)> {
    let diagnostics = session.diagnostics();
    let news =
        if o.news.is_empty() { session.inputs() } else { diff::run_files(&o.news, diagnostics)? };
    // A script asks whether a run is fit to be judged by giving it as its own only baseline.
    let is_check = o.thresholds.min_runs == 1
        && matches!(&o.bases[..], [only] if only.is_file())
        && o.news.is_empty()
        && session.paths().is_empty();
    let bases =
        if is_check { o.bases.clone() } else { diff::base_files(&o.bases, &news, diagnostics)? };
    let mut reader = RunReader::new(&o.method, collector, diagnostics);
    for path in &news {
        match news.len() {
            1 => session.read_records(path, |input| reader.read_new(input))?,
            _ => {
                session.carry_on(session.read_records(path, |input| reader.read_one_new(input)))?
            }
        }
    }
    for path in &bases {
        session.carry_on(session.read_records(path, |input| reader.read(input)))?;
    }
    reader.finish()
}
