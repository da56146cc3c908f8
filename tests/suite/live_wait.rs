//! pscat-wait on recordings made now, against the programs' own clocks and against perf.
//! `make test-interop` runs these. They need the right to record tracepoints.

use std::ops::Range;
use std::sync::Mutex;

use crate::util::{Outcome, assert_contains, cut, read, sh};

/// `records` reads perf.data by both routes, into `data.rec` and `script.rec`. `record` runs perf
/// under `$within`, and on the clock that the programs read.
const SETUP: &str = r#"
    exec < /dev/null; export PERF_BUILDID_DIR=$PWD/cache
    build() { cc -O1 -g -fno-omit-frame-pointer -pthread "$DATA/live/$1.c" -o "$1"; }
    record() { timeout 120 ${within-} perf record -q -N -k mono -m 4096 -o perf.data "$@"; }
    records() {
        pscat-data --quiet --switches > data.rec
        perf script --no-inline --show-switch-events --show-lost-events --ns \
            -F+pid,+ip,+sym,+dso | pscat --switches > script.rec
    }
"#;

/// `record_all RECORDER...` records the whole system while `waits` runs.
///
/// Some machines report no event while certain threads of their own are on the CPU. So it writes
/// to `gaps` each thread and stretch of time in which perf shows no start for one of its turns. It
/// also adds a thousand switches, since a few such gaps would be more than the tenth that
/// pscat-wait puts up with.
const WHOLE_SYSTEM: &str = r#"
    record_all() {
        "$@" -- sh -c './waits calls > clocks && perf bench sched pipe -l 500 > /dev/null'
        perf script --ns -F time,trace | sort -s -n | awk -v OFS='\t' '
            match($0, /prev_pid=[0-9]+/) {
                tid = substr($0, RSTART + 9, RLENGTH - 9); now = $1; gsub(/[.:]/, "", now)
                if (!is_running[tid] && match($0, /prev_comm=(client|server) /))
                    print substr($0, RSTART + 10, 6), "-", (tid in left) ? left[tid] : 0, now
                is_running[tid] = 0; left[tid] = now
            }
            match($0, /next_pid=[0-9]+/) { is_running[substr($0, RSTART + 9, RLENGTH - 9)] = 1 }
        ' > gaps
    }
"#;

const IN_CONTAINER: &str = "within='unshare --pid --fork --mount-proc';";

const WALL: &str = "-e cpu-clock/period=200000/ -e sched:sched_switch -e sched:sched_waking \
    --switch-events --call-graph dwarf,2048";

/// Runs `script`, one at a time since some record the whole system.
fn run(script: &str) -> Outcome {
    static TURN: Mutex<()> = Mutex::new(());
    let _turn = TURN.lock();
    let outcome = sh(format!("{SETUP}{script}")).env("ON_DISK", env!("CARGO_TARGET_TMPDIR")).run();
    assert_eq!(outcome.status, 0, "{}", outcome.stderr);
    outcome
}

fn file(outcome: &Outcome, name: &str) -> String {
    read(outcome.dir.path().join(name))
}

/// The values of the records whose columns `keep` accepts.
fn values(records: &str, keep: impl Fn(&[&str]) -> bool) -> Vec<f64> {
    let rows = records.lines().map(|line| line.split('\t').collect::<Vec<_>>());
    rows.filter(|row| keep(row)).map(|row| row[4].parse().unwrap()).collect()
}

fn sum(records: &str, keep: impl Fn(&[&str]) -> bool) -> f64 {
    values(records, keep).iter().sum()
}

fn is_under(row: &[&str], function: &str) -> bool {
    row[11].split(';').any(|frame| frame == function)
}

#[track_caller]
fn assert_near(ours: f64, theirs: f64, percent: f64, what: &str) {
    let off = 100.0 * (ours - theirs) / theirs;
    println!("{what}: {ours} ns against {theirs}, {off:+.3}%");
    assert!(off.abs() <= percent, "{what}: {ours} ns against {theirs}");
}

