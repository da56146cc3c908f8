//! The JVM, by its own Flight Recorder.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use super::process::{Process, is_running};
use super::scratch::Scratch;
use super::watch::Heartbeat;
use super::{Ending, Job, Pid, Target, cannot, kit, program};
use crate::format::Sink;
use crate::io::{Error, Result, printable, refuse};

const RATE: u32 = 200;

pub(super) fn record(job: &Job<'_>, sink: Sink<'_>) -> Result<Ending> {
    refuse([(job.plan.wall, "Flight Recorder does not measure wall time")])?;
    let scratch = Scratch::new()?;
    scratch.write("settings.jfc", &settings(job.plan.rate_or(RATE)))?;
    let (directory, watch) = (scratch.quotable()?, &job.watch);
    let ending = match &job.plan.target {
        Target::Command { program, args } => {
            let mut command = Command::new(program);
            if can_start_quietly(program) {
                command.arg("-Xlog:jfr+startup=off");
            }
            // Each JVM prints this variable, so it is kept short.
            scratch.write("options", &options(directory))?;
            let file = format!("\"-XX:VMOptionsFile={directory}/options\"");
            let options = program::with_options("JAVA_TOOL_OPTIONS", &file);
            let mut java = Process::command(command.args(args).env("JAVA_TOOL_OPTIONS", options))?;
            Heartbeat::new(job.out).during(|| java.run(watch, || ()))
        }
        Target::Process(pid) => attach(job, *pid, directory)?,
    };
    for path in scratch.files("jfr") {
        if fs::metadata(&path).is_ok_and(|file| file.len() > 0) {
            kit::import(job, &path, |sample| sink(sample))?;
        } else {
            job.lose("a JVM wrote no samples, since it was killed or still runs", sink)?;
        }
    }
    Ok(ending)
}

/// Only samples are asked for. The JDK's own settings would save the environment too.
fn settings(rate: u32) -> String {
    let period = format!(r#"<setting name="period">{} ms</setting>"#, (1000 / rate).max(1));
    let events = [
        ("ExecutionSample", &*period),
        ("NativeMethodSample", &period),
        ("ActiveRecording", ""),
        ("ActiveSetting", ""),
        ("DataLoss", ""),
    ];
    let events = events.map(|(name, more)| {
        format!(r#"<event name="jdk.{name}"><setting name="enabled">true</setting>{more}</event>"#)
    });
    format!(r#"<configuration version="2.0">{}</configuration>"#, events.concat())
}

/// Without `DebugNonSafepoints`, time in inlined code goes to the method of the nearest safepoint.
/// Given a directory, each JVM names its own file.
fn options(directory: &str) -> String {
    format!(
        "-XX:+UnlockDiagnosticVMOptions -XX:+DebugNonSafepoints \
        \"-XX:FlightRecorderOptions=stackdepth=2048,repository={directory}\" \
        \"-XX:StartFlightRecording=settings={directory}/settings.jfc,filename={directory},\
        dumponexit=true,maxsize=0\""
    )
}

/// Whether `program` is the `java` of JDK 17 or later. Earlier ones refuse the option.
fn can_start_quietly(program: &OsStr) -> bool {
    let version = || {
        let java = fs::canonicalize(program::find(program)?).ok()?;
        let home = java.parent()?.parent().filter(|_| java.ends_with("bin/java"))?;
        let release = fs::read_to_string(home.join("release")).ok()?;
        let version = release.lines().find_map(|line| line.strip_prefix("JAVA_VERSION=\""))?;
        version.split(['.', '"', '-']).next()?.parse::<u32>().ok()
    };
    version().is_some_and(|version| version >= 17)
}

fn attach(job: &Job<'_>, pid: Pid, directory: &str) -> Result<Ending> {
    let jcmd = Jcmd::new(pid)?;
    let name = format!("name=pscat-run-{}", std::process::id());
    let settings = format!("settings=\"{directory}/settings.jfc\"");
    let file = format!("filename=\"{directory}/attached.jfr\"");
    let start = ["JFR.start", &name, &settings, &file, "dumponexit=true", "maxsize=0"];
    jcmd.send(&start, "Started recording")?;
    if job.watch.until(|| !is_running(pid)) {
        return Ok(Ending::Finished);
    }
    let stop = || jcmd.send(&["JFR.stop", &name], "Stopped recording");
    let stopped = Heartbeat::new(job.out).during(stop);
    // A JVM that has ended meanwhile wrote the file as it did.
    if is_running(pid) { stopped.map(|()| Ending::Stopped) } else { Ok(Ending::Finished) }
}

/// The JDK's tool for sending commands to a JVM.
struct Jcmd {
    path: PathBuf,
    pid: Pid,
}

impl Jcmd {
    fn new(pid: Pid) -> Result<Jcmd> {
        // jcmd knocks with SIGQUIT, which would end any other program.
        let maps = fs::read(format!("/proc/{pid}/maps"))
            .map_err(|err| cannot(format_args!("look into process {pid}"), &err))?;
        if memchr::memmem::find(&maps, b"/libjvm.so").is_none() {
            return Err(Error::invalid(format!("process {pid} is not a JVM")));
        }
        let java = fs::read_link(format!("/proc/{pid}/exe")).unwrap_or_default();
        let path = program::find("jcmd").or_else(|| program::find(java.with_file_name("jcmd")));
        let missing = "jcmd is not installed; type `sudo apt install default-jdk-headless`";
        Ok(Jcmd { path: path.ok_or_else(|| Error::invalid(missing))?, pid })
    }

    /// jcmd succeeds whatever the JVM answers, so the answer has to have `success` in it.
    fn send(&self, words: &[&str], success: &str) -> Result<()> {
        let Jcmd { path, pid } = self;
        let mut command = Command::new(path);
        command.arg(pid.to_string()).args(words).stdin(Stdio::null()).process_group(0);
        let output = command.output().map_err(|err| cannot("run jcmd", &err))?;
        let answer = [output.stdout, output.stderr].concat();
        let answer = String::from_utf8_lossy(&answer);
        if answer.contains(success) {
            return Ok(());
        }
        let reason = answer.lines().find(|line| *line != format!("{pid}:")).unwrap_or_default();
        Err(Error::invalid(format!(
            "the JVM refused {}: {}; run pscat-run as its user, and in its container",
            words[0],
            printable(reason.as_bytes())
        )))
    }
}
