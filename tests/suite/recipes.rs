//! The scripts in man/examples, and the manual's recipe for CI.

use crate::util::{Script, assert_contains, read, root, sh};

/// Stands in for perf: `record` runs the command, and `script` prints the file `text`.
const PERF: &str = r#"#!/bin/sh
[ ! -e forbidden ] || exit 255
[ "$1" != evlist ] || exit 0
if [ "$1" = record ]; then
    while [ "$1" != -- ]; do shift; done
    shift
    exec "$@"
fi
cat text
"#;

/// Stands in for pscat-data: it reads the file `text`, or once the file `fluke`. It warns as the
/// real one does, and starts with the records in the file `losses`.
const PSCAT_DATA: &str = r#"#!/bin/bash
[ ! -e broken ] || exit 1
echo 'pscat-data: no symbols for /bin/true (stripped, 1.0% of samples)' >&2
[ ! -e losses ] || cat losses
[ "$1" != --no-inline ] || shift
[ ! -e fluke ] || { mv fluke used; exec pscat "${@:1:$#-1}" used; }
exec pscat "${@:1:$#-1}" text
"#;

/// `night` runs the script as cron would. `slower` makes `checksum` cost twice as much.
const NIGHTS: &str = r#"
    chmod +x bin/*
    gzip -dc "$DATA"/demo/perf.txt.gz > text
    tools=$(dirname "$(command -v pscat)")
    night() { env -i PATH="$PWD/bin:$tools:/usr/bin:/bin" KEEP="${KEEP-4}" MIN_RUNS=3 \
        BASELINES="${BASELINES-}" COMMIT="${COMMIT-}" GATE_FLAGS="${GATE_FLAGS-}" \
        sh "$nightly" 'my dir' "$@"; }
    accept() { sh "$nightly" --accept 'my dir'; }
    slower() { awk -v RS= -v ORS='\n\n' '/checksum/' text > more; cat more >> text; }
    lose() { printf -- '-\t-\t-\t-\t0\t0\tlost\t-\t-\t-\t-\t-\t-\t-\t-\tloss=overflow;missed=%s\n' $1 > losses; }
    history() { cksum 'my dir'/history/*; }
"#;

fn nights(script: &str) -> Script {
    sh(format!("{NIGHTS}{script}"))
        .env("nightly", root("man/examples/nightly.sh"))
        .file("bin/perf", PERF)
        .file("bin/pscat-data", PSCAT_DATA)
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
fn the_mail_holds_the_whole_verdict_in_any_format() {
    for (format, start) in [
        ("table", "base"),
        ("markdown", "| base | new |"),
        ("tsv", "symbol\tbase\t"),
        ("csv", "symbol,base,"),
        ("json", "[\n{\"symbol\":\"checksum\","),
    ] {
        let script = format!(
            "GATE_FLAGS='--format {format}'; night true; night true; night true; slower
            night true | sed 1,2d || :"
        );
        let mail = nights(&script).stdout();
        assert!(mail.trim_start().starts_with(start), "{format}: {mail}");
        assert!(mail.contains("checksum") && !mail.contains("stdin"), "{format}: {mail}");
    }
}

#[test]
fn an_alarm_needs_a_second_run_that_agrees() {
    let script = "night true; night true; night true; cp text usual; slower; cp text slow
        tonight() { night sh -c 'echo >> ran' || echo status $?; wc -l < ran; history | wc -l; }
        mv text fluke; cp usual text; tonight
        cp slow fluke; sed s/checksum/other/ more >> text; KEEP=9 tonight";
    assert_eq!(nights(script).stdout(), "2\n4\n4\n4\n");
}

#[test]
fn runs_are_tagged_and_only_the_latest_are_baselines() {
    let script = r#"KEEP=9 BASELINES=3; for COMMIT in a b c d 'e f'; do night true; done
        pscat-top --by tag:commit --format tsv 'my dir'/history/* | cut -f 1 | xargs
        psfilter 'my dir'/history/* | grep -cvE 'date=20[0-9]{2}-[0-9]{2}-[0-9]{2}' || :
        slower; night true | grep -o 'mean of .*' || :"#;
    assert_eq!(nights(script).stdout(), "tag:commit a b c d e f\n0\nmean of 3 runs\n");
}

#[test]
fn a_regression_can_be_accepted_without_losing_the_history() {
    let script = "KEEP=20; night true; night true; night true; history > before
        slower; night true | grep -c -e --accept || :
        accept; night true; night true; night true; history | sed -n 1,3p | cmp - before
        history | wc -l; slower; night true | grep -o 'mean of .*' || :";
    assert_eq!(nights(script).stdout(), "1\n7\nmean of 4 runs\n");
    assert_contains(&nights("accept").fails(1), "has no history");
}

#[test]
fn short_runs_become_dense_and_no_alarm_rests_on_the_change_of_rate() {
    // This perf notes its rate, and at the dense one everything costs a fifth more.
    let script = r#"KEEP=20; sed -i 's/^if .* = record .; then$/& rate=$6; echo $rate >> rates/' bin/perf
        mv bin/pscat-data bin/read; printf '%s\n' '#!/bin/sh' '"$(dirname "$0")"/read "$@" |' \
            'awk -F "\t" -v OFS="\t" -v rate=$(tail -n 1 rates) "rate > 999 { \$5 *= 1.2 } 1"' > bin/pscat-data
        chmod +x bin/*; show() { xargs < rates; rm rates; }
        today=$nightly; sed 's/^if .* -z "$RECORD_FLAGS" . && {.*/if false; then/' "$today" > sparse; nightly=sparse
        night true; night true; night true; show; nightly=$today
        night true; show; cp text usual; slower; night true > /dev/null || echo status $?; show
        cp usual text; night true; night true; night true; show
        slower; night true | grep -o 'mean of .*' || :; show"#;
    let rates = "999 999 999\n4999 999\nstatus 3\n4999 999\n4999 999 4999 999 4999\n";
    assert_eq!(nights(script).stdout(), format!("{rates}mean of 4 runs\n4999 4999\n"));
}

