//! pscat-import on V8's profiles, Chrome traces and speedscope files of our own making.

use std::collections::BTreeMap;
use std::io::Cursor;

use crate::util::{self, assert_contains, cut, data, files, read, records, sh};
use pscat::format::{Format, Reader};
use pscat::read::import::{Import, ImportOptions};
use pscat::{Input, Record};
use serde_json::{Value, json};

const FORMATS: [Format; 4] =
    [Format::CPUPROFILE, Format::HEAPPROFILE, Format::CHROME_TRACE, Format::SPEEDSCOPE];

/// The time, value and stack of the samples that every V8 example holds.
const APP: [&str; 6] = [
    "5.000500 1000000 (program)",
    "5.001500 1600000 (anonymous app.js);parse",
    "5.003100 400000 (anonymous app.js);parse",
    "5.003500 1000000 (anonymous app.js);(anonymous app.js col 18)",
    "5.004500 1000000 (garbage collector)",
    "5.005500 1500000 (anonymous app.js);(anonymous app.js col 18 #2)",
];

fn example(name: &str) -> String {
    read(data("formats").join(name))
}

#[track_caller]
fn import(text: impl ToString) -> String {
    sh("pscat-import").stdin(text.to_string()).stdout()
}

/// The records and the message of a file that is refused.
#[track_caller]
fn damaged(format: &str, text: impl ToString) -> (String, String) {
    let outcome = sh(format!("pscat-import --from {format}")).stdin(text.to_string()).run();
    assert_eq!((outcome.status, outcome.stderr.lines().count()), (1, 1), "{}", outcome.stderr);
    (util::before_cut(&outcome.text()), outcome.stderr)
}

/// An example without some of its keys.
fn without(name: &str, keys: &[&str]) -> Value {
    let mut file: Value = serde_json::from_str(&example(name)).unwrap();
    file.as_object_mut().unwrap().retain(|key, _| !keys.contains(&key.as_str()));
    file
}

/// The same as pscat-import, for tests with thousands of inputs.
fn import_here(format: Format, bytes: &[u8]) -> (String, pscat::Result<()>) {
    let input = Input::new("in", Cursor::new(bytes.to_vec())).on_warning(|_| {});
    let mut import = Import::new(ImportOptions { from: Some(format), ..Default::default() });
    let mut out = Vec::new();
    let result = import.read(input, &mut |sample| sample.write_to(&mut out));
    (String::from_utf8(out).unwrap(), result)
}

fn examples() -> impl Iterator<Item = (Format, String)> {
    let of = |format: Format| {
        files(data("formats").join(format.name), "")
            .into_iter()
            .map(move |path| (format, read(path)))
    };
    FORMATS.into_iter().flat_map(of)
}

#[test]
fn a_sample_lasts_until_the_next_in_time() {
    let output = import(example("cpuprofile/app.cpuprofile"));
    assert_eq!(cut(&output, &[1, 5, 12]), APP);
    assert_eq!(
        cut(&output, &[6, 7, 11, 15, 16])[1],
        "1 cpu /srv/my app/app.js /srv/my app/app.js:1;/srv/my app/app.js:3 unit=ns"
    );
}

#[test]
fn the_old_form_has_the_same_samples_but_no_exact_end() {
    let [old, new] =
        ["old", "app"].map(|it| import(example(&format!("cpuprofile/{it}.cpuprofile"))));
    assert_eq!(old, new.replace("\t1500000\t", "\t0\t"));
    let closed = example("cpuprofile/old.cpuprofile").replace("5005500]", "5005500,5007000]");
    assert_eq!(import(closed), new);
}

#[test]
fn samples_without_times_share_the_duration_or_are_counted() {
    let run =
        |keys| sh("pscat-import").stdin(without("cpuprofile/app.cpuprofile", keys).to_string());
    let (output, warning) = run(&["samples", "timeDeltas"]).warns();
    assert_contains(&warning, "equal share");
    assert_eq!(cut(&output, &[5, 6])[..2], ["1000000 1", "2000000 2"]);
    let values = cut(&run(&["timeDeltas"]).warns().0, &[5]);
    assert_eq!(values.iter().map(|it| it.parse::<u64>().unwrap()).sum::<u64>(), 7_000_000);
    assert_eq!(cut(&run(&["timeDeltas", "endTime"]).stdout(), &[5, 7]), ["1 samples"; 6]);
}

