//! pscat-calls, on records, on the output of pscat-timers and on snapshots.

use std::collections::{BTreeMap, BTreeSet};

use crate::util::{self, Script, assert_contains, data, record, records, sh};
use serde_json::{Value, json};

/// Runs `script` beside the timer cases.
fn in_cases(script: &str) -> Script {
    sh(format!("cd \"$DATA/timers\"; {script}"))
}

fn parse(script: Script) -> Value {
    serde_json::from_str(&script.stdout()).unwrap()
}

fn case(name: &str) -> Value {
    parse(in_cases(&format!("gzip -dcf {name}*")))
}

/// A graph's functions, callers or callees by name.
fn by_name(list: &Value) -> BTreeMap<&str, &Value> {
    list.as_array().unwrap().iter().map(|item| (item["name"].as_str().unwrap(), item)).collect()
}

/// The same for a case. A record cannot hold an empty name.
fn by_key<'a>(object: &'a Value, empty: &'a str) -> BTreeMap<&'a str, &'a Value> {
    let name = |key: &'a String| if key.is_empty() { empty } else { key };
    object.as_object().unwrap().iter().map(|(key, value)| (name(key), value)).collect()
}

/// The figures of a case as our events.
fn events(figures: &Value) -> Value {
    let ns = |field: &str| (figures[field].as_f64().unwrap() * 1e9).round() as i64;
    let cpu = ns("uTime") + ns("kTime");
    json!({
        "wall_ns": ns("hTime"), "user_ns": ns("uTime"), "kernel_ns": ns("kTime"), "cpu_ns": cpu,
        "nocpu_ns": ns("hTime") - cpu, "real_ns": ns("rTime"), "bytes": figures["nBytes"],
        "blocks": figures["nBlocks"], "calls": figures["nCalls"], "switches": figures["nSwitches"],
    })
}

/// Holds a graph to the `timers` of a case. A snapshot is shown as stored; from records, edges
/// count once and the stored real time is not an own cost.
#[track_caller]
fn assert_timers(graph: &Value, timers: &Value, is_stored: bool) {
    let (empty, edge_cost) = if is_stored { ("", "cum") } else { ("[unknown]", "cum_once") };
    let (mut functions, timers) = (by_name(&graph["functions"]), by_key(timers, empty));
    functions.retain(|name, _| is_stored || !name.starts_with("[orphaned"));
    assert!(functions.keys().eq(timers.keys()), "{:?}", functions.keys());
    for ((name, function), timer) in functions.into_iter().zip(timers.into_values()) {
        let mut own = events(&timer["own"]);
        if !is_stored {
            own["real_ns"] = function["self"]["real_ns"].clone();
        }
        assert_eq!((&function["self"], &function["calls"]), (&own, &own["calls"]), "{name}");
        assert_eq!(function["total"], events(&timer["cum"]), "{name}");
        for side in ["callers", "callees"] {
            let wanted = by_key(&timer[side], empty).into_iter().map(|(name, edge)| {
                json!({"name": name, "total": events(&edge[edge_cost]), "calls": edge["ncalls"]})
            });
            let found: Vec<Value> = by_name(&function[side]).into_values().cloned().collect();
            assert_eq!(found, wanted.collect::<Vec<_>>(), "{side} of {name}");
        }
    }
}

/// Each line with single spaces between its words.
fn words(text: &str) -> Vec<String> {
    text.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).collect()
}

fn recursive() -> String {
    records([
        "value=1 stack=main",
        "value=20 stack=main;walk;walk;walk",
        "value=4 stack=main;walk;walk;log",
        "value=15 stack=main;even;odd;even;odd;log",
    ])
}

#[test]
fn timer_chains_give_the_corrected_figures() {
    for (chains, name) in [
        ("basic.jsonl", "basic"),
        ("basic-reversed.jsonl", "basic"),
        ("recursion.jsonl", "recursion"),
        ("names.jsonl", "names"),
        ("server.jsonl", "server"),
        ("orphans.expanded.jsonl", "orphans"),
        ("orphans.jsonl --memory-contexts orphans.memcontexts.json", "orphans"),
    ] {
        let graph = parse(in_cases(&format!("pscat-timers {chains} | pscat-calls --format json")));
        let case = case(&format!("{name}.corrected.json"));
        assert_timers(&graph, &case["timers"], false);

        let mut total = events(&case["total"]);
        for (id, orphan) in case["orphans"].as_object().unwrap() {
            let own = &by_name(&graph["functions"])[&*format!("[orphaned mem ctxt]::{id}")]["self"];
            for (event, field) in [("bytes", "nBytes"), ("blocks", "nBlocks")] {
                assert_eq!(own[event], orphan[field]);
                total[event] = json!(total[event].as_i64().unwrap() + own[event].as_i64().unwrap());
            }
        }
        assert_eq!(graph["total"], total, "{chains}");
    }
}

