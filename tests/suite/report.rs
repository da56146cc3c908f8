//! pscat-report.

use std::collections::BTreeMap;

use crate::util::{assert_contains, record, records, root, sh};

/// The colour of a frame that did not change.
const PLAIN: &str = "rgb(213,218,225)";

fn profile(checksum: u32) -> String {
    records([
        "time=1.0 value=300 count=300 comm=db stack=main;parse category=text".to_string(),
        "time=1.5 value=200 count=200 comm=db stack=main;parse;parse category=text".to_string(),
        format!(
            "time=2.0 value={checksum} count={checksum} comm=db stack=main;checksum category=crypto"
        ),
        "time=3.0 value=200 count=200 comm=io stack=main;<script>alert(1)</script>".to_string(),
    ])
}

/// The weight and the colour of each frame named `name`.
fn frames(svg: &str, name: &str) -> Vec<(u64, String)> {
    let attribute = |frame: &str, name: &str| {
        frame.split_once(&format!(" {name}=\"")).unwrap().1.split('"').next().unwrap().to_string()
    };
    let start = format!("<title>{name} (");
    svg.split(&start)
        .skip(1)
        .map(|frame| (attribute(frame, "fg:w").parse().unwrap(), attribute(frame, "fill")))
        .collect()
}

/// What a page holds for its script, read as `script/profile.js` does.
struct PageData {
    preface: serde_json::Value,
    /// The weight of each stack of the first event, with its thread.
    stacks: BTreeMap<String, i64>,
}

fn unpack(page: &str, id: &str) -> PageData {
    let (_, rest) = page.split_once(&format!("id=\"{id}\" type=\"application/gzip\">")).unwrap();
    let bytes = sh("base64 -d | gzip -d").stdin(rest.split('<').next().unwrap()).bytes();
    let (preface, rest) = bytes.split_at(bytes.iter().position(|&byte| byte == b'\n').unwrap() + 1);
    let preface: serde_json::Value = serde_json::from_slice(preface).unwrap();
    let mut numbers = rest.split_inclusive(|byte| *byte < 0x80).map(|bytes| {
        let bits = bytes.iter().rev().fold(0, |bits, byte| bits << 7 | i64::from(byte & 0x7f));
        bits >> 1 ^ -(bits & 1)
    });
    let mut column = |len: &str| -> Vec<i64> {
        numbers.by_ref().take(preface[len].as_u64().unwrap() as usize).collect()
    };
    let [frames, rises, lengths] = ["nodes"; 3].map(&mut column);
    let [events, _, _, _, weights] = ["portions"; 5].map(&mut column);
    let mut portions = events.into_iter().zip(weights);
    let (mut stacks, mut path, mut new_frames) = (BTreeMap::new(), Vec::new(), 0..);
    for ((frame, rise), length) in frames.into_iter().zip(rises).zip(lengths) {
        let frame = if frame == 0 { new_frames.next().unwrap() } else { frame - 1 };
        path.truncate(path.len() - rise as usize);
        path.push(preface["frames"][frame as usize]["name"].as_str().unwrap());
        for (_, weight) in portions.by_ref().take(length as usize).filter(|(event, _)| *event == 0)
        {
            *stacks.entry(path[1..].join(";")).or_default() += weight;
        }
    }
    PageData { preface, stacks }
}

#[test]
fn the_page_has_every_section_and_fetches_nothing() {
    let page =
        sh("pscat $DATA/demo/perf.txt.gz | pscat-cat | pscat-report --title 'a <b>'").stdout();
    for wanted in [
        "<h1>a &lt;b&gt;</h1>",
        "<dt>cpu-clock</dt><dd>1.03s</dd>",
        "<dt>samples</dt><dd>1,030</dd>",
        "<dt>time span</dt><dd>589ms</dd>",
        ">Flame graph</h2>",
        "<h2>Categories",
        "<h2>Top functions",
        "<h2>Threads",
        ">worker 1</td>",
        "<h2>How far to trust",
    ] {
        assert_contains(&page, wanted);
    }
    assert_eq!(unpack(&page, "profile-data").stacks.values().sum::<i64>(), 1030 * 1_001_001);
    assert!(!page.contains("http:") && !page.contains("https:") && !page.contains(" src="));
}