#[test]
fn idle_time_is_an_event_of_its_own_and_never_the_first() {
    let text = example("cpuprofile/app.cpuprofile").replace("(program)", "(idle)");
    let found = cut(&import(text), &[5, 7, 10]);
    assert_eq!(found[..3], ["1600000 cpu parse", "1000000 idle (idle)", "400000 cpu parse"]);
    assert_eq!(found.len(), APP.len());
}

#[test]
fn each_line_gets_as_many_samples_as_it_has_ticks() {
    let mut profile = without("cpuprofile/app.cpuprofile", &[]);
    profile["nodes"][3]["hitCount"] = 100.into();
    profile["nodes"][3]["positionTicks"] =
        json!([{"line": 5, "ticks": 60}, {"line": 4, "ticks": 30}]);
    (profile["samples"], profile["timeDeltas"]) = (vec![4; 100].into(), vec![10; 100].into());
    let sources = cut(&import(&profile), &[15]);
    let source = |line| format!("/srv/my app/app.js:1;/srv/my app/app.js:{line}");
    let counts = |part: &[String]| {
        [5, 4, 3].map(|line| part.iter().filter(|it| **it == source(line)).count())
    };
    assert_eq!(counts(&sources), [60, 30, 10]);
    assert!(sources.chunks(10).all(|part| (5..=7).contains(&counts(part)[0])), "{sources:?}");

    profile.as_object_mut().unwrap().retain(|key, _| key == "nodes");
    let counted = cut(&import(profile), &[6, 15]);
    assert_eq!(
        counted[1..4],
        [(60, 5), (30, 4), (10, 3)].map(|(n, line)| format!("{n} {}", source(line)))
    );
}

#[test]
fn a_heap_profile_gives_bytes_and_counts() {
    let wanted = [
        "1048576 2 heap parse unit=bytes",
        "524288 1 heap (anonymous app.js col 18 #2) unit=bytes",
    ];
    assert_eq!(cut(&import(example("heapprofile/app.heapprofile")), &[5, 6, 7, 10, 16]), wanted);
    let old = without("heapprofile/app.heapprofile", &["samples"]);
    assert_eq!(cut(&import(old), &[5, 6]), ["1048576 -", "524288 -"]);
}

#[test]
fn chunks_are_joined_by_process_and_id_in_time_order() {
    let output = import(example("chrome-trace/app.json"));
    let of = |pid: &str| sh(format!("psfilter --pid {pid}")).stdin(&output).stdout();
    assert_eq!(cut(&of("7"), &[1, 5, 12]), APP);
    assert_eq!(cut(&of("7"), &[4, 8, 16]), ["1 CrRendererMain unit=ns;process=Renderer"; 6]);
    assert_eq!(cut(&of("8"), &[1, 4, 5, 8]), ["6.000100 2 250000 -", "6.000350 2 0 -"]);

    let array = without("chrome-trace/app.json", &[])["traceEvents"].to_string();
    assert_eq!(import(&array), output);
    for end in ["", ",\n"] {
        let (unclosed, warning) =
            sh("pscat-import").stdin(array[..array.len() - 1].to_string() + end).warns();
        assert_eq!(unclosed, output);
        assert_contains(&warning, "no closing bracket");
    }
}

#[test]
fn stacks_that_lost_a_chunk_are_marked() {
    let mut trace = without("chrome-trace/app.json", &[]);
    trace["traceEvents"].as_array_mut().unwrap().remove(3);
    let (output, warning) = sh("pscat-import | psfilter --pid 7").stdin(trace.to_string()).warns();
    assert_contains(&warning, "chunks of a profile are missing");
    let leaves = ["[unknown]", "(garbage collector)", "(anonymous app.js col 18)"];
    assert_eq!(cut(&output, &[12])[..3], leaves.map(|leaf| format!("[truncated];{leaf}")));
    assert_eq!(cut(&output, &[5, 7]), ["1400000 cpu", "1000000 cpu", "0 cpu", "0 lost"]);
}

