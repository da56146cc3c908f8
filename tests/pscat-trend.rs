//! pscat-trend and its gate.

#[path = "util/nights.rs"]
mod nights;
mod util;

use nights::{Nights, alarms, only, with_runs};
use util::{Script, assert_contains, cut, record, records, sh};

const NONE: [&str; 0] = [];

fn trend(flags: &str, runs: &[String]) -> Script {
    with_runs(&format!("pscat-trend runs {flags}"), &[("runs", runs)])
}

fn gate(runs: &[String]) -> Vec<String> {
    alarms(trend("--gate --format tsv", runs))
}

/// Runs in which `f` has these costs, and `g` always costs 500.
fn exact(costs: &[u32], tags: impl Fn(usize) -> String) -> Vec<String> {
    let run = |(number, cost): (usize, &u32)| {
        let rest = format!("event=bytes count=- tags={}", tags(number));
        records([format!("value={cost} stack=f {rest}"), format!("value=500 stack=g {rest}")])
    };
    costs.iter().enumerate().map(run).collect()
}

fn untagged(_: usize) -> String {
    "-".into()
}

#[test]
fn the_table_has_a_sparkline_the_change_and_where_a_step_began() {
    let runs = exact(&[100, 100, 100, 100, 300, 300], untagged);
    let wanted = concat!(
        "first  last  change%   costs  trend     net%  since  symbol\n",
        " 100B  300B  +200.0%  ▃▃▃▃██   step  +200.0%  5.rec  f\n",
        " 500B  500B     0.0%  ██████      -        -      -  g\n",
        "\n",
        "bytes: 6 runs, from 1.rec to 6.rec\n",
        "total: 600B to 800B (+33.3%) ▆▆▆▆██, a step of +33.3% since 5.rec\n",
    );
    assert_eq!(trend("", &runs).stdout(), wanted);
    let json = trend("--format json -n 1", &runs).stdout();
    assert_contains(&json, r#""costs":[100,100,100,100,300,300],"trend":"step""#);
    assert_contains(&trend("--format csv", &runs).stdout(), r#"f,100,300,200,"100,100,"#);
}

#[test]
fn a_run_is_named_by_its_tags_and_a_directory_is_ordered_by_them() {
    let since = |costs: &[u32], tags: &dyn Fn(usize) -> String| {
        cut(&trend("--format tsv -n 1", &exact(costs, tags)).stdout(), &[4, 8]).remove(1)
    };
    let rising = [[100; 9], [200; 9]].concat();
    assert_eq!(since(&rising, &untagged), "100 10.rec");
    assert_eq!(since(&rising, &|run| format!("commit=c{run}")), "100 c9");
    assert_eq!(
        since(&rising, &|run| format!("date=2026-01-{};commit=c", 30 - run)),
        "-50 2026-01-22 c"
    );
    assert_eq!(since(&rising, &|run| format!("commit=c{}", run / 3)), "100 c3");
    assert_eq!(since(&rising, &|run| format!("commit=c{}", run / 4)), "100 c2 (10.rec)");
}

#[test]
fn a_run_without_a_date_draws_a_warning_if_the_others_are_out_of_order() {
    let dated = |days: [u32; 3]| {
        exact(&[1; 4], |run| days.get(run).map_or("-".into(), |day| format!("date=2026-01-0{day}")))
    };
    trend("", &dated([1, 2, 3])).stdout();
    assert_contains(&trend("", &dated([2, 1, 3])).warns().1, "runs/4.rec: no date tag");
}

#[test]
fn a_drift_that_compounds_has_its_whole_size_and_its_true_start() {
    for (calm, factor, wanted) in [(1, 1.04, 110.7), (30, 1.04, 110.7), (8, 0.95, -62.3)] {
        let mut costs = vec![100_000; calm];
        costs.extend((1..20).map(|night| (1e5 * f64::powi(factor, night)) as u32));
        let table = trend("--format tsv -n 1", &exact(&costs, untagged)).stdout();
        let size: f64 = cut(&table, &[7])[1].parse().unwrap();
        assert!((size - wanted).abs() < 0.1, "{table}");
        assert_eq!(cut(&table, &[6, 8])[1], format!("drift {}.rec", calm + 1));
    }
}

#[test]
fn files_are_taken_in_the_order_given() {
    let runs = exact(&[1, 2, 3], |run| format!("date=2026-01-0{run}"));
    let script = with_runs("pscat-trend r/2.rec r/3.rec - --format tsv < r/1.rec", &[("r", &runs)]);
    assert_eq!(cut(&script.stdout(), &[1, 5])[2], "f 2,3,1");
}

#[test]
fn keys_and_scales_are_those_of_pscat_diff() {
    let run = |n: u32| {
        let rest = format!("comm=db tags=n={n}");
        records([
            format!("value=30 stack=main;f.cold {rest}"),
            format!("value=10 stack=main;g {rest}"),
        ])
    };
    for (flags, wanted) in [
        ("", "f 30,30"),
        ("--no-normalize", "f.cold 30,30"),
        ("--total", "main 40,40"),
        ("--by comm", "db 40,40"),
        ("--shares", "f 75,75"),
        ("--per-tag n", "f 30,15"),
        ("--samples", "f 1,1"),
    ] {
        let table = trend(&format!("--format tsv {flags}"), &[1, 2].map(run)).stdout();
        assert_eq!(cut(&table, &[1, 5])[1], wanted, "{flags}");
    }
}

#[test]
fn four_percent_a_night_is_found_and_unchanged_nights_are_quiet() {
    for seed in 0..20 {
        let mut nights = Nights::new(seed);
        let mut runs = nights.unchanged(10 + 2 * seed as usize);
        assert_eq!(gate(&runs), NONE, "{seed}");
        runs.extend((1..=15).map(|night| nights.run(only("sort", 1.04f64.powi(night)))));
        let table = trend("--gate --format tsv", &runs).run().text();
        assert_eq!(cut(&table, &[1, 6])[1..], ["sort drift"], "{seed}");
    }
}

#[test]
fn a_step_trips_the_gate_until_it_is_undone() {
    let mut nights = Nights::new(1);
    let mut runs = nights.unchanged(15);
    runs.extend((0..10).map(|_| nights.run(only("scan", 1.25))));
    let table = trend("--gate --format tsv", &runs).run().text();
    assert_eq!(cut(&table, &[1, 6, 8])[1..], ["scan step 16.rec"]);
    runs.extend(nights.unchanged(3));
    assert_eq!(gate(&runs), NONE);
}

#[test]
fn a_machine_that_is_busier_for_a_while_is_no_step_but_a_slower_program_is() {
    let mut nights = Nights::new(2);
    let calm = nights.unchanged(15);
    let mut then = |slower: f64, work: f64| {
        let busy = (0..10).map(|night| nights.at(slower + f64::from(night % 3) / 12.0, |_| work));
        gate(&calm.iter().cloned().chain(busy).collect::<Vec<_>>())
    };
    assert_eq!(then(0.1, 1.0), NONE);
    assert_ne!(then(-0.08, 1.7), NONE);
}

#[test]
fn a_new_function_is_a_step_and_each_threshold_can_hold_it_back() {
    let runs = exact(&[0, 0, 0, 0, 50, 50, 50], untagged);
    assert_contains(&trend("", &runs).stdout(), "step  +inf  5.rec  f");
    trend("--gate --min-share 20", &runs).stdout();
    let runs = exact(&[100, 102, 98, 100, 130, 128, 132], untagged);
    assert_eq!(gate(&runs), ["f"]);
    trend("--gate --min-growth 40", &runs).stdout();
    trend("--gate --sigmas 50", &runs).stdout();
}

#[test]
fn unusable_runs_never_look_like_good_news() {
    let mut runs = Nights::new(3).unchanged(4);
    assert_contains(&trend("--gate", &runs).fails(1), "4 runs, and it takes 5");
    runs.push(record("event=cpu-clock value=9000 count=9 stack=f"));
    assert_contains(&trend("--gate", &runs).fails(1), "5.rec: only 9 samples");
    assert_contains(&sh("mkdir runs; pscat-trend runs").fails(1), "no runs");
    runs[0] = "junk\n".into();
    let outcome = trend("", &runs).run();
    assert_eq!(outcome.status, 1);
    assert_contains(&outcome.text(), "4 runs, from 2.rec");
    runs[0].clear();
    assert_contains(&trend("", &runs).fails(1), "1.rec: no samples");
}

#[test]
fn a_year_gives_the_same_table_when_it_spills() {
    let runs = Nights::new(4).unchanged(365);
    let table = |memory| trend(&format!("--format tsv --memory {memory}"), &runs).stdout();
    assert_eq!(table("96M"), table("16K"));
    assert_eq!(gate(&runs), NONE);
}
