//! pscat-diff on a machine whose speed varies, with one new run and with several, and both
//! gates on real runs.

use crate::nights::{Nights, alarms, lost, only, with_runs};
use crate::util::{Script, assert_contains, cut, record, records, sh};
use serde_json::Value;

const NONE: [&str; 0] = [];

fn diff(flags: &str, bases: &[String], news: &[String]) -> Script {
    with_runs(&format!("pscat-diff --base old --new new {flags}"), &[("old", bases), ("new", news)])
}

fn gate(flags: &str, bases: &[String], news: &[String]) -> Vec<String> {
    alarms(diff(&format!("--gate --format tsv {flags}"), bases, news))
}

fn rows(bases: &[String], news: &[String]) -> Vec<Value> {
    serde_json::from_str(&diff("--format json -n 0", bases, news).stdout()).unwrap()
}

#[test]
fn a_regression_is_found_under_noise_that_is_as_large() {
    let (mut found, mut false_alarms) = (0, 0);
    for seed in 0..40 {
        let mut nights = Nights::new(seed);
        let bases = nights.unchanged(14);
        false_alarms += usize::from(gate("", &bases, &nights.unchanged(1)) != NONE);
        found += usize::from(gate("", &bases, &[nights.run(only("scan", 1.2))]) == ["scan"]);
    }
    assert!(found >= 35 && false_alarms <= 1, "{found} found, {false_alarms} false");
}

/// A run on a machine whose clock varies too, which slows all functions alike.
fn with_varying_clock(nights: &mut Nights, work: impl Fn(&str) -> f64) -> String {
    let clock = (0.1 * nights.normal()).exp();
    nights.run(|name| clock * work(name))
}

#[test]
fn a_machine_that_slows_in_two_ways_hides_little_and_is_seldom_blamed_on_the_code() {
    let (mut found, mut false_alarms) = (0, 0);
    for seed in 0..40 {
        let mut nights = Nights::new(seed);
        let mut run = |factor| with_varying_clock(&mut nights, only("digest", factor));
        let runs: Vec<String> = (0..19).map(|_| run(1.0)).collect();
        let (bases, unchanged) = runs.split_at(14);
        false_alarms += unchanged.chunks(1).filter(|new| gate("", bases, new) != NONE).count();
        found += usize::from(gate("", bases, &[run(1.2)]) == ["digest"]);
    }
    assert!(found >= 30 && false_alarms <= 1, "{found} found, {false_alarms} false");
}

#[test]
fn the_verdict_says_how_the_machine_compared() {
    let mut nights = Nights::new(1);
    let bases: Vec<String> =
        [-0.1, 0.0, 0.11].repeat(4).iter().map(|it| nights.at(*it, |_| 1.0)).collect();
    for (slower, wanted) in [(0.15, "% slower than"), (-0.15, "% faster than")] {
        let text = diff("--gate", &bases, &[nights.at(slower, only("sort", 1.5))]).run().text();
        let (figure, _) = text.split_once("\nmachine: ").unwrap().1.split_once(wanted).unwrap();
        assert!((figure.parse::<f64>().unwrap() - 15.0).abs() < 4.0, "{text}");
    }
}

#[test]
fn a_steady_machine_is_not_blamed_for_a_function_that_drifts() {
    let seen = |seed| {
        let mut nights = Nights::new(seed);
        let mut run = |night: i32| {
            let means = [("f", 2000.0 * 1.04f64.powi(night)), ("g", 1400.0), ("h", 1100.0)];
            records(means.map(|(name, mean)| {
                let count = (mean + nights.normal() * mean.sqrt()).round();
                format!("event=cpu-clock value={count}000 count={count} stack={name}")
            }))
        };
        let runs: Vec<String> = (0..15).map(&mut run).collect();
        let text = diff("", &runs[..14], &runs[14..]).stdout();
        let figure = text.split_once("\nmachine").unwrap().1.split([':', '%']).nth(1).unwrap();
        figure.trim().parse::<f64>().unwrap()
    };
    // Sampling alone gives the two steady functions together a noise of 2%.
    let percent = ((0..40).map(|seed| seen(seed).powi(2)).sum::<f64>() / 40.0).sqrt();
    assert!(percent < 3.0, "{percent}");
}

#[test]
fn what_a_function_calls_is_discounted_too() {
    let mut nights = Nights::new(2);
    let bases = nights.unchanged(14);
    assert_eq!(gate("--total", &bases, &[nights.at(0.15, only("scan", 1.25))]), ["scan"]);
}

