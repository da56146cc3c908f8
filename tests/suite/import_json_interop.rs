//! pscat-import on what Node.js, Chromium, py-spy, clang and viztracer write, and on other projects'
//! files, against a plain computation in Python. Equal weights for every stack mean equal self and
//! total weights for every function.

use std::collections::BTreeMap;
use std::path::Path;

use crate::util::{self, assert_contains, cut, files, public, sh};
use pscat::{Frame, Record};

type Weights = BTreeMap<Vec<String>, i64>;

/// As the oracle writes it.
fn frame_text(frame: Frame<'_>) -> String {
    let [name, source] =
        [frame.symbol, frame.source].map(|it| String::from_utf8(it.decode().into()).unwrap());
    format!("{}@{source}", if name.starts_with("(anonymous") { "(anonymous)" } else { &name })
}

/// Returns the records. The lines of V8's `positionTicks` are left to a test of their own.
#[track_caller]
fn assert_agrees(path: &Path) -> String {
    let oracle = sh(r#"python3 "$DATA/json-profiles/oracle.py" "$1""#).arg(path).stdout();
    let wanted: Weights = oracle.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let import = r#"gzip -dcf "$1" | sed s/positionTicks/unknown/g | pscat-import --quiet"#;
    let (records, mut found) = (sh(import).arg(path).stdout(), Weights::new());
    for record in records.lines().map(|line| Record::parse(line.as_bytes()).unwrap()) {
        *found.entry(record.frames().unwrap().map(frame_text).collect()).or_default() +=
            record.value();
    }
    found.retain(|_, weight| *weight != 0);
    assert!(!wanted.is_empty(), "{path:?}");
    assert_eq!(found, wanted, "{path:?}");
    records
}

fn categories(preset: &str, records: &str) -> Vec<String> {
    cut(&sh(format!("pscat-cat --preset {preset}")).stdin(records).stdout(), &[9])
}

/// Runs `script`, whose programs may say what they like, and returns its directory.
#[track_caller]
fn produce(script: &str) -> tempfile::TempDir {
    let outcome = sh(format!(r#"cp "$DATA"/json-profiles/work.* .; {script}"#)).run();
    assert_eq!(outcome.status, 0, "{}", outcome.stderr);
    outcome.dir
}

/// Checks that `functions` have the same names in two runs, though every line has moved.
#[track_caller]
fn assert_names_outlast_an_edit(old: &str, new: &str, functions: &[&str]) {
    let diff = sh("pscat-diff --quiet --base old").file("old", old).stdin(new).stdout();
    for function in functions {
        let [old, new] = [old, new].map(|records| {
            let leaves = cut(records, &[10, 15]).into_iter();
            let own = leaves.filter(|it| it.starts_with(&format!("{function} ")));
            own.filter_map(|it| it.rsplit(':').next()?.parse::<u32>().ok()).min().expect(function)
        });
        assert!(new > old, "{function}");
        let is_new = |line: &str| line.ends_with(function) && line.contains("+inf");
        assert!(!diff.lines().any(is_new), "{diff}");
    }
}

#[test]
#[ignore = "needs the public data"]
fn the_public_data_agrees_with_the_oracle() {
    let paths =
        ["v8", "chrome-trace", "speedscope"].into_iter().flat_map(|dir| files(public(dir), ""));
    for path in paths.filter(|path| !path.ends_with("README.md")) {
        assert_agrees(&path);
    }
}

#[test]
#[ignore = "needs node"]
fn what_node_writes_agrees_with_the_oracle() {
    let dir = produce(
        "node --cpu-prof --cpu-prof-name cpu --heap-prof --heap-prof-name heap \
            --trace-event-categories v8,disabled-by-default-v8.cpu_profiler \
            --trace-event-file-pattern trace work.js
        sed -i '1{x;p;x}' work.js; node --cpu-prof --cpu-prof-name edited work.js",
    );
    let [cpu, heap, trace, edited] =
        ["cpu", "heap", "trace", "edited"].map(|it| assert_agrees(&dir.path().join(it)));
    for records in [&cpu, &heap, &trace] {
        let found = categories("node", records);
        assert!(found.contains(&"JavaScript".into()) && !found.contains(&"-".into()), "{found:?}");
    }
    assert_names_outlast_an_edit(&cpu, &edited, &["fib", "(anonymous work.js col 19)"]);
}

#[test]
#[ignore = "needs node and jq"]
fn the_lines_of_a_function_have_the_samples_that_v8_counted() {
    let dir = produce("node --cpu-prof --cpu-prof-name cpu work.js");
    let run = |script: &str| {
        sh(script).arg(dir.path().join("cpu")).stdout().trim().parse::<u64>().unwrap()
    };
    let of_fib = r#"[.nodes[] | select(.callFrame.functionName == "fib")]"#;
    // V8's hit counts and its list of samples may differ by a few.
    let slack = run(&format!(
        r#"jq '.samples as $all | {of_fib} | map(.id as $id | .hitCount - ($all | map(select(. == $id)) | length) | fabs) | add' "$1""#
    ));
    let ticks = run(&format!(
        r#"jq '{of_fib} | map(.positionTicks[]? | select(.line == 8).ticks) | add' "$1""#
    ));
    let ours = run(r#"pscat-import "$1" | awk -F '\t' '$10 == "fib" && $15 ~ /:8$/' | wc -l"#);
    assert!(ticks > 0 && ours.abs_diff(ticks) <= slack, "{ours} is not {ticks}");
}

#[test]
#[ignore = "needs node"]
fn a_thread_with_two_profilers_takes_no_more_time_than_there_was() {
    let dir = produce(
        "node --cpu-prof --trace-event-categories disabled-by-default-v8.cpu_profiler \
            --trace-event-file-pattern trace work.js",
    );
    let path = dir.path().join("trace");
    assert_eq!(util::read(&path).matches(r#""name":"Profile""#).count(), 2);
    let records = sh(r#"pscat-import "$1""#).arg(path).stdout();
    let records = records.lines().map(|line| Record::parse(line.as_bytes()).unwrap());
    let mut times: Vec<_> =
        records.map(|it| (it.time().unwrap().nanos(), it.value() as u64)).collect();
    times.sort_unstable();
    assert!(times.len() > 10 && times.windows(2).all(|it| it[0].0 + it[0].1 <= it[1].0));
}

#[test]
#[ignore = "needs clang"]
fn what_clang_writes_agrees_with_the_oracle_and_with_its_own_sums() {
    let dir = produce("clang++ -O1 -c -ftime-trace -ftime-trace-granularity=100 work.cpp");
    let path = dir.path().join("work.json");
    let records = assert_agrees(&path);
    let trace: serde_json::Value = serde_json::from_str(&util::read(path)).unwrap();
    for name in ["ExecuteCompiler", "Frontend", "Backend", "PerformPendingInstantiations"] {
        let mut events = trace["traceEvents"].as_array().unwrap().iter();
        let sum = events.find(|event| event["name"] == format!("Total {name}")).unwrap();
        let [micros, count] = [&sum["dur"], &sum["args"]["count"]].map(|it| it.as_i64().unwrap());
        let under = records.lines().map(|line| Record::parse(line.as_bytes()).unwrap());
        let under = under.filter(|it| it.frames().unwrap().any(|frame| frame.symbol == name));
        let ours = under.map(|record| record.value()).sum::<i64>() / 1000;
        // Spans below the granularity are in clang's sums only.
        assert!(
            (micros - 101 * count..=micros + count).contains(&ours),
            "{name}: {ours}, {micros}"
        );
    }
}

#[test]
#[ignore = "needs viztracer"]
fn what_viztracer_writes_agrees_with_the_oracle() {
    let dir = produce(
        "sed -i 's/fib(16)/fib(9)/; s/1000/9/; s/while .*/for _ in range(3):/' work.py
        viztracer --quiet -o trace.json work.py",
    );
    let records = assert_agrees(&dir.path().join("trace.json"));
    assert!(cut(&records, &[8, 10]).contains(&"worker fib".into()));
}

#[test]
#[ignore = "needs chromium"]
fn what_chromium_writes_agrees_with_the_oracle() {
    let dir = produce(
        r#"echo '<script>var process = {}</script><script src="work.js"></script>' > page.html
        chromium --headless --disable-gpu --disable-quic --no-first-run --disable-sync \
            --disable-background-networking --disable-component-update --user-data-dir=profile \
            $([ "$(id -u)" != 0 ] || echo --no-sandbox) --trace-startup-format=json \
            --trace-startup=disabled-by-default-v8.cpu_profiler --trace-startup-duration=0 \
            --trace-startup-file=trace --dump-dom "file://$PWD/page.html""#,
    );
    assert_contains(&assert_agrees(&dir.path().join("trace")), ";fib;fib\t");
}

#[test]
#[ignore = "needs py-spy"]
fn what_py_spy_writes_agrees_with_the_oracle() {
    // py-spy may fail to wait for a program that has ended, after it has written its file.
    let dir = produce(
        r#"spy() { py-spy record --format "$1" -o "$2" -- python3 work.py || test -s "$2"; }
        spy speedscope old.json; spy raw old.raw
        sed -i '1{x;p;x;}' work.py; sed -i '1{p;p;p;p;p;p;p;p;p}' work.py
        spy speedscope new.json; spy raw new.raw"#,
    );
    let [old, new] = ["old.json", "new.json"].map(|name| assert_agrees(&dir.path().join(name)));
    let [old_raw, new_raw] = ["old.raw", "new.raw"].map(|name| {
        let path = dir.path().join(name);
        let records = sh(r#"pscat-unfold --srcline "$1""#).arg(&path).stdout();
        let own_samples = r#"awk '/;fib \([^;]*$/ { n += $NF } END { print n }' "$1""#;
        let ours = r#"awk -F'\t' '$10 == "fib" && $11 == "work.py" { n += $5 } END { print n }'"#;
        assert_eq!(sh(ours).stdin(&records).stdout(), sh(own_samples).arg(&path).stdout());
        records
    });
    assert!(cut(&old, &[6, 7]).iter().all(|it| it == "1 time"));
    assert!(cut(&old, &[8]).contains(&"worker".into()));
    for (old, new) in [(old, new), (old_raw, new_raw)] {
        let found = categories("python", &old);
        assert!(found.contains(&"Python code".into()) && found.contains(&"JSON".into()));
        assert_names_outlast_an_edit(&old, &new, &["fib"]);
    }
}
