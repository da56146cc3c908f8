//! pscat-timers. Its figures are held to the cases, through pscat-calls, in `pscat-calls.rs`.

use crate::util::{self, assert_contains, cut, sh};

const TICK: &str = r#"{"Id":1,"Key":"Tick","hTime":1.0,"rTime":7.5}"#;

/// A line from `TICK` to one more timer.
fn below_tick(id: u32, key: &str, figures: &str) -> String {
    format!("[{TICK},{{\"Id\":{id},\"Key\":\"{key}\",{figures}}}]\n")
}

/// The stack and value of each record.
fn values(script: &str, chains: &str) -> Vec<String> {
    cut(&sh(script).stdin(chains).stdout(), &[12, 5])
}

#[test]
fn a_timer_becomes_one_record_for_each_event() {
    let chain = r#"[{"Id":7,"Key":"a;b c","hTime":1.5,"rTime":2,"kTime":0.25,"uTime":1e-7,
        "nCalls":3,"nSwitches":4,"nBlocks":5,"nBytes":6000000000,"More":[1]}]"#;
    let records = sh("pscat-timers --tag host=n1").stdin(chain.replace('\n', "")).stdout();
    let first = "-\t-\t-\t-\t1500000000\t-\twall_ns\t-\t-\ta%3Bb c\t-\ta%3Bb c\t-\t-\t-\thost=n1";
    assert_eq!(records.lines().next(), Some(first));
    assert_eq!(
        cut(&records, &[7, 5]).join(", "),
        "wall_ns 1500000000, user_ns 100, kernel_ns 250000000, cpu_ns 250000100, \
         nocpu_ns 1249999900, real_ns 2000000000, bytes 6000000000, blocks 5, calls 3, switches 4"
    );
}