#[test]
fn a_program_that_is_slower_all_over_trips() {
    for seed in 0..10 {
        let mut nights = Nights::new(seed);
        assert_ne!(gate("", &nights.unchanged(14), &[nights.at(0.0, |_| 1.35)]), NONE);
        let quiet: Vec<String> = (0..14).map(|_| nights.at(0.0, |_| 1.0)).collect();
        assert_ne!(gate("", &quiet, &[nights.at(0.0, |_| 1.12)]), NONE);
    }
}

#[test]
fn a_slump_of_the_machine_is_told_from_slower_code_by_what_it_spares() {
    let (mut false_alarms, mut found) = (0, 0);
    for seed in 0..10 {
        let mut nights = Nights::new(seed);
        let bases = nights.unchanged(14);
        // The first is five times the machine's usual swing, and the second under three.
        false_alarms += usize::from(gate("", &bases, &[nights.at(0.6, |_| 1.0)]) != NONE);
        found += usize::from(gate("", &bases, &[nights.at(0.0, |_| 1.3)]) != NONE);
        assert_eq!(gate("", &bases, &[nights.at(0.6, only("scan", 1.6))]), ["scan"]);
        assert_ne!(gate("", &bases, &[nights.at(1.3, |_| 1.0)]), NONE);
    }
    assert!(false_alarms <= 1 && found >= 9, "{false_alarms} false, {found} found");
}

#[test]
fn the_thresholds_hold_for_a_program_that_is_slower_all_over() {
    let mut nights = Nights::new(8);
    let quiet: Vec<String> = (0..14).map(|_| nights.at(0.0, |_| 1.0)).collect();
    let [slightly, much] = [1.08, 1.4].map(|work| [nights.at(0.0, |_| work)]);
    assert_eq!(gate("", &quiet, &slightly), NONE);
    assert_ne!(gate("--min-growth 5", &quiet, &slightly), NONE);
    assert_ne!(gate("", &quiet, &much), NONE);
    for flags in ["--sigmas 100", "--min-growth 60", "--min-share 50"] {
        assert_eq!(gate(flags, &quiet, &much), NONE, "{flags}");
    }
}

#[test]
fn a_function_that_gains_nothing_from_a_fast_machine_is_not_accused() {
    let mut nights = Nights::new(9);
    let bases = nights.unchanged(14);
    assert_eq!(gate("", &bases, &[nights.at(-0.2, only("sort", 1.25))]), NONE);
    assert_eq!(gate("", &bases, &[nights.at(-0.2, only("sort", 1.6))]), ["sort"]);
}

#[test]
fn a_lone_function_trips() {
    let run = |count| record(&format!("event=cpu-clock value={count}000 count={count} stack=f"));
    let bases = [1000, 1050, 950, 1020, 980].map(run);
    assert_eq!(gate("", &bases, &[run(1300)]), ["f"]);
    assert_eq!(gate("", &bases, &[run(1060)]), NONE);
}

#[test]
fn making_some_functions_faster_accuses_no_other() {
    let mut nights = Nights::new(3);
    let bases = nights.unchanged(14);
    for faster in [&["probe"][..], &["digest", "scan"], &["probe", "digest", "scan"]] {
        let new = nights.at(0.0, |name| if faster.contains(&name) { 0.5 } else { 1.0 });
        assert_eq!(gate("", &bases, &[new]), NONE, "{faster:?}");
    }
}

#[test]
fn only_times_are_put_down_to_the_machine() {
    for (event, is_time) in [("cycles:u", true), ("wall_ns", true), ("page-faults", false)] {
        let runs = Nights::new(4).unchanged(6);
        let runs: Vec<String> = runs.iter().map(|run| run.replace("cpu-clock", event)).collect();
        let table = diff("", &runs[..5], &runs[5..]).stdout();
        assert_eq!(table.contains("\nmachine"), is_time, "{table}");
    }
}