#[test]
fn slow_drift_is_mailed_until_it_is_accepted() {
    // Each night adds 4% of what checksum cost at first, which the gate lets pass.
    let script = r#"KEEP=20 BASELINES=3 GATE_FLAGS='--sigmas 3'
        pscat text | pscat-fold --merge > usual
        printf '%s\n' '#!/bin/sh' 'cat tonight' > bin/pscat-data
        for n in $(seq 12); do
            awk -F '\t' -v OFS='\t' -v n=$n '{ $6 *= 100 } $10 == "checksum" {
                $5 = sprintf("%.0f", $5 * (1 + (n > 3 ? n - 3 : 0) * 0.04)) } 1' usual > tonight
            night true > mail || break
        done
        grep -c ' checksum$' mail; grep -c '^cpu-clock: .* runs, from' mail; [ $n -ge 10 ]
        [ $(history | wc -l) = $n ]; accept; night true"#;
    assert_eq!(nights(script).stdout(), "1\n1\n");
}

/// Three nights of the first release's script, and then those of today's.
const UPGRADE: &str = r#"today=$nightly nightly=$DATA/frozen/nightly-0.1.sh KEEP=9
    for n in 1 2 3; do night "$@"; done; history > before; nightly=$today
    night "$@"; night "$@"; history | sed -n 1,3p | cmp - before; history | wc -l
    pscat-trend 'my dir/history' | grep -c '5 runs, from 20'"#;

#[test]
fn a_history_that_the_first_release_wrote_carries_on() {
    let script = format!("{UPGRADE}; slower; night true | grep -o 'mean of .*' || :");
    assert_eq!(nights(&script).arg("true").stdout(), "5\n1\nmean of 5 runs\n");
}

/// perf script shows the inlined frames of some of these programs and not of others.
#[test]
#[ignore = "needs perf and a C compiler"]
fn a_history_that_perf_script_read_keeps_its_functions() {
    let source = "static inline void spin(void) { for (volatile int i = 0; i < 3e8; i++); }
        int main(void) { spin(); }";
    for flags in ["-pie", "-no-pie"] {
        // However busy the machine is, only a function that is new can grow this much.
        let script = format!(
            "rm bin/*; cc -O2 -g {flags} spin.c -o spin; set -- ./spin
            GATE_FLAGS='--min-growth 1000 --min-share 30 --min-kernel 30 --min-samples 1'; {UPGRADE}"
        );
        assert_eq!(nights(&script).file("spin.c", source).stdout(), "5\n1\n", "{flags}");
    }
}