/// Holds the records in `name` to the sums that waits.c printed for its functions.
fn assert_clocks_agree(outcome: &Outcome, name: &str) {
    let (records, clocks) = (file(outcome, name), file(outcome, "clocks"));
    assert_eq!(clocks.lines().count(), 5);
    println!("{name}: {} ns in late samples", sum(&records, |row| row[15].contains("periods=")));
    for line in clocks.lines() {
        let [thread, function, nanos] = line.split('\t').collect::<Vec<_>>()[..] else { panic!() };
        let ours = sum(&records, |row| row[7] == thread && is_under(row, function));
        assert_near(ours, nanos.parse().unwrap(), 2.0, &format!("{name}: {function}"));
    }
}

/// The thread, function and nanoseconds on each line of `calls` or `gaps`.
fn stretches(text: &str) -> Vec<(&str, &str, Range<u64>)> {
    let rows = text.lines().map(|line| line.split('\t').collect::<Vec<_>>());
    let nanos = |text: &str| text.parse().unwrap();
    rows.map(|row| (row[0], row[1].trim_end_matches("()"), nanos(row[2])..nanos(row[3]))).collect()
}

/// The nanoseconds in `a` that are also in `b`.
fn overlap(a: &Range<u64>, b: &Range<u64>) -> u64 {
    a.end.min(b.end).saturating_sub(a.start.max(b.start))
}

/// The nanoseconds that a record covers.
fn span(row: &[&str]) -> Range<u64> {
    let start: u64 = row[0].replace('.', "").parse().unwrap();
    start..start + row[4].parse::<u64>().unwrap()
}

/// Holds `data`, from a recording without a clock event, to the times of each call in waits.c.
/// Nothing there is sampled, so a call's time is accounted for to the nanosecond, however busy
/// the machine is.
fn assert_calls_agree(outcome: &Outcome) {
    let [records, calls, gaps] = ["data", "calls", "gaps"].map(|name| file(outcome, name));
    let rows: Vec<Vec<&str>> = records.lines().map(|line| line.split('\t').collect()).collect();
    let (mut calls, gaps) = (stretches(&calls), stretches(&gaps));
    assert_eq!(calls.len(), 25);
    calls.retain(|call| !gaps.iter().any(|gap| gap.0 == call.0 && overlap(&gap.2, &call.2) > 0));
    assert!(calls.len() >= 5, "perf missed too many switches: {gaps:?}");
    for (thread, function, times) in calls {
        let during = |keep: &dyn Fn(&[&str]) -> bool| -> u64 {
            let kept = rows.iter().filter(|row| row[7] == thread && keep(row));
            kept.map(|row| overlap(&span(row), &times)).sum()
        };
        let (what, length) = (format!("{function} at {times:?}"), times.end - times.start);
        assert_eq!(during(&|_| true), length, "{what}");
        // It can be preempted just outside the function, but it sleeps only inside.
        assert_eq!(during(&|row| row[8] == "sleeping" && !is_under(row, function)), 0, "{what}");
        let running = during(&|row| row[8] == "running");
        // The server's functions compute until their thread's own clock says this much.
        match function {
            "hold_lock" => assert!(running > 19_600_000, "{what} ran for {running} ns"),
            "send_reply" => assert!(running > 9_800_000, "{what} ran for {running} ns"),
            "nap" => assert!(during(&|row| row[8] == "sleeping") > 0, "{what}"),
            _ => {}
        }
    }
}

fn one_program(before: &str) {
    let outcome = run(&format!(
        "build waits; {before}
        record {WALL} ./waits > clocks; records
        pscat-wait data.rec > data; pscat-wait script.rec > script"
    ));
    for name in ["data", "script"] {
        assert_clocks_agree(&outcome, name);
        let records = file(&outcome, name);
        let asleep = |function: &str, tag: &str| {
            sum(&records, |row| {
                row[8] == "sleeping" && is_under(row, function) && row[15].contains(tag)
            })
        };
        assert!(asleep("take_lock", "waker=server;") > 0.0);
        assert_eq!(asleep("take_lock", "waker="), asleep("take_lock", "waker_function=hold_lock"));
        assert!(asleep("read_reply", "waker_function=send_reply") > 0.0);
        assert_eq!(asleep("nap", "waker_tid="), 0.0, "a timer ends a nap");
    }
}

#[test]
#[ignore = "needs perf and cc"]
fn each_function_takes_what_its_own_clock_says() {
    one_program("");
}

#[test]
#[ignore = "needs perf and cc"]
fn so_it_does_on_a_busy_machine() {
    one_program(
        r#"for n in $(seq $((2 * $(nproc)))); do
            timeout 60 sh -c 'while [ ! -s clocks ]; do :; done' & done"#,
    );
}

