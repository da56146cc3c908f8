//! alloc-fold: report files, logs, and the three outputs.

use std::collections::BTreeMap;

use crate::util::{self, Script, assert_contains, cut, data, read, sh};
use pscat::read::alloc::{Choice, Kind, Reports};

const KINDS: [&str; 6] = ["alloc", "atMaxActual", "added", "dealloc", "churn", "churnalloc"];

/// A script that runs among the reports.
fn run(script: &str) -> Script {
    sh(format!("cd \"$DATA\"/alloc; {script}"))
}

fn fold(report: &str) -> Script {
    sh("alloc-fold").stdin(report)
}

/// A log's message with one allocation in `function`.
fn message(header: &str, ending: &str, function: &str) -> String {
    format!(
        "%MSG-s {header}\n{ending}\nAll allocations\ncount 1 actual 8\n   0# {function} \n%MSG\n"
    )
}

fn measured(name: &str, function: &str) -> String {
    message("IntrusiveAllocProfiler:", &format!("Ending tracing for \"{name}\"."), function)
}

/// Each line of cases.jsonl is a run of edmAllocProfilerFoldStacks.py.
#[test]
fn verbatim_is_the_scripts_output_and_the_default_is_the_right_one() {
    for line in read(data("alloc/cases.jsonl")).lines() {
        let case: serde_json::Value = serde_json::from_str(line).unwrap();
        let file = |key: &str| case[key].as_str().map(|path| read(data("alloc").join(path)));
        let quantity = case["quantity"].as_str().map_or(String::new(), |name| format!("-q {name}"));
        let command = format!("alloc-fold {quantity} {}", case["input"]);
        let (verbatim, folded) = (run(&format!("{command} --verbatim")).run(), run(&command).run());
        assert_eq!(verbatim.text(), file("stdout").unwrap_or_default(), "{command}");
        assert_eq!([case["exit"].clone(), case["exit"].clone()], [verbatim.status, folded.status]);
        if let Some(corrected) = file("corrected") {
            assert_eq!((folded.text(), folded.stderr.as_str()), (corrected.clone(), ""));
            let through_records = format!("{command} --records | pscat-fold --raw");
            assert_eq!(run(&through_records).stdout(), corrected, "{command}");
        }
    }
}

#[test]
fn a_missing_or_inconsistent_quantity_fails_with_its_line() {
    let message = run("alloc-fold -q requested error_missing_later.log").fails(1);
    assert_contains(&message, "error_missing_later.log:4: quantity \"requested\" not found");
    let message = run("alloc-fold error_first_quantity.log").fails(1);
    assert_contains(&message, "error_first_quantity.log:4: inconsistent first quantity");
    let damaged = "count 1 actual 8\n 0# f\ncount x actual 8\n 0# g\n";
    assert_contains(&fold(damaged).fails(1), ":3: inconsistent first quantity");
    assert_contains(&fold("count 18446744073709551616\n").fails(1), "does not fit in 64 bits");
}

#[test]
fn odd_frames_are_named_right() {
    let wanted = "[unknown] 96\ndeep();deep() 18446744073709551615\nfit;[unknown];[unknown] 24\n\
        größe(int);<[u8: 32] as core::fmt::Debug>::fmt 72\nmain;[unknown] 48\n";
    assert_eq!(run("alloc-fold -q actual edge_frames.log").stdout(), wanted);
    for (entry, name) in [
        ("f<(lambda at a.cc:3:9)>() at /look at this/a.cc:4 ", "f<(lambda at a.cc:3:9)>()"),
        ("f<(lambda at a.cc:3:9)> ", "f<(lambda at a.cc:3:9)>"),
        ("  at at a.c:1 ", "at"),
        ("     at /look at this/a.c:1 ", "[unknown]"),
        (" operator[] [0x1f] ", "operator[]"),
        (" f[abi:cxx11] ", "f[abi:cxx11]"),
        ("f at at :0", "f"),
        ("stub 2 at :0 ", "stub_2"),
    ] {
        assert_eq!(fold(&format!("count 1\n   0# {entry}\n")).stdout(), format!("{name} 1\n"));
    }
}

#[test]
fn invalid_utf8_is_kept() {
    for flags in ["", "--verbatim", "--records -q count | pscat-fold --raw"] {
        let output = run(&format!("alloc-fold error_latin1.log {flags}")).bytes();
        assert!(output.windows(9).any(|it| it == b"gr\xf6\xdfe() 1"), "{flags}");
    }
}

