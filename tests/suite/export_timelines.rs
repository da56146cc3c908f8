//! What pscat-export writes for timeline viewers. tests/suite/viewers.rs opens it in the real ones.

use std::collections::BTreeMap;

use crate::util::{assert_contains, record, records, sh};
use serde_json::{Value, json};

fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap()
}

fn index(value: &Value) -> usize {
    value.as_u64().unwrap() as usize
}

fn export(flags: &str, input: &str) -> Value {
    let json = sh(format!("pscat-export --format {flags}")).stdin(input).stdout();
    serde_json::from_str(&json).unwrap()
}

fn export_with_warning(flags: &str, input: &str) -> (Value, String) {
    let (json, warning) = sh(format!("pscat-export --format {flags}")).stdin(input).warns();
    (serde_json::from_str(&json).unwrap(), warning)
}

/// `main;work` for a stack of a Gecko thread, without the functions' files.
fn gecko_stack(thread: &Value, stack: &Value) -> String {
    let row = &thread["stackTable"]["data"][index(stack)];
    let location = &thread["frameTable"]["data"][index(&row[1])][0];
    let name = thread["stringTable"][index(location)].as_str().unwrap();
    let name = name.rsplit_once(" (").unwrap().0;
    if row[0].is_null() {
        return name.into();
    }
    assert!(index(&row[0]) < index(stack), "a stack comes before its caller");
    format!("{};{name}", gecko_stack(thread, &row[0]))
}

/// `MILLISECONDS STACK` for each sample.
fn gecko_samples(thread: &Value) -> Vec<String> {
    let samples = list(&thread["samples"]["data"]).iter();
    samples.map(|row| format!("{} {}", row[1], gecko_stack(thread, &row[0]))).collect()
}

/// `STACK WEIGHT` for each sample, by the name of its profile.
fn speedscope_samples(file: &Value) -> BTreeMap<String, Vec<String>> {
    let name = |frame| file["shared"]["frames"][index(frame)]["name"].as_str().unwrap();
    let mut profiles = BTreeMap::new();
    for profile in list(&file["profiles"]) {
        let (stacks, weights) = (list(&profile["samples"]), list(&profile["weights"]));
        assert_eq!(stacks.len(), weights.len());
        assert_eq!(profile["endValue"], weights.iter().map(index).sum::<usize>());
        let samples = stacks.iter().zip(weights).map(|(stack, weight)| {
            format!("{} {weight}", list(stack).iter().map(name).collect::<Vec<_>>().join(";"))
        });
        profiles.insert(profile["name"].as_str().unwrap().to_string(), samples.collect());
    }
    profiles
}

#[test]
fn each_thread_has_its_samples_in_time_order_at_any_memory_cap() {
    for seed in 0..4 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let (mut input, mut threads) = (String::new(), BTreeMap::<usize, Vec<_>>::new());
        for _ in 0..1500 {
            let (tid, time, count) = (rng.usize(1..6), rng.u32(..400), rng.usize(1..4));
            let names = (0..rng.usize(1..7)).map(|_| format!("f{}", rng.u32(..4)));
            let (stack, value) = (names.collect::<Vec<_>>().join(";"), count * 10);
            input += &record(&format!(
                "time={time} tid={tid} comm=app value={value} count={count} stack={stack}"
            ));
            threads.entry(tid).or_default().push((time, stack, count));
        }
        threads.values_mut().for_each(|samples| samples.sort_by_key(|(time, ..)| *time));

        let (gecko, speedscope) = (export("gecko", &input), export("speedscope", &input));
        assert!(gecko == export("gecko --memory 8K", &input), "seed {seed}");
        assert!(speedscope == export("speedscope --memory 8K", &input), "seed {seed}");
        let profiles = speedscope_samples(&speedscope);
        assert_eq!((list(&gecko["threads"]).len(), profiles.len()), (5, 5));
        for thread in list(&gecko["threads"]) {
            let tid = index(&thread["tid"]);
            let (mut repeated, mut weighed) = (Vec::new(), Vec::new());
            for (time, stack, count) in &threads[&tid] {
                repeated.extend(vec![format!("{} {stack}", time * 1000); *count]);
                weighed.push(format!("{stack} {}", count * 10));
            }
            assert_eq!(gecko_samples(thread), repeated, "seed {seed}");
            assert_eq!(profiles[&format!("app {tid}: cycles")], weighed, "seed {seed}");
        }
    }
}

