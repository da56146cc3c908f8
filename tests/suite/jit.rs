//! Names for code that is in memory rather than in a file.
//!
//! `symbols/jit.dump` loads `first` at 0x1000 and `stays` at 0x1100 at time 10, puts `second` over
//! `first` at time 20, and moves that to 0x1200 at time 30.

use crate::synthetic::PerfData;
use crate::util::{assert_contains, cut, sh};

/// Samples before, between and after the changes in the dump. The process is 7 in its container.
fn over_time(mut perf: PerfData, address: &[u64]) -> Vec<u8> {
    perf.map(99, 0x9000, 0x1000, 0, "/app/jit-7.dump").map(99, 0x1000, 0x1000, 0, "//anon");
    for time in [5, 15, 25, 35] {
        perf.time = time;
        perf.sample(99, address);
    }
    perf.pipe()
}

const WITH_DUMP: &str = "cp $DATA/symbols/jit.dump jit-7.dump; pscat-data --symfs .";

#[test]
fn a_jitdump_file_names_an_address_by_the_time_of_the_sample() {
    let recording = over_time(PerfData::new().with_monotonic_times(), &[0x1204, 0x1104, 0x1004]);
    let expected = [
        "[unknown];[unknown];[unknown]",
        "first;stays;[unknown]",
        "second;stays;[unknown]",
        "[unknown];stays;second",
    ];
    assert_eq!(cut(&sh(WITH_DUMP).stdin(recording).stdout(), &[12]), expected);
}

#[test]
fn a_forked_process_keeps_the_code_that_its_parent_had_then() {
    let mut perf = PerfData::new().with_monotonic_times();
    perf.map(7, 0x9000, 0x1000, 0, "/app/jit-7.dump").map(7, 0x1000, 0x1000, 0, "//anon");
    perf.time = 12;
    perf.fork(7, 8, 8);
    perf.time = 22;
    perf.fork(8, 9, 9).fork(7, 10, 10);
    for pid in [7, 8, 9, 10] {
        perf.sample(pid, &[0x1004]);
    }
    // Code that is nowhere else can only be in memory that the two share.
    perf.time = 35;
    perf.sample(8, &[0x1204]);
    let names = cut(&sh(WITH_DUMP).stdin(perf.pipe()).stdout(), &[12]);
    assert_eq!(names, ["second", "first", "first", "second", "second"]);
}

#[test]
fn a_forked_process_names_its_own_code_in_memory_that_it_has_inherited() {
    let mut perf = PerfData::new();
    perf.map(7, 0x1000, 0x1000, 0, "//anon").fork(7, 8, 8).fork(8, 9, 9);
    for pid in [7, 8, 9] {
        perf.sample(pid, &[0x1044, 0x1004]);
    }
    let run = sh("pscat-data --symfs .").file("perf-7.map", "1000 20 old\n1040 20 parents\n");
    let out = run.file("perf-8.map", "1040 20 childs\n").stdin(perf.pipe()).stdout();
    assert_eq!(cut(&out, &[12]), ["old;parents", "old;childs", "old;childs"]);
}

#[test]
fn on_another_clock_a_reused_address_gets_no_name() {
    let (out, told) = sh(WITH_DUMP).stdin(over_time(PerfData::new(), &[0x1104, 0x1004])).warns();
    assert_eq!(cut(&out, &[12]), ["[unknown];stays"; 4]);
    assert_contains(&told, "record with -k mono");
}

#[test]
fn a_map_fills_in_for_a_dump_under_the_pid_that_the_dump_has() {
    let recording = over_time(PerfData::new().with_monotonic_times(), &[0x1800]);
    let out = sh(WITH_DUMP).file("tmp/perf-7.map", "1800 10 stub\n").stdin(recording).stdout();
    assert_eq!(cut(&out, &[12]), ["stub"; 4]);
}

#[test]
fn a_map_names_code_in_any_kind_of_memory_but_not_in_a_missing_file() {
    for (name, expected) in [
        ("/memfd:doublemapper (deleted)", "compiled /tmp/perf-7.map"),
        ("/dev/shm/code", "compiled /tmp/perf-7.map"),
        ("[anon:jit]", "compiled /tmp/perf-7.map"),
        ("/lib/absent.so", "[unknown] /lib/absent.so"),
    ] {
        let mut perf = PerfData::new();
        perf.map(7, 0x1000, 0x1000, 0x8000, name).fork(7, 8, 8);
        perf.sample(7, &[0x1010]).sample(8, &[0x1010]);
        let run = sh("pscat-data --quiet --symfs .").file("perf-7.map", "1000 20 compiled\n");
        assert_eq!(cut(&run.stdin(perf.pipe()).stdout(), &[12, 13]), [expected; 2]);
    }
}

#[test]
fn a_missing_name_comes_with_the_remedy_for_its_runtime() {
    for (file, memory, remedy) in [
        ("/usr/bin/node", "//anon", "run node --perf-basic-prof"),
        ("/jdk/libjvm.so", "//anon", "-XX:+DumpPerfMapAtExit"),
        ("/net/libcoreclr.so", "/memfd:doublemapper (deleted)", "DOTNET_PerfMapEnabled=1"),
        ("/usr/bin/nodeless", "//anon", "have the JIT compiler write a perf map"),
        ("/app/jit-7.dump", "//anon", "put the jit-PID.dump file in the --symfs of pscat-data"),
    ] {
        let mut perf = PerfData::new();
        perf.map(7, 0x9000, 0x1000, 0, file).map(7, 0x1000, 0x1000, 0, memory).sample(7, &[0x1010]);
        assert_contains(&sh("pscat-data --symfs .").stdin(perf.pipe()).warns().1, remedy);
    }
}

