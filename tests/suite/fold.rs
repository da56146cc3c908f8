//! pscat-fold.

use std::collections::BTreeMap;

use crate::util::{assert_contains, cut, record, records, sh};
use fastrand::Rng;

#[track_caller]
fn fold(flags: &str, input: &str) -> String {
    sh(format!("pscat-fold {flags}")).stdin(input).stdout()
}

#[test]
fn the_pipeline_adds_only_the_periods_of_the_chosen_cpu() {
    let script = "\
        db 7/7 [003] 1.000001: 100 cycles: 4011d6 scan+0x16 (/bin/db)\n\
        db 7/8 [001] 1.000002: 900 cycles: 4011d6 scan+0x16 (/bin/db)\n\
        db 7/7 [003] 1.000003: 250 cycles: 4011e0 scan+0x20 (/bin/db)\n";
    assert_eq!(sh("pscat | psfilter --cpu 3 | pscat-fold").stdin(script).stdout(), "db;scan 350\n");
}

#[test]
fn names_are_tidied_as_the_peers_do_but_without_their_mistakes() {
    for (symbol, wanted) in [
        ("Table::find(char const*) const", "Table::find"),
        ("H<int (char)>::run(int)", "H<int (char)>::run"),
        ("net/http.(*Client).Do", "net/http.(*Client).Do"),
        ("<[u8%3B 32] as T>::f", "<[u8: 32] as T>::f"),
        ("outer(int)->inner(int)", "outer;inner_[i]"),
        ("_$LT$a..B$u20$as$u20$C$GT$::f::h0123456789abcdef", "<a::B as C>::f"),
        ("Lnot/java", "Lnot/java"),
        ("[unknown]", "[libc.so.6]"),
        ("(anonymous namespace)::f(int)", "(anonymous namespace)::f"),
        ("F::operator()(int) const", "F::operator()"),
        ("F::operator->() const", "F::operator->"),
        ("apply_operator()", "apply_operator"),
        ("<fn() -> u8 as T>::call", "<fn() -> u8 as T>::call"),
        ("stub 12", "stub_12"),
        ("stub 1.5", "stub_1.5"),
        ("two%0Alines", "two%0Alines"),
        ("caf%E9 é", "caf%E9 é"),
    ] {
        let input = record(&format!("comm=app|stack=f 1;{symbol}|dsos=/lib/libc.so.6 (deleted);"));
        assert_eq!(fold("", &input), format!("app;f 1;{wanted} 1\n"));
    }
}

#[test]
fn the_root_is_the_thread_name() {
    let input = records([
        "comm=a%3Bb c|stack=f",
        "comm=idle",
        "stack=f;g",
        "comm=java stack=Ljava/io/File%3B::list",
        "value=5",
    ]);
    assert_eq!(
        fold("", &input),
        "[unknown] 5\na:b_c;f 1\nf;g 1\nidle 1\njava;java/io/File:::list 1\n"
    );
}

#[test]
fn each_flag_changes_the_names() {
    let input = record(
        "cpu=3|pid=7|tid=8|value=90|count=2|comm=my db|category=GC|stack=main(int);[unknown];gettime;sys;scan|\
        dsos=/bin/db;/tmp/perf-7.map;[vdso];[kernel.kallsyms];/lib/fs.ko.xz|addrs=1;2f;3;4+0x1;5|\
        sources=db.c:9;-;-;-;-|tags=host=web 1",
    );
    for (flags, wanted) in [
        ("", "my_db;main;[perf-7.map];gettime;sys;scan 90"),
        ("--samples --no-comm", "main;[perf-7.map];gettime;sys;scan 2"),
        ("--pid", "my_db-7;main;[perf-7.map];gettime;sys;scan 90"),
        ("--tid --addrs", "my_db-7/8;main;[perf-7.map <2f>];gettime;sys;scan 90"),
        ("--kernel", "my_db;main;[perf-7.map];gettime;sys_[k];scan_[k] 90"),
        ("--jit", "my_db;main;[perf-7.map]_[j];gettime;sys;scan 90"),
        ("--all --srcline", "my_db;main:db.c:9;[perf-7.map]_[j];gettime;sys_[k];scan_[k] 90"),
        ("--skip-after gettime --skip-after sys --root cpu", "cpu3;sys;scan 90"),
        ("--raw", "my db;main(int);[unknown];gettime;sys;scan 90"),
        ("--root tag:host --root category,event --skip-after scan", "web 1;GC;cycles;scan 90"),
    ] {
        assert_eq!(fold(flags, &input), format!("{wanted}\n"), "{flags}");
    }
}

