//! Which event a summary takes, what it never adds, and what it says of losses and cut stacks.

use crate::util::{assert_contains, before_cut, cut, record, records, sh};

/// Each prints the names of the functions of the event that it takes.
const SUMMARIES: [&str; 9] = [
    "pscat-fold",
    "pscat-top",
    "pscat-hist --by symbol",
    "pscat-calls",
    "pscat-calls --tree",
    "pscat-lines .",
    "pscat-cat --report",
    "pscat-report --svg",
    "pscat-report | sed '/<script/,$d'",
];

/// A record for each of `events`, whose function is `of_` and the number of its place.
fn one_of_each(events: &[&str]) -> Vec<String> {
    let line = |(n, event)| record(&format!("value=20000 event={event} stack=of_{n}"));
    events.iter().enumerate().map(line).collect()
}

#[test]
fn every_summary_takes_the_same_event_in_any_order() {
    let mut rng = fastrand::Rng::with_seed(1);
    for events in [
        &["wall_ns", "cpu-clock", "cycles", "page-faults"][..],
        &["cpu-clock", "cpu-clock:u", "cycles", "sched:sched_switch"],
        &["cycles:P", "cycles:k", "instructions"],
        &["inuse_space", "alloc_objects", "alloc_space"],
        &["page-faults", "block:block_rq_issue"],
    ] {
        let mut lines = one_of_each(events);
        for summary in SUMMARIES {
            rng.shuffle(&mut lines);
            let shown = sh(summary).stdin(lines.concat()).run().text();
            let taken: Vec<_> = (0..4).filter(|n| shown.contains(&format!("of_{n}"))).collect();
            assert_eq!(taken, [0], "{summary} of {lines:?}");
        }
    }
}

#[test]
fn the_main_event_of_a_file_stays_so_through_a_sort_and_a_merge() {
    let input =
        records(["event=zebra stack=main_one tags=main=1", "event=alloc_space stack=other"]);
    for stage in ["cat", "tac", "pscat-fold --merge", "pscat-export --format pprof | pscat-import"]
    {
        let folded = sh(format!("{stage} | pscat-fold --quiet")).stdin(&input).stdout();
        assert_eq!(folded, "main_one 1\n", "{stage}");
    }
}

#[test]
fn spellings_are_added_unless_they_overlap() {
    let total = |events: &[&str]| {
        let table = sh("pscat-top --quiet").stdin(one_of_each(events).concat()).stdout();
        table.lines().find(|line| line.starts_with("total: ")).unwrap().to_string()
    };
    assert_eq!(
        total(&["cpu_core/cycles/P", "cpu_atom/cycles/P"]),
        "total: 40000 of cycles in 2 samples"
    );
    assert_eq!(
        total(&["cpu_core/cycles/u", "cpu_atom/cycles/u"]),
        "total: 40000 of cycles:u in 2 samples"
    );
    assert_eq!(total(&["cycles:u", "cycles:k"]), "total: 40000 of cycles:uk in 2 samples");
    assert_eq!(total(&["cycles:u", "cycles:k", "cycles"]), "total: 20000 of cycles in 1 sample");
    assert_eq!(
        total(&["cycles/period=9/upp", "cycles:ukH"]),
        "total: 20000 of cycles:ukH in 1 sample"
    );

    let both = one_of_each(&["cycles:k", "cycles"]).concat();
    let ratio = sh("pscat-top --ratio cycles:k --per cycles --by comm").stdin(&both).run().text();
    assert_contains(&ratio, "total: 20000 of cycles:k per 20000 of cycles is 1");
    let types = sh("pscat-export --format pprof | pscat-import").stdin(&both).stdout();
    assert_eq!(cut(&types, &[5]).iter().filter(|value| *value == "20000").count(), 2);
}

