//! pscat-diff and its gate.

use crate::util::{self, Script, assert_contains, data, files, record, records, sh};

/// pscat-diff with `bases` in a directory, and `new` on standard input.
fn diff<S: AsRef<str>>(flags: &str, bases: &[S], new: &str) -> Script {
    let script = sh(format!("pscat-diff --base old {flags}")).stdin(new);
    let with_base = |script: Script, (number, base): (usize, &S)| {
        script.file(&format!("old/{number}.rec"), base.as_ref())
    };
    bases.iter().enumerate().fold(script, with_base)
}

/// Each group's name, base, new cost and change.
fn changes<S: AsRef<str>>(flags: &str, bases: &[S], new: &str) -> Vec<String> {
    let table = diff(&format!("--format tsv {flags}"), bases, new).stdout();
    util::cut(&table, &[1, 2, 3, 4]).split_off(1)
}

/// The groups that the gate names, after checking that its status and silence agree with them.
fn alarms(script: Script) -> Vec<String> {
    let outcome = script.run();
    let status = if outcome.stdout.is_empty() { 0 } else { 3 };
    assert_eq!((outcome.status, outcome.stderr.as_str()), (status, ""));
    util::cut(&outcome.text(), &[1]).into_iter().skip(1).collect()
}

fn gate<S: AsRef<str>>(flags: &str, bases: &[S], new: &str) -> Vec<String> {
    alarms(diff(&format!("--gate --format tsv {flags}"), bases, new))
}

/// A merged run with so many samples of each function. Names in `sys_` are the kernel's.
fn run(samples: &[(&str, u64)]) -> String {
    records(samples.iter().map(|(name, count)| {
        let dso = if name.starts_with("sys_") { "[kernel.kallsyms]" } else { "app" };
        format!("event=cpu-clock value={count}000 count={count} stack=main;{name} dsos=app;{dso}")
    }))
}

const NONE: [&str; 0] = [];

#[test]
fn the_largest_changes_come_first_up_or_down() {
    let base = run(&[("same", 100), ("shrank", 400), ("gone", 9)]);
    let new = run(&[("same", 100), ("shrank", 100), ("fresh", 25)]);
    let wanted = concat!(
        "faster: total cpu-clock -55.8%, from too few runs to see the noise\n\n",
        "  base     new   change  change%   noise     symbol\n",
        " 400us   100us   -300us   -75.0%  22.4us  *  shrank\n",
        "     0  25.0us  +25.0us     +inf  5.00us     fresh\n",
        "9.00us       0  -9.00us  -100.0%  3.00us     gone\n",
        "\n",
        "cpu-clock: new against old/0.rec\n",
        "total: 509us to 225us (-55.8%), with a noise of 27.1us\n",
        "* a large cost that doubled or halved; it takes 4 runs to tell less from noise\n",
    );
    assert_eq!(diff("new", &[base], "").file("new", new).stdout(), wanted);
}

#[test]
fn the_base_is_the_mean_with_zero_for_a_run_without_the_group() {
    let bases = [records(["value=3 stack=f", "stack=g"]), record("value=4 stack=f")];
    assert_eq!(changes("", &bases, &record("value=9 stack=f")), ["f 3.5 9 5.5", "g 0.5 0 -0.5"]);
    let [base, new] = [6, 7].map(|last| record(&format!("value=922337203685477580{last} stack=f")));
    assert_eq!(changes("", &[base], &new), ["f 9223372036854775806 9223372036854775807 1"]);
}

#[test]
fn totals_and_other_keys_can_be_compared() {
    let base = [record("comm=db value=2 stack=main;f;f")];
    let new = record("comm=db value=5 stack=main;f;f");
    assert_eq!(changes("", &base, &new), ["f 2 5 3"]);
    assert_eq!(changes("--total", &base, &new), ["f 2 5 3", "main 2 5 3"]);
    assert_eq!(changes("--by comm", &base, &new), ["db 2 5 3"]);
}

