//! What all summaries have in common: names, units, totals and warnings.

mod util;

use util::{assert_contains, record, records, sh};

#[test]
fn names_that_are_not_utf8_stay_apart_in_every_output() {
    let input = records(["stack=main;caf%E8", "stack=main;caf%E9"]);
    for command in [
        "pscat-top",
        "pscat-top --format csv",
        "pscat-top --format json",
        "pscat-calls",
        "pscat-calls --tree",
        "pscat-calls --peek main",
        "pscat-calls --format json",
        "pscat-calls --format dot",
        "pscat-calls --format callgrind",
        "pscat-cat --report",
        "pscat-diff --base base.rec",
        "pscat-report",
        "pscat-report --svg",
        "pscat-export",
        "pscat-export --format jsonl",
        "pscat-export --format text",
        "pscat-export --format perfprofd-json",
        "pscat-export --format pprof | gzip -d",
    ] {
        let script = sh(command).file("base.rec", record("stack=main")).stdin(&input);
        let text = script.run().text();
        assert!(text.contains("caf%E8") && text.contains("caf%E9"), "{command}: {text}");
    }
}

#[test]
fn events_that_are_not_utf8_are_different_keys_in_json() {
    let input = records(["event=%E8 value=2 stack=f", "event=%E9 value=3 stack=f"]);
    let graph = sh("pscat-calls --format json").stdin(&input).stdout();
    assert_contains(&graph, r#""total":{"%E8":2,"%E9":3}"#);
    let ratios = sh(r"pscat-top --format json --ratio $'\xe8' --per $'\xe9'").stdin(input).stdout();
    assert_contains(&ratios, r#""%E8":2,"%E9":3"#);
}

#[test]
fn csv_quotes_a_formula_after_a_semicolon() {
    for (comm, cell) in [
        ("a%3B=1+1", r#""a;=1+1""#),
        ("a%3Bb%3B @SUM(A1)", r#""a;b; @SUM(A1)""#),
        ("a%3B%09b", "\"a;\tb\""),
        ("+a%3B-b", r#""'+a;-b""#),
        ("a%3B+%22b%22", r#""a;+""b""""#),
        ("a%3Bb%3B-1%3B", "a;b;-1;"),
    ] {
        let input = record(&format!("comm={comm}|value=5|stack=f"));
        for command in [
            "pscat-top --by comm --format csv",
            "pscat-diff --by comm --format csv --base base.rec",
            "pscat-export",
            "pscat-export --format samples",
            "pscat-export --format frames",
            "pscat-export --format leaves",
        ] {
            let table = sh(command).file("base.rec", record("stack=f")).stdin(&input).stdout();
            assert_contains(&table.replace('\n', ","), &format!(",{cell},"));
        }
    }
    let stack = |flags: &str| {
        sh(format!("pscat-export {flags}")).stdin(record("stack=main;=cmd()")).stdout()
    };
    assert_contains(&stack(""), r#","main;=cmd()","#);
    assert_contains(&stack("--no-formula-guard"), ",main;=cmd(),");
}