#[test]
fn ten_runs_a_side_find_ten_percent_and_bound_it() {
    let (mut found, mut covered, mut false_marks) = (0, 0, 0);
    for seed in 0..30 {
        let mut nights = Nights::new(seed);
        let bases = nights.unchanged(10);
        let news: Vec<String> = (0..10).map(|_| nights.run(only("digest", 1.1))).collect();
        found += usize::from(gate("", &bases, &news) == ["digest"]);
        for row in rows(&bases, &news) {
            let truth = if row["symbol"] == "digest" { 10.0 } else { 0.0 };
            let [low, high] = ["low_percent", "high_percent"].map(|end| row[end].as_f64().unwrap());
            covered += usize::from((low..high).contains(&truth));
            false_marks += usize::from(truth == 0.0 && row["significant"] == true);
            assert!(truth == 0.0 || row["significant"] == true && high - low < 10.0, "{row}");
        }
    }
    assert!(
        found >= 28 && covered >= 30 * 8 * 9 / 10 && false_marks <= 3,
        "{found} {covered} {false_marks}"
    );
}

/// By hand: both sides have a variance of 250 and alternate, so the error is 10 and t is 2.306.
#[test]
fn without_a_machine_the_interval_is_that_of_students_t() {
    let side = |mean: i32| {
        [-20, 20, -10, 10, 0]
            .map(|off| record(&format!("event=bytes count=- value={} stack=f", mean + off)))
    };
    let row = &rows(&side(1000), &side(1100))[0];
    assert_eq!([&row["base"], &row["new"], &row["change"]], [1000, 1100, 100]);
    for (end, wanted) in [("low_percent", 7.694), ("high_percent", 12.306)] {
        assert!((row[end].as_f64().unwrap() - wanted).abs() < 0.001, "{row}");
    }
    let table = diff("", &side(1000), &side(1100)).stdout();
    assert_contains(&table, "+10.0%  +7.7%  +12.3%  *  f\n");
    assert_contains(&table, "the mean of 5 new runs against the mean of 5 runs");
}

#[test]
fn a_thousand_unchanged_functions_get_no_mark() {
    let mut nights = Nights::new(5);
    let mut run = |_| {
        records((0..1000).map(|name| {
            format!("event=bytes count=- value={:.0} stack=f{name}", 1e4 + 500.0 * nights.normal())
        }))
    };
    let runs: Vec<String> = (0..10).map(&mut run).collect();
    let rows = rows(&runs[..5], &runs[5..]);
    assert!(rows.iter().filter(|row| row["low_percent"].as_f64().unwrap() > 0.0).count() > 5);
    assert!(rows.iter().all(|row| row["significant"] == false));
}

#[test]
fn several_new_runs_are_averaged_in_folded_stacks_and_survive_spilling() {
    let [old, a, b] = [5, 2, 6].map(|value| record(&format!("value={value} stack=f")));
    assert_eq!(diff("--folded", &[old], &[a, b]).stdout(), "f 5 4\n");
    let runs = Nights::new(6).unchanged(12);
    let table =
        |memory| diff(&format!("--format csv --memory {memory}"), &runs[..6], &runs[6..]).stdout();
    assert_eq!(table("96M"), table("4K"));
}

#[test]
fn an_unreadable_new_run_is_left_out_and_fails_the_comparison() {
    let [old, new] = [2, 5].map(|value| record(&format!("value={value} stack=f")));
    let outcome = diff("--format tsv", &[old], &["junk\n".into(), new]).run();
    assert_eq!(outcome.status, 1);
    assert_contains(&outcome.text(), "f\t2\t5\t3\t");
}

#[test]
fn the_page_has_intervals_for_several_new_runs_and_the_trend_for_a_history() {
    let mut nights = Nights::new(7);
    let bases = nights.unchanged(8);
    let news: Vec<String> = (0..6).map(|_| nights.run(only("digest", 1.3))).collect();
    let page = |script| with_runs(script, &[("old", &bases), ("new", &news)]).stdout();
    let sides = page("pscat-report --base old --new new");
    assert_contains(&sides, "<tr class=\"grew regression\"><td class=\"name\">digest<");
    assert!(sides.contains("95% interval") && !sides.contains("<h2>Trend"));
    let history = page(
        "for n in 1 2 3; do mv new/$n.rec old/1$n.rec; done; pscat-report --base old new/4.rec",
    );
    assert_contains(history.split_once("<h2>Trend").unwrap().1, "since 11.rec</td>");
}

#[test]
fn a_function_is_neither_marked_nor_blamed_when_all_others_get_faster() {
    let mut nights = Nights::new(10);
    let bases = [[-0.1, 0.0, 0.11]; 4]
        .concat()
        .iter()
        .map(|it| nights.at(*it, |_| 1.0))
        .collect::<Vec<_>>();
    for count in [1, 6] {
        let news: Vec<String> = (0..count).map(|_| nights.at(-0.2, only("sort", 1.26))).collect();
        assert_eq!(gate("", &bases, &news), NONE);
        let row = rows(&bases, &news).into_iter().find(|row| row["symbol"] == "sort").unwrap();
        assert!(
            row["net_percent"].as_f64().unwrap() > 10.0 && row["significant"] == false,
            "{row}"
        );
    }
}