#[test]
#[ignore = "needs perf, cc and unshare"]
fn so_it_does_in_a_container() {
    one_program(IN_CONTAINER);
}

#[test]
#[ignore = "needs perf and cc"]
fn a_thread_that_stays_blocked_waits_until_the_end() {
    let outcome = run(&format!(
        "build deadlock; mkfifo go done; ./deadlock <> go 1<> done & trap \"kill $!\" EXIT
        record {WALL} -p $! -- sh -c 'echo > go; head -n 1 done'
        pscat-data --switches > all; pscat-wait all > data"
    ));
    let records = file(&outcome, "data");
    let open = records.lines().map(|line| line.split('\t').collect::<Vec<_>>());
    let open: Vec<_> =
        open.filter(|row| row[15].contains("open=1") && row[7] != "deadlock").collect();
    let [row] = &open[..] else { panic!("{open:?}") };
    assert!(row[7..9] == ["stuck", "sleeping"] && is_under(row, "stuck"), "{row:?}");
    let last = cut(&file(&outcome, "all"), &[1]).pop().unwrap();
    assert_eq!(span(row).end.to_string(), last.replace('.', ""));
}

#[test]
#[ignore = "needs perf and cc"]
fn a_running_process_can_be_attached_to() {
    let outcome = run(&format!(
        "build waits; mkfifo go done
        sh -c 'read -r _ < go; ./waits > clocks; echo > done; exec sleep 120' &
        trap \"kill $!\" EXIT
        record {WALL} -p $! -- sh -c 'echo > go; cat done'
        pscat-data --switches | pscat-wait > data"
    ));
    assert_clocks_agree(&outcome, "data");
}

#[test]
#[ignore = "needs perf and cc"]
fn the_whole_system_needs_sched_switch_alone() {
    whole_system("");
}

#[test]
#[ignore = "needs perf, cc and unshare"]
fn so_it_does_from_inside_a_container() {
    whole_system(IN_CONTAINER);
}

fn whole_system(before: &str) {
    let outcome = run(&format!(
        "{WHOLE_SYSTEM} build waits; {before}
        record_all record -a -e sched:sched_switch --call-graph dwarf,1024
        pscat-data --quiet | sort -s -n -k 1,1 | pscat-wait > data"
    ));
    assert_calls_agree(&outcome);
    assert_contains(&outcome.stderr, "running time is from the switches");
    let mut threads = cut(&file(&outcome, "data"), &[8, 4]);
    threads.retain(|thread| thread.starts_with("client "));
    threads.dedup();
    assert_eq!(threads.len(), 1, "{threads:?}");
}

#[test]
#[ignore = "needs perf and cc"]
fn perf_sched_record_agrees_with_timehist() {
    let outcome = run(&format!(
        "{WHOLE_SYSTEM} build waits
        record_all perf sched record -q -N -m 4096 -o perf.data
        perf sched timehist > switches
        pscat-data --quiet | sort -s -n -k 1,1 | pscat-wait > data
        perf script --ns -F+pid | pscat | sort -s -n -k 1,1 | pscat-wait > script"
    ));
    let [switches, gaps] = ["switches", "gaps"].map(|name| file(&outcome, name));
    let gaps = stretches(&gaps);
    for (name, comm) in
        ["data", "script"].into_iter().flat_map(|it| [(it, "client"), (it, "server")])
    {
        let records = file(&outcome, name);
        let mut rows: Vec<Vec<&str>> = records.lines().map(|it| it.split('\t').collect()).collect();
        let named = rows.iter().find(|row| row[7] == comm).unwrap().clone();
        rows.retain(|row| row[3] == named[3]);
        // timehist has a line for each turn: `4.000123 [0001] client[812/811] 30.1 0.004 0.020`
        // gives its end in seconds, and the wait before it, a part of that, and its length in ms.
        let task = format!("[{}/{}]", named[3], named[2]);
        let nanos = |text: &str, index: usize| -> u64 {
            1000 * text
                .split_whitespace()
                .nth(index)
                .unwrap()
                .replace('.', "")
                .parse::<u64>()
                .unwrap()
        };
        let turns: Vec<[u64; 3]> = (switches.lines().filter_map(|line| line.split_once(&task)))
            .map(|(head, tail)| [nanos(head, 0), nanos(tail, 0), nanos(tail, 2)])
            .collect();
        let mut compared = 0;
        for (before, [end, waited, ran]) in turns.iter().zip(&turns[1..]) {
            let times = before[0]..*end;
            if gaps.iter().any(|gap| gap.0 == comm && overlap(&gap.2, &times) > 1000) {
                continue;
            }
            for (is_running, theirs) in [(true, ran), (false, waited)] {
                let kept = rows.iter().filter(|row| (row[8] == "running") == is_running);
                let ours: u64 = kept.map(|row| overlap(&span(row), &times)).sum();
                // It prints whole microseconds.
                assert!(ours.abs_diff(*theirs) < 2000, "{name}: {times:?}: {ours} for {theirs}");
            }
            compared += 1;
        }
        assert!(compared >= 3, "perf missed too many switches: {gaps:?}");
    }
}

