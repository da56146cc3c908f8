//! What to tell a user who has not typed perf's command line.

use crate::launch::{Job, Recorder, program};
use crate::record::Sample;

/// How the readers' warnings start that `Privileges::lack` gives the cause of.
const EXPLAINED: [&str; 2] = ["the waits have no stacks", "the clock did not run in the kernel"];

/// A reader's warning, without its advice on flags that pscat-run does not have.
pub(super) fn reword(warning: &str) -> Option<String> {
    if EXPLAINED.iter().any(|start| warning.starts_with(start)) {
        return None;
    }
    // A few samples always fall in the probes of `--span`, where no rules can be.
    if let Some((count, files)) = warning.split_once(", for lack of sound unwinding rules in ")
        && files.contains("[uprobes]")
    {
        let is_rare = count.contains("(0.") || count.contains("(under ");
        return (!is_rare).then(|| format!("{count}, such as those taken in the probes"));
    }
    let (fault, advice) = warning.split_once("; ").unwrap_or((warning, ""));
    let mut clauses = vec![fault];
    for clause in advice.split_terminator("; ") {
        let first_choice = clause.split(", or ").next().unwrap_or(clause);
        if clause.ends_with("a larger -m") {
            clauses.push("try a lower --rate");
        } else if first_choice.starts_with("run ") || !first_choice.contains('-') {
            clauses.push(first_choice);
        }
    }
    Some(clauses.join("; "))
}

/// What installs perf on this system.
pub(super) fn install_line() -> &'static str {
    let system = std::fs::read_to_string("/etc/os-release").unwrap_or_default();
    let ids: Vec<_> = system.lines().filter(|line| line.starts_with("ID")).collect();
    let lines = [
        ("ubuntu", "sudo apt install linux-tools-$(uname -r)"),
        ("fedora", "sudo dnf install perf"),
        ("suse", "sudo zypper install perf"),
        ("arch", "sudo pacman -S perf"),
        ("alpine", "sudo apk add perf"),
    ];
    let found = lines.into_iter().find(|(name, _)| ids.iter().any(|id| id.contains(name)));
    found.map_or("sudo apt install linux-perf", |(_, line)| line)
}

/// Notices a runtime that the command started in a way that could not be seen beforehand.
#[derive(Default)]
pub(super) struct Runtimes {
    all: u64,
    by_recorder: [u64; Recorder::ALL.len()],
}

impl Runtimes {
    pub fn add(&mut self, sample: &Sample) {
        self.all += 1;
        let name = sample.tags.get("process").unwrap_or(sample.comm.as_text());
        if let Some(recorder) = str::from_utf8(name.as_encoded()).ok().and_then(program::of_name) {
            self.by_recorder[recorder as usize] += 1;
        }
    }

    pub fn advise(&self, job: &Job<'_>) {
        if job.plan.elapsed && job.suited != Recorder::Perf {
            job.warn("--elapsed needs perf, which names only this runtime's native functions");
        }
        if job.plan.elapsed || job.plan.span.is_some() {
            return;
        }
        let has_most = |it: &Recorder| self.by_recorder[*it as usize] > self.all / 2;
        let is_unexpected = job.plan.recorder.is_none() && job.suited == Recorder::Perf;
        if let Some(recorder) = Recorder::ALL.into_iter().find(has_most).filter(|_| is_unexpected) {
            job.warn(format_args!(
                "most samples are of a runtime whose functions perf cannot name; add --recorder {}",
                recorder.name()
            ));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::reword;

    #[test]
    fn advice_on_other_tools_flags_is_left_out() {
        for (warning, wanted) in [
            ("lost; record with a lower -F or a larger -m", "lost; try a lower --rate"),
            ("ends early; where there are none, --guess-frames follows", "ends early"),
            ("no a-b; install the symbols, or try --debuginfod", "no a-b; install the symbols"),
            (
                "no map; run node --perf-basic-prof, or --symfs",
                "no map; run node --perf-basic-prof",
            ),
            ("left out 2 waits", "left out 2 waits"),
        ] {
            assert_eq!(reword(warning).unwrap(), wanted);
        }
    }
}