#[test]
fn a_frame_has_the_colour_of_most_of_its_samples() {
    let svg = sh("pscat-report --svg").stdin(profile(300)).stdout();
    assert!(svg.starts_with("<?xml") && svg.ends_with("</svg>\n"));
    let hue = |name| {
        let colour = frames(&svg, name)[0].1.clone();
        let parts: Vec<i32> =
            colour[4..colour.len() - 1].split(',').map(|part| part.parse().unwrap()).collect();
        (parts[0] - parts[2]) / 50
    };
    assert!(hue("parse") > 0 && hue("checksum") < 0, "orange and blue");
    assert!(hue("db") > 0 && hue("io") == 0, "mostly orange, and grey");
}

#[test]
fn narrow_frames_are_merged_and_not_lost() {
    let narrow = (0..20_000).map(|n| format!("value=1 stack=main;many;f{n}"));
    let roots = (0..50).map(|n| format!("value=1 stack=root{n}"));
    let input = records(narrow.chain(roots).chain(["value=80000 stack=main;wide".into()]));
    let page = sh("pscat-report --svg").stdin(input).stdout();
    assert_contains(&page, "Search misses frames too narrow or deep to draw in up to 20.1%.");
    assert!(!sh("pscat-report --svg").stdin(profile(1)).stdout().contains("Search misses"));
    assert_eq!(frames(&page, "all")[0].0, 100_050);
    assert_eq!(frames(&page, "many")[0].0, 20_000);
    let mut merged: Vec<u64> =
        frames(&page, "[narrow frames]").iter().map(|frame| frame.0).collect();
    merged.sort();
    assert_eq!(merged, [50, 20_000]);
}

#[test]
fn the_drawing_stays_small_however_many_frames_are_wide_enough() {
    let name = |stack: usize, depth: usize| format!("{}<{stack}, {depth}>", "n".repeat(40));
    let stack = |n| (0..30).map(|depth| name(n, depth)).collect::<Vec<_>>().join(";");
    let input = records((0..900).map(|n| format!("value={}|stack={}", 1000 + n, stack(n))));
    let page = sh("pscat-report --svg").stdin(input).stdout();
    assert!((1_000_000..5_000_000).contains(&page.len()), "{}", page.len());
    assert_eq!(frames(&page, "all")[0].0, (1000..1900).sum::<u64>());
}

#[test]
fn the_drawing_has_names_as_they_were_recorded() {
    let input = records([
        "value=1|stack=# a",
        "value=2|stack=f 12",
        "value=4|stack=f 12;g",
        "value=8|stack=%20",
        "value=16",
    ]);
    let page = sh("pscat-report --svg").stdin(input).stdout();
    assert_eq!(frames(&page, "all")[0].0, 31);
    assert_eq!(frames(&page, "f 12").iter().map(|frame| frame.0).sum::<u64>(), 6);
    assert_eq!(frames(&page, "[no stack]")[0].0, 16);
}

#[test]
fn doubtful_stacks_are_pointed_out() {
    let input = records([
        "count=6 stack=a;b",
        "count=3 stack=a;[unknown] dsos=/bin/db;/lib/x.so",
        "count=1",
    ]);
    let page = sh("pscat-report").stdin(input).stdout();
    assert_contains(&page, "<li class=\"bad\"><b>10.0%</b><span>of the samples have no stack");
    assert_contains(&page, "<b>30.0%</b><span>of the samples have an unknown symbol as their leaf");
    assert_contains(&page, "Most are in <code>x.so</code>;");
    assert_contains(
        &page,
        "<li class=\"good\"><b>0.0%</b><span>of the samples have just one frame",
    );
}

