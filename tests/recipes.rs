//! The scripts in man/examples.

mod util;

use util::{Script, assert_contains, root, sh};

/// Stands in for perf: `record` runs the command, and `script` prints the file `text`.
const PERF: &str = r#"#!/bin/sh
if [ "$1" = record ]; then
    while [ "$1" != -- ]; do shift; done
    shift
    exec "$@"
fi
cat text
[ ! -e broken ]
"#;

/// `night` runs the script as cron would. `slower` makes `checksum` cost twice as much.
const NIGHTS: &str = r#"
    chmod +x bin/perf
    gzip -dc "$DATA"/demo/perf.txt.gz > text
    tools=$(dirname "$(command -v pscat)")
    night() { env -i PATH="$PWD/bin:$tools:/usr/bin:/bin" KEEP=4 MIN_RUNS=3 sh "$nightly" 'my dir' "$@"; }
    slower() { awk -v RS= -v ORS='\n\n' '/checksum/' text > more; cat more >> text; }
    history() { cksum 'my dir'/history/*; }
"#;

fn nights(script: &str) -> Script {
    sh(format!("{NIGHTS}{script}"))
        .env("nightly", root("man/examples/nightly.sh"))
        .file("bin/perf", PERF)
}

#[test]
fn the_nightly_script_is_silent_and_keeps_a_rolling_history() {
    let listing =
        nights("for n in 1 2 3 4 5 6; do night echo noise; done; ls 'my dir'; history | wc -l")
            .stdout();
    assert_eq!(listing, "history\nlock\nreport.html\n4\n");
}

#[test]
fn a_regression_is_mailed_with_its_function_and_kept_out_of_the_history() {
    let mail = nights(
        "night true; night true; night true; history > before; slower
        night true || echo status $?
        history | cmp - before; grep -c 'Differential flame' 'my dir/report.html'",
    )
    .stdout();
    assert_contains(&mail, "checksum\n");
    assert_contains(&mail, "this run against the mean of 3 runs");
    assert!(mail.ends_with("See my dir/report.html\nstatus 3\n1\n"), "{mail}");
    assert!(mail.lines().count() < 15, "{mail}");
}

#[test]
fn a_failed_stage_is_noticed_and_changes_nothing() {
    for (damage, command, cause) in [
        (":", "false", "perf failed with status 1"),
        (": > broken", "true", "perf failed with status 1"),
        ("echo 'app 1 1.000000: PERF_RECORD_LOST lost 9' >> text", "true", "pscat failed"),
        (": > text", "true", "no samples"),
        ("sed -i 40q text", "true", "cannot judge"),
    ] {
        let script = format!(
            "night true; history > before; {damage}; status=0; night {command} || status=$?
            history | cmp - before; [ ! -e 'my dir/work' ] || exit 9; exit $status"
        );
        assert_contains(&nights(&script).fails(1), cause);
    }
}

#[test]
fn a_history_too_short_ever_to_be_compared_with_is_refused() {
    assert_contains(&nights(r#"KEEP=3 sh "$nightly" dir true"#).fails(2), "KEEP below MIN_RUNS");
}

#[test]
fn the_nightly_script_does_not_overlap_itself() {
    let script = "mkfifo started go; night sh -c ': > started; cat go' & cat started
        night true || echo status $?; : > go; wait $!; history | wc -l";
    let (out, message) = nights(script).warns();
    assert_eq!(out, "status 1\n1\n");
    assert_contains(&message, "has not finished");
}

#[test]
#[ignore = "needs perf and a C compiler"]
fn the_nightly_script_works_with_the_real_perf() {
    let script = "rm bin/perf; cc -O1 -fno-omit-frame-pointer -fno-inline -pthread $DATA/demo/indexer.c -o indexer
        night ./indexer 12; pscat-top -n 0 'my dir'/history/*; night false 2>&1 || echo status $?";
    let out = nights(script).stdout();
    assert_contains(&out, "checksum");
    assert!(out.ends_with("status 1\n"), "{out}");
}

/// Runs `command OUTPUT EVENT FILE...` on the recordings of five hosts, and compares it with one pipeline over them.
fn check_fleet(command: &str) {
    let script = format!(
        r#"mkdir 'all hosts'; cd 'all hosts'
        cp "$DATA"/demo/perf.txt.gz web1.txt.gz; cp web1.txt.gz web1.again.gz; cp web1.txt.gz web2.txt.gz
        cp "$DATA"/pipa/group.perf.txt db1.txt; cp "$DATA"/perf-script/comm-odd-chars.txt db2.txt; cd ..
        for file in 'all hosts'/*; do name=${{file##*/}}; pscat --tag "host=${{name%%.*}}" "$file"; done |
            pscat-fold --event cpu-clock --root tag:host > wanted
        ({command} got cpu-clock 'all hosts'/*) >&2
        cmp wanted got
        echo junk > 'all hosts/bad.txt'
        touch partial
        if ({command} partial cpu-clock 'all hosts'/*) &> /dev/null; then exit 9; fi
        cat partial; cut -d ';' -f 1 got | uniq"#
    );
    let outcome =
        sh(script).env("EXAMPLES", root("man/examples")).env("SPARK_LOCAL_IP", "127.0.0.1").run();
    assert_eq!(
        (outcome.status, outcome.text().as_str()),
        (0, "db1\ndb2\nweb1\nweb2\n"),
        "{}",
        outcome.stderr
    );
}

#[test]
#[ignore = "needs GNU parallel"]
fn many_hosts_in_parallel_equal_one_pipeline() {
    check_fleet("$EXAMPLES/fleet.sh >");
}

#[test]
#[ignore = "needs pyspark and Java"]
fn many_hosts_on_two_spark_executors_equal_one_pipeline() {
    check_fleet(
        "spark-submit --master 'local-cluster[2,1,1024]' --conf spark.ui.enabled=false \
        --conf spark.task.maxFailures=1 $EXAMPLES/fleet_spark.py",
    );
}