#[test]
fn names_are_normalized_as_pscat_edit_does() {
    let base = [record("value=2 stack=JS:~f;JS:*f;g.isra.0;~vector dsos=/tmp/perf-1.map;;app;")];
    let new = record("value=2 stack=JS:^f;JS:^f;g.cold;~vector dsos=/tmp/perf-2.map;;app;");
    assert_eq!(changes("--total", &base, &new), NONE);
    assert_eq!(changes("--total --by dso", &base, &new), NONE);
    assert_eq!(changes("--total --no-normalize", &base, &new).len(), 5);
    let folded = sh("pscat-edit --normalize | pscat-fold").stdin(&new).stdout();
    assert_eq!(diff("--folded", &base, &new).stdout(), folded.replace('\n', " 2\n"));
    let doubled = changes("--total", &base, &new.repeat(2));
    assert_eq!(doubled, ["JS:f 2 4 2", "g 2 4 2", "~vector 2 4 2"]);
}

#[test]
fn an_edit_above_a_jit_function_does_not_make_it_new() {
    let at = |place: &str| record(&format!("value=500|count=500|stack=JS:*score app.js:{place}"));
    assert_eq!(gate("", &["3:19"; 3].map(at), &at("41:7")), NONE);
}

#[test]
fn runs_can_be_divided_by_their_totals_or_by_a_tag() {
    let base = [records(["value=10 stack=f tags=n=10", "value=30 stack=g tags=n=10"])];
    let new = records(["value=60 stack=f tags=n=20", "value=60 stack=g tags=n=20.0"]);
    assert_eq!(changes("--shares", &base, &new), ["f 25 50 25", "g 75 50 -25"]);
    assert_eq!(changes("--per-tag n", &base, &new), ["f 1 3 2"]);
    assert_eq!(diff("--folded --shares", &base, &new).stdout(), "f 30 60\ng 90 60\n");
    assert_eq!(diff("--folded --per-tag n", &base, &new).stdout(), "f 20 60\ng 60 60\n");
    for (tags, wanted) in [("m=1", "is missing"), ("n=0", "above zero"), ("n=7", "is both")] {
        let new = new.clone() + &record(&format!("stack=f tags={tags}"));
        let message = diff("--per-tag n", &base, &new).fails(1);
        assert_contains(&message, ":3: the tag \"n\"");
        assert_contains(&message, wanted);
    }
}

#[test]
fn folded_means_keep_their_total() {
    let bases: Vec<String> = (0..4).map(|number| record(&format!("stack=a;f{number}"))).collect();
    let folded = diff("--folded", &bases, &record("value=2 stack=a;z")).stdout();
    assert_eq!(folded, "a;f1 1 0\na;z 0 2\n");
}

#[test]
#[ignore = "needs inferno-flamegraph"]
fn inferno_draws_the_folded_form_as_a_differential() {
    let (base, new) = (run(&[("f", 100), ("g", 100)]), run(&[("f", 300), ("g", 100)]));
    let svg = diff("--folded | inferno-flamegraph", &[base], &new).stdout();
    assert_contains(&svg, "<title>f (300,000 samples, 75.00%; +50.00%)");
}

#[test]
fn merging_and_spilling_change_no_figure() {
    let setup =
        "gzip -dc $DATA/demo/perf.txt.gz | pscat > all; head -n 600 all > a; tail -n 500 all > b";
    for flags in ["--total -n 0 --format csv", "--by comm,dso --format json", "--folded"] {
        let run = |then: &str, memory: &str| {
            sh(format!(
                "{setup}; {then}; pscat-diff {flags} --memory {memory} --base a --base all b"
            ))
            .stdout()
        };
        let merge = "for f in a b all; do pscat-fold --merge $f > m; mv m $f; done";
        assert_eq!(run(":", "96M"), run(merge, "8K"), "{flags}");
    }
}

#[test]
fn a_directory_leaves_out_hidden_files_and_the_new_run() {
    let script = sh("pscat-diff --base old old/new --format tsv | cut -f 1-3 | tail -n +2")
        .file("old/a", record("value=2 stack=f"))
        .file("old/new", record("value=5 stack=f"))
        .file("old/.partial", "junk")
        .file("old/pages/index.html", "junk");
    assert_eq!(script.stdout(), "f\t2\t5\n");
}

