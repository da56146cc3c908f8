//! Runs two commands in pairs, each under pscat-run.

mod activity;
mod samples;
mod stopwatch;

use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::hash::BuildHasher;
use std::io::{Read, Seek, SeekFrom};
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use bstr::ByteSlice;
use foldhash::quality::RandomState;
use rustix::thread::{CpuSet, sched_getaffinity};

pub use self::stopwatch::serve_as_stopwatch;
use self::stopwatch::{Order, Stopwatch};
use super::process::Process;
use super::scratch::Scratch;
use super::watch::Watch;
use super::{Ending, Recorder, cannot, kit, program};
use crate::compare::versus::{Pair, SIDES, Timing};
use crate::io::{Diagnostics, Error, Result, printable};

/// How much of the end of a failed command's output is shown.
const SHOWN_OUTPUT: u64 = 16 << 10;

pub struct Runner<'a> {
    sides: [Side; 2],
    together: bool,
    /// Why the runs are not recorded, if they are not.
    pub unrecorded: Option<String>,
    limit: Duration,
    started: Instant,
    last_pair: Instant,
    watch: Watch,
    diagnostics: &'a Diagnostics,
    _scratch: Scratch,
}

struct Side {
    name: &'static str,
    script: OsString,
    recorder: Recorder,
    stopwatch: Stopwatch,
}

enum Outcome {
    Timed([Timing; 2]),
    /// With its last message.
    RecorderFailed(String),
    /// The time is up, or Ctrl-C came.
    Stopped,
}

impl<'a> Runner<'a> {
    /// The commands are lines for the shell. Nothing runs for longer than `limit` from now.
    pub fn new(
        commands: [&OsStr; 2],
        recorder: Option<Recorder>,
        together: bool,
        limit: Duration,
        diagnostics: &'a Diagnostics,
    ) -> Result<Runner<'a>> {
        let scratch = Scratch::new()?;
        let sides = [0, 1].map(|side| Side {
            name: SIDES[side],
            script: commands[side].into(),
            recorder: recorder.unwrap_or_else(|| program::recorder_for_line(commands[side])),
            stopwatch: Stopwatch(scratch.path(SIDES[side])),
        });
        Ok(Runner {
            sides,
            together,
            unrecorded: None,
            limit,
            started: Instant::now(),
            last_pair: Instant::now(),
            watch: Watch::new(None)?,
            diagnostics,
            _scratch: scratch,
        })
    }

    /// Runs each command once, to fill the caches and to see whether it can be recorded.
    pub fn warm_up(&mut self) -> Result<()> {
        if let Outcome::RecorderFailed(reason) = self.run_both()? {
            let message = format_args!("judging only the totals, with no functions: {reason}");
            self.diagnostics.warn("the recording", message);
            self.unrecorded = Some(reason);
            return self.run_both().map(drop);
        }
        let messages = self.sides.iter().flat_map(Side::messages);
        if let Some(advice) = messages.into_iter().find(|line| line.contains("add --recorder")) {
            self.diagnostics.warn("the recording", advice);
        }
        Ok(())
    }

    /// The next pair, unless it is time to stop. Its records last until the next call.
    pub fn pair(&mut self) -> Result<Option<Pair>> {
        loop {
            match self.run_both()? {
                Outcome::Stopped => return Ok(None),
                Outcome::RecorderFailed(reason) => self
                    .diagnostics
                    .warn("the recording", format_args!("leaving out a pair: {reason}")),
                Outcome::Timed(runs) => {
                    let before = std::mem::replace(&mut self.last_pair, Instant::now());
                    // With few digits, the number comes back from JSON as it was.
                    let seconds = before.elapsed().as_millis() as f64 / 1e3;
                    return Ok(Some(Pair { runs, seconds }));
                }
            }
        }
    }

    /// Whether SIGTERM has come.
    pub fn is_terminated(&self) -> bool {
        self.watch.signalled() == Some(Ending::Terminated)
    }

    /// Flight Recorder takes a second to start, so a JVM is timed in a second run without it.
    fn run_both(&mut self) -> Result<Outcome> {
        let is_recorded = self.unrecorded.is_none();
        let is_costly = is_recorded && self.sides.iter().any(|side| side.recorder == Recorder::Jfr);
        let recorded = match self.run_each(is_recorded)? {
            Outcome::Timed(runs) if is_costly => runs,
            outcome => return Ok(outcome),
        };
        let mut outcome = self.run_each(false)?;
        if let Outcome::Timed(runs) = &mut outcome {
            runs.iter_mut().zip(recorded).for_each(|(run, other)| run.records = other.records);
        }
        Ok(outcome)
    }

    fn run_each(&mut self, is_recorded: bool) -> Result<Outcome> {
        let coin = RandomState::default().hash_one(Instant::now()) as usize;
        let order = [coin % 2, 1 - coin % 2];
        let cpu = self.together.then(|| some_cpu(coin / 2)).transpose()?;
        let mut commands = Vec::new();
        for side in order {
            let together = cpu.map(|cpu| (cpu, SIDES[1 - side].into()));
            commands.push((side, self.sides[side].command(together, is_recorded)?));
        }
        let mut runs = <[Timing; 2]>::default();
        for batch in commands.chunks_mut(if self.together { 2 } else { 1 }) {
            let Some(endings) = self.run_at_once(batch)? else { return Ok(Outcome::Stopped) };
            for ((side, _), ending) in batch.iter().zip(endings) {
                match self.collect(&self.sides[*side], ending)? {
                    Ok(run) => runs[*side] = run,
                    Err(reason) if !is_recorded => return Err(Error::invalid(reason)),
                    Err(reason) => return Ok(Outcome::RecorderFailed(reason)),
                }
            }
        }
        Ok(Outcome::Timed(runs))
    }

    /// How each ended, unless they were stopped.
    fn run_at_once(&mut self, batch: &mut [(usize, Command)]) -> Result<Option<Vec<Ending>>> {
        if self.watch.signalled().is_some() || self.started.elapsed() >= self.limit {
            return Ok(None);
        }
        let started = batch.iter_mut().map(|(_, command)| Process::recorder(command));
        let mut endings = Vec::new();
        for mut process in started.collect::<Result<Vec<_>>>()? {
            self.watch.allow(self.limit.saturating_sub(self.started.elapsed()));
            endings.push(process.run(&self.watch, || ()));
        }
        let is_stopped = endings.contains(&Ending::Stopped) || self.watch.signalled().is_some();
        Ok((!is_stopped).then_some(endings))
    }

    /// The figures of a run that has ended, or else why its recorder failed.
    fn collect(&self, side: &Side, ending: Ending) -> Result<std::result::Result<Timing, String>> {
        let reading = side.stopwatch.reading();
        let own_ending = reading.as_ref().map(|it| ExitStatus::from_raw(it.status).into());
        if let Some(Ending::Failed(how)) = own_ending {
            self.diagnostics.quote_output(&side.end_of_output().unwrap_or_default());
            return Err(Error::invalid(format!("the {} command {how}", side.name)));
        }
        let Some(reading) = reading.filter(|_| ending == Ending::Finished) else {
            return Ok(Err(side.messages().pop().unwrap_or("the recorder ended early".into())));
        };
        let [raw, records] = ["raw", "rec"].map(|extension| side.stopwatch.file(extension));
        let has_samples = samples::rescale(&raw, &records, &reading, side.recorder)?;
        Ok(Ok(Timing { records: has_samples.then_some(records), ..reading.timing }))
    }
}

