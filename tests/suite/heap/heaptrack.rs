//! heaptrack's format, and growth.

use std::collections::BTreeMap;

use super::{HEAPTRACK, sums};
use crate::util::{assert_contains, before_cut, cut, sh};

const END: &str = "\n# strings: 0\n# ips: 0\n";

/// A recording whose trace N is the function `names[N - 1]`, called by the one before it if
/// `is_nested`, and by nothing otherwise.
fn recording(names: &[&str], is_nested: bool, events: &str) -> String {
    let mut text = "v 10400 3\nX ./app\nI 1000 100\n".to_string();
    for (index, name) in names.iter().enumerate() {
        let (id, caller) = (index + 1, if is_nested { index } else { 0 });
        text += &format!("s {:x} {name}\ni {id:x} 0 {id:x}\nt {id:x} {caller:x}\n", name.len());
    }
    text + events + END
}

#[test]
fn random_histories_equal_a_plain_replay() {
    const NAMES: [&str; 4] = ["a", "b", "c", "d"];
    for seed in 0..20 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let pairs: Vec<(i64, usize)> =
            (0..20).map(|_| (rng.i64(..).rem_euclid(300), rng.usize(..4))).collect();
        let mut events: String =
            pairs.iter().map(|(size, site)| format!("a {size:x} {:x}\n", site + 1)).collect();
        let (mut wanted, mut live, mut at_peak) = (BTreeMap::new(), Vec::new(), Vec::new());
        let mut add = |kind: &str, (size, site): (i64, usize)| {
            *wanted.entry(format!("{kind}_space {}", NAMES[site])).or_insert(0) += size;
            *wanted.entry(format!("{kind}_objects {}", NAMES[site])).or_insert(0) += 1;
        };
        let bytes = |blocks: &[usize]| blocks.iter().map(|&it| pairs[it].0).sum::<i64>();
        let (mut last, mut sizes) = (None, Vec::new());
        for step in 1..=300 {
            if live.is_empty() || rng.bool() {
                let pair = rng.usize(..pairs.len());
                events += &format!("+ {pair:x}\n");
                add("alloc", pairs[pair]);
                live.push(pair);
                last = Some(pair);
                if bytes(&live) > bytes(&at_peak) {
                    at_peak = live.clone();
                }
            } else {
                let pair = live.swap_remove(rng.usize(..live.len()));
                events += &format!("- {pair:x}\n");
                if last.take() == Some(pair) {
                    add("temporary", pairs[pair]);
                }
            }
            if step % 30 == 0 {
                events += &format!("c {step:x}\n");
                sizes.push((step, bytes(&live)));
            }
        }
        live.iter().for_each(|&pair| add("inuse", pairs[pair]));
        at_peak.iter().for_each(|&pair| add("peak", pairs[pair]));

        let records = sh("pscat-import --growth").stdin(recording(&NAMES, false, &events)).stdout();
        let mut found = sums(&records);
        found.retain(|key, sum| !key.starts_with("growth") && *sum != 0);
        wanted.retain(|_, sum| *sum != 0);
        assert_eq!(found, wanted, "seed {seed}");
        for (millis, size) in sizes {
            let is_in =
                |time: &str| time.parse().is_ok_and(|it: f64| it * 1e3 < millis as f64 + 0.5);
            let rows = cut(&records, &[1, 5]);
            let rows = rows.iter().filter_map(|row| row.split_once(' ')).filter(|it| is_in(it.0));
            assert_eq!(rows.map(|it| it.1.parse::<i64>().unwrap()).sum::<i64>(), size);
        }
    }
}

/// A cache fills in the first second, a leak grows throughout, and a buffer comes and goes.
fn server() -> String {
    let events = "a 1000 1\na 10 2\na 100000 3\n+ 0\n+ 0\n+ 1\nc 3e8\n+ 1\n+ 2\nc 7d0\n- 2\nc 834\n\
        + 1\nc 1388\n";
    recording(&["cache", "leak", "buffer"], false, events)
}

#[test]
fn what_grew_between_two_times_is_ranked() {
    for start in ["alloc-fold --records --kind growth in | psfilter", "psfilter --quiet in"] {
        let script = format!("{start} --time 1.5,5 | pscat-top --format tsv | cut -f 1-3");
        let table = sh(script).file("in", server()).stdout();
        assert_eq!(table.lines().nth(1), Some("leak\t32\t100"), "{start}: {table}");
        assert!(!table.contains("cache"));
    }
}

#[test]
fn the_timeline_of_growth_shows_the_live_heap() {
    for flags in ["--quiet", "--event growth_space"] {
        let script = format!("pscat-top {flags} --timeline=1 --format tsv in");
        let table = sh(script).file("in", server()).stdout();
        let wanted = [
            "self live highest",
            "8208 8208 8208",
            "16 8224 1056800",
            "0 8224 8224",
            "0 8224 8224",
            "16 8240 8240",
        ];
        assert_eq!(cut(&table, &[2, 5, 6]), wanted, "{flags}");
    }
}

