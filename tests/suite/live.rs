//! pscat-data against perf, on recordings made now and on quipper's. `make test-interop` runs these.

use std::collections::HashMap;

use crate::util::{cut, files, public, read, root, sh};

const C: &str = "cc -O1 -g -fno-omit-frame-pointer -pthread $DATA/demo/indexer.c -o app";

/// What pscat-data and `perf script | pscat` make of one recording of `command`.
fn both(build: &str, flags: &str, command: &str) -> (String, String) {
    let script = format!(
        "exec < /dev/null; export PERF_BUILDID_DIR=$PWD/cache
        {build}
        perf record -q -o perf.data {flags} -- {command} > log
        pscat-data --no-inline > ours
        perf script --no-inline --ns -F+pid,+ip,+sym,+dso | pscat > theirs
        cut -f 3 ours | sort -u | sed 's|.*|/tmp/perf-&.map|' | xargs rm -f"
    );
    let outcome = sh(script).run();
    assert_eq!(outcome.status, 0, "{}", outcome.stderr);
    (read(outcome.dir.path().join("ours")), read(outcome.dir.path().join("theirs")))
}

/// `perf script` says nothing of throttling, and little of other losses.
fn without_losses(records: &str) -> String {
    records.split_inclusive('\n').filter(|line| line.split('\t').nth(6) != Some("lost")).collect()
}

/// Whether our stack is perf's, but for markers. Where a copy runs out, perf has `[unknown]`.
fn agree(ours: &str, theirs: &str) -> bool {
    let ours = ours.replace("[skipped];", "");
    let inner = ours.strip_prefix("[truncated];").unwrap_or(&ours);
    theirs == inner || inner != ours && theirs.strip_prefix("[unknown];") == Some(inner)
}

/// The samples must be the same, and the stacks in `percent` of the weight.
fn assert_agree((ours, theirs): &(String, String), percent: f64, context: &str) {
    let (ours, theirs) = (&without_losses(ours), &without_losses(theirs));
    let heads = |records| cut(records, &[1, 2, 3, 4, 5, 6, 7, 8]);
    assert!(ours.lines().count() > 100, "{context}: too few samples");
    assert!(heads(ours) == heads(theirs), "{context}: the samples differ");
    let weights: Vec<f64> = cut(ours, &[5]).iter().map(|value| value.parse().unwrap()).collect();
    for (what, column, wanted) in [("leaf", 10, 99.0), ("stack", 12, percent)] {
        let pairs: Vec<_> = cut(ours, &[column]).into_iter().zip(cut(theirs, &[column])).collect();
        let same = pairs.iter().zip(&weights).filter(|((ours, theirs), _)| agree(ours, theirs));
        let share =
            100.0 * same.map(|(_, weight)| weight).sum::<f64>() / weights.iter().sum::<f64>();
        println!("{context}: the same {what} in {share:.2}% of the weight");
        let example = pairs.iter().rfind(|(ours, theirs)| !agree(ours, theirs));
        assert!(share >= wanted, "{context}: the same {what} in {share:.2}%; one is {example:#?}");
    }
}

fn agrees_with_perf(build: &str, command: &str) {
    assert_agree(&both(build, "-e cpu-clock -F 2999 -g", command), 99.0, "frame pointers");
    assert_agree(&both(build, "-e cpu-clock -F 999 --call-graph dwarf", command), 95.0, "DWARF");
}

#[test]
#[ignore = "needs perf and cc"]
fn c_agrees_with_perf() {
    agrees_with_perf(C, "./app 12");
}

#[test]
#[ignore = "needs perf and c++"]
fn cpp_agrees_with_perf() {
    agrees_with_perf("c++ -O2 -g -fno-omit-frame-pointer $DATA/live/words.cpp -o app", "./app 20");
}

#[test]
#[ignore = "needs perf"]
fn rust_agrees_with_perf() {
    let build = "rustc --edition 2024 -O -g -C force-frame-pointers $DATA/live/words.rs -o app";
    agrees_with_perf(build, "./app 24");
}

#[test]
#[ignore = "needs perf and python3"]
fn python_agrees_with_perf() {
    // `python3` may be a script that starts the real one.
    let find = "python=$(python3 -c 'import sys; print(sys.executable)')";
    agrees_with_perf(find, "$python $DATA/live/words.py");
}

