//! pscat-import on small files that would fill the memory, and without room for temporary files.

use crate::util::{assert_contains, sh};

/// `script` prints a file, with `repeat COUNT TEXT` at hand. That has to be refused within 1 GB.
#[track_caller]
fn assert_is_refused(script: &str) {
    let script = format!(
        r#"repeat() {{ {{ yes "$2" || true; }} | head -n "$1" | tr -d '\n'; }}
        {{ {script}; }} | gzip -1 > in; ulimit -v 1000000; pscat-import in"#
    );
    assert_contains(&sh(script).fails(1), "over the limit of 512 MiB");
}

#[test]
fn tables_of_empty_entries_are_refused() {
    assert_is_refused(r#"printf '{"shared":{"frames":['; repeat 5000000 '{},'"#);
    assert_is_refused(r#"printf '{"timeDeltas":[],"nodes":['; repeat 5000000 '{"url":0},'"#);
    assert_is_refused(
        r#"gzip -dcf "$DATA/formats/pprof/go-cpu.pprof"; repeat 15000000 2@ | tr @ '\0'"#,
    );
}

#[test]
fn javas_tables_are_refused_too() {
    // Chunks that are only a header.
    assert_is_refused(r"repeat 1400000 FLR@@%@@$(repeat 55 @)+@@@@ | tr @%+ '\0\2\1'");
    // A header, and metadata of 2^25 bytes whose 2^24 strings are all null.
    assert_is_refused(
        r"printf 'FLR\0\0\2\0\0'; head -c 55 /dev/zero; printf '\1\0\0\0\0'
        printf '\200\200\200\20\0\0\0\0\200\200\200\10'; head -c 33554420 /dev/zero",
    );
}

#[test]
fn a_missing_tmpdir_is_an_error() {
    let many = |item: &dyn Fn(u32) -> String| (0..30_000).map(item).collect::<Vec<_>>().join(",");
    let node = r#"{"id":1,"callFrame":{"functionName":"f"}}"#;
    let chunk = |n| {
        let nodes = if n == 0 { node } else { "" };
        let data =
            format!(r#"{{"cpuProfile":{{"nodes":[{nodes}],"samples":[1]}},"timeDeltas":[9]}}"#);
        format!(r#"{{"ph":"P","name":"ProfileChunk","ts":{n},"args":{{"data":{data}}}}}"#)
    };
    let events =
        many(&|n| format!(r#"{{"type":"{}","frame":0,"at":{n}}}"#, ["O", "C"][n as usize % 2]));
    let ones = many(&|_| "1,1".into());
    for file in [
        format!("[{}]", many(&chunk)),
        format!("[{}]", many(&|n| format!(r#"{{"ph":"X","name":"f","ts":{n},"dur":1}}"#))),
        format!(r#"{{"profiles":[{{"unit":"seconds","events":[{events}]}}]}}"#),
        format!(r#"{{"nodes":[{node}],"samples":[{ones}],"timeDeltas":[{ones}]}}"#),
    ] {
        assert_contains(
            &sh("TMPDIR=missing pscat-import in").file("in", file).fails(1),
            "set TMPDIR",
        );
    }
}
