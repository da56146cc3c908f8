//! The main pipeline with the programs around it. `make test-interop` runs these.

use std::collections::BTreeMap;

use crate::util::{self, Outcome, assert_contains, cut, files, public, record, sh};

/// Folded stacks as a map, after `correct` has been applied to each frame.
fn sums(folded: &str, correct: impl Fn(&str) -> String) -> BTreeMap<String, u64> {
    let mut sums = BTreeMap::new();
    for (stack, sum) in folded.lines().map(|line| line.rsplit_once(' ').unwrap()) {
        let stack: Vec<String> = stack.split(';').map(&correct).collect();
        *sums.entry(stack.join(";")).or_default() += sum.parse::<u64>().unwrap();
    }
    sums
}

/// Builds the demo program and records it with `flags`, leaving `perf.data`.
fn recording(flags: &str) -> Outcome {
    let outcome = sh(format!(
        "cc -O1 -g -fno-omit-frame-pointer -fno-inline -pthread $DATA/demo/indexer.c -o indexer
        perf record -q -N -o perf.data {flags} ./indexer 4"
    ))
    .run();
    assert_eq!(outcome.status, 0, "{}", outcome.stderr);
    outcome
}

#[track_caller]
fn beside(recording: &Outcome, script: &str) -> String {
    // perf would take a pipe on its standard input for the recording.
    sh(format!("cd \"$1\"; exec < /dev/null; {script}")).arg(recording.dir.path()).stdout()
}

#[test]
#[ignore = "needs inferno and FlameGraph's test data"]
fn folding_the_public_data_equals_inferno_but_for_its_known_mistakes() {
    let flag_sets = [
        "",
        "--pid",
        "--tid",
        "--kernel",
        "--jit",
        "--all",
        "--addrs",
        "--event-filter cycles",
        "--skip-after main --skip-after system_call_fastpath",
    ];
    let dir = public("flamegraph");
    for file in files(&dir, ".txt").into_iter().chain(files(&dir, ".gz")) {
        for flags in flag_sets
            .into_iter()
            .filter(|flags| !flags.contains("cycles") || file.to_str().unwrap().contains("cycles"))
        {
            let run = |stages: &str| {
                sh(format!("gzip -dcf \"$1\" | {stages} {flags}")).arg(&file).stdout()
            };
            // inferno would take the first event that it meets, and not the main one.
            let needs_event =
                file.to_str().unwrap().contains("cycles") && !flags.contains("cycles");
            let event = if needs_event { "--event-filter cycles" } else { "" };
            let ours = run("pscat | pscat-fold --quiet");
            let theirs = run(&format!("inferno-collapse-perf -q {event}"));
            if ours == theirs {
                continue;
            }
            let has_nameless = theirs.contains(";  ");
            let ours = sums(&ours, |frame| {
                if has_nameless && frame.starts_with("[libc-2.15.so") { " " } else { frame }.into()
            });
            let theirs = sums(&theirs, |frame| {
                if frame.contains("vdso") { frame.trim_end_matches("_[k]") } else { frame }.into()
            });
            assert_eq!(ours, theirs, "{} {flags}", file.display());
        }
    }
}

#[test]
#[ignore = "needs perf, a C compiler and flamegraph.pl"]
fn a_live_recording_becomes_a_flame_graph_of_one_cpu() {
    let recording = recording("-e cpu-clock -g --sample-cpu");
    let first = beside(&recording, "perf script -F cpu,period -G | tr -d '[]'");
    let rows: Vec<Vec<u64>> = first
        .lines()
        .map(|line| line.split_whitespace().map(|n| n.parse().unwrap()).collect())
        .collect();
    let cpu = rows[rows.len() / 2][0];
    let total: u64 = rows.iter().filter(|row| row[0] == cpu).map(|row| row[1]).sum();

    let pipeline = format!("perf script | pscat | psfilter --cpu {cpu} | pscat-fold");
    assert_eq!(sums(&beside(&recording, &pipeline), str::to_string).values().sum::<u64>(), total);
    let svg = beside(&recording, &format!("{pipeline} | flamegraph.pl"));
    assert_contains(&svg.replace(',', ""), &format!("all ({total} samples"));
}

