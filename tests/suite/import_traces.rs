//! pscat-import on the spans and samples of Chrome traces of our own making.

use std::collections::BTreeMap;

use crate::util::{Script, assert_contains, cut, sh};
use serde_json::{Value, json};

fn import(trace: impl ToString) -> Script {
    sh("pscat-import").stdin(trace.to_string())
}

fn whole(name: &str, start: u64, end: u64) -> Value {
    json!({"ph": "X", "name": name, "ts": start, "dur": end - start, "pid": 1, "tid": 1})
}

fn half(phase: &str, name: &str, time: u64) -> Value {
    json!({"ph": phase, "name": name, "ts": time, "pid": 1, "tid": 1})
}

/// The microseconds of each thread and stack.
fn sums(records: &str) -> BTreeMap<String, u64> {
    let mut sums = BTreeMap::new();
    for (key, value) in cut(records, &[4, 12]).into_iter().zip(cut(records, &[5])) {
        *sums.entry(key).or_default() += value.parse::<u64>().unwrap() / 1000;
    }
    sums
}

/// Writes random calls as events, and adds up their self time as it goes.
struct Program {
    rng: fastrand::Rng,
    tid: u32,
    now: u64,
    /// Those of spans that come whole, in no useful order, and the others in the order of time.
    whole: Vec<Value>,
    halves: Vec<Value>,
    sums: BTreeMap<String, u64>,
}

impl Program {
    fn call(&mut self, callers: &str, depth: u32) {
        let name = ["f", "g", "h"][self.rng.usize(..3)];
        let (stack, start, is_whole) = (format!("{callers}{name}"), self.now, self.rng.bool());
        if !is_whole {
            self.halves.push(json!({"ph": "B", "name": name, "ts": start, "tid": self.tid}));
        }
        // A callee often starts or ends with its caller, but never does both.
        let callees = self.rng.u32(..=depth.min(3));
        let busy = self.rng.u32(..=callees);
        for step in 0..=callees {
            if step == busy {
                let time = self.rng.u64(1..5);
                *self.sums.entry(format!("{} {stack}", self.tid)).or_default() += time;
                self.now += time;
            }
            if step < callees {
                self.call(&format!("{stack};"), depth - 1);
            }
        }
        let (tid, end) = (self.tid, self.now);
        match is_whole {
            true => self.whole.push(
                json!({"ph": "X", "name": name, "ts": start, "dur": end - start, "tid": tid}),
            ),
            false => self.halves.push(json!({"ph": "E", "ts": end, "tid": tid})),
        }
    }
}

#[test]
fn spans_in_any_order_give_the_self_time_of_each_stack() {
    // The last has more spans than a sort holds in memory.
    for (seed, calls) in [(1, 3), (2, 20), (3, 20), (4, 900)] {
        let (whole, halves, sums_so_far) = Default::default();
        let rng = fastrand::Rng::with_seed(seed);
        let mut program = Program { rng, tid: 0, now: 0, whole, halves, sums: sums_so_far };
        for tid in 1..3 {
            // Microseconds since 1970 are too many for a double to hold them to the nanosecond.
            (program.tid, program.now) = (tid, seed % 2 * 1_700_000_000_000_000);
            for _ in 0..calls {
                program.now += program.rng.u64(..2);
                program.call("", 5);
            }
        }
        program.rng.shuffle(&mut program.whole);
        let records = import(json!([program.whole, program.halves].concat())).stdout();
        assert_eq!(sums(&records), program.sums, "seed {seed}");
    }
}

#[test]
fn the_writers_order_says_which_of_two_equal_spans_is_the_caller() {
    let mut spans = [whole("main", 0, 9), whole("outer", 2, 5), whole("inner", 2, 5)];
    let wanted = ["0.000000 2000 main", "0.000002 3000 main;outer;inner", "0.000005 4000 main"];
    assert_eq!(cut(&import(json!(spans)).stdout(), &[1, 5, 12]), wanted);
    spans.reverse();
    assert_eq!(cut(&import(json!(spans)).stdout(), &[1, 5, 12]), wanted);
}

