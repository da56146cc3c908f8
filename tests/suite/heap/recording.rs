//! `pscat-run --heap`.

use super::sums;
use crate::util::{Script, assert_contains, cut, sh};

/// `script`, beside `known` and a `server` that leaks 4,096 bytes a millisecond until it is stopped.
/// Nothing may stay in `TMPDIR`.
fn with_programs(script: &str) -> Script {
    let server = r#"#include <stdio.h>
        #include <stdlib.h>
        #include <unistd.h>
        void *volatile kept;
        int main(void) {
            for (int n = 0;; n++, usleep(1000)) {
                kept = malloc(4096);
                if (n == 1000) fclose(fopen("ready", "w"));
            }
        }"#;
    sh(format!(
        r#"cc -O2 -g -o known "$DATA/heap/known.c"; cc -g -o server server.c
        mkdir 'tmp dir'; export TMPDIR="$PWD/tmp dir"
        {script}
        rmdir 'tmp dir'"#
    ))
    .file("server.c", server)
}

#[test]
fn what_makes_no_sense_for_a_heap_is_refused() {
    for flag in ["--wall", "--rate 9", "--dense", "--elapsed", "--span f", "--recorder perf"] {
        assert_contains(&sh(format!("pscat-run --heap {flag} true")).fails(2), "--heap");
    }
    assert_contains(&sh("pscat-run --heap -p $$").fails(2), "only a command");
    let script = r#"tool=$(command -v pscat-run); PATH= "$tool" --heap /bin/true"#;
    assert_contains(&sh(script).fails(1), "heaptrack is not installed");
}

#[test]
#[ignore = "needs heaptrack and cc"]
fn a_programs_heap_is_recorded_to_the_byte() {
    let sums = sums(&with_programs("pscat-run --heap ./known").stdout());
    let events =
        ["inuse_space inner", "growth_space inner", "temporary_space churn", "peak_space spike"];
    assert_eq!(events.map(|it| sums[it]), [6_400_000, 6_400_000, 12_800_000, 16_777_216]);
}

#[test]
#[ignore = "needs heaptrack and cc"]
fn a_server_that_is_stopped_keeps_its_recording() {
    for signal in ["INT -- -$!", "TERM $!"] {
        let script = format!(
            "set -m; pscat-run --heap ./server > out 2> log & set +m
            timeout 120 sh -c 'until [ -e ready ]; do sleep 0.05; done'
            kill -{signal}; wait $! || true; cat out"
        );
        let records = with_programs(&script).run().text().replace("\n\n", "\n");
        let sums = sums(records.trim_start());
        assert!(sums["inuse_space main"] > 2_000_000, "{signal}: {sums:?}");
        assert_eq!(sums["inuse_space main"], sums["growth_space main"]);
        assert!(!cut(records.trim_start(), &[7]).contains(&"lost".into()));
    }
}

#[test]
#[ignore = "needs heaptrack and cc"]
fn what_heaptrack_cannot_see_is_said() {
    let script = r#"cc -static -o static "$DATA/heap/known.c"; pscat-run --heap ./static"#;
    assert_contains(&with_programs(script).warns().1, "saw no allocation");
    let script = "pscat-run --heap sh -c ./known";
    assert_contains(&with_programs(script).warns().1, "only the first program");
    assert_contains(&sh("pscat-run --heap false").fails(1), "exited with status 1");
}

#[test]
#[ignore = "needs heaptrack, cc and script(1)"]
fn a_terminal_gets_a_table_of_each_event() {
    let screen = with_programs("script -qec 'pscat-run --heap ./known' /dev/null").stdout();
    for total in ["6.10MiB of inuse_space", "of peak_space", "of alloc_space", "of temporary_space"]
    {
        assert_contains(&screen, total);
    }
    assert!(!screen.contains("_objects") && !screen.contains("growth"), "{screen}");
}
