//! Times pipelines against each other.

use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

use wait4::Wait4;

/// Medians over the runs, and the peak over all of them.
#[derive(Clone, Copy)]
pub struct Figures {
    pub seconds: f64,
    /// User and system time of all stages together.
    pub cpu_seconds: f64,
    /// The resident size of the largest stage.
    pub peak_mib: f64,
}

/// A shell command, with the tools being measured first on its path.
pub fn shell(script: &str) -> Command {
    let built = Path::new(env!("CARGO_BIN_EXE_pscat")).parent().unwrap();
    let tools = std::env::var_os("PSCAT_BIN_DIR").map_or(built.into(), std::path::PathBuf::from);
    let mut command = Command::new("bash");
    command.args(["-e", "-o", "pipefail", "-c", script]);
    command.env("PATH", format!("{}:{}", tools.display(), std::env::var("PATH").unwrap()));
    command
}

/// Runs a command that must succeed.
pub fn run(script: &str) {
    assert!(shell(script).status().unwrap().success(), "failed: {script}");
}

/// Whether `program` is installed. If not, says that its rows are left out.
pub fn has(program: &str) -> bool {
    let found = shell(&format!("command -v {program}")).output().unwrap().status.success();
    if !found {
        println!("({program} is not installed, so it is left out)");
    }
    found
}

/// `path`, quoted for the shell.
pub fn quoted(path: &Path) -> String {
    format!("'{}'", path.display().to_string().replace('\'', r"'\''"))
}

/// How often to run something.
pub fn runs(usual: usize) -> usize {
    std::env::var("RUNS").map_or(usual, |runs| runs.parse().expect("RUNS"))
}

/// Runs the scripts in turn, `runs` times over unless `RUNS` is set, so that noise falls on all
/// alike. Their output is thrown away.
pub fn measure<S: AsRef<str>>(scripts: &[S], runs: usize) -> Vec<Figures> {
    let mut all = vec![Vec::new(); scripts.len()];
    for _ in 0..self::runs(runs) {
        for (script, figures) in scripts.iter().zip(&mut all) {
            figures.push(once(script.as_ref()));
        }
    }
    let summarize = |runs: &Vec<Figures>| Figures {
        seconds: median(runs.iter().map(|run| run.seconds)),
        cpu_seconds: median(runs.iter().map(|run| run.cpu_seconds)),
        peak_mib: runs.iter().map(|run| run.peak_mib).fold(0.0, f64::max),
    };
    all.iter().map(summarize).collect()
}

/// Measures labelled scripts and prints how many times as fast as the first each one is.
pub fn compare<S: AsRef<str>>(title: &str, rows: &[(&str, S)]) {
    compare_with_fastest(title, &rows[..1], &rows[1..]);
}

/// The same against the fastest of several `peers`.
pub fn compare_with_fastest<S: AsRef<str>>(title: &str, peers: &[(&str, S)], ours: &[(&str, S)]) {
    let rows: Vec<_> = peers.iter().chain(ours).collect();
    println!(
        "\n{title}\n  {:52} {:>8} {:>8} {:>9} {:>7}",
        "", "wall s", "cpu s", "peak MiB", "speed"
    );
    let figures = measure(&rows.iter().map(|(_, script)| script).collect::<Vec<_>>(), 5);
    let fastest = figures[..peers.len()].iter().map(|peer| peer.seconds).fold(f64::MAX, f64::min);
    for ((label, _), row) in rows.iter().zip(&figures) {
        let Figures { seconds, cpu_seconds, peak_mib } = row;
        let ratio = fastest / seconds;
        println!("  {label:52} {seconds:8.3} {cpu_seconds:8.3} {peak_mib:9.1} {ratio:6.2}x");
    }
}

fn once(script: &str) -> Figures {
    let start = Instant::now();
    let usage = shell(script).stdout(Stdio::null()).spawn().unwrap().wait4().unwrap();
    assert!(usage.status.success(), "failed: {script}");
    Figures {
        seconds: start.elapsed().as_secs_f64(),
        cpu_seconds: (usage.rusage.utime + usage.rusage.stime).as_secs_f64(),
        peak_mib: usage.rusage.maxrss as f64 / f64::from(1 << 20),
    }
}

pub fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut values: Vec<f64> = values.collect();
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}