#[test]
fn a_thread_has_its_last_name_and_the_heaviest_comes_first() {
    let input = records([
        "time=1 pid=7 tid=8 comm=helper stack=a",
        "time=3 pid=7 tid=7 comm=app stack=a",
        "time=2 pid=7 tid=7 comm=sh stack=a",
        "time=1 pid=7 tid=8 comm=helper stack=a tags=host=web1;process=server",
        "time=1 comm=one stack=a",
        "time=1 pid=-1 tid=-1 comm=two stack=a",
    ]);
    let describe = |thread: &Value| {
        ["name", "processName", "pid", "tid"].map(|key| thread[key].to_string()).join(" ")
    };
    assert_eq!(
        list(&export("gecko", &input)["threads"]).iter().map(describe).collect::<Vec<_>>(),
        [
            r#""app" "Process 7" 7 7"#,
            r#""one" "Process 4194304" 4194304 4194305"#,
            r#""two" "Process 4194304" 4194304 4194306"#,
            r#""helper" "Process 7" 7 8"#,
            r#""helper on web1" "server" 7 8"#,
        ]
    );
    assert_eq!(export("speedscope", &input)["profiles"][0]["name"], "app 7/7: cycles");
}

#[test]
fn lines_do_not_split_a_function_but_files_do() {
    let input = records([
        "time=1 stack=main;init sources=app.py:9;a.py:4",
        "time=2 stack=main;init sources=app.py:3;b.py:1",
        "time=3|stack=say %22hi%22%FF|dsos=/bin/x (old)",
        "time=4",
    ]);
    assert_eq!(
        export("speedscope", &input)["shared"]["frames"],
        json!([
            {"name": "main", "file": "app.py", "line": 3},
            {"name": "init", "file": "a.py", "line": 4},
            {"name": "init", "file": "b.py", "line": 1},
            {"name": "say \"hi\"%FF", "file": "/bin/x (old)"},
            {"name": "[no stack]"},
        ])
    );
    let thread = &export("gecko", &input)["threads"][0];
    let frames = list(&thread["frameTable"]["data"]).iter();
    let frames = frames.map(|row| json!([thread["stringTable"][index(&row[0])], row[5]]));
    assert_eq!(
        frames.collect::<Value>(),
        json!([
            ["main (app.py:3)", 9],
            ["init (a.py:4)", 4],
            ["main (app.py:3)", 3],
            ["init (b.py:1)", 1],
            ["say \"hi\"%FF (in /bin/x [old])", null],
            ["[no stack] (in [unknown])", null],
        ])
    );
}

#[test]
fn gecko_colours_by_category_or_else_tells_the_kernel_apart() {
    let categories = |columns: &str| {
        let stack = "time=1 stack=main;read dsos=/bin/app;[kernel.kallsyms]";
        let file = export("gecko", &record(&format!("{stack}{columns}")));
        let frames = list(&file["threads"][0]["frameTable"]["data"]).iter();
        frames
            .map(|row| file["meta"]["categories"][index(&row[7])]["name"].clone())
            .collect::<Value>()
    };
    assert_eq!(categories(""), json!(["User", "Kernel"]));
    assert_eq!(categories(" category=io"), json!(["[no category]", "io"]));
}

#[test]
fn speedscope_keeps_events_apart_in_their_units_and_gecko_takes_the_first() {
    let input = records([
        "time=1 event=cpu value=250000 stack=a tags=unit=ns",
        "time=1 event=alloc_space value=64 stack=b tags=unit=bytes",
        "time=1 event=work value=9 stack=c tags=unit=joules",
    ]);
    let file = export("speedscope", &input);
    assert_eq!(
        list(&file["profiles"]).iter().map(|it| json!([it["name"], it["unit"]])).collect::<Value>(),
        json!([
            ["[no comm]: cpu", "nanoseconds"],
            ["[no comm]: alloc_space", "bytes"],
            ["[no comm]: work (joules)", "none"],
        ])
    );
    let (file, warning) = export_with_warning("gecko", &input);
    assert_contains(&warning, "choose with --event");
    assert_eq!(file["meta"]["interval"], 0.25);
    assert_eq!(gecko_samples(&file["threads"][0]), ["1000 a"]);
}

