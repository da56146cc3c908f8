//! pscat-trend: show each function's cost over many runs, or raise an alarm if it has risen.

use pscat::cli::common::{BY, EVENT, FORMAT, GUARD, LIMIT, SAMPLES};
use pscat::cli::comparing::*;
use pscat::cli::{self, Role, Session, Tool};
use pscat::compare::trend::{self, History, Trend};
use pscat::compare::{self, Costs, Gate, LeftOut, Method, RunReader, Runs};
use pscat::{Error, Result};

const TREND: Tool<()> = Tool {
    name: "pscat-trend",
    about: "show costs over many runs, with their steps and slow drifts",
    role: Role::Summary,
    operands: "[FILE|DIR]...",
    example: "pscat-trend history/",
    flags: &[],
    common: &[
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
        GATE.help("print only what has risen, and then exit 3"),
        SIGMAS.help("a trend is N times its noise (5),"),
        MIN_SHARE.help("this much of the total (1),"),
        MIN_KERNEL,
        MIN_GROWTH.help("and this much of its own cost (10)"),
        MIN_RUNS.help("the gate needs N runs (5),"),
        MIN_SAMPLES,
        MIN_SIZE,
    ],
};

fn main() -> std::process::ExitCode {
    TREND.run(|(), session| {
        let (method, o) = (session.common.method()?, &session.common.comparing);
        let (thresholds, printer) =
            (o.thresholds(trend::thresholds()), session.printer(&method.keys)?);
        let needs = |gate: &Gate| (gate.min_runs, gate.min_samples, gate.min_size);
        cli::refuse([(
            !o.gate && needs(&thresholds) != needs(&trend::thresholds()),
            "--min-runs, --min-samples and --min-size need --gate",
        )])?;
        session.only_adds_up_by(&method.keys);
        let Some((runs, costs)) = read(&method, session)? else {
            let no_runs = Error::invalid("there are no runs; name their files, or their directory");
            return if session.diagnostics().has_failed() { Ok(()) } else { Err(no_runs) };
        };
        let mut history = History::new(&runs, &thresholds);
        if o.gate {
            history.leave_out_small_runs(&thresholds);
        }
        LeftOut::warn(&history.left_out, session.diagnostics());
        if let Some(warning) = &history.warning {
            session.diagnostics().warn("dates", warning);
        }
        let trend = Trend::new(costs, &history, &thresholds)?;
        if !o.gate {
            if !printer.format.is_for_people() {
                compare::warn_of_losses(history.order.iter().copied(), session.diagnostics());
            }
            return printer.trends(trend);
        }
        history.check(&thresholds)?;
        if printer.rises(trend)? {
            session.trip();
        }
        Ok(())
    })
}

fn read(method: &Method, session: &Session) -> Result<Option<(Runs, Costs)>> {
    let costs = Costs::new(method, session.budget());
    let mut reader = RunReader::new(method, costs, session.diagnostics());
    for path in compare::run_files(&session.inputs.all(), session.diagnostics())? {
        session
            .inputs
            .carry_on(session.inputs.read_records(&path, |input| reader.read_one_new(input)))?;
    }
    Ok(reader.finish_any())
}
