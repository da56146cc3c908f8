//! pscat-wait and pscat-hist beside the other stages of their pipelines, on a recording made now.

use crate::inputs::Inputs;
use crate::measure::{compare, has, quoted, run as run_script, shell};

/// Two threads that wake each other through a pipe, as fast as they can.
const LOAD: &str = "perf bench sched pipe -T -l 50000";

pub fn run(inputs: &Inputs) {
    if !has("perf") {
        return;
    }
    if !shell("perf stat -e sched:sched_switch true").output().unwrap().status.success() {
        return println!("(tracepoints are not allowed, so pscat-wait is left out)");
    }
    let wall = "-e cpu-clock -e sched:sched_switch -e sched:sched_waking --switch-events";
    for (name, events, flags, key) in [
        ("switches", wall, "", "category"),
        ("syscalls", "-e 'raw_syscalls:*'", "--syscalls", "tag:syscall"),
    ] {
        let data = quoted(&inputs.path(&format!("{name}.data")));
        run_script(&format!("perf record -q -N -m 8192 -g {events} -o {data} {LOAD} > /dev/null"));
        let read = format!("pscat-data --quiet --switches {data}");
        let records =
            inputs.made_by(&format!("{name}.rec"), &format!("{read} | sort -s -n -k 1,1"));
        let wait = format!("pscat-wait --quiet {flags} {records}");
        let waits = inputs.made_by(&format!("{name}-timed.rec"), &wait);
        let rows = [
            ("pscat-data --switches", read),
            ("pscat-wait", wait),
            ("pscat-hist", format!("pscat-hist --by {key} {waits}")),
            ("pscat-top", format!("pscat-top {waits}")),
            ("pscat-report", format!("pscat-report {waits}")),
        ];
        compare(&format!("Each stage on the {name} of `{LOAD}`"), &rows);
    }
}
