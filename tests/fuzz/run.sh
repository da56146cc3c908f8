#!/bin/sh
# Fuzzes each parser, or those named, starting from the test data.
#
#     tests/fuzz/run.sh SECONDS [TARGET]...
#
# A finding lands in tests/fuzz/artifacts/TARGET. Fix its whole kind, then move it to
# tests/data/fuzz/TARGET/what-it-was, where `make test` replays it.
set -eu
cd "$(dirname "$0")/../.."
seconds=$1
shift
# Without a sanitizer the stable compiler will do. Overflow checks and assertions are on.
fuzz() {
    cargo fuzz run --fuzz-dir tests/fuzz --sanitizer none parser "$@"
}

seeds() {
    case $1 in
    demangle) echo tests/data/symbols/mangled ;;
    elf) echo tests/data/recordings/*.so tests/data/recordings/spin tests/data/recordings/spin.[dp]* ;;
    jit-map) echo tests/data/symbols/jit.map ;;
    jitdump) echo tests/data/symbols/jit.dump ;;
    kallsyms) echo tests/data/symbols/kallsyms ;;
    guess) echo tests/data/formats/*/* ;;
    memory-contexts) echo tests/data/timers/*contexts.json ;;
    rules) echo tests/data/examples/*.rules lib/filter/category/presets/* ;;
    perf-script) echo tests/data/perf-script/*.txt ;;
    *) echo tests/data/formats/"$1"/* ;;
    esac
}

# shellcheck disable=SC2046 # no name has a space
[ $# -gt 0 ] || set -- $(fuzz)
for target; do
    mkdir -p "tests/fuzz/corpus/$target" "tests/fuzz/artifacts/$target"
    for seed in $(seeds "$target"); do
        cp "$seed" "tests/fuzz/corpus/$target"
    done
    PSCAT_FUZZ_TARGET=$target fuzz "tests/fuzz/corpus/$target" -- -max_total_time="$seconds" \
        -max_len=8192 -timeout=20 -malloc_limit_mb=512 -artifact_prefix="tests/fuzz/artifacts/$target/"
done