#[test]
fn a_host_that_counted_only_user_time_is_added_to_the_others() {
    let on = |host: &str, event: &str| record(&format!("event={event} stack=f tags=host={host}"));
    let fleet = on("a", "cycles:u") + &on("b", "cycles");
    assert_eq!(sh("pscat-fold").stdin(&fleet).stdout(), "f 2\n");
    let doubled = fleet + &on("a", "cycles");
    assert_contains(&sh("pscat-fold").stdin(&doubled).fails(1), "measured the same work");
    assert_eq!(sh("pscat-fold --merge | pscat-fold").stdin(doubled).warns().0, "f 2\n");
}

#[test]
fn two_spellings_that_ran_together_are_refused() {
    let sampled = |event: &str, times: [u32; 2]| {
        records(times.map(|it| format!("time={it} event={event} stack=f")))
    };
    let together = sampled("cycles", [1, 3]) + &sampled("cycles:pp", [2, 4]);
    assert_contains(&sh("pscat-fold").stdin(&together).fails(1), "measured the same work");
    assert_eq!(sh("pscat-fold --event cycles:pp").stdin(together).stdout(), "f 2\n");
    let apart = sampled("cycles", [1, 2]) + &sampled("cycles:pp", [3, 4]);
    assert_eq!(sh("pscat-fold").stdin(apart).stdout(), "f 4\n");
}

#[test]
fn samples_with_and_without_periods_are_not_added() {
    for event in ["cpu-clock", "cycles:u"] {
        let samples = |value: u32, count: usize| {
            record(&format!("time=1 value={value} event={event} stack=f")).repeat(count)
        };
        for summary in SUMMARIES.map(|it| it.split(" |").next().unwrap()) {
            let script = sh(format!("{summary} a b"))
                .file("a", samples(1, 6))
                .file("b", samples(250_000, 2));
            assert_contains(&script.fails(1), "have periods and others have none");
        }
        let joined = samples(250_000, 2) + &samples(1, 300);
        sh("pscat-fold").stdin(&joined).fails(1);
        assert_eq!(sh("pscat-fold --samples").stdin(joined).stdout(), "f 302\n");
    }
    // This is how perf starts a counter.
    let start = records([1, 1, 1, 12, 300, 250_000].map(|it| format!("time=1 value={it} stack=f")));
    assert_eq!(sh("pscat-fold").stdin(start).stdout(), "f 250315\n");
}

#[test]
fn shares_of_mixed_signs_are_of_the_magnitudes_or_of_the_base() {
    let shares = |input: String| cut(&sh("pscat-top --format tsv").stdin(input).stdout(), &[1, 3]);
    let mixed = records(["value=75 stack=grew", "value=-25 stack=shrank"]);
    assert_eq!(shares(mixed.clone())[1..], ["grew 75", "shrank -25"]);
    for summary in ["pscat-top", "pscat-calls", "pscat-cat --report", "pscat-report --quiet"] {
        assert_contains(&sh(summary).stdin(&mixed).stdout(), "shares are of 100, the sum of");
    }
    let timed = records(["time=1 value=300 stack=f", "time=1 value=-200 stack=g"]);
    let timeline = sh("pscat-top --timeline=10 --format tsv").stdin(timed).stdout();
    assert_eq!(cut(&timeline, &[5]), ["top_percent", "60"]);
    let diff = records(["value=60 stack=f", "value=-40 stack=f tags=pprof::base=true"]);
    assert_eq!(shares(diff)[1..], ["f 50"]);
}

fn with_losses() -> String {
    let loss = |tags: &str| record(&format!("time=2 value=0 count=0 event=lost tags={tags}"));
    let samples = record("time=1 value=10 stack=main;f dsos=/a; sources=-;f.c:1").repeat(6);
    samples + &loss("loss=overflow;missed=1").repeat(2) + &loss("loss=throttled;missed=2;length=9")
}

#[test]
fn losses_pass_every_filter_and_merge() {
    for stage in [
        "psfilter --symbol f",
        "psfilter --event cycles",
        "pscat-edit --show-from f",
        "pscat-cat",
        "pscat-fold --merge --event cycles",
        "pscat-fold --merge | pscat-fold --merge",
    ] {
        let table = sh(format!("{stage} | pscat-top")).stdin(with_losses()).stdout();
        assert_contains(
            &table,
            "total: 60 of cycles in 6 samples\nthe recorder lost 2 samples (up to 20.0%",
        );
        assert_contains(&table, "throttled sampling and lost about 2 samples (up to 20.0%");
    }
}

