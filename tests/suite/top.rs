//! pscat-top, and the tables that all summaries share.

use std::collections::{BTreeMap, BTreeSet};

use crate::util::{self, assert_contains, data, read, record, records, sh};
use serde_json::Value;

/// The lines of `--format tsv` without its header, with spaces for tabs.
fn top(flags: &str, input: &str) -> Vec<String> {
    let table = sh(format!("pscat-top --format tsv {flags}")).stdin(input).stdout();
    table.lines().skip(1).map(|line| line.replace('\t', " ")).collect()
}

fn json(script: util::Script) -> Vec<Value> {
    serde_json::from_str(&script.stdout()).unwrap()
}

/// Records with recursion, a few threads, and times in no order.
fn random_records(rng: &mut fastrand::Rng, count: usize, functions: u32) -> String {
    records((0..count).map(|_| {
        let stack: Vec<String> =
            (0..rng.usize(1..8)).map(|_| format!("f{}", rng.u32(..functions))).collect();
        let dsos: Vec<String> = stack.iter().map(|_| format!("/lib/{}.so", rng.u8(..3))).collect();
        let (tid, value) = (rng.u32(1..6), rng.u32(..1000));
        let time = format!("{}.{:06}", rng.u32(10..13), rng.u32(..1_000_000));
        let (stack, dsos) = (stack.join(";"), dsos.join(";"));
        format!("time={time} pid=1 tid={tid} cpu={tid} comm=t{tid} value={value} stack={stack} dsos={dsos}")
    }))
}

#[test]
fn the_table_is_aligned_with_readable_units_and_a_footer() {
    let input = records([
        "event=cpu-clock value=1500000000 count=6 stack=main;scan",
        "event=cpu-clock value=2500000 count=2 stack=main;[unknown]",
        "event=cpu-clock value=999 count=2",
    ]);
    let wanted = concat!(
        "  self  self%   total  total%  samples  symbol\n",
        " 1.50s  99.8%   1.50s   99.8%        6  scan\n",
        "2.50ms   0.2%  2.50ms    0.2%        2  [unknown]\n",
        " 999ns   0.0%   999ns    0.0%        2  [no stack]\n",
        "\n",
        "total: 1.50s of cpu-clock in 10 samples\n",
        "20.0% of samples have no stack and 20.0% an unknown leaf\n",
        "1 more row; -n 0 shows all\n",
    );
    assert_eq!(sh("pscat-top -n 3").stdin(input).stdout(), wanted);
}

#[test]
fn units_follow_the_event() {
    for (columns, flags, wanted) in [
        ("event=bytes value=1572864", "", "1.50MiB"),
        ("event=wall_ns value=999999", "", "1.00ms"),
        ("event=task-clock:u value=-2000", "", "-2.00us"),
        ("event=cycles value=98304", "", "98304"),
        ("event=cycles value=2310000000", "", "2.31G"),
        ("event=cpu-clock value=1", "", "1"),
        ("event=cpu-clock value=5000 count=4", "--samples", "4"),
    ] {
        let input = record(&format!("{columns} stack=f"));
        let table = sh(format!("pscat-top {flags} | sed -n 2p")).stdin(input).stdout();
        assert_eq!(table.split_whitespace().next(), Some(wanted), "{columns}");
    }
}

#[test]
fn own_and_total_costs_are_those_of_a_plain_count() {
    let mut rng = fastrand::Rng::with_seed(1);
    for (key, column) in [("symbol", 11), ("dso", 12), ("comm", 7)] {
        let input = random_records(&mut rng, 300, 12);
        let mut wanted: BTreeMap<String, [i64; 3]> = BTreeMap::new();
        for line in input.lines() {
            let columns: Vec<&str> = line.split('\t').collect();
            let value: i64 = columns[4].parse().unwrap();
            // Each of these functions is in all three files.
            let frames = columns[column].split(';').zip(columns[12].split(';'));
            let label = |(name, file): (&str, &str)| match key {
                "symbol" => format!("{name} ({})", file.rsplit('/').next().unwrap()),
                _ => name.to_string(),
            };
            let names: Vec<String> = frames.map(label).collect();
            let leaf = wanted.entry(names.last().unwrap().clone()).or_default();
            (leaf[0], leaf[2]) = (leaf[0] + value, leaf[2] + 1);
            for name in BTreeSet::from_iter(names) {
                wanted.entry(name).or_default()[1] += value;
            }
        }
        let rows = json(sh(format!("pscat-top -n 0 --format json --by {key}")).stdin(&input));
        let figures = |row: &Value| ["self", "total", "samples"].map(|n| row[n].as_i64().unwrap());
        let got =
            rows.iter().map(|row| (row[key].as_str().unwrap().into(), figures(row))).collect();
        assert_eq!(wanted, got);
        assert!(rows.is_sorted_by_key(|row| -figures(row)[0]));
    }
}

