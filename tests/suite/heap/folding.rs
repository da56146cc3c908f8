//! alloc-fold on profiles other than CMSSW's.

use super::{DHAT, GPERFTOOLS, HEAPTRACK, JEMALLOC, SYMFS, sums};
use crate::util::{assert_contains, sh};

fn total(folded: &str) -> i64 {
    folded.lines().map(|line| line.rsplit(' ').next().unwrap().parse::<i64>().unwrap()).sum()
}

#[test]
fn kind_and_quantity_choose_the_event() {
    for (flags, event) in [
        ("", "alloc_space"),
        ("-q count", "alloc_objects"),
        ("--kind alloc -q requested", "alloc_space"),
        ("--kind leaked", "inuse_space"),
        ("--kind added -q count", "inuse_objects"),
        ("--kind peak -q bytes", "peak_space"),
        ("--kind atMaxActual -q actual", "peak_space"),
    ] {
        for file in [HEAPTRACK, DHAT] {
            let wanted = sh(format!("pscat-fold --raw --event {event} {file}")).stdout();
            assert_ne!(wanted, "");
            for script in
                ["alloc-fold FLAGS FILE", "cat FILE | alloc-fold FLAGS", "alloc-fold FLAGS < FILE"]
            {
                let script = script.replace("FLAGS", flags).replace("FILE", file);
                assert_eq!(sh(&script).stdout(), wanted, "{script}");
            }
        }
    }
    for kind in ["temporary", "churn", "churnalloc"] {
        let folded = sh(format!("alloc-fold --kind {kind} {HEAPTRACK}")).stdout();
        assert_contains(&folded, ";main;churn 12800000\n");
    }
    let folded = sh(format!("gzip < {GPERFTOOLS} | alloc-fold {SYMFS}")).stdout();
    assert_contains(&folded, ";main;spike 16777216\n");
}

#[test]
fn gos_javas_and_v8s_profiles_are_folded() {
    for (file, flags, event) in [
        ("pprof/go-heap.pprof", "", "alloc_space"),
        ("pprof/go-heap.pprof", "--kind leaked -q count", "inuse_objects"),
        ("jfr/work.jfr.gz", "", "alloc"),
        ("heapprofile/app.heapprofile", "", "heap"),
    ] {
        let file = format!(r#"--quiet "$DATA/formats/{file}""#);
        let records = sh(format!("psfilter --event {event} {file}")).stdout();
        let folded = sh(format!("alloc-fold {flags} {file}")).stdout();
        assert_eq!(total(&folded), sums(&records).values().sum::<i64>(), "{file}");
        assert!(total(&folded) > 0);
    }
}

#[test]
fn records_have_every_event_that_fits() {
    for file in [HEAPTRACK, DHAT] {
        let all = sh(format!("pscat-import {file}")).stdout();
        assert_eq!(sh(format!("alloc-fold --records {file}")).stdout(), all);
        let peak: String = all.split_inclusive('\n').filter(|it| it.contains("\tpeak_")).collect();
        assert_eq!(sh(format!("alloc-fold --records --kind peak {file}")).stdout(), peak);
    }
    let script = format!("alloc-fold --records --kind peak {DHAT} | pscat-top --quiet");
    assert_contains(&sh(script).stdout(), "total: 22.1MiB of peak_space");
}

#[test]
fn a_dump_without_totals_is_folded_by_what_is_in_use() {
    let setup = format!(r"sed 's/\[.*: .*\]/[0: 0]/' {JEMALLOC} > live");
    let folded = sh(format!("{setup}; alloc-fold {SYMFS} live")).stdout();
    assert_contains(&folded, ";inner 6451496\n");
    let message = sh(format!("{setup}; alloc-fold --quiet {DHAT} live")).fails(1);
    assert_contains(&message, "no alloc_space");
}

#[test]
fn what_a_profile_lacks_is_an_error() {
    for (args, message) in [
        (format!("--kind temporary {DHAT}"), "no temporary_space"),
        (format!("--kind growth {DHAT}"), "only heaptrack"),
        (format!("--kind dealloc {HEAPTRACK}"), "only CMSSW's"),
        (format!("-q weight {HEAPTRACK}"), "bytes or count"),
        (format!("--nth 2 {HEAPTRACK}"), "only for CMSSW's"),
        (r#"-q count "$DATA/formats/jfr/work.jfr.gz""#.into(), "no alloc_objects"),
        (r#""$DATA/formats/pprof/go-cpu.pprof""#.into(), r#"only "cpu""#),
        (r#"--kind growth "$DATA/formats/alloc/tracks_alloc.log""#.into(), "only heaptrack"),
        (format!(r#"{DHAT} "$DATA/formats/alloc/tracks_alloc.log""#), "fold them apart"),
    ] {
        assert_contains(&sh(format!("alloc-fold {args}")).fails(1), message);
    }
}