#[test]
fn only_inlined_frames_without_an_address_are_marked() {
    let input = records(["stack=f;g addrs=1;~1", "stack=f;g addrs=-;~"]);
    assert_eq!(fold("", &input), "f;g 1\nf;g_[i] 1\n");
}

#[test]
fn flags_that_have_nothing_to_work_with_say_so() {
    for (flags, folded, fix) in [
        ("--tid", "db-?/8;f 1\n", "perf script -F+pid"),
        ("--srcline", "db;f 1\n", "perf script -F+srcline"),
        ("--root category", "[no category];db;f 1\n", "pscat-cat"),
    ] {
        let (out, warning) =
            sh(format!("pscat-fold {flags}")).stdin(record("tid=8 comm=db stack=f")).warns();
        assert_eq!(out, folded);
        assert_contains(&warning, fix);
    }
    for flag in ["--inline", "--context"] {
        let message = sh(format!("pscat-fold {flag}")).fails(2);
        assert_contains(&message, "`pscat-data --srcline | pscat-fold --srcline`");
    }
    assert_contains(&sh("pscat-fold --samples").stdin(record("count=-")).fails(1), "<stdin>:1:");
}

#[test]
fn events_are_never_added_together() {
    let events = [
        "cycles:u",
        "faults",
        "cpu_atom/cycles/",
        "cpu/event=0x3c/",
        "cpu/event=0xc0,period=9/",
        "faults",
    ];
    let input = records(
        events.iter().zip(0..).map(|(event, n)| format!("event={event} value={} stack=f", 1 << n)),
    );
    let (out, warning) = sh("pscat-fold").stdin(&input).warns();
    assert_eq!(out, "f 5\n");
    assert_contains(&warning, "kept the event \"cycles\" and left out");
    assert_contains(&warning, "\"faults\" (2 samples)");
    assert_eq!(fold("--event faults", &input), "f 34\n");
    assert_eq!(fold("--event-filter cycles:u", &input), "f 1\n");
    assert_eq!(fold("--event cpu/event=0xc0/", &input), "f 16\n");
    assert_eq!(fold("--root event", &input).lines().count(), 5);
    assert_contains(&sh("pscat-fold --event cpu").stdin(&input).warns().1, "no samples of \"cpu\"");
}

#[test]
fn sums_are_exact_and_only_positive_ones_are_printed() {
    let most = format!("value={} stack=big", i64::MAX);
    let input = records([
        &most,
        &most,
        &most,
        "value=2 stack=zero",
        "value=-2 stack=zero",
        "value=-1 stack=less",
    ]);
    let (out, warning) = sh("pscat-fold").stdin(&input).warns();
    assert_eq!(out, "big 27670116110564327421\n");
    assert_contains(&warning, "\"less\", whose sum is negative");
    assert_contains(&sh("pscat-fold --merge").stdin(&input).fails(1), "64 bits");
}

#[test]
fn merging_keeps_what_names_a_stack_and_adds_up_the_rest() {
    let stack = "comm=db stack=main;scan dsos=/bin/db; sources=a.c:1;a.c:2";
    let input = records([
        format!("time=1.5 cpu=1 pid=7 tid=8 value=10 {stack} addrs=1;2 tags=trace=x;host=a"),
        format!("time=2.5 cpu=2 pid=7 tid=9 value=20 count=4 {stack} addrs=3;~3 tags=host=a"),
        format!("value=3 event=faults {stack}"),
        format!("value=4 count=- event=faults {stack}"),
    ]);
    let wanted = [
        format!("value=30 count=5 {stack} tags=host=a"),
        format!("value=7 count=- event=faults {stack}"),
    ];
    assert_eq!(fold("--merge", &input), records(wanted));
    assert_eq!(cut(&fold("--merge --pid --event cycles", &input), &[2, 3, 4, 5]), ["- 7 - 30"]);
    assert_eq!(cut(&fold("--merge --root cpu --event cycles", &input), &[2, 5]), ["1 10", "2 20"]);
    sh("pscat-fold --merge --kernel").fails(2);
}

