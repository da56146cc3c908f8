use std::collections::BTreeMap;

use crate::util::{assert_contains, cut, record, sh};

fn unfold(flags: &str, folded: impl AsRef<[u8]>, columns: &[usize]) -> Vec<String> {
    cut(&sh(format!("pscat-unfold {flags}")).stdin(folded).stdout(), columns)
}

#[test]
fn a_line_becomes_a_record_that_counts_its_samples() {
    let out = sh("pscat-unfold --tag host=a").stdin("main;work 12\n").stdout();
    assert_eq!(out, record("value=12 count=12 event=samples stack=main;work tags=host=a"));
}

#[test]
fn other_weights_do_not_claim_to_be_samples() {
    assert_eq!(unfold("--event-name bytes", "a 12", &[5, 6, 7]), ["12 - bytes"]);
    assert_eq!(unfold("--scale 10", "a 12", &[5, 6]), ["120 -"]);
    assert_eq!(unfold("", "a -3\nb 0", &[5, 6]), ["-3 -", "0 0"]);
}

#[test]
fn the_first_frame_can_be_the_thread() {
    let out = unfold("--comm-first", "pool 2;a;b 1\nidle 2\n;a 3\n", &[8, 12]);
    assert_eq!(out, ["pool 2 a;b", "idle -", "- a"]);
}

#[test]
fn marks_become_files_and_inlined_frames() {
    let out = unfold("", "a;b_[j];c_[i];d_[k];e_[w];_[k] 1", &[12, 13, 14]);
    assert_eq!(out, ["a;b;c;d;e_[w];_[k] -;[JIT];;[kernel];-; -;-;~;-;-;-"]);
}

#[test]
fn the_shapes_of_other_profilers_are_read() {
    let cases: [(&[u8], &str); 9] = [
        (b"Thread 1: x;<module> (a.py:9);f (a.py:3) 4", "Thread 1: x;<module>;f"),
        (b"a; b(int, int); c 4", "a;b(int, int);c"),
        (b"a;b; 4", "a;b"),
        (b"a;;b\t4  ", "a;[unknown];b"),
        (b" 4", "-"),
        (b"read;-;sys_read   4", "read;%2D;sys_read"),
        (b"a;worker 2 4", "a;worker 2"),
        (b"100%;\"q\";\xff\tx 4", "100%25;%22q%22;%FF%09x"),
        (b"# made on day 3\n#x\n\n#1;a 4", "#1;a"),
    ];
    for (folded, stack) in cases {
        assert_eq!(unfold("", folded, &[12, 5]), [format!("{stack} 4")]);
    }
}

#[test]
fn a_fraction_is_scaled_exactly() {
    let folded = "a 0.07\nb 12.00\nc 1.5e+06\nd -.25\ne 0e-99\n";
    assert_eq!(unfold("--scale 100", folded, &[5]), ["7", "1200", "150000000", "-25", "0"]);
    assert_eq!(unfold("--scale 1e-3", "a 9223372036854775807000", &[5]), [i64::MAX.to_string()]);
    for scale in ["0", "-1", "x", "."] {
        assert_contains(&sh(format!("pscat-unfold --scale={scale}")).fails(2), "above 0");
    }
}

#[test]
fn rounding_is_mentioned_only_if_it_matters() {
    let noisy = "a 0.30000000000000004\nb 1234.5\nc 5.551115123125783e-17\n";
    assert_eq!(unfold("--scale 10", noisy, &[5]), ["3", "12345", "0"]);
    assert_eq!(unfold("", noisy, &[5]), ["300000000", "1234500000000", "0"]);
    assert_eq!(unfold("--scale 1", "a 10000.25\nb 7\n", &[5, 6]), ["10000 -", "7 7"]);
    for (folded, effect) in
        [("a 1.5\nb 2.5", "moved 20.0%"), ("a 99999\nb 0.3", "made 1 weight zero")]
    {
        let (_, warning) = sh("pscat-unfold --scale 1").stdin(folded).warns();
        assert_contains(&warning, effect);
        assert_contains(&warning, "--scale");
    }
    assert_contains(&sh("pscat-unfold").stdin("a 1e-10\nb 3e-10\n").fails(1), "--scale");
}

#[test]
fn fractions_are_kept_without_a_flag() {
    let wanted = ["2000000000 - unit=billionths", "400000001 - unit=billionths"];
    assert_eq!(unfold("", "main;a 2\nmain;b 0.400000001\n", &[5, 6, 16]), wanted);
    assert_eq!(unfold("", "a 1.5e+06\n", &[5, 6, 16]), ["1500000 1500000 -"]);
    assert_eq!(unfold("", "a 20000000000.5\n", &[5, 16]), ["20000000000500000 unit=millionths"]);
    assert_eq!(unfold("--event-name a_ns", "a 7000.25\n", &[5, 16]), ["7000 -"]);
    // The scale does not depend on the digits that a file happens to have.
    let diff = "pscat-unfold old > old.rec; pscat-unfold new | pscat-diff --base old.rec --folded";
    let diff = |old: &str| sh(diff).file("old", old).file("new", "a 0.125\n");
    assert_eq!(diff("a 2.0\n").stdout(), "a 2000000000 125000000\n");
    assert_contains(&diff("a 2\n").fails(1), "billionths");
}

