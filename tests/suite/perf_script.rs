//! pscat on captured and hand-made `perf script` text.

use crate::util::{assert_contains, cut, data, files, read, sh};

const APP: &str = "app  8729   476.177236:    1001001 cpu-clock: \n";
const WORK: &str = "\t            11f8 work+0x1e (/usr/bin/app)\n";
const MAIN: &str = "\t            13df main+0xbd (/usr/bin/app)\n";

/// Some columns of the records for `text`, which must be read without a word.
#[track_caller]
fn columns(text: &str, columns: &[usize]) -> Vec<String> {
    cut(&sh("pscat").stdin(text).stdout(), columns)
}

#[test]
fn every_case_gives_its_records_however_it_was_pasted() {
    let pastes =
        ["cat", "expand", r"tr '\t' ' '", "sed 's/^/    /'", r"sed 's/^/\t/'", "sed 's/ *$//'"];
    for case in files(data("perf-script"), ".txt") {
        let wanted = read(case.with_extension("rec"));
        for paste in pastes {
            let outcome = sh(format!(r#"{paste} < "$1" | pscat"#)).arg(&case).run();
            assert_eq!((outcome.status, outcome.text()), (0, wanted.clone()), "{paste} {case:?}");
            assert!(
                outcome.stderr.lines().all(|line| line.contains("perf lost samples")),
                "{}",
                outcome.stderr
            );
        }
    }
}

#[test]
fn fields_before_the_event_are_told_from_the_name() {
    for (line, wanted) in [
        ("       a  5383   1    85.292086:     250000 cpu-clock: ", "85.292086 1 - 5383 250000 a"),
        (
            "worker 1  5383/5384   12    85.292086:     250000 cpu-clock: ",
            "85.292086 12 5383 5384 250000 worker 1",
        ),
        (
            "a  5383 [001] U     2026-01-02 05:03:32.025844    85.292086:     250000 cpu-clock: ",
            "85.292086 1 - 5383 250000 a",
        ),
        (
            "VM: 1234 VCPU:001 guest  5383 [001] G        85.292086:     250000 cycles: ",
            "85.292086 1 - 5383 250000 guest",
        ),
        (":-1  4120/-1    [001]     1.000001:          2 cycles: ", "1.000001 1 4120 -1 2 :-1"),
        ("worker 12    85.292086:     250000 cpu-clock: ", "85.292086 - - - 250000 worker 12"),
        ("v 1.5: x  5383    85.292086: cycles: ", "85.292086 - - 5383 1 v 1.5: x"),
        ("a: b  5383     250000 cycles: ", "- - - 5383 250000 a: b"),
        ("K  5383    85.292086: cycles: ", "85.292086 - - 5383 1 K"),
        ("db 7 1.5: 100 cycles:", "1.5 - - 7 100 db"),
        (
            "a very long name: 2\t61/62 [000] 5120.004300: 9 cpu-clock:",
            "5120.004300 0 61 62 9 a very long name: 2",
        ),
        ("old\t61 [002] 5120.4017:\t\t250000 cpu-cycles:", "5120.004017 2 - 61 250000 old"),
    ] {
        assert_eq!(columns(&format!("{line}\n{WORK}\n"), &[1, 2, 3, 4, 5, 8]), [wanted], "{line}");
    }
}

#[test]
fn the_frame_of_a_one_line_sample_is_found_among_other_fields() {
    let frame = "     559db3953167 work+0x2e (/usr/bin/app)";
    for (before, after) in [
        ("               0", ""),
        ("    7fd4ff3abe40 table+0x8 (/usr/lib/libc.so.6)", ""),
        (
            "      1e05080021 |OP N/A|LVL N/A or N/A|SNP N/A|TLB N/A|LCK N/A|BLK  N/A               0",
            "",
        ),
        ("  call                  ", " =>     559db3953200 callee+0x0 (/usr/bin/app)"),
        ("", " ABI:2    AX:0x1f    SP:0x7ffcef3dc528  ilen: 3 insn: 48 89 c8"),
        ("", "               0 N/A 4K"),
        ("", "\t IPC: 0.52 (12/23) "),
        ("", " 0x401000/0x401020/P/-/-/3  0x401000/0x401020/M/-/-/1 "),
        ("", " 0x401000 (/usr/bin/app)/0x401020 (/usr/bin/app)/P/-/-/3/COND/- "),
        ("", " work+0x1/main+0x2/P/-/-/3 "),
        ("", "\n|5        return x;"),
    ] {
        let line = format!(
            "             app  5383    85.292086:     250000 cycles: {before}{frame}{after}\n"
        );
        assert_eq!(
            columns(&line.repeat(2), &[12, 13, 14, 16]),
            ["work /usr/bin/app 559db3953167+0x2e -"; 2],
            "{line}"
        );
    }
}

#[test]
fn a_trailer_ends_a_call_chain_and_is_not_a_frame() {
    for trailer in [
        "               0 N/A 4K",
        " 0x401000/0x401020/P/-/-/3 \n\twork+12:\n\t00000000004004e0\tinsn: 48 89 c8\t# PRED",
        "      BPF output: 0000: 48 65 6c 6c  Hell\n                  0008: 6f 00        o.",
        " =>     559db3953200 callee+0x0 (/usr/bin/app)",
        "\n|5        return x;",
    ] {
        assert_eq!(
            columns(&format!("{APP}{WORK}{MAIN}{trailer}\n").repeat(2), &[12]),
            ["main;work"; 2],
            "{trailer}"
        );
    }
}

#[test]
fn symbols_and_files_are_split_where_perf_joined_them() {
    for (printed, wanted) in [
        ("f+0x1 (/usr/bin/app (deleted))", "f /usr/bin/app (deleted) 1000+0x1"),
        ("f+0x1 (/usr/bin/app (deleted)+0x1000)", "f /usr/bin/app (deleted) 1000+0x1"),
        ("f+0x1 (/opt/:-)/app)", "f /opt/:-)/app 1000+0x1"),
        ("Vec::operator++0x41 (/a)", "Vec::operator+ /a 1000+0x41"),
        ("g+0x10+0x2 (/a)", "g+0x10 /a 1000+0x2"),
        (
            "block (2 levels) in x+0x1 (/tmp/perf-1.map)",
            "block (2 levels) in x /tmp/perf-1.map 1000+0x1",
        ),
        ("_start+0xffff018fd5dce000 (/a)", "_start /a 1000+0xffff018fd5dce000"),
        (" (/lib/libc.so)", "[unknown] /lib/libc.so 1000"),
        ("- (/a)", "%2D /a 1000"),
        ("RegExp:\"50%\";\u{1} (/a;b)", "RegExp:%2250%25%22%3B%01 /a%3Bb 1000"),
        ("helper+0x1 (inlined)", "helper [unknown] ~1000+0x1"),
    ] {
        assert_eq!(
            columns(&format!("{APP}\t            1000 {printed}\n\n"), &[12, 13, 14]),
            [wanted]
        );
    }
}

#[test]
fn a_data_address_before_an_empty_chain_is_not_a_frame() {
    let text =
        "app  8863   483.244355:         20 page-faults:     7f431dc33440 [unknown] (//anon)\n\n";
    assert_eq!(columns(text, &[5, 12]), ["20 -"]);
}

#[test]
fn a_frame_is_taken_off_the_end_of_a_payload_only_without_a_chain() {
    let line = "a  5622 [000]    87.504986: kmem:kfree: ptr=(nil) ffffffff823e9b3e";
    let one_line = format!("               {line} kfree ([kernel.kallsyms])\n");
    assert_eq!(columns(&one_line, &[12, 16]), ["kfree trace=ptr=(nil)"]);
    assert_eq!(
        columns(&format!("{line}\n{WORK}\n"), &[12, 16]),
        ["work trace=ptr=(nil) ffffffff823e9b3e"]
    );
}

#[test]
fn old_simpleperf_frames_and_tracing_data_are_read() {
    let text = "app\t61 [002] 5120.004017:\t\t1 kmem:kmalloc:\n\
        ffffffc000085a10\tkmalloc ([kernel.kallsyms])\n      7b21e4a6c0\tmain (/system/bin/app)\n\
        \ttracing data:\n\t\tbytes_alloc : 64\n\t\tgfp_flags : 3\n\n";
    let records = sh("pscat --weight bytes_alloc").stdin(text).stdout();
    assert_eq!(cut(&records, &[5, 12, 16]), ["64 main;kmalloc trace=bytes_alloc=64 gfp_flags=3"]);
}

#[test]
fn a_message_from_perf_costs_nothing_wherever_it_lands() {
    const LOSS: &str = "-\t-\t-\t-\t0\t0\tlost\t-\t-\t-\t-\t-\t-\t-\t-\tloss=overflow\n";
    let clean = format!("{APP}{WORK}{MAIN}\n").repeat(2);
    let wanted = sh("pscat").stdin(&clean).stdout();
    for (message, losses) in [
        ("Failed to open /usr/lib/libold.so, continuing without symbols\n", 0),
        ("Warning:\nProcessed 812 events and lost 3 chunks!\n\nCheck IO/CPU overload!\n\n", 1),
        ("Warning:\n3 out of order events recorded.\n", 0),
    ] {
        let mut script = sh("pscat cut-*");
        for at in 0..=clean.len() {
            script = script
                .file(&format!("cut-{at:03}"), [&clean[..at], message, &clean[at..]].concat());
        }
        let outcome = script.run();
        assert_eq!(
            (outcome.status, outcome.text()),
            (0, (wanted.clone() + &LOSS.repeat(losses)).repeat(clean.len() + 1)),
            "{}",
            outcome.stderr
        );
        assert_eq!(outcome.stderr.lines().count(), 6 * losses, "{}", outcome.stderr);
    }
}

#[test]
fn stray_text_is_reported_and_the_sample_stays_whole() {
    let text = format!("{APP}{WORK}bad thing happened\n\nWhat now?\n{MAIN}\n{APP}{WORK}\n");
    let (records, warnings) = sh("pscat").stdin(&text).warns();
    assert_eq!(cut(&records, &[12]), ["main;work", "work"]);
    assert_contains(
        &warnings,
        "pscat: <stdin>:3: skipping a line that is not part of a sample: \"bad thing",
    );
    assert_contains(&warnings, "<stdin>:5:");
    assert_contains(&sh("pscat --strict").stdin(&text).fails(1), "--strict");
    assert_eq!(sh("pscat --quiet").stdin(&text).stdout(), records);
}

#[test]
fn frames_whose_first_line_is_gone_are_reported() {
    let (records, warnings) = sh("pscat").stdin(format!("{MAIN}\n{APP}{WORK}\n")).warns();
    assert_eq!(cut(&records, &[12, 16]), ["work -", "- loss=overflow;missed=1"]);
    assert_contains(&warnings, "<stdin>:1:");
}

#[test]
fn lost_events_are_reported_with_their_line() {
    let (_, warning) = sh("pscat < $DATA/perf-script/side-band-records.txt").warns();
    assert_contains(&warning, "<stdin>:14: perf lost samples: \"PERF_RECORD_LOST lost 36\"");
}

#[test]
fn a_last_line_that_is_cut_short_is_never_misread() {
    let whole = format!("{APP}{WORK}\n");
    for line in [APP, WORK] {
        let start = if line == APP { whole.clone() } else { format!("{whole}{APP}{MAIN}") };
        let first = line.len() - line.trim_start().len() + 1;
        for len in first..line.trim_end().len() {
            let (records, warning) = sh("pscat").stdin(format!("{start}{}", &line[..len])).warns();
            let mut wanted = vec!["1001001 work -", "0 - loss=cut"];
            if line == WORK {
                wanted.insert(1, "1001001 [truncated];main -");
            }
            assert_eq!(cut(&records, &[5, 12, 16]), wanted, "{len}");
            assert_contains(&warning, &format!("<stdin>:{}:", start.lines().count() + 1));
            assert_contains(&warning, "cut short");
        }
    }
}

#[test]
fn text_without_a_sample_fails_in_one_line() {
    for (text, wanted) in [
        ("hello world\nWarning: nothing\n1234\n", "<stdin>:1: no samples"),
        ("error 12345 occurred: badly\n", "no samples"),
        ("# ========\n# captured on: today\n# ========\n#\n", "no samples"),
        ("PERFILE2h\0\0\0\0\0\0\0", "this is a perf.data file"),
        (&read(data("perf-script/header.rec")), "already a record stream"),
        ("app;main;work 12\n", "folded stacks"),
        (&read(data("alloc/tracks_alloc.log")), "alloc-fold"),
    ] {
        let message = sh("pscat").stdin(text).fails(1);
        assert_contains(&message, wanted);
        assert_eq!(message.lines().count(), 1, "{message}");
    }
    assert_eq!(sh("pscat").stdout(), "");
}

#[test]
fn a_lone_id_can_be_the_pid() {
    let text = format!("{APP}\napp  8729/8730    476.177236: cpu-clock: \n\n");
    assert_eq!(cut(&sh("pscat --id pid").stdin(text).stdout(), &[3, 4]), ["8729 -", "8729 8730"]);
}

#[test]
fn tags_follow_the_payload_and_are_encoded() {
    let records = sh(
        "pscat --tag host=web1 --tag 'note=a;b=c' $DATA/perf-script/tracepoint-no-callchain.txt",
    );
    let wanted = ["trace=brk: 0x00000000;host=web1;note=a%3Bb=c", "host=web1;note=a%3Bb=c"];
    assert_eq!(cut(&records.stdout(), &[16])[1..], wanted);
    assert_contains(&sh("pscat --tag host").fails(2), "KEY=VALUE");
    assert_contains(&sh("pscat --tag a=1 --tag a=2").fails(2), "only once");
}

#[test]
fn the_weight_can_come_from_the_payload() {
    let sample = |event: &str| format!("               a  5622 [000]    87.504986: {event}\n");
    let kmalloc = sample("kmem:kmalloc: bytes_req=40 bytes_alloc=64 gfp_flags=GFP_KERNEL");
    let read = sample("syscalls:sys_enter_read: fd: 0x00000003, count: 0x00000340");
    assert_eq!(cut(&sh("pscat --weight bytes_alloc").stdin(&kmalloc).stdout(), &[5]), ["64"]);

    let (records, warning) = sh("pscat --weight count").stdin(format!("{kmalloc}{read}")).warns();
    assert_eq!(cut(&records, &[5]), ["1", "832"]);
    assert_contains(&warning, "\"kmem:kmalloc\" without the field \"count\"");
    assert_contains(
        &sh("pscat --weight bytes").stdin(&kmalloc).fails(1),
        "\"bytes_alloc\", \"bytes_req\"",
    );
    assert_contains(
        &sh("pscat --weight gfp_flags").stdin(&kmalloc).fails(1),
        "<stdin>:1: \"gfp_flags\" is",
    );
}

#[test]
fn a_period_too_large_for_a_record_is_an_error() {
    let text = "app  8729   476.177236: 18446744073709551615 cycles: \n\n";
    assert_contains(&sh("pscat").stdin(text).fails(1), "<stdin>:1: the period");
}

#[test]
fn samples_of_a_live_stream_come_out_while_it_is_open() {
    let one_line = "             app  8791   477.275577:    1001001 cpu-clock:      5564df0d21f8 work+0x1e (/a)\n";
    for text in [format!("{APP}{WORK}\n"), one_line.to_string()] {
        // The writer keeps the pipe open until the record has arrived.
        let script = "mkfifo seen; { cat; cat seen; } | pscat | psfilter | { timeout 60 head -n 1; : > seen; }";
        assert_eq!(cut(&sh(script).stdin(text).stdout(), &[12]), ["work"]);
    }
}
