//! Runs a command under the recorder that suits it, or attaches one to a process.
//!
//! Each recorder is a module with one function, `record`, which takes a [`Job`], gives its samples
//! to a sink and tells how the command ended. What a recorder writes is read by the kit's own
//! readers, started from beside this program, so none of them is linked twice.

mod heaptrack;
mod jfr;
mod kit;
mod perf;
mod process;
mod program;
mod py_spy;
mod scratch;
mod sweeper;
mod v8;
mod versus;
mod watch;

use std::ffi::OsString;
use std::fmt;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::time::Duration;

pub use rustix::process::Pid;

pub use self::kit::Summary;
pub use self::program::shell_line;
pub use self::versus::{Runner, serve_as_stopwatch};
use self::watch::Watch;
use crate::format::Sink;
use crate::io::{Diagnostics, Error, Output, Result};
use crate::record::{Argument, Loss, Sample};

/// What to record, and how.
pub struct Plan {
    pub target: Target,
    /// By default, the one for the target's language.
    pub recorder: Option<Recorder>,
    /// Whether time off the CPU counts too.
    pub wall: bool,
    /// Whether that is turned into shares of the elapsed time.
    pub elapsed: bool,
    /// The function whose calls are timed too.
    pub span: Option<Vec<u8>>,
    pub duration: Option<Duration>,
    /// Samples a second. By default, what the recorder can keep up with.
    pub rate: Option<u32>,
    /// Whether many samples matter more than whole stacks.
    pub dense: bool,
}

impl Plan {
    /// The rate, for a recorder that takes `usual` samples a second unless it is told otherwise.
    fn rate_or(&self, usual: u32) -> u32 {
        const DENSE: u32 = 2999;
        self.rate.unwrap_or(if self.dense { DENSE } else { usual })
    }
}

pub enum Target {
    Command { program: OsString, args: Vec<OsString> },
    Process(Pid),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Recorder {
    Perf,
    V8,
    Jfr,
    PySpy,
    Heaptrack,
}

impl Recorder {
    /// Those that record time.
    pub const ALL: [Recorder; 4] = [Recorder::Perf, Recorder::V8, Recorder::Jfr, Recorder::PySpy];

    pub const NAMES: &[&str] = &["perf", "v8", "jfr", "py-spy"];

    pub fn named(name: &Argument) -> Result<Recorder> {
        name.one_of(&Recorder::ALL.map(|it| (it.name(), it)))
    }

    pub fn name(self) -> &'static str {
        match self {
            Recorder::Heaptrack => "heaptrack",
            of_time => Recorder::NAMES[of_time as usize],
        }
    }
}

/// How a recording ended.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    /// The command succeeded, or the process that was attached to ended.
    Finished,
    /// The time was up, or Ctrl-C came.
    Stopped,
    /// This process was told to end.
    Terminated,
    Failed(Failure),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Failure {
    Status(i32),
    Signal(i32),
}

impl From<ExitStatus> for Ending {
    fn from(status: ExitStatus) -> Ending {
        match (status.code(), status.signal()) {
            (_, Some(signal)) => Ending::Failed(Failure::Signal(signal)),
            (Some(code @ 1..), _) => Ending::Failed(Failure::Status(code)),
            _ => Ending::Finished,
        }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Failure::Status(status) => write!(f, "exited with status {status}"),
            Failure::Signal(signal) => match signal_hook::low_level::signal_name(signal) {
                Some(name) => write!(f, "was killed by {name}"),
                None => write!(f, "was killed by signal {signal}"),
            },
        }
    }
}

/// One recording, as a recorder sees it.
struct Job<'a> {
    plan: &'a Plan,
    /// The recorder that knows the target's language, whether or not it is the one in use.
    suited: Recorder,
    watch: Watch,
    diagnostics: &'a Diagnostics,
    out: &'a Output,
}

impl Job<'_> {
    fn warn(&self, message: impl fmt::Display) {
        self.diagnostics.warn("the recording", message);
    }

    /// Reports a profile that was begun and never written.
    fn lose(&self, message: impl fmt::Display, sink: Sink<'_>) -> Result<()> {
        self.warn(message);
        sink(&Loss::CUT.to_sample())
    }
}

/// Records as `plan` says, and gives `sink` the samples. `out` is the tool's output, which is
/// flushed whenever samples are waited for.
pub fn record(
    plan: &Plan,
    diagnostics: &Diagnostics,
    out: &Output,
    sink: Sink<'_>,
) -> Result<Ending> {
    let suited = program::recorder_for(&plan.target)?;
    let is_attached = matches!(plan.target, Target::Process(_));
    let recorder = plan.recorder.unwrap_or(match suited {
        _ if plan.elapsed || plan.span.is_some() => Recorder::Perf,
        Recorder::V8 if is_attached => Recorder::Perf,
        Recorder::Jfr if plan.wall => Recorder::Perf,
        suited => suited,
    });
    let job = Job { plan, suited, watch: Watch::new(plan.duration)?, diagnostics, out };
    let mut has_samples = false;
    let sink = &mut |sample: &Sample| {
        has_samples = true;
        sink(sample)
    };
    let ending = match recorder {
        Recorder::Perf => perf::record(&job, sink),
        Recorder::V8 => v8::record(&job, sink),
        Recorder::Jfr => jfr::record(&job, sink),
        Recorder::PySpy => py_spy::record(&job, sink),
        Recorder::Heaptrack => heaptrack::record(&job, sink),
    }?;
    let ending = job.watch.signalled().unwrap_or(ending);
    if !has_samples && !matches!(ending, Ending::Failed(_)) {
        let lack = match recorder {
            Recorder::Heaptrack => {
                "saw no allocation; it cannot see into a static program, or past an allocator \
                that is linked in, as Go's is"
            }
            _ => "took no samples; the program ran too briefly, or only waited, which --wall shows",
        };
        job.warn(format_args!("{} {lack}", recorder.name()));
    }
    Ok(ending)
}

/// The error for something that could not be started or waited for.
fn cannot(what: impl fmt::Display, err: &std::io::Error) -> Error {
    Error::invalid(format!("cannot {what}: {}", crate::io::describe(err)))
}
