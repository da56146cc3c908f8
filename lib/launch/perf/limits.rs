//! What the kernel lets this user record, and the sampling that fits into that.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};

use rustix::process::{Resource, getrlimit};

use crate::io::Error;
use crate::launch::{Plan, Target};

const CAP_IPC_LOCK: u32 = 14;
const CAP_SYS_ADMIN: u32 = 21;
const CAP_PERFMON: u32 = 38;

pub(super) struct Privileges {
    paranoid: i64,
    pub sees_kernel: bool,
    pub sees_scheduler: bool,
    /// The bytes that the buffer of each processor may have, if there is a limit.
    locked: Option<u64>,
    /// How many processors perf makes a buffer for.
    processors: u64,
}

impl Privileges {
    pub fn own(plan: &Plan) -> Privileges {
        let (paranoid, capabilities) = (sysctl("paranoid").unwrap_or(2), capabilities());
        let has = |capability: u32| capabilities >> capability & 1 == 1;
        let is_trusted = has(CAP_PERFMON) || has(CAP_SYS_ADMIN) || paranoid < 0;
        if plan.wall && is_trusted && tracefs().is_none() {
            // perf mounts it when it is first asked for a tracepoint, if it may.
            let mut perf = Command::new("perf");
            perf.args(["record", "--dry-run", "--event=sched:sched_switch"]);
            let _ = perf.stdin(Stdio::null()).output();
        }
        let processors = online_processors();
        // The kernel allows each user some for each processor, and each process its limit on top.
        let allowance = sysctl("mlock_kb").map_or(516, i64::unsigned_abs) << 10;
        let limit = getrlimit(Resource::Memlock).current;
        let limit = limit.filter(|_| !has(CAP_IPC_LOCK) && paranoid >= 0);
        Privileges {
            paranoid,
            sees_kernel: is_trusted || paranoid < 2,
            sees_scheduler: is_trusted && tracefs().is_some(),
            locked: limit.map(|limit| allowance + limit / processors),
            processors,
        }
    }

    /// What a recording lacks, and the line that would bring it.
    pub fn lack(&self, is_wall: bool) -> Option<&'static str> {
        match (self.sees_kernel, is_wall && !self.sees_scheduler) {
            (true, false) => None,
            (false, false) => Some(
                "time in the kernel is left out; to allow it, type \
                `sudo sysctl kernel.perf_event_paranoid=1`",
            ),
            (true, true) => Some(
                "the waits have no stacks; they need `sudo` before pscat-run, and \
                /sys/kernel/tracing mounted",
            ),
            (false, true) => Some(
                "the waits have no stacks, and running in the kernel is left out; both need `sudo` \
                before pscat-run",
            ),
        }
    }

    /// The error for a perf that did not begin to record.
    pub fn refusal(&self, target: &Target) -> Error {
        let remedy = match target {
            _ if self.paranoid > 2 && !self.sees_kernel => {
                "to allow it, type `sudo sysctl kernel.perf_event_paranoid=1`"
            }
            Target::Process(_) => "another user's process needs `sudo` before pscat-run",
            Target::Command { .. } => {
                "`perf record true` shows whether it works here; a container needs CAP_PERFMON"
            }
        };
        Error::invalid(format!("perf could not record; {remedy}"))
    }
}

/// Where the kernel lists its tracepoints, if this user may read that.
pub(super) fn tracefs() -> Option<&'static Path> {
    let roots = ["/sys/kernel/tracing", "/sys/kernel/debug/tracing"].map(Path::new);
    roots.into_iter().find(|root| fs::read(root.join("events/sched/sched_switch/id")).is_ok())
}

fn sysctl(name: &str) -> Option<i64> {
    fs::read_to_string(format!("/proc/sys/kernel/perf_event_{name}")).ok()?.trim().parse().ok()
}