impl Side {
    fn command(&self, together: Option<(usize, String)>, is_recorded: bool) -> Result<Command> {
        let order = Order { script: self.script.clone(), together };
        let (own, args) = (kit::path("pscat-versus")?, self.stopwatch.set(&order));
        let mut command =
            Command::new(if is_recorded { kit::path("pscat-run")? } else { own.clone() });
        if is_recorded {
            command.args(["--dense", "--recorder", self.recorder.name()]).arg(own);
        }
        let create =
            |extension| File::create(self.stopwatch.file(extension)).map_err(Error::spilling);
        command.args(args.map_err(Error::spilling)?).stdin(Stdio::null());
        command.stdout(create("raw")?).stderr(create("messages")?);
        Ok(command)
    }

    /// What pscat-run said about the last run.
    fn messages(&self) -> Vec<String> {
        let text = fs::read(self.stopwatch.file("messages")).unwrap_or_default();
        text.lines().map(|line| printable(line).trim_start_matches("pscat-run: ").into()).collect()
    }

    fn end_of_output(&self) -> std::io::Result<Vec<u8>> {
        let (mut file, mut end) = (File::open(self.stopwatch.file("output"))?, Vec::new());
        let start = file.metadata()?.len().saturating_sub(SHOWN_OUTPUT);
        file.seek(SeekFrom::Start(start))?;
        file.take(SHOWN_OUTPUT).read_to_end(&mut end)?;
        Ok(end)
    }
}

/// One of the CPUs that this process may use, chosen by `random`.
fn some_cpu(random: usize) -> Result<usize> {
    let allowed = sched_getaffinity(None).map_err(|err| cannot("list the CPUs", &err.into()))?;
    let cpus: Vec<usize> = (0..CpuSet::MAX_CPU).filter(|cpu| allowed.is_set(*cpu)).collect();
    Ok(cpus[random % cpus.len()])
}
