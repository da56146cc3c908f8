//! Fuzzes the target that `PSCAT_FUZZ_TARGET` names. Without one, lists them all.

#![no_main]

use std::sync::LazyLock;

static TARGET: LazyLock<String> = LazyLock::new(|| {
    std::env::var("PSCAT_FUZZ_TARGET").unwrap_or_else(|_| {
        pscat_fuzz::targets().for_each(|target| println!("{target}"));
        std::process::exit(0)
    })
});

libfuzzer_sys::fuzz_target!(init: { LazyLock::force(&TARGET); }, |bytes: &[u8]| {
    drop(pscat_fuzz::feed(&TARGET, bytes));
});