#[test]
#[ignore = "needs perf and node"]
fn node_agrees_with_perf() {
    let command = "node --perf-basic-prof $DATA/live/words.js";
    assert_agree(&both("", "-e cpu-clock -F 2999 -g", command), 99.0, "frame pointers");

    // V8's builtins have no unwinding rules. Our stacks end there, while perf guesses on.
    let (ours, theirs) = both("", "-e cpu-clock -F 999 --call-graph dwarf", command);
    let [ours, theirs] = [ours, theirs].map(|records| without_losses(&records));
    assert_eq!(cut(&ours, &[1, 4, 5, 7]), cut(&theirs, &[1, 4, 5, 7]));
    let (ours, theirs) = (cut(&ours, &[12]), cut(&theirs, &[12]));
    assert!(ours.len() > 100);
    for stack in &ours {
        let root = stack.split(';').next().unwrap();
        assert!(root == "[truncated]" || !stack.contains("JS:"), "no marker in {stack}");
    }
    let is_true = |(ours, theirs): &(&String, &String)| match ours.strip_prefix("[truncated];") {
        Some(inner) => theirs.ends_with(inner),
        None => ours == theirs,
    };
    let right = ours.iter().zip(&theirs).filter(is_true).count();
    assert!(100 * right >= 95 * ours.len(), "only {right} of {} end as perf's do", ours.len());
}

#[test]
#[ignore = "needs perf and node"]
fn guessed_frames_lead_from_javascript_to_the_start_of_node() {
    let program =
        "function inner() { let s = 0; for (let i = 0; i < 2e7; i++) s = (s + i) % 1003; }
        function outer() { inner(); }
        for (let i = 0; i < 6; i++) outer();";
    let script = "perf record -q -N -e cpu-clock:u -F 499 --call-graph dwarf,32768 -o perf.data \\
            node --perf-basic-prof hot.js
        pscat-data --quiet --no-inline --guess-frames perf.data | tee records
        cut -f 3 records | sort -u | sed 's|.*|/tmp/perf-&.map|' | xargs rm -f";
    let stacks = cut(&sh(script).file("hot.js", program).stdout(), &[12]);
    let hot: Vec<_> =
        stacks.iter().filter(|it| it.rsplit(';').next().unwrap().contains("hot.js")).collect();
    let whole =
        hot.iter().filter(|it| it.starts_with("_start;") && it.contains(";node::Start")).count();
    assert!(
        hot.len() > 20 && 100 * whole >= 95 * hot.len(),
        "{whole} of {}: {:?}",
        hot.len(),
        hot.last()
    );
}

#[test]
#[ignore = "needs perf and cc"]
fn every_way_of_recording_agrees_with_perf() {
    for flags in [
        "-e cpu-clock",
        "-e cpu-clock -g -z",
        "-e cpu-clock -g --threads --sample-cpu",
        "-e cpu-clock -g --threads -z",
        "-e cpu-clock -g --buildid-mmap",
        "-e cpu-clock -g -c 500000 --no-buildid -d",
        "-e cpu-clock,page-faults,task-clock:u -g",
        "-e '{cpu-clock,task-clock,page-faults}:S' -g",
    ] {
        assert_agree(&both(C, flags, "./app 8"), 99.0, flags);
    }
}

/// A second core unwinds some of the samples, and more of them the slower the output is read.
#[test]
#[ignore = "needs perf, c++, Node.js and Python"]
fn one_core_gives_what_two_do() {
    for flags in ["-F 10000 -g", "-F 999 --call-graph dwarf"] {
        let script = format!(
            r#"exec < /dev/null; export PERF_BUILDID_DIR=$PWD/cache
            perf record -q -e cpu-clock {flags} env "PATH=$PATH" "$1" 1 40 . > log
            core=$(awk '/^Cpus_allowed_list/ {{ print $2 + 0 }}' /proc/self/status)
            taskset -c "$core" pscat-data --stats perf.data > one 2> one.said
            pscat-data --stats perf.data > two 2> two.said
            pscat-data --stats perf.data 2> slow.said | awk '{{ gsub(/./, "&"); print }}' > slow
            cut -f 3 one | sort -u | sed 's|.*|/tmp/perf-&.map|' | xargs rm -f
            for other in two slow; do cmp one $other; diff one.said $other.said; done
            wc -c < perf.data"#
        );
        let size = sh(script).arg(root("tests/bench/runtimes.sh")).stdout();
        assert!(size.trim().parse::<u64>().unwrap() > 1 << 20, "too small for a second thread");
    }
}

