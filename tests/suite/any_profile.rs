//! A tool that reads records opens any profile that it is given by name.

use pscat::format::Format;

use crate::synthetic::PerfData;
use crate::util::{Outcome, Script, assert_contains, cut, data, files, record, sh};

/// A script with `$R` for the recordings, whose program is in the build-id cache.
fn script(text: &str) -> Script {
    let spin = std::fs::read(data("recordings/spin")).unwrap();
    let at = spin.windows(4).position(|bytes| bytes == b"GNU\0").unwrap() + 4;
    let id: String = spin[at..at + 20].iter().map(|byte| format!("{byte:02x}")).collect();
    let script = sh(text).env("R", data("recordings")).env("PERF_BUILDID_DIR", "cache");
    script.file(&format!("cache/.build-id/{}/{}/elf", &id[..2], &id[2..]), spin)
}

#[track_caller]
fn assert_same(named: &Outcome, piped: &Outcome, context: &str) {
    assert_eq!((named.status, named.text()), (piped.status, piped.text()), "{context}");
    assert_eq!(named.stderr.lines().count(), piped.stderr.lines().count(), "{}", named.stderr);
}

/// A tool beside a stand-in for pscat-import, with a profile in `in`.
fn with_importer(body: &str, text: &str) -> Script {
    let setup = r#"cp "$(type -P psfilter)" .; chmod +x pscat-import; cp $R/two.data in"#;
    script(&format!("{setup}\n{text}")).file("pscat-import", format!("#!/bin/sh\n{body}\n"))
}

