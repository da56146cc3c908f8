//! pscat-report.

mod util;

use util::{assert_contains, record, records, root, sh};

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

#[test]
fn the_page_has_every_section_and_fetches_nothing() {
    let page =
        sh("pscat $DATA/demo/perf.txt.gz | pscat-cat | pscat-report --title 'a <b>'").stdout();
    for wanted in [
        "<h1>a &lt;b&gt;</h1>",
        "<dt>cpu-clock</dt><dd>1.03s</dd>",
        "<dt>samples</dt><dd>1,030</dd>",
        "<dt>time span</dt><dd>589ms</dd>",
        "<h2>Flame graph",
        "<h2>Timeline",
        "<h2>Categories",
        "<h2>Top functions",
        "<h2>Threads",
        ">worker 1</td>",
        "<h2>How far to trust",
    ] {
        assert_contains(&page, wanted);
    }
    assert_eq!(frames(&page, "all")[0].0, 1030 * 1_001_001);
    assert!(!page.contains("http:") && !page.contains("https:") && !page.contains(" src="));
}

#[test]
fn a_function_has_the_colour_of_its_category() {
    let svg = sh("pscat-report --svg").stdin(profile(300)).stdout();
    assert!(svg.starts_with("<?xml") && svg.ends_with("</svg>\n"));
    let hue = |name| {
        let colour = frames(&svg, name)[0].1.clone();
        let parts: Vec<i32> =
            colour[4..colour.len() - 1].split(',').map(|part| part.parse().unwrap()).collect();
        (parts[0] - parts[2]) / 50
    };
    assert!(hue("parse") > 0 && hue("checksum") < 0, "orange and blue");
    assert_eq!(hue("main"), 0, "grey");
}

#[test]
fn narrow_frames_are_merged_and_not_lost() {
    let narrow = (0..20_000).map(|n| format!("value=1 stack=main;many;f{n}"));
    let roots = (0..50).map(|n| format!("value=1 stack=root{n}"));
    let input = records(narrow.chain(roots).chain(["value=80000 stack=main;wide".into()]));
    let page = sh("pscat-report").stdin(input).stdout();
    assert_eq!(frames(&page, "all")[0].0, 100_050);
    assert_eq!(frames(&page, "many")[0].0, 20_000);
    let mut merged: Vec<u64> =
        frames(&page, "[narrow frames]").iter().map(|frame| frame.0).collect();
    merged.sort();
    assert_eq!(merged, [50, 20_000]);
}

#[test]
fn the_page_stays_small_however_many_frames_are_wide_enough() {
    let name = |stack: usize, depth: usize| format!("{}<{stack}, {depth}>", "n".repeat(40));
    let stack = |n| (0..30).map(|depth| name(n, depth)).collect::<Vec<_>>().join(";");
    let input = records((0..900).map(|n| format!("value={}|stack={}", 1000 + n, stack(n))));
    let page = sh("pscat-report").stdin(input).stdout();
    assert!((1_000_000..5_000_000).contains(&page.len()), "{}", page.len());
    assert_eq!(frames(&page, "all")[0].0, (1000..1900).sum::<u64>());
}

#[test]
fn names_that_inferno_would_misread_keep_their_weight() {
    let input = records([
        "value=1|stack=# a",
        "value=2|stack=f 12",
        "value=4|stack=f 12;g",
        "value=8|stack=%20",
        "value=16",
    ]);
    let page = sh("pscat-report").stdin(input).stdout();
    assert_eq!(frames(&page, "all")[0].0, 31);
    assert_eq!(frames(&page, "f_12").iter().map(|frame| frame.0).sum::<u64>(), 6);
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
    assert_contains(&page, "Most are in <code>/lib/x.so</code>");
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
    assert_contains(&page, "<tr class=\"grew regression\"><td class=\"name\" title=\"checksum\">");
    assert_contains(&page, "<td>+300</td><td>+100.0%</td>");
    assert_eq!(frames(&page, "checksum").len(), 2);
    assert_eq!(frames(&run("--svg"), "checksum"), [(600, "rgb(255,100,100)".into())]);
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

#[test]
#[ignore = "needs Chromium and Python's playwright"]
fn zoom_and_search_work_in_a_browser() {
    let script = sh(r#"pscat-report --base old > page.html; python3 "$1" page.html"#);
    assert_eq!(
        script.arg(root("tests/browser.py")).file("old", profile(100)).stdin(profile(300)).stdout(),
        "ok\n"
    );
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
    assert_eq!(frames(&page("-n 1"), "checksum"), frames(&page(""), "checksum"));
}

#[test]
fn flags_that_cannot_work_are_refused() {
    assert_contains(&sh("pscat-report --svg -n 3").fails(2), "no tables");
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
fn baselines_that_the_shell_spilled_into_the_new_run_are_pointed_out() {
    let report = |operands: &str| {
        let script = sh(format!("pscat-report --base {operands}"));
        ["old/1", "old/2", "new", "more"]
            .iter()
            .fold(script, |script, name| script.file(name, profile(300)))
    };
    let (page, warning) = report("old/* new").warns();
    assert_contains(&warning, "--base DIR");
    assert_contains(&page, "the sum of 2 files against old/1");
    assert_contains(&report("old new more").stdout(), "the sum of 2 files against the mean of 2");
    assert_contains(&report("old < old/2").stdout(), "the new run against old/1");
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
    assert!(!sh("pscat-report").stdin(&untimed).stdout().contains("Timeline"));
    assert!(!sh("pscat-report --svg").stdin(&mixed).stdout().contains("Left out"));
}
