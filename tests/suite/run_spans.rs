//! `pscat-run --span` and `--elapsed`. All tests but the first need perf, and root.

use crate::util::{Outcome, assert_contains, cut, read, sh};

/// `probes PID` counts the probes that the pscat-run with that pid has.
const SETUP: &str = r#"
    exec < /dev/null; cp "$DATA"/slow/* .
    build() { c++ -O2 -g -w -pthread "$@" calls.cpp -o 'the app'; }
    await() { for _ in $(seq 1200); do eval "$1" && return; sleep 0.05; done; false; }
    list=/sys/kernel/tracing/uprobe_events
    probes() { grep -c ":pscat_span_$1_" $list || true; }
"#;

#[track_caller]
fn run(script: &str) -> Outcome {
    sh(format!("{SETUP}{script}")).succeeds()
}

fn file(outcome: &Outcome, name: &str) -> String {
    read(outcome.dir.path().join(name))
}

fn lengths(records: &str) -> Vec<u64> {
    let rows = cut(records, &[7, 5]);
    rows.iter().filter_map(|row| row.strip_prefix("duration_ns ")?.parse().ok()).collect()
}

#[test]
fn flags_that_cannot_go_together_are_refused() {
    for flags in [
        "--span ''",
        "--span a --span b",
        "--span a --elapsed",
        "--span a --recorder v8",
        "--elapsed --recorder py-spy",
    ] {
        sh(format!("pscat-run {flags} true")).fails(2);
    }
}

#[test]
#[ignore = "needs perf as root, and c++"]
fn each_outermost_call_that_returns_is_one_span_and_the_program_is_unharmed() {
    let cases = [
        ("app::recurse", 100),
        ("app::throws", 180),
        ("app::jumps_to_thrower", 90),
        ("escapes", 90),
        ("app::jumps_to_library(int)", 100),
        ("jumps_by_pointer", 100),
        ("app::catches", 100),
        ("app::Server::handle", 100),
        ("app::Server::handle<int>", 50),
        ("app::Server::run", 100),
        ("_ZN3app6Client3runEv", 100),
    ];
    let record = |(at, (name, _)): (usize, &(&str, usize))| {
        format!("pscat-run --span '{name}' env A=b './the app' > {at} 2> {at}.log\n")
    };
    let outcome =
        run(&format!("build\n{}", cases.iter().enumerate().map(record).collect::<String>()));
    for (at, (name, count)) in cases.into_iter().enumerate() {
        let lengths = lengths(&file(&outcome, &at.to_string()));
        assert_eq!(lengths.len(), count, "{name}: {}", file(&outcome, &format!("{at}.log")));
        assert!(lengths.iter().all(|nanos| *nanos >= 1_000_000), "{name}: {lengths:?}");
    }
    assert_contains(&file(&outcome, "2.log"), "no span for 10 calls left by an exception");
    // The callers of a timed function are still there.
    assert_contains(&file(&outcome, "6"), ";main;app::catches;app::throws;app::nap;");
}

#[test]
#[ignore = "needs perf as root, and rustc"]
fn a_rust_method_is_timed_by_its_printed_name_and_may_panic() {
    let name = "<calls::Server as calls::Handler>::handle";
    let records = run(&format!("rustc -O calls.rs; pscat-run --span '{name}' ./calls")).text();
    assert_contains(&records, &format!(";{name};"));
    assert_eq!(lengths(&records).len(), 90);
}

#[test]
#[ignore = "needs perf as root, and c++"]
fn a_function_in_a_library_and_in_a_running_process_is_timed() {
    let outcome = run(r#"build; pscat-run --span usleep './the app' > library
        './the app' $(seq 1000) > log & trap "kill $!" EXIT; await '[ -s log ]'; rm 'the app'
        pscat-run --span app::Client::run -p $! --duration 2 > attached; kill -0 $!"#);
    assert_eq!(lengths(&file(&outcome, "library")).len(), 1310);
    assert!(lengths(&file(&outcome, "attached")).len() > 5);
}

#[test]
#[ignore = "needs perf as root, c++, go, node and setpriv"]
fn what_cannot_be_timed_is_said_before_the_command_starts() {
    let outcome =
        run(r#"build; cp 'the app' app; build -g0; mv 'the app' bare; strip -o stripped app
        go build -o gopher "$DATA"/callers/callers.go
        cp "$(dirname "$(command -v pscat-run)")"/pscat-{run,data,wait} .; chmod 755 .
        refused() { "$@" 2>&1 && exit 1 || [ $? = 1 ]; }
        for name in absent app::gone kept run; do refused pscat-run --span $name ./app; done
        refused pscat-run --span kept ./bare
        refused pscat-run --span app::nap ./stripped
        refused pscat-run --span main.score ./gopher 1
        refused pscat-run --span main.score env ./gopher 1
        refused pscat-run --span handle_request node -e 'console.log("started")'
        refused setpriv --reuid 65534 --regid 65534 --clear-groups ./pscat-run --span nap ./app
        pscat-run --span partly ./app 2> log > partly"#);
    let wanted = [
        "there is no function \"absent\"",
        "\"app::gone\" was inlined into \"main\"",
        "\"kept\" was inlined into \"main\"",
        "\"app::Client::run\", \"app::Server::run\"",
        "nothing calls \"kept\"",
        "it is stripped",
        "not for Go",
        "pscat-slow --spans",
        "only native functions",
        "needs root",
    ];
    let text = outcome.text();
    assert_eq!(text.lines().count(), wanted.len(), "{text}");
    text.lines().zip(wanted).for_each(|(line, wanted)| assert_contains(line, wanted));
    let log = file(&outcome, "log");
    assert_contains(log.lines().next().unwrap(), "inlined calls get no span");
    assert_eq!(lengths(&file(&outcome, "partly")).len(), 100);
}

#[test]
#[ignore = "needs perf as root, and c++"]
fn the_probes_go_however_it_ends_and_those_of_another_recording_stay() {
    run(
        r#"build; './the app' $(seq 1000) > log & app=$!; trap "kill $app" EXIT; await '[ -s log ]'
        pscat-run --span app::nap -p $app > other & other=$!; await '[ -s other ]'
        printf '#!/bin/sh\necho $$ > pid; exec "./the app" $(seq 100) > log 2>&1' > start; chmod +x start
        for signal in INT TERM HUP KILL; do
            for target in "-p $app" ./start; do
                rm -f out pid
                env --default-signal pscat-run --span 'the app:app::nap' $target > out & run=$!
                await '[ -s out ]'; [ "$(probes $run)" != 0 ]
                kill -$signal $run; wait $run || true
                await '[ "$(probes $run)" = 0 ]'
                [ ! -e pid ] || ! grep -qs 'the app' "/proc/$(< pid)/comm" || kill "$(< pid)" || true
            done
        done
        pscat-run --span app::nap './the app' > /dev/null & run=$!; wait $run
        [ "$(probes $run)" = 0 ]
        pscat-run --span app::nap -p $app > /dev/full & run=$!; wait $run || true
        [ "$(probes $run)" = 0 ]
        [ "$(probes $other)" != 0 ]; kill $other; wait $other || true; [ "$(probes $other)" = 0 ]"#,
    );
}

#[test]
#[ignore = "needs perf as root, and c++"]
fn each_phase_of_the_elapsed_time_is_within_8_percent_of_the_programs_clock() {
    let outcome = run("c++ -O2 -g -pthread pool.cpp -o pool
        pscat-run --elapsed ./pool > direct 2> direct.log
        pscat-run --wall ./pool > wall 2> later.log; pscat-wait --elapsed wall > later");
    for name in ["direct", "later"] {
        let (records, log) = (file(&outcome, name), file(&outcome, &format!("{name}.log")));
        for (phase, function) in [("serial ", "job::serial_merge"), ("parallel ", "worker")] {
            let clock = log.split_once(phase).unwrap().1.split_once('s').unwrap().0;
            let rows = cut(&records, &[5, 12]);
            let under = rows.iter().filter(|row| row.split(';').any(|frame| frame == function));
            let nanos: f64 =
                under.map(|it| it.split(' ').next().unwrap().parse::<f64>().unwrap()).sum();
            let ratio = nanos / 1e9 / clock.parse::<f64>().unwrap();
            println!("{name}: {phase}{ratio:.3}");
            assert!((0.92..1.08).contains(&ratio), "{name}: {phase}{ratio}");
        }
    }
}