#[test]
#[ignore = "needs perf and a C compiler"]
fn stacks_that_cannot_be_unwound_do_not_fail_the_night() {
    let source = "int main(void) { for (volatile int i = 0; i < 1e8; i++); }";
    let script = r#"rm bin/*; cc -O2 -fno-asynchronous-unwind-tables spin.c -o spin
        export RECORD_FLAGS='-e cpu-clock -F 499 --call-graph dwarf,1024'
        perf record -q -o spin.data $RECORD_FLAGS ./spin
        pscat-data spin.data 2>&1 > /dev/null | grep -c 'ends early'
        GATE_FLAGS='--min-samples 1' sh "$nightly" 'my dir' ./spin; history | wc -l"#;
    assert_eq!(nights(script).file("spin.c", source).stdout(), "1\n1\n");
}

#[test]
fn small_losses_are_kept_in_the_history_without_a_word() {
    let script = "lose 3; for n in 1 2 3 4; do night true; done
        pscat-trend 'my dir/history' | grep -c 'lost 3 samples'";
    assert_eq!(nights(script).stdout(), "4\n");
}

#[test]
fn a_damaged_old_run_is_reported_once_and_stops_nothing() {
    for damage in ["truncate -s 900", "truncate -s 0", "echo junk >"] {
        let script = format!(
            r#"KEEP=20; for n in 1 2 3 4; do night true; done; runs=('my dir'/history/*)
            {damage} "${{runs[3]}}"; night true; night true; history | wc -l
            slower; night true | grep -o 'mean of .*' || :"#
        );
        let (out, message) = nights(&script).warns();
        assert_eq!(
            (out.as_str(), message.lines().count()),
            ("6\nmean of 5 runs\n", 1),
            "{message}"
        );
        assert_contains(&message, "is damaged, so it is left out");
    }
}

#[test]
fn a_stored_history_of_the_second_release_carries_on() {
    let script = r#"tar -xzf "$DATA/nights/history-0.2.tar.gz"; history > before; KEEP=9
        night true; history | sed -n 1,3p | cmp - before
        slower; night true | grep -o 'mean of .*' || :; ls 'my dir'"#;
    assert_eq!(
        nights(script).stdout(),
        "mean of 4 runs\nhistory\nlock\nregressed.rec.gz\nreport.html\n"
    );
}

#[test]
fn a_failed_stage_is_noticed_and_changes_nothing() {
    for (damage, command, cause) in [
        (":", "false", "nightly.sh: false failed with status 1"),
        (":", "./absent", "nightly.sh: ./absent: command not found"),
        (": > forbidden", "true", "perf failed with status 255"),
        ("GATE_FLAGS='--event cycles'", "true", "no samples of"),
        (": > broken", "true", "pscat-data failed with status 1"),
        ("lose 900", "true", "lost 900 samples"),
        (": > text", "true", "no samples"),
        ("sed -i 40q text", "true", "cannot judge"),
    ] {
        let script = format!(
            "night true; history > before; {damage}; status=0; night {command} || status=$?
            history | cmp - before; [ $(ls 'my dir/.nightly.sh') = made ] || exit 9; exit $status"
        );
        assert_contains(&nights(&script).fails(1), cause);
    }
}

