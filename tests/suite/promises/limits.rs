//! Large inputs, large numbers and scarce resources.

use super::tools::{Kind, Syntax, TOOLS, of_kind, text_tools};
use crate::util::assert_contains;

#[test]
fn a_huge_line_is_refused_without_being_held() {
    for tool in TOOLS {
        let script = "{ head -c 200000000 /dev/zero | tr '\\0' a || :; } 2> /dev/null | (ulimit -v 150000; TOOL -)";
        let cause = match tool.name() {
            "pscat-data" => "perf.data",
            "pscat-import" => "--from",
            _ => "16 MiB",
        };
        tool.assert_fails(&tool.sh(script).run(), &[cause]);
    }
}

#[test]
fn a_huge_sample_of_short_lines_is_refused_too() {
    let lines = [
        (Syntax::PerfScript, "app 1 1.000000: cycles:", "\t            11f8 LONG (/bin/app)"),
        (Syntax::Allocations, "count 1", "   1# LONG at app.cc:1"),
    ];
    for (format, first, frame) in lines {
        let frame = frame.replace("LONG", &"f".repeat(1000));
        let script = format!(
            "{{ echo '{first}'; yes '{frame}' | head -c 200000000 || :; }} 2> /dev/null | (ulimit -v 150000; TOOL)"
        );
        for tool in TOOLS.iter().filter(|tool| tool.format == format) {
            tool.assert_fails(&tool.sh(&script).run(), &["16 MiB"]);
        }
    }
}

#[test]
fn a_stack_of_100_000_frames_is_read_whole_or_meets_a_stated_limit() {
    let stack: Vec<&str> =
        ["even", "odd"].into_iter().cycle().take(99_999).chain(["bottom"]).collect();
    for tool in text_tools() {
        let outcome = tool.sh("TOOL in").file("in", tool.format.write([(stack.clone(), 3)])).run();
        if tool.format == Syntax::Timers {
            tool.assert_fails(&outcome, &["limit"]);
            continue;
        }
        assert_eq!((outcome.status, outcome.stderr.as_str()), (0, ""), "{tool:?}");
        assert_contains(&outcome.text(), "bottom");
        if tool.kind == Kind::Stream || tool.name().ends_with("fold") {
            assert!(outcome.text().matches("odd").count() >= 49_999, "{tool:?}");
        }
    }
}

#[test]
fn a_sum_past_64_bits_is_exact_or_an_error() {
    for tool in
        text_tools().filter(|tool| tool.kind != Kind::Stream && tool.format != Syntax::Timers)
    {
        let input = tool.format.write(vec![(vec!["work"], i64::MAX as u64); 3]);
        let outcome = tool.sh("TOOL in").file("in", input).run();
        match outcome.status {
            // A trend's costs are estimates, in floating point. They must not wrap either.
            0 if tool.name() == "pscat-trend" => {
                assert_contains(&outcome.text(), "2.76701161105643")
            }
            0 => assert_contains(&outcome.text(), "27670116110564327421"),
            _ => tool.assert_fails(&outcome, &["64 bits"]),
        }
    }
}

#[test]
fn spilling_changes_no_byte_and_needs_few_descriptors() {
    for tool in of_kind(Kind::Spilling) {
        let run = |script| tool.sh(script).file("in", tool.format.many()).bytes();
        let spilled = run("mkdir tmp; (ulimit -n 16; TMPDIR=tmp TOOL --memory 8K in); rmdir tmp");
        assert!(spilled == run("TMPDIR=missing TOOL in"), "{tool:?}");
    }
}

#[test]
fn a_missing_or_full_temporary_directory_is_named() {
    for tool in of_kind(Kind::Spilling) {
        for setup in ["export TMPDIR=missing", "trap '' XFSZ; ulimit -f 1"] {
            let script = tool.sh(&format!("{setup}; TOOL --memory 8K in"));
            tool.assert_fails(&script.file("in", tool.format.many()).run(), &["TMPDIR"]);
        }
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_kill_during_a_spill_leaves_no_file() {
    let script = "mkdir tmp; mkfifo feed; TMPDIR=$PWD/tmp TOOL --memory 8K feed > /dev/null &
        exec 3> feed; cat in >&3
        timeout 60 sh -c \"until ls -l /proc/$!/fd | grep -q '$PWD/tmp/'; do sleep 0.02; done\"
        kill -9 $!; wait $! 2> /dev/null || echo $?; ls -A tmp";
    for tool in of_kind(Kind::Spilling) {
        let outcome = tool.sh(script).file("in", tool.format.many()).run();
        assert_eq!(outcome.text(), "137\n", "{tool:?}: {}", outcome.stderr);
    }
}