#[test]
#[ignore = "needs perf and a C compiler"]
fn no_choice_of_fields_changes_the_samples_of_a_live_recording() {
    let recording = recording("-e cpu-clock -F 499 -g --sample-cpu -I -d -W -k mono");
    let read = |flags: &str, columns: &[usize]| {
        cut(&beside(&recording, &format!("perf script {flags} 2> /dev/null | pscat")), columns)
    };
    let all = [1, 2, 4, 5, 7, 8, 12, 13];
    for chains in ["--no-inline", "-G"] {
        let wanted = read(chains, &all);
        assert!(wanted.len() > 20);
        for flags in [
            "-F+pid",
            "-F+misc,+tod",
            "-F+addr,+weight,+data_src",
            "-F+iregs",
            "-F+flags",
            "--header -I",
            "--show-task-events --show-mmap-events",
            "-L",
        ] {
            let columns = if flags == "-L" { &all[..5] } else { &all };
            assert_eq!(
                read(&format!("{chains} {flags}"), columns),
                read(chains, columns),
                "{chains} {flags}"
            );
        }
        for (fields, columns) in [
            ("comm,period,ip,sym", [5, 8, 12]),
            ("tid,event,ip,dso", [4, 7, 13]),
            ("ip,sym,dso", [6, 12, 13]),
        ] {
            assert_eq!(
                read(&format!("{chains} -F {fields}"), &columns),
                read(chains, &columns),
                "{chains} {fields}"
            );
        }
    }
}

#[test]
#[ignore = "needs perf with tracepoints, and a C compiler"]
fn a_live_tracepoint_is_weighed_by_its_payload() {
    let recording = recording("-e kmem:kmalloc -g");
    let payloads = beside(&recording, "perf script | grep -o 'bytes_alloc=[0-9]*' | cut -d= -f2");
    let total: u64 = payloads.lines().map(|bytes| bytes.parse::<u64>().unwrap()).sum();
    let folded = beside(&recording, "perf script | pscat --weight bytes_alloc | pscat-fold");
    assert_eq!(sums(&folded, str::to_string).values().sum::<u64>(), total);
}

#[test]
#[ignore = "needs flamegraph.pl and inferno"]
fn a_leaf_that_ends_in_a_number_is_not_drawn_as_a_differential() {
    for viewer in ["flamegraph.pl", "inferno-flamegraph"] {
        let svg = sh(format!("pscat-fold | {viewer}"))
            .stdin(record("value=7|stack=main;stub 12"))
            .stdout();
        assert_contains(&svg, "stub_12 (7 samples");
    }
}

#[test]
#[ignore = "needs gawk, mawk and Miller"]
fn awk_sort_and_miller_leave_records_alone() {
    let odd = b"a\"b\\n 1 1.000000: 5 cycles: \n\t            1000 \xff%;\x01\\t\"x+0x1 (/a b)\n\n";
    let setup = "{ pscat $DATA/perf-script/*.txt --quiet; pscat; } > all";
    for filter in [
        r"gawk -F '\t' -v OFS='\t' 'NF == 16 { $5 = $5; print }'",
        r"mawk -F '\t' -v OFS='\t' 'NF == 16 { $5 = $5; print }'",
        r"sort -t $'\t' -k5,5n",
        "mlr --tsv --implicit-tsv-header --headerless-tsv-output cat",
    ] {
        let script =
            format!("{setup}; LC_ALL=C.UTF-8 {filter} all | psfilter | sort | cmp - <(sort all)");
        assert_eq!(sh(script).stdin(odd).stdout(), "");
    }
}

#[test]
#[ignore = "needs zsh and fish"]
fn the_shells_accept_the_completions() {
    for tool in util::tools() {
        sh(format!("{tool} --completions zsh | zsh -n; {tool} --completions fish | fish")).stdout();
    }
    let offered =
        sh("fish -c 'psfilter --completions fish | source; complete -C \"psfilter --cp\"'")
            .stdout();
    assert_contains(&offered, "--cpu");
}