#[test]
fn a_node_on_several_chains_counts_once() {
    let chains = below_tick(2, "a", r#""hTime":2"#) + &below_tick(3, "b", r#""hTime":4"#);
    assert_eq!(
        values("pscat-timers --mode wallclock", &chains.repeat(2)),
        ["Tick 1000000000", "Tick;a 2000000000", "Tick;b 4000000000"]
    );
}

#[test]
fn real_time_leaves_out_the_children_even_if_that_is_negative() {
    let chains = below_tick(2, "a", r#""rTime":2"#) + &below_tick(3, "b", r#""rTime":6"#);
    assert_eq!(
        values("pscat-timers --mode real", &chains),
        ["Tick -500000000", "Tick;a 2000000000", "Tick;b 6000000000"]
    );
}

#[test]
fn a_long_time_keeps_its_nanoseconds() {
    let chain = r#"[{"Id":1,"Key":"a","hTime":3000000000.25}]"#;
    assert_eq!(values("pscat-timers --mode wallclock", chain), ["a 3000000000250000000"]);
}

#[test]
fn ids_belong_to_one_file() {
    let both = r#"cd "$DATA/timers"; pscat-timers basic.jsonl recursion.jsonl basic.jsonl"#;
    let apart =
        r#"cd "$DATA/timers"; for f in basic recursion basic; do pscat-timers $f.jsonl; done"#;
    assert_eq!(sh(both).stdout(), sh(apart).stdout());

    let joined = sh(r#"cat "$DATA"/timers/{basic,recursion}.jsonl | pscat-timers"#).fails(1);
    assert_eq!(
        joined,
        "pscat-timers: <stdin>:6: timer 1, \"main\", had another key on line 1; keep each dump in \
         a file of its own\n"
    );
    let own_child = sh("pscat-timers").stdin(format!("[{TICK},{TICK}]")).fails(1);
    assert_contains(&own_child, "had another caller on line 1");
}

#[test]
fn a_repeat_with_other_figures_is_reported() {
    let chains = format!("[{TICK}]\n[{}]\n", TICK.replace("1.0", "2.0"));
    let (records, warning) = sh("pscat-timers --mode wallclock").stdin(chains).warns();
    assert_eq!(cut(&records, &[5]), ["1000000000"]);
    assert_contains(&warning, "<stdin>:2: timer 1, \"Tick\", had other figures on line 1");
}

#[test]
fn memory_contexts_override_the_chains_and_orphans_are_kept() {
    let script = r#"cd "$DATA/timers"
        pscat-timers --mode membytes --memory-contexts orphans.memcontexts.json orphans.jsonl"#;
    let wanted = [
        "Tick 4096",
        "Tick;Cache::Fill 1048576",
        "Tick;Idle 4096",
        "[orphaned mem ctxt]::-1 65536",
        "[orphaned mem ctxt]::77 5000000000",
    ];
    assert_eq!(values(script, ""), wanted);
    assert_eq!(values(&script.replace("membytes", "cputime"), "").len(), 3);
}

#[test]
fn the_added_root_is_dropped_so_that_real_time_adds_up() {
    let script = r#"pscat-timers --mode real "$DATA/timers/orphans.expanded.jsonl" | pscat-fold"#;
    assert_eq!(
        sh(script).stdout(),
        "Tick 1250000000\nTick;Cache::Fill 2500000000\nTick;Idle 4000000000\n"
    );
}

#[test]
fn a_bad_table_of_contexts_ends_the_run() {
    let run = sh("pscat-timers --memory-contexts m").file("m", "{\n\"1\": [5]\n}");
    let outcome = run.stdin(format!("[{TICK}]")).run();
    assert_eq!((outcome.status, outcome.text().as_str()), (1, ""));
    assert_contains(&outcome.stderr, "pscat-timers: m:2: invalid length 1");
}

#[test]
fn files_read_the_same_however_they_were_saved() {
    let chains = below_tick(2, "é", r#""hTime":2"#) + &below_tick(3, r"\u00e9", r#""hTime":4"#);
    let utf16 = |text: &str| text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<u8>>();
    let table = "{\n\"2\": [1, 2]\n}\n";
    let read = |save: &dyn Fn(&str) -> Vec<u8>| {
        sh("pscat-timers --memory-contexts m").file("m", save(table)).stdin(save(&chains)).stdout()
    };
    let clean = read(&|text| text.into());
    assert_eq!(read(&|text| text.replace('\n', " \r\n\r\n").into()), clean);
    assert_eq!(read(&|text| text.trim_end().replace('\n', "\r").into()), clean);
    assert_eq!(read(&|text| utf16(&format!("\u{feff}{text}"))), clean);
    assert_eq!(sh("pscat-timers").stdin("\n[]\n").stdout(), "");
}

#[test]
fn a_key_need_not_be_utf8() {
    let records =
        sh("pscat-timers --mode real").stdin(b"[{\"Id\":1,\"Key\":\"\xe9\\t\"}]").stdout();
    assert_eq!(cut(&records, &[12]), ["%E9%09"]);
}

#[test]
fn a_bad_line_is_named_and_the_chains_before_it_are_kept() {
    for (line, fault) in [
        (r#"[{"Id":2,"Key":"a","hTi"#, "EOF while parsing a string at column 23"),
        (r#"[{"Key":"a"}]"#, "missing field `Id`"),
        (r#"{"Id":2,"Key":"a"}"#, "each line must be a JSON array of timers"),
        (r#"[{"Id":2,"Key":"a","hTime":"1"}]"#, "invalid type: string"),
        (r#"[{"Id":2,"Key":"a","hTime":1e10}]"#, "hTime does not fit in 64 bits"),
        (r#"[{"Id":2,"Key":"a","uTime":9e9,"kTime":9e9}]"#, "uTime + kTime does not fit"),
        (r#"[{"Id":2,"Key":"a","nCalls":1.5}]"#, "nCalls is not a whole number"),
        (r#"[{"Id":2,"Key":"a","nBytes":9223372036854775808}]"#, "nBytes is not a whole number"),
    ] {
        let outcome = sh("pscat-timers --mode real").stdin(format!("[{TICK}]\n{line}\n")).run();
        assert_eq!(
            (outcome.status, cut(&util::before_cut(&outcome.text()), &[12])),
            (1, vec!["Tick".into()])
        );
        assert_contains(&outcome.stderr, "pscat-timers: <stdin>:2: ");
        assert_contains(&outcome.stderr, fault);
    }
}

#[test]
fn the_wrong_kind_of_file_names_the_right_tool() {
    assert_contains(&sh("pscat-timers").stdin("a;b 3\n").fails(1), "pscat-unfold");
    let snapshot = sh(r#"pscat-timers "$DATA/timers/basic.p0.pickle""#).fails(1);
    assert_contains(&snapshot, "pscat-calls --snapshot");
    assert_contains(&sh("pscat-timers --mode wall").fails(2), "one of wallclock, usertime");
}

#[test]
fn depth_has_a_stated_limit() {
    let chain = |depth: usize| {
        let timers: Vec<_> = (0..depth).map(|id| format!(r#"{{"Id":{id},"Key":"f"}}"#)).collect();
        format!("[{}]\n", timers.join(","))
    };
    assert_eq!(values("pscat-timers --mode real", &chain(1000)).len(), 1000);
    let message = sh("pscat-timers").stdin(chain(100_000)).fails(1);
    assert_contains(&message, "a chain of 100000 timers is over the limit of 1000");
}