#[test]
fn a_history_too_short_ever_to_be_compared_with_is_refused() {
    assert_contains(&nights(r#"KEEP=3 sh "$nightly" dir true"#).fails(2), "KEEP below MIN_RUNS");
}

#[test]
fn bad_settings_are_refused_before_anything_is_made() {
    for setting in [
        "MIN_RUNS=five",
        "MIN_RUNS=0",
        "KEEP=7.5",
        "BASELINES=0",
        "KEEP=-1",
        "KEEP=+7",
        "KEEP=99999999999999999999",
        "GATE_FLAGS=--sigmas=many",
    ] {
        let script = format!(r#"{setting} sh "$nightly" dir true || echo $?; [ ! -e dir ]"#);
        let (out, message) = nights(&script).warns();
        assert_eq!(out, "2\n", "{setting}");
        assert_contains(&message, setting.split('=').next().unwrap());
    }
}

#[test]
fn files_of_the_user_outlast_good_and_bad_nights() {
    let (out, messages) = nights(
        r#"mkdir -p 'my dir'/{work,history/old}; cd 'my dir'
        for name in work/notes lock report.html history/{0.rec.gz,notes,20200101T000000Z-0.rec.gz}; do
            echo mine > $name
        done
        pscat ../text | pscat-fold --merge | gzip | tee ../golden history/00.rec.gz > regressed.rec.gz
        ln -s ../../golden history/20200101T000000Z-1.rec.gz; ln -s ../absent report-1.html
        mine=$(find . ! -type d); state() { stat -c '%N %i %s %y' $mine; }; state > ../before; cd ..
        for n in 1 2 3 4 5; do night true; done
        slower; night true | tail -n 1 || :; night true > /dev/null || echo status $?
        cd 'my dir'; state | cmp - ../before; LC_ALL=C ls; ls history | wc -l"#,
    )
    .warns();
    assert_eq!(
        out,
        "See my dir/report-2.html\nstatus 3\nhistory\nlock\nregressed-1.rec.gz\nregressed.rec.gz\n\
        report-1.html\nreport-2.html\nreport.html\nwork\n10\n"
    );
    assert_eq!(messages.lines().count(), 2, "{messages}");
}

#[test]
fn a_file_that_the_user_changed_is_no_longer_the_scripts() {
    let script = "night true; echo note >> 'my dir/report.html'; run=$(echo 'my dir'/history/*)
        pscat text | gzip > \"$run\"; for n in 1 2 3 4 5; do night true; done
        [ -e \"$run\" ]; tail -n 1 'my dir/report.html'";
    let (out, message) = nights(script).warns();
    assert_eq!(out, "note\n");
    assert_contains(&message, "writing report-1.html instead");
}

#[test]
fn the_names_that_the_script_works_under_may_be_taken() {
    for make in ["mkdir", "mkfifo", "ln -s absent"] {
        let script = format!("mkdir 'my dir'; {make} 'my dir/lock'; night true; ls 'my dir'");
        assert_eq!(nights(&script).stdout(), "history\nlock\nreport.html\n");
    }
    let script = "mine='my dir/.nightly.sh/work.123456'; mkdir -p \"$mine\"
        night true || [ ! -e \"$mine\" ]";
    assert_contains(&nights(script).fails(1), "is not this script's");
}

#[test]
fn what_a_killed_run_left_is_removed_by_the_next() {
    let script = "(night sh -c 'kill -9 $PPID' || :) 2> /dev/null; ls 'my dir/.nightly.sh' | wc -l
        night true; ls 'my dir/.nightly.sh'";
    assert_eq!(nights(script).stdout(), "2\nmade\n");
}

#[test]
fn a_directory_of_the_first_release_carries_on() {
    let script = "mkdir -p 'my dir/history'; cd 'my dir'; : > lock
        pscat ../text | pscat-cat | pscat-fold --merge | gzip | tee ../old > regressed.rec.gz
        for day in 1 2 3 4; do cp ../old history/2020010${day}T031500Z-0.rec.gz; done
        pscat-report --title 'web1: bench, 2020-01-04 03:15' ../old > report.html; cd ..
        night true; ls 'my dir/history' | grep ^2020
        slower; night true > /dev/null || echo status $?
        ls 'my dir'; ! cmp -s old 'my dir/regressed.rec.gz'";
    assert_eq!(
        nights(script).stdout(),
        "20200102T031500Z-0.rec.gz\n20200103T031500Z-0.rec.gz\n20200104T031500Z-0.rec.gz\n\
        status 3\nhistory\nlock\nregressed.rec.gz\nreport.html\n"
    );
}

#[test]
fn only_a_last_night_of_the_first_release_that_regressed_is_accepted() {
    let accepted = |nights_since: &str| {
        let script = format!(
            "today=$nightly nightly=$DATA/frozen/nightly-0.1.sh KEEP=9
            night true; night true; night true; cp text usual; slower
            night true > /dev/null || cp usual text
            {nights_since}
            nightly=$today; accept; history | wc -l; ls 'my dir' | grep -c regressed || :"
        );
        nights(&script).stdout()
    };
    assert_eq!(accepted(""), "4\n0\n");
    assert_eq!(accepted("night true; night true"), "5\n1\n");
}

#[test]
fn the_clock_is_gated_and_drawn_unless_the_gate_is_told_otherwise() {
    // The other event has the first sample and sorts first. It never changes.
    for (flags, status, heading) in [
        ("", 3, "<dt>cpu-clock</dt><dd>1.17s</dd>"),
        ("--samples", 3, "<dt>cpu-clock</dt><dd>1168</dd>"),
        ("--event branches", 0, "<dt>branches</dt>"),
        ("--event=branches", 0, "<dt>branches</dt>"),
    ] {
        let script = format!(
            "sed s/cpu-clock/branches/ text > other; cp text clock
            GATE_FLAGS='{flags}'; cat other clock > text; night true; night true; night true
            cp clock text; slower; cat other text > both; mv both text
            night true > /dev/null && echo 0 || echo $?; grep -m 1 '<dt>' 'my dir/report.html'"
        );
        let out = nights(&script).stdout();
        assert!(out.starts_with(&format!("{status}\n")), "{flags}: {out}");
        assert_contains(&out, heading);
    }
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
    let script = "rm bin/*; cc -O1 -fno-omit-frame-pointer -fno-inline -pthread $DATA/demo/indexer.c -o indexer
        night ./indexer 12; pscat-top -n 0 'my dir'/history/*; night false 2>&1 || echo status $?";
    let out = nights(script).stdout();
    assert_contains(&out, "checksum");
    assert!(out.ends_with("status 1\n"), "{out}");
    assert_contains(&out, "nightly.sh: false failed with status 1");
}

#[test]
#[ignore = "needs perf and a C compiler"]
fn the_recipe_for_two_commits_tells_a_slower_one_and_stops_at_a_crash() {
    let manual = read(root("man/pscat-intro.7"));
    let lines = manual.lines().skip_while(|line| *line != ".Ss Two commits in CI");
    let block = lines.skip_while(|line| !line.starts_with(".Bd")).skip(1);
    let recipe: Vec<&str> = block.take_while(|line| *line != ".Ed").collect();
    let source = "void extra(void) { for (volatile int i = 0; i < 2e8; i++); }
        int main(void) { for (volatile int i = 0; i < 1e8; i++); /* change */ }";
    let after = |change: &str| {
        let script = format!(
            "mkdir old new; cc -o old/bench bench.c
            sed -i 's|/. change ./|{change}|' bench.c; cc -o new/bench bench.c
            sh recipe 2>&1 | cat > log || echo status $?
            grep -s -c '| `*extra`* |$' comment.md || :"
        );
        sh(script).file("bench.c", source).file("recipe", recipe.join("\n")).stdout()
    };
    assert_eq!(after("extra();"), "status 3\n1\n");
    assert_eq!(after("return 7;"), "status 1\n0\n");
}

/// Runs `command OUTPUT EVENT FILE...` on the recordings of six hosts, and compares it with one pipeline over them.
fn check_fleet(command: &str) {
    let script = format!(
        r#"mkdir 'all hosts'; cd 'all hosts'
        cp "$DATA"/demo/perf.txt.gz web1.txt.gz; cp web1.txt.gz web1.perf.gz
        for host in web1.eu 10.0.0.1 10.0.0.2; do cp web1.txt.gz $host.txt.gz; done
        cp "$DATA"/pipa/group.perf.txt db1.txt; cp "$DATA"/perf-script/comm-odd-chars.txt db2.txt; cd ..
        for file in 'all hosts'/*; do name=${{file##*/}}; pscat --tag "host=${{name%.[tp]*}}" "$file"; done |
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
        (0, "10.0.0.1\n10.0.0.2\ndb1\ndb2\nweb1.eu\nweb1\n"),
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

#[test]
fn the_fleet_script_refuses_a_recording_in_place_of_the_event() {
    let script = sh("bash \"$1\" web1.txt web2.txt").arg(root("man/examples/fleet.sh"));
    assert_contains(&script.file("web1.txt", "").fails(2), "usage");
}

#[test]
#[ignore = "needs Python"]
fn the_spark_script_never_replaces_a_recording() {
    for (operands, cause) in [
        ("web?.txt", "web2.txt is a file, not an event"),
        ("web1.txt cpu-clock web2.txt", "web1.txt is not an earlier result"),
        ("old.gz cpu-clock web2.txt", "old.gz is not an earlier result"),
    ] {
        let script = format!(
            r#"cp "$DATA"/demo/perf.txt.gz old.gz; for n in 1 2 3; do zcat old.gz > web$n.txt; done
            cksum old.gz web?.txt > before
            PYTHONPATH=. python3 -B "$1" {operands} || echo $?; cksum old.gz web?.txt | cmp - before"#
        );
        let script = sh(script).arg(root("man/examples/fleet_spark.py"));
        let (out, message) = script.file("pyspark.py", "SparkContext = None\n").warns();
        assert_eq!(out, "2\n");
        assert_contains(&message, cause);
    }
}
