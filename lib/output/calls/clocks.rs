//! How long the thread and the process of a snapshot had run.

use std::sync::Arc;

use crate::read::snapshot::Times;
use crate::record::Unit;

/// The clocks of one snapshot.
pub struct Clocks {
    pub file: Arc<str>,
    /// In the order of [`OWNERS`].
    pub times: [Times; 2],
}

pub const OWNERS: [&str; 2] = ["thread", "process"];

/// The clocks that are durations, with the names of the events that measure the same.
const DURATIONS: [(&str, &str); 4] =
    [("wallclock", "wall_ns"), ("user", "user_ns"), ("kernel", "kernel_ns"), ("cpu", "cpu_ns")];

/// The durations of the owner numbered `owner` in nanoseconds, summed over the snapshots.
pub fn durations(clocks: &[Clocks], owner: usize) -> impl Iterator<Item = (&'static str, i128)> {
    DURATIONS.into_iter().filter_map(move |(clock, event)| {
        let stored = clocks.iter().filter_map(|clocks| clocks.times[owner].get(clock.as_bytes()));
        Some((event, stored.map(|&ticks| 100 * i128::from(ticks)).reduce(|a, b| a + b)?))
    })
}

/// `thread times: wall 60.0s, user 38.0s`, and the same for the process.
pub fn describe(clocks: &[Clocks]) -> impl Iterator<Item = String> {
    OWNERS.iter().enumerate().filter_map(move |(owner, name)| {
        let show = |(event, nanos): (&str, i128)| {
            format!("{} {}", event.trim_end_matches("_ns"), Unit::Nanoseconds.show(nanos))
        };
        let times: Vec<String> = durations(clocks, owner).map(show).collect();
        (!times.is_empty()).then(|| format!("{name} times: {}", times.join(", ")))
    })
}
