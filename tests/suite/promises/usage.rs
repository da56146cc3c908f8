//! Flags, exit statuses and messages.

use super::tools::{Kind, Syntax, TOOLS, of_kind};
use crate::util::{assert_contains, record, records, sh, tools};

#[test]
fn help_is_one_screen_with_an_example() {
    for tool in tools() {
        let help = sh(format!("{tool} --help")).stdout();
        assert_eq!(sh(format!("{tool} -h")).stdout(), help);
        assert!(help.lines().count() <= 36, "{help}");
        assert!(help.lines().all(|line| line.chars().count() <= 80), "{help}");
        assert_contains(help.split_once("\nexample").unwrap().1, &tool);
        assert_eq!(
            sh(format!("{tool} --version")).stdout(),
            format!("{tool} {}\n", env!("CARGO_PKG_VERSION"))
        );
    }
}

#[test]
fn pscat_leads_to_every_other_tool() {
    let help = sh("pscat --help").stdout();
    let kit: Vec<&str> =
        help.split_once("The other tools").unwrap().1.split([' ', ',', '\n']).collect();
    for tool in tools().iter().filter(|tool| *tool != "pscat") {
        assert!(kit.contains(&tool.as_str()), "{tool} is not in:\n{help}");
    }
    for (words, tool) in [("top -n 3 x", "pscat-top"), ("filter --cpu 1", "psfilter")] {
        assert_contains(&sh(format!("pscat {words}")).fails(2), &format!("the command is {tool};"));
    }
    let file_called_top = sh("pscat top").file("top", Syntax::PerfScript.good());
    assert_eq!(file_called_top.stdout().lines().count(), 2);
}

#[test]
fn bash_completes_flags() {
    for tool in tools() {
        let function = tool.replace('-', "_");
        let script = format!(
            "source <({tool} --completions bash); _{function} {tool} --stri ''; echo \"$COMPREPLY\""
        );
        assert_eq!(sh(script).stdout(), "--strict\n");
    }
}

#[test]
fn bad_usage_is_one_line_and_status_2() {
    for tool in tools() {
        for flags in
            ["--no-such-flag", "--quiet=yes", "--completions", "--completions ksh", r"$'--\xff\e'"]
        {
            let message = sh(format!("{tool} {flags}")).fails(2);
            assert!(
                message.starts_with(&format!("{tool}: ")) && message.lines().count() == 1,
                "{message}"
            );
            assert!(!message.contains('\x1b'));
        }
    }
}

#[test]
fn every_reader_takes_tags() {
    for tool in
        TOOLS.iter().filter(|tool| !tool.format.is_records() && tool.command != "alloc-fold")
    {
        let tagged = tool
            .sh("TOOL --quiet --tag host=web1 in | psfilter --has-tag host=web1 | wc -l")
            .stdout();
        assert_eq!(tagged, tool.sh("TOOL --quiet in | wc -l").stdout(), "{tool:?}");
    }
}

#[test]
fn warnings_stop_after_five_and_obey_quiet_and_strict() {
    let good = String::from_utf8(Syntax::PerfScript.good()).unwrap();
    let input = good + &"what \x1b[2J is this\n".repeat(12);
    let (_, warnings) = sh("pscat").stdin(&input).warns();
    assert_eq!(
        warnings.lines().nth(5),
        Some("pscat: 7 more warnings about lines that cannot be read")
    );
    assert!(!warnings.contains('\x1b'));
    sh("pscat --quiet").stdin(&input).stdout();
    sh("pscat --strict").stdin(&input).fails(1);
}

#[test]
fn a_summary_of_one_event_names_those_left_out() {
    let input = records([
        "value=70 stack=main;work",
        "event=faults count=3 value=4444 stack=main;elsewhere",
    ]);
    let of_one_event = ["pscat-fold", "pscat-top"];
    for tool in TOOLS
        .iter()
        .filter(|tool| of_one_event.contains(&tool.name()) && !tool.command.contains("merge"))
    {
        let (out, warning) = tool.sh("TOOL").stdin(&input).warns();
        assert!(out.contains("work") && !out.contains("elsewhere"), "{tool:?}");
        assert_contains(&warning, "kept the event \"cycles\" and left out \"faults\" (3 samples)");
        assert_contains(&tool.sh("TOOL --event faults").stdin(&input).stdout(), "elsewhere");
        assert!(!tool.sh("TOOL --event faults --samples").stdin(&input).stdout().contains("4444"));
        assert_eq!(tool.sh("TOOL --quiet").stdin(&input).stdout(), out);
        tool.sh("TOOL --strict").stdin(&input).fails(1);
    }
}

#[test]
fn output_does_not_depend_on_the_run_or_the_locale() {
    for tool in TOOLS {
        let other = tool
            .sh("TOOL --quiet in")
            .env("LC_ALL", "C.UTF-8")
            .env("LANG", "tr_TR.UTF-8")
            .env("TZ", "Asia/Tokyo");
        assert_eq!(other.bytes(), tool.answer(), "{tool:?}");
    }
}

#[test]
fn a_stream_is_passed_on_while_its_input_is_still_open() {
    for tool in of_kind(Kind::Stream).filter(|tool| tool.format != Syntax::PerfData) {
        let script = "mkfifo seen; { cat in; cat seen; } | TOOL | { timeout 60 head -n 1; : > seen; cat > /dev/null; }";
        assert_contains(&tool.sh(script).stdout(), "work");
    }
}

#[test]
fn names_stay_text() {
    let input = record("comm=app|stack=main;=1+1<b>%22%1B[2J");
    for (command, wanted) in [
        ("pscat-top", "=1+1<b>\"[2J"),
        ("pscat-calls", "=1+1<b>\"[2J"),
        ("pscat-diff --base <(pscat-edit --max-depth 1 in)", "=1+1<b>\"[2J"),
        ("pscat-top --format csv", "\"'=1+1<b>\"\""),
        ("pscat-export --format csv", "\"'=1+1<b>\"\""),
        ("pscat-top --format json", r#""=1+1<b>\"\u001b[2J""#),
        ("pscat-calls --format json", r#""=1+1<b>\"\u001b[2J""#),
        ("pscat-export --format jsonl", r#""=1+1<b>\"\u001b[2J""#),
        ("pscat-report", "=1+1&lt;b&gt;&quot;[2J"),
    ] {
        let out = sh(format!("{command} in")).file("in", &input).stdout();
        assert_contains(&out, wanted);
        assert!(command.contains("csv") || !out.contains('\x1b'), "{command}");
    }
}

#[test]
#[ignore = "needs script(1) for a terminal"]
fn a_slow_reader_shows_progress_only_on_a_terminal() {
    for tool in TOOLS.iter().filter(|tool| !tool.format.is_records()) {
        let slow = "{ head -c 20 in; sleep 1.5; tail -c +21 in; } | TOOL - > out";
        let shown = tool.sh(&format!("script -qec '{slow}' /dev/null")).stdout();
        assert_contains(&shown, &format!("\r{}: <stdin>: 0.0 MB read", tool.name()));
        assert!(!tool.sh(slow).run().stderr.contains("MB read"), "{tool:?}");
    }
}