#[test]
fn a_trace_may_hold_a_whole_profile_or_none() {
    let profile = without("cpuprofile/app.cpuprofile", &[]);
    let trace =
        json!([{"ph": "I", "name": "CpuProfile", "args": {"data": {"cpuProfile": profile}}}]);
    assert_eq!(cut(&import(trace), &[1, 5, 12]), APP);
    let trace = r#"{"traceEvents":[{"ph":"I","name":"Profile","ts":1}]}"#;
    assert_contains(&sh("pscat-import").stdin(trace).fails(1), "has no ProfileChunk events");
}

#[test]
fn speedscope_samples_keep_their_threads_and_exact_weights() {
    let wanted = [
        "- 812 10000000 1 time MainThread <module>;parse app.py:9;app.py:2 unit=ns",
        "- 812 70000000 1 time MainThread <module>;parse;read app.py:9;app.py:2;- unit=ns",
        "- 812 10000000 1 time MainThread <module> app.py:9 unit=ns",
        "811 32570 10000000 1 time worker read - unit=ns",
    ];
    let text = example("speedscope/sampled.json");
    assert_eq!(cut(&import(&text), &[3, 4, 5, 6, 7, 8, 12, 15, 16]), wanted);
    let counts = text.replace("seconds", "none").replace("0.01", "3").replace("0.07", "2.5");
    let (output, warning) = sh("pscat-import").stdin(counts).warns();
    assert_eq!(cut(&output, &[5, 6, 7]), ["3 3 samples"; 4]);
    assert_contains(&warning, "rounded 1 weight");
}

#[test]
fn speedscope_events_are_put_in_order() {
    let wanted = [
        "0.001000 500000 - <module>",
        "0.001500 500000 - <module>;parse",
        "0.002000 250000 - <module>;parse;read",
        "0.002250 1750000 - <module>;parse",
        "0.008000 1000000 - read",
    ];
    assert_eq!(cut(&import(example("speedscope/evented.json")), &[1, 5, 6, 12]), wanted);
}

/// A speedscope file of `profiles`, with the frames after them.
fn speedscope(profiles: Value, frames: &[&str]) -> Value {
    let frames: Vec<Value> = frames.iter().map(|name| json!({"name": name})).collect();
    json!({"profiles": profiles, "shared": {"frames": frames}})
}

fn sampled(name: &str, unit: &str, samples: Value, weights: Value) -> Value {
    json!({"name": name, "unit": unit, "samples": samples, "weights": weights})
}

#[test]
fn a_summary_takes_the_main_event_whatever_its_name() {
    let folded =
        |file: String| sh("pscat-import | pscat-fold --quiet --no-comm").stdin(file).stdout();
    let profile = |unit, weight: u32| sampled("t", unit, json!([[0]]), json!([weight]));
    let file = speedscope(json!([profile("nanoseconds", 1), profile("bytes", 2)]), &["f"]);
    assert_eq!(folded(file.to_string()), "f 1\n");
    let counted = without("cpuprofile/app.cpuprofile", &["timeDeltas", "endTime"]).to_string();
    let stacks = folded(counted.replace("(program)", "(idle)"));
    assert!(stacks.contains("parse 2") && !stacks.contains("idle"), "{stacks}");
}

#[test]
fn dotnet_traces_marker_leaves_become_a_tag() {
    let profile = sampled("t", "nanoseconds", json!([[0, 1], [0, 2], [0]]), json!([1, 2, 3]));
    let file = speedscope(json!([profile]), &["Main", "CPU_TIME", "UNMANAGED_CODE_TIME"]);
    let wanted =
        ["1 Main unit=ns;state=managed", "2 Main unit=ns;state=unmanaged", "3 Main unit=ns"];
    assert_eq!(cut(&import(file), &[5, 12, 16]), wanted);
}