#[test]
fn a_base_adds_the_changes_and_a_differential() {
    let run = |flags: &str| {
        let script = sh(format!("pscat-report --base old {flags}")).stdin(profile(600));
        script
            .file("old/1", profile(290))
            .file("old/2", profile(300))
            .file("old/3", profile(310))
            .stdout()
    };
    let page = run("");
    assert_contains(&page, "<tr class=\"grew regression\"><td class=\"name\">checksum<");
    assert_contains(&page, "<td>+300</td><td>+100.0%</td>");
    assert_eq!(unpack(&page, "comparison-0").stacks["main;checksum"], 600);
    let svg = run("--svg");
    assert_eq!(frames(&svg, "checksum"), [(600, "rgb(236,139,137)".into())]);
    assert_eq!(frames(&svg, "parse")[0].1, PLAIN);
}

#[test]
fn weights_that_cannot_be_drawn_are_not_hidden() {
    let (page, warning) =
        sh("pscat-report").stdin(records(["value=-5 stack=freed", "value=9 stack=kept"])).warns();
    assert_contains(&warning, "\"freed\", whose sum is negative");
    assert_contains(&page, ">freed</td>");
    assert_contains(
        &sh("pscat-report --svg").stdin(record("value=0")).fails(1),
        "no stack has a positive weight",
    );
    assert_contains(&sh("pscat-report").fails(1), "no samples");
}

