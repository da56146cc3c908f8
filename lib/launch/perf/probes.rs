//! The uprobes of one recording, in a group of their own.

use std::fs::{File, OpenOptions};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, Write};
use std::os::fd::AsRawFd;
use std::path::Path;

use super::function::Function;
use crate::filter::wait::Probe;
use crate::io::{Result, quote};
use crate::launch::sweeper::Sweeper;
use crate::launch::{Pid, cannot};
use crate::symbols::Site;

/// Removes the events `$@` from the list `$0` once its input, a pipe from this process, has closed.
/// The kernel refuses while perf uses them. The input has perf's pid, and then a line to say that
/// perf has ended; without that, this process was killed.
const SWEEP: &str = r#"
    trap '' HUP INT QUIT TERM
    read -r perf
    read -r ended || [ -z "$perf" ] || kill "$perf"
    for event; do
        tries=0
        while [ -d "${0%/*}/events/$event" ] && ! echo "-:$event" >> "$0"; do
            [ $((tries += 1)) -lt 600 ] || break
            command -p sleep 0.1
        done
    done"#;

/// Removed when they are dropped, and also if this process is killed.
pub(super) struct Probes {
    /// Each as `group/name`.
    events: Vec<String>,
    sweeper: Sweeper,
}

impl Probes {
    /// `tracefs` is where that is mounted.
    pub fn new(function: &Function, tracefs: &Path) -> Result<Probes> {
        // Containers share the kernel's list, and may have the same pids.
        let (pid, random) = (std::process::id(), RandomState::new().hash_one(0) as u32);
        let event = |site| format!("{}{pid}_{random:08x}/{}", Probe::GROUP, probe_at(site).name());
        let mut events: Vec<_> = function.sites.iter().map(|(site, _)| event(*site)).collect();
        events.sort();
        events.dedup();
        let list = tracefs.join("uprobe_events");
        let args = [list.as_path()].into_iter().chain(events.iter().map(Path::new));
        let sweeper = Sweeper::start(SWEEP, args)?;
        let probes = Probes { events, sweeper };
        let add = || -> io::Result<()> {
            // To truncate the list would remove everyone's probes.
            let mut list = OpenOptions::new().append(true).open(&list)?;
            // The list has no way to quote a path.
            let file = File::open(&function.file)?;
            function.sites.iter().try_for_each(|&(site, offset)| {
                let kind = if site == Site::Handover { 'r' } else { 'p' };
                let (event, file, field) = (event(site), file.as_raw_fd(), Probe::FIELD);
                let line =
                    format!("{kind}:{event} /proc/self/fd/{file}:{offset:#x} {field}=$stack\n");
                list.write_all(line.as_bytes())
            })
        };
        add().map_err(|err| {
            let remedy = "--span needs `sudo` before pscat-run, and uprobes in Linux 5.4 or later";
            cannot(format_args!("probe {}", quote(&function.name)), &err).and(remedy)
        })?;
        Ok(probes)
    }

    /// The flags that make `perf record` take them, without stacks.
    pub fn flags(&self) -> impl Iterator<Item = String> {
        self.events
            .iter()
            .map(|event| format!("--event={}/call-graph=no/", event.replace('/', ":")))
    }

    /// Names the perf that has to end before they can be removed.
    pub fn lend_to(&mut self, perf: Pid) {
        self.sweeper.tell(&perf.to_string());
    }
}

impl Drop for Probes {
    fn drop(&mut self) {
        self.sweeper.tell("");
    }
}

fn probe_at(site: Site) -> Probe {
    match site {
        Site::Entry => Probe::Entry,
        Site::LoopingEntry => Probe::LoopingEntry,
        Site::Return => Probe::Return,
        Site::Handover => Probe::Returned,
    }
}
