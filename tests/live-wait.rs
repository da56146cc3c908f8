//! pscat-wait on recordings made now, against the programs' own clocks and against perf.
//! `make test-interop` runs these. They need the right to record tracepoints.

mod util;

use std::sync::Mutex;

use util::{Outcome, assert_contains, cut, read, sh};

/// `records` reads perf.data by both routes, into `data.rec` and `script.rec`.
const SETUP: &str = r#"
    exec < /dev/null; export PERF_BUILDID_DIR=$PWD/cache
    build() { cc -O1 -g -fno-omit-frame-pointer -pthread "$DATA/live/$1.c" -o "$1"; }
    record() { timeout 120 perf record -q -N -m 4096 -o perf.data "$@"; }
    records() {
        pscat-data --quiet --switches > data.rec
        perf script --no-inline --show-switch-events --show-lost-events --ns \
            -F+pid,+ip,+sym,+dso | pscat --switches > script.rec
    }
"#;

/// `record_all RECORDER...` records the whole system while `waits` runs.
///
/// Some machines report no event while certain threads of their own are on the CPU. So it tries
/// again until every turn of the client and the server is seen to begin. It also adds a thousand
/// switches, since a few such gaps would be more than the tenth that pscat-wait puts up with.
const WHOLE_SYSTEM: &str = r#"
    turns_begin() {
        perf script --hide-call-graph | awk '
            match($0, /prev_pid=[0-9]+/) {
                tid = substr($0, RSTART + 9, RLENGTH - 9)
                if (/prev_comm=(client|server) / && !is_running[tid]) is_missing = 1
                is_running[tid] = 0
            }
            match($0, /next_pid=[0-9]+/) { is_running[substr($0, RSTART + 9, RLENGTH - 9)] = 1 }
            END { exit is_missing }'
    }
    record_all() {
        for _ in $(seq 10); do
            "$@" -- sh -c './waits > clocks && perf bench sched pipe -l 500 > /dev/null'
            if turns_begin; then return; fi
        done
        echo "each of ten recordings lacked a switch" >&2; return 1
    }
"#;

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

