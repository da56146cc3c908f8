//! pscat-diff on a machine whose speed varies, with one new run and with several.

#[path = "util/nights.rs"]
mod nights;
mod util;

use nights::{Nights, alarms, only, with_runs};
use serde_json::Value;
use util::{Script, assert_contains, record, records};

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
