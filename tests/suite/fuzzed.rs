//! Replays what `make fuzz` has found, and tries seeded damage of its own.

use crate::{parsers, util};
#[test]
fn the_findings_of_the_fuzzer_stay_fixed() {
    let mut replayed = 0;
    for target in parsers::targets() {
        let dir = util::data("fuzz").join(target);
        for path in if dir.is_dir() { util::files(dir, "") } else { Vec::new() } {
            let bytes = std::fs::read(&path).unwrap();
            let outcome = std::panic::catch_unwind(|| drop(parsers::feed(target, &bytes)));
            assert!(outcome.is_ok(), "{}", path.display());
            replayed += 1;
        }
    }
    let all = util::files(util::data("fuzz"), "").into_iter().flat_map(|dir| util::files(dir, ""));
    assert_eq!(replayed, all.count(), "a folder is not named after a target");
}

/// `PSCAT_MUTATIONS` asks for more of them.
#[test]
fn no_damage_to_a_source_of_names_or_a_heap_profile_is_a_panic() {
    let rounds = std::env::var("PSCAT_MUTATIONS").map_or(100, |count| count.parse().unwrap());
    for (target, seed) in [
        ("demangle", "symbols/mangled"),
        ("dhat", "formats/dhat/valgrind.json"),
        ("elf", "recordings/aarch64.so"),
        ("elf", "recordings/spin"),
        ("elf", "recordings/spin.debug"),
        ("elf", "recordings/spin.packed"),
        ("elf", "recordings/x86.so"),
        ("gperftools", "formats/gperftools/known.heap"),
        ("heaptrack", "formats/heaptrack/heaptrack.app"),
        ("jemalloc", "formats/jemalloc/symbolized.heap"),
        ("jit-map", "symbols/jit.map"),
        ("jitdump", "symbols/jit.dump"),
        ("kallsyms", "symbols/kallsyms"),
    ] {
        let original = std::fs::read(util::data(seed)).unwrap();
        for round in 0..rounds {
            let (mut bytes, mut rng) = (original.clone(), fastrand::Rng::with_seed(round));
            for _ in 0..rng.usize(1..6) {
                let (len, last) = (rng.usize(1..9), bytes.len() - 8);
                let (from, to) = (rng.usize(..last), rng.usize(..last));
                match rng.u8(..4) {
                    0 => bytes[to] = rng.u8(..),
                    1 => bytes[to] ^= 1 << rng.u8(..8),
                    2 => bytes[to..to + len].fill(if rng.bool() { 0 } else { 0xff }),
                    _ => bytes.copy_within(from..from + len, to),
                }
            }
            let outcome = std::panic::catch_unwind(|| drop(parsers::feed(target, &bytes)));
            assert!(outcome.is_ok(), "{seed}, round {round}");
        }
    }
}