#[test]
fn a_cut_file_gives_what_it_holds_and_no_leaks() {
    let whole = server();
    let first = whole.find("+ 1").unwrap();
    for len in first..whole.find("# strings").unwrap() {
        let outcome = sh("pscat-import").stdin(&whole[..len]).run();
        assert_eq!(outcome.status, 1, "{len}");
        assert_contains(&outcome.stderr, "cut short");
        let records = before_cut(&outcome.text());
        assert_eq!(sums(&records)["alloc_space cache"], 8192);
        assert!(!records.contains("inuse"), "{len}");
    }
    assert_eq!(
        sh("pscat-import").stdin(whole.trim_end()).stdout(),
        sh("pscat-import").stdin(&whole).stdout()
    );
    let outcome = sh("gzip | head -c -20 | alloc-fold --kind leaked").stdin(&whole).run();
    assert_eq!((outcome.status, outcome.text().as_str()), (1, ""));
}

#[test]
fn bytehounds_export_has_no_trailer_and_its_ticks_come_first() {
    let script = r#"pscat-import --growth "$DATA/formats/heaptrack/bytehound.txt""#;
    let rows = cut(&sh(script).stdout(), &[1, 5, 7, 12]);
    for row in [
        "0.001 128 growth_space main;app::load",
        "0.005 -64 growth_space main;app::load",
        "- 64 inuse_space main;app::load",
        "- 256 temporary_space main",
    ] {
        assert!(rows.contains(&row.into()), "{row}: {rows:?}");
    }
}

#[test]
fn the_allocators_frames_go_only_at_the_leaf() {
    let names = [
        "main",
        "realloc",
        "Pool::grow()",
        "operator new[](unsigned long, std::nothrow_t const&)",
        "operator new(unsigned long)",
    ];
    let file = recording(&names, true, "a 8 5\n+ 0\n");
    assert_eq!(sh("alloc-fold").stdin(file).stdout(), "main;realloc;Pool::grow() 8\n");
    // `alloc::alloc::alloc` was inlined into `load`, which also calls `parse` from that address.
    let inlined = "v 10400 3\nI 1 1\ns 4 load\ns 13 alloc::alloc::alloc\ns 5 parse\n\
        i 1 0 2 0 0 1 0 0\ni 2 0 3\nt 1 0\nt 2 1\na 8 1\na 4 2\n+ 0\n+ 1\n";
    let folded = sh("alloc-fold").stdin(inlined.to_string() + END).stdout();
    assert_eq!(folded, "load 8\nload;alloc::alloc::alloc;parse 4\n");
}

#[test]
fn a_stack_at_heaptracks_limit_is_marked_as_truncated() {
    let file = recording(&["f"; 62], true, "a 8 3e\na 4 2\na 2 3e\n+ 0\n+ 1\n+ 2\n");
    let wanted = format!("[truncated]{} 10\nf;f 4\n", ";f".repeat(62));
    assert_eq!(sh("alloc-fold").stdin(file).stdout(), wanted);
}

#[test]
fn a_command_line_may_have_newlines() {
    let file = server().replace("X ./app", "X python3 -c import os\nx = 1\n+ 1\n\nt = x");
    assert_eq!(sh("alloc-fold").stdin(file).stdout(), sh("alloc-fold").stdin(server()).stdout());
}

#[test]
fn damage_is_named_with_its_line() {
    for (from, to, message) in [
        ("v 10400 3", "v 20000 4", ":1: this is version 4"),
        ("X ./app", "x 3 app", "`heaptrack -i FILE`"),
        ("c 3e8", "X again", "second command line"),
        ("c 3e8", "v 10400 3", "second recording"),
        ("c 3e8", "+ 9", ":19: this allocation is not defined"),
        ("c 3e8", "- 2", "not live"),
        ("c 3e8", "t 1 9", "trace is not defined"),
        ("c 3e8", "i 1 9", "string is not defined"),
        ("c 3e8", "s 9 short", "not as long as it says"),
        ("c 3e8", "a 7fffffffffffffff 1\n+ 3", "add up to over 2^63"),
    ] {
        let outcome = sh("pscat-import").stdin(server().replace(from, to)).run();
        assert_eq!(outcome.status, 1, "{to}");
        assert_contains(&outcome.stderr, message);
        assert!(!outcome.text().contains("inuse"), "{to}");
    }
}

#[test]
fn growth_is_written_only_on_request() {
    assert!(!sh(format!("pscat-import {HEAPTRACK}")).stdout().contains("growth"));
    let script = format!("alloc-fold --records --kind growth {HEAPTRACK}");
    let growth = sums(&sh(script).stdout());
    assert!(growth.keys().all(|key| key.starts_with("growth_space ")));
    assert_eq!(growth.values().sum::<i64>(), 6_400_000);
}