#[test]
fn each_mode_gives_its_measure() {
    for (mode, case) in case("basic.modes.json").as_object().unwrap() {
        let script = format!("pscat-timers --mode {mode} basic.jsonl | pscat-calls --format json");
        let graph = parse(in_cases(&script));
        let [Value::String(event)] = &graph["events"].as_array().unwrap()[..] else { panic!() };
        let scale = if case["unit"] == "s" { 1e9 } else { 1.0 };
        let functions = by_name(&graph["functions"]);
        assert_eq!(functions.len(), 7);
        for (name, function) in functions {
            let wanted = |cost: &str| case["timers"][name][cost].as_f64().map(|x| x * scale);
            if mode != "real" {
                assert_eq!(function["self"][event].as_f64(), wanted("own"), "{mode} {name}");
            }
            // The case has the larger of this timer's two real times, and not their sum.
            let total =
                if (&**mode, name) == ("real", "DB::Query") { Some(12e9) } else { wanted("cum") };
            assert_eq!(function["total"][event].as_f64(), total, "{mode} {name}");
        }
    }
}

#[test]
fn show_from_takes_the_place_of_the_focus_key() {
    let focus = |chains: &str, key: &str| {
        let edit = format!("pscat-edit --show-from '^{key}$'");
        parse(in_cases(&format!(
            "pscat-timers {chains}.jsonl | {edit} | pscat-calls --format json"
        )))
    };
    for (chains, key, focused, whole, inside) in [
        ("basic", "DB::Query", "basic.filter-query", "basic", 1),
        ("basic-reversed", "DB::Query", "basic-reversed.filter-query", "basic", 1),
        ("recursion", "walk", "recursion.filter-walk", "recursion", 2),
    ] {
        let graph = focus(chains, key);
        let functions = by_name(&graph["functions"]);
        let mut total = events(&case(focused)[key]["cum"]);
        let corrected = case(&format!("{whole}.corrected.json"));
        total["real_ns"] = events(&corrected["timers"][key]["cum"])["real_ns"].take();
        assert_eq!((&functions[key]["total"], &graph["total"]), (&total, &total));
        assert_eq!(functions.len(), inside);
    }
}

#[test]
fn the_table_counts_recursion_once() {
    assert_eq!(
        sh("pscat-calls").stdin(recursive()).stdout(),
        "\
self  self%  total  total%  symbol
   1   2.5%     40  100.0%  main
  20  50.0%     24   60.0%  walk
  19  47.5%     19   47.5%  log
   0   0.0%     15   37.5%  even
   0   0.0%     15   37.5%  odd

total: 40 of cycles
"
    );
}

#[test]
fn the_table_can_be_sorted_and_shortened() {
    let names = |flags: &str| {
        let script = format!("pscat-timers --mode wallclock basic.jsonl | pscat-calls {flags}");
        let table = in_cases(&script).stdout();
        table
            .lines()
            .skip(1)
            .filter_map(|l| l.split_whitespace().nth(4))
            .collect::<Vec<_>>()
            .join(" ")
    };
    assert_eq!(names("--sort self -n 2"), "Physics::Step DB::Query 5");
    assert_eq!(names("--sort name --threshold 45"), "Physics::Step Tick 5");
    let table = in_cases("pscat-timers basic.jsonl | pscat-calls --event bytes --sort calls -n 1");
    assert_eq!(
        words(&table.stdout()),
        [
            "self self% total total% calls symbol",
            "512B 1.4% 512B 1.4% 40 Crypto::Decrypt",
            "",
            "total: 34.8KiB of bytes; 6 more functions not shown"
        ]
    );
}

