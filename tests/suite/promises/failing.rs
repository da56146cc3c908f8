//! Bad input and failing output give the right answer, or one line that names the cause.

use super::inputs::{gzip, zstd};
use super::tools::{Syntax, TOOLS, text_tools};
use crate::util::{assert_contains, record};

#[test]
fn empty_input_gives_an_empty_answer_or_says_so() {
    for tool in TOOLS {
        let outcome = tool.sh("TOOL in").file("in", "").run();
        match outcome.status {
            0 => assert!(
                !outcome.text().contains("work") && outcome.stderr.lines().count() <= 1,
                "{tool:?}"
            ),
            _ => tool.assert_fails(&outcome, &["empty", "no samples", "no records"]),
        }
    }
}

#[test]
fn input_cut_at_any_byte_is_never_passed_off_as_whole() {
    for tool in TOOLS {
        let good = tool.format.good();
        // Every byte of a text, and a spread of them in a recording.
        let cuts: Vec<usize> = (1..good.len()).step_by(good.len() / 500 * 4 + 1).collect();
        let list: Vec<String> = cuts.iter().map(usize::to_string).collect();
        let script = format!(
            "for len in {}; do head -c $len in > cut; s=0; TOOL cut > /dev/null 2> err || s=$?
                mapfile lines < err; echo $s ${{#lines[@]}}; done",
            list.join(" ")
        );
        for (line, len) in tool.sh(&script).stdout().lines().zip(cuts) {
            let last = good[..len].rsplit(|&byte| byte == b'\n').next().unwrap();
            let still_parses = match tool.format {
                _ if last.is_empty() || good[len] == b'\n' => tool.format != Syntax::PerfData,
                Syntax::Records | Syntax::Syscalls | Syntax::Spans => {
                    last.iter().filter(|&&byte| byte == b'\t').count() == 15
                }
                Syntax::PerfScript => last.ends_with(b"cycles:") || last.trim_ascii().is_empty(),
                Syntax::Folded => last.last().unwrap().is_ascii_digit(),
                Syntax::Allocations => true,
                Syntax::Timers | Syntax::PerfData => false,
            };
            let is_fine = match line.split_once(' ').unwrap() {
                ("0", "0") => still_parses,
                ("0" | "1", lines) => lines != "0",
                _ => false,
            };
            assert!(is_fine, "{tool:?} cut at {len}: status and lines of error are {line}");
        }
    }
}

#[test]
fn an_unreadable_file_is_reported_and_the_rest_are_read() {
    for tool in TOOLS.iter().filter(|tool| !tool.takes_runs()) {
        let outcome = tool.sh("mkdir dir; TOOL --quiet missing in dir").run();
        assert_eq!((outcome.status, &outcome.stdout), (1, &tool.answer()), "{tool:?}");
        let name = tool.name();
        assert_eq!(outcome.stderr.lines().count(), 2, "{}", outcome.stderr);
        assert_contains(
            &outcome.stderr,
            &format!("{name}: missing: No such file or directory\n{name}: dir: "),
        );
    }
}

#[test]
fn a_damaged_compressed_stream_is_an_error() {
    for tool in TOOLS {
        for (name, whole) in
            [("gzip", gzip(&tool.format.good())), ("zstd", zstd(&tool.format.good()))]
        {
            let mut flipped = whole.clone();
            flipped[whole.len() - 2] ^= 0x10;
            for bytes in [&whole[..whole.len() / 2], &whole[..whole.len() - 1], &flipped] {
                tool.assert_fails(&tool.sh("TOOL --quiet in").file("in", bytes).run(), &[name]);
            }
        }
    }
}

#[test]
fn a_malformed_record_is_an_error_with_its_place() {
    for tool in TOOLS.iter().filter(|tool| tool.format == Syntax::Records) {
        let input = [Syntax::Records.good(), record("value=12x").into()].concat();
        tool.assert_fails(
            &tool.sh("TOOL in").file("in", input).run(),
            &["in:3: value is not a number"],
        );
    }
}

#[test]
fn a_full_disk_is_an_error() {
    for tool in TOOLS {
        tool.assert_fails(&tool.sh("TOOL --quiet in > /dev/full").run(), &["No space left"]);
    }
}

#[test]
fn a_closed_pipe_ends_a_tool_silently() {
    // The reader has gone before the tool starts, so even a short output meets a closed pipe.
    let script = "mkfifo gone; { cat gone; TOOL --quiet in; } | { exec <&-; : > gone; }";
    for tool in TOOLS {
        tool.sh(script).stdout();
    }
    for tool in text_tools() {
        tool.sh(script).file("in", tool.format.many()).stdout();
    }
}