#[test]
fn stray_text_warns_and_costs_no_frame() {
    let (output, warning) = run("alloc-fold edge_text_in_record.log").warns();
    assert_eq!(output, "main;operator new(unsigned long) 2\n");
    assert_contains(&warning, "edge_text_in_record.log:3: skipping a line");
    let (output, warnings) = fold("count 2\nEvent 4\n 0# f\nEvent 5\n 1# main\nEvent 6\n").warns();
    assert_eq!((output.as_str(), warnings.lines().count()), ("main;f 2\n", 3));
    run("alloc-fold --strict edge_text_in_record.log").fails(1);
}

#[test]
fn frames_without_a_record_join_no_other() {
    let (output, warning) = fold("count 2\n 0# f\n 0# g\n 1# h\ncount 1\n 0# i\n").warns();
    assert_eq!(output, "f 2\ni 1\n");
    assert_eq!(warning.lines().count(), 1);
    assert_contains(&warning, ":3: skipping frames that have no record");
}

#[test]
fn quantities_may_have_any_name() {
    let report = "bytes 5 calls 1\n 0# f\nbytes 6 calls 2\n";
    assert_eq!(fold(report).stdout(), "[unknown] 6\nf 5\n");
}

#[test]
fn each_report_of_a_log_reads_like_its_file() {
    let noise = "Begin processing the 1st record. Run 1, Event 1 on stream 0";
    for kind in KINDS {
        for flags in ["-q actual", "--verbatim", "--records"] {
            let log = format!("(echo {noise}; cat messages.log; echo {noise})");
            let from_log = run(&format!("{log} | alloc-fold --kind {kind} {flags}")).stdout();
            assert_eq!(from_log, run(&format!("alloc-fold {flags} tracks_{kind}.log")).stdout());
        }
    }
}

#[test]
fn different_reports_are_never_added_together() {
    for flags in ["", "--verbatim", "--records"] {
        let outcome = run(&format!("alloc-fold {flags} messages.log")).run();
        assert_eq!((outcome.status, outcome.text().as_str()), (1, ""));
        let holds = format!("{} of \"Track building\"; choose one with --kind", KINDS.join(", "));
        assert_contains(&outcome.stderr, &holds);
    }
    assert_contains(&run("alloc-fold tracks_*.log").fails(1), "choose one with --kind");
    let chosen = run("alloc-fold --kind churn tracks_*.log").stdout();
    assert_eq!(chosen, run("alloc-fold tracks_churn.log").stdout());
    run("cat tracks_alloc.log messages.log | alloc-fold --kind alloc").fails(1);
    assert_contains(&run("cat tracks_a*.log | alloc-fold").warns().1, "another report starts");
}

#[test]
fn a_measurement_is_chosen_by_name_and_then_by_number() {
    let module = "ModuleAllocProfiler:  Fitter:fit  01-Jan-2026 12:00:00 UTC Run: 1";
    let log = [
        measured("a", "f"),
        measured("say \"b\"", "g"),
        measured("a", "h"),
        message(module, "Ending tracing.", "i"),
    ];
    let run = |flags: &str| sh(format!("alloc-fold --kind alloc {flags}")).stdin(log.concat());
    let names = r#""Fitter:fit", "a", "say "b""; choose one with --measurement"#;
    assert_contains(&run("").fails(1), names);
    assert_eq!(run("--measurement 'say \"b\"'").stdout(), "g 1\n");
    assert_eq!(run("--measurement Fitter:fit").stdout(), "i 1\n");
    assert_contains(&run("--measurement a").fails(1), "\"a\" was measured 2 times");
    assert_eq!(run("--measurement a --nth 2").stdout(), "h 1\n");
    assert_eq!(run("--measurement a --nth all").stdout(), "f 1\nh 1\n");
    assert_contains(&run("--measurement a --nth 3").fails(1), "--nth is 3");
    assert_contains(&run("--measurement c").fails(1), "no such report; the input holds alloc of");
}

#[test]
fn a_log_that_lacks_the_records_says_so() {
    let message = run("alloc-fold --kind added messages_saved.log").fails(1);
    assert_contains(&message, ":8: this report was saved in \"tracks_added.log\"");
    assert_contains(&run("alloc-fold messages_saved.log").fails(1), "tracks_churn.log");
    assert_contains(&run("head -3 messages.log | alloc-fold").fails(1), "holds no allocation");
    let cut_short = run("head -20 messages.log | alloc-fold --kind alloc").warns().1;
    assert_contains(&cut_short, "the log ends inside the report");
}