#[test]
fn one_wild_baseline_hides_no_regression_and_raises_no_alarm() {
    for count in [3, 5, 10] {
        let mut nights = Nights::new(11);
        let calm = |nights: &mut Nights, factor| nights.at(0.0, only("print", factor));
        for wild in [calm(&mut nights, 3.0), calm(&mut nights, 50.0), nights.at(3.0, |_| 1.0)] {
            let mut bases: Vec<String> = (1..count).map(|_| calm(&mut nights, 1.0)).collect();
            bases.insert(1, wild);
            assert_eq!(gate("", &bases, &[calm(&mut nights, 1.7)]), ["print"], "{count}");
            assert_eq!(gate("", &bases, &[calm(&mut nights, 1.0)]), NONE, "{count}");
        }
    }
}

#[test]
fn a_copy_of_the_new_run_is_no_baseline_however_it_is_stored() {
    let mut nights = Nights::new(12);
    let (bases, new) = (nights.unchanged(6), [nights.at(0.0, only("scan", 1.3))]);
    let script = "cp new/1.rec old/7.rec; tac new/1.rec | gzip > old/8.gz
        cat new/1.rec | pscat-diff --gate --base old";
    let outcome = with_runs(script, &[("old", &bases), ("new", &new)]).run();
    assert_eq!((outcome.status, outcome.stderr.as_str()), (3, ""));
    assert_contains(&outcome.text(), "the mean of 6 runs");
    assert_contains(&outcome.text(), "old/8.gz: it is a copy of a new run");
}

#[test]
fn large_losses_fail_the_gate_and_small_ones_are_only_shown() {
    let bases = Nights::new(13).unchanged(5);
    let new = |loss: &str| [Nights::new(14).at(0.0, |_| 1.0) + loss];
    for (loss, cause) in [
        (lost(600), "the recorder lost 600 samples"),
        (lost(600).replace("overflow", "throttled"), "throttled"),
        (record("event=lost value=0 count=0 tags=loss=cut"), "cut short"),
    ] {
        assert_contains(&diff("--gate", &bases, &new(&loss)).fails(1), cause);
        assert_contains(&diff("", &bases, &new(&loss)).stdout(), cause);
        let all: Vec<String> = bases.iter().map(|run| run.clone() + &loss).collect();
        assert_contains(&diff("--gate", &all, &new("")).fails(1), cause);
    }
    let small = new(&lost(30));
    assert_eq!(gate("", &bases, &small), NONE);
    assert_contains(&diff("", &bases, &small).stdout(), "new/1.rec: the recorder lost 30 samples");
    for flags in ["--format json", "--folded"] {
        assert_contains(&diff(flags, &bases, &small).warns().1, "lost 30 samples");
    }
}

#[test]
fn a_baseline_with_large_losses_is_left_out() {
    let mut nights = Nights::new(15);
    let mut bases = nights.unchanged(4);
    bases[0] = nights.at(0.0, |_| 0.5) + &lost(5000);
    let new = nights.unchanged(1);
    assert_contains(&diff("--gate", &bases, &new).warns().1, "old/1.rec: the recorder lost 5000");
    assert_contains(&diff("--quiet", &bases, &new).stdout(), "the mean of 3 runs");
    let message = diff("--gate --quiet", &bases[..3], &new).fails(1);
    assert_contains(&message, "2 baseline runs, and it takes 3");
    assert_contains(&message, "old/1.rec: the recorder lost 5000");
}

/// Eighteen real nights on a busy machine, whose speed fell just when `checksum` got 30% more work.
#[test]
fn the_trend_in_real_nights_names_the_slower_function_and_no_other() {
    let script = r#"nights=("$DATA"/nightly/{same,slower}/*)
        judge() { pscat-trend --gate --format tsv "$@" | tail -n +2 || :; }
        for last in 15 16 17 18; do judge "${nights[@]:0:last}"; done
        for first in 1 2 3 4 5 6; do judge "${nights[@]:first}"; done
        for gap in 4 7 11 14; do judge "${nights[@]:0:gap}" "${nights[@]:gap+1}"; done"#;
    assert_eq!(cut(&sh(script).stdout(), &[1, 6, 8]), ["checksum step 1.rec.gz"; 14]);
}

