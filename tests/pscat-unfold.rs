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
fn a_fraction_is_scaled_exactly_or_refused() {
    let folded = "a 0.07\nb 12.00\nc 1.5e+06\nd -.25\ne 0e-99\n";
    assert_eq!(unfold("--scale 100", folded, &[5]), ["7", "1200", "150000000", "-25", "0"]);
    assert_eq!(unfold("--scale 1e-3", "a 9223372036854775807000", &[5]), [i64::MAX.to_string()]);
    let long = format!("1.{}", "3".repeat(60));
    for (flags, weight) in [("", "1.5"), ("--scale 10", "1.55"), ("", "1e-999"), ("", &long)] {
        let message =
            sh(format!("pscat-unfold {flags}")).stdin(format!("a 1\nb {weight}")).fails(1);
        assert_contains(&message, "<stdin>:2: the weight");
        assert_contains(&message, "fraction");
        assert_contains(&message, "--scale");
    }
    for scale in ["0", "-1", "x", "."] {
        assert_contains(&sh(format!("pscat-unfold --scale={scale}")).fails(2), "above 0");
    }
}

#[test]
fn a_weight_never_wraps() {
    for weight in ["9223372036854775808", "1e2147483647", &"9".repeat(60)] {
        assert_contains(&sh("pscat-unfold").stdin(format!("a {weight}")).fails(1), "64-bit");
    }
}

#[test]
fn a_line_without_a_weight_is_an_error() {
    let message = sh("pscat-unfold").stdin("a 1\na;b\n").fails(1);
    assert_contains(&message, "<stdin>:2: no weight ends the line \"a;b\"");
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