#[test]
fn a_program_keeps_its_names_on_huge_pages_and_a_library_does_not() {
    const BASE: u64 = 0x40_0000;
    for (file, len, memory, expected) in [
        ("/spin", 0x1000, "//anon", "descend"),
        ("/spin", 0x1000, "/dev/hugepages/libhugetlbfs.tmp.1 (deleted)", "descend"),
        // perf attached later, and saw only what was left of the file's map.
        ("/spin", 0x100, "/anon_hugepage (deleted)", "descend"),
        ("/x86.so", 0x1000, "//anon", "[unknown]"),
    ] {
        let mut perf = PerfData::new();
        perf.map(7, BASE, len, 0, file).map(7, BASE + 0x100, 0x800, 0, memory);
        perf.sample(7, &[BASE + if file == "/spin" { 0x1ac } else { 0x2b9 }]);
        let out = sh("pscat-data --quiet --symfs $DATA/recordings").stdin(perf.pipe()).stdout();
        assert_eq!(cut(&out, &[10]), [expected], "{memory}");
    }
}

#[test]
#[ignore = "needs gcc, perf and unshare, as root"]
fn the_map_of_a_running_container_is_found_inside_it() {
    let script = r#"gcc -O1 $DATA/stacks/compiler.c -o compiler; mkfifo in out
        perf record -q -N -o perf.data -e cpu-clock:u -F 499 --switch-output=signal -- \
            unshare --pid --mount --fork \
            sh -c 'mount -t tmpfs none /tmp; exec ./compiler' < in > out &
        exec 3> in 4< out; read -r <&4
        # perf writes out what it has when told to, and the compiler runs on.
        kill -USR2 $!
        until [ -n "$(find . -name 'perf.data.*')" ]; do sleep 0.05; done
        pscat-data --quiet perf.data.* | cut -f 10 | grep -cx compiled
        exec 3>&-; wait"#;
    let outcome = sh("timeout 30 bash -e -c \"$1\"").arg(script).run();
    assert!(outcome.text().trim().parse().is_ok_and(|count: u32| count > 5), "{}", outcome.stderr);
}

#[test]
#[ignore = "needs gcc, perf and unshare, as root"]
fn a_map_that_is_older_than_its_process_gives_no_names() {
    let inside = r#"gcc -O1 $DATA/stacks/compiler.c -o compiler
        # This directory stays within reach, though it may be under /tmp.
        mount -t tmpfs none /tmp
        names() { ./pscat-data --quiet "$@" | cut -f 10 | grep -x compiled | uniq || echo none; }
        perf record -q -N -o perf.data -e cpu-clock:u -F 499 ./compiler < /dev/null > /dev/null
        names perf.data
        sleep 2; cp perf.data copy; names copy
        touch -d '1 minute ago' /tmp/perf-*.map; names perf.data; cat perf.data | names
        names --symfs /tmp perf.data
        ./pscat-data perf.data 2>&1 > /dev/null | grep -o 'older than its process'"#;
    let script = r#"cp "$(command -v pscat-data)" .; unshare --mount bash -e -o pipefail -c "$1""#;
    assert_eq!(
        sh(script).arg(inside).stdout(),
        "compiled\ncompiled\nnone\nnone\ncompiled\nolder than its process\n"
    );
}

#[test]
fn a_process_that_is_older_than_the_recording_keeps_an_old_map() {
    // No process has such a pid, so the map is nobody else's.
    let pid = (1 << 23) + std::process::id();
    let mut perf = PerfData::new();
    perf.comm(pid, pid, "server").map(pid, 0x1000, 0x1000, 0, "//anon").sample(pid, &[0x1010]);
    let run = sh(format!(
        "map=/tmp/perf-{pid}.map; trap 'rm $map' EXIT
        echo '1000 20 compiled' > $map; touch -d 2020-01-01 $map; pscat-data"
    ));
    assert_eq!(cut(&run.stdin(perf.pipe()).stdout(), &[12]), ["compiled"]);
}

#[test]
#[ignore = "needs node and perf"]
fn node_is_named_from_its_jitdump_file_as_after_perf_inject() {
    let program =
        "function hot() { let s = 0; for (let i = 0; i < 1e7; i++) s = (s + i * 7) % 1003; }
        for (let i = 0; i < 8; i++) hot();";
    let script = "export PERF_BUILDID_DIR=$PWD/cache
        perf record -q -N -o perf.data -e cpu-clock:u -F 499 -k mono node --perf-prof hot.js
        perf inject --jit -i perf.data -o injected.data < /dev/null
        for file in perf.data injected.data; do
            pscat-data --quiet $file | cut -f 1,10 | grep 'JS:.hot ' | cksum
        done";
    let out = sh(script).file("hot.js", program).stdout();
    let (ours, theirs) = out.trim().split_once('\n').unwrap();
    assert_eq!(ours, theirs);
}