/// `unpack PROGRAM` makes a folder with a file for each real run of that program.
const UNPACK: &str = r#"unpack() {
    mkdir $1; psfilter "$DATA/nights/$1.rec.zst" | awk -F 'run=' -v to=$1 '{ print > (to "/" $NF ".rec") }'
}"#;

/// What the gate names in each of the 70 real nights of `program` that are of this `kind`, against
/// the 14 unchanged runs before it. In `plus15` and `plus30`, one function has that much more work.
fn real_verdicts(program: &str, kind: &str) -> Vec<String> {
    let script = r#"unpack $1; cd "$1"; same=(*-same.rec)
        for new in *-$2.rec; do
            night=$((10#${new%%-*})); ((night > 14)) || continue
            bases=("${same[@]:night-15:14}")
            pscat-diff --gate --format tsv "${bases[@]/#/--base=}" $new > verdict || [ $? = 3 ]
            tail -n +2 verdict | cut -f 1 | xargs
        done"#;
    sh(format!("{UNPACK}\n{script}"))
        .arg(program)
        .arg(kind)
        .stdout()
        .lines()
        .map(String::from)
        .collect()
}

#[test]
fn the_gate_finds_every_regression_in_real_nights_of_c_with_no_false_alarm() {
    assert_eq!(real_verdicts("c", "same"), [""; 56]);
    assert_eq!(real_verdicts("c", "plus15"), ["digest_block"; 12]);
    assert_eq!(real_verdicts("c", "plus30"), ["digest_block"; 13]);
}

#[test]
fn the_gate_finds_most_large_regressions_in_real_nights_of_python() {
    let (same, slower) = (real_verdicts("py", "same"), real_verdicts("py", "plus30"));
    assert_eq!((same.len(), slower.len()), (56, 13));
    assert!(same.iter().filter(|names| !names.is_empty()).count() <= 1, "{same:?}");
    assert!(slower.iter().filter(|names| names.contains("sre_")).count() >= 10, "{slower:?}");
}

#[test]
fn real_unchanged_nights_have_no_trend_and_a_real_step_is_found_among_them() {
    let script = r#"for program in c py; do
            unpack $program; same=($program/*-same.rec)
            for first in 0 10 20 30 40 50; do pscat-trend --gate "${same[@]:first:20}"; done
        done
        pscat-trend --gate --format tsv c/[12]?-same.rec c/[34]?-plus30.rec || [ $? = 3 ]"#;
    assert_eq!(
        cut(&sh(format!("{UNPACK}\n{script}")).stdout(), &[1, 6, 8])[1..],
        ["digest_block step 30-plus30.rec"]
    );
}

#[test]
fn the_page_shows_losses_and_runs_left_out_by_their_base_names() {
    let mut nights = Nights::new(16);
    let mut bases = nights.unchanged(6);
    bases[2] = nights.at(0.0, only("scan", 20.0));
    let new = [nights.at(0.0, only("scan", 2.0)) + &lost(30)];
    let script = "pscat-report --base secret private/1.rec";
    let page = with_runs(script, &[("secret", &bases), ("private", &new)]).stdout();
    assert_contains(&page, "<tr class=\"grew regression\"><td class=\"name\">scan<");
    assert_contains(&page, ">1.rec: the recorder lost 30 samples");
    assert_contains(&page, ">3.rec: its total is ");
    assert!(!page.contains("secret/") && !page.contains("private/"));
}

/// Ten runs of a program with one hot function, on a machine that varies by 1.5%.
fn one_hot(nights: &mut Nights, [hot, others]: [f64; 2]) -> Vec<String> {
    let mut run = || {
        let speed = 1.0 + 0.015 * nights.normal();
        let costs =
            [("solve", 8e4 * hot), ("a", 8e3 * others), ("b", 7e3 * others), ("c", 5e3 * others)];
        crate::util::records(costs.map(|(name, usual)| {
            let count = (usual * speed + nights.normal() * usual.sqrt()).round();
            format!("event=cpu-clock value={count}000 count={count} stack=main;{name}")
        }))
    };
    (0..10).map(|_| run()).collect()
}

/// The samples of real runs of half a second: `solve` does 4.5% more work, on a steady machine.
#[test]
fn a_rise_that_one_large_function_has_is_put_down_to_it_and_not_to_the_machine() {
    let runs = |runs: [[u32; 4]; 6]| {
        runs.map(|counts| {
            crate::util::records(counts.into_iter().zip(["solve", "a", "b", "c"]).map(
                |(n, name)| format!("event=cpu-clock value={n}000 count={n} stack=main;{name}"),
            ))
        })
    };
    let old = runs([
        [1228, 119, 112, 80],
        [1233, 119, 107, 73],
        [1226, 123, 114, 72],
        [1226, 122, 115, 71],
        [1225, 127, 102, 84],
        [1221, 124, 114, 74],
    ]);
    let new = runs([
        [1275, 131, 109, 71],
        [1280, 133, 98, 74],
        [1288, 112, 109, 81],
        [1290, 122, 102, 74],
        [1274, 134, 91, 89],
        [1287, 113, 137, 69],
    ]);
    let run = |flags: &str| {
        let script = format!("pscat-diff --gate --base old --new new {flags}");
        with_runs(&script, &[("old", &old), ("new", &new)])
    };
    assert_eq!(alarms(run("--format tsv")).concat(), "solve");
    assert_contains(&run("").run().text(), "\nmachine, or one large function: 3.");
}

#[test]
fn a_sure_rise_in_the_total_trips_the_gate_although_no_function_grew_by_five_percent() {
    let mut nights = Nights::new(5);
    let old = one_hot(&mut nights, [1.0, 1.0]);
    for (work, named) in [([1.042, 1.0], "solve"), ([1.035, 1.035], "[total]"), ([1.0, 1.0], "")] {
        let new = one_hot(&mut nights, work);
        let run = |flags: &str| {
            with_runs(
                &format!("pscat-diff --base old --new new {flags}"),
                &[("old", &old), ("new", &new)],
            )
        };
        assert_eq!(alarms(run("--gate --format tsv")).concat(), named);
        assert_eq!(alarms(run("--gate --format tsv --min-growth 5")).concat(), "");
        let verdict =
            if named.is_empty() { "the same within " } else { "slower: total cpu-clock +" };
        assert!(run("").stdout().starts_with(verdict), "{}", run("").stdout());
    }
}

#[test]
fn a_gate_that_passes_says_what_it_could_have_seen_in_markdown_and_json() {
    let mut nights = Nights::new(6);
    let [old, new] = [(); 2].map(|()| one_hot(&mut nights, [1.0, 1.0]));
    let gate = |format: &str, new: &[String]| {
        let script = format!("pscat-diff --gate --base old --new new --format {format}");
        with_runs(&script, &[("old", &old), ("new", new)])
    };
    assert!(gate("markdown", &new).stdout().starts_with("**passed**: no regression; a rise of "));
    let rows: serde_json::Value = serde_json::from_str(&gate("json", &new).stdout()).unwrap();
    assert_eq!(rows[0]["verdict"], "passed");
    let [seen, least] =
        ["change_percent", "detectable_percent"].map(|it| rows[0][it].as_f64().unwrap());
    for (beyond, status) in [(0.8, 0), (1.2, 3)] {
        let factor = (100.0 + beyond * least) / (100.0 + seen);
        let scale = |line: &str| {
            let mut columns: Vec<String> = line.split('\t').map(String::from).collect();
            columns[4] = format!("{:.0}", columns[4].parse::<f64>().unwrap() * factor);
            columns.join("\t") + "\n"
        };
        let scaled: Vec<String> = new.iter().map(|run| run.lines().map(scale).collect()).collect();
        assert_eq!(gate("tsv", &scaled).run().status, status, "{beyond} of {least}");
    }
}

#[test]
fn people_get_the_noise_as_one_line_and_programs_get_every_row() {
    let mut nights = Nights::new(7);
    let (old, mut new) = (one_hot(&mut nights, [1.0, 1.0]), one_hot(&mut nights, [1.2, 1.0]));
    for (run, text) in new.iter_mut().enumerate() {
        *text += &crate::util::record(&format!("event=cpu-clock value=1000 stack=stray{run}"));
    }
    let diff = |flags: &str| {
        let script = format!("pscat-diff --base old --new new {flags}");
        with_runs(&script, &[("old", &old), ("new", &new)]).stdout()
    };
    for table in [diff(""), diff("--format markdown")] {
        assert!(table.contains("solve") && !table.contains("stray"), "{table}");
        assert!(table.contains("noise: 13 rows of tiny or chance changes, "), "{table}");
    }
    for all in [diff("-n 0"), diff("--format tsv")] {
        assert_eq!(all.matches("stray").count(), 10, "{all}");
    }
}
