//! pscat-export's files in speedscope and Firefox Profiler, whose figures must be pscat-top's.

use std::collections::BTreeMap;

use crate::util::{public, records, root, sh};
use serde_json::Value;

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Function {
    tid: String,
    name: String,
    file: String,
}

impl Function {
    /// A function's file is not `[unknown]`, and has no process id in its name, as a dso may.
    fn new(tid: &str, name: &str, file: &str) -> Function {
        let file = match file {
            "[unknown]" => "",
            _ if file.starts_with("/tmp/perf-") => "a JIT map",
            _ => file,
        };
        Function { tid: tid.into(), name: name.into(), file: file.into() }
    }
}

/// Self and total.
type Costs = BTreeMap<Function, [i64; 2]>;

/// 103,000 samples of the demo recording with unequal weights, out of time order, and some merged.
fn large_input(event: &str) -> String {
    let script = r#"pscat "$DATA"/demo/perf.txt.gz | pscat-cat |
        awk -F '\t' -v OFS='\t' -v event="$1" '{
            start = $1
            for (i = 0; i < 100; i++) {
                $1 = sprintf("%.6f", start + i); $5 = 1 + (NR * 7919 + i * 104729) % 2000003
                $6 = 1 + (NR % 50 == 0); $7 = event; print
            }
        }'"#;
    sh(script).arg(event).stdout()
}

/// The threads as tests/viewers.py describes them.
fn view(export_flags: &str, viewer: &str, input: &str) -> Vec<Value> {
    let script =
        format!(r#"pscat-export --quiet {export_flags} > out.json; python3 "$1" {viewer}"#);
    let json = sh(script).arg(root("tests/viewers.py")).stdin(input).stdout();
    serde_json::from_str(&json).unwrap()
}

fn in_speedscope(input: &str) -> Vec<Value> {
    view("--format speedscope", "speedscope out.json", input)
}

fn in_firefox(flags: &str, input: &str) -> Vec<Value> {
    view("--format gecko", &format!("firefox out.json {flags}"), input)
}

fn samples_in_firefox(input: &str) -> Vec<Value> {
    view("--format gecko --samples", "firefox out.json", input)
}

fn costs(threads: &[Value]) -> Costs {
    let text = |value: &Value| value.as_str().unwrap_or_default().to_string();
    let mut costs = Costs::new();
    for thread in threads {
        let name = text(&thread["name"]);
        let tid = name.split(": ").next().unwrap().rsplit([' ', '/']).next().unwrap();
        for row in thread["functions"].as_array().unwrap() {
            let function = Function::new(tid, &text(&row["name"]), &text(&row["file"]));
            costs.insert(function, ["self", "total"].map(|key| row[key].as_i64().unwrap()));
        }
    }
    costs
}

fn top(flags: &str, input: &str) -> Vec<BTreeMap<String, String>> {
    let table = sh(format!("pscat-top -n 0 --format csv {flags}")).stdin(input).stdout();
    csv::Reader::from_reader(table.as_bytes()).deserialize().map(Result::unwrap).collect()
}

#[track_caller]
fn assert_as_in_top(threads: &[Value], flags: &str, input: &str) {
    let seen = costs(threads);
    let rows = top(&format!("--by tid,symbol,dso {flags}"), input);
    for row in &rows {
        let [tid, name, file] = ["tid", "symbol", "dso"].map(|key| row[key].clone());
        let function = Function::new(&tid, &name, &file);
        let wanted = ["self", "total"].map(|key| row[key].parse().unwrap());
        assert_eq!(seen.get(&function), Some(&wanted), "{function:?}");
    }
    assert!(rows.len() > 20 && seen.len() == rows.len(), "{} of {}", seen.len(), rows.len());
}

#[test]
#[ignore = "needs speedscope, Chromium, Playwright and jsonschema"]
fn speedscope_shows_the_weights() {
    let input = large_input("cpu-clock");
    let profiles = in_speedscope(&input);
    assert_eq!(profiles[0]["unit"], "nanoseconds");
    assert_as_in_top(&profiles, "", &input);
}

#[test]
#[ignore = "needs profiler-cli, Playwright and jsonschema"]
fn firefox_profiler_shows_the_samples_with_their_times_and_categories() {
    let input = large_input("cpu-clock");
    let threads = samples_in_firefox(&input);
    assert_as_in_top(&threads, "--samples", &input);
    assert_eq!(threads[0]["start"], 2435515.961);
    for row in top("--by category --samples", &input) {
        let samples = threads.iter().filter_map(|it| it["categories"][&row["category"]].as_i64());
        assert_eq!(samples.sum::<i64>().to_string(), row["self"], "{row:?}");
    }
}

#[test]
#[ignore = "needs speedscope, profiler-cli, Chromium, Playwright, jsonschema and the public data"]
fn both_show_the_deep_java_stacks_of_the_public_data() {
    let input = sh(r#"pscat "$1""#).arg(public("flamegraph/perf-vertx-stacks-01.txt")).stdout();
    assert_as_in_top(&in_speedscope(&input), "", &input);
    assert_as_in_top(&samples_in_firefox(&input), "--samples", &input);
}

#[test]
#[ignore = "needs profiler-cli, Playwright and jsonschema"]
fn firefox_profiler_shows_the_weights_of_bytes() {
    let input = large_input("alloc_bytes");
    let threads = in_firefox("", &input);
    assert_eq!(threads[0]["unit"], "bytes");
    assert_as_in_top(&threads, "", &input);
}

#[test]
#[ignore = "needs speedscope, profiler-cli, Chromium, Playwright and jsonschema"]
fn both_open_untimed_stackless_and_negative_records_with_sources() {
    let input = records([
        "tid=1 event=bytes value=5 stack=main;f:1 sources=app.py:9;-",
        "tid=1 event=bytes value=7 count=- stack=main sources=app.py:3",
        "tid=1 event=bytes value=20",
        "tid=1 event=bytes value=-3 stack=free",
    ]);
    let summary = |threads: &[Value]| -> Vec<String> {
        costs(threads)
            .iter()
            .map(|(function, costs)| format!("{} {costs:?}", function.name))
            .collect()
    };
    let positive = ["[no stack] [20, 20]", "f:1 [5, 5]", "main [7, 12]"];
    let profiles = in_speedscope(&input);
    assert_eq!(summary(&profiles[..1]), positive);
    assert_eq!(summary(&profiles[1..]), ["free [3, 3]"]);
    assert_eq!(summary(&in_firefox("", &input)), positive);
    let freed = in_firefox("--strategy native-deallocations-sites", &input);
    assert_eq!(summary(&freed), ["free [-3, -3]"]);
    assert_eq!(in_speedscope("")[0]["name"], "no samples");
}