#[test]
fn rows_follow_the_sort_and_ties_go_by_name() {
    let input = records([
        "value=5 count=1 cpu=10 stack=main;b",
        "value=5 count=2 cpu=9 stack=main;a",
        "value=1 count=9 cpu=100 stack=main;c",
    ]);
    let first = |flags: &str| {
        let rows = top(flags, &input);
        rows.iter().map(|row| row.split(' ').next().unwrap()).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(first(""), "a b c main");
    assert_eq!(first("--sort total"), "main a b c");
    assert_eq!(first("--sort samples -n 2"), "c a");
    assert_eq!(first("--sort name --by cpu"), "9 10 100");
    let many = records((0..30).map(|number| format!("stack=f{number}")));
    assert_eq!((top("", &many).len(), top("-n 0", &many).len()), (25, 30));
}

#[test]
fn ids_are_shown_with_the_names_that_they_ended_with() {
    let lines = [
        "time=3 pid=7 tid=8 comm=worker value=4",
        "time=2 pid=7 tid=7 comm=db value=2",
        "time=1 pid=7 tid=7 comm=sh value=1",
        "time=1 pid=9 tid=10 comm=gc value=1 tags=process=java",
    ];
    for input in [records(lines), records(lines.into_iter().rev())] {
        assert_eq!(top("--by pid", &input), ["7 db 7 87.5 7 87.5 3", "9 java 1 12.5 1 12.5 1"]);
        assert_eq!(top("--by tid -n 2", &input), ["8 worker 4 50 4 50 1", "7 db 3 37.5 3 37.5 2"]);
        assert_eq!(top("--by process -n 1", &input), ["db 6 75 6 75 2"]);
    }
}

#[test]
fn keys_combine_and_a_missing_one_keeps_its_weight() {
    let input = records([
        "value=3 category=GC tags=host=a stack=f;g sources=f.c:1;g.c:2",
        "value=1 stack=f",
    ]);
    let rows = top("--by category,tag:host,source", &input);
    let wanted = [
        "GC a g.c:2 3 75 3 75 1",
        "[no category] [no host] [no source] 1 25 1 25 1",
        "GC a f.c:1 0 0 3 75 0",
    ];
    assert_eq!(rows, wanted);
    let (table, warning) = sh("pscat-top --by cpu --format json").stdin(input).warns();
    assert_contains(&table, r#""cpu":null,"self":4,"#);
    assert_contains(&warning, "the records have no cpu; record with");
}

#[test]
fn events_are_never_added_together() {
    let input = records([
        "event=cycles:u value=3 stack=f",
        "event=faults value=9 stack=f",
        "event=cycles:k value=1 stack=f",
    ]);
    let (table, warning) = sh("pscat-top --format csv").stdin(&input).warns();
    assert_eq!(table, "symbol,self,self_percent,total,total_percent,samples\nf,4,100,4,100,2\n");
    assert_contains(&warning, r#"left out "faults" (1 sample)"#);
    assert_eq!(top("--event faults", &input), ["f 9 100 9 100 1"]);
    let apart = ["cycles:u 3 75 3 75 1", "cycles:k 1 25 1 25 1", "faults 9 100 9 100 1"];
    assert_eq!(top("--by event", &input), apart);
}

#[test]
fn sums_are_exact_and_an_unknown_count_stays_unknown() {
    let input = record("value=9223372036854775807 count=- stack=f").repeat(3);
    assert_eq!(top("", &input), ["f 27670116110564327421 100 27670116110564327421 100 "]);
}

#[test]
fn names_stay_text_in_every_format() {
    let input = record("stack==cmd(%22a,b%22)%09%1B[2J%0A\\%FF");
    let line = |format: &str| {
        let out = sh(format!("pscat-top --format {format} | tail -n +2")).stdin(&input).bytes();
        String::from_utf8_lossy(&out).into_owned()
    };
    assert_contains(&line("table"), "  =cmd(\"a,b\") [2J \\%FF\n");
    assert!(line("tsv").starts_with("=cmd(\"a,b\")\\t\\x1b[2J\\n\\\\\\xff\t1\t"));
    assert!(line("csv").starts_with("\"'=cmd(\"\"a,b\"\")\t\x1b[2J\n\\%FF\",1,"));
    let rows = json(sh("pscat-top --format json").stdin(&input));
    assert_eq!(rows[0]["symbol"], "=cmd(\"a,b\")\t\x1b[2J\n\\%FF");
    assert!(line("csv --no-formula-guard").starts_with("\"=cmd("));
}

#[test]
fn the_table_fits_the_width_and_a_pipe_gets_whole_names() {
    let name = format!("start{}end", "界".repeat(100));
    let input = record(&format!("stack={name} dsos=/{}/libc.so", "long".repeat(30)));
    let table = sh("pscat-top --by symbol,dso").env("COLUMNS", "72").stdin(&input).stdout();
    let row = table.lines().nth(1).unwrap();
    assert!((70..=72).contains(&unicode_width::UnicodeWidthStr::width(row)), "{row}");
    assert!(row.contains("start界") && row.contains("界end") && row.ends_with("libc.so"), "{row}");
    assert_contains(&sh("unset COLUMNS; pscat-top").stdin(&input).stdout(), &name);
}

#[test]
#[ignore = "needs script from util-linux"]
fn a_terminal_gets_colour_and_its_own_width() {
    let on_terminal = |setting: &str| {
        let command = "stty cols 50; pscat-top in.rec";
        sh(format!("unset COLUMNS; TERM=xterm {setting} script -qec '{command}' /dev/null"))
            .file("in.rec", record(&format!("stack={}", "x".repeat(99))))
            .stdout()
    };
    assert_contains(&on_terminal("NO_COLOR="), "\x1b[1mself\x1b[0m");
    let plain = on_terminal("NO_COLOR=1");
    assert!(!plain.contains('\x1b'));
    assert_eq!(plain.lines().nth(1).unwrap().chars().count(), 50);
}

#[test]
fn empty_input_gives_no_rows() {
    for mode in ["", "--timeline", "--summary"] {
        assert_eq!(sh(format!("pscat-top {mode}")).stdout(), "");
        assert_eq!(sh(format!("pscat-top {mode} --format json")).stdout(), "[]\n");
    }
}

#[test]
fn spilling_changes_no_byte() {
    let input = random_records(&mut fastrand::Rng::with_seed(2), 2000, 1500);
    for flags in [
        "-n 0",
        "-n 0 --by pid,tid,symbol --sort total --format csv",
        "-n 0 --ratio cycles --per cycles:u --quiet",
        "--timeline",
        "--summary --format json",
    ] {
        let run =
            |memory| sh(format!("pscat-top {flags} --memory {memory}")).stdin(&input).stdout();
        assert_eq!(run("20K"), run("96M"), "{flags}");
    }
}

#[test]
fn a_stack_of_100000_frames_counts_each_function_once() {
    let stack = ["even", "odd"].repeat(50_000).join(";");
    let input = record(&format!("value=7 comm=c stack={stack}"));
    assert_eq!(top("", &input), ["odd 7 100 7 100 1", "even 0 0 7 100 0"]);
    assert_eq!(top("--by comm,symbol", &input), ["c odd 7 100 7 100 1", "c even 0 0 7 100 0"]);
}

#[test]
fn ratios_are_those_of_pipa() {
    let faults = "pscat-top --ratio page-faults --per cpu-clock";
    for (input, command, answer) in [
        ("group", faults, "group.metric"),
        ("group", &format!("psfilter --comm app | {faults}"), "group.app.metric"),
        (
            "group",
            "pscat-top --ratio cpu-clock --per page-faults --name ns_per_fault",
            "group.metric-inverse",
        ),
        (
            "metric",
            "pscat-top --ratio cache-misses:S --per cache-references:S",
            "metric.metric.corrected",
        ),
    ] {
        // The header, each symbol's figures, and the ratios in order, since that of ties is free.
        let parse = |text: String| {
            let mut table = csv::Reader::from_reader(text.as_bytes());
            let (mut rows, mut ratios) = (BTreeMap::new(), Vec::new());
            for row in table.records().map(Result::unwrap) {
                let figures = [1, 2, 3].map(|column| row[column].parse::<f64>().ok());
                rows.insert(row[0].to_string(), figures);
                ratios.push(figures[2]);
            }
            (table.headers().unwrap().clone(), rows, ratios)
        };
        // PIPA adds up the functions of one name, whatever their files.
        let without_files = r#"awk -F '\t' -v OFS='\t' '{ $11 = $13 = "-" } 1'"#;
        let script = format!(
            "pscat $DATA/pipa/{input}.perf.txt | {without_files} | {command} -n 0 --format csv"
        );
        let wanted = read(data(&format!("top/{answer}.csv")));
        assert_eq!(parse(sh(script).stdout()), parse(wanted), "{answer}");
    }
}

#[test]
fn a_ratio_hides_small_denominators_and_names_an_absent_event() {
    let input = records([
        "event=cycles:k value=1 stack=rare",
        "event=cycles:k value=10 stack=busy",
        "event=cycles:u value=30 stack=busy",
    ]);
    assert_eq!(top("--ratio cycles:k --per cycles", &input), ["rare 1 1 1", "busy 40 10 0.25"]);
    assert_eq!(top("--ratio cycles:k --per cycles --min-per 40", &input), ["busy 40 10 0.25"]);
    let (_, warning) = sh("pscat-top --ratio misses --per cycles").stdin(input).warns();
    assert_contains(&warning, r#"no samples of "misses""#);
}

#[test]
fn the_summary_is_that_of_pipa() {
    for name in ["group", "names", "empty-chain"] {
        // The original takes the mark of an inlined frame for a library.
        let mut wanted: BTreeMap<String, Value> =
            serde_json::from_str(&read(data(&format!("top/{name}.summary.json")))).unwrap();
        for thread in wanted.values_mut() {
            thread["modules"].as_array_mut().unwrap().retain(|module| module != "inlined");
        }
        let script =
            format!("pscat $DATA/pipa/{name}.perf.txt | pscat-top --summary --format json");
        let thread = |row: &Value| {
            let sets = serde_json::json!({"cpus": row["cpus"], "modules": row["dsos"]});
            (row["comm"].as_str().unwrap().to_string(), sets)
        };
        assert_eq!(wanted, json(sh(script)).iter().map(thread).collect(), "{name}");
    }
}

#[test]
fn each_range_of_a_timeline_selects_its_own_samples() {
    let input = random_records(&mut fastrand::Rng::with_seed(3), 200, 4);
    for (flag, most) in [("--timeline", 40), ("--timeline=700ms", 6)] {
        let rows = json(sh(format!("pscat-top {flag} --format json")).stdin(&input));
        assert!((4..=most).contains(&rows.len()));
        assert_eq!(rows.iter().map(|row| row["samples"].as_i64().unwrap()).sum::<i64>(), 200);
        for row in rows.iter().filter(|row| row["samples"] != 0).step_by(3) {
            let script = format!("psfilter --time {} | pscat-top --format json", row["time"]);
            let ranked = json(sh(script).stdin(&input));
            let sum: i64 = ranked.iter().map(|row| row["self"].as_i64().unwrap()).sum();
            assert_eq!((&row["self"], &row["symbol"]), (&sum.into(), &ranked[0]["symbol"]));
        }
    }
}

#[test]
fn a_timeline_draws_bars_and_shows_its_gaps() {
    let input =
        records(["time=1.25 value=8 stack=f", "time=3.5 value=4 stack=g", "time=900 stack=h"]);
    let table = sh("pscat-top --timeline=1").stdin(&input).stdout();
    let rows: Vec<String> =
        table.lines().map(|row| row.split_whitespace().collect::<Vec<_>>().join(" ")).collect();
    let wanted = [
        "1.00,1.99 8 ████████████████████ 100.0% f",
        "2.00,2.99 0 - -",
        "3.00,3.99 4 ██████████ 100.0% g",
        "4.00,899.99 0 - -",
        "900.00,900.99 1 ██▌ 100.0% h",
    ];
    assert_eq!(rows[1..6], wanted);
    let ends = records(["time=0 stack=f", "time=18446744073.709551615 stack=g", "stack=h"]);
    let (table, warning) = sh("pscat-top --timeline").stdin(ends).warns();
    assert_contains(&table, ",18446744073.709551615 ");
    assert_contains(&warning, "left out 1 sample");
}

#[test]
fn flags_that_would_do_nothing_are_refused() {
    for (flags, wanted) in [
        ("--by function", "not one of symbol, dso"),
        ("--ratio a", "--ratio and --per need each other"),
        ("--no-formula-guard", "only for CSV"),
        ("--timeline 10ms", "--timeline=10ms"),
        ("--ratio a --per a", "the same event"),
        ("--ratio a --per b --by event", "needs both events"),
        ("--ratio a --per b --name symbol", "another column"),
        ("--min-per 3", "need --ratio"),
        ("--summary --timeline", "choose"),
        ("--timeline=0", "zero"),
        ("--timeline --by event", "one event"),
        ("--timeline -n 3", "-n is not for"),
    ] {
        assert_contains(&sh(format!("pscat-top {flags}")).fails(2), wanted);
    }
}

#[test]
#[ignore = "needs perf and cc"]
fn a_live_recording_agrees_with_perf_report() {
    let setup = "cc -O1 -g -fno-omit-frame-pointer -fno-inline -fno-optimize-sibling-calls \
            -pthread $DATA/demo/indexer.c -o indexer
        perf record -q -e cpu-clock -F 999 -g -o perf.data ./indexer 8
        perf script -i perf.data --no-inline 2> /dev/null | pscat > run.rec";
    let recorded = sh(setup).run();
    assert_eq!(recorded.status, 0, "{}", recorded.stderr);
    let run = |script: String| sh(format!("cd \"$1\"; {script}")).arg(recorded.dir.path());
    for key in ["symbol", "dso", "comm"] {
        let ours = json(run(format!("pscat-top -n 0 --format json --by {key} run.rec")));
        let report = run(format!(
            "perf report -i perf.data --stdio --children --no-inline -g none --show-total-period -t '|' \
             --sort {key} 2> /dev/null | grep '^[^#]'"
        ));
        // Total, self and period by name. perf tells apart functions of one name, and unknown
        // addresses; those have no row of ours to agree with.
        let mut theirs: BTreeMap<String, Vec<[f64; 3]>> = BTreeMap::new();
        for line in report.stdout().lines() {
            let cells: Vec<&str> = line.split('|').map(str::trim).collect();
            let name = cells[3].trim_start_matches("[.] ").trim_start_matches("[k] ");
            let figures = [0, 1, 2].map(|at| cells[at].trim_end_matches('%').parse().unwrap());
            theirs.entry(name.into()).or_default().push(figures);
        }
        let mut compared = 0.0;
        for row in &ours {
            let name = row[key].as_str().unwrap().rsplit('/').next().unwrap();
            let Some(&[[total, own, period]]) = theirs.get(name).map(Vec::as_slice) else {
                continue;
            };
            let figure = |column: &str| row[column].as_f64().unwrap();
            assert_eq!(figure("self"), period, "{name}");
            assert!((figure("self_percent") - own).abs() < 0.011, "{own} in {row}");
            assert!((figure("total_percent") - total).abs() < 0.011, "{total} in {row}");
            compared += own;
        }
        assert!(compared > 90.0, "only {compared}% by {key} were compared");
    }
}

#[test]
fn threads_are_not_silently_taken_for_processes() {
    let (_, warning) = sh("pscat-top --by process").stdin(record("tid=2 comm=worker")).warns();
    assert_contains(&warning, "each thread name counts as a process; use `perf script -F+pid,+ip");
}

#[test]
fn the_table_says_how_many_ratios_are_hidden() {
    let input = records(["event=a stack=f", "event=b stack=f", "event=b value=9 stack=g"]);
    let table = sh("pscat-top --ratio a --per b --min-per 5").stdin(input).stdout();
    assert_contains(&table, "--min-per hides 1 row\n");
}

#[test]
fn addresses_split_a_stripped_program_and_stay_apart_by_file() {
    let input = records([
        "value=5 stack=[unknown];[unknown];[unknown] dsos=/a;; addrs=10;10;12e4",
        "value=3 stack=[unknown];f;g dsos=/a;/b; addrs=10;12e4+0x4;~12e4+0x4",
        "value=2 stack=f dsos=/b",
    ]);
    let wanted = [
        "0x12e4 /a 5 50 5 50 1",
        "0x12e4 /b 3 30 3 30 1",
        "[no address] /b 2 20 2 20 1",
        "0x10 /a 0 0 8 80 0",
    ];
    assert_eq!(top("--by address", &input), wanted);
    assert_eq!(top("--by dso,address -n 1", &input), ["/a 0x12e4 5 50 5 50 1"]);
    let (_, warning) = sh("pscat-top --by address").stdin(record("stack=f dsos=/a")).warns();
    assert_contains(&warning, "the records have no address");
}