#[test]
fn peek_shows_callers_above_and_callees_below() {
    assert_eq!(
        sh("pscat-calls --peek 'wa|^odd'").stdin(recursive()).stdout(),
        "\
self  self%  total  total%  edge   edge%  symbol
                              24  100.0%    <- main
                              24  100.0%    <- walk
  20  50.0%     24   60.0%                walk
                              24  100.0%    -> walk
                               4   16.7%    -> log

                              15  100.0%    <- even
   0   0.0%     15   37.5%                odd
                              15  100.0%    -> even
                              15  100.0%    -> log

total: 40 of cycles
"
    );
    let (_, warning) = sh("pscat-calls --peek nothing").stdin(recursive()).warns();
    assert_eq!(warning, "pscat-calls: no function matches \"nothing\"\n");
}

#[test]
fn the_tree_goes_down_from_the_roots_or_up_from_the_leaves() {
    let tree = |flags: &str| sh(format!("pscat-calls --tree {flags}")).stdin(recursive()).stdout();
    assert_eq!(
        tree("--threshold 37.5 --depth 4"),
        "\
self  self%  total  total%  symbol
   1   2.5%     40  100.0%  main
   0   0.0%     24   60.0%    walk
   0   0.0%     24   60.0%      walk
  20  50.0%     20   50.0%        walk
   0   0.0%     15   37.5%    even
   0   0.0%     15   37.5%      odd
   0   0.0%     15   37.5%        even

total: 40 of cycles; branches under 37.5% are not shown
"
    );
    assert_eq!(
        tree("--reverse --threshold 0 --depth 2"),
        "\
total  total%  symbol
   20   50.0%  walk
   20   50.0%    walk
   19   47.5%  log
   15   37.5%    odd
    4   10.0%    walk
    1    2.5%  main

total: 40 of cycles
"
    );
}

#[test]
fn the_tree_has_call_counts_and_keeps_the_way_to_a_large_branch() {
    let script = "pscat-timers basic.jsonl | pscat-calls --tree --depth 1 --event";
    let rows = |event: &str| words(&in_cases(&format!("{script} {event}")).stdout());
    assert_eq!(
        rows("wall_ns")[1..3],
        ["1.00s 2.9% 31.5s 90.6% 10 Tick", "250ms 0.7% 3.25s 9.4% 2 Cron"]
    );
    assert_eq!(rows("calls")[1], "10 7.5% 125 93.3% 10 Tick");

    let cancelling = records(["value=-50 stack=a", "value=50 stack=a;b", "value=100 stack=c"]);
    let tree = words(&sh("pscat-calls --tree").stdin(cancelling).stdout());
    assert_eq!(tree[2..4], ["-50 -25.0% 0 0.0% a", "50 25.0% 50 25.0% b"]);
}

#[test]
fn events_are_never_added_together() {
    let input = records([
        "value=3 event=calls stack=a;b",
        "value=5 count=2 event=cycles:u stack=a;b",
        "value=7 event=faults stack=a",
        "value=1 event=cpu_core/cycles/ stack=a;b",
    ]);
    let graph = |flags: &str| parse(sh(format!("pscat-calls --format json {flags}")).stdin(&input));
    assert_eq!(graph("")["total"], json!({"calls": 3, "cycles": 6, "faults": 7}));
    assert_eq!(graph("--samples")["total"], json!({"calls": 3, "cycles": 3, "faults": 1}));
    assert_eq!(
        graph("--event cycles:u")["functions"][0]["callees"],
        json!([{"name": "b", "total": {"cycles:u": 5}, "calls": 3}])
    );
    let (table, warning) = sh("pscat-calls").stdin(&input).warns();
    assert_eq!(words(&table)[2], "6 100.0% 6 100.0% 3 b");
    assert_contains(&warning, "kept the event \"cycles\" and left out \"faults\" (1 sample);");
    let (table, warning) = sh("pscat-calls --event branches").stdin(&input).warns();
    assert_eq!(table, "");
    assert_contains(&warning, "no samples of \"branches\"");
}