#[test]
fn clangs_sums_and_asynchronous_spans_are_passed_over() {
    let trace = json!({"traceEvents": [
        {"ph": "b", "name": "Source", "ts": 1, "id": 0, "pid": 1, "tid": 1},
        {"ph": "e", "name": "Source", "ts": 3, "id": 0, "pid": 1, "tid": 1},
        {"ph": "X", "name": "ParseClass", "ts": 2, "dur": 2, "pid": 1, "tid": 1, "args": {"detail": "A"}},
        whole("Total eclipse", 0, 4),
        {"ph": "X", "name": "Total ParseClass", "ts": 0, "dur": 2, "pid": 1, "tid": 2, "args": {"count": 1}},
        {"ph": "M", "name": "process_name", "pid": 1, "tid": 1, "args": {"name": "clang"}},
    ]});
    assert_eq!(
        cut(&import(trace).stdout(), &[5, 6, 7, 12, 16]),
        [
            "2000 - time Total eclipse unit=ns;process=clang",
            "2000 - time Total eclipse;ParseClass unit=ns;process=clang;detail=A",
        ]
    );
    let asynchronous = json!([half("b", "f", 0), half("e", "f", 1)]);
    assert_contains(&import(asynchronous).fails(1), "no stacks");
}

#[test]
fn a_spans_file_and_line_are_kept_out_of_its_name() {
    let trace = r#"[
        {"ph":"B","name":"load","ts":0.5,".file":"src/db.rs",".line":8},
        {"ph":"X","name":"fib (/a (b)/app.py:3)","cat":"fee","ts":0.5,"dur":1},
        {"ph":"X","name":"connect (db:5432)","ts":0.5,"dur":0.25},
        {"ph":"X","name":"CPU_TIME","ts":1,"dur":0.5},
        {"ph":"E","name":"load","ts":2,".file":"src/db.rs",".line":8},]"#;
    assert_eq!(
        cut(&import(trace).stdout(), &[5, 12, 15, 16]),
        [
            "250 load;fib;connect (db:5432) src/db.rs:8;/a (b)/app.py:3;- unit=ns",
            "250 load;fib src/db.rs:8;/a (b)/app.py:3 unit=ns",
            "500 load;fib src/db.rs:8;/a (b)/app.py:3 unit=ns;state=managed",
            "500 load src/db.rs:8 unit=ns",
        ]
    );
}

#[test]
fn spans_that_do_not_nest_or_lack_an_end_are_reported_and_no_time_counts_twice() {
    let trace =
        json!([half("E", "old", 0), half("B", "main", 0), whole("f", 10, 30), whole("g", 20, 40)]);
    let (records, warnings) = import(trace).warns();
    let wanted = ["10000 main", "10000 main;f", "10000 main;f;g", "10000 main;g"];
    assert_eq!(cut(&records, &[5, 12]), wanted);
    for wanted in ["1 span began before", "1 span had not ended", "1 span overlapped"] {
        assert_contains(&warnings, wanted);
    }
}

#[test]
fn a_cut_trace_may_have_lost_the_callers_that_come_last() {
    let trace = json!({"traceEvents": [whole("g", 2, 3), whole("f", 1, 3), whole("main", 0, 9)]});
    let text = trace.to_string();
    let outcome = import(&text[..text.find("main").unwrap()]).run();
    assert_eq!(outcome.status, 1);
    assert_eq!(cut(&outcome.text(), &[12])[..2], ["[truncated];f", "[truncated];f;g"]);
}

#[test]
fn what_viztracer_dropped_is_a_loss() {
    let trace =
        json!({"traceEvents": [whole("f", 0, 1)], "viztracer_metadata": {"overflow": true}});
    let (records, warning) = import(trace).warns();
    assert_eq!(cut(&records, &[7]), ["time", "lost"]);
    assert_contains(&warning, "--tracer_entries");
}

