//! Replays what `make fuzz` has found.

#[path = "util/parsers.rs"]
mod parsers;
mod util;

#[test]
fn the_findings_of_the_fuzzer_stay_fixed() {
    for path in util::files(util::data("fuzz"), "") {
        let target = path.file_name().unwrap().to_str().unwrap().split('-').next().unwrap();
        let (_, parse) = parsers::ALL.iter().find(|(name, _)| *name == target).expect(target);
        let bytes = std::fs::read(&path).unwrap();
        assert!(std::panic::catch_unwind(|| drop(parse(&bytes))).is_ok(), "{}", path.display());
    }
}
