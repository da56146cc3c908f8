//! pscat-trend and its gate.

use crate::nights::{Nights, alarms, lost, only, with_runs};
use crate::util::{Script, assert_contains, cut, record, records, sh};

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
fn a_run_is_named_by_its_tags_and_ordered_by_them() {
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
fn dates_decide_the_order_and_runs_without_one_stay_where_they_are_given() {
    let order = |dates: [&str; 3]| {
        let runs = exact(&[1, 2, 3], |run| format!("date={}", dates[run]));
        let script = "pscat-trend --quiet r/3.rec r/2.rec - --format tsv < r/1.rec";
        cut(&with_runs(script, &[("r", &runs)]).stdout(), &[5]).remove(2)
    };
    assert_eq!(order(["2026-01-01", "2026-01-02", "2026-01-03"]), "1,2,3");
    assert_eq!(order(["2026/3/9", "20260310", "2026-03-10T08:00"]), "1,2,3");
    assert_eq!(order(["2026-01-01", "soon", "2026-01-03"]), "1,2,3");
    assert_eq!(order(["mon", "tue", "wed"]), "3,2,1");
}

#[test]
fn a_function_that_came_and_went_keeps_its_costs() {
    let rare =
        |run: usize| record(&format!("value={} count=- event=bytes stack=rare{run}", run + 1));
    let mut runs = exact(&[100; 20], untagged);
    runs.iter_mut().enumerate().for_each(|(number, run)| *run += &rare(number));
    let table = cut(&trend("--format tsv -n 0 --memory 4K", &runs).stdout(), &[1, 5]);
    assert_eq!(table.len(), 23);
    assert_eq!(table[21], format!("rare1 0,2{}", ",0".repeat(18)));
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

/// Eight runs, and then four in which `scan` does twice the work.
fn history_with_a_step() -> Vec<String> {
    let mut nights = Nights::new(5);
    let mut runs = nights.unchanged(8);
    runs.extend((0..4).map(|_| nights.run(only("scan", 2.0))));
    runs
}

#[test]
fn a_bad_old_run_is_left_out_and_the_others_are_judged() {
    let good = history_with_a_step();
    for (bad, status, cause) in [
        (good[2].clone() + "half a line", 1, "3.rec:9: "),
        (String::new(), 1, "3.rec: no samples"),
        (record("event=cpu-clock value=9000 count=9 stack=f"), 3, "3.rec: only 9 samples"),
        (good[2].clone() + &lost(5000), 3, "3.rec: the recorder lost 5000 samples"),
    ] {
        let mut runs = good.clone();
        runs[2] = bad;
        let outcome = trend("--gate --format tsv", &runs).run();
        assert_eq!(outcome.status, status, "{cause}");
        assert_eq!(cut(&outcome.text(), &[1, 8])[1..], ["scan 9.rec"], "{cause}");
        assert_contains(&outcome.stderr, cause);
        assert_contains(&outcome.stderr, "left out");
    }
}

#[test]
fn small_runs_before_a_large_step_are_not_left_out() {
    let run = |count| record(&format!("event=cpu-clock value={count}000 count={count} stack=f"));
    let runs = [200, 200, 2000, 2000, 2000, 2000, 2000].map(run);
    assert_contains(&trend("--gate", &runs).fails(1), "1.rec: only 10.0% of the usual total");
}

#[test]
fn losses_in_the_last_run_fail_the_gate_unless_they_are_small() {
    let with_last = |missed| {
        let mut runs = Nights::new(6).unchanged(8);
        runs[7] += &lost(missed);
        runs
    };
    assert_contains(&trend("--gate", &with_last(2000)).fails(1), "8.rec: the recorder lost 2000");
    assert_eq!(gate(&with_last(20)), NONE);
    assert_contains(&trend("", &with_last(20)).stdout(), "8.rec: the recorder lost 20 samples");
    assert_contains(&trend("--format csv", &with_last(20)).warns().1, "lost 20 samples");
}

#[test]
fn one_wild_night_hides_no_step() {
    for wild in [0, 3, 7, 9] {
        for work in [only("scan", 9.0), only("probe", 9.0)] {
            let mut runs = history_with_a_step();
            runs[wild] = Nights::new(7)
                .run(|name| work(name) * if wild > 7 { only("scan", 2.0)(name) } else { 1.0 });
            assert_eq!(gate(&runs), ["scan"], "{wild}");
        }
        let mut runs = history_with_a_step();
        runs[wild] = Nights::new(7).at(3.0, |_| 1.0);
        assert_eq!(gate(&runs), ["scan"], "{wild}");
    }
}

#[test]
fn a_function_is_not_blamed_when_all_others_get_faster() {
    let mut nights = Nights::new(8);
    let mut runs = nights.unchanged(10);
    runs.extend((0..8).map(|_| nights.run(|name| if name == "digest" { 1.0 } else { 0.7 })));
    assert_eq!(gate(&runs), NONE);
}

#[test]
fn a_year_gives_the_same_table_when_it_spills() {
    let runs = Nights::new(4).unchanged(365);
    let table = |memory| trend(&format!("--format tsv --memory {memory}"), &runs).stdout();
    assert_eq!(table("96M"), table("16K"));
    assert_eq!(gate(&runs), NONE);
}