#[test]
fn an_unreadable_baseline_is_left_out_and_fails_the_run() {
    let bases = [record("value=2 stack=f"), "junk\n".into()];
    let outcome = diff("--format tsv", &bases, &record("value=5 stack=f")).run();
    assert_eq!(outcome.status, 1);
    assert_contains(&outcome.stderr, "old/1.rec");
    assert_contains(&outcome.text(), "f\t2\t5\t3\t");
}

#[test]
fn the_gate_reports_a_regression_in_plain_text() {
    let bases = vec![run(&[("f", 1000), ("g", 1000)]); 3];
    assert_eq!(diff("--gate", &bases, &run(&[("f", 1020), ("g", 500)])).stdout(), "");
    let outcome = diff("--gate new", &bases, "").file("new", run(&[("f", 1500)])).run();
    let wanted = concat!(
        "regression in new\n\n",
        "  base     new  change  change%   noise  symbol\n",
        "1.00ms  1.50ms  +500us   +50.0%  42.8us  f\n\n",
        "cpu-clock: new against the mean of 3 runs\n",
    );
    assert_eq!(outcome.status, 3);
    assert!(outcome.text().starts_with(wanted), "{}", outcome.text());
}

#[test]
fn each_threshold_can_hold_an_alarm_back() {
    let with = |name, count| run(&[(name, count), ("rest", 100_000)]);
    for (name, bases, new, flag) in [
        ("spread", [10_000, 12_000, 8000, 10_000], 14_000, "--sigmas 1"),
        ("sampled", [10; 4], 15, "--min-share 0 --sigmas 1"),
        ("small", [100; 4], 900, "--min-share 0.5"),
        ("slight", [50_000; 4], 54_000, "--min-growth 5%"),
        ("sys_fault", [1000; 4], 6000, "--min-kernel 1"),
    ] {
        let (bases, new) = (bases.map(|count| with(name, count)), with(name, new));
        assert_eq!(gate("", &bases, &new), NONE, "{name}");
        assert_eq!(gate(flag, &bases, &new), [name]);
    }
}

#[test]
fn the_kernel_is_named_if_it_grows_much_or_is_most_of_the_profile() {
    let with = |read, user| run(&[("sys_read", read), ("sys_rest", 10_000), ("user", user)]);
    assert_eq!(gate("", &vec![with(1000, 20_000); 3], &with(5000, 20_000)), ["sys_read"]);
    assert_eq!(gate("", &vec![with(1000, 2000); 3], &with(1500, 2000)), ["sys_read"]);
    assert_eq!(gate("--total", &vec![with(1000, 20_000); 3], &with(1500, 20_000)), NONE);
}

#[test]
fn growth_that_is_spread_thinly_shows_in_the_total() {
    let names: Vec<String> = (0..200).map(|number| format!("f{number}")).collect();
    let each = |count| run(&names.iter().map(|name| (&**name, count)).collect::<Vec<_>>());
    assert_eq!(gate("", &vec![each(10); 3], &each(15)), ["[total]"]);
    assert_eq!(gate("--shares", &vec![each(10); 3], &each(15)), NONE);
}

#[test]
fn costs_that_were_not_sampled_have_no_sampling_error() {
    let with = |bytes: u32| record(&format!("event=bytes count=- value={bytes} stack=f"));
    assert_eq!(gate("", &[64; 3].map(with), &with(80)), ["f"]);
}