#[test]
fn each_of_austins_quantities_is_an_event() {
    let profile = |quantity: &str, unit| {
        sampled(&format!("{quantity} profile for 42:0:43"), unit, json!([[0]]), json!([2]))
    };
    let profiles = json!([
        profile("CPU time", "microseconds"),
        profile("Wall time", "microseconds"),
        profile("Memory allocation", "bytes"),
        profile("Memory deallocation", "bytes"),
    ]);
    let wanted =
        ["2000 cpu unit=ns", "2000 wall unit=ns", "2 alloc unit=bytes", "2 dealloc unit=bytes"];
    let found = cut(&import(speedscope(profiles, &["f"])), &[3, 4, 5, 7, 16]);
    assert_eq!(found, wanted.map(|it| format!("42 43 {it}")));
}

#[test]
fn rbspys_processes_share_one_list_of_weights() {
    let weights = json!([0, 0.01, 0.009, 0.001, 0.01]);
    let profile = |pid: u32, samples| {
        sampled(&format!("rbspy profile - pid {pid}"), "seconds", samples, weights.clone())
    };
    let profiles = json!([profile(11, json!([[1], [1]])), profile(10, json!([[0], [0], [0]]))]);
    let mut file = speedscope(profiles, &["wait", "work"]);
    file["exporter"] = "rbspy@0.55.0".into();
    let wanted = [["11 10000000 work"; 2].as_slice(), &["10 10000000 wait"; 3]].concat();
    assert_eq!(cut(&import(file), &[3, 5, 12]), wanted);
}

#[test]
fn events_that_rounding_has_swapped_are_no_damage() {
    let events = [("O", 0, 0.), ("O", 1, 5.2182), ("C", 0, 5.2182001), ("C", 1, 6.)];
    let events = events.map(|(kind, frame, at)| json!({"type": kind, "frame": frame, "at": at}));
    let file = speedscope(json!([{"unit": "milliseconds", "events": events}]), &["f", "g"]);
    assert_eq!(cut(&import(file), &[5, 12]), ["5218200 f", "781800 g"]);
}

#[test]
fn a_faulty_profile_loses_no_other() {
    let evented = |events: &[(&str, u32, f64)]| {
        let events: Vec<Value> = events
            .iter()
            .map(|(kind, frame, at)| json!({"type": kind, "frame": frame, "at": at}))
            .collect();
        json!({"name": "bad", "unit": "nanoseconds", "events": events})
    };
    let of_counts = |samples, weights| sampled("bad", "none", samples, weights);
    for (faulty, kept) in [
        (of_counts(json!([[0], [1]]), json!([1])), &["1 f"][..]),
        (of_counts(json!([[0]]), json!([1, 2])), &["1 f"]),
        (of_counts(json!([[0, "]", [1]], [-1], [1]]), json!([1, 2, 3])), &["3 g"]),
        (of_counts(json!([[0], [0], [1]]), json!([null, 1e99, 3])), &["3 g"]),
        (of_counts(json!({"a": [1]}), json!([1])), &[]),
        (json!({"samples": [[0]], "weights": [1]}), &[]),
        (json!([7]), &[]),
        (evented(&[("O", 0, 0.), ("C", 1, 2.), ("C", 0, 5.)]), &["2 f"]),
        (evented(&[("O", 0, 0.), ("C", 0, 2.), ("?", 0, 5.)]), &["2 f"]),
        (evented(&[("O", 0, 0.), ("O", 1, 2.), ("C", 0, 2.001), ("C", 1, 5.)]), &["2 f", "3 g"]),
    ] {
        let sound = sampled("good", "none", json!([[1, 0]]), json!([9]));
        let (output, _) = damaged("speedscope", speedscope(json!([faulty, sound]), &["f", "g"]));
        assert_eq!(cut(&output, &[5, 12]), [kept, &["9 g;f"]].concat(), "{faulty}");
    }
}