/// Records whose names are prefixes of each other or tidy to the same, and their folded stacks.
fn tricky_records(seed: u64) -> (String, String) {
    const NAMES: &[(&str, &str)] = &[
        ("a", "a"),
        ("a(int)", "a"),
        ("a b", "a b"),
        ("a:", "a:"),
        ("a%3B", "a:"),
        ("ab", "ab"),
        ("a->b", "a;b_[i]"),
        ("b_[i]", "b_[i]"),
        ("a<", "a<"),
        ("[unknown]", "[x.so]"),
    ];
    let mut rng = Rng::with_seed(seed);
    let mut sums = BTreeMap::<String, u64>::new();
    let input = records((0..3000).map(|_| {
        let (symbols, names): (Vec<_>, Vec<_>) =
            (0..rng.usize(1..6)).map(|_| *rng.choice(NAMES).unwrap()).unzip();
        let value = rng.u64(1..1 << 40);
        *sums.entry(names.join(";")).or_default() += value;
        format!(
            "value={value}|stack={}|dsos=/x.so{}",
            symbols.join(";"),
            ";".repeat(names.len() - 1)
        )
    }));
    (input, sums.iter().map(|(stack, sum)| format!("{stack} {sum}\n")).collect())
}

#[test]
fn the_result_is_sorted_and_does_not_depend_on_memory() {
    for seed in 0..4 {
        let (input, wanted) = tricky_records(seed);
        let merged = fold("--merge", &input);
        for memory in ["1K", "20K", "96M"] {
            assert_eq!(fold(&format!("--memory {memory}"), &input), wanted);
            assert_eq!(fold(&format!("--merge --memory {memory}"), &input), merged);
        }
    }
}

#[test]
fn merging_in_parts_equals_merging_at_once_and_keeps_the_weight() {
    let (input, wanted) = tricky_records(9);
    let merged = fold("--merge", &input);
    let in_parts =
        sh("split -l 700; for part in x??; do pscat-fold --merge $part; done | pscat-fold --merge");
    assert_eq!(in_parts.stdin(&input).stdout(), merged);
    assert_eq!(fold("", &merged), wanted);
}

#[test]
fn skip_after_says_when_it_found_nothing() {
    let input = record("comm=db stack=main;scan(int)");
    let (out, warning) = sh("pscat-fold --skip-after scan").stdin(&input).warns();
    assert_eq!(out, "db;main;scan 1\n");
    assert_contains(&warning, "--skip-after found no function named \"scan\"");
    assert_eq!(fold("--skip-after absent --skip-after main", &input), "main;scan 1\n");
}

#[test]
fn no_folded_output_holds_a_control_character() {
    let name = "a%1B]0%07%00%09%7F%C2%9B%EF%BF%BFé";
    let input = record(&format!(
        "comm={name} category={name} stack={name};[unknown] dsos=app;{name} sources={name};-"
    ));
    assert_eq!(fold("", &input), format!("{name};{name};[{name}] 1\n"));
    assert_eq!(
        fold("--raw --srcline --root category", &input),
        format!("{name};{name};{name}:{name};[unknown] 1\n")
    );
    let pairs = sh("pscat-diff --folded --base in < <(cat in)").file("in", &input).stdout();
    assert_eq!(pairs, format!("{name};{name};[{name}] 1 1\n"));
    let allocations = sh("alloc-fold").stdin(b"count 1\n   1# a\x1b\x07 at app.cc:1\n").stdout();
    assert_eq!(allocations, "a%1B%07 1\n");
}

/// With `--kernel` each frame is looked up by itself, and here it marks none.
#[test]
fn frames_that_neighbouring_stacks_share_keep_their_own_names() {
    const SYMBOLS: [&str; 6] = ["a", "a 1", "La/B%3B.c", "[unknown]", "f(int)", "-"];
    let (mut rng, mut stack) = (Rng::with_seed(1), Vec::new());
    let input = records((0..5000).map(|_| {
        stack.truncate(rng.usize(..=stack.len()));
        stack.extend((0..rng.usize(1..4)).map(|_| rng.choice(SYMBOLS).unwrap()));
        let dsos: Vec<_> = stack.iter().map(|_| rng.choice(["/x.so", "/y.so"]).unwrap()).collect();
        let (comm, tid) = (rng.choice(["java", "app"]).unwrap(), rng.choice([1, 2, 17]).unwrap());
        format!("comm={comm}|tid={tid}|stack={}|dsos={}", stack.join(";"), dsos.join(";"))
    }));
    for memory in ["20K", "96M"] {
        assert!(fold(&format!("--memory {memory}"), &input) == fold("--kernel", &input));
    }
}