#[test]
fn samples_without_names_keep_their_weight_and_sums_do_not_wrap() {
    let huge = format!("value={} stack=a;;-", i64::MAX);
    let input = records(["value=2", &huge, &huge, &huge]);
    let text = sh("pscat-calls --format json").stdin(input).stdout();
    assert_contains(&text, r#""total":{"cycles":27670116110564327423}"#);
    assert_contains(&text, r#"{"name":"[unknown]","self":{"cycles":27670116110564327421}"#);
    assert_contains(&text, r#"{"name":"[no stack]","self":{"cycles":2}"#);
}

#[test]
fn a_file_is_shown_where_the_name_is_ambiguous_or_with_dsos() {
    let input = records(["value=2 stack=main;f dsos=/bin/a;", "stack=main;f dsos=/bin/b;/bin/a"]);
    assert_eq!(
        words(&sh("pscat-calls").stdin(&input).stdout())[1..4],
        ["3 100.0% 3 100.0% f", "0 0.0% 2 66.7% main (a)", "0 0.0% 1 33.3% main (b)"]
    );
    assert_eq!(
        words(&sh("pscat-calls --dsos --peek '^f$'").stdin(&input).stdout())[1..4],
        ["2 66.7% <- main (a)", "1 33.3% <- main (b)", "3 100.0% 3 100.0% f (a)"]
    );
    let message = sh("pscat-calls --dsos").stdin(record("stack=a;b dsos=x")).fails(1);
    assert_contains(&message, "<stdin>:1: dsos is 1 long");
}

#[test]
fn programs_get_columns_in_place_of_arrows_and_indentation() {
    let input = records(["value=3 stack=main;=f;g", "stack=main;=f"]);
    let table = |flags: &str| sh(format!("pscat-calls {flags}")).stdin(&input).stdout();
    assert_eq!(
        table("--format csv -n 2"),
        "self,self_percent,total,total_percent,symbol\n1,25,4,100,'=f\n0,0,4,100,main\n"
    );
    assert_eq!(
        table("--format csv --no-formula-guard --peek f"),
        "self,self_percent,total,total_percent,edge,edge_percent,symbol,relation,of\n\
        ,,,,4,100,main,caller,=f\n1,25,4,100,,,=f,self,=f\n,,,,3,75,g,callee,=f\n"
    );
    assert_eq!(
        table("--format tsv --tree --reverse --depth 2").replace('\t', " "),
        "total total_percent symbol depth\n3 75 g 0\n3 75 =f 1\n1 25 =f 0\n1 25 main 1\n"
    );
}

#[test]
fn names_stay_text_in_every_format() {
    let input = record("stack=a%0Afn=b%1B[0m%22\\&lt%3B%FF;%20");
    let output = |flags: &str| sh(format!("pscat-calls {flags}")).stdin(&input).stdout();
    assert_contains(&output(""), "  a fn=b[0m\"\\&lt;%FF\n");
    assert_contains(&output("--format json"), r#""a\nfn=b\u001b[0m\"\\&lt;"#);
    assert_contains(&output("--format dot"), r#"label="a fn=b[0m\"\\&amp;lt;"#);
    assert_contains(&output("--format callgrind"), "\nfn=(2) a%0Afn=b%1B[0m\"\\&lt;%FF\n");
    assert_contains(&output("--format callgrind"), "\nfn=(1) %20\n");
}

#[test]
fn dot_draws_each_edge_once_and_only_between_its_boxes() {
    let arrows = |flags: &str| {
        let text = sh(format!("pscat-calls --format dot {flags}")).stdin(recursive()).stdout();
        let lines = text.lines().filter_map(|line| line.trim().split_once(" [label=\""));
        let (arrows, boxes): (Vec<_>, Vec<_>) = lines.partition(|(ends, _)| ends.contains("->"));
        let name = |id: &str| {
            boxes.iter().find(|(known, _)| *known == id).unwrap().1.split('\\').next().unwrap()
        };
        let arrow = |(ends, label): &(&str, &str)| {
            let (from, to) = ends.split_once(" -> ").unwrap();
            format!("{}>{} {}", name(from), name(to), label.split('"').next().unwrap())
        };
        arrows.iter().map(arrow).collect::<Vec<_>>().join(", ")
    };
    assert_eq!(arrows("-n 3"), "main>walk 24, walk>walk 24, walk>log 4");
    assert_eq!(arrows("--peek odd"), "even>odd 15, odd>even 15, odd>log 15");
    assert_eq!(arrows("--peek 'odd|even'").matches('>').count(), 4);
}

/// The cost lines of a callgrind file by `caller` or `caller>callee calls`.
fn callgrind_costs(text: &str) -> BTreeMap<String, Vec<i64>> {
    let (mut names, mut costs) = (BTreeMap::new(), BTreeMap::new());
    let (mut function, mut key) = ("", String::new());
    for line in text.lines() {
        if let Some((kind @ ("fn" | "cfn"), mut name)) = line.split_once('=') {
            if let Some((id, given)) = name.strip_prefix('(').and_then(|n| n.split_once(')')) {
                name = *names.entry(id).or_insert(given.trim_start());
            }
            function = if kind == "fn" { name } else { function };
            key = if kind == "fn" { name.into() } else { format!("{function}>{name}") };
        } else if let Some(calls) = line.strip_prefix("calls=") {
            key = format!("{key} {}", calls.strip_suffix(" 0").unwrap());
        } else if let Some(line) = line.strip_prefix("0 ") {
            costs.insert(key.clone(), line.split(' ').map(|n| n.parse().unwrap()).collect());
        }
    }
    costs
}

#[test]
fn callgrind_edges_count_every_call() {
    for name in ["basic", "recursion"] {
        let script = format!("pscat-timers {name}.jsonl | pscat-calls --format callgrind");
        let mut found = callgrind_costs(&in_cases(&script).stdout());
        for c in found.values_mut() {
            *c = vec![c[0], c[1] / 1000, c[2] / 1000, c[3] / 1000, c[6], c[7]];
        }
        let wanted = util::read(data(&format!("timers/{name}.corrected.callgrind")));
        assert_eq!(found, callgrind_costs(&wanted));
    }
}

#[test]
fn callgrind_has_a_column_for_each_event_and_never_zero_calls() {
    let input =
        records(["value=2 event=a.c stack=f;g dsos=/x;/y", "value=3 event=a:c stack=f dsos=/x"]);
    let text = sh("pscat-calls --format callgrind").stdin(input).stdout();
    assert_eq!(
        text.split_once("events:").unwrap().1,
        " a_c a_c_\nsummary: 2 3\n\n\
         ob=(1) /x\nfl=(1) ???\nfn=(1) f\n0 0 3\ncob=(2) /y\ncfl=(1)\ncfn=(2) g\ncalls=1 0\n0 2 0\n\n\
         ob=(2)\nfl=(1)\nfn=(2)\n0 2 0\n"
    );
}

#[test]
#[ignore = "needs callgrind_annotate"]
fn callgrind_annotate_shows_our_totals_without_a_warning() {
    let timers = ["basic", "recursion", "names", "server"]
        .map(|name| format!("pscat-timers \"$DATA\"/timers/{name}.jsonl | pscat-calls"));
    let others = [
        r#"pscat "$DATA"/demo/perf.txt.gz | pscat-calls"#,
        r#"pscat-calls --snapshot "$DATA"/timers/server.p2.pickle"#,
    ];
    for source in timers.iter().map(String::as_str).chain(others) {
        let graph = parse(sh(format!("{source} --format json")));
        let row = |amounts: &Value, name: &str| {
            let events = graph["events"].as_array().unwrap().iter();
            let amounts = events.map(|event| amounts[event.as_str().unwrap()].to_string());
            words(&format!("{} {name}", amounts.collect::<Vec<_>>().join(" ")).replace(',', ""))
                .remove(0)
        };
        let annotate = |flags: &str| {
            let script =
                format!("{source} --format callgrind > out; callgrind_annotate {flags} out");
            let text = sh(script).stdout();
            assert!(!text.contains("WARNING"), "{text}");
            words(&text.replace(',', ""))
        };
        annotate("--inclusive=yes --tree=both");
        let lines = annotate("--threshold=100 --show-percs=no");
        assert!(lines.contains(&row(&graph["total"], "PROGRAM TOTALS")), "{source}");
        for (name, function) in by_name(&graph["functions"]) {
            let (costs, name) = (row(&function["self"], ""), format!(":{}", name.replace(',', "")));
            let is_it =
                |line: &String| line.starts_with(&format!("{costs} ")) && line.contains(&name);
            assert!(lines.iter().any(is_it), "{source}: {costs} {name}");
        }
    }
}

#[test]
#[ignore = "needs dot"]
fn graphviz_draws_the_graph_without_a_warning() {
    let script = "pscat-timers names.jsonl | pscat-calls --event cpu_ns --format dot | dot -Tsvg";
    assert_contains(&in_cases(script).stdout(), ">it&#39;s &quot;quoted&quot; \\</text>");
}

#[test]
fn a_real_recording_gives_the_figures_of_pscat_top() {
    let of_demo = |tool: &str| parse(sh(format!(r#"pscat "$DATA"/demo/perf.txt.gz | {tool}"#)));
    let (graph, top) =
        (of_demo("pscat-calls --format json"), of_demo("pscat-top -n 0 --format json"));
    let (functions, rows) = (by_name(&graph["functions"]), top.as_array().unwrap());
    assert_eq!(functions.len(), rows.len());
    for row in rows {
        let function = functions[row["symbol"].as_str().unwrap()];
        for cost in ["self", "total"] {
            assert_eq!(function[cost]["cpu-clock"], row[cost], "{row}");
        }
    }
}

#[test]
#[ignore = "needs go"]
fn peek_has_the_edges_that_pprof_shows() {
    let script = "pscat-export --format pprof > p.gz
        go tool pprof -symbolize=none -peek '^odd$' p.gz | grep '% |   '";
    let pprof = words(&sh(script).stdin(recursive()).stdout());
    assert_eq!(pprof, ["15 100% | even", "15 100% | even", "15 100% | log"]);
    let ours = words(&sh("pscat-calls --peek '^odd$' | grep '[<>]'").stdin(recursive()).stdout());
    assert_eq!(ours, ["15 100.0% <- even", "15 100.0% -> even", "15 100.0% -> log"]);
}

#[test]
fn a_failed_write_is_an_error_and_a_closed_pipe_is_not() {
    let input = records((0..5000).map(|n| format!("stack=main;function{n}")));
    for format in ["table -n 0", "json", "dot --peek .", "callgrind"] {
        let run = |sink: &str| sh(format!("pscat-calls --format {format} {sink}")).stdin(&input);
        assert_contains(&run("> /dev/full").fails(1), "No space left on device");
        assert_eq!(run("| true").stdout(), "");
    }
}

#[test]
fn random_stacks_give_the_figures_of_their_definitions() {
    let mut rng = fastrand::Rng::with_seed(5);
    // Names that begin with each other try the guess at the next frame.
    let names = ["a", "aa", "ab", "b", "ba", "c"];
    let stack =
        |rng: &mut fastrand::Rng| (0..rng.usize(1..12)).map(|_| names[rng.usize(..6)]).collect();
    let samples: Vec<(Vec<&str>, i64)> =
        (0..300).map(|_| (stack(&mut rng), rng.i64(-9..99))).collect();
    let input =
        records(samples.iter().map(|(s, value)| format!("value={value} stack={}", s.join(";"))));
    let sum = |times: &dyn Fn(&[&str]) -> usize| -> i64 {
        samples.iter().map(|(stack, value)| times(stack) as i64 * value).sum()
    };
    let graph = parse(sh("pscat-calls --format json").stdin(&input));
    let callgrind = callgrind_costs(&sh("pscat-calls --format callgrind").stdin(&input).stdout());
    let functions = by_name(&graph["functions"]);
    for caller in names {
        assert_eq!(functions[caller]["self"]["cycles"], sum(&|s| s.ends_with(&[caller]).into()));
        assert_eq!(functions[caller]["total"]["cycles"], sum(&|s| s.contains(&caller).into()));
        for callee in names {
            let times = |s: &[&str]| s.windows(2).filter(|pair| *pair == [caller, callee]).count();
            let once = json!({"cycles": sum(&|stack| times(stack).min(1))});
            assert_eq!(by_name(&functions[caller]["callees"])[callee]["total"], once);
            assert_eq!(by_name(&functions[callee]["callers"])[caller]["total"], once);
            assert_eq!(callgrind[&format!("{caller}>{callee} 1")], [sum(&times)]);
        }
    }
}

#[test]
fn spilling_changes_nothing() {
    let mut rng = fastrand::Rng::with_seed(7);
    let input = records((0..1500).map(|_| {
        let stack: Vec<String> =
            (0..rng.usize(1..9)).map(|_| format!("f{}", rng.u8(..40))).collect();
        let event = ["cycles", "calls"][rng.usize(..2)];
        format!("value={} event={event} stack={}", rng.u8(..), stack.join(";"))
    }));
    for flags in ["--peek f1", "--tree --threshold 0", "--format json", "--format callgrind"] {
        let run = |before: &str, more: &str| {
            sh(format!("{before} pscat-calls {flags} {more}")).stdin(&input)
        };
        assert_eq!(run("", "--memory 32K").stdout(), run("", "").stdout(), "{flags}");
        assert_contains(&run("TMPDIR=missing", "--memory 32K").fails(1), "temporary file");
    }
}

#[test]
fn a_stack_may_be_100000_frames_deep() {
    let input = record(&format!("value=3 stack={}", ["even;odd"; 50_000].join(";")));
    let peek = words(&sh("pscat-calls --peek odd").stdin(&input).stdout());
    assert_eq!(peek[1..4], ["3 100.0% <- even", "3 100.0% 3 100.0% odd", "3 100.0% -> even"]);
    let callgrind = callgrind_costs(&sh("pscat-calls --format callgrind").stdin(&input).stdout());
    assert_eq!(callgrind["even>odd 1"], [150_000]);
    let (tree, warning) = sh("pscat-calls --tree").stdin(&input).warns();
    assert_eq!(tree.lines().count(), 1003);
    assert_contains(&warning, "the limit of 1000 levels");
}

#[test]
fn empty_input_gives_an_empty_graph() {
    for flags in ["", "--peek x", "--tree"] {
        assert_eq!(sh(format!("pscat-calls {flags}")).stdout(), "");
    }
    let graph = parse(sh("pscat-calls --format json"));
    assert_eq!(graph, json!({"events": [], "total": {}, "functions": []}));
    assert_eq!(sh("pscat-calls --format dot").stdout(), "digraph calls {\n}\n");
}

#[test]
fn flags_without_effect_are_refused() {
    for flags in [
        "--reverse",
        "--depth 3",
        "--tree --peek x",
        "--tree --format dot",
        "--format callgrind -n 3",
        "--snapshot x --tree",
        "--peek '('",
    ] {
        assert_contains(&sh(format!("pscat-calls {flags}")).fails(2), "see pscat-calls --help");
    }
}

#[test]
fn a_snapshot_is_shown_as_stored() {
    for path in util::files(data("timers"), ".pickle") {
        let name = path.file_name().unwrap().to_str().unwrap().split(['.', '-']).next().unwrap();
        let graph = parse(sh(r#"pscat-calls --format json --snapshot "$1""#).arg(&path));
        assert_timers(&graph, &case(&format!("{name}.timers.json")), true);
    }
}

#[test]
fn snapshots_are_summed_with_their_clocks() {
    let script = "pscat-calls --snapshot basic.p0.pickle --snapshot <(gzip < basic.p2.pickle) \
        orphans.p2.pickle --peek Tick";
    let table = words(&in_cases(script).stdout());
    assert_eq!(table[1..3], ["70.0s 100.0% 100 <- root", "3.00s 3.9% 70.0s 91.5% 30 Tick"]);
    assert_eq!(
        table[table.len() - 3..],
        [
            "total: 76.5s of wall_ns",
            "thread times: wall 180s, user 114s, kernel 9.00s, cpu 123s",
            "process times: wall 180s, user 123s, kernel 13.5s, cpu 136s",
        ]
    );
    let graph = parse(in_cases(&format!("{script} --format json")));
    assert_eq!(graph["thread_times"]["user_ns"], 114_000_000_000_i64);
    assert_eq!(graph["snapshots"][2]["process_times"]["reset"], 133_800_000_000_000_000_i64);
}

#[test]
fn older_and_windows_snapshots_read_the_same() {
    let read = |filter: &str| {
        in_cases(&format!("{filter} names.p0.pickle | pscat-calls --snapshot - --peek ''")).stdout()
    };
    assert_eq!(read("sed s/carbon.common.script.util.//"), read("cat"));
    assert_eq!(read(r"sed 's/$/\r/'"), read("cat"));
    assert_eq!(read(r"sed 's/\\U0001f680/\\ud83d\\ude80/'"), read("cat"));
}

#[test]
fn a_pickle_is_only_data() {
    let snapshot = &b"\x80\x02cttimerutil\nTaskletSnapshot\n)\x81q\x01"[..];
    // A thousand timers that share one list of a thousand callees.
    let shared = [
        snapshot,
        b"(U\x01aq\x02cttimerutil\nTimer\n)\x81q\x03(NNcttimerutil\nResources\n)\x81q\x04(",
        &b"K\x00".repeat(8),
        b"tbh\x04(",
        &b"h\x02N".repeat(1000),
        b"dNtb",
        &b"h\x02h\x03".repeat(1000),
        b"u.",
    ];
    for (pickle, fault) in [
        (&b"c__builtin__\nlen\n(S'x'\ntR."[..], "refusing the pickle's use of \"__builtin__.len\""),
        (b"cother\nTimer\n.", "refusing the pickle's use of \"other.Timer\""),
        (b"(icollections\nCounter\n.", "refusing the pickle instruction 0x69 at byte 1"),
        (b"\x80\x04\x95", "protocol 4"),
        (b"\x80\x02}.", "not a TaskletSnapshot"),
        (b"\x80\x02T\xff\xff\xff\xffabc", "cut short"),
        (b"\x80\x02j\xff\xff\xff\xff.", "damaged at byte 2"),
        (b"", "cut short"),
        (&[b'('; 100_000], "deeper than the limit of 32"),
        (&[&b"\x80\x02N"[..], &[0x85; 100_000], b"."].concat(), "not a TaskletSnapshot"),
        (&[snapshot, b"U\x01ah\x01s."].concat(), "a Timer is malformed"),
        (&[snapshot, b".", snapshot, b"."].concat(), "keep each in its own file"),
        (&shared.concat(), "the list of callees is malformed"),
    ] {
        let outcome = sh("pscat-calls --snapshot -").stdin(pickle).run();
        assert_eq!((outcome.status, outcome.text().as_str()), (1, ""), "{fault}");
        assert_contains(&outcome.stderr, fault);
    }
    let endless = "(echo N; yes K) | pscat-calls --snapshot -";
    assert_contains(&sh(endless).fails(1), "the limit of 64 MiB");
}

#[test]
fn a_cut_or_damaged_snapshot_is_reported_and_the_others_are_read() {
    let mut rng = fastrand::Rng::with_seed(11);
    for name in ["names.p0.pickle", "names.p2.pickle"] {
        let whole = std::fs::read(data("timers").join(name)).unwrap();
        let mut script = sh("pscat-calls --snapshot cut/* whole");
        let mut damaged = sh("pscat-calls --format json --snapshot *");
        let cuts: BTreeSet<usize> = (0..150).map(|_| rng.usize(..whole.len())).collect();
        for &at in &cuts {
            script = script.file(&format!("cut/{at}"), &whole[..at]);
            let mut bytes = whole.clone();
            bytes[at] = whole[rng.usize(..whole.len())];
            damaged = damaged.file(&at.to_string(), bytes);
        }
        let outcome = script.file("whole", &whole).run();
        assert_eq!((outcome.status, outcome.stderr.lines().count()), (1, cuts.len()));
        assert_contains(&outcome.text(), "total: 23.5s of wall_ns");

        let outcome = damaged.run();
        let graph: Value = serde_json::from_slice(&outcome.stdout).unwrap();
        let read = graph["snapshots"].as_array().unwrap().len();
        assert_eq!(read + outcome.stderr.lines().count(), cuts.len());
    }
}

#[test]
fn the_wrong_kind_of_file_names_the_right_tool() {
    for (arguments, advice) in [
        ("<(cat basic.jsonl)", "pscat-timers"),
        ("--snapshot basic.jsonl", "pscat-timers"),
        ("basic.p2.pickle", "pscat-calls --snapshot"),
        ("--snapshot <(pscat-timers basic.jsonl)", "record stream"),
    ] {
        assert_contains(&in_cases(&format!("pscat-calls {arguments}")).fails(1), advice);
    }
}

#[test]
fn sorting_by_calls_that_are_not_there_is_pointed_out() {
    let (_, warning) = sh("pscat-calls --sort calls").stdin(record("stack=a")).warns();
    assert_contains(&warning, "no call counts");
}

#[test]
fn a_threshold_may_have_its_percent_sign() {
    let input = records(["value=99 stack=large", "value=1 stack=small"]);
    let table = sh("pscat-calls --threshold 5%").stdin(input).stdout();
    assert!(table.contains("large") && !table.contains("small"), "{table}");
}

#[test]
fn callgrind_puts_costs_at_their_lines_with_one_call_for_each_callee() {
    let input = records([
        "value=4 stack=f;g sources=/a.c:3;/a.c:7",
        "value=2 stack=f;g sources=/a.c:3;/a.c:8",
        "value=1 stack=f;g sources=/a.c:3;/b.h:1",
    ]);
    let text = sh("pscat-calls --format callgrind").stdin(input).stdout();
    assert_eq!(
        text.split_once("summary: 7\n\n").unwrap().1,
        "fl=(1) /a.c\nfn=(1) f\n3 0\ncfn=(2) g\ncalls=1 0\n3 6\n\
         cfl=(2) /b.h\ncfn=(2)\ncalls=1 0\n3 1\n\n\
         fl=(1)\nfn=(2)\n7 4\n\nfl=(1)\nfn=(2)\n8 2\n\nfl=(2)\nfn=(2)\n1 1\n"
    );
}
