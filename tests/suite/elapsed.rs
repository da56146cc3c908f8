//! `pscat-wait --elapsed` on made-up records. run_spans.rs has real ones.

use std::collections::BTreeMap;

use fastrand::Rng;

use crate::util::{assert_contains, cut, record, sh};

fn wall(tid: u64, start: u64, nanos: u64, state: &str, stack: &str) -> String {
    let time = format!("{}.{:09}", 1 + start / 1_000_000_000, start % 1_000_000_000);
    record(&format!(
        "time={time} tid={tid} value={nanos} event=wall_ns category={state} stack={stack} \
        tags=state={state}"
    ))
}

/// The elapsed time of each stack.
#[track_caller]
fn elapsed(input: &[String]) -> BTreeMap<String, i64> {
    let (out, mut sums) =
        (sh("pscat-wait --elapsed").stdin(input.concat()).stdout(), BTreeMap::new());
    for row in cut(&out, &[7, 12, 5]) {
        let (stack, nanos) = row.strip_prefix("elapsed_ns ").unwrap().split_once(' ').unwrap();
        *sums.entry(stack.into()).or_default() += nanos.parse::<i64>().unwrap();
    }
    sums
}

fn sums<const N: usize>(sums: [(&str, i64); N]) -> BTreeMap<String, i64> {
    sums.into_iter().map(|(stack, nanos)| (stack.into(), nanos)).collect()
}

#[test]
fn threads_that_can_run_share_an_instant_and_a_pause_goes_to_the_wait_that_ends_it() {
    let input = [
        wall(1, 0, 100, "running", "serial"),
        wall(1, 100, 900, "sleeping", "join"),
        wall(2, 0, 100, "sleeping", "idle"),
        wall(2, 100, 400, "running", "work"),
        wall(2, 500, 300, "uninterruptible", "read"),
        wall(2, 800, 200, "running", "finish"),
        wall(3, 100, 400, "runnable", "preempted"),
    ];
    let wanted =
        [("serial", 100), ("work", 200), ("preempted", 200), ("read", 300), ("finish", 200)];
    assert_eq!(elapsed(&input), sums(wanted));
}

#[test]
fn a_pause_at_the_end_goes_to_the_last_wait_and_one_without_a_wait_to_nothing() {
    let input = [
        wall(1, 0, 10, "running", "first"),
        wall(1, 500, 10, "running", "second"),
        wall(1, 510, 90, "sleeping", "stuck"),
    ];
    assert_eq!(elapsed(&input), sums([("first", 10), ("-", 490), ("second", 10), ("stuck", 90)]));
}

#[test]
fn any_threads_in_any_order_get_what_a_count_of_each_nanosecond_gives() {
    for seed in 0..20 {
        let (mut rng, mut stretches) = (Rng::with_seed(seed), Vec::new());
        for tid in 0..rng.u64(1..6) {
            let mut now = 0;
            while now < 3000 {
                let nanos = rng.u64(1..200).min(3000 - now);
                // The first thread never blocks, so there are no pauses.
                let state =
                    ["running", "runnable", "sleeping"][rng.usize(..2 + usize::from(tid > 0))];
                stretches.push((tid + 1, now..now + nanos, state, format!("f{}", rng.u8(..5))));
                now += nanos;
            }
        }
        let mut wanted = BTreeMap::<&str, f64>::new();
        for now in 0..3000 {
            let active = stretches.iter().filter(|it| it.1.contains(&now) && it.2 != "sleeping");
            let share = 1.0 / active.clone().count() as f64;
            active.for_each(|it| *wanted.entry(&it.3).or_default() += share);
        }
        let line = |it: &(u64, std::ops::Range<u64>, &str, String)| {
            wall(it.0, it.1.start, it.1.end - it.1.start, it.2, &it.3)
        };
        let mut input: Vec<String> = stretches.iter().map(line).collect();
        rng.shuffle(&mut input);
        let found = elapsed(&input);
        assert_eq!(found.values().sum::<i64>(), 3000, "seed {seed}");
        for (stack, nanos) in wanted {
            assert!((found[stack] as f64 - nanos).abs() < 8.0, "seed {seed}: {stack}: {found:?}");
        }
    }
}

#[test]
fn phases_shorter_than_the_clocks_period_keep_their_shares() {
    // In each round of 1300, one thread is alone for 300, and then one of four.
    let mut input = Vec::new();
    for round in 0..1000 {
        for tid in 2..5 {
            input.push(wall(tid, round * 1300, 300, "sleeping", "idle"));
            input.push(wall(tid, round * 1300 + 300, 1000, "runnable", "parallel"));
        }
    }
    for time in (0..1_300_000).step_by(997) {
        let stack = if time % 1300 < 300 { "serial" } else { "parallel" };
        input.push(wall(1, time, 1000, "running", stack));
    }
    let serial = elapsed(&input)["serial"];
    assert!((294_000..306_000).contains(&serial), "{serial}");
}

#[test]
fn events_give_what_their_wall_time_gives() {
    let sums = |script: &str| {
        let script = format!(r#"cp "$DATA"/examples/waits.rec.gz in; {script} | cut -f 5,8,9"#);
        let mut sums = BTreeMap::<String, f64>::new();
        for line in sh(script).stdout().lines() {
            let (nanos, name) = line.split_once('\t').unwrap();
            *sums.entry(name.into()).or_default() += nanos.parse::<f64>().unwrap();
        }
        sums
    };
    let direct = sums("pscat-wait --quiet --elapsed in");
    let later = sums("pscat-wait --quiet in | pscat-wait --elapsed");
    let whole: f64 = direct.values().sum();
    // The main thread waits for the others for 523 ms.
    assert!((523e6..530e6).contains(&whole), "{direct:?}");
    for (name, nanos) in direct {
        assert!((later.get(&name).unwrap_or(&0.0) - nanos).abs() < whole / 100.0, "{name}");
    }
}

#[test]
fn wall_time_without_times_is_refused() {
    let message = sh("pscat-wait --elapsed").stdin(record("event=wall_ns tid=1")).fails(1);
    assert_contains(&message, "pscat-run --elapsed");
    for flags in ["--off-cpu", "--syscalls", "--from a --to b"] {
        sh(format!("pscat-wait --elapsed {flags}")).fails(2);
    }
}