/// Holds the records in `name` to what waits.c printed for the functions of `threads`.
fn assert_clocks_agree(outcome: &Outcome, name: &str, threads: &[&str]) {
    let (records, clocks) = (file(outcome, name), file(outcome, "clocks"));
    assert_eq!(clocks.lines().count(), 5);
    println!("{name}: {} ns in late samples", sum(&records, |row| row[15].contains("periods=")));
    for line in clocks.lines() {
        let [thread, function, nanos] = line.split('\t').collect::<Vec<_>>()[..] else { panic!() };
        if threads.contains(&thread) {
            let ours = sum(&records, |row| row[7] == thread && is_under(row, function));
            // Without a clock event, running time has no stack. Any of it may be this function's,
            // and it reaches milliseconds when a virtual machine's host takes the CPU away.
            let unplaced =
                sum(&records, |row| row[7] == thread && row[8] == "running" && row[11] == "-");
            assert!(unplaced < ours, "{name}: {unplaced} ns of {thread} have no stack");
            let theirs: f64 = nanos.parse().unwrap();
            let nearest = theirs.clamp(ours, ours + unplaced);
            assert_near(nearest, theirs, 2.0, &format!("{name}: {function}"));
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
        assert_clocks_agree(&outcome, name, &["client", "server"]);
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
#[ignore = "needs perf and cc"]
fn a_running_process_can_be_attached_to() {
    let outcome = run(&format!(
        "build waits; mkfifo go done
        sh -c 'read -r _ < go; ./waits > clocks; echo > done; exec sleep 120' &
        trap \"kill $!\" EXIT
        record {WALL} -p $! -- sh -c 'echo > go; cat done'
        pscat-data --switches | pscat-wait > data"
    ));
    assert_clocks_agree(&outcome, "data", &["client", "server"]);
}

#[test]
#[ignore = "needs perf and cc"]
fn the_whole_system_needs_sched_switch_alone() {
    let outcome = run(&format!(
        "{WHOLE_SYSTEM} build waits
        record_all record -a -e sched:sched_switch --call-graph dwarf,1024
        pscat-data --quiet | sort -s -n -k 1,1 | pscat-wait > data"
    ));
    assert_clocks_agree(&outcome, "data", &["client"]);
    assert_contains(&outcome.stderr, "running time is from the switches");
}

#[test]
#[ignore = "needs perf and cc"]
fn perf_sched_record_agrees_with_timehist() {
    let outcome = run(&format!(
        "{WHOLE_SYSTEM} build waits
        record_all perf sched record -q -N -m 4096 -o perf.data
        perf sched timehist -s > summary; perf sched timehist > switches
        pscat-data --quiet | sort -s -n -k 1,1 | pscat-wait > data
        perf script --ns -F+pid | pscat | sort -s -n -k 1,1 | pscat-wait > script"
    ));
    let (summary, switches) = (file(&outcome, "summary"), file(&outcome, "switches"));
    for name in ["data", "script"] {
        let records = file(&outcome, name);
        let threads = cut(&records, &[8, 4, 3]);
        for comm in ["client", "server"] {
            let ids = threads.iter().find_map(|ids| ids.strip_prefix(&format!("{comm} "))).unwrap();
            let (tid, pid) = ids.split_once(' ').unwrap();
            // The figure at `index` after `client[812/811]`, on each line that has the thread.
            let millis = |table: &str, index: usize| -> Vec<f64> {
                let task = format!("[{tid}/{pid}]");
                let figures = table.lines().filter_map(|line| Some(line.split_once(&task)?.1));
                figures
                    .map(|it| it.split_whitespace().nth(index).unwrap().parse().unwrap())
                    .collect()
            };
            // timehist sees neither a thread's wait for its first turn, nor its last wait and run,
            // whose switch has the id -1.
            let mut rows: Vec<Vec<&str>> =
                records.lines().map(|line| line.split('\t').collect()).collect();
            rows.retain(|row| row[3] == tid);
            rows.sort_by(|a, b| a[0].parse::<f64>().unwrap().total_cmp(&b[0].parse().unwrap()));
            let turns = rows.split_inclusive(|row| row[8] == "running");
            let their_waits = millis(&switches, 0);
            let (mut ran, mut waited) = (0.0, 0.0);
            for (turn, row) in (turns.take(their_waits.len()).enumerate())
                .flat_map(|(turn, rows)| rows.iter().map(move |row| (turn, row)))
            {
                let nanos: f64 = row[4].parse().unwrap();
                match row[8] {
                    "running" => ran += nanos,
                    _ if turn > 0 => waited += nanos,
                    _ => {}
                }
            }
            let theirs = their_waits.iter().sum::<f64>() * 1e6;
            assert_near(waited, theirs, 0.1, &format!("{name}: {comm} waiting"));
            // timehist prints whole microseconds, which is coarse for the client's runs.
            let theirs = millis(&summary, 2)[0] * 1e6;
            assert_near(ran, theirs, 0.1 + 1e5 / theirs, &format!("{name}: {comm} running"));
        }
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
fn a_uprobe_is_paired_with_its_return_at_each_depth() {
    let outcome = run(r#"build nested; group=pscat_test_$$
        trap 'perf probe -d "$group:*"' EXIT
        perf probe -q -x ./nested -a "$group:in=descend" -a "$group:out=descend%return ret=\$retval:s32"
        record -e "$group:*" ./nested > clock; records
        for name in data script; do
            pscat-wait --from $group:in --to $group:out__return $name.rec > $name
        done"#);
    for name in ["data", "script"] {
        let records = file(&outcome, name);
        let at = |tags: &str| values(&records, |row| row[15].ends_with(tags));
        for (tags, least) in
            [("depth=1;ret=3", 60e6), ("depth=2;ret=2", 40e6), ("depth=3;ret=1", 20e6)]
        {
            assert!(
                at(tags).len() == 5 && at(tags).iter().all(|nanos| *nanos >= least),
                "{records}"
            );
        }
        let own: f64 = file(&outcome, "clock").trim().parse().unwrap();
        assert!(at("depth=1;ret=3").iter().sum::<f64>() <= own);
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