fn check_in(browser: &str) {
    let script = sh(r#"python3 -B "$1" "$2""#).arg(root("tests/browser/check.py")).arg(browser);
    assert_eq!(script.stdout(), "ok\n");
}

#[test]
#[ignore = "needs Chromium and Python's playwright"]
fn the_page_works_in_chromium() {
    check_in("chromium");
}

#[test]
#[ignore = "needs Firefox, geckodriver and Python's playwright"]
fn the_page_works_in_firefox() {
    check_in("firefox");
}

#[test]
fn the_page_holds_every_stack() {
    let mut rng = fastrand::Rng::with_seed(1);
    let (mut wanted, mut input) = (BTreeMap::<String, i64>::new(), String::new());
    for _ in 0..3000 {
        let names = ["a", "a1", "a::b", "[unknown]", "b"];
        let stack: Vec<&str> = (0..rng.usize(1..7)).map(|_| names[rng.usize(..5)]).collect();
        let (stack, value, time) = (stack.join(";"), rng.i64(-5..1000), rng.u32(..5000));
        input += &record(&format!("time={time} value={value} comm=db stack={stack}"));
        *wanted.entry(format!("db;{stack}")).or_default() += value;
    }
    let page = sh("pscat-report --quiet").stdin(input).stdout();
    assert_eq!(unpack(&page, "profile-data").stacks, wanted);
}

#[test]
fn too_much_data_costs_time_and_then_the_lightest_frames() {
    let mut rng = fastrand::Rng::with_seed(1);
    let input = records((1..=1500).map(|n| {
        let name: String = (0..3500).map(|_| rng.alphanumeric()).collect();
        format!("time={n} value={n} stack=main;f{};{name}", n % 2)
    }));
    let page = sh("pscat-report").stdin(input).stdout();
    assert!((3_000_000..5_000_000).contains(&page.len()), "{}", page.len());
    let PageData { preface, stacks } = unpack(&page, "profile-data");
    assert!((50..100).contains(&preface["ticks"]["count"].as_u64().unwrap()));
    assert_eq!(stacks.values().sum::<i64>(), (1..=1500).sum::<i64>());
    let kept = stacks.iter().filter(|(stack, _)| !stack.ends_with("[pruned]"));
    let lightest = kept.map(|(_, weight)| *weight).min().unwrap();
    assert_eq!(stacks["main;f0;[pruned]"] + stacks["main;f1;[pruned]"], (1..lightest).sum::<i64>());
}

#[test]
fn the_page_holds_every_event_that_can_be_added_up() {
    let input = records(["stack=work", "event=faults count=- stack=touch"]);
    let data = |flags| unpack(&sh(flags).stdin(&input).stdout(), "profile-data").preface;
    assert_eq!(data("pscat-report")["events"][1]["name"], "faults");
    assert_eq!(data("pscat-report --event faults")["events"].as_array().unwrap().len(), 1);
    let (page, warning) = sh("pscat-report --samples").stdin(&input).warns();
    assert_contains(&warning, "left out the event \"faults\"");
    assert_contains(&page, "This page left out the event &quot;faults&quot;");
    let (_, warning) = sh("pscat-report --svg").stdin(&input).warns();
    assert_contains(&warning, "kept the event \"cycles\" and left out \"faults\"");
}

#[test]
fn the_states_of_a_thread_have_the_same_colours_whichever_is_heaviest() {
    for weights in [[1, 2, 3, 4], [4, 3, 2, 1]] {
        let states = ["running", "runnable", "sleeping", "uninterruptible"].into_iter();
        let lines = states.zip(weights).map(|(it, n)| format!("value={n} category={it} stack=f"));
        let page = sh("pscat-report").stdin(records(lines)).stdout();
        let categories = &unpack(&page, "profile-data").preface["categories"];
        let colours = ["0", "1", "2", "3"].map(|id| categories[id]["colour"].as_str().unwrap());
        assert_eq!(colours, ["#68c896", "#e8d25a", "#6eaff0", "#f4807c"]);
    }
}

#[test]
fn the_differential_drawing_agrees_with_the_table() {
    let old = ["value=10 stack=main;a", "value=50 stack=main;a;helper", "value=90 stack=main;b"];
    let new = ["value=40 stack=main;a", "value=45 stack=main;b"];
    let script = sh("pscat-report --svg --base old")
        .file("old", records(old.map(|it| format!("comm=first count=- {it}"))))
        .stdin(records(new.map(|it| format!("comm=second count=- {it}"))));
    let svg = script.stdout();
    assert_eq!(frames(&svg, "a")[0].1, "rgb(240,125,122)", "red");
    assert_eq!(frames(&svg, "b")[0].1, "rgb(95,163,240)", "blue");
    assert_contains(&svg, "50 of the base is in stacks that have gone.");
}

#[test]
fn a_function_is_one_frame_though_a_neighbour_starts_with_its_name() {
    let input = records(["stack=read", "stack=read2", "stack=read::all", "stack=read;copy"]);
    for flags in ["", "--base old"] {
        let script = sh(format!("pscat-report --svg {flags}")).file("old", record("stack=read"));
        let read = frames(&script.stdin(&input).stdout(), "read");
        assert_eq!(read.iter().map(|frame| frame.0).collect::<Vec<_>>(), [2], "{flags}");
    }
}

#[test]
fn short_tables_take_no_colour_away() {
    let page = |flags| sh(format!("pscat-report {flags}")).stdin(profile(300)).stdout();
    let colours = |flags| unpack(&page(flags), "profile-data").preface["categories"].clone();
    assert_eq!(colours("-n 1"), colours(""));
}

#[test]
fn flags_that_cannot_work_are_refused() {
    assert_contains(&sh("pscat-report --svg -n 3").fails(2), "no tables");
    assert_contains(&sh("pscat-report --shares").fails(2), "need --base");
    assert_contains(&sh("pscat-report --base a --shares --per-tag n").fails(2), "choose");
    assert_contains(&sh("pscat-report --base -").fails(2), "standard input");
}

#[test]
fn each_branch_keeps_its_own_narrow_frames() {
    let branch = |name| {
        [format!("value=90000 stack={name};wide")]
            .into_iter()
            .chain((0..100).map(move |n| format!("value=1 stack={name};f{n}")))
    };
    let svg = sh("pscat-report --svg").stdin(records(["a", "b", "c"].into_iter().flat_map(branch)));
    let svg = svg.stdout();
    let weights = |name| frames(&svg, name).iter().map(|frame| frame.0).collect::<Vec<_>>();
    assert_eq!((weights("all"), weights("[narrow frames]")), (vec![270_300], vec![100; 3]));
}

#[test]
fn without_categories_frames_are_light_enough_for_their_dark_names() {
    let svg = sh("pscat-report --svg").stdin(records((0..50).map(|n| format!("stack=f{n}"))));
    let svg = svg.stdout();
    for (_, colour) in (0..50).flat_map(|n| frames(&svg, &format!("f{n}"))) {
        assert!(colour.split(',').nth(1).unwrap().parse::<u8>().unwrap() > 128, "{colour}");
    }
}

#[test]
fn baselines_that_the_shell_spilled_into_the_new_run_are_refused() {
    let report = |operands: &str| {
        let script = sh(format!("pscat-report --base {operands}"));
        ["old/1", "old/2", "new", "more"]
            .iter()
            .fold(script, |script, name| script.file(name, profile(300)))
    };
    assert_contains(&report("old/* new").fails(2), "--base takes one name");
    assert_contains(&report("old new more").stdout(), "the sum of 2 files against the mean of 2");
    assert_contains(&report("old < old/2").stdout(), "the new run against 1<");
}

#[test]
fn samples_that_the_timeline_leaves_out_are_owned_up_to() {
    let untimed = record("value=250 count=7 stack=main");
    let mixed = profile(300) + &untimed;
    let (page, warning) = sh("pscat-report").stdin(&mixed).warns();
    assert_contains(&warning, "leave out 7 samples without a time");
    assert_contains(&page, "Left out for lack of a time: 7 samples, 20.0% of the total.");
    assert_contains(&page, "<dt>time span, where known</dt>");
    // Without a timeline nothing is left out of one.
    assert_contains(
        &sh("pscat-report").stdin(&untimed).stdout(),
        "note\">The records have no times",
    );
    assert!(!sh("pscat-report --svg").stdin(&mixed).stdout().contains("Left out"));
}

#[test]
fn the_differential_drawing_leaves_noise_plain() {
    let svg = sh("pscat-report --svg --base $DATA/nightly/same $DATA/nightly/slower/1.rec.gz");
    let svg = svg.stdout();
    assert!(frames(&svg, "checksum").iter().any(|(_, colour)| colour != PLAIN));
    for noisy in ["parse", "lookup", "do_user_addr_fault"] {
        assert!(frames(&svg, noisy).iter().all(|(_, colour)| colour == PLAIN), "{noisy}");
    }
}

#[test]
fn pruning_falls_on_all_threads_alike() {
    let mut rng = fastrand::Rng::with_seed(1);
    // Enough names to be pruned both while they are read and when they are packed.
    let input = records((0..6000).map(|n| {
        let name: String = (0..3000).map(|_| rng.alphanumeric()).collect();
        format!("value=1 comm=t{} stack=main;{name}", n % 4)
    }));
    let stacks = unpack(&sh("pscat-report").stdin(input).stdout(), "profile-data").stacks;
    let pruned = [0, 1, 2, 3].map(|thread| stacks[&format!("t{thread};main;[pruned]")]);
    assert!(pruned.iter().all(|it| *it < 1300 && (it - pruned[0]).abs() < 15), "{pruned:?}");
}

#[test]
fn each_event_is_compared_as_pscat_diff_compares_it() {
    let run = |faults: u32| {
        let lost = record("value=0 count=0 event=lost tags=cause=buffer;lost=1");
        lost + &records([
            format!("event=faults value={faults} count={faults} stack=touch"),
            "value=900 count=900 stack=work".to_string(),
        ])
    };
    let script = |command: &str| {
        let script = sh(format!("{command} --base <(cat old) --quiet new"));
        script.file("old", run(100)).file("new", run(300)).stdout()
    };
    let page = script("pscat-report");
    let [main, other] =
        ["comparison-0", "comparison-1"].map(|id| unpack(&page, id).preface["comparison"].take());
    assert_eq!((&main["event"], &other["event"]), (&"cycles".into(), &"faults".into()));
    assert_eq!(main["changes"]["rows"].as_array().unwrap().len(), 0);
    assert_eq!(other["changes"]["rows"][0]["cells"][3], "+200.0%");
    let printed = script("pscat-diff --event faults");
    let notes = other["changes"]["notes"].as_array().unwrap();
    let losses: Vec<_> = notes.iter().filter_map(|it| it.as_str()?.strip_prefix("new: ")).collect();
    assert_eq!(losses.len(), 1, "{notes:?}");
    assert_contains(&printed, losses[0]);
}

#[test]
fn a_comparison_of_many_functions_fits_and_says_what_it_left_out() {
    let run = |value: u32| {
        let mut rng = fastrand::Rng::with_seed(1);
        records((0..3000).map(|_| {
            let name: String = (0..900).map(|_| rng.alphabetic()).collect();
            format!("value={value} stack=main;{name}")
        }))
    };
    let page = sh("pscat-report --base old").file("old", run(2)).stdin(run(3)).stdout();
    assert!(page.len() < 5_000_000, "{}", page.len());
    assert_contains(&page, ">2,990 more; pscat-diff -n 0 lists them all.");
    let changes = &unpack(&page, "comparison-0").preface["comparison"]["changes"];
    let (rows, left_out) = (changes["rows"].as_array().unwrap(), &changes["leftOut"]);
    assert_eq!(rows.len() as u64 + left_out.as_u64().unwrap(), 3000);
}

#[test]
fn a_wait_counts_for_the_last_function_before_the_kernel_and_the_runtime() {
    let kernel = "entry_SYSCALL_64;do_futex;schedule;__schedule";
    for (columns, wanted) in [
        (format!("stack=main;f;read;{kernel}|dsos=/a;;/lib/libc.so.6;[kernel.kallsyms];;;"), "f"),
        (format!("event=offcpu-time|stack=main;f;pthread_join;{kernel}"), "f"),
        (format!("stack=main.get;sync.(*Mutex).Lock;runtime.futex;{kernel}"), "main.get"),
        (
            "stack=void App.run();void java.lang.Thread.sleep(long)|dsos=/tmp/perf-1.map;|tags=state=sleeping".into(),
            "void App.run()",
        ),
        ("stack=kthread;worker;schedule;__schedule|dsos=[kernel.kallsyms];;;".into(), "worker"),
        ("tags=state=sleeping".into(), "[no stack]"),
    ] {
        let page = sh("pscat-report --quiet").stdin(record(&format!("event=wall_ns|{columns}")));
        let page = page.stdout();
        let table = page.split_once("<h2>Where it waited").unwrap().1;
        let first = table.split_once("<td class=\"name\">").unwrap().1;
        assert_eq!(first.split('<').next(), Some(wanted));
    }
    let page = sh("pscat-report").stdin(record(&format!("stack=main;{kernel}"))).stdout();
    assert!(!page.contains("<h2>Where it waited"));
}

#[test]
fn what_is_in_use_is_a_leak_only_in_a_heap_that_was_followed_to_its_end() {
    let page = |other: &str| {
        let input = records(["inuse_space", other].map(|it| format!("event={it} stack=f")));
        sh("pscat-report --event inuse_space").stdin(input).stdout()
    };
    assert_contains(&page("alloc_space"), "<h1>Profile of bytes in use</h1>");
    assert_contains(&page("peak_space"), "<h1>Profile of leaked bytes</h1>");
}