#[test]
#[ignore = "needs perf, cc and setpriv"]
fn without_privileges_there_are_durations_and_no_stacks() {
    let outcome = run(r#"build waits; chmod 755 .; : > clocks; chmod 666 clocks
        [ "$(id -u)" != 0 ] || user='setpriv --reuid 65534 --regid 65534 --clear-groups'
        $user perf record -q -N -o - -e dummy:u --switch-events sh -c './waits > clocks' > perf.data
        pscat-data --switches | pscat-wait > data"#);
    assert_contains(&outcome.stderr, "the waits have no stacks");
    let records = file(&outcome, "data");
    // The server computes for 150 ms, and sleeps five times for 40 ms.
    assert!(sum(&records, |row| row[7] == "server" && row[8] == "running") > 0.98 * 150e6);
    let sleeps = values(&records, |row| row[7] == "server" && row[8] == "sleeping");
    assert!(sleeps.iter().filter(|nanos| **nanos > 0.98 * 40e6).count() >= 4, "{sleeps:?}");
    // All that the client timed lies within its records, and those lie within the run.
    let clocks = cut(&file(&outcome, "clocks"), &[1, 3]);
    let timed = clocks.iter().filter_map(|line| line.strip_prefix("client ")?.parse::<f64>().ok());
    let times: Vec<f64> = cut(&records, &[1]).iter().map(|time| time.parse().unwrap()).collect();
    let ends = times.iter().zip(values(&records, |_| true)).map(|(time, nanos)| time + nanos / 1e9);
    let run = ends.fold(0.0, f64::max) - times.iter().copied().fold(f64::MAX, f64::min);
    let client = sum(&records, |row| row[7] == "client");
    assert!((0.98 * timed.sum::<f64>()..run * 1e9).contains(&client), "{client} of {run} s");
}

#[test]
#[ignore = "needs perf and cc"]
fn system_calls_take_what_the_program_s_clock_says() {
    for events in ["raw_syscalls:*", "syscalls:sys_e*_read,syscalls:sys_e*_clock_nanosleep"] {
        let outcome = run(&format!(
            "build waits; record -e '{events}' --call-graph dwarf,1024 ./waits > clocks; records
            pscat-wait --syscalls data.rec > data; pscat-wait --syscalls script.rec > script"
        ));
        let [data, script] = ["data", "script"].map(|name| file(&outcome, name));
        let calls = |records: &str, tags: &str| {
            values(records, |row| row[7] == "client" && row[15].contains(tags))
        };
        for tags in ["syscall=clock_nanosleep;ret=0", "syscall=read;ret=1"] {
            assert_eq!(calls(&data, tags).len(), 5, "{events}: {tags}");
            assert_eq!(calls(&data, tags), calls(&script, tags));
        }
        let clocks = file(&outcome, "clocks");
        let own = clocks.lines().find_map(|line| line.strip_prefix("client\tnap\t")).unwrap();
        let napped = sum(&data, |row| is_under(row, "nap"));
        // The thread may be preempted just outside the call.
        assert!((150e6..=own.parse().unwrap()).contains(&napped), "{napped} against {own}");
    }
}

#[test]
#[ignore = "needs perf and a disk"]
fn block_requests_are_paired_by_sector() {
    let outcome = run(r#"target=$(mktemp -p "$ON_DISK"); trap 'rm "$target"' EXIT
        cp "$(command -v dd)" writer
        record -a -e block:block_rq_issue -e block:block_rq_complete \
            ./writer if=/dev/zero of="$target" bs=12k count=200 oflag=direct status=none
        records
        for name in data script; do
            sort -s -n -k 1,1 $name.rec | pscat-wait --from block:block_rq_issue \
                --to block:block_rq_complete --key dev,sector > $name
        done
        perf script --ns -F time,event,trace | sort -s -n | awk '
            { split($1, t, /[.:]/); if (!zero) zero = t[1]; now = (t[1] - zero) * 1e9 + t[2] }
            /rq_issue/ && $5 == 12288 { began[$3, $7] = now }
            /rq_complete/ && ($3, $6) in began { print now - began[$3, $6]; delete began[$3, $6] }
        ' OFMT=%.0f > awk"#);
    let theirs: Vec<f64> =
        file(&outcome, "awk").lines().map(|line| line.parse().unwrap()).collect();
    assert!(theirs.len() >= 100, "{} requests", theirs.len());
    for name in ["data", "script"] {
        let is_12k =
            |row: &[&str]| row[15].contains("bytes=12288 ") || row[15].contains(" 12288 (");
        assert_eq!(values(&file(&outcome, name), is_12k), theirs, "{name}");
    }
}

#[test]
#[ignore = "needs perf and cc"]
fn a_recursive_function_is_timed_by_its_outermost_calls() {
    let outcome = run(r#"build nested; group=pscat_test_$$
        trap 'perf probe -d "$group:*"' EXIT
        perf probe -q -x ./nested -a "$group:in=descend" -a "$group:out=descend%return ret=\$retval:s32"
        record -e "$group:*" ./nested > clock; records
        for name in data script; do
            pscat-wait --from $group:in --to $group:out__return $name.rec > $name
        done"#);
    for name in ["data", "script"] {
        let records = file(&outcome, name);
        let calls = values(&records, |row| row[15].ends_with("ret=3"));
        assert!(calls.len() == 5 && calls.iter().all(|nanos| *nanos >= 60e6), "{records}");
        let own: f64 = file(&outcome, "clock").trim().parse().unwrap();
        assert!(sum(&records, |_| true) <= own, "{records}");
    }
}

#[test]
#[ignore = "needs perf and redis-server"]
fn redis_waits_in_fdatasync_by_both_routes() {
    let port = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let outcome = run(&format!(
        r#"dir=$(mktemp -d -p "$ON_DISK")
        redis-server --bind 127.0.0.1 --port {port} --dir "$dir" --save '' \
            --appendonly yes --appendfsync always > log & server=$!
        trap 'kill $server; wait; rm -r "$dir"' EXIT
        timeout 60 sh -c 'until grep -q "Ready to accept" log; do sleep 0.05; done'
        record -p $server -g -e cpu-clock -e sched:sched_switch -e sched:sched_waking \
            -e raw_syscalls:sys_enter -e raw_syscalls:sys_exit --switch-events -- \
            redis-benchmark -h 127.0.0.1 -p {port} -t set -n 400 -c 1 -q > /dev/null
        records
        for name in data script; do
            pscat-wait --off-cpu $name.rec > $name.wall
            pscat-wait --syscalls $name.rec > $name.calls
        done
        pscat-wait data.rec | pscat-report --svg > wall.svg
        pscat-hist --by tag:syscall --format tsv data.calls | grep ^fdatasync"#
    ));
    assert_contains(&outcome.text(), "fdatasync\t400\t");
    assert_contains(&file(&outcome, "wall.svg"), "fdatasync");
    for name in ["data", "script"] {
        let [wall, calls] = ["wall", "calls"].map(|kind| file(&outcome, &format!("{name}.{kind}")));
        let syncs = |row: &[&str]| row[11].contains("fdatasync");
        let on_disk = |row: &[&str]| row[8] == "uninterruptible";
        let in_calls = sum(&calls, |row| row[15].contains("syscall=fdatasync;"));
        let off_cpu = sum(&wall, syncs);
        println!("{name}: {off_cpu} ns off the CPU in {in_calls} ns of fdatasync");
        assert!((0.1 * in_calls..in_calls).contains(&off_cpu), "{off_cpu} of {in_calls}");
        assert!(sum(&wall, |row| on_disk(row) && syncs(row)) > 0.5 * sum(&wall, on_disk));
    }
}
