//! How much of a run's time went on waiting for a CPU.
//!
//! The kernel counts that for each thread, but forgets it when the thread ends. So the command's
//! threads are looked at every few milliseconds, to count those that could run.

use std::fs;
use std::time::{Duration, Instant};

use rustix::process::Pid;

use crate::launch::process::{children, stat_fields};

const PAUSE: Duration = Duration::from_millis(3);
/// A tick of `utime` and `stime`, in nanoseconds.
const TICK: f64 = 1e7;

/// The times are in nanoseconds.
#[derive(Default)]
pub(super) struct Activity {
    /// The time in which any thread could run.
    active: f64,
    /// That time for each thread, added up.
    runnable: f64,
    /// The part of it that a machine with nothing else to do has CPUs for.
    possible: f64,
    /// The CPU time of what the command has left running, which its own does not include.
    left_running: f64,
}

impl Activity {
    /// Watches `root` and its descendants until `has_ended`, which waits for as long as it is told.
    pub fn watch(root: Pid, cpus: usize, mut has_ended: impl FnMut(Duration) -> bool) -> Activity {
        let (mut activity, mut last) = (Activity::default(), Instant::now());
        loop {
            let (started, mut processes) = (Instant::now(), vec![root]);
            let (mut threads, mut seen) = (0, 0);
            while let Some(&pid) = processes.get(seen) {
                threads += runnable_threads(pid);
                processes.extend(children(pid));
                seen += 1;
            }
            // With many threads, a look is not to take more than a twentieth of a CPU.
            let has_ended = has_ended(PAUSE.max(20 * started.elapsed().min(PAUSE)));
            let nanos = std::mem::replace(&mut last, Instant::now()).elapsed().as_nanos() as f64;
            activity.active += nanos * threads.min(1) as f64;
            activity.runnable += nanos * threads as f64;
            activity.possible += nanos * threads.min(cpus) as f64;
            if has_ended {
                activity.left_running = processes[1..].iter().map(|pid| cpu_time(*pid)).sum();
                return activity;
            }
        }
    }

    /// How much longer the run was for other programs' use of the CPUs, if it took `cpu` in all.
    pub fn delay(&self, cpu: u64) -> u64 {
        (self.active * (1.0 - self.share_of(self.possible, cpu))) as u64
    }

    /// The part of the time in which a thread could run that it did.
    pub fn running_share(&self, cpu: u64) -> f64 {
        self.share_of(self.runnable, cpu)
    }

    fn share_of(&self, time: f64, cpu: u64) -> f64 {
        ((cpu as f64 + self.left_running) / time.max(1.0)).min(1.0)
    }
}

fn runnable_threads(pid: Pid) -> usize {
    let threads = fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten();
    threads.filter(|thread| stat_fields(thread.path().join("stat")).starts_with('R')).count()
}

/// Zero if the process is gone.
fn cpu_time(pid: Pid) -> f64 {
    let fields = stat_fields(format!("/proc/{pid}/stat"));
    let times = fields.split(' ').skip(11).take(2);
    times.filter_map(|ticks| ticks.parse::<f64>().ok()).sum::<f64>() * TICK
}