#[test]
fn a_window_keeps_a_loss_that_lasted_into_it() {
    let input = record("time=2.5 stack=f")
        + &record("time=5 value=0 count=0 event=lost tags=loss=throttled;length=2000000000");
    let table = |end| sh(format!("psfilter --end {end} | pscat-top")).stdin(&input).stdout();
    assert_contains(&table("3.1"), "throttled sampling and lost an unknown number of samples");
    assert!(!table("2.9").contains("lost"));
}

#[test]
fn every_summary_tells_of_losses() {
    let exports =
        ["pprof", "gecko", "speedscope", "samples"].map(|it| format!("pscat-export --format {it}"));
    let others =
        ["pscat-top --format json", "pscat-top --timeline", "pscat-calls --format callgrind"];
    for summary in SUMMARIES.into_iter().chain(others).chain(exports.iter().map(String::as_str)) {
        let outcome = sh(summary).stdin(with_losses()).run();
        assert_eq!(outcome.status, 0, "{summary}");
        assert_contains(&(outcome.text() + &outcome.stderr), "the recorder lost 2 samples");
    }
}

#[test]
fn footers_give_the_shares_of_marked_stacks_and_their_remedies() {
    let input = records([
        "count=2 stack=main;[skipped];f",
        "count=2 stack=[truncated];f tags=truncated=stack-copy",
        "count=1 stack=[unknown];f addrs=ffffffffffffffff;10",
        "count=5 stack=main;f",
    ]);
    for summary in ["pscat-top", "pscat-calls", "pscat-report"] {
        let shown = sh(summary).stdin(&input).stdout();
        for part in ["20.0%", "-fno-omit-frame-pointer", "30.0%", "--call-graph dwarf,65528"] {
            assert_contains(&shown, part);
        }
        assert!(!shown.contains("perf_event_max_stack"), "{summary}");
    }
}

#[test]
fn a_block_of_zeros_is_damage_wherever_it_lies() {
    let whole = records((0..3000).map(|n| format!("stack=main;f{n}")));
    let mut rng = fastrand::Rng::with_seed(1);
    // One block lies across the end of a read, and one ends the file.
    let starts = (0..8).map(|_| rng.usize(100..whole.len() - 600)).chain([4094, whole.len() - 512]);
    for start in starts {
        let mut damaged = whole.clone().into_bytes();
        damaged[start..start + 512].fill(0);
        let outcome = sh("psfilter damaged").file("damaged", damaged).run();
        let sound = &whole[..=whole[..start].rfind('\n').unwrap()];
        assert_eq!((outcome.status, before_cut(&outcome.text()).as_str()), (1, sound));
        let line = sound.lines().count() + 1;
        assert_contains(
            &outcome.stderr,
            &format!("damaged:{line}: the file is damaged by a block of zero"),
        );
    }
}

#[test]
fn hiding_a_callee_takes_its_calls_away() {
    let input = records(["value=10 event=calls stack=tick", "value=9 event=calls stack=tick;idle"]);
    for edit in ["--hide idle", "--show tick", "--prune-from tick", "--max-depth 1"] {
        let edited = sh(format!("pscat-edit {edit}")).stdin(&input).stdout();
        assert_eq!(cut(&edited, &[5, 12]), ["10 tick"], "{edit}");
    }
}

#[test]
fn no_tool_reads_its_own_output() {
    for tool in ["pscat-cat", "psfilter", "pscat-edit", "pscat-fold --merge"] {
        let script = format!("{tool} *.rec > z.rec; {tool} *.rec > z.rec || wc -l < z.rec");
        let (lines, message) = sh(script).file("a.rec", record("stack=f")).warns();
        assert_eq!(lines, "1\n");
        assert_contains(&message, "z.rec: this input is the output too");
    }
    let script = sh("pscat-unfold < a >> a").file("a", "main;f 1\n");
    assert_contains(&script.fails(1), "this input is the output too");
}