#[test]
fn unusable_data_never_looks_like_good_news() {
    let good = run(&[("f", 1000)]);
    let three = [&*good; 3];
    for (bases, new, wanted) in [
        (&three[..], String::new(), "no samples; check"),
        (&three, good.replace("cpu-clock", "cycles"), r#"0.rec: no samples of "cycles", only of"#),
        (&three, run(&[("f", 99)]), "only 99 samples"),
        (&three, run(&[("f", 150)]), "only 15.0% of the usual total"),
        (&three, record("event=cpu-clock value=0 count=500 stack=f"), "weigh nothing"),
        (&three[..2], good.clone(), "2 baseline runs, and it takes 3"),
        (&[&good, &good, &good, ""], good.clone(), "old/3.rec: no samples"),
        (&[&good, &good, &run(&[("f", 5)])], good.clone(), "old/2.rec: only 5 samples"),
    ] {
        assert_contains(&diff("--gate", bases, &new).fails(1), wanted);
    }
    assert_contains(
        &sh("mkdir d; pscat-diff --gate --base d").stdin(&good).fails(1),
        "no baseline",
    );
    let lowered = "--min-runs 1 --min-samples 5 --min-size 0";
    assert_eq!(gate(lowered, &[good], &run(&[("f", 5)])), NONE);
}

#[test]
fn a_damaged_baseline_is_left_out_and_the_gate_still_speaks() {
    let good = run(&[("f", 1000)]);
    let damaged = good.repeat(9) + "half a line";
    let outcome =
        diff("--gate --format tsv", &[&good, &damaged, &good, &good], &run(&[("f", 3000)])).run();
    assert_eq!(outcome.status, 1);
    assert_contains(&outcome.stderr, "old/1.rec:10: ");
    assert_eq!(util::cut(&outcome.text(), &[1, 2, 3])[1..], ["f 1000000 3000000"]);
}

#[test]
fn a_run_is_not_compared_with_itself() {
    let with_run = |script: &str| sh(format!("ln a b; {script}")).file("a", run(&[("f", 1000)]));
    for script in [
        "pscat-diff --base a a",
        "pscat-diff --base a < b",
        "pscat-diff --gate --min-runs 1 --base a b",
        "pscat-report --base a --new b",
    ] {
        assert_contains(&with_run(script).fails(1), "a: this is the new run");
    }
    let check = "pscat-diff --gate --min-runs 1 --base a < a";
    assert_eq!(with_run(check).stdout(), "");
    assert_contains(&with_run(&format!("{check} --min-samples 2000")).fails(1), "only 1000");
}

/// A run with 1,000 samples of each of `events`, which have this `period`.
fn run_of(events: &[&str], period: u64) -> String {
    records(
        events.iter().map(|event| format!("event={event} value={period}000 count=1000 stack=f")),
    )
}

#[test]
fn runs_that_measure_different_things_are_refused() {
    for (base, new, cause) in [
        (run_of(&["cpu-clock"], 9), run_of(&["cpu-clock:u"], 9), "\"cpu-clock:u\""),
        (run_of(&["cpu_core/cycles/u"], 9), run_of(&["cycles:P"], 9), "\"cycles:u\""),
        (run_of(&["cycles:k"], 9), run_of(&["cycles:u"], 9), "\"cycles:k\""),
        (run_of(&["cpu-clock"], 1), run_of(&["cpu-clock"], 900), "periods"),
        (run_of(&["cycles"], 900), run_of(&["cycles"], 1), "periods"),
        (run_of(&["cache-misses"], 1), run_of(&["cache-misses"], 900), "periods"),
    ] {
        for command in ["pscat-diff --base a b", "pscat-trend a b", "pscat-report --base a b"] {
            assert_contains(&sh(command).file("a", &base).file("b", &new).fails(1), cause);
        }
    }
}

#[test]
fn runs_that_measure_one_thing_in_different_ways_are_compared() {
    for (base, new) in [
        (run_of(&["cycles"], 20), run_of(&["cycles:ppp"], 30)),
        (run_of(&["cycles:Pu"], 20), run_of(&["cpu_core/cycles/u"], 30)),
        (run_of(&["cpu_core/cycles/P", "cpu_atom/cycles/P"], 10), run_of(&["cycles:P"], 30)),
        (run_of(&["cycles:u", "cycles:k"], 10), run_of(&["cycles"], 30)),
        (run_of(&["page-faults"], 1).repeat(20), run_of(&["page-faults"], 30)),
    ] {
        assert_eq!(changes("", &[base], &new), ["f 20000 30000 10000"]);
    }
}

#[test]
fn the_gate_judges_the_clock_whatever_the_order_of_the_events() {
    let faults = record("event=page-faults value=200 count=200 stack=load");
    let orders = |count| [faults.clone() + &run(&[("f", count)]), run(&[("f", count)]) + &faults];
    let bases = [orders(1000), orders(1010)].concat();
    for new in orders(3000) {
        assert_eq!(gate("--quiet", &bases, &new), ["f"]);
        assert_eq!(diff("--quiet --folded", &bases, &new).stdout(), "main;f 1005000 3000000\n");
    }
}

#[test]
fn flags_that_would_do_nothing_are_refused() {
    for (flags, wanted) in [
        ("new", "name the earlier run"),
        ("--base a b c", "its own --base"),
        ("--base a --new b c", "its own --base or --new"),
        ("--base a --new - --new -", "standard input"),
        ("--base -", "standard input"),
        ("--base a --sigmas 2", "need --gate"),
        ("--base a --folded --gate", "--folded takes none"),
        ("--base a --shares --per-tag n", "choose"),
    ] {
        assert_contains(&sh(format!("pscat-diff {flags}")).fails(2), wanted);
    }
}

/// Real runs of one program on a busy machine. In `slower`, `checksum` does 30% more work.
#[test]
fn the_gate_finds_the_nightly_regression_and_does_not_cry_wolf() {
    let verdicts = |kind: &str| -> Vec<Vec<String>> {
        let script = r#"pscat-diff --gate --format tsv --base "$DATA/nightly/same" "$1""#;
        let runs = files(data("nightly").join(kind), ".rec.gz");
        runs.iter().map(|run| alarms(sh(script).arg(run))).collect()
    };
    let (same, slower) = (verdicts("same"), verdicts("slower"));
    assert_eq!((same.len(), slower.len()), (12, 6));
    assert!(same.concat().len() <= 1, "{same:?}");
    assert!(slower.iter().filter(|names| **names == ["checksum"]).count() >= 5, "{slower:?}");
}

/// Runs the gate beside `old`, which holds three steady runs and `new`, which has regressed.
fn gate_beside_history(command: &str) -> Script {
    let script = format!(
        "ln old/new hard; ln -s old/new soft; ln -s 1 old/latest; ln old/2 old/again
        gate() {{ pscat-diff --gate \"$@\" | grep -o 'mean of .*' || echo status $?; }}
        set +o pipefail; {command}"
    );
    let runs = [("old/1", 1000), ("old/2", 1001), ("old/3", 1002), ("old/new", 3000)];
    let with_run = |script: Script, (name, cost)| script.file(name, run(&[("work", cost)]));
    runs.into_iter().fold(sh(script), with_run)
}

#[test]
fn a_directory_gives_each_run_once_and_never_the_new_one() {
    for new in ["old/new", "< old/new", "- < hard", "soft", "/dev/stdin < soft", "./old//new"] {
        let script = gate_beside_history(&format!("gate --base old --base old/. {new}"));
        assert_eq!(script.stdout(), "mean of 3 runs\n", "{new}");
    }
}

#[test]
fn a_baseline_that_is_the_new_run_or_named_twice_is_left_out_with_a_warning() {
    for (rest, reason) in [
        ("old/new old/new", "old/new: left out of the baselines: it is the new run"),
        ("hard < soft", "hard: left out of the baselines: it is the new run"),
        ("- hard < soft", "it is the new run"),
        ("old/latest hard", "old/latest: left out of the baselines: it is one of them already"),
    ] {
        let command = format!("gate --base old/1 --base old/2 --base old/3 --base {rest}");
        let (out, warning) = gate_beside_history(&command).warns();
        assert_eq!(out, "mean of 3 runs\n", "{rest}");
        assert_contains(&warning, reason);
    }
    let thrice = "pscat-diff --gate --base old/1 --base old/latest --base ./old/1 hard";
    assert_contains(&gate_beside_history(thrice).fails(1), "1 baseline run, and it takes 3");
}
