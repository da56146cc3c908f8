//! pscat-versus: run two commands until it is known which is slower, and where.

use std::io::IsTerminal;
use std::path::PathBuf;
use std::time::Duration;

use pscat::cli::common::{FORMAT, LIMIT};
use pscat::cli::{self, Flag, Role, Session, Tool};
use pscat::compare::Verdict;
use pscat::compare::versus::{Judgement, Keeper, Pair, Setting, Trial};
use pscat::io::{plural, valid_unicode};
use pscat::launch::{self, Recorder, Runner};
use pscat::output::versus::{advice, grounds};
use pscat::{Error, Result};

#[derive(Default)]
struct Options {
    time: Option<Duration>,
    pairs: Option<usize>,
    min_change: Option<f64>,
    together: bool,
    recorder: Option<Recorder>,
    keep: Option<PathBuf>,
    replay: Option<PathBuf>,
}

const VERSUS: Tool<Options> = Tool {
    name: "pscat-versus",
    about: "run two commands until it is known which is slower, and where",
    role: Role::Summary,
    operands: "'OLD COMMAND' 'NEW COMMAND'",
    example: "pscat-versus 'old/bench --size 5' 'new/bench --size 5'",
    flags: &[
        Flag::value("time", "TIME", "give up after this long (default 60s)", |o, time| {
            o.time = Some(Duration::from_nanos(time.nanos()?));
            cli::refuse([(o.time == Some(Duration::ZERO), "the time is zero")])
        }),
        Flag::value("pairs", "N", "run N pairs, however sure it is before", |o, count| {
            o.pairs = Some(count.integer()?);
            cli::refuse([(o.pairs == Some(0), "the number is zero")])
        }),
        Flag::value("min-change", "PERCENT", "a smaller change is of no interest", |o, size| {
            size.without_suffix("%").amount().map(|size| o.min_change = Some(size / 100.0))
        }),
        Flag::switch("together", "run both at once on one CPU: far less noise", |o| {
            o.together = true
        }),
        Flag::value("recorder", "NAME", "as for pscat-run", |o: &mut Options, name| {
            Recorder::named(&name).map(|it| o.recorder = Some(it))
        })
        .choices(Recorder::NAMES),
        Flag::path("keep", "DIR", "save the runs, for pscat-report", |o, dir| o.keep = Some(dir)),
        Flag::path("replay", "DIR", "judge the runs saved there instead", |o, dir| {
            o.replay = Some(dir)
        }),
    ],
    common: &[
        FORMAT.help("table (default), markdown or json").choices(&["table", "markdown", "json"]),
        LIMIT,
    ],
};

fn main() -> std::process::ExitCode {
    launch::serve_as_stopwatch().unwrap_or_else(|| {
        VERSUS.run(|o, session| {
            let printer = session.printer(&session.common.keys)?;
            let (trial, judgement) = match &o.replay {
                Some(directory) => replay(&o, directory, session),
                None => run(&o, session),
            }?;
            session.diagnostics().erase_progress();
            printer.versus(&trial, &judgement)?;
            session.out().flush()?;
            match judgement.verdict {
                Verdict::Slower => session.trip(),
                Verdict::Undecided => session
                    .diagnostics()
                    .warn("the verdict", format!("undecided; {}", advice(&trial))),
                Verdict::Faster | Verdict::Same { .. } => {}
            }
            Ok(())
        })
    })
}

impl Options {
    fn time(&self) -> Duration {
        self.time.unwrap_or(if self.pairs.is_some() {
            Duration::MAX
        } else {
            Duration::from_secs(60)
        })
    }
}

fn run(o: &Options, session: &Session) -> Result<(Trial, Judgement)> {
    let [old, new] = &session.inputs.paths[..] else {
        return Err(Error::usage("give two commands, each in quotes"));
    };
    let commands = [old, new].map(|command| command.as_os_str());
    let is_blank = commands.iter().any(|it| it.as_encoded_bytes().trim_ascii().is_empty());
    cli::refuse([(is_blank, "a command is empty")])?;
    let mut keeper = o.keep.as_deref().map(Keeper::new).transpose()?;
    let mut runner =
        Runner::new(commands, o.recorder, o.together, o.time(), session.diagnostics())?;
    show_progress("warming up", session);
    runner.warm_up()?;
    let commands = commands.map(|command| valid_unicode(command.as_encoded_bytes()).into());
    let setting = Setting { commands, together: o.together, unrecorded: runner.unrecorded.clone() };
    let judged = judge(o, setting.clone(), session, || {
        let pair = runner.pair()?;
        keeper.iter_mut().zip(pair.clone()).try_for_each(|(keeper, pair)| keeper.add(pair))?;
        Ok(pair)
    });
    keeper.map_or(Ok(()), |keeper| keeper.finish(&setting))?;
    if runner.is_terminated() {
        session.diagnostics().fail("SIGTERM ended the runs");
    }
    judged
}

fn replay(
    o: &Options,
    directory: &std::path::Path,
    session: &Session,
) -> Result<(Trial, Judgement)> {
    let is_for_running = o.together || o.recorder.is_some() || o.keep.is_some();
    cli::refuse([
        (!session.inputs.paths.is_empty(), "choose two commands or --replay"),
        (is_for_running, "--replay takes none of --together, --recorder and --keep"),
    ])?;
    let (setting, pairs) = Keeper::read(directory)?;
    // Unless a limit is given, all that was run counts.
    let time = o.time.or(Some(Duration::MAX));
    let (o, mut pairs) = (Options { time, keep: None, replay: None, ..*o }, pairs.into_iter());
    judge(&o, setting, session, || Ok(pairs.next()))
}

/// Takes pairs until the verdict is settled, or they or the time run out.
fn judge(
    o: &Options,
    setting: Setting,
    session: &Session,
    mut next: impl FnMut() -> Result<Option<Pair>>,
) -> Result<(Trial, Judgement)> {
    let mut trial = Trial::new(setting, o.min_change, session.budget());
    while trial.has_time(o.time().as_secs_f64()) && Some(trial.pairs.len()) != o.pairs {
        let Some(pair) = next()? else { break };
        trial.add(pair)?;
        if trial.is_look_due() {
            let judgement = trial.look()?;
            if judgement.is_settled && o.pairs.is_none() {
                return Ok((trial, judgement));
            }
            let (pairs, seconds) = (plural(trial.pairs.len(), "pair"), trial.seconds());
            show_progress(
                &format!("{pairs}, {seconds:.0} s: {}", grounds(&trial, &judgement)),
                session,
            );
        }
    }
    trial.conclude().map(|judgement| (trial, judgement))
}

fn show_progress(text: &str, session: &Session) {
    if std::io::stderr().is_terminal() {
        session.diagnostics().show_progress(text);
    }
}
