//! The dumps of jemalloc, gperftools and Go.

use super::{GO, GPERFTOOLS, JEMALLOC, SYMFS, sums};
use crate::util::{assert_contains, cut, data, read, sh};

#[test]
fn jemallocs_samples_are_corrected_as_jeprof_does() {
    let symbolized = r#""$DATA/formats/jemalloc/symbolized.heap""#;
    for args in [format!("{SYMFS} {JEMALLOC}"), symbolized.into()] {
        let records = sh(format!("pscat-import {args}")).stdout();
        let rows = cut(&records, &[7, 10, 5, 6]);
        for row in [
            "inuse_space inner 6451496 393",
            "alloc_space inner 6451496 393",
            "alloc_space churn 13061253 791",
            "alloc_space spike 16777216 16",
        ] {
            assert!(rows.contains(&row.into()), "{args}: {row}: {rows:?}");
        }
        assert_contains(&records, ";main;leak_small;outer;inner\t");
        assert!(!records.contains("libjemalloc"), "{args}");
    }
}

#[test]
fn each_kind_of_gperftools_header_has_its_correction() {
    for (kind, allocated, wanted) in [
        ("heapprofile", "418: 26752", &["inuse_space 26752 -", "alloc_space 26752 -"][..]),
        ("heap/2", "418: 26752", &["inuse_space 26752 -", "alloc_space 26752 -"]),
        ("heap/32768", "418: 26752", &["inuse_space 6861896 418", "alloc_space 6861896 418"]),
        ("heap_v2/16384", "418: 26752", &["inuse_space 6861896 418"]),
        ("heapz_v2/16384", "0: 0", &["inuse_space 6861896 418"]),
        ("heap_v2/1", "0: 0", &["inuse_space 26752 -"]),
        ("growthz", "418: 26752", &["space 26752 -"]),
    ] {
        let figures = format!("418: 26752 [{allocated}] @");
        let file = format!("heap profile: {figures} {kind}\n{figures} 0x401136\n");
        let records = sh("pscat-import --quiet | grep space").stdin(file).stdout();
        assert_eq!(cut(&records, &[7, 5, 6]), wanted, "{kind}");
    }
    let file = "heap profile: 0: 0 [0: 0] @ heapprofile\n-2: -64 [0: 0] @ 0x1\n0: 8 [0: 0] @ 0x2\n";
    let outcome = sh("pscat-import").stdin(file).run();
    assert_contains(&outcome.stderr, ":3: cannot read");
    assert_eq!((outcome.status, sums(&outcome.text())["inuse_space [unknown]"]), (1, -64));
}

#[test]
fn gos_text_names_its_own_frames() {
    let records = sh(format!("pscat-import {GO} | grep 'inuse_space.*leakSmall'")).stdout();
    assert_eq!(cut(&records, &[12]), ["runtime.main;main.main;main.leakSmall;main.inner"]);
    assert_eq!(cut(&records, &[14])[0].matches('~').count(), 1);
    assert!(cut(&records, &[15])[0].ends_with("known.go:20;./known.go:15"), "{records}");
    // 640,000 bytes, of which about 160 were sampled.
    assert!((480_000..800_000).contains(&sums(&records)["inuse_space main.inner"]));
}

#[test]
fn a_jemalloc_that_is_linked_in_is_dropped_by_its_names() {
    let names = ["prof_backtrace_impl", "helper", "_rjem_je_malloc_default", "malloc", "load"];
    let table: String =
        names.iter().zip(1..).map(|(name, at)| format!("0x{at}0 {name}\n")).collect();
    let file = format!(
        "--- symbol\nbinary=app\n{table}0x60 main--It::operator--\n---\n--- heap\n\
        heap_v2/0\n  t*: 1: 8 [0: 0]\n@ 0x10 0x21 0x31 0x41 0x51 0x61\n  t*: 1: 8 [0: 0]\n"
    );
    assert_eq!(sh("alloc-fold").stdin(file).stdout(), "main;It::operator--;load 8\n");
}

#[test]
fn a_program_that_is_missing_or_newer_than_its_dump_is_named() {
    let (records, message) = sh(format!("pscat-import {GPERFTOOLS}")).warns();
    assert_contains(&message, "/srv/db/known: no symbols, since the file is not found");
    assert_eq!(sums(&records)["inuse_space [unknown]"], 6_400_000);
    let script = format!(
        r#"sed "s,/srv/db,$PWD,;/\.so/d" {GPERFTOOLS} > dump; cp "$DATA/heap/known" .
        touch -d '1 hour ago' "$1"; alloc-fold --kind leaked dump"#
    );
    assert!(sh(&script).arg("known").stdout().ends_with(";leak_small;outer;inner 6400000\n"));
    assert_contains(&sh(&script).arg("dump").warns().1, "newer than the dump");
}

#[test]
fn a_cut_dump_gives_what_it_holds() {
    for (name, last) in [
        ("jemalloc/jeprof.heap", "libc.so"),
        ("gperftools/known.heap", "libc.so"),
        ("gperftools/go.txt", "# runtime.MemStats"),
    ] {
        let whole = read(data("formats").join(name));
        let (start, end) = (whole.find(" 0x").unwrap(), whole.find(last).unwrap());
        // All of gperftools' weights are there once its stacks add up, so that is only a warning.
        let is_between = |&len: &usize| whole[len..].trim_start().starts_with("MAPPED");
        for len in (start..end).step_by((end - start) / 40).filter(|len| !is_between(len)) {
            let outcome = sh("pscat-import --quiet").stdin(&whole[..len]).run();
            assert_eq!(outcome.status, 1, "{name} at {len}");
            assert_contains(&outcome.stderr, "cut short");
            assert!(len < (start + end) / 2 || outcome.text().contains("alloc_space"), "{name}");
        }
    }
}

#[test]
fn stacks_that_gperftools_left_out_are_reported() {
    let script = format!(r#"sed 3d {GPERFTOOLS} | pscat-import --symfs "$DATA/heap""#);
    assert_contains(&sh(script).warns().1, "100016 of 150016 allocated");
}

#[test]
fn two_dumps_of_one_process_are_compared_and_never_added() {
    let setup = format!(
        r#"cp {GPERFTOOLS} a; cp a same; sed 's/^100000:  6400000/150000:  9600000/' a > b
        sed 's/^7ff\(.*\)-7ff\(.*stack\)/7fe\1-7fe\2/' b > other"#
    );
    let run = |script: &str| sh(format!("{setup}\n{script}"));
    for script in [
        "pscat-top --quiet a b",
        "pscat-top --quiet a same",
        "pscat-import --quiet a b | sort | pscat-fold --event alloc_objects",
        "pscat-report --quiet a b",
        "alloc-fold --quiet a b",
        "alloc-fold --quiet --records a b | pscat-top",
        &format!("pscat-top {GO} {GO}"),
    ] {
        let outcome = run(script).run();
        assert_eq!((outcome.status, outcome.text().as_str()), (1, ""), "{script}");
        assert_contains(&outcome.stderr, "`pscat-diff --base OLD NEW`");
    }
    assert_contains(&run("cat a b | pscat-import --quiet").fails(1), "a second dump starts here");
    for script in [
        "pscat-top --quiet a other",
        "pscat-top --quiet --by tag:dump a b",
        "for f in a b; do pscat-import --quiet --tag process=$f $f; done | pscat-top --quiet",
    ] {
        assert_contains(&run(script).stdout(), "total: 15.3MiB of inuse_space");
    }
    assert_contains(&run("pscat-diff --quiet --base a b").stdout(), "+50.0%");
}