#[test]
fn what_pscat_export_writes_is_read_back_with_the_same_sums() {
    let made_up = records([
        "comm=a: b|pid=1|tid=2|value=-7|stack=main;f",
        "comm=a: b|pid=1|tid=2|value=9007199254740993|stack=main;g",
        "event=instructions value=5 stack=main;f",
        "event=sched:sched_switch value=2 stack=main",
        "event=alloc_space value=64 stack=main;f tags=unit=bytes",
        "event=energy value=3 stack=main;f tags=unit=joules",
    ]);
    let recorded = sh(r#"gzip -dc "$DATA/presets/node.rec.gz""#).stdout();
    let sums = |records: &str| {
        let mut sums = BTreeMap::<String, i64>::new();
        for (key, value) in cut(records, &[7, 12]).into_iter().zip(cut(records, &[5])) {
            *sums.entry(key).or_default() += value.parse::<i64>().unwrap();
        }
        sums
    };
    let round_trip = |records: &str| {
        sh("pscat-export --quiet --format speedscope | pscat-import").stdin(records).stdout()
    };
    for records in [&made_up, &recorded, &import(example("chrome-trace/app.json"))] {
        assert_eq!(sums(&round_trip(records)), sums(records));
    }
    let details = cut(&round_trip(&made_up), &[3, 4, 7, 8, 16]);
    for wanted in ["1 2 cycles a: b -", "- - alloc_space - unit=bytes", "- - energy - unit=joules"]
    {
        assert!(details.contains(&wanted.into()), "{details:?}");
    }
}

#[test]
fn escapes_in_names_are_undone() {
    let text =
        example("speedscope/evented.json").replace("read", r#"\u00e9\ud83d\ude00\"\\;\t\ud800"#);
    assert_eq!(cut(&import(text), &[12])[4], "é😀%22\\%3B%09%ED%A0%80");
}

fn shuffled(value: &Value, rng: &mut fastrand::Rng) -> String {
    let space = ["", " ", "\r\n\t"][rng.usize(..3)];
    match value {
        Value::Array(items) => {
            let items: Vec<String> = items.iter().map(|item| shuffled(item, rng)).collect();
            format!("[{space}{}{space}]", items.join(&format!("{space},{space}")))
        }
        Value::Object(fields) => {
            let field = |(key, value)| format!(r#""{key}"{space}:{space}{}"#, shuffled(value, rng));
            let mut fields: Vec<String> = fields.iter().map(field).collect();
            fields.push(r#""other":[{"nodes":"]\"}"},-1.5e-3,[],{},null]"#.into());
            rng.shuffle(&mut fields);
            format!("{{{space}{}{space}}}", fields.join(","))
        }
        _ => value.to_string(),
    }
}

#[test]
fn the_order_of_keys_does_not_matter() {
    let mut rng = fastrand::Rng::with_seed(1);
    for (_, text) in examples() {
        let (wanted, value) = (import(&text), serde_json::from_str(&text).unwrap());
        for _ in 0..8 {
            assert_eq!(import(shuffled(&value, &mut rng)), wanted);
        }
    }
}

#[test]
fn a_file_is_recognised_though_it_starts_with_many_samples() {
    let allocation = json!({"size": 8, "nodeId": 4, "ordinal": 1});
    for (name, sample, event) in [
        ("cpuprofile/app.cpuprofile", json!(2), "samples"),
        ("heapprofile/app.heapprofile", allocation, "heap"),
    ] {
        let rest = without(name, &["samples", "timeDeltas", "endTime"]).to_string();
        let text = format!(r#"{{"samples": {}, {}"#, json!(vec![sample; 35_000]), &rest[1..]);
        assert_eq!(sh("pscat-import | cut -f 7 | uniq").stdin(text).stdout().trim(), event);
    }
}

#[test]
fn a_file_cut_anywhere_is_an_error_and_gives_no_false_stack() {
    // Which of two nameless functions is the second depends on both being there.
    let stacks = |records: &str| cut(&records.replace(" #2", ""), &[12, 15]);
    for (format, text) in examples() {
        let real = stacks(&import(&text));
        for len in 0..text.trim_end().len() {
            let (output, result) = import_here(format, &text.as_bytes()[..len]);
            assert_contains(
                &result.unwrap_err().to_string(),
                &format!("byte {len}: the file is cut short"),
            );
            assert!(stacks(&output).iter().all(|it| real.contains(it)), "{len} of {text}");
        }
    }
}

#[test]
fn a_cut_file_gives_the_samples_before_the_cut() {
    let up_to = |name: &str, end: &str| {
        let text = example(name);
        damaged(name.split('/').next().unwrap(), &text[..text.find(end).unwrap()]).0
    };
    let output = up_to("cpuprofile/app.cpuprofile", "00,-400");
    assert_eq!(cut(&output, &[1, 5]), ["5.000500 1000000", "5.001500 0"]);
    assert_eq!(cut(&up_to("cpuprofile/app.cpuprofile", "4,6,7]"), &[5, 7]), ["1 samples"; 3]);
    assert_eq!(cut(&up_to("heapprofile/app.heapprofile", "524288"), &[5, 6]), ["1048576 -"]);
    assert_eq!(up_to("chrome-trace/app.json", "6000000").lines().count(), 6);
    assert_eq!(cut(&up_to("speedscope/sampled.json", "\"read"), &[10]), ["parse", "<module>"]);
}

#[test]
fn each_kind_of_damage_is_named_with_its_offset() {
    const CPU: &str = "cpuprofile/app.cpuprofile";
    for (name, right, wrong, message) in [
        (CPU, r#""id":4,"#, r#""id":3,"#, "two nodes have one id"),
        (CPU, "[4,5,7]", "[4,5,7,1]", "among its own callers"),
        (CPU, "[4,5,7]", "[4,5,7,2]", "a node has two parents"),
        (CPU, "[2,4,5,4", "[2,44,5,4", "node 44, which is missing"),
        (CPU, "[500,", "[", "6 samples and 5 times"),
        (CPU, "[500,", "[9e15,", "out of range"),
        (CPU, "[500,", "[1e999999999,", "not a number of 64 bits"),
        (CPU, "[500,", "[500 ", "expected a comma"),
        (CPU, "1000]}", "1000]}{}", "expected the end of the file"),
        ("heapprofile/app.heapprofile", ":1048576", ":-1", "is negative"),
        (CPU, r#""id":2,"#, r#""id":2,"parent":33,"#, "parent of a node is missing"),
        ("chrome-trace/app.json", r#""pid":8"#, r#""pid":7"#, "two profiles"),
        ("speedscope/sampled.json", "[0,1,2]", "[0,1,3]", "not in shared.frames"),
        ("speedscope/sampled.json", "0.07,", "", "3 samples and 2 weights"),
        ("speedscope/sampled.json", "0.07", "1e10", "a weight is out of range"),
        ("speedscope/evented.json", r#"0,"at":4"#, r#"0,"at":3"#, "stays open after its caller"),
        ("speedscope/evented.json", r#"2,"at":9"#, r#"1,"at":9"#, "closed that is not open"),
        (
            "speedscope/evented.json",
            r#""C","frame":2,"at":9"#,
            r#""O","frame":2,"at":9"#,
            "never closed",
        ),
    ] {
        let (_, error) =
            damaged(name.split('/').next().unwrap(), example(name).replace(right, wrong));
        assert_contains(&error, "<stdin>: byte ");
        assert_contains(&error, message);
    }
    let text = example(CPU).replace("[2,4,5,4", "[2,44,5,4");
    let (output, error) = damaged("cpuprofile", &text);
    assert_contains(&error, &format!("byte {}: ", text.find("44,5").unwrap()));
    assert_eq!(cut(&output, &[1, 5, 12])[..4], [APP[0], APP[2], APP[3], APP[4]]);
}

#[test]
fn changed_bytes_give_sound_records_or_an_error() {
    let mut rng = fastrand::Rng::with_seed(2);
    let pieces = [
        "-",
        "0",
        "1",
        "3",
        "9223372036854775807",
        "e18",
        ".5",
        "[",
        "]",
        "{",
        "}",
        ",",
        "\"",
        "\\",
    ];
    for (format, text) in examples() {
        for _ in 0..300 {
            let mut bytes = text.clone().into_bytes();
            for _ in 0..rng.usize(1..4) {
                let digits = (0..bytes.len()).filter(|&at| bytes[at].is_ascii_digit());
                let at = rng.choice(digits.collect::<Vec<_>>()).unwrap();
                bytes.splice(at..at + rng.usize(..2), rng.choice(pieces).unwrap().bytes());
            }
            for line in import_here(format, &bytes).0.lines() {
                assert!(Record::parse(line.as_bytes()).unwrap().frames().is_ok());
            }
        }
    }
}

#[test]
fn a_deep_tree_is_read_and_an_endless_one_is_refused() {
    let heap = |depth: usize, name: &str| {
        let node = format!(r#"{{"callFrame":{{"functionName":"{name}"}},"selfSize":"#);
        let callers = format!(r#"{node}0,"children":["#).repeat(depth - 1);
        format!(r#"{{"head":{callers}{node}8}}{}}}"#, "]}".repeat(depth - 1))
    };
    assert_eq!(cut(&import(heap(20_000, "f")), &[12]), [["f"; 20_000].join(";")]);
    assert_contains(&damaged("heapprofile", heap(30_000, "f")).1, "frames deep");
    for format in FORMATS {
        let text = format!(r#"{{"other":{}"#, "[".repeat(1 << 20));
        assert_contains(&damaged(format.name, text).1, "nested more than");
    }
    let recursion = |depth: usize, name: String| {
        let profile = json!({"unit": "none", "samples": [vec![0; depth]], "weights": [1]});
        damaged(
            "speedscope",
            json!({"shared": {"frames": [{"name": name}]}, "profiles": [profile]}),
        )
        .1
    };
    assert_contains(&recursion(30_000, "f".into()), "frames deep");
    assert_contains(&recursion(20_000, "f".repeat(1 << 20)), "limit of 16 MiB");
}

#[test]
fn more_samples_than_fit_in_memory_keep_their_order_and_sum() {
    let mut rng = fastrand::Rng::with_seed(3);
    let mut profile = without("cpuprofile/app.cpuprofile", &["endTime"]);
    let mut times: Vec<i64> = (0..100_000).map(|n| 100 * n + rng.i64(0..300)).collect();
    let before = |index: usize| index.checked_sub(1).map_or(0, |index| times[index]);
    profile["timeDeltas"] = (0..times.len()).map(|index| times[index] - before(index)).collect();
    profile["samples"] = vec![2; times.len()].into();
    times.sort_unstable();
    let wanted = times.windows(2).map(|pair| 1000 * (pair[1] - pair[0])).chain([0]);
    assert!(cut(&import(profile), &[5]).into_iter().eq(wanted.map(|it| it.to_string())));
}

#[test]
fn the_presets_know_functions_by_their_scripts() {
    let check = |preset: &str, cases: &[(&str, &str, &str)]| {
        let lines = cases
            .iter()
            .map(|(dso, symbol, _)| format!("dsos=node:main;{dso}|stack=main;{symbol}"));
        let output = sh(format!("pscat-cat --preset {preset}")).stdin(records(lines)).stdout();
        assert_eq!(cut(&output, &[9]), cases.iter().map(|case| case.2).collect::<Vec<_>>());
    };
    check(
        "node",
        &[
            ("-", "(garbage collector)", "GC"),
            ("-", "(idle)", "idle"),
            ("-", "(program)", "outside JavaScript"),
            ("-", "RegExp: a+", "regexp"),
            ("-", "readFileUtf8", "builtins"),
            ("node:internal/modules/cjs/loader", "Module.load", "Node runtime"),
            ("/srv/node_modules/ws/index.js", "send", "packages"),
            ("/srv/app.mjs", "uv_map", "JavaScript"),
            ("https://example.org/bundle?v=2", "draw", "JavaScript"),
        ],
    );
    check(
        "python",
        &[
            ("<frozen importlib._bootstrap>", "_find_spec", "imports"),
            ("/usr/lib/python3.11/re/_parser.py", "parse", "regexp"),
            ("json/encoder.py", "encode", "JSON"),
            ("/v/lib/python3.11/site-packages/yaml/reader.py", "peek", "packages"),
            ("/usr/lib/python3.11/threading.py", "run", "standard library"),
            ("python_tools.py", "list_users", "Python code"),
        ],
    );
}
