//! Input that a person, a spreadsheet or awk has rewritten.

use crate::util::{assert_contains, cut, record, sh};

#[test]
fn computed_numbers_are_read_in_any_spelling() {
    let line = record("time=12.0000000016789 cpu=1.0 pid=1e3 value=1.5015e+06 count=+2 stack=a");
    let out = sh("psfilter --cpu 1").stdin(line).stdout();
    assert_eq!(cut(&out, &[1, 2, 3, 5, 6]), ["12.000000002 1 1000 1501500 2"]);
}

#[test]
fn a_number_that_cannot_be_meant_gets_its_remedy() {
    let spaced = record("stack=a").replace('\t', " ");
    for (line, remedy) in [
        (record("value=2.5"), "int(x + 0.5)"),
        (record("time=-0.5"), "--relative"),
        (spaced, "OFS"),
    ] {
        assert_contains(&sh("pscat-fold").stdin(line).fails(1), remedy);
    }
}

#[test]
fn the_quotes_and_the_header_of_a_spreadsheet_are_not_data() {
    let header = (0..16).map(|column| column.to_string()).collect::<Vec<_>>().join("\t");
    let line = record(r#"value="7" stack="main;work" symbol=work"#);
    assert_eq!(sh("pscat-fold").stdin(format!("{header}\n{line}")).stdout(), "main;work 7\n");
}

#[test]
fn a_typed_period_keeps_its_value_and_its_event() {
    for period in ["1,001,001", "1_001_001", "1.001001e+06"] {
        let text = format!("app 7 1.000000: {period} cycles:\n\t11f8 work (/bin/app)\n\n");
        assert_eq!(cut(&sh("pscat").stdin(text).stdout(), &[5, 7, 12]), ["1001001 cycles work"]);
    }
}

#[test]
fn a_frame_of_perf_3_without_a_file_is_no_cause_for_a_warning() {
    let text = "app 7 1.000000: cycles:\n\t    7f00a1b2  ()\n\t11f8 main (/bin/app)\n\n";
    assert_eq!(cut(&sh("pscat").stdin(text).stdout(), &[12]), ["main;[unknown]"]);
}

#[test]
fn a_timer_field_that_is_misspelt_or_null_is_not_zero_silently() {
    for (field, named) in [(r#""rtime":2"#, "rtime"), (r#""rTime":null"#, "rTime")] {
        let chain = format!(r#"[{{"Id":1,"Key":"Tick","hTime":1,{field}}}]"#);
        assert_contains(&sh("pscat-timers").stdin(chain).warns().1, named);
    }
}

#[test]
fn empty_rows_and_columns_are_nothing_but_an_error_cell_is_a_loss() {
    let rows = "\t".repeat(15) + "\n" + &record("stack=a").replace('\n', "\t\n");
    assert_eq!(sh("pscat-fold").stdin(&rows).stdout(), "a 1\n");
    let (folded, warning) = sh("pscat-fold").stdin(rows + &record("time=#DIV/0! stack=b")).warns();
    assert_eq!(folded, "a 1\n");
    assert_contains(&warning, "<stdin>:3: skipping a record");
}

#[test]
fn the_id_of_a_timer_may_have_a_point() {
    let chain = r#"[{"Id":1.0,"Key":"Tick","hTime":2}]"#;
    assert_eq!(
        cut(&sh("pscat-timers --mode wallclock").stdin(chain).stdout(), &[5, 12]),
        ["2000000000 Tick"]
    );
}
