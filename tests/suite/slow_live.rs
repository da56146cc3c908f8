//! pscat-slow on recordings made now, against the programs' own clocks. These need root.

use serde_json::Value;

use crate::util::{Outcome, assert_contains, read, sh};

/// `spans` is the recipe of pscat-slow(1).
const SETUP: &str = r#"
    exec < /dev/null
    await() { for _ in $(seq 1200); do eval "$1" && return; sleep 0.05; done; false; }
    spans() {
        awk -v OFS='\t' '{ print $1, "-", "-", $2, $3, 1, "duration_ns",
            "-", "-", "-", "-", "-", "-", "-", "-", "-" }' requests.log
    }
"#;

#[track_caller]
fn run(script: &str) -> Outcome {
    sh(format!("{SETUP}{script}")).succeeds()
}

fn rows(outcome: &Outcome, name: &str) -> Vec<Value> {
    serde_json::from_str(&read(outcome.dir.path().join(name))).unwrap()
}

/// The sum of a column over the rows of `function` and of what it calls.
fn sum(rows: &[Value], function: &str, column: &str) -> f64 {
    let own = rows.iter().filter(|row| row["symbol"] == function || row["under"] == function);
    own.map(|row| row[column].as_f64().unwrap()).sum()
}

/// Holds the slowest requests in the file `slow` to the same ones in the log of logged.c. On a busy
/// machine those are not always the ones that were meant to be slow.
fn assert_causes_agree(outcome: &Outcome) {
    let rows = rows(outcome, "slow");
    let numbers = |line: &str| line.split(' ').map(|it| it.parse().unwrap()).collect::<Vec<f64>>();
    let mut log: Vec<_> =
        read(outcome.dir.path().join("requests.log")).lines().map(numbers).collect();
    log.sort_by(|a, b| b[2].total_cmp(&a[2]));
    assert_eq!((log.len(), &rows[0]["slow_spans"]), (8000, &80.into()));
    for (function, column) in [("rebuild_index", 3), ("journal_append", 4)] {
        let ratio = sum(&rows, function, "slow")
            / log[..80].iter().map(|it| it[column] / 80.0).sum::<f64>();
        println!("{function}: {ratio:.3}");
        assert!((0.95..1.05).contains(&ratio), "{function}: {ratio} in {rows:#?}");
    }
    let wait = rows.iter().find(|row| row["state"] == "sleeping").unwrap();
    let names = ["symbol", "waker", "waker_function"].map(|name| wait[name].as_str().unwrap());
    assert_eq!(names, ["journal_append", "flusher", "flush_journal"]);
}

#[test]
#[ignore = "needs perf as root, and cc"]
fn each_cause_is_within_5_percent_of_the_programs_clock_with_spans_from_probes() {
    assert_causes_agree(&run(r#"cc -O2 -g -pthread "$DATA"/slow/logged.c -o server
        pscat-run --span handle_request ./server | pscat-slow -n 0 --format json > slow"#));
}

#[test]
#[ignore = "needs perf as root, and cc"]
fn each_cause_is_within_5_percent_of_the_programs_clock_with_spans_from_its_log() {
    assert_causes_agree(&run(r#"cc -O2 -g -pthread "$DATA"/slow/logged.c -o server
        pscat-run --wall ./server > wall; spans | pscat-slow --spans - -n 0 --format json wall > slow"#));
}

#[test]
#[ignore = "needs perf as root, and redis-server"]
fn a_few_keys_among_many_gets_are_found_in_redis() {
    let outcome = run(r#"
        port=$(python3 -c 'import socket; s = socket.socket(); s.bind(("127.0.0.1", 0)); print(s.getsockname()[1])')
        redis-server --bind 127.0.0.1 --port $port --save '' --logfile log --enable-debug-command local &
        server=$!; trap "kill $server" EXIT; await 'grep -qs "Ready to accept" log'
        redis-cli -p $port debug populate 100000 > /dev/null
        pscat-run --span processCommand -p $server > records & recorder=$!
        await 'redis-cli -p $port -r 20 ping > /dev/null; grep -qs duration_ns records'
        for _ in $(seq 20); do printf 'get key:%d\n' $(seq 80); echo 'keys *'; done |
            redis-cli -p $port > /dev/null
        kill $recorder; wait $recorder || true
        pscat-slow records; pscat-slow --records records | pscat-top -n 0 --format json > top"#);
    println!("{}", outcome.text());
    assert_contains(&outcome.text(), "% of the difference is in keysCommand and what it calls");
    let top = rows(&outcome, "top");
    assert!(sum(&top, "keysCommand", "total_percent") > 90.0, "{top:#?}");
}

#[test]
#[ignore = "needs node and py-spy"]
fn a_log_works_with_v8_and_is_refused_with_py_spy() {
    let node = r#"
        const now = process.hrtime.bigint, lines = [];
        function rebuild() { for (const end = now() + 60000000n; now() < end;) for (let i = 0; i < 1e5; i++); }
        function render() { for (const end = now() + 2000000n; now() < end;) for (let i = 0; i < 1e4; i++); }
        for (let id = 0; id < 200; id++) {
            const start = now();
            if (id % 10 == 7) rebuild();
            render();
            lines.push(`${(Number(start) / 1e9).toFixed(9)} ${process.pid} ${now() - start}\n`);
        }
        require("fs").writeFileSync("requests.log", lines.join(""));"#;
    let outcome = run(&format!(
        "cat > app.js <<'EOF'{node}\nEOF
        pscat-run --wall node app.js > wall; spans > spans
        pscat-slow --spans spans --slowest 5% --format json wall > slow
        pscat-run --wall python3 -c 'import time; time.sleep(1)' > python
        ! pscat-slow --spans spans python 2>&1"
    ));
    let rows = rows(&outcome, "slow");
    assert!(sum(&rows, "rebuild", "share_percent") > 80.0, "{rows:#?}");
    assert_contains(&outcome.text(), "py-spy gives none");
}