#[test]
fn records_carry_every_quantity_with_sources_and_addresses() {
    let report = "# fit\ncount 2 actual 48\n   0#  new [0x1f] \n   1#  main at a;b.c:9 [0x2e] \n";
    let output = sh("alloc-fold --records --tag host=a r_added.log").file("r_added.log", report);
    let rest = "main;new 2e;1f a%3Bb.c:9;- kind=added;measurement=fit;host=a";
    let wanted = [format!("2 2 count {rest}"), format!("48 2 actual {rest}")];
    assert_eq!(cut(&output.stdout(), &[5, 6, 7, 12, 14, 15, 16]), wanted);
    let message = run("alloc-fold --records edge_frames.log").fails(1);
    assert_contains(&message, "edge_frames.log:15: \"actual\" is 18446744073709551615, too large");
}

#[test]
fn the_wrong_kind_of_file_names_the_right_tool() {
    assert_contains(&fold("main;f 3\n").fails(1), "pscat-unfold");
    assert_contains(&fold(&util::record("stack=f")).fails(1), "already a record stream");
    assert_contains(&run("alloc-fold ../perf-script/inlined.txt").fails(1), "perf script text");
    let outcome = sh("alloc-fold notes -").file("notes", "some notes\n").stdin("count 1\n").run();
    assert_eq!((outcome.status, outcome.text().as_str()), (1, "[unknown] 1\n"));
}

#[test]
fn random_reports_add_up_exactly_even_when_they_spill() {
    let mut rng = fastrand::Rng::with_seed(5);
    let (mut report, mut sums) = (String::new(), BTreeMap::<String, u128>::new());
    for _ in 0..4000 {
        let names: Vec<String> =
            (0..rng.usize(1..5)).map(|_| format!("f{}", rng.u8(..9))).collect();
        let value = rng.u64(1..);
        report += &format!("count {value}\n");
        for (index, name) in names.iter().rev().enumerate() {
            let place = ["", " at :0", " at a.c:7", " [0x1f]", " at a.c:8 [0x2e]"][rng.usize(..5)];
            report += &format!("{index:4}# {name:>4}{place} \n");
        }
        *sums.entry(names.join(";")).or_default() += u128::from(value);
    }
    let wanted: String = sums.iter().map(|(stack, sum)| format!("{stack} {sum}\n")).collect();
    assert!(fold(&report).stdout() == wanted);
    assert!(sh("alloc-fold --memory 32K").stdin(&report).stdout() == wanted);
}

#[test]
fn damaged_input_is_read_or_refused_with_its_place() {
    let mut rng = fastrand::Rng::with_seed(7);
    let files = util::files(data("alloc"), ".log");
    for _ in 0..1000 {
        let mut bytes = std::fs::read(&files[rng.usize(..files.len())]).unwrap();
        for _ in 0..rng.usize(1..20) {
            let at = rng.usize(..=bytes.len());
            let pieces = ["", "\n", " at ", "(", "0#", ":1", "[0x", "]", "%MSG", "count -", "_"];
            let end = bytes.len().min(at + rng.usize(..40));
            bytes.splice(at..end, pieces[rng.usize(..pieces.len())].bytes());
        }
        let input = pscat::Input::new("damaged", std::io::Cursor::new(bytes)).on_warning(|_| {});
        let mut reports = Reports::new(Choice { kind: Kind::named(b"alloc"), ..Choice::default() });
        let result = reports.read(input, |trace| {
            assert!(trace.entries().all(|entry| !entry.name.is_empty()));
            Ok(())
        });
        assert!(result.is_ok() || result.unwrap_err().to_string().starts_with("damaged:"));
    }
}

#[test]
fn a_report_that_ends_in_mid_line_gets_a_warning() {
    let whole = "count 1 actual 8\n   0# new \n   1# main ";
    assert_eq!(fold(whole).stdout(), "main;new 1\n");
    for end in ["\n   2# _sta", "\ncount 20"] {
        assert_contains(&fold(&format!("{whole}{end}")).warns().1, ":4: the report ends in");
    }
}

#[test]
fn a_report_file_has_no_second_measurement() {
    assert_contains(&run("alloc-fold --nth 2 tracks_alloc.log").fails(1), "holds only one");
}
