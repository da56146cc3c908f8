use std::collections::BTreeMap;

use crate::util::{assert_contains, record, records, sh};
use fastrand::Rng;

fn waits(name: &str, values: impl IntoIterator<Item = i64>) -> String {
    records(values.into_iter().map(|value| format!("event=wall_ns comm={name} value={value}")))
}

fn words(table: &str) -> Vec<String> {
    table.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).collect()
}

#[test]
fn the_table_has_a_row_for_each_group_in_its_unit() {
    let input = waits("few", [5_000_000]) + &waits("many", (1..=100).map(|n| n * 1000));
    assert_eq!(
        words(&sh("pscat-hist --by comm").stdin(&input).stdout()),
        [
            "count sum mean p50 p90 p99 max comm",
            "100 5.05ms 50.5us 50.0us 90.0us 99.0us 100us many",
            "1 5.00ms 5.00ms 5.00ms 5.00ms 5.00ms 5.00ms few",
            "",
            "total: 10.1ms of wall_ns in 101 records",
        ]
    );
    let json = sh("pscat-hist --by comm --sort max -n 1 --format json").stdin(&input).stdout();
    assert_contains(&json, r#"{"comm":"few","count":1,"sum":5000000,"#);
    assert!(!json.contains("many"));
}

#[test]
fn every_column_sorts() {
    let input = waits("a", [1; 200])
        + &waits("b", [150, 150])
        + &waits("c", [1, 160, 1])
        + &waits("d", [90; 9]);
    for (column, wanted) in [
        ("sum", "dbac"),
        ("count", "adcb"),
        ("mean", "bdca"),
        ("p50", "bdac"),
        ("p90", "cbda"),
        ("p99", "cbda"),
        ("max", "cbda"),
        ("name", "abcd"),
    ] {
        let script =
            format!("pscat-hist --by comm --format tsv --sort {column} | sed 1d | cut -f 1");
        assert_eq!(sh(script).stdin(&input).stdout().replace('\n', ""), wanted, "{column}");
    }
}

#[test]
fn percentiles_are_within_one_percent_of_the_exact_ones() {
    let mut rng = Rng::with_seed(3);
    let mut groups: BTreeMap<&str, Vec<i64>> = BTreeMap::new();
    let mut input = String::new();
    for round in 0..100_000 {
        for (name, value) in [
            ("uniform", rng.i64(1000..2_000_000)),
            ("tail", (800.0 / (1.0 - rng.f64()).powi(2)) as i64),
            ("two_humps", rng.i64(900..1100) * if rng.u8(..100) == 0 { 50_000 } else { 1 }),
            ("any", rng.i64(..) >> rng.u32(..64)),
            ("rising", round * 977),
        ] {
            groups.entry(name).or_default().push(value);
            input += &format!("-\t-\t-\t-\t{value}\t1\tns\t{name}\t-\t-\t-\t-\t-\t-\t-\t-\n");
        }
    }
    let table = sh("pscat-hist --by comm --sort name --format tsv").stdin(input).stdout();
    assert_eq!(table.lines().count(), 1 + groups.len());
    for (line, (name, mut values)) in table.lines().skip(1).zip(groups) {
        values.sort();
        let cells: Vec<&str> = line.split('\t').collect();
        let figure = |column: usize| cells[column].parse::<i128>().unwrap();
        let sum: i128 = values.iter().map(|&value| i128::from(value)).sum();
        assert_eq!((cells[0], figure(1), figure(2)), (name, 100_000, sum));
        assert_eq!(figure(7), values[99_999].into());
        for (column, percent) in [(4, 50), (5, 90), (6, 99)] {
            let exact = i128::from(values[percent * 1000 - 1]);
            assert!((exact..=exact + exact.abs() / 128).contains(&figure(column)), "{line}");
        }
    }
}

#[test]
fn a_histogram_counts_each_power_of_two_and_shows_the_gaps() {
    let input = waits("app", [-3, 0, 4, 7, 7, 7, 16]);
    let table = sh("pscat-hist --histogram --format csv | cut -d , -f 2-4").stdin(&input).stdout();
    let wanted = "from,to,count -3,-2,1 -1,-1,0 0,0,1 1,1,0 2,3,0 4,7,4 8,15,0 16,31,1";
    assert_eq!(table.lines().collect::<Vec<_>>().join(" "), wanted);
    let drawn = words(&sh("pscat-hist --histogram").stdin(&input).stdout());
    assert_eq!(drawn[6], format!("4ns 7ns 4 57.1% {} wall_ns", "█".repeat(20)));
    assert_eq!(drawn[8], "16ns 31ns 1 14.3% █████ wall_ns");
}

#[test]
fn spilling_changes_no_figure_even_where_names_come_late() {
    let mut rng = Rng::with_seed(9);
    let input = records((0..5000).map(|_| {
        let (tid, value) = (rng.u8(1..40), rng.u32(..) >> rng.u32(..32));
        format!("pid={} tid={tid} comm=t{} value={value}", tid / 4 * 4, tid % 8)
    }));
    for flags in ["--by process", "--by tid,pid", "--by process --histogram"] {
        let run = |more| sh(format!("pscat-hist -n 0 --format tsv {flags} {more}")).stdin(&input);
        assert!(run("--memory 8K").stdout() == run("").stdout(), "{flags}");
    }
    let ours = sh("pscat-hist --by process --format tsv | sed 1d | cut -f 1,3").stdin(&input);
    let top = sh("pscat-top --by process --format tsv | sed 1d | cut -f 1,2").stdin(&input);
    assert_eq!(ours.stdout(), top.stdout());
}

#[test]
fn events_are_never_mixed() {
    let input = waits("app", [1000]) + &record("event=bytes comm=app value=2048");
    let apart = words(&sh("pscat-hist").stdin(&input).stdout());
    assert!(apart[1].ends_with("1.00us wall_ns") && apart[2].ends_with("2.00KiB bytes"));
    let (table, warning) = sh("pscat-hist --by comm").stdin(&input).warns();
    assert_contains(&table, "total: 1.00us of wall_ns in 1 record");
    assert_contains(&warning, "left out \"bytes\"");
    assert_contains(&sh("pscat-hist --by comm --event bytes").stdin(&input).stdout(), "2.00KiB");
}

#[test]
fn merged_records_are_refused() {
    let merged = sh("pscat-fold --merge | pscat-hist").stdin(waits("app", [1, 9])).fails(1);
    assert_contains(&merged, "<stdin>:1: this record is the sum of 2 samples");
    let unknown = sh("pscat-hist").stdin(record("count=-")).fails(1);
    assert_contains(&unknown, "an unknown number of samples");
}