/// The effective capabilities. Those in a user namespace do not count for perf.
fn capabilities() -> u64 {
    let users = fs::read_to_string("/proc/self/uid_map");
    if users.is_ok_and(|map| !map.split_whitespace().eq(["0", "0", "4294967295"])) {
        return 0;
    }
    let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
    let mask = status.lines().find_map(|line| line.strip_prefix("CapEff:"));
    mask.and_then(|mask| u64::from_str_radix(mask.trim(), 16).ok()).unwrap_or(0)
}

fn online_processors() -> u64 {
    let stat = fs::read_to_string("/proc/stat").unwrap_or_default();
    let lines = stat.lines().filter(|line| line.starts_with("cpu") && !line.starts_with("cpu "));
    lines.count().max(1) as u64
}

#[derive(Debug, PartialEq, Eq)]
pub(super) struct Sampling {
    /// Samples a second in each running thread.
    pub rate: u64,
    /// The bytes of stack in a sample. It takes that much of the buffer, however deep the stack is.
    pub copy: u64,
    /// The bytes in the buffer of each processor.
    pub buffer: u64,
}

impl Sampling {
    /// The most that perf copies.
    const LARGEST_COPY: u64 = 65528;
    /// What perf and the reader keep up with, when every processor is busy.
    const BYTES_A_SECOND: u64 = 512 << 20;
    const ALL_BUFFERS: u64 = 512 << 20;

    pub fn new(privileges: &Privileges, plan: &Plan) -> Sampling {
        let usable = std::thread::available_parallelism().map_or(1, |count| count.get() as u64);
        let mut sampling = Sampling::fitting(privileges, usable, plan.wall);
        if plan.dense {
            // A quarter of the stack, three times as often, fits where the usual sampling does.
            sampling.copy = (sampling.copy / 4).next_multiple_of(8);
            sampling.rate = 3 * sampling.rate + 2;
        }
        let fastest = sysctl("max_sample_rate").map_or(u64::MAX, i64::unsigned_abs);
        sampling.rate = plan.rate.map_or(sampling.rate, u64::from).min(fastest);
        sampling
    }

    fn fitting(privileges: &Privileges, usable_processors: u64, is_wall: bool) -> Sampling {
        let wanted = if is_wall { 64 << 20 } else { 16 << 20 };
        // A buffer is a power of two, and a page for its header.
        let allowed = privileges.locked.map_or(u64::MAX, |bytes| bytes.saturating_sub(4 << 10));
        let room = allowed.min(wanted).min(Sampling::ALL_BUFFERS / privileges.processors);
        let buffer = 1 << room.max(128 << 10).ilog2();
        let copy = (buffer / 16).min(Sampling::LARGEST_COPY);
        // The buffer is to hold an eighth of a second, for when perf has to wait for a processor.
        let fastest = (8 * buffer).min(Sampling::BYTES_A_SECOND / usable_processors) / copy;
        // None of these keeps step with a timer of the program's.
        let rate = [997, 499, 251, 127].into_iter().find(|rate| *rate <= fastest).unwrap_or(97);
        Sampling { rate, copy, buffer }
    }
}

#[cfg(test)]
mod tests {
    use super::{Privileges, Sampling};

    #[test]
    fn sampling_slows_down_for_small_buffers_and_many_processors() {
        for (processors, locked, rate, copy, buffer) in [
            (2, None, 997, 65528, 16 << 20),
            (64, None, 127, 65528, 8 << 20),
            (2, Some((516 + 4096) << 10), 499, 65528, 4 << 20),
            (64, Some((516 + 128) << 10), 127, 32 << 10, 512 << 10),
            (4, Some(516 << 10), 127, 32 << 10, 512 << 10),
        ] {
            let (sees_kernel, sees_scheduler) = (false, false);
            let privileges =
                Privileges { paranoid: 2, sees_kernel, sees_scheduler, locked, processors };
            let sampling = Sampling::fitting(&privileges, processors, false);
            assert_eq!(sampling, Sampling { rate, copy, buffer });
        }
    }
}
