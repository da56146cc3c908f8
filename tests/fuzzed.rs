//! Replays what `make fuzz` has found.

#[path = "util/parsers.rs"]
mod parsers;
mod util;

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
