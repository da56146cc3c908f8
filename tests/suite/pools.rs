//! Threads whose names differ only in numbers.

use crate::util::{assert_contains, cut, record, records, sh};

#[test]
fn each_number_in_a_threads_name_becomes_n_and_nothing_else_changes() {
    for (name, pool) in [
        ("pool-3", "pool-N"),
        ("worker12", "workerN"),
        ("pool-1-thread-9", "pool-N-thread-N"),
        // Linux has cut this one short.
        ("pool-10-thread-", "pool-N-thread-N"),
        ("GC Thread#0", "GC Thread#N"),
        ("a%3B7%25", "a%3BN%25"),
        ("a%3Bb", "a%3Bb"),
        ("flusher", "flusher"),
        ("-", "-"),
    ] {
        let line =
            |name| record(&format!("tid=17|comm={name}|stack=main;f2|tags=n=1;waker={name}"));
        assert_eq!(sh("pscat-edit --pools").stdin(line(name)).stdout(), line(pool));
    }
    let both = sh("pscat-edit --pools --hide f2").stdin(record("comm=w1 stack=main;f2")).stdout();
    assert_eq!(cut(&both, &[8, 12]), ["wN main"]);
}

#[test]
fn comparisons_merge_pools_unless_told_to_keep_names() {
    let run = |threads: [&str; 2], value: u32| {
        records(threads.map(|name| format!("comm={name} value={value} stack=main;work")))
    };
    let compare = |command: &str| {
        let script = sh(command).file("a", run(["pool-1", "pool-2"], 10));
        script.file("b", run(["pool-3", "pool-14"], 15)).stdout()
    };
    let folded = compare("pscat-diff --quiet --folded --base a b");
    assert_eq!(folded, "pool-N;main;work 20 30\n");
    for flags in ["--by comm", "--folded"] {
        let script = sh(format!("pscat-diff --quiet {flags} --base a b"));
        let script =
            script.file("a", run(["python3", "w1"], 10)).file("b", run(["python3", "w2"], 15));
        assert_contains(&script.stdout(), "python3");
    }
    for tool in ["pscat-diff --base", "pscat-trend"] {
        let (name, base) = tool.split_once(' ').unwrap_or((tool, ""));
        let command = format!("{name} --quiet --by comm --format tsv {base} a b");
        let merged = compare(&command);
        assert_contains(&merged, "pool-N\t");
        assert!(!merged.contains("pool-1"), "{merged}");
        assert_contains(&compare(&format!("{command} --no-normalize")), "pool-14\t");
    }
}
