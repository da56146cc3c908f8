//! Heap profiles, on the files that `tests/data/heap/known.c` left. Its comments give the truth.

mod comparing;
mod dumps;
mod folding;
mod heaptrack;
mod oracles;
mod recording;

use std::collections::BTreeMap;

use crate::util::{assert_contains, cut, sh};

const HEAPTRACK: &str = r#""$DATA/heap/known.zst""#;
const DHAT: &str = r#""$DATA/formats/dhat/valgrind.json""#;
const JEMALLOC: &str = r#""$DATA/formats/jemalloc/jeprof.heap""#;
const GPERFTOOLS: &str = r#""$DATA/formats/gperftools/known.heap""#;
const GO: &str = r#""$DATA/formats/gperftools/go.txt""#;
/// Finds the program. This machine's libraries may be other ones than the recorded.
const SYMFS: &str = r#"--quiet --symfs "$DATA/heap""#;

/// The sum of the values, by event and leaf.
fn sums(records: &str) -> BTreeMap<String, i64> {
    let mut sums = BTreeMap::new();
    for (key, value) in cut(records, &[7, 10]).into_iter().zip(cut(records, &[5])) {
        *sums.entry(key).or_default() += value.parse::<i64>().unwrap();
    }
    sums
}

#[test]
fn exact_formats_give_the_programs_totals_to_the_byte() {
    let common = [
        ("alloc_space inner", 6_400_000),
        ("alloc_objects inner", 100_000),
        ("alloc_space churn", 12_800_000),
        ("alloc_objects churn", 50_000),
        ("alloc_space spike", 16_777_216),
        ("alloc_objects spike", 16),
        ("inuse_space inner", 6_400_000),
        ("inuse_objects inner", 100_000),
    ];
    let peak = [
        ("peak_space inner", 6_400_000),
        ("peak_objects inner", 100_000),
        ("peak_space spike", 16_777_216),
        ("peak_objects spike", 16),
    ];
    // The first of spike's frees follows an allocation of the same size and stack.
    let temporary = [
        ("temporary_space churn", 12_800_000),
        ("temporary_objects churn", 50_000),
        ("temporary_space spike", 1_048_576),
        ("temporary_objects spike", 1),
    ];
    for (file, wanted) in [
        (GPERFTOOLS, common.to_vec()),
        (DHAT, [&common[..], &peak].concat()),
        (HEAPTRACK, [&common[..], &peak, &temporary].concat()),
    ] {
        let records = sh(format!("pscat-import {SYMFS} {file}")).stdout();
        let mut found = sums(&records);
        // heaptrack brings libstdc++ along, which has a pool.
        found.retain(|key, _| !key.ends_with("[unknown]"));
        let wanted = wanted.into_iter().map(|(key, value)| (key.to_string(), value)).collect();
        assert_eq!(found, wanted, "{file}");
        assert!(cut(&records, &[6]).iter().all(|count| count == "-"), "{file}");
    }
}

#[test]
fn frames_have_their_lines_and_inlined_callers_in_order() {
    for file in [HEAPTRACK, DHAT, JEMALLOC, GPERFTOOLS] {
        let script = format!("pscat-import {SYMFS} {file} | grep 'inuse_space.*inner'");
        let record = sh(script).stdout();
        let last_four = |column| {
            let list = cut(&record, &[column]).remove(0);
            let entries: Vec<String> = list.split(';').map(String::from).collect();
            entries[entries.len() - 4..].to_vec()
        };
        assert_eq!(last_four(12), ["main", "leak_small", "outer", "inner"], "{file}");
        let marks: Vec<bool> = last_four(14).iter().map(|it| it.starts_with('~')).collect();
        assert_eq!(marks, [false, false, true, true], "{file}");
        for (source, line) in last_four(15).iter().zip([11, 7, 6, 5]) {
            assert!(source.ends_with(&format!("known.c:{line}")), "{file}: {source}");
        }
        assert_contains(&record, "unit=bytes");
    }
}

#[test]
fn the_crate_dhat_is_read_without_rusts_allocator() {
    let records = sh(r#"pscat-import "$DATA/formats/dhat/rust.json""#).stdout();
    let total = |event: &str| {
        sums(&records).iter().filter(|(key, _)| key.starts_with(event)).map(|it| it.1).sum::<i64>()
    };
    // As the crate printed them.
    assert_eq!(["alloc_space", "alloc_objects"].map(total), [193_013, 1_507]);
    assert_eq!(["peak_space", "inuse_space"].map(total), [64_512, 64_000]);
    for stack in cut(&records, &[12]) {
        assert!(!stack.contains("dhat::") && !stack.contains("__rust_alloc"), "{stack}");
        assert_eq!(stack.starts_with("[truncated];"), stack.contains("dr::deep"), "{stack}");
    }
    assert_contains(&records, "dr/src/main.rs:5;dr/src/main.rs:2;");
    let deep = records.lines().find(|line| line.contains("dr::deep")).unwrap();
    let recursion = cut(deep, &[14])[0].split(';').take(5).collect::<String>();
    assert!(!recursion.contains('~'), "{recursion}");
}

#[test]
fn dhats_other_modes_are_not_called_memory() {
    let records = sh(r#"pscat-import "$DATA/heap/ad-hoc.json""#).stdout();
    let wanted = [("ad_hoc_events dr::main".into(), 2), ("ad_hoc_units dr::main".into(), 42)];
    assert_eq!(sums(&records), BTreeMap::from(wanted));
    assert!(!records.contains("unit=bytes"));
}

#[test]
fn dhats_frames_may_have_parentheses_anywhere() {
    let file = r#"{"dhatFileVersion":2,"mode":"heap","pps":[{"tb":8,"tbk":1,
        "tl":340282366920938463463374607431768211455,"fs":[4,1,2,3]}],"ftbl":["[root]",
        "0x1: A::operator()(int (*)()) const (in /opt/app (2)/app)","0x2: ??? (in /lib/c.so)",
        "0x3: (below main) (start.c:58)","0x1: alloc_impl (library/alloc/src/alloc.rs:312)"]}"#;
    let records = sh("pscat-import").stdin(file).stdout();
    assert_eq!(
        cut(&records, &[12, 13])[0],
        "(below main);[unknown];A::operator()(int (*)()) const -;/lib/c.so;/opt/app (2)/app"
    );
    let newer = file.replace(r#"Version":2"#, r#"Version":3"#);
    assert_contains(&sh("pscat-import").stdin(newer).fails(1), "version 3 of DHAT's format");
}

#[test]
fn a_cut_dhat_file_keeps_its_weights_without_the_names() {
    let outcome = sh(format!("sed '/ftbl/,$d' {DHAT} | pscat-import")).run();
    assert_eq!(outcome.status, 1);
    assert_eq!(sums(&outcome.text())["alloc_space [unknown]"], 35_977_216);
}

#[test]
#[ignore = "needs the optimized tools"]
fn tables_that_would_fill_the_memory_are_refused() {
    for (start, line, lines) in [
        (r"v 10400 3\n", format!("s 1000 {}", "x".repeat(0x1000)), 140_000),
        (r"heap profile: 1: 1 [1: 1] @ heapprofile\n", "1:1[1:1]@".into(), 4_000_000),
        (r#"{"dhatFileVersion":2,"ftbl":["#, r#""","#.into(), 4_000_000),
    ] {
        let script = r#"ulimit -v 1500000
            { printf "$1"; yes "$2" | head -n "$3" || true; } | pscat-import"#;
        let message = sh(script).arg(start).arg(line).arg(lines.to_string()).fails(1);
        assert_contains(&message, "over the limit of 512 MiB");
    }
}