#[test]
fn gecko_draws_unequal_samples_in_proportion() {
    let input = records(["time=1 value=10 stack=a", "time=2.000000001 value=60 count=2 stack=b"]);
    let file = export("gecko", &input);
    assert_eq!(file["meta"]["product"], "cycles, 10 to a sample");
    let heavier = ["2000.000001 b"; 6];
    assert_eq!(gecko_samples(&file["threads"][0]), [&["1000 a"][..], &heavier].concat());
    let counted = export("gecko --samples", &input);
    assert_eq!(gecko_samples(&counted["threads"][0]), ["1000 a", "2000.000001 b", "2000.000001 b"]);
}

#[test]
fn gecko_fills_a_wait_with_samples() {
    let input = records([
        "time=1 value=1000000 event=wall_ns stack=nap",
        "time=1.001 value=3000000 event=wall_ns stack=lock",
    ]);
    let samples = gecko_samples(&export("gecko", &input)["threads"][0]);
    assert_eq!(samples, ["1000 nap", "1001 lock", "1002 lock", "1003 lock"]);
}

#[test]
fn gecko_gives_many_light_stacks_their_share() {
    let light = (0..30_000).map(|n| format!("time=1 value=1 event=e stack=light;f{n}"));
    let input = records(light.chain(["time=2 value=270000 event=e stack=heavy".into()]));
    let samples = gecko_samples(&export("gecko", &input)["threads"][0]);
    let light = samples.iter().filter(|sample| sample.contains("light")).count();
    let share = light as f64 / samples.len() as f64;
    assert!((0.099..0.101).contains(&share), "{share}");
}

#[test]
fn untimed_records_get_a_track_of_their_own() {
    let input = records(["tid=1 value=2 count=2 stack=b", "tid=1 time=5 stack=t", "tid=1 stack=a"]);
    let (file, warning) = export_with_warning("gecko", &input);
    assert_contains(&warning, "no time in 2 records");
    assert_eq!(gecko_samples(&file["threads"][0]), ["5000 t"]);
    assert_eq!(file["threads"][1]["name"], "[no comm] (untimed)");
    assert_eq!(gecko_samples(&file["threads"][1]), ["5000 b", "5001 b", "5002 a"]);
    let profiles = speedscope_samples(&export("speedscope", &input));
    assert_eq!(profiles["[no comm] 1: cycles"], ["b 2", "a 1", "t 1"]);
}

#[test]
fn negative_values_are_kept_apart_or_reported() {
    let input = records(["time=1 value=5 stack=a", "time=2 value=-9223372036854775808 stack=b"]);
    let (file, warning) = export_with_warning("speedscope", &input);
    assert_contains(&warning, "negative values (1 record)");
    let profiles = speedscope_samples(&file);
    assert_eq!(profiles["[no comm]: cycles"], ["a 5"]);
    assert_eq!(profiles["[no comm]: cycles, negative values"], ["b 9223372036854775808"]);

    let (file, warning) = export_with_warning("gecko", &input);
    assert_contains(&warning, "left out 1 record with a negative value");
    assert_eq!(gecko_samples(&file["threads"][0]), ["1000 a"]);

    let file = export("gecko", &input.replace("cycles", "heap_bytes"));
    let markers = list(&file["threads"][0]["markers"]["data"]).iter();
    assert_eq!(markers.map(|row| row[5]["size"].clone()).collect::<Value>(), json!([5, i64::MIN]));
}

#[test]
fn a_huge_count_is_refused_rather_than_repeated() {
    let input = record("time=1 count=18446744073709551615 stack=a");
    let message = sh("pscat-export --format gecko").stdin(input).fails(1);
    assert_contains(&message, "use --format speedscope");
}
