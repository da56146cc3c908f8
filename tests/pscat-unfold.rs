mod util;

use std::collections::BTreeMap;

use util::{assert_contains, cut, record, sh};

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
        (b"Thread 1: x;<module> (a.py:9);f (a.py:3) 4", "Thread 1: x;<module> (a.py:9);f (a.py:3)"),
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
    assert_eq!(unfold("", "a 10000.25\nb 7\n", &[5, 6]), ["10000 -", "7 7"]);
    for (folded, effect) in
        [("a 1.5\nb 2.5", "moved 20.0%"), ("a 99999\nb 0.3", "made 1 weight zero")]
    {
        let (_, warning) = sh("pscat-unfold").stdin(folded).warns();
        assert_contains(&warning, effect);
        assert_contains(&warning, "--scale");
    }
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
fn files_and_lines_can_move_out_of_names() {
    let folded = "<module> (a (1).py:9);f (a.py);block in g - lib/b.rb:2;h (int);x - y 4";
    let wanted =
        "<module>;f;block in g;h (int);x - y a (1).py;a.py;lib/b.rb;-; a (1).py:9;-;lib/b.rb:2;-;-";
    assert_eq!(unfold("--srcline", folded, &[12, 13, 15]), [wanted]);
    let script = "echo 'f (a.py:2) 5' | pscat-unfold --srcline > old
        echo 'f (a.py:3) 5' | pscat-import --srcline | pscat-diff --base old --folded";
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
fn a_differential_is_not_misread_silently() {
    let (_, warning) = sh("pscat-unfold").stdin("a;b 1 2\na;c 3 4\n").warns();
    assert_contains(&warning, "every line ends in two numbers");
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