#[test]
fn a_late_fraction_is_found_in_a_file_and_refused_in_a_stream() {
    let folded = format!("main;{} 1\n", "a".repeat(1000)).repeat(1100) + "main;b 0.5\n";
    let values = sh("pscat-unfold in | cut -f 5 | uniq").file("in", &folded).stdout();
    assert_eq!(values, "1000000000\n500000000\n");
    let refusal = sh("pscat-unfold < in > /dev/null").file("in", &folded).fails(1);
    assert_contains(&refusal, r#":1101: the weight "0.5" has a fraction"#);
}

#[test]
fn bccs_delimiters_are_not_frames() {
    let folded = "db;read;-;entry_SYSCALL_64;ksys_read 3\n\
        db;read;schedule;--;pipe_write;write;cat 4\nsh;--;x 5\n";
    let wanted =
        ["read;entry_SYSCALL_64;ksys_read -;[kernel]; -", "read;schedule - waker=cat", "--;x - -"];
    assert_eq!(unfold("--comm-first", folded, &[12, 13, 16]), wanted);
}

#[test]
fn a_semicolon_in_a_type_and_a_blank_leaf_stay_what_they_are() {
    for (folded, stack) in [
        ("main;<[u8; 32] as Hash>::hash;f 1", "main;<[u8%3B 32] as Hash>::hash;f"),
        ("main;f<[[u8; 4]; N]> 1", "main;f<[[u8%3B 4]%3B N]>"),
        ("main;operator[;[libc.so];f] 1", "main;operator[;[libc.so];f]"),
        ("main;  1", "main;[unknown]"),
        ("\"main;work\"\t1", "main;work"),
    ] {
        assert_eq!(unfold("", folded, &[12]), [stack]);
    }
}

#[test]
fn files_and_lines_move_out_of_names() {
    let folded = "<module> (a (1).py:9);f (a.py);block in g - lib/b.rb:2;h (int);x - y 4";
    let wanted =
        "<module>;f;block in g;h (int);x - y a (1).py;a.py;lib/b.rb;-; a (1).py:9;-;lib/b.rb:2;-;-";
    assert_eq!(unfold("", folded, &[12, 13, 15]), [wanted]);
    let others = "/a.py:C.f:2;g (a.js:3:14);h (<frozen os>);T0:12;A::f 4";
    let wanted = "C.f;g;h;T0:12;A::f /a.py;a.js;<frozen os>;-; /a.py:2;a.js:3;-;-;-";
    assert_eq!(unfold("", others, &[12, 13, 15]), [wanted]);
    let script = "echo 'f (a.py:2) 5' | pscat-unfold > old
        echo 'f (a.py:3) 5' | pscat-import | pscat-diff --base old --folded";
    assert_eq!(sh(script).stdout(), "f 5 5\n");
}

#[test]
fn a_weight_never_wraps() {
    for weight in ["9223372036854775808", "1e2147483647", &"9".repeat(60)] {
        assert_contains(&sh("pscat-unfold").stdin(format!("a {weight}")).fails(1), "64-bit");
    }
}

#[test]
fn stray_lines_are_warnings_and_other_text_is_an_error() {
    let folded = "Tracing off-CPU time...\na 1\na;b\nTotal samples: 3\na;c 2\n";
    let (records, warnings) = sh("pscat-unfold").stdin(folded).warns();
    assert_eq!(cut(&records, &[12, 5]), ["a 1", "a;c 2"]);
    assert_eq!(warnings.lines().count(), 3, "{warnings}");
    assert_contains(&warnings, "<stdin>:3: skipping a line that is not a stack and a weight");
    for text in ["hello\nworld\n", "Copyright 2026\nall\nrights\nare\nreserved\n"] {
        assert_contains(&sh("pscat-unfold --quiet").stdin(text).fails(1), "main;work 12");
    }
}

#[test]
fn the_wrong_kind_of_file_is_named_and_passed_over() {
    let outcome = sh("pscat-unfold perf.txt day.rec ok")
        .file("perf.txt", "db 7 [003] 1.000001: sched:sched_wakeup: prio 120\n")
        .file("day.rec", record("stack=a;b|tags=k= 5"))
        .file("ok", "a 1\n")
        .run();
    assert_eq!((outcome.status, cut(&outcome.text(), &[12])), (1, vec!["a".to_string()]));
    assert_contains(&outcome.stderr, "perf.txt: this is perf script text");
    assert_contains(&outcome.stderr, "day.rec: this is already a record stream");
}

#[test]
fn a_differential_is_refused() {
    for text in ["a;b 1 2\na;c 3 4\n", "a;b 0.5 2\nidle 0 1\n"] {
        assert_contains(&sh("pscat-unfold").stdin(text).fails(1), "two weights on each line");
    }
}

#[test]
fn other_text_that_ends_in_numbers_gives_no_record() {
    for text in [
        "2026-01-01 12:00:00 connected;retries 3\n",
        "INFO connected; retries 3\nWARN slow reply from the host; ms 9\n",
        "[  1.123456] usb 1-1: new device number 2\n",
        "Listening on port 8080\n",
        "::1 - - \"GET / HTTP/1.1\" 200 12 \"Mozilla (X11; Linux)\" 12\n",
        "nr_free_pages 51\nnr_dirty 0\nnr_mlock 0\nnr_bounce 0\n",
        "rchar: 4292\nwchar: 1\n",
        "cpu  10 0 20 300\nctxt 500\n",
        "requests{code=\"200\"} 1027\n",
        "day;price;items\nmonday;1,50;1 200\n",
        "name,thread,time\nmain, 1, 30\nwork, 1, 40\n",
        "MAIN   MAIN   101   0.0   100.0\n main  Main   202  10.0   100.0\n",
        "x = 1\ny = 2\n",
        "#!/bin/sh\necho no\nrm x; exit 1\n",
        "for (i = 0; i < 3; i++) n += 1\n",
        "    22.91%  52  sh  libc.so.6  [.] strcmp\n",
        "goroutine 1 [running]:\nmain.main()\n\t/src/main.go:20 +0x4f\n",
        "Where a caller is not known, it is\n     `<spontaneous>' instead.\n     12\n",
        "@names[0] = 1;\n",
        " 0# f() at a.cc:3\n 1# main at a.cc:9\n",
    ] {
        for (tool, cause) in [("unfold", "does not look like folded"), ("import", "cannot tell")] {
            let outcome = sh(format!("pscat-{tool}")).stdin(text).run();
            assert_eq!((outcome.status, outcome.text()), (1, String::new()), "{text}");
            assert_contains(&outcome.stderr, cause);
        }
    }
    let forced = sh("pscat-import --from folded").stdin("Listening on port 8080\n").stdout();
    assert_eq!(cut(&forced, &[5, 12]), ["8080 Listening on port"]);
}

#[test]
fn little_evidence_is_enough_for_real_stacks() {
    let deep = "frame;".repeat(20_000) + "leaf 1\n";
    for text in [
        "main 1",
        "do work 1\n",
        "  main;work 1\n",
        "operator new(unsigned long) 1\n(garbage collector) 2\n[unknown] 3\n0x401136 4\n",
        "block in each - lib/a.rb:2 1\n",
        "GC Thread 1 of 4;run the queue;sweep 1\nGC Thread 2 of 4 1\n",
        "process 7:\"python a.py --at 12:00:00\";<module> (a.py:1) 1\n",
        "main; std::map<int, int>::operator=(x const&); malloc 1\n",
        "java;java/io/File.list(Ljava/lang/String;)V 1\n",
        &deep,
    ] {
        let records = sh("pscat-import").stdin(text).stdout();
        assert_eq!(records.lines().count(), text.lines().count(), "{text}");
    }
}

#[test]
fn unfolding_then_folding_gives_back_the_same_sums() {
    const NAMES: [&str; 8] = ["a", "f(int)", "x y", "50%", "é", "-", "a->b", "[unknown]"];
    let mut rng = fastrand::Rng::with_seed(2);
    let (mut folded, mut sums) = (String::new(), BTreeMap::<String, u64>::new());
    for _ in 0..2000 {
        let frames: Vec<String> = (0..rng.usize(1..4))
            .map(|_| {
                NAMES[rng.usize(..8)].to_owned() + ["", "_[k]", "_[j]", "_[i]"][rng.usize(..4)]
            })
            .collect();
        let weight = rng.u64(1..1 << 50);
        folded += &format!("{} {weight}\n", frames.join(if rng.bool() { ";" } else { "; " }));
        *sums.entry(frames.join(";")).or_default() += weight;
    }
    let wanted: String = sums.iter().map(|(stack, sum)| format!("{stack} {sum}\n")).collect();
    assert_eq!(sh("pscat-unfold | pscat-fold --all --raw").stdin(folded).stdout(), wanted);
}

#[test]
fn a_real_recording_survives_the_round_trip() {
    let folded = sh(r#"pscat "$DATA"/demo/perf.txt.gz | pscat-fold --all"#).stdout();
    assert_eq!(sh("pscat-unfold --comm-first | pscat-fold --all").stdin(&folded).stdout(), folded);
}
