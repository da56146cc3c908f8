//! pscat-diff: show what changed since earlier runs, or raise an alarm if it got worse.

use pscat::Result;
use pscat::cli::common::{BY, EVENT, FORMAT, GUARD, LIMIT, SAMPLES};
use pscat::cli::comparing::*;
use pscat::cli::{self, Common, Flag, Role, Session, Tool};
use pscat::compare::{
    self, Collector, Comparison, Costs, Gate, LeftOut, Method, Pairs, RunReader, Runs,
};

#[derive(Default)]
struct Options {
    folded: bool,
}

const DIFF: Tool<Options> = Tool {
    name: "pscat-diff",
    about: "show what changed since earlier runs, or gate on it",
    role: Role::Summary,
    operands: "--base FILE [NEW]",
    example: "pscat-diff --gate --base history/ tonight.rec",
    flags: &[Flag::switch("folded", "print stacks for a differential flame graph", |o| {
        o.folded = true
    })],
    common: &[
        BASE,
        NEW,
        BY.help("group as pscat-top does"),
        TOTAL,
        SHARES,
        PER_TAG,
        NO_NORMALIZE,
        EVENT,
        SAMPLES,
        LIMIT,
        FORMAT,
        GUARD.help(""),
        GATE.help("print only regressions, and then exit 3"),
        SIGMAS.help("a regression is N times the noise (3),"),
        MIN_SHARE.help("this much of the total (1 to 2),"),
        MIN_KERNEL,
        MIN_GROWTH.help("and this much of its own cost (10 or 5)"),
        MIN_RUNS.help("the gate needs N baselines (3),"),
        MIN_SAMPLES,
        MIN_SIZE,
    ],
};

fn main() -> std::process::ExitCode {
    DIFF.run(|o, session| {
        let (method, comparing) = (session.common.method()?, &session.common.comparing);
        let (gate, printer) =
            (comparing.thresholds(Gate::default()), session.printer(&method.keys)?);
        check(&o, &gate, session)?;
        session.only_adds_up_by(&method.keys);
        if o.folded {
            let (runs, pairs) =
                read(&method, &gate, Pairs::new(&method, session.budget()), session)?;
            compare::warn_of_losses(runs.all(), session.diagnostics());
            return pairs.finish(&runs, session.diagnostics(), |stack, [base, new]| {
                session.out().write(stack)?;
                writeln!(session.out(), " {base} {new}")
            });
        }
        let (mut runs, costs) =
            read(&method, &gate, Costs::new(&method, session.budget()), session)?;
        gate.screen(&mut runs);
        LeftOut::warn(&runs.left_out, session.diagnostics());
        if !comparing.gate {
            if !printer.format.is_for_people() {
                compare::warn_of_losses(runs.all(), session.diagnostics());
            }
            return printer.changes(Comparison::new(costs, &runs)?, &runs);
        }
        gate.check(&runs)?;
        if printer.regressions(Comparison::new(costs, &runs)?, &runs, &gate)? {
            session.trip();
        }
        Ok(())
    })
}

fn check(o: &Options, thresholds: &Gate, session: &Session) -> Result<()> {
    let Common { keys, limit, format, comparing, .. } = &session.common;
    let (Comparing { bases, news, total, gate, .. }, operands) = (comparing, &session.inputs.paths);
    let has_table = keys.is_given() || *total || limit.is_some() || format.is_some() || *gate;
    cli::refuse([
        (bases.is_empty(), "name the earlier run with --base"),
        (operands.len() > 1, "give each baseline its own --base, and each new run its own --new"),
        (!operands.is_empty() && !news.is_empty(), "give each run its own --base or --new"),
        (o.folded && has_table, "--folded takes none of --by, --total, -n, --format and --gate"),
        (!gate && *thresholds != Gate::default(), "the thresholds need --gate"),
    ])
}

fn read<C: Collector>(
    method: &Method,
    gate: &Gate,
    collector: C,
    session: &Session,
) -> Result<(Runs, C)> {
    let (o, diagnostics) = (&session.common.comparing, session.diagnostics());
    let news = if o.news.is_empty() {
        session.inputs.all()
    } else {
        compare::run_files(&o.news, diagnostics)?
    };
    // A script asks whether a run is fit to be judged by giving it as its own only baseline.
    let is_check = gate.min_runs == 1
        && matches!(&o.bases[..], [only] if only.is_file())
        && o.news.is_empty()
        && session.inputs.paths.is_empty();
    let bases =
        if is_check { o.bases.clone() } else { compare::base_files(&o.bases, &news, diagnostics)? };
    let mut reader = RunReader::new(method, collector, diagnostics);
    for path in &news {
        match news.len() {
            1 => session.inputs.read_records(path, |input| reader.read_new(input))?,
            _ => session
                .inputs
                .carry_on(session.inputs.read_records(path, |input| reader.read_one_new(input)))?,
        }
    }
    for path in &bases {
        session.inputs.carry_on(session.inputs.read_records(path, |input| reader.read(input)))?;
    }
    reader.finish()
}