#[test]
#[ignore = "needs perf and cc"]
fn a_live_pipe_agrees_with_perf() {
    let outcome = sh(format!(
        "{C}; perf record -q -e cpu-clock -g -o - ./app 8 | tee pipe | pscat-data --no-inline -
        perf script -i - --no-inline --ns -F+pid,+ip,+sym,+dso < pipe | pscat > theirs"
    ))
    .run();
    assert_eq!(outcome.status, 0, "{}", outcome.stderr);
    assert_agree(&(outcome.text(), read(outcome.dir.path().join("theirs"))), 99.0, "pipe");
}

/// Every `perf script -F+...` that the manual or a message recommends.
fn recommended_fields() -> Vec<String> {
    let script = r#"grep -rhoE 'perf script -F\+[a-z,+]+' "$1"/{README.md,man,bins,lib/filter} |
        cut -d ' ' -f 3 | sort -u"#;
    sh(script).arg(root("")).stdout().lines().map(String::from).collect()
}

#[test]
#[ignore = "needs perf and cc"]
fn the_fields_that_we_recommend_keep_the_call_chains() {
    let fields = recommended_fields();
    assert!(fields.iter().any(|fields| fields == "-F+pid,+ip,+sym,+dso"), "{fields:?}");
    for event in ["sched:sched_switch", "cpu-clock -F 99"] {
        let script = format!(
            r#"{C}; perf record -q -N -g -e {event} -o perf.data ./app 2 > log
            stacks() {{ perf script -i perf.data --no-inline "$@" | pscat | cut -f 12,13; }}
            stacks > plain
            for fields; do stacks $fields | cmp -s plain - || echo "$fields changes the stacks"; done
            perf script -i perf.data -F+pid,+ip,+sym,+dso | pscat > records
            awk -F '\t' '$3 != "-" && $12 ~ /;/ {{ n++ }} END {{ print (n > 0) }}' records"#
        );
        let outcome = fields.iter().fold(sh(script), |script, fields| script.arg(fields)).run();
        assert_eq!(outcome.text(), "1\n", "{event}: {}", outcome.stderr);
    }
}

#[test]
#[ignore = "needs perf and cc"]
fn the_vdso_has_names_without_a_cache() {
    let program = "#include <time.h>\nint main() { for (int i = 1 << 25; i--;) time(0); }";
    let script = "cc clock.c -o app; perf record -q -N -e cpu-clock -o perf.data ./app
        PERF_BUILDID_DIR=none pscat-data --quiet perf.data";
    let leaves = cut(&sh(script).file("clock.c", program).stdout(), &[11, 10]);
    assert!(leaves.iter().any(|leaf| leaf.starts_with("[vdso] ") && leaf.ends_with("time")));
}

#[test]
#[ignore = "needs quipper's test data"]
fn the_public_data_of_quipper_gives_its_tallies() {
    let dir = public("quipper");
    for file in files(&dir, ".perf.data").into_iter().chain(files(&dir, ".pb_data")) {
        let out = sh("pscat-data --quiet \"$1\"").arg(&file).stdout();
        let mut tallies = HashMap::<String, (u64, u64)>::new();
        for columns in without_losses(&out).lines().map(|line| line.split('\t').collect::<Vec<_>>())
        {
            let [event, comm, dso] = [6, 7, 10].map(|index| columns[index]);
            for (kind, name) in [("total", "-"), ("event", event), ("comm", comm), ("dso", dso)] {
                let (samples, weight) = tallies.entry(format!("{kind}\t{name}")).or_default();
                *samples += 1;
                *weight += columns[4].parse::<u64>().unwrap();
            }
        }
        let ours: Vec<_> =
            tallies.iter().map(|(key, (n, sum))| format!("{key}\t{n}\t{sum}")).collect();
        let stem = file.file_name().unwrap().to_str().unwrap().split('.').next().unwrap();
        let expected = read(dir.join(format!("{stem}.expected.txt")));
        for row in expected.lines().filter(|line| !line.starts_with('#')) {
            assert!(ours.iter().any(|ours| ours == row), "{}: no {row:?}", file.display());
        }
    }
}