#[test]
fn ids_may_be_words_or_have_a_point() {
    let trace = r#"[
        {"ph":"M","name":"thread_name","pid":7.0,"tid":1.0,"args":{"name":"main"}},
        {"ph":"M","name":"thread_name","pid":7.0,"tid":2.0,"args":{"name":"other"}},
        {"ph":"X","name":"f","ts":0,"dur":2,"pid":7,"tid":"1"},
        {"ph":"X","name":"g","ts":0,"dur":2,"pid":"GPU","tid":"stream 1"},
        {"ph":"X","name":"h","ts":0,"dur":1,"pid":"GPU","tid":"stream 2"}]"#;
    assert_eq!(
        cut(&import(trace).stdout(), &[3, 4, 8, 12, 16]),
        [
            "7 1 main f unit=ns",
            "- - stream 1 g unit=ns;process=GPU",
            "- - stream 2 h unit=ns;process=GPU"
        ]
    );
}

#[test]
fn hermes_samples_last_until_the_next_of_their_thread() {
    let sample =
        |tid: &str, time: &str, frame: u32| json!({"pid": 7, "tid": tid, "ts": time, "sf": frame});
    let mut trace = json!({
        "traceEvents": [
            {"ph": "M", "name": "thread_name", "pid": 7, "tid": "8", "args": {"name": "js"}},
            {"ph": "X", "name": "js", "pid": 7, "tid": "8", "ts": "1000", "dur": 0},
        ],
        "samples": [
            sample("8", "1000", 1),
            sample("8", "2000", 3),
            sample("9", "2500", 4),
            sample("8", "5000", 2),
        ],
        "stackFrames": {
            "1": {"name": "[root]", "category": "root"},
            "2": {"name": "tally(http://host:81/a.js:4:9)", "parent": 1},
            "3": {"name": "[Native] sort", "parent": "2"},
            "4": {"name": "(a.js:8:30)", "funcLine": "7", "funcColumn": "12", "parent": 1},
        },
    });
    assert_eq!(
        cut(&import(&trace).stdout(), &[4, 5, 7, 8, 12, 15]),
        [
            "8 3000000 cpu js tally;[Native] sort http://host:81/a.js:4;-",
            "8 1000000 idle js - -",
            "8 0 cpu js tally http://host:81/a.js:4",
            "9 0 cpu - (anonymous a.js col 12) a.js:7",
        ]
    );
    trace["samples"][3]["sf"] = 44.into();
    let outcome = import(trace).run();
    assert_eq!(outcome.status, 1);
    assert_contains(&outcome.stderr, "node 44, which is missing");
}

/// A profile of the function `name` on the thread 1, with a sample at each of `times`.
fn profile(name: &str, times: &[u64]) -> [Value; 2] {
    let deltas: Vec<u64> = [&[0], times].concat().windows(2).map(|it| it[1] - it[0]).collect();
    let nodes =
        json!([{"id": 1, "callFrame": {"functionName": name, "url": "a.js", "lineNumber": 0}}]);
    let profile = json!({"nodes": nodes, "samples": vec![1; times.len()]});
    let event = |kind: &str, tid: u32, data: Value| json!({"ph": "P", "name": kind, "id": name, "pid": 1, "tid": tid, "args": {"data": data}});
    [
        event("Profile", 1, json!({"startTime": 0})),
        event("ProfileChunk", 9, json!({"cpuProfile": profile, "timeDeltas": deltas})),
    ]
}

#[test]
fn two_profilers_of_one_thread_are_not_added_up() {
    let profiles =
        [profile("g", &[15, 25, 35, 45]), profile("f", &[10, 20, 30]), profile("h", &[70, 80])];
    let records = import(json!(profiles.concat())).stdout();
    let wanted = [("1 f", 20), ("1 g", 15), ("1 h", 10)].map(|(key, sum)| (key.to_string(), sum));
    assert_eq!(sums(&records), wanted.into());
    assert_eq!(records.lines().count(), 3 + 3 + 2);
}

#[test]
fn a_chunk_may_give_its_times_twice_and_the_line_of_each_sample() {
    let mut events = profile("f", &[10, 30, 60]);
    let data = &mut events[1]["args"]["data"];
    data["cpuProfile"]["timeDeltas"] = data["timeDeltas"].clone();
    data["lines"] = json!([4, 0, 2]);
    let records = import(json!(events)).stdout();
    assert_eq!(cut(&records, &[5, 15]), ["20000 a.js:4", "30000 a.js:1", "0 a.js:2"]);
}