#[test]
fn every_format_gives_the_records_of_pscat_import() {
    for path in Format::readable().flat_map(|it| files(data("formats").join(it.name), "")) {
        let run = |text| sh(text).arg(&path).run();
        let piped = run(r#"pscat-import "$1""#);
        assert_ne!(piped.text(), "", "{path:?}");
        assert_same(&run(r#"psfilter "$1""#), &piped, &format!("{path:?}"));
    }
}

#[test]
fn each_tool_gets_what_it_needs_of_a_recording() {
    for (flags, tool) in [
        ("", "pscat-top"),
        ("", "pscat-top --by comm,dso,event --samples"),
        ("", "pscat-top --by process,tid"),
        ("", "pscat-top --by address"),
        ("", "pscat-top --timeline"),
        ("", "pscat-top --summary"),
        ("--srcline", "pscat-top --by source"),
        ("", "pscat-fold --all"),
        ("", "pscat-fold --tid"),
        ("", "pscat-fold --merge --pid"),
        ("--srcline", "pscat-fold --srcline"),
        ("--srcline", "pscat-fold --root source"),
        ("", "pscat-calls --tree"),
        ("", "pscat-calls --format json"),
        ("", "pscat-hist"),
        ("", "pscat-cat"),
        ("", "pscat-edit --no-inlines"),
        ("", "pscat-export"),
        ("", "pscat-report"),
        ("", "psfilter --relative --end 20ms"),
        ("--srcline", "pscat-lines --quiet --format tsv ."),
    ] {
        for file in ["two.data", "dwarf.data.gz", "threads.data"] {
            let piped = script(&format!("pscat-import {flags} $R/{file} | {tool}")).run();
            assert!(piped.status == 0 && !piped.stdout.is_empty(), "{tool}: {}", piped.stderr);
            assert_same(&script(&format!("{tool} $R/{file}")).run(), &piped, tool);
        }
    }
}

#[test]
fn sums_are_fewer_records_of_the_same_weight() {
    let sums = script("pscat-import --add-up $R/pointers.data").stdout();
    let samples = script("pscat-import $R/pointers.data").stdout();
    assert!(sums.lines().count() < samples.lines().count());
    assert_eq!(sh("pscat-fold").stdin(sums).stdout(), sh("pscat-fold").stdin(samples).stdout());
}

#[test]
fn two_counters_of_one_event_keep_the_times_that_tell_them_apart() {
    // The second event of this recording becomes cpu-clock, like the first.
    let mut bytes = std::fs::read(data("recordings/two.data")).unwrap();
    let word = |at: usize| u64::from_le_bytes(*bytes[at..].first_chunk().unwrap()) as usize;
    let config = word(24) + word(16) + 8;
    assert_eq!(std::mem::replace(&mut bytes[config], 0), 1);
    let records = script("pscat-import --add-up").stdin(bytes).stdout();
    assert!(!records.is_empty() && cut(&records, &[1]).iter().all(|time| time != "-"));
}

#[test]
fn pscat_wait_gets_the_switches() {
    let text = "app 7 [000] 1.000000: PERF_RECORD_SWITCH IN\n\
        app 7 [000] 1.000500: 1000 cpu-clock: \n\t4005d0 main+0x10 (/bin/app)\n\n\
        app 7 [000] 1.001000: PERF_RECORD_SWITCH OUT\n\
        app 7 [000] 1.004000: PERF_RECORD_SWITCH IN\n";
    let run = |script| sh(script).file("in", text).run();
    let named = run("pscat-wait --off-cpu in");
    assert_eq!(cut(&named.text(), &[5]), ["3000000"]);
    assert_same(&named, &run("pscat --switches in | pscat-wait --off-cpu"), "");
}

#[test]
fn symfs_reaches_the_reader() {
    let run = |text| sh(text).env("R", data("recordings")).env("PERF_BUILDID_DIR", "none");
    let expected = run("pscat-data --symfs $R $R/two.data").stdout();
    assert_eq!(run("pscat-import --symfs $R $R/two.data").stdout(), expected);
    let lines = run("pscat-lines --quiet --symfs $R --format tsv mix $R/two.data").stdout();
    assert_contains(&lines, "spin.c");
}

#[test]
fn runs_may_be_profiles_records_and_directories_of_either() {
    let profiles = "mkdir old new; cp -R $R/pointers.data $R/threads.data old
        pscat-import $R/zstd.data > old/z; cp $R/dwarf.data.gz $R/group.data new";
    let records = r#"for run in old/*.data new/*; do
        pscat-import "$run" > records; rm -r "$run"; mv records "$run"; done"#;
    for command in [
        "pscat-diff --base old new/group.data",
        "pscat-diff --base old --new new",
        "pscat-diff --folded --base old/threads.data new/dwarf.data.gz",
        "pscat-trend old new",
        "pscat-report --base old --new new",
    ] {
        let expected = script(&format!("{profiles}; {records}; {command}")).run();
        assert!(expected.status == 0 && !expected.stdout.is_empty(), "{}", expected.stderr);
        assert_same(&script(&format!("{profiles}; {command}")).run(), &expected, command);
    }
}

#[test]
fn the_warnings_of_the_reader_are_those_of_the_tool() {
    let mut perf = PerfData::new();
    perf.map(7, 0x1000, 0x1000, 0, "/absent").sample(7, &[0x1100]);
    let run = |flags| sh(format!("psfilter {flags}")).file("in", perf.pipe());
    let (records, warning) = run("in").warns();
    assert!(warning.starts_with("psfilter: no symbols for /absent"), "{warning}");
    assert_eq!(run("--quiet in").stdout(), records);
    let strict = run("--quiet --strict in").run();
    assert_eq!((strict.status, strict.text()), (1, records));
    assert_eq!(strict.stderr, "psfilter: failing because of --strict and 1 warning\n");
    assert_contains(&run("in in in in in in in").warns().1, "2 more warnings about symbols");
}

#[test]
fn a_failure_of_the_reader_is_that_of_the_tool() {
    for (len, has_samples) in [("20", false), ("-100", true)] {
        let run = |tool| script(&format!("head -c {len} $R/pipe.data > cut; {tool}")).run();
        let named = run("psfilter --quiet cut $R/two.data");
        let piped = run("pscat-import --quiet cut $R/two.data");
        assert_eq!((named.status, named.text()), (1, piped.text()));
        assert_eq!(named.stderr, piped.stderr.replace("pscat-import", "psfilter"));
        assert_eq!(named.text().contains("loss=cut"), has_samples);
    }
}

#[test]
fn a_reader_that_dies_leaves_the_mark_of_a_cut() {
    let line = record("stack=main");
    let outcome = with_importer(&format!("printf %s '{line}'; kill -9 $$"), "./psfilter in").run();
    let mark = record("value=0 count=0 event=lost tags=loss=cut");
    assert_eq!((outcome.status, outcome.text()), (1, line + &mark));
    assert_contains(&outcome.stderr, "psfilter: in: pscat-import did not finish (signal: 9");
    let absent = with_importer("", "rm pscat-import; ./psfilter in").fails(1);
    assert_contains(&absent, "psfilter: in: cannot run pscat-import to read it: No such file");
}

#[test]
fn a_closed_pipe_ends_the_reader_too() {
    let body = format!("echo $$ > pid; trap '' PIPE; while :; do printf %s '{}'; done", record(""));
    let text = "./psfilter in | head -n 1; test ! -e /proc/$(cat pid)";
    assert_eq!(with_importer(&body, text).stdout(), record(""));
}

#[test]
fn a_signal_to_the_tool_alone_ends_the_reader_too() {
    // The reader cannot end by itself: the part of the recording that it waits for never comes.
    let text = r#"set -m; cp -R $R/threads.data in; chmod -R u+w in; rm in/data.0; mkfifo in/data.0
        pscat-top in & tool=$!
        exec 3> in/data.0; reader=$(xargs < /proc/$tool/task/$tool/children)
        kill -$1 $tool; wait $tool || echo $?
        for _ in $(seq 1000); do grep -qs '^State:.[^Z]' /proc/$reader/status || exit 0; sleep 0.01; done
        exit 1"#;
    for (signal, status) in [("INT", "130\n"), ("KILL", "137\n")] {
        let outcome = script(text).arg(signal).run();
        assert_eq!((outcome.status, outcome.text().as_str()), (0, status), "{}", outcome.stderr);
    }
}

#[test]
fn a_profile_in_a_pipe_is_refused_with_the_command_that_reads_it() {
    let message = script("pscat-top < <(cat $R/two.data)").fails(1);
    assert_contains(&message, "`... | pscat-data | pscat-top`");
    assert_contains(&script("pscat-top <(cat $R/two.data)").fails(1), "| pscat-top`");
}

#[test]
fn an_edited_record_is_not_taken_for_a_folded_stack() {
    let line = record("stack=main|tags=run=night 12");
    let edited = format!("# a comment\n{}", line.replace("cycles", "\"cycles\""));
    assert_eq!(sh("psfilter in").file("in", edited).stdout(), line);
}

#[test]
fn a_message_names_no_line_of_records_that_nobody_has_seen() {
    let message = sh("psfilter --cpu 1 in").file("in", "main;work 3\n").fails(1);
    assert!(message.starts_with("psfilter: in: "), "{message}");
}
